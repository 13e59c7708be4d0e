//! Copilot CLI, and the managed settings that VS Code shares with it.

use std::path::{Path, PathBuf};

use serde_json::json;
use usher_home::files::canonical;

use crate::access::EVERY_TOOL;
use crate::host::{Host, MILLISECONDS, USUAL, borrowed, main};
use crate::placement::routing::{self, Loading, Routing};
use crate::policy::device::{find_profiles, find_registry_policy};
use crate::policy::lists::judge_lists;
use crate::policy::{Effect, NONE, Policy, Rules, Subject, Survey, Verdict, replaced_by_projects};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "copilot-cli",
    name: "Copilot CLI",
    aliases: &["copilot"],
    user: &[main("$COPILOT/mcp-config.json")],
    project: &[".github/mcp.json"],
    borrows: &[borrowed("claude-code", Some(".mcp.json"))],
    marks: &["$COPILOT"],
    processes: &["copilot"],
    clients: &["copilot-cli", "github-copilot-developer"],
    syntax: Syntax::Shell { blank_in_env: false },
    timeout_units_per_second: MILLISECONDS,
    can_ask: true,
    runs_in_project: true,
    relay: r#"{"type":"stdio","command":"","args":[],"tools":["*"],"deferTools":"never"}"#,
    policy: POLICY,
    routing: ROUTING,
    home: Some(("$COPILOT", "$COPILOT_HOME|~/.copilot")),
    has_tool_list: true,
    http_entry: r#"{"type":"http","url":"URL","headers":"HEADERS","tools":["*"]}"#,
    sse_entry: Some(r#"{"type":"sse","url":"URL","headers":"HEADERS","tools":["*"]}"#),
    ..USUAL
};

const ROUTING: Routing = Routing {
    prefix: Some(|entry| format!("{entry}-")),
    spellings: |entry| vec![format!("{entry}/"), format!("mcp__{entry}__")],
    survey: survey_session,
    // It hides a custom provider's address from servers, but such a provider needs the model named.
    loading: |survey| {
        if survey.variable("COPILOT_MODEL").is_some() { Loading::Whole } else { Loading::Names }
    },
    shows_apps: false,
    result_limit: Some(51_200),
    ..routing::USUAL
};

const POLICY: Policy = Policy {
    files: &["$COPILOT/settings.json", "$COPILOT/config.json", "$COPILOT/permissions-config.json"],
    project_files: &[".github/copilot/settings.json", ".github/copilot/settings.local.json"],
    discover,
    judge,
    ..NONE
};

const MANAGED: &str = "macos:/Library/Application Support/GitHubCopilot/managed-settings.json\
                       |windows:$ProgramFiles/GitHubCopilot/managed-settings.json\
                       |linux:/etc/github-copilot/managed-settings.json";

pub(super) fn add_managed_settings(survey: &mut Survey) {
    survey.add_place(MANAGED, false);
    find_profiles(survey, "com.github.copilot", "mcp");
    find_registry_policy(survey, r"SOFTWARE\Policies\GitHubCopilot", "mcp");
}

fn trusted_folders(rules: &Rules) -> Vec<PathBuf> {
    let own = rules.layers.iter().filter(|layer| layer.project.is_none());
    let folders =
        own.flat_map(|layer| [layer.strings("/trustedFolders"), layer.strings("/trusted_folders")].concat());
    folders.map(|folder| canonical(Path::new(&folder))).collect()
}

fn discover(survey: &mut Survey) {
    add_managed_settings(survey);
    if !survey.is_for_session() {
        survey.rules.projects.extend(trusted_folders(&survey.rules));
    }
    survey.add_projects_at("/locations");
    for project in survey.rules.projects.clone() {
        survey.add_file(&project.join(".mcp.json"), Some(&project), true);
    }
}

fn survey_session(survey: &mut Survey) {
    let shared = [".claude/settings.json", ".claude/settings.local.json"];
    survey.add_hooks_in("$COPILOT/hooks/*.json", &[".github/hooks/*.json", shared[0], shared[1]]);
    survey.add_place("$COPILOT/installed-plugins/*/*/hooks.json", false);
    survey.add_place("$COPILOT/installed-plugins/*/*/hooks/hooks.json", false);
    let own = ["copilot-instructions.md", "agents/*.md", "skills/*/SKILL.md"];
    let instructions = [
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
        ".github/copilot-instructions.md",
        ".github/instructions/**/*.md",
    ];
    let prompts = [
        ".github/agents/*.md",
        ".claude/agents/*.md",
        ".github/skills/*/SKILL.md",
        ".claude/skills/*/SKILL.md",
        ".agents/skills/*/SKILL.md",
    ];
    for path in survey.add_texts_in("$COPILOT", &own, &[instructions, prompts].concat()) {
        survey.add_front_matter(&path, &["tools"], |agent| json!({"agentTools": agent["tools"]}));
    }
    let rules = |name| -> Vec<String> {
        survey
            .flag(&[name])
            .iter()
            .flat_map(|list| list.split(','))
            .map(|rule| rule.trim().to_owned())
            .collect()
    };
    let permissions = json!({"allow": rules("--allow-tool"), "deny": rules("--deny-tool")});
    survey.add_flag_value(
        json!({"permissions": permissions, "disabledMcpServers": rules("--disable-mcp-server")}),
    );
    if survey.has_flag(&["--available-tools", "--excluded-tools", "--additional-mcp-config", "--plugin-dir"])
    {
        survey.cannot_see("Copilot CLI's command line picks its tools");
    }
    if survey.has_flag(&["--acp", "--headless", "--server"]) {
        survey.cannot_see("a program drives Copilot CLI, and may judge calls by their names");
    }
}

/// A rule is `server`, or `server(tool)`.
fn tool_of(rule: &str, server: &str) -> Option<String> {
    match rule.strip_prefix(server)? {
        "" | "()" => Some(EVERY_TOOL.to_owned()),
        rest => Some(rest.strip_prefix('(')?.strip_suffix(')')?.to_owned()),
    }
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    for layer in rules.about(subject) {
        judge_lists(rules.host.name, layer, subject, verdict);
        if layer.lists("/disabledMcpServers", subject.name)
            || layer.lists("/disabled_mcp_servers", subject.name)
        {
            verdict.switch_off(layer);
        }
        let approvals =
            layer.members("/locations").filter_map(|(_, saved)| saved["tool_approvals"].as_array()).flatten();
        for approval in approvals.filter(|approval| approval["serverName"] == subject.name) {
            verdict
                .rules
                .push((Effect::Allow, approval["toolName"].as_str().unwrap_or(EVERY_TOOL).to_owned()));
            verdict.note(layer, "saved approvals");
        }
        for (list, effect) in [("allow", Effect::Allow), ("ask", Effect::Ask), ("deny", Effect::Deny)] {
            let listed = layer.strings(&format!("/permissions/{list}"));
            verdict.rule(
                layer,
                effect,
                listed.iter().filter_map(|rule| tool_of(rule, subject.name)).collect(),
            );
        }
        if layer.lists("/agentTools", subject.name) {
            verdict.refer(layer, "an agent's tool list names it");
        }
    }
    let has_run = rules.layers.iter().any(|layer| layer.is_called("config.json"));
    let is_trusted = |project: &Path| trusted_folders(rules).iter().any(|folder| project.starts_with(folder));
    verdict.awaits_approval = has_run && subject.project.is_some_and(|project| !is_trusted(project));
    replaced_by_projects(rules, subject, verdict);
}
