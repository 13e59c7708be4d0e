//! Which host and project a session is in, where its launch could not say.
//!
//! Several hosts read a project's `.mcp.json`, so the `--host` written there may be another's. And an
//! editor starts the relay of its user file in the home folder, whichever folder its window has open.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use tokio::sync::watch;
use usher_catalog::{CatalogFile, Context, Server, same_name};
use usher_downstream::Client;
use usher_home::files::canonical;
use usher_wire::protocol::{Era, Identity};

use super::Session;

/// How long requests wait for the host to name its folder.
const ROOTS_PATIENCE: Duration = Duration::from_secs(2);

/// What a session may learn from its host.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clues {
    /// Gives the id of the host that has this name in its `clientInfo`.
    pub host_of_client: Option<fn(&str) -> Option<&'static str>>,
    /// Reads whether the host's own tool search is on, for a relay that has not read its settings.
    pub host_searches: Option<fn(&usher_catalog::Context) -> Option<bool>>,
    /// The project is among the host's roots.
    pub follows_roots: bool,
}

pub(super) struct Whereabouts {
    pub clues: Clues,
    is_asking: watch::Sender<bool>,
    /// Whether a modern host is still to be asked for its roots.
    is_unasked: AtomicBool,
    /// Whether anything has depended on the roots yet.
    has_mattered: AtomicBool,
}

impl Whereabouts {
    pub fn new(clues: Clues) -> Self {
        Self {
            clues,
            is_asking: watch::Sender::new(false),
            is_unasked: AtomicBool::new(false),
            has_mattered: AtomicBool::new(false),
        }
    }

    pub fn is_unasked(&self) -> bool {
        self.is_unasked.load(Ordering::Relaxed)
    }

    pub async fn settled(&self) {
        if *self.is_asking.borrow() {
            let _ = self.is_asking.subscribe().wait_for(|is_asking| !is_asking).await;
        }
    }
}

impl Session {
    fn move_to(&self, change: impl FnOnce(&mut Context)) {
        let (pool, before) = (&self.relay.pool, self.relay.pool.context());
        let mut context = Context::clone(&before);
        change(&mut context);
        let place = |context: &Context| {
            (
                context.host.clone(),
                context.borrower.clone(),
                context.project.clone(),
                context.other_projects.clone(),
            )
        };
        if place(&context) != place(&before) {
            let (began, catalog) = (SystemTime::now(), pool.catalog().reload(&context));
            self.relay.take_up(Arc::new(context), catalog);
            self.freshness.mark_host_read(&self.relay, began);
        }
    }

    pub(super) fn recognize_host(&self, identity: &Identity) {
        let name = identity.info.object().and_then(|info| info.text("name").map(String::from));
        if let Some(host) =
            self.whereabouts.clues.host_of_client.zip(name).and_then(|(find, name)| find(&name))
        {
            self.move_to(|context| match &context.host {
                _ if context.project_config.is_some() => context.host = Some(host.to_owned()),
                Some(owner) if owner.split(':').next() != Some(host) => {
                    context.borrower = Some(host.to_owned())
                }
                _ => {}
            });
        }
    }

    fn is_worth_asking(&self) -> bool {
        let varies = |server: &Server| {
            server.projects.is_some()
                || server.depends_on_project()
                || server.overrides.iter().any(|item| item.project.is_some())
        };
        // A named entry need not ask on behalf of the other servers.
        let only = self.relay.named_server().filter(|_| self.relay.is_named()).map(|server| server.entry());
        let matters = |server: &Server| only.as_ref().is_none_or(|only| same_name(only.name(), &server.name));
        let has_any = |file: &CatalogFile| {
            file.servers().any(|server| matters(server) && varies(server))
                || file.place_proposals().any(|(place, _)| {
                    only.is_none()
                        && place.spec.templates().iter().any(|text| usher_catalog::names_project(text))
                })
                || file.teams().iter().any(|team| team.projects.is_some() || !team.overrides.is_empty())
        };
        if !self.whereabouts.clues.follows_roots || !self.host.identity().answers("roots/list") {
            return false;
        }
        // A project may have rules and hooks of the host's own.
        self.relay.placement_reader.is_some()
            || self.relay.pool.catalog().files.iter().any(|(_, file)| has_any(file))
    }

    /// Whether an edit has made the host's folder matter for the first time.
    pub(super) fn must_now_locate(&self) -> bool {
        self.has_begun.load(Ordering::Relaxed)
            && !self.whereabouts.has_mattered.load(Ordering::Relaxed)
            && self.is_worth_asking()
    }

    /// Asks the host for its folder if anything depends on that, and then indexes.
    pub(super) fn locate_project(self: &Arc<Self>) {
        let whereabouts = &self.whereabouts;
        if !whereabouts.has_mattered.load(Ordering::Relaxed) && !self.is_worth_asking() {
            return self.index_missing(false);
        }
        whereabouts.has_mattered.store(true, Ordering::Relaxed);
        // Until the host has said where it is, every project's restrictions hold.
        self.move_to(|context| context.other_projects = None);
        if self.host.identity().era() == Era::Modern {
            whereabouts.is_unasked.store(true, Ordering::Relaxed);
            return self.index_missing(false);
        }
        whereabouts.is_asking.send_replace(true);
        let session = Arc::clone(self);
        tokio::spawn(async move {
            let located = async {
                session.follow_roots(session.host.clone()).await;
                session.index_missing(false);
            };
            let mut located = std::pin::pin!(located);
            let is_late = tokio::time::timeout(ROOTS_PATIENCE, &mut located).await.is_err();
            session.whereabouts.is_asking.send_replace(false);
            if is_late {
                session.index_missing(false);
                located.await;
            }
        });
    }

    /// A modern host can be asked only in the answer to one of its requests. Each asks until one has the answer.
    pub(super) async fn locate_during(&self, caller: &Arc<dyn Client>) {
        if self.follow_roots(Arc::clone(caller)).await {
            self.whereabouts.is_unasked.store(false, Ordering::Relaxed);
        }
        self.index_missing(false);
    }

    /// The project is the root that the relay was launched in, or else the first. Says whether the host answered.
    async fn follow_roots(&self, host: Arc<dyn Client>) -> bool {
        let Ok(answer) = host.ask("", "roots/list".into(), None).await else { return false };
        let roots = answer.get("roots").and_then(|roots| roots.items()).unwrap_or_default();
        let folders = roots
            .iter()
            .filter_map(|root| url::Url::parse(&root.get("uri")?.text()?).ok()?.to_file_path().ok());
        let mut folders: Vec<_> = folders.collect();
        self.move_to(|context| {
            let launched_in = canonical(&context.cwd);
            // Editors start every relay of the user's file in the home folder, which says nothing.
            let is_in_home = context.expand_home("~").is_some_and(|home| canonical(&home) == launched_in);
            let own = folders.iter().position(|folder| launched_in.starts_with(canonical(folder)));
            if !folders.is_empty() {
                context.project = folders.remove(own.filter(|_| !is_in_home).unwrap_or(0));
            }
            context.other_projects = Some(folders);
        });
        true
    }
}
