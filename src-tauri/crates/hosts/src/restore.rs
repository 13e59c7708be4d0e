//! Undoes imports: the same bytes if a file is untouched, and otherwise its servers among the later edits.
//!
//! A backup waits until it has been applied, however often a restore fails. It is then kept as used, and is
//! applied again if its file turns up launching the relay once more. Hosts' files are written before the
//! catalog gives anything up, so a restore that is cut short loses nothing.

mod host_entry;
mod offer;
mod planner;
mod projects;
mod relays;
mod release;
mod remaining;
mod report;
mod rewind;
mod steps;
mod tokens;
mod undoing;

use std::fs;

use usher_secrets::Store;

use self::planner::{Prepared, prepare};
pub use self::projects::backup_projects;
pub(crate) use self::release::withdraw;
use self::release::{forget_project_secrets, release};
pub use self::report::{Dependence, MissingFolder, MovedFolder, Offer, RestorePlan, RestoreRequest};
use self::rewind::Rewind;
use crate::apply::{mark_running, one_at_a_time, replace};
use crate::journal::{self, Backup, Cipher};
use crate::{Error, Machine, Step, running};

pub fn plan_restore(
    machine: &Machine,
    store: &Store,
    request: &RestoreRequest,
) -> Result<RestorePlan, Error> {
    let Prepared { mut report, rewinds, unapplied, .. } = prepare(machine, store, request, None)?;
    if !request.while_running {
        report.plan.quit_first = running::to_quit(machine, &report.plan);
    }
    report.still_needed = remaining::find(machine, request, &rewinds, &unapplied)?;
    Ok(report)
}

/// Does what `preview` showed, and returns what was done.
pub fn apply_restore(
    machine: &Machine,
    store: &Store,
    request: &RestoreRequest,
    preview: &RestorePlan,
    progress: &mut dyn FnMut(Step),
) -> Result<RestorePlan, Error> {
    let _turn = one_at_a_time(machine)?;
    let mut prepared = prepare(machine, store, request, Some(preview))?;
    if let Some(cipher) = prepared.cipher.as_ref().filter(|_| !prepared.cuts.is_empty()) {
        prepared.cuts.iter().try_for_each(|cut| cut.store(machine, cipher))?;
        prepared = prepare(machine, store, request, Some(preview))?;
    }
    let Prepared { mut report, rewinds, mut unapplied, given_up, all, cipher, .. } = prepared;
    let held = if request.while_running { Vec::new() } else { running::held_files(machine, &report.plan) };
    let mut done = Vec::new();
    for rewind in rewinds {
        let path = &rewind.header.path;
        progress(Step::File(path.clone()));
        let outcome = if rewind.content == rewind.found {
            Ok(())
        } else if let Some((_, host)) = held.iter().find(|(file, _)| file == path) {
            Err(Error::Running { path: path.clone(), host })
        } else if unapplied.iter().any(|other| rewind.serves(other)) {
            Err(Error::StillServing { path: path.clone() })
        } else {
            replace(machine, &rewind.header.host, path, rewind.found.as_deref(), rewind.content.as_deref())
        };
        match outcome {
            Ok(()) => {
                for folder in &rewind.new_folders {
                    let _ = fs::remove_dir(folder);
                }
                done.push(rewind);
            }
            Err(error) => {
                report.leave_alone(path, &error);
                unapplied.push(rewind.give_up());
            }
        }
    }
    if let Some(cipher) = &cipher {
        for rewind in &done {
            rewind.keep_for_later(machine, cipher)?;
        }
    }
    progress(Step::Catalog);
    let stranded: Vec<_> = done.iter().flat_map(|rewind| rewind.stranded.clone()).collect();
    let applied: Vec<_> = done.iter().flat_map(|rewind| &rewind.backups).collect();
    let waiting: Vec<_> = applied.iter().copied().filter(|backup| backup.record.used.is_none()).collect();
    // The hosts are whole again, so a catalog that cannot be tidied is no reason to keep their records.
    report.plan.notes.extend(release(machine, store, &waiting, &all, &stranded).unwrap_or_else(|error| {
        vec![format!("The restored servers, or their secrets, also stay in the catalog: {error}")]
    }));
    for rewind in &done {
        forget_project_secrets(store, rewind)?;
    }

    for backup in applied.into_iter().chain(&given_up) {
        progress(Step::Backup(backup.record.header.path.clone()));
        journal::mark_used(&machine.usher_home, &backup.record.file)?;
    }
    report.still_needed = remaining::find(machine, request, &done, &unapplied)?;
    mark_running(machine, &mut report.plan);
    Ok(report)
}

impl Rewind {
    /// Stores what a later restore needs: the tokens that this one gave out, the folders that it found, and
    /// a backup of its own for the entries whose project is still to be found.
    fn keep_for_later(&self, machine: &Machine, cipher: &Cipher) -> Result<(), Error> {
        for backup in &self.backups {
            let has_news = |moved: &journal::Moved| moved.follows_project || !moved.renewed.is_empty();
            if backup.undo.moved.iter().any(has_news) || !backup.former_catalogs.is_empty() {
                cipher.rewrite(backup)?;
            }
            if let Some(Backup { record, undo, .. }) = projects::homeless_part(backup, &self.homeless) {
                cipher.save(machine, &record.header, &undo, &[])?;
            }
        }
        Ok(())
    }
}
