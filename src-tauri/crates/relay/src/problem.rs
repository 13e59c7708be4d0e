//! What the log says of a call that went wrong: its cause, in words for a person, and its fix.

use usher_catalog::{Obstacle, same_name};
use usher_downstream::{FailureKind, Status, refused_in, without_sandbox_note};
use usher_ledger::{Cause as Logged, Detail, Fix, Problem};
use usher_wire::{Outcome, Raw};

use crate::answer::did_you_mean;
use crate::call_error::{CallError, Cause};
use crate::envelope::Envelope;
use crate::relay::{Mode, Relay};

/// The words of a failed result or of an error.
fn error_text(outcome: &Outcome) -> String {
    let text = |value: Option<Raw>| Some(Detail::start_of(without_sandbox_note(&value?.text()?)));
    let said = match outcome {
        Ok(result) => {
            let blocks = result.get("content").and_then(|content| content.items()).unwrap_or_default();
            let texts: Vec<_> = blocks.iter().filter_map(|block| text(block.get("text"))).collect();
            Some(texts.join("\n").trim_end().to_owned()).filter(|text| !text.is_empty())
        }
        Err(error) => {
            let code = error.get("code").map(|code| format!(" (code {code})")).unwrap_or_default();
            text(error.get("message")).map(|message| message + &code)
        }
    };
    Detail::start_of(said.as_deref().unwrap_or(outcome.as_ref().unwrap_or_else(|error| error).as_str()))
}

/// The tool itself answered with an error.
pub(crate) fn of_error(server: &str, outcome: &Outcome, stderr: String) -> Problem {
    let failed = format!("Server \"{server}\" answered with an error.");
    let problem = match refused_in(outcome) {
        Some(refused) => Problem::new(Logged::Sandbox, format!("{failed} {}", Detail::start_of(&refused))),
        None => Problem::new(Logged::ServerError, failed),
    };
    Problem { error: error_text(outcome), stderr, ..problem }
}

/// One of Usher's own tools turned the agent away.
pub(crate) fn of_lookup(told: &str) -> Problem {
    let message = "Usher could not give the agent what it asked for, and told it why.";
    Problem { error: Detail::start_of(told), ..Problem::new(Logged::Misaddressed, message) }
}

pub(crate) fn withdrawn() -> Problem {
    Problem::new(
        Logged::NotApproved,
        "The host withdrew the call while you were being asked. It was not sent.",
    )
}

impl Relay {
    pub(crate) fn problem_of(&self, error: &CallError) -> Problem {
        let CallError { server, cause, .. } = error;
        let (cause, fix) = match cause {
            Cause::NoServer => return self.absence_of(server),
            Cause::NoTool => {
                let manifest = self.pool.find(server).and_then(|found| found.manifest()).unwrap_or_default();
                let near = did_you_mean(&error.tool, manifest.tools.iter().map(|tool| tool.name.as_str()));
                let near = near.replace("Did you mean", "Did the agent mean");
                return Problem::new(Logged::UnknownTool, format!("{error}{near}"));
            }
            Cause::Failed(failure) => {
                let (what, stderr) = failure.for_log();
                let doubt =
                    if failure.kind == FailureKind::OutcomeUnknown { " The call may have run." } else { "" };
                let usual = match failure.cause {
                    Logged::Setup | Logged::Exit => Some(Fix::Edit),
                    Logged::SignIn => Some(Fix::SignIn),
                    _ => None,
                };
                let problem = Problem::new(failure.cause, format!("Server \"{server}\" {what}{doubt}"));
                return Problem {
                    stderr: stderr.to_owned(),
                    fix: failure.fix.as_deref().cloned().or(usual),
                    ..problem
                };
            }
            Cause::Obstacle(Obstacle::Paused) => (Logged::Paused, Some(Fix::Resume)),
            Cause::Obstacle(Obstacle::MaybePaused(_)) => (Logged::Paused, None),
            Cause::Obstacle(Obstacle::Held) | Cause::Unreviewed => (Logged::Unreviewed, Some(Fix::Review)),
            Cause::Obstacle(_) => (Logged::Setup, Some(Fix::Edit)),
            Cause::Denied { .. } => (Logged::Rule, Some(Fix::Rules)),
            Cause::DeniedByHost(_) => (Logged::Rule, None),
            Cause::NotApproved { .. } => (Logged::NotApproved, Some(Fix::Rules)),
            Cause::ChangedMeanwhile => (Logged::NotApproved, None),
            Cause::NotReadOnly | Cause::ForPageOnly | Cause::ListedAs(_) | Cause::RoutedBy(_) => {
                (Logged::Misaddressed, None)
            }
        };
        Problem { fix, ..Problem::new(cause, error.to_string()) }
    }

    /// Why this session has no server of this name.
    fn absence_of(&self, name: &str) -> Problem {
        let catalog = self.pool.catalog();
        let known: Vec<_> =
            catalog.in_force().into_iter().map(|(_, found)| found.server.name.as_str()).collect();
        if self.host_view().named(name).is_some() {
            let message = format!("The agent called \"{name}\" through a route, but has its tools by name.");
            Problem::new(Logged::Misaddressed, message)
        } else if let Some(token) = self.token_without(name.trim()) {
            let text = "If it should, give the token that server.".to_owned();
            let command =
                Some(format!("usher token edit {token} --server {}", usher_os::shell_word(name.trim())));
            let message = format!("The token {token} may not reach server \"{name}\".");
            Problem { fix: Some(Fix::Advice { text, command }), ..Problem::new(Logged::Token, message) }
        } else if known.iter().any(|known| same_name(known, name.trim())) {
            let message = format!("Server \"{name}\" is switched off for this host or project.");
            Problem { fix: Some(Fix::Enable), ..Problem::new(Logged::Off, message) }
        } else {
            let near = did_you_mean(name, known).replace("Did you mean", "Did the agent mean");
            Problem::new(Logged::UnknownServer, format!("No server is named \"{name}\".{near}"))
        }
    }

    /// This session's token, if there is such a server and the token has no leave to reach it.
    fn token_without(&self, server: &str) -> Option<String> {
        let (context, catalog) = (self.pool.context(), self.pool.catalog());
        let token = catalog.trust.token(context.token()?)?;
        let (origin, _) =
            catalog.in_force().into_iter().find(|(_, found)| same_name(&found.server.name, server))?;
        (!token.reaches(catalog.trust.named(origin, server))).then(|| token.name.clone())
    }

    /// The server and the tool that a call which reached neither was most likely meant for. Either may be empty.
    pub(crate) fn meant_by(&self, name: &str, arguments: Option<&Raw>) -> (String, String) {
        let own = match &self.mode {
            Mode::Named(asked) => {
                Some(self.named_server().map_or(asked.clone(), |it| it.entry().name().to_owned()))
            }
            Mode::Meta | Mode::Direct => None,
        };
        let catalog = self.pool.catalog();
        let known = catalog.in_force().into_iter().map(|(_, found)| found.server.name.as_str());
        if name.starts_with("route") && self.mode != Mode::Direct {
            let envelope = arguments
                .and_then(|given| Envelope::read(given, &|name| self.pool.find(name).is_some()).ok());
            let (server, tool) =
                envelope.map(|it| (it.address.capability, it.address.tool)).unwrap_or_default();
            let side =
                || known.filter(|server| name.ends_with(&format!("_{server}"))).max_by_key(|it| it.len());
            let server = own.or(server).or_else(|| side().map(str::to_owned));
            return (server.unwrap_or_default(), tool.unwrap_or_else(|| name.to_owned()));
        }
        let owners = known.filter_map(|server| Some((server, name.strip_prefix(server)?.strip_prefix('_')?)));
        let (server, tool) = owners.max_by_key(|(server, _)| server.len()).unwrap_or(("", name));
        (own.unwrap_or_else(|| server.to_owned()), tool.to_owned())
    }

    /// For a call that was turned away before a server was chosen. The server's own state explains it best.
    pub(crate) fn problem_of_stray(&self, server: &str, tool: &str, outcome: &Outcome) -> Problem {
        let cause = match self.pool.find(server) {
            None if server.is_empty() => None,
            None => Some(Cause::NoServer),
            Some(found) => match (found.entry().obstacle.clone(), found.status(), found.manifest()) {
                (Some(obstacle), ..) => Some(Cause::Obstacle(obstacle)),
                (None, Status::Failed(failure), None) => Some(Cause::Failed(failure)),
                (None, _, Some(manifest)) if self.mode == Mode::Direct && manifest.tool(tool).is_none() => {
                    Some(Cause::NoTool)
                }
                _ => None,
            },
        };
        if let Some(cause) = cause {
            return self.problem_of(&CallError::new(server, tool, cause));
        }
        let message = "Usher could not make this call as the agent wrote it, and told the agent why.";
        Problem { error: error_text(outcome), ..Problem::new(Logged::Misaddressed, message) }
    }
}
