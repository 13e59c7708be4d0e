//! What a set of servers costs with Usher and without it.

mod replay;

use serde::Serialize;

pub use replay::{Replay, ReplayedTurn, TraceError, parse_trace};

use crate::{Comparison, OfferedServer, Tokenizer};

/// A search answers with one signature and a line for each of this many other tools.
const OTHER_HITS: usize = 4;

/// A server, with the texts that Usher would show for it.
#[derive(Debug, Clone, Default)]
pub struct Subject {
    pub server: OfferedServer,
    /// Its tools as it lists them, with the annotations and output schemas that models are not sent.
    pub listed: String,
    /// Its part of `list_capabilities`.
    pub listing: String,
    /// The answer to browsing it.
    pub browse: String,
    /// Each tool ready to call, in the order of `server.tools`.
    pub signatures: Vec<String>,
    /// Each tool in one line.
    pub lines: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct ServerCost {
    pub name: String,
    pub tools: usize,
    /// Its definitions and instructions, all loaded.
    pub tokens: u64,
    /// The same, with all that it lists beyond what a model is sent.
    pub tokens_as_listed: u64,
    /// What Usher would show if the agent read everything about it.
    pub tokens_through_usher: u64,
}

/// Tokens that each request carries.
#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    #[ts(skip)]
    pub tokenizer: Tokenizer,
    /// Most tokens first.
    pub servers: Vec<ServerCost>,
    /// Without Usher, every server loaded.
    pub baseline: u64,
    /// Without Usher, in a host that lists only tools' names until one is used.
    pub baseline_tool_names: u64,
    /// Without Usher, in a host that lists only servers' names until a tool is used.
    pub baseline_server_names: u64,
    /// Usher's own tools and instructions, which is also the best case: no tool is needed.
    pub resting: u64,
    /// After one search that finds a tool of median size.
    pub one_search: u64,
    /// After listing every server, browsing each, and reading every signature.
    pub worst_case: u64,
    /// Whether Usher is ahead: over the trace if there is one, or else after one search.
    pub favorable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(skip)]
    pub trace: Option<Replay>,
}

impl Subject {
    /// Whether browsing leaves this signature still to be asked for.
    fn needs_asking(&self, signature: &str) -> bool {
        !self.browse.contains(signature)
    }
}

impl Profile {
    /// `resting` is Usher's tool list and instructions for these servers.
    pub fn measure(
        tokenizer: Tokenizer,
        resting: &[String],
        subjects: &[Subject],
        trace: Option<&[crate::trace::Turn]>,
    ) -> Self {
        let count = |text: &String| tokenizer.count(text);
        let without = |comparison: Comparison, subject: &Subject| {
            comparison.resting(&subject.server).iter().map(count).sum::<u64>()
        };
        let cost = |subject: &Subject| {
            let asked = subject.signatures.iter().filter(|signature| subject.needs_asking(signature));
            ServerCost {
                name: subject.server.name.clone(),
                tools: subject.server.tools.len(),
                tokens: without(Comparison::AllLoaded, subject),
                tokens_as_listed: count(&subject.listed) + count(&subject.server.instructions),
                tokens_through_usher: asked.chain([&subject.listing, &subject.browse]).map(count).sum(),
            }
        };
        let mut servers: Vec<_> = subjects.iter().map(cost).collect();
        servers.sort_by_key(|server| std::cmp::Reverse(server.tokens));

        let signature = median(subjects.iter().flat_map(|subject| &subject.signatures).map(count));
        let line = median(subjects.iter().flat_map(|subject| &subject.lines).map(count));
        let others =
            servers.iter().map(|server| server.tools).sum::<usize>().saturating_sub(1).min(OTHER_HITS);
        let baseline = servers.iter().map(|server| server.tokens).sum();
        let resting: u64 = resting.iter().map(count).sum();
        let one_search = resting + signature + others as u64 * line;
        let trace = trace.map(|turns| Replay::run(turns, tokenizer, subjects, resting, baseline));
        Self {
            tokenizer,
            baseline,
            baseline_tool_names: subjects.iter().map(|subject| without(Comparison::ToolNames, subject)).sum(),
            baseline_server_names: subjects
                .iter()
                .map(|subject| without(Comparison::ServerNames, subject))
                .sum(),
            resting,
            one_search,
            worst_case: one_search
                .max(resting + servers.iter().map(|server| server.tokens_through_usher).sum::<u64>()),
            favorable: trace.as_ref().map_or(one_search < baseline, |trace| trace.saved > 0),
            servers,
            trace,
        }
    }
}

fn median(values: impl Iterator<Item = u64>) -> u64 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or(0)
}
