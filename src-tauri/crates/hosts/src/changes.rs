//! Collects the edits of an import or an init, file by file, and the plan that shows them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use usher_catalog::Server;
use usher_catalog::trust::ServerId;
use usher_home::files::canonical;

use crate::apply::{FileWrite, Trial};
use crate::credentials::Mask;
use crate::detect::{Found, Movable, prompts};
use crate::document::{Edit, Member, member, members};
use crate::files::{Files, Loaded};
use crate::journal::{self, Claim, Header, Moved, Undo};
use crate::placing::Placed;
use crate::plan::diff;
use crate::reach::Binding;
use crate::relay::Launch;
use crate::sources::{Entry, Source, entry_id};
use crate::ways::Seat;
use crate::{FileAction, FileChange, Mode, Move, Outcome, Plan, ServerChange, own_entry, relay, wrapper};

/// A server that has found its place in the catalog.
pub struct Arrival<'a> {
    pub placed: Placed,
    pub server: &'a Server,
    pub id: ServerId,
    pub claims: Vec<Claim>,
}

#[derive(Default)]
pub struct Changes {
    pub plan: Plan,
    pub seats: Vec<Seat>,
    /// The ids of the entries that are added, and of those that are removed.
    added: HashSet<String>,
    removed: HashSet<String>,
    trials: IndexMap<(String, Option<PathBuf>), Trial>,
    writes: IndexMap<PathBuf, FileWrite>,
}

impl Changes {
    fn write_to(&mut self, source: &Source, loaded: &Arc<Loaded>) -> &mut FileWrite {
        self.writes.entry(canonical(&source.path)).or_insert_with(|| FileWrite {
            loaded: Arc::clone(loaded),
            project: source.project.clone(),
            edits: Vec::new(),
            header: Header { host: source.id.clone(), path: source.path.clone(), ..Header::default() },
            undo: Undo::default(),
        })
    }

    pub fn show(&mut self, found: &Found, outcome: Outcome) {
        self.plan.servers.push(ServerChange {
            id: found.id.clone(),
            name: found.entry.name.clone(),
            host: found.source.id.clone(),
            file: found.source.path.clone(),
            project: found.entry.project.clone(),
            notes: found.fate.as_ref().map(|movable| movable.notes.clone()).unwrap_or_default(),
            outcome,
        });
    }

    /// Takes an entry out of its file, or makes it launch Usher, now that the catalog has its server.
    pub fn take(
        &mut self,
        found: &Found,
        movable: &Movable,
        loaded: &Arc<Loaded>,
        arrival: Arrival,
        (relay, mode): (&Launch, Mode),
    ) {
        let Arrival { placed, server, id, claims } = arrival;
        let (entry, own, keeping) = (&found.entry, &movable.bindings[0], movable.keeping.as_ref());
        let launch = server
            .url
            .iter()
            .chain(&server.command)
            .chain(&server.args)
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" ");
        let to = Move {
            name: placed.name.clone(),
            merges: placed.merges,
            was_imported: placed.again.is_some(),
            updates: placed.again.as_ref().map(|again| again.updates.clone()).unwrap_or_default(),
            launch,
            secrets: placed.secrets.iter().map(|(name, _)| name.clone()).collect(),
            values: if placed.is_new { crate::marks::shown_values(server) } else { Vec::new() },
            enabled: own.access.enabled != Some(false) && keeping.is_none_or(|keeping| !keeping.is_off),
            only: own.access.only.clone(),
            deny: own.access.deny.clone(),
            ask: own.access.ask.clone(),
            differs_in: own
                .exceptions
                .iter()
                .map(|(project, _)| PathBuf::from(project).components().collect())
                .collect(),
            can_be_native: wrapper::unwrapped(server).is_some(),
        };
        // What the host would not start is not started here either.
        if to.enabled && entry.project.as_ref().is_none_or(|project| project.is_dir()) {
            let secrets = placed.secrets.iter().cloned().collect();
            let trial =
                Trial { ids: Vec::new(), server: server.clone(), secrets, project: entry.project.clone() };
            self.trials
                .entry((placed.name.clone(), entry.project.clone()))
                .or_insert(trial)
                .ids
                .push(found.id.clone());
        }
        let is_twin = !to.merges && to.name != movable.server.name;
        self.show(found, Outcome::Moves(to));
        if let Some(shown) = self.plan.servers.last_mut().filter(|_| is_twin) {
            let (name, kept) = (
                &movable.server.name,
                if keeping.is_some() { ", and keeps its name in the host" } else { "" },
            );
            shown.notes.push(format!(
                "another server is called {name}, so this one is {} in Usher{kept}",
                placed.name
            ));
        }
        let mut secrets = placed.again.map_or(placed.secrets, |again| again.in_entry);
        let kept = keeping.map(|keeping| {
            let emptied = own_entry::emptied(found.source.dialect, &entry.value, &secrets);
            own_entry::launching(relay, &emptied, &entry.name, server, keeping.wish)
        });
        // A plugin's server is seated with those that never had an entry.
        self.seats.extend((!found.source.holds_switches).then(|| Seat {
            source: Rc::clone(&found.source),
            entry: Entry { value: kept.clone().unwrap_or_default(), ..entry.clone() },
            server: placed.name.clone(),
            wish: keeping.map(|keeping| keeping.wish),
            need: keeping.and_then(|keeping| keeping.need.clone()),
            mode,
        }));
        let write = self.edit(&found.source, loaded, entry, kept, Some(id));
        write.header.claims.extend(claims);
        prompts::forget_answers(&mut secrets, &entry.value);
        write.undo.moved.push(Moved {
            at: entry.at.clone(),
            is_list: entry.is_list,
            member: Member::new(&entry.name, entry.value.clone()),
            // A project inside WSL is not followed when it moves.
            project: entry.project.clone().filter(|_| !usher_catalog::is_wsl_host(&found.source.id)),
            server: placed.name,
            secrets,
            renewed: Vec::new(),
            follows_project: false,
        });
    }

    fn edit(
        &mut self,
        source: &Source,
        loaded: &Arc<Loaded>,
        entry: &Entry,
        value: Option<Value>,
        server: Option<ServerId>,
    ) -> &mut FileWrite {
        let is_there = member(&loaded.document.value, &entry.at, &entry.name).is_some();
        let id = entry.id(&source.path);
        match value {
            Some(_) => self.added.insert(id),
            None => self.removed.insert(id),
        };
        let write = self.write_to(source, loaded);
        write.header.own_entries.extend(server.map(|id| (id, value.is_some())));
        write.start_file(source);
        write.edits.push(Edit {
            at: entry.at.clone(),
            is_list: entry.is_list,
            remove: is_there.then(|| entry.name.clone()).into_iter().collect(),
            add: value.map(|value| Member::new(&entry.name, value)).into_iter().collect(),
        });
        write
    }

    /// Adds, changes or removes one of Usher's entries.
    pub fn set_entry(
        &mut self,
        source: &Source,
        loaded: &Arc<Loaded>,
        entry: &Entry,
        value: Option<Value>,
        server: Option<ServerId>,
    ) {
        let previous = member(&loaded.document.value, &entry.at, &entry.name);
        if previous != value.as_ref() {
            let Entry { at, is_list, name, .. } = entry.clone();
            // An entry that this change has taken out is on record already.
            let previous = previous.filter(|_| !self.is_removed(source, &at, &name));
            let previous = previous.map(|value| Member::new(&name, value.clone()));
            let write = self.edit(source, loaded, entry, value, server.clone());
            write.undo.entries.push(journal::Relay { at, is_list, name, previous, server });
        }
    }

    /// Changes a file that holds no entries.
    pub fn add_edit(&mut self, source: &Source, loaded: &Arc<Loaded>, edit: Edit) -> &mut Undo {
        let write = self.write_to(source, loaded);
        write.edits.push(edit);
        &mut write.undo
    }

    pub fn is_added(&self, source: &Source, entry: &Entry) -> bool {
        self.added.contains(&entry.id(&source.path))
    }

    pub fn is_removed(&self, source: &Source, at: &[String], name: &str) -> bool {
        self.removed.contains(&entry_id(&source.path, at, name))
    }

    /// The trials of the entries of this host.
    pub fn trials_of(&mut self, is_host: impl Fn(&str) -> bool) -> impl Iterator<Item = &mut Trial> {
        let own = self.plan.servers.iter().filter(|server| is_host(&server.host));
        let own: HashSet<_> = own.map(|server| server.id.clone()).collect();
        self.trials.values_mut().filter(move |trial| trial.ids.first().is_some_and(|id| own.contains(id)))
    }

    pub fn add_claim(&mut self, source: &Source, claim: Claim) {
        self.writes.entry(canonical(&source.path)).and_modify(|write| write.header.claims.push(claim));
    }

    pub fn add_lifted(&mut self, source: &Source, server: ServerId, binding: Binding) {
        self.writes
            .entry(canonical(&source.path))
            .and_modify(|write| write.undo.lifted.push((server, binding)));
    }

    pub fn add_shared(&mut self, source: &Source, loaded: &Arc<Loaded>, shared: &relay::Shared) {
        let at = relay::place(&loaded.document.value, source.dialect.key);
        let edit = shared.edit(&loaded.document, |name| self.is_removed(source, &at, name));
        let write = self.write_to(source, loaded);
        let Some(added) = edit.add.first().filter(|_| write.undo.relay.is_none()) else { return };
        let previous = edit.remove.first();
        let previous = previous
            .and_then(|name| Some(Member::new(name, member(&loaded.document.value, &at, name)?.clone())));
        let (is_list, name) = (edit.is_list, added.name.clone());
        write.undo.relay = Some(journal::Relay { at, is_list, name, previous, server: None });
        write.start_file(source);
        write.edits.push(edit);
    }

    pub fn remove_shared(&mut self, source: &Source, loaded: &Arc<Loaded>) {
        let (document, host) = (&loaded.document, source.dialect);
        if let Some((name, value)) = relay::find(&document.value, host.key) {
            let (at, is_list) = (relay::place(&document.value, host.key), relay::is_list(host, document));
            let entry = Entry { at, is_list, name: name.to_owned(), value: value.clone(), project: None };
            self.set_entry(source, loaded, &entry, None, None);
        }
    }

    /// Lists the host, if anything changes for it.
    pub fn add_host(&mut self, source: &Source, mode: Mode, program: &Path) {
        // An entry that is right does not work while its program is missing, and applying puts that back.
        if (program.is_absolute() && !program.exists())
            || self.writes.values().any(|write| write.header.host == source.id && !write.edits.is_empty())
        {
            self.plan.add_host(source.host, mode);
        }
    }

    /// Files that get a relay come first, so that no host is ever without both it and its servers.
    pub fn finish(mut self, files: &mut Files) -> (Plan, Vec<Trial>, Vec<FileWrite>) {
        let is_listed = |seat: &Seat| self.plan.hosts.iter().any(|host| host.id == seat.source.host.id);
        self.seats.retain(|seat| is_listed(seat) && files.is_shown());
        self.plan.ways = crate::ways::decide(files, &self.seats);
        self.plan.weigh_savings();
        let mut writes: Vec<_> = self.writes.into_values().filter(|write| !write.edits.is_empty()).collect();
        writes.sort_by_key(|write| write.undo.relay.is_none());
        for write in &mut writes {
            // The preview shows each container's removals and additions together.
            let order: IndexSet<_> = write.edits.iter().map(|edit| edit.at.clone()).collect();
            write.edits.sort_by_cached_key(|edit| order.get_index_of(&edit.at));
            if !files.is_shown() {
                continue;
            }
            let secrets =
                write.undo.moved.iter().flat_map(|moved| &moved.secrets).map(|(_, value)| value.as_str());
            self.plan.files.push(FileChange {
                path: write.header.path.clone(),
                host: write.header.host.clone(),
                action: if write.loaded.bytes.is_some() { FileAction::Edit } else { FileAction::Create },
                diff: diff(&write.loaded.document, &write.edits, &Mask::new(secrets)),
            });
        }
        (self.plan, self.trials.into_values().collect(), writes)
    }
}

impl FileWrite {
    /// Gives a new file what its host expects besides entries.
    fn start_file(&mut self, source: &Source) {
        let skeleton: Value = source.dialect.new_file.parse().unwrap_or_default();
        if self.loaded.bytes.is_none() && self.edits.is_empty() && !members(&skeleton).is_empty() {
            let add = members(&skeleton).into_iter().map(|(key, value)| Member::new(key, value.clone()));
            self.edits.push(Edit { add: add.collect(), ..Edit::default() });
        }
    }
}
