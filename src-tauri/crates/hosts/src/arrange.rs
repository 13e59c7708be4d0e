//! Brings Usher's entries in one host in line with the host's mode and with the catalog.
//!
//! It runs once an import has taken its servers, and by itself for `connect` and after a change to the
//! catalog. Entries that exist are revised, missing ones are filled in, and then the shared entry is added
//! if anything needs it.

pub mod consent;
mod recall;

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::Value;
use usher_catalog::Server;
use usher_catalog::trust::ServerId;
use usher_secrets::Store;

use crate::changes::Changes;
use crate::detect::{Detector, Keeping, Movable};
use crate::journal::{self, Claim, settings_from_host};
use crate::placement::Wish;
use crate::placing::{Placer, identity};
use crate::relay::{self, Launch};
use crate::setup::{self, Serves, Setup};
use crate::sources::{Entry, Source};
use crate::ways::Seat;
use crate::{Error, Mode, own_entry};

/// Which servers get an entry if they lack one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fill {
    /// Those whose entry the user has not taken out.
    New,
    All,
}

/// One of a host's separate sets of servers.
pub struct Group {
    /// The files that may hold its entries.
    pub files: Vec<Rc<Source>>,
    /// Each file that is to have the shared entry, with the entries whose calls that takes.
    pub homes: IndexMap<PathBuf, (Rc<Source>, Vec<Value>)>,
    pub present: Option<Setup>,
    pub mode: Mode,
    pub fill: Fill,
    pub serves: Serves,
}

pub struct Arranger<'a, 'm, 's> {
    pub detector: &'a mut Detector<'m>,
    pub changes: &'a mut Changes,
    pub placer: &'a mut Placer<'s>,
    pub store: &'a Store,
    pub launch: &'a dyn Fn(&Source) -> Launch,
    pub group: Group,
}

impl Group {
    fn home(&self) -> &Rc<Source> {
        let mut homes = self.homes.values().map(|(home, _)| home);
        homes.find(|home| home.project.is_none()).unwrap_or(&self.homes[0].0)
    }

    fn changes_mode(&self) -> bool {
        self.present.is_some_and(|present| present.mode != self.mode)
    }
}

impl Arranger<'_, '_, '_> {
    pub fn run(mut self) -> Result<(), Error> {
        if self.group.present.is_none_or(|present| present.mode != self.group.mode) {
            self.group.fill = Fill::All;
        }
        self.revise();
        let has_unseated = self.fill()?;
        self.add_shared(has_unseated);
        Ok(())
    }

    /// Gives each entry that launches a server the right launch, or takes it out.
    fn revise(&mut self) {
        let mut fates = Vec::new();
        for source in self.group.files.clone() {
            for (entry, name) in setup::own_entries(&mut self.detector.files, &source, self.group.serves) {
                // Another server may have had the name before the one that this entry was written for.
                let removed = self.placer.catalog.removed(&name);
                let home = &self.detector.files.machine.usher_home;
                let is_orphan = removed
                    .as_ref()
                    .is_some_and(|id| journal::own_entries(home, &source.id).get(id) == Some(&true));
                let Some(slot) = self.placer.catalog.position_by_any_name(&name).filter(|_| !is_orphan)
                else {
                    if let Some(id) = removed {
                        self.write(&source, &entry, None, id);
                    }
                    continue;
                };
                let fate = self.fate(&source, &entry, slot);
                fates.push((Rc::clone(&source), entry, slot, fate));
            }
        }
        // An entry that stays must not come out from behind a namesake that goes.
        let staying =
            fates.iter().filter(|(.., fate)| fate.is_err()).map(|(_, entry, ..)| entry.name.clone());
        let staying: HashSet<_> = staying.collect();
        for (source, entry, slot, fate) in fates {
            match fate {
                Ok(movable) if !staying.contains(&entry.name) => self.fold(&source, entry, slot, &movable),
                Ok(_) => self.seat(&source, entry, slot, Keeping::needed("it hides an entry that stays")),
                Err(keeping) => self.seat(&source, entry, slot, keeping),
            }
        }
    }

    /// What the catalog must say if the entry goes, or else how it is kept.
    fn fate(&mut self, source: &Source, entry: &Entry, slot: usize) -> Result<Movable, Keeping> {
        let wished = self.wish_for(source, entry, slot);
        if wished.is_none() && !self.group.changes_mode() {
            return Err(Keeping::of(source, own_entry::wish_of(&entry.value)));
        }
        // Teammates' rules are not known here, so only their hosts can go on enforcing them.
        if self.group.serves == Serves::Project {
            return Err(Keeping::in_mode(source, self.group.mode, wished));
        }
        match self.detector.fate(source, entry, self.group.mode, wished) {
            Ok(Movable { keeping: Some(keeping), .. }) => Err(keeping),
            Ok(movable) => Ok(movable),
            Err(reason) => Err(Keeping::needed(reason.reason)),
        }
    }

    fn wish_for(&self, source: &Source, entry: &Entry, slot: usize) -> Option<Wish> {
        self.detector.wish_for(&entry.id(&source.path), &[&entry.name, &self.placer.server(slot).name])
    }

    /// Makes an entry, which may be new, launch the server.
    fn seat(&mut self, source: &Rc<Source>, mut entry: Entry, slot: usize, keeping: Keeping) {
        let (server, Keeping { wish, need, .. }) = (self.placer.server(slot), keeping);
        entry.value = own_entry::launching(&(self.launch)(source), &entry.value, &entry.name, server, wish);
        let (server, mode) = (server.name.clone(), self.group.mode);
        self.write(source, &entry, Some(entry.value.clone()), self.placer.id_of(slot));
        self.changes.seats.push(Seat {
            source: Rc::clone(source),
            entry,
            server,
            wish: Some(wish),
            need,
            mode,
        });
    }

    /// Takes an entry out, and has the catalog enforce the rules that the host had for it.
    fn fold(&mut self, source: &Rc<Source>, entry: Entry, slot: usize, movable: &Movable) {
        let (id, server) = (self.placer.id_of(slot), self.placer.server(slot).clone());
        if !self.write(source, &entry, None, id.clone()) {
            return;
        }
        for binding in &movable.bindings {
            let claim = Claim {
                id: Some(id.clone()),
                server: server.name.clone(),
                host: binding.host.clone(),
                identity: identity(&server),
                made_server: false,
                added_host: self.placer.bind_slot(slot, binding, true),
                settings: Some(settings_from_host(&Server::default(), binding, false)),
            };
            self.changes.add_claim(source, claim);
        }
        self.group.homes.values_mut().for_each(|(_, replaces)| replaces.push(entry.value.clone()));
        let (server, mode) = (server.name, self.group.mode);
        self.changes.seats.push(Seat {
            source: Rc::clone(source),
            entry,
            server,
            wish: None,
            need: None,
            mode,
        });
    }

    /// Says whether the file can be changed.
    fn write(&mut self, source: &Source, entry: &Entry, value: Option<Value>, id: ServerId) -> bool {
        match self.detector.editable(source) {
            Ok(loaded) => {
                self.changes.set_entry(source, &loaded, entry, value, Some(id));
                true
            }
            Err(why) => {
                self.changes.plan.add_problem(&source.path, why);
                false
            }
        }
    }

    /// Gives entries to the servers that are to have one. Says whether any is left to the shared entry.
    fn fill(&mut self) -> Result<bool, Error> {
        let (home, mode) = (Rc::clone(self.group.home()), self.group.mode);
        let seats = self.changes.seats.iter().filter(|seat| seat.source.id == home.id);
        let seated: HashSet<_> = seats.map(|seat| seat.server.clone()).collect();
        let recorded = journal::own_entries(&self.detector.files.machine.usher_home, &home.id);
        let mut formers = recall::Formers::default();
        let mut has_unseated = false;
        for slot in self.placer.slots_of(&home.id) {
            let server = self.placer.server(slot).clone();
            if seated.contains(&server.name) {
                continue;
            }
            let was_taken_out = recorded.get(&self.placer.id_of(slot)) == Some(&true);
            let blank = own_entry::first(&mut self.detector.files, &home, &server);
            let wished = self.wish_for(&home, &blank, slot);
            let is_due = self.group.fill == Fill::All || !was_taken_out;
            if (is_due || wished.is_some()) && home.keeps_entry(mode, wished) {
                let former = formers.of(self, slot)?;
                let was_shared = !was_taken_out && (self.group.fill == Fill::All || wished.is_some());
                if self.bring_back(former, slot, wished, was_shared)
                    || self.add(&home, blank.clone(), slot, wished)
                {
                    continue;
                }
            }
            let is_on_somewhere = server.is_on_for(&home.id)
                || server.overrides.iter().any(|it| it.enabled == Some(true) && !it.follows_host);
            if !was_taken_out && is_on_somewhere {
                has_unseated = true;
                let (source, server) = (Rc::clone(&home), server.name);
                self.changes.seats.push(Seat { source, entry: blank, server, wish: None, need: None, mode });
            }
        }
        Ok(has_unseated)
    }

    /// Writes a first entry for a server that the host has in every project. Says whether it did.
    fn add(&mut self, home: &Rc<Source>, entry: Entry, slot: usize, wished: Option<Wish>) -> bool {
        let server = self.placer.server(slot);
        let is_everywhere = server.projects.is_none() && server.is_on_for(&home.id);
        // Hosts that merge entries of one name would mix the two.
        let files = self.group.files.clone();
        let mut own_files = files.iter().filter(|file| file.project == home.project).chain([home]);
        if !is_everywhere
            || entry.name == home.host.relay_name
            || own_files.any(|file| self.is_taken(file, &entry))
        {
            return false;
        }
        if self.detector.kept_verdict(home, &entry).is_err() {
            return false;
        }
        self.seat(home, entry, slot, Keeping::in_mode(home, self.group.mode, wished));
        true
    }

    fn is_taken(&mut self, source: &Source, entry: &Entry) -> bool {
        let is_there = self.detector.files.load(&source.path).is_ok_and(|loaded| {
            crate::document::member(&loaded.document.value, &entry.at, &entry.name).is_some()
        });
        self.changes.is_added(source, entry)
            || (is_there && !self.changes.is_removed(source, &entry.at, &entry.name))
    }

    fn add_shared(&mut self, has_unseated: bool) {
        let (home, mode) = (Rc::clone(self.group.home()), self.group.mode);
        let seats = self.changes.seats.iter().filter(|seat| seat.source.id == home.id);
        let has_choice = seats.clone().any(|seat| seat.need.is_none());
        let wishes: Vec<_> = seats.map(|seat| seat.wish).collect();
        let is_for_project = self.group.serves == Serves::Project;
        let is_the_only_way = has_unseated
            || wishes.is_empty()
            || wishes.contains(&None)
            || self.placer.has_more_than_servers
            || !matches!(mode, Mode::Named | Mode::Auto);
        let may_route = wishes.contains(&Some(Wish::Meta))
            || (mode == Mode::Auto && home.host.ever_routes() && has_choice);
        // Each teammate's own shared entry routes for a project, if the host starts it there.
        let is_needed =
            is_the_only_way || if is_for_project { !home.host.runs_in_project } else { may_route };
        let mut homes = std::mem::take(&mut self.group.homes);
        for source in &self.group.files {
            if setup::shared_entry(&mut self.detector.files, source, self.group.serves).is_some() {
                homes
                    .entry(usher_home::files::canonical(&source.path))
                    .or_insert((Rc::clone(source), Vec::new()));
            }
        }
        for (source, replaces) in homes.into_values() {
            let Ok(loaded) = self.detector.editable(&source) else { continue };
            let exists = relay::find(&loaded.document.value, source.dialect.key).is_some();
            let is_wanted = is_needed && source.may_have_shared_entry(mode, self.group.serves);
            let launch = (self.launch)(&source);
            if is_wanted || (exists && !self.group.changes_mode()) {
                let servers =
                    self.placer.slots_of(&source.id).into_iter().map(|slot| self.placer.server(slot));
                let shared = relay::Shared {
                    launch: &launch,
                    name: source.relay_name(mode),
                    mode,
                    servers: servers.collect(),
                    replaces: &replaces,
                };
                self.changes.add_shared(&source, &loaded, &shared);
                if mode == Mode::Auto
                    && (!exists || self.group.fill == Fill::All)
                    && Rc::ptr_eq(&source, &home)
                    && !is_for_project
                {
                    self.add_consent(&home, &launch.command);
                }
            } else if exists {
                self.changes.remove_shared(&source, &loaded);
            }
            self.changes.add_host(&source, mode, &self.detector.files.machine.path_of(&launch.command));
        }
    }
}
