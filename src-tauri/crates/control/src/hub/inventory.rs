//! The catalog's servers as the app lists them, with what they cost. Nothing here starts a server.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;
use ts_rs::TS;
use usher_catalog::{Catalog, Entry, Place};
use usher_downstream::{Server, Supervisor};
use usher_ledger::Tokenizer;
use usher_ledger::profile::Profile;
use usher_relay::{Mode, Relay};

use super::Hub;
use super::fault::Fault;
use super::tools::UiPlace;
use crate::controls::{Controls, Guard, holds_no_state};
use crate::editing::masked;
use crate::health::clashes;
use crate::packages::{PackageStatus, Statuses};
use crate::server_view::ServerView;

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ServerInfo {
    name: String,
    summary: String,
    /// The command line or address, with credentials masked.
    launch: String,
    is_remote: bool,
    /// False for a team's server.
    is_editable: bool,
    /// `None` until it has been started once.
    tools: Option<usize>,
    /// `None` is every host.
    hosts: Option<Vec<String>>,
    /// `None` is every project.
    projects: Option<Vec<String>>,
    secrets: Vec<String>,
    /// The hosts and projects in which it has a pause of its own.
    paused_in: Vec<UiPlace>,
    /// A sentence, if another catalog has a server of this name.
    clash: Option<String>,
    /// The hosts and projects that it has overrides for.
    places: Vec<UiPlace>,
    /// Each host that it names, and each project in which it is switched the other way.
    switches: Vec<SwitchInPlace>,
    is_in_other_hosts: bool,
    /// Those that are on in one host or project.
    guards: Vec<GuardInPlace>,
    controls: Controls,
    /// How long it may take to start, and to answer a call.
    start_seconds: f64,
    call_seconds: f64,
    /// Whether it is known to be safe to share.
    holds_no_state: bool,
    /// `None` unless it has a launcher.
    package: Option<PackageStatus>,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct SwitchInPlace {
    place: UiPlace,
    is_on: bool,
}

#[derive(Debug, Serialize, TS)]
struct GuardInPlace {
    place: UiPlace,
    guard: Guard,
}

/// The last profile.
pub(super) struct Costs {
    /// The entries that it was measured from, each with its manifest's digest.
    sources: Vec<(Arc<Entry>, String)>,
    profile: Profile,
}

impl Hub {
    pub(super) fn view_of(&self, name: &str) -> Result<ServerView, Fault> {
        Ok(ServerView::find(&self.app_in(None), &self.catalog(), name)?)
    }

    pub(super) fn servers(&self) -> Vec<ServerInfo> {
        let catalog = self.catalog();
        let mut clashes = clashes(&catalog);
        let mut packages = Statuses::default();
        let describe = |view: ServerView| ServerInfo {
            package: packages.of(view.context(), &view.entry),
            ..describe(&view, &catalog, clashes.remove(&view.name().to_lowercase()))
        };
        ServerView::all(&self.app, &catalog).into_iter().map(describe).collect()
    }

    /// From the cached manifests. Counting thousands of tools takes a while, so the answer is kept.
    pub(super) fn costs(&self) -> Profile {
        let mut costs = self.costs.lock();
        let relay = Relay::over(Supervisor::new(&self.app_in(None)), self.catalog(), Mode::Meta);
        let source = |server: &Arc<Server>| {
            // A pause changes no cost.
            let mut entry = Entry::clone(&server.entry());
            entry.obstacle.take_if(|obstacle| *obstacle == usher_catalog::Obstacle::Paused);
            Some((Arc::new(entry), server.outline()?.digest.clone()))
        };
        let sources: Vec<_> = relay.pool().servers().iter().filter_map(source).collect();
        costs.take_if(|known| known.sources != sources);
        costs.get_or_insert_with(|| Costs { sources, profile: measure(&relay) }).profile.clone()
    }
}

fn describe(view: &ServerView, catalog: &Catalog, clash: Option<String>) -> ServerInfo {
    let (entry, cached, everywhere) = (&view.entry, view.cached(), Place::default());
    let (shown, places) = (masked(&entry.server, view.context()), view.places_within(&everywhere));
    let listed = shown.hosts.iter().flatten().map(|host| Place::new(Some(host), None));
    let differs = |place: &Place| {
        place.project.is_none()
            || view.is_on_at(place) != view.is_on_at(&Place { project: None, ..place.clone() })
    };
    let switches = listed.chain(places.iter().cloned()).filter(differs);
    let pauses: IndexSet<_> = catalog.trust.local_pauses(&entry.origin, view.name()).collect();
    let mut guards = IndexSet::new();
    for guard in Guard::ALL {
        let on = view.parts.iter().flat_map(|part| guard.places_in(&part.server));
        guards.extend(on.filter(|place| !place.is_everywhere()).map(|place| (place, guard)));
    }
    ServerInfo {
        controls: Controls::of(view),
        start_seconds: entry.server.connect_timeout().as_secs_f64(),
        call_seconds: entry.server.call_timeout().as_secs_f64(),
        guards: guards
            .into_iter()
            .map(|(place, guard)| GuardInPlace { place: place.into(), guard })
            .collect(),
        switches: switches
            .map(|place| SwitchInPlace { is_on: view.is_on_at(&place), place: place.into() })
            .collect(),
        is_in_other_hosts: shown.hosts.is_none() && view.is_on_at(&everywhere),
        places: places.into_iter().map(UiPlace::from).collect(),
        holds_no_state: holds_no_state(&shown),
        launch: crate::servers::launch_line(&shown),
        paused_in: pauses.into_iter().cloned().map(UiPlace::from).collect(),
        name: shown.name,
        summary: shown.summary.or_else(|| cached.derived_summary()).unwrap_or_default(),
        is_editable: !entry.origin.is_shared(),
        is_remote: shown.url.is_some(),
        tools: cached.outline().map(|outline| outline.tools),
        hosts: shown.hosts,
        projects: shown.projects,
        secrets: entry.secret_names().into_iter().collect(),
        clash,
        package: None,
    }
}

fn measure(relay: &Relay) -> Profile {
    Profile::measure(Tokenizer::Cl100kBase, &relay.resting_texts(), &relay.profile_subjects(), None)
}
