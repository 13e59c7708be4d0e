//! What the agent would get: a search or a call, through the same relay and the same rules.

use std::sync::Arc;

use usher_catalog::placement::PlacementReader;
use usher_catalog::{Catalog, Context, Entry, Launch, Sharing};
use usher_downstream::{Client, Manifest, Supervisor};
pub use usher_relay::{CallError, Cause, select};
use usher_relay::{Mode, Options, Relay, Services, find_tool};
use usher_wire::{Object, Outcome, Raw};

/// Calls a tool of exactly this entry for the user, whatever the catalog says of it now: trying a server that
/// is paused or off is how the user decides to turn it on. The entry's own rules and obstacle hold.
pub async fn try_tool(
    supervisor: &Arc<Supervisor>,
    entry: Arc<Entry>,
    tool: &str,
    arguments: Raw,
    client: Arc<dyn Client>,
) -> Result<Outcome, CallError> {
    let mut catalog = Catalog::default();
    catalog.entries.push(Arc::clone(&entry));
    Relay::over(Arc::clone(supervisor), catalog, Mode::Meta)
        .call(entry.name(), tool, arguments, &client)
        .await
}

/// How a call from a shell differs from an agent's.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Shell {
    /// The hub runs the server, and keeps it for the project's later calls until it has had none for so many seconds.
    pub warm_seconds: Option<f64>,
    /// No result is cut to its budget, since a filter is to read it.
    pub wants_whole_results: bool,
}

impl Shell {
    fn catalog(self, context: &Context) -> Catalog {
        let mut catalog = Catalog::load(context);
        for entry in catalog.entries.iter_mut().map(Arc::make_mut) {
            // A server that the catalog shares is warm already.
            if self.warm_seconds.is_some() && entry.server.sharing == Sharing::Session {
                (entry.server.sharing, entry.server.idle_timeout_seconds) =
                    (Sharing::Project, self.warm_seconds);
                entry.is_kept_warm = true;
            }
            if self.wants_whole_results {
                entry.server.result_budget_tokens = None;
            }
        }
        catalog
    }
}

/// Whether a server's arguments name a folder. A file server would give that up for any root that it is offered.
pub fn names_a_folder(context: &Context, name: &str) -> bool {
    let catalog = Catalog::load(context);
    let Some(entry) = catalog.find(name) else { return false };
    let blanks = entry.secret_names().into_iter().map(|name| (name, String::new())).collect();
    let Ok(Launch::Process(process)) = entry.launch(context, &blanks) else { return false };
    let is_folder = |word: &String| {
        let path = context.expand_home(word).unwrap_or_else(|| word.into());
        path.is_absolute() && path.is_dir()
    };
    process.args.iter().any(is_folder)
}

/// Finds what is wrong with a jq filter on any input, so that no tool is run for nothing. It blocks.
pub fn check_filter(filter: &str) -> Result<(), String> {
    let program = usher_catalog::release::program().map_err(|cause| cause.to_string())?;
    let run = |filter: &str| usher_filter::run(&program, filter, &Raw::NULL).map(drop);
    // The first compiles it and gives it no input. The second words the fault without what was put around it.
    run(&format!("empty | ({filter}\n)")).or_else(|_| run(filter))
}

/// A relay with no host. Servers that it starts run until its supervisor is shut down.
pub struct Agent {
    relay: Relay,
    client: Arc<dyn Client>,
}

impl Agent {
    /// `client` answers the questions of servers and of `ask` rules.
    pub fn new(supervisor: &Arc<Supervisor>, client: Arc<dyn Client>) -> Self {
        Self::in_host(supervisor, None, Shell::default(), client)
    }

    /// The same, under what the host's own files say.
    pub fn in_host(
        supervisor: &Arc<Supervisor>,
        placements: Option<PlacementReader>,
        shell: Shell,
        client: Arc<dyn Client>,
    ) -> Self {
        let context = &supervisor.app.context;
        let catalog = (shell != Shell::default()).then(|| shell.catalog(context));
        let (services, options) = (
            Services::new(context),
            Options { placements, catalog, is_for_shell: true, ..Options::default() },
        );
        Self { relay: Relay::open(services, Arc::clone(supervisor), options), client }
    }

    /// The result of `discover_tools`, after indexing any server that needs it.
    pub async fn search(&self, query: &str, capability: Option<&str>) -> Outcome {
        let mut arguments = Object::new().with("query", query);
        match capability {
            Some(capability) => arguments.set("capability", capability),
            None => {
                self.relay.pool().index_missing(&self.client, false);
                // With no later session to finish it, a slow first start is worth waiting for.
                self.relay.pool().indexing_settled(std::time::Duration::from_secs(60)).await;
            }
        }
        // A model that cannot be used is logged, and the search goes by words.
        let _ = self.relay.prepare_search().await;
        self.meta_tool("discover_tools", arguments).await
    }

    /// What a tool takes. It starts the server only if the cache does not know the tool; the call then says what is wrong.
    pub async fn input_schema(&self, capability: &str, tool: &str) -> Option<Raw> {
        let server = self.relay.pool().find(capability.trim())?;
        let schema =
            |manifest: Arc<Manifest>| find_tool(&manifest, tool)?.definition.get("inputSchema").cloned();
        match server.manifest().and_then(schema) {
            None if server.entry().obstacle.is_none() => {
                schema(server.wake(&self.client).await.ok()?.manifest())
            }
            known => known,
        }
    }

    /// The result of `route`.
    pub async fn call(&self, capability: &str, tool: &str, arguments: Raw) -> Outcome {
        let envelope =
            Object::new().with("capability", capability).with("tool", tool).with("arguments", arguments);
        self.meta_tool("route", envelope).await
    }

    async fn meta_tool(&self, name: &str, arguments: Object) -> Outcome {
        self.relay
            .call_tool(Object::new().with("name", name).with("arguments", arguments), &self.client)
            .await
    }
}
