//! The ranking of tools.

use serde_json::Value;

use crate::Tool;
use crate::ranker::{Field, Ranker};
use crate::words::{spaced, squashed};

const MAX_HITS: usize = 5;
/// Name and title, capability, description, parameters, the capability's summary.
const FIELDS: [Field; 5] = [
    Field { weight: 3.0 },
    Field { weight: 2.0 },
    Field { weight: 1.0 },
    Field { weight: 0.3 },
    Field { weight: 0.3 },
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The position in the slice that the index was built from.
    pub tool: usize,
    /// Comparable within one answer only.
    pub score: f32,
}

struct Names {
    capability: Box<str>,
    tool: Box<str>,
    /// The capability and then the tool, both squashed.
    key: Box<str>,
    tool_starts: usize,
}

/// Answers searches over a fixed set of tools.
pub struct Index {
    ranker: Ranker,
    names: Vec<Names>,
}

impl Index {
    pub fn build(tools: &[Tool]) -> Self {
        let documents = tools.iter().map(|tool| {
            let title = if squashed(tool.title) == squashed(tool.name) { "" } else { tool.title };
            [
                format!("{} {title}", spaced(tool.name)),
                tool.capability.to_owned(),
                tool.description.to_owned(),
                parameter_text(tool.input_schema),
                tool.summary.to_owned(),
            ]
        });
        let names = tools.iter().map(|tool| {
            let capability = squashed(tool.capability);
            Names {
                capability: tool.capability.to_lowercase().into(),
                tool: tool.name.into(),
                tool_starts: capability.len(),
                key: (capability + &squashed(tool.name)).into(),
            }
        });
        Self { ranker: Ranker::build(FIELDS, documents), names: names.collect() }
    }

    /// The best few tools for `query`, within `capability` if one is given. Empty when nothing fits.
    pub fn search(&self, query: &str, capability: Option<&str>) -> Vec<Hit> {
        let scores = self.ranker.scores(query);
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let capability = capability.map(str::to_lowercase);
        let key = squashed(query);
        let mut hits: Vec<Hit> = (self.names.iter().zip(scores).enumerate())
            .filter(|(_, (names, _))| capability.as_deref().is_none_or(|wanted| wanted == &*names.capability))
            .map(|(tool, (names, score))| Hit { tool, score: score / best + names.exactness(query, &key) })
            .filter(|hit| hit.score > 0.0)
            .collect();
        let order = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then(a.tool.cmp(&b.tool));
        if hits.len() > MAX_HITS {
            hits.select_nth_unstable_by(MAX_HITS, order);
            hits.truncate(MAX_HITS);
        }
        hits.sort_by(order);
        hits
    }
}

impl Names {
    /// A bonus, above any ranked score, for a query that is this tool's name.
    fn exactness(&self, query: &str, key: &str) -> f32 {
        if key.is_empty() || (key != &*self.key && key != &self.key[self.tool_starts..]) {
            return 0.0;
        }
        if query.trim().ends_with(&*self.tool) { 4.0 } else { 2.0 }
    }
}

/// The names, descriptions and choices of a schema's top-level parameters.
fn parameter_text(schema: &str) -> String {
    let schema: Value = serde_json::from_str(schema).unwrap_or_default();
    let mut parts = Vec::new();
    for (name, parameter) in schema["properties"].as_object().into_iter().flatten() {
        parts.push(name.as_str());
        parts.extend(parameter["description"].as_str());
        parts.extend(parameter["enum"].as_array().into_iter().flatten().filter_map(Value::as_str));
    }
    parts.join(" ")
}
