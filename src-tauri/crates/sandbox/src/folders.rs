//! A server's own folders, which are in Usher's so that no other server's policy can reach them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;
use usher_catalog::trust::ServerId;
use usher_home::Home;
use usher_os::create_private_dir;

use crate::Closed;

/// Short, since a socket's whole path must fit in about a hundred bytes.
const KEY_LENGTH: usize = 16;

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
/// the user's home has a link at the same place in its own.
pub(crate) fn link_from_home<'a>(private: &Path, closed: &Closed, paths: impl Iterator<Item = &'a PathBuf>) {
    let Some(home) = closed.user_home() else { return };
    for path in paths {
        let mut targets = vec![path.clone()];
        if path == home {
            let entries = fs::read_dir(home).into_iter().flatten().flatten();
            let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            targets = visible.map(|entry| entry.path()).collect();
        }
        for target in targets.iter().filter(|target| !closed.forbids(target, crate::Access::Write)) {
            // Something of the server's own may be in the way, and then it stays.
            let _ = target.strip_prefix(home).map(|inner| link(private, inner, target));
        }
    }
}

/// The server owns this folder, so no link in it is followed.
#[cfg(unix)]
fn link(private: &Path, inner: &Path, target: &Path) -> Option<()> {
    use std::path::Component;

    use rustix::fs::{Mode, OFlags, mkdirat, open, openat, readlinkat, symlinkat, unlinkat};

    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = open(private, flags, Mode::empty()).ok()?;
    for part in inner.parent()?.components() {
        let Component::Normal(part) = part else { return None };
        let _ = mkdirat(&folder, part, Mode::RWXU);
        folder = openat(&folder, part, flags, Mode::empty()).ok()?;
    }
    let name = inner.file_name()?;
    // It leads to where the user's home was before a move.
    if readlinkat(&folder, name, []).is_ok_and(|old| old.as_bytes() != target.as_os_str().as_encoded_bytes())
    {
        unlinkat(&folder, name, rustix::fs::AtFlags::empty()).ok()?;
    }
    symlinkat(target, &folder, name).ok()
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path, _: &Path) -> Option<()> {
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
