//! One server as a session may show it.

use std::sync::Arc;

use usher_catalog::placement::{Door, Placement};
use usher_catalog::{Entry, Obstacle};
use usher_downstream::{Manifest, Outline, Server, Tool};

use crate::relay::Relay;

#[derive(Clone)]
pub(crate) struct Offer {
    pub server: Arc<Server>,
    pub entry: Arc<Entry>,
    pub manifest: Arc<Manifest>,
    pub placement: Arc<Placement>,
}

impl Offer {
    /// A paused server stays in view, so that lists are stable and a call learns why it is refused.
    pub fn is_shown(entry: &Entry) -> bool {
        matches!(entry.obstacle, None | Some(Obstacle::Paused))
    }

    /// Whether neither the user's rules nor the host's hide it.
    pub fn shows(&self, tool: &Tool) -> bool {
        self.entry.rules.shows(tool) && self.placement.refusal(&tool.name).is_none()
    }

    /// Whether an agent may find it and route to it.
    pub fn is_for_agent(&self, tool: &Tool) -> bool {
        self.shows(tool) && !tool.is_for_page_only()
    }

    /// The tool as an answer shows it.
    pub fn shown<'a>(&'a self, tool: &'a Tool) -> usher_search::Tool<'a> {
        let is_routed = self.placement.door != Door::Listed && !self.placement.lists(&tool.name);
        usher_search::Tool { is_routed, ..tool.searchable(self.entry.name(), "") }
    }

    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.manifest.tools.iter().filter(|tool| self.is_for_agent(tool))
    }
}

/// The names of `route` and `route_read` in a server's own entry.
pub(crate) fn own_routes(placement: &Placement) -> [String; 2] {
    ["route", "route_read"].map(|route| format!("{route}{}", placement.route_suffix))
}

impl Relay {
    pub(crate) fn offer(&self, server: Arc<Server>, manifest: Arc<Manifest>) -> Offer {
        let entry = server.entry();
        let mut placement = self.placement(entry.name());
        // The server's own tool would have the name of ours.
        if placement.door == Door::OwnRoute
            && own_routes(&placement).iter().any(|route| manifest.tool(route).is_some())
        {
            Arc::make_mut(&mut placement).door = Door::Named;
        }
        Offer { server, entry, manifest, placement }
    }

    /// The servers that are `wanted`, judged by their outlines so that no other manifest is loaded.
    pub(crate) fn offers(&self, wanted: impl Fn(&Entry, &Outline) -> bool) -> Vec<Offer> {
        let mut offers = Vec::new();
        for server in self.pool.servers().iter() {
            let entry = server.entry();
            if Offer::is_shown(&entry)
                && server.outline().is_some_and(|outline| wanted(&entry, &outline))
                && let Some(manifest) = server.manifest()
            {
                offers.push(self.offer(Arc::clone(server), manifest));
            }
        }
        offers
    }
}
