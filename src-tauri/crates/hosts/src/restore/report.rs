//! What a restore is asked to do, and what it will do or has done. Nothing here holds a secret.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Plan};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default, rename_all = "camelCase")]
pub struct RestoreRequest {
    /// Ids or names. Every host when empty.
    pub hosts: Vec<String>,
    /// Also undo `usher init` in projects other than this one.
    pub all_projects: bool,
    /// The offers to take, by id or by their server's name.
    pub add: Vec<String>,
    /// Where missing projects are now.
    pub moved: Vec<MovedFolder>,
    /// Missing folders that will not come back. Their servers stay in the catalog.
    pub gone: Vec<PathBuf>,
    /// Restore files that git tracks too, with a variable or a blank in the place of each token.
    pub without_tokens: bool,
    /// Also change the files of hosts that should be quit first.
    pub while_running: bool,
    /// To undo one import: the numbers of the backups that it made.
    #[serde(skip)]
    pub change: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct MovedFolder {
    pub from: PathBuf,
    pub to: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct RestorePlan {
    #[serde(flatten)]
    pub plan: Plan,
    pub offers: Vec<Offer>,
    /// The projects that were found in another place, or that the user pointed to.
    pub moved: Vec<MovedFolder>,
    pub missing: Vec<MissingFolder>,
    /// Files that git tracks, and that are left alone because they would get a token.
    pub tracked: Vec<PathBuf>,
    /// What will not work without Usher afterwards. A restore has succeeded only if there is nothing.
    pub still_needed: Vec<Dependence>,
}

/// A server that a host had only through Usher, and can be given an entry for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "ServerOffer")]
pub struct Offer {
    pub id: String,
    pub server: String,
    /// The host's name.
    pub host: String,
    pub file: PathBuf,
    /// Usher has rules or a sandbox for it, which the host would not get.
    pub has_rules: bool,
    /// Why it cannot be taken. Completes "… because".
    pub obstacle: Option<String>,
    pub is_taken: bool,
}

/// A folder that a backup is for, and that is not there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct MissingFolder {
    pub folder: PathBuf,
    /// It may have moved, which a host's own folder does not.
    pub is_project: bool,
}

/// A file that still launches Usher, or still waits for its servers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct Dependence {
    /// The host's name.
    pub host: String,
    pub file: PathBuf,
    /// What to do, unless one of the plan's problems says so.
    pub advice: Option<String>,
}

impl RestorePlan {
    pub fn is_complete(&self) -> bool {
        self.plan.problems.is_empty() && self.still_needed.is_empty()
    }

    pub(super) fn leave_alone(&mut self, path: &Path, error: &Error) {
        self.plan.leave_alone(path, &error.to_string());
        self.offers.retain(|offer| offer.file != path);
    }

    pub(super) fn add_missing(&mut self, folder: &Path, is_project: bool) {
        if !self.missing.iter().any(|known| known.folder == folder) {
            self.missing.push(MissingFolder { folder: folder.to_owned(), is_project });
        }
    }
}
