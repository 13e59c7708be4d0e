//! CodeBuddy Code, whose files follow Claude Code's.

use super::claude_code;
use crate::host::{Host, TYPED_HTTP, TYPED_RELAY, TYPED_SSE, USUAL, borrowed, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{Policy, Rules, Subject, Verdict, replaced_by_projects};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "codebuddy",
    name: "CodeBuddy",
    home: Some(("$CODEBUDDY", "$CODEBUDDY_CONFIG_DIR|~/.codebuddy")),
    user: &[main("$CODEBUDDY/.mcp.json"), main("$CODEBUDDY/mcp.json"), main("~/.codebuddy.json")],
    hides_project_approvals: true,
    // It greets each server under that server's own name, so it cannot be told from the file's owner.
    borrows: &[borrowed("claude-code", Some(".mcp.json"))],
    marks: &["$CODEBUDDY"],
    processes: &["codebuddy", "cbc"],
    syntax: Syntax::Braces,
    runs_in_project: true,
    relay: TYPED_RELAY,
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    policy: Policy {
        server_files_hold_rules: true,
        files: &["$CODEBUDDY/settings.json"],
        project_files: &[".codebuddy/settings.json", ".codebuddy/settings.local.json"],
        discover: claude_code::add_project_records,
        judge,
    },
    routing: Routing {
        prefix: Some(claude_code::prefix_of),
        ..routing::always_named("CodeBuddy loads a server's tools only when it needs them")
    },
    ..USUAL
};

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    // Its rules match in any case, and take every mark in a name for an underscore.
    let fold = |name: &str| name.to_lowercase().replace(['-', '.', ' '], "_");
    let server = fold(&claude_code::rule_name(subject));
    let tools_of = |rule: &str| match fold(rule) {
        rule if rule.starts_with("mcp__") => claude_code::tools_of(&rule, &server),
        _ => Vec::new(),
    };
    for layer in rules.about(subject) {
        verdict.rules_at(layer, "/permissions", tools_of);
        if layer.lists("/disabledMcpServers", subject.name) {
            verdict.switch_off(layer);
        }
    }
    // Of its user files it reads the first, and of the last only the records of projects besides.
    let mut own = rules.layers.iter().filter(|layer| layer.holds_servers && layer.project.is_none());
    if let Some(first) = own.next().filter(|_| subject.project.is_none())
        && own.any(|layer| layer.path == subject.file)
    {
        verdict.keep(first, "CodeBuddy reads another file in place of this one");
    }
    replaced_by_projects(rules, subject, verdict);
}
