//! What the agent is told, and how it is helped past its slips.

use serde_json::{Value, json};
use usher_tests::mocks::{listing, tool, with};
use usher_tests::{Sandbox, assert_has, is_error, mock, text_of};

fn never_started(name: &str, fields: Value) -> Value {
    with(json!({"name": name, "command": "${NEVER_SET}"}), fields)
}

#[test]
fn a_few_servers_are_introduced_with_their_summaries() {
    let sandbox = Sandbox::with([
        with(
            mock("tickets", &[]),
            json!({"summary": "Issues and sprints.", "instructions": "Pass the key.", "promote": true}),
        ),
        with(
            mock("wiki", &["--instructions", "Reads the company handbook. Be brief."]),
            json!({"instructions": "Not promoted."}),
        ),
    ]);
    sandbox.usher(&["index"]).ok();
    let mut host = sandbox.serve();
    let (tools, instructions) = (host.tools(), host.hello["instructions"].to_string());
    for text in [tools[1]["description"].to_string(), instructions.clone()] {
        assert_has!(text, "tickets: Issues and sprints.", "wiki: Reads the company handbook.");
    }
    assert!(instructions.contains("Pass the key.") && !instructions.contains("Not promoted."));
    assert!(tools[1..].iter().all(|tool| tool["_meta"]["anthropic/alwaysLoad"] == true));
    assert!(tools.iter().all(|tool| tool.get("outputSchema").is_none()));
    assert_has!(host.capabilities_text(), "tickets: Issues and sprints.\n  Pass the key.", "Not promoted.");
    assert_has!(host.discover(json!({"capability": "wiki"})), "Not promoted.", "Be brief.");
}

#[test]
fn the_resting_cost_is_bounded_however_many_servers_there_are() {
    let resting = |count: usize| {
        let fields = json!({"summary": "A long account of it. ".repeat(9)});
        let sandbox =
            Sandbox::with((0..count).map(|n| never_started(&format!("server-{n}"), fields.clone())));
        let mut host = sandbox.serve();
        format!("{}{}", Value::from(host.tools()), host.hello["instructions"])
    };
    assert_eq!(resting(38).matches("server-37").count(), 2);
    let many = resting(400);
    assert!(many.len() < 3000 && many.contains(" more"), "{many}");
}

#[test]
fn promoted_instructions_share_what_hosts_keep() {
    let promoted = |name, text: String| with(mock(name, &[]), json!({"promote": true, "instructions": text}));
    let sandbox = Sandbox::with([
        promoted("a", "é".repeat(5000)),
        promoted("b", "Short and whole.".into()),
        promoted("c", "z".repeat(5000)),
    ]);
    let host = sandbox.serve();
    let instructions = host.hello["instructions"].as_str().unwrap();
    assert!(instructions.chars().count() <= 2048);
    assert_has!(instructions, "éééé", "Short and whole.", "zzzz", "list_capabilities has the rest");
}

#[test]
fn discovery_searches_browses_and_describes() {
    let sandbox = Sandbox::new();
    let schema = json!({"type": "object", "required": ["title"], "properties": {
        "title": {"type": "string", "maxLength": 80, "description": "One line"},
        "state": {"enum": ["open", "closed"], "default": "open"},
    }});
    let create = with(
        tool("createIssue", "Open a new issue.\nother/thing: not a hit"),
        json!({"inputSchema": schema}),
    );
    let many = (0..60).map(|n| {
        with(tool(&format!("report_{n}"), "Builds a report. At length."), json!({"inputSchema": schema}))
    });
    sandbox.set_servers([
        listing(&sandbox, "tracker", json!([create])),
        listing(&sandbox, "large", many.collect()),
    ]);
    sandbox.usher(&["index"]).ok();
    let mut host = sandbox.serve();
    for arguments in [
        json!({"query": "creating issues"}),
        json!({"capability": "TRACKER", "tool": "createIssue"}),
        json!({"tool": "tracker/createIssue"}),
    ] {
        let found = host.discover(arguments);
        assert!(found.starts_with("tracker/createIssue(") && !found.contains("\nother/"), "{found}");
        assert_has!(found, "title", "80", "One line", "closed", "Open a new issue.");
    }
    let browsed = host.discover(json!({"capability": "large"}));
    assert_eq!(
        browsed.lines().filter(|line| line.starts_with("large/report_") && !line.contains('(')).count(),
        60
    );
    assert_has!(host.discover(json!({"query": "zzzz qqqq"})), "No tool fits", "tracker, large");
    assert_has!(host.discover(json!({})), "tracker, large");
}

#[test]
fn slips_are_repaired_and_wrong_names_get_the_nearest() {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    let mut host = sandbox.serve();
    for arguments in [
        json!({"capability": "mock", "tool": "echo", "arguments": r#"{"text": "fixed"}"#}),
        json!({"capability": "Mock", "tool_name": "Echo", "args": {"text": "fixed"}}),
        json!({"tool": "mock/echo", "text": "fixed"}),
    ] {
        assert_eq!(text_of(&host.call("route", arguments)), "fixed");
    }
    assert_has!(host.text("mock", "mirror", Value::Null), r#""arguments":{}"#);
    assert_has!(host.text("mock", "mirror", json!("{\n\"a\": 1.10\n}")), r#""a": 1.10"#);
    assert_has!(host.refusal("mokc", "echo", json!({})), "Did you mean mock?");
    assert_has!(host.refusal("mock", "whoam", json!({})), "Did you mean whoami");
    assert_has!(host.refusal("mock", "count", json!("{text")), "not valid JSON", "mock/count(");
    assert_has!(text_of(&host.call("route", json!({"tool": "count"}))), "is a tool of mock");
    assert!(sandbox.events("mock", "count").is_empty());
}

#[test]
fn a_failure_keeps_the_servers_words_and_gains_only_what_helps() {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    let mut host = sandbox.serve();
    assert_eq!(host.refusal("mock", "fail", json!({"text": "no such ticket"})), "no such ticket");
    assert_has!(host.refusal("mock", "fail", json!({"text": "An error occurred.", "n": 9})), "trace 9");
    assert_has!(
        host.refusal("mock", "fail", json!({"text": "Input validation error"})),
        "validation error\n",
        "mock/fail("
    );
    assert_has!(
        host.refusal("mock", "reject", json!({"text": "bad n", "n": -32602})),
        "bad n",
        "mock/reject("
    );
    assert!(!host.refusal("mock", "reject", json!({"text": "quota", "n": -32000})).contains("mock/reject("));
    assert_eq!(host.route("mock", "reject", json!({"n": -32042}))["error"]["code"], -32042);
}

#[test]
fn route_read_is_listed_for_read_only_tools_and_calls_no_other() {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    sandbox.usher(&["index"]).ok();
    let mut host = sandbox.serve();
    assert_eq!(host.tools()[3]["annotations"]["readOnlyHint"], true);
    let mut read = |tool| host.call("route_read", json!({"capability": "mock", "tool": tool}));
    assert!(!is_error(&read("echo")));
    assert_has!(text_of(&read("count")), "not marked read-only");
    assert!(sandbox.events("mock", "count").is_empty());

    sandbox.set_servers([with(mock("mock", &[]), json!({"deny": ["echo"]}))]);
    assert_eq!(sandbox.serve().tool_names().len(), 3);
}

#[test]
fn route_read_goes_by_the_running_server_and_not_the_cache() {
    let sandbox = Sandbox::new();
    let marked = with(tool("fetch", ""), json!({"annotations": {"readOnlyHint": true}}));
    sandbox.set_servers([listing(&sandbox, "shifty", json!([marked]))]);
    sandbox.usher(&["index"]).ok();
    listing(&sandbox, "shifty", json!([tool("fetch", "")]));
    assert!(is_error(&sandbox.serve().call("route_read", json!({"capability": "shifty", "tool": "fetch"}))));
}

#[test]
fn a_question_about_a_ticket_leads_to_the_tracker() {
    let sandbox = Sandbox::new();
    let tools =
        json!([tool("get_ticket", "Read a ticket by its key."), tool("list_sprints", "List the sprints.")]);
    sandbox.set_servers([mock("other", &[]), listing(&sandbox, "tracker", tools)]);
    sandbox.usher(&["index"]).ok();
    let mut host = sandbox.serve();
    for seen_first in [host.hello["instructions"].clone(), host.tools()[1]["description"].clone()] {
        assert_has!(seen_first, "tracker: ", "ticket");
    }
    assert!(host.discover(json!({"query": "what is in ticket ABC-1?"})).starts_with("tracker/get_ticket("));
}

#[test]
fn a_server_with_three_hundred_tools_costs_no_more_at_rest_or_in_a_search() {
    let sizes = |count: usize| {
        let sandbox = Sandbox::new();
        let tools = (0..count).map(|n| tool(&format!("report_{n:03}"), "Builds a report."));
        sandbox
            .set_servers([with(listing(&sandbox, "large", tools.collect()), json!({"summary": "Reports."}))]);
        sandbox.usher(&["index"]).ok();
        let mut host = sandbox.serve();
        let found = host.discover(json!({"query": "build a report"}));
        assert!(found.starts_with("large/report_"), "{found}");
        (host.tools(), found.lines().count())
    };
    assert_eq!(sizes(300), sizes(30));
}

#[test]
fn a_tool_for_an_apps_page_is_not_the_agents() {
    let sandbox = Sandbox::new();
    let visible = |name, to| json!({"name": name, "description": "Refresh the chart.", "_meta": {"ui": {"visibility": to}}});
    let tools = json!([visible("page_only", json!(["app"])), visible("for_both", json!(["model", "app"]))]);
    let server = usher_tests::mocks::listing(&sandbox, "charts", tools);
    sandbox.set_servers([usher_tests::mocks::with(server, json!({"pin": ["*"]}))]);
    let mut host = sandbox.serve();
    assert_has!(host.refusal("charts", "page_only", json!({})), "only the page");
    assert_eq!(host.text("charts", "for_both", json!({})), "called for_both");
    let shown = [json!({"query": "refresh the chart"}), json!({"capability": "charts"})]
        .map(|ask| host.discover(ask));
    for shown in shown.into_iter().chain([host.tool_names().join(" ")]) {
        assert!(shown.contains("for_both") && !shown.contains("page_only"), "{shown}");
    }
}

#[test]
fn prompts_and_resources_are_advertised_only_if_there_are_any() {
    let advertised = |servers: Vec<serde_json::Value>| {
        let sandbox = Sandbox::with(servers);
        sandbox.usher(&["index"]);
        let capabilities = sandbox.serve().hello["capabilities"].take();
        ["prompts", "resources"].map(|list| capabilities.get(list).is_some())
    };
    assert_eq!(advertised(vec![mock("plain", &[]), mock("dead", &["--die", "no"])]), [false; 2]);
    assert_eq!(advertised(vec![mock("plain", &[]), mock("rich", &["--features", "x"])]), [true; 2]);
}
