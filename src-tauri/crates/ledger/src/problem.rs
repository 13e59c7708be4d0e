//! Why a call went wrong, and what would put it right. These are stored as JSON, so their names must stay.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    UnknownServer,
    UnknownTool,
    /// The call could not be read, or came by the wrong route.
    Misaddressed,
    /// The server is switched off for this host or project.
    Off,
    Paused,
    /// The server's launch or the tool waits for the user's review.
    Unreviewed,
    Rule,
    NotApproved,
    /// The caller's token does not allow it.
    Token,
    /// The server cannot start as it is defined.
    Setup,
    Secret,
    SignIn,
    Sandbox,
    Timeout,
    Exit,
    /// The server answered with an error.
    ServerError,
    /// Any other reason for which no answer came, and a cause that a newer Usher wrote.
    #[default]
    #[serde(other)]
    Other,
}

/// A step that the user can take. It names no server, so it still holds after a rename.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Fix {
    Enable,
    Resume,
    Review,
    /// Change what the rules say of the tool.
    Rules,
    /// Change the server's launch.
    Edit,
    SignIn,
    SetSecret {
        name: String,
    },
    /// Give its start, or else each call, this long.
    Wait {
        is_for_start: bool,
        seconds: u64,
    },
    /// Any other, in words for a person.
    Advice {
        text: String,
        command: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Problem {
    pub cause: Cause,
    /// Whole sentences, for a person.
    pub message: String,
    /// The start of the error that the agent was given. May be empty.
    pub error: String,
    /// The end of what the server wrote to stderr during the call. May be empty.
    pub stderr: String,
    pub fix: Option<Fix>,
}

impl Problem {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), error: String::new(), stderr: String::new(), fix: None }
    }
}
