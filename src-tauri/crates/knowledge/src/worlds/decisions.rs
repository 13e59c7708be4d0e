//! The records of a `decisions.md`.

use crate::text::{Part, parts};

pub(super) struct Record {
    pub title: String,
    /// With its heading and subsections.
    pub text: String,
}

/// Such as `ADR 7`, `D-012` or `2026-08-18`.
fn is_numbered(title: &str) -> bool {
    let title = title.trim_start_matches(|c: char| !c.is_alphanumeric());
    let number = title.trim_start_matches(|c: char| c.is_ascii_uppercase());
    let has_code = number.len() < title.len() && (title.starts_with("ADR") || number.starts_with('-'));
    let is_date = title.get(..10).is_some_and(|date| date.split('-').map(str::len).eq([4, 2, 2]));
    (has_code || is_date)
        && number.trim_start_matches(['-', ' ', '#']).starts_with(|c: char| c.is_ascii_digit())
}

/// Records begin at the level of the numbered headings, or else at the first level below the file's title.
fn record_level(headed: &[Part]) -> usize {
    let shallowest = |parts: &[Part], numbered: bool| {
        parts.iter().filter(|part| !numbered || is_numbered(part.title)).map(|part| part.level).min()
    };
    let below_title = match headed {
        [title, rest @ ..] if title.level == 1 && shallowest(rest, false) > Some(1) => rest,
        all => all,
    };
    shallowest(headed, true).or(shallowest(below_title, false)).unwrap_or_default()
}

pub(super) fn parse(text: &str) -> Vec<Record> {
    let parts = parts(text);
    let level = record_level(&parts[1..]);
    let mut records = Vec::<(usize, bool, Record)>::new();
    for part in &parts {
        let has_body = !part.body.trim().is_empty();
        match records.last_mut().filter(|(opened_at, ..)| *opened_at >= level && part.level > *opened_at) {
            Some((.., record)) => record.text.extend([part.heading, part.body]),
            None => records.push((
                part.level,
                has_body || (part.level > 0 && part.level >= level),
                Record { title: part.title.to_owned(), text: [part.heading, part.body].concat() },
            )),
        }
    }
    records.into_iter().filter(|(_, says_anything, _)| *says_anything).map(|(.., record)| record).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(text: &str) -> Vec<String> {
        parse(text).into_iter().map(|record| record.title).collect()
    }

    #[test]
    fn a_record_keeps_its_subsections() {
        assert_eq!(
            titles("# Log\n## Use SQL\n### Context\nx\n### Decision\ny\n## Use Rust\nz"),
            ["Use SQL", "Use Rust"]
        );
        assert_eq!(
            titles("# Log\n## 2026\n### ADR-1 a\n#### Why\nx\n### ADR-2 b\n## 2027\n### ADR-3 c\n").len(),
            3
        );
        assert_eq!(titles("# One\n## Why\nx\n# Two\ny"), ["One", "Two"]);
        assert_eq!(parse("no headings")[0].text, "no headings");
    }
}
