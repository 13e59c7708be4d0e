//! What reporting to the hub adds to a call. Two relays take turns, so that both meet the same noise.

use anyhow::Result;
use serde_json::json;
use usher_tests::processes::Owned;
use usher_tests::{Host, Sandbox, binary, eventually, mock};

use super::calls::Peer;
use super::{report_memory, report_time};

const ROUNDS: usize = 101;

pub fn run() -> Result<()> {
    let sandboxes = [(); 2].map(|()| Sandbox::with([mock("mock", &[])]));
    let [_, with_hub] = &sandboxes;
    let hub = Owned::spawn(with_hub.command(binary("usher")).arg("hub"));
    eventually("the hub listens", || with_hub.usher_home().join("hub.json").exists());
    let mut relays = sandboxes
        .each_ref()
        .map(|sandbox| (Peer::open(sandbox.command(binary("usher")).arg("serve")), Vec::new()));
    eventually("the relay reports", || {
        with_hub.usher(&["status", "--json"]).json()["sessions"][0].is_object()
    });
    let echo = Host::routed("mock", "echo", json!({"text": "x".repeat(1000)}));
    for _ in 0..ROUNDS {
        relays.iter_mut().for_each(|(relay, times)| times.push(relay.time_call(300, &echo, 1000)));
    }
    for (name, (_, times)) in ["no hub", "a hub"].into_iter().zip(&mut relays) {
        times.sort();
        report_time(format!("a 1 KB call, with {name}"), times[ROUNDS / 2]);
    }
    report_memory("the hub's memory", hub.0.id());
    Ok(())
}
