//! The fixture's tools that answer `input_required` until they have what they asked for.

use serde_json::{Map, Value, json};
use usher_wire::protocol::meta;

use crate::content::{form, sampling, text};
use crate::fixture::{Outcome, error};

pub const PREFIX: &str = "test_input_required_result_";
pub const TOOLS: [&str; 8] = [
    "elicitation",
    "sampling",
    "list_roots",
    "request_state",
    "multiple_inputs",
    "multi_round",
    "tampered_state",
    "capabilities",
];
const STATES: [&str; 2] = ["first round", "second round"];

pub fn answer(name: &str, params: &Value) -> Outcome {
    let kind = name.trim_start_matches(PREFIX);
    let round = match params["requestState"].as_str() {
        Some(state) => {
            STATES.iter().position(|known| *known == state).ok_or_else(|| error(-32602, "altered state"))?
        }
        None => 0,
    };
    let asked = questions(kind, round, &params["_meta"][meta::CAPABILITIES]);
    if !asked.keys().all(|key| params["inputResponses"][key].is_object()) {
        return Ok(ask(kind, round, asked));
    }
    let said = text(&format!("state-ok: {}", params["inputResponses"]));
    Ok(match (kind, round) {
        ("multi_round", 0) => ask(kind, 1, questions(kind, 1, &Value::Null)),
        ("prompt", _) => json!({ "messages": [{ "role": "user", "content": said }] }),
        _ => json!({ "content": [said] }),
    })
}

fn ask(kind: &str, round: usize, questions: Map<String, Value>) -> Value {
    let mut result = json!({ "resultType": "input_required", "inputRequests": questions });
    if matches!(kind, "request_state" | "multiple_inputs" | "multi_round" | "tampered_state") {
        result["requestState"] = STATES[round].into();
    }
    result
}

fn questions(kind: &str, round: usize, capabilities: &Value) -> Map<String, Value> {
    let field = |name: &str, kind: &str| form(&json!({ name: { "type": kind } }));
    let roots = json!({ "method": "roots/list", "params": {} });
    let mut questions = match (kind, round) {
        ("elicitation", _) => vec![("user_name", field("name", "string"))],
        ("sampling", _) => vec![("capital_question", sampling("What is the capital of France?"))],
        ("list_roots", _) => vec![("client_roots", roots)],
        ("multiple_inputs", _) => vec![
            ("user_name", field("name", "string")),
            ("greeting", sampling("Greet.")),
            ("client_roots", roots),
        ],
        ("multi_round", 0) => vec![("step1", field("name", "string"))],
        ("multi_round", _) => vec![("step2", field("color", "string"))],
        ("prompt", _) => vec![("user_context", field("context", "string"))],
        ("capabilities", _) => {
            vec![("elicitation", field("name", "string")), ("sampling", sampling("Greet."))]
        }
        _ => vec![("confirm", field("ok", "boolean"))],
    };
    questions.retain(|(key, _)| kind != "capabilities" || capabilities.get(key).is_some());
    questions.into_iter().map(|(key, question)| (key.to_owned(), question)).collect()
}
