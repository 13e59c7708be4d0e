//! Chooses the backups that a restore applies, and works out each file's new content.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use usher_home::files::{canonical, link_chain};
use usher_secrets::Store;

use super::rewind::{Rewind, Unapplied};
use super::tokens::Tokens;
use super::undoing::{self, Choice, Cut};
use super::{RestorePlan, RestoreRequest, offer, projects};
use crate::files::{self, fingerprint};
use crate::journal::{self, Backup, Cipher, Header};
use crate::{Error, Host, Machine};

#[derive(Default)]
pub(super) struct Prepared {
    pub report: RestorePlan,
    /// In the order of writing: servers go back before the relay goes, and a project's catalog goes last.
    pub rewinds: Vec<Rewind>,
    pub unapplied: Vec<Unapplied>,
    /// The backups for folders that the user says are gone.
    pub given_up: Vec<Backup>,
    pub all: Vec<Backup>,
    /// To be stored before any rewind is applied.
    pub cuts: Vec<Cut>,
    pub cipher: Option<Cipher>,
}

pub(super) struct Planner<'a> {
    pub machine: &'a Machine,
    pub request: &'a RestoreRequest,
    pub cipher: &'a Cipher,
    pub tokens: Tokens<'a>,
    pub report: &'a mut RestorePlan,
    preview: Option<&'a RestorePlan>,
}

pub(super) fn prepare(
    machine: &Machine,
    store: &Store,
    request: &RestoreRequest,
    preview: Option<&RestorePlan>,
) -> Result<Prepared, Error> {
    let hosts = Host::select(&request.hosts)?;
    let is_chosen = |header: &Header| hosts.iter().any(|host| header.is_for(host));
    let mut prepared = Prepared::default();
    let Prepared { report, rewinds, unapplied, given_up, all, cuts, cipher } = &mut prepared;
    report.plan.catalog = machine.usher_home.catalog();
    let mut records = Vec::new();
    for record in journal::list_all(&machine.usher_home) {
        match record {
            Ok(record) => records.push(record),
            Err((file, error)) => report.plan.add_problem(&file, error),
        }
    }
    if records.iter().any(|record| is_chosen(&record.header)) {
        *cipher = Cipher::load(store)?;
    }
    let opened = match &cipher {
        Some(cipher) => cipher.open_all(machine),
        None => records.into_iter().map(Err).collect(),
    };
    for backup in opened {
        match backup {
            Ok(backup) => all.push(backup),
            Err(record) if record.used.is_none() && is_chosen(&record.header) => {
                report.plan.add_problem(&record.header.path, Error::Backup { path: record.file });
                unapplied.push(Unapplied { header: record.header, has_relay: false });
            }
            Err(_) => {}
        }
    }
    let Some(cipher) = cipher.as_ref() else { return offer::check_names(request, &[]).map(|()| prepared) };
    report.moved = projects::follow(machine, request, all, &is_chosen)?;

    let mut by_file = IndexMap::<PathBuf, Vec<Backup>>::new();
    let choice = if request.change.is_empty() {
        let backups = all.iter().filter(|backup| is_chosen(&backup.record.header)).cloned().collect();
        Choice { backups, ..Choice::default() }
    } else {
        undoing::choose(&request.change, &hosts, all)
    };
    *cuts = choice.cuts;
    for (host, header) in choice.blocked {
        report.plan.add_problem(&header.path, Error::LaterImport { host: host.name });
    }
    for backup in choice.backups {
        by_file.entry(canonical(&backup.record.header.path)).or_default().push(backup);
    }
    for damaged in unapplied.iter() {
        by_file.shift_remove(&canonical(&damaged.header.path));
    }
    let tokens = Tokens::new(machine, store);
    let mut planner = Planner { machine, request, cipher, tokens, report, preview };
    for mut backups in by_file.into_values() {
        backups.reverse();
        let (mut waiting, mut used): (Vec<_>, Vec<_>) =
            backups.into_iter().partition(|backup| backup.record.used.is_none());
        let elsewhere: Vec<_> = waiting.extract_if(.., |backup| planner.is_elsewhere(backup)).collect();
        used.retain(|backup| elsewhere.is_empty() && !planner.is_elsewhere(backup));
        unapplied
            .extend(elsewhere.into_iter().map(|it| Unapplied { header: it.record.header, has_relay: true }));
        let Some(newest) = waiting.first().or(used.first()) else { continue };
        let (header, is_waiting) = (newest.record.header.clone(), !waiting.is_empty());
        let has_relay = waiting.iter().any(|backup| backup.undo.relay.is_some());
        // One that only followed the catalog does not say whose file it is.
        let newest = waiting.iter().find(|backup| backup.project().is_some()).unwrap_or(newest);
        if let Some((folder, error)) = planner.out_of_reach(newest) {
            let is_project = newest.project().is_some_and(|project| project == folder);
            let was_only_ours = waiting.iter().all(|it| !it.undo.existed && it.undo.moved.is_empty());
            let is_gone = request.gone.iter().any(|gone| canonical(&folder).starts_with(canonical(gone)));
            if is_waiting && (is_gone || (was_only_ours && !is_project)) {
                planner.give_up(&header, &waiting);
                given_up.extend(waiting);
            } else if is_waiting {
                if !folder.exists() {
                    planner.report.add_missing(&folder, is_project);
                }
                planner.report.plan.add_problem(&header.path, error);
                unapplied.push(Unapplied { header, has_relay });
            }
            continue;
        }
        match planner.read(&header.path).and_then(|found| planner.rewind(&header, found, waiting, &used)) {
            Ok(rewind) => rewinds.push(rewind),
            // A file that was restored once may hold anything by now.
            Err(Error::Syntax { .. }) if !is_waiting => {}
            Err(error) => {
                if matches!(error, Error::Tracked { .. }) {
                    planner.report.tracked.push(header.path.clone());
                }
                planner.report.plan.add_problem(&header.path, error);
                unapplied.push(Unapplied { header, has_relay });
            }
        }
    }
    rewinds.sort_by_key(|rewind| (rewind.is_catalog(), rewind.had_relay));
    for rewind in std::mem::take(rewinds) {
        if rewind.content != rewind.found && unapplied.iter().any(|other| rewind.serves(other)) {
            let path = &rewind.header.path;
            planner.report.plan.add_problem(path, Error::StillServing { path: path.clone() });
            unapplied.push(rewind.give_up());
        } else {
            rewinds.push(rewind);
        }
    }
    planner.offer_servers(rewinds, all, &choice.staying)?;
    for rewind in rewinds.iter() {
        rewind.show(&mut planner.report.plan);
    }
    Ok(prepared)
}

impl Planner<'_> {
    fn is_elsewhere(&self, backup: &Backup) -> bool {
        let is_named = |project: &Path| {
            let moved = self.request.moved.iter().map(|moved| &moved.to);
            moved.chain(&self.request.gone).any(|named| project.starts_with(canonical(named)))
        };
        backup.record.header.init.as_ref().is_some_and(|(project, _)| {
            !self.request.all_projects && !self.machine.folder.starts_with(project) && !is_named(project)
        })
    }

    /// The folder that keeps a backup from being applied, if one does: it is missing, or another home's.
    fn out_of_reach(&self, backup: &Backup) -> Option<(PathBuf, Error)> {
        let path = &backup.record.header.path;
        let target = canonical(&link_chain(path).pop()?);
        if let Some(former) = backup.former_home.as_deref().map(canonical).filter(|former| former.is_dir()) {
            let here = canonical(&self.machine.user_home);
            let is_theirs = target.starts_with(&former);
            let is_ours = target.starts_with(&here) && !(is_theirs && former.starts_with(&here));
            let usher = self.machine.usher_home.path().strip_prefix(&self.machine.user_home);
            if !is_ours && (is_theirs || usher.is_ok_and(|below| former.join(below).is_dir())) {
                return Some((target, Error::OtherHome { path: path.clone(), home: former }));
            }
        }
        if let Some(project) = backup.project().filter(|project| !project.is_dir()) {
            return Some((project.to_owned(), Error::ProjectMissing { folder: project.to_owned() }));
        }
        let folder = target.ancestors().skip(1).take_while(|folder| !folder.exists()).last()?;
        // What `init` made is deleted with its folders, so a restore that is cut short leaves them missing.
        let was_made = backup.record.header.init.is_some() && !backup.undo.existed;
        (!was_made)
            .then(|| (folder.to_owned(), Error::Away { path: path.clone(), folder: folder.to_owned() }))
    }

    fn read(&mut self, path: &Path) -> Result<Option<Vec<u8>>, Error> {
        let found = files::read(path)?;
        let now = fingerprint(found.as_deref());
        if self.preview.is_some_and(|preview| preview.plan.read.get(path) != Some(&now)) {
            return Err(Error::Changed { path: path.to_owned() });
        }
        self.report.plan.read.insert(path.to_owned(), now);
        Ok(found)
    }

    fn give_up(&mut self, header: &Header, backups: &[Backup]) {
        let plan = &mut self.report.plan;
        if let Some(host) = Host::of_id(&header.host) {
            plan.add_host(host, crate::Mode::Meta);
        }
        if backups.iter().any(|backup| !backup.record.header.claims.is_empty()) {
            let path = header.path.display();
            plan.notes.push(format!("{path} is not restored, so its servers stay in the catalog."));
        }
    }
}
