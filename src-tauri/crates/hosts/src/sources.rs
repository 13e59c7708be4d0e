//! Finds the files in which hosts keep servers, who reads each, and the entries in them.

use std::path::{Path, PathBuf};

use serde_json::Value;
use usher_home::files::{canonical, digest};

use crate::document::{lookup, members};
use crate::files::Files;
use crate::host::{OptIn, Set};
use crate::machine::expand;
use crate::placement::Wish;
use crate::setup::Serves;
use crate::{HOSTS, Host, Machine, Mode, entry};

/// A file in which a host keeps servers.
#[derive(Debug, Clone)]
pub struct Source {
    pub host: &'static Host,
    /// The host whose format the file is in, which differs only for a file that `host` borrows.
    pub dialect: &'static Host,
    /// The host's id in the catalog.
    pub id: String,
    pub path: PathBuf,
    pub project: Option<PathBuf>,
    pub fixed: Option<&'static str>,
    /// Its entries only switch plugins on, and no server can be written there.
    pub holds_switches: bool,
    /// Other installed hosts that load it too.
    pub readers: Vec<&'static Host>,
}

/// One entry of a host's file.
#[derive(Debug, Clone)]
pub struct Entry {
    pub at: Vec<String>,
    pub is_list: bool,
    pub name: String,
    pub value: Value,
    pub project: Option<PathBuf>,
}

impl Source {
    pub fn new(host: &'static Host, path: PathBuf, project: Option<PathBuf>) -> Self {
        Self {
            host,
            dialect: host,
            id: host.id.into(),
            path,
            project,
            fixed: None,
            holds_switches: false,
            readers: Vec::new(),
        }
    }

    pub fn of_user(machine: &Machine, host: &'static Host, path: PathBuf) -> Self {
        Self { id: machine.id_of(host), ..Self::new(host, path, None) }
    }

    /// Its entries, given what it holds.
    pub fn entries(&self, machine: &Machine, root: &Value) -> Vec<Entry> {
        let mut found = entries(root, self.dialect.key, self.project.as_deref());
        for entry in found.iter_mut().filter(|_| machine.distro.is_some()) {
            entry.project = entry.project_key().map(|folder| canonical(&machine.path_of(folder)));
        }
        found
    }

    /// A file that the host reads in some project, if `path` is named like one.
    pub fn of_project_file(host: &'static Host, path: &Path) -> Option<Self> {
        let in_project = |pattern: &&str| {
            let project = path.ancestors().nth(pattern.split('/').count())?;
            expand(project, pattern).iter().any(|found| found.path == path).then(|| project.to_owned())
        };
        Some(Self::new(host, path.to_owned(), Some(host.project.iter().find_map(in_project)?)))
    }

    pub fn container(&self) -> Vec<String> {
        vec![self.dialect.key.to_owned()]
    }

    /// Whether every server of this file keeps its entry in that mode.
    pub fn keeps_entries_in(&self, mode: Mode) -> bool {
        mode == Mode::Named || (mode == Mode::Auto && (self.host.keeps_entries || !self.readers.is_empty()))
    }

    /// Whether a server keeps its entry, which is also where a wish for it is written.
    pub fn keeps_entry(&self, mode: Mode, wished: Option<Wish>) -> bool {
        self.keeps_entries_in(mode)
            || matches!((mode, wished), (_, Some(Wish::Named)) | (Mode::Auto, Some(Wish::Meta)))
    }

    /// Why no entry of this file can leave its tools to the host's shared entry.
    pub fn needs_names(&self) -> Option<String> {
        // Any other reader is known by its greeting, and is then given every server by name.
        if let Some(reader) = self.readers.iter().find(|reader| reader.clients.is_empty()) {
            return Some(format!("{} reads this file too, with rules of its own", reader.name));
        }
        let is_one_of_many = self.project.is_some() && self.host.opens_many_projects;
        is_one_of_many.then(|| format!("a {} window can hold several projects", self.host.name))
    }

    /// What the shared entry is called here. Of two folders' entries with one name, a window runs only one.
    pub fn relay_name(&self, mode: Mode) -> String {
        if self.project.is_some() && self.host.warns_of_namesakes && mode == Mode::Auto {
            return crate::relay::STAND_IN.to_owned();
        }
        let folder =
            self.project.as_deref().and_then(Path::file_name).filter(|_| self.host.opens_many_projects);
        match folder {
            Some(folder) => {
                format!("{}-{}", self.host.relay_name, entry::catalog_name(&folder.to_string_lossy()))
            }
            None => self.host.relay_name.to_owned(),
        }
    }

    /// Where servers keep their entries, those of a window's projects need no shared entry of their own.
    pub fn may_have_shared_entry(&self, mode: Mode, serves: Serves) -> bool {
        let is_one_of_many = self.project.is_some() && self.host.opens_many_projects;
        !is_one_of_many || serves == Serves::Project || !self.keeps_entries_in(mode)
    }
}

impl Entry {
    /// The folder that it is filed under, if its file holds entries for single projects.
    pub fn project_key(&self) -> Option<&str> {
        project_key(&self.at)
    }

    pub fn id(&self, path: &Path) -> String {
        entry_id(path, &self.at, &self.name)
    }
}

pub fn project_key(at: &[String]) -> Option<&str> {
    match at {
        [projects, folder, _] if projects == "projects" => Some(folder),
        _ => None,
    }
}

pub fn entry_id(path: &Path, at: &[String], name: &str) -> String {
    digest(format!("{}\0{}\0{name}", path.display(), at.join("\0")))
}

pub fn is_installed(machine: &Machine, host: &Host) -> bool {
    let marks = host.marks.iter().flat_map(|place| machine.locate(place));
    let files = host.user.iter().flat_map(|file| machine.locate(file.place));
    marks.chain(files).any(|found| found.path.exists() && !is_anothers(host, &found.path))
}

/// Whether a file with one of this host's names was written for another host.
fn is_anothers(host: &Host, path: &Path) -> bool {
    let holds_key = || {
        let text = usher_home::files::read_text(path).ok().flatten();
        text.is_some_and(|text| text.contains(&format!("\"{}\"", host.key)))
    };
    host.shared_file_name.is_some_and(|name| path.ends_with(name)) && !holds_key()
}

/// The user's files of one host that exist.
pub fn user_sources(machine: &Machine, host: &'static Host) -> Vec<Source> {
    let mut sources = Vec::new();
    for file in host.user {
        for found in machine.locate(file.place).into_iter().filter(|found| found.path.is_file()) {
            let mut source = Source::of_user(machine, host, found.path);
            match file.set {
                Set::Main => {}
                Set::Named(name) => source.id += &format!(":{name}"),
                Set::Matched => {
                    source.id += &format!(":{}", entry::catalog_name(&found.matched.join("-")).to_lowercase())
                }
                Set::Fixed(why) => source.fixed = Some(why),
            }
            sources.push(source);
        }
    }
    sources
}

fn nested_key(key: &str) -> Option<&'static str> {
    HOSTS.iter().find(|host| host.key == key)?.nested_key
}

/// Where a file has its own entries.
pub fn containers(root: &Value, key: &str) -> Vec<Vec<String>> {
    let holds_entries = |name: &&str| root[key][name].is_object() && !root[key][name]["type"].is_string();
    let nested = nested_key(key).filter(holds_entries).map(|name| vec![key.to_owned(), name.to_owned()]);
    [vec![key.to_owned()]].into_iter().chain(nested).collect()
}

/// Every entry of a parsed file, with those that a user file holds for single projects.
pub fn entries(root: &Value, key: &str, project: Option<&Path>) -> Vec<Entry> {
    let mut containers: Vec<_> =
        containers(root, key).into_iter().map(|at| (at, project.map(Path::to_owned))).collect();
    for (folder, record) in root["projects"]
        .as_object()
        .filter(|_| project.is_none() && HOSTS.iter().any(|host| host.has_local_entries && host.key == key))
        .into_iter()
        .flatten()
    {
        if record[key].as_object().is_some_and(|servers| !servers.is_empty()) {
            containers.push((
                vec!["projects".into(), folder.clone(), key.into()],
                Some(canonical(Path::new(folder))),
            ));
        }
    }
    let in_container = |(at, project): (Vec<String>, Option<PathBuf>)| {
        let container = lookup(root, &at).unwrap_or(&Value::Null);
        let written = |(name, value): (&str, &Value)| Entry {
            at: at.clone(),
            is_list: container.is_array(),
            name: name.to_owned(),
            value: value.clone(),
            project: project.clone(),
        };
        let is_setting = |name: &str, value: &Value| {
            at == [key]
                && nested_key(key).is_some_and(|nested| [nested, "timeout"].contains(&name))
                && !value["type"].is_string()
        };
        members(container)
            .into_iter()
            .filter(|(name, value)| !entry::is_incidental(value) && !is_setting(name, value))
            .map(written)
            .collect::<Vec<_>>()
    };
    containers.into_iter().flat_map(in_container).collect()
}

/// Every host's files, for the user and for the project in hand.
pub fn find_all(files: &mut Files) -> Vec<Source> {
    let machine = files.machine;
    let folders = machine.project_folders();
    let mut sources = Vec::<Source>::new();
    for host in HOSTS {
        let in_folder = |folder: &PathBuf| {
            let found = host
                .project
                .iter()
                .flat_map(|pattern| expand(folder, pattern))
                .filter(|found| found.path.is_file());
            found.map(|found| Source::new(host, found.path, Some(folder.clone()))).collect::<Vec<_>>()
        };
        for source in user_sources(machine, host).into_iter().chain(folders.iter().flat_map(in_folder)) {
            // People link one file into several hosts' folders.
            let is_same = |known: &&mut Source| {
                known.dialect.key == host.key && canonical(&known.path) == canonical(&source.path)
            };
            match sources.iter_mut().find(is_same) {
                Some(known) if known.host != host => known.readers.push(host),
                Some(_) => {}
                None if is_anothers(host, &source.path) => {}
                None => sources.push(source),
            }
        }
    }
    sources.iter_mut().for_each(|source| add_borrowers(files, source));
    sources
}

fn add_borrowers(files: &mut Files, source: &mut Source) {
    let machine = files.machine;
    for host in HOSTS {
        let lent = host.borrows.iter().find(|borrowed| {
            borrowed.owner == source.id
                && match (borrowed.project_file, &source.project) {
                    (Some(file), Some(project)) => source.path == project.join(file),
                    (file, project) => file.is_none() && project.is_none(),
                }
        });
        let loads_it = lent.is_some_and(|lent| lent.opt_in.is_none_or(|opt_in| has_opted_in(files, opt_in)));
        if loads_it && is_installed(machine, host) && !source.readers.contains(&host) {
            source.readers.push(host);
        }
    }
    if source.path.ends_with(".mcp.json") && !source.readers.is_empty() && !is_installed(machine, source.host)
    {
        source.host = source.readers.remove(0);
        source.id = source.host.id.into();
    }
}

fn has_opted_in(files: &mut Files, opt_in: OptIn) -> bool {
    let settings = files.machine.locate(opt_in.file).pop();
    settings.and_then(|found| files.load(&found.path).ok()).is_some_and(|settings| {
        let setting = &settings.document.value[opt_in.setting];
        *setting == true || setting[opt_in.source] == true
    })
}
