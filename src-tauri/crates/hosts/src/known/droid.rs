//! Factory's Droid, which ties each lasting approval to the launch that it was given for.

use crate::access::EVERY_TOOL;
use crate::host::{Host, MILLISECONDS, TYPED_HTTP, TYPED_RELAY, TYPED_SSE, USUAL, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{Effect, NONE, Policy, Rules, Subject, Verdict};
use crate::relay::is_relay;
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "droid",
    name: "Droid",
    aliases: &["factory"],
    home: Some(("$FACTORY", "$FACTORY_HOME_OVERRIDE/.factory|~/.factory")),
    user: &[main("$FACTORY/mcp.json")],
    project: &[".factory/mcp.json"],
    hides_project_approvals: true,
    marks: &["$FACTORY"],
    processes: &["droid"],
    clients: &["factory-cli"],
    syntax: Syntax::Braces,
    expands_everywhere: false,
    untyped_url: Err("Droid skips a `url` that has no `type`"),
    ignores_empty_list: true,
    timeout_units_per_second: MILLISECONDS,
    patience_settings: &["/mcp/callTimeoutMs"],
    runs_in_project: true,
    relay: TYPED_RELAY,
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    policy: POLICY,
    routing: Routing {
        prefix: Some(|entry| format!("{entry}___")),
        spellings: |entry| vec![super::claude_code::prefix_of(entry)],
        survey: |survey| survey.add_hooks_in("$FACTORY/hooks.json", &[".factory/hooks.json"]),
        ..routing::always_named("Droid loads a server's tools only when it needs them")
    },
    ..USUAL
};

const POLICY: Policy = Policy {
    files: &[
        "macos:/Library/Application Support/Factory/settings.json|windows:$ProgramFiles/Factory/settings.json\
         |linux:/etc/factory/settings.json",
        "$FACTORY/settings.json",
        "$FACTORY/settings.local.json",
    ],
    project_files: &[".factory/settings.json", ".factory/settings.local.json"],
    discover: |survey| {
        let wrap = |droid| serde_json::json!({ "droid": droid });
        survey.add_agents(&["$FACTORY/droids/*.md"], ".factory/droids/*.md", &["mcpServers"], wrap)
    },
    judge,
    ..NONE
};

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    for layer in rules.about(subject) {
        if layer.at("/mcpPolicy/enabled") == true {
            verdict.keep(layer, "only listed servers may run in Droid");
        }
        if layer.at("/mcpAutonomyUrlOverrides").get(0).is_some() && subject.entry["url"].is_string() {
            verdict.keep(layer, "an administrator rates Droid's remote servers by their addresses");
        }
        if !layer.at("/droid/mcpServers").is_null() {
            verdict.guard(
                layer,
                "a custom droid is given only some servers, and a relay cannot tell which droid calls",
            );
        }
        let approvals = layer.at("/persistentPermissions");
        let mut approved: Vec<_> = approvals["tools"][subject.name]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(tool, _)| tool.clone())
            .collect();
        approved.extend(approvals["servers"].get(subject.name).map(|_| EVERY_TOOL.to_owned()));
        if !approved.is_empty() && crate::entry::is_server(subject.entry) && !is_relay(subject.entry) {
            verdict.keep(
                layer,
                "Droid's approvals for it would end with a new launch. Revoke them there to move it",
            );
        }
        verdict.rule(layer, Effect::Allow, approved);
    }
    // Here the user's entry hides a project's, which would come out from behind it.
    for (layer, _) in rules.namesakes(subject).filter(|(layer, _)| layer.project.is_some()) {
        verdict.guard(layer, "it takes the place of a project's entry of the same name");
    }
}
