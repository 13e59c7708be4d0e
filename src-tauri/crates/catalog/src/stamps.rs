//! Tells whether files have changed since they were read, with no thread and no watch.

use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{Catalog, Context};

/// File times come from a clock that ticks about this seldom.
const TICK: Duration = Duration::from_millis(20);

/// The state of some files or folders, which need not exist.
#[derive(Default)]
pub struct Stamps {
    files: Vec<(PathBuf, Option<Stamp>)>,
    /// Whether one was saved so close to the read that the read may have missed it.
    is_unsure: bool,
}

#[derive(PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    /// Shows a file that was replaced by one with an old date.
    created: Option<SystemTime>,
    length: u64,
    permissions: Permissions,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        let (modified, created) = (file.modified().ok(), file.created().ok());
        Some(Self { modified, created, length: file.len(), permissions: file.permissions() })
    }
}

impl Stamps {
    /// For files whose reading `began` then and has just ended.
    pub fn after_reading(files: Vec<PathBuf>, began: SystemTime) -> Self {
        let files: Vec<_> = files.into_iter().map(|path| (Stamp::of(&path), path)).collect();
        let during = began - TICK..SystemTime::now() + TICK;
        let is_unsure =
            files.iter().filter_map(|(stamp, _)| stamp.as_ref()?.modified).any(|at| during.contains(&at));
        Self { files: files.into_iter().map(|(stamp, path)| (path, stamp)).collect(), is_unsure }
    }

    /// Takes the stamps of a later reading. A file that has gone has no time to show that it went before it was read.
    pub fn renew(&mut self, mut later: Self) {
        let was_there = |path: &PathBuf| self.files.iter().any(|(old, stamp)| old == path && stamp.is_some());
        later.is_unsure |= later.files.iter().any(|(path, stamp)| stamp.is_none() && was_there(path));
        *self = later;
    }

    /// Costs one system call for each file.
    pub fn have_changed(&self) -> bool {
        self.is_unsure || self.files.iter().any(|(path, stamp)| Stamp::of(path) != *stamp)
    }
}

impl Catalog {
    /// The stamps of the files that it was made from, whose reading `began` then and has just ended.
    pub fn stamps(&self, context: &Context, began: SystemTime) -> Stamps {
        let mut files = context.catalog_files();
        if self.files.iter().all(|(_, file)| file.teams().is_empty()) {
            files.retain(|file| *file != context.home.team_copies());
        }
        Stamps::after_reading(files, began)
    }
}

impl Context {
    /// Every file that a catalog in this context may be made from.
    pub fn catalog_files(&self) -> Vec<PathBuf> {
        let home = &self.home;
        let own = self.config.as_ref().map_or_else(|| home.catalog(), |path| self.cwd.join(path));
        let project = self.project_config.as_ref().map(|path| self.cwd.join(path));
        // A shared catalog's lock is read with it, and a named one may be shared.
        let named = self.config.iter().map(|_| &own).chain(&project);
        let locks: Vec<_> = named.map(|path| crate::packages::lock_path(path)).collect();
        [own, home.switches(), home.trust(), home.team_copies()]
            .into_iter()
            .chain(project)
            .chain(locks)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_appears_changes_or_goes_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        let later = || SystemTime::now() + Duration::from_secs(60);
        let changes: [&dyn Fn(); 3] =
            [&|| fs::write(&path, "1").unwrap(), &|| fs::write(&path, "22").unwrap(), &|| {
                fs::remove_file(&path).unwrap()
            }];
        for change in changes {
            let stamps = Stamps::after_reading(vec![path.clone()], later());
            assert!(!stamps.have_changed());
            change();
            assert!(stamps.have_changed());
        }
    }

    #[test]
    fn a_file_that_may_have_gone_during_the_read_is_read_again_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        let read = || Stamps::after_reading(vec![path.clone()], SystemTime::now());
        fs::write(&path, "1").unwrap();
        let mut stamps = read();
        fs::remove_file(&path).unwrap();
        for has_changed in [true, false] {
            stamps.renew(read());
            assert_eq!(stamps.have_changed(), has_changed);
        }
    }

    #[test]
    fn a_file_saved_during_the_read_is_read_again() {
        let (folder, began) = (tempfile::tempdir().unwrap(), SystemTime::now());
        fs::write(folder.path().join("a.json"), "1").unwrap();
        assert!(Stamps::after_reading(vec![folder.path().join("a.json")], began).have_changed());
    }
}
