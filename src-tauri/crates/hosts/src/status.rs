//! Each host's state, read without the secret store.

use std::path::PathBuf;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use usher_catalog::CatalogFile;

use crate::detect::{Detector, Found};
use crate::entry::command_line;
use crate::files::Exclusions;
use crate::journal::Claimable;
use crate::notices::{Notice, Watcher};
use crate::setup::{Serves, Setup, shared_entry};
use crate::sources::{entries, is_installed};
use crate::wsl::Asked;
use crate::{HOSTS, Host, Machine, Mode, Problem, Reason, journal, relay, running};
use crate::{ServerWay, ways};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    pub id: String,
    pub name: String,
    pub installed: bool,
    pub running: bool,
    /// It launches the relay, in this mode.
    pub connected: Option<Mode>,
    /// How it reaches each server.
    pub ways: Vec<ServerWay>,
    /// There is an import or a connection to undo.
    pub can_restore: bool,
    pub files: Vec<HostFile>,
    pub problems: Vec<Problem>,
    /// The servers of its plugins or extensions that stay with it.
    pub addons: Vec<(String, Reason)>,
    pub notices: Vec<Notice>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct HostFile {
    pub path: PathBuf,
    pub project: Option<PathBuf>,
    pub has_relay: bool,
    /// Servers that an import would move, such as those added since the last one.
    pub importable: Vec<String>,
    pub staying: Vec<(String, Reason)>,
}

/// Every known host, installed or not, in the order of [`HOSTS`].
pub fn host_statuses(machine: &Machine) -> Vec<HostStatus> {
    let exclusions = Exclusions::default();
    let guests = machine.guests(Asked::Lately);
    let (mut detector, mut others) = Detector::with_guests(machine, &guests, &exclusions);
    let records: Vec<_> = journal::list_all(&machine.usher_home).into_iter().flatten().collect();
    let running = running::running_hosts(machine);
    let watcher = Watcher::new(&machine.usher_home, &records);
    let path = machine.usher_home.catalog();
    let catalog = Claimable::new(
        &machine.usher_home,
        &path,
        &CatalogFile::load(&path).ok().flatten().unwrap_or_default(),
    );
    let status = |host: &'static Host| {
        let mut status = HostStatus {
            id: host.id.into(),
            name: host.name.into(),
            installed: is_installed(machine, host),
            running: running.contains(&host),
            connected: None,
            ways: Vec::new(),
            can_restore: false,
            files: Vec::new(),
            problems: Vec::new(),
            addons: Vec::new(),
            notices: Vec::new(),
        };
        let mut own = add_files(&mut detector, host, &mut status);
        for guest in &mut others {
            status.installed |= is_installed(guest.files.machine, host);
            own.extend(add_files(guest, host, &mut status));
        }
        let (movable, staying) = detector.assess_addons(host);
        status.addons = staying.into_iter().map(|(addon, reason)| (addon.name.clone(), reason)).collect();
        if let Some(first) = movable.first() {
            let importable = movable.iter().map(|found| found.entry.name.clone()).collect();
            let path = first.source.path.clone();
            status.files.push(HostFile {
                path,
                project: None,
                has_relay: false,
                importable,
                staying: Vec::new(),
            });
        }
        own.extend(movable);
        status.notices = watcher.notices(&mut detector, host, &catalog, &own);
        for detector in std::iter::once(&mut detector).chain(&mut others) {
            add_ways(detector, host, &catalog, &mut status);
        }
        // A used backup serves again if the host has written its relay back.
        let applies = |record: &&journal::Record| record.used.is_none() || status.connected.is_some();
        status.can_restore = records.iter().filter(applies).any(|record| record.header.is_for(host));
        status
    };
    HOSTS.iter().map(status).collect()
}

/// Gives the entries that the host launches itself.
fn add_files(detector: &mut Detector, host: &'static Host, status: &mut HostStatus) -> Vec<Found> {
    let (machine, mut own) = (detector.files.machine, Vec::new());
    for source in
        detector.sources.clone().iter().filter(|source| source.host == host || source.readers.contains(&host))
    {
        let setup = [Serves::User, Serves::Project]
            .into_iter()
            .find_map(|serves| Setup::of(&mut detector.files, std::slice::from_ref(source), serves));
        status.connected = status.connected.or(setup.map(|setup| setup.mode));
        if source.host != host {
            continue;
        }
        let loaded = detector.files.load(&source.path).ok();
        let all = loaded.map(|loaded| entries(&loaded.document.value, source.dialect.key, None));
        let relays = all.into_iter().flatten().filter(|entry| relay::is_relay(&entry.value));
        let mut programs = relays
            .filter_map(|entry| command_line(&entry.value).into_iter().next())
            .map(|program| machine.path_of(&program));
        if let Some(program) = programs.find(|program| program.is_absolute() && !program.exists()) {
            let message = format!(
                "{} launches {}, which is gone. Run `usher connect {}`.",
                source.path.display(),
                program.display(),
                host.id
            );
            status.problems.push(Problem { path: source.path.clone(), message });
        }
        let mut file = HostFile {
            path: source.path.clone(),
            project: source.project.clone(),
            has_relay: setup.is_some(),
            importable: Vec::new(),
            staying: Vec::new(),
        };
        match detector.assess(source) {
            Ok(found) => {
                for found in &found {
                    match found.obstacle() {
                        None => file.importable.push(found.entry.name.clone()),
                        Some(reason) => file.staying.push((found.entry.name.clone(), reason.clone())),
                    }
                }
                own.extend(found);
            }
            Err(message) => status.problems.push(Problem { path: source.path.clone(), message }),
        }
        status.files.push(file);
    }
    own
}

fn add_ways(detector: &mut Detector, host: &Host, catalog: &Claimable, status: &mut HostStatus) {
    let ids: IndexSet<_> =
        detector.sources.iter().filter(|it| it.host == host).map(|it| it.id.clone()).collect();
    for id in ids {
        let Some(setup) = detector.setup(&id) else { continue };
        let sources = detector.files_of(&id);
        let mut seats = ways::seats(detector, &sources, catalog, setup.mode);
        if sources.iter().all(|source| shared_entry(&mut detector.files, source, Serves::User).is_none()) {
            let lacking: Vec<_> =
                seats.extract_if(.., |seat| seat.wish.is_none()).map(|seat| seat.server).collect();
            if !lacking.is_empty() {
                let (name, servers) = (host.name, lacking.join(", "));
                let message = format!("{name} has no entry for {servers}. Run `usher connect {}`.", host.id);
                status.problems.push(Problem { path: sources[0].path.clone(), message });
            }
        }
        status.ways.extend(ways::decide(&mut detector.files, &seats));
    }
}
