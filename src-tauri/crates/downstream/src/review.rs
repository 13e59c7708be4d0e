//! What each server told the agent when the user last accepted it, and what it has changed since.
//!
//! A server has a folder under `reviews/`, found by its identity, so that it survives a rename and a new
//! version in the launch. `accepted.json` holds the accepted definitions. Beside it, a file for each folder in
//! which the server last listed something else holds the differences.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_catalog::Server;
use usher_catalog::trust::ServerId;
use usher_home::{Error, Home, files, stored};
use usher_wire::Raw;

use crate::visible::{make_visible, map_prose};
use crate::{Manifest, Tool};

const VERSION: u64 = 1;
const ACCEPTED: &str = "accepted.json";
const LIMIT_MIB: u64 = 256;
/// The key of the server's instructions. No tool has this name.
const INSTRUCTIONS: &str = "";
/// A definition may differ from project to project, so several of them stay accepted.
const KEPT_FINGERPRINTS: usize = 16;

#[derive(Serialize, Deserialize)]
struct File {
    version: u64,
    catalog: String,
    server: String,
    items: BTreeMap<String, Item>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    definition: Raw,
    /// This definition's, then those of the ones accepted before it.
    fingerprints: Vec<String>,
    /// Whether the accepted definition claimed this. A new claim counts only once it is accepted.
    read_only: bool,
    destructive: bool,
}

/// One server's folder.
#[derive(Clone)]
pub struct Review {
    folder: PathBuf,
    home: Home,
    pub server: ServerId,
}

/// A tool that is new or changed, or changed instructions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// `None` for the server's instructions.
    pub tool: Option<String>,
    /// As text to compare line by line; `None` if it is new.
    pub before: Option<String>,
    pub after: String,
    /// Names exactly this definition, so that what is accepted is what was shown.
    pub fingerprint: String,
    pub newly_read_only: bool,
}

/// The items that wait for review, by name and fingerprint.
#[derive(Default)]
pub(crate) struct Unreviewed(BTreeMap<(String, String), Item>);

impl Unreviewed {
    /// For a manifest as it was listed or loaded, with nothing marked yet.
    pub fn mark(&self, manifest: &mut Manifest) {
        let waiting = |name: &str, definition: &dyn Fn() -> Raw| {
            // Fingerprints are slow to take, and few names are waiting.
            self.0
                .range((name.to_owned(), String::new())..)
                .next()
                .filter(|((first, _), _)| first == name)?;
            self.0.get(&(name.to_owned(), fingerprint(&definition())))
        };
        manifest.instructions_unreviewed =
            waiting(INSTRUCTIONS, &|| manifest.instructions.as_str().into()).is_some();
        for tool in &mut manifest.tools {
            let Some(accepted) = waiting(&tool.name, &|| tool.definition.to_raw()) else { continue };
            tool.unreviewed = true;
            tool.read_only &= accepted.read_only;
            tool.destructive |= accepted.destructive;
        }
    }
}

impl Review {
    pub fn new(home: &Home, server: &ServerId) -> Self {
        Self { folder: home.reviews().join(server.key()), home: home.clone(), server: server.clone() }
    }

    /// Whether any server's has, which is told without a catalog.
    pub fn any_has_changes(home: &Home) -> bool {
        let mut folders = fs::read_dir(home.reviews()).into_iter().flatten().flatten();
        folders.any(|folder| !pending_files(&folder.path()).is_empty())
    }

    pub fn has_changes(&self) -> bool {
        !pending_files(&self.folder).is_empty()
    }

    pub fn changes(&self) -> Vec<Change> {
        let pending = self.pending();
        let accepted = if pending.is_empty() { BTreeMap::new() } else { self.accepted().unwrap_or_default() };
        pending.into_iter().map(|(key, item)| change(&accepted, key, &item)).collect()
    }

    /// Accepts the changes with these fingerprints. Any that came after they were shown stay to review.
    pub fn accept(&self, fingerprints: &[String]) -> Result<(), Error> {
        let _lock = files::lock(&self.home, &self.folder)?;
        if let Err(error @ Error::TooNew { .. }) = load(&self.folder.join(ACCEPTED)) {
            return Err(error);
        }
        let mut accepted = self.accepted().unwrap_or_default();
        for ((name, _), mut item) in
            self.pending().into_iter().filter(|((_, own), _)| fingerprints.contains(own))
        {
            item.fingerprints
                .extend(accepted.remove(&name).into_iter().flat_map(|before| before.fingerprints));
            item.fingerprints.truncate(KEPT_FINGERPRINTS);
            (item.read_only, item.destructive) = claims_of(&item.definition);
            accepted.insert(name, item);
        }
        self.save(&self.folder.join(ACCEPTED), accepted)?;
        for path in pending_files(&self.folder) {
            let mut items = load(&path).ok().flatten().map(|file| file.items).unwrap_or_default();
            items.retain(|_, item| !item.fingerprints.iter().any(|own| fingerprints.contains(own)));
            self.save(&path, items)?;
        }
        Ok(())
    }

    /// The accepted definitions, for another machine.
    pub fn packed(&self) -> Result<Option<Vec<u8>>, Error> {
        files::read(&self.folder.join(ACCEPTED), LIMIT_MIB)
    }

    /// Takes another machine's, unless the server has been seen here.
    pub fn unpack(&self, packed: &[u8]) -> Result<(), Error> {
        files::write_atomic_if(&self.folder.join(ACCEPTED), packed, |file| !file.exists()).map(drop)
    }

    /// For a server whose removal can no longer be undone.
    pub fn forget(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    /// Compares what a server has just listed with what was accepted, or accepts it if it is the first.
    /// Also says whether these are the first changes since the last review, and so worth a notice.
    pub(crate) fn observe(&self, server: &Server, folder: &Path, manifest: &Manifest) -> (Unreviewed, bool) {
        let _lock = files::lock(&self.home, &self.folder);
        let report = |saved: Result<(), Error>| saved.unwrap_or_else(|error| tracing::warn!("{error}"));
        let Some(mut accepted) = self.accepted() else {
            report(self.save(&self.folder.join(ACCEPTED), items_of(manifest)));
            return (Unreviewed::default(), false);
        };
        // Many servers list no tool until they are set up, so the first tools are the first sight.
        if accepted.keys().eq([INSTRUCTIONS]) && !manifest.tools.is_empty() && !server.locked {
            accepted = items_of(manifest).into_iter().chain(accepted).collect();
            report(self.save(&self.folder.join(ACCEPTED), accepted.clone()));
        }
        let items = differences(manifest, &accepted);
        // What another launch listed is no longer what runs.
        let own = format!("changed-{}-", server.launch_digest());
        let superseded =
            pending_files(&self.folder).into_iter().filter(|path| !path.to_string_lossy().contains(&own));
        superseded.for_each(|path| drop(fs::remove_file(path)));
        let is_news = !items.is_empty() && pending_files(&self.folder).is_empty();
        report(self.save(
            &self.folder.join(format!("{own}{}.json", files::digest(folder.as_os_str().as_encoded_bytes()))),
            items.clone(),
        ));
        (Unreviewed(items.into_iter().filter_map(keyed).collect()), is_news)
    }

    /// For marking a cached manifest. `None` if that cannot be told, and the server must be listed again.
    pub(crate) fn unreviewed(&self, manifest: &Manifest, is_locked: bool) -> Option<Unreviewed> {
        let mut items = BTreeMap::new();
        for path in pending_files(&self.folder) {
            let file = load(&path).inspect_err(|_| drop(fs::remove_file(&path))).ok()?;
            items.extend(file.into_iter().flat_map(|file| file.items).filter_map(keyed));
        }
        // The differences may have been lost, or never saved. A lock is worth the time that it takes to look.
        let found =
            is_locked.then(|| self.accepted()).flatten().map(|accepted| differences(manifest, &accepted));
        let is_complete =
            found.into_iter().flatten().filter_map(keyed).all(|(key, _)| items.contains_key(&key));
        is_complete.then_some(Unreviewed(items))
    }

    /// `None` for a server never seen. A file that cannot be read accepts nothing, so all is reviewed again.
    fn accepted(&self) -> Option<BTreeMap<String, Item>> {
        load(&self.folder.join(ACCEPTED)).map_or(Some(BTreeMap::new()), |file| Some(file?.items))
    }

    /// By name and fingerprint, since several manifests may hold the same change.
    fn pending(&self) -> BTreeMap<(String, String), Item> {
        let items = pending_files(&self.folder)
            .into_iter()
            .filter_map(|path| load(&path).ok()?)
            .flat_map(|file| file.items);
        items.filter_map(keyed).collect()
    }

    fn save(&self, path: &Path, items: BTreeMap<String, Item>) -> Result<(), Error> {
        if items.is_empty() {
            let _ = fs::remove_file(path);
            return Ok(());
        }
        let file = Raw::of(&File {
            version: VERSION,
            catalog: self.server.first_catalog().to_owned(),
            server: self.server.first_name().to_owned(),
            items,
        });
        if fs::read(path).is_ok_and(|saved| saved == file.as_str().as_bytes()) {
            return Ok(());
        }
        files::write_atomic(path, file.as_str().as_bytes())
    }
}

impl Item {
    fn new(definition: Raw) -> Self {
        let (read_only, destructive) = claims_of(&definition);
        Self { fingerprints: vec![fingerprint(&definition)], definition, read_only, destructive }
    }
}

/// What is new or changed from one version of a server to another.
pub fn changes_between(before: &Manifest, after: &Manifest) -> Vec<Change> {
    let accepted = items_of(before);
    let pending = differences(after, &accepted).into_iter().filter_map(keyed);
    pending.map(|(key, item)| change(&accepted, key, &item)).collect()
}

fn change(accepted: &BTreeMap<String, Item>, (name, fingerprint): (String, String), item: &Item) -> Change {
    Change {
        before: accepted.get(&name).map(|before| readable(&before.definition)),
        after: readable(&item.definition),
        newly_read_only: !item.read_only && claims_of(&item.definition).0,
        tool: (name != INSTRUCTIONS).then_some(name),
        fingerprint,
    }
}

fn items_of(manifest: &Manifest) -> BTreeMap<String, Item> {
    let instructions = (INSTRUCTIONS.to_owned(), Raw::from(manifest.instructions.as_str()));
    let tools = manifest.tools.iter().map(|tool| (tool.name.clone(), tool.definition.to_raw()));
    tools.chain([instructions]).map(|(name, raw)| (name, Item::new(raw))).collect()
}

/// What is new or changed, each with the claims that were accepted for it.
fn differences(manifest: &Manifest, accepted: &BTreeMap<String, Item>) -> BTreeMap<String, Item> {
    let mut items = items_of(manifest);
    items.retain(|name, item| {
        let before = accepted.get(name);
        (item.read_only, item.destructive) =
            before.map_or((false, true), |before| (before.read_only, before.destructive));
        let says_something = name != INSTRUCTIONS || !manifest.instructions.trim().is_empty();
        says_something && before.is_none_or(|before| !before.fingerprints.contains(&item.fingerprints[0]))
    });
    items
}

fn keyed((name, item): (String, Item)) -> Option<((String, String), Item)> {
    Some(((name, item.fingerprints.first()?.clone()), item))
}

fn fingerprint(definition: &Raw) -> String {
    files::digest(single_spaced(&readable(definition)))
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn claims_of(definition: &Raw) -> (bool, bool) {
    Tool::claims_in(&definition.object().unwrap_or_default().object("annotations"))
}

fn pending_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("changed-"))
        .map(|entry| entry.path())
        .collect()
}

fn load(path: &Path) -> Result<Option<File>, Error> {
    files::read(path, LIMIT_MIB)?
        .map(|bytes| stored::parse(&bytes, VERSION).map_err(|why| why.at(path)))
        .transpose()
}

/// A definition laid out for a diff, in a form that no change of order or spacing alters.
fn readable(definition: &Raw) -> String {
    let text = match map_prose(definition, &single_spaced).as_ref().unwrap_or(definition).decode::<Value>() {
        Ok(Value::String(instructions)) => instructions,
        Ok(mut value) => {
            sort(&mut value);
            serde_json::to_string_pretty(&value).unwrap_or_default()
        }
        Err(_) => definition.to_string(),
    };
    make_visible(&text).into_owned()
}

/// Sorts every object, and the lists that are sets.
fn sort(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort),
        Value::Object(members) => {
            members.sort_keys();
            for (key, member) in members {
                sort(member);
                if let ("required" | "enum" | "type" | "anyOf" | "oneOf" | "allOf", Value::Array(set)) =
                    (key.as_str(), member)
                {
                    set.sort_by_cached_key(Value::to_string);
                }
            }
        }
        _ => {}
    }
}
