//! Visual Studio, whose `.mcp.json` has the name of Claude Code's and another key.

use crate::host::{Host, TYPED_HTTP, TYPED_RELAY, TYPED_SSE, USUAL, borrowed, main};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "visual-studio",
    name: "Visual Studio",
    aliases: &["copilot", "vs"],
    user: &[main("~/.mcp.json")],
    project: &[".vs/mcp.json", ".mcp.json"],
    borrows: &[borrowed("vscode", Some(".vscode/mcp.json")), borrowed("cursor", Some(".cursor/mcp.json"))],
    marks: &["windows:$LOCALAPPDATA/Microsoft/VisualStudio"],
    processes: &["devenv"],
    key: "servers",
    syntax: Syntax::Editor,
    has_inputs: true,
    has_switch: false,
    relay: TYPED_RELAY,
    falls_back_to_sse: true,
    shared_file_name: Some(".mcp.json"),
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    keeps_entries: false,
    ..USUAL
};
