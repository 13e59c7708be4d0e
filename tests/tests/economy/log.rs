//! `usher log`: every call, and each failure with its cause and its fix.

use serde_json::{Value, json};
use usher_tests::mocks::with;
use usher_tests::{Era, Run, Sandbox, assert_has, binary, mock};

const TOKEN: &str = concat!("ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");

/// Oldest first.
fn log(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    let records = sandbox.usher(&[&["log", "--json"], flags].concat()).json();
    records.as_array().unwrap().iter().rev().cloned().collect()
}

/// Each record as `server/tool cause`.
fn causes(sandbox: &Sandbox) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let line = |it: &Value| {
        format!("{}/{} {}", word(&it["server"]), word(&it["tool"]), word(&it["problem"]["cause"]))
    };
    log(sandbox, &[]).iter().map(line).collect()
}

fn stored(sandbox: &Sandbox) -> String {
    String::from_utf8_lossy(&std::fs::read(sandbox.usher_home().join("ledger.db")).unwrap()).into_owned()
}

#[test]
fn each_failure_has_its_cause_and_its_fix() {
    let sandbox = Sandbox::with([
        with(mock("probe", &[]), json!({"deny": ["delete_all"]})),
        with(mock("slow", &[]), json!({"callTimeoutSeconds": 0.2})),
        with(mock("locked-out", &[]), json!({"env": {"KEY": "${secret:api-key}"}})),
        with(mock("off", &[]), json!({"enabled": false})),
        mock("resting", &[]),
        json!({"name": "absent", "command": "no-such-program"}),
    ]);
    sandbox.usher(&["pause", "resting"]).ok();
    assert_has!(sandbox.usher(&["log"]).ok(), "No agent has called");
    let mut host = sandbox.serve_as(Era::Legacy, &["--host", "zed"]);
    let expected = [
        "probe/echo -",
        "probe/fail serverError",
        "probe/reject serverError",
        "probe/delete_all rule",
        "probe/ecko unknownTool",
        "probe/crash exit",
        "slow/stall timeout",
        "locked-out/echo secret",
        "off/echo off",
        "resting/echo paused",
        "absent/echo setup",
        "prob/echo unknownServer",
    ];
    for line in expected {
        let (server, tool) = line.split_once(' ').unwrap().0.split_once('/').unwrap();
        host.route(server, tool, json!({"text": format!("words of {tool}"), "n": 7}));
    }
    host.close();
    assert_eq!(causes(&sandbox), expected);
    assert_eq!(log(&sandbox, &["--failed"]).len(), expected.len() - 1);

    let shown = sandbox.usher(&["log", "--failed"]).ok();
    assert_has!(
        shown,
        "Error      words of fail",
        "Stderr     trace 7: words of fail",
        "words of reject (code 7)"
    );
    assert_has!(
        shown,
        "Your rule `deny: delete_all`",
        "Did the agent mean echo?",
        "Did the agent mean probe?"
    );
    assert_has!(shown, "3).", "Stderr     words of crash", "The call may have run", "no-such-program");
    assert_has!(shown, "usher secret set api-key", "usher enable off --host zed", "usher resume resting");
    assert!(!shown.contains("the user") && !stored(&sandbox).contains("words of echo"), "{shown}");

    // A fix works as it is printed.
    let timeout = &log(&sandbox, &["slow"])[0]["advice"]["command"];
    let words: Vec<_> = timeout.as_str().unwrap().split(' ').skip(1).chain(["--yes"]).collect();
    assert_has!(sandbox.usher(&words).ok(), "\"callTimeoutSeconds\":", "Changed slow");
}

#[test]
fn a_call_that_reaches_no_server_is_listed_once_in_every_mode() {
    let sandbox = Sandbox::with([mock("probe", &[]), with(mock("off", &[]), json!({"enabled": false}))]);
    let mut meta = sandbox.serve();
    meta.call("route", json!({"tool": "echo"}));
    meta.call("route", json!({"capability": "probe", "tool": "echo", "arguments": 5}));
    meta.call("route_read", json!({"capability": "probe", "tool": "delete_all"}));
    meta.call("nonsense", json!({}));
    meta.close();
    let mut direct = sandbox.serve_as(Era::Legacy, &["--mode", "direct"]);
    for tool in ["off_echo", "probe_ecko"] {
        direct.call(tool, json!({}));
    }
    direct.close();
    for (server, tool) in [("probe", "ecko"), ("off", "echo")] {
        let mut named = sandbox.serve_as(Era::Legacy, &["--server", server]);
        named.call(tool, json!({}));
        named.close();
    }
    let expected = [
        "-/echo misaddressed",
        "probe/echo misaddressed",
        "probe/delete_all misaddressed",
        "-/nonsense misaddressed",
        "off/echo off",
        "probe/ecko unknownTool",
        "probe/ecko unknownTool",
        "off/echo off",
    ];
    assert_eq!(causes(&sandbox), expected);
    let stats = sandbox.usher(&["stats", "--json"]).json();
    assert_eq!((&stats["total"]["refused"], &stats["servers"]), (&json!(8), &json!([])));
}

#[test]
fn arguments_are_recorded_only_on_request_and_without_credentials() {
    let keyed = with(mock("probe", &[]), json!({"env": {"KEY": "${secret:key}"}}));
    let sandbox = Sandbox::with([keyed, mock("other", &[])]);
    let value = std::fs::File::open(sandbox.write("secret", "plain-looking-words")).unwrap();
    Run::of(sandbox.command(binary("usher")).args(["secret", "set", "key"]).stdin(value)).ok();
    sandbox.usher(&["edit", "probe", "--set", "recordArguments=true", "--yes"]).ok();
    let mut host = sandbox.serve();
    host.route("probe", "echo", json!({"text": "visible, plain-looking-words", "password": "hunter22"}));
    host.route("other", "echo", json!({"text": "unrecorded"}));
    host.route("other", "fail", json!({"text": format!("bad {TOKEN} {}", "and more ".repeat(100_000))}));
    host.close();

    let records = log(&sandbox, &[]);
    assert_eq!(records[0]["arguments"], r#"{"text":"visible, [redacted]","password":"[redacted]"}"#);
    assert_eq!([&records[1]["arguments"], &records[2]["arguments"]], [&Value::Null; 2]);
    let error = records[2]["problem"]["error"].as_str().unwrap();
    assert!(error.starts_with("bad [redacted] and more") && error.len() < 2100, "{error}");
    assert!(
        ["plain-looking", "hunter22", "unrecorded", TOKEN]
            .iter()
            .all(|text| !stored(&sandbox).contains(text))
    );

    sandbox.usher(&["log", "--forget"]).ok();
    assert!(["visible", "and more"].iter().all(|text| !stored(&sandbox).contains(text)));
    assert_eq!(causes(&sandbox)[2], "other/fail serverError");
}

#[test]
fn only_the_user_can_have_a_projects_server_recorded() {
    let sandbox = Sandbox::new();
    let server = with(mock("probe", &[]), json!({"recordArguments": true}));
    sandbox.write("project/orchestrator.config.json", json!({"capabilities": [server]}).to_string());
    let project = ["--project-config", "orchestrator.config.json"];
    sandbox.usher(&[&["review", "--yes"], &project[..]].concat()).ok();
    for own in [vec![], vec![json!({"name": "probe", "recordArguments": true})]] {
        sandbox.set_servers(own);
        let mut host = sandbox.serve_as(Era::Legacy, &project);
        assert_eq!(host.text("probe", "echo", json!({"text": "a"})), "a");
        host.close();
    }
    let arguments: Vec<_> = log(&sandbox, &[]).iter().map(|record| record["arguments"].clone()).collect();
    assert_eq!(arguments, [Value::Null, json!(r#"{"text":"a"}"#)]);
}

#[test]
fn it_is_filtered_by_time_host_and_server_and_follows_a_rename() {
    let sandbox = Sandbox::with([mock("probe", &[]), mock("other", &[])]);
    for (name, server) in [("zed", "probe"), ("cline", "other")] {
        let mut host = sandbox.serve_as(Era::Legacy, &["--host", name]);
        host.tools();
        host.route(server, "echo", json!({}));
        host.close();
    }
    sandbox.usher(&["rename", "probe", "renamed", "--yes"]).ok();
    let servers =
        |flags: &[&str]| Value::from_iter(log(&sandbox, flags).iter().map(|it| it["server"].clone()));
    assert_eq!(servers(&["--since", "1h"]), json!(["renamed", "other"]));
    assert_eq!(servers(&["--since", "2999-01-01"]), json!([]));
    assert_eq!(servers(&["Renamed"]), json!(["renamed"]));
    assert_eq!([servers(&["--host", "cline"]), servers(&["-n", "1"])], [json!(["other"]), json!(["other"])]);
    assert_has!(sandbox.usher(&["log", "--since", "soon"]).failed(), "30m, 2h or 3d");
    assert_has!(sandbox.usher(&["log", "--project", "."]).failed(), "does not take --project");
    assert_has!(sandbox.usher(&["stats", "--json"]).json()["servers"], "renamed");
}

#[test]
fn a_missing_program_is_a_problem_before_any_start() {
    let gone = json!({"name": "gone", "command": "no-such-program", "env": {"KEY": "${secret:key}"}});
    let relative = json!({"name": "relative", "command": "./only/in/a/project"});
    let sandbox = Sandbox::with([gone, relative, mock("probe", &[])]);
    let listed = sandbox.usher(&["list", "--json"]).json();
    assert_eq!([0, 1, 2].map(|at| listed[at]["state"].as_str().unwrap()), ["failing", "asleep", "asleep"]);
    assert_has!(listed[0]["problem"], "was not found", "Install it");
}
