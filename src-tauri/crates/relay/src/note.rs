//! Puts each thing that an agent does into the ledger.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use usher_catalog::Entry;
use usher_downstream::{Awake, Client, Reply};
use usher_ledger::{Event, KeptOut, Kind, Outcome, Problem};
use usher_wire::{Object, Raw};

use crate::call_error::{CallError, Cause};
use crate::relay::Relay;
use crate::{problem, results};

tokio::task_local! {
    /// Whether the call that this task answers has been recorded.
    static IS_NOTED: Cell<bool>;
}

pub(crate) fn is_error(outcome: &usher_wire::Outcome) -> bool {
    outcome.as_ref().map_or(true, |result| result.has("isError", "true"))
}

/// An event under way. It is recorded when dropped, so every way out of a call, cancellation
/// included, is recorded with the outcome last set.
pub(crate) struct Note<'a> {
    pub event: Event,
    /// `None` once there is nothing to record.
    relay: Option<&'a Relay>,
    server: &'a str,
    tool: &'a str,
    started: Option<Instant>,
}

impl Note<'_> {
    pub fn discard(mut self) {
        self.relay = None;
    }

    /// For a call that has yet to be sent. A server's start is no part of its time.
    pub fn untimed(mut self) -> Self {
        self.started = None;
        self
    }

    /// Leaves out the time that the user took to decide.
    pub fn restart_clock(&mut self) {
        self.started = Some(Instant::now());
    }

    /// Their size, and where the user has asked for it their text.
    pub fn set_arguments(&mut self, entry: &Entry, arguments: Option<&Raw>) {
        self.event.request_bytes = arguments.map_or(0, |arguments| arguments.as_str().len());
        if entry.server.record_arguments {
            self.event.detail.get_or_insert_default().set_arguments(arguments.map_or("{}", Raw::as_str));
        }
    }

    fn set_problem(&mut self, outcome: Outcome, problem: Problem) {
        self.event.outcome = outcome;
        self.event.detail.get_or_insert_default().problem = Some(problem);
    }

    /// Ends a call that was not sent.
    pub fn refused(mut self, problem: Problem) {
        self.set_problem(Outcome::Refused, problem);
    }

    /// Ends a call that got no answer from its tool.
    pub fn failed(mut self, cause: Cause) -> CallError {
        let outcome = if matches!(cause, Cause::Failed(_)) { Outcome::Failed } else { Outcome::Refused };
        let error = CallError::new(self.server, self.tool, cause);
        if let Some(relay) = self.relay {
            self.set_problem(outcome, relay.problem_of(&error));
        }
        error
    }

    /// For a call that its tool answered with an error.
    pub async fn server_erred(&mut self, awake: &Awake, reply: &Reply) {
        if self.relay.is_some() {
            let stderr = awake.stderr_since(reply.stderr_mark).await;
            self.set_problem(Outcome::Error, problem::of_error(self.server, &reply.outcome, stderr));
        }
    }

    /// Ends with a text of Usher's own, or with its refusal.
    pub fn answered(mut self, answer: Result<String, String>) {
        if self.event.outcome == Outcome::Cancelled {
            match &answer {
                Ok(_) => self.event.outcome = Outcome::Ok,
                Err(why) => self.set_problem(Outcome::Refused, problem::of_lookup(why)),
            }
        }
        self.event.shown = answer.unwrap_or_else(|why| why);
        self.event.response_bytes = self.event.shown.len();
    }
}

impl Drop for Note<'_> {
    fn drop(&mut self) {
        let Some(record) = self.relay.and_then(|relay| relay.record.as_ref()) else { return };
        let blank = Event::new(self.event.kind, UNIX_EPOCH, Duration::ZERO);
        let mut event = std::mem::replace(&mut self.event, blank);
        event.server += self.server;
        event.tool += self.tool;
        event.is_rereading = self.server == results::CAPABILITY;
        if event.outcome == Outcome::Refused {
            event.detail.get_or_insert_default().problem.get_or_insert_with(problem::withdrawn);
        }
        let duration = self.started.map_or(Duration::ZERO, |started| started.elapsed());
        record.push(Event { ended: SystemTime::now(), duration, ..event });
        let _ = IS_NOTED.try_with(|is_noted| is_noted.set(true));
    }
}

impl Relay {
    /// Starts an event, which counts as cancelled until it is given another outcome.
    pub(crate) fn note<'a>(&'a self, kind: Kind, server: &'a str, tool: &'a str) -> Note<'a> {
        let event = Event { outcome: Outcome::Cancelled, ..Event::new(kind, UNIX_EPOCH, Duration::ZERO) };
        let relay = self.record.is_some().then_some(self);
        Note { event, relay, server, tool, started: Some(Instant::now()) }
    }

    /// For a result of which the agent was shown only a part, or an argument that it gave by a handle.
    pub(crate) fn note_kept_out(&self, server: &str, whole_bytes: usize, shown_bytes: usize) {
        if let Some(record) = self.record.as_ref().filter(|_| whole_bytes != shown_bytes) {
            let server = server.to_owned();
            record.push_kept_out(KeptOut { at: SystemTime::now(), server, whole_bytes, shown_bytes });
        }
    }

    /// Answers a `tools/call`, and records it if nothing on its way did: it may never have got as far as a server.
    pub(crate) async fn call_and_note(
        &self,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> usher_wire::Outcome {
        let (name, arguments) = (params.get("name").cloned(), params.get("arguments").cloned());
        let (outcome, is_noted) = IS_NOTED
            .scope(Cell::new(false), async {
                (self.call_tool(params, caller).await, IS_NOTED.with(Cell::get))
            })
            .await;
        if !is_noted {
            let name = name.as_ref().and_then(Raw::text).unwrap_or_default();
            let (server, tool) = self.meant_by(&name, arguments.as_ref());
            let mut note = self.note(Kind::Call, &server, &tool).untimed();
            if is_error(&outcome) {
                note.refused(self.problem_of_stray(&server, &tool, &outcome));
            } else {
                note.event.outcome = Outcome::Ok;
            }
        }
        outcome
    }
}
