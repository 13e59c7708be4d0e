//! What sessions saved by starting no server until it was called. A host starts them all.

use std::collections::HashMap;

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::Catalog;
use usher_downstream::footprint;
use usher_ledger::report::Summary;

use crate::server_view::ServerView;

/// In an average session.
#[derive(Debug, Clone, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Sleep {
    /// How many servers it never started.
    pub servers: f64,
    /// What those would have held, and what its relays did hold.
    pub server_bytes: i64,
    pub relay_bytes: i64,
    /// The difference; negative where Usher takes more.
    pub freed_bytes: i64,
    /// Of the servers that most sessions never started. A host starts all at once, and waits for this one.
    pub slowest: Option<Slowest>,
    /// How many sleeping servers count as nothing, since no start of theirs has been measured.
    pub unmeasured: usize,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Slowest {
    pub name: String,
    pub start_ms: u64,
}

impl Sleep {
    pub(super) fn of(app: &App, catalog: &Catalog, summary: &Summary) -> Option<Self> {
        let sessions = Some(summary.measured_sessions).filter(|sessions| *sessions > 0)?;
        let views = ServerView::all(app, catalog);
        let entries: HashMap<_, _> = views.iter().map(|view| (view.name(), &view.entry)).collect();
        let asleep: Vec<_> = summary.servers.iter().filter(|server| server.asleep > 0).collect();
        let mut sleep = Self { relay_bytes: summary.relay_bytes / sessions, ..Self::default() };
        for server in &asleep {
            sleep.servers += server.asleep as f64 / sessions as f64;
            let entry = entries.get(server.name.as_str());
            let Some(found) = entry.and_then(|entry| footprint::read(&app.context.home, entry)) else {
                sleep.unmeasured += 1;
                continue;
            };
            sleep.server_bytes += found.bytes as i64 * server.asleep / sessions;
            let is_slower = sleep.slowest.as_ref().is_none_or(|slowest| slowest.start_ms < found.start_ms);
            if is_slower && 2 * server.asleep >= sessions {
                sleep.slowest = Some(Slowest { name: server.name.clone(), start_ms: found.start_ms });
            }
        }
        sleep.freed_bytes = sleep.server_bytes - sleep.relay_bytes;
        (asleep.is_empty() || sleep.unmeasured < asleep.len()).then_some(sleep)
    }
}
