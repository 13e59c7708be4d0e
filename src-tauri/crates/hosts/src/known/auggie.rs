//! Auggie, Augment's command line, which calls a tool `TOOL_SERVER`.

use crate::host::{Forwarding, Host, TYPED_HTTP, TYPED_SSE, USUAL, main};
use crate::placement::routing;
use crate::policy::{Effect, NONE, Policy, Rules, Subject, Verdict, replaced_by_projects, sanitized};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "auggie",
    name: "Auggie",
    aliases: &["augment"],
    user: &[main("~/.augment/settings.json")],
    project: &[".augment/settings.json", ".augment/settings.local.json"],
    hides_project_approvals: true,
    processes: &["auggie"],
    clients: &["augment-mcp-client"],
    syntax: Syntax::Braces,
    own_values: &["$augment-", "${augmentToken}", "${workspaceFolder}", "\\${"],
    splits_command: true,
    expands_home_in_args: true,
    forwarding: Forwarding::Env,
    runs_in_project: true,
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    reads_cwd: true,
    policy: POLICY,
    routing: routing::always_named("Auggie's service and scripts may judge calls by their names"),
    ..USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &["windows:$ProgramData/augment/settings.json|/etc/augment/settings.json"],
    judge,
    ..NONE
};

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let ending = format!("_{}", sanitized(subject.name));
    let tools_of = |name: &str| Vec::from_iter(name.strip_suffix(&ending).map(str::to_owned));
    for layer in rules.about(subject) {
        verdict.rules_in(layer, "/removedTools", Effect::Deny, tools_of);
        for rule in layer.at("/toolPermissions").as_array().into_iter().flatten() {
            let tools =
                tools_of(rule["toolName"].as_str().or(rule["tool-name"].as_str()).unwrap_or_default());
            match rule["permission"]["type"].as_str().unwrap_or_default() {
                "ask-user" => verdict.rule(layer, Effect::Ask, tools),
                word @ ("allow" | "deny") => verdict.rule(layer, Effect::named(word), tools),
                _ if tools.is_empty() => {}
                _ => verdict.guard(layer, "a script or a webhook judges its calls"),
            }
        }
        let hooks = layer.members("/hooks").filter(|(event, _)| event.contains("Tool"));
        let mut groups = hooks.filter_map(|(_, groups)| groups.as_array()).flatten();
        if groups.any(|group| {
            group["matcher"].as_str().is_some_and(|it| it.contains(&ending) || it.contains("mcp:"))
        }) {
            verdict.guard(layer, "a hook may match its tools");
        }
    }
    replaced_by_projects(rules, subject, verdict);
}
