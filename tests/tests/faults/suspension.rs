//! A relay that is stopped for a while, as by Ctrl-Z or a closed lid.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::processes::{Signal, signal};
use usher_tests::{Host, Sandbox, assert_has, eventually, is_error, mock};

const LIMIT_SECONDS: u64 = 3;

/// Stops the relay for longer than its limits, while the server finds the file `go`.
fn suspend(host: &Host, sandbox: &Sandbox) {
    signal(host.pid(), Signal::Stop);
    sandbox.write("go", "");
    sleep(Duration::from_secs(LIMIT_SECONDS + 1));
    signal(host.pid(), Signal::Continue);
}

#[test]
fn the_time_for_which_a_relay_was_suspended_counts_against_no_call_and_no_start() {
    let sandbox = Sandbox::new();
    let go = sandbox.path("go");
    sandbox.set_servers([
        with(mock("busy", &[]), json!({"callTimeoutSeconds": LIMIT_SECONDS})),
        with(
            mock("slow", &["--wait-for", go.to_str().unwrap()]),
            json!({"connectTimeoutSeconds": LIMIT_SECONDS}),
        ),
    ]);
    let mut host = sandbox.serve();
    let calls = [("busy", "wait"), ("slow", "echo")]
        .map(|(server, tool)| host.send("tools/call", Host::routed(server, tool, json!({"text": go}))));
    eventually("both wait", || {
        !sandbox.events("busy", "wait").is_empty() && !sandbox.events("slow", "start").is_empty()
    });
    suspend(&host, &sandbox);
    for answer in calls.map(|call| host.wait(call)) {
        assert!(!is_error(&answer), "{answer}");
    }
}

#[test]
fn a_pause_holds_for_a_call_that_waited_for_a_suspended_relay() {
    let sandbox = Sandbox::with([mock("mail", &[])]);
    let mut host = sandbox.serve();
    host.text("mail", "echo", json!({}));
    signal(host.pid(), Signal::Stop);
    sandbox.usher(&["pause", "mail"]).ok();
    let call = host.send("tools/call", Host::routed("mail", "count", json!({})));
    signal(host.pid(), Signal::Continue);
    assert_has!(host.wait(call), "paused");
    assert!(sandbox.events("mail", "count").is_empty());
}

#[test]
fn a_relay_that_is_suspended_while_it_indexes_holds_no_other_up_for_good() {
    let sandbox = Sandbox::new();
    sandbox.set_servers([mock("slow", &["--wait-for", sandbox.path("go").to_str().unwrap()])]);
    let mut first = sandbox.serve();
    first.tools();
    eventually("it indexes", || !sandbox.events("slow", "start").is_empty());
    signal(first.pid(), Signal::Stop);
    sandbox.write("go", "");
    let mut second = sandbox.serve();
    eventually("the other has indexed it", || {
        second.discover(json!({"query": "echo"})).contains("slow/echo")
    });
    signal(first.pid(), Signal::Continue);
}
