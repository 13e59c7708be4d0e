//! Decides for each entry of the hosts' files whether it can move without changing its meaning.

pub mod prompts;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use usher_catalog::Server;
use usher_catalog::template::escape;

use crate::access::{Access, add_new};
use crate::files::{self, Exclusions, Files, Loaded};
use crate::placement::Wish;
use crate::policy::{Rules, Subject, Verdict};
use crate::reach::Binding;
use crate::setup::{Serves, Setup, mode_for};
use crate::sources::{self, Entry, Source};
use crate::variables::Surroundings;
use crate::ways::ServerWish;
use crate::{
    Answers, Error, HOSTS, Host, Input, Machine, Mode, Reason, ReasonKind, entry, own_entry, relay, wsl,
};

/// Far more would not fit in a catalog.
const MAX_ENTRIES: usize = 10_000;

pub struct Found {
    pub id: String,
    pub source: Rc<Source>,
    pub entry: Entry,
    pub fate: Result<Movable, Reason>,
}

pub struct Movable {
    /// With its secrets still in place.
    pub server: Server,
    /// The owner's first, then each reader's.
    pub bindings: Vec<Binding>,
    /// Present if its entry stays, to launch it through Usher.
    pub keeping: Option<Keeping>,
    /// What would end if the entry went. Each completes "`name`: …".
    pub notes: Vec<String>,
    /// The host has rules or approvals for it.
    pub has_rules: bool,
}

/// How an entry is kept.
#[derive(Clone)]
pub struct Keeping {
    pub wish: Wish,
    /// Why it is named whatever the user wishes.
    pub need: Option<String>,
    /// The host has it switched off.
    pub is_off: bool,
}

impl Keeping {
    pub fn of(source: &Source, wish: Wish) -> Self {
        source.needs_names().map_or(Self { wish, need: None, is_off: false }, Self::needed)
    }

    pub fn in_mode(source: &Source, mode: Mode, wished: Option<Wish>) -> Self {
        let wish = match mode {
            Mode::Named | Mode::Direct => Wish::Named,
            Mode::Meta => wished.filter(|wish| *wish == Wish::Named).unwrap_or(Wish::Meta),
            Mode::Auto => wished.unwrap_or(Wish::Auto),
        };
        Self::of(source, wish)
    }

    pub fn needed(why: impl Into<String>) -> Self {
        Self { wish: Wish::Named, need: Some(why.into()), is_off: false }
    }
}

pub struct Detector<'a> {
    pub files: Files<'a>,
    pub sources: Vec<Rc<Source>>,
    pub addons: HashMap<&'static str, Rc<[Rc<crate::addons::Addon>]>>,
    /// What each entry that was assessed asks the user for, by its id.
    inputs: HashMap<String, Vec<Input>>,
    pub answers: Answers,
    /// What the user asks for.
    pub mode: Option<Mode>,
    pub wishes: Vec<ServerWish>,
    rules: HashMap<&'static str, Rc<Rules>>,
    /// By file, why the shared entry could not work there.
    shut_out: HashMap<PathBuf, Option<Reason>>,
    main_files: HashMap<&'static str, Option<Rc<Source>>>,
    /// The files that hosts inside WSL read.
    read_in_wsl: Vec<PathBuf>,
}

impl<'a> Detector<'a> {
    pub fn new(mut files: Files<'a>) -> Self {
        let sources = sources::find_all(&mut files).into_iter().map(Rc::new).collect();
        let (addons, inputs, answers, mode, wishes, rules, shut_out, main_files) = Default::default();
        let read_in_wsl = Vec::new();
        Self {
            files,
            sources,
            addons,
            inputs,
            answers,
            mode,
            wishes,
            rules,
            shut_out,
            main_files,
            read_in_wsl,
        }
    }

    /// One for the machine, and one for each of its guests.
    pub fn with_guests(
        machine: &'a Machine,
        guests: &'a [Machine],
        exclusions: &'a Exclusions,
    ) -> (Self, Vec<Self>) {
        let of = |machine| Self::new(Files::new(machine, exclusions));
        let (mut own, others) = (of(machine), Vec::from_iter(guests.iter().map(of)));
        own.read_in_wsl =
            others.iter().flat_map(|other| &other.sources).map(|source| source.path.clone()).collect();
        (own, others)
    }

    pub fn rules(&mut self, host: &'static Host) -> Rc<Rules> {
        let files = &mut self.files;
        Rc::clone(self.rules.entry(host.id).or_insert_with(|| Rc::new(Rules::gather(files, host))))
    }

    /// The files of one of a host's sets of servers, the user's first.
    pub fn files_of(&self, id: &str) -> Vec<Rc<Source>> {
        self.sources.iter().filter(|source| source.id == id && source.fixed.is_none()).cloned().collect()
    }

    pub fn setup(&mut self, id: &str) -> Option<Setup> {
        let sources = self.files_of(id);
        Setup::of(&mut self.files, &sources, Serves::User)
    }

    pub fn mode_of(&mut self, id: &str) -> Mode {
        if self.files.machine.distro.is_some() { Mode::Named } else { mode_for(self.mode, self.setup(id)) }
    }

    /// The last wish for an entry counts.
    pub fn wish_for(&self, id: &str, names: &[&str]) -> Option<Wish> {
        self.wishes.iter().rfind(|wish| wish.is_for(id, names)).map(|wish| wish.wish)
    }

    /// A file that can be changed, or why it cannot.
    pub fn editable(&mut self, source: &Source) -> Result<Arc<Loaded>, String> {
        self.check_usable(source)?;
        self.files.load_to_edit(&source.path)
    }

    /// Whether the file can be written, and an entry in it could launch the relay.
    fn check_usable(&self, source: &Source) -> Result<(), String> {
        let across = match &self.files.machine.distro {
            Some(distro) => distro.obstacle(&source.path),
            None if self.read_in_wsl.contains(&source.path) => Some(wsl::shared_with_windows(&source.path)),
            None => None,
        };
        across.map_or(Ok(()), Err)?;
        files::check_writable(&source.path).map_err(|error| error.to_string())
    }

    /// The user's file in which a host's relay goes when no other file suggests itself.
    pub fn main_file(&mut self, host: &'static Host) -> Option<Rc<Source>> {
        if let Some(known) = self.main_files.get(host.id) {
            return known.clone();
        }
        let (machine, id) = (self.files.machine, self.files.machine.id_of(host));
        let own: Vec<_> = self
            .sources
            .iter()
            .filter(|source| source.id == id && source.project.is_none() && source.fixed.is_none())
            .cloned()
            .collect();
        let with_relay = own.iter().find(|source| self.has_relay(source));
        let new = || {
            Some(Rc::new(Source::of_user(
                machine,
                host,
                machine.locate(host.user.first()?.place).pop()?.path,
            )))
        };
        let file = with_relay.or(own.first()).cloned().or_else(new);
        self.main_files.entry(host.id).or_insert(file).clone()
    }

    fn has_relay(&mut self, source: &Source) -> bool {
        self.files
            .load(&source.path)
            .is_ok_and(|loaded| relay::find(&loaded.document.value, source.dialect.key).is_some())
    }

    /// The entries of a file that are neither relays nor mere switches.
    pub fn read(&mut self, source: &Source) -> Result<Vec<Entry>, String> {
        let loaded = self.files.load_to_edit(&source.path)?;
        let (root, key) = (&*loaded.document.value, source.dialect.key);
        let is_sound = match &root[key] {
            Value::Array(_) => source.dialect.takes_list,
            container => root.is_object() && (container.is_object() || container.is_null()),
        };
        if !is_sound {
            return Err(Error::Shape { path: source.path.clone(), key: key.into() }.to_string());
        }
        let mut found = source.entries(self.files.machine, root);
        if found.len() > MAX_ENTRIES {
            return Err(Error::TooMany { path: source.path.clone(), limit: MAX_ENTRIES }.to_string());
        }
        found.retain(|written| !relay::is_relay(&written.value));
        Ok(found)
    }

    /// What an import would do with each entry of a file.
    pub fn assess(&mut self, source: &Rc<Source>) -> Result<Vec<Found>, String> {
        let entries = self.read(source)?;
        let obstacle = if entries.is_empty() { None } else { self.obstacle(source) };
        let mode = self.mode_of(&source.id);
        let assess = |entry: Entry| {
            let id = entry.id(&source.path);
            let wished = self.wish_for(&id, &[&entry.name]);
            let fate = obstacle.clone().map_or_else(|| self.fate(source, &entry, mode, wished), Err);
            Found { id, source: Rc::clone(source), entry, fate }
        };
        Ok(entries.into_iter().map(assess).collect())
    }

    /// What keeps every entry of a file where it is.
    fn obstacle(&mut self, source: &Source) -> Option<Reason> {
        if let Some(why) = source.fixed {
            return Some(Reason::unsupported(why));
        }
        if source.project.is_some() && files::is_tracked(self.files.machine, &source.path) {
            let why = "git tracks its file, which teammates share. `usher init` sets a project up on purpose";
            return Some(Reason::new(ReasonKind::Tracked, why));
        }
        if source.project.is_some() && source.host.hides_project_approvals {
            return Some(unseen_approval(source.host));
        }
        if source.project.is_some() && wsl::place_of(&source.path).is_some() {
            return Some(Reason::unsupported(
                "its file is a project's inside WSL, where only your own files are imported",
            ));
        }
        self.check_usable(source).err().map(|why| Reason::new(ReasonKind::File, why))
    }

    pub fn shuts_out_relay(&mut self, source: &Source) -> Option<Reason> {
        if let Some(known) = self.shut_out.get(&source.path) {
            return known.clone();
        }
        let reason = self.judge_relay(source);
        self.shut_out.entry(source.path.clone()).or_insert(reason).clone()
    }

    fn judge_relay(&mut self, source: &Source) -> Option<Reason> {
        let loaded = self.files.load(&source.path).ok()?;
        let (name, entry) = relay::find(&loaded.document.value, source.dialect.key)
            .unwrap_or((source.host.relay_name, &Value::Null));
        let is_off = source.dialect.has_switch && (entry["disabled"] == true || entry["enabled"] == false);
        let subject = Subject { name, file: &source.path, project: None, entry };
        let is_shut_out =
            is_off || self.rules(source.host).judge(&subject, Access::default()).access.refuses("route");
        let why = format!("the settings of {} switch off or deny a server called `{name}`", source.host.name);
        is_shut_out.then(|| Reason::new(ReasonKind::Rules, why))
    }

    /// What becomes of an entry in this mode.
    pub fn fate(
        &mut self,
        source: &Source,
        written: &Entry,
        mode: Mode,
        wished: Option<Wish>,
    ) -> Result<Movable, Reason> {
        let keeping = match self.shuts_out_relay(source) {
            Some(reason) if matches!(mode, Mode::Meta | Mode::Direct) => return Err(reason),
            Some(reason) => Keeping::needed(reason.reason),
            None if source.keeps_entry(mode, wished) => {
                let keeping = Keeping::in_mode(source, mode, wished);
                let other_rules =
                    self.check_other_loaders(source, written).err().filter(|_| mode == Mode::Auto);
                other_rules.map_or(keeping, |reason| Keeping::needed(reason.reason))
            }
            None => match self.carried(source, written) {
                Ok(movable) if mode == Mode::Auto && movable.has_rules => {
                    Keeping::needed(format!("{} has rules or approvals for it", source.host.name))
                }
                Err(reason) if mode == Mode::Auto => Keeping::needed(reason.reason),
                outcome => return outcome,
            },
        };
        self.kept(source, written, keeping)
    }

    /// A server whose entry stays. The hosts that read it go on enforcing their rules, so none is copied.
    fn kept(&mut self, source: &Source, written: &Entry, keeping: Keeping) -> Result<Movable, Reason> {
        let (mut parsed, inputs) = self.parse_here(source, &own_entry::for_catalog(written))?;
        let verdict = self.kept_verdict(source, written)?;
        if verdict.awaits_approval {
            return Err(never_approved(source.host));
        }
        prompts::fill(&mut parsed.server, &inputs, &self.answers)?;
        let is_off = [parsed.access.enabled, verdict.access.enabled].contains(&Some(false));
        let project = written.project.as_deref().map(|project| self.rules(source.host).scope_of(project));
        let (bindings, keeping) =
            (vec![Binding::without_rules(&source.id, project)], Keeping { is_off, ..keeping });
        let notes = parsed.server.sandbox.iter().map(|_| entry::sandbox::NOTE.to_owned()).collect();
        Ok(Movable { server: parsed.server, bindings, keeping: Some(keeping), notes, has_rules: false })
    }

    /// The owner's verdict on an entry that stays, unless a host that reads it forbids a change of its launch.
    pub fn kept_verdict(&mut self, source: &Source, written: &Entry) -> Result<Verdict, Reason> {
        let (subject, rules) = (Subject::of(source, written), self.rules(source.host));
        // They may list the servers that are allowed to run.
        if let Some(why) = rules.unreadable.values().next() {
            return Err(Reason::new(ReasonKind::File, format!("the host's rules cannot be read: {why}")));
        }
        let verdict = rules.judge_kept(&subject);
        let of_readers =
            || source.readers.iter().find_map(|reader| self.rules(reader).judge_kept(&subject).stay);
        verdict.stay.clone().or_else(of_readers).map_or(Ok(verdict), Err)
    }

    fn parse_here(
        &mut self,
        source: &Source,
        written: &Entry,
    ) -> Result<(entry::Parsed, Vec<Input>), Reason> {
        let machine = self.files.machine;
        let inside = written.project_key().filter(|_| machine.distro.is_some()).map(Path::new);
        let project = inside.or(written.project.as_deref());
        let surroundings = Surroundings {
            os: machine.os,
            env: &machine.env,
            project: project.map_or("${PROJECT_DIR}".into(), |project| escape(&project.to_string_lossy())),
            project_name: project.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned()),
        };
        // A host that only borrows a file still reads its entries in its own way, if it has the same layout.
        let reader = if source.host.key == source.dialect.key { source.host } else { source.dialect };
        self.check_hides_no_addon(source.host, written)?;
        let (mut askable, inputs) = self.with_stand_ins(source, written);
        if let Ok(file) = self.files.load(&source.path) {
            entry::sandbox::with_files_sandbox(&mut askable.value, &file.document.value);
        }
        let mut parsed = self.parse_moving(reader, source, &askable, &surroundings)?;
        if let Some(distro) = &machine.distro {
            distro.carry_out(&mut parsed.server)?;
        }
        Ok((parsed, inputs))
    }

    /// A server whose entry goes, with the rules that each host had for it.
    pub fn carried(&mut self, source: &Source, written: &Entry) -> Result<Movable, Reason> {
        let ((mut parsed, inputs), project) = (self.parse_here(source, written)?, written.project.as_deref());
        let mut has_rules = parsed.approves;
        // An editor that borrows a project's file would start its servers there, and starts the shared entry at home.
        let mut loaders = std::iter::once(&source.host).chain(&source.readers);
        if source.project.is_some()
            && parsed.server.command.is_some()
            && loaders.any(|host| *host != source.dialect && !host.runs_in_project)
        {
            parsed.server.working_directory.get_or_insert_with(|| "${PROJECT_DIR}".into());
        }
        self.check_other_loaders(source, written)?;
        let (mut bindings, mut notes) = (Vec::new(), parsed.notes);
        let mut access = parsed.access;
        for host in std::iter::once(source.host).chain(source.readers.iter().copied()) {
            if source.project.is_some() && host.hides_project_approvals {
                return Err(unseen_approval(host));
            }
            let verdict = self.verdict(host, source, written, access.clone())?;
            let is_owner = host == source.host;
            match (verdict.awaits_approval, is_owner) {
                (true, true) => return Err(never_approved(host)),
                (true, false) => continue,
                // A reader may get the owner's relay, so it never has more than the owner.
                (false, true) => access = verdict.access.clone(),
                (false, false) => {}
            }
            has_rules |= !verdict.notes.is_empty()
                || verdict.projects.values().chain([&verdict.access]).any(Access::has_rules);
            let rules = self.rules(host);
            bindings.push(Binding {
                host: if is_owner { source.id.clone() } else { host.id.into() },
                project: project.map(|project| rules.scope_of(project)),
                access: verdict.access,
                exceptions: verdict
                    .projects
                    .into_iter()
                    .map(|(project, access)| (rules.scope_of(&project), access))
                    .collect(),
            });
            add_new(&mut notes, verdict.notes);
        }
        prompts::fill(&mut parsed.server, &inputs, &self.answers)?;
        Ok(Movable { server: parsed.server, bindings, keeping: None, notes, has_rules })
    }

    /// Reads a server that leaves its host, and should be waited for as long as it was there.
    pub fn parse_moving(
        &mut self,
        reader: &'static Host,
        source: &Source,
        written: &Entry,
        surroundings: &Surroundings,
    ) -> Result<entry::Parsed, Reason> {
        let mut parsed = entry::parse(reader, &written.name, &written.value, surroundings)?;
        let patience = self.rules(reader).patience_seconds(&Subject::of(source, written));
        let longer = patience.filter(|seconds| *seconds > parsed.server.call_timeout().as_secs_f64());
        parsed.server.call_timeout_seconds = parsed.server.call_timeout_seconds.or(longer);
        Ok(parsed)
    }

    /// Another host that loads this file would get the owner's relay, which knows only the owner's rules.
    pub fn check_other_loaders(&mut self, source: &Source, written: &Entry) -> Result<(), Reason> {
        for host in HOSTS.iter().filter(|host| host.may_load.contains(&source.dialect.id)) {
            let (rules, subject) = (self.rules(host), Subject::of(source, written));
            let [own, relays] = [subject, Subject { name: source.dialect.relay_name, ..subject }]
                .map(|subject| rules.judge(&subject, Access::default()));
            if let Some(reason) = own.stay {
                return Err(reason);
            } else if own.limits() != relays.limits() {
                let why = format!("{} may load this file too, and has rules for the server", host.name);
                return Err(Reason::new(ReasonKind::Rules, why));
            }
        }
        Ok(())
    }

    pub fn verdict(
        &mut self,
        host: &'static Host,
        source: &Source,
        written: &Entry,
        own: Access,
    ) -> Result<Verdict, Reason> {
        let verdict = self.rules(host).judge(&Subject::of(source, written), own);
        match verdict.stay {
            Some(reason) => Err(reason),
            None if verdict.asks() && !host.can_ask => {
                let why = format!(
                    "some of its tools need confirming, and a relay cannot ask through {}",
                    host.name
                );
                Err(Reason::new(ReasonKind::Rules, why))
            }
            None => Ok(verdict),
        }
    }
}

fn unseen_approval(host: &Host) -> Reason {
    Reason::not_approved(format!(
        "Usher cannot carry over whether {} may run a project's servers. `usher init` sets a project up on purpose",
        host.name
    ))
}

fn never_approved(host: &Host) -> Reason {
    Reason::not_approved(format!("it was never approved in {}", host.name))
}
