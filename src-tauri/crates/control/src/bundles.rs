//! Which unpacked bundles are still needed. A folder's name holds its digest, so a text that has the name means it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use usher_catalog::Context;
use usher_home::{Home, Stored, files};
use usher_hosts::{Error, Machine};

#[derive(Default, Serialize, Deserialize)]
struct Uses {
    /// By folder name.
    bundles: BTreeMap<String, Use>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Use {
    /// The catalogs that it was added to, other than the user's own.
    catalogs: BTreeSet<PathBuf>,
    unused_since: Option<SystemTime>,
}

impl Stored for Uses {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.path().join("bundles.json")
    }
}

pub(crate) fn names(home: &Home) -> Vec<String> {
    let folders =
        home.bundles().read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    folders
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with("draft-"))
        .collect()
}

/// Call this when a bundle is added to the context's catalog.
pub(crate) fn note_use(context: &Context, name: &str) -> Result<(), usher_home::Error> {
    let catalog = Some(context.catalog_path()).filter(|path| *path != context.home.catalog());
    Uses::update(&context.home, |uses| {
        let used = uses.bundles.entry(name.to_owned()).or_default();
        used.catalogs.extend(catalog);
        used.unused_since = None;
    })
}

/// Deletes those that nothing has named since `before`.
pub(crate) fn prune(context: &Context, now: SystemTime, before: SystemTime) -> Result<(), Error> {
    let (home, names) = (&context.home, names(&context.home));
    if names.is_empty() {
        return Ok(());
    }
    // A restore may have given a host the server itself.
    let hosts = usher_hosts::host_statuses(&Machine::new(context)?).into_iter().flat_map(|host| host.files);
    let hosts: Vec<_> = hosts.map(|file| file.path).filter(|path| path.is_file()).collect();
    Ok(Uses::update(home, |uses| {
        uses.bundles.retain(|name, _| names.contains(name));
        for name in &names {
            let (used, own) = (uses.bundles.entry(name.clone()).or_default(), home.catalog());
            if [&own].into_iter().chain(&used.catalogs).chain(&hosts).any(|file| may_name(file, name)) {
                used.unused_since = None;
            } else if *used.unused_since.get_or_insert(now) < before {
                delete(home, name)
                    .unwrap_or_else(|error| tracing::warn!("the bundle {name} is left: {error}"));
            }
        }
    })?)
}

/// A catalog that cannot be read may be in a project that has moved, or on a disk that is away.
fn may_name(file: &Path, name: &str) -> bool {
    files::read_text(file).ok().flatten().is_none_or(|text| text.contains(name))
}

/// It first loses its name, since a folder that is there counts as whole.
fn delete(home: &Home, name: &str) -> std::io::Result<()> {
    let going = home.bundles().join(format!("draft-{name}"));
    usher_os::rename(&home.bundles().join(name), &going)?;
    std::fs::remove_dir_all(going)
}
