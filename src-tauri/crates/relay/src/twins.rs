//! Two accounts of one server have the same tools. A search shows each tool once, and says which account is which.

use std::collections::HashSet;

use usher_catalog::Entry;
use usher_search::text::one_line;
use usher_secrets::detect::is_plainly_harmless;

use crate::offer::Offer;

pub(crate) const NAMED_TWINS: usize = 4;
const DIFFERENCE_CHARS: usize = 80;

/// A line to go below a hit, unless the answer has told these servers apart already.
pub(crate) fn remark(own: &Offer, twins: &[&Offer], told_apart: &mut HashSet<String>) -> String {
    let all: Vec<&Entry> =
        std::iter::once(&own).chain(twins).take(1 + NAMED_TWINS).map(|offer| &*offer.entry).collect();
    if twins.is_empty() || all.iter().all(|entry| told_apart.contains(entry.name())) {
        return String::new();
    }
    told_apart.extend(all.iter().map(|entry| entry.name().to_owned()));
    let described = |entry: &&Entry| match difference(entry, &all) {
        Some(text) => format!("{} ({text})", entry.name()),
        None => entry.name().to_owned(),
    };
    let mut names: Vec<_> = all.iter().map(described).collect();
    if twins.len() > NAMED_TWINS {
        names.push(format!("{} more", twins.len() - NAMED_TWINS));
    }
    format!("\nThe same tool is in: {}", names.join(", "))
}

/// The user's summary, or else the settings that not all of the twins have.
fn difference(entry: &Entry, all: &[&Entry]) -> Option<String> {
    let others: Vec<_> = all.iter().map(|other| settings(other)).collect();
    let mut own = settings(entry);
    own.retain(|setting| others.iter().any(|other| !other.contains(setting)));
    let text = entry.server.summary.clone().unwrap_or_else(|| own.join(" "));
    Some(one_line(&text, DIFFERENCE_CHARS)).filter(|text| !text.is_empty())
}

/// As they are written in the catalog, and only those that could be published.
fn settings(entry: &Entry) -> Vec<String> {
    let server = &entry.server;
    // An argument may be the value of the flag before it.
    let flags = std::iter::once("").chain(server.args.iter().map(String::as_str));
    let arguments = flags
        .zip(&server.args)
        .filter(|(flag, text)| is_plainly_harmless(flag.trim_start_matches('-'), text, true));
    let address = server.url.iter().filter(|url| is_plainly_harmless("url", url, false));
    let variables = server.env.iter().filter_map(|(name, value)| {
        let value = value.as_ref().filter(|value| is_plainly_harmless(name, value, false))?;
        Some(format!("{name}={value}"))
    });
    arguments.map(|(_, text)| text).chain(address).cloned().chain(variables).collect()
}
