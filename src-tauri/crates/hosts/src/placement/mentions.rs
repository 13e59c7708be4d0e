//! Finds the servers whose tools are named in subagents, commands, skills, instructions or the host's flags.

use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use indexmap::IndexSet;

use super::Candidate;
use super::scene::Scene;

/// No prompt is larger.
const TEXT_LIMIT_MIB: u64 = 4;
const MOST_IMPORTS: usize = 200;

fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

/// Whether `rest`, which follows the server's part of a name, goes on to name its tools.
fn names_a_tool(spelling: &str, rest: &str, candidate: &Candidate) -> bool {
    let stem = spelling.trim_end_matches('_');
    // `mcp__gh` can mean nothing else, while `git_` is also how many other words begin.
    if spelling.starts_with("mcp") {
        return rest.starts_with(&spelling[stem.len()..]) || !rest.starts_with(is_in_a_name);
    }
    let Some(tool) = rest.strip_prefix(&spelling[stem.len()..]) else { return false };
    let is_it =
        |name: &String| tool.strip_prefix(name.as_str()).is_some_and(|end| !end.starts_with(is_in_a_name));
    tool.starts_with('*') || candidate.facts.as_ref().is_some_and(|facts| facts.tools.iter().any(is_it))
}

impl Scene<'_> {
    /// For each candidate, where it is first named. Each file is read once.
    pub fn mentions(&self, candidates: &[Candidate]) -> Vec<Option<String>> {
        let mut found = vec![None; candidates.len()];
        let mut spellings = Vec::new();
        for (position, candidate) in candidates.iter().enumerate() {
            spellings.extend(
                self.host.routing.spellings_of(&candidate.name).into_iter().map(|text| (position, text)),
            );
        }
        let Ok(stems) = AhoCorasick::new(spellings.iter().map(|(_, text)| text.trim_end_matches('_'))) else {
            return found;
        };
        let mut scan = |text: &str, reason: &dyn Fn() -> String| {
            for stem in stems.find_overlapping_iter(text) {
                let (position, spelling) = &spellings[stem.pattern()];
                if found[*position].is_none()
                    && !text[..stem.start()].ends_with(is_in_a_name)
                    && names_a_tool(spelling, &text[stem.end()..], &candidates[*position])
                {
                    found[*position] = Some(reason());
                }
            }
        };
        scan(&self.flags, &|| format!("{}'s command line names its tools", self.host.name));
        let (mut files, mut next) = (IndexSet::<_>::from_iter(self.texts.iter().cloned()), 0);
        while let Some(path) = files.get_index(next).cloned() {
            next += 1;
            if let Ok(Some(bytes)) = crate::files::read_up_to(&path, TEXT_LIMIT_MIB)
                && let Ok(text) = usher_home::files::decode(&path, &bytes)
            {
                scan(&text, &|| format!("{} names its tools", self.machine.display(&path)));
                let room = (self.texts.len() + MOST_IMPORTS).saturating_sub(files.len());
                files.extend(self.imports(&path, &text).take(room));
            }
        }
        found
    }

    /// The files that instructions bring in as `@docs/tools.md` or `@~/notes.md`, which the model reads as a part of them.
    fn imports(&self, path: &Path, text: &str) -> impl Iterator<Item = PathBuf> {
        let opens_word = |at: &usize| text[..*at].chars().next_back().is_none_or(char::is_whitespace);
        text.match_indices('@').map(|(at, _)| at).filter(opens_word).filter_map(move |at| {
            let named =
                text[at + 1..].split(char::is_whitespace).next()?.trim_end_matches(['.', ',', ';', ':', ')']);
            let file = match named.strip_prefix("~/") {
                Some(below) => self.machine.user_home.join(below),
                None => path.parent()?.join(named),
            };
            file.is_file().then(|| usher_home::files::canonical(&file))
        })
    }
}
