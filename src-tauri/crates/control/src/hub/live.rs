//! Puts the catalog and the relays' reports together into one picture.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use usher_application::secret_scope;
use usher_catalog::{Catalog, Context, Place};
use usher_home::switches::Switches;
use usher_home::{Home, Stored};
use usher_link::status::{Report, ServerCopy, ServerReport, ServerStatus, State, Status, Today};

use super::Hub;
use super::event::Topic;
use crate::health::{Evidence, Health};
use crate::server_view::ServerView;

#[derive(Default)]
pub(super) struct Live {
    /// Kept so that a bad edit leaves the last good catalog in view, as it does in a relay.
    catalog: Catalog,
    /// By connection number.
    reports: BTreeMap<u64, Report>,
    /// How each launch last fared, in any session or test. A failure outlasts the session that met it.
    last_starts: HashMap<Launch, Option<String>>,
    /// As they were when failures were last held against changed secrets.
    switches: Switches,
}

/// A server's lower-case name and launch digest.
type Launch = (String, String);

fn launch_of(server: &usher_catalog::Server) -> Launch {
    (server.name.to_lowercase(), server.launch_digest())
}

fn reported_launch(server: &ServerReport) -> Launch {
    (server.name.to_lowercase(), server.launch.clone())
}

impl Live {
    pub fn new(home: &Home) -> Self {
        Self { switches: Switches::load(home).unwrap_or_default(), ..Self::default() }
    }

    pub fn reload(&mut self, context: &Context) -> Catalog {
        self.catalog = self.catalog.reload(context);
        self.catalog.clone()
    }

    /// Takes a relay's report, and says what it changed.
    pub fn take(&mut self, connection: u64, report: Report) -> Vec<Topic> {
        let last = self.reports.remove(&connection).unwrap_or_default();
        for server in &report.servers {
            // An old failure that is merely repeated must not undo a test that has passed since.
            let is_old = |old: &ServerReport| {
                (&old.name, &old.launch, old.state, &old.problem)
                    == (&server.name, &server.launch, server.state, &server.problem)
            };
            if server.state != State::Starting && !last.servers.iter().any(is_old) {
                self.last_starts.insert(reported_launch(server), server.problem.clone());
            }
        }
        let changes = [
            (Topic::Live, (&last.session, &last.servers) != (&report.session, &report.servers)),
            (Topic::Ledger, last.ledger_writes != report.ledger_writes),
            (Topic::Catalog, last.generation != report.generation),
        ];
        self.reports.insert(connection, report);
        changes.into_iter().filter_map(|(topic, has_changed)| has_changed.then_some(topic)).collect()
    }

    /// Says whether the connection was a relay's.
    pub fn forget(&mut self, connection: u64) -> bool {
        self.reports.remove(&connection).is_some()
    }

    pub fn note_start(&mut self, server: &usher_catalog::Server, problem: Option<String>) {
        self.last_starts.insert(launch_of(server), problem);
    }

    /// A start that failed with another value of a secret, or with none, says nothing of the next one.
    fn forget_failures_before(&mut self, switches: &Switches, views: &[ServerView]) {
        if self.switches.rotations == switches.rotations {
            return;
        }
        let earlier = std::mem::replace(&mut self.switches, switches.clone());
        for ServerView { entry, .. } in views {
            let scope = secret_scope(&entry.origin);
            if entry.secret_names().iter().any(|name| switches.has_rotated_since(&earlier, scope.key(), name))
            {
                self.last_starts.entry(launch_of(&entry.server)).and_modify(|problem| *problem = None);
            }
        }
    }

    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.reports.values()
    }
}

impl Hub {
    pub(super) fn status(&self) -> Status {
        let catalog = self.catalog();
        let views = ServerView::all(&self.app, &catalog);
        let (reports, last_starts) = {
            let mut live = self.live.lock();
            live.forget_failures_before(&catalog.switches, &views);
            (live.reports().cloned().collect::<Vec<_>>(), live.last_starts.clone())
        };
        let mut running = HashMap::<Launch, Vec<_>>::new();
        for report in &reports {
            for server in report.servers.iter().filter(|server| server.state != State::Failing) {
                running.entry(reported_launch(server)).or_default().push((&report.session, server));
            }
        }
        let mut servers = Vec::new();
        for view in views {
            let launch = launch_of(&view.entry.server);
            let copies = running.remove(&launch).unwrap_or_default();
            let states: Vec<_> = copies.iter().map(|(_, server)| server.state).collect();
            let evidence = Evidence::Reports { last_start: last_starts.get(&launch), states: &states };
            let Health { state, problem } = Health::of(&view, &catalog, &Place::default(), evidence);
            let copy = |(session, server): &(&usher_link::status::SessionReport, &ServerReport)| ServerCopy {
                pid: server.pid,
                host: session.host.clone(),
                project: session.project.clone(),
            };
            servers.push(ServerStatus {
                name: view.name().to_owned(),
                problem: problem.filter(|_| state != State::Off),
                state,
                calls_running: copies.iter().map(|(_, server)| server.calls_running).sum(),
                copies: copies.iter().map(copy).collect(),
            });
        }
        Status {
            servers,
            sessions: usher_link::status::sessions_of(&reports),
            all_paused: catalog.trust.all_paused(),
            problems: catalog.problems,
            today: self.today().unwrap_or_default(),
        }
    }

    fn today(&self) -> Result<Today, usher_ledger::Error> {
        let total = crate::usage::total(&self.context().home, SystemTime::now(), 1)?;
        Ok(Today { sessions: total.sessions, calls: total.calls, freed_per_request: total.freed_per_request })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passed_test_outweighs_a_failure_that_is_only_repeated() {
        let server = usher_catalog::Server { name: "Git".into(), ..Default::default() };
        let report = |problem: &str| {
            let (name, launch) = (server.name.clone(), server.launch_digest());
            let failed = ServerReport {
                name,
                launch,
                state: State::Failing,
                problem: Some(problem.into()),
                ..Default::default()
            };
            Report { servers: vec![failed], ..Default::default() }
        };
        let mut live = Live::default();
        assert_eq!(live.take(1, report("exited")), [Topic::Live]);
        live.note_start(&server, None);
        assert_eq!(live.take(1, report("exited")), []);
        assert_eq!(live.last_starts[&launch_of(&server)], None);
        live.take(1, report("exited again"));
        assert!(live.forget(1));
        assert_eq!(live.last_starts[&launch_of(&server)].as_deref(), Some("exited again"));
    }
}
