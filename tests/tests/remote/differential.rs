//! `server-everything`, used directly and through Usher over each transport, must look the same.

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use usher_tests::processes::Owned;
use usher_tests::{Era, Host, Run, Sandbox, binary, eventually, tools};

const PREFIX: &str = "all_";
const DOCUMENT: &str = "demo://resource/static/document/architecture.md";

fn script() -> String {
    tools::node_modules().join("@modelcontextprotocol/server-everything/dist/index.js").display().to_string()
}

/// Whether this process is the one to do the work. The server and Usher must share a network, and it
/// must not be this machine's, so on Linux the test runs again in one of its own.
fn is_offline(test: &str) -> bool {
    if !cfg!(target_os = "linux") || std::env::var_os("USHER_TEST_OFFLINE").is_some() {
        return true;
    }
    let sandbox = Sandbox::new();
    let mut again = sandbox.offline_command(std::env::current_exe().unwrap());
    again.args(["--exact", test]).env("USHER_TEST_OFFLINE", "1").env("USHER_TEST_TOOLS", tools::folder());
    let report = Run::of(again.env("USHER_TEST_BINARIES", binary("usher").parent().unwrap())).ok();
    assert!(report.contains("1 passed"), "{report}");
    false
}

#[test]
fn no_transport_makes_a_difference() {
    if !is_offline("differential::no_transport_makes_a_difference") {
        return;
    }
    let sandbox = Sandbox::new();
    let mut direct = Host::spawn(sandbox.command("node").args([&script(), "stdio"]), Era::Legacy);
    direct.open();
    let expected = transcript(&mut direct, "");

    for (mode, path) in [("stdio", ""), ("streamableHttp", "mcp"), ("sse", "sse")] {
        let sandbox = Sandbox::new();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let _server = (mode != "stdio").then(|| {
            let server =
                Owned::spawn(sandbox.command("node").args([&script(), mode]).env("PORT", port.to_string()));
            eventually("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
            server
        });
        sandbox.set_servers([match mode {
            "stdio" => json!({"name": "all", "command": "node", "args": [script(), mode]}),
            _ => json!({"name": "all", "url": format!("http://127.0.0.1:{port}/{path}")}),
        }]);
        let found = transcript(&mut sandbox.serve_as(Era::Legacy, &["--mode", "direct"]), PREFIX);
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(found, expected, "over {mode}");
        }
    }
}

/// Everything that a host can do, and what came of it, with `prefix` taken off the names.
fn transcript(host: &mut Host, prefix: &str) -> Vec<String> {
    // The server adds the tools that depend on the client just after the handshake.
    eventually("all tools are listed", || host.tool_names().contains(&format!("{prefix}get-roots-list")));
    let mut lines = Vec::new();
    for (method, mut params) in requests() {
        for pointer in ["/name", "/ref/name"] {
            if let Some(Value::String(name)) = params.pointer_mut(pointer) {
                name.insert_str(0, prefix);
            }
        }
        host.questions.clear();
        let mut response = host.request(method, params.clone());
        response.as_object_mut().unwrap().remove("id");
        response.sort_all_objects();
        let questions = host.questions.iter().filter(|question| question["method"] != "roots/list");
        let progress = host.notifications.extract_if(.., |note| note["method"] == "notifications/progress");
        let aside: Vec<_> = questions
            .cloned()
            .chain(progress)
            .map(|message| json!([message["method"], message["params"]]))
            .collect();
        let line = format!("{method} {params} → {response} {}", json!(aside));
        lines.push(without_clock(&line.replace(&format!("\"name\":\"{PREFIX}"), "\"name\":\"")));
    }
    host.call(&format!("{prefix}toggle-subscriber-updates"), json!({}));
    lines.push(host.notification("notifications/resources/updated").to_string());
    host.call(&format!("{prefix}toggle-subscriber-updates"), json!({}));
    lines
}

/// Dynamic resources say when they were made.
fn without_clock(line: &str) -> String {
    let mut parts = line.split("created at ");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |line, part| line + &part[part.find('"').unwrap_or_default()..])
}

/// Left out: `get-env`, which describes the server's own process, and the tools that answer at random.
fn requests() -> Vec<(&'static str, Value)> {
    let tool = |name: &str, arguments: Value| {
        ("tools/call", json!({"name": name, "arguments": arguments, "_meta": {"progressToken": "progress"}}))
    };
    let prompt =
        |name: &str, arguments: Value| ("prompts/get", json!({"name": name, "arguments": arguments}));
    let read = |uri: &str| ("resources/read", json!({"uri": uri}));
    let complete = |reference: Value, name: &str, value: &str| {
        ("completion/complete", json!({"ref": reference, "argument": {"name": name, "value": value}}))
    };
    vec![
        ("tools/list", json!({})),
        ("prompts/list", json!({})),
        ("resources/list", json!({})),
        ("resources/templates/list", json!({})),
        ("logging/setLevel", json!({"level": "debug"})),
        ("ping", json!({})),
        tool("echo", json!({"message": "é 🔑 \"quoted\"\nand\u{2028}more"})),
        tool("echo", json!({"message": "x".repeat(90_000)})),
        tool("echo", json!({})),
        tool("get-sum", json!({"a": 0.1, "b": 1e21})),
        tool("get-tiny-image", json!({})),
        tool("get-annotated-message", json!({"messageType": "error", "includeImage": true})),
        tool("get-structured-content", json!({"location": "Chicago"})),
        tool("get-resource-links", json!({"count": 3})),
        tool("get-resource-reference", json!({"resourceType": "Text", "resourceId": 2})),
        tool("trigger-long-running-operation", json!({"duration": 0.2, "steps": 3})),
        tool("trigger-sampling-request", json!({"prompt": "Say hello"})),
        tool("trigger-elicitation-request", json!({})),
        tool("get-roots-list", json!({})),
        tool("gzip-file-as-resource", json!({"name": "a.gz", "data": "data:text/plain,hello"})),
        read("demo://resource/session/a.gz"),
        read(DOCUMENT),
        read("demo://resource/dynamic/text/7"),
        read("demo://resource/missing"),
        prompt("simple-prompt", json!({})),
        prompt("args-prompt", json!({"city": "Oslo"})),
        prompt("args-prompt", json!({})),
        prompt("resource-prompt", json!({"resourceType": "Text", "resourceId": "1"})),
        complete(json!({"type": "ref/prompt", "name": "completable-prompt"}), "department", "E"),
        complete(
            json!({"type": "ref/resource", "uri": "demo://resource/dynamic/text/{resourceId}"}),
            "resourceId",
            "1",
        ),
        ("resources/subscribe", json!({"uri": DOCUMENT})),
    ]
}
