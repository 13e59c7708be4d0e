//! How one host reaches each server, as that host's own files say at this moment.
//!
//! The `hosts` crate works this out and the relay acts on it. A host's relays do not talk to each other:
//! each reads the same files, and so they agree.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::{Catalog, Context};

/// For sizes that are estimated and not counted.
pub const BYTES_PER_TOKEN: usize = 4;
/// Claude Code keeps this much of a server's instructions.
pub const KEPT_INSTRUCTIONS: usize = 4096;
/// What one more turn is taken to cost: a request of this size. No host says.
pub const REQUEST_TOKENS: usize = 15_000;
/// As in the runs with a real model that `docs/performance.md` describes.
pub const REQUESTS_IN_A_TASK: usize = 4;

/// Reads the host's files. It may block for some milliseconds.
pub type PlacementReader = Arc<dyn Fn(&Context, &Catalog) -> Placements + Send + Sync>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placements {
    /// By the server's name in the catalog. One that is missing has the default placement.
    pub servers: HashMap<String, Placement>,
    /// Read again when one of these files or folders appears, changes or goes.
    pub files: Vec<PathBuf>,
    /// The host charges every request for any server that advertises resources.
    pub resources_cost_tokens: bool,
    /// Another of the host's entries serves all that this one would.
    pub serves_nothing: bool,
    /// Whether the host's own tool search is on, where its settings decide that.
    pub host_searches: Option<bool>,
    /// The characters past which the host cuts a result, or puts it in a file.
    pub result_limit: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    pub door: Door,
    /// Whether the host launches an entry of the server's own.
    pub is_launched: bool,
    /// What the host puts before the names of the tools of the server's own entry, such as `mcp__gh__`.
    pub prefix: String,
    /// Ends the names of the entry's own `route` and `route_read`, where the host may put nothing before them.
    pub route_suffix: String,
    /// Globs of tools that the host has rules for. The server's entry lists them, and no route calls them.
    pub listed: Vec<String>,
    /// Globs of tools that must not run, each with a sentence that gives the cause and the fix.
    pub refused: Vec<(String, String)>,
    /// Lists of globs that a tool must each match, with such a sentence for one that does not.
    pub only: Vec<(Vec<String>, String)>,
    /// Globs of tools that the host would have asked about and now cannot, each with the rule's label.
    pub asked: Vec<(String, String)>,
}

/// What the choice of a door needs to know of a server that has started once.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub tools: Vec<String>,
    /// The size of what a host shows its model of them.
    pub tool_bytes: usize,
    pub instruction_bytes: usize,
    /// The tools that are marked for a person to confirm.
    pub confirmed: Vec<String>,
    /// It sends Claude Code messages unasked.
    pub is_channel: bool,
    pub has_app: bool,
}

/// Which tool the agent calls to reach a server.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Door {
    /// Its own tools, in its own entry. The host's shared relay leaves it out.
    Named,
    /// `route` in its own entry, so that the host's approval of that tool covers this server alone.
    OwnRoute,
    /// `route` in the shared relay. Its own entry, if it has one, has only what is `listed`.
    #[default]
    SharedRoute,
    /// `route_SERVER` in the shared relay, for a server that has no entry.
    SideRoute,
    /// `SERVER_TOOL` in the shared relay, for a server that has no entry and is not worth a search.
    Listed,
}

fn covers(glob: &str, tool: &str) -> bool {
    WildMatch::new(glob).matches(tool)
}

impl Placement {
    pub fn through(door: Door) -> Self {
        Self { door, ..Self::default() }
    }

    /// Whether the server has an entry of its own in the host, which serves its prompts and resources.
    pub fn has_entry(&self) -> bool {
        !self.prefix.is_empty() || !self.route_suffix.is_empty()
    }

    /// Whether the agent calls this tool by its own name.
    pub fn lists(&self, tool: &str) -> bool {
        self.door == Door::Named || self.listed.iter().any(|glob| covers(glob, tool))
    }

    pub fn refusal(&self, tool: &str) -> Option<&str> {
        let denied = self.refused.iter().find(|(glob, _)| covers(glob, tool)).map(|(_, why)| why);
        let unlisted = || self.only.iter().find(|(globs, _)| !globs.iter().any(|glob| covers(glob, tool)));
        denied.or_else(|| unlisted().map(|(_, why)| why)).map(String::as_str)
    }

    /// The label of the rule by which Usher must ask.
    pub fn question(&self, tool: &str) -> Option<&str> {
        self.asked.iter().find(|(glob, _)| covers(glob, tool)).map(|(_, label)| label.as_str())
    }
}
