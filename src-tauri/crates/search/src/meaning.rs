//! How near a query is in meaning to each tool.

use std::sync::Arc;

use indexmap::IndexSet;
use usher_encoder::{Encoder, Vector, can_read};

use crate::vocabulary::kinships_in;
use crate::words::{is_unspaced, stems};

/// A query about a capability's subject lifts all of its tools by this share.
pub(crate) const GROUP_WEIGHT: f32 = 0.25;
/// Unrelated sentences seldom come nearer than this.
const RELATED: f32 = 0.25;
const RELATED_WITH_A_WORD: f32 = 0.2;

pub(crate) struct Meaning {
    pub encoder: Arc<Encoder>,
    vectors: Vec<Vector>,
    /// The size and the mean of each run of tools from one capability.
    groups: Vec<(usize, Vector)>,
}

pub(crate) struct Nearness {
    pub score: f32,
    likeness: f32,
}

impl Nearness {
    pub fn is_related(&self, shares_a_word: bool) -> bool {
        self.likeness >= if shares_a_word { RELATED_WITH_A_WORD } else { RELATED }
    }
}

impl Meaning {
    pub fn new(encoder: Arc<Encoder>, vectors: Vec<Vector>, group_sizes: &[usize]) -> Self {
        let mut rest = vectors.iter();
        let groups = group_sizes.iter().map(|&size| (size, Vector::mean(rest.by_ref().take(size)))).collect();
        Self { encoder, vectors, groups }
    }

    /// `None` when the model can say nothing about `query`.
    pub fn nearness(&self, query: &str) -> Option<Vec<Nearness>> {
        let trust = readable_share(query).filter(|&share| share > 0.0)?;
        let query =
            self.encoder.encode(&readings(query)).inspect_err(|error| tracing::warn!("{error}")).ok()?;
        let lifts =
            self.groups.iter().flat_map(|(size, mean)| std::iter::repeat_n(mean.likeness(&query), *size));

        let each = self.vectors.iter().zip(lifts).map(|(vector, lift)| {
            let likeness = vector.likeness(&query);
            Nearness { score: trust * (likeness + GROUP_WEIGHT * lift), likeness }
        });
        Some(each.collect())
    }
}

/// The query, and where the trade has other words for it, the query with those too.
fn readings(query: &str) -> Vec<String> {
    let kin = kinships_in(&stems(query))
        .filter_map(|kinship| Some(kinship.meant.first()?.text))
        .collect::<IndexSet<_>>();
    let gist = gist(query);
    if kin.is_empty() {
        return vec![gist];
    }
    vec![format!("{gist} {}", Vec::from_iter(kin).join(" ")), gist]
}

/// `query` without the words of a spoken request. Tools' descriptions have none of them, and each
/// word that the model reads takes time.
fn gist(query: &str) -> String {
    const SPOKEN: [&str; 23] = [
        "a", "an", "the", "i", "me", "my", "we", "us", "our", "you", "your", "please", "this", "that",
        "these", "those", "is", "are", "can", "could", "would", "do", "does",
    ];
    let words = query.trim_end_matches(['?', '.', '!']).split_whitespace();
    words
        .filter(|word| !SPOKEN.iter().any(|spoken| spoken.eq_ignore_ascii_case(word)))
        .collect::<Vec<_>>()
        .join(" ")
}

/// How much of `query` the model can read. One ideograph or kana says as much as several letters.
fn readable_share(query: &str) -> Option<f32> {
    let weigh = |c| if is_unspaced(c) { 4.0 } else { 1.0 };
    let letters = query.chars().filter(|c| c.is_alphabetic());
    let all: f32 = letters.clone().map(weigh).sum();
    (all > 0.0).then(|| letters.filter(|&c| can_read(c)).count() as f32 / all)
}
