//! The hub's side: one process, the sessions seated at it, and when it ends.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use usher_application::App;
use usher_catalog::{Context, Entry, Origin, OriginKind};
use usher_link::Peer;
use usher_wire::protocol::Identity;
use usher_wire::{Outcome, Raw, code, error};

use super::launch::SharedLaunch;
use super::source::Source;
use super::{ENDED, Ending, Seat, Trouble};
use crate::inbox::ABANDONED_TIME;
use crate::{Awake, Client, Failure, Server, Supervisor, Unattended};

/// How long a new process waits for one that it replaces, which may hold a port or a lock.
const HANDOVER: Duration = Duration::from_secs(3);

/// Every shared server of one hub.
#[derive(Default)]
pub struct SharedServers {
    by_launch: Mutex<HashMap<String, Arc<Instance>>>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

pub(super) struct Instance {
    family: String,
    idle_timeout: Duration,
    /// Answers `roots/list` with the project, if the server is one project's.
    project: Option<Arc<Unattended>>,
    identity: Arc<Identity>,
    pub table: Mutex<Table>,
    started: watch::Sender<Option<Result<Arc<Awake>, Failure>>>,
    /// Notified when it may have become due to stop.
    pub freed: Notify,
    gone: CancellationToken,
}

pub(super) struct Table {
    pub seats: HashMap<u64, Occupant>,
    pub last_seat: u64,
    pub last_token: u64,
    /// How many requests have begun, from all sessions.
    pub turns: u64,
    /// The seats whose requests were abandoned, and until when that matters.
    abandoned: HashMap<u64, Instant>,
    pub last_asked: Instant,
    /// Whether anything but listing has been asked of it.
    pub was_used: bool,
    /// Whether a newer launch of the same entry has been asked for, or the catalog no longer shares this one.
    is_replaced: bool,
    pub has_ended: bool,
}

/// What the hub keeps for one session.
pub(super) struct Occupant {
    pub peer: Peer,
    pub requests: usize,
    /// How many of its requests have begun.
    pub turns: u64,
    pub subscriptions: BTreeSet<String>,
    /// Its tasks, and whether each may still be running.
    pub tasks: HashMap<String, bool>,
}

impl Occupant {
    pub fn is_busy(&self) -> bool {
        self.requests > 0 || self.tasks.values().any(|is_running| *is_running)
    }
}

impl Table {
    pub fn abandon(&mut self, seat: u64) {
        self.abandoned.retain(|_, until| *until > Instant::now());
        self.abandoned.insert(seat, Instant::now() + ABANDONED_TIME);
    }

    /// Whether no other session can have caused what the server sends now.
    pub fn is_sole_cause(&self, seat: u64) -> bool {
        self.seats.iter().all(|(other, occupant)| *other == seat || !occupant.is_busy())
            && self.abandoned.iter().all(|(other, until)| *other == seat || *until <= Instant::now())
    }

    /// While no other session is busy, how many requests the others have begun. If it is the same before and
    /// after a request, whatever the server wrote meanwhile was for this session.
    pub fn alone_at(&self, seat: u64) -> Option<u64> {
        self.is_sole_cause(seat)
            .then(|| self.turns - self.seats.get(&seat).map_or(0, |occupant| occupant.turns))
    }

    pub fn is_followed(&self, uri: &str) -> bool {
        self.seats.values().any(|occupant| occupant.subscriptions.contains(uri))
    }

    fn is_working(&self) -> bool {
        self.seats.values().any(|occupant| occupant.requests > 0)
    }
}

impl SharedServers {
    /// Seats a session at the process for this launch, which is started if there is none. `keep_alive` is
    /// held for as long as a process that is started here runs.
    pub fn seat(
        &self,
        hub: &App,
        peer: &Peer,
        launch: &Raw,
        keep_alive: impl Send + 'static,
    ) -> Result<Arc<Seat>, Raw> {
        let launch: SharedLaunch =
            launch.decode().map_err(|_| error(code::INVALID_PARAMS, "that is not a launch"))?;
        let (key, is_trusted) = (launch.identity.key(), launch.is_trusted);
        let mut instances = self.by_launch.lock();
        instances.retain(|_, instance| !instance.gone.is_cancelled());
        let running = instances.get(&key).filter(|instance| !instance.has_failed());
        let seated = running.and_then(|instance| Some((instance, Seat::at(instance, peer, is_trusted)?)));
        let family = launch.identity.family();
        let replaced = instances
            .values()
            .filter(|other| other.family == family)
            .filter_map(|other| other.replace())
            .collect();
        // Sessions take up an edit at different moments, so the launch asked for last may be running already.
        if let Some((instance, seat)) = seated {
            instance.table.lock().is_replaced = false;
            return Ok(seat);
        }
        let (instance, server, source) = Instance::new(hub, launch);
        let seat = Seat::at(&instance, peer, is_trusted)
            .ok_or_else(|| error(code::INTERNAL, "the server has ended"))?;
        instances.insert(key, Arc::clone(&instance));
        let stopping = self.stopping.clone();
        self.tasks.spawn(async move {
            instance.run(server, source, replaced, stopping).await;
            drop(keep_alive);
        });
        Ok(seat)
    }

    /// Stops every process, after giving requests in flight up to `patience` to finish.
    pub async fn shut_down(&self, patience: Duration) {
        let finished = async {
            while self.by_launch.lock().values().any(|instance| instance.table.lock().is_working()) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let _ = timeout(patience, finished).await;
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

impl Instance {
    /// The server gets an app of its own, so that nothing of the hub's surroundings reaches it.
    fn new(hub: &App, launch: SharedLaunch) -> (Arc<Self>, Arc<Server>, Source) {
        let SharedLaunch { identity, source, secrets, connect_timeout_seconds, idle_timeout_seconds, .. } =
            launch;
        secrets.iter().for_each(|secret| hub.redactor.add(secret));
        let mut context =
            Context::new(hub.context.home.clone(), identity.env.iter().collect(), identity.cwd.clone());
        context.project = identity.project.clone().unwrap_or(context.project);
        // A sandbox keeps its server from the catalog that defines it.
        context.config.clone_from(&source.config);
        let definition = usher_catalog::Server {
            connect_timeout_seconds,
            idle_timeout_seconds,
            // Each relay times its own calls.
            call_timeout_seconds: Some(f64::MAX),
            ..identity.spec.clone().into_server(identity.name.clone())
        };
        let project = identity.project.is_some().then(|| Unattended::new(&context));
        // A legacy server keeps the roots that it is given, so one session's must not become everyone's.
        let mut capabilities = json!({"elicitation": {}, "sampling": {}});
        if project.is_some() {
            capabilities["roots"] = json!({});
        }
        let table = Table {
            seats: HashMap::new(),
            last_seat: 0,
            last_token: 0,
            turns: 0,
            abandoned: HashMap::new(),
            last_asked: Instant::now(),
            was_used: false,
            is_replaced: false,
            has_ended: false,
        };
        let instance = Self {
            family: identity.family(),
            idle_timeout: definition.idle_timeout(),
            project,
            identity: Arc::new(Identity::own(capabilities.into())),
            table: Mutex::new(table),
            started: watch::Sender::new(None),
            freed: Notify::new(),
            gone: CancellationToken::new(),
        };
        let origin = Arc::new(Origin::new(OriginKind::Named, identity.server.first_catalog().into()));
        let mut entry = Entry::new(definition, origin, &context);
        entry.id = identity.server;
        let supervisor = Supervisor::for_shared(&App::new(context, hub.redactor.clone()));
        (Arc::new(instance), Server::new(&supervisor, Arc::new(entry)), source)
    }

    pub async fn awake(&self) -> Result<Arc<Awake>, Raw> {
        let mut started = self.started.subscribe();
        let started = started.wait_for(Option::is_some).await.ok().and_then(|started| started.clone());
        let awake = started.unwrap_or_else(|| Err(Failure::not_sent("was stopped.")));
        awake.map_err(|failure| Trouble { failure, is_final: true }.into_error())
    }

    fn has_failed(&self) -> bool {
        self.started
            .borrow()
            .as_ref()
            .is_some_and(|started| started.as_ref().map_or(true, |awake| awake.closure().is_some()))
    }

    /// Makes it stop as soon as no session is seated. If none is now, gives what says that it is gone.
    fn replace(&self) -> Option<CancellationToken> {
        let mut table = self.table.lock();
        table.is_replaced = true;
        self.freed.notify_one();
        table.seats.is_empty().then(|| self.gone.clone())
    }

    async fn run(
        self: Arc<Self>,
        server: Arc<Server>,
        source: Source,
        replaced: Vec<CancellationToken>,
        stopping: CancellationToken,
    ) {
        let context = server.supervisor.app.context.clone();
        let ending = tokio::select! {
            () = source.follow(context, || drop(self.replace())) => Ending::Idle,
            ending = self.serve(&server, replaced) => ending,
            () = self.idle() => Ending::Idle,
            () = stopping.cancelled() => Ending::Failed(Failure::outcome_unknown("was stopped with Usher's hub.")),
        };
        let seats = {
            let mut table = self.table.lock();
            table.has_ended = true;
            // A session with a request in flight hears from that request, which can also give the stderr.
            table
                .seats
                .values()
                .filter(|occupant| occupant.requests == 0)
                .map(|occupant| occupant.peer.clone())
                .collect::<Vec<_>>()
        };
        self.started.send_if_modified(|started| {
            started.is_none() && started.replace(Err(Failure::not_sent("was stopped."))).is_none()
        });
        seats.iter().for_each(|peer| peer.notify(ENDED, &ending));
        server.supervisor.shut_down().await;
        if stopping.is_cancelled() {
            // The hub is about to exit, and a long answer may still be on its way.
            seats.iter().for_each(Peer::close);
            let _ = timeout(HANDOVER, futures_util::future::join_all(seats.iter().map(Peer::closed))).await;
        }
        // The running server holds this instance as its client.
        self.started.send_replace(Some(Err(Failure::not_sent("was stopped just now. Try again."))));
        self.gone.cancel();
    }

    async fn serve(self: &Arc<Self>, server: &Arc<Server>, replaced: Vec<CancellationToken>) -> Ending {
        let _ =
            timeout(HANDOVER, futures_util::future::join_all(replaced.iter().map(|gone| gone.cancelled())))
                .await;
        let started = server.wake(&(Arc::clone(self) as Arc<dyn Client>)).await.map(Arc::new);
        self.table.lock().last_asked = Instant::now();
        self.started.send_replace(Some(started.clone()));
        let awake = match started {
            Ok(awake) => awake,
            Err(failure) => return Ending::Failed(failure),
        };
        let mut changes = server.supervisor.changes.subscribe();
        while awake.closure().is_none() {
            tokio::select! {
                () = awake.closed() => {}
                _ = changes.changed() => self.announce_changed_lists(),
            }
        }
        Ending::Failed(awake.closure().unwrap_or_else(|| Failure::outcome_unknown("was stopped.")))
    }

    fn announce_changed_lists(&self) {
        for occupant in self.table.lock().seats.values() {
            for list in ["tools", "prompts", "resources"] {
                occupant.peer.notify(&format!("notifications/{list}/list_changed"), &json!({}));
            }
        }
    }

    /// Completes when the process should stop for want of use, and closes the table in the same step.
    async fn idle(&self) {
        loop {
            let next_look = {
                let mut table = self.table.lock();
                let is_wanted = table.is_working()
                    || table.seats.values().any(|occupant| !occupant.subscriptions.is_empty());
                let is_deserted = table.seats.is_empty() && (!table.was_used || table.is_replaced);
                let is_starting = self.started.borrow().is_none();
                let due = table.last_asked + self.idle_timeout;
                if is_deserted || (!is_wanted && !is_starting && due <= Instant::now()) {
                    table.has_ended = true;
                    return;
                }
                if due > Instant::now() { due } else { Instant::now() + self.idle_timeout }
            };
            tokio::select! {
                () = sleep_until(next_look) => {}
                () = self.freed.notified() => {}
            }
        }
    }
}

/// The instance as the server's client, for whatever belongs to no session's request.
impl Client for Instance {
    fn identity(&self) -> Arc<Identity> {
        Arc::clone(&self.identity)
    }

    fn notify(&self, _: &str, method: &str, params: Option<Raw>) {
        let member = |key| params.as_ref()?.get(key)?.decode::<String>().ok();
        let is_for: &dyn Fn(&Occupant) -> bool = match (method, member("uri"), member("taskId")) {
            ("notifications/resources/updated", Some(uri), _) => {
                &move |occupant| occupant.subscriptions.iter().any(|subscribed| uri.starts_with(subscribed))
            }
            ("notifications/tasks/status", _, Some(task)) => {
                &move |occupant| occupant.tasks.contains_key(&task)
            }
            _ => return,
        };
        self.table
            .lock()
            .seats
            .values()
            .filter(|occupant| is_for(occupant))
            .for_each(|occupant| occupant.peer.notify(method, &params));
    }

    fn ask(
        self: Arc<Self>,
        server: &str,
        method: String,
        params: Option<Raw>,
    ) -> BoxFuture<'static, Outcome> {
        match self.project.clone().filter(|_| method == "roots/list") {
            Some(project) => project.ask(server, method, params),
            None => {
                let why = "this server is shared, and it is not certain which session this request is for";
                std::future::ready(Err(error(code::INTERNAL, why))).boxed()
            }
        }
    }
}
