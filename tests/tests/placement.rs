//! How each host's relays place its servers, as its own files change.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use usher_ledger::{Event, Kind, Writer};
use usher_tests::mocks::{listing, tool};
use usher_tests::{Era, Host, PATIENCE, Run, Sandbox, assert_has, binary, text_of};

const CLAUDE: &str = "home/.claude.json";
const SETTINGS: &str = "project/.claude/settings.json";
const LOCAL: &str = "project/.claude/settings.local.json";
const SERVERS: [&str; 2] = ["gh", "db"];
const DAY: Duration = Duration::from_secs(24 * 3600);
const ALL: usize = 12;

/// Two servers, each with tools of about this many bytes.
fn with_servers(tool_bytes: usize) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("ENABLE_TOOL_SEARCH", "false");
    let names =
        ["look", "delete.repo"].map(String::from).into_iter().chain((2..ALL).map(|n| format!("act{n}")));
    let tools: Value = names.map(|name| tool(&name, &"x".repeat(tool_bytes))).collect();
    sandbox.set_servers(SERVERS.map(|name| listing(&sandbox, name, tools.clone())));
    sandbox.usher(&["index"]).ok();
    sandbox
}

fn entry(host: &str, flags: &[&str]) -> Value {
    json!({"command": binary("usher"), "args": ([&["serve", "--host", host], flags].concat())})
}

fn entries(host: &str) -> Value {
    let own = SERVERS.map(|name| (name, entry(host, &["--server", name, "--mode", "auto"])));
    own.into_iter().chain([("usher", entry(host, &["--mode", "auto"]))]).collect()
}

fn write(sandbox: &Sandbox, path: &str, value: Value) {
    sandbox.write(path, value.to_string());
}

fn claude_code(tool_bytes: usize) -> Sandbox {
    let sandbox = with_servers(tool_bytes);
    write(&sandbox, CLAUDE, json!({"mcpServers": entries("claude-code")}));
    let hook = json!({"type": "command", "command": binary("usher"), "args": ["hook"]});
    let hooks = json!({"PreToolUse": [{"matcher": "mcp__usher__.*", "hooks": [hook]}]});
    write(&sandbox, "home/.claude/settings.json", json!({"hooks": hooks}));
    sandbox
}

/// The shared relay, and the entry of `gh`.
fn open(sandbox: &Sandbox, host: &str) -> [Host; 2] {
    [&[][..], &["--server", "gh"]]
        .map(|own| sandbox.serve_as(Era::Legacy, &[&["--host", host, "--mode", "auto"], own].concat()))
}

fn hook(matcher: &str) -> Value {
    json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": "guard"}]}]}})
}

#[test]
fn a_server_is_named_as_soon_as_anything_refers_to_it() {
    let sandbox = claude_code(2000);
    let [mut shared, mut gh] = open(&sandbox, "claude-code");
    let plugin = sandbox.path("plugin");
    write(&sandbox, "plugin/hooks/hooks.json", hook("mcp__gh__look"));
    write(
        &sandbox,
        "home/.claude/plugins/installed_plugins.json",
        json!({"plugins": {"p@m": [{"installPath": plugin}]}}),
    );
    sandbox.write("project/docs/style.md", "@../CLAUDE.md and @~/tools.md");
    sandbox.write("home/tools.md", "Prefer mcp__gh__look.");
    let calls_it =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "mcp_tool", "server": "gh", "tool": "look"}]}]}});
    for (path, content) in [
        (SETTINGS, hook("mcp__gh__.*").to_string()),
        (SETTINGS, hook(".*delete_repo$").to_string()),
        (SETTINGS, hook("*").to_string()),
        (SETTINGS, hook("(?<!x)odd").to_string()),
        (SETTINGS, calls_it.to_string()),
        (SETTINGS, json!({"permissions": {"deny": ["mcp__gh"]}}).to_string()),
        (SETTINGS, json!({"permissions": {"deny": ["mcp__gh__ro*"]}}).to_string()),
        (SETTINGS, json!({"permissions": {"ask": ["mcp__usher"]}}).to_string()),
        (SETTINGS, json!({"disableAllHooks": true}).to_string()),
        (SETTINGS, json!({"enabledPlugins": {"p@m": true}}).to_string()),
        (SETTINGS, "{ half".to_owned()),
        ("project/.claude/agents/team/a.md", "---\ntools: Read, mcp__gh\n---\n".to_owned()),
        ("home/.claude/agents/a.md", "---\ndisallowedTools: mcp__*__look\n---\n".to_owned()),
        ("home/.claude/agents/a.md", "---\nmcpServers:\n  - gh\n---\n".to_owned()),
        ("home/.claude/commands/pr.md", "Use `mcp__gh__look`.".to_owned()),
        ("project/.claude/skills/s/SKILL.md", "---\nallowed-tools: mcp__gh__*\n---\n".to_owned()),
        ("CLAUDE.md", "\u{feff}Prefer mcp__gh__look.\r\n".to_owned()),
        ("project/CLAUDE.md", "Follow @docs/style.md.".to_owned()),
    ] {
        assert_eq!(
            (gh.tools().len(), shared.text("gh", "look", json!({}))),
            (0, "called look".into()),
            "{content}"
        );
        let file = sandbox.write(path, &content);
        assert_has!(shared.refusal("gh", "look", json!({})), "mcp__gh__");
        assert_eq!(gh.tools().len(), ALL, "{content}");
        std::fs::remove_file(file).unwrap();
    }
}

#[test]
fn what_is_about_other_tools_leaves_a_server_routed() {
    let sandbox = claude_code(2000);
    let mut settings = hook("Bash|Edit|Notebook.*|mcp__ghost__.*");
    settings["hooks"]["PostToolUse"] =
        json!([{"hooks": [{"type": "command", "if": "Bash(git *)", "command": "log"}]}]);
    settings["hooks"]["Stop"] = json!([{"hooks": [{"type": "command", "command": "notify"}]}]);
    settings["permissions"] = json!({"deny": ["Read(.env)", "mcp__ghost"]});
    write(&sandbox, SETTINGS, settings);
    write(&sandbox, "elsewhere/.claude/settings.json", hook("*"));
    sandbox.write("project/CLAUDE.md", "Use gh, and mcp__ghost__look.");
    assert_eq!(open(&sandbox, "claude-code")[1].tool_names(), [""; 0]);
}

#[test]
fn the_host_judges_each_tool_that_a_rule_names() {
    let sandbox = claude_code(2000);
    let [mut shared, mut gh] = open(&sandbox, "claude-code");
    write(
        &sandbox,
        LOCAL,
        json!({"permissions": {"allow": ["mcp__gh__look"], "deny": ["mcp__*__delete_repo"]}}),
    );
    assert_eq!(gh.tool_names(), ["look", "delete.repo"]);
    assert_has!(shared.refusal("gh", "Delete.Repo", json!({})), "was not called");
    assert_eq!(shared.text("gh", "act2", json!({})), "called act2");

    write(&sandbox, LOCAL, json!({"permissions": {"allow": ["mcp__gh"]}}));
    assert_eq!(gh.tool_names(), ["route"]);
    assert_has!(shared.refusal("gh", "act2", json!({})), "mcp__gh__route");
}

#[test]
fn a_server_that_is_off_in_the_host_cannot_be_routed_to() {
    let sandbox = claude_code(2000);
    let [mut shared, mut gh] = open(&sandbox, "claude-code");
    let switch_off = |name: &str| {
        let projects = json!({sandbox.project().to_str().unwrap(): {"disabledMcpServers": [name]}});
        write(&sandbox, CLAUDE, json!({"mcpServers": entries("claude-code"), "projects": projects}));
    };
    switch_off("gh");
    shared.refusal("gh", "look", json!({}));
    assert_eq!(shared.text("db", "look", json!({})), "called look");
    switch_off("usher");
    assert_eq!(gh.tools().len(), ALL);
}

#[test]
fn where_a_search_does_not_pay_usher_adds_nothing() {
    let small = claude_code(20);
    let mut deferring = claude_code(2000);
    deferring.set_env("ENABLE_TOOL_SEARCH", "true");
    let codex = with_servers(2000);
    for (sandbox, host) in [(&small, "claude-code"), (&deferring, "claude-code")] {
        let [mut shared, mut gh] = open(sandbox, host);
        assert_eq!((shared.tools().len(), gh.tools().len()), (0, ALL));
        assert_eq!(shared.hello["instructions"], Value::Null);
    }
    assert_eq!(open(&codex, "codex")[1].tools().len(), ALL);
}

#[test]
fn without_a_hook_each_server_has_a_route_of_its_own() {
    let sandbox = with_servers(2000);
    let mut servers = entries("gemini-cli");
    servers["gh"]["excludeTools"] = json!(["delete.repo"]);
    write(&sandbox, "home/.gemini/settings.json", json!({"mcpServers": servers}));
    let [mut shared, mut gh] = open(&sandbox, "gemini-cli");
    assert_eq!(gh.tools().len(), ALL, "the user would be asked about each search");

    let policy = "[[rule]]\nmcpName = 'usher'\ntoolName = 'discover_tools'\ndecision = 'allow'\n";
    sandbox.write("home/.gemini/policies/usher.toml", policy);
    assert_eq!(gh.tool_names(), ["delete.repo", "route"]);
    assert_eq!(shared.tool_names(), ["list_capabilities", "discover_tools"]);
    assert_has!(shared.refusal("gh", "look", json!({})), "mcp_gh_route");
    assert_eq!(text_of(&gh.call("route", json!({"tool": "look"}))), "called look");
}

#[test]
fn a_host_with_one_entry_gets_routes_or_the_tools_themselves() {
    for (tool_bytes, tool, count) in [(2000, "route_gh", 4), (20, "gh_look", 2 * ALL)] {
        let sandbox = with_servers(tool_bytes);
        let mut shared = sandbox.serve_as(Era::Legacy, &["--host", "claude-desktop", "--mode", "auto"]);
        let names = shared.tool_names();
        assert!(names.len() == count && names.contains(&tool.to_owned()), "{names:?}");
        assert_eq!(text_of(&shared.call(tool, json!({"tool": "look"}))), "called look");
    }
}

#[test]
fn a_home_with_only_the_shared_entry_follows_later_rules() {
    let sandbox = with_servers(2000);
    write(&sandbox, CLAUDE, json!({"mcpServers": {"usher": entry("claude-code", &[])}}));
    let mut shared = sandbox.serve_as(Era::Legacy, &["--host", "claude-code"]);
    assert_eq!(shared.tool_names(), ["list_capabilities", "discover_tools", "route"]);
    let mut settings = hook("mcp__db__look");
    settings["permissions"] = json!({"deny": ["mcp__gh__delete_repo"], "ask": ["mcp__gh__act2"]});
    write(&sandbox, SETTINGS, settings);
    assert_has!(shared.refusal("gh", "delete.repo", json!({})), "Claude Code's settings");
    assert_has!(
        shared.refusal("db", "look", json!({})),
        "a hook guards it",
        "usher connect claude-code --mode auto"
    );
    assert_eq!((shared.text("db", "act2", json!({})), shared.questions.len()), ("called act2".into(), 0));
    assert_eq!((shared.text("gh", "act2", json!({})), shared.questions.len()), ("called act2".into(), 1));

    write(&sandbox, LOCAL, json!({"permissions": {"allow": ["mcp__usher__route"]}}));
    assert_has!(shared.refusal("gh", "look", json!({})), "route_gh");
    assert_eq!(text_of(&shared.call("route_gh", json!({"tool": "look"}))), "called look");
}

#[test]
fn a_host_that_borrows_the_file_gets_every_tool() {
    let sandbox = claude_code(2000);
    let mut gh = sandbox.launch(Era::Legacy, &["--host", "claude-code", "--mode", "auto", "--server", "gh"]);
    gh.result("initialize", json!({"protocolVersion": "2025-11-25", "clientInfo": {"name": "copilot-cli"}}));
    assert_eq!(gh.tools().len(), ALL);
}

fn tell_hook(sandbox: &Sandbox, event: Value) -> String {
    let input = std::fs::File::open(sandbox.write("event.json", event.to_string())).unwrap();
    Run::of(sandbox.command(binary("usher")).arg("hook").stdin(input)).ok()
}

#[test]
fn the_hook_allows_a_search_and_never_a_tool() {
    let sandbox = claude_code(2000);
    write(&sandbox, LOCAL, json!({"permissions": {"allow": ["mcp__usher__route", "mcp__gh__look"]}}));
    for (mode, name, input, expected) in [
        ("dontAsk", "discover_tools", json!({"query": "x"}), r#""allow""#),
        ("default", "route", json!({"capability": "gh", "tool": "act2"}), r#""ask""#),
        ("default", "route", json!({"tool": "gh/act2"}), r#""ask""#),
        ("auto", "route", json!({"capability": "gh", "tool": "act2"}), r#""ask""#),
        ("dontAsk", "route", json!({"capability": "gh", "tool": "act2"}), r#""deny""#),
        ("default", "route", json!({"capability": "gh", "tool": "look"}), "Call mcp__gh__look directly"),
    ] {
        let name = format!("mcp__usher__{name}");
        let event = json!({"hook_event_name": "PreToolUse", "permission_mode": mode, "tool_name": name, "tool_input": input});
        assert_has!(tell_hook(&sandbox, event), expected);
    }
}

#[test]
fn do_not_ask_again_holds_for_the_one_tool() {
    let sandbox = claude_code(2000);
    let saved = "{\r\n \"permissions\": {\"allow\": [\"Bash(ls)\", \"mcp__usher__route\"]}\r\n}";
    let event = json!({
        "hook_event_name": "PostToolUse",
        "tool_name": "mcp__usher__route",
        "tool_input": {"capability": "gh", "tool": "delete.repo"},
        "duration_ms": 0,
    });
    let file = std::fs::File::options().write(true).open(sandbox.write(LOCAL, saved)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    tell_hook(&sandbox, event.clone());
    assert_eq!(sandbox.read(LOCAL), saved, "that answer was to another call");

    sandbox.write(LOCAL, saved);
    tell_hook(&sandbox, event);
    assert_eq!(sandbox.read(LOCAL), saved.replace("usher__route", "gh__delete_repo"));
}

#[test]
fn a_small_server_that_is_called_on_most_days_keeps_its_names() {
    let sandbox = claude_code(2000);
    let small: Value = (0..ALL).map(|number| tool(&format!("act{number}"), &"x".repeat(200))).collect();
    let catalog: Value = sandbox.read(sandbox.catalog()).parse().unwrap();
    sandbox.set_servers([listing(&sandbox, "gh", small), catalog["capabilities"][1].clone()]);
    sandbox.usher(&["index"]).ok();
    for (days, listed) in [(2, 0), (3, ALL)] {
        let mut writer =
            Writer::new(sandbox.usher_home().join("ledger.db"), "claude-code", SystemTime::now());
        for day in 0..days {
            let call = Event::new(Kind::Call, SystemTime::now() - DAY * day, Duration::ZERO);
            writer.record(Event { server: "gh".into(), tool: "act0".into(), ..call }, None);
        }
        writer.flush(PATIENCE).unwrap();
        std::fs::remove_file(sandbox.usher_home().join("cache/pruned")).unwrap();
        sandbox.usher(&["index"]).ok();
        assert_eq!(open(&sandbox, "claude-code")[1].tools().len(), listed);
    }
}

#[test]
fn a_relay_that_is_launched_by_hand_has_every_server_and_the_hosts_denials() {
    let sandbox = claude_code(20);
    write(&sandbox, SETTINGS, json!({"permissions": {"deny": ["mcp__gh__act2"]}}));
    let mut relay = sandbox.serve_as(Era::Legacy, &["--host", "claude-code"]);
    assert_eq!(relay.text("gh", "look", json!({})), "called look");
    assert_has!(relay.refusal("gh", "act2", json!({})), "Claude Code's settings");
}

#[test]
fn a_result_that_the_host_would_cut_is_kept_and_passes_to_another_servers_route() {
    let sandbox = Sandbox::with(SERVERS.map(|name| usher_tests::mock(name, &[])));
    sandbox.usher(&["index"]).ok();
    let own = |name| ["--server", name, "--mode", "meta"];
    let mut shared = entry("gemini-cli", &["--mode", "auto"]);
    shared["trust"] = true.into();
    let entries = json!({"gh": entry("gemini-cli", &own("gh")), "db": entry("gemini-cli", &own("db")), "usher": shared});
    write(&sandbox, "home/.gemini/settings.json", json!({"mcpServers": entries}));
    let [mut gh, mut db] = SERVERS
        .map(|name| sandbox.serve_as(Era::Legacy, &[&["--host", "gemini-cli"][..], &own(name)].concat()));
    let route = |host: &mut Host, tool: &str, arguments| {
        text_of(&host.call("route", json!({"tool": tool, "arguments": arguments})))
    };

    assert_eq!(route(&mut gh, "lines", json!({"n": 4000})).lines().count(), 4000);
    let preview = route(&mut gh, "lines", json!({"n": 5000}));
    assert!(preview.len() < 4000 && preview.starts_with("line 0\n"), "{preview}");
    let handle = preview.split_once("handle \"").unwrap().1.split('"').next().unwrap();
    assert_has!(
        route(&mut gh, "usher-results/grep", json!({"handle": handle, "pattern": "4999"})),
        "line 4999"
    );
    assert_eq!(
        route(&mut db, "echo", json!({"text": {"$kept": handle, "select": ".[-10:]"}})),
        "line 4999\n"
    );
    gh.close();
    assert_eq!(sandbox.usher_home().join("cache/results").read_dir().unwrap().count(), 0);
}
