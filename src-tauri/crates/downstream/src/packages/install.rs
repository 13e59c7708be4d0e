//! The installs in Usher's folder, at `packages/<the tree's digest>/<attempt>`.
//!
//! Each attempt has a folder of its own, and counts only once its receipt is written. So whatever stops one, and
//! whatever its orphans go on writing, no server starts from half an install. Nor is one changed under a running
//! server: a new Node or Python gets another beside it.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use usher_catalog::packages::{Registry, Tree};
use usher_home::{Home, files, stored};

use super::{Builds, Error, Manager, data, npm, python};

const VERSION: u64 = 1;
const RECEIPT: &str = "installed.json";
const TREE: &str = "tree.json";
const LOCK_POLL: Duration = Duration::from_millis(100);
/// No attempt takes as long.
const ABANDONED: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// The system, and what the install needs of Node or asked of Python.
    runtime: String,
    python: Option<Python>,
    /// The name of the server's own package.
    #[serde(default)]
    package: String,
}

#[derive(Serialize, Deserialize)]
struct Python {
    program: PathBuf,
    stamp: Option<String>,
}

pub struct Install {
    pub folder: PathBuf,
    receipt: Receipt,
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|about| about.modified()).ok()
}

impl Install {
    fn at(folder: PathBuf) -> Option<Self> {
        Some(Self { receipt: stored::read(&folder.join(RECEIPT), VERSION).ok()??, folder })
    }

    /// The one that this path is in.
    pub(super) fn around(home: &Home, path: &Path) -> Option<Self> {
        let mut below = path.strip_prefix(home.packages()).ok()?.components();
        let mut next = || below.next().filter(|part| matches!(part, std::path::Component::Normal(_)));
        Self::at(home.packages().join(next()?).join(next()?))
    }

    /// Those in these trees' folders. The one that was started last comes first.
    fn all_in(parents: impl IntoIterator<Item = PathBuf>) -> Vec<Self> {
        let mut all: Vec<_> =
            parents.into_iter().flat_map(|parent| entries(&parent)).filter_map(Self::at).collect();
        all.sort_by_cached_key(|install| Reverse(modified(&install.folder.join(RECEIPT))));
        all
    }

    pub(super) fn all_of(home: &Home, tree: &Tree) -> Vec<Self> {
        Self::all_in([home.packages().join(tree.digest())])
    }

    fn fits(&self, runtime: &str) -> bool {
        self.receipt.runtime == runtime
            && self
                .receipt
                .python
                .as_ref()
                .is_none_or(|python| python::stamp(&python.program) == python.stamp)
    }

    /// Makes the next start install the tree again. The files stay for the servers that run from them.
    pub fn discard_all(home: &Home, tree: &Tree) {
        for Self { folder, mut receipt } in Self::all_of(home, tree).into_iter().rev() {
            receipt.runtime.clear();
            let _ = stored::write(&folder.join(RECEIPT), VERSION, &receipt);
        }
    }
}

impl Manager {
    /// The tree's install for this machine's Node or Python, which is made if there is none. Of all the processes
    /// that ask at once, one makes it.
    pub async fn install(&self, tree: &Tree, builds: Builds<'_>) -> Result<Install, Error> {
        tree.check(&self.runner).map_err(|why| Error(format!("its lock is wrong: {why}")))?;
        let needs = match self.runner.registry() {
            Registry::Npm => npm::runtime(self, tree).await?,
            Registry::Pypi => python::request(&self.runner, tree),
        };
        let runtime = format!("{}-{} {needs}", std::env::consts::OS, std::env::consts::ARCH);
        let parent = self.home().packages().join(tree.digest());
        let find = || {
            let found = entries(&parent).filter_map(Install::at).find(|install| install.fits(&runtime))?;
            // Pruning goes by this.
            let receipt = File::options().write(true).open(found.folder.join(RECEIPT));
            let _ = receipt.and_then(|receipt| receipt.set_modified(SystemTime::now()));
            Some(found)
        };
        if let Some(found) = find() {
            return Ok(found);
        }
        let unwritable = |cause| usher_home::Error::Write { path: parent.clone(), cause };
        let lock = files::lock_file(self.home(), &parent.to_string_lossy()).map_err(unwritable)?;
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            tokio::time::sleep(LOCK_POLL).await;
        }
        if let Some(found) = find() {
            return Ok(found);
        }
        for failed in entries(&parent).filter(|folder| folder.is_dir() && !folder.join(RECEIPT).exists()) {
            let _ = fs::remove_dir_all(failed);
        }
        save_tree(self.home(), tree)?;
        let attempt = tempfile::Builder::new().prefix("").tempdir_in(&parent).map_err(unwritable)?;
        let python = match self.runner.registry() {
            Registry::Npm => npm::install(self, tree, attempt.path()).await.map(|()| None)?,
            Registry::Pypi => {
                let found = python::install(self, tree, attempt.path(), builds).await?;
                Some(Python { stamp: python::stamp(&found.base), program: found.base })
            }
        };
        let receipt = Receipt { runtime, python, package: self.runner.package.name.clone() };
        data::note_shipped(attempt.path())?;
        let mut earlier = Install::all_in(entries(&self.home().packages())).into_iter();
        if let Some(last) = earlier.find(|install| install.receipt.package == receipt.package) {
            data::copy(&last.folder, attempt.path())?;
        }
        stored::write(&attempt.path().join(RECEIPT), VERSION, &receipt)?;
        Ok(Install { folder: attempt.keep(), receipt })
    }
}

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    tree: T,
}

/// Keeps a tree that no lock has, to go back or on to.
pub fn save_tree(home: &Home, tree: &Tree) -> Result<(), usher_home::Error> {
    stored::write(&home.packages().join(tree.digest()).join(TREE), VERSION, &Saved { tree })
}

pub fn load_tree(home: &Home, digest: &str) -> Option<Tree> {
    let Saved::<Tree> { tree } = stored::read(&home.packages().join(digest).join(TREE), VERSION).ok()??;
    (tree.digest() == digest).then_some(tree)
}

/// Deletes failed attempts, and the installs that have not been started since `before` and are not running. A tree
/// that `is_wanted` keeps the one that was started last, and one in which a server has saved something stays.
pub fn prune(home: &Home, before: SystemTime, is_wanted: impl Fn(&str) -> bool) {
    let commands = std::cell::LazyCell::new(running_commands);
    let in_use = |folder: &Path| commands.iter().any(|word| word.starts_with(folder));
    let is_abandoned =
        |folder: &Path| modified(folder).is_some_and(|time| time + ABANDONED < SystemTime::now());
    for parent in entries(&home.packages()) {
        let name = parent.file_name().unwrap_or_default().to_string_lossy();
        let mut attempts: Vec<_> = entries(&parent).filter(|folder| folder.is_dir()).collect();
        attempts.sort_by_key(|folder| modified(&folder.join(RECEIPT)));
        attempts.pop_if(|last| is_wanted(&name) && last.join(RECEIPT).exists());
        for folder in attempts {
            let used = modified(&folder.join(RECEIPT));
            let is_spare = |used| used < before && !in_use(&folder) && data::saved_in(&folder).is_empty();
            if used.map_or_else(|| is_abandoned(&folder), is_spare) {
                // First, so that nothing starts from what is left if the rest cannot go.
                let _ = fs::remove_file(folder.join(RECEIPT));
                let _ = fs::remove_dir_all(folder);
            }
        }
        let is_stale =
            modified(&parent.join(TREE)).map_or_else(|| is_abandoned(&parent), |saved| saved < before);
        if is_stale && !is_wanted(&name) && !entries(&parent).any(|left| left.is_dir()) {
            let _ = fs::remove_dir_all(&parent);
        }
    }
}

/// A session may have run its server for longer than an install is kept.
fn running_commands() -> Vec<PathBuf> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let commands = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, commands);
    system.processes().values().flat_map(|process| process.cmd()).map(PathBuf::from).collect()
}
