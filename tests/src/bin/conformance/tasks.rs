//! The fixture's side of the tasks extension. A task's state follows from the clock and its answers.

use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use usher_wire::protocol::meta;

use crate::content::{form, text};
use crate::fixture::{Outcome, error};

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const TOOLS: [&str; 7] = [
    "greet",
    "slow_compute",
    "failing_job",
    "protocol_error_job",
    "confirm_delete",
    "multi_input",
    "test_tool_with_task",
];
const CREATED: &str = "2026-07-28T00:00:00Z";

struct Task {
    ready_at: Instant,
    questions: Map<String, Value>,
    outcome: Outcome,
    is_cancelled: bool,
}

#[derive(Default)]
pub struct Tasks(Vec<Task>);

fn check_declared(params: &Value) -> Result<(), Value> {
    let data = json!({"requiredCapabilities": {"extensions": {EXTENSION: {}}}});
    let declared = params["_meta"][meta::CAPABILITIES]["extensions"].get(EXTENSION);
    declared.map(drop).ok_or_else(|| json!({"code": -32021, "message": "needs tasks", "data": data}))
}

impl Tasks {
    pub fn call(&mut self, tool: &str, params: &Value) -> Outcome {
        let said = |words: String| json!({"content": [text(&words)]});
        let question = form(&json!({"name": {"type": "string"}}));
        let asking = |keys: &[&str]| keys.iter().map(|key| (key.to_string(), question.clone())).collect();
        let (questions, outcome): (Map<_, _>, _) = match tool {
            "greet" => {
                return Ok(said(format!(
                    "Hello, {}!",
                    params["arguments"]["name"].as_str().unwrap_or("World")
                )));
            }
            "slow_compute" if check_declared(params).is_err() => return Ok(said("computed".to_owned())),
            "test_tool_with_task" if params.get("inputResponses").is_none() => {
                return Ok(json!({"resultType": "input_required", "inputRequests": {"user_name": question}}));
            }
            "failing_job" => (Map::new(), Ok(json!({"content": [text("failed as asked")], "isError": true}))),
            "protocol_error_job" => (Map::new(), Err(error(-32603, "failed as asked"))),
            "confirm_delete" => (asking(&["confirm"]), Ok(said("deleted".to_owned()))),
            "multi_input" => (asking(&["first", "second"]), Ok(said("answered".to_owned()))),
            _ => (Map::new(), Ok(said(format!("done: {}", params["inputResponses"])))),
        };
        check_declared(params)?;
        let ready_at = Instant::now()
            + Duration::from_secs_f64(params["arguments"]["seconds"].as_f64().unwrap_or_default());
        self.0.push(Task { ready_at, questions, outcome, is_cancelled: false });
        let mut created = describe(self.0.len() - 1, "working");
        created["resultType"] = "task".into();
        Ok(created)
    }

    pub fn answer(&mut self, method: &str, params: &Value) -> Outcome {
        check_declared(params)?;
        let id = params["taskId"].as_str().and_then(|id| id.parse().ok()).unwrap_or(usize::MAX);
        let task = self.0.get_mut(id).ok_or_else(|| error(-32602, "no such task"))?;
        let is_working = Instant::now() < task.ready_at;
        match method {
            "tasks/cancel" => task.is_cancelled |= is_working || !task.questions.is_empty(),
            "tasks/update" => task.questions.retain(|key, _| params["inputResponses"].get(key).is_none()),
            _ if task.is_cancelled => return Ok(describe(id, "cancelled")),
            _ if is_working => return Ok(describe(id, "working")),
            _ => {
                let (status, key, detail) = match task.outcome.clone() {
                    _ if !task.questions.is_empty() => {
                        ("input_required", "inputRequests", task.questions.clone().into())
                    }
                    Ok(mut result) => {
                        result["resultType"] = "complete".into();
                        ("completed", "result", result)
                    }
                    Err(error) => ("failed", "error", error),
                };
                let mut detailed = describe(id, status);
                detailed[key] = detail;
                return Ok(detailed);
            }
        }
        Ok(json!({}))
    }
}

fn describe(id: usize, status: &str) -> Value {
    json!({
        "taskId": id.to_string(), "status": status, "createdAt": CREATED, "lastUpdatedAt": CREATED,
        "ttlMs": 60_000, "pollIntervalMs": 50,
    })
}
