//! Keeps the hub, when there is one, up to date with this session. No call waits for any of this.

use std::sync::Arc;
use std::time::Duration;

use usher_catalog::OriginKind;
use usher_downstream::{Client, Server, Status};
use usher_ledger::SessionRecord;
use usher_link::status::{self, REPORT, Report, ServerReport, State};
use usher_link::{Deaf, Peer, Role};

use super::Session;

/// However many calls there are, a report goes out at most this often.
const REPORT_PAUSE: Duration = Duration::from_millis(200);

impl Session {
    pub(super) async fn report_to_hub(&self) {
        let supervisor = self.relay.pool.supervisor();
        if let Some(record) = &self.relay.record {
            let supervisor = Arc::clone(supervisor);
            record.on_write(move || supervisor.activity.notify_one());
        }
        loop {
            self.hub_changed.notified().await;
            if let Ok(hub) =
                usher_link::connect(&self.relay.pool.context().home, Role::Relay, Arc::new(Deaf)).await
            {
                tokio::select! {
                    () = hub.peer.closed() => {}
                    () = self.keep_reporting(&hub.peer) => {}
                }
            }
        }
    }

    async fn keep_reporting(&self, hub: &Peer) {
        let pool = &self.relay.pool;
        let (mut changes, mut last) = (pool.changes(), Report::default());
        loop {
            let report = self.snapshot();
            if report != last {
                hub.notify(REPORT, &report);
                last = report;
            }
            tokio::time::sleep(REPORT_PAUSE).await;
            // Nothing marks the end of a call, so a busy session keeps looking.
            if last.servers.iter().all(|server| server.calls_running == 0) {
                tokio::select! {
                    () = pool.supervisor().activity.notified() => {}
                    _ = changes.changed() => {}
                }
            }
        }
    }

    fn snapshot(&self) -> Report {
        let pool = &self.relay.pool;
        let context = pool.context();
        let given_name = || self.host.identity().info.get("name")?.decode().ok();
        let catalog = pool.catalog();
        let others = catalog.files.iter().filter(|(origin, _)| origin.kind != OriginKind::User);
        Report {
            session: status::SessionReport {
                pid: std::process::id(),
                host: context.host.clone().or_else(given_name).unwrap_or_default(),
                project: context.project.display().to_string(),
                catalogs: others.map(|(origin, _)| origin.path.display().to_string()).collect(),
            },
            servers: pool.servers().iter().filter_map(|server| describe(server)).collect(),
            is_one_entry: self.relay.is_named(),
            ledger_writes: self.relay.record.as_ref().map_or(0, SessionRecord::writes),
            generation: pool.generation(),
        }
    }
}

fn describe(server: &Server) -> Option<ServerReport> {
    let (state, pid, problem) = match server.status() {
        Status::Asleep => return None,
        Status::Starting => (State::Starting, None, None),
        Status::Running { process_id } => (State::Running, process_id, None),
        Status::Failed(failure) => (State::Failing, None, Some(failure.for_person())),
    };
    let entry = server.entry();
    let (name, launch) = (entry.name().to_owned(), entry.server.launch_digest());
    Some(ServerReport { name, launch, state, pid, problem, calls_running: server.requests_in_flight() })
}
