//! Grok Build, which also loads Claude Code's and Cursor's servers, and Claude Code's permissions.

use super::claude_code;
use crate::access::EVERY_TOOL;
use crate::host::{AN_HOUR, Host, TYPED_SSE, USUAL, main};
use crate::machine::expand;
use crate::placement::routing::{self, Routing};
use crate::policy::lists::judge_lists;
use crate::policy::{
    Effect, Layer, Policy, Rules, Subject, Survey, Verdict, replaced_by_projects, tools_matching,
};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "grok",
    name: "Grok Build",
    home: Some(("$GROK", "$GROK_HOME|~/.grok")),
    user: &[main("$GROK/config.toml")],
    project: &[".grok/config.toml"],
    hides_project_approvals: true,
    may_load: &["claude-code", "cursor"],
    processes: &["grok"],
    clients: &["grok-shell"],
    key: "mcp_servers",
    syntax: Syntax::Braces,
    own_values: &["{{session_id}}"],
    patience_seconds: AN_HOUR,
    runs_in_project: true,
    sse_entry: TYPED_SSE,
    policy: POLICY,
    routing: Routing {
        prefix: Some(|entry| format!("{entry}__")),
        survey: |survey| survey.add_hooks_in("$GROK/hooks/*.json", &[".grok/hooks/*.json"]),
        ..routing::always_named("Grok loads a server's tools only when it needs them")
    },
    ..USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &[
        "$GROK/managed_config.toml",
        "$GROK/requirements.toml",
        "$GROK/sessions/*/permission*.toml",
        "linux:/etc/grok/*.toml|macos:/etc/grok/*.toml",
    ],
    project_files: &[],
    discover,
    judge,
};

fn discover(survey: &mut Survey) {
    let machine = survey.files.machine;
    if !crate::sources::is_installed(machine, &HOST) {
        return;
    }
    survey.add_hooks_in("~/.claude/settings*.json", &[".claude/settings*.json"]);
    for folder in machine.locate(claude_code::MANAGED) {
        for found in expand(&folder.path, "managed-settings.json") {
            survey.add_file(&found.path, None, false);
        }
    }
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    // For another host's entry, that host's own rules are kept anyway.
    let is_own = subject.file.extension().is_none_or(|extension| extension == "toml");
    let is_claudes = |layer: &Layer| layer.path.extension().is_some_and(|extension| extension == "json");
    let prefix = format!("{}__", subject.name);
    let tools_of = |rule: &str| match rule.strip_prefix("MCPTool") {
        Some("") => vec![EVERY_TOOL.to_owned()],
        Some(glob) => tools_matching(glob.trim_matches(['(', ')']), &prefix),
        None => claude_code::tools_of(rule, &claude_code::rule_name(subject)),
    };
    for layer in rules.about(subject).filter(|layer| is_own || !is_claudes(layer)) {
        judge_lists(rules.host.name, layer, subject, verdict);
        verdict.rules_at(layer, "/permission", tools_of);
        verdict.rules_at(layer, "/permissions", tools_of);
        for rule in layer.at("/permission/rules").as_array().into_iter().flatten() {
            if matches!(rule["tool"].as_str(), None | Some("mcp" | "any")) {
                let tools = tools_matching(rule["pattern"].as_str().unwrap_or(EVERY_TOOL), &prefix);
                verdict.rule(layer, Effect::named(rule["action"].as_str().unwrap_or_default()), tools);
            }
        }
        verdict.rule(
            layer,
            Effect::Deny,
            crate::entry::strings(&layer.at("/disabled_mcp_tools")[subject.name]),
        );
        if layer.strings("/disallowed_mcp_tools").iter().any(|tool| tool.starts_with(&prefix)) {
            verdict.guard(layer, "you told Grok never to run one of its tools in a project");
        }
        if layer.lists("/disabled_mcp_servers", subject.name) {
            verdict.switch_off(layer);
            if !is_own {
                verdict.guard(layer, "it is switched off in Grok, which loads this file too");
            }
        }
    }
    replaced_by_projects(rules, subject, verdict);
}
