//! Warp. Its lists of allowed servers go by ids that a server in a file gets anew at each start, so it has no rules.

use crate::host::{Host, USUAL, main};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "warp",
    name: "Warp",
    user: &[main("~/.warp/.mcp.json")],
    project: &[".warp/.mcp.json"],
    // Each is started by hand.
    hides_project_approvals: true,
    marks: &["~/.warp"],
    processes: &["warp", "warp-terminal"],
    clients: &["dev.warp"],
    syntax: Syntax::Braces,
    has_switch: false,
    ..USUAL
};
