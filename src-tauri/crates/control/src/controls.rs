//! The switches that the app offers for a server.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::{Server, Sharing};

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

#[derive(Debug, Clone, Copy, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Controls {
    read_only: bool,
    ask_destructive: bool,
    locked: bool,
    #[ts(type = r#""session" | "project" | "machine""#)]
    sharing: Sharing,
}

impl Controls {
    pub fn of(server: &Server) -> Self {
        let &Server { read_only, ask_destructive, locked, sharing, .. } = server;
        Self { read_only, ask_destructive, locked, sharing }
    }

    /// A switch that all the server's hosts have is shown as its own, so turning it off reaches them too.
    pub fn apply(self, server: &mut Server) {
        let shown = Self::of(&server.hoisted());
        for item in server.overrides.iter_mut().filter(|item| item.project.is_none()) {
            item.read_only &= self.read_only || !shown.read_only;
            item.ask_destructive &= self.ask_destructive || !shown.ask_destructive;
        }
        let Self { read_only, ask_destructive, locked, sharing } = self;
        (server.read_only, server.ask_destructive) = (read_only, ask_destructive);
        (server.locked, server.sharing) = (locked, sharing);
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
