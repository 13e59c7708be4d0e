//! What all the sessions of one process share. Nothing here costs anything until it is used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use usher_catalog::{Context, Watcher};
use usher_ledger::Recorder;

use crate::searchable::Model;

pub struct Services {
    pub(crate) model: Arc<Model>,
    pub(crate) recorder: Recorder,
    watched: Mutex<Watched>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct Watched {
    /// The files of each open [`Watch`], by its number.
    files: BTreeMap<u64, Vec<PathBuf>>,
    all_files: BTreeSet<PathBuf>,
    last_number: u64,
    watcher: Option<Watcher>,
}

/// One session's use of the watcher, which ends when this is dropped.
pub(crate) struct Watch {
    services: Arc<Services>,
    number: u64,
    changes: watch::Receiver<()>,
}

impl Services {
    pub fn new(context: &Context) -> Arc<Self> {
        Arc::new(Self {
            model: Model::new(context),
            recorder: Recorder::new(context.home.ledger()),
            watched: Mutex::default(),
            changes: watch::Sender::new(()),
        })
    }

    pub(crate) fn watch(self: &Arc<Self>, files: Vec<PathBuf>) -> Watch {
        let mut changes = self.changes.subscribe();
        // The files may have changed since the session read them.
        changes.mark_changed();
        let mut watched = self.watched.lock();
        watched.last_number += 1;
        let number = watched.last_number;
        watched.files.insert(number, files);
        self.watch_all(&mut watched);
        Watch { services: Arc::clone(self), number, changes }
    }

    fn watch_all(&self, watched: &mut Watched) {
        let files: BTreeSet<_> = watched.files.values().flatten().cloned().collect();
        // Over HTTP sessions come and go with the same files, and a new watcher makes all of them read those again.
        if files == watched.all_files {
            return;
        }
        watched.all_files.clone_from(&files);
        let changes = self.changes.clone();
        // A new watcher reports once when it is in place, which covers the gap.
        watched.watcher = (!files.is_empty())
            .then(|| Watcher::start(files.into_iter().collect(), move || changes.send_replace(())));
    }
}

impl Watch {
    /// Completes when a file of this session, or of another, may have changed.
    pub async fn changed(&mut self) {
        // The sender lives in the services, which this holds.
        let _ = self.changes.changed().await;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watched = self.services.watched.lock();
        watched.files.remove(&self.number);
        self.services.watch_all(&mut watched);
    }
}
