//! The ranking of tools.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use usher_encoder::{Encoder, Vector};

use crate::Tool;
use crate::meaning::{GROUP_WEIGHT, Meaning};
use crate::query::{Aim, in_general};
use crate::ranker::{Field, Ranker};
use crate::text::first_sentence;
use crate::words::{spaced, squashed};

const MAX_HITS: usize = 5;
/// The rest of a longer query is not read.
const MAX_QUERY_BYTES: usize = 2048;
const FIELDS: [Field; 6] = [
    Field { weight: 3.0 }, // name and title
    Field { weight: 3.0 }, // capability
    Field { weight: 0.5 }, // the description's first sentence, once more
    Field { weight: 0.7 }, // description
    Field { weight: 0.5 }, // parameters
    Field { weight: 0.1 }, // the capability's summary
];
/// The most that matching words add to a likeness of meaning.
const WORDS_WEIGHT: f32 = 0.4;
/// The best BM25 score at which words count for half of that, so one common word counts for little.
const HALF_WEIGHT_SCORE: f32 = 6.0;

/// What is left of the score of a tool that changes things when the query asks to look, or the other way round.
const AT_ODDS: f32 = 0.88;
/// With the model, a right tool hardly ever scores below the first, and seldom below the second.
const NO_FIT_SCORE: f32 = 0.33;
const DOUBTFUL_SCORE: f32 = 0.53;
/// The most that the user's past calls lift a score by, and the number of sessions that gives half of it.
const HABIT_LIFT: f32 = 0.15;
const HALF_HABIT_USES: f32 = 2.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// The position in the slice that the index was built from.
    pub tool: usize,
    /// Comparable within one answer only.
    pub score: f32,
    /// Whether it is only the nearest there is, and probably does something else.
    pub is_doubtful: bool,
    /// The same tool in other capabilities, such as a second account of one server.
    pub twins: Vec<usize>,
}

struct Names {
    capability: Box<str>,
    tool: Box<str>,
    /// The capability and then the tool, both squashed.
    key: Box<str>,
    tool_starts: usize,

    /// The first tool that has this one's definition.
    original: usize,
    habit_lift: f32,
    aim: Option<Aim>,
}

/// Answers searches over a fixed set of tools.
pub struct Index {
    ranker: Ranker,
    names: Vec<Names>,
    /// The length of each run of tools from one capability.
    group_sizes: Vec<usize>,
    meaning: OnceLock<Meaning>,
}

impl Index {
    pub fn build(tools: &[Tool]) -> Self {
        let documents = tools.iter().map(|tool| {
            let title = if squashed(tool.title) == squashed(tool.name) { "" } else { tool.title };
            [
                format!("{} {title}", spaced(tool.name)),
                tool.capability.to_owned(),
                first_sentence(tool.description),
                tool.description.to_owned(),
                parameter_text(tool.input_schema),
                tool.summary.to_owned(),
            ]
        });
        let ranker = Ranker::build(FIELDS, documents);
        let mut originals = HashMap::default();
        let names = tools.iter().enumerate().map(|(position, tool)| {
            let capability = squashed(tool.capability);

            Names {
                original: *originals
                    .entry((tool.name, tool.description, tool.input_schema))
                    .or_insert(position),
                aim: Aim::of_tool(tool),
                habit_lift: 1.0 + HABIT_LIFT * tool.uses / (tool.uses + HALF_HABIT_USES),
                capability: tool.capability.to_lowercase().into(),
                tool: tool.name.into(),
                tool_starts: capability.len(),
                key: (capability + &squashed(tool.name)).into(),
            }
        });
        let group_sizes = tools.chunk_by(|a, b| a.capability == b.capability).map(<[_]>::len).collect();
        Self { names: names.collect(), ranker, group_sizes, meaning: OnceLock::new() }
    }

    /// Ranks by meaning too from now on. `vectors` has one for each tool, from a [`crate::VectorCache`].
    pub fn add_meaning(&self, encoder: Arc<Encoder>, vectors: Vec<Vector>) {
        assert_eq!(vectors.len(), self.names.len());
        self.meaning.get_or_init(|| Meaning::new(encoder, vectors, &self.group_sizes));
    }

    /// The best few tools for `query`, within `capability` if one is given. Empty when nothing fits.
    pub fn search(&self, query: &str, capability: Option<&str>) -> Vec<Hit> {
        let query = &query[..query.floor_char_boundary(MAX_QUERY_BYTES)];
        let is_word = |word: &str| self.meaning.get().is_some_and(|meaning| meaning.encoder.knows(word));
        let general = in_general(query);
        let aim = Aim::of_query(&general);
        let mut words = self.ranker.rank(&general, is_word);
        let nearness = self.meaning.get().and_then(|meaning| meaning.nearness(&words.respell(&general)));
        if nearness.is_none() {
            self.lift_by_capability(&mut words.scores);
        }
        let per_point = WORDS_WEIGHT / (words.scores.iter().copied().fold(0.0, f32::max) + HALF_WEIGHT_SCORE);
        // A stray shared word is the best there is without a model, and no evidence with one.
        let words_suffice = nearness.is_none() || words.found_share >= 0.5;

        let capability = capability.map(str::to_lowercase);
        let key = squashed(query);
        let mut something_fits = false;
        // The best of each set of twins, at the place of the first.
        let mut best = vec![(0.0, 0); self.names.len()];
        for (tool, (names, points)) in self.names.iter().zip(&words.scores).enumerate() {
            if capability.as_deref().is_some_and(|wanted| wanted != &*names.capability) {
                continue;
            }
            let near = nearness.as_ref().map(|all| &all[tool]);
            let exactness = names.exactness(query, &key);
            something_fits |= exactness > 0.0
                || (*points > 0.0 && words_suffice)
                || near.is_some_and(|near| near.is_related(*points > 0.0));

            let is_at_odds = aim.zip(names.aim).is_some_and(|(wanted, own)| wanted != own);
            let lift = names.habit_lift * if is_at_odds { AT_ODDS } else { 1.0 };
            let score = exactness + (points * per_point + near.map_or(0.0, |near| near.score)) * lift;
            if score > best[names.original].0 {
                best[names.original] = (score, tool);
            }
        }
        best.retain(|(score, _)| *score > 0.0);
        let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if best.len() > MAX_HITS {
            best.select_nth_unstable_by(MAX_HITS, order);
            best.truncate(MAX_HITS);
        }
        best.sort_by(order);
        // The model reads English, so in other scripts a low score says nothing.
        let is_below = |limit| {
            nearness.is_some() && query.is_ascii() && best.first().is_some_and(|(score, _)| *score < limit)
        };
        let is_doubtful = is_below(DOUBTFUL_SCORE);
        if !something_fits || is_below(NO_FIT_SCORE) {
            return Vec::new();
        }
        let twins = |tool| if capability.is_some() { Vec::new() } else { self.twins_of(tool) };
        best.into_iter().map(|(score, tool)| Hit { tool, score, is_doubtful, twins: twins(tool) }).collect()
    }

    fn twins_of(&self, tool: usize) -> Vec<usize> {
        let original = self.names[tool].original;
        (original..self.names.len())
            .filter(|other| *other != tool && self.names[*other].original == original)
            .collect()
    }

    /// Favours the matches in a capability where other tools match too.
    fn lift_by_capability(&self, mut scores: &mut [f32]) {
        for &size in &self.group_sizes {
            let group = scores.split_off_mut(..size).unwrap_or_default();
            let mut best = [0.0; 3];
            for &score in group.iter() {
                if score > best[0] {
                    best[0] = score;
                    best.sort_by(f32::total_cmp);
                }
            }
            let lift = GROUP_WEIGHT * best.iter().sum::<f32>() / best.len().min(size) as f32;
            group.iter_mut().filter(|score| **score > 0.0).for_each(|score| *score += lift);
        }
    }
}

impl Names {
    /// A bonus, above any ranked score, for a query that is this tool's name.
    fn exactness(&self, query: &str, key: &str) -> f32 {
        if key.is_empty() || (key != &*self.key && key != &self.key[self.tool_starts..]) {
            return 0.0;
        }
        if query.trim().ends_with(&*self.tool) { 6.0 } else { 3.0 }
    }
}

/// The names, descriptions and choices of a schema's top-level parameters.
pub(crate) fn parameter_text(schema: &str) -> String {
    // Decoding the whole schema would be most of the time that an index takes to build.
    #[derive(Default, Deserialize)]
    struct Schema<'a> {
        #[serde(borrow)]
        properties: IndexMap<String, &'a RawValue>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Parameter {
        description: Value,
        r#enum: Value,
    }
    let schema: Schema = serde_json::from_str(schema).unwrap_or_default();
    let parameters: Vec<Parameter> =
        schema.properties.values().map(|raw| serde_json::from_str(raw.get()).unwrap_or_default()).collect();
    let mut parts = Vec::new();
    for (name, parameter) in schema.properties.keys().zip(&parameters) {
        parts.push(name.as_str());
        parts.extend(parameter.description.as_str());
        parts.extend(parameter.r#enum.as_array().into_iter().flatten().filter_map(Value::as_str));
    }
    parts.join(" ")
}
