//! Puts a question of Usher's own to the user: in the app if it is running, and otherwise through the host.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use usher_home::Home;
use usher_link::approval::{Choice, Question};
use usher_link::{Deaf, Role};
use usher_wire::{Object, Raw};

use crate::Client;

/// Silence for this long is a refusal.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unanswered {
    Silence,
    /// The app is not running, and the host cannot ask.
    NoWayToAsk,
}

/// With no `caller` that may answer for the user, only the app asks. Dropping the future withdraws the question.
pub async fn ask_user(
    home: &Home,
    question: &Question,
    caller: Option<&Arc<dyn Client>>,
) -> Result<Choice, Unanswered> {
    let asked = async {
        match ask_in_app(home, question).await {
            Some(choice) => Ok(choice),
            None => ask_in_host(question, caller.ok_or(Unanswered::NoWayToAsk)?).await,
        }
    };
    tokio::time::timeout(PATIENCE, asked).await.unwrap_or(Err(Unanswered::Silence))
}

/// `None` if there is no app, or it goes away.
async fn ask_in_app(home: &Home, question: &Question) -> Option<Choice> {
    let hub = usher_link::connect(home, Role::Command, Arc::new(Deaf)).await.ok()?;
    hub.peer.request("askUser", &Object::new().with("question", Raw::of(question)).to_raw()).await.ok()?
}

async fn ask_in_host(question: &Question, caller: &Arc<dyn Client>) -> Result<Choice, Unanswered> {
    // An empty capability means forms; one that names modes must name forms.
    let modes = caller.identity().capabilities.get("elicitation").and_then(|modes| modes.object());
    if !caller.can_ask()
        || !modes.is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none())
    {
        return Err(Unanswered::NoWayToAsk);
    }
    let Question { server, tool, arguments, rule, .. } = question;
    let (message, about, choices) = if question.connects {
        let message = format!("Let {server} connect to {tool}? Its sandbox does not list that host.");
        (message, "once covers this call", json!(["once", "always", "deny"]))
    } else {
        let message = format!("Allow {server}/{tool} with these arguments? (rule `{rule}`)\n{arguments}");
        (
            message,
            "session and always cover this tool with any arguments",
            json!(["once", "session", "always", "deny"]),
        )
    };
    let choice =
        json!({"type": "string", "title": "Allow", "description": about, "enum": choices, "default": "once"});
    let form =
        json!({"message": message, "requestedSchema": {"type": "object", "properties": {"allow": choice}}});
    let answer = Arc::clone(caller).ask(server, "elicitation/create".to_owned(), Some(form.into())).await;
    let answer = answer.map_err(|_| Unanswered::Silence)?.object().unwrap_or_default();
    Ok(match (answer.text("action").as_deref(), answer.object("content").remove("allow")) {
        (Some("accept"), None) => Choice::Once,
        (Some("accept"), Some(choice)) => choice.decode().unwrap_or(Choice::Deny),
        _ => Choice::Deny,
    })
}
