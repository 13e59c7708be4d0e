//! Finds the projects that have been renamed or moved since their servers were imported.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use usher_home::files::canonical;
use usher_os::folder_stamp;
use usher_secrets::Store;
use walkdir::WalkDir;

use super::planner::Planner;
use super::rewind::Rewind;
use super::{MovedFolder, RestoreRequest};
use crate::document::{Document, Edit, member};
use crate::journal::{Backup, Cipher, Header, Moved, Undo};
use crate::{Error, Machine, files};

/// How far below what is left of a project's old path it is looked for, and among how many names.
const SEARCH_DEPTH: usize = 2;
const SEARCH_LIMIT: usize = 20_000;

/// Each missing project that waiting backups name, with the place where it is now if that can be told.
pub fn backup_projects(
    machine: &Machine,
    store: &Store,
) -> Result<BTreeMap<PathBuf, Option<PathBuf>>, Error> {
    if crate::journal::waiting(&machine.usher_home).is_empty() {
        return Ok(BTreeMap::new());
    }
    let opened = Cipher::load(store)?.map(|cipher| cipher.open_all(machine)).unwrap_or_default();
    Ok(find_missing(machine, &opened.iter().flatten().collect::<Vec<_>>()))
}

/// Makes the backups follow the projects that the user pointed to or that are found. Returns those.
pub(super) fn follow(
    machine: &Machine,
    request: &RestoreRequest,
    backups: &mut [Backup],
    is_chosen: &dyn Fn(&Header) -> bool,
) -> Result<Vec<MovedFolder>, Error> {
    let mut followed = Vec::new();
    let mut follow = |backups: &mut [Backup], from: PathBuf, to: PathBuf| {
        let mut is_named = false;
        for backup in backups {
            is_named |= backup.follow_project(&from, &to);
        }
        followed.extend(is_named.then_some(MovedFolder { from, to }));
        is_named
    };
    for MovedFolder { from, to } in &request.moved {
        if !to.is_dir() {
            return Err(Error::Missing { path: to.clone() });
        }
        if !follow(backups, canonical(from), canonical(to)) {
            return Err(Error::NoBackupOf { folder: from.clone() });
        }
    }
    let chosen: Vec<_> = backups.iter().filter(|backup| is_chosen(&backup.record.header)).collect();
    for (from, to) in find_missing(machine, &chosen) {
        if let Some(to) = to {
            follow(backups, from, to);
        }
    }
    Ok(followed)
}

fn find_missing(machine: &Machine, backups: &[&Backup]) -> BTreeMap<PathBuf, Option<PathBuf>> {
    let mut missing = BTreeMap::<PathBuf, Vec<&Backup>>::new();
    for backup in backups.iter().filter(|backup| backup.record.used.is_none()) {
        let stamped = backup.undo.projects.iter().map(|(project, _)| project.as_path());
        for project in stamped.chain(backup.project()).filter(|project| !project.is_dir()) {
            missing.entry(project.to_owned()).or_default().push(backup);
        }
    }
    let places = places_near(machine, missing.keys(), backups);
    let stamps: BTreeMap<_, _> =
        places.iter().filter_map(|place| Some((folder_stamp(place)?, place))).collect();
    let find = |project: &Path, backups: &[&Backup]| {
        let stamped = backups.iter().flat_map(|backup| &backup.undo.projects);
        let mut own = stamped.filter(|(folder, stamp)| folder == project && !stamp.is_empty());
        if let Some(place) = own.find_map(|(_, stamp)| stamps.get(stamp)) {
            return Some(PathBuf::clone(place));
        }
        // The relay that an import puts into a project's file has the project's path in it.
        let is_as_written = |place: &Path, backup: &Backup| {
            let Ok(below) = backup.record.header.path.strip_prefix(project) else { return false };
            backup.record.header.init.is_none()
                && backup.undo.relay.is_some()
                && files::read(&place.join(below))
                    .is_ok_and(|bytes| files::fingerprint(bytes.as_deref()) == backup.undo.after)
        };
        let mut same =
            places.iter().filter(|place| backups.iter().any(|backup| is_as_written(place, backup)));
        same.next().filter(|_| same.next().is_none()).cloned()
    };
    missing.into_iter().map(|(project, backups)| (project.clone(), find(&project, &backups))).collect()
}

/// The project in hand, those that Claude Code knows, and the folders around the missing ones.
fn places_near<'a>(
    machine: &Machine,
    missing: impl Iterator<Item = &'a PathBuf>,
    backups: &[&Backup],
) -> BTreeSet<PathBuf> {
    let left: BTreeSet<_> =
        missing.filter_map(|project| project.ancestors().find(|it| it.is_dir())).collect();
    if left.is_empty() {
        return BTreeSet::new();
    }
    let mut places = BTreeSet::from_iter(machine.project_folders());
    let with_projects = backups.iter().filter(|it| it.undo.moved.iter().any(|it| it.project_key().is_some()));
    for path in with_projects.map(|backup| &backup.record.header.path).collect::<BTreeSet<_>>() {
        if let Ok(file) = Document::parse(path, &files::read(path).ok().flatten().unwrap_or_default()) {
            let known = file.value["projects"].as_object().into_iter().flatten();
            places.extend(known.map(|(folder, _)| canonical(Path::new(folder))));
        }
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let below = |folder| WalkDir::new(folder).max_depth(SEARCH_DEPTH).into_iter().filter_entry(is_visible);
    let around = left.into_iter().filter(|folder| folder.parent().is_some()).flat_map(below);
    let folders = around.take(SEARCH_LIMIT).flatten().filter(|entry| entry.file_type().is_dir());
    places.extend(folders.map(walkdir::DirEntry::into_path));
    places
}

/// Files Claude Code's entries under the folder that their project is in now. Returns the edits that take
/// out the copies which an earlier restore left under the old one.
pub(super) fn refile(document: &Document, entries: &mut [Moved]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for moved in entries {
        let Some(new) = moved.new_project_key() else { continue };
        let is_known = document.value["projects"].get(&new).is_some_and(Value::is_object);
        if !moved.follows_project && !is_known {
            continue;
        }
        if member(&document.value, &moved.at, &moved.member.name) == Some(&moved.member.value) {
            edits.push(Edit {
                at: moved.at.clone(),
                remove: [moved.member.name.clone()].into(),
                ..Edit::default()
            });
        }
        moved.at[1] = new;
    }
    edits
}

impl Planner<'_> {
    /// Reports the missing projects that Claude Code had servers for. Their entries go back all the same,
    /// so that one deleted project does not hold up the whole file.
    pub fn ask_for_projects(&mut self, rewind: &mut Rewind, backup: &Backup) {
        for moved in backup.undo.moved.iter().filter(|moved| moved.project_key().is_some()) {
            let Some(project) = moved.project.as_ref().filter(|project| !project.is_dir()) else { continue };
            let is_gone = self.request.gone.iter().any(|gone| project.starts_with(canonical(gone)));
            if is_gone || backup.record.used.is_some() {
                continue;
            }
            if backup.undo.projects.iter().any(|(known, _)| known == project) {
                self.report.add_missing(project, true);
                self.report.plan.add_problem(project, Error::ProjectMissing { folder: project.clone() });
                rewind.homeless.insert(project.clone());
                rewind.stranded.push(moved.server.clone());
            } else if !backup.undo.has_stamps {
                // Usher 0.1.0 did not record whether it was there at the import.
                self.report.add_missing(project, true);
            }
        }
    }
}

/// What is left to do of an applied backup once these projects are found.
pub(super) fn homeless_part(backup: &Backup, homeless: &BTreeSet<PathBuf>) -> Option<Backup> {
    let mut part = backup.clone();
    let Undo { mut moved, projects, .. } = part.undo;
    moved.retain(|moved| moved.project.as_ref().is_some_and(|project| homeless.contains(project)));
    if moved.is_empty() || backup.record.used.is_some() {
        return None;
    }
    part.record.header.claims.retain(|claim| moved.iter().any(|moved| moved.server == claim.server));
    let after = super::undoing::NO_FINGERPRINT.to_owned();
    part.undo = Undo { existed: true, after, moved, projects, has_stamps: true, ..Undo::default() };
    Some(part)
}
