//! Chooses the backups that undo one import, and leaves later imports standing.
//!
//! In a host that has had no import since, all is taken back that followed. Otherwise the host still needs Usher, so
//! each backup is cut in two: the part about that import's servers is applied, and the rest goes on waiting.

use std::collections::HashSet;

use usher_catalog::trust::ServerId;

use crate::journal::{self, Backup, Cipher, Header, Undo};
use crate::{Error, Host, Machine};

/// No file has this fingerprint, so the entries are always put among whatever else is there.
pub(super) const NO_FINGERPRINT: &str = "part";

#[derive(Default)]
pub(super) struct Choice {
    /// The oldest first.
    pub backups: Vec<Backup>,
    /// Each of them that is a part, and not stored as one yet.
    pub cuts: Vec<Cut>,
    /// The hosts that go on launching Usher.
    pub staying: Vec<&'static Host>,
    /// Those of them in which the change moved no server, each with a file that it changed.
    pub blocked: Vec<(&'static Host, Header)>,
}

pub(super) struct Cut {
    part: Backup,
    rest: Backup,
}

fn number(backup: &Backup) -> u64 {
    journal::number_of(&backup.record.file)
}

fn is_waiting(backup: &Backup) -> bool {
    backup.record.used.is_none()
}

fn moved_servers(backup: &Backup) -> Vec<ServerId> {
    let claims = backup.record.header.claims_by_name();
    backup.undo.moved.iter().filter_map(|moved| claims.get(moved.server.as_str())?.id.clone()).collect()
}

/// `change` has the numbers of the backups that the import made, and `all` the oldest first.
pub(super) fn choose(change: &[u64], hosts: &[&'static Host], all: &[Backup]) -> Choice {
    let (mut choice, since) = (Choice::default(), change.iter().copied().min().unwrap_or_default());
    // A project's catalog and the user's own do not rely on each other.
    let project = |backup: &Backup| backup.record.header.init.clone().map(|(project, _)| project);
    let of_change = all.iter().find(|backup| change.contains(&number(backup))).and_then(project);
    let mut taken = HashSet::new();
    for &host in hosts {
        let is_related = |backup: &&Backup| backup.record.header.is_for(host) && project(backup) == of_change;
        let related: Vec<_> = all.iter().filter(is_related).collect();
        let open = related.iter().copied().filter(|backup| is_waiting(backup) && number(backup) >= since);
        let is_own = |backup: &&Backup| change.contains(&backup.undo.part_of.unwrap_or(number(backup)));
        let servers: HashSet<_> = open.clone().filter(is_own).flat_map(moved_servers).collect();
        let has_later = open.clone().flat_map(moved_servers).any(|id| !servers.contains(&id));
        if !has_later || of_change.is_some() {
            let first = with_leftovers(&related, since);
            let whole = related.into_iter().filter(|it| number(it) >= first && taken.insert(number(it)));
            choice.backups.extend(whole.cloned());
            continue;
        }
        choice.staying.push(host);
        let Some(first) = open.clone().find(is_own) else { continue };
        if servers.is_empty() {
            choice.blocked.push((host, first.record.header.clone()));
        }
        for backup in open.filter(|backup| taken.insert(number(backup))) {
            if is_own(&backup) && backup.undo.part_of.is_some() {
                choice.backups.push(backup.clone());
            } else if let Some(cut) = Cut::of(backup, &servers, number(first)) {
                choice.backups.push(cut.part.clone());
                choice.cuts.push(cut);
            }
        }
    }
    choice.backups.sort_by_key(number);
    choice
}

/// Where to start, so that what earlier undos left for this import's sake goes with it.
fn with_leftovers(related: &[&Backup], since: u64) -> u64 {
    let waiting = || related.iter().filter(|backup| is_waiting(backup) && number(backup) < since);
    let is_left_over = |first: &u64| {
        waiting().any(|backup| number(backup) == *first)
            && waiting().all(|backup| number(backup) < *first || backup.undo.moved.is_empty())
    };
    related.iter().filter_map(|backup| backup.undo.part_of).filter(is_left_over).min().unwrap_or(since)
}

impl Cut {
    /// `None` if the backup has nothing about these servers.
    fn of(backup: &Backup, servers: &HashSet<ServerId>, part_of: u64) -> Option<Self> {
        let has = |id: &Option<ServerId>| id.as_ref().is_some_and(|id| servers.contains(id));
        let (mut part, mut rest) = (backup.clone(), backup.clone());
        let (header, undo) = (&mut rest.record.header, &mut rest.undo);
        let claims: Vec<_> = header.claims.extract_if(.., |claim| has(&claim.id)).collect();
        let own_entries: Vec<_> = header.own_entries.extract_if(.., |(id, _)| servers.contains(id)).collect();
        if claims.is_empty() && own_entries.is_empty() {
            return None;
        }
        undo.after = NO_FINGERPRINT.to_owned();
        part.undo = Undo {
            existed: true,
            after: undo.after.clone(),
            moved: undo
                .moved
                .extract_if(.., |it| claims.iter().any(|claim| claim.server == it.server))
                .collect(),
            entries: undo.entries.extract_if(.., |entry| has(&entry.server)).collect(),
            lifted: undo.lifted.extract_if(.., |(id, _)| servers.contains(id)).collect(),
            projects: undo.projects.clone(),
            has_stamps: undo.has_stamps,
            part_of: Some(part_of),
            ..Undo::default()
        };
        (part.record.header.claims, part.record.header.own_entries) = (claims, own_entries);
        Some(Self { part, rest })
    }

    /// The part comes first, so that a kill leaves its entries in two backups and never in none.
    pub fn store(&self, machine: &Machine, cipher: &Cipher) -> Result<(), Error> {
        let Backup { record, undo, .. } = &self.part;
        cipher.save(machine, &record.header, undo, &[])?;
        cipher.rewrite(&self.rest)
    }
}
