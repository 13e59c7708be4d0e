//! Plans `usher import` and `usher connect`.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use usher_catalog::edit::Draft;
use usher_catalog::{Override, Server, same_name};
use usher_home::files::canonical;
use usher_secrets::{Scope, Store};

use crate::access::{Access, add_new};
use crate::apply::{FileWrite, Prepared};
use crate::arrange::{Arranger, Fill, Group};
use crate::changes::{Arrival, Changes};
use crate::detect::{Detector, Found, Movable, prompts};
use crate::document::Document;
use crate::files::{self, Exclusions};
use crate::journal::{self, Claim, Header, Record, settings_from_host};
use crate::placing::{EarlierImports, Placer, identity};
use crate::reach::Binding;
use crate::relay::Launch;
use crate::setup::{Serves, Setup};
use crate::sources::{Source, is_installed};
use crate::ways::Seat;
use crate::wsl::{Asked, WHY_NAMED};
use crate::{
    Answers, Error, Findings, Host, Machine, Mode, Outcome, Plan, Reason, ReasonKind, ServerWish, wrapper,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default, rename_all = "camelCase")]
pub struct ImportRequest {
    /// Ids or names. Every host when empty.
    pub hosts: Vec<String>,
    /// Only add the relay, and leave every server where it is.
    pub connect_only: bool,
    /// Offer the servers to every host, and give the relay to each chosen host that is installed.
    pub all_hosts: bool,
    /// Turn `mcp-remote` wrappers into remote servers.
    pub native_remotes: bool,
    /// When absent, the mode that was chosen for each host before, or else auto.
    pub mode: Option<Mode>,
    pub wishes: Vec<ServerWish>,
    /// Entries to leave in their host, by id or name.
    pub leave: Vec<String>,
    /// Also change the files of hosts that should be quit first.
    pub while_running: bool,
    /// To the inputs of an earlier plan.
    pub answers: Answers,
    pub marks: Vec<crate::Mark>,
    /// The offered servers that a newly connected host is to get, by name. `*` is all of them.
    pub add: Vec<String>,
    /// Move nothing and connect no host. Only bring the connected ones in line with the catalog.
    #[serde(skip)]
    pub follow_catalog: bool,
}

/// Plans for one machine.
struct Importer<'a, 'c> {
    detector: Detector<'a>,
    request: &'a ImportRequest,
    changes: &'c mut Changes,
    /// By host id, the sets of servers whose entries are to be arranged.
    groups: IndexMap<String, Group>,
}

pub(crate) fn prepare(
    machine: &Machine,
    store: &Store,
    request: &ImportRequest,
    findings: &Findings,
    exclusions: &Exclusions,
) -> Result<Prepared, Error> {
    let hosts = Host::select(&request.hosts)?;
    let catalog = machine.usher_home.catalog();
    let mut placer =
        Placer::new(&machine.usher_home, &catalog, Draft::open(&catalog)?, store, Scope::user())?;
    placer.marks.clone_from(&request.marks);
    placer.answers = request.answers.clone();
    let guests =
        if request.follow_catalog { machine.connected_guests() } else { machine.guests(Asked::JustNow) };
    let (own, others) = Detector::with_guests(machine, &guests, exclusions);
    let (mut changes, mut found, mut offered, mut parts) =
        (Changes::default(), Vec::new(), Vec::new(), Vec::new());
    for mut detector in std::iter::once(own).chain(others) {
        (detector.answers, detector.mode, detector.wishes) =
            (request.answers.clone(), request.mode, request.wishes.clone());
        let mut importer = Importer { detector, request, changes: &mut changes, groups: IndexMap::new() };
        if !request.connect_only && !request.follow_catalog {
            found.extend(importer.take_all(&hosts, findings, &mut placer, store)?);
        }
        if request.connect_only || request.all_hosts {
            importer.connect_all(&hosts, &guests);
        }
        let Importer { detector, groups, .. } = &mut importer;
        for (home, _) in
            groups.values().flat_map(|group| group.homes.values()).filter(|_| request.connect_only)
        {
            let own = detector.read(home).into_iter().flatten().map(|entry| entry.name).collect();
            offered.push((Rc::clone(home), own));
        }
        let recorded = journal::waiting(&machine.usher_home);
        hosts.iter().for_each(|host| importer.revisit(host, &recorded));
        parts.push((importer.detector, importer.groups));
    }
    if request.connect_only {
        changes.plan.new_host_offers = placer.offer(machine, &offered, &request.add)?;
    }
    placer.settle();
    let mut read = BTreeMap::new();
    for (detector, groups) in &mut parts {
        let machine = detector.files.machine;
        if let Some(distro) = &machine.distro {
            changes.trials_of(|host| groups.contains_key(host)).for_each(|trial| distro.supply(trial));
            if !groups.is_empty() && request.mode.is_some_and(|mode| mode != Mode::Named) {
                add_new(
                    &mut changes.plan.notes,
                    [format!("Inside WSL every server keeps its own tools: {WHY_NAMED}.")],
                );
            }
        }
        for mut group in std::mem::take(groups).into_values() {
            add_other_projects(machine, &mut group, &mut changes.plan);
            let (changes, placer) = (&mut changes, &mut placer);
            let launch = &|source: &Source| Launch::of_user(machine, source);
            Arranger { detector, changes, placer, store, launch, group }.run()?;
        }
        read.append(&mut detector.files.read);
    }
    if exclusions.preview.is_none() {
        check_wishes(&request.wishes, &found, &changes.seats)?;
    }
    let (mut plan, trials, writes) = changes.finish(&mut parts[0].0.files);
    (plan.catalog, plan.read) = (catalog, read);
    add_notes(machine, &mut plan);
    plan.notes.extend(writes.iter().filter_map(|write| token_left_in_comment(machine, write)));
    let secrets = std::mem::take(&mut placer.new_secrets);
    Ok(Prepared { plan, trials, writes, catalog: placer.finish()?, secrets, project: None })
}

impl Importer<'_, '_> {
    /// Moves each server that can move, and gives every entry that was found.
    fn take_all(
        &mut self,
        hosts: &[&'static Host],
        findings: &Findings,
        placer: &mut Placer,
        store: &Store,
    ) -> Result<Vec<Found>, Error> {
        let mut found = self.find(hosts, findings);
        keep_what_hides_others(&mut found, &mut self.detector);
        self.changes.plan.inputs.extend(prompts::wanted(&self.detector, &found, &self.request.leave));
        let earlier = EarlierImports::of(self.detector.files.machine, store, &found)?;
        for found in &found {
            match &found.fate {
                Ok(movable) => self.take(found, movable, placer, &earlier)?,
                Err(reason) => self.changes.show(found, Outcome::Stays(reason.clone())),
            }
        }
        Ok(found)
    }

    /// A name that stands for several hosts, or no name, means those that are installed. A host that is named and
    /// is installed nowhere gets its file on this machine.
    fn connect_all(&mut self, hosts: &[&'static Host], guests: &[Machine]) {
        let machine = self.detector.files.machine;
        for host in hosts {
            let means_it =
                |name: &String| Host::select(std::slice::from_ref(name)).is_ok_and(|meant| meant == [*host]);
            let is_named = machine.distro.is_none() && self.request.hosts.iter().any(means_it);
            if is_installed(machine, host)
                || (is_named && !guests.iter().any(|guest| is_installed(guest, host)))
            {
                self.connect(host);
            }
        }
    }

    fn find(&mut self, hosts: &[&'static Host], findings: &Findings) -> Vec<Found> {
        let mut all = Vec::new();
        for source in self.detector.sources.clone() {
            let is_linked =
                |reader: &&Host| hosts.contains(reader) && !reader.borrows_from(source.dialect.id);
            if hosts.contains(&source.host) || source.readers.iter().any(is_linked) {
                match self.detector.assess(&source) {
                    Ok(found) => all.extend(found),
                    Err(message) => self.changes.plan.add_problem(&source.path, message),
                }
            }
        }
        // A plugin's files inside WSL are recorded by Linux's paths.
        for host in if self.detector.files.machine.distro.is_none() { hosts } else { &[] } {
            let (movable, staying) = self.detector.assess_addons(host);
            all.extend(movable);
            self.changes
                .plan
                .servers
                .extend(staying.into_iter().map(|(addon, why)| addon.staying(host, why)));
        }
        for found in &mut all {
            let Ok(movable) = &mut found.fate else { continue };
            if self.request.native_remotes
                && let Some(remote) = wrapper::unwrapped(&movable.server)
            {
                movable.server = remote;
            }
            let is_left =
                self.request.leave.iter().any(|left| *left == found.id || same_name(left, &found.entry.name));
            let reason = is_left.then(|| Reason::new(ReasonKind::Chosen, "you chose to leave it"));
            let homes = self.relay_homes(&found.source, movable);
            let reason = reason
                .or_else(|| findings.held_back.get(&found.id).cloned())
                .or_else(|| homes.iter().find_map(|home| self.check(home).err()));
            if let Some(reason) = reason {
                found.fate = Err(reason);
            }
        }
        // The user's own entry keeps the plain name, and a project's is the one to be told apart.
        all.sort_by_key(|found| found.entry.project.is_some());
        all
    }

    /// The files that need a relay when an entry of `source` moves.
    fn relay_homes(&mut self, source: &Rc<Source>, movable: &Movable) -> Vec<Rc<Source>> {
        let (host, bindings) = (source.host, &movable.bindings);
        let stays_here = match source.project {
            Some(_) => {
                !host.runs_in_project
                    && !host.merges_user_files
                    && host == source.dialect
                    && (movable.keeping.is_none() || !host.opens_many_projects)
            }
            None => !host.merges_user_files && !source.holds_switches,
        };
        let own = if stays_here { Some(Rc::clone(source)) } else { self.detector.main_file(host) };
        // A reader gets the relay from the same file, unless it is not there or its own rules differ.
        let differs = |binding: &&Binding| {
            !stays_here || binding.access != bindings[0].access || !binding.exceptions.is_empty()
        };
        let readers =
            bindings.iter().skip(1).filter(differs).filter_map(|binding| Host::of_id(&binding.host));
        own.into_iter().chain(readers.filter_map(|reader| self.detector.main_file(reader))).collect()
    }

    fn check(&mut self, home: &Source) -> Result<(), Reason> {
        let writable = self.detector.editable(home).map(drop);
        writable.map_err(|why| Reason::new(ReasonKind::File, format!("the relay cannot be added: {why}")))
    }

    fn take(
        &mut self,
        found: &Found,
        movable: &Movable,
        placer: &mut Placer,
        earlier: &EarlierImports,
    ) -> Result<(), Error> {
        let Ok(loaded) = self.detector.files.load_to_edit(&found.source.path) else { return Ok(()) };
        let own = &movable.bindings[0];
        let folder =
            found.entry.project.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy());
        let raw = Server { hosts: Some(Vec::new()), ..movable.server.clone() };
        // Merging into a server that every host gets must not take it to projects that it is not in.
        let may_merge = |known: &Server| {
            known.hosts.is_some()
                || known
                    .projects
                    .as_ref()
                    .is_none_or(|listed| own.project.as_ref().is_some_and(|project| listed.contains(project)))
        };
        let (placed, server) = match placer.place_again(&raw, found, earlier)? {
            Some(known) => known,
            None => {
                let previewed = self.detector.files.previewed_names.get(found.id.as_str()).copied();
                let hint = folder.as_deref().unwrap_or(&found.source.id);
                let (placed, server) = placer.place(&raw, previewed, hint, may_merge)?;
                (placed, server.clone())
            }
        };
        let identity = placed.again.as_ref().map_or_else(|| identity(&server), |again| again.launch.clone());
        let id = placer.id_of(placed.slot);
        let is_off = movable.keeping.as_ref().is_some_and(|keeping| keeping.is_off);
        let mut bindings = movable.bindings.clone();
        if self.request.all_hosts {
            let asks = if movable.keeping.is_some() {
                self.share_rules(found, &mut bindings[0])
            } else {
                Vec::new()
            };
            placer.offer_to_all(&placed, asks.into_iter());
        }
        let claim = |binding: &Binding, added_host| Claim {
            id: Some(id.clone()),
            server: placed.name.clone(),
            host: binding.host.clone(),
            identity: identity.clone(),
            made_server: placed.is_new,
            added_host,
            settings: Some(settings_from_host(&raw, binding, is_off)),
        };
        let mut claims: Vec<_> =
            bindings.iter().map(|it| claim(it, placer.bind(&placed, it, is_off))).collect();
        // A host that reads the file launches the entry itself, and needs no binding.
        let readers = found.source.readers.iter().filter(|_| movable.keeping.is_some());
        claims.extend(readers.map(|reader| claim(&Binding::without_rules(reader.id, None), false)));
        let launch = Launch::of_user(self.detector.files.machine, &found.source);
        let mut mode = None;
        for home in self.relay_homes(&found.source, movable) {
            let replaced = (home.dialect == found.source.dialect).then(|| found.entry.value.clone());
            let group = self.group(&home);
            mode = mode.or(Some(group.mode));
            group.homes.entry(canonical(&home.path)).or_insert((home, Vec::new())).1.extend(replaced);
        }
        let arrival = Arrival { placed, server: &server, id, claims };
        self.changes.take(found, movable, &loaded, arrival, (&launch, mode.unwrap_or(Mode::Auto)));
        Ok(())
    }

    /// Other hosts do not know the rules of an entry that stays, so the catalog gets them after all. Its own
    /// host goes on confirming calls, so only the others are given those rules.
    fn share_rules(&mut self, found: &Found, own: &mut Binding) -> Vec<Override> {
        let Ok(carried) = self.detector.carried(&found.source, &found.entry) else { return Vec::new() };
        let Access { only, deny, ask, .. } = carried.bindings[0].access.clone();
        (own.access.only, own.access.deny) = (only, deny);
        let machine = self.detector.files.machine;
        let others = crate::HOSTS.iter().filter(|host| !ask.is_empty() && *host != found.source.host);
        let asking =
            |host: &Host| Override { host: Some(host.id.into()), ask: ask.clone(), ..Override::default() };
        others.filter(|host| is_installed(machine, host)).map(asking).collect()
    }

    fn group(&mut self, home: &Source) -> &mut Group {
        let detector = &mut self.detector;
        self.groups.entry(home.id.clone()).or_insert_with(|| Group {
            files: detector.files_of(&home.id),
            homes: IndexMap::new(),
            present: detector.setup(&home.id),
            mode: detector.mode_of(&home.id),
            fill: Fill::New,
            serves: Serves::User,
        })
    }

    fn add_home(&mut self, home: Rc<Source>, fill: Fill) {
        let group = self.group(&home);
        group.fill = group.fill.max(fill);
        group.homes.entry(canonical(&home.path)).or_insert((home, Vec::new()));
    }

    /// Takes up the connected sets of a host that the request bears on, though none of their servers moves.
    fn revisit(&mut self, host: &'static Host, recorded: &[Record]) {
        for source in self.detector.sources.clone() {
            if source.host != host || source.fixed.is_some() || self.groups.contains_key(&source.id) {
                continue;
            }
            let Some(setup) = Setup::of(&mut self.detector.files, &[Rc::clone(&source)], Serves::User) else {
                continue;
            };
            let is_ours =
                recorded.iter().any(|record| record.header.host == source.id && record.header.init.is_none());
            let is_due = match self.request.follow_catalog {
                true => is_ours && setup.is_chosen,
                false => is_ours || self.request.mode.is_some() || !self.request.wishes.is_empty(),
            };
            let is_own_home =
                source.project.is_none() || (!host.runs_in_project && !host.opens_many_projects);
            let home = if is_own_home && !host.merges_user_files {
                Some(source)
            } else {
                self.detector.main_file(host)
            };
            if let Some(home) = home.filter(|home| is_due && self.detector.shuts_out_relay(home).is_none()) {
                self.add_home(home, Fill::New);
            }
        }
    }

    /// Gives the relay to each of a host's sets of servers, or to a new file if it has none.
    fn connect(&mut self, host: &'static Host) {
        let sources = self.detector.sources.clone();
        let is_own = |source: &&Rc<Source>| source.host == host && source.fixed.is_none();
        let mut homes: Vec<_> = sources
            .iter()
            .filter(is_own)
            .filter(|source| source.project.is_none() && !host.merges_user_files)
            .cloned()
            .collect();
        if homes.is_empty() {
            homes.extend(self.detector.main_file(host));
        }
        for home in homes {
            let outcome = self
                .detector
                .read(&home)
                .map_err(|why| Reason::new(ReasonKind::File, why))
                .and_then(|_| self.check(&home));
            match outcome.err().or_else(|| self.detector.shuts_out_relay(&home)) {
                Some(reason) => self.changes.plan.add_problem(&home.path, reason),
                // A change to one server's way brings no other's entry back.
                None if !self.request.wishes.is_empty() => self.add_home(home, Fill::New),
                None => self.add_home(home, Fill::All),
            }
        }
    }
}

/// Adds the files of the other projects that an import has changed, so that the whole host has one mode.
fn add_other_projects(machine: &Machine, group: &mut Group, plan: &mut Plan) {
    let Some((home, _)) = group.homes.values().next().cloned() else { return };
    let mut known: HashSet<_> = group.files.iter().map(|source| canonical(&source.path)).collect();
    for Header { host, path, init, .. } in
        journal::waiting(&machine.usher_home).into_iter().map(|it| it.header)
    {
        if host != home.id || !path.is_file() {
            continue;
        }
        if let Some((project, catalog)) = init {
            if group.present.is_some_and(|present| present.mode != group.mode) && catalog != path {
                let (path, mode) = (machine.display(&path), group.mode.word());
                let folder = machine.display(&project);
                add_new(
                    &mut plan.notes,
                    [format!(
                        "{path} is shared with teammates, and keeps its mode. `usher init --mode {mode}` in {folder} changes it."
                    )],
                );
            }
        } else if let Some(source) = Source::of_project_file(home.host, &path)
            && known.insert(canonical(&path))
            && !files::is_tracked(machine, &path)
        {
            group.files.push(Rc::new(source));
        }
    }
}

fn check_wishes(wishes: &[ServerWish], found: &[Found], seats: &[Seat]) -> Result<(), Error> {
    let is_known = |wish: &&ServerWish| {
        found.iter().any(|found| wish.is_for(&found.id, &[&found.entry.name]))
            || seats
                .iter()
                .any(|seat| wish.is_for(&seat.entry.id(&seat.source.path), &[&seat.entry.name, &seat.server]))
    };
    wishes
        .iter()
        .find(|wish| !is_known(wish))
        .map_or(Ok(()), |wish| Err(Error::NotInHost { name: wish.server.clone() }))
}

/// A project's entry hides others of its name. If one of those stays, so must it, or the host would
/// start the hidden one there.
fn keep_what_hides_others(found: &mut [Found], detector: &mut Detector) {
    let staying = |other: &Found| {
        other.source.fixed.is_none() && other.fate.as_ref().ok().is_none_or(|it| it.keeping.is_some())
    };
    let hidden: HashSet<_> = found
        .iter()
        .filter(|other| staying(other))
        .map(|other| (other.source.host.id, other.entry.name.clone(), other.entry.project.clone()))
        .collect();
    let here = detector.files.machine.project_folders();
    for found in found.iter_mut().filter(|found| found.fate.as_ref().is_ok_and(|it| it.keeping.is_none())) {
        let (name, Some(project)) = (&found.entry.name, &found.entry.project) else { continue };
        let is_hidden = |scope| hidden.contains(&(found.source.host.id, name.clone(), scope));
        // Claude Code's local entries also hide those of a `.mcp.json` in a project other than this one.
        let is_shared_too = found.source.project.is_none()
            && !here.contains(project)
            && detector
                .files
                .load(&project.join(".mcp.json"))
                .is_ok_and(|shared| shared.document.value["mcpServers"].get(name).is_some());
        if is_shared_too || is_hidden(None) || is_hidden(Some(project.clone())) {
            found.fate = Err(Reason::new(
                ReasonKind::Rules,
                "it takes the place of another entry of the same name, which stays",
            ));
        }
    }
}

/// A comment inside an entry may leave with it, so it is the new text that counts.
fn token_left_in_comment(machine: &Machine, write: &FileWrite) -> Option<String> {
    let (path, document) = (&write.header.path, &write.loaded.document);
    document.commented_credential()?;
    let line =
        Document::parse(path, &document.edited(path, &write.edits).ok()?).ok()?.commented_credential()?;
    Some(format!(
        "A comment in {} has a token in it, which stays, on line {line}. Delete it there.",
        machine.display(path)
    ))
}

fn add_notes(machine: &Machine, plan: &mut Plan) {
    let moves_secrets = |host: &str| {
        plan.servers.iter().any(|server| {
            server.host == host && matches!(&server.outcome, Outcome::Moves(to) if !to.secrets.is_empty())
        })
    };
    let mut notes = Vec::new();
    for host in crate::HOSTS.iter().filter(|host| moves_secrets(host.id)) {
        let copies = host.old_copies.into_iter().flat_map(|place| machine.locate(place));
        for found in copies.filter(|found| found.path.exists()) {
            notes.push(format!(
                "{} keeps old copies of its file, secrets included, in {}. Usher does not delete them.",
                host.name,
                machine.display(&found.path)
            ));
        }
    }
    plan.notes.extend(notes);
}
