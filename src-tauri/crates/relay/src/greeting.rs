//! What the agent is told before it asks anything: the meta-tools and the instructions.
//!
//! Every word here is paid for on every turn of every session. Sizes are in characters.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use usher_catalog::placement::Door;
use usher_downstream::Server;
use usher_search::text::clip;
use usher_wire::Raw;

use crate::offer::Offer;
use crate::relay::{Mode, Relay};

/// The names of the tools that Usher itself may list.
pub(crate) const OWN_TOOLS: [&str; 7] = [
    "list_capabilities",
    "discover_tools",
    "route",
    "route_read",
    "list_skills",
    "get_skill",
    "get_skill_file",
];

pub(crate) const SHAPING: &str = "select: jq on its result. keep: get a handle to pass on, not the data";
/// What the description of `discover_tools` may take, with the ready tools but without their heading.
const READY_ROOM: usize = 1980;
/// Names and summaries together may take about as much as forty names do.
const ROOM: usize = 420;
/// A summary cut shorter than this says too little to be worth its cost.
const SHORTEST_SUMMARY: usize = 24;
/// Past this, the remaining names are only counted.
pub(crate) const NAMES_LIMIT: usize = 900;
/// The least that any host which reads instructions whole is documented to keep.
const INSTRUCTIONS_LIMIT: usize = 2048;
/// In direct mode the servers' own instructions are passed on, and the host cuts them as it would have.
const DIRECT_INSTRUCTIONS_LIMIT: usize = 20_000;

impl Relay {
    /// Whether the host has every server under its own name, so that there is nothing to find or route to.
    pub(crate) fn is_left_empty(&self) -> bool {
        self.pool.servers().is_empty() && self.host_view().has_named
    }

    /// Whether all its servers' tools are listed, so that there is nothing to search for.
    pub(crate) fn lists_everything(&self) -> bool {
        let servers = self.pool.servers();
        !servers.is_empty()
            && servers.iter().all(|server| self.placement(server.entry().name()).door == Door::Listed)
    }

    pub(crate) fn meta_tools(&self) -> Vec<Raw> {
        if self.is_left_empty() || self.lists_everything() {
            return Vec::new();
        }
        let text = json!({"type": "string"});
        let texts = json!({"type": "array", "items": text});
        let route = route_input(&["capability", "tool"]);
        let discover =
            json!({"type": "object", "properties": {"query": texts, "capability": text, "tool": texts}});
        let roster =
            if self.pool.servers().is_empty() { "no capability yet".to_owned() } else { self.roster(ROOM) };
        let about =
            format!("Find all a task's tools: a query per step, like \"git list branches\". In: {roster}");
        let room = READY_ROOM.saturating_sub(about.len());
        let ready = self.ready_tools.get(self.pool.generation(), |_| self.choose_ready_tools(room));
        // A search seldom needs this one, so a host may defer it.
        let list = json!({
            "name": "list_capabilities",
            "description": "Describe capabilities",
            "inputSchema": {"type": "object", "properties": {}},
            "annotations": {"readOnlyHint": true},
        });
        let mut tools =
            vec![list.into(), definition("discover_tools", &(about + &ready.discover), discover, true)];
        let servers = self.pool.servers();
        let is_routed_here =
            |server: &&Arc<Server>| self.placement(server.entry().name()).door == Door::SharedRoute;
        if servers.is_empty() || servers.iter().any(|server| is_routed_here(&server)) {
            self.has_shown_route.store(true, Ordering::Relaxed);
            tools.push(definition(
                "route",
                &format!("Call a found tool. {SHAPING}{}", ready.route),
                route.clone(),
                false,
            ));
        }
        if servers.iter().filter(is_routed_here).any(has_read_only_tool) {
            tools.push(definition(
                "route_read",
                &format!("Like route, for [read-only] tools{}", ready.route_read),
                route,
                true,
            ));
        }
        tools
    }

    pub(crate) fn instructions(&self) -> String {
        if self.is_left_empty() {
            return String::new();
        }
        if self.pool.servers().is_empty() {
            return clip(&format!("{}{}", self.how_to_add(), self.catalog_problems()), INSTRUCTIONS_LIMIT);
        }
        let mut guidance = self.guidance();
        let (lead, limit) = match self.mode {
            Mode::Direct | Mode::Named(_) => (String::new(), DIRECT_INSTRUCTIONS_LIMIT),
            Mode::Meta if self.lists_everything() => (String::new(), DIRECT_INSTRUCTIONS_LIMIT),
            Mode::Meta => {
                let names = if guidance.is_empty() { NAMES_LIMIT } else { ROOM };
                let roster = self.summaries_within(ROOM).unwrap_or_else(|| self.names_within(names, " "));
                (format!("Use discover_tools, then route, for: {roster}"), INSTRUCTIONS_LIMIT)
            }
        };
        let more = if !lead.is_empty() { "\n\nlist_capabilities has the rest." } else { "" };
        let room = limit - lead.chars().count() - more.len();
        let was_cut = share(&mut guidance, room);
        format!("{lead}{}{}", guidance.concat(), if was_cut { more } else { "" }).trim_start().to_owned()
    }

    /// A paragraph for each server whose instructions belong in the handshake, the promoted ones first.
    fn guidance(&self) -> Vec<String> {
        let mut servers = self.pool.servers().to_vec();
        servers.sort_by_key(|server| !server.entry().server.promote);
        let paragraph = |server: Arc<Server>| {
            let entry = server.entry();
            let is_listed = self.mode == Mode::Direct || self.placement(entry.name()).door == Door::Listed;
            if !Offer::is_shown(&entry) || !(entry.server.promote || is_listed) {
                return None;
            }
            let written = entry.server.instructions.clone();
            let wants_own = written.is_none() || is_listed;
            let own = wants_own
                .then(|| server.manifest())
                .flatten()
                .map(|manifest| manifest.instructions_for(&entry).to_owned());
            let text = written.into_iter().chain(own).collect::<Vec<_>>().join("\n");
            (!text.trim().is_empty()).then(|| format!("\n\n{}: {}", entry.name(), text.trim()))
        };
        servers.into_iter().filter_map(paragraph).collect()
    }

    fn roster(&self, room: usize) -> String {
        self.summaries_within(room).unwrap_or_else(|| self.names_within(NAMES_LIMIT, " "))
    }

    /// A line for each server, if there is room to say something useful about each.
    fn summaries_within(&self, room: usize) -> Option<String> {
        let servers = self.pool.servers();
        let labels: Vec<_> = servers.iter().map(|server| format!("\n{}: ", server.entry().name())).collect();
        let spare = room.checked_sub(labels.iter().map(|label| label.chars().count()).sum())?;
        if spare < servers.len() * SHORTEST_SUMMARY {
            return None;
        }
        let mut summaries: Vec<_> = servers.iter().map(|server| summary(server)).collect();
        share(&mut summaries, spare);
        let line = |(label, summary): (String, String)| (label + &summary).trim_end_matches(": ").to_owned();
        Some(labels.into_iter().zip(summaries).map(line).collect())
    }

    pub(crate) fn names_within(&self, limit: usize, separator: &str) -> String {
        let catalog = self.pool.catalog();
        let has_spaces = catalog.entries.iter().any(|entry| entry.name().contains(' '));
        let separator = if has_spaces { ", " } else { separator };
        let mut used = 0;
        let fitting = catalog.entries.iter().map(|entry| entry.name()).take_while(|name| {
            used += name.len() + separator.len();
            used <= limit
        });
        let names: Vec<_> = fitting.collect();
        match catalog.entries.len() - names.len() {
            0 => names.join(separator),
            rest => format!("{} and {rest} more", names.join(separator)),
        }
    }
}

/// The catalog's summary, or one derived from the server, on one line. Empty until there is either.
pub(crate) fn summary(server: &Server) -> String {
    let entry = server.entry();
    let summary = match entry.server.summary.as_deref().filter(|text| !text.trim().is_empty()) {
        // Nobody has agreed yet to let a held server speak to the agent.
        _ if entry.obstacle == Some(usher_catalog::Obstacle::Held) => None,
        Some(written) => Some(written.to_owned()),
        None => server.derived_summary(),
    };
    summary.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn has_read_only_tool(server: &Arc<Server>) -> bool {
    let entry = server.entry();
    let is_shown = |tool: &usher_downstream::Tool| tool.read_only && entry.rules.shows(tool);
    Offer::is_shown(&entry)
        && server.outline().is_some_and(|outline| outline.read_only_tools > 0)
        && (!entry.rules.hides_any()
            || server.manifest().is_some_and(|manifest| manifest.tools.iter().any(is_shown)))
}

/// The schema of a route that needs these names.
fn route_input(address: &[&str]) -> Value {
    let names = address.iter().map(|name| (*name, "string"));
    let parameters = names.chain([("arguments", "object"), ("select", "string"), ("keep", "boolean")]);
    let properties: Value = parameters.map(|(name, kind)| (name, json!({"type": kind}))).collect();
    json!({"type": "object", "properties": properties, "required": address})
}

/// The routes to a single server, so that a host's approval of one covers no other server.
pub(crate) fn server_routes(server: &str, route: &str, read: Option<&str>) -> Vec<Raw> {
    let input = route_input(&["tool"]);
    let mut routes = vec![definition(route, &format!("Call a tool of {server}"), input.clone(), false)];
    if let Some(read) = read {
        routes.push(definition(read, &format!("Call a read-only tool of {server}"), input, true));
    }
    routes
}

/// The mark keeps hosts with a tool search of their own from hiding the tool behind it.
pub(crate) fn definition(name: &str, description: &str, input: Value, is_read_only: bool) -> Raw {
    let mut tool = json!({"name": name, "description": description, "inputSchema": input});
    if is_read_only {
        tool["annotations"] = json!({"readOnlyHint": true});
    }
    tool["_meta"] = json!({"anthropic/alwaysLoad": true});
    tool.into()
}

/// Cuts the longest texts until all fit in `room`, and says whether any was cut.
fn share(texts: &mut [String], mut room: usize) -> bool {
    let mut by_length: Vec<_> = texts.iter_mut().collect();
    by_length.sort_by_cached_key(|text| text.chars().count());
    let mut was_cut = false;
    for (left, text) in (1..=by_length.len()).rev().zip(by_length) {
        let allowance = room / left;
        if text.chars().count() > allowance {
            *text = if allowance < SHORTEST_SUMMARY { String::new() } else { clip(text, allowance) };
            was_cut = true;
        }
        room -= text.chars().count();
    }
    was_cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_stay_whole_and_long_ones_share_the_rest() {
        let mut texts = ["界".repeat(500), "short".to_owned(), "x".repeat(200)];
        assert!(share(&mut texts, 105));
        assert_eq!(texts.map(|text| text.chars().count()), [50, 5, 50]);
    }
}
