//! The project folders that Usher knows of, and the search for one that is gone.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_application::App;
use usher_catalog::trust::Trust;
use usher_catalog::{CatalogFile, Context, Origin};
use usher_home::files::canonical;
use usher_os::folder_stamp;
use walkdir::{DirEntry, WalkDir};

use super::Error;
use super::places::{Places, note_places};

const SEARCH_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 50_000;
const NO_PROJECTS: [&str; 5] = ["node_modules", "target", "vendor", "AppData", "Library"];
/// macOS asks the user before a program may look into one of these.
const GUARDED: [&str; 6] = ["Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct MissingProject {
    pub folder: PathBuf,
    /// The same folder under another path, or else the only one nearby that has its name.
    pub found: Option<PathBuf>,
    /// Whether `found` is the very folder.
    pub is_certain: bool,
}

impl MissingProject {
    /// What the user types to say where it is.
    pub fn command(&self) -> String {
        let word = |path: &Path| usher_os::shell_word(&path.to_string_lossy()).to_string();
        format!(
            "usher relocate {} {}",
            word(&self.folder),
            self.found.as_deref().map_or("FOLDER".into(), word)
        )
    }
}

/// The texts with which a catalog names projects.
pub(super) fn written(file: &CatalogFile) -> BTreeSet<&String> {
    let mut texts = BTreeSet::new();
    for server in file.definitions.iter().map(|definition| &definition.server) {
        texts.extend(server.projects.iter().flatten());
        texts.extend(server.overrides.iter().filter_map(|item| item.project.as_ref()));
        let exceptions = server.overrides.iter().flat_map(|item| &item.exceptions).chain(&server.exceptions);
        texts.extend(exceptions.filter_map(|item| item.project.as_ref()));
    }
    for team in file.teams() {
        texts.extend(team.projects.iter().flatten().chain(team.overrides.iter().map(|item| &item.project)));
    }
    texts
}

/// The folders that have servers, rules, pauses, acceptances or secrets of their own.
pub(super) fn known(app: &App) -> Result<BTreeSet<PathBuf>, Error> {
    let (context, home) = (&app.context, &app.context.home);
    let (own, file) =
        (Origin::at(home, &home.catalog()), CatalogFile::load(&home.catalog())?.unwrap_or_default());
    let mut folders: BTreeSet<_> =
        written(&file).into_iter().filter_map(|text| own.fixed_path(text, context)).collect();
    let (trust, scopes) = (Trust::load(home)?, app.secrets.scopes()?);
    let pauses = trust.records().flat_map(|record| &record.paused_in);
    folders.extend(pauses.filter_map(|place| own.fixed_path(place.project.as_ref()?, context)));
    folders.extend(trust.tokens().iter().filter_map(|token| token.project.clone()));
    let catalogs =
        trust.shared_catalogs().into_iter().chain(scopes.iter().filter_map(|scope| scope.catalog_id()));
    // A team's catalog has no folder.
    folders.extend(
        catalogs
            .map(Path::new)
            .filter(|path| path.is_absolute())
            .filter_map(Path::parent)
            .map(Path::to_owned),
    );
    Ok(folders)
}

/// Without `all`, only those that Usher has seen in their place.
pub fn missing_projects(app: &App, all: bool) -> Result<Vec<MissingProject>, Error> {
    let mut missing = known(app)?;
    if !missing.is_empty() {
        // It is only needed to find them later.
        let _ = note_places(app);
    }
    let places = Places::load(&app.context.home)?.unwrap_or_default();
    let stamps: HashMap<_, _> =
        places.projects.iter().map(|(stamp, folder)| (folder.as_path(), stamp.as_str())).collect();
    missing.retain(|folder| {
        !folder.exists() && !places.given_up.contains(folder) && (all || stamps.contains_key(&**folder))
    });
    Ok(look_for(&app.context, missing, &stamps))
}

pub(super) fn is_given_up(app: &App, folder: &Path) -> bool {
    Places::load(&app.context.home).ok().flatten().is_some_and(|places| places.given_up.contains(folder))
}

/// Stops asking for a project. Its servers and rules are kept.
pub fn give_up_on(app: &App, folder: &Path) -> Result<(), Error> {
    let folder = app.context.former_folder(folder);
    if folder.exists() || !known(app)?.contains(&folder) {
        return Err(Error::NotMissing(folder));
    }
    Places::update(app, |places| places.given_up.insert(folder)).map(drop)
}

pub(super) fn look_for(
    context: &Context,
    missing: BTreeSet<PathBuf>,
    stamps: &HashMap<&Path, &str>,
) -> Vec<MissingProject> {
    if missing.is_empty() {
        return Vec::new();
    }
    let (mut by_stamp, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for folder in nearby(context, &missing) {
        if !stamps.is_empty() {
            by_stamp.extend(folder_stamp(&folder).map(|stamp| (stamp, folder.clone())));
        }
        by_name.entry(last_name(&folder)).or_default().push(folder);
    }
    let look = |folder: PathBuf| {
        let stamp = stamps.get(folder.as_path());
        let namesake = by_name.get(&last_name(&folder)).filter(|all| all.len() == 1).map(|all| &all[0]);
        // Another project that Usher knows of is not this one, whatever its name.
        let namesake = namesake.filter(|other| !stamps.contains_key(other.as_path()));
        let same = stamp.and_then(|stamp| by_stamp.get(*stamp));
        MissingProject { found: same.or(namesake).cloned(), is_certain: same.is_some(), folder }
    };
    missing.into_iter().map(look).collect()
}

/// The path may be another system's.
fn last_name(folder: &Path) -> String {
    folder.to_string_lossy().rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase()
}

/// The folders around where these were, and those of the user's home.
fn nearby(context: &Context, missing: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let home = context.expand_home("~").map(|home| canonical(&home));
    let is_above_home = |folder: &Path| {
        folder.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(folder))
    };
    let around = missing.iter().filter_map(|folder| folder.ancestors().find(|above| above.is_dir()));
    let around: BTreeSet<_> =
        around.filter(|folder| folder.is_absolute() && !is_above_home(folder)).collect();
    let may_hold_projects = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_guarded = cfg!(target_os = "macos") && GUARDED.contains(&&*name);
        let is_skipped = name.starts_with('.') || NO_PROJECTS.contains(&&*name) || is_guarded;
        entry.depth() == 0 || (entry.file_type().is_dir() && !is_skipped)
    };
    // Siblings come first, so that a large tree cannot use up the search before them.
    let starts = around
        .iter()
        .map(|folder| (*folder, 1))
        .chain(around.iter().copied().chain(home.as_deref()).map(|folder| (folder, SEARCH_DEPTH)));
    let walks = starts.flat_map(|(folder, depth)| {
        WalkDir::new(folder).max_depth(depth).into_iter().filter_entry(may_hold_projects)
    });
    walks.flatten().take(MAX_ENTRIES).map(DirEntry::into_path).collect()
}
