//! `route` and `route_read`. A result passes unchanged unless the agent asks for less, or the host would
//! cut it. A failure gains what the agent needs to go on.

use std::sync::Arc;

use usher_catalog::placement::Door;
use usher_catalog::same_name;
use usher_downstream::{Client, Reply, blocking};
use usher_ledger::Kind;
use usher_wire::{Object, Outcome, Raw, code};

use crate::answer::{self, did_you_mean};
use crate::call::{Target, Way};
use crate::envelope::{Address, EXAMPLE, Envelope};
use crate::relay::Relay;
use crate::results::{CAPABILITY as RESULTS, Shaping, Via, mentions_kept};

const ONE_SERVER_EXAMPLE: &str = r#"{"tool":"NAME","arguments":{"key":"value"}}"#;

/// How the official SDKs and their validators word a rejection of arguments in a failed result.
const REJECTIONS: [&str; 9] = [
    "-32602",
    "validation",
    "invalid argument",
    "invalid param",
    "invalid input",
    "invalid_type",
    "required",
    "unexpected keyword",
    "missing",
];

/// The route that the agent called.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub door: Door,
    pub read_only: bool,
    /// The only server that it leads to, unless it is the shared route.
    pub server: Option<&'a str>,
}

impl Relay {
    pub(crate) async fn route(&self, params: Object, route: Route<'_>, caller: &Arc<dyn Client>) -> Outcome {
        self.routed(params, route, caller).await.unwrap_or_else(|why| Ok(answer::refusal(&why)))
    }

    /// The outcome for the host, or else what to tell the agent.
    async fn routed(
        &self,
        mut params: Object,
        Route { door, read_only, server }: Route<'_>,
        caller: &Arc<dyn Client>,
    ) -> Result<Outcome, String> {
        let example = if server.is_some() { ONE_SERVER_EXAMPLE } else { EXAMPLE };
        let given = params.get("arguments").unwrap_or(&Raw::EMPTY_OBJECT).clone();
        let misused = |why: String| format!("{why} Call it like this: {example}");
        let mut envelope = Envelope::read(&given, &|name| name == RESULTS || self.pool.find(name).is_some())
            .map_err(misused)?;
        if let Address { capability: Some(capability), tool: Some(tool) } = &envelope.address
            && capability == RESULTS
            && (server.is_some() || self.pool.find(RESULTS).is_none())
        {
            return Box::pin(self.read_kept(tool.clone(), envelope)).await.map(Ok);
        }
        let (server, tool) = match (server, &envelope.address) {
            (None, Address { capability: Some(capability), tool: Some(tool) }) => (capability.as_str(), tool),
            (None, address) => return Err(self.incomplete(address)),
            (Some(own), Address { capability: Some(other), .. }) if !same_name(own, other) => {
                return Err(format!("This route calls only the tools of \"{own}\", like this: {example}"));
            }
            (Some(own), Address { tool: Some(tool), .. }) => (own, tool),
            (Some(_), _) => return Err(format!("`tool` is needed, like this: {example}")),
        };
        let way = Way::Route { door, read_only };
        if let Some(offer) = self.resource_offer(server, tool) {
            let arguments = envelope.arguments(&|name| name == "uri")?;
            return Box::pin(self.route_resource(&offer, tool, &arguments, way, caller)).await.map(Ok);
        }
        let target = self.target(server, tool, way, caller).await;
        let mut target = target.map_err(|why| self.tell_agent(&why))?;
        let schema = || target.tool().definition.object("inputSchema");
        let is_parameter = |name: &str| schema().object("properties").get(name).is_some();
        let (select, keep) = envelope.take_shaping(&is_parameter)?;
        let arguments = envelope.arguments(&is_parameter);
        let mut arguments = arguments.map_err(|why| format!("{}\n{}", misused(why), signature(&target)))?;
        if mentions_kept(&arguments) {
            let (results, schema) = (Arc::clone(&self.results), schema());
            let typed_bytes = arguments.as_str().len();
            let filled = blocking(move || results.filled_in(&arguments, &schema)).await;
            arguments = filled.map_err(|why| format!("The call was not sent. {why}"))?;
            self.note_kept_out(target.offer.entry.name(), arguments.as_str().len(), typed_bytes);
        }
        let route = Some(if door == Door::SharedRoute { Via::SharedRoute } else { Via::ServersRoute });
        target.shaping =
            Shaping { select, keep, route, host_limit: self.host_view.read().result_limit, ..target.shaping };
        params.set("arguments", arguments);
        // `route` does not offer tasks, so a host that asks for one gets an ordinary result.
        params.remove("task");
        let reply = self.send(&target, params, caller).await.map_err(|why| self.tell_agent(&why))?;
        Ok(match reply.outcome {
            Ok(result) if !result.has("isError", "true") => Ok(result),
            _ => Box::pin(explain_failure(&target, reply)).await,
        })
    }

    async fn read_kept(&self, mut tool: String, mut envelope: Envelope) -> Result<Raw, String> {
        let (select, _) = envelope.take_shaping(&|_| false)?;
        let mut arguments = envelope.arguments(&|_| false)?.object().unwrap_or_default();
        // The route's own filter is meant for the kept result, not for a page of it.
        if let Some(filter) = select.filter(|_| tool != "grep" && arguments.get("filter").is_none()) {
            arguments.set("filter", filter.as_str());
            "select".clone_into(&mut tool);
        }
        let (results, name) = (Arc::clone(&self.results), tool.clone());
        let read = blocking(move || results.read(&tool, &arguments)).await?;
        let result = answer::text(&read);
        self.note(Kind::Call, RESULTS, &name).answered(Ok(read));
        Ok(result)
    }

    fn incomplete(&self, address: &Address) -> String {
        let mut advice = String::new();
        if let Some(tool) = &address.tool {
            let offers = self.offers(|_, _| true);
            let holders = offers.iter().filter(|offer| offer.tools().any(|known| known.name == *tool));
            let names: Vec<_> = holders.map(|offer| offer.entry.name()).collect();
            advice = match names.as_slice() {
                [] => did_you_mean(tool, offers.iter().map(|offer| offer.entry.name())),
                names => format!(" \"{tool}\" is a tool of {}.", names.join(" and of ")),
            };
        }
        format!("Both `capability` and `tool` are needed, like this: {EXAMPLE}.{advice}")
    }
}

fn signature(target: &Target) -> String {
    format!("It takes:\n{}", usher_search::render::full(&target.offer.shown(target.tool())))
}

/// Keeps the server's own words, and adds its stderr from this call and, if it rejected the arguments,
/// the signature.
async fn explain_failure(target: &Target, reply: Reply) -> Outcome {
    let (mut result, is_invalid) = match reply.outcome {
        Ok(result) => (result.object().unwrap_or_default(), false),
        Err(error) => match code::of(&error) {
            // These ask the host, not the agent, to act.
            Some(code::URL_ELICITATION_REQUIRED | code::MISSING_CAPABILITY) => return Err(error),
            code => (as_result(target, &error), code == Some(code::INVALID_PARAMS)),
        },
    };
    let mut content = result.get("content").and_then(Raw::items).unwrap_or_default();
    let said: String =
        content.iter().filter_map(|block| Some(block.get("text")?.text()?.to_lowercase())).collect();
    let stderr = target.awake.stderr_since(reply.stderr_mark).await;
    let stderr = (!stderr.is_empty()).then(|| format!("The server's stderr during this call:\n{stderr}"));
    let was_rejected = is_invalid || REJECTIONS.iter().any(|words| said.contains(words));
    let notes: Vec<_> = stderr.into_iter().chain(was_rejected.then(|| signature(target))).collect();
    if !notes.is_empty() {
        content.push(answer::text_block(&notes.join("\n")));
        result.set("content", Raw::array(&content));
    }
    Ok(result.into())
}

fn as_result(target: &Target, error: &Raw) -> Object {
    let members = error.object().unwrap_or_default();
    let message = members.text("message").map_or_else(|| error.to_string(), |message| message.into_owned());
    let code = members.get("code").map(|code| format!(" {code}")).unwrap_or_default();
    let data = members
        .get("data")
        .filter(|data| !data.is_null())
        .map(|data| format!("\n{data}"))
        .unwrap_or_default();
    let text = format!("Server \"{}\" answered with error{code}: {message}{data}", target.offer.entry.name());
    answer::refusal(&text).object().unwrap_or_default()
}
