//! The servers that each host launches in the project in hand, for measuring them before anything moves.

use std::collections::HashMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::Value;
use usher_catalog::Server;

use crate::access::Access;
use crate::detect::{Detector, Found};
use crate::files::{Exclusions, Files};
use crate::placement::Candidate;
use crate::policy::{Subject, Verdict};
use crate::setup::{Serves, Setup};
use crate::sources::{Entry, Source, entries};
use crate::variables::Surroundings;
use crate::{HOSTS, Host, Machine, Mode, Reason, ReasonKind, own_entry, relay};

pub struct HostServers {
    pub host: &'static Host,
    /// Present if it launches Usher, and so has the catalog's servers too.
    pub mode: Option<Mode>,
    /// The project's catalog that it launches Usher with.
    pub project_config: Option<PathBuf>,
    /// The entries that launch one of the catalog's servers, by its name. `None` for one that is off here.
    pub entries: HashMap<String, Option<Candidate>>,
    pub own: Vec<Launched>,
}

/// An entry that is on.
pub struct Launched {
    pub name: String,
    pub entry: Value,
    pub file: PathBuf,
    /// Its file is a project's, which others may have written.
    pub is_shared: bool,
    /// With its secrets in place, and without the tools that the host hides.
    pub server: Result<Server, Reason>,
    /// Whether `import` or `init` would take it.
    pub can_move: bool,
}

/// The hosts that have a server or launch Usher.
pub fn launched_servers(machine: &Machine) -> Vec<HostServers> {
    let exclusions = Exclusions::default();
    let mut detector = Detector::new(Files::new(machine, &exclusions));
    let mut hosts: Vec<_> = HOSTS.iter().map(|host| of_host(&mut detector, host)).collect();
    hosts.retain(|host| host.mode.is_some() || !host.own.is_empty());
    hosts
}

fn of_host(detector: &mut Detector, host: &'static Host) -> HostServers {
    let (mut own, mut relays, mut named, mut mode) = (IndexMap::new(), Vec::new(), HashMap::new(), None);
    // Another profile's servers are in no session with these.
    let is_loaded = |source: &Source| source.id == host.id || source.readers.contains(&host);
    for source in detector.sources.clone().iter().filter(|source| is_loaded(source)) {
        let Ok(loaded) = detector.files.load(&source.path) else { continue };
        let mut all = entries(&loaded.document.value, source.dialect.key, source.project.as_deref());
        all.retain(|entry| relay::is_relay(&entry.value) && is_here(detector.files.machine, entry));
        for entry in all {
            if let Some(server) = own_entry::server_of(&entry.value) {
                let access = crate::entry::access_of(source.dialect, &entry.value);
                let is_on =
                    verdict_here(detector, host, source, &entry, access).access.enabled != Some(false);
                let wish = own_entry::wish_of(&entry.value);
                named.insert(
                    server,
                    is_on.then(|| Candidate {
                        name: entry.name,
                        entry: entry.value.clone(),
                        wish,
                        facts: None,
                    }),
                );
            }
            relays.push(entry.value);
        }
        for serves in [Serves::User, Serves::Project] {
            mode = mode
                .or(Setup::of(&mut detector.files, std::slice::from_ref(source), serves).map(|it| it.mode));
        }
        for found in detector.assess(source).unwrap_or_default() {
            own.extend(launched(detector, host, found).map(|one| (one.name.to_lowercase(), one)));
        }
    }
    HostServers {
        host,
        mode,
        entries: named,
        project_config: relays
            .iter()
            .find_map(|entry| relay::flag(entry, relay::PROJECT_CATALOG))
            .map(Into::into),
        own: own.into_values().collect(),
    }
}

fn is_here(machine: &Machine, entry: &Entry) -> bool {
    entry.project.as_ref().is_none_or(|project| machine.folder.starts_with(project))
}

/// The host's verdict, with what the project in hand adds to it.
fn verdict_here(
    detector: &mut Detector,
    host: &'static Host,
    source: &Source,
    entry: &Entry,
    own: Access,
) -> Verdict {
    let (rules, here) = (detector.rules(host), &detector.files.machine.folder);
    let mut verdict = rules.judge(&Subject::of(source, entry), own);
    for (folder, access) in &verdict.projects {
        if folder == here || (here.starts_with(folder) && !rules.is_only_a_folder(folder)) {
            verdict.access.add(access);
        }
    }
    verdict
}

/// `None` for an entry that the host does not launch here.
fn launched(detector: &mut Detector, host: &'static Host, found: Found) -> Option<Launched> {
    let (machine, source, entry) = (detector.files.machine, &found.source, &found.entry);
    if !is_here(machine, entry) {
        return None;
    }
    let project = entry.project.as_ref().filter(|project| **project != machine.folder);
    let surroundings = Surroundings {
        os: machine.os,
        env: &machine.env,
        project: project
            .map_or("${PROJECT_DIR}".into(), |it| usher_catalog::template::escape(&it.to_string_lossy())),
        project_name: None,
    };
    let mut whole = entry.value.clone();
    if let Ok(file) = detector.files.load(&source.path) {
        crate::entry::sandbox::with_files_sandbox(&mut whole, &file.document.value);
    }
    let parsed = crate::entry::parse(source.dialect, &entry.name, &whole, &surroundings);
    let own_access = parsed.as_ref().map(|parsed| parsed.access.clone()).unwrap_or_default();
    let verdict = verdict_here(detector, host, source, entry, own_access);
    // Measuring a project's file is how its owner decides whether to approve it, so that is not asked here.
    let is_shared = source.project.is_some();
    let is_ignored = parsed.as_ref().is_err_and(|reason| reason.kind == ReasonKind::NotApproved);
    if verdict.access.enabled == Some(false) || is_ignored || (verdict.awaits_approval && !is_shared) {
        return None;
    }
    let server = parsed.map(|mut parsed| {
        verdict.access.write_to(&mut parsed.server);
        parsed.server
    });
    let can_move =
        found.obstacle().is_none_or(|it| matches!(it.kind, ReasonKind::Tracked | ReasonKind::NotApproved));
    let (name, file) = (entry.name.clone(), source.path.clone());
    Some(Launched { name, entry: found.entry.value, file, is_shared, server, can_move })
}
