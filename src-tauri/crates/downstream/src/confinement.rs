//! Starts a server in its sandbox, and says so when the sandbox may be why something failed.

mod warden;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::process::Command;
use usher_catalog::sandbox::Bounds;
use usher_catalog::{Entry, Process};
use usher_ledger::Cause;
use usher_sandbox::{Confinement, Prepared, Refusal, Subject};
use usher_wire::{Outcome, Raw};

use self::warden::Warden;
pub use self::warden::host_approval;
use crate::inbox::Inbox;
use crate::{Failure, Supervisor};

/// How the explanation of a failure begins.
const SANDBOX_NOTE: &str = "Usher's sandbox did not let this server";
const STEP: &str = " Ask the user to allow that if it is wanted";
const MOST_NAMED: usize = 5;
/// Larger arguments and answers are not searched for paths.
const LONGEST_SEARCHED: usize = 1 << 20;

pub(crate) fn prepare(
    supervisor: &Supervisor,
    entry: &Entry,
    (program, process, bounds): (&Path, &Process, &Bounds),
    inbox: &Arc<Inbox>,
) -> Result<(Command, Prepared), String> {
    let app = &supervisor.app;
    usher_sandbox::prepare(Subject {
        context: &app.context,
        redactor: &app.redactor,
        id: supervisor.keeps_homes.then_some(&entry.id),
        name: entry.name(),
        program,
        process,
        bounds,
        installed: crate::packages::folder_of(&app.context.home, process),
        unpacked: None,
        helpers: Vec::new(),
        needs_cwd: entry.server.needs_folder(&process.cwd),
        warden: Arc::new(Warden::new(&app.context, entry, inbox)),
    })
}

/// One start or request of a confined server.
pub(crate) struct Attempt<'a> {
    pub confinement: &'a Confinement,
    pub server: &'a str,
    /// Where its refusals stood before.
    pub mark: u64,
    pub arguments: Option<Raw>,
}

impl Attempt<'_> {
    pub fn explain_failure(&self, mut failure: Failure, stderr: &str) -> Failure {
        if let Some(note) = self.note(&format!("{}\n{stderr}", failure.message)) {
            let message = format!("{} {note}", failure.message);
            failure = Failure { message, cause: Cause::Sandbox, fix: None, ..failure };
        }
        failure
    }

    /// Adds to a failed result or to an error, and leaves the server's own words.
    pub fn explain_answer(&self, outcome: Outcome, stderr: &str) -> Outcome {
        let answer = outcome.as_ref().unwrap_or_else(|error| error);
        let said = texts_in(answer).join("\n") + "\n" + stderr;
        let Some((mut members, note)) = answer.object().zip(self.note(&said)) else { return outcome };
        if outcome.is_err() {
            let message = format!("{}\n{note}", members.text("message").unwrap_or_default());
            return Err(members.with("message", message.as_str()).into());
        }
        let mut content = members.get("content").and_then(Raw::items).unwrap_or_default();
        content.push(json!({"type": "text", "text": note}).into());
        members.set("content", Raw::array(&content));
        Ok(members.into())
    }

    fn note(&self, said: &str) -> Option<String> {
        let given = self.arguments.as_ref().map(texts_in).unwrap_or_default();
        let mut refusals = self.confinement.refused_since(self.mark, said, &given);
        refusals.truncate(MOST_NAMED);
        let refused: Vec<_> = refusals.iter().map(ToString::to_string).collect();
        let options: Vec<_> = refusals.iter().filter_map(Refusal::option).collect();
        let mut note = format!("{SANDBOX_NOTE} {}.", refused.join(", or "));
        if !options.is_empty() {
            let command =
                format!("usher confine {} {}", usher_os::shell_word(self.server), options.join(" "));
            note += &format!("{STEP}: on the server's page, or with `{command}`.");
        }
        (!refusals.is_empty()).then_some(note)
    }
}

/// The sentence on what a sandbox refused, if a failed answer has gained one.
pub fn refused_in(outcome: &Outcome) -> Option<String> {
    let text = match outcome {
        Ok(result) => result.get("content")?.items()?.last()?.get("text")?,
        Err(error) => error.get("message")?,
    };
    let text = text.text()?;
    text.lines().last().filter(|line| line.starts_with(SANDBOX_NOTE))?.split(STEP).next().map(str::to_owned)
}

/// A text of a failed answer, with the step in its note addressed to the user.
pub fn sandbox_note_for_person(text: &str) -> String {
    let own = without_sandbox_note(text);
    format!("{own}{}", text[own.len()..].replace(STEP, " Allow that if it is wanted"))
}

/// The server's own words in a text of a failed answer, without the note that was added for the agent.
pub fn without_sandbox_note(text: &str) -> &str {
    let (own, last) = text.rsplit_once('\n').unwrap_or(("", text));
    if last.starts_with(SANDBOX_NOTE) { own } else { text }
}

/// Every string in a value, however deep.
fn texts_in(value: &Raw) -> Vec<String> {
    let small = Some(value).filter(|value| value.as_str().len() <= LONGEST_SEARCHED);
    let (mut left, mut texts) =
        (Vec::from_iter(small.and_then(|value| value.decode::<Value>().ok())), Vec::new());
    while let Some(value) = left.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => left.extend(items.into_iter().rev()),
            Value::Object(members) => left.extend(members.into_values().rev()),
            _ => {}
        }
    }
    texts
}
