//! Gathers all that another machine needs. Nothing here is changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::edit::Draft;
use usher_catalog::knowledge::SourceKind;
use usher_catalog::packages::{Lock, lock_name, lock_path};
use usher_catalog::team::Copies;
use usher_catalog::trust::Trust;
use usher_catalog::{Catalog, CatalogFile, Context, Entry, Origin, Transport, same_name};
use usher_downstream::oauth::Account;
use usher_home::files::{self, canonical};
use usher_home::{CATALOG_FILE, Home, Stored};
use usher_knowledge::skills::Shelf;
use usher_os::Access;
use usher_secrets::{Scope, Secret};
use walkdir::WalkDir;

use super::archive::{Archive, Files, PackedFile, PackedSkill, Values, check_room, is_portable, platform};
use super::{Error, projects};

const SHORTEST_PASSPHRASE: usize = 8;

#[derive(Debug, Clone, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Exported {
    pub path: PathBuf,
    pub servers: usize,
    pub secrets: usize,
    pub sign_ins: usize,
    pub teams: usize,
    pub skills: usize,
    /// The servers whose sign-in stays on this machine.
    pub sign_ins_left: Vec<String>,
    /// What else was left behind, and why.
    pub notes: Vec<String>,
}

/// A provider may end a sign-in that two machines renew, so those go along only if the user `is_leaving` this one.
pub async fn export(app: &App, path: &Path, passphrase: Secret, is_leaving: bool) -> Result<Exported, Error> {
    let path = app.context.locate(path);
    if passphrase.expose().chars().count() < SHORTEST_PASSPHRASE {
        return Err(Error::WeakPassphrase(SHORTEST_PASSPHRASE));
    }
    if path.exists() {
        return Err(Error::Exists(path));
    }
    let own = app.clone();
    let (mut archive, mut exported) = usher_downstream::blocking(move || gather(&own)).await?;
    add_sign_ins(app, is_leaving, &mut archive, &mut exported).await?;
    usher_downstream::blocking(move || {
        let write =
            |bytes: Vec<u8>| usher_os::replace_if(&path, &bytes, Access::Private, |path| !path.exists());
        match archive.seal(&passphrase).and_then(write) {
            Ok(true) => Ok(Exported { path, ..exported }),
            Ok(false) => Err(Error::Exists(path)),
            Err(cause) => Err(usher_home::Error::Write { path, cause }.into()),
        }
    })
    .await
}

pub(super) fn values(app: &App, scope: &Scope) -> Result<Values, Error> {
    Ok(app
        .secrets
        .get_all(scope)?
        .into_iter()
        .map(|(name, value)| (name, value.expose().to_owned()))
        .collect())
}

/// The user's own catalog, as no host or project narrows it.
pub(super) fn own_context(context: &Context) -> Context {
    Context::new(context.home.clone(), context.env.clone(), context.cwd.clone())
}

pub(super) fn team_copy(key: &str, digest: &str) -> String {
    format!("teams/{key}/{digest}.json")
}

pub(super) fn env_file(written: &str) -> String {
    format!("env/{}", files::digest(written))
}

pub(super) fn review(key: &str) -> String {
    format!("reviews/{key}.json")
}

fn gather(app: &App) -> Result<(Archive, Exported), Error> {
    let (context, home) = (&own_context(&app.context), &app.context.home);
    let text = files::read_text(&home.catalog())?.ok_or_else(|| Error::NothingToExport(home.catalog()))?;
    let own = Origin::at(home, &home.catalog());
    let text = with_hosts_rules(context, &own, text)?;
    let file = CatalogFile::parse(&home.catalog(), &text)?;
    let (mut archive, mut exported) = (Archive::default(), Exported::default());
    archive.add_bytes(CATALOG_FILE.into(), text.clone().into())?;
    if let Some(lock) = files::read(&lock_path(&home.catalog()), files::LIMIT_MIB)? {
        // A damaged one would be found only on the other machine, and stop the unpacking there.
        Lock::load(&lock_path(&home.catalog()))?;
        archive.add_bytes(lock_name(CATALOG_FILE), lock)?;
    }
    (exported.servers, exported.teams) = (file.definitions.len(), file.teams().len());

    let inventory = &mut archive.inventory;
    inventory.user_homes = context
        .expand_home("~")
        .into_iter()
        .flat_map(|named| [canonical(&named), named.components().collect()])
        .collect();
    inventory.user_homes.dedup();
    inventory.usher_home = canonical(home.path());
    let mut folders = projects::known(app)?;
    folders.extend(projects::written(&file).into_iter().filter_map(|text| own.fixed_path(text, context)));
    inventory.projects =
        folders.into_iter().filter(|folder| folder.exists() || !projects::is_given_up(app, folder)).collect();
    (inventory.trust, inventory.teams) = (Trust::load(home)?, Copies::load(home)?);
    inventory.secrets = values(app, &Scope::user())?;
    inventory.team_authorizations = values(app, &Scope::internal("teams"))?;
    for scope in app.secrets.scopes()? {
        if let Some(id) = scope.catalog_id() {
            inventory.other_secrets.insert(id.to_owned(), values(app, &scope)?);
        }
    }
    exported.secrets = inventory.other_secrets.values().chain([&inventory.secrets]).map(Values::len).sum();

    for team in file.teams() {
        for version in archive.inventory.teams.of(team).versions {
            if let Some(text) = team.text_of(home, &version.digest) {
                archive.add_bytes(team_copy(&team.key(), &version.digest), text.into())?;
            }
        }
    }
    for record in archive.inventory.trust.clone().records() {
        if let Some(bytes) = usher_downstream::review::Review::new(home, &record.id).packed()? {
            archive.add_bytes(review(&record.id.key()), bytes)?;
        }
    }
    for written in file.servers().filter_map(|server| server.env_file.as_ref()) {
        let Some(path) = own.fixed_path(written, context).filter(|path| path.is_file()) else { continue };
        archive.add_bytes(env_file(written), files::read(&path, files::LIMIT_MIB)?.unwrap_or_default())?;
    }
    add_skills(context, &own, &mut archive, &mut exported)?;
    add_bundles(home, &text, &mut archive, &mut exported.notes);
    if let Some(Ok(worlds)) = &file.worlds {
        exported.notes.extend(
            worlds.root.iter().map(|root| format!("Your worlds are not in it. Copy {root} yourself.")),
        );
    }
    Ok((archive, exported))
}

/// Hosts' settings stay behind, so what they refuse or confirm goes along as rules of the catalog.
fn with_hosts_rules(context: &Context, own: &Origin, text: String) -> Result<String, Error> {
    let (mut draft, trust) =
        (Draft::new(&context.home.catalog(), Some(text.into()))?, Trust::load(&context.home)?);
    let (file, mut kept) = (draft.file()?, crate::hosts::kept_rules(context));
    let servers = file.by_name();
    // An entry may still launch a server by a name that it had.
    for kept in kept.iter_mut().filter(|kept| trust.named(own, &kept.server).is_none()) {
        let mut records = servers.iter().filter_map(|server| trust.named(own, &server.name));
        if let Some(record) = records.find(|record| record.answers_to(&kept.server)) {
            kept.server.clone_from(&record.name);
        }
    }
    for server in servers {
        let mut ruled = server.clone();
        for kept in kept.iter().filter(|kept| same_name(&kept.server, &server.name)) {
            if !ruled.overrides.contains(&kept.rules) {
                ruled.overrides.push(kept.rules.clone());
            }
        }
        if ruled != *server {
            draft.replace(&server.name, &ruled)?;
        }
    }
    Ok(draft.finish().after)
}

/// Those in the user's own folders. Remote ones are fetched again.
fn add_skills(
    context: &Context,
    own: &Origin,
    archive: &mut Archive,
    exported: &mut Exported,
) -> Result<(), Error> {
    let catalog = Catalog::load(context);
    let shelf = Shelf::load(&catalog, context);
    for skill in &shelf.skills {
        let source = &catalog.sources[skill.source];
        let is_fixed =
            source.written.path.as_ref().is_some_and(|path| own.fixed_path(path, context).is_some());
        if source.kind != SourceKind::Directory || source.origin.id != own.id || !is_fixed {
            continue;
        }
        let name = skill.folder().file_name().unwrap_or_default().to_string_lossy();
        let folder =
            format!("skills/{}/{}", exported.skills, if is_portable(&name) { &name } else { "skill" });
        archive.add_folder(&folder, read_folder(skill.folder(), ".git", &mut exported.notes)?)?;
        archive.inventory.skills.push(PackedSkill {
            name: skill.name.clone(),
            source: source.written.id.clone(),
            folder,
        });
        exported.skills += 1;
    }
    let skipped = shelf.sources.iter().flat_map(|source| &source.skipped);
    exported.notes.extend(skipped.map(|problem| format!("A skill is not in it: {}", problem.message)));
    Ok(())
}

/// Those that the catalog names, while there is room.
fn add_bundles(home: &Home, catalog: &str, archive: &mut Archive, notes: &mut Vec<String>) {
    archive.inventory.platform = platform();
    for name in crate::bundles::names(home).into_iter().filter(|name| catalog.contains(name)) {
        // uv makes this at the first start, with this machine's paths.
        let files = read_folder(&canonical(&home.bundles().join(&name)), ".venv", notes);
        match files.and_then(|files| archive.add_folder(&format!("bundles/{name}"), files)) {
            Ok(()) => archive.inventory.bundles.push(name),
            Err(Error::TooMuch { .. }) => {
                notes.push(format!("The bundle {name} does not fit in it. Add that again there."))
            }
            Err(error) => notes.push(format!("The bundle {name} is not in it: {error}")),
        }
    }
}

/// A folder's files, but for those in any called `skipped`. A link to a file in the folder becomes a copy, and nothing
/// outside it is read.
pub(super) fn read_folder(folder: &Path, skipped: &str, notes: &mut Vec<String>) -> Result<Files, Error> {
    let (mut found, mut size) = (Files::new(), 0);
    for entry in WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != skipped) {
        let entry = entry.map_err(|error| usher_home::Error::Read {
            path: error.path().unwrap_or(folder).into(),
            cause: error.into(),
        })?;
        if entry.file_type().is_dir() {
            continue;
        }
        let parts: Option<Vec<_>> =
            entry.path().strip_prefix(folder).into_iter().flatten().map(|part| part.to_str()).collect();
        let name = parts.map(|parts| parts.join("/")).filter(|name| is_portable(name));
        let about = entry
            .path()
            .metadata()
            .ok()
            .filter(|about| about.is_file() && canonical(entry.path()).starts_with(folder));
        let (Some(name), Some(about)) = (name, about) else {
            notes.push(format!(
                "{} is not in it: it is a link, or has a name that not every system allows.",
                entry.path().display()
            ));
            continue;
        };
        size += about.len();
        check_room(entry.path(), found.len(), size)?;
        #[cfg(unix)]
        let is_executable = std::os::unix::fs::MetadataExt::mode(&about) & 0o100 != 0;
        #[cfg(not(unix))]
        let is_executable = false;
        let bytes = files::read(entry.path(), (about.len() >> 20) + 1)?.unwrap_or_default();
        found.insert(name, PackedFile { bytes, is_executable });
    }
    Ok(found)
}

/// The remote servers of the user's own catalog and of their teams, wherever they are seen.
pub(super) fn remote_entries(context: &Context) -> Vec<Arc<Entry>> {
    let context = own_context(context);
    let catalog = Catalog::load(&context);
    let remote =
        catalog.in_force().into_iter().filter(|(_, found)| found.server.transport() != Transport::Stdio);
    remote.filter_map(|(_, found)| catalog.find_even_hidden(&found.server.name, &context)).collect()
}

async fn add_sign_ins(
    app: &App,
    is_leaving: bool,
    archive: &mut Archive,
    exported: &mut Exported,
) -> Result<(), Error> {
    for entry in remote_entries(&app.context) {
        // One that cannot be resolved has no sign-in that could be found.
        let Ok(account) = Account::of(app, &entry).await else { continue };
        match account.packed().await? {
            Some(sign_in) if sign_in.is_renewed() && !is_leaving => {
                exported.sign_ins_left.push(entry.name().to_owned())
            }
            Some(sign_in) => archive.inventory.sign_ins.push((entry.id.clone(), sign_in)),
            None => {}
        }
    }
    exported.sign_ins = archive.inventory.sign_ins.len();
    Ok(())
}
