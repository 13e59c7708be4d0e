//! What a host would have put in its model's context without Usher.

use serde::Serialize;
use usher_catalog::placement::KEPT_INSTRUCTIONS;

/// What one relay knows of all that its session puts before the agent.
#[derive(Default)]
pub struct Offer {
    /// The server whose own entry the relay is. Empty for a host's shared entry.
    pub entry: String,
    /// Whether the shared entry knows all this too, so that it need not be written unless it is used.
    pub is_covered: bool,
    /// Whether the host's own tool search is on, where its settings say.
    pub host_searches: Option<bool>,
    /// Usher's own tool list and instructions.
    pub resting: Vec<String>,
    /// The relay's own memory.
    pub relay_bytes: u64,
    /// The servers whose tools are known.
    pub servers: Vec<ServerSource>,
}

/// How a server reaches the agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Listing {
    /// Through a route. If its entry has routes of its own, this is their text.
    Routed(String),
    /// The host is shown its tools, so they cost what they would without Usher, and nothing is saved.
    Listed,
}

/// A server whose tools are read only if the ledger has not counted them before.
pub struct ServerSource {
    pub name: String,
    pub tools: usize,
    pub listing: Listing,
    /// Whether the host runs a relay for it alone.
    pub has_entry: bool,
    /// Changes whenever what `read` gives does.
    pub fingerprint: String,
    pub read: Box<dyn Fn() -> OfferedServer + Send>,
    /// Whether this relay is running it.
    pub is_awake: Box<dyn Fn() -> bool + Send>,
}

#[derive(Debug, Clone, Default)]
pub struct OfferedServer {
    pub name: String,
    pub instructions: String,
    /// The tools that the catalog's rules leave.
    pub tools: Vec<OfferedTool>,
    /// The names of those that its entry lists even while it is behind a route.
    pub listed: Vec<String>,
}

impl OfferedServer {
    /// What the host is shown of it behind a route, if anything.
    pub(crate) fn still_listed(&self) -> Option<Self> {
        let tools: Vec<_> =
            self.tools.iter().filter(|tool| self.listed.contains(&tool.name)).cloned().collect();
        (!tools.is_empty()).then(|| Self { name: self.name.clone(), tools, ..Self::default() })
    }
}

#[derive(Debug, Clone, Default)]
pub struct OfferedTool {
    pub name: String,
    /// Compact JSON of what a host passes on to its model.
    pub definition: String,
}

/// How a host treats the servers that it launches itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Comparison {
    /// Every definition is in every request.
    AllLoaded,
    /// It lists the tools' names and the instructions, and loads a definition when it is used.
    ToolNames,
    /// It lists only the servers, and loads a definition when it is used.
    ServerNames,
}

/// VS Code groups or searches tools past this many.
const VS_CODE_TOOLS: usize = 128;

impl Comparison {
    /// For a host's id or its client's name. `searches` is what its settings say of its own search. Where they
    /// say nothing, a host that may defer is taken to, since that claims less.
    pub fn of_host(host: &str, searches: Option<bool>, tools: usize) -> Self {
        if let Some(searches) = searches {
            return if searches { Self::ToolNames } else { Self::AllLoaded };
        }
        let host = host.to_lowercase().replace(' ', "-");
        let is_any = |names: &[&str]| names.iter().any(|name| host.starts_with(name));
        if is_any(&["codex"]) {
            Self::ServerNames
        } else if is_any(&["claude-code", "copilot", "github-copilot", "cursor"])
            || (is_any(&["vscode", "visual-studio-code"]) && tools > VS_CODE_TOOLS)
        {
            Self::ToolNames
        } else {
            Self::AllLoaded
        }
    }

    pub fn defers(self) -> bool {
        self != Self::AllLoaded
    }

    /// The texts that such a host has in every request for `server`.
    pub fn resting(self, server: &OfferedServer) -> [String; 2] {
        let tools = server.tools.iter();
        match self {
            Self::AllLoaded => {
                let definitions: Vec<_> = tools.map(|tool| tool.definition.as_str()).collect();
                [format!("[{}]", definitions.join(",")), server.instructions.clone()]
            }
            Self::ToolNames => [
                tools.map(|tool| format!("mcp__{}__{}\n", server.name, tool.name)).collect(),
                server.instructions.chars().take(KEPT_INSTRUCTIONS).collect(),
            ],
            Self::ServerNames => [format!("- mcp__{}\n", server.name), String::new()],
        }
    }
}
