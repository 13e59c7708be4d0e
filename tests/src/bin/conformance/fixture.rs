//! The server that stands behind Usher, with the tools, prompts and resources that the suite's
//! server scenarios ask for by name. It speaks the scenario's era on stdio.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use serde_json::{Value, json};
use usher_wire::protocol::{MODERN, meta};

use crate::content::{self, text};
use crate::rounds;
use crate::tasks::{self, Tasks};

pub type Outcome = Result<Value, Value>;

pub fn error(code: i64, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let _ = writeln!(io::stdout(), "{message}");
}

fn receive() -> Option<Value> {
    serde_json::from_str(&io::stdin().lock().lines().next()?.ok()?).ok()
}

#[derive(Default)]
struct Fixture {
    /// The ids of open `subscriptions/listen` requests.
    subscriptions: Vec<Value>,
    tasks: Tasks,
    added_tools: usize,
    added_prompts: usize,
    /// Requests that came while an answer from the client was awaited.
    postponed: Vec<Value>,
}

pub fn run(is_modern: bool) {
    let mut fixture = Fixture::default();
    while let Some(request) = fixture.postponed.pop().or_else(receive) {
        let (Some(method), Some(id)) = (request["method"].as_str(), request.get("id")) else { continue };
        let params = &request["params"];
        if is_modern != (params["_meta"][meta::VERSION] == MODERN) {
            send(json!({"id": id, "error": error(-32600, "wrong era")}));
            continue;
        }
        if method == "subscriptions/listen" {
            let params =
                json!({ "_meta": { meta::SUBSCRIPTION: id }, "notifications": params["notifications"] });
            send(json!({ "method": "notifications/subscriptions/acknowledged", "params": params }));
            fixture.subscriptions.push(id.clone());
            continue;
        }
        match fixture.answer(method, params) {
            Ok(result) if is_modern => send(json!({ "id": id, "result": modern(method, result) })),
            Ok(result) => send(json!({ "id": id, "result": result })),
            Err(error) => send(json!({ "id": id, "error": error })),
        }
    }
}

fn modern(method: &str, mut result: Value) -> Value {
    if result.get("resultType").is_none() {
        result["resultType"] = "complete".into();
    }
    if method.ends_with("/list") || matches!(method, "server/discover" | "resources/read") {
        (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
    }
    result
}

impl Fixture {
    fn answer(&mut self, method: &str, params: &Value) -> Outcome {
        let capabilities = json!({
            "tools": { "listChanged": true }, "prompts": { "listChanged": true }, "resources": { "subscribe": true },
            "logging": {}, "completions": {}, "extensions": { tasks::EXTENSION: {} },
        });
        let info = json!({ "name": "fixture", "version": "1" });
        let name = params["name"].as_str().unwrap_or_default();
        Ok(match method {
            "initialize" => {
                json!({ "protocolVersion": params["protocolVersion"], "capabilities": capabilities, "serverInfo": info })
            }
            "server/discover" => {
                json!({ "supportedVersions": [MODERN], "capabilities": capabilities, "_meta": { meta::SERVER_INFO: info } })
            }
            "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" => json!({}),
            "completion/complete" => {
                json!({ "completion": { "values": ["paris", "park"], "hasMore": false } })
            }
            "tools/list" => json!({ "tools": content::tools(self.added_tools) }),
            "prompts/list" => json!({ "prompts": content::prompts(self.added_prompts) }),
            "resources/list" => json!({ "resources": content::resources() }),
            "resources/templates/list" => {
                json!({ "resourceTemplates": [{ "name": "data", "uriTemplate": "test://template/{id}/data" }] })
            }
            "resources/read" => content::read(params["uri"].as_str().unwrap_or_default())?,
            "tools/call" | "prompts/get" if name.starts_with(rounds::PREFIX) => rounds::answer(name, params)?,
            "prompts/get" => content::prompt(name, &params["arguments"])?,
            "tools/call" if tasks::TOOLS.contains(&name) => self.tasks.call(name, params)?,
            "tasks/get" | "tasks/update" | "tasks/cancel" => self.tasks.answer(method, params)?,
            "tools/call" => self.call(name, params)?,
            _ => return Err(error(-32601, "no such method")),
        })
    }

    fn call(&mut self, name: &str, params: &Value) -> Outcome {
        let (request_meta, arguments) = (&params["_meta"], &params["arguments"]);
        let log = |step| {
            send(json!({ "method": "notifications/message", "params": { "level": "info", "data": step } }))
        };
        let progress = |step: u32| {
            let params = json!({ "progressToken": request_meta["progressToken"], "progress": step * 50, "total": 100 });
            send(json!({ "method": "notifications/progress", "params": params }));
        };
        let mut said = "done".to_owned();
        match name {
            // Anything before the result makes the response a stream, which is what that scenario looks at.
            "test_tool_with_logging" | "test_reconnection" => in_three_steps(log),
            "test_logging_tool" if request_meta.get(meta::LOG_LEVEL).is_some() => log(0),
            "test_tool_with_progress" if request_meta.get("progressToken").is_some() => {
                in_three_steps(progress)
            }
            "test_sampling" => {
                said = self.ask(&content::sampling(arguments["prompt"].as_str().unwrap_or_default()))
            }
            "test_elicitation" => said = self.ask(&content::form(&json!({ "email": { "type": "string" } }))),
            "test_elicitation_sep1034_defaults" => said = self.ask(&content::form(&content::defaults())),
            "test_elicitation_sep1330_enums" => said = self.ask(&content::form(&content::choices())),
            "test_streaming_elicitation" => {
                return rounds::answer("test_input_required_result_elicitation", params);
            }
            "test_missing_capability" if request_meta[meta::CAPABILITIES].get("sampling").is_none() => {
                return Err(
                    json!({ "code": -32021, "message": "needs sampling", "data": { "requiredCapabilities": { "sampling": {} } } }),
                );
            }
            "test_trigger_tool_change" => {
                self.added_tools += 1;
                self.announce("tools");
            }
            "test_trigger_prompt_change" => {
                self.added_prompts += 1;
                self.announce("prompts");
            }
            _ => return Ok(content::result(name)),
        }
        Ok(json!({ "content": [text(&said)] }))
    }

    fn announce(&self, list: &str) {
        let method = format!("notifications/{list}/list_changed");
        if self.subscriptions.is_empty() {
            send(json!({ "method": method }));
        }
        for id in &self.subscriptions {
            send(json!({ "method": method, "params": { "_meta": { meta::SUBSCRIPTION: id } } }));
        }
    }

    /// Sends a request to the client, and returns its answer as text.
    fn ask(&mut self, request: &Value) -> String {
        send(json!({ "id": "question", "method": request["method"], "params": request["params"] }));
        while let Some(message) = receive() {
            if message.get("method").is_none() {
                return message["result"].to_string();
            }
            self.postponed.insert(0, message);
        }
        String::new()
    }
}

fn in_three_steps(report: impl Fn(u32)) {
    for step in 0..3 {
        report(step);
        // The suite's client drops a report that arrives together with the result.
        std::thread::sleep(Duration::from_millis(50));
    }
}
