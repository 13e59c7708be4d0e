//! Where Usher keeps its files.

use std::io;
use std::path::{Path, PathBuf};

use crate::history::History;

/// A catalog's file name, in Usher's home and in a project.
pub const CATALOG_FILE: &str = "orchestrator.config.json";

/// The folder for everything that Usher stores.
#[derive(Debug, Clone)]
pub struct Home {
    path: PathBuf,
    /// Where changes that are made through this value are recorded.
    pub history: History,
}

impl Home {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), history: History::default() }
    }

    /// The one that `USHER_HOME` has `chosen`, or `~/.usher`. Hosts strip `XDG_*`, and packaged Windows
    /// hosts see their own copy of `AppData`, so only the home folder is the same for all of them.
    pub fn locate(chosen: Option<&str>) -> io::Result<Self> {
        let path = match chosen.filter(|value| !value.is_empty()) {
            Some(chosen) => PathBuf::from(chosen),
            None => std::env::home_dir()
                .ok_or_else(|| io::Error::other("no home folder was found; set USHER_HOME"))?
                .join(".usher"),
        };
        std::path::absolute(path).map(Self::new)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn catalog(&self) -> PathBuf {
        self.path.join(CATALOG_FILE)
    }

    pub fn switches(&self) -> PathBuf {
        self.path.join("switches.json")
    }

    pub fn trust(&self) -> PathBuf {
        self.path.join("trust.json")
    }

    pub fn changes(&self) -> PathBuf {
        self.path.join("history")
    }

    pub fn reviews(&self) -> PathBuf {
        self.path.join("reviews")
    }

    pub fn hub_address(&self) -> PathBuf {
        self.path.join("hub.json")
    }

    pub fn team_copies(&self) -> PathBuf {
        self.path.join("teams.json")
    }

    pub fn bundles(&self) -> PathBuf {
        self.path.join("bundles")
    }

    pub fn sandboxes(&self) -> PathBuf {
        self.path.join("sandboxes")
    }

    pub fn packages(&self) -> PathBuf {
        self.path.join("packages")
    }

    pub fn cache(&self) -> PathBuf {
        self.path.join("cache")
    }

    pub fn ledger(&self) -> PathBuf {
        self.path.join("ledger.db")
    }

    pub fn logs(&self) -> PathBuf {
        self.path.join("logs")
    }

    pub fn locks(&self) -> PathBuf {
        self.path.join("locks")
    }
}
