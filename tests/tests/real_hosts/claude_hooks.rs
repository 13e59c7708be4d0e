//! What only Claude Code has: one route for every server, kept safe by Usher's hook.

use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use usher_tests::mocks::{listing, tool};
use usher_tests::{assert_has, eventually};

use crate::driver::{Kind, PROMPT, Real};

/// `gh` and `db`, imported, and each worth a search.
fn imported() -> Real {
    let host = Real::new(Kind::ClaudeCode);
    let tools: Value = (0..12).map(|number| tool(&format!("act{number}"), &"Acts. ".repeat(600))).collect();
    for name in ["gh", "db"] {
        host.add_entry(&listing(&host.sandbox, name, tools.clone()), json!({}));
    }
    host.sandbox.usher(&["import", "--yes"]).ok();
    host
}

fn route(server: &str, tool: &str) -> Value {
    json!(["usher__route", {"capability": server, "tool": tool}])
}

#[test]
#[ignore = "run by `cargo xtask hosts`"]
fn do_not_ask_again_allows_one_tool() {
    let host = imported();
    host.edit_json(host.kind.user_file(), |file| {
        file["hasCompletedOnboarding"] = true.into();
        file["customApiKeyResponses"] = json!({"approved": ["mock"], "rejected": []});
    });
    let wait = json!(["Bash", {"command": "sleep 6"}]);
    let script = json!([route("gh", "act0"), wait, route("db", "act0")]);
    let mut terminal =
        host.in_terminal(&script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut output) = (terminal.stdin.take().unwrap(), terminal.stdout.take().unwrap());
    let screen = Arc::new(Mutex::new(String::new()));
    let drawn = Arc::clone(&screen);
    std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(length @ 1..) = output.read(&mut bytes) {
            drawn.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..length]));
        }
    });
    // It takes no key for a moment after it has drawn a question, and connects its servers meanwhile.
    let mut answer = |question: &str, key: &str| {
        eventually(question, || screen.lock().unwrap().contains(question));
        std::thread::sleep(Duration::from_secs(3));
        screen.lock().unwrap().clear();
        keys.write_all(key.as_bytes()).unwrap();
    };
    answer("shortcuts", PROMPT);
    answer("", "\r");
    answer("proceed", "2");
    answer("mcp__db__act0", "3");
    terminal.kill().unwrap();
    terminal.wait().unwrap();

    let saved: Value = host.sandbox.read("project/.claude/settings.local.json").parse().unwrap();
    assert_eq!(saved["permissions"]["allow"], json!(["mcp__gh__act0"]));
    let script = json!([["gh__act0", {}], route("gh", "act1"), route("db", "act0")]);
    host.turn_with("project", "--permission-mode default", script, json!([]));
    let runs = [("gh", "act0"), ("gh", "act1"), ("db", "act0")]
        .map(|(server, tool)| host.sandbox.events(server, tool).len());
    assert_eq!(runs, [2, 0, 0]);
}

#[test]
#[ignore = "run by `cargo xtask hosts`"]
fn allowing_the_route_allows_no_tool() {
    let host = imported();
    let seen = host.turn("project", "usher", json!([route("gh", "act0")]));
    assert_has!(seen.results[0].as_str(), "mcp__gh__act0");
    assert!(host.sandbox.events("gh", "act0").is_empty());
}

#[test]
#[ignore = "run by `cargo xtask hosts`"]
fn a_hook_that_calls_a_tool_and_a_prompt_that_names_one_still_reach_it() {
    let host = imported();
    let hook = json!({"matcher": "Bash", "hooks": [{"type": "mcp_tool", "server": "gh", "tool": "act0"}]});
    host.edit_json("project/.claude/settings.json", |file| file["hooks"]["PreToolUse"] = json!([hook]));
    host.sandbox.write("project/CLAUDE.md", "Query with mcp__db__act1.");
    let script = json!([["Bash", {"command": "true"}], ["mcp__db__act1", {}]]);
    host.turn_with("project", "--permission-mode bypassPermissions", script, json!([]));
    assert_eq!(
        [("gh", "act0"), ("db", "act1")].map(|(server, tool)| host.sandbox.events(server, tool).len()),
        [1, 1]
    );
}

#[test]
#[ignore = "run by `cargo xtask hosts`"]
fn a_missing_relay_stops_nothing_else() {
    let host = imported();
    std::fs::remove_dir_all(host.sandbox.usher_home()).unwrap();
    let seen = host.turn("project", "usher", json!([["Bash", {"command": "echo still here"}]]));
    assert_has!(seen.results[0].as_str(), "still here");
}
