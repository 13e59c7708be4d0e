//! What happens unasked: the daily check for updates, and pruning.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::process::Command;
use usher_application::App;
use usher_catalog::packages::{Lock, Tree, lock_path};
use usher_catalog::{Catalog, Context};
use usher_home::{Home, Stored, files};

use super::records::{Records, now};
use super::subject::{Subject, is_of_team};
use super::updating::update_one;
use super::{Error, Terms};

const DAY_SECONDS: u64 = 24 * 3600;
/// The least time between two looks at whether any check is due.
const LOOK_AGAIN: Duration = Duration::from_secs(3600);

fn mark(home: &Home) -> PathBuf {
    home.cache().join("updates-looked-for")
}

/// Says whether it could.
pub(super) fn put_off(home: &Home) -> bool {
    files::write_atomic(&mark(home), b"").is_ok()
}

/// Runs [`update_daily`] in a process of its own, unless that was done lately. So no call waits for it, the relay
/// does not grow by it, and it outlives a session. It inherits the host's environment, as the servers do.
pub fn start_daily_update(context: &Context) {
    let home = &context.home;
    // A time in the future is a clock that was set back.
    let age = || std::fs::metadata(mark(home)).and_then(|mark| mark.modified()).ok()?.elapsed().ok();
    if !lock_path(&home.catalog()).exists() || age().is_some_and(|age| age < LOOK_AGAIN) || !put_off(home) {
        return;
    }
    let started = usher_catalog::release::program().and_then(|usher| {
        let mut command = Command::new(usher);
        command.args(["update", "--daily"]);
        #[cfg(unix)]
        command.process_group(0);
        usher_link::start_apart(home, command)
    });
    if let Err(error) = started {
        tracing::warn!("updates were not looked for: {error}");
    }
}

/// Updates those servers of the user's own lock that were not checked in the last day.
pub async fn update_daily(app: &App) -> Result<(), Error> {
    let (app, home) = (app.unrecorded(), &app.context.home);
    let own = lock_path(&home.catalog());
    let turn = files::lock_file(home, "daily update").ok().filter(|turn| turn.try_lock().is_ok());
    if turn.is_none() || !Lock::load(&own)?.automatic_updates {
        return Ok(());
    }
    for subject in Subject::find(&app, &[])? {
        let is_due = subject.record().checked_at.is_none_or(|checked| now().abs_diff(checked) >= DAY_SECONDS);
        // One that cannot start here may well start in another host's environment.
        let is_ours =
            subject.lock == own && !is_of_team(subject.entry()) && subject.entry().obstacle.is_none();
        if let Some(current) = subject.tree.as_ref().filter(|_| is_due && is_ours) {
            let report = update_one(&subject, current, Terms { is_daily: true, ..Terms::default() }).await;
            tracing::info!("{}", report.text);
        }
    }
    Ok(())
}

/// Drops the trees that no server has asked for since `before`, when its removal can no longer be undone, and then
/// the installs that nothing needs. `catalog` is the user's own.
pub(crate) fn prune(app: &App, catalog: &Catalog, before: SystemTime) -> Result<(), Error> {
    let home = &app.unrecorded().context.home;
    if !home.packages().exists() {
        return Ok(());
    }
    let path = lock_path(&home.catalog());
    let definitions = || catalog.files.iter().flat_map(|(_, file)| &file.definitions);
    let used: HashSet<_> = definitions().filter_map(|found| found.server.lock_key()).collect();
    let mut wanted: HashSet<_> =
        definitions().filter_map(|found| Some(found.server.tree.as_ref()?.digest.clone())).collect();
    let (keys, limit) =
        (Lock::load(&path)?.trees.into_keys(), before.duration_since(UNIX_EPOCH).unwrap_or_default());
    let gone: Vec<_> = Records::update(home, |records| {
        let own = records.locks.entry(Records::name_of(home, &path)).or_default();
        keys.for_each(|key| _ = own.entry(key).or_default());
        for (key, record) in own.iter_mut() {
            record.unused_since = (!used.contains(key)).then(|| record.unused_since.unwrap_or_else(now));
        }
        let gone =
            own.extract_if(.., |_, record| record.unused_since.is_some_and(|since| since < limit.as_secs()));
        let gone = gone.map(|(key, _)| key).collect();
        for record in own.values() {
            wanted.extend(record.earlier.last().cloned());
            wanted.extend(record.waiting.as_ref().map(|waiting| waiting.tree.clone()));
        }
        gone
    })?;
    Lock::update(home, &path, "", |lock| {
        lock.trees.retain(|key, _| !gone.contains(key));
        wanted.extend(lock.trees.values().map(Tree::digest));
    })?;
    usher_downstream::packages::prune(home, before, |digest| wanted.contains(digest));
    Ok(())
}
