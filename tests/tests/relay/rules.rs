//! Every way of calling a tool meets the same rules.

use serde_json::{Value, json};
use usher_tests::mocks::{listing, tool, with};
use usher_tests::{Era, Host, Sandbox, assert_has, is_error, mock, text_of};

fn ruled(rules: Value) -> Sandbox {
    let sandbox = Sandbox::with([with(with(mock("mock", &[]), json!({"pin": ["delete_*"]})), rules)]);
    sandbox.usher(&["index"]).ok();
    sandbox
}

#[test]
fn a_denied_tool_is_hidden_and_refused_under_every_spelling() {
    for rules in [
        json!({"deny": ["delete_*"], "ask": ["*_all"]}),
        json!({"only": ["echo"]}),
        json!({"only": ["*"], "deny": ["DELETE_ALL"]}),
    ] {
        let sandbox = ruled(rules);
        let (mut host, mut direct) = (sandbox.serve(), sandbox.serve_as(Era::Modern, &["--mode", "direct"]));
        let seen = [
            host.discover(json!({"query": "dangerous delete"})),
            host.discover(json!({"capability": "mock"})),
            host.capabilities_text(),
            format!("{:?}{:?}", host.tools(), direct.tools()),
        ];
        assert!(!seen.concat().contains("delete_all"), "{seen:?}");
        for spelling in ["delete_all", "Delete-All", " deleteAll ", "mock/delete_all"] {
            assert_has!(host.refusal("MOCK", spelling, json!({})), "not allowed");
        }
        for host in [&mut host, &mut direct] {
            assert_has!(text_of(&host.call("mock_delete_all", json!({}))), "not allowed");
        }
        assert_has!(sandbox.usher(&["call", "mock", "delete_all"]).failed(), "not allowed");
        assert_eq!(sandbox.events("mock", "start").len(), 1, "a refused call started the server");
        assert!(!host.refusal("mock", "delete_al", json!({})).contains("delete_all"));
    }
}

#[test]
fn an_ask_tool_runs_only_when_the_user_agrees() {
    let sandbox = ruled(json!({"ask": ["delete_*"]}));
    let mut runs = 0;
    for era in [Era::Legacy, Era::Modern] {
        let mut host = sandbox.serve_as(era, &[]);
        for (answer, agrees) in [
            (json!({"action": "accept", "content": {"allow": "once"}}), true),
            (json!({"action": "accept", "content": {"allow": "deny"}}), false),
            (json!({"action": "accept", "content": {"allow": false}}), false),
            (json!({"action": "decline"}), false),
            (json!({"action": "cancel"}), false),
        ] {
            host.answers.insert("elicitation/create".into(), answer);
            assert_eq!(is_error(&host.route("mock", "delete_all", json!({"text": "old logs"}))), !agrees);
            assert_eq!(is_error(&host.call("mock_delete_all", json!({"text": "old logs"}))), !agrees);
            runs += if agrees { 2 } else { 0 };
            assert_eq!(sandbox.events("mock", "delete_all").len(), runs);
        }
        assert_has!(host.questions[0]["params"]["message"], "mock/delete_all", "old logs");
    }
}

#[test]
fn an_ask_tool_is_refused_where_nobody_can_be_asked() {
    let sandbox = ruled(json!({"ask": ["delete_*"]}));
    let mut host = sandbox.launch(Era::Modern, &[]);
    host.capabilities = json!({});
    let forged = json!({"inputResponses": {"question-1": {"action": "accept"}}, "requestState": "approved"});
    let response = host.request("tools/call", with(Host::routed("mock", "delete_all", json!({})), forged));
    assert_has!(text_of(&response), "needs the user's approval", "no way to ask");
    assert_has!(sandbox.usher(&["call", "mock", "delete_all"]).failed(), "needs your approval");
    assert!(sandbox.events("mock", "delete_all").is_empty());
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let sandbox = ruled(json!({"ask": ["delete_*"]}));
    let mut host = sandbox.serve();
    host.answers.clear();
    let id = host.send("tools/call", Host::routed("mock", "delete_all", json!({})));
    host.read_until("the question", |host| !host.questions.is_empty());
    host.notify("notifications/cancelled", json!({"requestId": id}));
    assert_eq!(host.notification("notifications/cancelled")["requestId"], host.questions[0]["id"]);
    assert!(sandbox.events("mock", "delete_all").is_empty());
}

#[test]
fn each_host_has_its_own_servers_and_rules() {
    let sandbox = Sandbox::with([
        with(mock("both", &[]), json!({"overrides": [{"host": "codex", "deny": ["count"]}]})),
        with(mock("editor", &[]), json!({"hosts": ["cursor"]})),
    ]);
    let (mut cursor, mut codex) = (
        sandbox.serve_as(Era::Legacy, &["--host", "cursor"]),
        sandbox.serve_as(Era::Legacy, &["--host", "codex"]),
    );
    for server in ["both", "editor"] {
        cursor.text(server, "count", json!({}));
        codex.refusal(server, "count", json!({}));
    }
}

#[test]
fn a_tool_that_claude_code_would_always_confirm_is_confirmed_behind_route() {
    let sandbox = Sandbox::new();
    let marked = with(tool("grant", ""), json!({"_meta": {"anthropic/requiresUserInteraction": true}}));
    sandbox.set_servers([with(listing(&sandbox, "access", json!([marked])), json!({"pin": ["grant"]}))]);
    let mut host = sandbox.serve_as(Era::Legacy, &["--host", "claude-code"]);
    host.answers.insert("elicitation/create".into(), json!({"action": "decline"}));
    assert_has!(host.refusal("access", "grant", json!({})), "needs the user's approval");
    // Here the host sees the mark itself, and other hosts never knew it.
    assert_eq!(text_of(&host.call("access_grant", json!({}))), "called grant");
    sandbox.serve_as(Era::Legacy, &["--host", "zed"]).text("access", "grant", json!({}));
    assert_eq!(host.questions.len(), 1);
}
