//! A project's or a team's servers and skill sources that are new or changed, and so are not used until the
//! user accepts them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};
use ts_rs::TS;
use usher_application::{App, secret_scope};
use usher_catalog::catalog_id;
use usher_catalog::trust::Trust;
use usher_catalog::{Catalog, CatalogFile, Context, Origin, OriginKind, Proposal};
use usher_hosts::{Error, Machine};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Held {
    /// Its file, or a team's address.
    pub catalog: PathBuf,
    /// Exactly this is what accepting lets run.
    #[serde(serialize_with = "as_written")]
    pub server: Proposal,
    /// An earlier launch of it was accepted.
    pub is_changed: bool,
    /// For a team's, what its trust is filed under.
    pub team: Option<String>,
    /// Its definition, with what differs from the accepted one where that is known.
    #[serde(skip)]
    pub lines: Vec<Line>,
    #[serde(skip)]
    origin: Arc<Origin>,
}

/// One field of a definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(rename = "DefinitionLine")]
pub struct Line {
    pub kind: LineKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    Same,
    Removed,
    Added,
}

/// The whole [`definition`], and with `before`, the fields that it had instead.
pub(crate) fn lines(before: Option<&Proposal>, now: &Proposal) -> Vec<Line> {
    let [before, now] = [before.unwrap_or(now), now].map(|proposal| definition(&proposal.fields) + "\n");
    let line = |change: similar::Change<&str>| Line {
        kind: match change.tag() {
            ChangeTag::Equal => LineKind::Same,
            ChangeTag::Delete => LineKind::Removed,
            ChangeTag::Insert => LineKind::Added,
        },
        text: change.value().trim_end().to_owned(),
    };
    TextDiff::from_lines(&before, &now).iter_all_changes().map(line).collect()
}

fn as_written<S: Serializer>(proposal: &Proposal, out: S) -> Result<S::Ok, S::Error> {
    let mut fields = proposal.fields.clone();
    fields.shift_insert(0, "name".to_owned(), proposal.name.as_str().into());
    fields.serialize(out)
}

/// The held servers of the catalog that the context names, or else of those that the project's hosts use.
pub fn list(context: &Context) -> Result<Vec<Held>, Error> {
    let mut trust = Trust::load(&context.home)?;
    let named = context.project_config.is_some() || context.config.is_some();
    let catalogs = if named {
        Origin::all(context, &trust).into_iter().filter(Origin::is_shared).map(|origin| origin.path).collect()
    } else {
        usher_hosts::project_catalogs(&Machine::new(context)?)
    };
    let mut files = Vec::new();
    for catalog in catalogs.into_iter().filter(|path| catalog_id(path) != catalog_id(&context.home.catalog()))
    {
        let file = CatalogFile::load(&catalog)?.ok_or_else(|| Error::Missing { path: catalog.clone() })?;
        let file = file.with_lock_beside(&catalog);
        files.push((Arc::new(Origin::new(OriginKind::Project, catalog)), file));
    }
    files.extend(
        Catalog::load(context).files.into_iter().filter(|(origin, _)| origin.kind == OriginKind::Team),
    );
    let mut held = Vec::new();
    for (origin, file) in files {
        trust.follow(&origin, &file);
        held.extend(file.held(&origin, context, &trust).into_iter().map(|server| Held {
            catalog: origin.path.clone(),
            is_changed: trust.has_accepted_any(&origin, &server),
            lines: lines(crate::teams::accepted_before(context, &trust, &origin, &server).as_ref(), &server),
            origin: Arc::clone(&origin),
            team: (origin.kind == OriginKind::Team).then(|| origin.id.clone()),
            server,
        }));
    }
    Ok(held)
}

/// The commands with which the user enters the secrets that the server names and its project lacks.
pub fn missing_secrets(app: &App, held: &Held) -> Result<Vec<String>, Error> {
    if held.team.is_some() {
        let needs = crate::teams::list(app)
            .unwrap_or_default()
            .into_iter()
            .filter(|row| held.catalog == Path::new(&row.label));
        let needs = needs.flat_map(|row| row.needs).filter(|need| need.used_by.contains(&held.server.name));
        return Ok(needs.filter_map(|need| need.command()).collect());
    }
    let origin = &held.origin;
    let named = origin.secret_names(held.server.spec.templates());
    let stored = if named.is_empty() { Vec::new() } else { app.secrets.list(&secret_scope(origin))? };
    Ok(named
        .iter()
        .filter(|name| !stored.contains(name))
        .map(|name| origin.command("secret set", name))
        .collect())
}

/// Running relays pick this up at once. If the catalog has changed since it was shown, its server stays held.
pub fn accept(context: &Context, held: &Held) -> Result<(), Error> {
    let rules = usher_hosts::own_rules(&Machine::new(context)?, &held.catalog, &held.server.name);
    let file = match held.team {
        Some(_) => Catalog::load(context)
            .files
            .into_iter()
            .find(|(origin, _)| origin.id == held.origin.id)
            .map(|(_, file)| file),
        None => CatalogFile::load(&held.catalog)?,
    };
    Ok(Trust::update(&context.home, |trust| {
        // It may be a server that was renamed there.
        trust.follow(&held.origin, &file.unwrap_or_default());
        trust.accept(&held.origin, &held.server, Some(rules));
    })?)
}

/// Each field on a line. As JSON, and with invisible characters spelled out, no argument can pass for
/// another or hide.
pub fn definition(fields: &Map<String, Value>) -> String {
    let fields = fields.iter().filter(|(key, _)| *key != "name");
    let visible = |c: char| if c.is_ascii() { c.to_string() } else { c.escape_debug().to_string() };
    let lines = fields
        .map(|(key, value)| format!("{key}: {}", value.to_string().chars().map(visible).collect::<String>()));
    lines.collect::<Vec<_>>().join("\n")
}
