//! Serves `usher serve --mode direct` over streamable HTTP, which is all that the suite's client speaks.
//! It changes nothing but request ids and the `<capability>_` before names.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use usher_tests::http::{self, Events, Reply, Request};
use usher_tests::{Sandbox, binary};
use usher_wire::protocol::{LEGACY, meta};

const PREFIX: &str = "f_";
/// The one relay that takes every stateless request.
const STATELESS: &str = "stateless";

pub struct Bridge {
    pub url: String,
    relays: Arc<Mutex<HashMap<String, Arc<Mutex<Relay>>>>>,
    _sandbox: Arc<Sandbox>,
}

struct Relay {
    child: Child,
    last_id: u64,
    open: BTreeMap<u64, Open>,
}

/// A request that waits for its response. Its answer becomes a stream if anything comes before that.
struct Open {
    request: Value,
    reply: Option<Reply>,
    events: Option<Events>,
}

impl Bridge {
    pub fn start(is_modern: bool) -> Self {
        let args = if is_modern { &["fixture", "--modern"][..] } else { &["fixture"] };
        let fixture = json!({"name": "f", "command": std::env::current_exe().unwrap(), "args": args});
        let sandbox = Arc::new(Sandbox::with([fixture]));
        sandbox.usher(&["index"]).ok();
        let relays = Arc::<Mutex<HashMap<_, _>>>::default();
        let (shared, place) = (relays.clone(), Arc::downgrade(&sandbox));
        let origin = http::serve(move |request, reply| {
            if let Some(sandbox) = place.upgrade() {
                route(&mut shared.lock(), &sandbox, &request, reply);
            }
        });
        Self { url: format!("{origin}/mcp"), relays, _sandbox: sandbox }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        for (_, relay) in self.relays.lock().drain() {
            relay.lock().child.stdin.take();
            usher_tests::eventually("the relay exits", || relay.lock().child.try_wait().unwrap().is_some());
        }
    }
}

fn route(
    relays: &mut HashMap<String, Arc<Mutex<Relay>>>,
    sandbox: &Sandbox,
    request: &Request,
    reply: Reply,
) {
    let message = request.json();
    let (version, declared) =
        (request.header("mcp-protocol-version"), message["params"]["_meta"][meta::VERSION].as_str());
    if declared.is_some() && declared != version {
        let error = json!({"code": -32020, "message": "the header and the body name different versions"});
        return reply.json(400, &json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
    }
    let session = match request.header("mcp-session-id") {
        Some(session) if relays.get(session).is_some_and(|relay| relay.lock().child.stdin.is_some()) => {
            session.to_owned()
        }
        Some(_) => return reply.status(404),
        None if version.is_some_and(|version| !LEGACY.contains(&version)) => STATELESS.to_owned(),
        None if message["method"] == "initialize" => format!("session-{}", relays.len()),
        None => return reply.status(400),
    };
    let mut relay = relays.entry(session.clone()).or_insert_with(|| Relay::start(sandbox)).lock();
    match request.method.as_str() {
        "POST" => relay.post(message, reply, &session),
        "DELETE" => {
            relay.child.stdin.take();
            reply.status(200);
        }
        _ => reply.status(405),
    }
}

impl Relay {
    fn start(sandbox: &Sandbox) -> Arc<Mutex<Self>> {
        let mut command = sandbox.command(binary("usher"));
        let mut child = command
            .args(["serve", "--mode", "direct"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let relay = Arc::new(Mutex::new(Self { child, last_id: 0, open: BTreeMap::new() }));
        let shared = relay.clone();
        std::thread::spawn(move || {
            lines.for_each(|line| shared.lock().pass_back(serde_json::from_str(&line).unwrap()))
        });
        relay
    }

    fn post(&mut self, mut message: Value, reply: Reply, session: &str) {
        if message.get("method").and(message.get("id")).is_some() {
            let mut open = Open { request: message.clone(), reply: Some(reply), events: None };
            if session != STATELESS {
                open.events = open.reply.take().map(|reply| reply.events(&[("Mcp-Session-Id", session)]));
            }
            self.last_id += 1;
            self.open.insert(self.last_id, open);
            message["id"] = self.last_id.into();
        } else {
            reply.status(202);
        }
        for pointer in ["/params/name", "/params/ref/name"] {
            if let Some(Value::String(name)) = message.pointer_mut(pointer) {
                name.insert_str(0, PREFIX);
            }
        }
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn pass_back(&mut self, mut message: Value) {
        if message.get("method").is_none() {
            let Some(open) = message["id"].as_u64().and_then(|id| self.open.remove(&id)) else { return };
            return open.respond(message);
        }
        let subscription = message["params"]["_meta"][meta::SUBSCRIPTION].as_u64();
        let mut calls = self.open.iter_mut().rev();
        let Some((_, open)) = calls.find(|(id, open)| {
            subscription.map_or(open.request["method"] != "subscriptions/listen", |ours| ours == **id)
        }) else {
            return;
        };
        if subscription.is_some() {
            message["params"]["_meta"][meta::SUBSCRIPTION] = open.request["id"].clone();
        }
        open.events.get_or_insert_with(|| open.reply.take().unwrap().events(&[])).message(&message);
    }
}

impl Open {
    fn respond(self, mut response: Value) {
        response["id"] = self.request["id"].clone();
        for list in ["/result/tools", "/result/prompts"] {
            for item in response.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                item["name"] = item["name"].as_str().and_then(|name| name.strip_prefix(PREFIX)).into();
            }
        }
        let status = match response["error"]["code"].as_i64() {
            None => 200,
            Some(-32601) => 404,
            Some(_) => 400,
        };
        match (self.reply, self.events) {
            (Some(reply), _) => reply.json(status, &response),
            (_, events) => drop(events.map(|mut events| events.message(&response))),
        }
    }
}
