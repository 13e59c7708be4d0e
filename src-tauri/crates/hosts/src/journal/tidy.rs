//! Clears away what imports and restores leave behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use usher_home::files::link_chain;

use super::{discard, folder, list_all, now};
use crate::Machine;
use crate::apply::one_at_a_time;

/// How long a restore can be repeated.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// Deletes backups that were used over 30 days ago, and the drafts that a killed run left beside hosts'
/// files, which may hold tokens. What cannot be deleted now stops nothing, and is tried again next time.
pub fn tidy(machine: &Machine) {
    let home = &machine.usher_home;
    if !folder(home).is_dir() {
        return;
    }
    // No draft is in use while this is held.
    let Ok(_turn) = one_at_a_time(machine) else { return };
    let mut folders = BTreeSet::from([folder(home)]);
    for record in list_all(home).into_iter().flatten() {
        // A backup is written before its file is, so it names every place where a draft can be.
        let is_here = record.header.home.as_ref().is_none_or(|written_in| *written_in == machine.user_home);
        if is_here && !usher_catalog::is_wsl_host(&record.header.host) {
            let target = link_chain(&record.header.path).pop();
            folders.extend(target.as_deref().and_then(Path::parent).map(Path::to_owned));
        }
        if record.used.is_some_and(|used| now().saturating_sub(used) > KEPT) {
            let _ = discard(&record.file);
        }
    }
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        if usher_os::is_draft(&entry.file_name()) && entry.file_type().is_ok_and(|kind| kind.is_file()) {
            let _ = discard(&entry.path());
        }
    }
}
