//! Tools listed side by side: all of them in direct mode, and otherwise the pinned ones and the side routes.

use std::sync::Arc;

use indexmap::IndexMap;
use usher_catalog::Entry;
use usher_catalog::placement::Door;
use usher_downstream::{Client, Server, Tool};
use usher_wire::protocol::Era;
use usher_wire::{Object, Outcome, Raw, code, error};

use crate::answer::{self, did_you_mean};
use crate::call::Way;
use crate::capabilities::why_not_ready;
use crate::greeting::{OWN_TOOLS, has_read_only_tool, server_routes};
use crate::names::Names;
use crate::offer::Offer;
use crate::relay::{Mode, Relay};
use crate::route::Route;
use crate::tasks;

pub(crate) struct DirectTools {
    /// Whether they stand beside the meta-tools, so that only pinned ones are listed.
    are_pins: bool,
    names: Names,
    offers: Vec<Offer>,
    /// By listed name: the server's position, and the tool's in its manifest. Hidden tools are here too,
    /// so that a rule changes no other tool's name and a call to one is told why it is refused.
    places: IndexMap<String, (usize, usize)>,
    side_routes: Vec<SideRoute>,
}

/// The names of the routes to one server that has routes of its own here.
struct SideRoute {
    server: String,
    route: String,
    read: Option<String>,
}

impl DirectTools {
    fn build(are_pins: bool, offers: Vec<Offer>, mut names: Names) -> Self {
        let (mut origins, mut places) = (Vec::new(), Vec::new());
        for (server, Offer { entry, manifest, placement, .. }) in offers.iter().enumerate() {
            for (position, tool) in manifest.tools.iter().enumerate() {
                if !are_pins
                    || ((placement.door == Door::Listed || entry.rules.pins(tool))
                        && !tool.is_for_page_only())
                {
                    origins.push((entry.name().to_owned(), tool.name.clone()));
                    places.push((server, position));
                }
            }
        }
        let places = names.assign(&origins).into_iter().zip(places).collect();
        Self { places, are_pins, names, offers, side_routes: Vec::new() }
    }

    fn add_side_route(&mut self, server: &str, can_read: bool) {
        let mut name = |route: &str| self.names.assign(&[(route.to_owned(), server.to_owned())]).remove(0);
        let (route, read) = (name("route"), can_read.then(|| name("route_read")));
        self.side_routes.push(SideRoute { server: server.to_owned(), route, read });
    }

    pub fn side_route_of(&self, server: &str) -> Option<&str> {
        self.side_routes.iter().find(|side| side.server == server).map(|side| side.route.as_str())
    }

    fn side_route_named(&self, name: &str) -> Option<Route<'_>> {
        let side =
            self.side_routes.iter().find(|side| side.route == name || side.read.as_deref() == Some(name))?;
        Some(Route { door: Door::SideRoute, read_only: side.route != name, server: Some(&side.server) })
    }

    pub fn lists(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    /// Whether the tool with this listed name stands among all the others of its server, as a pin does not.
    pub fn lists_with_its_server(&self, name: &str) -> bool {
        self.places.get(name).is_some_and(|place| self.at(*place).0.placement.door == Door::Listed)
    }

    pub fn name_of(&self, server: &str, tool: &str) -> String {
        let found = self.shown().find(|(_, offer, own)| offer.entry.name() == server && own.name == tool);
        found.map_or_else(|| format!("{server}_{tool}"), |(name, ..)| name.to_owned())
    }

    fn at(&self, (server, tool): (usize, usize)) -> (&Offer, &Tool) {
        (&self.offers[server], &self.offers[server].manifest.tools[tool])
    }

    fn shown(&self) -> impl Iterator<Item = (&str, &Offer, &Tool)> {
        let all =
            self.places.iter().map(|(name, place)| (name.as_str(), self.at(*place).0, self.at(*place).1));
        all.filter(|(_, offer, tool)| offer.shows(tool) && !offer.placement.lists(&tool.name))
    }

    pub fn definitions(&self, era: Era) -> impl Iterator<Item = Raw> {
        let routes = self
            .side_routes
            .iter()
            .flat_map(|side| server_routes(&side.server, &side.route, side.read.as_deref()));
        routes.chain(self.shown().filter_map(move |(name, offer, tool)| {
            let skipped =
                |why: &_| tracing::warn!("{}/{} is not listed: {why}", offer.entry.name(), tool.name);
            let mut definition = tool.portable(era).inspect_err(skipped).ok()?.with("name", name);
            if offer.entry.server.result_budget_tokens.is_some() {
                // A preview has no structured content, and hosts refuse that where a schema promises it.
                definition.remove("outputSchema");
            }
            if self.are_pins {
                // Tasks and apps are offered only in direct mode, and a pin is meant to be always loaded.
                let mut meta = definition.object("_meta");
                if offer.entry.rules.pins(tool) {
                    meta.set("anthropic/alwaysLoad", Raw::of(&true));
                }
                ["ui", "ui/resourceUri"].iter().for_each(|key| drop(meta.remove(key)));
                definition.set("_meta", meta);
                definition.remove("execution");
            }
            Some(definition.into())
        }))
    }

    fn find(&self, name: &str) -> Option<(&Offer, &Tool)> {
        self.places.get(name).map(|place| self.at(*place)).or_else(|| {
            // An app's page calls its server's tools by the names that the server gave them.
            let has_app = |offer: &Offer| offer.manifest.tools.iter().any(|tool| tool.page().is_some());
            let mut holders = self.shown().filter(|(_, offer, tool)| tool.name == name && has_app(offer));
            let only = holders.next().filter(|_| !self.are_pins && holders.next().is_none());
            only.map(|(_, offer, tool)| (offer, tool))
        })
    }
}

impl Relay {
    /// Whether any of its tools stand beside the meta-tools. A server with an entry has its pins listed there.
    pub(crate) fn lists_any_of(&self, entry: &Entry) -> bool {
        let placement = self.placement(entry.name());
        placement.door == Door::Listed || (!entry.server.pin.is_empty() && !placement.has_entry())
    }

    pub(crate) fn direct_tools(&self) -> Arc<DirectTools> {
        self.direct_tools.get(self.pool.generation(), |last| {
            let offers = self.offers(|entry, _| match self.mode {
                Mode::Meta => self.lists_any_of(entry),
                Mode::Direct => true,
                Mode::Named(_) => self.pool.find(entry.name()).is_some_and(|server| server.is_built_in()),
            });
            let names = last.map_or_else(|| Names::reserving(&OWN_TOOLS), |last| last.names.clone());
            let mut tools = DirectTools::build(self.mode == Mode::Meta, offers, names);
            for server in self.pool.servers().iter() {
                let entry = server.entry();
                if self.mode == Mode::Meta && self.placement(entry.name()).door == Door::SideRoute {
                    tools.add_side_route(entry.name(), has_read_only_tool(server));
                }
            }
            tools
        })
    }

    /// The server's answer passes as it is, errors included.
    pub(crate) async fn call_direct(
        &self,
        name: &str,
        mut params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        let mut tools = self.direct_tools();
        if let Some(route) = tools.side_route_named(name) {
            return Box::pin(self.route(params, route, caller)).await;
        }
        if tools.find(name).is_none() {
            Box::pin(self.index_owners_of(name, caller)).await;
            tools = self.direct_tools();
        }
        let (offer, tool) = tools.find(name).ok_or_else(|| self.unknown_tool(name, &tools))?;
        if self.mode == Mode::Meta {
            params.remove("task");
        }
        let called = async {
            let target = self.target(offer.entry.name(), &tool.name, Way::ListedName, caller).await?;
            self.send(&target, params, caller).await
        };
        match called.await {
            Ok(reply) => reply.outcome.map(|result| tasks::to_host(offer.entry.name(), result)),
            Err(why) => Ok(answer::refusal(&self.tell_agent(&why))),
        }
    }

    /// The servers that a tool with this listed name could belong to.
    fn owners_of(&self, name: &str) -> Vec<Arc<Server>> {
        let owns = |server: &&Arc<Server>| name.starts_with(&format!("{}_", server.entry().name()));
        self.pool.servers().iter().filter(owns).cloned().collect()
    }

    /// A call is reason enough to try again a server that could not be indexed.
    async fn index_owners_of(&self, name: &str, caller: &Arc<dyn Client>) {
        self.indexing_settled().await;
        for server in self
            .owners_of(name)
            .into_iter()
            .filter(|server| self.mode == Mode::Direct && server.outline().is_none())
        {
            let _ = server.wake(caller).await;
        }
    }

    fn unknown_tool(&self, name: &str, tools: &DirectTools) -> Raw {
        let owners = self.owners_of(name);
        let mut reasons = owners.iter().filter_map(|server| {
            Some(format!(" Server \"{}\" {}", server.entry().name(), why_not_ready(server)?))
        });
        let advice = reasons.next().unwrap_or_else(|| match self.mode {
            Mode::Direct | Mode::Named(_) => did_you_mean(name, tools.shown().map(|(name, ..)| name)),
            Mode::Meta => " Find a tool with discover_tools, then call it with route.".to_owned(),
        });
        error(code::INVALID_PARAMS, format!("Unknown tool: {name}.{advice}"))
    }
}
