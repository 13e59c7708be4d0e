//! What this machine knows of each tree beyond its lock. Losing it costs a check, and the way back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::catalog_id;
use usher_catalog::packages::lock_path;
use usher_home::{Home, Stored};

use crate::changes::ToolChange;

/// By lock, and then by what a tree is filed under there.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Records {
    pub locks: BTreeMap<String, BTreeMap<String, Record>>,
}

/// Times are in seconds since 1970.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record {
    /// Why the last attempt to lock it failed.
    pub refusal: Option<String>,
    /// The user took it out of the lock.
    pub is_unwanted: bool,
    pub checked_at: Option<u64>,
    /// What the last check found, if that was neither an update nor nothing.
    pub remark: Option<String>,
    /// Whether that was a release which is too young.
    pub is_held_back: bool,
    pub waiting: Option<Waiting>,
    /// The digests of the trees that it had, the oldest first.
    pub earlier: Vec<String>,
    /// The version that the user went back from, which is not taken unasked.
    pub declined: Option<String>,
    /// Since when no server has asked for it.
    pub unused_since: Option<u64>,
}

/// An update that was not taken unasked.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "WaitingUpdate")]
pub struct Waiting {
    pub version: String,
    /// The digest of the tree that it would replace.
    pub replaces: String,
    pub tree: String,
    /// Each completes "It waits, because …".
    pub reasons: Vec<String>,
    pub changes: Vec<ToolChange>,
    /// Names all that is shown here, so that no more than that is accepted.
    pub revision: String,
    /// Whether it did not install or start. Accepting it only tries again.
    pub is_broken: bool,
}

pub(crate) fn path(home: &Home) -> PathBuf {
    home.path().join("packages.json")
}

pub(super) fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Stored for Records {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        path(home)
    }
}

impl Records {
    /// The user's own is not named by its path, since a home can move.
    pub fn name_of(home: &Home, lock: &Path) -> String {
        if lock == lock_path(&home.catalog()) { "user".to_owned() } else { catalog_id(lock) }
    }

    pub fn get(&self, home: &Home, lock: &Path, key: &str) -> Record {
        self.locks
            .get(&Self::name_of(home, lock))
            .and_then(|records| records.get(key))
            .cloned()
            .unwrap_or_default()
    }

    pub fn change(
        home: &Home,
        lock: &Path,
        key: &str,
        change: impl FnOnce(&mut Record),
    ) -> Result<(), usher_home::Error> {
        Self::update(home, |records| {
            change(
                records
                    .locks
                    .entry(Self::name_of(home, lock))
                    .or_default()
                    .entry(key.to_owned())
                    .or_default(),
            )
        })
    }
}
