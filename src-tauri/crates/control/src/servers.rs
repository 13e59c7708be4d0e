//! The catalog's servers: each with its state.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;
use usher_application::App;
use usher_catalog::trust::Token;
use usher_catalog::{Catalog, Context, Obstacle, Place, Places, Server, Transport, same_name};
use usher_hosts::{Host, Machine};
use usher_link::status::State;

use crate::editing::Error;
use crate::health::{Evidence, Health, clashes};
use crate::packages::{PackageStatus, Statuses};
use crate::server_view::ServerView;

/// A server as the catalog defines it, for whichever host and project.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    /// The catalog's fields, placeholders unexpanded, with the defaults of the common ones filled in.
    #[serde(flatten)]
    pub fields: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    pub server: Server,
    pub state: State,
    pub paused: bool,
    /// Whether another catalog's server of the same name is run in its place.
    pub overruled: bool,
    /// By its own sandbox or by the user's.
    pub is_confined: bool,
    /// Sentences on rules that match no tool, unknown hosts, pauses in one place, and other servers of the same name.
    pub remarks: Vec<String>,
    /// Why it cannot start here. Completes "Server X …".
    pub problem: Option<String>,
    /// `None` until it has been indexed.
    pub tool_count: Option<usize>,
    pub derived_summary: Option<String>,
    pub catalog: PathBuf,
    /// For a server that has a launcher.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<PackageStatus>,
}

pub struct Listing {
    pub servers: Vec<Listed>,
    /// How many are left out, being off in the place that was asked about.
    pub off_there: usize,
    /// Faults in whole files.
    pub problems: Vec<String>,
}

/// Everywhere, that is every server. In a host or a project, it is those that are on there.
pub fn list(app: &App, place: &Place) -> Listing {
    let catalog = Catalog::load(&app.context);
    let (mut clashes, mut taken) = (clashes(&catalog), HashSet::new());
    let (mut servers, mut off_there, mut packages) = (Vec::new(), 0, Statuses::default());
    // Backwards, since the last sound server of a name is the one that sessions run.
    for (origin, file) in catalog.files.iter().rev() {
        for definition in file.definitions.iter().rev().filter(|found| !catalog.is_for_shared(origin, found))
        {
            let view = ServerView::new(app, &catalog, origin, definition);
            let is_out_of_reach = app.context.token().is_some() && catalog.find(view.name()).is_none();
            if is_out_of_reach || (!place.is_everywhere() && !view.is_on_within(place)) {
                off_there += 1;
                continue;
            }
            let Health { state, problem } = Health::of(&view, &catalog, place, Evidence::Environment);
            let (server, key) = (definition.server.hoisted(), view.name().to_lowercase());
            let is_sound = !matches!(view.entry.obstacle, Some(Obstacle::Invalid { .. } | Obstacle::Held));
            let overruled = state != State::Off && is_sound && !taken.insert(key.clone());
            let mut remarks = Vec::from_iter(clashes.remove(&key));
            if !overruled {
                remarks.extend(view.remarks_on_rules());
            }
            if state != State::Paused {
                let places = Places::new(origin, &app.context);
                let pauses = catalog.trust.local_pauses(origin, view.name());
                let within = pauses.filter(|pause| places.overlap(pause, place).is_some());
                remarks.extend(within.map(|pause| format!("It is paused{}.", pause.suffix())));
            }
            remarks.extend(unknown_hosts(&server).map(|host| {
                format!("It names the unknown host \"{host}\". `usher hosts --all` shows the ids.")
            }));
            let cached = view.cached();
            servers.push(Listed {
                fields: fields(&server),
                state,
                paused: state == State::Paused || catalog.trust.is_paused(origin, &server.name),
                overruled,
                is_confined: view.entry.is_confined(),
                remarks,
                problem,
                tool_count: cached.outline().map(|outline| outline.tools),
                derived_summary: cached.derived_summary(),
                catalog: origin.path.clone(),
                package: packages.of(view.context(), &view.entry),
                server,
            });
        }
    }
    servers.reverse();
    Listing { servers, off_there, problems: catalog.problems }
}

/// Takes up the catalog that this project's host files launch, if only that has a server of this name.
pub fn look_in_project(context: &mut Context, name: &str) {
    let has_it = |context: &Context| {
        Catalog::load(context).in_force().iter().any(|(_, found)| same_name(&found.server.name, name))
    };
    if context.config.is_some()
        || context.project_config.is_some()
        || context.token().is_some()
        || has_it(context)
    {
        return;
    }
    let catalogs = Machine::new(context).map(|machine| usher_hosts::project_catalogs(&machine));
    let with = |catalog: &PathBuf| Context { project_config: Some(catalog.clone()), ..context.clone() };
    context.project_config = catalogs.into_iter().flatten().find(|catalog| has_it(&with(catalog)));
}

fn fields(server: &Server) -> serde_json::Map<String, serde_json::Value> {
    let mut fields =
        serde_json::to_value(server).ok().and_then(|value| value.as_object().cloned()).unwrap_or_default();
    fields.insert("enabled".into(), server.enabled.into());
    fields.insert("transport".into(), serde_json::json!(server.transport()));
    let args = (server.transport() == Transport::Stdio).then_some("args");
    for list in args.into_iter().chain(["only", "deny", "ask", "pin"]) {
        fields.entry(list).or_insert_with(|| serde_json::json!([]));
    }
    fields
}

fn named_hosts(server: &Server) -> impl Iterator<Item = String> {
    let named = server.places().into_iter().filter_map(|place| place.host);
    named.chain(server.hosts.clone().unwrap_or_default()).collect::<indexmap::IndexSet<_>>().into_iter()
}

/// A rule for a misspelt host applies nowhere.
fn unknown_hosts(server: &Server) -> impl Iterator<Item = String> {
    named_hosts(server).filter(|host| Host::of_id(host).is_none() && Token::name_in(host).is_none())
}

/// The id of a host that was typed by its name, such as `Claude Code`.
pub fn host_id(typed: String) -> String {
    match Host::select(std::slice::from_ref(&typed)).as_deref() {
        Ok([host]) => host.id.to_owned(),
        _ => typed,
    }
}

/// A change may be for a host that Usher knows, for a token, or for an agent of the user's own that a catalog names.
pub fn check_host(catalog: &Catalog, place: &Place) -> Result<(), Error> {
    let Some(host) = place.host.as_ref().filter(|host| Host::of_id(host).is_none()) else { return Ok(()) };
    if Token::name_in(host).is_some_and(|name| catalog.trust.token(name).is_some()) {
        return Ok(());
    }
    let mut named = catalog.files.iter().flat_map(|(_, file)| file.servers()).flat_map(named_hosts);
    if named.any(|known| same_name(&known, host)) { Ok(()) } else { Err(Error::NoSuchHost(host.clone())) }
}

/// Adds to each server's `hostRules` what hosts enforce themselves on the entries that they keep. What holds in
/// all its hosts is also added to `only`, `deny` and `ask`, as the catalog's rules for all its hosts are.
pub fn add_host_rules(app: &App, servers: &mut [Listed]) {
    let catalog = Catalog::load(&app.context);
    let mut by_server = HashMap::<_, Vec<_>>::new();
    for kept in crate::hosts::kept_rules(&app.context) {
        let name = catalog.find_by_any_name(&kept.server).map_or(kept.server.as_str(), |entry| entry.name());
        by_server.entry(name.to_lowercase()).or_default().push(kept.rules);
    }
    for listed in servers {
        let Some(rules) = by_server.get(&listed.server.name.to_lowercase()) else { continue };
        let mut ruled = listed.server.clone();
        ruled.overrides.extend(rules.iter().cloned());
        let Server { only, deny, ask, .. } = ruled.hoisted();
        for (field, globs) in [("only", only), ("deny", deny), ("ask", ask)] {
            listed.fields.insert(field.into(), globs.into());
        }
        listed.fields.insert("hostRules".into(), serde_json::json!(rules));
    }
}

/// The command line or address.
pub(crate) fn launch_line(server: &usher_catalog::Server) -> String {
    let words = server.url.iter().chain(&server.command).chain(&server.args);
    let quoted = words.map(|word| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() });
    quoted.collect::<Vec<_>>().join(" ")
}
