//! What confinement adds to a server's start and to a call. The two ways take turns.

use anyhow::Result;
use serde_json::{Value, json};
use usher_tests::{Sandbox, binary, tools};

use super::peer::{self, Peer};
use super::{Table, middle, timed};

const ROUNDS: usize = 60;

pub fn run() -> Result<Table> {
    let mut table = Table::new(&["Unconfined", "Confined"]);
    let everything = tools::node_modules().join(".bin/mcp-server-everything");
    let text = "x".repeat(1000);
    for (name, program, arguments) in [
        ("An instant server", binary("mock-server"), json!({"text": text})),
        ("The reference server, on Node", everything, json!({"message": text})),
    ] {
        let policy = json!({"write": ["${PROJECT_DIR}"], "network": ["api.example.com"]});
        let ways = [Value::Null, policy].map(|policy| {
            let sandbox = Sandbox::with([json!({"name": "probe", "command": program, "sandbox": policy})]);
            sandbox.usher(&["index"]).ok();
            sandbox
        });
        let echo = peer::route("probe", "echo", arguments);
        let measure = |sandbox| {
            let mut peer = Peer::relay(sandbox, "meta");
            let start = timed(|| assert!(peer.ask(&echo).contains(&text)));
            [start, peer.time(300, &echo, &text)]
        };
        // Each goes first in every other round, since the second starts as the first one's processes end.
        let round = |number: usize| {
            let first = number % 2;
            let mut times = [measure(&ways[first]), measure(&ways[1 - first])];
            times.rotate_left(first);
            times
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        for (figure, what) in ["its start and first call", "a 1 KB call"].into_iter().enumerate() {
            let row = format!("{name}: {what}");
            (0..2).for_each(|way| table.time(&row, middle(rounds.iter().map(|round| round[way][figure]))));
        }
    }
    Ok(table)
}
