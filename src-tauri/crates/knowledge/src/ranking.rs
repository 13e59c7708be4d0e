//! Usher's ranker, applied to things that have a name and some text.

use usher_search::{Field, Ranker};

const FIELDS: [Field; 2] = [Field { weight: 3.0 }, Field { weight: 1.0 }];

pub(crate) struct Ranked(Ranker);

impl Ranked {
    pub fn build<'a>(items: impl IntoIterator<Item = [&'a str; 2]>) -> Self {
        Self(Ranker::build(FIELDS, items))
    }

    /// The positions of all that match, best first.
    pub fn search(&self, query: &str) -> Vec<usize> {
        let scores = self.0.rank(query, |_| false).scores;
        let mut found: Vec<_> = (0..scores.len()).filter(|position| scores[*position] > 0.0).collect();
        found.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        found
    }
}

/// The share of the query's words that this one item has.
pub(crate) fn coverage(item: [&str; 2], query: &str) -> f32 {
    Ranker::build(FIELDS, [item]).rank(query, |_| true).found_share
}
