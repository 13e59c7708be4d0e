//! What a server saves among its own packages' files, as the reference memory server does by default.
//!
//! Another install would not have it. So a launcher's copy that has any is not replaced by a lock, and between
//! Usher's own installs it is copied. Only files of data count: a program that a package fetched suits one version.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use usher_catalog::packages::{Registry, Tree};
use usher_home::Home;
use usher_home::files::canonical;

use super::install::{entries, modified};
use super::manager::write;
use super::{Error, Install, Manager, npm, python};

/// In an install: the files of data that came with its packages, a line each.
const SHIPPED: &str = "shipped.txt";
const EXTENSIONS: [&str; 15] = [
    "csv",
    "db",
    "db-wal",
    "duckdb",
    "env",
    "json",
    "jsonl",
    "md",
    "sqlite",
    "sqlite-wal",
    "sqlite3",
    "toml",
    "txt",
    "yaml",
    "yml",
];

/// Where the packages are in an install or in a launcher's folder.
fn packages_in(folder: &Path) -> PathBuf {
    let environments = [folder.join(python::ENVIRONMENT), folder.to_owned()];
    let libraries = environments.iter().flat_map(|root| entries(&root.join("lib")).chain([root.join("Lib")]));
    let python = libraries.map(|library| library.join("site-packages")).find(|packages| packages.is_dir());
    python.unwrap_or_else(|| folder.join("node_modules"))
}

/// As paths from `packages`.
fn data_files(packages: &Path) -> BTreeSet<PathBuf> {
    let (mut folders, mut found) = (vec![PathBuf::new()], BTreeSet::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(packages.join(&folder)).into_iter().flatten().flatten() {
            let (Ok(kind), name) = (entry.file_type(), entry.file_name()) else { continue };
            let extension = name.to_str().and_then(|name| name.rsplit_once('.')).map_or("", |parts| parts.1);
            if kind.is_dir() && !["cache", "dist-info"].contains(&extension) {
                folders.push(folder.join(name));
            } else if kind.is_file() && EXTENSIONS.contains(&extension) {
                found.insert(folder.join(name));
            }
        }
    }
    found
}

pub(super) fn note_shipped(install: &Path) -> Result<(), Error> {
    let lines: Vec<_> =
        data_files(&packages_in(install)).iter().map(|path| path.display().to_string()).collect();
    write(&install.join(SHIPPED), lines.join("\n"))
}

/// The files of data in `packages` that `install` did not come with.
fn not_shipped(packages: &Path, install: &Path) -> Vec<PathBuf> {
    let Ok(shipped) = fs::read_to_string(install.join(SHIPPED)) else { return Vec::new() };
    let shipped: BTreeSet<_> = shipped.lines().map(PathBuf::from).collect();
    data_files(packages).difference(&shipped).cloned().collect()
}

pub(super) fn saved_in(install: &Path) -> Vec<PathBuf> {
    not_shipped(&packages_in(install), install)
}

/// What was saved in `to` before is set aside, and what came with its packages stays.
pub(super) fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    let saved = saved_in(from);
    if saved.is_empty() {
        return Ok(());
    }
    let (source, target) = (packages_in(from), packages_in(to));
    let copied = || {
        for file in saved_in(to).iter().map(|file| target.join(file)) {
            fs::rename(&file, file.with_added_extension("replaced"))?;
        }
        // An install script may have left a link that leads out.
        let is_free = |path: PathBuf| {
            path.symlink_metadata().is_err() && canonical(&path).starts_with(canonical(&target))
        };
        for file in saved.iter().filter(|file| is_free(target.join(file))) {
            fs::create_dir_all(target.join(file).parent().unwrap_or(&target))?;
            fs::copy(source.join(file), target.join(file))?;
        }
        Ok(())
    };
    Ok(copied().map_err(|cause| usher_home::Error::Write { path: target.clone(), cause })?)
}

/// The first file that a server has saved in the install of this tree.
pub fn data_of(home: &Home, tree: &Tree) -> Option<PathBuf> {
    saved_in(&Install::all_of(home, tree).first()?.folder).into_iter().next()
}

/// For servers that are about to go from one tree to another.
pub fn carry_data(home: &Home, from: &Tree, to: &Tree) -> Result<(), Error> {
    let Some(last) = Install::all_of(home, from).into_iter().next().filter(|_| from != to) else {
        return Ok(());
    };
    Install::all_of(home, to).iter().try_for_each(|install| copy(&last.folder, &install.folder))
}

impl Manager {
    /// Refuses a first lock that would part the server from what it has saved. A copy would not do, since a host
    /// that is restored, or was never imported, goes on with the launcher's.
    pub async fn check_data(&self, install: &Install) -> Result<(), Error> {
        let mark = match self.runner.registry() {
            Registry::Npm => npm::cached_lock_file(self).await,
            Registry::Pypi => python::cached_settings_file(self).await,
        };
        let Some((mark, folder)) = mark.as_deref().and_then(|mark| Some((mark, mark.parent()?))) else {
            return Ok(());
        };
        let packages = packages_in(folder);
        let files = not_shipped(&packages, &install.folder).into_iter().map(|file| packages.join(file));
        // The launcher's copy may be of an older version, which came with other files.
        match files.into_iter().find(|file| modified(file) > modified(mark)) {
            Some(file) => Err(Error(format!(
                "it has saved {} inside its launcher's copy of its package. Move that out, and give the server its \
                 new place",
                file.display()
            ))),
            None => Ok(()),
        }
    }
}
