//! Clears away what Usher no longer needs. It runs when a command or a session has ended, and in the hub, so
//! never while a host waits.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use usher_application::App;
use usher_catalog::trust::Trust;
use usher_catalog::{Catalog, Context};
use usher_downstream::review::Review;
use usher_home::{Home, files};
use usher_knowledge::remote::SourceCopy;
use usher_search::VectorCache;
use walkdir::WalkDir;

use crate::moving;

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
/// How long what may still be in use is kept after its last use.
const KEPT: Duration = Duration::from_secs(usher_history::KEPT_DAYS * 24 * 3600);

/// Notes where the projects are, and [prunes](prune) if that has not been done today. Nothing depends on it, so
/// a fault is only logged.
pub fn run(app: &App) {
    let home = &app.context.home;
    if !moving::is_in_use(home) {
        return;
    }
    log(moving::finish_moves(app));
    log(moving::note_places(app));
    let (mark, now) = (home.cache().join("pruned"), SystemTime::now());
    // A time in the future is a clock that was set back.
    let age = fs::metadata(&mark)
        .and_then(|mark| mark.modified())
        .ok()
        .and_then(|time| now.duration_since(time).ok());
    if age.is_none_or(|age| age >= DAY) && files::write_atomic(&mark, b"").is_ok() {
        log(crate::placement::note_busy_servers(home, now));
        prune(app, now);
    }
}

fn prune(app: &App, now: SystemTime) {
    let home = &app.context.home;
    prune_drafts(home, now - HOUR);
    log(crate::bundles::prune(&app.context, now, now - KEPT));
    prune_caches(app, now - KEPT);
    usher_history::prune(home, now);
    usher_sandbox::prune(home, now - KEPT);
    log(prune_removed_servers(home, now - KEPT));
    log(usher_hosts::Machine::new(&app.context).map(|machine| usher_hosts::tidy(&machine)));
    log(files::prune_locks(home, now - KEPT));
}

fn log<T>(outcome: Result<T, impl std::fmt::Display>) {
    if let Err(error) = outcome {
        tracing::warn!("upkeep: {error}");
    }
}

fn remove(path: &Path) {
    log(if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
}

/// What a killed process left half written. It may hold secrets.
fn prune_drafts(home: &Home, before: SystemTime) {
    // What is in a confined server's folders is its own.
    let is_ours = |entry: &walkdir::DirEntry| {
        entry.depth() < 3 || !entry.file_type().is_dir() || !entry.path().starts_with(home.sandboxes())
    };
    let entries = WalkDir::new(home.path()).max_depth(4).into_iter().filter_entry(is_ours).flatten();
    for entry in entries.collect::<Vec<_>>() {
        let is_in = |folder: PathBuf, depth| entry.depth() == depth && entry.path().starts_with(folder);
        let is_own_folder = is_in(home.cache().join("skills"), 4)
            || is_in(home.path().join("bin"), 2)
            || is_in(home.bundles(), 2)
            || is_in(home.packages(), 2);
        let is_draft = usher_os::is_draft(entry.file_name())
            || (is_own_folder && entry.file_name().to_string_lossy().starts_with("draft-"));
        if is_draft && entry.metadata().is_ok_and(|about| about.modified().is_ok_and(|time| time < before)) {
            remove(entry.path());
        }
    }
}

/// By now their removal can no longer be undone.
fn prune_removed_servers(home: &Home, before: SystemTime) -> Result<(), usher_home::Error> {
    Trust::update(home, |trust| {
        // Their reviews go before their ids are free, so that no new server can inherit one.
        for id in trust.prune(before.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()) {
            if trust.record(&id).is_none() {
                Review::new(home, &id).forget();
                usher_sandbox::forget(home, &id);
            }
        }
    })
}

/// The user's own servers and skill sources keep their caches for good. Whether a project's still exist cannot be
/// told from here, so the rest go by their last use.
fn prune_caches(app: &App, before: SystemTime) {
    let context = &app.context;
    let context = Context::new(context.home.clone(), context.env.clone(), context.cwd.clone());
    let (catalog, cache) = (Catalog::load(&context), context.home.cache());
    if !catalog.problems.is_empty() {
        return;
    }
    log(crate::packages::prune(app, &catalog, before));
    let (vectors, mut in_use) = (VectorCache::new(cache.join("vectors")), HashSet::new());
    for (origin, definition) in catalog.in_force() {
        let entry = catalog.entry(origin, definition, &context);
        in_use.insert(cache.join("manifests").join(format!("{}.jsonl", entry.cache_key())));
        in_use.insert(usher_downstream::footprint::path(&context.home, &entry));
        in_use.insert(vectors.path(entry.name()));
    }
    let copies = catalog.sources.iter().filter_map(|source| SourceCopy::of(source, &context).folder);
    in_use.extend(copies.filter_map(|copy| Some(copy.parent()?.to_owned())));
    for folder in ["manifests", "footprints", "vectors", "skills"] {
        for entry in fs::read_dir(cache.join(folder)).into_iter().flatten().flatten() {
            if !in_use.contains(&entry.path())
                && entry.metadata().is_ok_and(|about| is_unused(&about, before))
            {
                remove(&entry.path());
            }
        }
    }
}

/// Each check of a remote source writes in its folder, and the search for drafts reads it.
fn is_unused(about: &Metadata, before: SystemTime) -> bool {
    let was_read = about.is_file() && about.accessed().is_ok_and(|time| time >= before);
    !was_read && about.modified().is_ok_and(|time| time < before)
}
