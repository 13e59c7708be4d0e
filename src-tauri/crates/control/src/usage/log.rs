//! Single calls and searches, each failure with its next step.

use serde::Serialize;
use ts_rs::TS;
use usher_catalog::{Catalog, Context};
use usher_hosts::Host;
use usher_ledger::report::{Activity, Filter};
use usher_ledger::{Cause, Error, Fix};
use usher_os::shell_word;

#[derive(Debug, Clone, Serialize, TS)]
pub struct LogEntry {
    #[serde(flatten)]
    pub record: Activity,
    pub advice: Option<Advice>,
}

/// A failure's next step, for a person.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Advice {
    pub text: String,
    /// What takes the step at a terminal.
    pub command: Option<String>,
}

/// Newest first.
pub fn log(context: &Context, filter: &Filter) -> Result<Vec<LogEntry>, Error> {
    let mut records = super::open(&context.home, &Catalog::load(context))?.activity(filter)?;
    // Relays write a second's records at once.
    records.sort_by_key(|record| std::cmp::Reverse(record.ended));
    Ok(records.into_iter().map(|record| LogEntry { advice: advice(&record), record }).collect())
}

/// Erases every call's arguments, error and stderr.
pub fn forget_texts(context: &Context) -> Result<(), Error> {
    usher_ledger::forget_texts(&context.home.ledger())
}

fn advice(record: &Activity) -> Option<Advice> {
    let problem = record.problem.as_ref()?;
    let server = shell_word(record.server.as_deref().unwrap_or_default());
    let words = |text: &str| Some(Advice { text: text.into(), command: None });
    let step = |text: &str, command: String| {
        Some(Advice { text: text.into(), command: Some(format!("usher {command}")) })
    };
    match (&problem.fix, problem.cause) {
        (Some(Fix::Enable), _) => {
            let host = Host::of_id(&record.host).map(|_| format!(" --host {}", shell_word(&record.host)));
            step(
                "Switch it on, if the agent should have it.",
                format!("enable {server}{}", host.unwrap_or_default()),
            )
        }
        (Some(Fix::Resume), _) => step("Resume it.", format!("resume {server}")),
        (Some(Fix::Review), _) => {
            step("See what is new, and accept it if you trust it.", format!("review {server}"))
        }
        (Some(Fix::Rules), _) => {
            step("If such calls should run, change the rule on the server's tools.", format!("list {server}"))
        }
        (Some(Fix::Edit), Cause::Exit) => step(
            "The next call starts it again. If it keeps exiting, check its command and variables, and test it.",
            format!("index {server}"),
        ),
        (Some(Fix::Edit), _) => step("Correct that, and test the server.", format!("index {server}")),
        (Some(Fix::SignIn), _) => step("Sign in.", format!("login {server}")),
        (Some(Fix::SetSecret { name }), _) => {
            step("Set the secret.", format!("secret set {}", shell_word(name)))
        }
        (Some(Fix::Wait { is_for_start, seconds }), _) => step(
            &format!("If it is only slow, give it {seconds} s."),
            format!("edit {server} --set {}={seconds}", crate::adjusting::timeout_field(*is_for_start)),
        ),
        (Some(Fix::Advice { text, command }), _) => {
            Some(Advice { text: text.clone(), command: command.clone() })
        }
        (None, Cause::UnknownServer | Cause::UnknownTool | Cause::Misaddressed) => words(
            "An agent usually corrects this by itself. If it recurs, look for a prompt or a script that has an old name.",
        ),
        (None, Cause::ServerError) if record.arguments.is_none() => step(
            "If its error does not say enough, record what the agent sends it.",
            format!("edit {server} --set recordArguments=true"),
        ),
        (None, Cause::Sandbox) => {
            step("Allow that, if the server should have it.", format!("confine {server}"))
        }
        // Its message has the step, if there is one.
        (None, _) => None,
    }
}
