//! A server's state and what is wrong with it. `usher list`, `status`, `doctor`, the tray and the window all
//! take it from here, and differ only in what they have seen.

use std::collections::HashMap;

use usher_catalog::{Catalog, Obstacle, Origin, OriginKind, Place, Places};
use usher_link::status::State;

use crate::server_view::ServerView;

pub struct Health {
    pub state: State,
    /// Completes "Server X …".
    pub problem: Option<String>,
}

/// What is known beyond the catalog and the cache.
#[derive(Clone, Copy)]
pub enum Evidence<'a> {
    /// A command's own environment, in which `usher call` would start the server.
    Environment,
    /// What the hub has heard. A host's environment is not the hub's, so an unset variable is no problem
    /// until a start fails.
    Reports {
        /// How the launch last fared, if it was ever tried.
        last_start: Option<&'a Option<String>>,
        /// Of its copies in sessions.
        states: &'a [State],
    },
}

impl Health {
    pub fn of(server: &ServerView, catalog: &Catalog, place: &Place, evidence: Evidence<'_>) -> Self {
        let entry = &server.entry;
        let (last_start, states) = match evidence {
            Evidence::Environment => (None, &[][..]),
            Evidence::Reports { last_start, states } => (last_start, states),
        };
        if !server.is_on_anywhere() {
            let fault =
                entry.obstacle.as_ref().filter(|obstacle| matches!(obstacle, Obstacle::Invalid { .. }));
            return Self { state: State::Off, problem: fault.map(Obstacle::to_string) };
        }
        let counts = |obstacle: &Obstacle| {
            matches!(evidence, Evidence::Environment) || !matches!(obstacle, Obstacle::Unresolved(_))
        };
        let obstacle =
            entry.obstacle.clone().filter(counts).or(catalog.trust_fault.clone().map(Obstacle::MaybePaused));
        let problem = match (obstacle, last_start) {
            (Some(obstacle), _) => Some(obstacle.to_string()),
            (None, Some(last_start)) => last_start.clone(),
            (None, None) => unenforceable(server)
                .or_else(|| usher_downstream::recent_failure(server.context(), entry))
                .or_else(|| usher_downstream::missing_program(&server.app, entry)),
        };
        let (trust, places) = (&catalog.trust, Places::new(&entry.origin, server.context()));
        let is_paused = trust.is_paused(&entry.origin, entry.name())
            || trust.local_pauses(&entry.origin, entry.name()).any(|pause| places.contains(pause, place));
        let state = if is_paused {
            State::Paused
        } else if problem.is_some() {
            State::Failing
        } else {
            [State::Running, State::Starting]
                .into_iter()
                .find(|state| states.contains(state))
                .unwrap_or_default()
        };
        Self { state, problem }
    }
}

fn unenforceable(server: &ServerView) -> Option<String> {
    let why = server.entry.is_confined().then(|| usher_sandbox::check(&server.context().env))?.err()?;
    let name = usher_os::shell_word(server.name());
    Some(format!(
        "cannot start: it has a sandbox, and {why}. To run it unconfined, run `usher confine {name} --off`."
    ))
}

/// By lower-case name, a sentence for each name under which two catalogs have an enabled server.
pub fn clashes(catalog: &Catalog) -> HashMap<String, String> {
    let mut owners = HashMap::<_, Vec<&Origin>>::new();
    for (origin, file) in &catalog.files {
        for server in file.servers().filter(|server| server.is_enabled_anywhere()) {
            owners.entry(server.name.to_lowercase()).or_default().push(origin);
        }
    }
    let mut clashes = HashMap::new();
    for (winner, definition) in catalog.in_force() {
        let name = &definition.server.name;
        let owners = owners.remove(&name.to_lowercase()).unwrap_or_default();
        let others: Vec<_> = owners.into_iter().filter(|owner| owner.id != winner.id).map(whose).collect();
        if !others.is_empty() {
            let (others, winner) = (others.join(" and "), whose(winner));
            let sentence = format!(
                "The name {name} is also taken in {others}. Where both are on, sessions run the one in {winner}."
            );
            clashes.insert(name.to_lowercase(), sentence);
        }
    }
    clashes
}

pub fn whose(origin: &Origin) -> String {
    match origin.kind {
        OriginKind::User => "your own catalog".to_owned(),
        OriginKind::Named | OriginKind::Project => origin.path.display().to_string(),
        OriginKind::Team => format!("the team catalog {}", origin.path.display()),
    }
}
