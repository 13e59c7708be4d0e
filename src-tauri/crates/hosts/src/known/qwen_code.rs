//! Qwen Code, a fork of Gemini CLI that writes permissions as Claude Code does.

use usher_catalog::Transport;
use wildmatch::WildMatch;

use super::{claude_code, gemini_cli};
use crate::host::{Host, MILLISECONDS, USUAL, borrowed, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{Effect, NONE, Policy, Rules, Subject, Verdict, replaced_by_projects};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "qwen-code",
    name: "Qwen Code",
    aliases: &["qwen"],
    home: Some(("$QWEN", "$QWEN_HOME|~/.qwen")),
    user: &[main("$QWEN/settings.json")],
    project: &[".qwen/settings.json"],
    // An approval is for a hash of the entry.
    hides_project_approvals: true,
    borrows: &[borrowed("claude-code", Some(".mcp.json"))],
    marks: &["$QWEN"],
    processes: &["qwen"],
    clients: &["qwen-cli"],
    syntax: Syntax::Shell { blank_in_env: false },
    untyped_url: Ok(Some(Transport::Sse)),
    has_switch: false,
    timeout_units_per_second: MILLISECONDS,
    patience_seconds: Some(600.0),
    runs_in_project: true,
    http_entry: gemini_cli::HOST.http_entry,
    reads_cwd: true,
    policy: POLICY,
    routing: Routing {
        prefix: Some(claude_code::prefix_of),
        ..routing::always_named("Qwen Code loads a server's tools only when it needs them")
    },
    ..USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &[
        "$QWEN_CODE_SYSTEM_SETTINGS_PATH|macos:/Library/Application Support/QwenCode/settings.json\
         |windows:$ProgramData/qwen-code/settings.json|linux:/etc/qwen-code/settings.json",
        "$QWEN_CODE_SYSTEM_DEFAULTS_PATH|macos:/Library/Application Support/QwenCode/system-defaults.json\
         |windows:$ProgramData/qwen-code/system-defaults.json|linux:/etc/qwen-code/system-defaults.json",
    ],
    judge,
    ..NONE
};

pub(super) fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let server = claude_code::rule_name(subject);
    for layer in rules.about(subject) {
        gemini_cli::judge_server_lists(
            layer,
            subject,
            |glob, name| WildMatch::new(glob).matches(name),
            verdict,
        );
        claude_code::judge_permissions(layer, &server, verdict);
        for (list, effect) in [
            ("/tools/disabled", Effect::Deny),
            ("/tools/exclude", Effect::Deny),
            ("/tools/allowed", Effect::Allow),
        ] {
            verdict.rules_in(layer, list, effect, |rule| claude_code::tools_of(rule, &server));
        }
    }
    gemini_cli::judge_system_servers(rules, subject, verdict);
    replaced_by_projects(rules, subject, verdict);
}
