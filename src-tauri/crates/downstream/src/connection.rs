//! One open link to a server: sends a request once, and waits for its answer.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;
use usher_secrets::Redactor;
use usher_wire::protocol::{Era, Identity, meta};
use usher_wire::{Message, Object, Outcome, Raw};

use crate::inbox::{Inbox, Pending};
use crate::patience::while_heard;
use crate::transport::Transport;
use crate::{Client, Failure, Tool};

pub(crate) struct Connection {
    pub transport: Arc<dyn Transport>,
    pub inbox: Arc<Inbox>,
    pub era: Era,
    /// Takes this server's own secrets out of what it lists, since lists are cached and shown.
    pub list_redactor: Redactor,
    /// Who the server was told that we are.
    pub identity: Arc<Identity>,
}

/// A request that has been sent. Dropping it before the answer cancels it.
pub(crate) struct Sent {
    transport: Arc<dyn Transport>,
    inbox: Arc<Inbox>,
    id: u64,
    reply: oneshot::Receiver<Result<Outcome, Failure>>,
    is_cancellable: bool,
}

impl Connection {
    /// `caller` is absent for a request of our own.
    pub fn send(
        &self,
        method: &str,
        mut params: Object,
        caller: Option<&Arc<dyn Client>>,
        tool: Option<&Tool>,
    ) -> Result<Sent, Failure> {
        let mut members = params.object("_meta");
        let progress_token = members.get(meta::PROGRESS_TOKEN).map(Raw::detached);
        for key in [meta::VERSION, meta::CLIENT_INFO, meta::CAPABILITIES, meta::LOG_LEVEL] {
            members.remove(key);
        }
        if self.era == Era::Modern {
            caller.map_or_else(|| Arc::clone(&self.identity), |caller| caller.identity()).stamp(&mut members);
        }
        if members.is_empty() {
            params.remove("_meta");
        } else {
            params.set("_meta", members);
        }
        let (sender, reply) = oneshot::channel();
        let pending =
            Pending { reply: sender, caller: caller.cloned(), progress_token, last_heard: Instant::now() };
        let id = self.inbox.register(pending)?;
        let request =
            Message::Request { id: Raw::of(&id), method: method.to_owned(), params: Some(params.into()) };
        if let Err(failure) = self.transport.send(request, tool) {
            self.inbox.forget(id);
            return Err(failure);
        }
        let is_cancellable = !matches!(method, "initialize" | "server/discover");
        Ok(Sent {
            transport: Arc::clone(&self.transport),
            inbox: Arc::clone(&self.inbox),
            id,
            reply,
            is_cancellable,
        })
    }

    /// A request of our own. The caller sets the deadline.
    pub async fn request(&self, method: &str, params: Object) -> Result<Outcome, Failure> {
        self.send(method, params, None, None)?.answer().await
    }

    pub fn notify(&self, method: &str, params: Option<Raw>) {
        self.inbox.note_aside();
        // A link that cannot take this fails the next request, which is where it gets reported.
        let _ = self.transport.send(Message::notification(method, params), None);
    }
}

impl Sent {
    pub async fn answer(&mut self) -> Result<Outcome, Failure> {
        (&mut self.reply).await.unwrap_or_else(|_| Err(Failure::outcome_unknown("was stopped.")))
    }

    /// Gives up after `patience` without an answer or progress.
    pub async fn answer_within(mut self, patience: Duration) -> Result<Outcome, Failure> {
        let (inbox, id) = (Arc::clone(&self.inbox), self.id);
        while_heard(patience, self.answer(), || inbox.last_heard(id)).await.unwrap_or_else(|| {
            Err(Failure::outcome_unknown(format!(
                "gave no answer or progress for {} s, so the request was cancelled. If it needs longer, \
                 raise its `callTimeoutSeconds`.",
                patience.as_secs_f64()
            ))
            .timed_out(patience, false))
        })
    }
}

impl Drop for Sent {
    fn drop(&mut self) {
        if self.inbox.forget(self.id) && self.is_cancellable {
            self.inbox.note_aside();
            let params = Object::new().with("requestId", Raw::of(&self.id)).to_raw();
            let _ = self.transport.send(Message::notification("notifications/cancelled", params), None);
        }
    }
}
