//! A project's servers that are new or changed, and so do not run until the user accepts them.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use usher_catalog::accepted::{Accepted, catalog_id};
use usher_catalog::files::Stored;
use usher_catalog::{CatalogFile, Context, Entry, Origin, OriginKind, Server};
use usher_downstream::{Runtime, command_for, secret_scope};
use usher_hosts::{Error, Machine};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Held {
    pub catalog: PathBuf,
    /// Exactly this definition is what accepting lets run.
    pub server: Server,
    /// An earlier launch was accepted under its name.
    pub is_changed: bool,
}

/// The held servers of the catalog that the context names, or else of those that the project's hosts use.
pub fn list(context: &Context) -> Result<Vec<Held>, Error> {
    let accepted = Accepted::load(&context.home)?;
    let named = context.project_config.is_some() || context.config.is_some();
    let catalogs = if named {
        vec![context.catalog_path()]
    } else {
        usher_hosts::project_catalogs(&Machine::new(context)?)
    };
    let mut held = Vec::new();
    for catalog in catalogs.into_iter().filter(|path| catalog_id(path) != catalog_id(&context.home.catalog()))
    {
        let id = catalog_id(&catalog);
        let file = CatalogFile::load(&catalog)?.ok_or_else(|| Error::Missing { path: catalog.clone() })?;
        // A server that is off for everyone is held too, but there is nothing to ask until it is on.
        let can_run = |server: &&Server| {
            server.enabled || server.overrides.iter().any(|item| item.enabled == Some(true))
        };
        held.extend(file.servers().filter(can_run).filter(|server| !accepted.covers(&id, server)).map(
            |server| Held {
                catalog: catalog.clone(),
                is_changed: accepted.has_name(&id, &server.name),
                server: server.clone(),
            },
        ));
    }
    Ok(held)
}

/// The commands with which the user enters the secrets that the server names and its project lacks.
pub fn missing_secrets(runtime: &Runtime, held: &Held) -> Result<Vec<String>, Error> {
    let origin = Arc::new(Origin::new(OriginKind::Project, held.catalog.clone()));
    let named = Entry::new(held.server.clone(), Arc::clone(&origin), &runtime.context).secret_names();
    let stored = if named.is_empty() { Vec::new() } else { runtime.secrets.list(&secret_scope(&origin))? };
    Ok(named
        .iter()
        .filter(|name| !stored.contains(name))
        .map(|name| command_for(&origin, "secret set", name))
        .collect())
}

/// Running relays pick this up at once. If the catalog has changed since it was shown, its server stays held.
pub fn accept(context: &Context, held: &Held) -> Result<(), Error> {
    Ok(Accepted::update(&context.home, |accepted| accepted.accept(&catalog_id(&held.catalog), &held.server))?)
}
