//! One entry of a host's file, read as a catalog server.
//!
//! Hosts spell the same few things in many ways, and no spelling means one thing here and another there,
//! so one reader takes them all. What does differ between hosts is in the host's own file.

mod access;
mod launch;
pub mod sandbox;

use indexmap::IndexMap;
use serde_json::{Map, Value};
use usher_catalog::Server;

use crate::Reason;
use crate::access::{Access, add_new};
use crate::host::Host;
use crate::variables::{self, Position, Surroundings, Translator};

/// Settings whose loss would change how a server runs, and why a relay cannot keep them.
const UNKEEPABLE: &[(&str, &str)] = &[
    ("headersHelper", "the host runs a program to get its headers"),
    ("http_headers_helper", "the host runs a program to get its headers"),
    ("dev", "the host watches or debugs it"),
    ("watchPaths", "the host restarts it when files change"),
    ("env_keys", "Goose holds the values of its `env_keys`"),
    ("authProviderType", "the host signs in to it with a Google account"),
    ("oauth_resource", "it signs in for a resource of its own"),
    ("omit_tools_from", "the host keeps its tools from some of the model's ways to call them"),
    ("oauth_token", "the host keeps its sign-in in this entry"),
    ("useShellInterpolation", "the host has a shell read its command"),
    ("executor", "the host runs it in another environment"),
    ("oidc", "the host signs in to it with its own identity"),
    ("remote", "the host runs it on another machine"),
    ("remoteConfigured", "an administrator provides it, and may take it back"),
    ("environment_id", "the host runs it in another environment"),
    ("experimental_environment", "the host runs it in another environment"),
    ("tcp", "it is reached over a WebSocket"),
    ("socket", "it is reached over a socket"),
];
/// Fields that may hold more of the launch.
const NESTS: [&str; 4] = ["transport", "command", "requestOptions", "requestInit"];
/// Settings that say nothing about how a server runs.
const INCIDENTAL: &[&str] = &[
    "name",
    "display_name",
    "source",
    "gallery",
    "fromGalleryId",
    "version",
    "bundled",
    "isDefaultServer",
    "required",
    "alwaysLoad",
    "deferTools",
    "faviconUrl",
    "metadata",
    "settings",
    "sandbox",
    "startup_readiness",
    "supports_parallel_tool_calls",
];
/// The switch, tool lists, approvals and timeouts, which a host acts on itself.
const SETTINGS: &[&str] = &[
    "disabled",
    "enabled",
    "autoApprove",
    "alwaysAllow",
    "trust",
    "default_tools_approval_mode",
    "tools",
    "enabled_tools",
    "enabledTools",
    "includeTools",
    "available_tools",
    "disabled_tools",
    "disabledTools",
    "excludeTools",
    "omit_tools_from",
    "alwaysLoad",
    "deferTools",
    "timeout",
];
/// The spellings of an entry's timeouts besides `timeout`, with their units in a second.
pub const CALL_TIMEOUTS: [(&str, f64); 4] =
    [("tool_timeout_sec", 1.0), ("timeoutSeconds", 1.0), ("timeoutMs", 1000.0), ("toolTimeoutMs", 1000.0)];
const START_TIMEOUTS: [(&str, f64); 7] = [
    ("startup_timeout_sec", 1.0),
    ("connect_timeout", 1.0),
    ("startup_timeout_ms", 1000.0),
    ("startupTimeoutMs", 1000.0),
    ("discoveryTimeoutMs", 1000.0),
    ("connectionTimeout", 1000.0),
    ("connectTimeout", 1000.0),
];
/// Settings of a sign-in that stand beside the address.
pub const OAUTH_FIELDS: [&str; 7] = [
    "scopes",
    "oauthScopes",
    "oauthClientId",
    "clientId",
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_callback_port",
];

pub fn is_setting(key: &str) -> bool {
    SETTINGS.contains(&key) || CALL_TIMEOUTS.iter().chain(&START_TIMEOUTS).any(|(name, _)| *name == key)
}

pub struct Parsed {
    /// The launch and timeouts, with secrets still in place.
    pub server: Server,
    pub access: Access,
    /// The host runs some of its tools without asking.
    pub approves: bool,
    /// Each completes "`name`: …".
    pub notes: Vec<String>,
    /// The settings that a catalog has no place for.
    pub unused: Vec<String>,
}

struct Fields<'a> {
    left: Map<String, Value>,
    host: &'a Host,
    translator: Translator<'a>,
    /// An approval mode that a catalog cannot say.
    unknown_mode: Option<String>,
    notes: Vec<String>,
}

/// The entry's settings at one level, with nested launches and tool lists brought up to it.
pub fn flattened(entry: &Value) -> Map<String, Value> {
    let mut fields = entry.as_object().cloned().unwrap_or_default();
    for nest in NESTS {
        if let Some(Value::Object(inner)) = fields.get(nest).cloned() {
            fields.shift_remove(nest);
            fields.extend(
                inner
                    .into_iter()
                    .map(|(key, value)| (if key == "path" { "command".into() } else { key }, value)),
            );
        }
    }
    // OpenCode 2 has a timeout for each phase.
    if let Some(Value::Object(mut phases)) = fields.get("timeout").cloned() {
        for (phase, key) in [("execution", "timeout"), ("startup", "startup_timeout_ms")] {
            fields.insert(key.into(), phases.shift_remove(phase).unwrap_or_default());
        }
    }
    // Hermes has both lists under `tools`, where other hosts have each tool's settings.
    for (list, key) in [("include", "enabled_tools"), ("exclude", "disabled_tools")] {
        let tools = strings(&entry["tools"][list]);
        if !tools.is_empty() {
            fields.insert(key.into(), tools.into());
        }
    }
    fields.retain(|_, value| !value.is_null());
    fields
}

/// Whether the entry says what to start or contact, as a switch or a built-in extension does not.
pub fn is_server(entry: &Value) -> bool {
    ["command", "cmd", "url", "httpUrl", "serverUrl", "uri"].iter().any(|key| field(entry, key).is_some())
}

/// Whether the entry is no server of the user's at all: a switch, a comment, or a part of the host.
pub fn is_incidental(entry: &Value) -> bool {
    let is_switch =
        |fields: &Map<String, Value>| fields.keys().all(|key| key == "enabled" || key == "disabled");
    entry.as_object().is_none_or(is_switch)
        || matches!(entry["type"].as_str(), Some("builtin" | "platform" | "frontend"))
}

/// The program and its arguments, as written.
pub fn command_line(entry: &Value) -> Vec<String> {
    ["command", "cmd", "args"].iter().filter_map(|key| field(entry, key)).flat_map(strings).collect()
}

/// One field of the launch as [`flattened`] has it, without a copy of the entry.
fn field<'a>(entry: &'a Value, key: &str) -> Option<&'a Value> {
    let in_nest = |nest: &&str| {
        let inner = entry.get(nest)?.as_object()?;
        inner.get("path").filter(|_| key == "command").or(inner.get(key))
    };
    let own = || entry.get(key).filter(|value| !(value.is_object() && NESTS.contains(&key)));
    NESTS.iter().rev().find_map(in_nest).or_else(own).filter(|value| !value.is_null())
}

/// A list of texts, or one text as a list.
pub fn strings(value: &Value) -> Vec<String> {
    value
        .as_array()
        .map_or_else(|| Vec::from_iter(scalar(value)), |items| items.iter().filter_map(scalar).collect())
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_on(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => *flag,
        Value::Array(items) => !items.is_empty(),
        Value::String(text) => {
            !["", "false", "no", "off", "local"].contains(&text.to_ascii_lowercase().as_str())
        }
        _ => true,
    }
}

fn misshapen(key: &str, expected: &str) -> Reason {
    Reason::unsupported(format!("its `{key}` is not {expected}"))
}

pub fn parse(host: &Host, name: &str, entry: &Value, surroundings: &Surroundings) -> Result<Parsed, Reason> {
    if !is_server(entry) {
        return Err(Reason::unsupported("it has no command or address of its own"));
    }
    let left = flattened(entry);
    let own_env = ["env", "environment", "envs"].iter().filter_map(|key| left.get(*key)?.as_object());
    let own_env = own_env.flat_map(Map::keys).cloned().collect();
    let mut fields = Fields::new(host, left, surroundings, own_env);
    fields.check_own_values()?;
    for (key, why) in UNKEEPABLE {
        if fields.take(&[key]).is_some_and(|(_, value)| is_on(&value)) {
            return Err(Reason::unsupported(*why));
        }
    }
    if ["proxy", "caBundlePath", "clientCertificate", "verifySsl", "ssl_verify", "client_cert"]
        .iter()
        .any(|key| fields.left.contains_key(*key))
    {
        return Err(Reason::unsupported("it has proxy or certificate settings of its own"));
    }
    let mut server = Server { name: catalog_name(name), ..Server::default() };
    fields.launch(&mut server)?;
    server.sandbox = fields.sandbox(&server)?;
    fields.timeouts(&mut server);
    server.summary =
        fields.take(&["description"]).and_then(|(_, text)| scalar(&text)).filter(|text| !text.is_empty());
    let read = variables::named_in(server.templates());
    add_new(&mut server.private_env, read);
    let may_hold_one =
        |name: &str| surroundings.env.get(name).is_none_or(usher_secrets::detect::holds_credential);
    server.private_env.retain(|name| host.strips(name) || (host.may_strip(name) && may_hold_one(name)));
    let (access, approves) = fields.access()?;
    if let Some(mode) = &fields.unknown_mode {
        return Err(Reason::unsupported(format!("Usher has no approval mode like `{mode}`")));
    }
    server.validate().map_err(|cause| Reason::unsupported(cause.split(". ").next().unwrap_or_default()))?;
    let is_lost = |key: &&String| !INCIDENTAL.contains(&key.as_str()) && !key.starts_with(['_', '/', '$']);
    let unused: Vec<_> = fields.left.keys().filter(is_lost).cloned().collect();
    let lost: Vec<_> = unused.iter().map(|key| format!("`{key}`")).collect();
    if !lost.is_empty() {
        fields.notes.push(format!("Usher has no use for {}; a restore brings it back", lost.join(", ")));
    }
    Ok(Parsed { server, access, approves, notes: fields.notes, unused })
}

/// An entry's own switch, tool lists and approvals, as far as they can be understood.
pub fn access_of(host: &Host, entry: &Value) -> Access {
    let (os, env) = (crate::Os::CURRENT, &Default::default());
    let surroundings = &Surroundings { os, env, project: String::new(), project_name: None };
    let mut fields = Fields::new(host, flattened(entry), surroundings, Vec::new());
    fields.access().map(|(access, _)| access).unwrap_or_default()
}

/// A name that can stand before a tool's name, whatever the host allowed.
pub fn catalog_name(name: &str) -> String {
    let words =
        name.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join("-").chars().take(64).collect();
    if name.is_empty() { "server".into() } else { name }
}

impl<'a> Fields<'a> {
    fn new(
        host: &'a Host,
        left: Map<String, Value>,
        surroundings: &'a Surroundings,
        own_env: Vec<String>,
    ) -> Self {
        let translator = Translator {
            syntax: host.syntax,
            is_for_all_fields: host.expands_everywhere,
            surroundings,
            own_env,
        };
        Self { left, host, translator, unknown_mode: None, notes: Vec::new() }
    }

    fn check_own_values(&self) -> Result<(), Reason> {
        let launch = self.left.iter().filter(|(key, _)| crate::own_entry::is_launch(key));
        let texts = launch.flat_map(|(_, value)| match value {
            Value::Object(members) => members.values().flat_map(strings).collect(),
            _ => strings(value),
        });
        for text in texts {
            if let Some(mark) = self.host.own_values.iter().find(|mark| text.contains(*mark)) {
                let host = self.host.name;
                return Err(Reason::unsupported(format!("it has `{mark}`, which only {host} can work out")));
            }
        }
        Ok(())
    }

    /// The first of these spellings that is present.
    fn take<'k>(&mut self, keys: &[&'k str]) -> Option<(&'k str, Value)> {
        let found: Vec<_> =
            keys.iter().filter_map(|key| Some((*key, self.left.shift_remove(*key)?))).collect();
        found.into_iter().next()
    }

    fn text(&mut self, keys: &[&str]) -> Result<Option<String>, Reason> {
        let Some((key, value)) = self.take(keys) else { return Ok(None) };
        let text = scalar(&value).ok_or_else(|| misshapen(key, "text"))?;
        (!text.is_empty()).then(|| self.translator.translate(&text, Position::Other)).transpose()
    }

    fn list(&mut self, keys: &[&str]) -> Result<Option<Vec<String>>, Reason> {
        let Some((key, value)) = self.take(keys) else { return Ok(None) };
        let items = value.as_array().and_then(|items| items.iter().map(scalar).collect());
        items.map(Some).ok_or_else(|| misshapen(key, "a list of texts"))
    }

    fn map(&mut self, keys: &[&str]) -> Result<IndexMap<String, Option<String>>, Reason> {
        let Some((key, value)) = self.take(keys) else { return Ok(IndexMap::new()) };
        let pair = |(name, value): (&String, &Value)| match value {
            Value::Null => Some((name.clone(), None)),
            _ => Some((name.clone(), Some(scalar(value)?))),
        };
        let pairs = value.as_object().and_then(|members| members.iter().map(pair).collect());
        pairs.ok_or_else(|| misshapen(key, "a set of names and texts"))
    }
}
