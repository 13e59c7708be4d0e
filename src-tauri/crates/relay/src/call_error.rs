//! Why a call got no answer from its tool.

use std::fmt;
use std::path::PathBuf;

use usher_catalog::Obstacle;
use usher_downstream::{Failure, FailureKind};

/// Its `Display` is for a person. An agent is told more, and other next steps.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallError {
    pub server: String,
    pub tool: String,
    pub cause: Cause,
}

/// Nothing was sent, unless it is a [`Cause::Failed`] that says otherwise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// It is not in the catalog, or is off for this host or project.
    NoServer,
    NoTool,
    Obstacle(Obstacle),
    /// By the rule with this label.
    Denied {
        rule: String,
        file: PathBuf,
    },
    /// The tool is new or changed, and its server is locked.
    Unreviewed,
    /// A rule of the host's own stops it. The sentence gives the cause and the fix.
    DeniedByHost(String),
    /// It came through a route for read-only tools.
    NotReadOnly,
    /// It is meant for its app's page, and an agent called it.
    ForPageOnly,
    /// The host must see this call under the tool's own name, which is this.
    ListedAs(String),
    /// The host must see this call as one to the route with this name.
    RoutedBy(String),
    NotApproved {
        rule: String,
        why: Unapproved,
    },
    /// The tool changed while the user was asked about it.
    ChangedMeanwhile,
    /// The server did not start, timed out or went away.
    Failed(Failure),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unapproved {
    Declined,
    NoAnswer,
    /// The app is not running, and the host cannot ask.
    NoWayToAsk,
}

impl CallError {
    pub(crate) fn new(server: &str, tool: &str, cause: Cause) -> Self {
        Self { server: server.to_owned(), tool: tool.to_owned(), cause }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { server, tool, cause } = self;
        match cause {
            Cause::NoServer => write!(f, "No server here is named \"{server}\"."),
            Cause::NoTool => write!(f, "Server \"{server}\" has no tool \"{tool}\"."),
            Cause::Obstacle(Obstacle::Paused) => write!(f, "Server \"{server}\" is paused. Resume it first."),
            Cause::Obstacle(Obstacle::Held) => {
                write!(f, "Server \"{server}\" is new or changed in a shared catalog. Review it first.")
            }
            Cause::Obstacle(obstacle) => write!(f, "Server \"{server}\" {obstacle}"),
            Cause::Denied { rule, file } => {
                write!(f, "Your rule `{rule}` in {} refuses this call to {server}/{tool}.", file.display())
            }
            Cause::Unreviewed => {
                write!(f, "{server}/{tool} is new or changed, and its server is locked. Review it first.")
            }
            Cause::DeniedByHost(why) => write!(f, "{server}/{tool} was not called: {why}"),
            Cause::NotReadOnly => write!(f, "{server}/{tool} is not marked read-only."),
            Cause::ForPageOnly => write!(f, "{server}/{tool} is meant for its app's page alone."),
            Cause::ListedAs(name) | Cause::RoutedBy(name) => {
                write!(f, "In this host {server}/{tool} is called through {name}.")
            }
            Cause::NotApproved { rule, why } => {
                let why = match why {
                    Unapproved::Declined => "you did not give it",
                    Unapproved::NoAnswer => "no answer came",
                    Unapproved::NoWayToAsk => "there is no way to ask you here. Open the Usher app",
                };
                write!(f, "{server}/{tool} was not called: rule `{rule}` needs your approval, and {why}.")
            }
            Cause::ChangedMeanwhile => {
                write!(f, "{server}/{tool} changed while you were asked, and was not called. Try again.")
            }
            Cause::Failed(failure) if failure.kind == FailureKind::OutcomeUnknown => {
                write!(f, "Server \"{server}\" {failure}\nThe call may have run. Check before you repeat it.")
            }
            Cause::Failed(failure) => write!(f, "Server \"{server}\" {failure}"),
        }
    }
}

impl std::error::Error for CallError {}
