//! What a session puts before its agent, for the ledger and for a profile.

use std::sync::Arc;

use serde_json::Value;
use usher_catalog::placement::{Door, Placement};
use usher_catalog::{Context, Entry};
use usher_downstream::{Manifest, Server, Status, memory};
use usher_ledger::profile::Subject;
use usher_ledger::{Listing, OfferedServer, OfferedTool, ServerSource};
use usher_search::render;
use usher_wire::Raw;
use usher_wire::protocol::Era;

use crate::greeting::server_routes;
use crate::offer::{Offer, own_routes};
use crate::relay::{Mode, Relay};
use crate::{capabilities, discover};

/// The parts of a definition that hosts pass on to a model.
const SEEN_BY_MODEL: [&str; 3] = ["name", "description", "inputSchema"];

impl Relay {
    /// What every request carries for Usher: its tool list, whole, and its instructions.
    pub fn resting_texts(&self) -> Vec<String> {
        vec![compact(&self.tool_list(Era::Legacy)), self.instructions()]
    }

    /// The shared entry speaks for the host's other entries too, since a host may kill those before they have
    /// written anything. `read_searches` is for a relay that has not read its host's settings.
    pub(crate) fn ledger_offer(
        &self,
        read_searches: Option<fn(&Context) -> Option<bool>>,
    ) -> Option<usher_ledger::Offer> {
        let (relay_bytes, view) = (memory::own_bytes(), self.host_view());
        let elsewhere =
            view.in_own_entries.iter().map(|entry| Server::new(self.pool.supervisor(), Arc::clone(entry)));
        let all = self.pool.servers().iter().cloned().chain(elsewhere).collect::<Vec<_>>();
        let servers: Vec<_> = all.iter().filter_map(|server| self.ledger_source(server)).collect();
        let (entry, resting) = match &self.mode {
            Mode::Named(_) => (servers.first()?.name.clone(), Vec::new()),
            Mode::Direct => Default::default(),
            Mode::Meta => (String::new(), self.own_texts()),
        };
        Some(usher_ledger::Offer {
            entry,
            is_covered: self.is_named() && servers.iter().all(|server| server.listing != Listing::Listed),
            host_searches: view.host_searches.or_else(|| read_searches?(&self.pool.context())),
            resting,
            relay_bytes,
            servers,
        })
    }

    /// [`Self::resting_texts`], without the servers that are listed whole and so are counted as themselves.
    fn own_texts(&self) -> Vec<String> {
        let (mut tools, direct) =
            (self.tool_list(Era::Legacy).items().unwrap_or_default(), self.direct_tools());
        tools.retain(|tool| {
            !tool
                .object()
                .is_some_and(|it| it.text("name").is_some_and(|name| direct.lists_with_its_server(&name)))
        });
        if tools.is_empty() { Vec::new() } else { vec![compact(&Raw::array(&tools)), self.instructions()] }
    }

    fn ledger_source(&self, server: &Arc<Server>) -> Option<ServerSource> {
        let entry = server.entry();
        let outline = server.outline().filter(|_| Offer::is_shown(&entry) && !server.is_built_in())?;
        let placement = self.placement(entry.name());
        let listing = match placement.door {
            _ if self.mode == Mode::Direct => Listing::Listed,
            Door::Named | Door::Listed => Listing::Listed,
            Door::SharedRoute | Door::SideRoute => Listing::Routed(String::new()),
            Door::OwnRoute => {
                let [route, read] = own_routes(&placement);
                let routes =
                    server_routes(entry.name(), &route, (outline.read_only_tools > 0).then_some(&read));
                Listing::Routed(compact(&Raw::array(&routes)))
            }
        };
        let (read, watched) = (Arc::clone(server), Arc::clone(server));
        Some(ServerSource {
            name: entry.name().to_owned(),
            tools: outline.tools,
            listing,
            has_entry: placement.is_launched,
            fingerprint: format!("{} {:?} {:?}", outline.digest, entry.rules, placement.listed),
            read: Box::new(move || as_loaded(&entry, &read.peek_manifest().unwrap_or_default(), &placement)),
            is_awake: Box::new(move || matches!(watched.status(), Status::Starting | Status::Running { .. })),
        })
    }

    /// Each indexed server, as a host would load it and as Usher would show it.
    pub fn profile_subjects(&self) -> Vec<Subject> {
        let subject = |offer: &Offer| {
            let tools = || offer.tools().map(|tool| offer.shown(tool));
            Subject {
                server: as_loaded(&offer.entry, &offer.manifest, &offer.placement),
                listed: compact(&Raw::array(
                    &offer.tools().map(|tool| tool.definition.to_raw()).collect::<Vec<_>>(),
                )),
                listing: capabilities::describe(&offer.server),
                browse: discover::browse(offer, 1),
                signatures: tools().map(|tool| render::full(&tool)).collect(),
                lines: tools().map(|tool| render::line(&tool)).collect(),
            }
        };
        self.offers(|_, _| true).iter().filter(|offer| !offer.server.is_built_in()).map(subject).collect()
    }
}

/// JSON written afresh, as a host does, without the server's spacing and escapes.
fn compact(json: &Raw) -> String {
    json.decode::<Value>().map_or_else(|_| json.to_string(), |value| value.to_string())
}

/// The server as a host would load it.
fn as_loaded(entry: &Entry, manifest: &Manifest, placement: &Placement) -> OfferedServer {
    let tools = manifest
        .tools
        .iter()
        .filter(|tool| entry.rules.shows(*tool))
        .map(|tool| OfferedTool { name: tool.name.clone(), definition: as_seen_by_model(tool) });
    let listed =
        manifest.tools.iter().filter(|tool| placement.door != Door::Named && placement.lists(&tool.name));
    OfferedServer {
        listed: listed.map(|tool| tool.name.clone()).collect(),
        name: entry.name().to_owned(),
        instructions: manifest.instructions.clone(),
        tools: tools.collect(),
    }
}

pub fn as_seen_by_model(tool: &usher_downstream::Tool) -> String {
    let part = |key: &'static str| Some((key, tool.definition.get(key)?.decode::<Value>().ok()?));
    SEEN_BY_MODEL.into_iter().filter_map(part).collect::<Value>().to_string()
}
