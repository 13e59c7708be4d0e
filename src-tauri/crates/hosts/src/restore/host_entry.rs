//! Writes a catalog server as an entry of a host's file: the reverse of `entry.rs`.

use serde_json::{Map, Value, json};
use usher_catalog::template::{self, Piece};
use usher_catalog::{Server, Transport};

use crate::host::Forwarding;
use crate::placing::identity;
use crate::variables::Surroundings;
use crate::{Host, Machine, entry, own_entry};

/// The entry for a server whose secrets are in place, or what completes "It cannot be written because".
pub(super) fn host_entry(machine: &Machine, host: &Host, server: &Server) -> Result<Value, String> {
    // Like its rules, a sandbox stays behind. The offer says so.
    let server = &Server { sandbox: None, ..server.clone() };
    let mut written = server.clone();
    for text in written.templates_mut() {
        *text = in_hosts_words(host, text)?;
    }
    let filled = |pattern: &str| remote(pattern.parse().ok()?, &written);
    let entry = match server.transport() {
        Transport::Stdio => Some(process(host, &written)),
        Transport::Http => filled(host.http_entry),
        Transport::Sse => host.sse_entry.and_then(filled),
    };
    let entry = entry.ok_or_else(|| format!("{} does not have its transport", host.name))?;
    // Whatever the entry leaves out or the host reads otherwise shows when it is read back.
    let surroundings = Surroundings {
        os: machine.os,
        env: &machine.env,
        project: "${PROJECT_DIR}".into(),
        project_name: None,
    };
    let read = entry::parse(host, &server.name, &entry, &surroundings).map_err(|reason| reason.reason)?;
    let launch =
        |server: &Server| identity(&Server { private_env: Vec::new(), transport: None, ..server.clone() });
    if launch(&read.server) != launch(server) {
        return Err(format!("it has settings that Usher cannot write for {}", host.name));
    }
    Ok(entry)
}

fn in_hosts_words(host: &Host, text: &str) -> Result<String, String> {
    let word = |piece| match piece {
        Piece::Text(text) => Ok(text),
        Piece::Secret(name) => Err(format!("its secret {name} is not set")),
        Piece::Variable { name, .. } if ["PROJECT_DIR", "CONFIG_DIR"].contains(&name.as_str()) => {
            Err(format!("only Usher fills in its {name}"))
        }
        Piece::Variable { name, .. } => host
            .syntax
            .reference(&name)
            .ok_or_else(|| format!("{} would not fill in its variable {name}", host.name)),
    };
    template::parse(text).into_iter().map(word).collect()
}

fn process(host: &Host, server: &Server) -> Value {
    let mut entry = own_entry::blank(host, &server.name);
    if entry["command"].is_array() {
        entry["command"] = server.command.iter().chain(&server.args).cloned().collect();
    } else {
        let key = if entry.get("cmd").is_some() { "cmd" } else { "command" };
        (entry[key], entry["args"]) = (json!(server.command), json!(server.args));
    }
    let env: Map<_, _> =
        server.env.iter().filter_map(|(name, value)| Some((name.clone(), json!(value.as_ref()?)))).collect();
    if !env.is_empty() {
        entry[host.env_key] = env.into();
    }
    if server.working_directory.is_some() && host.reads_cwd {
        entry["cwd"] = json!(server.working_directory);
    }
    if !server.private_env.is_empty() && matches!(host.forwarding, Forwarding::List) {
        entry["env_vars"] = json!(server.private_env);
    }
    entry
}

/// A part of the host's pattern for a remote server, filled in. `None` if there is nothing to say in it.
fn remote(pattern: Value, server: &Server) -> Option<Value> {
    match pattern {
        Value::Object(members) => {
            let filled = members.into_iter().filter_map(|(key, value)| Some((key, remote(value, server)?)));
            Some(Map::from_iter(filled)).filter(|members| !members.is_empty()).map(Value::Object)
        }
        _ if pattern == "NAME" => Some(json!(server.name)),
        _ if pattern == "URL" => Some(json!(server.url)),
        _ if pattern == "HEADERS" => (!server.headers.is_empty()).then(|| json!(server.headers)),
        _ => Some(pattern),
    }
}
