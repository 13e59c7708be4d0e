//! Finds the few rules that can hold for a call, so that a call's time does not grow with their number.

use std::collections::{BTreeSet, HashMap};

use super::Rule;
use super::arguments::Arguments;

/// The positions of the rules that can cover one tool.
#[derive(Default)]
pub(super) struct Shortlist {
    always: Vec<usize>,
    /// The rules with a `when`, under its first argument.
    by_argument: HashMap<String, ByPrefix>,
}

/// Rules by the text that a value must begin with to match.
#[derive(Default)]
struct ByPrefix {
    rules: HashMap<String, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

impl Shortlist {
    pub fn new(rules: &[Rule], positions: Vec<usize>) -> Self {
        let mut list = Self::default();
        for position in positions {
            let Some(condition) = rules[position].when.first() else {
                list.always.push(position);
                continue;
            };
            let by_prefix = list.by_argument.entry(condition.path.clone()).or_default();
            for prefix in condition.prefixes() {
                by_prefix.lengths.insert(prefix.len());
                by_prefix.rules.entry(prefix).or_default().push(position);
            }
        }
        list
    }

    /// In order.
    pub fn candidates<'a>(&'a self, arguments: &mut Arguments<'a>) -> BTreeSet<usize> {
        let mut found: BTreeSet<_> = self.always.iter().copied().collect();
        for (path, ByPrefix { rules, lengths }) in &self.by_argument {
            let Some(values) = arguments.readings(path) else {
                found.extend(rules.values().flatten());
                continue;
            };
            let prefixes =
                values.iter().flat_map(|value| lengths.iter().filter_map(|length| value.get(..*length)));
            found.extend(prefixes.filter_map(|prefix| rules.get(prefix)).flatten());
        }
        found
    }
}
