//! The memory that relays and their servers hold. It takes a look at every process, so it is measured
//! only when somebody asks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_downstream::memory::Processes;

use super::Hub;

/// Bytes, by process id.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
pub struct Memory {
    /// Each relay alone.
    pub relays: BTreeMap<u32, u64>,
    /// Each server with all its descendants, since `npx` and `uvx` only launch the real one.
    pub servers: BTreeMap<u32, u64>,
    pub hub: u64,
}

impl Hub {
    pub(super) fn memory(&self) -> Memory {
        let (relays, servers): (Vec<_>, Vec<Vec<_>>) = (self.live.lock().reports())
            .map(|report| {
                (report.session.pid, report.servers.iter().filter_map(|server| server.pid).collect())
            })
            .unzip();
        let processes = Processes::read();
        Memory {
            servers: servers.into_iter().flatten().map(|pid| (pid, processes.family_bytes(pid))).collect(),
            relays: relays.into_iter().map(|pid| (pid, processes.bytes(pid))).collect(),
            hub: processes.bytes(std::process::id()),
        }
    }
}
