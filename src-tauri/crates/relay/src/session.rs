//! Speaks MCP to one host, in either era.

mod accounts;
mod batch;
mod caller;
mod dispatch;
pub(crate) mod exchanges;
pub(crate) mod feed;
mod handshake;
mod host;
mod identify;
mod reload;
mod remotes;
mod report;
mod subscriptions;
pub(crate) mod whereabouts;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use usher_downstream::Client;
use usher_wire::{LineReader, Malformed, Message, Object, Raw, ReadError, code, error};

use self::caller::Caller;
use self::exchanges::Exchanges;
use self::host::Host;
use self::identify::Identities;
use self::reload::Freshness;
use self::subscriptions::Served;
use self::whereabouts::{Clues, Whereabouts};
use crate::Relay;
use crate::http::Rate;

/// How many requests may be unanswered at once.
const MAX_OPEN_REQUESTS: usize = 65_536;
/// After the host closes our input, how long its last requests get to finish.
const DRAIN: Duration = Duration::from_secs(2);
const DRAIN_POLL: Duration = Duration::from_millis(5);
/// Long enough for an answer to have been written and dropped.
const QUIET_TIME: Duration = Duration::from_millis(10);

pub(crate) struct Session {
    pub relay: Relay,
    host: Arc<Host>,
    whereabouts: Whereabouts,
    freshness: Freshness,
    identities: Mutex<Identities>,
    served: Mutex<Served>,
    /// Whether the host has said who it is, so that servers can be started on its behalf.
    has_begun: AtomicBool,
    /// Notified when a hub may have started.
    hub_changed: Notify,
    /// Notified after work that leaves freed memory behind.
    has_freed: Notify,
}

/// Serves one host until it closes `input`, stops taking `output`, or `stop` completes. Every server has
/// been stopped when this returns.
pub async fn serve(
    relay: Relay,
    clues: Clues,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    stop: impl Future<Output = ()>,
) {
    Session::new(relay, clues, None).converse(input, output, None, stop).await;
}

impl Session {
    pub(crate) fn new(relay: Relay, clues: Clues, exchanges: Option<Exchanges>) -> Arc<Self> {
        let host = Arc::new(Host::new(&relay, exchanges));
        Arc::new(Self {
            whereabouts: Whereabouts::new(clues),
            freshness: Freshness::of(&relay),
            identities: Mutex::new(Identities::new(relay.mode.clone(), host.hides_roots)),
            served: Mutex::default(),
            has_begun: AtomicBool::new(false),
            hub_changed: Notify::new(),
            has_freed: Notify::new(),
            host,
            relay,
        })
    }

    /// Speaks in lines over a pair of streams, and reads them no faster than `rate`.
    pub(crate) async fn converse(
        self: &Arc<Self>,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        rate: Option<Arc<Rate>>,
        stop: impl Future<Output = ()>,
    ) {
        let outbox = self.host.outbox.clone();
        let mut writer = tokio::spawn(outbox.clone().write_to(output));
        // A task, because the runtime polls for events once more each time that it wakes the main future.
        let mut reader = tokio::spawn(Arc::clone(self).read(input, rate));
        let is_writing = tokio::select! {
            _ = &mut reader => true,
            () = stop => true,
            _ = &mut writer => false,
            () = self.attend() => true,
        };
        reader.abort();
        self.host.end_subscriptions();
        outbox.close();
        let flushed = async {
            if is_writing && timeout(DRAIN, &mut writer).await.is_err() {
                writer.abort();
            }
        };
        tokio::join!(flushed, self.shut_down());
    }

    /// All that a session does between requests.
    async fn attend(self: &Arc<Self>) {
        tokio::select! {
            () = self.follow_files() => {}
            () = Box::pin(self.follow_remotes()) => {}
            () = self.announce_changes() => {}
            () = self.report_to_hub() => {}
            () = self.keep_subscriptions() => {}
            () = self.stay_small(), if self.relay.is_named() && self.relay.pool.context().token().is_none() => {}
        }
    }

    async fn shut_down(self: &Arc<Self>) {
        self.relay.results.shelf.clear();
        tokio::join!(self.relay.pool.supervisor().shut_down(), self.close_accounts());
    }

    async fn read(self: Arc<Self>, input: impl AsyncRead + Unpin, rate: Option<Arc<Rate>>) {
        let mut lines = LineReader::new(input);
        loop {
            self.host.outbox.has_room().await;
            if let Some(rate) = &rate {
                rate.wait().await;
            }
            match lines.next().await {
                Ok(Some(line)) if line.trim_ascii_start().starts_with(b"[") => {
                    self.receive_batch(Message::parse(line).collect())
                }
                Ok(Some(line)) => Message::parse(line).for_each(|message| self.receive(message)),
                Err(cause @ ReadError::TooLong) => {
                    self.receive(Err(Malformed {
                        id: None,
                        code: code::INVALID_REQUEST,
                        cause: cause.to_string(),
                    }));
                }
                Ok(None) | Err(ReadError::Io(_)) => break,
            }
        }
        let drained = async {
            while self.host.open_requests() > self.host.listeners() {
                sleep(DRAIN_POLL).await;
            }
        };
        let _ = timeout(DRAIN, drained).await;
    }

    fn receive(self: &Arc<Self>, message: Result<Message, Malformed>) {
        let members = |params: Option<Raw>| params.and_then(|params| params.object()).unwrap_or_default();
        match message {
            Ok(Message::Request { id, method, params }) => {
                if let Err(error) = self.request(id.clone(), method, members(params)) {
                    self.host.respond(id, Err(error), "");
                }
            }
            Ok(Message::Notification { method, params }) => self.notification(&method, params),
            Ok(Message::Response { id, outcome }) => self.host.answered(&id, outcome),
            Err(Malformed { id, code, cause }) => {
                tracing::warn!("the host sent a line that is not a message: {cause}");
                let outcome = Err(error(code, cause));
                self.host.outbox.send(&Message::Response { id: id.unwrap_or(Raw::NULL), outcome });
            }
        }
    }

    fn request(self: &Arc<Self>, id: Raw, method: String, mut params: Object) -> Result<(), Raw> {
        let meta = params.object("_meta");
        let identity = self.identities.lock().of(&method, &params, &meta)?;
        self.host.set_identity(&identity);
        // A host may follow `server/discover` with `initialize`, and in either era this one is a probe.
        if !matches!(method.as_str(), "initialize" | "server/discover" | "ping") {
            self.begin();
        } else {
            self.recognize_host(&identity);
        }
        if self.host.open_requests() >= MAX_OPEN_REQUESTS {
            return Err(error(code::INTERNAL, format!("more than {MAX_OPEN_REQUESTS} requests are open")));
        }
        if self.host.hides_roots {
            withhold_roots(&mut params);
        }
        if let Some(parked) = self.host.take_parked(&params)? {
            parked.resume(id, identity, &params, &meta);
            return Ok(());
        }
        let caller = Caller::open(&self.host, id.clone(), &method, identity, &meta);
        let (session, own) = (Arc::clone(self), Arc::clone(&caller));
        let task = tokio::spawn(async move {
            let client: Arc<dyn Client> = own.clone();
            session.catch_up(&method, &params).await;
            session.whereabouts.settled().await;
            if own.can_park && session.whereabouts.is_unasked() {
                Box::pin(session.locate_during(&client)).await;
            }
            let outcome =
                AssertUnwindSafe(session.dispatch(&id, &method, params, &client)).catch_unwind().await;
            own.finish(
                outcome
                    .unwrap_or_else(|_| Err(error(code::INTERNAL, "Usher failed; its log has the details"))),
            );
        });
        caller.set_task(task.abort_handle());
        Ok(())
    }

    fn notification(self: &Arc<Self>, method: &str, params: Option<Raw>) {
        match method {
            "notifications/initialized" => self.begin(),
            "notifications/cancelled" => {
                if let Some(id) = params.and_then(|params| params.get("requestId")) {
                    self.host.cancel(&id);
                }
            }
            "notifications/roots/list_changed" => {
                self.locate_project();
                self.tell_running_servers(true);
            }
            // Its token is not the server's; see `question_for_legacy`.
            "notifications/progress" => {}
            _ if self.relay.is_named() && method.starts_with("notifications/") => {
                if let Some(awake) = self.relay.named_server().and_then(|server| server.awake()) {
                    awake.notify(method, params);
                }
            }
            _ => {}
        }
    }

    fn begin(self: &Arc<Self>) {
        if !self.has_begun.swap(true, Ordering::Relaxed) {
            self.name_host();
            self.recognize_host(&self.host.identity());
            self.locate_project();
            self.open_channel();
        }
    }

    /// A host keeps dozens of named entries all day, and reading the catalog takes more memory than serving it.
    async fn stay_small(&self) {
        loop {
            self.has_freed.notified().await;
            sleep(QUIET_TIME).await;
            usher_os::release_freed_memory();
        }
    }

    /// A channel speaks first, so no call would ever start it.
    fn open_channel(&self) {
        if self.relay.is_named()
            && let Some(offer) = self.relay.named_offer()
            && offer.manifest.is_channel()
        {
            let host: Arc<dyn Client> = self.host.clone();
            tokio::spawn(async move { offer.server.wake(&host).await.is_ok() });
        }
    }

    fn index_missing(&self, retry_failed: bool) {
        if self.has_begun.load(Ordering::Relaxed) {
            self.relay.pool.index_missing(&(self.host.clone() as Arc<dyn Client>), retry_failed);
        }
    }

    /// Passes on the host's log level and, if they changed, its roots.
    fn tell_running_servers(&self, roots_changed: bool) {
        for awake in self.relay.pool.servers().iter().filter_map(|server| server.awake()) {
            let host = Arc::clone(&self.host);
            tokio::spawn(async move { awake.client_changed(&*host, roots_changed).await });
        }
    }
}

/// A modern client can send answers that nobody asked for.
fn withhold_roots(params: &mut Object) {
    if params.get("inputResponses").is_some() {
        let mut others = Object::new();
        for (key, answer) in params.object("inputResponses").iter() {
            if answer.get("roots").is_none() {
                others.push(&key, answer.clone());
            }
        }
        params.set("inputResponses", others);
    }
}
