//! How a write gets into the history. The code that writes only describes what it is about to do, since keeping
//! that needs the secret store, which is itself one of the writers.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Error;

/// What a step changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", tag = "kind")]
pub enum Subject {
    /// `servers` is the catalog crate's account of which server became which.
    Catalog {
        path: PathBuf,
        servers: serde_json::Value,
    },
    /// Its contents are locks with only the trees that change.
    Lock {
        path: PathBuf,
    },
    HostFile {
        host: String,
        path: PathBuf,
    },
    /// Its contents are JSON objects of the secrets that change.
    Secrets {
        scope: String,
    },
    /// A backup begins to wait for a restore, or has been used by one. It has no contents.
    Backup {
        number: u64,
        is_waiting: bool,
    },
    /// The last step of an undo. It has no contents.
    Undo {
        change: u64,
    },
}

/// One write. A content is `None` where there is no such file.
pub struct Step<'a> {
    pub subject: Subject,
    /// What it does, for a person. It is stored unencrypted, so it names things and holds no value.
    pub actions: Vec<String>,
    pub before: Option<&'a [u8]>,
    pub after: Option<&'a [u8]>,
}

pub trait Keeper: Send + Sync {
    /// Makes sure that steps can be kept. This may write to the secret store, so do it before taking that lock.
    fn prepare(&self) -> Result<(), Error>;

    /// Stores a step that is about to be taken, and gives its place.
    fn begin(&self, step: &Step) -> Result<PathBuf, Error>;

    fn end(&self, place: PathBuf, was_taken: bool);
}

/// Where writes are recorded. The default records nothing.
#[derive(Clone, Default)]
pub struct History(Option<Arc<dyn Keeper>>);

impl History {
    pub fn new(keeper: Arc<dyn Keeper>) -> Self {
        Self(Some(keeper))
    }

    pub fn prepare(&self) -> Result<(), Error> {
        self.0.as_ref().map_or(Ok(()), |keeper| keeper.prepare())
    }

    /// Runs `write` once the step is safely stored, so that a crash cannot lose what it replaces.
    pub fn record<E: From<Error>>(
        &self,
        step: &Step,
        write: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        let has_effect = step.before != step.after || matches!(step.subject, Subject::Backup { .. });
        let Some(keeper) = self.0.as_ref().filter(|_| has_effect) else { return write() };
        let place = keeper.begin(step)?;
        let written = write();
        keeper.end(place, written.is_ok());
        written
    }
}

impl std::fmt::Debug for History {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("History").field(&self.0.is_some()).finish()
    }
}
