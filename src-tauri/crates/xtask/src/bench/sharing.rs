//! The memory of ten sessions that each use three real servers: connected directly, and shared.

use std::collections::BTreeSet;
use std::process::Stdio;

use anyhow::Result;
use serde_json::json;
use usher_tests::{Era, Host, Sandbox, binary, eventually, processes};

use super::report;

const SESSIONS: usize = 10;
const SERVERS: [(&str, &str); 3] = [
    ("mcp-server-memory", "read_graph"),
    ("mcp-server-everything", "get-tiny-image"),
    ("mcp-server-filesystem", "list_allowed_directories"),
];

pub fn run() -> Result<()> {
    crate::setup::all()?;
    let entry =
        |(command, _): (&str, &str)| json!({"name": command, "command": command, "sharing": "project"});
    let sandbox = Sandbox::with(SERVERS.map(entry));
    let connect = |(command, tool): &(&str, &str)| {
        let mut host = Host::spawn(&mut sandbox.offline_command(command), Era::Legacy);
        host.capabilities = json!({});
        host.open();
        host.call(tool, json!({}));
        host
    };
    let direct: Vec<_> = (0..SESSIONS).flat_map(|_| SERVERS.iter().map(connect)).collect();
    measure("connected directly", direct.iter().map(Host::pid));
    drop(direct);

    let mut hub = sandbox.offline_command(binary("usher")).arg("hub").stdout(Stdio::null()).spawn()?;
    eventually("the hub listens", || sandbox.usher_home().join("hub.json").exists());
    let mut relays: Vec<_> = (0..SESSIONS).map(|_| sandbox.serve()).collect();
    for relay in &mut relays {
        SERVERS.iter().for_each(|(server, tool)| drop(relay.text(server, tool, json!({}))));
    }
    measure("shared, with the relays and the hub", relays.iter().map(Host::pid).chain([hub.id()]));
    drop(relays);
    processes::signal(hub.id(), processes::Signal::Term);
    hub.wait()?;
    Ok(())
}

fn measure(name: &str, roots: impl Iterator<Item = u32>) {
    let all: BTreeSet<_> =
        roots.flat_map(|pid| processes::descendants(pid).into_iter().chain([pid])).collect();
    report(format!("{name}: processes"), all.len());
    report(
        format!("{name}: resident memory"),
        format!("{} MB", all.iter().copied().map(processes::memory).sum::<u64>() >> 20),
    );
    // Resident memory counts a program's code once for each copy. Linux can count it once in all.
    let share = |pid: &u32| {
        let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        rollup
            .lines()
            .find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
    };
    if let Some(kilobytes) = all.iter().map(share).sum::<Option<u64>>() {
        report(format!("{name}: proportional memory"), format!("{} MB", kilobytes >> 10));
    }
}
