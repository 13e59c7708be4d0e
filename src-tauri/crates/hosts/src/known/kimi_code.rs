//! Kimi Code, whose rules and hooks are in a TOML file beside its servers.

use crate::host::{Host, MILLISECONDS, USUAL, borrowed, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{
    Effect, NONE, Policy, Rules, Subject, Survey, Verdict, replaced_by_projects, sanitized, tools_matching,
};
use crate::variables::Syntax;
use usher_catalog::Transport;

pub const HOST: Host = Host {
    id: "kimi-code",
    name: "Kimi Code",
    aliases: &["kimi"],
    home: Some(("$KIMI", "$KIMI_CODE_HOME|~/.kimi-code")),
    user: &[main("$KIMI/mcp.json")],
    project: &[".kimi-code/mcp.json"],
    hides_project_approvals: true,
    borrows: &[borrowed("claude-code", Some(".mcp.json"))],
    marks: &["$KIMI"],
    processes: &["kimi"],
    clients: &["kimi-code"],
    syntax: Syntax::None,
    untyped_url: Ok(Some(Transport::Http)),
    timeout_units_per_second: MILLISECONDS,
    patience_settings: &["/mcp/tool_timeout_ms"],
    runs_in_project: true,
    sse_entry: Some(r#"{"transport":"sse","url":"URL","headers":"HEADERS"}"#),
    reads_cwd: true,
    policy: POLICY,
    routing: Routing { prefix: Some(prefix_of), survey: survey_session, shows_apps: false, ..routing::USUAL },
    ..USUAL
};

const POLICY: Policy = Policy {
    files: &[
        "$KIMI/config.toml",
        "macos:/Library/Application Support/Kimi/Code/**/*.toml|windows:$ProgramFiles/Kimi/Code/**/*.toml\
         |linux:/etc/kimi/code/**/*.toml",
    ],
    judge,
    ..NONE
};

fn prefix_of(entry: &str) -> String {
    let mut name = sanitized(entry);
    while name.contains("__") {
        name = name.replace("__", "_");
    }
    format!("mcp__{name}__")
}

fn survey_session(survey: &mut Survey) {
    let own = ["AGENTS.md", "agents/**/*.md", "skills/*/SKILL.md"];
    let in_projects = [
        "AGENTS.md",
        ".kimi-code/AGENTS.md",
        ".kimi-code/agents/**/*.md",
        ".kimi-code/skills/*/SKILL.md",
        ".agents/agents/**/*.md",
        ".agents/skills/*/SKILL.md",
    ];
    survey.add_texts_in("$KIMI", &own, &in_projects);
    survey.add_texts_in("~/.agents", &own, &[]);
    survey.check_for_plugins("$KIMI/plugins");
    survey.check_for_driver(&["acp"]);
    if survey.has_flag(&["--agent-file"]) || survey.variable("KIMI_CODE_TOOLS_DISABLED").is_some() {
        survey.cannot_see("Kimi Code is given a list of tools for this session");
    }
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let prefix = prefix_of(subject.name);
    let tools_of =
        |rule: &str| tools_matching(&rule.split('(').next().unwrap_or(rule).replace("**", "*"), &prefix);
    for layer in rules.about(subject) {
        if ["allow_managed_only", "allowed_servers", "denied_servers"]
            .iter()
            .any(|list| layer.at("/mcp").get(list).is_some())
        {
            verdict.keep(layer, "only listed servers may run in Kimi Code");
        }
        verdict.rules_in(layer, "/tools/disabled", Effect::Deny, tools_of);
        verdict.limit(layer, "/tools/enabled", tools_of);
        for rule in layer.at("/permission/rules").as_array().into_iter().flatten() {
            let pattern = rule["pattern"].as_str().unwrap_or("*");
            let effect = Effect::named(rule["decision"].as_str().unwrap_or_default());
            if effect != Effect::Allow && pattern.starts_with(['m', '*']) && pattern.contains(['{', '[']) {
                verdict.guard(layer, "a rule has a pattern that only Kimi Code can match");
            }
            verdict.rule(layer, effect, tools_of(pattern));
        }
    }
    replaced_by_projects(rules, subject, verdict);
}
