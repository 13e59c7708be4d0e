//! Asks the user about a call to an `ask` tool, through the host's elicitation.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use usher_downstream::Client;
use usher_wire::Raw;

/// Silence for this long is a refusal.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// `Ok` only if the user agreed; otherwise what to tell the agent.
pub(crate) async fn ask(
    server: &str,
    tool: &str,
    arguments: Option<&Raw>,
    caller: &Arc<dyn Client>,
) -> Result<(), String> {
    let refused = |why: &str| {
        format!("The call to {server}/{tool} needs the user's approval, and {why}. It was not sent.")
    };
    // An empty capability means forms; one that names modes must name forms.
    let modes = caller.identity().capabilities.get("elicitation").and_then(|modes| modes.object());
    if !modes.is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none()) {
        return Err(refused(
            "there is no way to ask here. The user can take the tool out of `ask` in the catalog",
        ));
    }
    // The field is there because some hosts accept an empty form without showing it.
    let question = json!({
        "message": format!("Allow {server}/{tool} with these arguments?\n{}", arguments.unwrap_or(&Raw::EMPTY_OBJECT)),
        "requestedSchema": {
            "type": "object",
            "properties": {"allow": {"type": "boolean", "title": "Allow this call", "default": true}},
        },
    });
    let asked = Arc::clone(caller).ask(server, "elicitation/create".to_owned(), Some(question.into()));
    let answer = match tokio::time::timeout(PATIENCE, asked).await {
        Ok(Ok(answer)) => answer.object().unwrap_or_default(),
        Ok(Err(_)) | Err(_) => return Err(refused("no answer came")),
    };
    let allow = answer.object("content").remove("allow");
    let agreed =
        answer.text("action").as_deref() == Some("accept") && allow.is_none_or(|allow| allow.is_true());
    agreed.then_some(()).ok_or_else(|| refused("the user did not give it"))
}
