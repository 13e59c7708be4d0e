//! The backups: one record for each change to one file, holding all that undoing it takes.
//!
//! A record is `NUMBER.backup` until a restore has applied it, and `NUMBER.used-TIME` for 30 days after.

mod cipher;
mod claim;
mod paths;
mod tidy;

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use usher_catalog::is_wsl_host;
use usher_catalog::trust::ServerId;
use usher_home::Home;
use usher_home::history::{Step, Subject};
use usher_home::stored::{self, Unreadable};

pub use self::cipher::Cipher;
pub use self::claim::{Claim, Claimable, settings, settings_from_host};
pub use self::paths::repoint_backups;
pub use self::tidy::tidy;
use crate::document::Member;
use crate::reach::Binding;
use crate::{Error, Host};

const VERSION: u64 = 2;
const WAITING: &str = "backup";
const USED: &str = "used-";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub host: String,
    pub path: PathBuf,
    /// The project and its catalog, if `usher init` made the change.
    pub init: Option<(PathBuf, PathBuf)>,
    pub claims: Vec<Claim>,
    /// The servers that the change gave an entry of their own (`true`), or took it from.
    #[serde(default)]
    pub own_entries: Vec<(ServerId, bool)>,
    /// The user's home folder at the time. Usher 0.1.0 did not record it.
    #[serde(default)]
    pub home: Option<PathBuf>,
}

impl Header {
    /// Whether the file is this host's own, by its place or through a link.
    pub fn is_for(&self, host: &Host) -> bool {
        let is_linked =
            self.claims.iter().any(|claim| claim.host == host.id) && !host.borrows_from(&self.host);
        is_linked || Host::of_id(&self.host) == Some(host)
    }

    /// Whether an import or a connection of this host made it, outside WSL. A look inside may start a distribution.
    pub fn is_import_here(&self, host: &Host) -> bool {
        self.init.is_none() && Host::of_id(&self.host) == Some(host) && !is_wsl_host(&self.host)
    }

    /// Whether each of its servers has kept its entry, and so can do without the shared one.
    pub fn keeps_every_entry(&self) -> bool {
        !self.own_entries.is_empty() && self.own_entries.iter().all(|(_, is_kept)| *is_kept)
    }

    /// A claim on each server, by the name that it had.
    pub fn claims_by_name(&self) -> HashMap<&str, &Claim> {
        self.claims.iter().map(|claim| (claim.server.as_str(), claim)).collect()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    pub existed: bool,
    /// The file's fingerprint once changed.
    pub after: String,
    /// Made for a new file, the innermost first.
    pub new_folders: Vec<PathBuf>,
    pub moved: Vec<Moved>,
    pub relay: Option<Relay>,
    /// Usher's other entries that were added, changed or removed.
    #[serde(default)]
    pub entries: Vec<Relay>,
    /// Rules that left the catalog, since the host enforces them on an entry that it got back.
    #[serde(default)]
    pub lifted: Vec<(ServerId, Binding)>,
    /// Usher's hook was added to the file.
    #[serde(default)]
    pub has_hook: bool,
    /// Each project that it names and that was there, with its [`usher_os::folder_stamp`], or else an empty text.
    #[serde(default)]
    pub projects: Vec<(PathBuf, String)>,
    /// False in a backup by Usher 0.1.0, which has no `projects`.
    #[serde(default)]
    pub has_stamps: bool,
    /// It was cut out of another, to undo the import that begins with this backup.
    #[serde(default)]
    pub part_of: Option<u64>,
}

impl Undo {
    pub fn has_no_entries(&self) -> bool {
        self.moved.is_empty() && self.relay.is_none() && self.entries.is_empty()
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Moved {
    pub at: Vec<String>,
    pub is_list: bool,
    pub member: Member,
    pub project: Option<PathBuf>,
    pub server: String,
    /// Its secrets' names, and the values that they had in the entry.
    pub secrets: Vec<(String, String)>,
    /// The newer values that a restore gave it, which the secret store may no longer have.
    #[serde(default)]
    pub renewed: Vec<(String, String)>,
    /// Its project has moved, so it goes back under the new folder.
    #[serde(default)]
    pub follows_project: bool,
}

impl Moved {
    /// The folder that it is filed under, if it is one of the entries that Claude Code keeps for a project.
    pub fn project_key(&self) -> Option<&str> {
        crate::sources::project_key(&self.at)
    }

    /// The folder that it would be filed under now, if its project has moved.
    pub fn new_project_key(&self) -> Option<String> {
        let (old, project) = (self.project_key()?, self.project.as_ref()?);
        let new = project.to_string_lossy();
        let new = if cfg!(windows) && old.contains('/') { new.replace('\\', "/") } else { new.into_owned() };
        (usher_home::files::canonical(Path::new(old)) != *project).then_some(new)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Relay {
    pub at: Vec<String>,
    pub is_list: bool,
    pub name: String,
    /// What the name stood for before.
    pub previous: Option<Member>,
    /// The server whose own entry it is.
    #[serde(default)]
    pub server: Option<ServerId>,
}

#[derive(Debug, Clone)]
pub struct Record {
    pub file: PathBuf,
    pub header: Header,
    /// When a restore applied it, since 1970.
    pub used: Option<Duration>,
}

/// An opened record.
#[derive(Clone)]
pub struct Backup {
    pub record: Record,
    pub undo: Undo,
    /// The home that it was written in, if that is not this one.
    pub former_home: Option<PathBuf>,
    /// Where its project's catalog was before it moved. Its secrets may still be filed under that.
    pub former_catalogs: Vec<PathBuf>,
}

impl Backup {
    pub fn new(record: Record, undo: Undo) -> Self {
        Self { record, undo, former_home: None, former_catalogs: Vec::new() }
    }
}

pub fn folder(home: &Home) -> PathBuf {
    home.path().join("backups")
}

fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn numbered_files(home: &Home) -> Vec<(u64, Option<Duration>, PathBuf)> {
    let paths = fs::read_dir(folder(home)).into_iter().flatten().flatten().map(|entry| entry.path());
    let numbered = |path: PathBuf| {
        let (number, state) = path.file_name()?.to_str()?.split_once('.')?;
        let used = match state {
            WAITING => None,
            _ => Some(Duration::from_millis(state.strip_prefix(USED)?.parse().ok()?)),
        };
        Some((number.parse().ok()?, used, path))
    };
    let mut found: Vec<_> = paths.filter_map(numbered).collect();
    found.sort();
    found
}

fn next_file(home: &Home) -> PathBuf {
    let number = numbered_files(home).last().map_or(1, |(last, ..)| last + 1);
    folder(home).join(format!("{number:06}.{WAITING}"))
}

/// The readable records that no restore has applied yet, the oldest first.
pub fn waiting(home: &Home) -> Vec<Record> {
    list_all(home).into_iter().flatten().filter(|record| record.used.is_none()).collect()
}

/// For each server that Usher has given an entry of its own in this host, whether Usher has left it there.
/// One that it has, and that is missing all the same, was removed by the user or the host.
pub fn own_entries(home: &Home, host: &str) -> HashMap<ServerId, bool> {
    let records = waiting(home).into_iter().filter(|record| record.header.host == host);
    records.flat_map(|record| record.header.own_entries).collect()
}

/// Every record, the oldest first, or why it cannot be read. This needs no key.
#[allow(clippy::result_large_err, reason = "paths are larger on Windows, and there are few records")]
pub fn list_all(home: &Home) -> Vec<Result<Record, (PathBuf, Error)>> {
    let read = |file: &Path, used| {
        let damaged = || Error::Backup { path: file.to_owned() };
        let mut line = Vec::new();
        fs::File::open(file)
            .and_then(|open| BufReader::new(open).read_until(b'\n', &mut line))
            .map_err(|_| damaged())?;
        match stored::parse(&line, VERSION) {
            Ok(header) => Ok(Record { file: file.to_owned(), header, used }),
            Err(Unreadable::Damaged(_)) => Err(damaged()),
            Err(newer) => Err(newer.at(file).into()),
        }
    };
    let mut records = Vec::new();
    for (_, used, file) in numbered_files(home) {
        match read(&file, used) {
            // Nothing waits for one that has been used.
            Err(_) if used.is_some() => {}
            outcome => records.push(outcome.map_err(|error| (file, error))),
        }
    }
    records
}

pub fn number_of(file: &Path) -> u64 {
    file.file_stem().and_then(|stem| stem.to_str()?.parse().ok()).unwrap_or_default()
}

fn record_state(
    home: &Home,
    file: &Path,
    is_waiting: bool,
    write: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let subject = Subject::Backup { number: number_of(file), is_waiting };
    home.history.record(&Step { subject, actions: Vec::new(), before: None, after: None }, write)
}

/// Tells the history that the change which a new record is for has been made.
pub fn note_waiting(home: &Home, file: &Path) -> Result<(), Error> {
    record_state(home, file, true, || Ok(()))
}

/// Notes that a restore has applied the record.
pub fn mark_used(home: &Home, file: &Path) -> Result<(), Error> {
    let used = file.with_extension(format!("{USED}{}", now().as_millis()));
    let rename = || usher_os::rename(file, &used).map_err(|cause| Error::write(file, cause));
    if file.extension().is_some_and(|state| state == WAITING) {
        record_state(home, file, false, rename)
    } else {
        rename()
    }
}

/// For a restore that is taken back.
pub fn set_waiting(home: &Home, number: u64, is_waiting: bool) -> Result<(), Error> {
    let found = numbered_files(home).into_iter().find(|(known, ..)| *known == number);
    match found {
        Some((_, None, file)) if !is_waiting => mark_used(home, &file),
        Some((_, Some(_), file)) if is_waiting => record_state(home, &file, true, || {
            usher_os::rename(&file, &file.with_extension(WAITING)).map_err(|cause| Error::write(&file, cause))
        }),
        _ => Ok(()),
    }
}

pub fn discard(file: &Path) -> Result<(), Error> {
    usher_os::remove_file(file).map_err(|cause| Error::write(file, cause))
}
