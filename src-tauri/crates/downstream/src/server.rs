//! One server of the catalog, asleep or awake.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use usher_catalog::Entry;

use crate::cache::{self, CacheFile};
use crate::live::Live;
use crate::review::Review;
use crate::run::{Phase, Run, back_off};
use crate::{Awake, BuiltIn, Client, Failure, FailureKind, Manifest, Outline, Supervisor, built_in};

/// A back-off shorter than this is waited out; a longer one is reported.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// How long a server that was started ahead waits for its first call.
const AHEAD: Duration = Duration::from_secs(90);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    Asleep,
    Starting,
    Running { process_id: Option<u32> },
    Failed(Failure),
}

pub struct Server {
    pub(crate) supervisor: Arc<Supervisor>,
    pub(crate) cache: CacheFile,
    pub(crate) cache_key: String,
    pub(crate) built_in: Option<Arc<dyn BuiltIn>>,
    state: Mutex<State>,
    /// Holds a token for each request in flight.
    requests: TaskTracker,
}

struct State {
    entry: Arc<Entry>,
    outline: Option<Arc<Outline>>,
    manifest: Option<Arc<Manifest>>,
    /// The cache file's content, until it is written.
    unsaved: Option<String>,
    /// Whether the cache file is of no use and could not be removed, so that it must not be taken up again.
    is_cache_stuck: bool,
    run: Option<Arc<Run>>,
    /// Whether anything but indexing has needed it. If so it may hold state, and stays running.
    is_used: bool,
    /// Why another process could not index it.
    index_failure: Option<Failure>,
    predecessor: Option<CancellationToken>,
    /// When a request last ended.
    last_used: Instant,
    subscriptions: BTreeSet<String>,
}

impl Server {
    /// A server outside any pool. [`Supervisor::shut_down`] stops it.
    pub fn new(supervisor: &Arc<Supervisor>, entry: Arc<Entry>) -> Arc<Self> {
        Self::served_by(supervisor, entry, None)
    }

    /// A built-in capability knows its manifest, so it needs neither indexing nor the cache.
    pub(crate) fn served_by(
        supervisor: &Arc<Supervisor>,
        entry: Arc<Entry>,
        built_in: Option<Arc<dyn BuiltIn>>,
    ) -> Arc<Self> {
        let cache_key = entry.cache_key();
        let cache = CacheFile::new(&supervisor.app.context.home, &cache_key);
        let manifest = built_in.as_deref().map(built_in::manifest);
        let outline = match &manifest {
            Some(manifest) => Some(cache::encode(manifest, entry.name(), &supervisor.app.context.cwd).0),
            None => cache.outline(),
        };
        let state = State {
            entry,
            outline: outline.map(Arc::new),
            manifest: manifest.map(Arc::new),
            unsaved: None,
            is_cache_stuck: false,
            run: None,
            is_used: false,
            index_failure: None,
            predecessor: None,
            last_used: Instant::now(),
            subscriptions: BTreeSet::new(),
        };
        let supervisor = Arc::clone(supervisor);
        Arc::new(Self {
            supervisor,
            cache,
            cache_key,
            built_in,
            state: Mutex::new(state),
            requests: TaskTracker::new(),
        })
    }

    pub fn is_built_in(&self) -> bool {
        self.built_in.is_some()
    }

    pub fn entry(&self) -> Arc<Entry> {
        Arc::clone(&self.state.lock().entry)
    }

    /// `None` until the server has been indexed.
    pub fn outline(&self) -> Option<Arc<Outline>> {
        self.state.lock().outline.clone()
    }

    /// `None` until the server has been indexed. The first use reads it from the cache.
    pub fn manifest(&self) -> Option<Arc<Manifest>> {
        let mut state = self.state.lock();
        if state.manifest.is_none() && state.outline.is_some() {
            let (outline, manifest) =
                self.load(&state.entry).map(|(o, m)| (Arc::new(o), Arc::new(m))).unzip();
            if outline.is_none() {
                state.is_cache_stuck = self.supervisor.is_ephemeral || !self.cache.discard();
            }
            if outline != state.outline {
                self.supervisor.changes.send_modify(|count| *count += 1);
            }
            (state.outline, state.manifest) = (outline, manifest);
        }
        state.manifest.clone()
    }

    /// What it says of itself, leaving out whatever a rule hides or a lock holds for review.
    pub fn derived_summary(&self) -> Option<String> {
        let entry = self.entry();
        if entry.rules.hides_any() {
            self.manifest().map(|manifest| manifest.summarize(entry.name(), |tool| entry.rules.shows(tool)))
        } else {
            self.outline().map(|outline| outline.summary.clone())
        }
    }

    /// The manifest, without keeping it in memory if it is not there already.
    pub fn peek_manifest(&self) -> Option<Arc<Manifest>> {
        let loaded = self.state.lock().manifest.clone();
        loaded.or_else(|| Some(Arc::new(self.load(&self.entry())?.1)))
    }

    /// The cached manifest, with what waits for review marked.
    fn load(&self, entry: &Entry) -> Option<(Outline, Manifest)> {
        let (outline, mut manifest) = self.cache.load(&self.supervisor.app.context.cwd)?;
        self.review_of(entry).unreviewed(&manifest, entry.server.locked)?.mark(&mut manifest);
        Some((outline, manifest))
    }

    /// Its accepted definitions and its changes. Usher's own capabilities have none.
    pub fn review(&self) -> Option<Review> {
        self.built_in.is_none().then(|| self.review_of(&self.entry()))
    }

    fn review_of(&self, entry: &Entry) -> Review {
        Review::new(&self.supervisor.app.context.home, &entry.id)
    }

    /// Takes up a review that the user has just done.
    pub(crate) fn review_again(self: &Arc<Self>) {
        let has_unreviewed = |manifest: &mut Arc<Manifest>| manifest.unreviewed() > 0;
        match self.awake() {
            Some(awake) if awake.manifest().unreviewed() > 0 => {
                drop(tokio::spawn(async move { awake.relist_tools().await }))
            }
            Some(_) => {}
            None => drop(self.state.lock().manifest.take_if(has_unreviewed)),
        }
    }

    pub fn status(&self) -> Status {
        let state = self.state.lock();
        let Some(run) = state.run.as_ref().filter(|run| !run.stop.is_cancelled()) else {
            return state.index_failure.clone().map_or(Status::Asleep, Status::Failed);
        };
        match &*run.phase.borrow() {
            Phase::Starting => Status::Starting,
            Phase::Running(live, _) => Status::Running { process_id: live.connection.transport.process_id() },
            Phase::Ended(_, failure, _) => Status::Failed(failure.clone()),
        }
    }

    pub(crate) fn note_use(&self) {
        self.state.lock().last_used = Instant::now();
    }

    /// Completes when a session's own server has gone unused for as long as its entry allows. A shared one's is
    /// timed by the hub, and one with a subscription is in use.
    pub(crate) async fn idle(&self) {
        let mut changes = self.supervisor.changes.subscribe();
        self.note_use();
        loop {
            let entry = self.entry();
            if entry.server.idle_timeout_seconds.is_none_or(|seconds| seconds <= 0.0)
                || entry.server.sharing != usher_catalog::Sharing::Session
                || self.supervisor.is_ephemeral
            {
                let _ = changes.changed().await;
                continue;
            }
            if !self.requests.is_empty() || !self.subscriptions().is_empty() {
                self.note_use();
            }
            let deadline = self.state.lock().last_used + entry.server.idle_timeout();
            if deadline <= Instant::now() {
                return;
            }
            let _ = tokio::time::timeout_at(deadline, changes.changed()).await;
        }
    }

    pub fn requests_in_flight(&self) -> usize {
        self.requests.len()
    }

    /// Starts the server unless it is running. The start goes on if this future is dropped.
    pub async fn wake(self: &Arc<Self>, caller: &Arc<dyn Client>) -> Result<Awake, Failure> {
        let _in_flight = self.requests.token();
        let run = self.current_run(caller, true)?;
        let live = reached(&run, false).await?;
        Ok(Awake { server: Arc::clone(self), live, _in_flight })
    }

    pub fn is_running(&self) -> bool {
        self.state.lock().run.as_ref().is_some_and(|run| matches!(*run.phase.borrow(), Phase::Running(..)))
    }

    /// The server if it is running, without starting it.
    pub fn awake(self: &Arc<Self>) -> Option<Awake> {
        let run = self.state.lock().run.clone()?;
        let Phase::Running(live, _) = run.phase.borrow().clone() else { return None };
        Some(Awake { server: Arc::clone(self), live, _in_flight: self.requests.token() })
    }

    /// Starts the server, reads and caches all its lists, and stops it unless a request has needed it.
    pub async fn index(self: &Arc<Self>, client: &Arc<dyn Client>) -> Result<Arc<Manifest>, Failure> {
        let run = self.current_run(client, false)?;
        let live = reached(&run, true).await?;
        if !self.state.lock().is_used {
            run.stop.cancel();
        }
        Ok(live.manifest())
    }

    /// Starts the server for a call that is likely to come, and stops it again if none does.
    pub fn start_ahead(self: &Arc<Self>, client: &Arc<dyn Client>) {
        if self.status() != Status::Asleep {
            return;
        }
        let Ok(run) = self.current_run(client, false) else { return };
        let (server, patience) = (Arc::downgrade(self), self.entry().server.idle_timeout().min(AHEAD));
        tokio::spawn(async move {
            tokio::time::sleep(patience).await;
            if server.upgrade().is_some_and(|server| !server.state.lock().is_used) {
                run.stop.cancel();
            }
        });
    }

    /// The run to use, which is started here if there is none.
    fn current_run(self: &Arc<Self>, starter: &Arc<dyn Client>, is_use: bool) -> Result<Arc<Run>, Failure> {
        let mut state = self.state.lock();
        if let Some(obstacle) = &state.entry.obstacle {
            return Err(Failure::needs_user(obstacle.to_string()));
        }
        state.is_used |= is_use;
        self.supervisor.activity.notify_one();
        let (mut failures, mut delay) = (0, Duration::ZERO);
        if let Some(run) = state.run.clone() {
            if !run.stop.is_cancelled() {
                let Some((when, failure, count)) = run.failure() else { return Ok(run) };
                failures = count;
                delay = (when + back_off(count, &failure)).saturating_duration_since(Instant::now());
                if delay > SHORT_WAIT {
                    let seconds = delay.as_secs() + 1;
                    let advice =
                        format!("failed {count} times in a row, and can be tried again in {seconds} s.");
                    let message = format!("{advice} The last time it {failure}");
                    return Err(Failure { kind: FailureKind::NotSent, message, ..failure });
                }
            }
            state.predecessor = Some(run.gone.clone());
        } else if self.requests.is_closed() {
            return Err(Failure::not_sent("was changed or removed just now. Try again."));
        }
        state.index_failure = None;
        let run = Run::spawn(self, Arc::clone(starter), failures, delay, state.predecessor.take());
        Ok(Arc::clone(state.run.insert(run)))
    }

    /// Forgets a failure that the user may have put right, by setting a secret or signing in. Says whether
    /// there was one.
    pub(crate) fn stop_waiting_for_user(&self) -> bool {
        let waits = |run: &mut Arc<Run>| {
            run.failure().is_some_and(|(_, failure, _)| failure.kind == FailureKind::NeedsUser)
        };
        self.state.lock().run.take_if(waits).is_some()
    }

    pub(crate) fn set_entry(&self, entry: Arc<Entry>) {
        self.state.lock().entry = entry;
    }

    /// Stops the server once its requests have finished. `successor` takes over its subscriptions.
    pub(crate) fn retire(self: Arc<Self>, successor: Option<&Self>) {
        self.requests.close();
        let state = self.state.lock();
        if let Some(successor) = successor {
            let mut next = successor.state.lock();
            next.predecessor = state.run.as_ref().map(|run| run.gone.clone());
            next.subscriptions.clone_from(&state.subscriptions);
        }
        drop(state);
        tokio::spawn(async move {
            self.requests.wait().await;
            if let Some(run) = self.state.lock().run.take() {
                run.stop.cancel();
            }
        });
    }

    /// Takes a manifest that the running server has just listed.
    pub(crate) fn publish(&self, manifest: Arc<Manifest>) {
        let (outline, content) =
            cache::encode(&manifest, self.entry().name(), &self.supervisor.app.context.cwd);
        let mut state = self.state.lock();
        let was_reviewed =
            state.manifest.as_ref().is_some_and(|last| last.unreviewed() != manifest.unreviewed());
        if was_reviewed || state.outline.as_deref() != Some(&outline) {
            self.supervisor.changes.send_modify(|count| *count += 1);
        }
        (state.outline, state.manifest, state.unsaved) =
            (Some(Arc::new(outline)), Some(manifest), Some(content));
    }

    pub(crate) async fn save_manifest(&self) {
        let content = self
            .state
            .lock()
            .unsaved
            .take()
            .filter(|_| !self.supervisor.is_ephemeral && self.built_in.is_none());
        if let Some(content) = content {
            let cache = self.cache.clone();
            let _ = self.supervisor.tasks.spawn_blocking(move || cache.save(&content)).await;
        }
    }

    /// It has started. A short session may end before its manifest is saved, which would say so too.
    pub(crate) fn forget_cached_failure(&self) {
        if !self.supervisor.is_ephemeral {
            self.cache.forget_failure();
        }
    }

    /// Takes what another process has cached or found wrong, and says whether there was anything.
    pub(crate) fn adopt_cached(&self, trust_failure: bool) -> bool {
        let mut state = self.state.lock();
        if state.outline.is_none() && !state.is_cache_stuck {
            state.outline = self.cache.outline().map(Arc::new);
            self.supervisor.changes.send_if_modified(|count| {
                *count += u64::from(state.outline.is_some());
                state.outline.is_some()
            });
        }
        if state.outline.is_none() && trust_failure {
            state.index_failure =
                self.cache.recent_failure(Some(&self.supervisor.app.context.cwd)).map(Failure::not_sent);
        }
        state.outline.is_some() || (trust_failure && state.index_failure.is_some())
    }

    pub(crate) fn remember_subscription(&self, uri: &str, subscribed: bool) {
        let subscriptions = &mut self.state.lock().subscriptions;
        if subscribed {
            subscriptions.insert(uri.to_owned());
        } else {
            subscriptions.remove(uri);
        }
    }

    pub fn subscriptions(&self) -> BTreeSet<String> {
        self.state.lock().subscriptions.clone()
    }

    pub(crate) fn redacted(&self, failure: Failure) -> Failure {
        Failure { message: self.supervisor.app.redactor.redact(&failure.message).into_owned(), ..failure }
    }
}

/// Waits until a run takes requests or, with `listed`, has also read and saved all its lists.
async fn reached(run: &Run, listed: bool) -> Result<Arc<Live>, Failure> {
    let mut phases = run.phase.subscribe();
    loop {
        match &*phases.borrow_and_update() {
            Phase::Running(live, is_listed) if *is_listed || !listed => return Ok(Arc::clone(live)),
            Phase::Ended(_, failure, _) => return Err(failure.clone()),
            Phase::Starting | Phase::Running(..) => {}
        }
        let _ = phases.changed().await;
    }
}
