//! Hermes Agent, which has a set of servers in each profile.

use usher_catalog::Transport;

use crate::host::{Forwarding, Host, SECONDS, Set, USUAL, UserFile, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{NONE, Policy, Rules, Subject, Survey, Verdict};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "hermes",
    name: "Hermes Agent",
    home: Some(("$HERMES", "$HERMES_HOME|windows:$LOCALAPPDATA/hermes|~/.hermes")),
    user: &[
        main("$HERMES/config.yaml"),
        UserFile { place: "$HERMES/profiles/*/config.yaml", set: Set::Matched },
    ],
    processes: &["hermes"],
    key: "mcp_servers",
    syntax: Syntax::Any,
    untyped_url: Ok(Some(Transport::Http)),
    timeout_units_per_second: SECONDS,
    patience_seconds: Some(300.0),
    forwarding: Forwarding::Env,
    runs_in_project: true,
    sse_entry: Some(r#"{"url":"URL","transport":"sse","headers":"HEADERS"}"#),
    policy: Policy { server_files_hold_rules: true, judge, ..NONE },
    routing: Routing {
        prefix: Some(|entry| format!("mcp__{}__", entry.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))),
        survey: survey_session,
        shows_apps: false,
        ..routing::USUAL
    },
    ..USUAL
};

fn survey_session(survey: &mut Survey) {
    survey.add_texts_in(
        "$HERMES",
        &["SOUL.md", "skills/**/SKILL.md"],
        &["AGENTS.md", "CLAUDE.md", ".hermes.md"],
    );
    survey.check_for_plugins("$HERMES/plugins");
    survey.check_for_driver(&["acp"]);
    if survey.has_flag(&["-t", "--toolsets"]) {
        survey.cannot_see("Hermes is given a list of toolsets for this session");
    }
}

/// Each server is a toolset, and a list that names one leaves the others out.
fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    for layer in rules.about(subject) {
        let is_a_server = |name: &String| {
            let servers = layer.at("/mcp_servers");
            servers.get(name).or(servers.get(name.trim_start_matches("mcp-"))).is_some()
        };
        let lists = layer.members("/platform_toolsets").map(|(_, list)| list);
        let mut toolsets =
            lists.chain([layer.at("/agent/disabled_toolsets")]).flat_map(crate::entry::strings);
        if toolsets.any(|name| is_a_server(&name)) {
            verdict.guard(layer, "a list of toolsets picks among Hermes's servers");
        }
    }
}
