//! The files of one planning run, each read and parsed once.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use usher_home::files::digest;

use crate::document::Document;
use crate::{Error, Machine, Outcome, Plan};

/// Claude Code keeps history in the same file as its servers, and that file reaches tens of megabytes.
pub const LIMIT_MIB: u64 = 256;

pub struct Loaded {
    /// `None` if there is no such file, which reads as an empty one.
    pub bytes: Option<Vec<u8>>,
    pub document: Document,
}

/// What keeps files out of a run.
#[derive(Default)]
pub struct Exclusions<'a> {
    /// Only files that are as this plan found them may be changed.
    pub preview: Option<&'a Plan>,
    /// Files that could not be written, and why.
    pub failed: BTreeMap<PathBuf, String>,
    /// Leaves the diffs and the ways out of the plan.
    pub is_unshown: bool,
}

pub struct Files<'a> {
    pub machine: &'a Machine,
    exclusions: &'a Exclusions<'a>,
    /// The catalog name that the preview gave each entry, by its id.
    pub previewed_names: HashMap<&'a str, &'a str>,
    cache: HashMap<PathBuf, Result<Arc<Loaded>, String>>,
    pub read: BTreeMap<PathBuf, String>,
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    read_up_to(path, LIMIT_MIB)
}

pub fn read_up_to(path: &Path, limit_mib: u64) -> Result<Option<Vec<u8>>, Error> {
    // A place such as `.cursor/mcp.json` may lead through a file, or to a folder.
    match fs::metadata(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotADirectory => Ok(None),
        Ok(found) if !found.is_file() => Ok(None),
        _ => Ok(usher_home::files::read(path, limit_mib)?),
    }
}

impl<'a> Files<'a> {
    pub fn new(machine: &'a Machine, exclusions: &'a Exclusions<'a>) -> Self {
        let previewed = exclusions.preview.iter().flat_map(|preview| &preview.servers);
        let names = previewed.filter_map(|server| match &server.outcome {
            Outcome::Moves(to) => Some((server.id.as_str(), to.name.as_str())),
            _ => None,
        });
        Self {
            machine,
            exclusions,
            previewed_names: names.collect(),
            cache: HashMap::new(),
            read: BTreeMap::new(),
        }
    }

    /// A file that is only read.
    pub fn load(&mut self, path: &Path) -> Result<Arc<Loaded>, String> {
        let load = || {
            let bytes = read(path)?;
            let document = Document::parse(path, bytes.as_deref().unwrap_or_default())?;
            Ok(Arc::new(Loaded { bytes, document }))
        };
        self.cache
            .entry(path.to_owned())
            .or_insert_with(|| load().map_err(|error: Error| error.to_string()))
            .clone()
    }

    /// A file that has been read already.
    pub fn loaded(&self, path: &Path) -> Option<&Loaded> {
        self.cache.get(path)?.as_deref().ok()
    }

    /// Whether anybody will look at the plan, and not only at its trials or writes.
    pub fn is_shown(&self) -> bool {
        !self.exclusions.is_unshown
    }

    /// Every file that has been asked for, whether or not it exists.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.cache.keys().cloned().collect()
    }

    /// A file that may be changed.
    pub fn load_to_edit(&mut self, path: &Path) -> Result<Arc<Loaded>, String> {
        if let Some(why) = self.exclusions.failed.get(path) {
            return Err(why.clone());
        }
        let loaded = self.load(path)?;
        let now = self.read.entry(path.to_owned()).or_insert_with(|| fingerprint(loaded.bytes.as_deref()));
        match self.exclusions.preview {
            Some(preview) if preview.read.get(path) != Some(now) => {
                Err(Error::Changed { path: path.to_owned() }.to_string())
            }
            _ => Ok(loaded),
        }
    }
}

pub fn fingerprint(bytes: Option<&[u8]>) -> String {
    bytes.map(digest).unwrap_or_default()
}

pub fn check_writable(path: &Path) -> Result<(), Error> {
    match fs::metadata(path) {
        Ok(found) if found.permissions().readonly() => Err(Error::ReadOnly { path: path.to_owned() }),
        _ => Ok(()),
    }
}

/// Whether git tracks the file, or the file that it links to. Inside a repository that git will not
/// answer for, it is taken to be tracked.
pub fn is_tracked(machine: &Machine, path: &Path) -> bool {
    let home = usher_home::files::canonical(&machine.user_home);
    is_tracked_within(machine, path, |folder| !home.starts_with(folder))
}

/// The same, with a repository of dotfiles in the home folder itself counted too.
pub fn is_tracked_anywhere(machine: &Machine, path: &Path) -> bool {
    is_tracked_within(machine, path, |_| true)
}

fn is_tracked_within(machine: &Machine, path: &Path, may_be_root: impl Fn(&Path) -> bool) -> bool {
    let is_tracked = |path: &Path| {
        let mut folders = path.ancestors().skip(1).take_while(|folder| may_be_root(folder));
        let Some(root) = folders.find(|folder| folder.join(".git").exists()) else { return false };
        let mut git = Command::new("git");
        // A repository's own settings could otherwise name a program to run.
        git.args(["-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--"]);
        git.arg(path.strip_prefix(root).unwrap_or(path)).current_dir(root).stdin(Stdio::null());
        git.env_clear()
            .envs(machine.env.iter().filter(|(name, _)| !name.to_string_lossy().starts_with("GIT_")));
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut git, usher_os::CREATE_NO_WINDOW);
        match git.output() {
            Ok(answer) if answer.status.success() => !answer.stdout.is_empty(),
            _ => !root.join(".git").is_dir() || root.join(".git/index").exists(),
        }
    };
    let target = usher_home::files::canonical(path);
    is_tracked(path) || (target != path && is_tracked(&target))
}

/// The rows of a query on a host's SQLite file, as texts. Nothing is written, not even a journal.
pub fn query(path: &Path, sql: &str) -> Result<Vec<Vec<String>>, Error> {
    let run = || -> rusqlite::Result<Vec<Vec<String>>> {
        let is_in_use = ["-wal", "-journal"]
            .iter()
            .any(|suffix| Path::new(&format!("{}{suffix}", path.display())).exists());
        let name = utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC).to_string();
        let uri = format!("file:{name}?immutable={}", u8::from(!is_in_use));
        let connection =
            Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
        // A new or empty file has no tables yet.
        if connection.query_row("SELECT count(*) FROM sqlite_master", [], |row| row.get::<_, i64>(0))? == 0 {
            return Ok(Vec::new());
        }
        let mut statement = connection.prepare(sql)?;
        let columns = statement.column_count();
        let text = |cell: ValueRef| String::from_utf8_lossy(cell.as_bytes().unwrap_or_default()).into_owned();
        statement
            .query_map([], |row| (0..columns).map(|column| row.get_ref(column).map(text)).collect())?
            .collect()
    };
    if path.is_file() {
        run().map_err(|cause| Error::Database { path: path.to_owned(), cause })
    } else {
        Ok(Vec::new())
    }
}
