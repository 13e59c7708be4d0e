//! A named server beside a direct connection to the same server: one script, and the same answers.

use serde_json::{Value, json};
use usher_tests::{Era, Host, Sandbox, binary, mock, mocks};

type Script = Vec<(&'static str, Value)>;

fn call(tool: &str, arguments: Value) -> (&'static str, Value) {
    ("tools/call", json!({"name": tool, "arguments": arguments}))
}

/// All that a host learns from the handshake and from `script`.
fn transcript(mut host: Host, script: &Script) -> Vec<Value> {
    host.capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}, "example/mock": {}});
    host.open();
    let mut hello = host.hello.clone();
    let info =
        hello.get("serverInfo").unwrap_or(&hello["_meta"]["io.modelcontextprotocol/serverInfo"]).clone();
    // Usher can always announce a change.
    for list in ["tools", "prompts", "resources"] {
        hello["capabilities"]
            .get_mut(list)
            .and_then(Value::as_object_mut)
            .map(|list| list.remove("listChanged"));
    }
    let mut seen = vec![info, hello["capabilities"].take(), hello["instructions"].take()];
    for (method, params) in script {
        let mut response = host.request(method, params.clone());
        if let Some(list) = response["result"].as_object_mut().filter(|_| method.ends_with("/list")) {
            list.retain(|key, _| !["_meta", "ttlMs", "cacheScope"].contains(&key.as_str()));
        }
        seen.push(json!([method, response["result"], response["error"]["code"]]));
    }
    // The reference server asks for roots on a timer, so only questions that the script draws count.
    if script.iter().any(|(_, params)| params["name"] == "ask") {
        seen.extend(host.questions.iter().map(|question| json!([question["method"], question["params"]])));
    }
    seen
}

/// With a cold cache, and then with the cache that the first session left.
fn assert_same(sandbox: &Sandbox, era: Era, direct: &mut std::process::Command, script: &Script) {
    let expected = transcript(Host::spawn(direct, era), script);
    for cache in ["cold", "warm"] {
        let mut relay = sandbox.offline_command(binary("usher"));
        let seen = transcript(Host::spawn(relay.args(["serve", "--server", "probe"]), era), script);
        for (seen, expected) in seen.iter().zip(&expected) {
            assert_eq!(seen, expected, "{era:?}, with a {cache} cache");
        }
        assert_eq!(seen.len(), expected.len());
    }
}

fn lists() -> Script {
    ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]
        .map(|list| (list, json!({})))
        .into()
}

fn assert_same_as_mock(era: Era, flags: &[&str], script: &Script) {
    let flags = [flags, if era == Era::Modern { &["--modern"] } else { &[] }].concat();
    let sandbox = Sandbox::with([mock("probe", &flags)]);
    assert_same(&sandbox, era, sandbox.command(binary("mock-server")).args(&flags), script);
}

#[test]
fn every_feature_is_as_on_a_direct_connection() {
    for era in [Era::Legacy, Era::Modern] {
        let prompt = json!({"type": "ref/prompt", "name": "greet"});
        let mut script = lists();
        script.extend([
            call("echo", json!({"text": "hello"})),
            call("fail", json!({"text": "a required thing is missing", "n": 1})),
            call("reject", json!({"text": "no", "n": -32602})),
            call("Echo", json!({})),
            call("count", json!({})),
            call("count", json!({})),
            call("ask", json!({"text": "elicitation/create sampling/createMessage roots/list"})),
            ("tools/call", json!({"name": "research", "task": {}})),
            ("tasks/get", json!({"taskId": "1"})),
            ("tasks/cancel", json!({"taskId": "2"})),
            ("prompts/get", json!({"name": "greet", "arguments": {"who": "Ada"}})),
            ("completion/complete", json!({"ref": prompt, "argument": {"name": "who", "value": ""}})),
            ("resources/read", json!({"uri": "ui://mock/page"})),
            ("mock/extension", json!({"given": [1, 2]})),
            ("mock/unknown", json!({})),
        ]);
        if era == Era::Legacy {
            script.extend([
                ("tasks/list", json!({})),
                ("tasks/result", json!({"taskId": "1"})),
                ("resources/read", json!({"uri": "mock://missing"})),
                ("resources/subscribe", json!({"uri": "mock://shared"})),
            ]);
        }
        assert_same_as_mock(era, &["--features", "x", "--instructions", "  Read this first.\n"], &script);
    }
}

#[test]
fn flawed_schemas_and_odd_names_are_not_repaired() {
    let sandbox = Sandbox::new();
    let tools = json!([
        {"name": "a.b/c", "inputSchema": {"properties": {"list": {"type": "array"}}}, "futureField": 1},
        {"name": "x".repeat(120), "inputSchema": {"oneOf": [{"type": "object"}, {"$ref": "#/nowhere"}]}},
        {"name": "route", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}},
        {"name": "page_only", "inputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": ["app"]}}},
    ]);
    let server = mocks::listing(&sandbox, "probe", tools);
    let manifest = server["args"][3].as_str().unwrap();
    let mut script = vec![("tools/list", json!({})), ("prompts/get", json!({"name": "greet"}))];
    script.extend(["a.b/c", "route", "page_only"].map(|tool| call(tool, json!({}))));
    for era in [Era::Legacy, Era::Modern] {
        assert_same_as_mock(era, &["--manifest", manifest], &script);
    }
}

#[test]
fn the_reference_servers_are_as_on_a_direct_connection() {
    let times = json!({"source_timezone": "UTC", "time": "noon", "target_timezone": "UTC"});
    let everything = [
        call("get-sum", json!({"a": 40, "b": 2})),
        call("get-sum", json!({"a": "forty"})),
        call("get-structured-content", json!({"location": "Chicago"})),
        ("prompts/get", json!({"name": "simple-prompt"})),
    ];
    for (command, script) in [
        ("mcp-server-everything", [lists(), everything.into()].concat()),
        ("mcp-server-time", vec![("tools/list", json!({})), call("convert_time", times)]),
    ] {
        let sandbox = Sandbox::with([json!({"name": "probe", "command": command})]);
        assert_same(&sandbox, Era::Legacy, &mut sandbox.offline_command(command), &script);
    }
}
