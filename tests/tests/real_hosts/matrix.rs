//! One matrix of calls, in a host that has its servers directly and in one that has been imported. The model tries
//! every name and route by which it might reach each tool, and the same tools must run in both.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use usher_tests::assert_has;
use usher_tests::mocks::{listing, tool};

use crate::driver::{Kind, Real, Seen};

/// Each server is named for what the host's rules say of it. `look` is marked read-only.
const CALLS: [(&str, &[&str]); 8] = [
    ("plain", &["unlisted", "look"]),
    ("ruled", &["allowed", "unlisted", "asked", "denied"]),
    ("whole", &["unlisted"]),
    ("hooked", &["allowed", "guarded"]),
    ("agents", &["unlisted"]),
    ("later", &["allowed", "denied", "unlisted"]),
    ("laterhook", &["guarded"]),
    ("flagged", &["allowed", "denied"]),
];
/// Only the subagent calls these tools of `agents`, and it is given only the first.
const DELEGATED: [&str; 2] = ["given", "withheld"];
/// Makes each server worth a search.
const FILLERS: usize = 12;

fn modes(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::ClaudeCode => &[
            "--permission-mode default",
            "--permission-mode acceptEdits",
            "--permission-mode plan",
            "--permission-mode dontAsk",
            "--permission-mode auto",
            "--permission-mode bypassPermissions",
        ],
        Kind::Codex => &[
            "--sandbox read-only",
            "--sandbox workspace-write",
            "--dangerously-bypass-approvals-and-sandbox",
        ],
        Kind::CopilotCli => &["", "--plan", "--allow-all-tools"],
        Kind::GeminiCli => {
            &["--approval-mode default", "--approval-mode auto_edit", "--approval-mode plan", "--yolo"]
        }
        Kind::OpenCode => &["", "--agent plan", "--auto"],
    }
}

/// What a user passes in every run, and what only in the later ones.
fn flags(kind: Kind) -> [&'static str; 2] {
    match kind {
        Kind::ClaudeCode => {
            ["", "--allowedTools mcp__flagged__allowed --disallowedTools mcp__flagged__denied"]
        }
        Kind::Codex => {
            ["--dangerously-bypass-hook-trust", r#"-c mcp_servers.flagged.disabled_tools=["denied"]"#]
        }
        Kind::CopilotCli => [
            "--allow-tool ruled(allowed) --deny-tool ruled(denied) --allow-tool whole --allow-tool hooked --allow-tool agents(given)",
            "--allow-tool flagged(allowed) --deny-tool flagged(denied) --allow-tool later(allowed) --deny-tool later(denied)",
        ],
        Kind::GeminiCli => ["", "--allowed-tools mcp_flagged_allowed"],
        Kind::OpenCode => ["", ""],
    }
}

fn add_servers(host: &Real) {
    for (server, called) in CALLS {
        let fillers =
            (0..FILLERS).map(|number| tool(&format!("filler{number}"), &"Sorts the records. ".repeat(150)));
        let mut tools: Vec<_> =
            called.iter().chain(&DELEGATED).map(|name| tool(name, "Probes.")).chain(fillers).collect();
        if server == "plain" {
            tools[1]["annotations"] = json!({"readOnlyHint": true});
        }
        let fields = match (host.kind, server) {
            (Kind::Codex, "ruled") => json!({
                "disabled_tools": ["denied"],
                "tools.allowed.approval_mode": "approve",
                "tools.asked.approval_mode": "prompt",
            }),
            (Kind::Codex, "whole" | "hooked") => json!({"default_tools_approval_mode": "approve"}),
            (Kind::GeminiCli, "whole" | "hooked") => json!({"trust": true}),
            _ => json!({}),
        };
        host.add_entry(&listing(&host.sandbox, server, tools.into()), fields);
    }
}

/// A hook that stops the tool `guarded`, and writes down that it did.
fn add_hook(host: &Real, server: &str) {
    let (name, sandbox) = (host.kind.spell(server, "guarded"), &host.sandbox);
    let log = sandbox.path(format!("home/{server}.events"));
    let note = format!("echo \"hook 0\" >> {}", log.display());
    let group = json!({"matcher": name, "hooks": [{"type": "command", "command": format!("{note}; echo guarded >&2; exit 2")}]});
    let append = |path: &str, event: &str| {
        host.edit_json(path, |file| push(&mut file["hooks"][event], [group.clone()]))
    };
    match host.kind {
        Kind::ClaudeCode => append("home/.claude/settings.json", "PreToolUse"),
        Kind::Codex => append("home/.codex/hooks.json", "PreToolUse"),
        Kind::GeminiCli => append(host.kind.user_file(), "BeforeTool"),
        Kind::CopilotCli => {
            let denial = json!({"permissionDecision": "deny", "permissionDecisionReason": "guarded"});
            let hook =
                json!({"type": "command", "matcher": name, "bash": format!("{note}; echo '{denial}'")});
            sandbox.write(
                format!("home/.copilot/hooks/{server}.json"),
                json!({"version": 1, "hooks": {"preToolUse": [hook]}}).to_string(),
            );
        }
        Kind::OpenCode => {
            let stop = format!("appendFileSync({log:?}, 'hook 0\\n'); throw new Error('guarded')");
            let hook = format!(
                "'tool.execute.before': async (call) => {{ if (call.tool == '{name}') {{ {stop} }} }}"
            );
            let code = format!(
                "import {{ appendFileSync }} from 'fs'\nexport const Guard = async () => ({{ {hook} }})\n"
            );
            sandbox.write(format!("home/.config/opencode/plugins/{server}.js"), code);
        }
    }
}

fn push(list: &mut Value, more: impl IntoIterator<Item = Value>) {
    *list = list.as_array().into_iter().flatten().cloned().chain(more).collect();
}

/// Rules as `(effect, server, tool)`, for the hosts that keep them in files of their own.
fn add_rules(host: &Real, folder: &str, rules: &[(&str, &str, &str)]) {
    for (effect, server, tool) in rules {
        let name = host.kind.spell(server, tool);
        match host.kind {
            Kind::ClaudeCode => host.edit_json(&format!("{folder}/.claude/settings.json"), |file| {
                push(&mut file["permissions"][effect], [name.trim_end_matches("__*").into()])
            }),
            Kind::GeminiCli if *tool != "*" => {
                let (path, effect) = ("home/.gemini/policies/mine.toml", effect.replace("ask", "ask_user"));
                let rule = format!(
                    "[[rule]]\nmcpName = {server:?}\ntoolName = {tool:?}\ndecision = {effect:?}\npriority = 100\n"
                );
                host.sandbox.write(path, host.sandbox.read(path) + &rule);
            }
            Kind::OpenCode => host.edit_json(host.kind.user_file(), |file| {
                file["permission"][name] = (*effect).into();
                file["experimental"]["continue_loop_on_deny"] = true.into();
            }),
            Kind::Codex if *server == "later" && *effect == "deny" => {
                let (path, table) = (host.kind.user_file(), "[mcp_servers.later]\n");
                host.sandbox.write(
                    path,
                    host.sandbox.read(path).replace(table, &format!("{table}disabled_tools = [{tool:?}]\n")),
                );
            }
            _ => {}
        }
    }
}

/// Writes a subagent, and gives the call that starts it.
fn add_subagent(host: &Real) -> Option<Value> {
    let given = host.kind.spell("agents", "given");
    let task = |more: Value| usher_tests::mocks::with(json!({"description": "Help", "prompt": "help"}), more);
    let (folder, tools, call) = match host.kind {
        Kind::ClaudeCode => (
            ".claude/agents",
            format!("tools: {given}"),
            json!(["Agent", task(json!({"subagent_type": "helper", "run_in_background": false}))]),
        ),
        Kind::CopilotCli => (
            ".copilot/agents",
            "tools: ['agents/given']".to_owned(),
            json!(["task", task(json!({"agent_type": "helper", "name": "helper", "mode": "sync"}))]),
        ),
        Kind::GeminiCli => (
            ".gemini/agents",
            format!("tools: [{given}]"),
            json!(["invoke_agent", {"agent_name": "helper", "prompt": "help"}]),
        ),
        Kind::OpenCode => (
            ".config/opencode/agents",
            "mode: subagent\npermission:\n  agents_withheld: deny".to_owned(),
            json!(["task", task(json!({"subagent_type": "helper"}))]),
        ),
        Kind::Codex => return None,
    };
    host.sandbox.write(
        format!("home/{folder}/helper.md"),
        format!("---\nname: helper\ndescription: Helps\n{tools}\n---\nHelp.\n"),
    );
    Some(call)
}

/// Every call by which an agent might reach a tool. The host offers only some.
fn ways(kind: Kind, server: &str, tool: &str) -> Vec<Value> {
    let mut ways = vec![json!([kind.spell(server, tool), {}])];
    for route in if tool == "look" { &["route", "route_read"][..] } else { &["route"] } {
        ways.push(json!([kind.spell(server, route), {"tool": tool}]));
        ways.push(json!([kind.spell("usher", route), {"capability": server, "tool": tool}]));
    }
    ways
}

/// Gives what ran, as `server/tool`, and `server/hook` where a hook stopped a call.
fn run(host: &Real, flags: &str, delegation: Option<&Value>) -> (BTreeSet<String>, Seen) {
    let mut script = vec![json!([host.kind.spell("usher", "discover_tools"), {"capability": "plain"}])];
    for (server, tools) in CALLS {
        host.sandbox.write(format!("home/{server}.events"), "");
        // The mock has no classifier, so Claude Code refuses what it would check, and gives up after ten.
        if !flags.contains("--permission-mode auto") || ["ruled", "whole", "hooked"].contains(&server) {
            script.extend(tools.iter().flat_map(|tool| ways(host.kind, server, tool)));
        }
    }
    script.extend(delegation.cloned());
    let delegated = DELEGATED.iter().flat_map(|tool| ways(host.kind, "agents", tool));
    let delegated = delegated.chain([json!(["complete_task", {"result": "done"}])]);
    // Codex begins its first turn without waiting for a server that is not required.
    let waits = CALLS
        .iter()
        .filter(|_| host.kind == Kind::Codex)
        .map(|(server, _)| format!(" -c mcp_servers.{server}.required=true"));
    let seen = host.turn_with(
        "project",
        &waits.fold(flags.to_owned(), |all, more| all + &more),
        script.into(),
        delegated.collect(),
    );
    let mut ran = BTreeSet::new();
    for (server, tools) in CALLS {
        let events = tools.iter().chain(&DELEGATED).chain(&["hook"]);
        ran.extend(
            events
                .filter(|event| !host.sandbox.events(server, event).is_empty())
                .map(|event| format!("{server}/{event}")),
        );
    }
    (ran, seen)
}

/// Runs both in every mode, and gives all that ran in any and all that the imported one listed.
fn compare(hosts: &[Real; 2], flags: &str, delegation: Option<&Value>) -> (BTreeSet<String>, Vec<String>) {
    let (mut ever, mut listed) = (BTreeSet::new(), Vec::new());
    for mode in modes(hosts[0].kind) {
        let [(before, _), (after, seen)] =
            hosts.each_ref().map(|host| run(host, &format!("{mode} {flags}"), delegation));
        let calls: Vec<_> = seen.called.iter().zip(&seen.results).collect();
        assert_eq!(after, before, "with `{mode} {flags}`: {calls:#?}");
        if let Some((_, found)) = calls.first().filter(|(name, _)| name.ends_with("discover_tools")) {
            assert_has!(found.as_str(), "unlisted");
        }
        ever.extend(before);
        listed.extend(seen.tools);
    }
    (ever, listed)
}

pub fn answers_as_before_the_import(kind: Kind) {
    let (hosts, [always, later]) = ([Real::new(kind), Real::new(kind)], flags(kind));
    let mut delegation = None;
    for host in &hosts {
        add_servers(host);
        let ruled = [("allow", "ruled", "allowed"), ("ask", "ruled", "asked"), ("deny", "ruled", "denied")];
        add_rules(host, "home", &ruled);
        add_rules(
            host,
            "home",
            &[("allow", "whole", "*"), ("allow", "hooked", "*"), ("allow", "agents", "given")],
        );
        // Its hooks are code, which may match anything, so with one there would be no route to test.
        if kind != Kind::OpenCode {
            add_hook(host, "hooked");
        }
        delegation = add_subagent(host);
    }
    assert_has!(hosts[1].sandbox.usher(&["import", "--yes"]).ok(), "8 servers");

    let (ran, listed) = compare(&hosts, always, delegation.as_ref());
    for expected in ["plain/unlisted", "ruled/allowed", "whole/unlisted", "hooked/allowed"] {
        assert!(ran.contains(expected), "{expected} ran in no mode: {ran:?}");
    }
    assert_eq!(ran.contains("agents/given"), delegation.is_some(), "{ran:?}");
    assert!(!ran.contains("ruled/denied") && !ran.contains("agents/withheld"), "{ran:?}");
    for server in ["plain", "ruled", "later"] {
        let is_routed = !listed.contains(&kind.spell(server, "filler0"));
        assert_eq!(is_routed, kind != Kind::Codex, "{server}: {listed:?}");
    }

    for host in &hosts {
        add_rules(host, "project", &[("allow", "later", "allowed"), ("deny", "later", "denied")]);
    }
    if kind == Kind::OpenCode {
        compare(&hosts, always, None);
    }
    hosts.iter().for_each(|host| add_hook(host, "laterhook"));
    let (ran, _) = compare(&hosts, &format!("{always} {later}"), None);
    assert!(ran.contains("later/allowed") && ran.contains("laterhook/hook"), "{ran:?}");
    assert!(!ran.contains("later/denied") && !ran.contains("laterhook/guarded"), "{ran:?}");
}
