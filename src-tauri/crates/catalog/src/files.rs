//! Reading and replacing files so that a crash or a second writer loses nothing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Error, Home};

/// The largest catalog, env file or state file that is read.
pub const LIMIT_MIB: u64 = 16;
/// Linux's own limit on a chain of symlinks.
const MAX_LINKS: usize = 40;

/// The file's bytes, or `None` if it does not exist.
pub fn read(path: &Path, limit_mib: u64) -> Result<Option<Vec<u8>>, Error> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > limit => Err(Error::TooLarge { path: path.to_owned(), limit_mib }),
        Ok(_) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::Read { path: path.to_owned(), cause }),
    }
}

/// The text of a file that a person saved, without its byte order mark.
pub fn decode(path: &Path, bytes: &[u8]) -> Result<String, Error> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Error::Encoding { path: path.to_owned() }),
    }
}

pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    read(path, LIMIT_MIB)?.map(|bytes| decode(path, &bytes)).transpose()
}

/// `path`, then each path that it links to in turn. The last need not exist.
pub fn link_chain(path: &Path) -> Vec<PathBuf> {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).collect()
}

/// The path with links resolved, as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => canonical(parent).join(name),
        _ => path.to_owned(),
    })
}

/// Creates a folder and its parents, for this user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Replaces a file in one step, through any symlink, keeping its permissions. A new file is
/// readable by this user alone.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || {
        let target = link_chain(path).pop().unwrap_or_else(|| path.to_owned());
        let folder = target.parent().unwrap_or(Path::new("."));
        create_private_dir(folder)?;
        let mut draft = tempfile::Builder::new().prefix(".usher-").tempfile_in(folder)?;
        draft.write_all(bytes)?;
        if let Ok(existing) = fs::metadata(&target) {
            // A rename would get past the read-only mark that the user set.
            if existing.permissions().readonly() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&target).map(drop).map_err(io::Error::from)
    };
    write().map_err(|cause| Error::Write { path: path.to_owned(), cause })
}

/// Opens the lock file for `subject`, unlocked. Locks live in Usher's home, so that none litters a
/// project.
pub fn lock_file(home: &Home, subject: &str) -> io::Result<File> {
    create_private_dir(&home.locks())?;
    File::options().create(true).truncate(false).write(true).open(home.locks().join(digest(subject)))
}

/// Keeps other Usher processes from editing `path` until the returned file is dropped.
pub fn lock(home: &Home, path: &Path) -> Result<File, Error> {
    lock_file(home, &canonical(path).to_string_lossy())
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|cause| Error::Write { path: home.locks(), cause })
}

/// A short, stable name for some content.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}

/// A small JSON file of Usher's own, with a format version.
pub trait Stored: Default + Serialize + DeserializeOwned {
    const VERSION: u64;

    fn path(home: &Home) -> PathBuf;

    /// The stored value, or the default if there is no file.
    fn load(home: &Home) -> Result<Self, Error> {
        let path = Self::path(home);
        let Some(text) = read_text(&path)? else { return Ok(Self::default()) };
        let damaged = |cause| Error::Damaged { path: path.clone(), cause };
        let value: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
        match value["version"].as_u64() {
            Some(version) if version > Self::VERSION => Err(Error::TooNew { path, version }),
            _ => serde_json::from_value(value).map_err(damaged),
        }
    }

    /// Changes the stored value, with other writers locked out.
    fn update<T>(home: &Home, change: impl FnOnce(&mut Self) -> T) -> Result<T, Error> {
        #[derive(Serialize)]
        struct Versioned<T> {
            version: u64,
            #[serde(flatten)]
            value: T,
        }
        let path = Self::path(home);
        let _lock = lock(home, &path)?;
        let mut value = Self::load(home)?;
        let outcome = change(&mut value);
        let bytes = serde_json::to_vec_pretty(&Versioned { version: Self::VERSION, value })
            .map_err(|cause| Error::Write { path: path.clone(), cause: cause.into() })?;
        write_atomic(&path, &bytes)?;
        Ok(outcome)
    }
}
