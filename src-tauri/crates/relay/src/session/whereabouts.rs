//! Which host and project a session is in, where its launch could not say.
//!
//! Several hosts read a project's `.mcp.json`, so the `--host` written there may be another's. And an
//! editor starts the relay of its user file in the home folder, whichever folder its window has open.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use usher_catalog::{Context, Server};
use usher_downstream::Client;
use usher_wire::protocol::{Era, Identity};

use super::Session;

/// How long requests wait for the host to name its folder.
const ROOTS_PATIENCE: Duration = Duration::from_secs(2);

/// What a session may learn from its host.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clues {
    /// Gives the id of the host that has this name in its `clientInfo`.
    pub host_of_client: Option<fn(&str) -> Option<&'static str>>,
    /// The host's first root is the project.
    pub follows_roots: bool,
}

pub(crate) struct Whereabouts {
    pub clues: Clues,
    context: Mutex<Context>,
    is_asking: watch::Sender<bool>,
}

impl Whereabouts {
    pub fn new(context: Context) -> Self {
        Self { clues: Clues::default(), context: Mutex::new(context), is_asking: watch::Sender::new(false) }
    }

    /// What the catalog is read against.
    pub fn context(&self) -> Context {
        self.context.lock().clone()
    }

    pub async fn settled(&self) {
        if *self.is_asking.borrow() {
            let _ = self.is_asking.subscribe().wait_for(|is_asking| !is_asking).await;
        }
    }
}

impl Session {
    fn move_to(&self, change: impl FnOnce(&mut Context)) {
        let (pool, mut context) = (&self.relay.pool, self.relay.whereabouts.context.lock());
        let before = (context.host.clone(), context.project.clone());
        change(&mut context);
        if (&context.host, &context.project) != (&before.0, &before.1) {
            pool.apply(pool.catalog().reload(&context));
        }
    }

    pub(super) fn recognize_host(&self, identity: &Identity) {
        let name = identity.info.object().and_then(|info| info.text("name").map(String::from));
        if let Some(host) =
            self.relay.whereabouts.clues.host_of_client.zip(name).and_then(|(find, name)| find(&name))
        {
            self.move_to(|context| context.host = Some(host.to_owned()));
        }
    }

    /// Asks the host for its folder if any server depends on that, and then indexes.
    pub(super) fn locate_project(self: &Arc<Self>) {
        let (identity, catalog) = (self.host.identity(), self.relay.pool.catalog());
        let varies = |server: &Server| {
            server.projects.is_some()
                || server.names_project()
                || server.overrides.iter().any(|item| item.project.is_some())
        };
        let is_worth_asking = self.relay.whereabouts.clues.follows_roots
            && identity.era() == Era::Legacy
            && identity.answers("roots/list")
            && catalog.files.iter().flat_map(|(_, file)| file.servers()).any(varies);
        if !is_worth_asking {
            return self.index_missing(false);
        }
        self.relay.whereabouts.is_asking.send_replace(true);
        let session = Arc::clone(self);
        tokio::spawn(async move {
            let located = async {
                if let Some(project) = session.first_root().await {
                    session.move_to(|context| context.project = project);
                }
                session.index_missing(false);
            };
            let mut located = std::pin::pin!(located);
            let is_late = tokio::time::timeout(ROOTS_PATIENCE, &mut located).await.is_err();
            session.relay.whereabouts.is_asking.send_replace(false);
            if is_late {
                session.index_missing(false);
                located.await;
            }
        });
    }

    async fn first_root(&self) -> Option<PathBuf> {
        let answer = Arc::clone(&self.host).ask("", "roots/list".into(), None).await.ok()?;
        let roots: serde_json::Value = answer.decode().ok()?;
        url::Url::parse(roots["roots"][0]["uri"].as_str()?).ok()?.to_file_path().ok()
    }
}
