//! Cline, which has moved from each editor's storage to a folder of its own.

use usher_catalog::Transport;

use crate::host::{Forwarding, Host, SECONDS, TYPED_SSE, USUAL, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{Effect, Layer, NONE, Policy, Rules, Subject, Verdict, sanitized, tools_matching};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "cline",
    name: "Cline",
    user: &[
        main(
            "$CLINE_MCP_SETTINGS_PATH|$CLINE_DATA_DIR/settings/cline_mcp_settings.json\
                 |$CLINE/data/settings/cline_mcp_settings.json",
        ),
        main("$CONFIG/*/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
    ],
    marks: &["$CLINE"],
    processes: &["cline"],
    clients: &["cline"],
    syntax: Syntax::Editor,
    untyped_url: Ok(Some(Transport::Sse)),
    timeout_units_per_second: SECONDS,
    forwarding: Forwarding::Env,
    policy: POLICY,
    routing: ROUTING,
    home: Some(("$CLINE", "$CLINE_DIR|~/.cline")),
    http_entry: r#"{"type":"streamableHttp","url":"URL","headers":"HEADERS"}"#,
    sse_entry: TYPED_SSE,
    ..USUAL
};

const ROUTING: Routing =
    Routing { prefix: Some(|entry| format!("{}__", sanitized(entry))), ..routing::USUAL };

const POLICY: Policy = Policy {
    files: &[
        "$CLINE_DATA_DIR/settings/global-settings.json|$CLINE/data/settings/global-settings.json",
        "$CLINE_DATA_DIR/globalState.json|$CLINE/data/globalState.json",
    ],
    judge,
    ..NONE
};

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let prefix = format!("{}__", sanitized(subject.name));
    if subject.file.iter().any(|part| part == "globalStorage") {
        let has_moved_on = |layer: &&Layer| layer.at("/__vscodeLegacyMcpSettingsMigration").is_object();
        let shared = rules.namesakes(subject).map(|(layer, _)| layer);
        for layer in rules
            .about(subject)
            .filter(has_moved_on)
            .chain(shared.filter(|layer| layer.path.iter().all(|part| part != "globalStorage")))
        {
            verdict.keep(layer, "it is in an editor's older copy, which a newer Cline no longer reads");
        }
    }
    for layer in rules.about(subject) {
        let off = layer.strings("/disabledTools");
        verdict.rule(
            layer,
            Effect::Deny,
            off.iter().flat_map(|name| tools_matching(name, &prefix)).collect(),
        );
    }
}
