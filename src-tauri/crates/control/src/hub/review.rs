//! What the app shows before something is let into a catalog: pasted servers, and a project's held ones.

use std::path::{Path, PathBuf};

use serde::Serialize;
use ts_rs::TS;

use super::Hub;
use super::fault::Fault;
use crate::adding::{self, RecipeRow, Source};
use crate::held;

#[derive(Debug, Serialize, TS)]
pub struct Recipes {
    /// Adding names this, so that only what was shown is added.
    revision: String,
    rows: Vec<RecipeRow>,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HeldServer {
    name: String,
    catalog: PathBuf,
    /// Nothing is masked, since a payload could pass for a credential.
    definition: String,
    /// Accepting names this, so that only the launch that was shown is let through.
    digest: String,
    is_changed: bool,
    /// The Teams view has it.
    is_from_team: bool,
}

/// The window has a button for what waits for review, so it needs no advice to run a command.
pub(super) fn without_held(mut problems: Vec<String>) -> Vec<String> {
    problems.retain(|problem| !problem.ends_with(&usher_catalog::Obstacle::Held.to_string()));
    problems
}

impl Hub {
    pub(super) fn read_recipes(&self, source: &Source) -> Result<Recipes, Fault> {
        let reading = adding::read(self.context(), source)?;
        Ok(Recipes { rows: reading.rows(self.context()), revision: reading.revision })
    }

    /// In the chosen folder, and in the catalogs that open sessions read.
    fn all_held(&self, project: Option<PathBuf>) -> Result<Vec<held::Held>, Fault> {
        let mut all = held::list(&self.app_in(project).context)?;
        let in_use: Vec<_> =
            self.live.lock().reports().flat_map(|report| report.session.catalogs.clone()).collect();
        for catalog in in_use {
            let context =
                usher_catalog::Context { project_config: Some(catalog.into()), ..self.context().clone() };
            for found in held::list(&context).unwrap_or_default() {
                all.extend((!all.contains(&found)).then_some(found));
            }
        }
        Ok(all)
    }

    pub(super) fn held(&self, project: Option<PathBuf>) -> Result<Vec<HeldServer>, Fault> {
        let describe = |held::Held { catalog, server, is_changed, team, .. }| HeldServer {
            is_from_team: team.is_some(),
            digest: server.spec.digest(),
            definition: held::definition(&server.fields),
            name: server.name,
            catalog,
            is_changed,
        };
        Ok(self.all_held(project)?.into_iter().map(describe).collect())
    }

    pub(super) fn accept_held(
        &self,
        project: Option<PathBuf>,
        catalog: &Path,
        name: &str,
        digest: &str,
    ) -> Result<(), Fault> {
        let is_shown = |found: &held::Held| {
            found.catalog == catalog && found.server.name == name && found.server.spec.digest() == digest
        };
        let found = self.all_held(project)?.into_iter().find(is_shown);
        let found =
            found.ok_or_else(|| Fault(format!("{name} has changed since it was shown. Look at it again")))?;
        Ok(held::accept(self.context(), &found)?)
    }
}
