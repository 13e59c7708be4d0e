//! Plays a trace back as the context that each turn carried.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use super::Subject;
use crate::Tokenizer;
use crate::trace::{Step, Turn, VERSION};

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("line {line} is not a turn of a trace: {cause}")]
    Malformed { line: usize, cause: String },
    #[error("it was recorded by a newer Usher")]
    TooNew,
    #[error("it has no turns")]
    Empty,
}

/// Reads a trace by Usher, by McpOrchestrator or by hand: comments, trailing commas and keys in any case.
pub fn parse_trace(text: &str) -> Result<Vec<Turn>, TraceError> {
    let mut turns = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let malformed = |cause: String| TraceError::Malformed { line, cause };
        let value: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())
            .map_err(|error| malformed(error.kind().to_string()))?;
        let value = with_lower_case_keys(value);
        if value["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("header")) {
            if value["source"] == "usher" && value["version"].as_u64() > Some(VERSION) {
                return Err(TraceError::TooNew);
            }
        } else if value.get("events").or(value.get("turn")).is_some() {
            turns.push(serde_json::from_value(value).map_err(|error| malformed(error.to_string()))?);
        } else if !value.is_null() {
            return Err(malformed("it has neither `turn` nor `events`".into()));
        }
    }
    if turns.is_empty() { Err(TraceError::Empty) } else { Ok(turns) }
}

fn with_lower_case_keys(value: Value) -> Value {
    match value {
        Value::Object(map) => {
            map.into_iter().map(|(key, value)| (key.to_lowercase(), with_lower_case_keys(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(with_lower_case_keys).collect(),
        other => other,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayedTurn {
    pub turn: u64,
    /// The servers that first came into context.
    pub loaded: Vec<String>,
    /// Usher's resting cost and all that it has shown so far.
    pub tokens: u64,
    /// Against the baseline, in this turn.
    pub saved: i64,
    pub saved_so_far: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    pub turns: Vec<ReplayedTurn>,
    /// Over all turns.
    pub saved: i64,
    /// The turn from which Usher stays ahead; `None` if it ends behind.
    pub break_even_turn: Option<u64>,
    pub never_loaded: Vec<String>,
    /// Named by the trace, but not among the servers measured.
    pub unknown_servers: Vec<String>,
}

impl Replay {
    pub(super) fn run(
        turns: &[Turn],
        tokenizer: Tokenizer,
        subjects: &[Subject],
        resting: u64,
        baseline: u64,
    ) -> Self {
        let mut replay = Self::default();
        let (mut touched, mut shown, mut tokens) = (HashSet::new(), HashSet::new(), resting);
        for (position, turn) in (1..).zip(turns) {
            let mut loaded = Vec::new();
            for step in &turn.events {
                let name = step.capability.as_deref().unwrap_or_default().trim();
                let key = name.to_lowercase();
                let subject = subjects.iter().find(|subject| subject.server.name.to_lowercase() == key);
                if !name.is_empty() && touched.insert(key) {
                    loaded.push(name.to_owned());
                    replay.unknown_servers.extend(subject.is_none().then(|| name.to_owned()));
                }
                tokens = tokens.saturating_add(step.tokens.unwrap_or_else(|| {
                    let texts = subject.into_iter().flat_map(|subject| needed(subject, step));
                    texts.filter(|text| shown.insert(*text)).map(|text| tokenizer.count(text)).sum()
                }));
            }
            let saved = (baseline as i64).saturating_sub_unsigned(tokens);
            replay.saved = replay.saved.saturating_add(saved);
            let turn = turn.turn.filter(|&turn| turn > 0).unwrap_or(position);
            replay.break_even_turn = (replay.saved > 0).then(|| replay.break_even_turn.unwrap_or(turn));
            replay.turns.push(ReplayedTurn { turn, loaded, tokens, saved, saved_so_far: replay.saved });
        }
        let names = subjects.iter().map(|subject| &subject.server.name);
        replay.never_loaded = names.filter(|name| !touched.contains(&name.to_lowercase())).cloned().collect();
        replay
    }
}

/// What Usher must have shown for a step whose size was not recorded.
fn needed<'a>(subject: &'a Subject, step: &Step) -> impl Iterator<Item = &'a str> + use<'a> {
    let tool = subject.server.tools.iter().position(|tool| Some(&tool.name) == step.tool.as_ref());
    let signature =
        tool.and_then(|tool| subject.signatures.get(tool)).filter(|text| subject.needs_asking(text));
    [&subject.browse].into_iter().chain(signature).map(String::as_str)
}
