//! A project's host files, and the catalogs that they launch the relay with.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;
use usher_catalog::catalog_id;
use usher_home::files::canonical;

use crate::detect::Detector;
use crate::document::Document;
use crate::files::{self, Exclusions, Files};
use crate::machine::expand;
use crate::setup::{Serves, own_entries, shared_entry};
use crate::sources::{Source, entries};
use crate::{Error, HOSTS, Host, Machine, relay, snippet};

const SEARCHED: [&str; 4] = [".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json", "mcp.json"];

/// The first of the usual project files, from the user's folder up to its git root.
pub fn find_project_file(machine: &Machine) -> Result<PathBuf, Error> {
    let folders = std::iter::once(machine.folder.clone()).chain(machine.project_folders());
    let mut candidates = folders.flat_map(|folder| SEARCHED.map(|name| folder.join(name)));
    candidates
        .find(|path| path.is_file())
        .ok_or_else(|| Error::NoProjectFile { folder: machine.folder.clone() })
}

/// A path with its folder resolved, so that `..` and links in it do not hide which project it is in.
pub(super) fn resolved(machine: &Machine, path: &Path) -> PathBuf {
    PathBuf::from(catalog_id(&machine.folder.join(path)))
}

pub(super) fn source_of(detector: &Detector, path: PathBuf) -> Result<Source, Error> {
    let bytes = files::read(&path)?.ok_or_else(|| Error::Missing { path: path.clone() })?;
    if detector
        .sources
        .iter()
        .any(|source| source.project.is_none() && canonical(&source.path) == canonical(&path))
    {
        return Err(Error::NotAProjectFile { path });
    }
    let dialect = snippet::dialect_of(Some(&path), &Document::parse(&path, &bytes)?.value);
    let depth =
        dialect.project.iter().find(|name| path.ends_with(name)).map_or(1, |name| name.split('/').count());
    let project = path.ancestors().nth(depth).map(Path::to_owned);
    // A file of no known host is most likely one that is handed to Claude Code.
    let host = if dialect.id.is_empty() { &HOSTS[0] } else { dialect };
    let known = detector.sources.iter().filter(|known| known.dialect == dialect && known.path == path);
    let readers = known.flat_map(|known| known.readers.iter().copied().chain([known.host]));
    let readers = readers.filter(|reader| *reader != host).collect();
    Ok(Source { dialect, readers, ..Source::new(host, path, project) })
}

pub(super) fn catalog_in_use(machine: &Machine, source: &Source, root: &Value) -> Option<PathBuf> {
    let all = entries(root, source.dialect.key, source.project.as_deref());
    let mut relays = all.iter().filter(|entry| relay::is_relay(&entry.value));
    let named = relays.find_map(|entry| relay::flag(&entry.value, relay::PROJECT_CATALOG))?;
    Some(resolved(machine, &source.project.as_ref()?.join(named.trim_start_matches("${workspaceFolder}/"))))
}

/// The catalog that the entries of the project in hand launch their servers from, for a host that starts the
/// user's shared entry there. That entry serves it too, so the project needs none of its own.
pub fn catalog_of_entries(machine: &Machine, host: &'static Host) -> Option<PathBuf> {
    let exclusions = Exclusions::default();
    let mut files = Files::new(machine, &exclusions);
    for folder in machine.project_folders().into_iter().filter(|_| host.runs_in_project) {
        for found in host.project.iter().flat_map(|pattern| expand(&folder, pattern)) {
            let source = Source::new(host, found.path, Some(folder.clone()));
            let own = own_entries(&mut files, &source, Serves::Project).into_iter().next();
            if let Some(entry) = own
                .map(|(entry, _)| entry.value)
                .or_else(|| shared_entry(&mut files, &source, Serves::Project))
            {
                return Some(folder.join(relay::flag(&entry, relay::PROJECT_CATALOG)?));
            }
        }
    }
    None
}

/// The catalogs that the project's host files launch the relay with.
pub fn project_catalogs(machine: &Machine) -> Vec<PathBuf> {
    let exclusions = Exclusions::default();
    let used = sources_with_catalogs(&mut Detector::new(Files::new(machine, &exclusions)));
    used.into_iter().map(|(_, catalog)| catalog).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

pub(crate) fn sources_with_catalogs(detector: &mut Detector) -> Vec<(Rc<Source>, PathBuf)> {
    let machine = detector.files.machine;
    let plain = machine
        .project_folders()
        .into_iter()
        .filter_map(|folder| source_of(detector, folder.join("mcp.json")).ok());
    let sources: Vec<_> = plain.map(Rc::new).chain(detector.sources.clone()).collect();
    let with_catalog = |source: Rc<Source>| {
        let catalog =
            catalog_in_use(machine, &source, &detector.files.load(&source.path).ok()?.document.value)?;
        Some((source, catalog))
    };
    sources.into_iter().filter_map(with_catalog).collect()
}
