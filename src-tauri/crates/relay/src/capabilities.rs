//! `list_capabilities`, and what the agent is told about servers that are not ready.

use usher_downstream::{Server, Status};
use usher_ledger::Kind;
use usher_search::text::clip;
use usher_wire::Raw;

use crate::answer::{self, indented};
use crate::greeting::summary;
use crate::offer::Offer;
use crate::relay::Relay;

/// How much of a failure is shown in a list. Calling the server gives all of it.
const LISTED_FAILURE: usize = 600;

impl Relay {
    pub(crate) async fn list_capabilities(&self) -> Raw {
        let note = self.note(Kind::List, "", "");
        self.indexing_settled().await;
        let servers = self.pool.servers();
        let lines: Vec<_> = servers.iter().map(|server| describe(server)).collect();
        let list = if lines.is_empty() { self.how_to_add() } else { lines.join("\n") };
        let text = format!("{list}{}", self.catalog_problems());
        let result = answer::text(&text);
        note.answered(Ok(text));
        result
    }

    pub(crate) fn how_to_add(&self) -> String {
        if let Some(token) = self.pool.context().token() {
            return format!(
                "This token reaches no server. The user can give it one with `usher token edit {token} --server NAME`."
            );
        }
        if self.pool.catalog().files.iter().any(|(_, file)| file.servers().next().is_some()) {
            return "No server is on for this host and project. The user can see them all with `usher list`."
                .into();
        }
        format!(
            "No server is set up here yet. The user can run `usher import`, or `usher add NAME -- COMMAND`, or \
             edit {}.",
            self.pool.context().catalog_path().display()
        )
    }

    /// Faults in the catalog's files, each on a line of its own after a line break.
    pub(crate) fn catalog_problems(&self) -> String {
        // They may name servers that a token must not know of.
        if self.pool.context().token().is_some() {
            return String::new();
        }
        self.pool.catalog().problems.iter().map(|problem| format!("\nCatalog problem: {problem}")).collect()
    }
}

pub(crate) fn describe(server: &Server) -> String {
    let entry = server.entry();
    let mut text = format!("{}: {}", entry.name(), summary(server)).trim_end_matches(": ").to_owned();
    if Offer::is_shown(&entry) {
        let own = || server.manifest().map(|manifest| manifest.instructions_for(&entry).to_owned());
        let promoted = || entry.server.promote.then(own).flatten();
        text += &indented(&entry.server.instructions.clone().or_else(promoted).unwrap_or_default());
    }
    if entry.server.locked && server.manifest().is_some_and(|manifest| manifest.unreviewed() > 0) {
        text += &indented("It has changes that are held back until the user runs `usher review`.");
    }
    if let Some(reason) = why_not_ready(server) {
        text += &indented(&format!("Not ready: it {}", clip(&reason, LISTED_FAILURE)));
    }
    text
}

/// Completes "Server X …". A server that is merely asleep is ready.
pub(crate) fn why_not_ready(server: &Server) -> Option<String> {
    if let Some(obstacle) = &server.entry().obstacle {
        return Some(obstacle.to_string());
    }
    match server.status() {
        Status::Failed(failure) => Some(format!("{failure}\nThe next call tries it again.")),
        _ if server.outline().is_none() => Some("is not indexed yet: it is still starting.".to_owned()),
        Status::Asleep | Status::Starting | Status::Running { .. } => None,
    }
}
