//! Amp, whose settings are flat names that start with `amp.`.

use crate::host::{Host, USUAL, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{Effect, NONE, Policy, Rules, Subject, Verdict, replaced_by_projects, tools_matching};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "amp",
    name: "Amp",
    user: &[
        main("$AMP_SETTINGS_FILE|$XDG_CONFIG_HOME/amp/settings.json"),
        main("$XDG_CONFIG_HOME/amp/settings.jsonc"),
    ],
    project: &[".amp/settings.json", ".amp/settings.jsonc"],
    hides_project_approvals: true,
    marks: &["$XDG_CONFIG_HOME/amp"],
    processes: &["amp"],
    clients: &["amp-mcp-client"],
    key: "amp.mcpServers",
    syntax: Syntax::Braces,
    runs_in_project: true,
    policy: POLICY,
    routing: Routing {
        prefix: Some(prefix_of),
        ..routing::always_named("Amp's plugins and its service may judge calls by their names")
    },
    ..USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &["macos:/Library/Application Support/ampcode/managed-settings.json\
              |windows:$ProgramData/ampcode/managed-settings.json|linux:/etc/ampcode/managed-settings.json"],
    judge,
    ..NONE
};

fn prefix_of(entry: &str) -> String {
    format!("mcp__{}__", entry.replace([' ', '-'], "_"))
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let prefixes = [prefix_of(subject.name), format!("mcp__{}__", subject.name)];
    let in_full =
        |glob: &str| prefixes.iter().flat_map(|prefix| tools_matching(glob, prefix)).collect::<Vec<_>>();
    // The two lists also know a server's tool by its own name.
    let listed = |glob: &str| match glob.starts_with("mcp__") || glob.starts_with("builtin:") {
        true => in_full(glob),
        false => [in_full(glob), vec![glob.to_owned()]].concat(),
    };
    for layer in rules.about(subject) {
        if layer.at("/amp.mcpPermissions").get(0).is_some() {
            verdict.keep(layer, "Amp lets a server run by its command or address");
        }
        verdict.rules_in(layer, "/amp.tools.disable", Effect::Deny, listed);
        verdict.limit(layer, "/amp.tools.enable", listed);
        for rule in layer.at("/amp.permissions").as_array().into_iter().flatten() {
            let (action, tools) =
                (rule["action"].as_str().unwrap_or_default(), in_full(rule["tool"].as_str().unwrap_or("*")));
            let has_conditions =
                action == "delegate" || rule.get("matches").or(rule.get("context")).is_some();
            if has_conditions && action != "allow" && !tools.is_empty() {
                verdict.guard(layer, "a permission for it has conditions");
            } else {
                verdict.rule(layer, Effect::named(action), tools);
            }
        }
    }
    replaced_by_projects(rules, subject, verdict);
}
