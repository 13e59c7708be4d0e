//! GitHub Copilot in JetBrains' editors, whose file has VS Code's layout.

use crate::host::{Host, TYPED_RELAY, USUAL, main};
use crate::placement::routing;
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "copilot-jetbrains",
    name: "Copilot for JetBrains",
    aliases: &["copilot"],
    home: Some((
        "$COPILOT_IDEA",
        "windows:$LOCALAPPDATA/github-copilot/intellij|$XDG_CONFIG_HOME/github-copilot/intellij",
    )),
    user: &[main("$COPILOT_IDEA/mcp.json")],
    marks: &["$COPILOT_IDEA"],
    key: "servers",
    syntax: Syntax::None,
    own_values: &["${"],
    has_switch: false,
    relay: TYPED_RELAY,
    http_entry: r#"{"url":"URL","requestInit":{"headers":"HEADERS"}}"#,
    sse_entry: Some(r#"{"url":"URL","requestInit":{"headers":"HEADERS"}}"#),
    routing: routing::UNSEEN_SWITCHES,
    ..USUAL
};
