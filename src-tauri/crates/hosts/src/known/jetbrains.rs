//! JetBrains AI Assistant, which keeps each server's switch in the editor's own settings.

use crate::host::{Host, USUAL, main};
use crate::placement::routing;
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "jetbrains",
    name: "JetBrains AI Assistant",
    aliases: &["ai-assistant", "intellij"],
    user: &[main("~/.ai/mcp/mcp.json")],
    project: &[".ai/mcp/mcp.json"],
    hides_project_approvals: true,
    syntax: Syntax::None,
    own_values: &["${", "$PROJECT_DIR$"],
    has_switch: false,
    routing: routing::UNSEEN_SWITCHES,
    ..USUAL
};
