//! Pages, matches and selections of a kept result, each within its budget. Offsets count bytes.

use regex::RegexBuilder;
use usher_search::text::clip;
use usher_wire::{Object, Raw};

use super::TOKENIZER;

/// The budget of one answer where the server has none. Every host takes this much.
pub(super) const PAGE_TOKENS: u64 = 5000;
/// How much of a long line is shown on each side of a match.
const CONTEXT_BYTES: usize = 80;
const MAX_MATCH_BYTES: usize = 240;
/// Room for the note that ends a list of matches.
const NOTE_TOKENS: u64 = 24;
const LISTED_KEYS_CHARS: usize = 80;
const MAX_PATH_STEPS: usize = 64;

pub(super) struct Kept {
    pub text: String,
    /// The most tokens that one answer may have.
    pub budget: u64,
}

impl Kept {
    pub fn fits(&self) -> bool {
        TOKENIZER.prefix(&self.text, self.budget).len() == self.text.len()
    }

    /// Whether the two are the same but for spacing.
    pub fn repeats(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|kept| kept.text.bytes().filter(|byte| !byte.is_ascii_whitespace()));
        a.eq(b)
    }

    /// As much from `offset` on as leaves room for the note, which is told where that ends.
    pub fn start_with_note(&self, offset: usize, budget: u64, note: impl Fn(usize) -> String) -> String {
        // However long the note, paging must advance.
        let room = budget.saturating_sub(TOKENIZER.count(&note(self.text.len()))).max(NOTE_TOKENS);
        let shown = TOKENIZER.prefix(&self.text[offset..], room);
        shown.to_owned() + &note(offset + shown.len())
    }

    pub fn page(&self, offset: usize) -> String {
        let length = self.text.len();
        let (offset, more) =
            (self.text.floor_char_boundary(offset), |end| format!("\n[Next offset: {end} of {length}]"));
        let page = self.start_with_note(offset, self.budget, more);
        page.strip_suffix(&more(length)).map(|last| format!("{last}\n[End]")).unwrap_or(page)
    }

    pub fn grep(&self, pattern: &str, offset: usize) -> Result<String, String> {
        let regex = RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).crlf(true).build();
        let regex = regex.map_err(|error| format!("The pattern is not a regular expression: {error}"))?;
        let text = &self.text;
        let (mut from, mut room) =
            (text.floor_char_boundary(offset), self.budget.saturating_sub(NOTE_TOKENS));
        let mut answer = String::new();
        while let Some(found) = regex.find_at(text, from).filter(|_| from < text.len()) {
            let earliest = text.floor_char_boundary(found.start().saturating_sub(CONTEXT_BYTES)).max(from);
            let start = text[earliest..found.start()].rfind('\n').map_or(earliest, |at| earliest + at + 1);
            let latest =
                text.floor_char_boundary(found.end().min(found.start() + MAX_MATCH_BYTES) + CONTEXT_BYTES);
            let end = text[found.start()..latest].find('\n').map_or(latest, |at| found.start() + at);
            let line = format!("{start}: {}\n", text[start..end].trim_end());
            let cost = TOKENIZER.count(&line);
            if cost > room && !answer.is_empty() {
                return Ok(format!("{answer}[More matches from offset {start}]"));
            }
            answer += TOKENIZER.prefix(&line, room);
            room = room.saturating_sub(cost);
            // A match that the edge of this excerpt cut in two must still be found.
            from = if end == latest { found.end().max(found.start() + 1) } else { end + 1 };
            from = text.ceil_char_boundary(from);
        }
        Ok(if answer.is_empty() {
            "[No match]".to_owned()
        } else {
            answer + "[End; each line opens with its offset]"
        })
    }

    /// What a filter reads.
    pub fn value(&self) -> Raw {
        usher_filter::value_of(&self.text)
    }

    pub fn explain_filter(&self, why: &str) -> String {
        format!("The filter failed. {why}\nIts input is {}", usher_filter::shape(&self.value()))
    }

    fn json(&self) -> Option<Raw> {
        Some(self.value()).filter(|value| !value.as_str().starts_with('"'))
    }

    /// A few words on the top level, if the text is JSON.
    pub fn shape(&self) -> Option<String> {
        self.json().as_ref().map(shape)
    }

    /// The part at `path`, with its numbers and strings exactly as the server wrote them.
    pub fn select(&self, path: &str, fields: &[String]) -> Result<String, String> {
        let json = self.json().ok_or("This result is not JSON. Use read or grep.")?;
        let path = path.strip_prefix('/').unwrap_or(path);
        let steps: Vec<_> =
            path.split_terminator('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        if steps.len() > MAX_PATH_STEPS {
            return Err(format!("A path may have {MAX_PATH_STEPS} steps at most."));
        }
        follow(json, &steps, fields).map(|part| part.to_string())
    }
}

fn follow(value: Raw, steps: &[String], fields: &[String]) -> Result<Raw, String> {
    let Some((step, rest)) = steps.split_first() else { return Ok(only(value, fields)) };
    let absent = || format!("There is no \"{step}\" in {}.", shape(&value));
    if step != "*" {
        let item = || value.items()?.into_iter().nth(step.parse().ok()?);
        return follow(
            value.object().map_or_else(item, |mut members| members.remove(step)).ok_or_else(absent)?,
            rest,
            fields,
        );
    }
    let members = || Some(value.object()?.iter().map(|(_, member)| member.clone()).collect());
    let parts: Vec<_> = value
        .items()
        .or_else(members)
        .ok_or_else(absent)?
        .into_iter()
        .map(|item| follow(item, rest, fields))
        .collect();
    if let Some(Err(why)) = parts.first().filter(|_| parts.iter().all(Result::is_err)) {
        return Err(why.clone());
    }
    // An item that lacks the part keeps its place, so that positions still match.
    Ok(Raw::array(&parts.into_iter().map(|part| part.unwrap_or(Raw::NULL)).collect::<Vec<_>>()))
}

/// `value` with only these members, or each of its items so.
fn only(value: Raw, fields: &[String]) -> Raw {
    let narrowed = |item: &Raw| {
        let Some(members) = item.object() else { return item.clone() };
        let kept = fields.iter().filter_map(|field| Some((field, members.get(field)?.clone())));
        kept.fold(Object::new(), |object, (field, member)| object.with(field, member)).into()
    };
    if fields.is_empty() {
        return value;
    }
    value
        .items()
        .map_or_else(|| narrowed(&value), |items| Raw::array(&items.iter().map(narrowed).collect::<Vec<_>>()))
}

fn shape(value: &Raw) -> String {
    let keys = |members: Object| {
        let names: Vec<_> = members.iter().map(|(name, _)| name).take(LISTED_KEYS_CHARS).collect();
        format!("with {}", clip(&names.join(", "), LISTED_KEYS_CHARS))
    };
    match (value.object(), value.items()) {
        (Some(members), _) => format!("a JSON object {}", keys(members)),
        (_, Some(items)) => {
            let first =
                items.first().and_then(Raw::object).map(|members| format!(", the first {}", keys(members)));
            format!("a JSON array of {}{}", items.len(), first.unwrap_or_default())
        }
        _ => "a single JSON value".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn kept(text: &str) -> Kept {
        Kept { text: text.to_owned(), budget: 60 }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn pages_add_up_to_the_whole(text in "[a-c 👩界\n{\"]{1,400}") {
            let (kept, mut read) = (kept(&text), String::new());
            loop {
                let page = kept.page(read.len());
                prop_assert!(TOKENIZER.count(&page) <= kept.budget + 1);
                let (shown, note) = page.rsplit_once('\n').unwrap();
                read += shown;
                if note == "[End]" {
                    break;
                }
                prop_assert_eq!(note, format!("[Next offset: {} of {}]", read.len(), text.len()));
            }
            prop_assert_eq!(read, text);
        }

        #[test]
        fn any_grep_ends_within_budget(text in "[ab👩\r\n]{0,300}", pattern in "(a|b*|\\^|\\$|\\\\n|\\.\\*){0,2}", offset in 0..400usize) {
            if let Ok(answer) = kept(&text).grep(&pattern, offset) {
                prop_assert!(TOKENIZER.count(&answer) <= 60);
            }
        }
    }

    #[test]
    fn grep_shows_lines_or_parts_of_a_long_one() {
        assert_eq!(
            kept("one\nTwo two\nthree").grep("two", 0).unwrap(),
            "4: Two two\n[End; each line opens with its offset]"
        );
        let long = kept(&format!("{0}needle{0}", "x".repeat(5000))).grep("needle", 0).unwrap();
        assert!(long.starts_with("4920: x") && long.contains("needle"), "{long}");
        assert!(kept("").grep("(", 0).is_err());
    }

    #[test]
    fn selections_keep_values_exact() {
        let json = kept("{\"a/b\": [{\"id\": 12345678901234567890123, \"x\": 1.10},\n {\"x\": 2}]}");
        assert_eq!(json.select("/a~1b/*/id", &[]).unwrap(), "[12345678901234567890123,null]");
        assert_eq!(json.select("a~1b", &["x".into()]).unwrap(), r#"[{"x":1.10},{"x":2}]"#);
        assert_eq!(json.select("/a~1b/1/x", &[]).unwrap(), "2");
        assert_eq!(json.select("/c", &[]).unwrap_err(), "There is no \"c\" in a JSON object with a/b.");
        assert!(kept("prose").select("/", &[]).is_err());
    }
}
