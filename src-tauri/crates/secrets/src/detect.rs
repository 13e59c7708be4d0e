//! Finds credentials in a server's variables, headers, arguments and address. Import, paste, edit, publishing and
//! redaction all ask here.
//!
//! A text is taken apart by its own syntax (`fields`), down to plain values. A value is a credential if its name
//! says so (`names`) or its shape does (`shapes`). Taking a harmless value for one costs little, since the server
//! still gets it.

mod fields;
mod names;
mod shapes;

use std::ops::Range;

use regex_lite::Regex;

use self::fields::{Field, fields};
pub use self::names::{is_credential_name, names_a_thing};
pub use self::shapes::could_be_text;

/// A shell line in JSON in a flag in a shell line is four deep.
const DEEPEST: usize = 8;

/// Where a credential is, and what it is called.
type Finding = (Range<usize>, String);

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the detector's patterns are valid")
}

/// Where the credentials are in `text`, which is the value of `name`, and what each is called.
pub fn find(name: &str, text: &str) -> Vec<Finding> {
    let mut found = search(name, text, true, 0);
    let known = merged(found.clone());
    let is_known = |at: usize| {
        let after = known.partition_point(|(range, _)| range.start <= at);
        known[..after].last().is_some_and(|(range, _)| range.contains(&at))
    };
    found.extend(
        shapes::random_runs(name, text)
            .filter(|run| !is_known(run.end - 1))
            .map(|run| (run, name.to_owned())),
    );
    merged(found)
}

/// The same without what only looks random, and may as well be an id.
pub fn find_evident(name: &str, text: &str) -> Vec<Finding> {
    merged(search(name, text, false, 0))
}

pub fn holds_credential(text: &str) -> bool {
    !find("", text).is_empty()
}

/// Whether a value can be published with no one looking at it: a switch, a number, a path, an address, a package, or
/// words under a name that says what they are. `is_argument` allows any words, since most arguments are.
pub fn is_plainly_harmless(name: &str, text: &str, is_argument: bool) -> bool {
    let is_plain = |name: &str, value: &str| {
        shapes::is_setting(value)
            || (could_be_text(value) && (is_argument || names::describes_a_setting(name)))
    };
    let parts = fields(name, text);
    find(name, text).is_empty()
        && (is_plain(name, text)
            || (is_argument
                && !parts.is_empty()
                && parts.iter().all(|part| is_plain(&part.name, &text[part.value.clone()]))))
}

fn search(name: &str, text: &str, guesses: bool, depth: usize) -> Vec<Finding> {
    // WSL's list of variables' names, in which `API_KEY:REGION` would read as a key and its value.
    if name == "WSLENV" {
        return Vec::new();
    }
    if let Some(range) = names::credential_in(name, text) {
        return vec![(range, name.to_owned())];
    }
    let mut found: Vec<_> = shapes::evident(text).map(|range| (range, name.to_owned())).collect();
    let parts = if depth < DEEPEST { fields(name, text) } else { Vec::new() };
    if parts.is_empty() && found.is_empty() && guesses && shapes::looks_like_a_password(name, text) {
        found.push((0..text.len(), name.to_owned()));
    }
    for Field { name: own, value, decoded } in parts {
        let inner = search(&own, decoded.as_deref().unwrap_or(&text[value.clone()]), guesses, depth + 1);
        for (range, label) in inner {
            // A place in the decoded text is none in this one.
            let range = if decoded.is_some() {
                value.clone()
            } else {
                value.start + range.start..value.start + range.end
            };
            let is_unnamed = label.is_empty() || label == fields::LOGIN;
            found.push((range, if is_unnamed { name.to_owned() } else { label }));
        }
    }
    found
}

fn merged(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
    found.dedup_by(|(next, _), (kept, _)| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    found
}

#[cfg(test)]
mod tests;
