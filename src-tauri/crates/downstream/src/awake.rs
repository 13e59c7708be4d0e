//! What can be asked of a running server.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio_util::task::task_tracker::TaskTrackerToken;
use usher_wire::protocol::Era;
use usher_wire::{Object, Outcome, Raw};

use crate::confinement::Attempt;
use crate::listing::Lists;
use crate::live::Live;
use crate::patience::within;
use crate::request::exchange;
use crate::{Client, Failure, Manifest, Reply, Request, Server};

const LONGEST_TASK: Duration = Duration::from_secs(7 * 24 * 3600);

/// A running server. It is not stopped for a change in the catalog while this is held.
pub struct Awake {
    pub(crate) server: Arc<Server>,
    pub(crate) live: Arc<Live>,
    pub(crate) _in_flight: TaskTrackerToken,
}

impl Awake {
    pub fn era(&self) -> Era {
        self.live.connection.era
    }

    pub(crate) fn process_id(&self) -> Option<u32> {
        self.live.connection.transport.process_id()
    }

    /// Why the link has closed, if it has.
    pub fn closure(&self) -> Option<Failure> {
        self.live.connection.inbox.closure().map(|(_, failure)| failure)
    }

    pub(crate) async fn closed(&self) {
        self.live.connection.inbox.closed().await;
    }

    /// One page of a list, asked for on nobody's behalf.
    pub(crate) async fn list_page(&self, method: &str, params: Object) -> Result<Outcome, Failure> {
        self.live.connection.request(method, params).await
    }

    /// What this very process offers.
    pub fn manifest(&self) -> Arc<Manifest> {
        self.live.manifest()
    }

    /// Asks for the tools again, for a server that may have added one without saying so.
    pub async fn relist_tools(&self) -> Result<(), Failure> {
        self.live
            .refresh(&self.server, Lists::TOOLS)
            .await
            .map_err(|failure| self.server.redacted(failure))?;
        self.server.save_manifest().await;
        Ok(())
    }

    /// Sends a request once. Dropping the future cancels it.
    pub async fn request(&self, request: Request<'_>) -> Result<Reply, Failure> {
        match self.send(request).await {
            (Ok(outcome), stderr_mark) => Ok(Reply { outcome, stderr_mark }),
            (Err(failure), mark) => Err(failure.with_stderr(&self.stderr_since(mark).await)),
        }
    }

    /// The same, leaving the stderr out of a failure. It also gives where the stderr stood.
    pub(crate) async fn send(&self, request: Request<'_>) -> (Result<Outcome, Failure>, u64) {
        // A host that waits for a task's result has chosen to, and the answer must wait for the task's end.
        let patience = match request.tool.is_none() && request.method == "tasks/result" {
            true => LONGEST_TASK,
            false => self.server.entry().server.call_timeout(),
        };
        self.live.set_log_level(request.caller.identity().log_level, patience).await;
        let stderr_mark = self.live.connection.transport.stderr_mark();
        let attempt = self.live.connection.transport.confinement().map(|confinement| Attempt {
            confinement,
            server: &self.live.connection.inbox.server,
            mark: confinement.mark(),
            arguments: request.params.get("arguments").cloned(),
        });
        let mut answered = exchange(&self.live.connection, request, patience).await;
        if let Some(attempt) =
            attempt.filter(|_| !matches!(&answered, Ok(Ok(result)) if !result.has("isError", "true")))
        {
            let stderr = self.stderr_since(stderr_mark).await;
            answered = match answered {
                Ok(outcome) => Ok(attempt.explain_answer(outcome, &stderr)),
                Err(failure) => Err(attempt.explain_failure(failure, &stderr)),
            };
        }
        self.server.note_use();
        self.live.has_answered.fetch_or(answered.is_ok(), Ordering::Relaxed);
        (answered.map_err(|failure| self.server.redacted(failure)), stderr_mark)
    }

    /// Asks the server to stop a task that nobody waits for any more.
    pub fn cancel_task(&self, id: Raw) {
        let sent = self.live.connection.send("tasks/cancel", Object::new().with("taskId", id), None, None);
        if let Ok(sent) = sent {
            tokio::spawn(sent.answer_within(self.server.entry().server.call_timeout()));
        }
    }

    /// What the server has written to stderr since a [`Reply`]'s mark, with secrets removed.
    pub async fn stderr_since(&self, mark: u64) -> String {
        // Lines written just before the answer are in their pipe; this lets their reader run.
        for _ in 0..2 {
            tokio::task::yield_now().await;
        }
        self.live.connection.transport.stderr_since(mark)
    }

    /// Follows or stops following a resource. A subscription is renewed when the server restarts.
    pub async fn set_subscribed(&self, uri: &str, subscribed: bool) -> Result<Outcome, Failure> {
        let change = async {
            if subscribed { self.live.subscribe(uri).await } else { self.live.unsubscribe(uri).await }
        };
        let outcome = within(self.server.entry().server.call_timeout(), change).await;
        let outcome = outcome.unwrap_or_else(|| Err(Failure::outcome_unknown("gave no answer in time.")));
        let outcome = outcome.map_err(|failure| self.server.redacted(failure));
        self.server.remember_subscription(uri, subscribed && matches!(outcome, Ok(Ok(_))));
        outcome
    }

    /// Passes on a client's notification. One that cannot be sent is lost, as on a direct link.
    pub fn notify(&self, method: &str, params: Option<Raw>) {
        self.live.connection.notify(method, params);
    }

    /// Passes on a change in the client that only a legacy server is told of.
    pub async fn client_changed(&self, client: &dyn Client, roots_changed: bool) {
        if roots_changed && self.era() == Era::Legacy {
            self.live.connection.notify("notifications/roots/list_changed", None);
        }
        self.live.set_log_level(client.identity().log_level, self.server.entry().server.call_timeout()).await;
    }
}
