//! Roo Code, which has a set of servers in each editor's storage.

use crate::host::{Forwarding, Host, SECONDS, Set, TYPED_SSE, USUAL, UserFile, main};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "roo-code",
    name: "Roo Code",
    aliases: &["roo"],
    user: &[
        main("$CONFIG/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"),
        UserFile {
            place: "$CONFIG/*/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
            set: Set::Matched,
        },
    ],
    project: &[".roo/mcp.json"],
    clients: &["roo code"],
    syntax: Syntax::Editor,
    untyped_url: Err("Roo Code rejects a `url` that has no `type`"),
    timeout_units_per_second: SECONDS,
    forwarding: Forwarding::Env,
    http_entry: r#"{"type":"streamable-http","url":"URL","headers":"HEADERS"}"#,
    sse_entry: TYPED_SSE,
    ..USUAL
};
