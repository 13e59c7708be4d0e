//! `discover_tools` through the real relay, by words alone and with the model.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use usher_tests::{binary, tools};

use super::calls::Peer;
use super::generate::{self, TOOLS_PER_SERVER};
use super::{median, report_memory, report_time};
use crate::setup;

const QUERIES: [&str; 6] = [
    "create invoice",
    "list the open tickets",
    "get rid of an old backup",
    "find which parcels were sent last week",
    "change the title of a dashbord",
    "I need to download all survey answers as a spreadsheet for my team",
];

pub fn run() -> Result<()> {
    setup::search_model()?;
    let lines = QUERIES.map(|query| {
        Peer::line("tools/call", &json!({"name": "discover_tools", "arguments": {"query": query}}))
    });
    for servers in [40, 400] {
        let mut sandbox = generate::catalog(servers);
        for with_model in [false, true] {
            let case = format!(
                "{} tools, {}",
                servers * TOOLS_PER_SERVER,
                if with_model { "model" } else { "words" }
            );
            if with_model {
                sandbox.set_env("USHER_MODEL_DIR", tools::search_model());
                report_time(
                    format!("{case}: computing all vectors"),
                    median(1, || drop(sandbox.usher(&["model", "fetch"]).ok())),
                );
            }
            let started = Instant::now();
            let mut relay = Peer::open(sandbox.command(binary("usher")).arg("serve"));
            relay.round_trip(&lines[0]);
            report_time(format!("{case}: launch to first search"), started.elapsed());
            let mut lines = lines.iter().cycle();
            let each = median(600, || {
                lines.next().into_iter().for_each(|line| assert!(relay.round_trip(line).len() > 200))
            });
            report_time(format!("{case}: search"), each);

            let mut host = sandbox.serve();
            QUERIES.iter().for_each(|query| drop(host.discover(json!({"query": query}))));
            report_memory(format!("{case}: memory after searching"), host.pid());
        }
    }
    Ok(())
}
