//! Merges an export's servers into the catalog. A server that is on both sides stays one, under the rules of both.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::edit::Draft;
use usher_catalog::{CatalogFile, Override, Server, same_name};

use super::free_name;
use super::vault::Vault;
use crate::moving::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "ArrivalFate")]
pub enum Fate {
    New,
    /// It is here already, and gains rules, hosts or settings.
    Merged,
    /// It is here already, with all that the export says of it.
    Same,
    /// Its entry has a fault.
    LeftOut,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ArrivingServer {
    pub name: String,
    pub name_here: String,
    pub fate: Fate,
    /// What it starts or contacts, without credentials, or else its fault.
    pub detail: String,
}

impl ArrivingServer {
    fn new(server: &Server, name_here: &str, fate: Fate) -> Self {
        let mut shown = server.clone();
        usher_hosts::take_secrets(&mut shown, &[]);
        let words: Vec<_> = shown.command.into_iter().chain(shown.args).chain(shown.url).collect();
        Self { name: server.name.clone(), name_here: name_here.to_owned(), fate, detail: words.join(" ") }
    }
}

pub fn all_new(file: &CatalogFile) -> Vec<ArrivingServer> {
    file.definitions
        .iter()
        .map(|found| ArrivingServer::new(&found.server, &found.server.name, Fate::New))
        .collect()
}

/// `arriving` is `as_exported` with its secrets' names here.
pub fn merge(
    here: &mut Draft,
    as_exported: &CatalogFile,
    arriving: &CatalogFile,
    vault: &Vault,
) -> Result<Vec<ArrivingServer>, Error> {
    let file = here.file()?;
    let local: Vec<_> = file.servers().collect();
    let replaceable: HashSet<_> = file.by_name().into_iter().map(std::ptr::from_ref).collect();
    let pairs = pair(&local, as_exported, arriving, vault);
    let names = |file: &CatalogFile| {
        HashSet::<_>::from_iter(file.definitions.iter().map(|found| found.server.name.to_lowercase()))
    };
    let (mut taken, wanted, mut shown) = (names(&file), names(arriving), Vec::new());
    for (definition, twin) in arriving.definitions.iter().zip(pairs) {
        let server = &definition.server;
        if let Some(fault) = &definition.fault {
            shown.push(ArrivingServer {
                detail: fault.clone(),
                ..ArrivingServer::new(server, &server.name, Fate::LeftOut)
            });
        } else if let Some(own) = twin.map(|at| local[at]) {
            let both = combined(own, server);
            let is_changed = both != *own && replaceable.contains(&std::ptr::from_ref(own));
            if is_changed {
                here.replace(&own.name, &both)?;
            }
            shown.push(ArrivingServer::new(
                server,
                &own.name,
                if is_changed { Fate::Merged } else { Fate::Same },
            ));
        } else {
            let is_free = |name: &str| {
                !taken.contains(&name.to_lowercase())
                    && (name == server.name || !wanted.contains(&name.to_lowercase()))
            };
            let added = renamed(server, free_name(&server.name, is_free));
            taken.insert(added.name.to_lowercase());
            here.add(&added)?;
            shown.push(ArrivingServer::new(server, &added.name, Fate::New));
        }
    }
    Ok(shown)
}

fn renamed(server: &Server, name: String) -> Server {
    let mut renamed = Server { name, ..server.clone() };
    renamed.keep_rules_of(&server.name);
    renamed
}

/// For each arriving server, the position of the same one here. Each of those is taken at most once, since two
/// accounts of one service can have the same launch.
fn pair(
    local: &[&Server],
    as_exported: &CatalogFile,
    arriving: &CatalogFile,
    vault: &Vault,
) -> Vec<Option<usize>> {
    let launches: Vec<_> = local.iter().map(|server| vault.launch_of(server)).collect();
    let (mut by_name, mut by_launch) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (at, server) in local.iter().enumerate() {
        by_name.entry(server.name.to_lowercase()).or_default().push(at);
        by_launch.entry(&launches[at]).or_default().push(at);
    }
    let (mut pairs, mut taken) = (Vec::new(), HashSet::new());
    for (exported, definition) in as_exported.definitions.iter().zip(&arriving.definitions) {
        let (server, launch) = (&definition.server, vault.launch_of(&definition.server));
        // With one name and one launch, a secret that differs has only been renewed on one side.
        let is_it = |at: &usize| {
            let is_only_rules = server.is_only_rules() || local[*at].is_only_rules();
            is_only_rules
                || launches[*at] == launch
                || local[*at].launch_digest() == exported.server.launch_digest()
        };
        let namesakes = by_name.get(&server.name.to_lowercase()).filter(|_| definition.fault.is_none());
        pairs.push(namesakes.into_iter().flatten().copied().find(|at| is_it(at) && taken.insert(*at)));
    }
    for (pair, definition) in pairs.iter_mut().zip(&arriving.definitions) {
        if pair.is_none() && definition.fault.is_none() && !definition.server.is_only_rules() {
            let same = by_launch.get(&vault.launch_of(&definition.server));
            *pair = same.into_iter().flatten().copied().find(|at| taken.insert(*at));
        }
    }
    pairs
}

/// Every rule of either holds, it is seen wherever either was, and other settings stay as they are here.
fn combined(own: &Server, arriving: &Server) -> Server {
    if own.is_only_rules() && !arriving.is_only_rules() {
        return combined(arriving, own);
    }
    let (mut both, arriving) = (own.clone(), renamed(arriving, own.name.clone()));
    let mut layers = own.layers();
    for layer in arriving.layers() {
        add_layer(&mut layers, layer);
    }
    both.set_layers(layers);
    add_missing(&mut both.former_names, arriving.former_names.clone());
    add_missing(&mut both.not_secret, arriving.not_secret.clone());
    add_missing(&mut both.pin, arriving.pin.clone());
    both.locked |= arriving.locked;
    if both.url.is_none() {
        both.sandbox = both.sandbox.or(arriving.sandbox.clone());
    }
    both.record_arguments |= arriving.record_arguments;
    if arriving.is_only_rules() {
        return both;
    }
    for (listed, more) in [(&mut both.hosts, arriving.hosts), (&mut both.projects, arriving.projects)] {
        match (listed.as_mut(), more) {
            (Some(listed), Some(more)) => add_missing(listed, more),
            _ => *listed = None,
        }
    }
    both.summary = both.summary.or(arriving.summary);
    both.instructions = both.instructions.or(arriving.instructions);
    both.connect_timeout_seconds = both.connect_timeout_seconds.or(arriving.connect_timeout_seconds);
    both.call_timeout_seconds = both.call_timeout_seconds.or(arriving.call_timeout_seconds);
    both.result_budget_tokens = both.result_budget_tokens.or(arriving.result_budget_tokens);
    both
}

/// An exception or an `only` list means something else among other rules, so such a layer stays by itself.
fn add_layer(layers: &mut Vec<Override>, mut layer: Override) {
    let (host, project) = (layer.host.clone(), layer.project.clone());
    let is_same_place = |own: &Override| {
        own.project == project
            && same_name(own.host.as_deref().unwrap_or_default(), host.as_deref().unwrap_or_default())
    };
    if layers.contains(&layer) {
        return;
    }
    if layers.iter().any(|own| is_same_place(own) && own.enabled.is_some()) {
        layer.enabled = None;
    }
    let can_take_it = |own: &&mut Override| {
        let is_plain = own.exceptions.is_empty() && layer.exceptions.is_empty() && layer.enabled.is_none();
        is_same_place(own)
            && is_plain
            && (own.only.is_empty() || layer.only.is_empty() || own.only == layer.only)
    };
    let Some(own) = layers.iter_mut().find(can_take_it) else { return add_missing(layers, vec![layer]) };
    add_missing(&mut own.only, layer.only);
    add_missing(&mut own.deny, layer.deny);
    add_missing(&mut own.ask, layer.ask);
    add_missing(&mut own.rules, layer.rules);
    own.read_only |= layer.read_only;
    own.ask_destructive |= layer.ask_destructive;
}

fn add_missing<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_rules_of_both_hold_and_merging_again_adds_nothing() {
        let server = |fields| serde_json::from_value::<Server>(fields).unwrap();
        let own = server(
            json!({"name": "a", "command": "x", "only": ["get_*"], "deny": ["b"], "hosts": ["cursor"]}),
        );
        let arriving = server(json!({
            "name": "a", "command": "x", "only": ["*_issue"], "ask": ["c"], "locked": true, "hosts": ["codex"],
            "overrides": [{"project": "/shop", "deny": ["d"]}],
        }));
        let both = combined(&own, &arriving);
        let expected = server(json!({
            "name": "a", "command": "x", "only": ["get_*"], "deny": ["b"], "locked": true, "hosts": ["cursor", "codex"],
            "overrides": [{"only": ["*_issue"], "ask": ["c"]}, {"project": "/shop", "deny": ["d"]}],
        }));
        assert_eq!(both, expected);
        assert_eq!(combined(&both, &arriving), expected);
    }
}
