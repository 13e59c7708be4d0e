//! Fetches skill sources and team catalogs. A failure never touches the last good copy.

mod git;
mod index;
mod schedule;
mod source;
pub mod team;

use std::time::Duration;

use futures_util::future::{join, join_all};
pub use schedule::{Checked, When};
pub use source::{SourceCopy, refresh_source, try_source};
use usher_application::App;
use usher_catalog::knowledge::{Source, SourceKind};
use usher_catalog::team::Team;
use usher_catalog::{Catalog, Context};
use usher_downstream::Failure;

/// So that a launch has answered its host before any fetch competes with it.
const HEAD_START: Duration = Duration::from_millis(100);

/// Why nothing was fetched. No message holds more of an address than its site.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Net(#[from] usher_net::Error),
    #[error("{0}")]
    Content(String),
    #[error("git says: {0}")]
    Git(String),
    #[error("{}", .0.message.trim_start_matches("cannot start: "))]
    Launch(#[from] Failure),
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error("{0}")]
    Unresolved(String),
    #[error(transparent)]
    Secrets(#[from] usher_secrets::Error),
    #[error("its copy cannot be saved: {0}. Check the free space and the permissions of Usher's folder.")]
    Disk(#[from] std::io::Error),
}

impl Error {
    /// Whether the site turned the request away, or answered with its login page.
    pub fn asks_for_authorization(&self) -> bool {
        matches!(self, Self::Net(usher_net::Error::Unauthorized { .. } | usher_net::Error::Html(_)))
    }
}

/// All that a catalog has to fetch.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Remotes {
    pub sources: Vec<Source>,
    pub teams: Vec<Team>,
}

impl Remotes {
    pub fn of(catalog: &Catalog, context: &Context) -> Self {
        let is_fetched = |source: &&Source| source.kind != SourceKind::Directory && source.obstacle.is_none();
        let own = catalog.files.iter().filter(|(origin, _)| !origin.is_shared());
        let teams = own
            .flat_map(|(origin, file)| file.teams().iter().filter(|team| team.applies_in(origin, context)));
        Self {
            sources: catalog.sources.iter().filter(is_fetched).cloned().collect(),
            teams: teams.cloned().collect(),
        }
    }

    /// Fetches each whenever it is due, for ever. Sessions share one schedule, so only one of them asks.
    pub async fn keep_fresh(&self, app: &App) {
        let sources =
            self.sources.iter().map(|source| repeat(move || refresh_source(app, source, When::Due)));
        let teams = self.teams.iter().map(|team| repeat(move || team::refresh(app, team, When::Due)));
        join(join_all(sources), join_all(teams)).await;
        std::future::pending().await
    }
}

async fn repeat<F: Future<Output = Checked>>(check: impl Fn() -> F) {
    let mut wait = HEAD_START;
    loop {
        tokio::time::sleep(wait).await;
        wait = check().await.wait;
    }
}
