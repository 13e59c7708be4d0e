use serde_json::{Value, json};
use usher_ledger::report::Filter;
use usher_ledger::{Ledger, Outcome, Tokenizer};
use usher_tests::{Era, Host, Sandbox, assert_has, eventually, mock};

use crate::large_server;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut probe = mock("probe", &[]);
    probe["deny"] = json!(["delete_all"]);
    sandbox.set_servers([probe, large_server(&sandbox, "jobs")]);
    sandbox.usher(&["index"]).ok();
    sandbox
}

fn stats(sandbox: &Sandbox) -> Value {
    sandbox.usher(&["stats", "--json"]).json()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap()
}

#[test]
fn savings_are_the_profile_less_what_the_agent_was_shown() {
    let sandbox = sandbox();
    assert_has!(sandbox.usher(&["stats"]).ok(), "Nothing is recorded");
    let mut host = sandbox.serve_as(Era::Legacy, &["--host", "zed"]);
    host.tools();
    let answer = host.discover(json!({"query": "repeat the text confidentially"}));
    host.text("probe", "echo", json!({"text": "confidentially"}));
    host.close();

    let (stats, profile) = (stats(&sandbox), sandbox.usher(&["profile", "--json"]).json());
    let figure = |name: &str| profile[name].as_i64().unwrap();
    let turn = (15_000 + figure("resting")) / 4;
    let freed = figure("baseline") - figure("resting") - turn - Tokenizer::Cl100kBase.count(&answer) as i64;
    assert_eq!(named(&stats["hosts"], "zed")["freedPerRequest"], freed);
    assert_eq!((&stats["total"]["searches"], &stats["neverUsed"]), (&json!(1), &json!(["jobs"])));
    assert_has!(sandbox.usher(&["stats"]).ok(), "1 session, 1 search, 1 call", "Never used: jobs");
    let stored = std::fs::read(sandbox.usher_home().join("ledger.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("confidentially"));
}

#[test]
fn a_host_is_compared_with_what_it_would_have_done() {
    let sandbox = sandbox();
    for (host, mode) in [("zed", "meta"), ("codex", "meta"), ("cline", "direct")] {
        let mut host = sandbox.serve_as(Era::Modern, &["--host", host, "--mode", mode]);
        host.tools();
        host.close();
    }
    sandbox.serve().close();
    eventually("three sessions are written", || stats(&sandbox)["total"]["sessions"] == 3);
    let stats = stats(&sandbox);
    assert_eq!(
        ["zed", "codex", "cline"]
            .map(|host| named(&stats["hosts"], host)["freed"].as_i64().unwrap().signum()),
        [1, -1, 0]
    );
}

#[test]
fn each_outcome_is_recorded_while_the_session_runs() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    for tool in ["echo", "fail", "delete_all"] {
        host.route("probe", tool, json!({}));
    }
    let stalled = host.send("tools/call", Host::routed("probe", "stall", json!({})));
    eventually("the call arrives", || !sandbox.events("probe", "stall").is_empty());
    host.notify("notifications/cancelled", json!({"requestId": stalled}));
    eventually("it is cancelled", || !sandbox.events("probe", "cancelled").is_empty());
    host.route("probe", "crash", json!({}));

    let outcomes = || {
        let activity =
            Ledger::open(&sandbox.usher_home().join("ledger.db")).unwrap().activity(&Filter::default());
        activity.unwrap().iter().rev().map(|record| record.outcome).collect::<Vec<_>>()
    };
    eventually("all are written", || outcomes().len() == 5);
    assert_eq!(
        outcomes(),
        [Outcome::Ok, Outcome::Error, Outcome::Refused, Outcome::Cancelled, Outcome::Failed]
    );
    assert_eq!(named(&stats(&sandbox)["servers"], "probe")["errorRate"], 0.5);
}

#[test]
fn many_relays_share_the_ledger() {
    let sandbox = sandbox();
    let mut hosts: Vec<_> = (0..6).map(|_| sandbox.serve()).collect();
    for host in &mut hosts {
        host.tools();
        (0..20).for_each(|_| drop(host.text("probe", "echo", json!({"text": "a"}))));
    }
    eventually("every call is counted", || stats(&sandbox)["total"]["calls"] == 120);
    assert_eq!(stats(&sandbox)["total"]["sessions"], 6);
}

#[test]
fn a_damaged_or_unwritable_ledger_fails_no_call() {
    let sandbox = sandbox();
    let session = || {
        let mut host = sandbox.serve();
        assert_eq!(host.text("probe", "echo", json!({"text": "a"})), "a");
        assert_eq!(host.close(), Some(0));
    };
    let ledger = sandbox.write("usher/ledger.db", "junk".repeat(2000));
    assert_has!(sandbox.usher(&["stats"]).failed(), "ledger.db is damaged");
    session();
    assert_eq!(stats(&sandbox)["total"]["calls"], 1);
    std::fs::remove_file(&ledger).unwrap();
    std::fs::create_dir(&ledger).unwrap();
    session();
}

#[test]
fn neither_a_skill_nor_a_failed_start_counts_against_usher() {
    let sandbox = Sandbox::new();
    sandbox.write("usher/skills/a/SKILL.md", "---\nname: a\ndescription: One.\n---\nSteps.");
    let catalog = json!({"capabilities": [mock("dead", &["--die", "no"])], "skills": {"sources": [{"path": "skills"}]}});
    sandbox.write(sandbox.catalog(), catalog.to_string());
    let mut host = sandbox.serve();
    host.tools();
    assert_has!(usher_tests::text_of(&host.call("get_skill", json!({"name": "a"}))), "Steps.");
    host.call("list_skills", json!({}));
    host.refusal("dead", "echo", json!({}));
    host.close();
    let stats = stats(&sandbox);
    assert_eq!((&stats["total"]["discovery"], &stats["total"]["errors"]), (&json!(0), &json!(1)));
    assert_eq!(named(&stats["servers"], "dead").get("p95Ms"), Some(&Value::Null), "{stats}");
}
