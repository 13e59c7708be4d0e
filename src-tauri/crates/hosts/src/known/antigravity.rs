//! Antigravity's app, editor and command line, which share one file of servers.

use serde_json::Value;
use usher_catalog::Transport;

use crate::access::EVERY_TOOL;
use crate::entry::strings;
use crate::host::{Host, Set, USUAL, UserFile, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{Effect, NONE, Policy, Rules, Subject, Verdict, replaced_by_projects, tools_matching};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "antigravity",
    name: "Antigravity",
    aliases: &["agy"],
    user: &[
        main("~/.gemini/config/mcp_config.json"),
        UserFile { place: "~/.gemini/antigravity/mcp_config.json", set: Set::Named("v1") },
    ],
    project: &[".agents/mcp_config.json"],
    hides_project_approvals: true,
    marks: &["~/.gemini/antigravity", "~/.gemini/antigravity-cli"],
    processes: &["Antigravity", "antigravity", "agy"],
    clients: &["antigravity"],
    syntax: Syntax::None,
    // Its manual speaks of no variables, and does not rule them out.
    own_values: &["${"],
    untyped_url: Ok(Some(Transport::Http)),
    ignores_empty_list: true,
    patience_seconds: Some(180.0),
    http_entry: r#"{"serverUrl":"URL","headers":"HEADERS"}"#,
    sse_entry: None,
    reads_cwd: true,
    policy: POLICY,
    routing: Routing {
        prefix: Some(|entry| format!("mcp_{entry}_")),
        survey: |survey| survey.add_hooks_in("~/.gemini/config/hooks.json", &[".agents/hooks.json"]),
        ..routing::always_named("Antigravity loads a server's tools only when it needs them")
    },
    ..USUAL
};

const POLICY: Policy = Policy {
    files: &[
        "~/.gemini/antigravity-cli/settings.json",
        "~/.gemini/config/config.json",
        "~/.gemini/config/projects/*.json",
    ],
    project_files: &[".antigravity/settings.json"],
    judge,
    ..NONE
};

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let tools_of = |rule: &String| match rule.strip_prefix("mcp(").and_then(|rest| rest.strip_suffix(')')) {
        Some(target) => tools_matching(target, &format!("{}/", subject.name)),
        None => Vec::from_iter((rule == "mcp").then(|| EVERY_TOOL.to_owned())),
    };
    for layer in rules.about(subject).filter(|layer| !layer.holds_servers) {
        let is_one_project = layer.path.parent().is_some_and(|folder| folder.ends_with("projects"));
        for (effect, listed) in lists(&layer.value) {
            let tools: Vec<_> = listed.iter().flat_map(tools_of).collect();
            if is_one_project && effect != Effect::Allow && !tools.is_empty() {
                verdict.guard(layer, "a rule for it holds only in one of Antigravity's projects");
            } else {
                verdict.rule(layer, effect, tools);
            }
        }
    }
    replaced_by_projects(rules, subject, verdict);
}

/// Each of its programs has the three lists at another depth.
fn lists(settings: &Value) -> Vec<(Effect, Vec<String>)> {
    let mut found = Vec::new();
    for (key, value) in settings.as_object().into_iter().flatten() {
        match key.as_str() {
            "allow" | "ask" | "deny" => found.push((Effect::named(key), strings(value))),
            _ => found.extend(lists(value)),
        }
    }
    found
}
