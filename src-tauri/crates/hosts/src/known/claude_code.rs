//! Claude Code. Its rules are in settings files, the per-project records of `.claude.json`, and
//! administrators' lists.

pub mod hook;
mod session;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use usher_home::files::canonical;

use crate::access::EVERY_TOOL;
use crate::host::{AN_HOUR, Host, MILLISECONDS, TYPED_HTTP, TYPED_SSE, USUAL, main};
use crate::machine::{Located, expand};
use crate::policy::device::{ANY_SETTING, find_profiles, find_registry_policy};
use crate::policy::lists::judge_lists;
use crate::policy::{
    Effect, Layer, Policy, Rules, Subject, Survey, Verdict, hooks_name, sanitized, tools_matching,
};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "claude-code",
    name: "Claude Code",
    aliases: &["claude"],
    user: &[main("$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json")],
    project: &[".mcp.json"],
    addons: super::claude_plugins::find,
    marks: &["$CLAUDE"],
    processes: &["claude"],
    clients: &["claude-code"],
    syntax: Syntax::Braces,
    untyped_url: Err("Claude Code skips a `url` that has no `type`"),
    has_switch: false,
    timeout_units_per_second: MILLISECONDS,
    patience_seconds: AN_HOUR,
    can_ask: true,
    runs_in_project: true,
    relay: r#"{"type":"stdio","command":"","args":[],"alwaysLoad":true}"#,
    policy: POLICY,
    routing: session::ROUTING,
    home: Some(("$CLAUDE", "$CLAUDE_CONFIG_DIR|~/.claude")),
    // In Claude Desktop's Code tab.
    may_load: &["claude-desktop"],
    has_local_entries: true,
    warns_of_namesakes: true,
    has_tool_list: true,
    locked_file: Some(".claude.json"),
    old_copies: Some("$CLAUDE/backups"),
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    ..USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &["$CLAUDE/settings.json", "$CLAUDE/remote-settings.json"],
    project_files: &[".claude/settings.json", ".claude/settings.local.json"],
    discover,
    judge,
};

pub(super) const MANAGED: &str =
    "macos:/Library/Application Support/ClaudeCode|windows:$ProgramFiles/ClaudeCode|/etc/claude-code";
/// Windows' managed folder as seen from WSL, where it counts if its settings say so.
const MANAGED_AROUND_WSL: &str = "linux:/mnt/c/Program Files/ClaudeCode";
const PROJECT_KEYS: [&str; 7] = [
    "mcpServers",
    "allowedTools",
    "disabledMcpServers",
    "disabledMcpjsonServers",
    "enabledMcpjsonServers",
    "enableAllProjectMcpServers",
    "hasTrustDialogAccepted",
];

fn discover(survey: &mut Survey) {
    let machine = survey.files.machine;
    let managed_files = |place| {
        let names = ["managed-mcp.json", "managed-settings.json", "managed-settings.d/*.json"];
        let in_folder =
            |folder: Located| names.iter().flat_map(|name| expand(&folder.path, name)).collect::<Vec<_>>();
        machine.locate(place).into_iter().flat_map(in_folder).collect::<Vec<_>>()
    };
    let around = managed_files(MANAGED_AROUND_WSL);
    let is_inherited = around.iter().any(|found| {
        survey
            .files
            .load(&found.path)
            .is_ok_and(|loaded| loaded.document.value["wslInheritsWindowsSettings"] == true)
    });
    for found in managed_files(MANAGED).iter().chain(around.iter().filter(|_| is_inherited)) {
        survey.add_file(&found.path, None, false);
    }
    find_profiles(survey, "com.anthropic.claudecode", ANY_SETTING);
    find_registry_policy(survey, r"SOFTWARE\Policies\ClaudeCode", ANY_SETTING);
    add_project_records(survey);
    let managed: Vec<_> =
        MANAGED.split('|').map(|folder| format!("{folder}/.claude/agents/**/*.md")).collect();
    let places = ["$CLAUDE/agents/**/*.md", &managed.join("|")];
    let keys = ["tools", "disallowedTools", "mcpServers"];
    survey.add_agents(&places, ".claude/agents/**/*.md", &keys, |agent| json!({ "subagent": agent }));
}

/// Adds a layer for each project that the user's file has a record of.
pub(super) fn add_project_records(survey: &mut Survey) {
    let machine = survey.files.machine;
    survey.add_projects_at("/projects");
    let mut records = Vec::new();
    for layer in survey.rules.layers.iter().filter(|layer| layer.holds_servers) {
        for (folder, record) in layer.members("/projects") {
            let project = canonical(&machine.path_of(folder));
            // Most of the hundreds of records say only that a folder is trusted, which matters to few.
            let says_something = |key: &str, value: &Value| match value {
                Value::Array(items) => !items.is_empty(),
                Value::Object(members) => !members.is_empty(),
                _ if key == "hasTrustDialogAccepted" => {
                    machine.folder.starts_with(&project) || project.join(".mcp.json").exists()
                }
                _ => true,
            };
            let kept = PROJECT_KEYS
                .iter()
                .filter(|key| record.get(key).is_some_and(|value| says_something(key, value)));
            let kept: Map<_, _> = kept.map(|key| (key.to_string(), record[key].clone())).collect();
            records.extend((!kept.is_empty()).then(|| (layer.path.clone(), project, kept)));
        }
    }
    for (path, project, record) in records {
        survey.add_value(&path, Some(&project), record.into());
    }
}

/// A server as rules name it.
pub(super) fn rule_name(subject: &Subject) -> String {
    format!("mcp__{}", sanitized(subject.name))
}

/// What stands before a tool's name, in Claude Code and in the hosts that follow it.
pub(super) fn prefix_of(entry: &str) -> String {
    format!("mcp__{}__", sanitized(entry))
}

/// A rule with arguments, `tool(…)`, is taken for the whole tool.
pub(super) fn tools_of(rule: &str, server: &str) -> Vec<String> {
    match rule.split('(').next().unwrap_or(rule).trim() {
        rule if rule == server => vec![EVERY_TOOL.to_owned()],
        rule => tools_matching(rule, &format!("{server}__")),
    }
}

/// One layer's permissions and hooks, which Devin writes in the same way.
pub(super) fn judge_permissions(layer: &Layer, server: &str, verdict: &mut Verdict) {
    for (list, effect) in [
        ("/permissions/deny", Effect::Deny),
        ("/permissions/ask", Effect::Ask),
        ("/permissions/allow", Effect::Allow),
        ("/allowedTools", Effect::Allow),
    ] {
        let listed = layer.at(list).as_array().into_iter().flatten().filter_map(Value::as_str);
        let named =
            listed.filter(|rule| rule.starts_with(server) || (effect != Effect::Allow && rule.contains('*')));
        verdict.rule(layer, effect, named.flat_map(|rule| tools_of(rule, server)).collect());
    }
    if hooks_name(layer, server, "mcp__.*__") {
        verdict.note(layer, "hooks");
    }
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let server = rule_name(subject);
    let is_shared = subject.file.ends_with(".mcp.json");
    for layer in rules.about(subject) {
        judge_permissions(layer, &server, verdict);
        let agent_names = |list| {
            layer
                .strings(list)
                .iter()
                .flat_map(|list| list.split(','))
                .any(|rule| rule.trim() != EVERY_TOOL && !tools_of(rule, &server).is_empty())
        };
        if agent_names("/subagent/disallowedTools") {
            verdict.guard(layer, "a subagent is denied its tools, and a relay cannot tell which agent calls");
        } else if agent_names("/subagent/tools") || layer.lists("/subagent/mcpServers", subject.name) {
            verdict.refer(layer, "a subagent names its tools");
            verdict.note(layer, "the subagent's tool list");
        }
        if layer.lists("/disabledMcpServers", subject.name) {
            verdict.switch_off(layer);
        }
        if is_shared && layer.lists("/disabledMcpjsonServers", subject.name) {
            verdict.stay = Some(crate::Reason::not_approved("it was rejected in Claude Code"));
        }
        judge_lists(rules.host.name, layer, subject, verdict);
    }
    verdict.awaits_approval =
        subject.project.is_some_and(|project| is_shared && !is_approved(rules, project, subject.name));
    // A local entry beats a project's, which beats the user's.
    for (layer, _) in rules.namesakes(subject) {
        let beats_it = layer.project.as_deref().is_some_and(|project| match layer.is_called(".mcp.json") {
            true => subject.project.is_none() && is_approved(rules, project, subject.name),
            false => (subject.project.is_none() || is_shared) && layer.is_called(".claude.json"),
        });
        if beats_it {
            verdict.switch_off(layer);
        }
    }
}

fn is_approved(rules: &Rules, project: &Path, name: &str) -> bool {
    let is_around = |theirs: &PathBuf| {
        theirs == project || (project.starts_with(theirs) && !rules.is_only_a_folder(theirs))
    };
    let layers = || rules.layers.iter().filter(|layer| layer.project.as_ref().is_none_or(is_around));
    let is_trusted = rules.layers.iter().any(|layer| {
        layer.project.as_ref().is_some_and(|theirs| project.starts_with(theirs))
            && layer.is_called(".claude.json")
            && layer.at("/hasTrustDialogAccepted") == true
    });
    // A project cannot approve its own servers before the user trusts it.
    let counts = |layer: &&Layer| {
        !layer.holds_servers && (is_trusted || layer.project.is_none() || !layer.is_called("settings.json"))
    };
    let approves = |layer: &Layer| {
        layer.at("/enableAllProjectMcpServers") == true || layer.lists("/enabledMcpjsonServers", name)
    };
    layers().filter(counts).any(approves)
        && !layers().any(|layer| layer.lists("/disabledMcpjsonServers", name))
}
