//! A server's own folders, which are in Usher's so that no other server's policy can reach them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;
use usher_catalog::trust::ServerId;
use usher_home::Home;
use usher_home::files::canonical;
use usher_os::create_private_dir;

use crate::Closed;

/// Short, since a socket's whole path must fit in about a hundred bytes.
const KEY_LENGTH: usize = 16;
/// Where programs keep their data in a home folder.
const DATA_FOLDERS: [&str; 5] =
    ["", ".config", ".local/share", ".local/state", "Library/Application Support"];
const CACHES: [&str; 2] = [".cache", ".npm"];
const MOST_ENTRIES: usize = 200;

pub(crate) fn of_server(home: &Home, id: &ServerId) -> PathBuf {
    home.sandboxes().join(&id.key()[..KEY_LENGTH])
}

pub(crate) fn temporary(home: &Home) -> io::Result<TempDir> {
    let folder = home.sandboxes().join("tmp");
    create_private_dir(&folder)?;
    tempfile::Builder::new().prefix("").tempdir_in(folder)
}

pub(crate) fn private_home(home: &Home, id: Option<&ServerId>, temporary: &Path) -> io::Result<PathBuf> {
    let folder = id.map_or_else(|| temporary.to_owned(), |id| of_server(home, id)).join("home");
    create_private_dir(&folder).map(|()| folder)
}

/// Only what exists can be granted. A name with an extension is taken for a file's.
pub(crate) fn create_missing(path: &Path) -> Result<(), String> {
    let created = match (path.symlink_metadata(), path.extension(), path.parent()) {
        (Ok(_), ..) => return Ok(()),
        // A database's socket is there only while it runs, and a device only while it is plugged in.
        _ if ["/run", "/var/run", "/dev"].iter().any(|folder| path.starts_with(folder)) => return Ok(()),
        _ if path.to_string_lossy().contains(".sock") || path.to_string_lossy().contains(".s.PGSQL") => {
            return Ok(());
        }
        (_, Some(_), Some(parent)) => {
            fs::create_dir_all(parent).and_then(|()| fs::File::create_new(path).map(drop))
        }
        _ => fs::create_dir_all(path),
    };
    created.or_else(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => Ok(()),
        _ => Err(format!(
            "its sandbox lists {}, which cannot be created: {cause}. Correct the path.",
            path.display()
        )),
    })
}

/// Programs look for `~/.gitconfig` or `~/Documents` in the home that they are given. So what the server gets of
/// the user's home has a link at the same place in its own. What it has there already is set aside for a listed one.
pub(crate) fn link_from_home(private: &Path, closed: &Closed, paths: &[PathBuf], are_listed: bool) {
    let Some(home) = closed.user_home() else { return };
    for path in paths {
        let mut targets = vec![path.clone()];
        if path == home {
            let entries = fs::read_dir(home).into_iter().flatten().flatten();
            let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            targets = visible.map(|entry| entry.path()).collect();
        }
        for target in targets.iter().filter(|target| !closed.forbids(target, crate::Access::Write)) {
            let displaces = are_listed && has_content(target);
            let _ = target.strip_prefix(home).map(|inner| link(private, inner, target, displaces));
        }
    }
}

fn has_content(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => path.metadata().is_ok_and(|about| about.len() > 0),
    }
}

/// What the user's home has, and the server has made anew in its own. It most likely kept its data there before it
/// was confined, and gets no error for not finding that.
pub(crate) fn shadowed(private: &Path, closed: &Closed) -> Vec<PathBuf> {
    let Some(home) = closed.user_home() else { return Vec::new() };
    let mut found = Vec::new();
    for folder in DATA_FOLDERS.map(Path::new) {
        for entry in fs::read_dir(private.join(folder)).into_iter().flatten().flatten().take(MOST_ENTRIES) {
            let inner = folder.join(entry.file_name());
            let is_shared =
                DATA_FOLDERS.iter().chain(&CACHES).any(|other| Path::new(other).starts_with(&inner));
            let is_own = canonical(&entry.path()) != canonical(&home.join(&inner));
            if is_own && !is_shared && has_content(&home.join(&inner)) {
                found.push(home.join(inner));
            }
        }
    }
    found
}

/// The server owns this folder, so no link in it is followed.
#[cfg(unix)]
fn link(private: &Path, inner: &Path, target: &Path, displaces: bool) -> Option<()> {
    use std::path::Component;

    use rustix::fs::{Mode, OFlags, mkdirat, open, openat, readlinkat, renameat, symlinkat, unlinkat};

    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = open(private, flags, Mode::empty()).ok()?;
    for part in inner.parent()?.components() {
        let Component::Normal(part) = part else { return None };
        let _ = mkdirat(&folder, part, Mode::RWXU);
        folder = openat(&folder, part, flags, Mode::empty()).ok()?;
    }
    let name = inner.file_name()?;
    match readlinkat(&folder, name, []) {
        Ok(old) if old.as_bytes() == target.as_os_str().as_encoded_bytes() => return Some(()),
        // It leads to where the user's home was before a move.
        Ok(_) => unlinkat(&folder, name, rustix::fs::AtFlags::empty()).ok()?,
        Err(_) if displaces => {
            _ = renameat(&folder, name, &folder, Path::new(name).with_added_extension("own"))
        }
        Err(_) => {}
    }
    symlinkat(target, &folder, name).ok()
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path, _: &Path, _: bool) -> Option<()> {
    None
}

/// For a server whose removal can no longer be undone.
pub fn forget(home: &Home, id: &ServerId) {
    let _ = fs::remove_dir_all(of_server(home, id));
}

/// Removes the temporary folders that killed relays have left, and that nothing has touched since `before`.
pub fn prune(home: &Home, before: SystemTime) {
    for entry in fs::read_dir(home.sandboxes().join("tmp")).into_iter().flatten().flatten() {
        if entry.metadata().and_then(|about| about.modified()).is_ok_and(|time| time < before) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
