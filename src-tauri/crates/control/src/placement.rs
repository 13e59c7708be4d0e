//! How a host reaches each server now: for its relays, for Claude Code's hook, and for the user.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;
use usher_catalog::placement::{PlacementReader, Placements};
use usher_catalog::{Catalog, Context};
use usher_downstream::{cached_facts, manifests_folder};
use usher_home::files::canonical;
use usher_home::{Home, Stored};
use usher_hosts::placement::{Busy, FactsSource, Reader, hook};
pub use usher_hosts::placement::{Decision, Launch, Way, Wish};
use usher_hosts::{Host, KeptRules, Machine, parent_command_line};
use usher_ledger::Ledger;

const FACTS: FactsSource = FactsSource { read: cached_facts, folder: manifests_folder };

/// `None` where no host's files can have a say.
pub fn reader(context: &Context, launch: Launch) -> Option<PlacementReader> {
    let is_for_a_host =
        context.host.as_deref().and_then(Host::of_id).is_some() || context.project_config.is_some();
    if !is_for_a_host || context.config.is_some() {
        return None;
    }
    let reader = Reader { launch, flags: parent_command_line(), facts: FACTS };
    Some(Arc::new(move |context, catalog| reader.read(context, catalog).placements))
}

/// The way to each server and the reason, for the context's host and project, in a session begun with no flags.
pub fn decisions(context: &Context) -> Vec<(String, Decision)> {
    let reader = Reader { launch: Launch::Auto, flags: Vec::new(), facts: FACTS };
    reader.read(context, &Catalog::load(context)).decisions
}

/// Handles one event of Claude Code's, and gives what to print.
pub fn answer_hook(context: &Context, event: &hook::Event) -> Result<Option<Value>, usher_hosts::Error> {
    let mut context = Context { host: Some("claude-code".into()), ..context.clone() };
    // A hook runs in whichever folder the session has moved to since its relays were launched.
    if let Some(project) = context.env.get("CLAUDE_PROJECT_DIR").map(std::path::PathBuf::from) {
        (context.cwd, context.project) = (project.clone(), project);
    }
    let reader = Reader { launch: Launch::Auto, flags: parent_command_line(), facts: FACTS };
    let placed = || reader.read(&context, &Catalog::load(&context));
    if event.is_before_call() {
        return Ok(event.answer(placed));
    }
    event.narrow(&Machine::new(&context)?, placed).map(|()| None)
}

/// For a call that is made in a host's name without the host, which so cannot enforce its own rules.
pub fn in_place_of_host(context: &Context) -> Option<PlacementReader> {
    if context.token().is_some() {
        return Some(crate::tokens::hosts_rules());
    }
    let host = Host::of_id(context.host.as_deref()?)?;
    Some(Arc::new(move |context, catalog| {
        let mut placements = Placements::default();
        for KeptRules { server, rules, .. } in crate::hosts::kept_rules(context) {
            let is_here = rules.host == context.host
                && rules
                    .project
                    .as_ref()
                    .is_none_or(|project| canonical(&context.project).starts_with(project));
            let Some(entry) = catalog.find_by_any_name(&server).filter(|_| is_here) else { continue };
            let placement = placements.servers.entry(entry.name().to_owned()).or_default();
            let why = format!("a rule in {}'s settings denies it.", host.name);
            placement.refused.extend(rules.deny.into_iter().map(|glob| (glob, why.clone())));
            placement.only.extend((!rules.only.is_empty()).then_some((rules.only, why)));
            placement
                .asked
                .extend(rules.ask.into_iter().map(|glob| (glob, format!("{}'s ask rule", host.name))));
        }
        placements
    }))
}

/// Lets the user's shared entry serve the catalog that the project's own entries launch their servers from.
pub fn take_up_project(context: &mut Context) {
    let host = context.host.as_deref().and_then(Host::of_id).filter(|_| context.config.is_none());
    if let (Some(host), None, Ok(machine)) = (host, &context.project_config, Machine::new(context)) {
        context.project_config = usher_hosts::catalog_of_entries(&machine, host);
    }
}

/// Takes from the ledger which servers are busy. Every relay reads its files again if that has changed.
pub(crate) fn note_busy_servers(home: &Home, now: SystemTime) -> Result<(), Box<dyn std::error::Error>> {
    let mut busy = Busy::default();
    for (host, server) in Ledger::open(&home.ledger())?.busy_servers(now)? {
        if let Some(host) = Host::of_id(&host) {
            busy.hosts.entry(host.id.to_owned()).or_default().insert(server);
        }
    }
    if Busy::load(home).ok().as_ref() != Some(&busy) {
        usher_home::stored::write(&Busy::path(home), Busy::VERSION, &busy)?;
    }
    Ok(())
}
