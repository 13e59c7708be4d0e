//! `discover_tools`: searches, one server's tools, or tools by name.

use std::sync::Arc;
use std::time::Duration;

use usher_downstream::{Client, Server};
use usher_ledger::{Event, Kind};
use usher_search::render;
use usher_search::text::clip;
use usher_wire::Raw;

use crate::answer::{self, explain, indented};
use crate::call::find_tool;
use crate::capabilities::why_not_ready;
use crate::envelope::{self, Address, take_texts};
use crate::greeting::NAMES_LIMIT;
use crate::offer::Offer;
use crate::relay::Relay;

/// How long a question about one server waits for that server's first start.
const FIRST_START: Duration = Duration::from_secs(20);
const LISTED_NAMES: usize = 300;
const MAX_ASKED: usize = 32;

impl Relay {
    pub(crate) async fn discover_tools(&self, arguments: &Raw, caller: &Arc<dyn Client>) -> Raw {
        let mut note = self.note(Kind::Browse, "", "");
        note.event.request_bytes = arguments.as_str().len();
        let found = self.discover(arguments, caller, &mut note.event).await;
        let result = found.as_deref().map_or_else(|why| answer::refusal(why), answer::text);
        note.answered(found);
        result
    }

    /// Fills in `event` with what was asked for.
    async fn discover(
        &self,
        arguments: &Raw,
        caller: &Arc<dyn Client>,
        event: &mut Event,
    ) -> Result<String, String> {
        let mut members = envelope::members(arguments)?;
        let capabilities = take_texts(&mut members, &envelope::CAPABILITY)?;
        let names =
            [take_texts(&mut members, &envelope::TOOL)?, take_texts(&mut members, &["tools"])?].concat();
        let mut queries = take_texts(&mut members, &["query", "queries", "q", "search"])?;
        if capabilities.len() + names.len() + queries.len() > MAX_ASKED {
            return Err(format!("Ask for {MAX_ASKED} things at most at once."));
        }
        self.pool.index_missing(caller, false);
        let only = if let [only] = capabilities.as_slice() { Some(only) } else { None };
        let address = |capability: Option<&String>, tool| {
            Address::of(capability.cloned(), tool, |name| self.pool.find(name).is_some())
        };
        let mut addresses: Vec<_> = names.into_iter().map(|name| address(only, Some(name))).collect();
        if addresses.is_empty() && queries.is_empty() {
            addresses.extend(capabilities.iter().map(|name| address(Some(name), None)));
        }
        let mut answers = Vec::new();
        for Address { capability, tool } in addresses {
            match capability {
                Some(capability) => answers.push(self.look_up(&capability, tool, caller, event).await),
                None => queries.extend(tool),
            }
        }
        if !queries.is_empty() {
            answers.push(self.search(&queries, only, caller, event).await);
        }
        if answers.is_empty() {
            self.indexing_settled().await;
            return Ok(format!(
                "Give a query, or one of the capabilities to browse.\n{}",
                self.capability_names()
            ));
        }
        // One wrong name does not spoil the others.
        let is_refused = answers.iter().all(Result::is_err);
        let texts: Vec<_> = answers.into_iter().map(|answer| answer.unwrap_or_else(|why| why)).collect();
        if is_refused { Err(texts.join("\n")) } else { Ok(texts.join("\n")) }
    }

    /// One tool in full or, with no name, all of the server's.
    async fn look_up(
        &self,
        capability: &str,
        tool: Option<String>,
        caller: &Arc<dyn Client>,
        event: &mut Event,
    ) -> Result<String, String> {
        let offer = self.indexed(capability, caller, event).await?;
        let text = match tool {
            Some(tool) => self.one_tool(&offer, &tool).inspect(|_| event.tool = tool)?,
            None => self.page_of(&offer, 1),
        };
        self.start_ahead(&offer, caller);
        Ok(text)
    }

    async fn search(
        &self,
        queries: &[String],
        capability: Option<&String>,
        caller: &Arc<dyn Client>,
        event: &mut Event,
    ) -> Result<String, String> {
        if let Some(capability) = capability {
            let offer = self.indexed(capability, caller, event).await?;
            let page = queries[0].strip_prefix("page ").and_then(|number| number.parse().ok());
            return Ok(match page.filter(|_| queries.len() == 1) {
                Some(page) => self.page_of(&offer, page),
                None => self.meet_needs(queries, Some(&offer), caller, event).await,
            });
        }
        self.indexing_settled().await;
        // The skills go first, so that another thread reads them while the index is built.
        let all = queries.join(" ");
        let (skill, found) =
            tokio::join!(biased; self.skill_for(&all), self.meet_needs(queries, None, caller, event));
        Ok(found + &skill + &self.not_searched() + &self.catalog_problems())
    }

    pub(crate) fn page_of(&self, offer: &Offer, page: usize) -> String {
        browse(offer, page) + &self.how_to_read(offer) + &self.how_to_call(offer, offer.tools())
    }

    /// The server's offer. Being asked for by name is reason enough to try a failed server again.
    async fn indexed(
        &self,
        name: &str,
        caller: &Arc<dyn Client>,
        event: &mut Event,
    ) -> Result<Offer, String> {
        let server = self.server_named(name)?;
        let entry = server.entry();
        entry.name().clone_into(&mut event.server);
        if entry.obstacle.is_none() && server.manifest().is_none() {
            let (server, caller) = (Arc::clone(&server), Arc::clone(caller));
            // A task of its own, so that the server is stopped afterwards even if nobody waits.
            let indexing = tokio::spawn(async move { server.index(&caller).await });
            if let Ok(Ok(Err(failure))) = tokio::time::timeout(FIRST_START, indexing).await {
                return Err(explain(entry.name(), &failure));
            }
        }
        match server.manifest().filter(|_| Offer::is_shown(&entry)) {
            Some(manifest) => Ok(self.offer(server, manifest)),
            None => {
                Err(format!("Server \"{}\" {}", entry.name(), why_not_ready(&server).unwrap_or_default()))
            }
        }
    }

    fn one_tool(&self, offer: &Offer, name: &str) -> Result<String, String> {
        let found = find_tool(&offer.manifest, name).filter(|tool| offer.is_for_agent(tool));
        let tool = found.ok_or_else(|| self.no_such_tool(offer, name))?;
        let signature = render::full(&offer.shown(tool));
        Ok(signature + &self.how_to_call(offer, [tool].into_iter()) + &notes(&offer.server))
    }

    pub(crate) fn capability_names(&self) -> String {
        if self.pool.servers().is_empty() {
            return self.how_to_add();
        }
        format!("Capabilities: {}", self.names_within(NAMES_LIMIT, ", "))
    }

    /// A server whose tools are unknown must not look like one that has none.
    fn not_searched(&self) -> String {
        let servers = self.pool.servers();
        let missing =
            servers.iter().filter(|server| server.outline().is_none() || !Offer::is_shown(&server.entry()));
        let names: Vec<_> = missing.map(|server| server.entry().name().to_owned()).collect();
        if names.is_empty() {
            return String::new();
        }
        format!(
            "\nNot indexed yet, so not searched (list_capabilities says why): {}",
            clip(&names.join(", "), LISTED_NAMES)
        )
    }
}

/// What the user wrote about a server, and whether it is paused: the agent needs both before it calls.
pub(crate) fn notes(server: &Server) -> String {
    let entry = server.entry();
    let written = entry.server.instructions.as_deref().filter(|text| !text.trim().is_empty());
    let written = written.map(|text| format!("\nInstructions for {}:{}", entry.name(), indented(text)));
    let obstacle =
        entry.obstacle.as_ref().map(|obstacle| format!("\nServer \"{}\" {obstacle}", entry.name()));
    written.into_iter().chain(obstacle).collect()
}

pub(crate) fn browse(offer: &Offer, page: usize) -> String {
    let name = offer.entry.name();
    let tools: Vec<_> = offer.tools().map(|tool| offer.shown(tool)).collect();
    let list = if tools.is_empty() {
        format!("Server \"{name}\" has no tools to offer.")
    } else {
        render::browse(&tools, page)
    };
    let own = match offer.manifest.instructions_for(&offer.entry).trim() {
        "" => String::new(),
        instructions => format!("\nThe server says:{}", indented(instructions)),
    };
    list + &notes(&offer.server) + &own
}
