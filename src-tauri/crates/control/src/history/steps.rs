//! Takes a change back step by step, in an order that loses nothing if it is cut short: what is to be there again
//! comes first, and secrets are deleted last.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use usher_application::App;
use usher_catalog::Relocation;
use usher_catalog::edit::{self, Change, Draft, ServerChange};
use usher_catalog::packages::Lock;
use usher_catalog::template::mentions_secret;
use usher_history::Recorded;
use usher_home::files::{self, canonical};
use usher_home::history::Subject;
use usher_hosts::{FileRevert, Machine};
use usher_secrets::Scope;

use super::Error;

pub(super) struct Reversal<'a> {
    app: &'a App,
    machine: &'a Machine,
    /// The last one first.
    steps: Vec<Recorded>,
}

/// A secret that has another value than it had before the change. `None` is no value.
struct SecretChange {
    scope: Scope,
    name: String,
    value: Option<String>,
    is_set: bool,
}

impl<'a> Reversal<'a> {
    pub fn new(app: &'a App, machine: &'a Machine, mut steps: Vec<Recorded>) -> Self {
        steps.reverse();
        steps.iter_mut().for_each(|step| follow_home(step, machine));
        Self { app, machine, steps }
    }

    /// What it would do, for a person. It fails if that cannot be done whole.
    pub fn plan(&self) -> Result<Vec<String>, Error> {
        let (mut actions, mut catalogs, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for step in &self.steps {
            // An earlier write to the same file can be judged only once this one is taken back.
            match &step.subject {
                Subject::Catalog { path, servers } if seen.insert(path) => {
                    let change = self.catalog_change(step, path, servers)?;
                    actions.extend(change.actions(&self.app.context.home)?);
                    catalogs.push(change.after);
                }
                Subject::HostFile { host, path } if seen.insert(path) => {
                    let Some(revert) = file_revert(step, host, path)? else { continue };
                    if let Some(host) = revert.host_to_quit(self.machine) {
                        return Err(Error::Running(host.to_owned()));
                    }
                    actions.push(revert.action());
                }
                Subject::Lock { path } if seen.insert(path) => actions.push(lock_action(path)),
                _ => {}
            }
        }
        for secret in self.secret_changes(&catalogs)? {
            actions.push(secret.scope.action(&secret.name, secret.is_set, secret.value.is_some()));
        }
        Ok(actions)
    }

    pub fn apply(&self) -> Result<(), Error> {
        let (home, store) = (&self.app.context.home, &self.app.secrets);
        for SecretChange { scope, name, value, .. } in self.secret_changes(&[])? {
            if let Some(value) = value {
                store.set(&scope, &name, &value.into())?;
            }
        }
        let mut catalogs = Vec::new();
        for step in &self.steps {
            match &step.subject {
                Subject::Backup { number, is_waiting } => {
                    usher_hosts::set_waiting(home, *number, !is_waiting)?
                }
                Subject::Catalog { path, servers } => {
                    catalogs.push(
                        edit::apply_fresh(home, path, || self.catalog_change(step, path, servers))?.after,
                    );
                }
                Subject::HostFile { host, path } => {
                    file_revert(step, host, path)?
                        .iter()
                        .try_for_each(|revert| revert.apply(self.machine))?;
                }
                Subject::Lock { path } => {
                    let [before, after] = [&step.before, &step.after].map(|text| {
                        Lock::parse(path, &String::from_utf8_lossy(text.as_deref().unwrap_or_default()))
                    });
                    crate::packages::revert(&self.app.context, path, &lock_action(path), before?, &after?)?;
                }
                Subject::Secrets { .. } | Subject::Undo { .. } => {}
            }
        }
        for SecretChange { scope, name, .. } in self.secret_changes(&catalogs)? {
            store.remove(&scope, &name)?;
        }
        Ok(())
    }

    fn catalog_change(
        &self,
        step: &Recorded,
        path: &Path,
        servers: &serde_json::Value,
    ) -> Result<Change, Error> {
        let servers: Vec<ServerChange> = serde_json::from_value(servers.clone()).unwrap_or_default();
        if path.parent().is_some_and(|folder| !folder.is_dir()) {
            return Err(Error::Blocked(format!("the folder of {} is gone", path.display())));
        }
        let (before, after) = (step.before.as_deref(), step.after.as_deref().unwrap_or_default());
        Ok(Draft::open(path)?.revert(&self.app.context.home, before, after, &servers)?)
    }

    /// A secret that the change stored stays if one of `catalogs`, the texts that are left, names it.
    fn secret_changes(&self, catalogs: &[String]) -> Result<Vec<SecretChange>, Error> {
        let mut values = BTreeMap::new();
        for step in &self.steps {
            let Subject::Secrets { scope } = &step.subject else { continue };
            let [before, after] = [&step.before, &step.after].map(|json| {
                serde_json::from_slice::<BTreeMap<String, String>>(json.as_deref().unwrap_or_default())
                    .unwrap_or_default()
            });
            values.extend(after.into_keys().map(|name| ((scope, name), None)));
            values.extend(before.into_iter().map(|(name, value)| ((scope, name), Some(value))));
        }
        let mut changes = Vec::new();
        for ((scope, name), value) in values {
            let scope = Scope::of_key(scope);
            let now = self.app.secrets.get(&scope, &name)?;
            let is_named = catalogs.iter().any(|text| mentions_secret(text, &name));
            if now.as_ref().map(|now| now.expose()) != value.as_deref() && (value.is_some() || !is_named) {
                changes.push(SecretChange { scope, name, value, is_set: now.is_some() });
            }
        }
        Ok(changes)
    }
}

fn lock_action(path: &Path) -> String {
    format!("Take that change back in the lock {}", path.display())
}

fn file_revert(step: &Recorded, host: &str, path: &Path) -> Result<Option<FileRevert>, Error> {
    Ok(FileRevert::plan(host, path, step.before.as_deref(), step.after.as_deref())?)
}

/// In a home that was moved or copied, an undo changes this home's files and never the other's.
fn follow_home(step: &mut Recorded, machine: &Machine) {
    let here = [machine.usher_home.path(), &machine.user_home].map(canonical);
    let moves: Vec<_> = step.folders.iter().zip(here).map(|(from, to)| Relocation::new(from, to)).collect();
    let moved = |path: &Path| -> Option<PathBuf> {
        let first = |path: &Path| moves.iter().find_map(|relocation| relocation.path(path));
        first(path).or_else(|| first(&files::canonical(path.parent()?).join(path.file_name()?)))
    };
    match &mut step.subject {
        Subject::Catalog { path, .. } | Subject::HostFile { path, .. } | Subject::Lock { path } => {
            *path = moved(path).unwrap_or(path.clone())
        }
        Subject::Secrets { scope } => {
            *scope = moves.iter().find_map(|relocation| relocation.text(scope)).unwrap_or(scope.clone());
        }
        Subject::Backup { .. } | Subject::Undo { .. } => {}
    }
}
