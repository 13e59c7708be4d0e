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
    /// Counts changes to any manifest.
    pub(crate) changes: watch::Sender<u64>,
    pub(crate) tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl Supervisor {
    pub fn new(app: &App) -> Arc<Self> {
        Self::with(app, false)
    }

    /// For a trial, and for the hub, whose relays do the caching and the review.
    pub fn ephemeral(app: &App) -> Arc<Self> {
        Self::with(app, true)
    }

    fn with(app: &App, is_ephemeral: bool) -> Arc<Self> {
        Arc::new(Self {
            app: app.clone(),
            activity: Notify::new(),
            is_ephemeral,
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
