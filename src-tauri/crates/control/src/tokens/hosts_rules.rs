//! The rules that hosts keep in their own settings, for a token.
//!
//! An import leaves a host's deny and ask rules where they are, since the host enforces them. A token's client has
//! none of those settings, so the relay enforces what all the hosts of a server share, as it does with the catalog's.

use std::collections::HashMap;
use std::sync::Arc;

use usher_catalog::placement::{Placement, PlacementReader, Placements};
use usher_catalog::{Entry, Override};
use usher_home::files::canonical;
use usher_hosts::{KeptRules, Machine, kept_entries};

const DENIED: &str = "a rule in the settings of each host that has this server denies it.";
const ASKED: &str = "your hosts' ask rule";

pub fn hosts_rules() -> PlacementReader {
    Arc::new(|context, catalog| {
        let Ok(machine) = Machine::new(context) else { return Placements::default() };
        let kept = kept_entries(&machine);
        // A token with no project is under every project's restrictions.
        let project =
            context.token().and_then(|name| catalog.trust.token(name)?.project.as_deref().map(canonical));
        let is_here = |rules: &Override| {
            project.as_ref().zip(rules.project.as_ref()).is_none_or(|(own, theirs)| own.starts_with(theirs))
        };
        let mut by_server = HashMap::<_, (&Entry, Vec<_>, Vec<_>)>::new();
        for KeptRules { server, rules, .. } in kept.rules.into_iter().filter(|kept| is_here(&kept.rules)) {
            let Some(entry) = catalog.find_by_any_name(&server) else { continue };
            let (_, all, _) = by_server.entry(entry.name()).or_insert((entry, Vec::new(), Vec::new()));
            all.push(Override { project: None, ..rules });
        }
        for (server, host) in kept.entries {
            if let Some((.., hosts)) =
                catalog.find_by_any_name(&server).and_then(|it| by_server.get_mut(it.name()))
            {
                hosts.push(host);
            }
        }
        let placed = by_server
            .into_values()
            .map(|(entry, rules, hosts)| (entry.name().to_owned(), shared(entry, rules, hosts)));
        let servers = placed.collect();
        Placements { servers, files: kept.files, ..Placements::default() }
    })
}

/// `launching` are the hosts that have an entry for it.
fn shared(entry: &Entry, of_hosts: Vec<Override>, launching: Vec<String>) -> Placement {
    let mut server = entry.server.clone();
    server.hosts.get_or_insert(launching);
    let of_catalog = server.hoisted();
    server.only.clear();
    server.overrides.extend(of_hosts);
    let all = server.hoisted();
    let more = |globs: Vec<String>, known: &[String], why: &str| {
        globs.into_iter().filter(|glob| !known.contains(glob)).map(|glob| (glob, why.to_owned())).collect()
    };
    Placement {
        refused: more(all.deny, &of_catalog.deny, DENIED),
        asked: more(all.ask, &of_catalog.ask, ASKED),
        only: Vec::from_iter((!all.only.is_empty()).then(|| (all.only, DENIED.to_owned()))),
        ..Placement::default()
    }
}
