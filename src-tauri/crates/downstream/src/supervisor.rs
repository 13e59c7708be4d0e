//! The owner of running servers. None of them outlives it.

use std::sync::Arc;

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use usher_application::App;

pub struct Supervisor {
    pub app: App,
    /// Notified when a server is used, starts or stops. With nobody waiting, that is one atomic write.
    pub activity: Notify,
    /// Whether its servers leave nothing behind: no cached manifest or failure, no record for review, and no hub.
    pub(crate) is_ephemeral: bool,
    /// Whether a confined server gets the private home that it had before.
    pub(crate) keeps_homes: bool,
    /// Counts changes to any manifest.
    pub(crate) changes: watch::Sender<u64>,
    pub(crate) tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl Supervisor {
    pub fn new(app: &App) -> Arc<Self> {
        Self::with(app, false, true)
    }

    /// For a trial.
    pub fn ephemeral(app: &App) -> Arc<Self> {
        Self::with(app, true, false)
    }

    /// For the hub, whose relays do the caching and the review.
    pub(crate) fn for_shared(app: &App) -> Arc<Self> {
        Self::with(app, true, true)
    }

    fn with(app: &App, is_ephemeral: bool, keeps_homes: bool) -> Arc<Self> {
        Arc::new(Self {
            app: app.clone(),
            activity: Notify::new(),
            is_ephemeral,
            keeps_homes,
            changes: watch::Sender::new(0),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        })
    }

    /// Does short work on a thread that may block. [`Self::shut_down`] waits for it.
    pub fn before_exit(&self, work: impl FnOnce() + Send + 'static) {
        self.tasks.spawn_blocking(work);
    }

    /// Stops every server, and waits until their processes are gone.
    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
