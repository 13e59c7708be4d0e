//! The switches that the app offers for a server.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::{Override, Place, Server, Sharing};

use crate::server_view::ServerView;

/// Packages whose tools only fetch, search or compute, so that sessions cannot see each other in them.
const STATELESS: [&str; 14] = [
    "@brave/brave-search-mcp-server",
    "@modelcontextprotocol/server-brave-search",
    "@modelcontextprotocol/server-github",
    "@modelcontextprotocol/server-gitlab",
    "@modelcontextprotocol/server-google-maps",
    "@modelcontextprotocol/server-slack",
    "@notionhq/notion-mcp-server",
    "@upstash/context7-mcp",
    "airtable-mcp-server",
    "exa-mcp-server",
    "mcp-server-fetch",
    "mcp-server-git",
    "mcp-server-time",
    "tavily-mcp",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Guard {
    ReadOnly,
    AskDestructive,
    Locked,
}

impl Guard {
    pub const ALL: [Self; 3] = [Self::ReadOnly, Self::AskDestructive, Self::Locked];

    /// Its name in the catalog.
    pub fn field(self) -> &'static str {
        match self {
            Self::ReadOnly => "readOnly",
            Self::AskDestructive => "askDestructive",
            Self::Locked => "locked",
        }
    }

    /// Where an entry has it on.
    pub fn places_in(self, server: &Server) -> Vec<Place> {
        let is_on = |layer: &&Override| match self {
            Self::ReadOnly => layer.read_only,
            Self::AskDestructive => layer.ask_destructive,
            Self::Locked => server.locked && layer.place().is_everywhere(),
        };
        server.layers().iter().filter(is_on).map(Override::place).collect()
    }
}

/// What holds in every host and project.
#[derive(Debug, Clone, Copy, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Controls {
    read_only: bool,
    ask_destructive: bool,
    locked: bool,
    record_arguments: bool,
    #[ts(type = r#""session" | "project" | "machine""#)]
    sharing: Sharing,
}

impl Controls {
    pub fn of(server: &ServerView) -> Self {
        let [read_only, ask_destructive, locked] = Guard::ALL.map(|guard| {
            server
                .parts
                .iter()
                .flat_map(|part| guard.places_in(&part.server))
                .any(|place| place.is_everywhere())
        });
        let Server { record_arguments, sharing, .. } = server.entry.server;
        Self { read_only, ask_destructive, locked, record_arguments, sharing }
    }
}

/// Whether the launch names a package that is known to keep nothing between calls.
pub fn holds_no_state(server: &Server) -> bool {
    let names_one = |word: &String| {
        let word = word.replace('_', "-");
        let is_it = |package: &&str| {
            let after = word
                .rsplit_once(package)
                .filter(|(before, _)| before.is_empty() || before.ends_with(['/', '\\']));
            after.is_some_and(|(_, rest)| rest.is_empty() || rest.starts_with(['@', '=', '.']))
        };
        STATELESS.iter().any(is_it)
    };
    server.command.iter().chain(&server.args).any(names_one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_known_under_any_version_and_no_longer_name() {
        let is_known = |word: &str| holds_no_state(&Server { args: vec![word.into()], ..Server::default() });
        assert!(
            ["mcp-server-time", "mcp_server_time", "/opt/bin/mcp-server-time", "tavily-mcp@1"].map(is_known)
                == [true; 4]
        );
        assert!(["mcp-server-timesheets", "not-tavily-mcp", "@playwright/mcp"].map(is_known) == [false; 3]);
    }
}
