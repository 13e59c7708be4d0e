use std::process::Command;

use serde_json::json;
use usher_tests::processes::is_alive;
use usher_tests::{Era, Host, Run, Sandbox, assert_has, eventually, mock, text_of};

use crate::ERAS;

fn bridge(sandbox: &Sandbox, token: &str, flags: &[&str]) -> Command {
    let mut command = sandbox.command("perl");
    command.arg(sandbox.path("s/bridge.pl")).args(flags).env("USHER_TOKEN", token);
    command
}

fn open(mut command: Command, era: Era) -> Host {
    let mut host = Host::spawn(&mut command, era);
    host.open();
    host
}

#[test]
fn each_bridge_is_a_session_as_on_stdio() {
    let sandbox = Sandbox::with([mock("a", &[]), mock("hidden", &[])]);
    let token = sandbox.token("t", &["--server", "a"]);
    let served = sandbox.serve_http(&["--socket", "../s"]);
    let names = std::fs::read_dir(sandbox.path("s")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(
        std::collections::BTreeSet::from_iter(names),
        ["bridge.pl".into(), "usher.sock".into()].into()
    );
    for era in ERAS {
        let mut host = open(bridge(&sandbox, &token, &[]), era);
        assert_eq!(host.text("a", "count", json!({})), "1");
        assert_has!(host.text("a", "ask", json!({"text": "elicitation/create"})), "Oslo");
        assert!(!host.capabilities_text().contains("hidden"));
        assert_has!(host.request("status", json!({})), "-32601");
        let large = "é".repeat(1 << 20);
        assert!(host.text("a", "echo", json!({"text": large})) == large);
        assert_eq!(host.close(), Some(0));
        eventually("its server has stopped", || !sandbox.events("a", "count").into_iter().any(is_alive));
    }
    let mut named = open(bridge(&sandbox, &token, &["--server", "a", "--to", &served.address]), Era::Legacy);
    assert_eq!(text_of(&named.call("count", json!({}))), "1");
    sandbox.usher(&["token", "remove", "t"]).ok();
    eventually("the bridge has ended", || !is_alive(named.pid()));
}

#[test]
fn the_bridge_says_why_it_cannot_connect() {
    let sandbox = Sandbox::with([mock("a", &[])]);
    let token = sandbox.token("t", &[]);
    let served = sandbox.serve_http(&["--socket", "../s"]);
    let failure = |token, flags| Run::of(&mut bridge(&sandbox, token, flags)).failed();
    assert_has!(failure("", &[]), "set USHER_TOKEN");
    assert_has!(failure("usher_wrong", &[]), "not known");
    assert_has!(failure(&token, &["--server", "a"]), "no server named \"a\"");
    assert_has!(sandbox.usher(&["serve", "--socket", "../s"]).failed(), "another Usher serves there");
    usher_tests::processes::signal(served.pid(), usher_tests::processes::Signal::Kill);
    drop(served);
    assert_has!(failure(&token, &[]), "nothing answers", "usher serve --socket");
    let _again = sandbox.serve_http(&["--socket", "../s"]);
    Run::of(&mut bridge(&sandbox, &token, &[])).ok();
}
