//! Reviewing what servers have changed in their tools and instructions.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::trust::{ServerId, Trust};
use usher_catalog::{Catalog, Context, Origin, same_name};
use usher_downstream::review::{Change, Review};
use usher_home::switches::Switches;
use usher_home::{Error, Home, Stored};

/// A server with changes to review.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ChangedServer {
    /// What [`accept`] takes.
    pub id: String,
    pub name: String,
    /// The catalog that defines it.
    pub catalog: String,
    pub changes: Vec<ToolChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolChange {
    /// `None` for the server's instructions.
    pub tool: Option<String>,
    pub is_new: bool,
    pub newly_read_only: bool,
    /// A unified diff without its headers. Invisible characters are spelled out.
    pub diff: String,
    /// What [`accept`] takes.
    pub fingerprint: String,
}

/// For every catalog and project. It starts nothing: changes are found whenever a server runs.
pub fn list(context: &Context) -> Vec<ChangedServer> {
    if !Review::any_has_changes(&context.home) {
        return Vec::new();
    }
    let (home, Catalog { trust, files, .. }) = (&context.home, Catalog::load(context));
    // A server that was taken out by hand keeps its record, in case it was only commented out.
    let is_gone = |catalog: &str, name: &str| {
        let file = files.iter().find(|(origin, _)| origin.trust_key() == catalog);
        file.is_some_and(|(_, file)| {
            !file.definitions.iter().any(|found| same_name(&found.server.name, name))
        })
    };
    let mut changed = Vec::new();
    for record in trust.records() {
        let review = Review::new(home, &record.id);
        if review.has_changes()
            && let Some((catalog, _)) = trust.find(&record.id)
            && !is_gone(catalog, &record.name)
        {
            changed.push(ChangedServer {
                id: record.id.key(),
                name: record.name.clone(),
                catalog: Origin::label_of(catalog, home),
                changes: review.changes().into_iter().map(describe).collect(),
            });
        }
    }
    changed.retain(|server| !server.changes.is_empty());
    changed.sort_by(|a, b| (&a.name, &a.catalog).cmp(&(&b.name, &b.catalog)));
    changed
}

pub(crate) fn describe(Change { tool, before, after, fingerprint, newly_read_only }: Change) -> ToolChange {
    let (old, new) = (before.as_ref().map_or_else(String::new, |text| format!("{text}\n")), after + "\n");
    let lines =
        similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
    let hunks = lines.unified_diff().iter_hunks().map(|hunk| hunk.to_string()).collect::<Vec<_>>();
    let bodies: Vec<_> = hunks.iter().filter_map(|hunk| Some(hunk.split_once('\n')?.1)).collect();
    let tool = tool.map(|name| usher_downstream::make_visible(&name).into_owned());
    ToolChange { tool, is_new: before.is_none(), newly_read_only, diff: bodies.join(" …\n"), fingerprint }
}

/// Accepts exactly the definitions that were shown, in every running relay too.
pub fn accept(home: &Home, id: &str, fingerprints: &[String]) -> Result<(), Error> {
    let trust = Trust::load(home)?;
    let record = trust.records().find(|record| record.id.key() == id);
    record.map_or(Ok(()), |record| accept_for(home, &record.id, fingerprints))
}

pub(crate) fn accept_for(home: &Home, server: &ServerId, fingerprints: &[String]) -> Result<(), Error> {
    Review::new(home, server).accept(fingerprints)?;
    Switches::update(home, |switches| switches.reviews = switches.reviews.wrapping_add(1))
}
