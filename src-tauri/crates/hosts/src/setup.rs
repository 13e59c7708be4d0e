//! What a host's files say of how it is connected.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use usher_catalog::trust::ServerId;

use crate::entry::command_line;
use crate::files::Files;
use crate::journal::{self, Record};
use crate::placement::Wish;
use crate::sources::{Entry, Source, entries};
use crate::{Host, Mode, own_entry, relay};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Setup {
    pub mode: Mode,
    /// False where the mode is only what Usher 0.1.0 gave every host.
    pub is_chosen: bool,
}

/// Which catalog an entry serves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Serves {
    User,
    Project,
}

impl Serves {
    fn covers(self, source: &Source, entry: &Value) -> bool {
        let has = |flag| relay::flag(entry, flag).is_some();
        // `init` names the program without a path, for every teammate, also where it makes no catalog.
        let is_for_teammates =
            source.project.is_some() && command_line(entry).first().is_some_and(|it| it == relay::NAME);
        !has("--config") && (has(relay::PROJECT_CATALOG) || is_for_teammates) == (self == Self::Project)
    }
}

/// The entries of a file that each launch one server, with that server's name.
pub fn own_entries(files: &mut Files, source: &Source, serves: Serves) -> Vec<(Entry, String)> {
    let Ok(loaded) = files.load(&source.path) else { return Vec::new() };
    let all = source.entries(files.machine, &loaded.document.value);
    let with_server = |entry: Entry| own_entry::server_of(&entry.value).map(|server| (entry, server));
    all.into_iter().filter_map(with_server).filter(|(entry, _)| serves.covers(source, &entry.value)).collect()
}

pub fn shared_entry(files: &mut Files, source: &Source, serves: Serves) -> Option<Value> {
    let loaded = files.load(&source.path).ok()?;
    let (_, entry) = relay::find(&loaded.document.value, source.dialect.key)?;
    serves.covers(source, entry).then(|| entry.clone())
}

impl Setup {
    /// `None` if none of the files launches Usher.
    pub fn of(files: &mut Files, sources: &[Rc<Source>], serves: Serves) -> Option<Self> {
        if let Some(entry) = sources.iter().find_map(|source| shared_entry(files, source, serves)) {
            return Some(Self { mode: relay::mode_of(&entry), is_chosen: relay::has_chosen_mode(&entry) });
        }
        let has_any = sources.iter().any(|source| !own_entries(files, source, serves).is_empty());
        // An entry that has to be named says nothing of the mode.
        let free = sources.iter().filter(|source| source.needs_names().is_none());
        let free: Vec<_> = free.flat_map(|source| own_entries(files, source, serves)).collect();
        let is_all_named =
            !free.is_empty() && free.iter().all(|(entry, _)| own_entry::wish_of(&entry.value) == Wish::Named);
        let mode = if is_all_named { Mode::Named } else { Mode::Auto };
        has_any.then_some(Self { mode, is_chosen: true })
    }
}

/// The mode that a host is to have: the one that is asked for, or that was chosen before, or else auto.
pub fn mode_for(asked: Option<Mode>, present: Option<Setup>) -> Mode {
    asked.or(present.filter(|setup| setup.is_chosen).map(|setup| setup.mode)).unwrap_or(Mode::Auto)
}

/// The servers whose own entries the user or the host has taken out of the host's files, each with the number of
/// the backup that last wrote one. `waiting` are the backups, and `id_of` knows a server by any of its names.
pub fn dropped(
    files: &mut Files,
    host: &Host,
    waiting: &[Record],
    id_of: impl Fn(&str) -> Option<ServerId>,
) -> IndexMap<ServerId, u64> {
    let (mut written, mut paths) = (IndexMap::new(), IndexSet::new());
    let is_own = |record: &&Record| record.header.is_import_here(host);
    for Record { header, file, .. } in waiting.iter().filter(is_own) {
        for (id, is_there) in &header.own_entries {
            paths.insert(&header.path);
            written.insert(id.clone(), (*is_there, &header.path, journal::number_of(file)));
        }
    }
    for path in paths {
        // A file that is broken, or whose project is away, has dropped nothing.
        let Some(loaded) = files.load(path).ok().filter(|loaded| loaded.bytes.is_some()) else {
            written.retain(|_, (_, file, _)| *file != path);
            continue;
        };
        for entry in entries(&loaded.document.value, host.key, None) {
            let id = own_entry::server_of(&entry.value).and_then(|name| id_of(&name));
            if let Some((is_missing, ..)) = id.and_then(|id| written.get_mut(&id)) {
                *is_missing = false;
            }
        }
    }
    written
        .into_iter()
        .filter(|(_, (is_missing, ..))| *is_missing)
        .map(|(id, (.., number))| (id, number))
        .collect()
}
