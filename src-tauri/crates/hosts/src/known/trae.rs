//! Trae, which reads a server's timeouts from its variables or headers.

use crate::host::{AN_HOUR, Host, Set, USUAL, UserFile, main};
use crate::placement::routing;
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "trae",
    name: "Trae",
    user: &[
        main("$CONFIG/Trae/User/mcp.json"),
        UserFile { place: "$CONFIG/Trae CN/User/mcp.json", set: Set::Named("cn") },
    ],
    project: &[".trae/mcp.json"],
    // A switch in its settings turns projects' servers on.
    hides_project_approvals: true,
    marks: &["$CONFIG/Trae/User"],
    processes: &["Trae", "trae", "Trae CN"],
    syntax: Syntax::Editor,
    settings_in_env: &["START_MCP_TIMEOUT_MS", "RUN_MCP_TIMEOUT_MS"],
    project_variable: Some("${workspaceFolder}"),
    patience_seconds: AN_HOUR,
    routing: routing::UNSEEN_SWITCHES,
    ..USUAL
};
