//! The file of trees beside a catalog.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use usher_home::history::{Step, Subject};
use usher_home::stored::{self, Unreadable, Versioned};
use usher_home::{Home, files};

use super::Tree;
use crate::{CatalogFile, Entry, Error, OriginKind};

const VERSION: u64 = 1;
/// Most poisoned releases are withdrawn within a day or two.
const MINIMUM_AGE_DAYS: u16 = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lock {
    /// How old each release in an update must be.
    pub minimum_age_days: u16,
    /// Whether updates are looked for daily. Only the user's own lock ever changes unasked.
    pub automatic_updates: bool,
    /// By [`crate::Server::lock_key`].
    pub trees: BTreeMap<String, Tree>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { minimum_age_days: MINIMUM_AGE_DAYS, automatic_updates: true, trees: BTreeMap::new() }
    }
}

/// A tree that a server carries with it. It is kept as text, which takes a third of the memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Pinned {
    pub digest: String,
    /// What the user is shown of it before accepting.
    pub(crate) outline: Arc<Value>,
    text: Arc<str>,
}

impl Pinned {
    pub fn new(tree: &Tree) -> Self {
        let digest = tree.digest();
        let outline = json!({"version": tree.version, "packages": tree.count(), "installScripts": tree.scripts(), "digest": digest});
        Self {
            digest,
            outline: Arc::new(outline),
            text: serde_json::to_string(tree).unwrap_or_default().into(),
        }
    }

    pub fn tree(&self) -> Tree {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

/// The lock's file name, for a catalog of this one.
pub fn lock_name(catalog: &str) -> String {
    let stem = [".json", ".jsonc", ".json5"].iter().find_map(|ending| catalog.strip_suffix(ending));
    format!("{}.lock.json", stem.unwrap_or(catalog))
}

pub fn lock_path(catalog: &Path) -> PathBuf {
    catalog.with_file_name(lock_name(&catalog.file_name().unwrap_or_default().to_string_lossy()))
}

impl Lock {
    /// A missing file is an empty lock.
    pub fn load(path: &Path) -> Result<Self, Error> {
        files::read_text(path)?.map_or_else(|| Ok(Self::default()), |text| Self::parse(path, &text))
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        stored::parse(text.as_bytes(), VERSION).map_err(|why| match why {
            Unreadable::Damaged(cause) => Error::Lock { path: path.to_owned(), cause },
            newer => newer.at(path).into(),
        })
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(&Versioned { version: VERSION, value: self }).unwrap_or_default() + "\n"
    }

    /// Changes the file, with other writers locked out. The history gets the parts that differ, as `action`.
    pub fn update<T>(
        home: &Home,
        path: &Path,
        action: &str,
        change: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Error> {
        let _lock = files::lock(home, path)?;
        let before = Self::load(path)?;
        let mut after = before.clone();
        let outcome = change(&mut after);
        if after != before {
            let (was, is) = (before.unlike(&after).text(), after.unlike(&before).text());
            let step = Step {
                subject: Subject::Lock { path: crate::catalog_id(path).into() },
                actions: vec![action.to_owned()],
                before: Some(was.as_bytes()),
                after: Some(is.as_bytes()),
            };
            home.history.record(&step, || files::write_atomic(path, after.text().as_bytes()))?;
        }
        Ok(outcome)
    }

    /// Without the trees that `other` has too.
    fn unlike(&self, other: &Self) -> Self {
        let mut own = self.clone();
        own.trees.retain(|key, tree| other.trees.get(key) != Some(tree));
        own
    }

    /// Takes back a change whose step in the history went from `before` to `after`.
    pub fn revert(&mut self, before: Self, after: &Self) {
        if before.minimum_age_days != after.minimum_age_days {
            self.minimum_age_days = before.minimum_age_days;
        }
        if before.automatic_updates != after.automatic_updates {
            self.automatic_updates = before.automatic_updates;
        }
        self.trees.retain(|key, _| !after.trees.contains_key(key));
        self.trees.extend(before.trees);
    }
}

impl CatalogFile {
    /// Whether a lock could have anything to say about it.
    pub fn can_be_locked(&self) -> bool {
        self.servers().any(|server| server.lock_key().is_some())
    }

    /// For a project's catalog at `path`: each server carries its tree.
    pub fn with_lock_beside(self, path: &Path) -> Self {
        if self.can_be_locked() { self.with_lock(Lock::load(&lock_path(path))) } else { self }
    }

    /// A lock that cannot be read stops the servers that it may have been meant for.
    pub(crate) fn with_lock(mut self, lock: Result<Lock, Error>) -> Self {
        for definition in self.definitions.iter_mut().filter(|definition| definition.fault.is_none()) {
            match (definition.server.lock_key(), &lock) {
                (Some(key), Ok(lock)) => definition.server.tree = lock.trees.get(&key).map(Pinned::new),
                (Some(_), Err(error)) => definition.fault = Some(error.to_string()),
                (None, _) => {}
            }
        }
        self
    }
}

impl Entry {
    /// The lock that has its tree unless it carries one. A shared catalog's server that does not uses the user's.
    pub fn own_lock(&self, home: &Home) -> PathBuf {
        lock_path(&if self.origin.kind == OriginKind::Named {
            self.origin.path.clone()
        } else {
            home.catalog()
        })
    }

    /// What it runs, if it is locked.
    pub fn tree(&self, home: &Home) -> Result<Option<Tree>, Error> {
        let Some(key) = self.server.lock_key() else { return Ok(None) };
        match &self.server.tree {
            Some(pinned) => Ok(Some(pinned.tree())),
            None => Ok(Lock::load(&self.own_lock(home))?.trees.remove(&key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_reads_the_same_however_it_was_saved() {
        let tree = Tree { version: "1.0.0".into(), ..Tree::default() };
        let lock = Lock { trees: [("npm a".to_owned(), tree)].into(), ..Lock::default() };
        let saved = format!("\u{feff}{}", lock.text().replace('\n', "\r\n").replace("  ", "\t"));
        assert_eq!(Lock::parse(Path::new("a"), &saved).unwrap(), lock);
    }
}
