//! The fields of a catalog. Their doc comments become the published JSON Schema.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Sandbox;

/// The newest catalog format that this build reads.
pub const FORMAT_VERSION: u64 = 1;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
const CALL_TIMEOUT: Duration = Duration::from_secs(100);
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// Longer timeouts mean "never", and would overflow a deadline.
const LONGEST_TIMEOUT_SECONDS: f64 = 365.0 * 24.0 * 3600.0;
const LONGEST_NAME: usize = 100;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_true(value: &bool) -> bool {
    *value
}

/// One MCP server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(extend("required" = ["name"])))]
#[serde(default, rename_all = "camelCase")]
pub struct Server {
    /// What the agent calls it. Unique, and matched without case.
    pub name: String,
    /// Names that it had before, which its rules may still have in front of a tool's name.
    #[serde(skip_serializing_if = "is_default")]
    pub former_names: Vec<String>,
    /// The variables, headers and flags whose values only look like credentials, and stay in the catalog.
    #[serde(skip_serializing_if = "is_default")]
    pub not_secret: Vec<String>,
    /// One line on what it is for. Derived from the server when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub summary: Option<String>,
    /// Guidance that the agent gets with this server's tools.
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: Option<String>,
    /// Put the instructions in the handshake, so that the agent has them from the start.
    #[serde(skip_serializing_if = "is_default")]
    pub promote: bool,
    /// A server that is not enabled is neither shown nor started.
    #[serde(skip_serializing_if = "is_true")]
    pub enabled: bool,
    /// Inferred from `command` or `url` when absent.
    #[serde(skip_serializing_if = "is_default", alias = "type")]
    pub transport: Option<Transport>,
    /// The program to start.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
    /// The program's arguments. No shell reads them.
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    /// Where the program starts. The host's folder when absent.
    #[serde(skip_serializing_if = "is_default", alias = "cwd")]
    pub working_directory: Option<String>,
    /// Variables added to the host's environment. `null` removes one.
    #[serde(skip_serializing_if = "is_default")]
    pub env: IndexMap<String, Option<String>>,
    /// A dotenv file, relative to the catalog. `env` wins over it.
    #[serde(skip_serializing_if = "is_default")]
    pub env_file: Option<String>,
    /// Variables of the host's environment that only the servers which list them inherit.
    #[serde(skip_serializing_if = "is_default")]
    pub private_env: Vec<String>,
    /// Confines the program to these files and hosts. For a project's or a team's server, your own entry narrows it.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "crate::sandbox::strictly")]
    pub sandbox: Option<Sandbox>,
    /// The packages that a shared catalog's lock gives it, or that are being tried.
    #[serde(skip)]
    pub tree: Option<crate::packages::Pinned>,
    /// The address of a remote server.
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// HTTP headers for a remote server.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    /// Sign-in settings, for providers that do not register clients by themselves.
    #[serde(skip_serializing_if = "is_default")]
    pub oauth: Option<OAuth>,
    /// The hosts that see it. All when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: Option<Vec<String>>,
    /// The project folders in which it is seen. All when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub projects: Option<Vec<String>>,
    /// Differences for one host or project.
    #[serde(skip_serializing_if = "is_default")]
    pub overrides: Vec<Override>,
    /// How long it may take to start. 60 when absent.
    #[serde(skip_serializing_if = "is_default", serialize_with = "whole_if_possible")]
    pub connect_timeout_seconds: Option<f64>,
    /// How long a call may go without an answer or progress. 100 when absent.
    #[serde(skip_serializing_if = "is_default", serialize_with = "whole_if_possible")]
    pub call_timeout_seconds: Option<f64>,
    /// Tool-name globs. When there are any, other tools are hidden and refused.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Vec<String>,
    /// Tool-name globs that are hidden and refused. These win over every other rule.
    #[serde(skip_serializing_if = "is_default")]
    pub deny: Vec<String>,
    /// Tool-name globs that the user confirms on each call.
    #[serde(skip_serializing_if = "is_default")]
    pub ask: Vec<String>,
    /// Rules that look at a call's arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<ArgumentRule>,
    /// Hide and refuse every tool that is not marked read-only.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// Confirm each call to a tool that is not marked read-only or non-destructive.
    #[serde(skip_serializing_if = "is_default")]
    pub ask_destructive: bool,
    /// Tools that one of the rules beside this list leaves alone.
    #[serde(skip_serializing_if = "is_default")]
    pub exceptions: Vec<Exception>,
    /// Hold back new and changed tools until the user accepts them.
    #[serde(skip_serializing_if = "is_default")]
    pub locked: bool,
    /// Which sessions use one process of it.
    #[serde(skip_serializing_if = "is_default")]
    pub sharing: Sharing,
    /// How long its process may go unused before it is stopped. When absent, a shared one gets 600 and a session's stays.
    #[serde(skip_serializing_if = "is_default", serialize_with = "whole_if_possible")]
    pub idle_timeout_seconds: Option<f64>,
    /// Tool-name globs that are also listed as ordinary tools.
    #[serde(skip_serializing_if = "is_default")]
    pub pin: Vec<String>,
    /// Text results over this many tokens become a preview and a handle.
    #[serde(skip_serializing_if = "is_default")]
    pub result_budget_tokens: Option<usize>,
    /// Keep each call's arguments in the log, with credentials taken out. Only your own catalog can set it.
    #[serde(skip_serializing_if = "is_default")]
    pub record_arguments: bool,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            name: String::new(),
            former_names: Vec::new(),
            not_secret: Vec::new(),
            summary: None,
            instructions: None,
            promote: false,
            enabled: true,
            transport: None,
            command: None,
            args: Vec::new(),
            working_directory: None,
            env: IndexMap::new(),
            env_file: None,
            private_env: Vec::new(),
            sandbox: None,
            tree: None,
            url: None,
            headers: IndexMap::new(),
            oauth: None,
            hosts: None,
            projects: None,
            overrides: Vec::new(),
            connect_timeout_seconds: None,
            call_timeout_seconds: None,
            only: Vec::new(),
            deny: Vec::new(),
            ask: Vec::new(),
            rules: Vec::new(),
            read_only: false,
            ask_destructive: false,
            exceptions: Vec::new(),
            locked: false,
            sharing: Sharing::Session,
            idle_timeout_seconds: None,
            pin: Vec::new(),
            result_budget_tokens: None,
            record_arguments: false,
        }
    }
}

fn whole_if_possible<S: serde::Serializer>(seconds: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
    match seconds {
        Some(seconds) if seconds.fract() == 0.0 => out.serialize_i64(*seconds as i64),
        other => other.serialize(out),
    }
}

/// How Usher talks to a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// A program on this machine.
    Stdio,
    /// Streamable HTTP.
    #[serde(alias = "streamablehttp")]
    Http,
    /// The older HTTP with server-sent events.
    Sse,
}

/// How to sign in to a remote server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth {
    /// A client id registered with the provider.
    #[serde(skip_serializing_if = "is_default")]
    pub client_id: Option<String>,
    /// Its secret, as `${secret:NAME}`.
    #[serde(skip_serializing_if = "is_default")]
    pub client_secret: Option<String>,
    /// The loopback port of the registered redirect address.
    #[serde(skip_serializing_if = "is_default")]
    pub callback_port: Option<u16>,
    /// The whole registered redirect address, if it is not `http://localhost:PORT/callback`.
    #[serde(skip_serializing_if = "is_default")]
    pub redirect_uri: Option<String>,
    /// The address of a client metadata document, for providers that take one as a client id.
    #[serde(skip_serializing_if = "is_default")]
    pub client_metadata_url: Option<String>,
    /// Sign in as the client itself, with no browser.
    #[serde(skip_serializing_if = "is_default")]
    pub client_credentials: bool,
    /// With `clientCredentials`, a PEM key in place of `clientSecret`, as `${secret:NAME}`.
    #[serde(skip_serializing_if = "is_default")]
    pub private_key: Option<String>,
    /// The scopes to ask for. The server's own when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub scopes: Vec<String>,
}

/// What differs in one host, one project, or one host in one project. Its rules add to the server's.
// The rule fields repeat those of `Server`: `#[serde(flatten)]` would hide their names from `lenient`, which
// needs them to take any letter case and to catch a slip such as `denny`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Override {
    /// The host that it applies to. All when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub host: Option<String>,
    /// The project folder that it applies in. All when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    /// Switches the server on or off. The last override that applies decides.
    #[serde(skip_serializing_if = "is_default")]
    pub enabled: Option<bool>,
    /// With `enabled`: the host has a switch of its own, so this does not make the server count as on.
    #[serde(skip_serializing_if = "is_default")]
    pub follows_host: bool,
    /// Tool-name globs that a tool must also match.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Vec<String>,
    /// More tools to hide and refuse.
    #[serde(skip_serializing_if = "is_default")]
    pub deny: Vec<String>,
    /// More tools to confirm.
    #[serde(skip_serializing_if = "is_default")]
    pub ask: Vec<String>,
    /// Rules that look at a call's arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<ArgumentRule>,
    /// Hide and refuse every tool that is not marked read-only.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// Confirm each call to a tool that is not marked read-only or non-destructive.
    #[serde(skip_serializing_if = "is_default")]
    pub ask_destructive: bool,
    /// Tools that one of the rules beside this list leaves alone.
    #[serde(skip_serializing_if = "is_default")]
    pub exceptions: Vec<Exception>,
}

/// Takes one tool out of one rule. It reaches no rule of another override or another catalog.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Exception {
    /// The tool's own name.
    pub tool: String,
    /// The rule as `usher list NAME` words it, such as `deny: delete_*` or `readOnly`.
    pub rule: String,
    /// The host that it applies to. All when absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host: Option<String>,
    /// The project folder that it applies in. All when absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub project: Option<String>,
}

/// Asks about or refuses the calls whose arguments fit. With no condition, it covers every call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ArgumentRule {
    /// A tool-name glob. Every tool when absent.
    #[serde(default = "every_tool")]
    pub tool: String,
    pub action: Action,
    /// Globs by argument name, with dots for nested ones. The rule applies if all these arguments match.
    #[serde(default, deserialize_with = "crate::lenient::globs_by_name", skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "IndexMap<String, serde_json::Value>"))]
    pub when: IndexMap<String, Vec<String>>,
    /// The rule does not apply if all these arguments are given and match.
    #[serde(default, deserialize_with = "crate::lenient::globs_by_name", skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "IndexMap<String, serde_json::Value>"))]
    pub unless: IndexMap<String, Vec<String>>,
}

fn every_tool() -> String {
    "*".to_owned()
}

/// What a rule does to a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// The user confirms it.
    Ask,
    /// It is refused.
    Deny,
}

/// Which sessions use one process of a server.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Sharing {
    /// Each session has its own.
    #[default]
    Session,
    /// The sessions of one project share one.
    Project,
    /// All of this user's sessions share one.
    Machine,
}

impl Server {
    pub fn transport(&self) -> Transport {
        self.transport.unwrap_or(if self.url.is_some() { Transport::Http } else { Transport::Stdio })
    }

    pub fn connect_timeout(&self) -> Duration {
        timeout(self.connect_timeout_seconds, CONNECT_TIMEOUT)
    }

    pub fn call_timeout(&self) -> Duration {
        timeout(self.call_timeout_seconds, CALL_TIMEOUT)
    }

    pub fn idle_timeout(&self) -> Duration {
        timeout(self.idle_timeout_seconds, IDLE_TIMEOUT)
    }

    /// Every field in which placeholders are expanded.
    pub fn templates(&self) -> impl Iterator<Item = &str> {
        let oauth =
            self.oauth.iter().flat_map(|oauth| [&oauth.client_id, &oauth.client_secret, &oauth.private_key]);
        [&self.command, &self.working_directory, &self.env_file, &self.url]
            .into_iter()
            .chain(self.env.values())
            .chain(oauth)
            .flatten()
            .chain(&self.args)
            .chain(self.headers.values())
            .chain(self.sandbox.iter().flat_map(Sandbox::items))
            .map(String::as_str)
    }

    /// The same fields, to change.
    pub fn templates_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let oauth = self
            .oauth
            .iter_mut()
            .flat_map(|oauth| [&mut oauth.client_id, &mut oauth.client_secret, &mut oauth.private_key]);
        [&mut self.command, &mut self.working_directory, &mut self.env_file, &mut self.url]
            .into_iter()
            .chain(self.env.values_mut())
            .chain(oauth)
            .flatten()
            .chain(&mut self.args)
            .chain(self.headers.values_mut())
            .chain(self.sandbox.iter_mut().flat_map(Sandbox::items_mut))
    }

    /// Says what is wrong with this definition, and how to fix it.
    pub fn validate(&self) -> Result<(), String> {
        let given = |field: &Option<String>| field.as_deref().is_some_and(|text| !text.trim().is_empty());
        let remote = self.transport() != Transport::Stdio;
        let timeouts = [self.connect_timeout_seconds, self.call_timeout_seconds, self.idle_timeout_seconds];
        self.sandbox.iter().try_for_each(Sandbox::validate)?;
        Err(if self.name.trim().is_empty() {
            "it has no name. Add `name`."
        } else if self.name.chars().count() > LONGEST_NAME || self.name.contains(char::is_control) {
            "its name is over 100 characters or holds a control character. Rename it."
        } else if given(&self.command) && given(&self.url) {
            "it has both `command` and `url`. Keep one."
        } else if remote && !given(&self.url) {
            "it is a remote server with no address. Add `url`."
        } else if !remote && !given(&self.command) {
            "it has nothing to start. Add `command`, or `url` for a remote server."
        } else if remote && self.sandbox.is_some() {
            "it is a remote server, and a `sandbox` confines only a program on this machine. Remove it."
        } else if timeouts.into_iter().flatten().any(|seconds| seconds < 0.0) {
            "a timeout is negative. Give a number of seconds, or leave it out."
        } else if self.env.keys().any(|name| name.is_empty() || name.contains(['=', '\0'])) {
            "a name in `env` is empty or holds `=`. Write it as `NAME: \"value\"`."
        } else {
            return Ok(());
        }
        .to_owned())
    }
}

fn timeout(seconds: Option<f64>, default: Duration) -> Duration {
    let seconds = seconds.filter(|seconds| *seconds > 0.0);
    seconds.map_or(default, |seconds| Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT_SECONDS)))
}
