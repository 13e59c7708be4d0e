use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::processes::is_alive;
use usher_tests::{Sandbox, WithHub, assert_has, eventually, mock};

#[test]
fn pairs_are_typed_by_the_tools_schema() {
    let sandbox = Sandbox::with([mock("a", &[])]);
    let sent = sandbox.usher(&["call", "a", "mirror", "text=007", "n=7", "more:={\"a\":1.10}"]).ok();
    assert_has!(sent, r#""arguments":{"text":"007","n":7,"more":{"a":1.10}}"#);
    assert_eq!(sandbox.events("a", "start").len(), 1);
    assert_eq!(sandbox.usher(&["call", "a", "echo", r#"{"text":"a=b"}"#]).ok(), "a=b\n");
    assert_has!(sandbox.usher(&["call", "a", "count", "n=many"]).failed(), "n takes integer");
    assert_has!(sandbox.usher(&["call", "a", "count", "text=a", "b"]).failed(), "\"b\" is not an argument");
    assert_has!(sandbox.usher(&["call", "b", "count", "text=a"]).failed(), "No server here is named \"b\"");
    assert!(sandbox.events("a", "count").is_empty());
}

#[test]
fn select_reads_the_whole_result_and_loses_none() {
    let sandbox = Sandbox::with([with(mock("a", &[]), json!({"resultBudgetTokens": 200}))]);
    let select = |tool, argument, filter| sandbox.usher(&["call", "a", tool, argument, "--select", filter]);
    assert_eq!(select("lines", "n=5000", r#"split("\n")[4998:5000][]"#).ok(), "line 4998\nline 4999\n");
    assert_eq!(select("echo", r#"text=[{"id":1.10},{"id":"b"}]"#, ".[].id # each").ok(), "1.10\nb\n");
    assert_has!(select("count", "n=1", ".[").failed(), "was not called");
    assert!(sandbox.events("a", "count").is_empty());
    assert_has!(select("echo", "text=precious", ".a.b").failed(), "the tool ran", "precious");
    assert_has!(select("fail", "text=broken", "length").failed(), "broken");
}

#[test]
fn a_warm_server_serves_later_calls_under_the_rules_of_their_time() {
    let sandbox = WithHub(Sandbox::with([mock("a", &[])]));
    let count = |flags: &[&str]| sandbox.usher(&[&["call", "a", "count"], flags].concat());
    assert_eq!(count(&["--warm"]).ok(), "1\n");
    // The hub looks at the catalog every second, and must not take this server for one that is no longer shared.
    std::thread::sleep(std::time::Duration::from_millis(2200));
    assert_eq!([count(&["--warm"]).ok(), count(&[]).ok(), count(&["--warm"]).ok()], ["2\n", "1\n", "3\n"]);
    sandbox.usher(&["deny", "a", "count"]).ok();
    assert_has!(count(&["--warm"]).failed(), "not allowed");
    sandbox.usher(&["disable", "a"]).ok();
    eventually("it has stopped", || !sandbox.events("a", "count").into_iter().any(is_alive));
}

#[test]
fn a_warm_server_stops_by_itself() {
    let sandbox = WithHub(Sandbox::with([mock("a", &[])]));
    assert_eq!(
        sandbox.usher(&["call", "a", "count", "--warm=1", "--json"]).json()["content"][0]["text"],
        json!("1")
    );
    eventually("it and the hub have stopped", || {
        !is_alive(sandbox.events("a", "count")[0]) && sandbox.hub().is_none()
    });
}

#[test]
fn a_refusal_speaks_to_the_person_at_the_shell() {
    let sandbox = Sandbox::with([
        with(mock("a", &[]), json!({"deny": ["count"], "ask": ["echo"]})),
        with(mock("off", &[]), json!({"enabled": false})),
        with(mock("keyless", &[]), json!({"env": {"KEY": "${secret:door}"}})),
        mock("resting", &[]),
    ]);
    sandbox.usher(&["pause", "resting"]).ok();
    for (server, tool, words) in [
        ("a", "count", "your rule `deny: count`"),
        ("a", "echo", "no way to ask you"),
        ("a", "qqqqqqqq", "`usher list a` shows its tools"),
        ("qqqqqqqq", "echo", "`usher list` shows the names"),
        ("off", "echo", "switched off"),
        ("keyless", "echo", "Run `usher secret set door`"),
        ("resting", "echo", "`usher resume`"),
    ] {
        let said = sandbox.usher(&["call", server, tool]).failed();
        assert_has!(said, words);
        assert!(
            !["he user", "capabilit", "discover_tools"].iter().any(|agents| said.contains(agents)),
            "{said}"
        );
    }
}

#[test]
fn a_server_that_was_given_a_folder_is_not_offered_the_shells() {
    let sandbox =
        Sandbox::with([mock("files", &["--early-roots", "${HOME}"]), mock("any", &["--early-roots"])]);
    let roots =
        |words: &[&str]| sandbox.usher(&[&["call", "--select", ".roots | length"], words].concat()).ok();
    assert_eq!(roots(&["files", "whoami"]), "0\n");
    assert_eq!(roots(&["any", "whoami"]), "1\n");
    assert_eq!(roots(&["files", "whoami", "--host", "claude-code"]), "1\n");
}

#[test]
fn a_projects_server_is_found_by_its_name_alone() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": usher_tests::binary("mock-server")});
    sandbox.write("project/.mcp.json", json!({"mcpServers": {"lint": entry}}).to_string());
    sandbox.usher(&["init", "--yes"]).ok();
    let shared = sandbox.read("project/orchestrator.config.json");
    assert_eq!(sandbox.usher(&["call", "lint", "echo", "text=found"]).ok(), "found\n");
    sandbox.usher(&["deny", "lint", "echo"]).ok();
    assert_has!(sandbox.usher(&["call", "lint", "echo"]).failed(), "not allowed");
    assert_has!(sandbox.usher(&["list", "lint"]).ok(), "deny: echo");
    assert_eq!(sandbox.usher(&["confine", "lint", "--json"]).json()["isConfined"], false);
    assert_eq!(sandbox.read("project/orchestrator.config.json"), shared);
}
