//! A server's version and what waits for it, as `usher list` and the app show them. Nothing here starts anything.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;
use ts_rs::TS;
use usher_catalog::packages::Lock;
use usher_catalog::{Context, Entry, OriginKind};
use usher_downstream::packages::load_tree;
use usher_home::Stored;

use super::records::{Records, Waiting};
use super::subject::{is_of_team, lock_of};

#[derive(Debug, Clone, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PackageStatus {
    /// Empty if the launch names no registry's package.
    pub name: String,
    /// `None` unless it is locked.
    pub version: Option<String>,
    /// How many packages its tree has.
    pub count: usize,
    /// Why it is not locked, if it cannot be or an attempt failed. Completes "It is not locked, because …".
    pub refusal: Option<String>,
    pub can_lock: bool,
    /// The user took it out of the lock.
    pub is_unwanted: bool,
    /// Whether its lock is a team's, or for a project's server the user's own.
    pub is_locked_elsewhere: bool,
    /// Whether its launch names one version.
    pub is_exact: bool,
    /// In seconds since 1970.
    pub checked_at: Option<u64>,
    /// Sentences on what the last check found, or on a lock that cannot be read.
    pub remark: Option<String>,
    /// Whether that was a release which is too young, and can be taken now.
    pub is_held_back: bool,
    pub waiting: Option<Waiting>,
    /// The version that a rollback goes to.
    pub earlier: Option<String>,
}

impl PackageStatus {
    /// The update that waits, and on a line of its own the command for it.
    pub fn what_waits(&self, name: &str) -> Option<String> {
        let (waiting, version) = (self.waiting.as_ref()?, self.version.as_deref()?);
        let option = if waiting.version == version { " --dependencies" } else { "" };
        let step = if waiting.is_broken { "tries again" } else { "shows it, and asks" };
        let name = usher_os::shell_word(name);
        Some(format!("{}\n`usher update {name}{option}` {step}.", waiting.sentence(version)))
    }
}

/// Reads each file once, and none until a server has a launcher.
#[derive(Default)]
pub struct Statuses {
    locks: HashMap<PathBuf, Result<Lock, String>>,
    records: Option<Records>,
}

impl Statuses {
    /// `None` for a server that has no launcher.
    pub fn of(&mut self, context: &Context, entry: &Entry) -> Option<PackageStatus> {
        let (home, runner) = (&context.home, entry.server.runner()?);
        let is_exact = runner.package.exact().is_some();
        let mut status = PackageStatus {
            name: runner.package.name,
            refusal: runner.obstacle,
            is_exact,
            ..PackageStatus::default()
        };
        let Some(key) = entry.server.lock_key() else { return Some(status) };
        let records = self.records.get_or_insert_with(|| Records::load(home).unwrap_or_default());
        let record = records.get(home, &lock_of(entry, context), &key);
        let tree = match &entry.server.tree {
            Some(pinned) => Some(pinned.tree()),
            None => {
                let load = |path: &PathBuf| Lock::load(path).map_err(|error| error.to_string());
                match self.locks.entry(entry.own_lock(home)).or_insert_with_key(load) {
                    Ok(lock) => lock.trees.get(&key).cloned(),
                    Err(fault) => {
                        return Some(PackageStatus {
                            remark: Some(format!("It cannot start: {fault}")),
                            ..status
                        });
                    }
                }
            }
        };
        let Some(tree) = tree else {
            return Some(PackageStatus {
                can_lock: true,
                refusal: record.refusal,
                is_unwanted: record.is_unwanted,
                ..status
            });
        };
        (status.version, status.count) = (Some(tree.version.clone()), tree.count());
        status.is_locked_elsewhere =
            is_of_team(entry) || (entry.origin.kind == OriginKind::Project && entry.server.tree.is_none());
        if !status.is_locked_elsewhere {
            let digest = tree.digest();
            let earlier = record.earlier.iter().rfind(|earlier| **earlier != digest);
            status.earlier = earlier.and_then(|earlier| Some(load_tree(home, earlier)?.version));
            status.waiting = record.waiting.filter(|waiting| waiting.replaces == digest);
            status.is_held_back = record.is_held_back && record.remark.is_some();
            (status.checked_at, status.remark) = (record.checked_at, record.remark);
        }
        Some(status)
    }
}
