//! The soak at full size. It is `tests/src/soak.rs`; this builds for it, and judges memory and open files.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use usher_tests::soak::{self, Usage};

use crate::bench::Table;
use crate::shell::rerun_as_release;

/// How much each process may gain after the warm-up. The allocator keeps some of what a burst took.
const MEMORY_SLACK: u64 = 2 << 20;
/// The ledger and the log are open for a moment now and then.
const FILE_SLACK: usize = 3;

#[derive(Args)]
pub struct Soak {
    #[arg(long, default_value_t = 1_000_000)]
    calls: usize,
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    sessions: u16,
    /// How often, in all, a server is killed, the catalog is edited, or calls are paused
    #[arg(long, default_value_t = 200)]
    disruptions: usize,
    /// Fail if a round ends later than this
    #[arg(long, default_value_t = 30)]
    minutes: u64,
}

impl Soak {
    pub fn run(self) -> Result<()> {
        if rerun_as_release()? {
            return Ok(());
        }
        let (started, sessions) = (Instant::now(), usize::from(self.sessions));
        let megabytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        let show = |usage: &Usage| {
            println!(
                "  each relay: {:.1} MB, {:.1} files; the hub: {:.1} MB, {} files",
                megabytes(usage.relay_memory) / usage.relays as f64,
                usage.relay_files as f64 / usage.relays as f64,
                megabytes(usage.hub_memory),
                usage.hub_files
            );
            assert!(started.elapsed() < Duration::from_mins(self.minutes), "the soak ran out of time");
        };
        let done = soak::Soak { sessions, calls: self.calls, disruptions: self.disruptions }.run(show);
        let mut table = Table::new(&["The soak"]);
        table.put("Calls that ran", done.ran);
        table.put("Calls whose outcome was unknown", done.unknown);
        table.put("Calls refused by a rule, a pause or a restart", done.refused);
        table.put("Calls in the ledger", done.calls_in_ledger);
        table.put("Server starts", done.server_starts);
        table.time("Time", started.elapsed());
        println!("{table}");

        let (first, last) = (done.usage[0], done.usage[done.usage.len() - 1]);
        ensure!(done.ran >= self.calls / 10 * 9, "too few calls ran");
        ensure!(
            last.relay_memory <= first.relay_memory + last.relays as u64 * MEMORY_SLACK,
            "the relays grew"
        );
        ensure!(last.hub_memory <= first.hub_memory + MEMORY_SLACK, "the hub grew");
        ensure!(last.relay_files <= first.relay_files + last.relays * FILE_SLACK, "the relays leak files");
        ensure!(last.hub_files <= first.hub_files + FILE_SLACK, "the hub leaks files");
        Ok(())
    }
}
