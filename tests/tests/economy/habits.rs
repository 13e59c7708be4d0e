//! What follows from the tools that a user has called before.

use serde_json::{Value, json};
use usher_tests::mocks::with;
use usher_tests::processes::is_alive;
use usher_tests::{Era, Host, Sandbox, assert_has, eventually, mock};

use crate::server;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let tools: Vec<_> = (0..200).map(|number| format!("act_{number}")).collect();
    let tools: Vec<_> = tools
        .iter()
        .map(|name| (name.as_str(), "Does one of a good many things that there are to do."))
        .collect();
    sandbox.set_servers([
        with(mock("probe", &[]), json!({"idleTimeoutSeconds": 2})),
        server(&sandbox, "wide", &tools),
    ]);
    sandbox.usher(&["index"]).ok();
    sandbox
}

fn session(sandbox: &Sandbox, server: &str, tools: &[impl AsRef<str>]) {
    let mut host = sandbox.serve();
    for tool in tools {
        host.route(server, tool.as_ref(), json!({}));
    }
    host.close();
}

fn about(host: &mut Host, tool: &str) -> String {
    let tools = host.tools();
    tools.iter().find(|listed| listed["name"] == tool).unwrap()["description"].as_str().unwrap().to_owned()
}

#[test]
fn the_usual_tools_of_a_project_are_ready_from_the_next_launch() {
    let sandbox = sandbox();
    session(&sandbox, "probe", &["echo", "count", "fail", "lines", "lines", "lines"]);
    let mut open = sandbox.serve();
    let before = open.tools();
    assert!(!Value::from(before.clone()).to_string().contains("Ready"));
    session(&sandbox, "probe", &["echo", "count", "fail"]);
    assert_eq!(open.tools(), before);

    let mut host = sandbox.serve();
    assert!(about(&mut host, "route").ends_with(
        "search:\nprobe/count(text?: string, n?: integer) Add one to a counter kept in this process"
    ));
    assert_has!(about(&mut host, "route_read"), "\nprobe/echo(");
    let elsewhere = sandbox.write("other/file", "").with_file_name("");
    assert!(
        !about(&mut sandbox.serve_as(Era::Legacy, &["--project", elsewhere.to_str().unwrap()]), "route")
            .contains("Ready")
    );

    sandbox.usher(&["rename", "probe", "gauge", "--yes"]).ok();
    assert_has!(about(&mut sandbox.serve(), "route"), "\ngauge/count(");
    sandbox.usher(&["deny", "gauge", "count"]).ok();
    assert!(!about(&mut sandbox.serve(), "route").contains("count"));
}

#[test]
fn ready_tools_keep_to_their_budget_and_a_damaged_record_starts_again() {
    let sandbox = sandbox();
    sandbox.write("usher/cache/habits.json", "{ half");
    let all: Vec<_> = (0..60).map(|number| format!("act_{number}")).collect();
    for tools in [&all[..1], &all, &all, &all[59..]] {
        session(&sandbox, "wide", tools);
    }
    let route = about(&mut sandbox.serve(), "route");
    assert!((1700..2048).contains(&route.len()) && route.contains("wide/act_59("), "{route}");
}

#[test]
fn a_search_starts_only_a_server_that_was_called_before_and_stops_it_again() {
    let sandbox = sandbox();
    session(&sandbox, "probe", &["count"]);
    let starts = |server| sandbox.events(server, "start");
    let (probe, wide) = (starts("probe").len(), starts("wide").len());
    let mut host = sandbox.serve();
    let found = host.discover(json!({"query": ["add to the counter", "act 7"]}));
    assert_has!(found, "For add to the counter:\nprobe/count(", "For act 7:\nwide/act_7(");
    eventually("it starts ahead", || starts("probe").len() == probe + 1);
    eventually("it stops, since no call came", || !is_alive(starts("probe")[probe]));
    assert_eq!(starts("wide").len(), wide);
    assert_eq!(host.text("probe", "echo", json!({"text": "late"})), "late");
}
