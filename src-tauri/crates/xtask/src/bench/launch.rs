//! What a host pays before the agent does anything, and what the quick commands take.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use usher_tests::{Era, processes};

use super::calls::Peer;
use super::generate::{self, TOOLS_PER_SERVER};
use super::{median, median_of, report, report_memory, report_time};

pub fn run() -> Result<()> {
    for servers in [40, 400] {
        let sandbox = generate::catalog(servers);
        let size = format!("{} tools", servers * TOOLS_PER_SERVER);
        for mode in ["meta", "direct"] {
            let listed = median_of(15, || {
                let started = Instant::now();
                let mut relay =
                    Peer::open(sandbox.command(usher_tests::binary("usher")).args(["serve", "--mode", mode]));
                relay.round_trip(&Peer::line("tools/list", &json!({})));
                started.elapsed()
            });
            report_time(format!("{size}, {mode} mode: launch to tool list"), listed);
            let mut host = sandbox.serve_as(Era::Legacy, &["--mode", mode]);
            host.tools();
            report_memory(format!("{size}, {mode} mode: idle memory"), host.pid());
            report(
                format!("{size}, {mode} mode: idle child processes"),
                processes::descendants(host.pid()).len(),
            );
        }
        for command in ["list", "pause", "resume"] {
            report_time(
                format!("{size}: usher {command}"),
                median(9, || drop(sandbox.usher(&[command]).ok())),
            );
        }
        report_time(format!("{size}: usher index"), median(3, || drop(sandbox.usher(&["index"]).ok())));
        let call = ["call", "service0", "list_invoice"];
        report_time(
            format!("{size}: usher call, server start included"),
            median(9, || drop(sandbox.usher(&call).ok())),
        );
    }
    Ok(())
}
