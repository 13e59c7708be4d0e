//! Codex, whose profiles, projects and administrators' files are merged field by field.

use std::path::Path;

use usher_catalog::Transport;
use usher_home::files::canonical;

use crate::host::{Forwarding, Host, USUAL, main};
use crate::placement::routing::{self, Routing};
use crate::policy::device::{ANY_SETTING, find_profiles};
use crate::policy::{Policy, Rules, Subject, Verdict, hooks_name, merged_by_field, sanitized};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "codex",
    name: "Codex",
    user: &[main("$CODEX/config.toml")],
    project: &[".codex/config.toml"],
    marks: &["$CODEX"],
    processes: &["codex", "Codex"],
    clients: &["codex"],
    key: "mcp_servers",
    syntax: Syntax::None,
    untyped_url: Ok(Some(Transport::Http)),
    patience_seconds: Some(300.0),
    forwarding: Forwarding::List,
    can_ask: true,
    runs_in_project: true,
    policy: POLICY,
    routing: ROUTING,
    home: Some(("$CODEX", "$CODEX_HOME|~/.codex")),
    http_entry: r#"{"url":"URL","http_headers":"HEADERS"}"#,
    sse_entry: None,
    reads_cwd: true,
    ..USUAL
};

const ROUTING: Routing = Routing {
    can_route: false,
    stays_named: Some("Codex loads a server's tools only when it needs them"),
    prefix: Some(|entry| format!("mcp__{}__", sanitized(entry))),
    spellings: |entry| vec![format!("mcp__{}__", sanitized(entry).replace('-', "_"))],
    ..routing::USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &[
        "$CODEX/*.config.toml",
        "$CODEX/hooks.json",
        "$CODEX/agents/*.toml",
        "windows:$ProgramData/OpenAI/Codex/config.toml|/etc/codex/config.toml",
        "windows:$ProgramData/OpenAI/Codex/requirements.toml|/etc/codex/requirements.toml",
        "windows:$CODEX/managed_config.toml|/etc/codex/managed_config.toml",
    ],
    project_files: &[".codex/hooks.json"],
    discover: |survey| {
        find_profiles(survey, "com.openai.codex", ANY_SETTING);
        survey.add_projects_at("/projects");
    },
    judge,
};

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    verdict.awaits_approval = subject.project.is_some_and(|project| !is_trusted(rules, project));
    for layer in rules.about(subject) {
        if layer.is_called("requirements.toml") && layer.at("/mcp_servers").is_object() {
            verdict.keep(layer, "only listed servers may run in Codex");
        }
        if hooks_name(layer, &format!("mcp__{}__", sanitized(subject.name)), "mcp__.*__") {
            verdict.note(layer, "hooks");
        }
    }
    // Codex refuses to start when an entry that only adds fields has nothing to add them to.
    merged_by_field(rules, subject, verdict);
}

fn is_trusted(rules: &Rules, project: &Path) -> bool {
    let marks = rules
        .layers
        .iter()
        .filter(|layer| layer.project.is_none())
        .flat_map(|layer| layer.members("/projects"));
    let marks: Vec<_> = marks
        .map(|(folder, mark)| (canonical(Path::new(folder)), mark["trust_level"] == "trusted"))
        .collect();
    let root = project.ancestors().find(|folder| folder.join(".git").exists());
    let mark_of =
        |folder: &Path| marks.iter().find(|(marked, _)| marked == folder).map(|(_, is_trusted)| *is_trusted);
    mark_of(project).or_else(|| mark_of(root?)).unwrap_or(false)
}
