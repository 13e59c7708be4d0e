//! Carries out a planned import or init.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use indexmap::IndexMap;
use usher_catalog::Server;
use usher_catalog::catalog_id;
use usher_catalog::edit::Change;
use usher_catalog::trust::Trust;
use usher_home::files::{canonical, write_atomic_if};
use usher_home::history::{self, Subject};
use usher_secrets::{Scope, Store};

use crate::document::Edit;
use crate::files::{self, Exclusions, Loaded};
use crate::journal::{self, Backup, Cipher, Header, Record, Undo};
use crate::{Error, Machine, Plan, Reason, launcher, running, wsl};

/// Claude Code takes a lock of this age to be abandoned.
const STALE_LOCK: Duration = Duration::from_secs(10);
const LOCK_PATIENCE: Duration = Duration::from_secs(12);

/// What starting the servers showed, by [`crate::ServerChange::id`].
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub held_back: BTreeMap<String, Reason>,
    pub summaries: BTreeMap<String, String>,
}

/// A server to start once before its entry leaves its host. It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Trial {
    /// The entries that it stands for.
    pub ids: Vec<String>,
    pub server: Server,
    pub secrets: HashMap<String, String>,
    pub project: Option<PathBuf>,
}

/// A write that is about to be made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Launcher,
    Secrets,
    Backup(PathBuf),
    Catalog,
    File(PathBuf),
}

/// A plan, with what carrying it out takes.
pub(crate) struct Prepared {
    pub plan: Plan,
    pub trials: Vec<Trial>,
    pub writes: Vec<FileWrite>,
    pub catalog: Option<Change>,
    pub secrets: IndexMap<String, String>,
    /// For a project's catalog: the launches to accept. Its secrets are its own, and it is backed up.
    pub project: Option<(Header, Vec<Server>)>,
}

pub(crate) struct FileWrite {
    pub loaded: Arc<Loaded>,
    /// The project whose own file it is.
    pub project: Option<PathBuf>,
    pub edits: Vec<Edit>,
    pub header: Header,
    pub undo: Undo,
}

/// The lock that Claude Code holds on `.claude.json` while it rewrites it: a folder beside the file.
pub(crate) struct HostLock(Option<PathBuf>);

impl HostLock {
    pub fn take(path: &Path) -> Result<Self, Error> {
        let mut names = crate::HOSTS.iter().filter_map(|host| host.locked_file);
        let Some(name) = names.find(|name| path.ends_with(name) && path.exists()) else {
            return Ok(Self(None));
        };
        let (lock, started) = (path.with_file_name(format!("{name}.lock")), Instant::now());
        loop {
            match fs::create_dir(&lock) {
                Ok(()) => return Ok(Self(Some(lock))),
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(Error::write(&lock, cause));
                }
                Err(_) if started.elapsed() > LOCK_PATIENCE => {
                    return Err(Error::Locked { path: path.to_owned() });
                }
                Err(_) => {}
            }
            let age = fs::metadata(&lock)
                .and_then(|found| found.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.is_none_or(|age| age <= STALE_LOCK) || fs::remove_dir(&lock).is_err() {
                std::thread::sleep(Duration::from_millis(25));
            }
        }
    }
}

impl Drop for HostLock {
    fn drop(&mut self) {
        self.0.iter().for_each(|lock| drop(fs::remove_dir(lock)));
    }
}

/// Writes or deletes a host's file under its host's lock, if it is still `expected`.
pub(crate) fn replace(
    machine: &Machine,
    host: &str,
    path: &Path,
    expected: Option<&[u8]>,
    content: Option<&[u8]>,
) -> Result<(), Error> {
    let subject = Subject::HostFile { host: host.to_owned(), path: path.to_owned() };
    let actions = vec![crate::revert::action(host, path, expected.is_some(), content.is_some())];
    let step = history::Step { subject, actions, before: expected, after: content };
    machine.usher_home.history.record(&step, || {
        let _lock = HostLock::take(path)?;
        let is_same = |file: &Path| files::read(file).is_ok_and(|now| now.as_deref() == expected);
        let is_done = match (content, wsl::place_of(path)) {
            (Some(content), Some((distro, file))) => {
                let write = || wsl::write(machine, &distro, &file, content, expected.is_none());
                is_same(path) && write().map(|()| true).map_err(|cause| Error::write(path, cause))?
            }
            (Some(content), None) => write_atomic_if(path, content, is_same)?,
            (None, _) if is_same(path) => {
                let target = usher_home::files::link_chain(path).pop().unwrap_or_else(|| path.to_owned());
                usher_os::remove_file(&target).map(|()| true).map_err(|cause| Error::write(path, cause))?
            }
            (None, _) => false,
        };
        if is_done { Ok(()) } else { Err(Error::Changed { path: path.to_owned() }) }
    })
}

/// Keeps other imports and restores waiting until it is dropped.
pub(crate) fn one_at_a_time(machine: &Machine) -> Result<fs::File, Error> {
    Ok(usher_home::files::lock(&machine.usher_home, &journal::folder(&machine.usher_home))?)
}

pub(crate) fn mark_running(machine: &Machine, plan: &mut Plan) {
    if !plan.hosts.is_empty() {
        let running = running::running_hosts(machine);
        plan.hosts
            .iter_mut()
            .for_each(|host| host.needs_restart = running.iter().any(|running| running.id == host.id));
    }
}

/// Plans against the preview and writes the result, leaving out each file that cannot be edited.
pub(crate) fn carry_out(
    machine: &Machine,
    store: &Store,
    preview: Option<&Plan>,
    while_running: bool,
    prepare: impl Fn(&Exclusions) -> Result<Prepared, Error>,
    progress: &mut dyn FnMut(Step),
) -> Result<Plan, Error> {
    let _turn = one_at_a_time(machine)?;
    let mut exclusions = Exclusions { preview, ..Exclusions::default() };
    let (prepared, contents) = loop {
        let prepared = prepare(&exclusions)?;
        let held = if while_running { Vec::new() } else { running::held_files(machine, &prepared.plan) };
        if !held.is_empty() {
            for (path, host) in held {
                exclusions.failed.insert(path.clone(), Error::Running { path, host }.to_string());
            }
            continue;
        }
        let mut contents = Vec::new();
        for write in &prepared.writes {
            match write.loaded.document.edited(&write.header.path, &write.edits) {
                Ok(content) => contents.push(content),
                Err(error) => drop(exclusions.failed.insert(write.header.path.clone(), error.to_string())),
            }
        }
        if contents.len() == prepared.writes.len() {
            break (prepared, contents);
        }
    };
    let mut plan = prepared.write(machine, store, contents, progress)?;
    mark_running(machine, &mut plan);
    Ok(plan)
}

impl Prepared {
    fn write(
        mut self,
        machine: &Machine,
        store: &Store,
        contents: Vec<Vec<u8>>,
        progress: &mut dyn FnMut(Step),
    ) -> Result<Plan, Error> {
        if self.project.is_none() && !self.plan.hosts.is_empty() {
            progress(Step::Launcher);
            launcher::install(machine)?;
        }
        if self.writes.is_empty() && !self.plan.new_host_offers.iter().any(|offer| offer.is_taken) {
            return Ok(self.plan);
        }
        progress(Step::Secrets);
        let cipher = Cipher::load_or_make(store)?;
        let scope = if self.project.is_some() {
            Scope::catalog(&catalog_id(&self.plan.catalog))
        } else {
            Scope::user()
        };
        if !self.secrets.is_empty() {
            progress(Step::Secrets);
            store.set_all(
                &scope,
                &self.secrets.drain(..).map(|(name, value)| (name, value.into())).collect::<Vec<_>>(),
            )?;
        }
        let mut records = Vec::new();
        for (write, content) in self.writes.iter_mut().zip(&contents) {
            progress(Step::Backup(write.header.path.clone()));
            write.complete_undo(content);
            records.push(cipher.save(
                machine,
                &write.header,
                &write.undo,
                write.loaded.bytes.as_deref().unwrap_or_default(),
            )?);
        }
        if let Err(error) = self.write_catalog(machine, &cipher, progress) {
            records.iter().try_for_each(|record| journal::discard(record))?;
            return Err(error);
        }
        let mut failed = Vec::<(&FileWrite, PathBuf)>::new();
        for ((write, content), record) in self.writes.iter().zip(&contents).zip(records) {
            let path = &write.header.path;
            progress(Step::File(path.clone()));
            // Relays are written first. Where one could not be, its host must keep its servers.
            let is_served = |claim: &journal::Claim| {
                !failed.iter().any(|(other, _)| other.undo.relay.is_some() && other.header.host == claim.host)
            };
            let is_of_failed_host = failed.iter().any(|(other, _)| other.header.host == write.header.host);
            if is_of_failed_host && write.undo.has_no_entries() {
                self.plan.leave_out(path);
                failed.push((write, record));
                continue;
            }
            let outcome = match write.undo.relay.is_some() || write.header.claims.iter().all(is_served) {
                true => {
                    replace(machine, &write.header.host, path, write.loaded.bytes.as_deref(), Some(content))
                        .map_err(|error| error.to_string())
                }
                false => Err(format!(
                    "{} was left alone, since its host could not be given the relay.",
                    path.display()
                )),
            };
            if let Err(message) = outcome {
                self.plan.leave_alone(path, &message);
                failed.push((write, record));
            } else {
                journal::note_waiting(&machine.usher_home, &record)?;
            }
        }
        let backup = |(write, file): (&FileWrite, PathBuf)| {
            Backup::new(Record { file, header: write.header.clone(), used: None }, write.undo.clone())
        };
        crate::restore::withdraw(machine, store, &failed.into_iter().map(backup).collect::<Vec<_>>())?;
        Ok(self.plan)
    }

    fn write_catalog(
        &self,
        machine: &Machine,
        cipher: &Cipher,
        progress: &mut dyn FnMut(Step),
    ) -> Result<(), Error> {
        let home = &machine.usher_home;
        if let Some((header, _)) = &self.project
            && let Some(change) = &self.catalog
        {
            let after = files::fingerprint(Some(change.after.as_bytes()));
            let undo = Undo {
                existed: change.before.is_some(),
                after,
                new_folders: missing_folders(&change.path),
                ..Undo::default()
            };
            progress(Step::Backup(change.path.clone()));
            cipher.save(machine, header, &undo, change.before.as_deref().unwrap_or_default())?;
        }
        progress(Step::Catalog);
        self.catalog.iter().try_for_each(|change| change.apply(home))?;
        if let Some((_, servers)) = &self.project {
            let origin = usher_catalog::Origin::at(home, &self.plan.catalog);
            Trust::update(home, |trust| {
                servers.iter().for_each(|server| trust.accept(&origin, &server.proposal(), None))
            })?;
        }
        Ok(())
    }
}

fn missing_folders(path: &Path) -> Vec<PathBuf> {
    canonical(path).ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned).collect()
}

impl FileWrite {
    fn complete_undo(&mut self, content: &[u8]) {
        let entries: Vec<_> =
            self.undo.moved.iter().map(|moved| (&moved.at[..], moved.member.name.as_str())).collect();
        let written = self.loaded.document.written(&entries);
        self.undo.moved.iter_mut().zip(written).for_each(|(moved, written)| moved.member.written = written);
        self.undo.existed = self.loaded.bytes.is_some();
        self.undo.after = files::fingerprint(Some(content));
        self.undo.new_folders = missing_folders(&self.header.path);
        let projects: BTreeSet<_> = self
            .undo
            .moved
            .iter()
            .filter_map(|moved| moved.project.clone())
            .chain(self.project.clone())
            .collect();
        let stamped =
            |project: PathBuf| (project.clone(), usher_os::folder_stamp(&project).unwrap_or_default());
        self.undo.projects = projects.into_iter().filter(|project| project.is_dir()).map(stamped).collect();
        self.undo.has_stamps = true;
    }
}
