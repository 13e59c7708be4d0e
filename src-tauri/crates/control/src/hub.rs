//! The embedded server. It serves [`operations`] and [`Event`]s to the app, and gathers what the relays
//! report. It also runs the servers that sessions share. No other call depends on it.

mod connection;
mod event;
mod fault;
mod inventory;
mod listings;
mod live;
pub mod memory;
mod operations;
mod questions;
mod review;
mod serving;
mod table;
mod tools;
mod trial;
#[cfg(test)]
mod typescript;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use usher_application::App;
use usher_catalog::{Catalog, Context, Watcher};
use usher_downstream::shared::SharedServers;
use usher_link::{Listener, Peer, Welcome};

pub use self::event::Event;
use self::event::Topic;
use self::inventory::Costs;
use self::live::Live;
use self::questions::Questions;
use crate::agent::Agent;

/// How long a hub that was started on demand waits for its first user, and after its last.
const FIRST_USER_TIME: Duration = Duration::from_secs(20);
const LINGER: Duration = Duration::from_secs(1);
/// Changes that come this close together make one event.
const BATCH_TIME: Duration = Duration::from_millis(60);
/// How long calls to shared servers get to finish when a newer hub takes over.
const HANDOVER_TIME: Duration = Duration::from_secs(60);
/// After this long without hard work, its memory is given back.
const QUIET_TIME: Duration = Duration::from_secs(2);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(3600);
const ACCEPT_RETRY: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    UntilStopped,
    WhileUsed,
}

pub struct Hub {
    app: App,
    welcome: Welcome,
    live: Mutex<Live>,
    questions: Mutex<Questions>,
    shared: SharedServers,
    front: tokio::sync::Mutex<serving::Front>,
    costs: Mutex<Option<Costs>>,
    /// Kept between searches, with the host that it searches as.
    searcher: Mutex<Option<(Option<String>, Arc<Agent>)>>,
    listings: tokio::sync::Mutex<Option<Vec<crate::directory::Listing>>>,

    /// The connections that get events, by number.
    apps: Mutex<Vec<(u64, Peer)>>,
    /// How many [`Use`]s there are.
    uses: watch::Sender<usize>,
    unannounced: Mutex<Vec<Topic>>,
    has_news: Notify,
    catalog_changed: Notify,
    retired: Notify,
    /// Notified after work that may have used much memory.
    worked_hard: Notify,
}

/// Keeps a hub that was started on demand running.
struct Use(Arc<Hub>);

impl Drop for Use {
    fn drop(&mut self) {
        self.0.uses.send_modify(|uses| *uses -= 1);
    }
}

/// Serves until `stop` completes, a newer hub takes over, or its lifetime ends.
pub async fn serve(app: &App, listener: Listener, lifetime: Lifetime, stop: impl Future<Output = ()>) {
    let hub = Arc::new(Hub {
        app: app.long_lived(),
        welcome: listener.welcome(),
        live: Mutex::new(Live::new(&app.context.home)),
        questions: Mutex::default(),
        shared: SharedServers::default(),
        front: Default::default(),
        costs: Mutex::default(),
        searcher: Mutex::default(),
        listings: Default::default(),

        apps: Mutex::default(),
        uses: watch::Sender::new(0),
        unannounced: Mutex::default(),
        has_news: Notify::new(),
        catalog_changed: Notify::new(),
        retired: Notify::new(),
        worked_hard: Notify::new(),
    });
    let _watcher = hub.watch_files();
    let mut patience = Duration::ZERO;
    let own = app.clone();
    // This Usher may be in a new place, where the hosts' relay would not look for it.
    tokio::spawn(async move {
        crate::hosts::update_relay(&own).await.inspect_err(|error| tracing::warn!("{error}"))
    });
    tokio::select! {
        () = stop => {}
        () = hub.retired.notified() => patience = HANDOVER_TIME,
        () = hub.unused(), if lifetime == Lifetime::WhileUsed => {}
        () = hub.accept(&listener) => {}
        () = hub.announce() => {}
        () = hub.stay_small() => {}
        () = hub.keep_tidy() => {}
        () = hub.follow_catalog() => {}
    }
    // First, so that a hub which takes over finds the port free.
    let mut front = hub.front.lock().await;
    front.stop().await;
    drop(listener);
    hub.shared.shut_down(patience).await;
}

impl Hub {
    fn context(&self) -> &Context {
        &self.app.context
    }

    fn catalog(&self) -> Catalog {
        self.live.lock().reload(self.context())
    }

    fn keep_alive(self: &Arc<Self>) -> Use {
        self.uses.send_modify(|uses| *uses += 1);
        Use(Arc::clone(self))
    }

    /// Sends an event to every app at once.
    fn emit(&self, event: &Event) {
        self.apps.lock().iter().for_each(|(_, app)| app.notify("event", event));
    }

    /// Tells the apps, shortly, to ask about `topic` again.
    fn changed(&self, topic: Topic) {
        if topic == Topic::Catalog {
            self.searcher.lock().take();
            drop(self.listings.try_lock().map(|mut kept| kept.take()));
            self.catalog_changed.notify_one();
        }
        let mut topics = self.unannounced.lock();
        if !topics.contains(&topic) {
            topics.push(topic);
            self.has_news.notify_one();
        }
    }

    async fn announce(&self) {
        loop {
            self.has_news.notified().await;
            let topics = std::mem::take(&mut *self.unannounced.lock());
            if !topics.is_empty() {
                self.emit(&Event::Changed { topics });
            }
            sleep(BATCH_TIME).await;
        }
    }

    /// Keeps the hosts' entries in line with the catalog, whether it is changed here or by hand.
    async fn follow_catalog(&self) {
        loop {
            self.catalog_changed.notified().await;
            sleep(BATCH_TIME).await;
            match crate::hosts::follow_catalog(&self.app).await {
                Ok(done) if done.files.is_empty() => {}
                Ok(_) => self.changed(Topic::Hosts),
                Err(error) => tracing::warn!("the hosts' files were not updated: {error}"),
            }
            self.worked_hard.notify_one();
        }
    }

    async fn stay_small(&self) {
        loop {
            self.worked_hard.notified().await;
            while timeout(QUIET_TIME, self.worked_hard.notified()).await.is_ok() {}
            usher_downstream::blocking(usher_os::release_freed_memory).await;
        }
    }

    async fn keep_tidy(&self) {
        loop {
            sleep(UPKEEP_INTERVAL).await;
            let app = self.app.clone();
            usher_downstream::blocking(move || crate::upkeep::run(&app)).await;
        }
    }

    fn watch_files(self: &Arc<Self>) -> Watcher {
        let (hub, home) = (Arc::clone(self), &self.context().home);
        let mut files =
            vec![self.context().catalog_path(), home.switches(), home.trust(), home.team_copies()];
        files.extend([usher_catalog::packages::lock_path(&files[0]), crate::packages::records_path(home)]);
        Watcher::start(files, move || hub.changed(Topic::Catalog))
    }

    async fn accept(self: &Arc<Self>, listener: &Listener) {
        for number in 0.. {
            match listener.accept().await {
                Ok(stream) => drop(tokio::spawn(connection::serve(Arc::clone(self), number, stream))),
                Err(error) => {
                    tracing::warn!("the hub cannot accept a connection: {error}");
                    sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }

    async fn unused(&self) {
        let (mut uses, mut patience) = (self.uses.subscribe(), FIRST_USER_TIME);
        while *uses.borrow_and_update() > 0 || timeout(patience, uses.changed()).await.is_ok() {
            let _ = uses.wait_for(|uses| *uses == 0).await;
            patience = LINGER;
        }
    }
}
