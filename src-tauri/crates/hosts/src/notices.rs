//! What has happened in a host's files that its user would want to hear of.
//!
//! Notices are worked out afresh from the files, without the secret store. Only dismissals are stored, one for
//! each entry, so that the next new server is noticed all the same.

mod dropped;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use usher_home::Home;
use usher_home::stored::Stored;

use crate::detect::{Detector, Found};
use crate::journal::{Claimable, Record};
use crate::sources::Source;
use crate::{Error, Host, Outcome, Plan, credentials};

const NAMES_SHOWN: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "HostNotice")]
pub struct Notice {
    pub kind: NoticeKind,
    pub text: String,
    pub remedy: Option<Remedy>,
    /// What to dismiss it by.
    pub keys: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub enum NoticeKind {
    NewServer,
    PlainToken,
    /// An entry that Usher wrote is gone.
    Dropped,
    /// The host has one entry for all its servers, as Usher 0.1.0 left every host.
    OneEntry,
}

/// The command that deals with a notice, given its host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub enum Remedy {
    Import,
    Connect,
    MoveToAuto,
}

#[derive(Default, Serialize, Deserialize)]
struct Dismissals {
    keys: BTreeSet<String>,
}

impl Stored for Dismissals {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.path().join("dismissed.json")
    }
}

/// The keys that were dismissed.
pub fn dismissed(home: &Home) -> BTreeSet<String> {
    Dismissals::load(home).unwrap_or_default().keys
}

pub fn dismiss_notices(home: &Home, keys: Vec<String>) -> Result<(), Error> {
    Ok(Dismissals::update(home, |stored| stored.keys.extend(keys))?)
}

/// An entry that an import has just shown and left is no news.
pub(crate) fn dismiss_left(home: &Home, done: &Plan) {
    let left = done.servers.iter().filter(|server| matches!(server.outcome, Outcome::Stays(_)));
    let keys: Vec<_> = left.map(|server| key(NoticeKind::NewServer, &server.id)).collect();
    if !keys.is_empty() && !done.changes_nothing() {
        // The import is done, and the worst that follows is a notice too many.
        let _ = dismiss_notices(home, keys);
    }
}

fn key(kind: NoticeKind, subject: &str) -> String {
    format!("{kind:?} {subject}")
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names = Vec::from_iter(names.collect::<indexmap::IndexSet<_>>());
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..NAMES_SHOWN].join(", ")),
    }
}

pub(crate) struct Watcher<'a> {
    records: &'a [Record],
    dismissed: BTreeSet<String>,
}

impl<'a> Watcher<'a> {
    pub fn new(home: &Home, records: &'a [Record]) -> Self {
        Self { records, dismissed: dismissed(home) }
    }

    /// `found` are the entries that the host launches itself.
    pub fn notices(
        &self,
        detector: &mut Detector,
        host: &'static Host,
        catalog: &Claimable,
        found: &[Found],
    ) -> Vec<Notice> {
        let (own, others): (Vec<_>, Vec<_>) = self.records.iter().partition(|it| it.header.is_for(host));
        let is_waiting = |record: &&Record| record.used.is_none();
        let is_imported = own.iter().any(is_waiting);
        // Before the first import the first screen says it all, and a host that was restored is meant to be as it is.
        if !is_imported && (!own.is_empty() || !others.iter().any(is_waiting)) {
            return Vec::new();
        }
        let mut notices = Vec::new();
        if let Some(mut dropped) = self.dropped(detector, host) {
            // Connecting would give the host each of these servers twice.
            if found.iter().any(|found| found.obstacle().is_none()) {
                dropped.text =
                    format!("{} no longer launches Usher, and runs its servers itself again.", host.name);
                dropped.remedy = Some(Remedy::Import);
            }
            return vec![dropped];
        }
        if detector.setup(host.id).is_some() {
            notices.extend(self.dropped_servers(detector, host, catalog, found));
            notices.extend(self.dropped_search(detector, host));
        }
        notices.extend(self.commented_tokens(detector, host));
        notices.extend(self.one_entry(detector, host).filter(|_| is_imported));
        let has_token = |found: &&Found| !credentials::in_entry(&found.entry.value).is_empty();
        let (movable, staying): (Vec<_>, Vec<_>) = found.iter().partition(|found| found.obstacle().is_none());
        let (exposed, new): (Vec<_>, Vec<_>) = movable.into_iter().partition(has_token);
        let name = host.name;
        notices.extend(self.about(NoticeKind::PlainToken, Some(Remedy::Import), exposed, |servers| {
            format!(
                "{name} keeps a token in plain text for {servers}. An import moves it to the secret store."
            )
        }));
        if is_imported {
            notices.extend(self.about(NoticeKind::NewServer, Some(Remedy::Import), new, |servers| {
                format!("New in {name}, and not in Usher yet: {servers}.")
            }));
        }
        let stuck = staying.into_iter().filter(has_token).collect();
        notices.extend(self.about(NoticeKind::PlainToken, None, stuck, |servers| {
            format!("{name} keeps a token in plain text for {servers}, which Usher cannot import. Put a variable in its place.")
        }));
        notices
    }

    fn commented_tokens(&self, detector: &mut Detector, host: &Host) -> Vec<Notice> {
        let notice = |source: &Rc<Source>| {
            let line = detector.files.load(&source.path).ok()?.document.commented_credential()?;
            let (file, key) = (
                detector.files.machine.display(&source.path),
                key(NoticeKind::PlainToken, &source.path.to_string_lossy()),
            );
            let text = format!("Line {line} of {file} is a comment with a token in it. Delete it there.");
            (!self.dismissed.contains(&key)).then(|| Notice {
                kind: NoticeKind::PlainToken,
                text,
                remedy: None,
                keys: vec![key],
            })
        };
        detector.sources.iter().filter(|source| source.host == host).filter_map(notice).collect()
    }

    fn one_entry(&self, detector: &mut Detector, host: &Host) -> Option<Notice> {
        let sets: Vec<_> =
            detector.sources.iter().filter(|it| it.host == host).map(|it| it.id.clone()).collect();
        let is_due = sets.iter().any(|id| detector.setup(id).is_some_and(|setup| !setup.is_chosen));
        let text = format!(
            "{} has one entry for all its servers. Auto mode gives a server its own tools back where the host's \
             hooks, rules and approvals need them, or where a search does not pay.",
            host.name
        );
        let key = key(NoticeKind::OneEntry, host.id);
        (is_due && !self.dismissed.contains(&key)).then(|| Notice {
            kind: NoticeKind::OneEntry,
            text,
            remedy: Some(Remedy::MoveToAuto),
            keys: vec![key],
        })
    }

    /// One notice for those of the entries that were not dismissed.
    fn about(
        &self,
        kind: NoticeKind,
        remedy: Option<Remedy>,
        mut entries: Vec<&Found>,
        text: impl Fn(String) -> String,
    ) -> Option<Notice> {
        entries.retain(|found| !self.dismissed.contains(&key(kind, &found.id)));
        let keys: Vec<_> = entries.iter().map(|found| key(kind, &found.id)).collect();
        let text = text(listed(entries.iter().map(|found| found.entry.name.as_str())));
        (!keys.is_empty()).then_some(Notice { kind, text, remedy, keys })
    }
}
