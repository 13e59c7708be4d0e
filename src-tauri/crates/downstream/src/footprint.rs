//! What it takes to start a server, which is what a session saves by leaving it asleep.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use usher_catalog::Entry;
use usher_home::{Home, stored};

use crate::Server;
use crate::memory::Processes;

const VERSION: u64 = 1;
/// A look at every process is too dear for each start.
const FRESH: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Footprint {
    /// From its launch until it had listed its tools. The shortest seen, since a first start may download it.
    pub start_ms: u64,
    /// Of all its processes at that moment. A remote server has none.
    pub bytes: u64,
}

pub fn path(home: &Home, entry: &Entry) -> PathBuf {
    home.cache().join("footprints").join(format!("{}.json", entry.cache_key()))
}

/// `None` until the server has been started.
pub fn read(home: &Home, entry: &Entry) -> Option<Footprint> {
    stored::parse(&std::fs::read(path(home, entry)).ok()?, VERSION).ok()
}

/// Measures a server that has just started, unless that was done today. No call waits for this.
pub(crate) async fn note(server: &Server, start_time: Duration, process: Option<u32>) {
    if server.supervisor.is_ephemeral || server.is_built_in() {
        return;
    }
    let (home, entry) = (server.supervisor.app.context.home.clone(), server.entry());
    let measure = move || {
        let (path, known) = (path(&home, &entry), read(&home, &entry));
        let start_ms = (start_time.as_millis() as u64).min(known.map_or(u64::MAX, |known| known.start_ms));
        let age = std::fs::metadata(&path).ok().and_then(|about| about.modified().ok()?.elapsed().ok());
        if known.is_some_and(|known| known.start_ms <= 2 * start_ms) && age.is_some_and(|age| age < FRESH) {
            return;
        }
        let bytes = process.map_or(0, |process| Processes::read().family_bytes(process));
        if let Err(error) = stored::write(&path, VERSION, &Footprint { start_ms, bytes }) {
            tracing::warn!("{error}");
        }
    };
    let _ = server.supervisor.tasks.spawn_blocking(measure).await;
}
