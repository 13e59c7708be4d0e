//! What a query says besides its words: the kinds of the things that it names, and whether it only wants to look.

use crate::Tool;
use crate::words::each_word;

const ASKING: &str = "what which who whose when where how why is are was were does did has have any";
const LOOKING: &str = "get list show find search read fetch view see look check describe inspect query retrieve count \
                       display print tell compare";
const CHANGING: &str = "create add new make insert update edit change modify set put patch post send write save delete \
                        remove drop clear move rename merge assign upload mark start stop cancel close reply push \
                        install deploy apply link attach";

const FILING: &str = "open file raise log submit cut";
const FILED: &str = "issue ticket bug story incident request pr mr";

/// The query with each address, channel, file, ticket and number replaced by its kind, which is what a tool's
/// description would say.
pub(crate) fn in_general(query: &str) -> String {
    let general = |word| {
        kind_of(str::trim_matches(word, ['"', '\'', '`', '(', ')', ',', '?', '!', ':']).trim_end_matches('.'))
            .unwrap_or(word)
    };
    let mut words: Vec<_> = query.split_whitespace().map(general).collect();
    // Tickets and requests are opened or filed, and everything else is created.
    let has_any = |known, words: &[&str]| {
        words.iter().any(|word| has(known, &word.trim_end_matches([',', '.', ':']).to_lowercase()))
    };
    for at in 0..words.len().saturating_sub(2) {
        if has_any(FILING, &words[at..=at])
            && has_any("a an new", &words[at + 1..=at + 1])
            && has_any(FILED, &words[at + 2..words.len().min(at + 5)])
        {
            words[at] = "create";
        }
    }
    words.join(" ")
}

fn kind_of(word: &str) -> Option<&'static str> {
    const DOMAINS: [&str; 6] = ["com", "org", "net", "io", "dev", "ai"];
    const FILES: [&str; 16] = [
        "txt", "md", "json", "yml", "yaml", "toml", "log", "csv", "py", "ts", "tsx", "rs", "go", "sh", "env",
        "lock",
    ];
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_ticket = |(project, number): (&str, &str)| {
        project.len() > 1
            && project.bytes().all(|byte| byte.is_ascii_uppercase())
            && is_number(number)
            && !["UTF", "ISO", "SHA", "GPT"].contains(&project)
    };
    Some(match word {
        _ if word.contains("://") || DOMAINS.contains(&ending) => "web url",
        _ if is_number(word.trim_start_matches(['#', '!'])) => "",
        _ if word.len() > 1 && word.starts_with('#') => "slack channel",
        _ if FILES.contains(&ending) => "file",
        _ if word.split_once('-').is_some_and(is_ticket) => "issue",
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    Look,
    Change,
}

impl Aim {
    /// By its first verb, or by its being a question.
    pub fn of_query(query: &str) -> Option<Self> {
        let first = query.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        if has(ASKING, &first) { Some(Self::Look) } else { Self::of_first_verb(query) }
    }

    pub fn of_tool(tool: &Tool) -> Option<Self> {
        Self::of_first_verb(tool.name)
            .or(tool.read_only.then_some(Self::Look))
            .or_else(|| Self::of_first_verb(tool.description.split_whitespace().next()?))
    }

    fn of_first_verb(text: &str) -> Option<Self> {
        let mut aim = None;
        each_word(text, |word| {
            if aim.is_none() {
                aim = [(LOOKING, Self::Look), (CHANGING, Self::Change)]
                    .into_iter()
                    .find(|(verbs, _)| has(verbs, word));
            }
        });
        aim.map(|(_, aim)| aim)
    }
}

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use super::in_general;

    #[test]
    fn particulars_become_their_kind() {
        let query = "post (https://a.example/b), notes.md and ENG-12 to #ops, as UTF-8 in Node.js?";
        assert_eq!(in_general(query), "post web url file and issue to slack channel as UTF-8 in Node.js?");
        assert_eq!(in_general("Open a new PR, or open a file"), "create a new PR, or open a file");
    }
}
