//! What one session's agent can see and do.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, RwLock};
use usher_catalog::Catalog;
use usher_catalog::placement::{Door, PlacementReader};
use usher_catalog::trust::Approval;
use usher_downstream::{BuiltIn, Client, Pool, Request, Server, Supervisor};
use usher_knowledge::skills::Library;
use usher_knowledge::worlds;
use usher_ledger::{SessionRecord, trace};
use usher_wire::protocol::Era;
use usher_wire::{Object, Outcome, Raw, code, error};

use crate::answer::explain;
use crate::direct::DirectTools;
use crate::habits::SessionHabits;
use crate::memo::Memo;
use crate::prompts::Prompts;
use crate::ready::ReadyTools;
use crate::resources::{Links, Resources};
use crate::results::Results;
use crate::route::Route;
use crate::searchable::Searchable;
use crate::services::Services;
use crate::view::HostView;

/// How long after its start an answer waits for a server's first indexing. Where tools are listed, an early
/// list is an incomplete one, and some hosts never ask again; the least patient gives up at 10 s.
const INDEX_PATIENCE: Duration = Duration::from_secs(3);
const LISTING_INDEX_PATIENCE: Duration = Duration::from_secs(8);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Mode {
    /// The agent sees the meta-tools and the pinned tools.
    #[default]
    Meta,
    /// The agent sees every tool.
    Direct,
    /// The agent sees the server with this name, as itself.
    Named(String),
}

#[derive(Default)]
pub struct Options {
    pub mode: Mode,
    /// Reads the host's own files. With none, they have no say.
    pub placements: Option<PlacementReader>,
    /// Served in place of what the files hold.
    pub catalog: Option<Catalog>,
    /// Its caller has Usher's commands, and no meta-tools.
    pub is_for_shell: bool,
}

pub struct Relay {
    pub(crate) services: Arc<Services>,
    pub(crate) pool: Arc<Pool>,
    pub(crate) mode: Mode,
    pub(crate) is_for_shell: bool,
    /// When it first read its files.
    pub(crate) opened: SystemTime,
    pub(crate) placement_reader: Option<PlacementReader>,
    pub(crate) host_view: RwLock<Arc<HostView>>,
    pub(crate) has_shown_route: AtomicBool,
    pub(crate) searchable: Memo<Searchable>,
    pub(crate) direct_tools: Memo<DirectTools>,
    pub(crate) prompts: Memo<Prompts>,
    pub(crate) resources: Memo<Resources>,
    pub(crate) links: Links,
    /// What the user has allowed for this session.
    pub(crate) approvals: Mutex<BTreeSet<Approval>>,
    pub(crate) results: Arc<Results>,
    pub(crate) habits: SessionHabits,
    pub(crate) ready_tools: Memo<ReadyTools>,
    pub(crate) skills: Arc<Library>,
    pub(crate) record: Option<SessionRecord>,
}

impl Relay {
    /// A relay that shares nothing with another.
    pub fn new(supervisor: Arc<Supervisor>, mode: Mode) -> Self {
        Self::open(Services::new(&supervisor.app.context), supervisor, Options { mode, ..Options::default() })
    }

    /// The same, for servers that need not be in any file.
    pub fn over(supervisor: Arc<Supervisor>, catalog: Catalog, mode: Mode) -> Self {
        let options = Options { mode, catalog: Some(catalog), ..Options::default() };
        Self::open(Services::new(&supervisor.app.context), supervisor, options)
    }

    /// Reads the catalog and the cached outlines. Starts nothing. The supervisor's context is where the
    /// session begins.
    pub fn open(services: Arc<Services>, supervisor: Arc<Supervisor>, options: Options) -> Self {
        let results = Arc::new(Results::default());
        let worlds = Arc::new(worlds::Capability);
        let built_ins: Vec<Arc<dyn BuiltIn>> = vec![results.clone(), worlds];
        let relay = Self {
            services,
            pool: Pool::with_built_ins(supervisor, built_ins),
            mode: options.mode,
            is_for_shell: options.is_for_shell,
            opened: SystemTime::now(),
            placement_reader: options.placements,
            host_view: RwLock::default(),
            has_shown_route: AtomicBool::new(false),
            searchable: Memo::default(),
            direct_tools: Memo::default(),
            prompts: Memo::default(),
            resources: Memo::default(),
            links: Links::default(),
            approvals: Mutex::default(),
            results,
            habits: SessionHabits::default(),
            ready_tools: Memo::default(),
            skills: Arc::default(),
            record: None,
        };
        let context = relay.pool.context();
        let catalog = options.catalog.unwrap_or_else(|| Catalog::load(&context));
        relay.take_up(context, catalog);
        relay
    }

    /// Puts the session in the ledger, and in `trace` if there is one.
    pub fn recording(self, trace: Option<trace::Output>) -> Self {
        let redactor = self.pool.supervisor().app.redactor.clone();
        Self { record: Some(self.services.recorder.open(self.opened, redactor, trace)), ..self }
    }

    /// Whether the client's word counts as the user's. That of a token does only if the user said so.
    pub(crate) fn trusts_client(&self) -> bool {
        self.pool.catalog().trust.trusts_client(&self.pool.context())
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    pub(crate) fn is_named(&self) -> bool {
        matches!(self.mode, Mode::Named(_))
    }

    /// Answers a `tools/call`.
    pub async fn call_tool(&self, params: Object, caller: &Arc<dyn Client>) -> Outcome {
        let name =
            params.text("name").ok_or_else(|| error(code::INVALID_PARAMS, "the tool's `name` is missing"))?;
        let arguments = || params.get("arguments").cloned().unwrap_or(Raw::EMPTY_OBJECT);
        match (&self.mode, &*name) {
            (Mode::Named(asked), name) => self.call_named(asked, name, params.clone(), caller).await,
            (Mode::Meta, "route" | "route_read") => {
                let route = Route { door: Door::SharedRoute, read_only: name == "route_read", server: None };
                self.route(params, route, caller).await
            }
            (Mode::Meta, "discover_tools") => Ok(Box::pin(self.discover_tools(&arguments(), caller)).await),
            (Mode::Meta, "list_capabilities") => Ok(Box::pin(self.list_capabilities()).await),
            (_, "list_skills") if self.lists_skill_tools() => {
                Ok(Box::pin(self.list_skills(&arguments())).await)
            }
            (_, "get_skill" | "get_skill_file") if self.lists_skill_tools() => {
                Ok(Box::pin(self.get_skill(&arguments(), name == "get_skill_file")).await)
            }
            (_, name) => self.call_direct(name, params.clone(), caller).await,
        }
    }

    /// Answers a `tools/list`.
    pub async fn list_tools(&self, era: Era) -> Raw {
        let awaits_pins =
            |server: &Arc<Server>| server.outline().is_none() && self.lists_any_of(&server.entry());
        if self.mode != Mode::Meta || self.pool.servers().iter().any(awaits_pins) {
            self.indexing_settled().await;
        }
        self.tool_list(era)
    }

    pub(crate) fn tool_list(&self, era: Era) -> Raw {
        let mut tools = match self.mode {
            Mode::Meta => self.meta_tools(),
            Mode::Direct => Vec::new(),
            Mode::Named(_) => self.named_tools(era),
        };
        if self.lists_skill_tools() {
            tools.extend(crate::skill_tools());
        }
        tools.extend(self.direct_tools().definitions(era));
        Raw::array(&tools)
    }

    pub(crate) async fn indexing_settled(&self) {
        let patience = if self.mode == Mode::Meta { INDEX_PATIENCE } else { LISTING_INDEX_PATIENCE };
        self.pool.indexing_settled(patience).await;
    }

    /// The server that the agent named, or what to tell the agent.
    pub(crate) fn server_named(&self, name: &str) -> Result<Arc<Server>, String> {
        self.pool.find(name.trim()).ok_or_else(|| self.no_such_server(name))
    }

    /// Sends a request other than a tool call to its server, starting the server if need be.
    pub(crate) async fn forward(
        &self,
        server: &Arc<Server>,
        method: &str,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        let takes_input_required = caller.identity().era() == Era::Modern;
        let request =
            Request { method, params, tool: None, caller: Arc::clone(caller), takes_input_required };
        Self::exchange(server, request).await
    }

    /// The same, for a request that the host did not make and so cannot retry with its answers.
    pub(crate) async fn forward_whole(
        &self,
        server: &Arc<Server>,
        method: &str,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        let caller = Arc::clone(caller);
        Self::exchange(server, Request { method, params, tool: None, caller, takes_input_required: false })
            .await
    }

    async fn exchange(server: &Arc<Server>, request: Request<'_>) -> Outcome {
        let reply = async { server.wake(&request.caller).await?.request(request).await }.await;
        let reply =
            reply.map_err(|failure| error(code::INTERNAL, explain(server.entry().name(), &failure)))?;
        reply.outcome
    }
}
