//! A server's own entry in a host's file, once it launches `usher serve --server NAME`.
//!
//! An entry has two sides. Its launch says what runs, and moves to the catalog. The rest is the host's
//! business: approvals, tool lists, timeouts, the switch. That side stays, and the host goes on enforcing it.

use serde_json::{Map, Value};
use usher_catalog::Server;

use crate::credentials::Mask;
use crate::files::Files;
use crate::placement::Wish;
use crate::relay::{self, Launch};
use crate::sources::{Entry, Source};
use crate::{Host, Mode};

pub const SERVER: &str = "--server";
/// The host's name for the entry, where the catalog has another for the server.
pub const ENTRY: &str = "--entry";
const LAUNCH: &[&str] = &[
    "type",
    "transportType",
    "transport",
    "command",
    "cmd",
    "args",
    "cwd",
    "working_directory",
    "env",
    "environment",
    "envs",
    "envFile",
    "env_vars",
    "url",
    "httpUrl",
    "serverUrl",
    "uri",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token",
    "bearer_token_env_var",
    "bearerTokenEnvVar",
    "apiKey",
    "requestOptions",
    "requestInit",
    "oauth",
    "auth",
    "sandbox",
    "sandboxEnabled",
    relay::REQUIRED,
];
/// What only the host can enforce, and so only an entry that stays can keep.
const HOSTS_ALONE: [&str; 3] = ["tools", "default_tools_approval_mode", "omit_tools_from"];

/// The catalog's name for the server, if this is such an entry.
pub fn server_of(entry: &Value) -> Option<String> {
    relay::flag(entry, SERVER).filter(|_| relay::is_relay(entry))
}

pub fn wish_of(entry: &Value) -> Wish {
    match relay::mode_flag(entry) {
        Some(Mode::Auto) => Wish::Auto,
        Some(Mode::Meta) => Wish::Meta,
        _ => Wish::Named,
    }
}

/// The entry without what a catalog need not understand while the host keeps it.
pub fn for_catalog(entry: &Entry) -> Entry {
    let mut entry = entry.clone();
    if let Some(fields) = entry.value.as_object_mut() {
        fields.retain(|key, _| !HOSTS_ALONE.contains(&key.as_str()));
    }
    entry
}

/// The entry that a server would get in this file if it never had one, with its launch still to be filled in.
pub fn first(files: &mut Files, home: &Source, server: &Server) -> Entry {
    // Hosts build their tools' names from it, and some take no other characters.
    let name = server.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let host = home.dialect;
    let (at, is_list) = match files.load(&home.path) {
        Ok(loaded) => {
            (relay::place(&loaded.document.value, host.key), relay::is_list(host, &loaded.document))
        }
        Err(_) => (home.container(), false),
    };
    Entry { at, is_list, value: blank(host, &name), name, project: home.project.clone() }
}

/// For an entry that was off when it left its file, and whose server was then switched on in Usher.
pub fn switch_on(entry: &mut Value) {
    for (key, is_on) in [("enabled", true), ("disabled", false)] {
        if let Some(switch) = entry.get_mut(key) {
            *switch = is_on.into();
        }
    }
}

/// An entry that has nothing but a launch, which is still to be filled in.
pub fn blank(host: &Host, name: &str) -> Value {
    let mut entry: Map<String, Value> = serde_json::from_str(host.relay).unwrap_or_default();
    entry.retain(|key, _| !relay::ALWAYS_LOADED.contains(&key.as_str()));
    for key in ["name", "description"] {
        if let Some(text) = entry.get_mut(key) {
            *text = name.into();
        }
    }
    entry.into()
}

/// The host's side of a server's entry, ready for Usher's launch. A field that has one of the server's
/// `secrets` in it leaves with them.
pub fn emptied(host: &Host, entry: &Value, secrets: &[(String, String)]) -> Value {
    let mut launch = blank(host, "").as_object().cloned().unwrap_or_default();
    let needs_type = entry.get("type").is_some() || entry.get("command").is_none();
    launch.retain(|key, _| is_launch(key) && (key != "type" || needs_type));
    let mask = Mask::new(secrets.iter().map(|(_, value)| value.as_str()));
    let mut fields = Map::new();
    for (key, value) in entry.as_object().into_iter().flatten() {
        if is_launch(key) {
            fields.append(&mut launch);
        } else if crate::entry::is_setting(key) || !mask.hides_part_of(key, value) {
            fields.insert(key.clone(), value.clone());
        }
    }
    let mut emptied = Value::from(fields);
    for name in host.settings_in_env {
        if let Some(setting) = entry["env"].get(name).or(entry["headers"].get(name)) {
            emptied[host.env_key][name] = setting.clone();
        }
    }
    emptied
}

/// Whether an entry says anything about what runs, and not only how the host treats it.
pub fn has_launch(entry: &Value) -> bool {
    entry.as_object().is_none_or(|fields| fields.keys().any(|key| is_launch(key)))
}

pub fn is_launch(key: &str) -> bool {
    LAUNCH.contains(&key) || crate::entry::OAUTH_FIELDS.contains(&key)
}

/// `entry`, which the host calls `name`, launching the server.
pub fn launching(launch: &Launch, entry: &Value, name: &str, server: &Server, wish: Wish) -> Value {
    let mode = match wish {
        Wish::Auto => Some(Mode::Auto),
        Wish::Meta => Some(Mode::Meta),
        Wish::Named => None,
    };
    let names = [(SERVER, Some(server.name.as_str())), (ENTRY, (name != server.name).then_some(name))];
    launch.write(entry.clone(), &names, mode, std::iter::once(server))
}

/// The entry as it was before the import, with what the user or the host has changed on its own side since.
pub fn restored(original: &Value, present: &Value) -> Value {
    let (Some(mut fields), Some(now)) = (original.as_object().cloned(), present.as_object()) else {
        return original.clone();
    };
    // Any other field that is missing may have left with the secrets.
    fields.retain(|key, _| now.contains_key(key) || !crate::entry::is_setting(key));
    fields.extend(
        now.iter().filter(|(key, _)| !is_launch(key)).map(|(key, value)| (key.clone(), value.clone())),
    );
    fields.into()
}
