//! The servers that share one tree, and the things that are done to them all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use usher_application::App;
use usher_catalog::packages::{Lock, Pinned, Runner, Tree, is_newer, lock_path};
use usher_catalog::trust::Trust;
use usher_catalog::{Catalog, CatalogFile, Context, Entry, Launch, Obstacle, Origin, OriginKind, Server};
use usher_downstream::packages::{Manager, carry_data, save_tree};
use usher_downstream::{Client, Failure, Manifest, Supervisor, Unattended};
use usher_home::Stored;
use usher_secrets::Reference;

use super::records::{Record, Records};
use super::{Error, Outcome, Report};
use crate::server_view::ServerView;

/// A server, and the surroundings that it starts in.
pub(super) struct Member {
    pub app: App,
    pub entry: Arc<Entry>,
}

pub(super) struct Subject {
    pub members: Vec<Member>,
    pub lock: PathBuf,
    pub key: String,
    /// What they run now.
    pub tree: Option<Tree>,
}

/// The lock that a change to this server goes to.
pub(super) fn lock_of(entry: &Entry, context: &Context) -> PathBuf {
    if entry.origin.kind == OriginKind::Project {
        lock_path(&entry.origin.path)
    } else {
        entry.own_lock(&context.home)
    }
}

pub(super) fn is_of_team(entry: &Entry) -> bool {
    entry.origin.kind == OriginKind::Team && entry.server.tree.is_some()
}

impl Member {
    /// Starts it once and stops it, from `tree` or else as it is now. Only with `is_kept` is its manifest cached.
    pub async fn start(&self, tree: Option<&Tree>, is_kept: bool) -> Result<Arc<Manifest>, Failure> {
        let mut entry = Entry::clone(&self.entry);
        entry.server.tree = tree.map(Pinned::new).or(entry.server.tree);
        let supervisor = if is_kept { Supervisor::new(&self.app) } else { Supervisor::ephemeral(&self.app) };
        let client: Arc<dyn Client> = Unattended::new(&self.app.context);
        let started = usher_downstream::Server::new(&supervisor, Arc::new(entry)).index(&client).await;
        supervisor.shut_down().await;
        started
    }

    /// Whether starting it may ask for a fingerprint or a passphrase.
    pub fn asks_user(&self) -> bool {
        self.entry.secret_names().iter().any(|name| Reference::parse(name).is_some())
    }
}

impl Subject {
    pub fn new(app: App, entry: Arc<Entry>) -> Result<Self, Error> {
        let name = entry.name().to_owned();
        let runner = entry.server.runner().ok_or_else(|| Error::NoPackages(name.clone()))?;
        let key = entry
            .server
            .lock_key()
            .ok_or(Error::Unlockable { name, why: runner.obstacle.unwrap_or_default() })?;
        let lock = lock_of(&entry, &app.context);
        // A project's server may run the user's tree, which is not the project's to change.
        let tree = match &entry.server.tree {
            Some(pinned) => Some(pinned.tree()),
            None => Lock::load(&lock)?.trees.remove(&key),
        };
        Ok(Self { lock, key, tree, members: vec![Member { app, entry }] })
    }

    /// Those of the named servers, or with no names of all that are on and can be locked. Each comes with the
    /// others that are on and share its tree.
    pub fn find(app: &App, names: &[String]) -> Result<Vec<Self>, Error> {
        let catalog = Catalog::load(&app.context);
        if let Some(path) = app.context.project_config.as_ref().or(app.context.config.as_ref()) {
            Lock::load(&lock_path(&app.context.cwd.join(path)))?;
        }
        let mut views = Vec::new();
        for name in names {
            views.push((true, ServerView::find(app, &catalog, name)?));
        }
        let is_on = |view: &ServerView| {
            view.is_on_anywhere()
                && view.entry.server.lock_key().is_some()
                && !catalog.trust.is_paused(&view.entry.origin, view.name())
        };
        // With a project's catalog in view, a command that names no server is about the project's.
        let is_meant = |view: &ServerView| {
            names.is_empty()
                && (app.context.project_config.is_none() || view.entry.origin.kind == OriginKind::Project)
        };
        views.extend(
            ServerView::all(app, &catalog).into_iter().filter(is_on).map(|view| (is_meant(&view), view)),
        );
        let mut subjects = Vec::<Self>::new();
        for (is_chosen, ServerView { app, entry, .. }) in views {
            let place = (lock_of(&entry, &app.context), entry.server.lock_key(), is_of_team(&entry));
            let is_same = |known: &&mut Self| {
                place == (known.lock.clone(), Some(known.key.clone()), is_of_team(known.entry()))
                    && known.entry().server.tree == entry.server.tree
            };
            match subjects.iter_mut().find(is_same) {
                Some(known) if known.members.iter().any(|member| member.entry.id == entry.id) => {}
                Some(known) => known.members.push(Member { app, entry }),
                None if is_chosen => subjects.push(Self::new(app, entry)?),
                None => {}
            }
        }
        // One that cannot start here, such as one that is held, says nothing about the others' packages.
        for subject in &mut subjects {
            if subject.members.iter().any(|member| member.entry.obstacle.is_none()) {
                subject.members.retain(|member| member.entry.obstacle.is_none());
            }
        }
        Ok(subjects)
    }

    /// One that is locked, by a lock that the user can change.
    pub fn locked(app: &App, name: &str) -> Result<(Self, Tree), Error> {
        let subject = Self::find(app, &[name.to_owned()])?.remove(0);
        if is_of_team(subject.entry()) {
            return Err(Error::OfTeam(name.to_owned()));
        }
        let tree = subject.tree.clone().ok_or_else(|| Error::NotLocked(name.to_owned()))?;
        Ok((subject, tree))
    }

    pub fn entry(&self) -> &Arc<Entry> {
        &self.members[0].entry
    }

    pub fn context(&self) -> &Context {
        &self.members[0].app.context
    }

    /// For the start of a sentence.
    pub fn label(&self) -> String {
        let others: Vec<_> = self.members[1..].iter().map(|member| member.entry.name()).collect();
        let with = if others.is_empty() { String::new() } else { format!(" (with {})", others.join(", ")) };
        format!("{}{with}", self.entry().name())
    }

    pub fn report(&self, outcome: Outcome, predicate: &str) -> Report {
        let name = self.entry().name().to_owned();
        Report { name, outcome, text: format!("{} {predicate}", self.label()), waiting: None }
    }

    pub fn record(&self) -> Record {
        let home = &self.context().home;
        Records::load(home).unwrap_or_default().get(home, &self.lock, &self.key)
    }

    pub fn note(&self, change: impl FnOnce(&mut Record)) {
        let noted = Records::change(&self.context().home, &self.lock, &self.key, change);
        noted.unwrap_or_else(|error| tracing::warn!("{error}"));
    }

    /// Unless the user `is_there`, no password manager is asked. A failure completes "Server X …".
    pub async fn manager(&self, is_there: bool) -> Result<Manager, String> {
        let member @ Member { app, entry } = &self.members[0];
        if let Some(obstacle) = &entry.obstacle {
            return Err(match obstacle {
                Obstacle::Held => "is held until you accept it with `usher review`.".to_owned(),
                other => other.to_string(),
            });
        }
        let launch = if member.asks_user() && !is_there {
            let blanks: HashMap<_, _> =
                entry.secret_names().into_iter().map(|name| (name, String::new())).collect();
            entry.launch(&app.context, &blanks).map_err(|cause| format!("cannot start: {cause}"))?
        } else {
            usher_downstream::resolve(app, entry).await.map_err(|failure| failure.for_person())?
        };
        let Launch::Process(process) = launch else { return Err("is no program.".to_owned()) };
        let runner = Runner::of(&process.command, &process.args).ok_or("has no launcher.")?;
        Ok(Manager::new(app, entry, runner, process).await)
    }

    /// Puts `tree` in the lock in place of what they run now, which is kept. `action` is for the history.
    pub fn switch(&self, tree: Option<&Tree>, action: &str) -> Result<(), Error> {
        let context = self.context();
        self.tree.iter().try_for_each(|tree| save_tree(&context.home, tree))?;
        if let Some((from, to)) = self.tree.as_ref().zip(tree) {
            carry_data(&context.home, from, to)?;
        }
        let was_expected = change_lock(context, &self.lock, action, |lock| {
            let (now, before) = (lock.trees.get(&self.key), self.tree.as_ref());
            let is_expected = now == before || now == tree;
            match tree {
                Some(tree) if is_expected => drop(lock.trees.insert(self.key.clone(), tree.clone())),
                None if is_expected => drop(lock.trees.remove(&self.key)),
                _ => {}
            }
            is_expected
        })?;
        if was_expected { Ok(()) } else { Err(Error::Changed(self.entry().name().to_owned())) }
    }
}

/// In a project's lock, a change of the user's own needs no review: what they had accepted stays accepted.
pub(super) fn change_lock<T>(
    context: &Context,
    path: &Path,
    action: &str,
    change: impl FnOnce(&mut Lock) -> T,
) -> Result<T, usher_catalog::Error> {
    let home = &context.home;
    let (outcome, before, after) = Lock::update(home, path, action, |lock| {
        let before = lock.clone();
        (change(lock), before, lock.clone())
    })?;
    let trust = Trust::load(home)?;
    let shared = trust.shared_catalogs().into_iter().map(PathBuf::from);
    let mut origins: Vec<_> = shared.map(|catalog| Origin::new(OriginKind::Project, catalog)).collect();
    origins.extend(Origin::all(context, &trust).into_iter().filter(Origin::is_shared));
    let is_its_catalog = |origin: &Origin| {
        usher_catalog::catalog_id(&lock_path(&origin.path)) == usher_catalog::catalog_id(path)
    };
    for origin in origins.into_iter().filter(is_its_catalog) {
        let file = CatalogFile::load(&origin.path)?.unwrap_or_default();
        Trust::update(home, |trust| {
            for server in file.servers() {
                let [was, is] = [&before, &after].map(|lock| {
                    let tree = server.lock_key().and_then(|key| lock.trees.get(&key)).map(Pinned::new);
                    Server { tree, ..server.clone() }.proposal()
                });
                if trust.accepts(&origin, &was) {
                    trust.accept(&origin, &is, None);
                }
            }
        })?;
    }
    Ok(outcome)
}

/// Takes back a step of the history. An update that is undone is not taken again unasked, and a rollback
/// that is undone can be made again.
pub(crate) fn revert(
    context: &Context,
    path: &Path,
    action: &str,
    before: Lock,
    after: &Lock,
) -> Result<(), usher_catalog::Error> {
    for (key, left) in &after.trees {
        let Some(back) = before.trees.get(key).filter(|back| *back != left) else { continue };
        Records::change(&context.home, path, key, |record| {
            let was_rollback = is_newer(&back.version, &left.version);
            record.declined = (!was_rollback).then(|| left.version.clone());
            if was_rollback && !record.earlier.contains(&left.digest()) {
                record.earlier.push(left.digest());
            }
        })?;
    }
    change_lock(context, path, action, |lock| lock.revert(before, after))
}
