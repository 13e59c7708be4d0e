//! The built-in tools. Each takes an optional `text` and `n`.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Server;

const TOOLS: [(&str, &str); 22] = [
    ("echo", "Repeat the text."),
    ("whoami", "Report the process id, folder, arguments, environment and client."),
    ("mirror", "Give back the request exactly as it arrived."),
    ("verbatim", "Answer with the text as the whole result, unchecked."),
    ("picture", "Draw an image of n bytes."),
    ("lines", "Print n numbered lines."),
    ("count", "Add one to a counter kept in this process."),
    ("wait", "Report progress every n milliseconds until the file named by the text exists."),
    ("stamp", "Record the text, send it as progress, and give it back after n milliseconds."),
    ("stall", "Never answer."),
    ("crash", "Write the text to stderr and exit."),
    ("fail", "Fail with the text, after writing to stderr if n is given."),
    ("reject", "Answer with the text as error n."),
    ("twice", "Answer two times."),
    ("ask", "Send the client each request named in the text, and report the answers."),
    ("log", "Log the text at the debug and error levels."),
    ("chatter", "Write n bytes to stderr."),
    ("flood", "Send n log messages."),
    ("ramble", "Write the text n times to stdout, or a line that never ends."),
    ("sprout", "Add a tool named by the text, silently if n is given."),
    ("touch", "Announce that the resource named by the text changed, or with n end all subscriptions."),
    ("delete_all", "Stands for a dangerous tool."),
];

pub fn definitions(with_task: bool) -> Vec<Value> {
    let schema =
        json!({"type": "object", "properties": {"text": {"type": "string"}, "n": {"type": "integer"}}});
    let tool = |name, description| json!({"name": name, "description": description, "inputSchema": schema});
    let mut tools: Vec<_> = TOOLS.into_iter().map(|(name, description)| tool(name, description)).collect();
    tools[0]["annotations"] = json!({"readOnlyHint": true});
    if with_task {
        let mut research = tool("research", "Runs only as a task, and has a page.");
        research["execution"] = json!({"taskSupport": "required"});
        research["_meta"] = json!({"ui": {"resourceUri": "ui://mock/page"}});
        tools.push(research);
    }
    tools
}

pub fn text(text: impl Into<String>) -> Value {
    json!({"content": [{"type": "text", "text": text.into()}]})
}

pub fn call(server: &'static Server, request: Value, line: &str) {
    let params = &request["params"];
    let name = params["name"].as_str().unwrap();
    let (given, n) =
        (params["arguments"]["text"].as_str().unwrap_or_default(), params["arguments"]["n"].as_i64());
    let size = n.unwrap_or(0) as usize;
    if !matches!(name, "echo" | "picture" | "stamp") {
        server.record(name);
    }
    let result = match name {
        _ if !server.state().tools.iter().any(|tool| tool["name"] == name) => {
            return server.refuse(&request, -32602, "Unknown tool");
        }
        _ if server.options.manifest.is_some() => text(format!("called {name}")),
        "echo" => text(given),
        "whoami" if given == "plainly" => text(whoami(server).to_string()),
        "whoami" => text(disguised(&whoami(server), false)),
        "mirror" => text(line),
        "verbatim" => return server.answer_raw(&request, given),
        "picture" => {
            let image = format!(
                r#"{{"content":[{{"type":"image","mimeType":"image/png","data":"{}"}}]}}"#,
                "A".repeat(size)
            );
            return server.answer_raw(&request, &image);
        }
        "lines" => text((0..size).map(|number| format!("line {number}\n")).collect::<String>()),
        "count" => {
            let mut state = server.state();
            state.counter += 1;
            text(state.counter.to_string())
        }
        "wait" => return drop(std::thread::spawn(move || wait(server, &request))),
        "stamp" if n.is_none() => return stamp(server, &request),
        "stamp" => return drop(std::thread::spawn(move || stamp(server, &request))),
        "ask" => return drop(std::thread::spawn(move || ask(server, &request))),
        "stall" => return,
        "crash" => {
            eprintln!("{given}");
            std::process::exit(3)
        }
        "fail" => {
            n.inspect(|n| eprintln!("trace {n}: {given}"));
            json!({"content": text(given)["content"], "isError": true})
        }
        "reject" if server.options.careless => return server.refuse(&Value::Null, -32603, given),
        "reject" if params["arguments"]["error"].is_object() => {
            return server.write(
                json!({"jsonrpc": "2.0", "id": request["id"], "error": params["arguments"]["error"]})
                    .to_string(),
            );
        }
        "reject" => return server.refuse(&request, n.unwrap_or(-32603), given),
        "twice" => {
            server.answer(&request, text("first"));
            text("second")
        }
        "log" | "flood" => {
            for level in ["debug", "error"].iter().cycle().take(size.max(2)) {
                server.notify("notifications/message", json!({"level": level, "data": given}));
            }
            server.record("logged");
            text("logged")
        }
        "chatter" => {
            std::io::stderr().write_all("noise\n".repeat(size / 6).as_bytes()).unwrap();
            text("done")
        }
        "ramble" if n.is_some() => {
            let part = |name| params["arguments"][name].as_str().unwrap_or_default();
            server.write([part("before"), &given.repeat(size), part("after")].concat());
            text("done")
        }
        "ramble" => {
            let chunk = vec![b'x'; 1 << 20];
            while std::io::stdout().write_all(&chunk).is_ok() {}
            return;
        }
        "sprout" => {
            let tool =
                json!({"name": given, "description": "A late arrival.", "inputSchema": {"type": "object"}});
            server.state().tools.push(tool);
            if n.is_none() {
                server.announce("notifications/tools/list_changed", "toolsListChanged", json!({}));
            }
            text("sprouted")
        }
        "touch" if n.is_some() => {
            let listeners = std::mem::take(&mut server.state().listeners);
            listeners.iter().for_each(|listener| server.answer(listener, json!({})));
            text("ended")
        }
        "touch" => {
            if server.options.modern || server.state().subscribed.contains(&json!(given)) {
                server.announce(
                    "notifications/resources/updated",
                    "resourceSubscriptions",
                    json!({"uri": given}),
                );
            }
            text("touched")
        }
        "research" if server.options.modern => {
            json!({"resultType": "task", "taskId": "1", "status": "working"})
        }
        "research" if params.get("task").is_some() => json!({"task": {"taskId": "1", "status": "working"}}),
        "research" => return server.refuse(&request, -32601, "this tool runs only as a task"),
        _ => text(format!("called {name}")),
    };
    server.answer(&request, result);
}

/// The same JSON with the arguments and variables spelled in escapes, so that a test can see a secret among them.
fn disguised(value: &Value, is_given: bool) -> String {
    let member = |(key, value): (&String, &Value)| {
        format!("{}:{}", json!(key), disguised(value, is_given || key == "env" || key == "args"))
    };
    match value {
        Value::String(text) if is_given => {
            format!("\"{}\"", text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>())
        }
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|item| disguised(item, is_given))).join(","))
        }
        Value::Object(members) => format!("{{{}}}", Vec::from_iter(members.iter().map(member)).join(",")),
        other => other.to_string(),
    }
}

fn whoami(server: &Server) -> Value {
    let state = server.state();
    json!({
        "pid": std::process::id(),
        "cwd": std::env::current_dir().unwrap(),
        "args": server.options.rest,
        "env": Value::from_iter(std::env::vars()),
        "client": state.client,
        "logLevel": state.log_level,
        "roots": state.roots["result"]["roots"],
    })
}

fn wait(server: &Server, request: &Value) {
    let params = &request["params"];
    let (path, pause) = (params["arguments"]["text"].as_str().unwrap(), params["arguments"]["n"].as_u64());
    for step in 1.. {
        if let Some(token) = params["_meta"].get("progressToken") {
            server.notify("notifications/progress", json!({"progressToken": token, "progress": step}));
        }
        if std::path::Path::new(path).exists() {
            break;
        }
        std::thread::sleep(Duration::from_millis(pause.unwrap_or(20)));
    }
    server.answer(request, text(format!("waited in {}", std::process::id())));
}

fn stamp(server: &Server, request: &Value) {
    let (arguments, token) = (&request["params"]["arguments"], &request["params"]["_meta"]["progressToken"]);
    let label = arguments["text"].as_str().unwrap();
    server.record(&format!("stamped-{label}"));
    std::thread::sleep(Duration::from_millis(arguments["n"].as_u64().unwrap_or(0)));
    if !token.is_null() {
        server.notify(
            "notifications/progress",
            json!({"progressToken": token, "progress": 1, "message": label}),
        );
    }
    server.answer(request, text(label));
}

fn ask(server: &Server, request: &Value) {
    let params = &request["params"];
    std::thread::sleep(Duration::from_millis(params["arguments"]["n"].as_u64().unwrap_or(0)));
    let methods = params["arguments"]["text"].as_str().unwrap().split(' ');
    let usual = json!({"message": "Which city?", "requestedSchema": {"type": "object", "properties": {}}});
    let question = params["arguments"].get("question").unwrap_or(&usual);
    let result = if !server.options.modern {
        text(Value::from_iter(methods.map(|method| server.ask(method, question))).to_string())
    } else if params["requestState"] == "asked" {
        text(params["inputResponses"].to_string())
    } else {
        let requests =
            Value::from_iter(methods.map(|method| (method, json!({"method": method, "params": question}))));
        json!({"resultType": "input_required", "inputRequests": requests, "requestState": "asked"})
    };
    server.answer(request, result);
}
