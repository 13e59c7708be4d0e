//! A session whose requests each come with a stream of their own, as they do over HTTP.
//!
//! Stateless clients may share a session and choose the same ids and progress tokens. So there a request has
//! numbers of ours while it is open, and gets its own back on the way out.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use usher_catalog::Catalog;
use usher_downstream::Client;
use usher_wire::protocol::meta;
use usher_wire::{Message, Object, Outcome, Raw, code, error};

use super::Session;
use super::feed::Feed;

const MAX_OPEN_REQUESTS: usize = 1024;

pub(crate) struct Exchanges {
    /// For what belongs to no request. A stateless client has no such stream.
    general: Option<Arc<Feed>>,
    open: Mutex<HashMap<Raw, Exchange>>,
    last_number: AtomicU64,
}

struct Exchange {
    feed: Arc<Feed>,
    given_id: Raw,
    given_token: Option<Raw>,
    is_subscription: bool,
}

impl Exchanges {
    pub fn new(general: Option<Arc<Feed>>) -> Self {
        Self { general, open: Mutex::default(), last_number: AtomicU64::new(0) }
    }

    pub fn is_stateless(&self) -> bool {
        self.general.is_none()
    }

    /// Notes where a request is to be answered, and gives the id that it has in the session.
    fn open(&self, given_id: &Raw, method: &str, params: &mut Object, feed: &Arc<Feed>) -> Result<Raw, Raw> {
        let mut open = self.open.lock();
        if open.len() >= MAX_OPEN_REQUESTS {
            return Err(error(code::INTERNAL, format!("more than {MAX_OPEN_REQUESTS} requests are open")));
        }
        let (given_id, mut given_token) = (given_id.detached(), None);
        let mut id = given_id.clone();
        if self.is_stateless() {
            id = Raw::of(&self.last_number.fetch_add(1, Ordering::Relaxed));
            let members = params.object("_meta");
            given_token = members.get(meta::PROGRESS_TOKEN).map(Raw::detached);
            if given_token.is_some() {
                params.set("_meta", members.with(meta::PROGRESS_TOKEN, id.clone()));
            }
        } else if open.contains_key(&id) {
            return Err(error(code::INVALID_REQUEST, format!("the request {id} is still open")));
        }
        let is_subscription = method == "subscriptions/listen";
        open.insert(id.clone(), Exchange { feed: Arc::clone(feed), given_id, given_token, is_subscription });
        Ok(id)
    }

    pub(super) fn given_id(&self, id: &Raw) -> Option<Raw> {
        self.open.lock().get(id).map(|exchange| exchange.given_id.clone())
    }

    pub(super) fn send(&self, request: Option<&Raw>, mut message: Message) {
        let open = self.open.lock();
        let exchange = request.and_then(|id| open.get(id)).filter(|exchange| exchange.feed.takes_events);
        let Some(exchange) = exchange else {
            return self.general.iter().for_each(|general| general.push(&message, ""));
        };
        if let Message::Notification { method, params: Some(params) } = &mut message {
            let calls = || open.values().filter(|other| !other.is_subscription).count();
            match (method.as_str(), &exchange.given_token) {
                ("notifications/progress", Some(token)) => {
                    *params =
                        params.object().unwrap_or_default().with(meta::PROGRESS_TOKEN, token.clone()).into();
                }
                // A stdio server does not say which call it logs for, and the others may be another client's.
                ("notifications/message", _) if self.is_stateless() && calls() > 1 => return,
                _ => {}
            }
        }
        exchange.feed.push(&message, "");
    }

    pub(super) fn respond(&self, id: &Raw, outcome: Outcome, members: &str) {
        let exchange = self.open.lock().remove(id);
        if let Some(Exchange { feed, given_id, .. }) = exchange {
            answer(&feed, given_id, outcome, members);
        }
    }

    /// For a request that was cancelled, and gets no answer.
    pub(super) fn forget(&self, id: &Raw) {
        self.open.lock().remove(id).inspect(|exchange| exchange.feed.settle_one());
    }

    pub(super) fn end(&self) {
        for (_, Exchange { feed, given_id, .. }) in self.open.lock().drain() {
            let why = "The session ended before this request was answered. It may or may not have run.";
            answer(&feed, given_id, Err(error(code::INTERNAL, why)), "");
        }
        self.general.iter().for_each(|general| general.settle_one());
    }
}

fn answer(feed: &Feed, id: Raw, outcome: Outcome, members: &str) {
    feed.push(&Message::Response { id, outcome }, members);
    feed.settle_one();
}

impl Session {
    /// Takes a client's request, which is answered in `feed`. Gives its id in the session while it is open.
    pub(crate) fn post_request(
        self: &Arc<Self>,
        id: Raw,
        method: String,
        mut params: Object,
        feed: &Arc<Feed>,
    ) -> Option<Raw> {
        let opened = self.host.exchanges.as_ref()?.open(&id, &method, &mut params, feed);
        let id = opened.map_err(|refusal| answer(feed, id, Err(refusal), "")).ok()?;
        if let Err(refusal) = self.request(id.clone(), method, params) {
            self.host.respond(id.clone(), Err(refusal), "");
        }
        Some(id)
    }

    /// Takes a notification, or the answer to a question.
    pub(crate) fn post(self: &Arc<Self>, message: Message) {
        self.receive(Ok(message));
    }

    /// The version of the protocol that the client speaks.
    pub(crate) fn version(&self) -> &'static str {
        self.host.identity().version
    }

    pub(crate) fn cancel(&self, id: &Raw) {
        self.host.cancel(id);
    }

    /// Keeps a session with [`Exchanges`] going until `stop` completes. Every server has been stopped when this returns.
    pub(crate) async fn run(self: &Arc<Self>, stop: impl Future<Output = ()>) {
        tokio::select! {
            () = stop => {}
            () = self.attend() => {}
        }
        self.host.end_subscriptions();
        self.host.abandon_all();
        self.shut_down().await;
    }

    /// For a process that outlives the session. A server holds its first caller, which holds the session's servers.
    pub(crate) fn release(&self) {
        self.host.abandon_all();
        self.relay.pool.apply(self.relay.pool.context(), Catalog::default());
    }
}
