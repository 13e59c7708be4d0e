//! "Did you mean".

use crate::words::{spaced, squashed};

const MAX_SUGGESTIONS: usize = 3;
const LEAST_LIKENESS: f64 = 0.5;
/// No real name is longer, and the edit distance is quadratic.
const MAX_NAME_BYTES: usize = 512;

/// The names most like `wrong`, best first; none if all are far off.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if wrong.len() > MAX_NAME_BYTES {
        return Vec::new();
    }
    let mut alike: Vec<_> = names
        .into_iter()
        .map(|name| (likeness(wrong, name), name))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .collect();
    alike.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    alike.dedup();
    alike.into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name).collect()
}

/// From 0 to 1, by spelling, by one name holding the other, or by shared words in any order.
fn likeness(a: &str, b: &str) -> f64 {
    let (flat_a, flat_b) = (squashed(a), squashed(b));
    let spelling = strsim::normalized_damerau_levenshtein(&flat_a, &flat_b);
    let holds = flat_a.len().min(flat_b.len()) >= 3 && (flat_a.contains(&flat_b) || flat_b.contains(&flat_a));
    let (a, b) = (spaced(a).to_lowercase(), spaced(b).to_lowercase());
    let shared = a.split(' ').filter(|word| b.split(' ').any(|other| other == *word)).count();
    let words = shared as f64 / a.split(' ').count().max(b.split(' ').count()) as f64;
    spelling.max(0.9 * words).max(if holds { 0.6 + 0.3 * spelling } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn slips_parts_and_word_order_are_forgiven() {
        let names = ["create_issue", "list_issues", "jira_search", "take_screenshot"];
        assert_eq!(nearest("craete_issue", names)[0], "create_issue");
        assert_eq!(nearest("issueCreate", names)[0], "create_issue");
        assert_eq!(nearest("search", names), ["jira_search"]);
        assert!(nearest("zebra", names).is_empty());
        assert!(nearest("", names).is_empty());
    }
}
