//! One server as itself: its own names, definitions and ids, with nothing added or repaired.
//!
//! Where the host reaches the server through a route instead, its entry lists only the tools that the host
//! has rules for, and so costs no tokens.

use std::sync::Arc;

use usher_catalog::placement::Door;
use usher_downstream::{Client, Server};
use usher_wire::protocol::Era;
use usher_wire::{Object, Outcome, Raw, code, error};

use crate::call::Way;
use crate::call_error::Cause;
use crate::greeting::server_routes;
use crate::offer::{Offer, own_routes};
use crate::relay::Relay;
use crate::route::Route;
use crate::{answer, eras};

impl Relay {
    /// `None` while it is not in the catalog, or is off here.
    pub(crate) fn named_server(&self) -> Option<Arc<Server>> {
        self.pool.servers().first().filter(|server| !server.is_built_in()).cloned()
    }

    /// `None` also while it is held, faulty or not indexed.
    pub(crate) fn named_offer(&self) -> Option<Offer> {
        let server = self.named_server().filter(|server| Offer::is_shown(&server.entry()))?;
        let manifest = server.manifest()?;
        Some(self.offer(server, manifest))
    }

    pub(crate) fn named_tools(&self, era: Era) -> Vec<Raw> {
        let Some(offer) = self.named_offer() else { return Vec::new() };
        let mut tools = Vec::new();
        for tool in &offer.manifest.tools {
            if offer.shows(tool) && offer.placement.lists(&tool.name) {
                let mut definition = tool.with_reviewed_hints(tool.definition.clone());
                let is_unreadable = era == Era::Legacy && eras::has_modern_output_schema(tool);
                // A preview has no structured content, and hosts refuse that where a schema promises it.
                if is_unreadable || offer.entry.server.result_budget_tokens.is_some() {
                    definition.remove("outputSchema");
                }
                tools.push(definition.into());
            }
        }
        if offer.placement.door == Door::OwnRoute {
            let can_read = offer.tools().any(|tool| tool.read_only && !offer.placement.lists(&tool.name));
            let [route, read] = own_routes(&offer.placement);
            tools.extend(server_routes(offer.entry.name(), &route, can_read.then_some(&read)));
        }
        tools
    }

    /// Whether the host is given the server's resources.
    pub(crate) fn lists_resources_of(&self, offer: &Offer) -> bool {
        offer.placement.door == Door::Named || !self.host_view().resources_cost_tokens
    }

    /// The server's answer passes as it is, errors included.
    pub(crate) async fn call_named(
        &self,
        asked: &str,
        name: &str,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        let entry = self.named_server().map(|server| server.entry());
        let server = entry.as_ref().map_or(asked, |entry| entry.name());
        if name.starts_with("route")
            && let Some(offer) = self.named_offer().filter(|offer| offer.placement.door == Door::OwnRoute)
            && let Some(position) = own_routes(&offer.placement).iter().position(|route| route == name)
        {
            let route = Route { door: Door::OwnRoute, read_only: position == 1, server: Some(server) };
            return Box::pin(self.route(params, route, caller)).await;
        }
        // The tools that read the rest of a result which was cut to its budget.
        if self.pool.servers().len() > 1 && self.direct_tools().lists(name) {
            return Box::pin(self.call_direct(name, params, caller)).await;
        }
        let called = async {
            let target = self.target(server, name, Way::OwnName, caller).await?;
            self.send(&target, params, caller).await
        };
        match called.await {
            Ok(reply) => reply.outcome,
            Err(why) if why.cause == Cause::NoTool => {
                Err(error(code::INVALID_PARAMS, format!("Unknown tool: {name}. {}", self.tell_agent(&why))))
            }
            Err(why) => Ok(answer::refusal(&self.tell_agent(&why))),
        }
    }

    /// Any other request, an extension's included. The server is not started for what it does not offer.
    pub(crate) async fn forward_named(
        &self,
        asked: &str,
        method: &str,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        let server = self.named_server().ok_or_else(|| error(code::INTERNAL, self.no_such_server(asked)))?;
        let capability = match method.split('/').next() {
            Some("completion") => Some("completions"),
            family => family.filter(|family| ["prompts", "resources"].contains(family)),
        };
        if let Some((capability, manifest)) = capability.zip(server.manifest())
            && !manifest.offers(capability)
        {
            return Err(answer::method_not_found(method));
        }
        // A server that is asleep has none of this session's tasks.
        if method == "tasks/list" && caller.identity().era() == Era::Legacy && !server.is_running() {
            return Ok(Object::new().with("tasks", Raw::array([])).into());
        }
        self.forward(&server, method, params, caller).await
    }
}
