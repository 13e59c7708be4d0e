//! Where a shared server is defined, so that the hub can tell when nobody shares it any more.
//!
//! Sessions leave such a server by themselves. But it outlives its sessions, and it may come from a project's
//! catalog, which the hub does not otherwise read.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use usher_catalog::trust::ServerId;
use usher_catalog::{Catalog, Context, Entry, Sharing};

const POLL: Duration = Duration::from_secs(1);

/// The catalog as the session that started a server saw it.
#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    pub config: Option<PathBuf>,
    project_config: Option<PathBuf>,
    host: Option<String>,
    project: PathBuf,
    server: ServerId,
    launch: String,
    sharing: Sharing,
}

impl Source {
    pub fn of(context: &Context, entry: &Entry) -> Self {
        let absolute = |path: &PathBuf| context.cwd.join(path);
        Self {
            config: context.config.as_ref().map(absolute),
            project_config: context.project_config.as_ref().map(absolute),
            host: context.host.clone(),
            project: entry.project.clone(),
            server: entry.id.clone(),
            launch: entry.server.launch_digest(),
            sharing: if entry.is_kept_warm { Sharing::Session } else { entry.server.sharing },
        }
    }

    /// Calls `withdrawn` every so often while the server is removed, switched off, unshared or launched in
    /// another way. It never ends.
    pub async fn follow(self, context: Context, withdrawn: impl Fn()) {
        let Self { config, project_config, host, project, server, launch, sharing } = self;
        let context = Context { config, project_config, host, project, ..context };
        let is_it = |entry: &Entry| {
            entry.id == server && entry.server.sharing == sharing && entry.server.launch_digest() == launch
        };
        let mut catalog = Catalog::default();
        loop {
            let began = SystemTime::now();
            catalog = catalog.reload(&context);
            let stamps = catalog.stamps(&context, began);
            let is_shared = catalog.entries.iter().any(|entry| is_it(entry));
            loop {
                tokio::time::sleep(POLL).await;
                // This also passes over a save that was half done.
                if stamps.have_changed() {
                    break;
                }
                if !is_shared {
                    withdrawn();
                }
            }
        }
    }
}
