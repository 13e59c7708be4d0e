//! A mock remote MCP server on loopback, with a hook through which a test makes it misbehave.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::http::{self, Events, Reply, Request};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    /// Streamable HTTP with sessions, answering in JSON.
    Json,
    /// The same, answering in event streams.
    Streams,
    /// Streamable HTTP of 2026-07-28 alone.
    Stateless,
    /// The older HTTP+SSE.
    Sse,
}

#[derive(Default)]
pub struct State {
    /// Every request, whether or not the hook let it through.
    pub requests: Vec<Request>,
    pub sessions: HashSet<String>,
    /// By session, the stream on which it speaks unasked.
    pub streams: HashMap<String, Events>,
    sessions_opened: usize,
}

pub struct Remote {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Remote {
    pub fn start(flavor: Flavor) -> Self {
        Self::with_hook(flavor, |_, reply| Some(reply))
    }

    /// `hook` sees each request first. It answers it, or gives the reply back for the usual answer.
    pub fn with_hook(
        flavor: Flavor,
        hook: impl Fn(&Request, Reply) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let origin = http::serve(move |request, reply| {
            shared.lock().requests.push(request.clone());
            if let Some(reply) = hook(&request, reply) {
                shared.lock().answer(flavor, &request, reply);
            }
        });
        Self { url: format!("{origin}/mcp"), state }
    }

    /// Its catalog entry.
    pub fn entry(&self, name: &str) -> Value {
        json!({"name": name, "url": self.url})
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// The requests that carried this JSON-RPC method.
    pub fn received(&self, method: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|request| request.json()["method"] == method).cloned().collect()
    }
}

impl Request {
    pub fn calls(&self, tool: &str) -> bool {
        let message = self.json();
        message["method"] == "tools/call" && message["params"]["name"] == tool
    }
}

impl State {
    fn open_session(&mut self) -> String {
        self.sessions_opened += 1;
        let session = format!("session-{}", self.sessions_opened);
        self.sessions.insert(session.clone());
        session
    }

    fn answer(&mut self, flavor: Flavor, request: &Request, reply: Reply) {
        let message = request.json();
        let response = message.get("method").and(message.get("id")).map(|_| response_to(&message));
        match (flavor, request.method.as_str()) {
            (Flavor::Sse, "GET") => {
                let (session, mut events) = (self.open_session(), reply.events(&[]));
                events.raw(&format!("event: endpoint\r\ndata: /messages?session={session}\r\n\r\n"));
                self.streams.insert(session, events);
            }
            (Flavor::Sse, _) => match self.streams.get_mut(&request.field("session")) {
                Some(events) => {
                    response.map(|response| events.message(&response));
                    reply.status(202);
                }
                None => reply.status(405),
            },
            (Flavor::Stateless, "POST") if request.header("mcp-protocol-version") == Some("2026-07-28") => {
                assert_eq!(request.header("mcp-method"), message["method"].as_str());
                reply.json(200, &response.unwrap_or_default());
            }
            (Flavor::Stateless, _) => {
                let error = json!({"code": -32022, "message": "unsupported version", "data": {"supported": ["2026-07-28"]}});
                reply.json(400, &json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
            }
            (_, method) => {
                let session = match request.header("mcp-session-id") {
                    None if message["method"] == "initialize" => self.open_session(),
                    None => return reply.send(400, &[], "a session is needed"),
                    Some(session) if self.sessions.contains(session) => session.to_owned(),
                    Some(_) => return reply.status(404),
                };
                let headers = [("Mcp-Session-Id", session.as_str()), ("Content-Type", "application/json")];
                match (method, response) {
                    ("GET", _) => drop(self.streams.insert(session.clone(), reply.events(&[]))),
                    ("DELETE", _) => {
                        self.sessions.remove(&session);
                        reply.status(200);
                    }
                    (_, Some(response)) if flavor == Flavor::Json => {
                        reply.send(200, &headers, &response.to_string())
                    }
                    (_, Some(response)) => drop(reply.events(&headers[..1]).message(&response)),
                    (_, None) => reply.status(202),
                }
            }
        }
    }
}

/// Its tools, `echo` and `write`, both answer with their `text`.
pub fn response_to(message: &Value) -> Value {
    let capabilities = json!({"tools": {}, "resources": {"subscribe": true}});
    let schema = json!({"type": "object", "properties": {
        "text": {"type": "string"}, "region": {"type": "string", "x-mcp-header": "Region"},
    }});
    let result = match message["method"].as_str().unwrap_or_default() {
        "initialize" => {
            let info = json!({"name": "remote", "version": "1"});
            json!({"protocolVersion": message["params"]["protocolVersion"], "capabilities": capabilities, "serverInfo": info})
        }
        "server/discover" => json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}),
        "tools/list" => {
            json!({"tools": [{"name": "echo", "inputSchema": schema}, {"name": "write", "inputSchema": schema}]})
        }
        "resources/list" => json!({"resources": [{"name": "note", "uri": "remote://note"}]}),
        "resources/templates/list" => json!({"resourceTemplates": []}),
        "tools/call" => {
            json!({"content": [{"type": "text", "text": message["params"]["arguments"]["text"].as_str().unwrap_or("done")}]})
        }
        _ => json!({}),
    };
    json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
}
