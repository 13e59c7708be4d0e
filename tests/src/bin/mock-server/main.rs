//! A stdio MCP server for tests and benchmarks, of either era, that misbehaves on request.

mod features;
mod tools;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, mpsc};

use clap::Parser;
use serde_json::{Value, json};

#[derive(Parser)]
struct Options {
    /// Append a line here at start, and for each call and cancellation
    #[arg(long)]
    events: Option<PathBuf>,
    /// Offer the `tools` and `instructions` of this JSON file in place of the built-in tools
    #[arg(long)]
    manifest: Option<PathBuf>,
    #[arg(long)]
    instructions: Option<String>,
    /// Speak only 2026-07-28
    #[arg(long)]
    modern: bool,
    /// Answer `initialize` with this version
    #[arg(long)]
    speaks: Option<String>,
    /// Refuse an `initialize` that offers any other version
    #[arg(long)]
    insists_on: Option<String>,
    /// Answer each notification with an error, and leave the id out of a `reject`
    #[arg(long)]
    careless: bool,
    /// Never give a task's result
    #[arg(long)]
    endless_tasks: bool,
    /// Also offer prompts, resources and tasks, whose content holds this label
    #[arg(long)]
    features: Option<String>,
    /// Tools on each page of the list
    #[arg(long)]
    page: Option<usize>,
    /// Always offer another page
    #[arg(long)]
    endless_pages: bool,
    /// Answer `tools/list` with this file's text, unchecked, with a new number in place of each `@`
    #[arg(long)]
    raw_list: Option<PathBuf>,
    /// Write log lines and stray JSON to stdout
    #[arg(long)]
    noisy: bool,
    /// Answer nothing
    #[arg(long)]
    hang: bool,
    /// Answer nothing until this file exists
    #[arg(long)]
    wait_for: Option<PathBuf>,
    /// Print this to stderr and exit at once
    #[arg(long)]
    die: Option<String>,
    /// Exit unless `initialize` comes first
    #[arg(long)]
    brittle: bool,
    /// Ask for roots as soon as the handshake is over
    #[arg(long)]
    early_roots: bool,
    /// Outlive stdin, and keep a child that ignores SIGTERM
    #[arg(long)]
    stubborn: bool,
    /// Ignored, but shown by the `whoami` tool
    rest: Vec<String>,
}

struct Server {
    options: Options,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tools: Vec<Value>,
    instructions: Value,
    /// The params of `initialize`.
    client: Value,
    log_level: Value,
    roots: Value,
    counter: u64,
    waiting: HashMap<String, mpsc::Sender<Value>>,
    /// The open `subscriptions/listen` requests.
    listeners: Vec<Value>,
    subscribed: Vec<Value>,
}

fn main() {
    let options = Options::parse();
    let manifest: Value = match &options.manifest {
        Some(path) => serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap(),
        None => json!({"tools": tools::definitions(options.features.is_some())}),
    };
    let instructions = options.instructions.clone().map_or(manifest["instructions"].clone(), Value::from);
    let state =
        State { tools: manifest["tools"].as_array().unwrap().clone(), instructions, ..State::default() };
    let server: &Server = Box::leak(Box::new(Server { options, state: Mutex::new(state) }));
    server.record("start");
    if let Some(last_words) = &server.options.die {
        eprintln!("{last_words}");
        std::process::exit(7);
    }
    let child = server.options.stubborn.then(|| {
        let (shell, flag, script) = match cfg!(windows) {
            true => ("cmd", "/c", "ping -n 120 127.0.0.1"),
            false => ("sh", "-c", "trap '' TERM; sleep 120"),
        };
        Command::new(shell).args([flag, script]).stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap()
    });
    while server.options.wait_for.as_ref().is_some_and(|path| !path.exists()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    for line in std::io::stdin().lock().lines().map_while(Result::ok).filter(|_| !server.options.hang) {
        server.handle(usher_tests::parse_loosely(&line), &line);
    }
    child.map(|mut child| child.wait());
}

impl Server {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn record(&self, event: &str) {
        if let Some(path) = &self.options.events {
            let line = format!("{event} {}\n", std::process::id());
            // Under Wine, two appends can land on the same bytes.
            let turn = cfg!(windows).then(|| {
                File::options()
                    .create(true)
                    .append(true)
                    .read(true)
                    .open(path.with_extension("lock"))
                    .unwrap()
            });
            turn.iter().for_each(|turn| turn.lock().unwrap());
            File::options().create(true).append(true).open(path).unwrap().write_all(line.as_bytes()).unwrap();
        }
    }

    fn write(&self, line: impl Into<String>) {
        let mut out = std::io::stdout().lock();
        if self.options.noisy {
            let _ = out.write_all(
                b"listening on stdio \xff\n{\"level\":\"info\",\"id\":3,\"error\":\"retrying\"}\n",
            );
        }
        let _ = out.write_all((line.into() + "\n").as_bytes());
    }

    fn answer(&self, request: &Value, mut result: Value) {
        if self.options.modern && result.get("resultType").is_none() {
            result["resultType"] = json!("complete");
        }
        self.answer_raw(request, &result.to_string());
    }

    fn answer_raw(&self, request: &Value, result: &str) {
        self.write(format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"]));
    }

    fn refuse(&self, request: &Value, code: i64, message: &str) {
        self.write(
            json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}})
                .to_string(),
        );
    }

    fn notify(&self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// A notification that, in the modern era, goes only to listeners whose filter has `key`.
    fn announce(&self, method: &str, key: &str, mut params: Value) {
        if !self.options.modern {
            return self.notify(method, params);
        }
        for listener in
            self.state().listeners.iter().filter(|l| l["params"]["notifications"].get(key).is_some())
        {
            params["_meta"] = json!({"io.modelcontextprotocol/subscriptionId": listener["id"]});
            self.notify(method, params.clone());
        }
    }

    /// Sends the client a request, and blocks until its response.
    fn ask(&self, method: &str, params: &Value) -> Value {
        let (sender, response) = mpsc::channel();
        let mut state = self.state();
        let id = format!("ask-{}", state.waiting.len());
        state.waiting.insert(id.clone(), sender);
        drop(state);
        self.write(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string());
        response.recv().unwrap()
    }

    fn handle(&'static self, message: Value, line: &str) {
        let (modern, params) = (self.options.modern, &message["params"]);
        let method = message["method"].as_str().unwrap_or_default();
        if self.options.brittle && method != "initialize" && self.state().client.is_null() {
            std::process::exit(1);
        }
        let is_stamped = params["_meta"]["io.modelcontextprotocol/clientCapabilities"].is_object();
        match method {
            "" if message["id"] == "roots" => self.state().roots = message.clone(),
            "" => drop(self.state().waiting[message["id"].as_str().unwrap()].send(message.clone())),
            _ if self.options.careless && message.get("id").is_none() => {
                self.refuse(&message, -32600, "no id")
            }
            "initialize"
                if let Some(only) = &self.options.insists_on
                    && params["protocolVersion"] != **only =>
            {
                self.refuse(&message, -32602, &format!("only {only} is spoken here"));
            }
            "notifications/cancelled" => {
                self.state().listeners.retain(|listener| listener["id"] != params["requestId"]);
                self.record("cancelled");
            }
            "notifications/initialized" | "notifications/roots/list_changed" if self.options.early_roots => {
                self.write(json!({"jsonrpc": "2.0", "id": "roots", "method": "roots/list"}).to_string());
            }
            "notifications/mock" => self.record(method),
            _ if message.get("id").is_none() => {}
            _ if modern && !is_stamped => self.refuse(&message, -32602, "only 2026-07-28 is spoken here"),
            "initialize" => {
                self.state().client = params.clone();
                let agreed =
                    self.options.speaks.clone().map_or(params["protocolVersion"].clone(), Value::from);
                let version =
                    json!({"protocolVersion": agreed, "serverInfo": {"name": "mock", "version": "1"}});
                self.answer(&message, self.about(version));
            }
            "server/discover" if modern => {
                let info = json!({"io.modelcontextprotocol/serverInfo": {"name": "mock", "version": "1"}});
                self.answer(&message, self.about(json!({"supportedVersions": ["2026-07-28"], "_meta": info})))
            }
            "subscriptions/listen" if modern => self.state().listeners.push(message),
            "logging/setLevel" if !modern => {
                self.state().log_level = params["level"].clone();
                self.answer(&message, json!({}));
            }
            "tasks/result" if self.options.endless_tasks => self.record(method),
            "tools/list" if let Some(path) = &self.options.raw_list => {
                let page = std::fs::read_to_string(path).unwrap();
                self.answer_raw(&message, &page.replace('@', &message["id"].to_string()));
            }
            "tools/list" => self.answer(&message, self.page_of_tools(&params["cursor"])),
            "tools/call" => tools::call(self, message, line),
            _ => match self
                .options
                .features
                .as_ref()
                .and_then(|label| features::answer(self, label, method, params))
            {
                Some(Ok(result)) => self.answer(&message, result),
                Some(Err(code)) => self.refuse(&message, code, "not found"),
                None => self.refuse(&message, -32601, "Method not found"),
            },
        }
    }

    fn about(&self, mut result: Value) -> Value {
        result["capabilities"] = json!({"tools": {"listChanged": true}, "logging": {}});
        if self.options.features.is_some() {
            features::declare(&mut result["capabilities"]);
        }
        if result["protocolVersion"] == "2024-11-05" {
            result["capabilities"].as_object_mut().unwrap().remove("completions");
        }
        if let Some(instructions) = self.state().instructions.as_str() {
            result["instructions"] = instructions.into();
        }
        result
    }

    fn page_of_tools(&self, cursor: &Value) -> Value {
        let tools = &self.state().tools;
        let start: usize = cursor.as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let size = self.options.page.unwrap_or(tools.len());
        let mut page = json!({"tools": Vec::from_iter(tools.iter().skip(start).take(size))});
        if start + size < tools.len() || self.options.endless_pages {
            page["nextCursor"] = (start + size).to_string().into();
        }
        page
    }
}
