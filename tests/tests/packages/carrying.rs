//! A lock that goes with its catalog: to a project, a team, the hub and another machine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::registry::{Registry, Release};
use usher_tests::{Era, Run, Sandbox, WithHub, assert_has, binary, http};

use crate::{LOCK, demo, locked, running, unlocked};

const PROJECT: [&str; 2] = ["--project-config", "orchestrator.config.json"];
const PROJECT_LOCK: &str = "project/orchestrator.config.lock.json";

fn teammate(registry: &Registry) -> Sandbox {
    let mut sandbox = Sandbox::new();
    registry.serve_to(&mut sandbox);
    sandbox
}

#[test]
fn a_projects_lock_is_part_of_what_a_teammate_accepts() {
    let mut author = Sandbox::new();
    let registry = Registry::start(&mut author);
    let other = teammate(&registry);
    let usher = |sandbox: &Sandbox, args: &[&str]| sandbox.usher(&[args, &PROJECT].concat());
    let call = |sandbox: &Sandbox| {
        usher_tests::text_of(&sandbox.serve_as(Era::Legacy, &PROJECT).route("demo", "version", json!({})))
    };
    for sandbox in [&author, &other] {
        sandbox.write("project/orchestrator.config.json", json!({"capabilities": [demo("uvx")]}).to_string());
    }
    assert_has!(usher(&author, &["lock"]).failed(), "is held");
    usher(&author, &["review", "--yes"]).ok();
    usher(&author, &["lock"]).ok();
    assert_eq!(call(&author), "1.0.0 with 1.0.0");
    assert!(!author.path(LOCK).exists());

    registry.publish(Release::new("demo", "1.1.0"));
    other.write(PROJECT_LOCK, author.read(PROJECT_LOCK).replace('\n', "\r\n"));
    assert_has!(usher(&other, &["review", "--yes"]).ok(), r#"lock: {"version":"1.0.0","packages":2"#);
    assert_eq!(call(&other), "1.0.0 with 1.0.0");

    usher(&author, &["update"]).ok();
    assert_eq!(call(&author), "1.1.0 with 1.0.0");
    other.write(PROJECT_LOCK, author.read(PROJECT_LOCK));
    assert_has!(call(&other), "is held");
    usher(&other, &["review", "--yes"]).ok();
    assert_eq!(call(&other), "1.1.0 with 1.0.0");
    std::fs::remove_file(other.path(PROJECT_LOCK)).unwrap();
    assert_has!(call(&other), "is held");
}

#[test]
fn a_team_publishes_its_lock_beside_its_catalog() {
    let (author, registry) = locked("uvx");
    let pages = Arc::new(Mutex::new(HashMap::from([("/team.json", author.read(author.catalog()))])));
    let publish = || pages.lock().unwrap().insert("/team.lock.json", author.read(LOCK));
    let served = Arc::clone(&pages);
    let site = http::serve(move |request, reply| {
        let page = served.lock().unwrap()[request.url.path()].clone();
        let etag = format!("\"{}\"", usher_home::files::digest(&page));
        let is_known = request.header("if-none-match") == Some(&etag);
        reply.send(if is_known { 304 } else { 200 }, &[("ETag", &etag)], if is_known { "" } else { &page });
    });
    publish();
    registry.publish(Release::new("demo", "1.1.0"));
    let member = teammate(&registry);
    member.usher(&["team", "join", &format!("{site}/team.json"), "--yes"]).ok();
    member.usher(&["team", "update"]).ok();
    assert_eq!(running(&member), "1.0.0 with 1.0.0");
    assert_has!(member.usher(&["update", "demo"]).failed(), "locked by its team");

    author.usher(&["update"]).ok();
    publish();
    member.usher(&["team", "update"]).ok();
    assert_has!(member.serve().refusal("demo", "version", json!({})), "is held");
    member.usher(&["review", "--yes"]).ok();
    assert_eq!(running(&member), "1.1.0 with 1.0.0");
}

#[test]
fn a_shared_server_is_updated_for_new_sessions() {
    let (sandbox, registry) = unlocked("uvx");
    sandbox.set_servers([with(demo("uvx"), json!({"sharing": "machine"}))]);
    let sandbox = WithHub(sandbox);
    sandbox.usher(&["lock"]).ok();
    let mut open = sandbox.serve();
    open.text("demo", "version", json!({}));
    registry.publish(Release::new("demo", "1.1.0"));
    sandbox.usher(&["update"]).ok();
    assert_eq!(running(&sandbox), "1.1.0 with 1.0.0");
    assert_eq!(open.text("demo", "version", json!({})), "1.0.0 with 1.0.0");
}

#[test]
fn an_export_carries_the_lock() {
    let (here, registry) = locked("uvx");
    registry.publish(Release::new("demo", "1.1.0"));
    let (there, file) = (teammate(&registry), here.path("all.usher"));
    for (sandbox, args) in [(&here, &["export"][..]), (&there, &["unpack", "--yes"])] {
        let passphrase = std::fs::File::open(sandbox.write("passphrase", "correct horse battery")).unwrap();
        Run::of(sandbox.command(binary("usher")).args(args).arg(&file).stdin(passphrase)).ok();
    }
    assert_eq!(running(&there), "1.0.0 with 1.0.0");
}
