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
    let all_settings: Vec<_> = all.iter().map(|entry| settings(entry)).collect();
    let described = |entry: &&Entry| match difference(entry, &all_settings) {
        Some(text) => format!("{} ({text})", entry.name()),
        None => entry.name().to_owned(),
    };
    let mut names: Vec<_> = all.iter().map(described).collect();
    if twins.len() > NAMED_TWINS {
        names.push(format!("{} more", twins.len() - NAMED_TWINS));
    }
    format!("\nThe same tool is in: {}", names.join(", "))
}

/// A part of a launch, as it is written in the catalog.
#[derive(PartialEq)]
enum Setting<'a> {
    /// With the argument before it, which may be its flag.
    Argument {
        flag: &'a str,
        text: &'a str,
    },
    Address(&'a str),
    Variable {
        name: &'a str,
        value: &'a str,
    },
}

impl Setting<'_> {
    /// Its text, if that could be published.
    fn shown(&self) -> Option<String> {
        match *self {
            Self::Argument { flag, text } => {
                is_plainly_harmless(flag.trim_start_matches('-'), text, true).then(|| text.to_owned())
            }
            Self::Address(url) => is_plainly_harmless("url", url, false).then(|| url.to_owned()),
            Self::Variable { name, value } => {
                is_plainly_harmless(name, value, false).then(|| format!("{name}={value}"))
            }
        }
    }
}

/// The user's summary, or else the settings that not all of the twins have.
fn difference(entry: &Entry, all: &[Vec<Setting>]) -> Option<String> {
    let text = entry.server.summary.clone().unwrap_or_else(|| {
        let mut own = settings(entry);
        own.retain(|setting| all.iter().any(|other| !other.contains(setting)));
        own.iter().filter_map(Setting::shown).collect::<Vec<_>>().join(" ")
    });
    Some(one_line(&text, DIFFERENCE_CHARS)).filter(|text| !text.is_empty())
}

fn settings(entry: &Entry) -> Vec<Setting<'_>> {
    let server = &entry.server;
    let flags = std::iter::once("").chain(server.args.iter().map(String::as_str));
    let arguments = flags.zip(&server.args).map(|(flag, text)| Setting::Argument { flag, text });
    let variables = server
        .env
        .iter()
        .filter_map(|(name, value)| Some(Setting::Variable { name, value: value.as_ref()? }));
    arguments.chain(server.url.as_deref().map(Setting::Address)).chain(variables).collect()
}
