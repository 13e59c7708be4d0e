//! A catalog of made-up servers, whose tools are about the size of real ones (1.3 KB each).

use serde_json::{Value, json};
use usher_tests::{Sandbox, mock};

pub const TOOLS_PER_SERVER: usize = 21;

pub const VERBS: [&str; 7] = ["create", "list", "update", "delete", "search", "export", "archive"];
pub const NOUNS: [&str; 23] = [
    "invoice",
    "branch",
    "ticket",
    "dashboard",
    "cluster",
    "comment",
    "playlist",
    "shipment",
    "calendar",
    "sensor",
    "recipe",
    "contract",
    "backup",
    "survey",
    "album",
    "payment",
    "route",
    "lesson",
    "alert",
    "patient",
    "parcel",
    "booking",
    "widget",
];

/// An indexed sandbox with this many servers, named `service0` and on.
pub fn catalog(servers: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.set_servers((0..servers).map(|server| {
        let tools: Vec<_> = (0..TOOLS_PER_SERVER).map(|number| tool(server, number)).collect();
        let manifest = sandbox.write(format!("manifests/{server}.json"), json!({"tools": tools}).to_string());
        mock(&format!("service{server}"), &["--manifest", &manifest.to_string_lossy()])
    }));
    sandbox.usher(&["index"]).ok();
    sandbox
}

fn tool(server: usize, number: usize) -> Value {
    let noun =
        |step: usize| NOUNS[(server * 5 + number / VERBS.len() + step * (1 + server % 7)) % NOUNS.len()];
    let verb = VERBS[number % VERBS.len()];
    let properties = (1..=6).map(|step| {
        let about = format!("The {} that the {} belongs to, as shown in its settings page. Leave it out to use the default.", noun(step), noun(0));
        let schema = match step % 3 {
            0 => json!({"type": "string", "enum": ["open", "closed", "all"], "default": "open", "description": about}),
            1 => json!({"type": "string", "minLength": 1, "description": about}),
            _ => json!({"type": "array", "items": {"type": "integer", "minimum": 0}, "description": about}),
        };
        (format!("{}_{step}", noun(step)), schema)
    });
    json!({
        "name": format!("{verb}_{}", noun(0)),
        "description": format!("Use this to {verb} a {} together with its {}. Returns the {} and any related {}.", noun(0), noun(1), noun(0), noun(2)),
        "inputSchema": {"type": "object", "properties": Value::from_iter(properties), "required": [format!("{}_1", noun(1))]},
        "annotations": {"readOnlyHint": matches!(verb, "list" | "search")},
    })
}
