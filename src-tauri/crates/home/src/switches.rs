//! What every running relay is told to do. It is a file that they watch, so it needs no other process.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Home, Stored, files};

/// A relay that has missed more changes of secrets than this keeps the older ones' values.
const MOST_ROTATIONS: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Switches {
    /// A relay restarts its servers when this changes.
    pub reloads: u64,
    /// A relay looks again at which tools are unreviewed when this changes.
    pub reviews: u64,
    /// The secrets that were last set or deleted, each with a rising number. A relay restarts their servers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rotations: Vec<(u64, String)>,
    /// With `exceptions`, a copy of the pauses by name. It reaches sessions that were open at the upgrade from
    /// version 0.1, and is what the pauses are made from if the trust store is lost.
    pub all_paused: bool,
    /// Lower-case names whose state is the opposite of `all_paused`.
    pub exceptions: BTreeSet<String>,
}

impl Switches {
    pub fn note_rotation(&mut self, scope: &str, name: &str) {
        let (number, secret) =
            (self.rotations.last().map_or(1, |(last, _)| last + 1), secret_id(scope, name));
        self.rotations.retain(|(_, other)| *other != secret);
        self.rotations.push((number, secret));
        self.rotations.drain(..self.rotations.len().saturating_sub(MOST_ROTATIONS));
    }

    pub fn has_rotated_since(&self, earlier: &Self, scope: &str, name: &str) -> bool {
        let secret = secret_id(scope, name);
        self.rotations.iter().any(|rotation| rotation.1 == secret && !earlier.rotations.contains(rotation))
    }
}

fn secret_id(scope: &str, name: &str) -> String {
    files::digest(format!("{scope}\n{name}"))
}

impl Stored for Switches {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.switches()
    }
}
