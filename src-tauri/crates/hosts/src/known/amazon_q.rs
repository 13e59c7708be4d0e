//! Amazon Q's command line and its agents.

use crate::host::{Host, MILLISECONDS, Set, TYPED_HTTP, USUAL, UserFile, main};
use crate::policy::{NONE, Policy, Rules, Subject, Verdict, replaced_by_projects};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "amazon-q",
    name: "Amazon Q",
    aliases: &["q"],
    user: &[
        main("~/.aws/amazonq/mcp.json"),
        UserFile { place: "~/.aws/amazonq/cli-agents/*.json", set: AGENT_FILE },
    ],
    project: &[".amazonq/mcp.json"],
    marks: &["~/.aws/amazonq"],
    processes: &["qchat"],
    syntax: Syntax::Editor,
    timeout_units_per_second: MILLISECONDS,
    patience_seconds: Some(120.0),
    runs_in_project: true,
    policy: POLICY,
    http_entry: TYPED_HTTP,
    sse_entry: None,
    ..USUAL
};

const POLICY: Policy = Policy { project_files: &[".amazonq/cli-agents/*.json"], judge: judge_agents, ..NONE };

pub(super) const AGENT_FILE: Set = Set::Fixed("it belongs to one agent, whose tool list names it");

/// Amazon Q's and Kiro's agents get only the tools that they list, as `@server` or `@server/tool`.
pub(super) fn judge_agents(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let names_it =
        |tool: &String| tool.strip_prefix('@').and_then(|tool| tool.split('/').next()) == Some(subject.name);
    for layer in rules.about(subject).filter(|layer| layer.at("/mcpServers").get(subject.name).is_none()) {
        if layer.strings("/tools").iter().any(names_it) {
            verdict.guard(layer, "an agent's tool list names it");
        } else if layer.strings("/allowedTools").iter().any(names_it) {
            verdict.refer(layer, "an agent's allow rules name it");
            verdict.note(layer, "allow rules");
        }
    }
    replaced_by_projects(rules, subject, verdict);
}
