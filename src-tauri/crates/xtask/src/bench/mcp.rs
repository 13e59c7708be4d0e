//! Each feature as an agent meets it, through `usher serve`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use usher_tests::{PATIENCE, Sandbox, tools};

use super::peer::{Peer, call, request, route};
use super::{Scene, Table, median, middle, timed};
use crate::setup;

const LAUNCHES: usize = 9;
const REPEATS: usize = 51;
const QUERIES: [&str; 6] = [
    "create invoice",
    "list the open tickets",
    "get rid of an old backup",
    "find which parcels were sent last week",
    "change the title of a dashbord",
    "I need to download all survey answers as a spreadsheet for my team",
];

pub fn measure(scene: &mut Scene, table: &mut Table) -> Result<()> {
    launch(&scene.sandbox, table);
    requests(scene, table);
    large_result(scene, table)?;
    changes(scene, table)?;
    search(&scene.sandbox, "by words", table);
    setup::search_model()?;
    scene.sandbox.set_env("USHER_MODEL_DIR", tools::search_model());
    table.time("Every tool's vector, once", timed(|| scene.sandbox.usher(&["model", "fetch"]).ok()));
    search(&scene.sandbox, "with the model", table);
    Ok(())
}

/// A new relay that has answered one request.
fn after(sandbox: &Sandbox, mode: &str, request: &Value, expected: &str) -> Peer {
    let mut relay = Peer::relay(sandbox, mode);
    relay.time(1, request, expected);
    relay
}

/// The median time of a request that is the first of its session.
fn first(sandbox: &Sandbox, mode: &str, request: &Value, expected: &str) -> Duration {
    middle((0..LAUNCHES).map(|_| Peer::relay(sandbox, mode).time(1, request, expected)))
}

fn launch(sandbox: &Sandbox, table: &mut Table) {
    let list = request("tools/list", json!({}));
    table.time("Launch to tool list", median(LAUNCHES, || after(sandbox, "meta", &list, "route")));
    table.memory("Memory at rest", after(sandbox, "meta", &list, "route").memory());
    let mut host = sandbox.serve();
    let resting = [Value::from(host.tools()).to_string(), host.hello["instructions"].to_string()];
    let tokens: u64 = resting.iter().map(|text| usher_ledger::Tokenizer::default().count(text)).sum();
    table.put("Resting tokens, with the skills' tools", tokens);
    table.time("Direct mode: the first tool list", first(sandbox, "direct", &list, "service1_"));
    table.memory("Direct mode: memory at rest", after(sandbox, "direct", &list, "service1_").memory());
    let direct = call("probe_echo", json!({"text": "hello"}));
    table.time("Direct mode: a call", Peer::relay(sandbox, "direct").time(1001, &direct, "hello"));
}

fn requests(scene: &Scene, table: &mut Table) {
    let (sandbox, skill) = (&scene.sandbox, scene.write_skill(0, "A guide."));
    let echo = route("probe", "echo", json!({"text": "hello", "repo": "acme/app"}));
    let find_skill = call("list_skills", json!({"query": "export the invoice of a custmer"}));
    let prompts = request("prompts/list", json!({}));
    table.time("A first call, with the server's start", first(sandbox, "meta", &echo, "hello"));
    table.time("A first skill search", first(sandbox, "meta", &find_skill, "invoice"));
    table.time("A first list of prompts", first(sandbox, "meta", &prompts, "greet"));

    let discover = |arguments| call("discover_tools", arguments);
    let world = |tool, arguments| route("worlds", tool, arguments);
    let prompt = json!({"type": "ref/prompt", "name": "service1_greet"});
    let completion = json!({"ref": prompt, "argument": {"name": "who", "value": ""}});
    let mut relay = Peer::relay(sandbox, "meta");
    for (what, request, expected) in [
        ("`route`", echo, "hello"),
        ("`list_capabilities`", call("list_capabilities", json!({})), "service1"),
        ("A server's tools", discover(json!({"capability": "service0"})), "list_invoice"),
        ("A tool's signature", discover(json!({"capability": "service0", "tool": "list_invoice"})), "closed"),
        ("A wrong name's nearest ones", route("servise0", "list_invoice", json!({})), "service0"),
        ("`prompts/get`", request("prompts/get", json!({"name": "service1_greet"})), "greets"),
        ("`completion/complete`", request("completion/complete", completion), "service1"),
        ("`resources/list`", request("resources/list", json!({})), "mock://service1"),
        ("`resources/read`", request("resources/read", json!({"uri": "mock://service1"})), "service1 has"),
        ("A skill search", find_skill, "invoice"),
        ("`get_skill`", call("get_skill", json!({"name": skill})), "Read the request"),
        ("`skills/list`", request("skills/list", json!({})), "skill://"),
        ("`list_worlds`", world("list_worlds", json!({})), "world1"),
        ("`get_world_tasks`", world("get_world_tasks", json!({"name": "world1"})), "Check the"),
        ("`search_decisions`", world("search_decisions", json!({"query": "invoice"})), "ADR-"),
        ("`search_skills`", world("search_skills", json!({"query": "invoice"})), "_shared/skills"),
    ] {
        table.time(what, relay.time(REPEATS, &request, expected));
    }
}

/// About 100 KB for each unit of scale.
fn large_result(scene: &Scene, table: &mut Table) -> Result<()> {
    let mut relay = Peer::relay(&scene.sandbox, "meta");
    let lines_call = json!({"tool": "probe/lines", "arguments": {"n": 10_000 * scene.scale}});
    let lines = call("route", lines_call.clone());
    table.time("A result over its budget", relay.time(REPEATS, &lines, "handle"));
    let preview = relay.ask(&lines).to_owned();
    let handle = preview.split(r#"handle \""#).nth(1).and_then(|rest| rest.split('\\').next());
    let handle = handle.context("the preview has no handle")?;
    let arguments = json!({"handle": handle, "pattern": "^line 9999$"});
    table.time(
        "A grep in that result",
        relay.time(REPEATS, &route("usher-results", "grep", arguments), "9999"),
    );
    let shaped = |more: Value| call("route", usher_tests::mocks::with(lines_call.clone(), more));
    let counted = shaped(json!({"select": r#"split("\n") | "\(length) parts""#}));
    table.time("The same with `select`", relay.time(21, &counted, "parts"));
    table.time("The same with `keep`", relay.time(21, &shaped(json!({"keep": true})), "$kept"));
    let passed = route("probe", "count", json!({"text": {"$kept": handle}}));
    table.time("Passing it to another tool", relay.time(21, &passed, "content"));
    Ok(())
}

fn changes(scene: &Scene, table: &mut Table) -> Result<()> {
    let sandbox = &scene.sandbox;
    let mut relay = Peer::relay(sandbox, "meta");
    let mut until_shown = |request: Value, word: &str| {
        let started = Instant::now();
        while !relay.ask(&request).contains(word) {
            ensure!(started.elapsed() < PATIENCE, "{word} never showed");
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(started.elapsed())
    };
    let mut catalog: Value = serde_json::from_str(&sandbox.read(sandbox.catalog()))?;
    let (mut of_catalog, mut of_skill) = (Vec::new(), Vec::new());
    for number in 0..LAUNCHES {
        let word = format!("edition{number}x");
        catalog["capabilities"][0]["summary"] = word.as_str().into();
        sandbox.write(sandbox.catalog(), format!("{catalog:#}"));
        of_catalog.push(until_shown(call("list_capabilities", json!({})), &word)?);
        scene.write_skill(number, &word);
        of_skill.push(until_shown(call("list_skills", json!({"query": word})), &format!("{word} Use"))?);
    }
    table.time("A catalog's edit, until it shows", middle(of_catalog));
    table.time("A skill's edit, until it shows", middle(of_skill));
    Ok(())
}

fn search(sandbox: &Sandbox, how: &str, table: &mut Table) {
    let searches = QUERIES.map(|query| call("discover_tools", json!({"query": query})));
    table.time(&format!("A first search {how}"), first(sandbox, "meta", &searches[0], "/create_invoice"));
    let mut relay = Peer::relay(sandbox, "meta");
    let times = searches.iter().cycle().take(600).map(|search| relay.time(1, search, "("));
    table.time(&format!("A search {how}"), middle(times));
    let several = call("discover_tools", json!({"query": QUERIES[..3]}));
    table.time(&format!("Three needs at once {how}"), relay.time(REPEATS, &several, "For "));
    table.memory(&format!("Memory after searching {how}"), relay.memory());
}
