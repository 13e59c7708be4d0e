//! Qoder's command line, another fork of Gemini CLI with Claude Code's permissions.

use super::{claude_code, gemini_cli, qwen_code};
use crate::host::{Forwarding, Host, MILLISECONDS, TYPED_HTTP, TYPED_SSE, USUAL, borrowed, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{NONE, Policy};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "qoder",
    name: "Qoder CLI",
    aliases: &["qodercli"],
    home: Some(("$QODER", "$QODER_CONFIG_DIR|~/.qoder")),
    user: &[main("$QODER/settings.json")],
    project: &[".qoder/settings.json", ".qoder/settings.local.json"],
    hides_project_approvals: true,
    borrows: &[borrowed("claude-code", Some(".mcp.json"))],
    processes: &["qodercli"],
    syntax: Syntax::Shell { blank_in_env: false },
    timeout_units_per_second: MILLISECONDS,
    patience_seconds: Some(600.0),
    forwarding: Forwarding::SensitiveEnv(gemini_cli::is_sensitive),
    runs_in_project: true,
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    reads_cwd: true,
    policy: Policy { server_files_hold_rules: true, judge: qwen_code::judge, ..NONE },
    routing: Routing {
        prefix: Some(claude_code::prefix_of),
        ..routing::always_named("Usher does not read all that may judge a call in Qoder")
    },
    ..USUAL
};
