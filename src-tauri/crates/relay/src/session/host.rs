//! The link to the host: its open requests, and what we send it unasked.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use usher_downstream::{Client, Pool, Unattended};
use usher_wire::protocol::{Era, Identity, LogLevel};
use usher_wire::{Message, Object, Outbox, Outcome, Raw, code, error};

use super::batch::Batch;
use super::caller::{Caller, TICKET_PREFIX};
use super::exchanges::Exchanges;
use super::subscriptions::Subscriptions;
use crate::{Relay, eras, tasks};

pub(super) struct Host {
    pub outbox: Outbox,
    /// In place of the outbox, where each request has a stream of its own.
    pub exchanges: Option<Exchanges>,
    /// Some servers take roots as the folders that they may open, so only a client that is trusted names any.
    pub hides_roots: bool,
    pool: Arc<Pool>,
    /// Whether the host sees one server as itself, so that ids and requests pass as they are.
    is_named: bool,
    identity: Mutex<Arc<Identity>>,
    /// The host's requests that are not yet answered, by id.
    pub open: Mutex<HashMap<Raw, Arc<Caller>>>,
    /// Requests answered with `input_required` that wait for their retry, by `requestState`.
    pub parked: Mutex<HashMap<String, Arc<Caller>>>,
    /// The unanswered requests that came in a batch, by id.
    pub batched: Mutex<HashMap<Raw, Arc<Batch>>>,
    pub subscriptions: Mutex<Subscriptions>,
    /// Notified when the host subscribes to a resource.
    pub subscribed: Notify,
    questions: Mutex<Questions>,
}

/// Our requests to a legacy host.
#[derive(Default)]
struct Questions {
    last_id: u64,
    waiting: HashMap<Raw, oneshot::Sender<Outcome>>,
}

/// Withdraws a question that nobody waits for any more.
struct Withdrawal {
    host: Arc<Host>,
    id: Raw,
    request: Option<Raw>,
}

impl Drop for Withdrawal {
    fn drop(&mut self) {
        if self.host.questions.lock().waiting.remove(&self.id).is_some() {
            let params = Object::new().with("requestId", self.id.clone()).to_raw();
            self.host.send(self.request.as_ref(), Message::notification("notifications/cancelled", params));
        }
    }
}

pub(super) fn unsupported(method: &str) -> Raw {
    error(code::METHOD_NOT_FOUND, format!("the host does not support {method}"))
}

impl Host {
    pub fn new(relay: &Relay, exchanges: Option<Exchanges>) -> Self {
        Self {
            outbox: Outbox::default(),
            exchanges,
            hides_roots: !relay.trusts_client(),
            pool: Arc::clone(&relay.pool),
            is_named: relay.is_named(),
            identity: Mutex::new(Arc::new(Identity::own(Raw::EMPTY_OBJECT))),
            open: Mutex::default(),
            parked: Mutex::default(),
            batched: Mutex::default(),
            subscriptions: Mutex::default(),
            subscribed: Notify::new(),
            questions: Mutex::default(),
        }
    }

    /// Sends a notification or a question, about one of the host's requests or about none.
    pub fn send(&self, request: Option<&Raw>, message: Message) {
        match &self.exchanges {
            Some(exchanges) => exchanges.send(request, message),
            None => self.outbox.send(&message),
        }
    }

    /// The id by which the host knows one of its open requests.
    pub fn given_id(&self, id: &Raw) -> Raw {
        self.exchanges.as_ref().and_then(|exchanges| exchanges.given_id(id)).unwrap_or_else(|| id.clone())
    }

    pub fn set_identity(&self, identity: &Arc<Identity>) {
        *self.identity.lock() = Arc::clone(identity);
    }

    pub fn open_requests(&self) -> usize {
        self.open.lock().len()
    }

    /// An unknown id is a request that has already been answered.
    pub fn cancel(&self, id: &Raw) {
        self.batched.lock().remove(id);
        let caller = self.open.lock().remove(id);
        if let Some(caller) = caller {
            caller.abandon();
        }
        if let Some(exchanges) = &self.exchanges {
            exchanges.forget(id);
        }
    }

    /// Ends all work on the host's requests, parked ones included.
    pub fn abandon_all(&self) {
        let (open, parked) =
            (std::mem::take(&mut *self.open.lock()), std::mem::take(&mut *self.parked.lock()));
        open.into_values().chain(parked.into_values()).for_each(|caller| caller.abandon());
        if let Some(exchanges) = &self.exchanges {
            exchanges.end();
        }
    }

    pub fn answered(&self, id: &Raw, outcome: Outcome) {
        if let Some(waiting) = self.questions.lock().waiting.remove(id) {
            let _ = waiting.send(outcome);
        }
    }

    /// The request that this one retries, if its state is ours and not a server's.
    pub fn take_parked(&self, params: &Object) -> Result<Option<Arc<Caller>>, Raw> {
        let ticket = params.text("requestState").filter(|state| state.starts_with(TICKET_PREFIX));
        let expired = || {
            error(
                code::INVALID_PARAMS,
                "This request has expired or was already continued, and was not sent again.",
            )
        };
        ticket.map(|ticket| self.parked.lock().remove(&*ticket).ok_or_else(expired)).transpose()
    }

    fn with_task_ids(&self, server: &str, params: Raw) -> Raw {
        if self.is_named { params } else { tasks::to_host(server, params) }
    }

    /// Sends a log message if `identity` wants it. A legacy host that set no level gets them all.
    pub fn log(&self, request: Option<&Raw>, identity: &Identity, params: Raw) {
        let level = params.get("level").as_ref().and_then(LogLevel::read);
        if identity
            .log_level
            .map_or(identity.era() == Era::Legacy, |least| level.is_none_or(|level| level >= least))
        {
            self.send(request, Message::notification("notifications/message", params));
        }
    }

    /// Puts a question to the host, about one of its requests if that is known.
    pub fn ask_during(
        self: Arc<Self>,
        request: Option<Raw>,
        server: &str,
        method: String,
        params: Option<Raw>,
    ) -> BoxFuture<'static, Outcome> {
        let identity = self.identity();
        // The host itself knows best which requests of an extension it takes.
        let passes_all =
            self.is_named && identity.era() == Era::Legacy && !(self.hides_roots && method == "roots/list");
        if !passes_all && !identity.answers(&method) {
            return std::future::ready(Err(unsupported(&method))).boxed();
        }
        // A modern host can be asked only in the answer to one of its requests.
        if identity.era() == Era::Modern {
            return Unattended::new(&self.pool.context()).ask(server, method, params);
        }
        let (sender, answer) = oneshot::channel();
        let id = {
            let mut questions = self.questions.lock();
            questions.last_id += 1;
            let id = Raw::of(&questions.last_id);
            questions.waiting.insert(id.clone(), sender);
            id
        };
        let params =
            params.map(|params| eras::question_for_legacy(self.with_task_ids(server, params), server, &id));
        self.send(request.as_ref(), Message::Request { id: id.clone(), method, params });
        let (is_named, withdrawal, server) =
            (self.is_named, Withdrawal { host: self, id, request }, server.to_owned());
        async move {
            let outcome = answer.await.unwrap_or_else(|_| Err(error(code::INTERNAL, "the session ended")));
            drop(withdrawal);
            if is_named { outcome } else { outcome.map(|result| tasks::to_server(&server, result)) }
        }
        .boxed()
    }
}

/// The session as a client, for whatever belongs to none of the host's requests.
impl Client for Host {
    fn may_be_many(&self) -> bool {
        self.exchanges.as_ref().is_some_and(Exchanges::is_stateless)
    }

    fn identity(&self) -> Arc<Identity> {
        Arc::clone(&self.identity.lock())
    }

    fn notify(&self, server: &str, method: &str, params: Option<Raw>) {
        let identity = self.identity();
        match (method, params) {
            ("notifications/resources/updated", Some(params)) => self.resource_updated(server, &params),
            // A modern host hears only what it asked for.
            _ if identity.era() == Era::Modern => {}
            ("notifications/message", Some(params)) => self.log(None, &identity, params),
            // Only a task's progress outlives its request; any other is for a call that was cancelled.
            ("notifications/progress", params)
                if !params.as_ref().is_some_and(|params| self.follows_task(params)) => {}
            (_, params) => {
                self.send(
                    None,
                    Message::notification(method, params.map(|params| self.with_task_ids(server, params))),
                );
            }
        }
    }

    fn ask(
        self: Arc<Self>,
        server: &str,
        method: String,
        params: Option<Raw>,
    ) -> BoxFuture<'static, Outcome> {
        self.ask_during(None, server, method, params)
    }

    fn outbox(&self) -> Option<&Outbox> {
        Some(&self.outbox)
    }
}
