//! Keeps a session's shelf in step with the disk. Nothing is read or watched before the first question.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use usher_catalog::{Catalog, Context};

use super::Shelf;
use super::roots::{self, Root};

/// How long a shelf is trusted where the system has no more watches to give.
const UNWATCHED_LIFE: Duration = Duration::from_millis(500);
/// Network drives and containers' mounts may report no change, so an older shelf is renewed behind the
/// answer.
const WATCHED_LIFE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Library(Arc<Mutex<Option<Scanned>>>);

struct Scanned {
    shelf: Arc<Shelf>,
    catalog: Arc<Catalog>,
    roots: Vec<Root>,
    expires: Instant,
    has_changed: Arc<AtomicBool>,
    watcher: Option<RecommendedWatcher>,
}

impl Library {
    /// The skills as they are now. This may block on the disk.
    pub fn shelf(&self, catalog: &Arc<Catalog>, context: &Context) -> Arc<Shelf> {
        let mut slot = self.0.lock();
        let roots = roots::locate(catalog, context);
        let current = slot.take().filter(|last| {
            Arc::ptr_eq(&last.catalog, catalog)
                && last.roots == roots
                && (last.watcher.is_some() || Instant::now() < last.expires)
                && !last.has_changed.load(Ordering::Relaxed)
        });
        let current = slot.insert(current.unwrap_or_else(|| scan(catalog, context, roots)));
        if current.watcher.is_some() && Instant::now() >= current.expires {
            current.expires = Instant::now() + WATCHED_LIFE;
            let (slot, catalog, context, roots) =
                (Arc::clone(&self.0), Arc::clone(catalog), context.clone(), current.roots.clone());
            // If this replaces a newer one, its catalog, roots or flag say so at the next question.
            std::thread::spawn(move || {
                let renewed = scan(&catalog, &context, roots);
                *slot.lock() = Some(renewed);
            });
        }
        Arc::clone(&current.shelf)
    }
}

/// The watch begins first, so that a change during the scan is not missed.
fn scan(catalog: &Arc<Catalog>, context: &Context, roots: Vec<Root>) -> Scanned {
    let has_changed = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_changed);
    let is_git = |path: &Path| path.iter().any(|part| part == ".git");
    let handler = move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.paths.first().is_some_and(|path| is_git(path))) {
            flag.store(true, Ordering::Relaxed);
        }
    };
    let config = notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(handler, config).ok();
    let mut watch = |folder: &Path| {
        drop(watcher.take_if(|watcher| watcher.watch(folder, RecursiveMode::Recursive).is_err()))
    };
    // A remote source's copy never changes; a new version has a new folder.
    roots
        .iter()
        .filter(|root| root.is_local)
        .flat_map(|root| &root.folder)
        .for_each(|folder| watch(folder.path()));
    let shelf = Arc::new(Shelf::scan(catalog, context, &roots, watch));
    let expires = Instant::now() + if watcher.is_some() { WATCHED_LIFE } else { UNWATCHED_LIFE };
    Scanned { shelf, catalog: Arc::clone(catalog), roots, expires, has_changed, watcher }
}
