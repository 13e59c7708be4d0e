//! The copies of a remote skill source. Each version has a folder, which never changes once it is named.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use usher_application::App;
use usher_catalog::Context;
use usher_catalog::knowledge::{Source, SourceAddress, SourceKind};
use usher_downstream::on_another_thread;
use usher_home::files;
use usher_net::{Fetcher, Validators, secure_address};

use super::schedule::{self, Checked, Record, When};
use super::{Error, git, index};
use crate::folder::walk;
use crate::skills::MAX_ENTRIES;

const RECORD: &str = "record.json";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Fetched {
    /// The name of its folder.
    pub version: String,
    /// What the source said of itself then. While it says the same, nothing more is asked.
    pub stamp: Option<String>,
    /// What was left out. Each completes "Source X …".
    pub skipped: Vec<String>,
    /// By the digest of a file's address.
    pub validators: BTreeMap<String, Validators>,
    /// The size of its files. Scripts may add to them, but a copy with less was damaged, as by a crash.
    #[serde(default)]
    pub bytes: u64,
}

/// What is on disk of a remote source.
pub struct SourceCopy {
    pub folder: Option<PathBuf>,
    /// In seconds since 1970.
    pub checked_at: Option<u64>,
    pub error: Option<String>,
    pub skipped: Vec<String>,
}

/// Tied to the catalog too, so that what one catalog's credential fetched is not served for another.
fn cache_folder(source: &Source, context: &Context) -> PathBuf {
    let written = source.written.reference.as_deref().filter(|_| source.kind == SourceKind::Git);
    let place = [source.place()].into_iter().chain(written);
    let place: Vec<_> = place.map(|template| source.origin.without_secrets(template, context)).collect();
    let key = serde_json::json!([source.origin.id, source.kind, source.place(), place]);
    context.home.cache().join("skills").join(files::digest(key.to_string()))
}

impl SourceCopy {
    pub fn of(source: &Source, context: &Context) -> Self {
        /// This is read for every question, so the validators are passed over.
        #[derive(Default, Deserialize)]
        struct Brief {
            version: String,
            skipped: Vec<String>,
        }
        let cache = cache_folder(source, context);
        let Record { last, succeeded_at, error, .. } = Record::<Brief>::load(&cache.join(RECORD));
        Self {
            folder: version_folder(&cache, &last.version),
            checked_at: succeeded_at,
            error,
            skipped: last.skipped,
        }
    }
}

fn version_folder(cache: &Path, version: &str) -> Option<PathBuf> {
    Some(cache.join(version)).filter(|folder| !version.is_empty() && folder.is_dir())
}

pub async fn refresh_source(app: &App, source: &Source, when: When) -> Checked {
    refresh_with(app, source, when, None).await
}

/// Fetches a source that is about to be added. `credential` is one that has not been stored yet.
pub async fn try_source(app: &App, source: &Source, credential: Option<String>) -> Checked {
    refresh_with(app, source, When::Now, credential).await
}

async fn refresh_with(app: &App, source: &Source, when: When, credential: Option<String>) -> Checked {
    let cache = cache_folder(source, &app.context);
    let copy = SourceCopy::of(source, &app.context);
    // Somebody may have emptied the cache.
    let when = if copy.folder.is_none() && copy.checked_at.is_some() && copy.error.is_none() {
        When::Now
    } else {
        when
    };
    let fetch = |last| async {
        let (app, own, cache) = (app.clone(), source.clone(), cache.clone());
        // Unpacking, hashing and writing would hold up a session's calls.
        let fetched =
            on_another_thread(async move { fetch(&app, &own, credential, &cache, last).await }).await;
        fetched.inspect_err(|error| {
            tracing::warn!("Skill source \"{}\" could not be fetched: {error}", source.written.id)
        })
    };
    schedule::check(app, &cache.join(RECORD), source.written.poll_seconds, when, fetch).await
}

fn size_of(folder: &Path) -> u64 {
    let files = walk(folder, &[], MAX_ENTRIES, |_, _| false).files;
    files.iter().filter_map(|file| file.symlink_metadata().ok()).map(|about| about.len()).sum()
}

async fn address(app: &App, source: &Source) -> Result<SourceAddress, Error> {
    let secrets = usher_downstream::read_secrets(app, &source.origin, source.secret_names())
        .await
        .map_err(Error::Unresolved)?;
    source.address(&app.context, &secrets).map_err(|cause| Error::Unresolved(cause.explained(&source.origin)))
}

async fn fetch(
    app: &App,
    source: &Source,
    credential: Option<String>,
    cache: &Path,
    last: Fetched,
) -> Result<Fetched, Error> {
    let remote = address(app, source).await?;
    let credential = credential.as_deref().or(remote.credential.as_deref());
    credential.into_iter().for_each(|credential| app.redactor.add(credential));
    let previous = version_folder(cache, &last.version).filter(|folder| size_of(folder) >= last.bytes);
    let last = if previous.is_some() { last } else { Fetched::default() };
    files::create_private_dir(cache)?;
    let draft = tempfile::Builder::new().prefix("draft-").tempdir_in(cache)?;
    let tree = draft.path().join("tree");
    fs::create_dir(&tree)?;
    let mut fetched = if source.kind == SourceKind::Git {
        let folder = source.origin.folder();
        let repository = git::Repository {
            app,
            url: remote.url.trim(),
            token: credential,
            relative_to: folder,
            scratch: draft.path(),
        };
        repository.fetch(remote.reference.as_deref().unwrap_or("HEAD"), &tree, &last).await?
    } else {
        index::fetch(
            &Fetcher::new(secure_address(&remote.url)?, credential, &app.context.env)?,
            &tree,
            previous.as_deref(),
            &last,
        )
        .await?
    };
    if fetched.version == last.version {
        fetched.bytes = last.bytes;
    } else {
        fetched.bytes = size_of(&tree);
        let folder = cache.join(&fetched.version);
        if folder.is_dir() && size_of(&folder) < fetched.bytes {
            fs::remove_dir_all(&folder)?;
        }
        if !folder.is_dir() {
            usher_os::rename(&tree, &folder)?;
        }
        // The version before stays, since an agent may have been told where its scripts are.
        let is_kept = |entry: &fs::DirEntry| {
            [RECORD, &fetched.version, &last.version].iter().any(|kept| entry.file_name() == **kept)
        };
        let stale = fs::read_dir(cache)?.flatten().filter(|entry| !is_kept(entry));
        stale.for_each(|entry| drop(fs::remove_dir_all(entry.path())));
    }
    Ok(fetched)
}
