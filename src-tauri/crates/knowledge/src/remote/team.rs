//! Fetches a team's catalog, and keeps its last versions.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use usher_application::App;
use usher_catalog::packages::lock_name;
use usher_catalog::team::{Copies, LOCK_MARK, Team, Version};
use usher_catalog::{CatalogFile, Definition};
use usher_downstream::on_another_thread;
use usher_home::{Home, Stored, files};
use usher_net::{Fetcher, Validators, secure_address};
use usher_secrets::{Scope, Secret};

use super::Error;
use super::schedule::{self, Checked, Record, When};

const LIMIT_MIB: usize = 1;
const LOCK_LIMIT_MIB: usize = 8;
const KEPT_VERSIONS: usize = 20;

/// What lets the site say that neither file has changed.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Known {
    #[serde(flatten)]
    catalog: Validators,
    /// `None` while the catalog has nothing to lock.
    lock: Option<Validators>,
}

/// Where the `Authorization` value is stored. No placeholder can reach it, so the catalog cannot pass it on.
fn authorization_place(team: &Team) -> (Scope, String) {
    (Scope::internal("teams"), team.key())
}

fn record_path(home: &Home, team: &Team) -> PathBuf {
    team.folder(home).join("record.json")
}

/// When it was last reached, in seconds since 1970, and why the last attempt failed.
pub fn last_check(home: &Home, team: &Team) -> (Option<u64>, Option<String>) {
    let record = Record::<Known>::load(&record_path(home, team));
    (record.succeeded_at, record.error)
}

pub async fn stored_authorization(app: &App, team: &Team) -> Result<Option<Secret>, Error> {
    let (store, (scope, name)) = (app.secrets.clone(), authorization_place(team));
    Ok(tokio::task::spawn_blocking(move || store.get(&scope, &name))
        .await
        .map_err(std::io::Error::from)??)
}

/// Stores the `Authorization` value, or with none deletes it.
pub fn set_authorization<E>(app: &App, team: &Team, value: Option<&Secret>) -> Result<(), E>
where
    E: From<usher_secrets::Error> + From<usher_home::Error>,
{
    let (scope, name) = authorization_place(team);
    match value {
        Some(value) => app.secrets.set(&scope, &name, value)?,
        None => drop(app.secrets.remove(&scope, &name)?),
    }
    Ok(set_public(&app.context.home, team, value.is_none())?)
}

fn set_public(home: &Home, team: &Team, is_public: bool) -> Result<(), usher_home::Error> {
    Copies::update(home, |copies| copies.teams.entry(team.key()).or_default().is_public = is_public)
}

/// Its text as it is served now, if that is a sound catalog. Nothing is stored.
pub async fn download(app: &App, team: &Team, authorization: Option<&Secret>) -> Result<String, Error> {
    let page = get(app, team, authorization, &Known::default()).await?;
    Ok(page.map(|(text, _)| text).unwrap_or_default())
}

async fn get(
    app: &App,
    team: &Team,
    authorization: Option<&Secret>,
    known: &Known,
) -> Result<Option<(String, Known)>, Error> {
    let authorization = authorization.map(Secret::expose).inspect(|value| app.redactor.add(value));
    let fetcher = Fetcher::new(secure_address(&team.url)?, authorization, &app.context.env)?;
    let mut page = fetcher.get(&fetcher.start, &known.catalog, LIMIT_MIB).await?;
    if let (None, Some(lock)) = (&page, &known.lock)
        && get_lock(&fetcher, lock).await?.is_some()
    {
        page = fetcher.get(&fetcher.start, &Validators::default(), LIMIT_MIB).await?;
    }
    let Some(page) = page else { return Ok(None) };
    let (page, label) = (page.refuse_html()?, team.label());
    let mut text = files::decode(Path::new(&label), &page.body)?;
    let file = team.parse(&text)?;
    if let Some(fault) = file.section_faults(Path::new(&label)).next() {
        return Err(fault.into());
    }
    if let Some(Definition { server, fault: Some(cause) }) =
        file.definitions.iter().find(|item| item.server.enabled && item.fault.is_some())
    {
        return Err(Error::Content(format!("its server \"{}\" is defined wrongly: {cause}", server.name)));
    }
    // An empty answer, or an API's JSON about the file, would read as a catalog with every server removed.
    if file == CatalogFile::default() && !text.to_lowercase().contains("capabilities") {
        return Err(Error::Content(format!(
            "{label} has no `capabilities`, so it is not a catalog. Use the raw file's address."
        )));
    }
    let mut known = Known { catalog: page.validators, lock: None };
    if file.can_be_locked() && !text.contains(LOCK_MARK) {
        let (lock, validators) = get_lock(&fetcher, &Validators::default()).await?.unwrap_or_default();
        text.extend(lock.iter().flat_map(|lock| [LOCK_MARK, lock]));
        team.parse(&text)?;
        known.lock = Some(validators);
    }
    Ok(Some((text, known)))
}

/// The lock beside the catalog, if the team has one. `None` if that is as it was when it gave `known`.
async fn get_lock(
    fetcher: &Fetcher,
    known: &Validators,
) -> Result<Option<(Option<String>, Validators)>, Error> {
    let mut url = fetcher.start.clone();
    url.set_path(&lock_name(fetcher.start.path()));
    let absent = || Ok(Some((None, Validators::default())));
    match fetcher.get(&url, known, LOCK_LIMIT_MIB).await {
        Ok(None) => Ok(None),
        Ok(Some(page)) => {
            let text = files::decode(Path::new(url.path()), &page.body)?;
            // Some sites answer every path, with a page or with the catalog.
            if text.contains("\"trees\"") { Ok(Some((Some(text), page.validators))) } else { absent() }
        }
        // Stores of files refuse a path that they lack, or that the address was not signed for.
        Err(
            usher_net::Error::Unauthorized { .. } | usher_net::Error::Status { status: 400 | 404 | 410, .. },
        ) => absent(),
        Err(error) => Err(error.into()),
    }
}

pub async fn refresh(app: &App, team: &Team, when: When) -> Checked {
    let fetch = |known| async move {
        let (app, own) = (app.clone(), team.clone());
        // Its writes wait for locks and for the disk, which would hold up a session's calls.
        on_another_thread(async move { fetch(&app, &own, when, known).await })
            .await
            .inspect_err(|error| tracing::warn!("The team catalog {} was not updated: {error}", team.label()))
    };
    schedule::check(app, &record_path(&app.context.home, team), team.poll_seconds, when, fetch).await
}

async fn fetch(app: &App, team: &Team, when: When, known: Known) -> Result<Known, Error> {
    let home = &app.context.home;
    let history = Copies::load(home)?.of(team);
    let has_copy =
        history.versions.last().is_some_and(|version| team.text_of(home, &version.digest).is_some());
    let known = if has_copy { known } else { Known::default() };
    // A public catalog must not depend on the keyring being unlocked.
    let is_known = history.is_public && when == When::Due;
    let authorization = if is_known { Ok(None) } else { stored_authorization(app, team).await };
    if let Ok(found) = &authorization
        && found.is_none() != history.is_public
    {
        set_public(home, team, found.is_none())?;
    }
    let page = get(app, team, authorization.as_ref().ok().and_then(Option::as_ref), &known).await;
    match page.map_err(|error| match error {
        Error::Net(usher_net::Error::Unauthorized { .. }) => authorization.err().unwrap_or(error),
        other => other,
    })? {
        Some((text, validators)) => keep(home, team, &text).map(|()| validators).map_err(Error::from),
        None => Ok(known),
    }
}

/// Makes `text` the newest version, unless it is that already.
pub fn keep(home: &Home, team: &Team, text: &str) -> Result<(), usher_catalog::Error> {
    let digest = files::digest(text);
    let path = team.version_path(home, &digest);
    let is_newest = |versions: &[Version]| versions.last().is_some_and(|newest| newest.digest == digest);
    if team.text_of(home, &digest).is_some() && is_newest(&Copies::load(home)?.of(team).versions) {
        return Ok(());
    }
    files::write_atomic(&path, text.as_bytes())?;
    let dropped = Copies::update(home, |copies| {
        let history = copies.teams.entry(team.key()).or_default();
        if !is_newest(&history.versions) {
            let number = history.versions.last().map_or(1, |newest| newest.number + 1);
            history.versions.push(Version {
                number,
                digest: digest.clone(),
                fetched_at: schedule::now().as_secs(),
            });
        }
        let excess = history.versions.len().saturating_sub(KEPT_VERSIONS);
        let mut dropped: Vec<_> =
            history.versions.extract_if(..excess, |old| Some(old.number) != history.held_at).collect();
        dropped.retain(|old| history.versions.iter().all(|kept| kept.digest != old.digest));
        dropped
    })?;
    dropped.iter().for_each(|old| drop(std::fs::remove_file(team.version_path(home, &old.digest))));
    Ok(())
}
