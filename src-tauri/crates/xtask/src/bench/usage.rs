//! The log and the savings, over 90 days of five hosts' use.

use anyhow::{Result, ensure};
use usher_tests::{Sandbox, mock};

use super::scene::usage::{self, Size};
use super::{Table, median};

const RUNS: usize = 5;
const COMMANDS: [&str; 8] = [
    "log",
    "log --failed",
    "log unused",
    "log --since today --json",
    "stats --days 1",
    "stats",
    "stats --days 90",
    "suggestions",
];

pub fn run() -> Result<Table> {
    let mut table = Table::new(&["Usual", "Ten times"]);
    for scale in [1, 10] {
        let size = Size { sessions: 450, servers: 40 * scale, calls_per_session: 100 * scale };
        let sandbox = Sandbox::with((0..size.servers).map(|number| mock(&format!("service{number}"), &[])));
        let ledger = sandbox.usher_home().join("ledger.db");
        usage::fill(&ledger, &size)?;
        let total = sandbox.usher(&["stats", "--days", "91", "--json"]).json()["total"].take();
        ensure!(
            total["calls"] == u64::from(size.sessions) * size.calls_per_session,
            "calls were lost: {total}"
        );
        for command in COMMANDS {
            let words = Vec::from_iter(command.split(' '));
            table.time(&format!("`{command}`"), median(RUNS, || sandbox.usher(&words).ok()));
        }
        table.memory("The ledger's size", std::fs::metadata(ledger)?.len());
    }
    Ok(table)
}
