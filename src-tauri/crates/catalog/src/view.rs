//! What one session sees: its catalogs, narrowed to its host and project.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use usher_home::{Home, Stored, files};

use crate::knowledge::{self, Source, WorldsRoot};
use crate::scope::{is_enabled_in, is_in_host, overrides_in};
use crate::team::Copies;
use crate::trust::{ServerId, Trust};
use crate::{
    CatalogFile, Context, Definition, Error, Origin, OriginKind, Override, Rules, Sandbox, Server, same_name,
};
use usher_home::switches::Switches;

/// Why an entry must not be started. Each message completes "Server X …".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("is defined wrongly in {}: {cause}", path.display())]
    Invalid { path: PathBuf, cause: String },
    #[error(
        "is new or changed in a catalog that others can edit, and is held until the user runs `usher review`."
    )]
    Held,
    #[error("is paused. The user can resume it with `usher resume`.")]
    Paused,
    #[error("counts as paused until the record of pauses can be read: {0}")]
    MaybePaused(String),
    #[error("cannot start: {0}")]
    Unresolved(String),
}

/// One enabled server, as this session sees it.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub id: ServerId,
    pub server: Server,
    pub origin: Arc<Origin>,
    pub rules: Rules,
    pub obstacle: Option<Obstacle>,
    /// Variables that other servers keep to themselves.
    pub withheld: Vec<String>,
    /// For a project's or a team's server, the sandboxes of the user's own entries, which narrow its own.
    pub limits: Vec<(Arc<Origin>, Sandbox)>,
    /// The value of `${PROJECT_DIR}`. A session may learn it only after it has started.
    pub project: PathBuf,
    /// Whether it runs in the hub because a command asked for that, and not because the catalog shares it.
    pub is_kept_warm: bool,
}

impl Entry {
    /// An entry for a server that is in no catalog. For one that is, [`Catalog::entry`] knows its identity.
    pub fn new(server: Server, origin: Arc<Origin>, context: &Context) -> Self {
        let rules = Rules::new(&server, &overrides_in(&server, &origin, context));
        let unset = origin.check_variables(server.templates(), context).err();
        Self {
            id: ServerId::first(&origin.id, &server.name),
            server,
            origin,
            rules,
            obstacle: unset.map(|why| Obstacle::Unresolved(why.to_string())),
            withheld: Vec::new(),
            limits: Vec::new(),
            project: context.project.clone(),
            is_kept_warm: false,
        }
    }

    pub fn name(&self) -> &str {
        &self.server.name
    }

    /// Whether a process started for `other` is the one that this entry would start.
    pub fn launches_like(&self, other: &Self) -> bool {
        (&self.id, self.origin.kind, &self.origin.path) == (&other.id, other.origin.kind, &other.origin.path)
            && self.server.launch_digest() == other.server.launch_digest()
            && self.supplied() == other.supplied()
            && self.limits == other.limits
            && (self.project == other.project || self.limits.is_empty())
            && (self.project == other.project || !self.server.depends_on_project())
            && self.server.sharing == other.server.sharing
    }
}

/// The servers of one session, and what is wrong with its files.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    pub entries: Vec<Arc<Entry>>,
    /// Faults in whole files, and bad edits that were not applied.
    pub problems: Vec<String>,
    pub switches: Switches,

    /// The skill sources, in the order in which they claim names.
    pub sources: Vec<Source>,
    pub worlds: Option<WorldsRoot>,
    /// The last good content of each file that exists.
    pub files: Vec<(Arc<Origin>, CatalogFile)>,
    /// With a record for every server of `files`, under the name that it has there.
    pub trust: Arc<Trust>,
    /// Why the trust store could not be read.
    pub trust_fault: Option<String>,
    /// Whether `trust` has taken up edits by hand that the store has not.
    pub is_ahead_of_store: bool,
}

impl Catalog {
    pub fn load(context: &Context) -> Self {
        Self::default().reload(context)
    }

    /// Reads the files again. Where a file or an entry has gone bad, the last good one stays in force.
    pub fn reload(&self, context: &Context) -> Self {
        let (mut trust, trust_fault) = match Trust::load(&context.home) {
            Ok(trust) => (trust, None),
            Err(error) => (Trust::default(), Some(error.to_string())),
        };
        let mut problems = Vec::from_iter(trust_fault.clone());
        let switches = Switches::load(&context.home).unwrap_or_else(|error| {
            problems.push(error.to_string());
            problems.dedup();
            self.switches.clone()
        });
        let mut origins = Origin::all(context, &trust);
        // Without the store, a named catalog cannot be told from a project's, so it is held too.
        for origin in
            origins.iter_mut().filter(|origin| origin.kind == OriginKind::Named && trust_fault.is_some())
        {
            origin.kind = OriginKind::Project;
        }
        let files = origins.into_iter().filter_map(|origin| {
            let file = self.read_again(&origin, &mut problems)?;
            Some((Arc::new(origin), file))
        });
        let own: Vec<_> = files.collect();
        // Teams come first, so that a personal server wins a shared name.
        let mut files = self.read_teams(&own, context, &mut problems);
        files.extend(own);
        let mut is_ahead_of_store = false;
        for (origin, file) in &files {
            is_ahead_of_store |= trust.follow(origin, file) && trust_fault.is_none();
        }
        let sources = knowledge::sources(&files, context, &trust);
        let worlds = knowledge::worlds(&files, context, &trust);
        let (entries, trust) = (Vec::new(), Arc::new(trust));
        let mut catalog = Self {
            files,
            entries,
            problems,
            switches,
            sources,
            worlds,
            trust,
            trust_fault,
            is_ahead_of_store,
        };
        catalog.entries = catalog.entries_in(context);
        if let Some(token) = context.token() {
            catalog.narrow_to(token);
        }
        catalog
    }

    /// Changes the trust store, which first takes up these files as they were read.
    pub fn update_trust<T>(
        &self,
        home: &Home,
        change: impl FnOnce(&mut Trust) -> T,
    ) -> Result<T, usher_home::Error> {
        Trust::update(home, |trust| {
            for (origin, file) in &self.files {
                trust.follow(origin, file);
            }
            if let Some(worlds) = &self.worlds {
                trust.enrol(&worlds.origin, knowledge::WORLDS);
            }
            change(trust)
        })
    }

    /// Stores what was edited by hand, so that a server is still known after the next such edit. It never waits:
    /// whoever holds the lock is doing the same.
    pub fn remember(&self, home: &Home) {
        if self.is_ahead_of_store && !files::is_locked(home, &home.trust()) {
            let stored = self.update_trust(home, |_| ());
            stored.unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }

    /// The entry that has this name, or else the one that had it last.
    pub fn find_by_any_name(&self, name: &str) -> Option<&Arc<Entry>> {
        let lower = name.to_lowercase();
        let had_it = |entry: &&Arc<Entry>| {
            self.trust
                .named(&entry.origin, entry.name())
                .is_some_and(|record| record.former_names.contains(&lower))
        };
        self.find(name).or_else(|| self.entries.iter().find(had_it))
    }

    pub fn find(&self, name: &str) -> Option<&Arc<Entry>> {
        self.entries.iter().find(|entry| same_name(entry.name(), name))
    }

    /// One definition for each name, in the catalog's order: the one that sessions run, if any does.
    pub fn in_force(&self) -> Vec<(&Arc<Origin>, &Definition)> {
        let mut by_name = indexmap::IndexMap::new();
        for (origin, file) in &self.files {
            for definition in file.definitions.iter().filter(|found| !self.is_for_shared(origin, found)) {
                let rank = (definition.server.enabled, self.obstacle(origin, definition).is_none());
                let found = (rank, (origin, definition));
                let known = by_name.entry(definition.server.name.to_lowercase()).or_insert(found);
                if rank > known.0 || rank == (true, true) || (rank == known.0 && known.1.0.is_shared()) {
                    *known = found;
                }
            }
        }
        by_name.into_values().map(|(_, found)| found).collect()
    }

    /// Whether it is no server, but the user's rules for a project's or a team's.
    pub fn is_for_shared(&self, origin: &Origin, definition: &Definition) -> bool {
        let Definition { server, fault } = definition;
        fault.is_some()
            && !origin.is_shared()
            && server.is_only_rules()
            && *fault == server.validate().err()
            && self.trust.is_shared_name(&server.name)
    }

    /// What keeps a server from starting in any host or project.
    pub fn obstacle(&self, origin: &Origin, definition: &Definition) -> Option<Obstacle> {
        let invalid =
            definition.fault.clone().map(|cause| Obstacle::Invalid { path: origin.path.clone(), cause });
        invalid.or_else(|| self.is_held(origin, &definition.server).then_some(Obstacle::Held))
    }

    fn is_held(&self, origin: &Origin, server: &Server) -> bool {
        origin.is_shared() && !self.trust.accepts(origin, &server.proposal())
    }

    /// A definition of one of these files as a session would see it, were it switched on and not paused.
    pub fn entry(&self, origin: &Arc<Origin>, definition: &Definition, context: &Context) -> Entry {
        let mut server = definition.server.hoisted();
        let id = self.trust.id_of(origin, &server.name);
        // Its rules may have a name in them that was changed by hand.
        for former in
            self.trust.named(origin, &server.name).into_iter().flat_map(|record| &record.former_names)
        {
            server.keep_rules_of(former);
        }
        let (mut obstacle, mut limits) = (self.obstacle(origin, definition), Vec::new());
        if origin.is_shared() {
            // What is kept of the user's calls is for the user to say.
            server.record_arguments = false;
            server.overrides.extend(
                self.trust
                    .acceptance(origin, &server.name)
                    .into_iter()
                    .flat_map(|accepted| accepted.rules.clone()),
            );
            obstacle = obstacle.or(self.add_own_rules(&mut server, &mut limits, context).err());
        }
        let entry = Entry::new(server, Arc::clone(origin), context);
        Entry { id, limits, obstacle: obstacle.or(entry.obstacle), ..entry }
    }

    /// The user's rules for a name hold whoever else defines a server with it.
    fn add_own_rules(
        &self,
        shared: &mut Server,
        limits: &mut Vec<(Arc<Origin>, Sandbox)>,
        context: &Context,
    ) -> Result<(), Obstacle> {
        for (origin, file) in self.files.iter().filter(|(origin, _)| !origin.is_shared()) {
            for Definition { server, fault } in
                file.definitions.iter().filter(|own| same_name(&own.server.name, &shared.name))
            {
                // Any other fault leaves the rules readable.
                if let Some(cause) =
                    fault.clone().filter(|cause| Some(cause) != server.validate().err().as_ref())
                {
                    return Err(Obstacle::Invalid { path: origin.path.clone(), cause });
                }
                let own = server.hoisted();
                shared.locked |= own.locked;
                limits.extend(own.sandbox.clone().map(|sandbox| (Arc::clone(origin), sandbox)));
                shared.record_arguments |= own.record_arguments;
                shared.former_names.extend(own.former_names.clone());
                // Their folders are relative to the user's catalog, so they are judged here.
                for mut layer in overrides_in(&own, origin, context) {
                    layer.exceptions.iter_mut().for_each(|exception| exception.project = None);
                    shared.overrides.push(Override { project: None, enabled: None, ..layer });
                }
                if own.is_only_rules() && !is_enabled_in(&own, origin, context) {
                    shared.overrides.push(Override { enabled: Some(false), ..Override::default() });
                }
            }
        }
        Ok(())
    }

    /// The session's entry of this name, or else one that is switched off or is for another host or project.
    pub fn find_even_hidden(&self, name: &str, context: &Context) -> Option<Arc<Entry>> {
        let hidden = || {
            let (origin, found) =
                self.in_force().into_iter().find(|(_, found)| same_name(&found.server.name, name))?;
            Some(Arc::new(self.entry(origin, found, context)))
        };
        self.find(name).cloned().or_else(hidden)
    }

    /// Adds a capability of Usher's own, unless it is switched off here or a server has its name.
    pub fn add_built_in(&mut self, mut entry: Entry, context: &Context) -> bool {
        let is_added =
            self.find(entry.name()).is_none() && is_enabled_in(&entry.server, &entry.origin, context);
        if is_added {
            entry.id = self.trust.id_of(&entry.origin, entry.name());
            let paused = self.pause_of(&entry.origin, entry.name(), context);
            entry.obstacle = entry.obstacle.or(paused);
            self.entries.push(Arc::new(entry));
        }
        is_added
    }

    fn pause_of(&self, origin: &Origin, name: &str, context: &Context) -> Option<Obstacle> {
        let unknown = self.trust_fault.clone().map(Obstacle::MaybePaused);
        unknown.or_else(|| self.trust.is_paused_for(origin, name, context).then_some(Obstacle::Paused))
    }

    fn read_teams(
        &self,
        files: &[(Arc<Origin>, CatalogFile)],
        context: &Context,
        problems: &mut Vec<String>,
    ) -> Vec<(Arc<Origin>, CatalogFile)> {
        let mut read = Vec::new();
        for (subscriber, file) in files.iter().filter(|(_, file)| !file.teams().is_empty()) {
            // Its values could turn a launch that the user accepted into another.
            if subscriber.is_shared() {
                let path = subscriber.path.display();
                problems.push(format!(
                    "{path} names a team, which only your own catalog may. Run `usher team join URL`."
                ));
                continue;
            }
            for team in file.teams().iter().filter(|team| team.applies_in(subscriber, context)) {
                let origin = Arc::new(team.origin(subscriber, context));
                match Copies::load(&context.home).map_err(Error::from).and_then(|copies| team.load(&context.home, &copies)) {
                    Ok(Some(file)) => read.push((origin, file)),
                    Ok(None) => problems.push(format!(
                        "The team catalog {} has not been fetched yet. `usher team update` fetches it, or says why not.",
                        team.label()
                    )),
                    Err(error) => {
                        problems.push(error.to_string());
                        read.extend(self.files.iter().find(|(known, _)| known.id == origin.id).cloned());
                    }
                }
            }
        }
        read
    }

    fn read_again(&self, origin: &Origin, problems: &mut Vec<String>) -> Option<CatalogFile> {
        let path = &origin.path;
        let last = self.files.iter().find(|(known, _)| known.path == *path).map(|(_, file)| file);
        let read = files::read_text(path).map_err(Error::from).and_then(|text| match text {
            // Editors empty a file just before they write it.
            Some(text) if text.is_empty() && last.is_some_and(|last| *last != CatalogFile::default()) => {
                Err(Error::shape(path, "it is empty"))
            }
            text => text.map(|text| CatalogFile::parse(path, &text)).transpose(),
        });
        let with_lock =
            |file: CatalogFile| if origin.is_shared() { file.with_lock_beside(path) } else { file };
        let read = read.map(|file| file.map(with_lock));
        if let Ok(Some(file)) = &read {
            problems.extend(file.section_faults(path).map(|fault| fault.to_string()));
        }
        match (read, last) {
            (Ok(Some(file)), Some(last)) => Some(keep_good_entries(file, last, path, problems)),
            (Ok(None), _) if origin.kind != OriginKind::User => {
                problems.push(format!("{} does not exist. Check the path, or create it.", path.display()));
                None
            }
            (Ok(file), _) => file,
            (Err(error), last) => {
                let kept =
                    if last.is_some() { " Until then the last good version stays in force." } else { "" };
                problems.push(format!("{error}{kept}"));
                last.cloned()
            }
        }
    }

    fn entries_in(&self, context: &Context) -> Vec<Arc<Entry>> {
        let private: BTreeSet<&String> = self
            .files
            .iter()
            .flat_map(|(origin, file)| file.servers().map(move |server| (origin, server)))
            .filter(|(_, server)| is_in_host(server, context))
            .flat_map(|(origin, server)| match origin.is_shared() {
                true => self
                    .trust
                    .acceptance(origin, &server.name)
                    .map_or(&[][..], |accepted| &accepted.private_env),
                false => &server.private_env,
            })
            .collect();
        let mut entries = indexmap::IndexMap::<String, Arc<Entry>>::new();
        for (origin, file) in &self.files {
            for definition in file.definitions.iter().filter(|found| !self.is_for_shared(origin, found)) {
                let mut entry = self.entry(origin, definition, context);
                if !is_enabled_in(&entry.server, origin, context) {
                    continue;
                }
                let others = private.iter().filter(|name| !entry.server.private_env.contains(name));
                entry.withheld = others.map(|name| (*name).clone()).collect();
                let is_sound = !matches!(entry.obstacle, Some(Obstacle::Invalid { .. } | Obstacle::Held));
                if is_sound {
                    entry.obstacle = self.pause_of(origin, entry.name(), context).or(entry.obstacle);
                }
                // Only a sound, accepted definition may take a name from an earlier one.
                let key = entry.name().to_lowercase();
                if is_sound || !entries.contains_key(&key) {
                    entries.insert(key, Arc::new(entry));
                }
            }
        }
        entries.into_values().collect()
    }
}

/// Puts the last good definition in the place of each one that an edit broke.
fn keep_good_entries(
    mut file: CatalogFile,
    last: &CatalogFile,
    path: &Path,
    problems: &mut Vec<String>,
) -> CatalogFile {
    file.keep_good_sections(last);
    let mut good: HashMap<_, _> = last.servers().map(|server| (server.name.to_lowercase(), server)).collect();
    for server in file.servers() {
        good.remove(&server.name.to_lowercase());
    }
    for definition in file.definitions.iter_mut().filter(|definition| definition.server.enabled) {
        if let Some(server) = good.remove(&definition.server.name.to_lowercase())
            && let Some(cause) = definition.fault.take()
        {
            let fault = Obstacle::Invalid { path: path.to_owned(), cause };
            problems
                .push(format!("Server \"{}\" {fault} Its last good version stays in force.", server.name));
            definition.server = server.clone();
        }
    }
    file
}

#[cfg(test)]
mod tests;
