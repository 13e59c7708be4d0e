//! A server's first lock, at the version that its launcher would run.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use usher_application::App;
use usher_catalog::packages::{Tree, lock_path};
use usher_catalog::{Catalog, CatalogFile, Entry, LaunchSpec, OriginKind, Server};
use usher_downstream::packages::{Builds, Install};
use usher_downstream::{Failure, Manifest};

use super::records::{Record, now};
use super::subject::{Member, Subject, change_lock};
use super::{Error, Outcome, PackageStatus, Report, Statuses, upkeep};
use crate::server_view::ServerView;

/// Installs are bound by the disk, and too many at once would make sound servers time out.
const AT_ONCE: usize = 4;

pub(crate) struct Locking {
    pub report: Report,
    /// How the first server fared as it now stands, if it was started so.
    pub started: Option<Result<Arc<Manifest>, Failure>>,
}

/// Locks the named servers, or all that can be and that the user has not unlocked. One that is locked already is
/// installed, and with `reinstall` afresh. `progress` gets a name as work on it begins, and then its report.
pub async fn lock(
    app: &App,
    names: &[String],
    reinstall: bool,
    progress: impl Fn(&str, Option<&Report>),
) -> Result<Vec<Report>, Error> {
    let mut subjects = Subject::find(app, names)?;
    subjects.retain(|subject| !names.is_empty() || subject.tree.is_some() || !subject.record().is_unwanted);
    let progress = &progress;
    let each = stream::iter(subjects).map(|subject| async move {
        progress(subject.entry().name(), None);
        let report = match &subject.tree {
            Some(tree) => install(&subject, tree, reinstall).await,
            None => lock_first(&subject).await.report,
        };
        progress(&report.name, Some(&report));
        report
    });
    let reports = each.buffer_unordered(AT_ONCE).collect().await;
    drop_unused(app)?;
    Ok(reports)
}

/// For a server that is about to be imported. `None` if it has no launcher, or its packages are locked already.
pub(crate) async fn lock_new(app: &App, entry: &Arc<Entry>, on_start: impl FnOnce()) -> Option<Locking> {
    let report =
        |text| Report { name: entry.name().to_owned(), outcome: Outcome::Failed, text, waiting: None };
    match Subject::new(app.unrecorded(), Arc::clone(entry)) {
        Ok(subject) if subject.tree.is_some() || subject.record().is_unwanted => None,
        Ok(subject) => {
            on_start();
            Some(lock_first(&subject).await)
        }
        Err(Error::NoPackages(_)) => None,
        Err(error) => Some(Locking { report: report(format!("{error}.")), started: None }),
    }
}

/// The packages that a server's launch asks for, to compare before and after an edit.
#[derive(Default)]
pub struct Asked {
    key: Option<String>,
    launch: Option<LaunchSpec>,
    status: PackageStatus,
    is_on: bool,
    is_own: bool,
}

impl Asked {
    pub fn by(app: &App, name: &str) -> Self {
        let Ok(view) = ServerView::find(app, &Catalog::load(&app.context), name) else {
            return Self::default();
        };
        Self {
            key: view.entry.server.lock_key(),
            launch: Some(view.entry.server.launch_spec()),
            status: Statuses::default().of(view.context(), &view.entry).unwrap_or_default(),
            is_on: view.is_on_anywhere(),
            is_own: view.entry.origin.kind == OriginKind::User,
        }
    }

    /// A lock that others get is begun only when asked for, and so is one that the user has taken off.
    pub fn needs_lock_after(&self, before: &Self) -> bool {
        let was_locked = before.status.version.is_some() && !before.status.is_locked_elsewhere;
        let is_unwanted = before.status.is_unwanted || self.status.is_unwanted;
        // The edit may be the cure for a refusal.
        let is_news =
            self.key != before.key || (self.status.refusal.is_some() && self.launch != before.launch);
        is_news && self.is_on && self.status.can_lock && !is_unwanted && (self.is_own || was_locked)
    }
}

pub fn unlock(app: &App, name: &str) -> Result<Report, Error> {
    let (subject, _) = Subject::locked(app, name)?;
    subject.switch(None, &format!("Unlock {}", subject.label()))?;
    subject.note(|record| *record = Record { is_unwanted: true, ..Record::default() });
    let next = match subject.entry().is_confined() {
        true => "Since it is confined, its next start locks it afresh.",
        false => "It starts through its launcher.",
    };
    Ok(subject.report(Outcome::Changed, &format!("is no longer locked. {next}")))
}

async fn install(subject: &Subject, tree: &Tree, is_afresh: bool) -> Report {
    // The install may be why it has failed. Only a start shows whether a new one helps.
    let is_in_install = |why: String| why.contains(&tree.digest());
    let has_failed = |it: &&Member| {
        usher_downstream::recent_failure(&it.app.context, &it.entry).is_some_and(is_in_install)
    };
    let failed: Vec<_> = subject.members.iter().filter(has_failed).collect();
    if is_afresh || !failed.is_empty() {
        Install::discard_all(&subject.context().home, tree);
    }
    let installed = match subject.manager(true).await {
        Ok(manager) => {
            manager.install(tree, Builds::Any).await.map_err(|why| format!("was not installed: {why}."))
        }
        Err(why) => Err(why),
    };
    for member in failed.into_iter().filter(|_| installed.is_ok()) {
        if let Err(failure) = member.start(None, true).await {
            return subject
                .report(Outcome::Failed, &format!("was installed afresh, but it {}", failure.for_person()));
        }
    }
    match installed {
        Ok(_) => {
            subject.report(Outcome::Unchanged, &format!("is locked at {}, and installed.", tree.version))
        }
        Err(why) => subject.report(Outcome::Failed, &why),
    }
}

async fn lock_first(subject: &Subject) -> Locking {
    let mut started = None;
    let locked = find_tree(subject, &mut started).await.and_then(|tree| {
        match subject.switch(Some(&tree), &format!("Lock {} at {}", subject.label(), tree.version)) {
            Ok(()) => Ok(tree),
            Err(error) => {
                started = None;
                Err(error.to_string().trim_end_matches('.').to_owned())
            }
        }
    });
    let report = match locked {
        Ok(tree) => {
            subject.note(|record| *record = Record { checked_at: Some(now()), ..Record::default() });
            upkeep::put_off(&subject.context().home);
            let packages =
                if tree.count() == 1 { "1 package".into() } else { format!("{} packages", tree.count()) };
            subject.report(Outcome::Changed, &format!("is locked at {}, with {packages}.", tree.version))
        }
        Err(why) => {
            subject.note(|record| record.refusal = Some(why.clone()));
            subject.report(Outcome::Failed, &format!("is not locked, because {why}."))
        }
    };
    Locking { report, started }
}

/// A tree from which all the servers start. A failure completes "It is not locked, because …".
async fn find_tree(
    subject: &Subject,
    started: &mut Option<Result<Arc<Manifest>, Failure>>,
) -> Result<Tree, String> {
    let it = |why: String| format!("it {}", why.trim_end_matches('.'));
    // What it saved under a lock would be missing from its launcher's copy after a restore.
    if let Some(name) =
        subject.members.iter().find_map(|it| crate::confining::missing_data_variable(&it.entry.server))
    {
        return Err(format!(
            "it keeps its data inside its launcher's copy of the package. Set {name} to a file elsewhere, and move its data there"
        ));
    }
    let manager = subject.manager(true).await.map_err(it)?;
    manager.check_faithful().await.map_err(|why| why.0)?;
    let mut aged = if manager.has_cached().await { None } else { manager.resolve_aged(&subject.lock).await };
    loop {
        let is_last = aged.is_none();
        let tree = match aged.take() {
            Some(tree) => tree,
            None => manager.resolve_as_launcher().await.map_err(|why| why.0)?,
        };
        match manager.install(&tree, Builds::Any).await {
            Ok(install) => manager.check_data(&install).await.map_err(|why| why.0)?,
            Err(why) if is_last => return Err(why.0),
            Err(_) => continue,
        }
        let failure = match start_all(subject, &tree).await {
            Ok(manifest) => {
                *started = Some(Ok(manifest));
                return Ok(tree);
            }
            Err(failure) => failure,
        };
        // A confined server has no launcher to be compared with.
        if subject.entry().is_confined() {
            return Err(it(failure.for_person()));
        }
        if started.is_none() && started.insert(subject.members[0].start(None, true).await).is_err() {
            return Err(it(failure.for_person()));
        }
        if is_last {
            return Err(format!("without its launcher {}", it(failure.for_person())));
        }
    }
}

/// Gives the first one's manifest.
async fn start_all(subject: &Subject, tree: &Tree) -> Result<Arc<Manifest>, Failure> {
    for other in &subject.members[1..] {
        other.start(Some(tree), true).await?;
    }
    subject.members[0].start(Some(tree), true).await
}

/// A lock that is committed should hold no more than its catalog needs. The user's own is pruned in time.
fn drop_unused(app: &App) -> Result<(), Error> {
    let (context, catalog) = (&app.context, app.context.catalog_path());
    let file = CatalogFile::load(&catalog)?.unwrap_or_default();
    let is_whole = file.teams().is_empty() && file.definitions.iter().all(|found| found.fault.is_none());
    if is_whole && usher_catalog::catalog_id(&catalog) != usher_catalog::catalog_id(&context.home.catalog()) {
        let used: HashSet<_> = file.servers().filter_map(Server::lock_key).collect();
        let action = "Drop the packages that no server needs";
        change_lock(context, &lock_path(&catalog), action, |lock| {
            lock.trees.retain(|key, _| used.contains(key))
        })?;
    }
    Ok(())
}
