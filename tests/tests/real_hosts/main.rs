//! Real hosts, each in a network namespace of its own with a scripted model. They are large and slow to
//! start, so only `cargo xtask hosts` installs them and runs these tests.
#![cfg(target_os = "linux")]

mod claude_hooks;
mod driver;
mod far_side;
mod matrix;
mod others;

use serde_json::json;
use usher_tests::{Host, assert_has, mock, mocks};

use crate::driver::{Kind, Real, Seen};
use crate::matrix::answers_as_before_the_import;

const SERVERS: usize = 40;
const TOOLS_PER_SERVER: usize = 20;
const TOKEN: &str = "t0k3n-of-the-probe";

#[track_caller]
fn result(seen: &Seen, index: usize) -> &str {
    seen.results.get(index).unwrap_or_else(|| panic!("call {index} was not made: {seen:?}"))
}

/// The first result, without what the host put around it.
fn whoami(seen: &Seen) -> String {
    let text = result(seen, 0);
    mocks::undisguised(text.find('{').zip(text.rfind('}')).map_or(text, |(start, end)| &text[start..=end]))
}

fn route(tool: &str, text: &str) -> serde_json::Value {
    json!(["route", Host::routed("probe", tool, json!({"text": text}))["arguments"]])
}

fn discovers_and_routes(kind: Kind) {
    let mut host = Real::new(kind);
    // Claude Code must not defer the meta-tools behind its own search.
    host.sandbox.set_env("ENABLE_TOOL_SEARCH", "true");
    host.sandbox.set_servers([mock("probe", &[])]);
    host.sandbox.usher(&["connect", kind.id(), "--mode", "meta", "--yes"]).ok();
    let seen = host.turn(
        "project",
        "usher",
        json!([["discover_tools", {"query": ["repeat the text"]}], route("echo", "routed")]),
    );
    assert_has!(result(&seen, 0), "probe/echo(");
    assert_has!(result(&seen, 1), "routed");
}

/// Schemas as real servers write them, including those that make some hosts drop every tool.
fn tool(number: usize) -> serde_json::Value {
    let id = json!({"id": {"type": "string", "description": "Which record."}});
    let schema = match number {
        1 => json!({"properties": id}),
        2 => json!({"anyOf": [{"type": "object", "properties": id}, {"type": "object"}]}),
        3 => json!({"type": "object", "properties": {"ids": {"type": "array"}}}),
        4 => json!({"type": "object", "properties": {"to": {"$ref": "#/$defs/id"}}, "$defs": id}),
        _ => json!({"type": "object", "properties": id}),
    };
    let name = match number {
        5 => "records.list/all".to_owned(),
        6 => "a_very_long_name_".repeat(6),
        _ => format!("act{number}"),
    };
    json!({"name": name, "description": format!("Does action {number} on a record."), "inputSchema": schema})
}

fn calls_one_of_800_tools_directly(kind: Kind) {
    let host = Real::new(kind);
    let manifest = json!({"tools": (0..TOOLS_PER_SERVER).map(tool).collect::<Vec<_>>()});
    let manifest = host.sandbox.write("manifest.json", manifest.to_string());
    host.sandbox.set_servers(
        (0..SERVERS).map(|number| mock(&format!("s{number}x"), &["--manifest", &manifest.to_string_lossy()])),
    );
    host.sandbox.usher(&["index"]).ok();
    host.sandbox.usher(&["connect", kind.id(), "--mode", "direct", "--yes"]).ok();
    let seen = host.turn("project", "usher", json!([["s39x_act19", {"id": "7"}]]));
    assert_eq!(seen.tools.iter().filter(|name| name.contains("x_")).count(), SERVERS * TOOLS_PER_SERVER);
    assert_has!(result(&seen, 0), "act19");
    assert_eq!(host.sandbox.events("s39x", "act19").len(), 1);
}

/// Denies `delete_all` in the project `other` where the host has rules per project, and otherwise everywhere.
fn deny_deleting(host: &Real) {
    match host.kind {
        Kind::ClaudeCode => host.edit_json("other/.claude/settings.json", |file| {
            file["permissions"]["deny"] = json!(["mcp__probe__delete_all"])
        }),
        Kind::GeminiCli => host.edit_json("other/.gemini/settings.json", |file| {
            file["tools"]["exclude"] = json!(["mcp_probe_delete_all"])
        }),
        Kind::OpenCode => host
            .edit_json("other/opencode.json", |file| file["permission"]["probe_delete_all"] = "deny".into()),
        Kind::CopilotCli => host.edit_json(host.kind.user_file(), |file| {
            file["mcpServers"]["probe"]["tools"] = json!(["echo", "whoami"])
        }),
        Kind::Codex => {
            let (path, table) = (host.kind.user_file(), "[mcp_servers.probe]\n");
            host.sandbox.write(
                path,
                host.sandbox
                    .read(path)
                    .replace(table, &format!("{table}disabled_tools = [\"delete_all\"]\n")),
            );
        }
    }
}

fn imports_and_restores(kind: Kind) {
    let host = Real::new(kind);
    let (sandbox, file) = (&host.sandbox, kind.user_file());
    host.add("probe", &format!("PROBE_TOKEN={TOKEN}"));
    deny_deleting(&host);
    let assert_has_its_own_tools = || {
        let seen = host.turn("other", "probe", json!([["whoami", {}]]));
        assert_has!(whoami(&seen), TOKEN);
        assert!(
            !seen.tools.iter().any(|name| name.contains("delete_all") || name.contains("usher")),
            "{seen:?}"
        );
    };
    assert_has_its_own_tools();

    let before = sandbox.read(file);
    assert_has!(sandbox.usher(&["import", "--yes"]).ok(), "Imported 1 server");
    assert!(!sandbox.read(file).contains(TOKEN));
    sandbox.usher(&["restore", "--yes"]).ok();
    assert_eq!(sandbox.read(file), before);

    sandbox.usher(&["import", "--yes"]).ok();
    assert_has_its_own_tools();
    sandbox.usher(&["connect", kind.id(), "--mode", "meta", "--yes"]).ok();
    let seen = host.turn("other", "usher", json!([route("whoami", ""), route("delete_all", "")]));
    assert_has!(whoami(&seen), TOKEN);
    assert_has!(result(&seen, 1), "is not allowed");

    // By now some hosts have rewritten their file.
    sandbox.usher(&["restore", "--yes"]).ok();
    assert_has_its_own_tools();
}

macro_rules! for_hosts {
    ($($module:ident: $kind:ident),*) => {$(
        mod $module {
            for_hosts!(@tests $kind: discovers_and_routes, calls_one_of_800_tools_directly, imports_and_restores, answers_as_before_the_import);
        }
    )*};
    (@tests $kind:ident: $($test:ident),*) => {$(
        #[test]
        #[ignore = "run by `cargo xtask hosts`"]
        fn $test() {
            super::$test(super::Kind::$kind);
        }
    )*};
}

for_hosts!(claude_code: ClaudeCode, codex: Codex, copilot_cli: CopilotCli, gemini_cli: GeminiCli, opencode: OpenCode);

#[test]
#[ignore = "run by `cargo xtask hosts`"]
fn claude_code_in_a_project_has_one_relay_with_the_users_and_the_projects_servers() {
    let mut host = Real::new(Kind::ClaudeCode);
    host.add("probe", "A=b");
    let tools = (0..12).map(|number| mocks::tool(&format!("act{number}"), &"Acts. ".repeat(200)));
    host.sandbox.write("project/tools.json", json!({"tools": tools.collect::<Vec<_>>()}).to_string());
    let manifest = host.sandbox.path("project/tools.json");
    let server = json!({"command": usher_tests::binary("mock-server"), "args": ["--manifest", manifest]});
    host.sandbox.write("project/.mcp.json", json!({"mcpServers": {"team": server}}).to_string());
    host.sandbox.write("project/src/main.rs", "");
    host.sandbox.usher(&["init", "--yes"]).ok();
    host.sandbox.usher(&["import", "--yes"]).ok();
    host.edit_json("project/.claude/settings.local.json", |file| {
        file["enabledMcpjsonServers"] = json!(["team"])
    });
    host.sandbox.usher(&["connect", "claude-code", "--meta", "probe", "--yes"]).ok();
    let path =
        format!("{}:{}", host.sandbox.path("usher/bin").display(), usher_tests::tools::path().display());
    host.sandbox.set_env("PATH", path);
    let seen = host.turn("project/src", "usher", json!([["list_capabilities", {}]]));
    assert_eq!(seen.tools.iter().filter(|name| name.ends_with("__route")).count(), 1);
    assert_has!(result(&seen, 0), "probe", "team");
}
