//! How relays act on what a host's files say. The relays run in this process, on one set of services, so
//! that each test can say where its servers are placed.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};
use usher_application::App;
use usher_catalog::Context;
use usher_catalog::placement::{Door, Placement, Placements};
use usher_downstream::Supervisor;
use usher_home::Home;
use usher_relay::{Clues, Mode, Options, Relay, Services};
use usher_tests::{PATIENCE, Sandbox, assert_has, mock, text_of};

struct Scene {
    sandbox: Sandbox,
    app: App,
    services: Arc<Services>,
}

struct Peer {
    hello: Value,
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    notifications: Vec<Value>,
}

/// The host's file has a line `server door listed refused asked` for each server, with `-` for no tool.
fn read_placements(path: PathBuf) -> Placements {
    let mut servers = std::collections::HashMap::new();
    for line in std::fs::read_to_string(&path).unwrap().lines() {
        let [name, door, listed, refused, asked] = line.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let door = match door {
            "named" => Door::Named,
            "own" => Door::OwnRoute,
            "side" => Door::SideRoute,
            _ => Door::SharedRoute,
        };
        let placement = Placement {
            prefix: if door == Door::SideRoute { String::new() } else { format!("mcp__{name}__") },
            listed: vec![listed.to_owned()],
            refused: vec![(refused.to_owned(), "A hook guards it.".to_owned())],
            asked: vec![(asked.to_owned(), "the host's ask".to_owned())],
            ..Placement::through(door)
        };
        servers.insert(name.to_owned(), placement);
    }
    Placements {
        serves_nothing: false,
        host_searches: None,
        result_limit: None,
        servers,
        files: vec![path],
        resources_cost_tokens: true,
    }
}

impl Scene {
    fn new(placed: &str) -> Self {
        let names = placed.lines().map(|line| line.split(' ').next().unwrap());
        let sandbox =
            Sandbox::with(names.map(|name| mock(name, &["--features", name, "--instructions", "Mine."])));
        sandbox.usher(&["index"]).ok();
        sandbox.write("host", placed);
        let env = sandbox.env.clone().into_iter().collect();
        let app = App::new(
            Context::new(Home::new(sandbox.usher_home()), env, sandbox.project()),
            Default::default(),
        );
        Self { services: Services::new(&app.context), sandbox, app }
    }

    async fn open(&self, mode: Mode) -> Peer {
        let path = self.sandbox.path("host");
        let placements = Some(Arc::new(move |_: &_, _: &_| read_placements(path.clone())) as _);
        let options = Options { mode, placements, ..Options::default() };
        let relay = Relay::open(Arc::clone(&self.services), Supervisor::new(&self.app), options);
        let ((input, reading), (writing, output)) = (duplex(1 << 16), duplex(1 << 16));
        tokio::spawn(usher_relay::serve(relay, Clues::default(), reading, writing, std::future::pending()));
        let output = BufReader::new(output).lines();
        let mut peer = Peer { hello: Value::Null, input, output, notifications: Vec::new() };
        peer.hello =
            peer.request("initialize", json!({"protocolVersion": "2025-11-25"})).await["result"].take();
        peer
    }

    async fn entry(&self, name: &str) -> Peer {
        self.open(Mode::Named(name.to_owned())).await
    }
}

impl Peer {
    async fn next(&mut self) -> Value {
        let line = tokio::time::timeout(PATIENCE, self.output.next_line()).await.unwrap();
        serde_json::from_str(&line.unwrap().unwrap()).unwrap()
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        let line = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.input.write_all(line.as_bytes()).await.unwrap();
        loop {
            match self.next().await {
                response if response["id"] == 1 => return response,
                notification => self.notifications.push(notification),
            }
        }
    }

    async fn announces_tools(&mut self) {
        while !self.notifications.iter().any(|sent| sent["method"] == "notifications/tools/list_changed") {
            let next = self.next().await;
            self.notifications.push(next);
        }
    }

    async fn tools(&mut self) -> Vec<String> {
        let list = self.request("tools/list", json!({})).await;
        list["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().into())
            .collect()
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> String {
        text_of(&self.request("tools/call", json!({"name": tool, "arguments": arguments})).await)
    }

    async fn route(&mut self, route: &str, server: Option<&str>, tool: &str) -> String {
        self.call(route, json!({"capability": server, "tool": tool, "arguments": {"text": "ran"}})).await
    }
}

#[tokio::test]
async fn each_server_is_reached_only_through_its_own_door() {
    let scene = Scene::new("a named - - -\nb own - - -\nc side - - -\nd shared - - -");
    let (mut shared, mut own) = (scene.open(Mode::Meta).await, scene.entry("b").await);
    assert_eq!(shared.tools().await[2..], ["route", "route_read", "route_c", "route_read_c"]);
    assert_eq!(own.tools().await, ["route", "route_read"]);
    assert_has!(shared.route("route", Some("A"), "echo").await, "mcp__a__TOOL");
    assert_has!(shared.route("route", Some("b"), "echo").await, "Call mcp__b__route with");
    assert_has!(shared.route("route_read", Some("c"), "echo").await, "Call route_c with");
    assert_has!(shared.route("route_c", Some("d"), "echo").await, "only the tools of \"c\"");
    assert_has!(own.route("route", Some("d"), "echo").await, "only the tools of \"b\"");
    assert!(["a", "b", "c", "d"].iter().all(|name| scene.sandbox.events(name, "start").len() == 1));

    assert_eq!(shared.route("route", Some("d"), "echo").await, "ran");
    assert_eq!(shared.route("route_c", None, "c/echo").await, "ran");
    assert_eq!(own.route("route", Some("B"), "echo").await, "ran");
    assert_has!(own.route("route_read", None, "count").await, "not marked read-only");
    assert_has!(shared.route("route_read_c", None, "count").await, "not marked read-only");
    let found = shared.call("discover_tools", json!({"query": "repeat the text"})).await;
    assert_has!(found, "Call b's tools with mcp__b__route.", "Call c's tools with route_c.");
    assert!(!found.contains("a/echo") && !found.contains("Call d's"), "{found}");
    // The others have entries, which list their prompts.
    let prompts = shared.request("prompts/list", json!({})).await;
    assert_eq!(prompts["result"]["prompts"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_rule_that_the_host_gains_moves_its_tool_out_of_every_route() {
    let scene = Scene::new("a shared - - -");
    let (mut shared, mut entry) = (scene.open(Mode::Meta).await, scene.entry("a").await);
    assert!(entry.tools().await.is_empty() && entry.hello.get("instructions").is_none());
    assert_eq!(shared.route("route", Some("a"), "count").await, "1");
    scene.sandbox.write("host", "a shared count delete_* lines");
    assert_has!(shared.route("route", Some("a"), "Count").await, "Call mcp__a__count directly");
    assert_has!(shared.route("route", Some("a"), "delete_all").await, "A hook guards it.");
    assert_has!(shared.route("route", Some("a"), "lines").await, "the host's ask");
    let browsed = shared.call("discover_tools", json!({"capability": "a"})).await;
    assert!(browsed.contains("no route: mcp__a__count.") && !browsed.contains("delete_all"), "{browsed}");
    entry.announces_tools().await;
    assert_eq!(entry.tools().await, ["count"]);
    assert_eq!(entry.call("count", json!({})).await, "1");
    assert_has!(entry.call("delete_all", json!({})).await, "A hook guards it.");
    assert!(
        !scene
            .open(Mode::Direct)
            .await
            .tools()
            .await
            .iter()
            .any(|name| name == "a_count" || name == "a_delete_all")
    );
    assert!(
        scene.sandbox.events("a", "delete_all").is_empty() && scene.sandbox.events("a", "lines").is_empty()
    );
}

#[tokio::test]
async fn a_shared_relay_with_nothing_behind_it_costs_nothing() {
    let scene = Scene::new("a named - - -");
    for mode in [Mode::Meta, Mode::Direct] {
        let mut shared = scene.open(mode).await;
        assert!(shared.tools().await.is_empty() && shared.hello.get("instructions").is_none());
        assert_eq!(shared.hello["capabilities"], json!({"tools": {"listChanged": true}, "logging": {}}));
    }
    let entry = scene.entry("a").await;
    assert!(entry.hello["instructions"] == "Mine." && entry.hello["capabilities"]["resources"].is_object());
}

#[tokio::test]
async fn resources_that_would_cost_tokens_are_read_through_the_route() {
    let scene = Scene::new("a shared - - -");
    let (mut shared, entry) = (scene.open(Mode::Meta).await, scene.entry("a").await);
    assert!([&shared, &entry].iter().all(|peer| peer.hello["capabilities"].get("resources").is_none()));
    assert_has!(shared.call("discover_tools", json!({"capability": "a"})).await, "resources/read(uri)");
    assert_has!(shared.route("route_read", Some("a"), "resources/list").await, "mock://a", "a://item/{id}");
    let read = json!({"capability": "a", "tool": "resources/read", "arguments": {"uri": "mock://a"}});
    let params = json!({"name": "route_read", "arguments": read});
    let result = shared.request("tools/call", params.clone()).await;
    assert_eq!(result["result"]["content"][0]["resource"]["text"], "a has mock://a");
    scene.sandbox.usher(&["pause", "a"]).ok();
    assert_has!(text_of(&shared.request("tools/call", params).await), "is paused");
}

#[tokio::test]
async fn the_sessions_of_one_process_each_hear_of_an_edit() {
    let scene = Scene::new("a side - - -");
    let (mut first, mut second) = (scene.open(Mode::Direct).await, scene.open(Mode::Direct).await);
    drop(scene.open(Mode::Direct).await);
    assert_eq!(first.tools().await, second.tools().await);
    scene.sandbox.set_servers([]);
    first.announces_tools().await;
    second.announces_tools().await;
    assert!(second.tools().await.is_empty());
}
