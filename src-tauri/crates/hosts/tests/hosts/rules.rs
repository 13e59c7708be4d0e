//! Rules that hosts keep apart from their servers. Each is carried over, or keeps its server in the host.

use serde_json::{Value, json};
use usher_catalog::Decision;
use usher_hosts::placement::Way;
use usher_hosts::*;

use crate::meaning::database;
use crate::world::{World, staying};

/// A world in which `host` has the one server `s`.
fn with_server(host: &str) -> World {
    let usual = r#"{"mcpServers": {"s": {"command": "c"}}}"#;
    let (path, content) = match host {
        "amp" => (".config/amp/settings.json", r#"{"amp.mcpServers": {"s": {"command": "c"}}}"#),
        "claude-code" => (".claude.json", usual),
        "crush" => (".config/crush/crush.json", r#"{"mcp": {"s": {"type": "stdio", "command": "c"}}}"#),
        "droid" => (".factory/mcp.json", usual),
        "kimi-code" => (".kimi-code/mcp.json", usual),
        "cline" => (".cline/data/settings/cline_mcp_settings.json", usual),
        "continue" => (".continue/mcpServers/s.json", usual),
        "copilot-cli" => (".copilot/mcp-config.json", usual),
        "cursor" => (".cursor/mcp.json", usual),
        "junie" => (".junie/mcp/mcp.json", usual),
        "kiro" => (".kiro/settings/mcp.json", usual),
        "opencode" => {
            (".config/opencode/opencode.json", r#"{"mcp": {"s": {"type": "local", "command": ["c"]}}}"#)
        }
        "vscode" => (".config/Code/User/mcp.json", r#"{"servers": {"s": {"command": "c"}}}"#),
        _ => (".codeium/windsurf/mcp_config.json", usual),
    };
    World::with(&format!("--- home/{path}\n{content}"))
}

fn drop_and_read(world: &World, host: &str, folder: &str) -> [Decision; 2] {
    ["drop_all", "read"].map(|tool| world.decision(host, folder, "s", tool))
}

const KIRO: &str = "home/.kiro/settings/permissions.yaml";
const DEVIN: &str = "home/.config/devin/config.json";
const OPENCODE: &str = "home/.config/opencode/opencode.jsonc";
const COPILOT: &str = "system/etc/github-copilot/managed-settings.json";
const AROUND_WSL: &str = "system/mnt/c/Program Files/ClaudeCode/managed-settings.json";

#[test]
fn a_denial_moves_with_its_server() {
    for (host, path, content) in [
        ("kiro", KIRO, "rules: [{capability: MCP, effect: Deny, match: [s/drop_*, t/read]}]"),
        ("windsurf", DEVIN, r#"{"permissions": {"deny": ["mcp__s__drop_all", "Read(**)"]}}"#),
        ("windsurf", "project/.devin/config.local.json", r#"{"permissions": {"deny": ["mcp__s__drop*"]}}"#),
        (
            "opencode",
            OPENCODE,
            r#"{"permissions": [{"action": "s_drop*", "resource": "*", "effect": "deny"}]}"#,
        ),
        (
            "cline",
            "home/.cline/data/settings/global-settings.json",
            r#"{"disabledTools": ["s__drop_all", "read"]}"#,
        ),
        (
            "cursor",
            "home/.config/cursor/cli-config.json",
            r#"{"permissions": {"deny": ["Mcp(s:drop_all)"]}}"#,
        ),
        (
            "claude-code",
            AROUND_WSL,
            r#"{"wslInheritsWindowsSettings": true, "permissions": {"deny": ["mcp__s__drop_all"]}}"#,
        ),
    ] {
        let world = with_server(host).in_meta_mode();
        world.write(path, content);
        world.import(&[]);
        assert_eq!(drop_and_read(&world, host, "project"), [Decision::Deny, Decision::Allow], "{content}");
    }
}

#[test]
fn a_rule_that_cannot_move_keeps_its_server() {
    let deny_it = "rules: [{capability: mcp, effect: deny, match: [s/drop]}]";
    for (host, path, content) in [
        ("kiro", KIRO, "rules: [{capability: mcp, effect: ask, match: [s/drop]}]"),
        ("kiro", KIRO, "rules: [{capability: all, effect: deny, exclude: [usher/*]}]"),
        ("kiro", KIRO, "rules: [{capability: mcp, effect: deny, match: ['{s,t}/drop']}]"),
        ("kiro", "home/.kiro/workspace-roots/1f/permissions.yaml", deny_it),
        ("kiro", "home/.kiro/agents/a.md", &format!("---\npermissions:\n  {deny_it}\n---\n")),
        (
            "kiro",
            "system/etc/kiro/managed-settings.json",
            r#"{"rules": [{"capability": "mcp", "effect": "allow"}]}"#,
        ),
        ("windsurf", DEVIN, r#"{"permissions": {"ask": ["mcp__s__drop"]}}"#),
        ("cursor", DEVIN, r#"{"permissions": {"deny": ["mcp__s__drop"]}}"#),
        ("opencode", OPENCODE, r#"{"policies": [{"action": "mcp.use", "resource": "s", "effect": "deny"}]}"#),
        (
            "opencode",
            OPENCODE,
            r#"{"policies": [{"action": "tool.use", "resource": "s_drop:*", "effect": "deny"}]}"#,
        ),
        (
            "opencode",
            OPENCODE,
            r#"{"agents": {"a": {"permissions": [{"action": "s_drop", "effect": "deny"}]}}}"#,
        ),
        ("copilot-cli", COPILOT, r#"{"deniedMcpServers": [{"serverCommand": ["c"]}]}"#),
        ("vscode", COPILOT, r#"{"allowedMcpServers": [{"serverName": "s"}]}"#),
        ("vscode", "system/etc/vscode/policy.json", r#"{"ChatMCP": "registry"}"#),
        ("continue", "home/.continue/permissions.yaml", "allow: ['*']\nask: [drop]"),
        (
            "amp",
            "system/etc/ampcode/managed-settings.json",
            r#"{"amp.mcpPermissions": [{"action": "reject"}]}"#,
        ),
        ("amp", "system/etc/ampcode/managed-settings.json", r#"{"amp.tools.enable": ["mcp__s__read"]}"#),
        ("crush", "home/.config/crush/crushrc", "permissions deny mcp_s_drop"),
        ("droid", "system/etc/factory/settings.json", r#"{"mcpPolicy": {"enabled": true}}"#),
        ("droid", "home/.factory/droids/a.md", "---\nmcpServers: [t]\n---\n"),
        ("kimi-code", "system/etc/kimi/code/policy.toml", "[mcp]\nallowed_servers = ['s']"),
        (
            "kimi-code",
            "home/.kimi-code/config.toml",
            "permission.rules = [{decision = 'ask', pattern = 'mcp__s__x'}]",
        ),
        ("cursor", "home/.grok/config.toml", "disabled_mcp_servers = ['s']"),
        (
            "junie",
            "home/.junie/allowlist.json",
            r#"{"rules": {"mcpTools": {"rules": [{"prefix": "s:", "action": "ask"}]}}}"#,
        ),
    ] {
        let world = with_server(host).in_meta_mode();
        world.write(path, content);
        let plan = world.import(&[]);
        assert_eq!(
            (staying(&plan), plan.changes_nothing()),
            (vec![("s", ReasonKind::Rules)], true),
            "{content}"
        );
    }
}

#[test]
fn rules_for_other_things_hold_nothing_back() {
    for (host, path, content) in [
        ("kiro", KIRO, "rules: [{capability: shell, effect: deny}, {capability: mcp, effect: allow}]"),
        (
            "kiro",
            "home/.kiro/workspace-roots/1f/permissions.yaml",
            "rules: [{capability: mcp, effect: deny, match: [t/*]}]",
        ),
        ("cursor", DEVIN, r#"{"permissions": {"ask": ["mcp__*"], "deny": ["mcp__t"]}}"#),
        (
            "opencode",
            OPENCODE,
            r#"{"permissions": [{"action": "*", "resource": "*.env", "effect": "deny"}]}"#,
        ),
        ("vscode", "system/etc/vscode/policy.json", r#"{"ChatMCP": "all", "UpdateMode": "none"}"#),
        ("continue", "home/.continue/permissions.yaml", "ask: [Bash, Write(**)]"),
        ("claude-code", AROUND_WSL, r#"{"permissions": {"deny": ["mcp__s"]}}"#),
    ] {
        let world = with_server(host);
        world.write(path, content);
        assert_eq!(staying(&world.import(&[])), [], "{content}");
        assert_eq!(drop_and_read(&world, host, "project"), [Decision::Allow; 2], "{content}");
    }
}

#[test]
fn a_projects_server_moves_for_no_host_whose_approval_of_it_is_unknown() {
    let shared = "--- project/.mcp.json\n{\"mcpServers\": {\"s\": {\"command\": \"c\"}}}";
    let approved = "--- home/.claude/settings.json\n{\"enableAllProjectMcpServers\": true}";
    let qwen = "--- home/.qwen/settings.json\n{}";
    let stays = vec![("s", ReasonKind::NotApproved)];
    assert_eq!(staying(&World::with(&format!("{shared}\n{qwen}")).import(&[])), stays);
    let with_both = || World::with(&format!("{shared}\n{approved}\n{qwen}"));
    assert_eq!(staying(&with_both().in_meta_mode().import(&[])), stays);
    // An entry that stays is still Qwen Code's to ask about.
    assert_eq!(staying(&with_both().import(&[])), []);
}

#[test]
fn a_hook_keeps_a_server_named_in_each_form_of_file() {
    let toml = "[[hooks]]\nevent = 'PreToolUse'\nmatcher = 'mcp__s__.*'\ncommand = 'c'";
    let json = r#"{"hooks": {"PreToolUse": [{"matcher": "^mcp_s_", "command": "c"}]}}"#;
    for (host, path, content) in [
        ("kimi-code", "home/.kimi-code/config.toml", toml),
        ("crush", "home/.local/share/crush/crush.json", json),
    ] {
        let world = with_server(host);
        assert_eq!(world.plan(&ImportRequest::default()).ways[0].way, Way::BySize, "{host}");
        world.write(path, content);
        assert!(world.plan(&ImportRequest::default()).ways[0].reason.contains("a hook matches"), "{host}");
    }
}

#[test]
fn only_a_profile_about_servers_keeps_vs_codes() {
    for (setting, stays) in [("ChatAllowedMcpServers", 1), ("UpdateMode", 0)] {
        let mut world = World::with(
            "--- home/Library/Application Support/Code/User/mcp.json\n{\"servers\": {\"s\": {\"command\": \"c\"}}}",
        );
        world.machine.os = Os::MacOs;
        world.write(
            "system/Library/Managed Preferences/com.microsoft.VSCode.plist",
            format!("<key>{setting}</key>"),
        );
        assert_eq!(staying(&world.import(&[])).len(), stays, "{setting}");
    }
}

#[test]
fn opencodes_variables_add_rules_and_lift_none() {
    let mut world = with_server("opencode").in_meta_mode();
    world.write(OPENCODE, r#"{"permission": {"s_read": "deny"}}"#);
    world.machine.env.set("OPENCODE_PERMISSION", r#"{"s_drop*": "deny"}"#);
    world.machine.env.set("OPENCODE_CONFIG_CONTENT", r#"{"permission": {"s_*": "allow"}}"#);
    world.import(&[]);
    assert_eq!(drop_and_read(&world, "opencode", "project"), [Decision::Deny; 2]);
}

#[test]
fn opencodes_nested_servers_move_and_come_back() {
    let server = |program: &str| json!({"type": "local", "command": [program]});
    let slow =
        json!({"type": "local", "command": ["slow"], "timeout": {"execution": 900_000, "startup": 90_000}});
    let nested =
        json!({"slow": slow, "usual": server("usual"), "twin": server("new"), "merged": server("merged")});
    let world = World::new();
    let settings =
        json!({"mcp": {"timeout": {"execution": 300_000}, "twin": server("old"), "servers": nested}});
    world.write(OPENCODE, settings.to_string());
    world.write("project/opencode.json", json!({"mcp": {"merged": server("other")}}).to_string());
    let before = world.users_files();
    let plan = world.import(&[]);
    let mut stays: Vec<_> = staying(&plan).into_iter().map(|(name, _)| name).collect();
    stays.sort_unstable();
    assert_eq!(stays, ["merged", "merged", "twin", "twin"]);
    assert_eq!(call_timeouts(&world), [900.0, 300.0]);
    assert_eq!(world.json(OPENCODE)["mcp"]["usher"]["timeout"], 900_000);
    world.restore(&[]);
    assert_eq!(world.users_files(), before);
}

fn call_timeouts(world: &World) -> Vec<f64> {
    let catalog = world.json("usher/orchestrator.config.json");
    let servers = catalog["capabilities"].as_array().unwrap();
    servers.iter().map(|server| server["callTimeoutSeconds"].as_f64().unwrap()).collect()
}

#[test]
fn zeds_wait_for_all_servers_is_kept() {
    let servers = json!({"usual": {"command": "u"}, "own": {"command": "o", "timeout": 120}});
    let world = World::new();
    let path = "home/.config/zed/settings.json";
    world.write(path, json!({"context_server_timeout": 300, "context_servers": servers}).to_string());
    world.import(&[]);
    assert_eq!(call_timeouts(&world), [300.0, 120.0]);
    assert_eq!(world.json(path)["context_servers"]["usher"]["timeout"], Value::Null);
}

#[test]
fn a_projects_servers_leave_zed_only_once_it_is_trusted() {
    let world = World::with(
        r#"--- project/.zed/settings.json
{"context_servers": {"s": {"command": "c"}}, "session": {"trust_all_worktrees": true}}"#,
    );
    assert_eq!(staying(&world.import(&[])), [("s", ReasonKind::NotApproved)]);
    let table = format!(
        "CREATE TABLE trusted_worktrees (absolute_path, host_name); INSERT INTO trusted_worktrees VALUES ('{}', NULL);",
        world.path("project").display()
    );
    database(&world, "home/.local/share/zed/db/0-stable/db.sqlite", &table);
    world.import(&[]);
    assert_eq!(world.offered("zed", "project"), ["s"]);
}

#[test]
fn a_project_that_only_cursors_command_line_knows_keeps_its_rules() {
    let world = with_server("cursor").in_meta_mode();
    world.write("other/.cursor/cli.json", r#"{"permissions": {"deny": ["Mcp(s:drop_all)"]}}"#);
    let record = json!({"workspacePath": world.path("other")});
    world.write("home/.cursor/projects/other/.workspace-trusted", record.to_string());
    world.import(&[]);
    assert_eq!(drop_and_read(&world, "cursor", "other"), [Decision::Deny, Decision::Allow]);
    assert_eq!(drop_and_read(&world, "cursor", "project"), [Decision::Allow; 2]);
}

#[test]
fn the_copy_that_cline_left_behind_brings_nothing_back() {
    let world = World::with(
        r#"--- home/.cline/data/settings/cline_mcp_settings.json
{"mcpServers": {"off": {"command": "o", "disabled": true}, "on": {"command": "n"}, "given": {"url": "https://given.example", "remoteConfigured": true}}}
--- home/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json
{"mcpServers": {"off": {"command": "o"}, "deleted": {"command": "d"}}}
--- home/.cline/data/globalState.json
{"__vscodeLegacyMcpSettingsMigration": {"sources": {}}}"#,
    ).in_meta_mode();
    let plan = world.import(&[]);
    assert_eq!(Vec::from_iter(staying(&plan).into_iter().map(|(name, _)| name)), ["given", "off", "deleted"]);
    assert_eq!(world.offered("cline", "project"), ["on"]);
}

#[test]
fn hosts_variables_move_their_files() {
    for (host, variable, file, content) in [
        ("goose", "GOOSE_PATH_ROOT", "config/config.yaml", "extensions:\n  s: {type: stdio, cmd: c}\n"),
        (
            "cline",
            "CLINE_DATA_DIR",
            "settings/cline_mcp_settings.json",
            r#"{"mcpServers": {"s": {"command": "c"}}}"#,
        ),
        (
            "opencode",
            "OPENCODE_CONFIG_DIR",
            "opencode.json",
            r#"{"mcp": {"s": {"type": "local", "command": ["c"]}}}"#,
        ),
    ] {
        let mut world = World::new();
        world.machine.env.set(variable, world.path("other"));
        world.write(&format!("other/{file}"), content);
        world.import(&[]);
        assert_eq!(world.offered(host, "project"), ["s"], "{host}");
        assert!(world.read(&format!("other/{file}")).contains("usher"), "{host}");
    }
}

#[test]
fn a_relay_among_opencodes_nested_servers_is_the_one_that_is_used() {
    let world = with_server("opencode").in_meta_mode();
    let relay = json!({"type": "local", "command": ["usher", "serve"], "disabled": true});
    let path = "home/.config/opencode/opencode.json";
    world.edit(path, "{\"s\"", &format!("{{\"servers\": {}, \"s\"", json!({"usher": relay})));
    assert_eq!(staying(&world.import(&[])), [("s", ReasonKind::Rules)]);
    world.edit(path, "true", "false");
    let before = world.users_files();
    world.import(&[]);
    assert_eq!(Vec::from_iter(world.json(path)["mcp"].as_object().unwrap().keys()), ["servers"]);
    world.restore(&[]);
    assert_eq!(world.users_files(), before);
}

#[test]
fn init_and_import_heed_every_host_that_may_read_the_file() {
    for (path, content) in [
        ("home/.copilot/settings.json", r#"{"disabledMcpServers": ["s"]}"#),
        (DEVIN, r#"{"permissions": {"deny": ["mcp__s__*"]}}"#),
    ] {
        let world = World::with(
            "--- home/.claude.json\n{}\n--- project/.mcp.json\n{\"mcpServers\": {\"s\": {\"command\": \"c\"}}}",
        ).in_meta_mode();
        world.write(path, content);
        assert_eq!(
            staying(&world.init(InitRequest::default()).unwrap()),
            [("s", ReasonKind::Rules)],
            "{content}"
        );
    }
    let world = with_server("cursor").in_meta_mode();
    world.write(DEVIN, "{ broken");
    assert_eq!(staying(&world.import(&[])), [("s", ReasonKind::File)]);
}
