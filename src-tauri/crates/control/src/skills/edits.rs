//! Changes to a catalog's `skills` section, and new skills. A plan writes nothing until it is applied.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::edit::{Change, Draft, Section};
use usher_catalog::knowledge::{SkillSource, Source, SourceKind};
use usher_catalog::{Catalog, Context, Origin, same_name, template};
use usher_home::files;
use usher_knowledge::remote;
use usher_knowledge::skills::{SKILL_FILE, Shelf, Standing, is_in_a_hosts_folder, is_skill, is_valid_name};
use usher_net::secure_address;

use super::Error;

/// The source for new skills of a user who has no folder of their own.
const OWN_SOURCE: &str = "personal";

#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct NewSource {
    /// A folder, a git repository, or an index whose name ends in `.json`.
    pub place: String,
    /// Taken from the place when absent.
    pub id: Option<String>,
    /// `directory`, `git` or `http`, where the place does not tell.
    pub kind: Option<String>,
    pub reference: Option<String>,
    /// A placeholder for a git token or an `Authorization` value.
    pub credential: Option<String>,
}

/// The catalog, refused if its `skills` section is one that an edit could make worse.
fn draft(context: &Context) -> Result<(Draft, Section), Error> {
    let path = context.catalog_path();
    let mut draft = Draft::open(&path)?;
    if let Some(fault) = draft.file()?.section_faults(&path).next() {
        return Err(fault.into());
    }
    let section = draft.root().child("skills");
    Ok((draft, section))
}

fn written_sources(draft: &Draft) -> Result<Vec<SkillSource>, Error> {
    Ok(draft.file()?.skills.and_then(Result::ok).unwrap_or_default().sources)
}

impl NewSource {
    fn name(&self) -> String {
        let place = usher_catalog::team::without_credentials(&self.place);
        let place = place.split_once("://").map_or(&*place, |(_, rest)| rest);
        let mut parts = place.rsplit(['/', '\\', ':']).map(|part| part.trim_end_matches(".git"));
        let derived = parts.find(|part| {
            part.contains(char::is_alphabetic) && !part.starts_with('.') && !part.ends_with(".json")
        });
        self.id
            .as_deref()
            .map(str::trim)
            .filter(|id| !id.is_empty())
            .or(derived)
            .unwrap_or("skills")
            .to_owned()
    }

    fn source(&self, context: &Context, id: String) -> Result<SkillSource, Error> {
        let place = self.place.trim();
        let is_address = place.contains("://") || (place.contains('@') && place.contains(':'));
        let path = place.split(['?', '#']).next().unwrap_or(place);
        let guess = match is_address {
            true if path.ends_with(".json") => "http",
            _ if is_address || path.ends_with(".git") || self.reference.is_some() => "git",
            _ => "directory",
        };
        let kind = self.kind.as_deref().unwrap_or(guess);
        let credential = self.credential.clone().filter(|text| !text.is_empty());
        let is_literal = |text: &str| template::placeholders(text).is_empty();
        if credential.as_deref().is_some_and(is_literal) || crate::secrets::address_holds_credential(place) {
            return Err(Error::LiteralCredential);
        }
        let mut source = SkillSource { id, kind: Some(kind.to_owned()), ..SkillSource::default() };
        let located = || if is_address { Ok(place.to_owned()) } else { folder(context, place) };
        if kind == "http" || ["http://", "git://"].iter().any(|plain| place.starts_with(plain)) {
            secure_address(place).map_err(remote::Error::from)?;
        }
        match kind {
            "http" => (source.index_url, source.authorization) = (Some(place.to_owned()), credential),
            "git" => {
                (source.url, source.token, source.reference) =
                    (Some(located()?), credential, self.reference.clone())
            }
            _ => source.path = Some(folder(context, place)?),
        }
        Ok(source)
    }
}

/// The folder as a catalog names it from anywhere, and on any machine if it is beside the catalog.
fn folder(context: &Context, typed: &str) -> Result<String, Error> {
    let folder = files::canonical(&context.expand_home(typed).unwrap_or_else(|| context.cwd.join(typed)));
    if typed.is_empty() || !folder.is_dir() {
        return Err(Error::NotAFolder(typed.into()));
    }
    let base = context.catalog_path().parent().map(files::canonical).unwrap_or_default();
    Ok(match folder.strip_prefix(base) {
        Ok(below) => {
            format!("${{CONFIG_DIR}}/{}", template::escape(&below.to_string_lossy().replace('\\', "/")))
        }
        Err(_) => template::escape(&folder.to_string_lossy()),
    })
}

/// The change, and the source's id.
pub fn plan_add_source(context: &Context, new: &NewSource) -> Result<(Change, String), Error> {
    let (draft, section) = draft(context)?;
    let (known, name) = (written_sources(&draft)?, new.name());
    let is_free = |id: &String| new.id.is_some() || !known.iter().any(|source| same_name(&source.id, id));
    let id = numbered(&name).find(is_free);
    let source = new.source(context, id.unwrap_or_default())?;
    let is_twin = |other: &&SkillSource| {
        same_name(&other.id, &source.id)
            || (other.place(), &other.reference) == (source.place(), &source.reference)
    };
    if let Some(twin) = known.iter().find(is_twin) {
        return Err(Error::SourceExists(twin.id.clone()));
    }
    section.push("sources", json!(source));
    Ok((draft.finish(), source.id))
}

/// Fetches a remote source before it is added, so that a wrong address or credential changes nothing.
pub async fn try_source(app: &App, new: &NewSource, secret: Option<String>) -> Result<(), Error> {
    let written = new.source(&app.context, new.name())?;
    let Ok((kind @ (SourceKind::Git | SourceKind::Http), _)) = written.place() else { return Ok(()) };
    let source = Source { written, kind, origin: Arc::new(Origin::edited(&app.context)), obstacle: None };
    remote::try_source(app, &source, secret).await.error.map_or(Ok(()), |cause| Err(Error::NotFetched(cause)))
}

/// Adds a source if it can be fetched, and gives its id. `secret` is its credential itself, which goes to the secret
/// store. If this is dropped during the fetch, nothing is added.
pub async fn add_source(app: &App, mut new: NewSource, secret: Option<String>) -> Result<String, Error> {
    let secret = secret.map(|secret| secret.trim().to_owned()).filter(|secret| !secret.is_empty());
    let (_, id) = plan_add_source(&app.context, &new)?;
    try_source(app, &new, secret.clone()).await?;
    let app = app.clone();
    let add = move || {
        let context = &app.context;
        if let Some(secret) = secret {
            let name = format!("skills-{id}");
            crate::secrets::set(&app, &name, &secret.into())?;
            new.credential = Some(format!("${{secret:{name}}}"));
        }
        let plan = || plan_add_source(context, &new).map(|(change, _)| change);
        usher_catalog::edit::apply_fresh(&context.home, &context.catalog_path(), plan).map(|_| id)
    };
    usher_downstream::blocking(add).await
}

pub fn plan_remove_source(context: &Context, id: &str) -> Result<Change, Error> {
    let (draft, section) = draft(context)?;
    let before = written_sources(&draft)?;
    section.remove_items("sources", Some("id"), |written| same_name(written, id));
    if written_sources(&draft)?.len() == before.len() {
        return Err(Error::NoSuchSource(id.to_owned()));
    }
    Ok(draft.finish())
}

fn set_pin(draft: &Draft, section: &Section, name: &str, digest: Option<&str>) -> Result<(), Error> {
    let pins = section.child("governance").child("integrity").child("sha256");
    let written = draft.file()?.skills.and_then(Result::ok).unwrap_or_default().governance.integrity.sha256;
    pins.set_entry(written.keys().find(|key| same_name(key, name)).map_or(name, String::as_str), digest);
    Ok(())
}

/// Pins the named skills as they are now, or with no name all that are served.
pub fn plan_pin(context: &Context, names: &[String]) -> Result<Change, Error> {
    let shelf = Shelf::load(&Catalog::load(context), context);
    let (draft, section) = draft(context)?;
    for name in names {
        let skill = shelf.named(name)?;
        set_pin(&draft, &section, &skill.name, Some(&skill.digest()?))?;
    }
    // One that fails its pin is pinned afresh only by name, so that no change is waved through.
    for skill in shelf
        .skills
        .iter()
        .filter(|skill| names.is_empty() && skill.standing == Standing::Served && !skill.is_pinned)
    {
        section
            .child("governance")
            .child("integrity")
            .child("sha256")
            .set_entry(&skill.name, Some(&skill.digest()?));
    }
    Ok(draft.finish())
}

/// Pins a skill as it was shown, which `digest` names.
pub fn plan_pin_shown(context: &Context, name: &str, digest: &str) -> Result<Change, Error> {
    let shelf = Shelf::load(&Catalog::load(context), context);
    let (skill, (draft, section)) = (shelf.named(name)?, draft(context)?);
    if skill.digest()? != digest {
        return Err(Error::ChangedSinceShown(skill.name.clone()));
    }
    set_pin(&draft, &section, &skill.name, Some(digest))?;
    Ok(draft.finish())
}

pub fn plan_unpin(context: &Context, names: &[String]) -> Result<Change, Error> {
    let (draft, section) = draft(context)?;
    names.iter().try_for_each(|name| set_pin(&draft, &section, name, None))?;
    Ok(draft.finish())
}

pub fn plan_switch(context: &Context, name: &str, is_on: bool) -> Result<Change, Error> {
    let mut catalog = Catalog::load(context);
    let name = Shelf::load(&catalog, context).named(name)?.name.clone();
    if name.contains(['*', '?']) {
        return Err(Error::NameIsAGlob(name));
    }
    let (draft, section) = draft(context)?;
    let governance = section.child("governance");
    governance.remove_items("deniedSkills", None, |written| same_name(written, &name));
    if !is_on {
        governance.push("deniedSkills", name);
        return Ok(draft.finish());
    }
    if draft.file()?.skills().is_some_and(|skills| !skills.governance.allows(&name)) {
        governance.push("allowedSkills", name.clone());
    }
    // A glob or another catalog may refuse it too, and the switch must not pretend otherwise.
    for (_, file) in catalog.files.iter_mut().filter(|(origin, _)| origin.path == context.catalog_path()) {
        *file = draft.file()?;
    }
    let shelf = Shelf::load(&catalog, context);
    match shelf.named(&name)? {
        skill if matches!(skill.standing, Standing::Denied | Standing::NotAllowed) => {
            Err(Error::StillWithheld { name, why: skill.remark.clone().unwrap_or_default() })
        }
        _ => Ok(draft.finish()),
    }
}

/// In a skill, a new one would become part of that and break its pin. A host would load it past Usher's rules, or
/// delete it with a plugin.
fn takes_new_skills(folder: &Path, context: &Context) -> bool {
    !files::canonical(folder).ancestors().any(is_skill) && !is_in_a_hosts_folder(folder, context)
}

/// A name, and then the same with 2, 3 and so on.
fn numbered(name: &str) -> impl Iterator<Item = String> {
    std::iter::once(name.to_owned()).chain((2..).map(move |number| format!("{name}-{number}")))
}

/// Writes a new skill in the first of the catalog's folder sources that suits, or else beside the catalog. Gives its
/// file.
pub fn create(context: &Context, name: &str, description: &str, body: &str) -> Result<PathBuf, Error> {
    let (name, description) = (name.trim(), description.trim());
    if !is_valid_name(name) {
        return Err(Error::BadName(name.to_owned()));
    }
    if !(1..=1024).contains(&description.chars().count()) {
        return Err(Error::BadDescription);
    }
    let (catalog, path) = (Catalog::load(context), context.catalog_path());
    if let Ok(twin) = Shelf::load(&catalog, context).named(name) {
        return Err(Error::SkillExists(twin.folder().to_owned()));
    }
    let (draft, section) = draft(context)?;
    let own: Vec<_> = catalog.sources.iter().filter(|source| source.origin.path == path).collect();
    let usable =
        own.iter().filter(|source| source.kind == SourceKind::Directory && source.obstacle.is_none());
    let folders: Vec<_> = usable.map(|source| source.folder(context)).collect();
    let beside = numbered("skills").find(|name| !is_skill(&path.with_file_name(name))).unwrap_or_default();
    let top = folders.iter().find(|folder| takes_new_skills(folder, context)).cloned();
    let top = top.unwrap_or_else(|| path.with_file_name(&beside));
    let folder = top.join(name);
    if folder.exists() {
        return Err(Error::SkillExists(folder));
    }
    let body =
        Some(body.trim()).filter(|body| !body.is_empty()).unwrap_or("Write the steps for the agent here.");
    // A JSON string is a YAML string, whatever it holds.
    let text = format!("---\nname: {}\ndescription: {}\n---\n\n{body}\n", json!(name), json!(description));
    files::write_atomic(&folder.join(SKILL_FILE), text.as_bytes())?;
    if !folders.iter().any(|known| files::canonical(known) == files::canonical(&top)) {
        let id = numbered(OWN_SOURCE).find(|id| !own.iter().any(|source| same_name(&source.written.id, id)));
        section.push(
            "sources",
            json!({"id": id, "type": "directory", "path": format!("${{CONFIG_DIR}}/{beside}")}),
        );
        draft.finish().apply(&context.home)?;
    }
    Ok(folder.join(SKILL_FILE))
}
