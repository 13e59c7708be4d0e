//! One line about a server whose owner wrote none.

use indexmap::IndexMap;

use crate::Tool;
use crate::text::{clip_at_a_word, first_sentence};
use crate::words::{is_filler, spaced, stem};

const MAX_CHARS: usize = 100;
const VERBS: &str = "add analyze apply browse build call cancel check click close commit convert copy crawl create delete \
    deploy describe download drag edit evaluate execute export extract fetch fill find generate get hover import \
    install kill launch list merge move navigate open post press publish query read remove rename reply reset resize \
    resolve retrieve run save scale scrape search select send set show start stop submit take toggle trigger update \
    upload validate write";
/// Nouns that take no article, and words that stand in its place.
const BARE_WORDS: &str =
    "all back code content data documentation forward history info local me metadata text time usage web";

/// The first sentence of the server's instructions, or else one on what its tools do.
pub fn summarize(instructions: &str, tools: &[Tool]) -> String {
    let prose = instructions
        .lines()
        .map(str::trim)
        .skip_while(|line| line.is_empty() || line.starts_with(['#', '<']));
    let opening = first_sentence(&prose.collect::<Vec<_>>().join("\n"));
    let summary = match tools {
        _ if describes_a_server(&opening) => opening,
        [tool] if !tool.description.trim().is_empty() => with_full_stop(first_sentence(tool.description)),
        _ => abilities(tools),
    };
    clip_at_a_word(&summary, MAX_CHARS)
}

fn with_full_stop(sentence: String) -> String {
    if sentence.ends_with(|last: char| last.is_ascii_alphanumeric()) { sentence + "." } else { sentence }
}

/// Rules out a heading, the lead-in to a list, and a remark about the instructions themselves.
fn describes_a_server(sentence: &str) -> bool {
    sentence.chars().count() >= 20 && !sentence.ends_with(':') && !sentence.contains("instructions")
}

/// "Can create an issue, list commits and merge a branch.", with the most common subjects first.
fn abilities(tools: &[Tool]) -> String {
    let mut subjects: IndexMap<String, Vec<Deed>> = IndexMap::new();
    for deed in tools.iter().filter_map(Deed::of) {
        subjects.entry(stem(deed.subject())).or_default().push(deed);
    }
    if 2 * subjects.values().map(Vec::len).sum::<usize>() < tools.len() {
        let names = tools.iter().map(|tool| own_words(tool).join(" "));
        return sentence("Has tools for", names.collect());
    }
    subjects.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
    let mut verbs = Vec::new();
    let mut phrases = Vec::new();
    for deeds in subjects.values() {
        // A new verb says more, and a short name is a basic tool.
        let Some(deed) = deeds.iter().min_by_key(|deed| (verbs.contains(&&deed.verb), deed.object.len()))
        else {
            continue;
        };
        verbs.push(&deed.verb);
        phrases.push(deed.phrase());
    }
    sentence("Can", phrases)
}

/// As many of the phrases as fit.
fn sentence(opening: &str, mut phrases: Vec<String>) -> String {
    const MORE: &str = "more";
    let mut length = opening.len() + " and .".len() + MORE.len();
    let fits = |phrase: &&String| {
        length += phrase.chars().count() + ", ".len();
        length <= MAX_CHARS
    };
    let fitting = phrases.iter().take_while(fits).count().max(1);
    if fitting < phrases.len() {
        phrases.splice(fitting.., [MORE.to_owned()]);
    }
    match phrases.as_slice() {
        [] => String::new(),
        [only] => format!("{opening} {only}."),
        [first @ .., last] => format!("{opening} {} and {last}.", first.join(", ")),
    }
}

/// The words of its name, less a prefix that repeats the server's.
fn own_words(tool: &Tool) -> Vec<String> {
    let (name, server) = (spaced(tool.name).to_lowercase(), spaced(tool.capability).to_lowercase());
    let mut words: Vec<_> = name.split_whitespace().map(str::to_owned).collect();
    if words.len() > 1 && server.split_whitespace().any(|part| part == words[0]) {
        words.remove(0);
    }
    words
}

/// What a tool's name says that it does.
struct Deed {
    verb: String,
    /// Never empty.
    object: Vec<String>,
}

impl Deed {
    fn of(tool: &Tool) -> Option<Self> {
        let words = own_words(tool);
        let at = words.iter().position(|word| VERBS.split_whitespace().any(|verb| verb == word))?;
        let meaningful = |words: &[String]| -> Vec<_> {
            let words = words.iter().skip_while(|word| ["a", "an", "the"].contains(&word.as_str()));
            words.take_while(|word| !is_filler(word)).cloned().collect()
        };
        // `issues_search` has its object first, and `jira_get_issue` only a prefix there.
        let object =
            [&words[at + 1..], &words[..at]].map(meaningful).into_iter().find(|object| !object.is_empty())?;
        Some(Self { verb: words[at].clone(), object })
    }

    fn subject(&self) -> &str {
        &self.object[self.object.len() - 1]
    }

    fn phrase(&self) -> String {
        let (first, last) = (&self.object[0], self.subject());
        let is_plural = last.ends_with('s') && !last.ends_with("ss") && !last.ends_with("us");
        let article = if is_plural || BARE_WORDS.split_whitespace().any(|bare| bare == last || bare == first)
        {
            ""
        } else if first.starts_with(['a', 'e', 'i', 'o']) {
            "an "
        } else {
            "a "
        };
        format!("{} {article}{}", self.verb, self.object.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tools(names: &[&'static str]) -> Vec<Tool<'static>> {
        names.iter().map(|name| Tool { capability: "git", name, ..Tool::default() }).collect()
    }

    #[test]
    fn instructions_come_first_then_a_sentence_from_tool_names() {
        let named = tools(&["merge_branch", "git_get_issue", "list_issues", "commits-search", "git_log"]);
        let instructions = "# Git\n\nWorks with local\nrepositories. Always pass a path.";
        assert_eq!(summarize(instructions, &named), "Works with local repositories.");
        assert_eq!(summarize("", &named), "Can get an issue, merge a branch and search commits.");
        assert_eq!(summarize("", &tools(&["git_log", "blame"])), "Has tools for log and blame.");
        assert_eq!(summarize("", &[]), "");
    }

    #[test]
    fn a_long_list_still_ends_as_a_sentence() {
        let names: Vec<_> = (0..50).map(|number| format!("get_thing{number}")).collect();
        let many: Vec<_> = names.iter().map(|name| Tool { name, ..Tool::default() }).collect();
        let summary = summarize("", &many);
        assert!(summary.ends_with(" and more.") && summary.len() <= MAX_CHARS, "{summary}");
    }
}
