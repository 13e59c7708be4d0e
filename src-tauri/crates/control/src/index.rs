//! Starts each server once, so that relays can list and search without starting any.

use std::sync::Arc;

use futures_util::future::join_all;
use serde::Serialize;
use usher_application::App;
use usher_catalog::{Catalog, Obstacle, same_name};
use usher_downstream::{Client, FailureKind, Pool, Server, Supervisor, Unattended};
use usher_home::files;
use usher_wire::protocol::Era;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Indexed {
    pub name: String,
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
    /// Why it could not be indexed. Completes "Server X …".
    pub problem: Option<String>,
    /// Whether it was left alone on purpose, being paused or held.
    pub skipped: bool,
    #[serde(skip)]
    pub needs_sign_in: bool,
    /// Tools that direct mode cannot list, each with the reason.
    pub unlisted_tools: Vec<String>,
}

pub struct Report {
    pub servers: Vec<Indexed>,
    /// Faults in whole files, and names that no server has.
    pub problems: Vec<String>,
}

/// Indexes the named servers, or all if none is named. `progress` gets each as it finishes.
pub async fn index(app: &App, names: &[String], progress: impl Fn(&Indexed)) -> Report {
    if names.is_empty() {
        // A failure leaves the last copy in force, and `usher team` or `usher skills check` reports it.
        let _ = crate::teams::update(app).await;
        crate::skills::fetch(app, || ()).await;
    }
    let catalog = Catalog::load(&app.context);
    let mut problems = catalog.problems.clone();
    problems.extend(files::check_writable(&app.context.home).err().map(|error| error.to_string()));
    let unknown = names.iter().filter(|name| catalog.find(name).is_none());
    problems.extend(
        unknown.map(|name| format!("No enabled server is named \"{name}\". `usher list` shows the names.")),
    );
    let pool = Pool::new(Supervisor::new(app), catalog);
    let client: Arc<dyn Client> = Unattended::new(&app.context);
    let servers = pool.servers();
    let is_chosen = |server: &&Arc<Server>| {
        names.is_empty() || names.iter().any(|name| same_name(name, server.entry().name()))
    };
    let each = servers.iter().filter(is_chosen).map(|server| async {
        let indexed = index_one(app, &pool, server, &client).await;
        progress(&indexed);
        indexed
    });
    let servers = join_all(each).await;
    pool.supervisor().shut_down().await;
    problems.extend(crate::model::prepare_search(app).await.err().map(|error| error.to_string()));
    Report { servers, problems }
}

async fn index_one(app: &App, pool: &Pool, server: &Arc<Server>, client: &Arc<dyn Client>) -> Indexed {
    let entry = server.entry();
    let result = pool.index(server, client).await;
    let is_refused = result.as_ref().is_err_and(|failure| failure.kind == FailureKind::NeedsUser);
    let needs_sign_in = is_refused && crate::sign_in::can_help(app, &entry).await;
    let manifest = result.clone().unwrap_or_default();
    let unlisted = manifest
        .tools
        .iter()
        .filter_map(|tool| Some(format!("{}: {}", tool.name, tool.portable(Era::Legacy).err()?)));
    Indexed {
        name: entry.name().to_owned(),
        tools: manifest.tools.len(),
        prompts: manifest.prompts.len(),
        resources: manifest.resources.len(),
        needs_sign_in,
        problem: result.err().map(|failure| failure.for_person()),
        skipped: matches!(entry.obstacle, Some(Obstacle::Paused | Obstacle::Held)),
        unlisted_tools: unlisted.collect(),
    }
}
