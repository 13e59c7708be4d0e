//! All that the user has decided about each server outside its catalog entry: whether it is paused, which
//! launch of it was accepted, which questions were answered with "always", and which tokens may reach it.
//!
//! It is filed by [`ServerId`], as are the reviewed tools and the sign-in, so it follows a server through a rename,
//! a new launch and a moved home, and passes to no other server.

mod identity;
mod local_pauses;
mod migration;
mod tokens;
mod transfer;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use usher_home::{Error, Home, Stored, files, stored};

pub(crate) use self::identity::Event;
pub use self::identity::ServerId;
pub use self::tokens::{Token, unguessable};
use crate::origin::USER;
use crate::{Entry, Origin, Override, Place, Proposal, Rule};
use usher_home::switches::Switches;

const VERSION: u64 = 1;

/// By the [`Origin::trust_key`] of a catalog, and then by lower-case name.
type Filing<T> = BTreeMap<String, BTreeMap<String, T>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Trust {
    all_paused: bool,
    servers: Filing<Record>,
    /// The oldest first. Until they are pruned, an undo can bring them back, and no other server gets their ids.
    removed: Vec<Removed>,
    /// The accepted launches of skill sources and worlds.
    places: Filing<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tokens: Vec<Token>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Removed {
    catalog: String,
    /// In seconds since 1970.
    time: u64,
    record: Record,
}

/// One server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub id: ServerId,

    /// As the catalog spells it now.
    pub name: String,
    /// In lower case, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_names: Vec<String>,
    /// The digest of its launch when it was last seen, by which it is known under another name.
    launch: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// The hosts and projects in which it is paused apart from that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paused_in: Vec<Place>,
    /// Resumed alone while all are paused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    exempt: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    accepted: Option<Acceptance>,
    /// The tools and rules of its [`Approval`]s.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub approvals: BTreeSet<(String, String)>,
    /// The names of the [`Token`]s that may reach it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tokens: BTreeSet<String>,
}

/// A launch from a catalog that other people can change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Acceptance {
    /// In lower case. Under another name it could take the calls that are meant for one of the user's own.
    name: String,
    launch: String,
    /// The variables that it keeps to itself, even while a change is held.
    pub private_env: Vec<String>,
    /// What the user's hosts had refused or confirmed, which its catalog cannot lift.
    pub rules: Vec<Override>,
}

/// Leave to call one tool without being asked by one rule. A new or reworded rule asks again.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Approval {
    pub server: ServerId,
    pub tool: String,
    pub rule: String,
}

impl Record {
    /// Whether the server has this name, or had it.
    pub fn answers_to(&self, name: &str) -> bool {
        crate::same_name(&self.name, name) || self.former_names.contains(&name.to_lowercase())
    }
}

impl Approval {
    pub fn new(entry: &Entry, tool: &str, rule: &Rule) -> Self {
        Self::labelled(entry, tool, &rule.label)
    }

    pub fn labelled(entry: &Entry, tool: &str, rule: &str) -> Self {
        Self { server: entry.id.clone(), tool: tool.to_owned(), rule: rule.to_owned() }
    }
}

impl Trust {
    pub fn load(home: &Home) -> Result<Self, Error> {
        stored::read(&home.trust(), VERSION)?.map_or_else(|| migration::read(home), Ok)
    }

    /// Changes the store, with other writers locked out. Running relays see the change at once.
    pub fn update<T>(home: &Home, change: impl FnOnce(&mut Self) -> T) -> Result<T, Error> {
        let _lock = files::lock(home, &home.trust())?;
        let before = Self::load(home)?;
        let mut after = before.clone();
        let outcome = change(&mut after);
        after.save(home, &before)?;
        Ok(outcome)
    }

    /// The caller holds the lock.
    pub(crate) fn save(&self, home: &Home, before: &Self) -> Result<(), Error> {
        let is_first = !home.trust().exists();
        if self == before && !is_first {
            return Ok(());
        }
        stored::write(&home.trust(), VERSION, self)?;
        if is_first {
            migration::finish(home);
        }
        let pauses = (self.all_paused, self.names_unlike_the_rest());
        if pauses != (before.all_paused, before.names_unlike_the_rest()) {
            let copied =
                Switches::update(home, |switches| (switches.all_paused, switches.exceptions) = pauses);
            copied.unwrap_or_else(|error| tracing::warn!("{error}"));
        }
        Ok(())
    }

    fn names_unlike_the_rest(&self) -> BTreeSet<String> {
        let unlike = self.records().filter(|record| self.pauses(record) != self.all_paused);
        unlike.map(|record| record.name.to_lowercase()).collect()
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.servers.values().flat_map(BTreeMap::values)
    }

    pub fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.servers.values_mut().flat_map(BTreeMap::values_mut)
    }

    /// A server, and the [`Origin::trust_key`] of the catalog that it is in now. `None` once it is removed.
    pub fn find(&self, id: &ServerId) -> Option<(&str, &Record)> {
        self.servers.iter().find_map(|(catalog, records)| {
            Some((&**catalog, records.values().find(|record| record.id == *id)?))
        })
    }

    /// The server of this name that was removed last.
    pub fn last_removed(&self, origin: &Origin, name: &str) -> Option<&Record> {
        let is_it = |gone: &&Removed| gone.catalog == origin.trust_key() && gone.record.answers_to(name);
        self.removed.iter().rfind(is_it).map(|gone| &gone.record)
    }

    pub fn record(&self, id: &ServerId) -> Option<&Record> {
        self.find(id).map(|(_, record)| record)
    }

    pub fn all_paused(&self) -> bool {
        self.all_paused
    }

    fn pauses(&self, record: &Record) -> bool {
        record.paused || (self.all_paused && !record.exempt)
    }

    /// The user's pause of a name also holds for a project's or a team's server that takes it.
    pub fn is_paused(&self, origin: &Origin, name: &str) -> bool {
        let own = self.named_in(USER, name).filter(|_| origin.is_shared());
        self.named(origin, name).map_or(self.all_paused, |record| self.pauses(record))
            || own.is_some_and(|own| own.paused)
    }

    pub fn set_paused(&mut self, origin: &Origin, name: &str, paused: bool) {
        let exempt = self.all_paused && !paused;
        let record = self.enrol(origin, name);
        (record.paused, record.exempt) = (paused, exempt);
    }

    /// Resuming after all were paused brings back the pauses from before. Resuming again lifts those too.
    pub fn set_all_paused(&mut self, paused: bool) {
        let keeps_pauses = paused || self.all_paused;
        self.all_paused = paused;
        for record in self.records_mut() {
            record.paused &= keeps_pauses;
            record.paused_in.retain(|_| keeps_pauses);
            record.exempt = false;
        }
    }

    pub fn approves(&self, Approval { server, tool, rule }: &Approval) -> bool {
        self.record(server).is_some_and(|record| record.approvals.contains(&(tool.clone(), rule.clone())))
    }

    /// An answer about a server that has been removed meanwhile is dropped.
    pub fn approve(&mut self, approvals: impl IntoIterator<Item = Approval>) {
        for Approval { server, tool, rule } in approvals {
            if let Some(record) = self.records_mut().find(|record| record.id == server) {
                record.approvals.insert((tool, rule));
            }
        }
    }

    /// The shared catalogs in which something has been accepted, by [`Origin::id`].
    pub fn shared_catalogs(&self) -> BTreeSet<&str> {
        let live = self
            .servers
            .iter()
            .flat_map(|(catalog, records)| records.values().map(move |record| (catalog, record)));
        let removed = self.removed.iter().map(|removed| (&removed.catalog, &removed.record));
        let of_servers = live.chain(removed).filter(|(_, record)| record.accepted.is_some());
        of_servers.map(|(catalog, _)| catalog).chain(self.places.keys()).map(String::as_str).collect()
    }

    /// Whether any catalog but the user's own has had a server of this name.
    pub fn is_shared_name(&self, name: &str) -> bool {
        self.servers
            .iter()
            .any(|(catalog, records)| catalog != USER && records.contains_key(&name.to_lowercase()))
    }

    pub(crate) fn acceptance(&self, origin: &Origin, name: &str) -> Option<&Acceptance> {
        self.named(origin, name)?.accepted.as_ref()
    }

    /// The name and the digest of the launch that was last accepted for the same thing.
    fn accepted(&self, origin: &Origin, proposal: &Proposal) -> Option<(String, &str)> {
        if proposal.is_server {
            let acceptance = self.acceptance(origin, &proposal.name)?;
            return Some((acceptance.name.clone(), &acceptance.launch));
        }
        let name = proposal.name.to_lowercase();
        let launch = self.places.get(origin.trust_key())?.get(&name)?;
        Some((name, launch))
    }

    pub fn accepts(&self, origin: &Origin, proposal: &Proposal) -> bool {
        self.accepted(origin, proposal) == Some((proposal.name.to_lowercase(), &proposal.spec.digest()))
    }

    /// Whether this or an earlier launch of it was accepted.
    pub fn has_accepted_any(&self, origin: &Origin, proposal: &Proposal) -> bool {
        self.accepted(origin, proposal).is_some()
    }

    /// `rules` replace those that were kept with an earlier acceptance.
    pub fn accept(&mut self, origin: &Origin, proposal: &Proposal, rules: Option<Vec<Override>>) {
        let (name, launch) = (proposal.name.to_lowercase(), proposal.spec.digest());
        if !proposal.is_server {
            self.places.entry(origin.trust_key().to_owned()).or_default().insert(name, launch);
            return;
        }
        let record = self.enrol(origin, &proposal.name);
        let rules = rules.or_else(|| Some(record.accepted.take()?.rules)).unwrap_or_default();
        record.launch = crate::LaunchSpec { tree: None, ..proposal.spec.clone() }.digest();
        record.accepted =
            Some(Acceptance { name, launch, private_env: proposal.spec.private_env.clone(), rules });
    }

    /// For a catalog that the user has left.
    pub fn forget_catalog(&mut self, origin: &Origin) {
        self.places.remove(origin.trust_key());
        self.servers.remove(origin.trust_key());
    }

    /// Forgets the servers that were removed before this time, in seconds since 1970, and gives them.
    pub fn prune(&mut self, before: u64) -> Vec<ServerId> {
        self.removed
            .extract_if(.., |removed| removed.time < before)
            .map(|removed| removed.record.id)
            .collect()
    }
}

#[cfg(test)]
mod tests;
