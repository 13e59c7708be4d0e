//! Which server is which.
//!
//! A catalog holds no ids: people write it by hand, copy entries and share it. A server is known by its name and
//! its launch, and stays the same server when either one changes. Usher's own edits say what they did, so there
//! both may change at once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use usher_home::files;

use super::{Record, Removed, Trust};
use crate::{CatalogFile, Origin, Server, same_name};

/// A server's identity: the catalog in which it was first seen, and the name that it had then.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServerId {
    catalog: String,
    /// In lower case, with a number if an earlier server has had it.
    name: String,
}

impl ServerId {
    /// The id of the first server that has this name in the catalog with this [`Origin::id`].
    pub fn first(catalog: &str, name: &str) -> Self {
        Self { catalog: catalog.to_owned(), name: name.to_lowercase() }
    }

    /// A name for its files.
    pub fn key(&self) -> String {
        files::digest(format!("{}\0{}", self.catalog, self.name))
    }

    pub fn first_catalog(&self) -> &str {
        &self.catalog
    }

    pub fn first_name(&self) -> &str {
        &self.name
    }
}

/// What an edit did to a server, which comparing the files could only guess.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Event {
    Added { name: String, launch: String },
    BroughtBack { id: ServerId },
    Renamed { from: String, to: String },
    Removed { name: String },
}

impl Record {
    pub(super) fn new(id: ServerId, name: &str) -> Self {
        Self {
            id,
            name: name.to_owned(),
            former_names: Vec::new(),
            launch: String::new(),
            paused: false,
            paused_in: Vec::new(),
            exempt: false,
            accepted: None,
            approvals: BTreeSet::new(),
            tokens: BTreeSet::new(),
        }
    }

    /// A record that was made from an earlier version's files has no launch yet.
    fn may_have(&self, launch: &str) -> bool {
        self.launch.is_empty() || self.launch == launch
    }

    fn rename(&mut self, name: &str) {
        let (old, new) = (self.name.to_lowercase(), name.to_lowercase());
        self.former_names.push(old);
        self.former_names.retain(|former| *former != new);
        name.clone_into(&mut self.name);
    }
}

impl Trust {
    pub fn named(&self, origin: &Origin, name: &str) -> Option<&Record> {
        self.named_in(origin.trust_key(), name)
    }

    pub(crate) fn named_in(&self, catalog: &str, name: &str) -> Option<&Record> {
        self.servers.get(catalog)?.get(&name.to_lowercase())
    }

    /// The id of the server that has this name now, or else the one that a new server would get.
    pub fn id_of(&self, origin: &Origin, name: &str) -> ServerId {
        self.named(origin, name).map_or_else(|| self.free_id(origin, name), |record| record.id.clone())
    }

    /// The id that `server` will have once it is added.
    pub fn id_once_added(&self, origin: &Origin, server: &Server) -> ServerId {
        let same = self.named(origin, &server.name).filter(|record| record.may_have(&server.launch_digest()));
        same.map_or_else(|| self.free_id(origin, &server.name), |record| record.id.clone())
    }

    fn free_id(&self, origin: &Origin, name: &str) -> ServerId {
        let here = self.servers.get(origin.trust_key()).into_iter().flat_map(BTreeMap::values);
        let removed = self.removed.iter().filter(|removed| removed.catalog == origin.trust_key());
        let earlier = here.chain(removed.map(|removed| &removed.record));
        // Sign-ins go by the first name alone, which must so be free even if the catalog has moved since.
        let is_taken = |id: &ServerId| {
            earlier.clone().any(|record| record.id.name == id.name) || self.find(id).is_some()
        };
        let (mut id, mut number) = (ServerId::first(&origin.id, name), 1);
        while is_taken(&id) {
            number += 1;
            id = ServerId::first(&origin.id, &format!("{name}#{number}"));
        }
        id
    }

    /// The record of the server with this name, which is made if there is none.
    pub fn enrol(&mut self, origin: &Origin, name: &str) -> &mut Record {
        let id = self.id_of(origin, name);
        let records = self.servers.entry(origin.trust_key().to_owned()).or_default();
        records.entry(name.to_lowercase()).or_insert_with(|| Record::new(id, name))
    }

    /// A server that had the name counts as removed.
    pub(super) fn file(&mut self, catalog: &str, record: Record) {
        let records = self.servers.entry(catalog.to_owned()).or_default();
        if let Some(displaced) = records.insert(record.name.to_lowercase(), record) {
            self.set_aside(catalog, displaced);
        }
    }

    fn take_out(&mut self, catalog: &str, name: &str) -> Option<Record> {
        self.servers.get_mut(catalog)?.remove(&name.to_lowercase())
    }

    pub(super) fn set_aside(&mut self, catalog: &str, record: Record) {
        let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        self.removed.push(Removed { catalog: catalog.to_owned(), time, record });
    }

    fn remove(&mut self, catalog: &str, name: &str) {
        if let Some(record) = self.take_out(catalog, name) {
            self.set_aside(catalog, record);
        }
    }

    /// Takes up a catalog as it is now, with whatever was added, renamed or changed by hand. Says whether
    /// anything was. A server that is merely absent may be commented out, and keeps its record.
    pub fn follow(&mut self, origin: &Origin, file: &CatalogFile) -> bool {
        let catalog = origin.trust_key();
        let known = self.servers.get(catalog).into_iter().flat_map(BTreeMap::values);
        let before: Vec<_> = known.map(|record| (record.name.clone(), record.launch.clone())).collect();
        let now = marks(file);
        let pairs = pair(&before, &now);
        let (mut changed, mut added) = (Vec::new(), Vec::new());
        for (pair, (name, launch)) in pairs.into_iter().zip(now) {
            match pair.map(|at| &before[at]) {
                Some(old) if (&old.0, &old.1) == (&name, &launch) => {}
                // All are taken out before any is filed again, since two may have swapped names.
                Some(old) => {
                    changed.extend(self.take_out(catalog, &old.0).map(|record| (record, name, launch)))
                }
                None => added.push((name, launch)),
            }
        }
        let is_different = !changed.is_empty() || !added.is_empty();
        for (mut record, name, launch) in changed {
            record.rename(&name);
            self.file(catalog, Record { launch, ..record });
        }
        for (name, launch) in added {
            self.enrol(origin, &name).launch = launch;
        }
        is_different
    }

    pub(crate) fn take(&mut self, origin: &Origin, event: &Event) {
        let catalog = origin.trust_key();
        match event {
            Event::Added { name, launch } => {
                if self.named(origin, name).is_some_and(|record| !record.may_have(launch)) {
                    self.remove(catalog, name);
                }
                // The same launch under the same name keeps its sign-in and its reviewed tools, and nothing else.
                let record = self.enrol(origin, name);
                *record = Record { launch: launch.clone(), ..Record::new(record.id.clone(), name) };
            }
            Event::BroughtBack { id } => {
                if let Some(at) = self.removed.iter().position(|removed| removed.record.id == *id) {
                    let Removed { record, .. } = self.removed.remove(at);
                    self.file(catalog, record);
                }
            }
            Event::Renamed { from, to } => {
                let Some(mut record) = self.take_out(catalog, from) else { return };
                record.rename(to);
                if let Some(acceptance) =
                    record.accepted.as_mut().filter(|known| same_name(&known.name, from))
                {
                    acceptance.name = to.to_lowercase();
                }
                self.file(catalog, record);
            }
            Event::Removed { name } => self.remove(catalog, name),
        }
    }
}

/// What a server is known by: its name, and its launch's digest.
pub(crate) type Mark = (String, String);

/// In the order of [`CatalogFile::by_name`].
pub(crate) fn marks(file: &CatalogFile) -> Vec<Mark> {
    file.by_name().into_iter().map(|server| (server.name.clone(), server.launch_digest())).collect()
}

/// For each server of `now`, the position of the same server in `before`.
pub(crate) fn pair(before: &[Mark], now: &[Mark]) -> Vec<Option<usize>> {
    let by_name: HashMap<_, _> =
        before.iter().enumerate().map(|(at, (name, _))| (name.to_lowercase(), at)).collect();
    let namesakes: Vec<_> = now.iter().map(|(name, _)| by_name.get(&name.to_lowercase()).copied()).collect();
    let unchanged =
        |(namesake, (_, launch)): (&Option<usize>, &Mark)| namesake.filter(|at| before[*at].1 == *launch);
    let mut pairs: Vec<_> = namesakes.iter().zip(now).map(unchanged).collect();
    let mut taken: BTreeSet<_> = pairs.iter().flatten().copied().collect();

    // Two accounts of one service have the same launch, and a guess could give each the other's sign-in.
    let mut by_launch = HashMap::<&str, (Vec<usize>, Vec<usize>)>::new();
    for (at, (_, launch)) in before.iter().enumerate().filter(|(at, _)| !taken.contains(at)) {
        by_launch.entry(launch).or_default().0.push(at);
    }
    for (at, (_, launch)) in now.iter().enumerate().filter(|(at, _)| pairs[*at].is_none()) {
        by_launch.entry(launch).or_default().1.push(at);
    }
    for (old, new) in by_launch.values() {
        if let (&[old], &[new]) = (&old[..], &new[..]) {
            pairs[new] = Some(old);
            taken.insert(old);
        }
    }

    for (pair, namesake) in pairs.iter_mut().zip(namesakes) {
        if pair.is_none() {
            *pair = namesake.filter(|at| taken.insert(*at));
        }
    }
    pairs
}
