//! The reference servers behind the relay, driven by the official SDKs' clients.

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};
use usher_tests::{Run, Sandbox, assert_has, binary, tools};

/// A sandbox with the five servers, and steps of the form `[meta-tool, arguments, expected text]`.
fn scenario() -> (Sandbox, Vec<(&'static str, Value, &'static str)>) {
    let sandbox = Sandbox::with([
        json!({"name": "filesystem", "command": "mcp-server-filesystem", "args": ["${PROJECT_DIR}"]}),
        json!({"name": "memory", "command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": "${HOME}/memory.jsonl"}}),
        json!({"name": "everything", "command": "mcp-server-everything"}),
        json!({"name": "git", "command": "mcp-server-git"}),
        json!({"name": "time", "command": "mcp-server-time", "args": ["--local-timezone", "UTC"]}),
    ]);
    Run::of(sandbox.command("git").args(["init", "--quiet"])).ok();
    Run::of(sandbox.offline_command(binary("usher")).arg("index")).ok();
    let note = sandbox.write("project/note.txt", "written by the test");
    let route =
        |capability, tool, arguments| json!({"capability": capability, "tool": tool, "arguments": arguments});
    let entity =
        json!({"entities": [{"name": "Usher", "entityType": "relay", "observations": ["keeps state"]}]});
    let times = json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"});
    let steps = vec![
        ("list_capabilities", json!({}), "everything: "),
        ("discover_tools", json!({"query": "convert a time between timezones"}), "time/convert_time("),
        ("route", route("time", "convert_time", times), "T21:00"),
        ("route", route("time", "convert_time", json!({})), "time/convert_time("),
        ("route_read", route("filesystem", "read_text_file", json!({"path": note})), "written by the test"),
        (
            "route_read",
            route("filesystem", "write_file", json!({"path": note, "content": ""})),
            "not marked read-only",
        ),
        ("route", route("memory", "create_entities", entity), "entities"),
        ("route", route("memory", "read_graph", json!({})), "keeps state"),
        ("route", route("everything", "get-sum", json!({"a": 40, "b": 2})), "42"),
        ("route", route("everything", "get-sum", json!({"a": "forty"})), "everything/get-sum("),
        ("route", route("everything", "get-tiny-image", json!({})), "image/png"),
        ("route", route("git", "git_status", json!({"repo_path": sandbox.project()})), "note.txt"),
    ];
    (sandbox, steps)
}

#[tokio::test]
async fn through_the_rust_sdk() {
    let (sandbox, steps) = scenario();
    let mut command = sandbox.offline_command(binary("usher"));
    command.arg("serve");
    let client =
        ().serve(TokioChildProcess::new(tokio::process::Command::from(command)).unwrap()).await.unwrap();
    assert_eq!(client.list_all_tools().await.unwrap().len(), 4);
    assert!(
        client.list_all_prompts().await.unwrap().iter().any(|prompt| prompt.name.starts_with("everything_"))
    );
    for (tool, arguments, expected) in steps {
        let params = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        assert_has!(json!(client.call_tool(params).await.unwrap()), expected);
    }
    client.cancel().await.unwrap();
}

#[test]
fn through_the_typescript_sdk_in_both_eras() {
    let (sandbox, steps) = scenario();
    // Node looks for packages beside the script.
    let script = tools::node_modules().with_file_name(format!("client-{}.mts", std::process::id()));
    std::fs::copy(tools::workspace().join("tests/tools/client.mts"), &script).unwrap();
    let runs = ["legacy", "modern"].map(|era| {
        (
            era,
            Run::of(
                sandbox
                    .offline_command("node")
                    .arg(&script)
                    .arg(binary("usher"))
                    .args([era, &json!(steps).to_string()]),
            ),
        )
    });
    std::fs::remove_file(script).unwrap();
    for (era, run) in runs {
        let report = run.json();
        assert_eq!((&report["era"], &report["tools"]), (&json!(era), &json!(4)));
        for (position, (_, _, expected)) in steps.iter().enumerate() {
            assert_has!(report["results"][position], expected);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_python_example_keeps_ushers_tools_beside_its_own() {
    let sandbox = Sandbox::with([
        json!({"name": "filesystem", "command": "mcp-server-filesystem", "args": ["${PROJECT_DIR}"]}),
        json!({"name": "fetch", "command": "mcp-server-fetch", "args": ["--ignore-robots-txt", "--allow-private-ips"]}),
    ]);
    let note = sandbox.write("project/note.txt", "written by the test");
    sandbox.write("project/page.txt", "served on loopback");
    // The web server must be inside the same network as the example.
    let script = r#"usher=$1; shift; "$usher" index >&2 || exit
        python -u -m http.server --bind 127.0.0.1 8080 | { read -r _; python "$@" --usher "$usher"; echo "exit $?"; kill 0; }"#;
    let mut command = sandbox.offline_command("setsid");
    command
        .args(["--wait", "sh", "-c", script, "sh"])
        .arg(binary("usher"))
        .arg(tools::workspace().join("examples/python_agent.py"));
    let run = Run::of(command.arg(note).arg("http://127.0.0.1:8080/page.txt"));
    let printed = format!("{}{}", run.stdout, run.stderr);
    assert_has!(
        printed,
        "read_file: written by the test",
        "filesystem_read_file: written by the test",
        "served on loopback",
        "exit 0"
    );
}
