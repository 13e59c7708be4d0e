//! One session's place at a shared server. Whatever passes here reaches that session and no other.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::Instant;
use usher_link::Peer;
use usher_wire::protocol::{Era, Identity, LEGACY, LogLevel, meta};
use usher_wire::{Object, Outcome, Raw, code, error};

use super::instance::{Instance, Occupant};
use super::{ATTACH, STDERR, Trouble};
use crate::{Awake, Client, Failure, Request};

/// Dropping it leaves the server.
pub struct Seat {
    number: u64,
    instance: Arc<Instance>,
    peer: Peer,
    identity: Mutex<Arc<Identity>>,
    is_trusted: bool,
}

/// One request in flight, as the server's client.
struct Turn {
    seat: Arc<Seat>,
    era: Era,
    /// The session's own, which another session may be using too.
    progress_token: Option<Raw>,
}

/// Counts a request against its seat until it is answered or abandoned.
struct InFlight<'a> {
    seat: &'a Seat,
    is_answered: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut table = self.seat.instance.table.lock();
        (table.last_asked, table.was_used) = (Instant::now(), true);
        table.seats.get_mut(&self.seat.number).into_iter().for_each(|occupant| occupant.requests -= 1);
        if !self.is_answered {
            table.abandon(self.seat.number);
        }
    }
}

impl Seat {
    /// `None` if the instance has ended.
    pub(super) fn at(instance: &Arc<Instance>, peer: &Peer, is_trusted: bool) -> Option<Arc<Self>> {
        let mut table = instance.table.lock();
        if table.has_ended {
            return None;
        }
        table.last_seat += 1;
        let number = table.last_seat;
        let occupant = Occupant {
            peer: peer.clone(),
            requests: 0,
            turns: 0,
            subscriptions: BTreeSet::new(),
            tasks: HashMap::new(),
        };
        table.seats.insert(number, occupant);
        let identity = Mutex::new(instance.identity());
        Some(Arc::new(Self {
            number,
            instance: Arc::clone(instance),
            peer: peer.clone(),
            identity,
            is_trusted,
        }))
    }

    /// Answers one request of the session's relay. Dropping the future cancels it at the server.
    pub async fn request(self: Arc<Self>, method: String, params: Raw) -> Outcome {
        let awake = self.instance.awake().await?;
        self.instance.table.lock().last_asked = Instant::now();
        let params = params.object().unwrap_or_default();
        let outcome = match method.as_str() {
            ATTACH => return Ok(Raw::of(&awake.process_id())),
            "initialize" => return Ok(self.initialize(&params, &awake)),
            "logging/setLevel" => {
                Arc::make_mut(&mut self.identity.lock()).log_level =
                    params.get("level").and_then(LogLevel::read);
                return Ok(Raw::EMPTY_OBJECT);
            }
            "resources/subscribe" | "resources/unsubscribe" => {
                let uri = params.text("uri").unwrap_or_default();
                self.set_subscribed(&awake, &uri, method == "resources/subscribe").await
            }
            _ if method.starts_with("tasks/") && !self.owns_task(&params) => {
                return Err(error(code::INVALID_PARAMS, "Unknown task"));
            }
            // Listing is no use of the server, and causes no question.
            _ if method.ends_with("/list") => awake.list_page(&method, params).await,
            _ => self.forward(&awake, &method, params).await,
        };
        outcome.unwrap_or_else(|failure| {
            Err(Trouble { failure, is_final: awake.closure().is_some() }.into_error())
        })
    }

    fn initialize(&self, params: &Object, awake: &Awake) -> Raw {
        let mut capabilities = params.object("capabilities");
        capabilities.remove("extensions");
        let mut identity = Identity::own(capabilities.into());
        identity.info = params.get("clientInfo").map_or(identity.info, Raw::detached);
        *self.identity.lock() = Arc::new(identity);
        let manifest = awake.manifest();
        let mut offered = manifest.capabilities.clone();
        // The server's list would hold other sessions' tasks.
        if let Some(mut tasks) = offered.remove("tasks").and_then(|tasks| tasks.object()) {
            tasks.remove("list");
            offered.set("tasks", tasks);
        }
        let result =
            Object::new().with("protocolVersion", LEGACY[0]).with("serverInfo", manifest.info.clone());
        result.with("capabilities", offered).with("instructions", manifest.instructions.as_str()).into()
    }

    async fn forward(
        self: &Arc<Self>,
        awake: &Awake,
        method: &str,
        mut params: Object,
    ) -> Result<Outcome, Failure> {
        let mut members = params.object("_meta");
        let progress_token = members.get(meta::PROGRESS_TOKEN).map(Raw::detached);
        let (mut in_flight, alone_at) = {
            let mut table = self.instance.table.lock();
            let is_open = !table.has_ended;
            let occupant = table.seats.get_mut(&self.number).filter(|_| is_open);
            let occupant = occupant.ok_or_else(|| Failure::not_sent("was stopped just now. Try again."))?;
            (occupant.requests, occupant.turns) = (occupant.requests + 1, occupant.turns + 1);
            table.turns += 1;
            if progress_token.is_some() {
                table.last_token += 1;
                members.set(meta::PROGRESS_TOKEN, Raw::of(&table.last_token));
                params.set("_meta", members);
            }
            (InFlight { seat: self, is_answered: false }, table.alone_at(self.number))
        };
        let ends_task = matches!(method, "tasks/result" | "tasks/cancel")
            .then(|| params.get("taskId").cloned())
            .flatten();
        let asks_for_task = params.get("task").is_some();
        let caller = Arc::new(Turn { seat: Arc::clone(self), era: awake.era(), progress_token });
        let (answered, mark) =
            awake.send(Request { method, params, tool: None, caller, takes_input_required: false }).await;
        let has_failed = !matches!(&answered, Ok(Ok(result)) if !result.has("isError", "true"));
        if has_failed && alone_at.is_some() {
            let stderr = awake.stderr_since(mark).await;
            if !stderr.is_empty() && self.instance.table.lock().alone_at(self.number) == alone_at {
                self.peer.notify(STDERR, &stderr);
            }
        }
        let outcome = answered?;
        in_flight.is_answered = true;
        let started = outcome
            .as_ref()
            .ok()
            .filter(|_| asks_for_task)
            .and_then(|result| result.get("task")?.get("taskId"));
        if let Some(id) = started.as_ref().or(ends_task.as_ref()).and_then(|id| id.decode::<String>().ok()) {
            self.with_place(|occupant| occupant.tasks.insert(id, started.is_some()));
        }
        Ok(outcome)
    }

    fn with_place<T>(&self, look: impl FnOnce(&mut Occupant) -> T) -> Option<T> {
        self.instance.table.lock().seats.get_mut(&self.number).map(look)
    }

    fn owns_task(&self, params: &Object) -> bool {
        params.text("taskId").and_then(|id| self.with_place(|occupant| occupant.tasks.contains_key(&*id)))
            == Some(true)
    }

    /// The server is unsubscribed only when the last session is.
    async fn set_subscribed(&self, awake: &Awake, uri: &str, subscribed: bool) -> Result<Outcome, Failure> {
        self.with_place(|occupant| {
            if subscribed {
                occupant.subscriptions.insert(uri.to_owned())
            } else {
                occupant.subscriptions.remove(uri)
            }
        });
        if !subscribed && self.instance.table.lock().is_followed(uri) {
            return Ok(Ok(Raw::EMPTY_OBJECT));
        }
        let outcome = awake.set_subscribed(uri, subscribed).await;
        if !matches!(outcome, Ok(Ok(_))) {
            self.with_place(|occupant| occupant.subscriptions.remove(uri));
        }
        outcome
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut table = self.instance.table.lock();
        let Some(occupant) = table.seats.remove(&self.number) else { return };
        if occupant.is_busy() {
            table.abandon(self.number);
        }
        for uri in occupant.subscriptions.into_iter().filter(|uri| !table.is_followed(uri)) {
            let instance = Arc::clone(&self.instance);
            tokio::spawn(async move { instance.awake().await.ok()?.set_subscribed(&uri, false).await.ok() });
        }
        self.instance.freed.notify_one();
    }
}

impl Turn {
    fn is_sole_cause(&self) -> bool {
        self.seat.instance.table.lock().is_sole_cause(self.seat.number)
    }
}

impl Client for Turn {
    fn identity(&self) -> Arc<Identity> {
        Arc::clone(&self.seat.identity.lock())
    }

    fn is_trusted(&self) -> bool {
        self.seat.is_trusted
    }

    fn notify(&self, server: &str, method: &str, params: Option<Raw>) {
        match (method, &self.progress_token) {
            ("notifications/progress", Some(token)) => {
                let params = params.and_then(|params| params.object()).unwrap_or_default();
                self.seat.peer.notify(method, &params.with(meta::PROGRESS_TOKEN, token.clone()).to_raw());
            }
            ("notifications/message", _) if self.is_sole_cause() => self.seat.peer.notify(method, &params),
            _ => self.seat.instance.notify(server, method, params),
        }
    }

    fn ask(
        self: Arc<Self>,
        server: &str,
        method: String,
        params: Option<Raw>,
    ) -> BoxFuture<'static, Outcome> {
        // A modern server asks in its answer to this very request. A legacy one just asks.
        if self.era == Era::Legacy && (method == "roots/list" || !self.is_sole_cause()) {
            return Arc::clone(&self.seat.instance).ask(server, method, params);
        }
        let peer = self.seat.peer.clone();
        async move {
            let answer = peer.request_raw(&method, params.unwrap_or(Raw::NULL)).await;
            answer.unwrap_or_else(|| Err(error(code::INTERNAL, "the session ended")))
        }
        .boxed()
    }
}
