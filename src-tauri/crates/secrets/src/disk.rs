//! Private, versioned JSON files, and the lock that orders writers.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, FORMAT_VERSION};

pub(crate) fn io_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}

/// Parses a stored document. Errors give only a position, because serde's own would quote a value.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], place: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let damaged = |error: serde_json::Error| Error::Damaged {
        place: place.to_owned(),
        cause: format!("unexpected content at line {}, column {}", error.line(), error.column()),
    };
    let Versioned { version } = serde_json::from_slice(bytes).map_err(damaged)?;
    if version > FORMAT_VERSION {
        return Err(Error::Newer { place: place.to_owned(), version });
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    match fs::read(path) {
        Ok(bytes) => decode(&bytes, &path.display().to_string()).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(io_error(path)(error)),
    }
}

/// Replaces the file atomically. The temporary file has mode 0600 from its creation.
pub(crate) fn write(path: &Path, document: &impl Serialize) -> Result<(), Error> {
    let target = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let replace = || -> io::Result<()> {
        let folder = target.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().prefix("secrets.").tempfile_in(folder)?;
        file.write_all(&serde_json::to_vec_pretty(document)?)?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    };
    replace().map_err(io_error(path))
}

/// Creates `home` if need be and waits for its other writers. Dropping the file unlocks.
pub(crate) fn lock(home: &Path) -> Result<File, Error> {
    let mut folder = fs::DirBuilder::new();
    let mut options = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        options.mode(0o600);
    }
    folder.recursive(true).create(home).map_err(io_error(home))?;
    let path = home.join("secrets.lock");
    let file = options.create(true).truncate(false).write(true).open(&path).map_err(io_error(&path))?;
    file.lock().map_err(io_error(&path))?;
    Ok(file)
}
