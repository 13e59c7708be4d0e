//! Whole sessions of a host, as an import sets them up, and what their use suggests.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use usher_ledger::{Event, Kind, Listing, Offer, OfferedServer, ServerSource, Writer};
use usher_tests::{Era, Host, PATIENCE, Sandbox, assert_has, mock, mocks};

use crate::{large_server, server};

const CLAUDE: &str = "home/.claude.json";
const DAY: Duration = Duration::from_secs(86_400);

/// Claude Code, without its own search, after an import of two large servers and a small one.
fn imported(flags: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("ENABLE_TOOL_SEARCH", "false");
    let servers = [
        large_server(&sandbox, "jobs"),
        large_server(&sandbox, "docs"),
        server(&sandbox, "time", &[("now", "The time.")]),
    ];
    let entry = |server: &Value| {
        (
            server["name"].as_str().unwrap().to_owned(),
            json!({"command": server["command"], "args": server["args"]}),
        )
    };
    sandbox.write(CLAUDE, json!({"mcpServers": Value::from_iter(servers.iter().map(entry))}).to_string());
    sandbox.usher(&[&["import", "--yes"], flags].concat()).ok();
    sandbox
}

/// Launches every entry, as the host does, and takes its tools.
fn launch(sandbox: &Sandbox) -> Vec<(String, Host)> {
    let file: Value = sandbox.read(CLAUDE).parse().unwrap();
    let open = |(name, entry): (&String, &Value)| {
        let words = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let mut host =
            Host::spawn(sandbox.command(entry["command"].as_str().unwrap()).args(words), Era::Legacy);
        host.open();
        host.tools();
        (name.clone(), host)
    };
    file["mcpServers"].as_object().unwrap().iter().map(open).collect()
}

fn stats(sandbox: &Sandbox) -> Value {
    sandbox.usher(&["stats", "--json"]).json()
}

fn figure(stats: &Value, server: &str, name: &str) -> i64 {
    stats["servers"].as_array().unwrap().iter().find(|it| it["name"] == server).unwrap()[name]
        .as_i64()
        .unwrap()
}

#[test]
fn a_hosts_entries_are_one_session_whether_they_exit_or_are_killed() {
    let sandbox = imported(&["--named", "docs"]);
    let mut totals = Vec::new();
    for is_killed in [false, true] {
        for (name, mut relay) in launch(&sandbox) {
            if is_killed && name != "usher" {
                relay.kill();
            } else {
                relay.close();
            }
        }
        totals.push(stats(&sandbox)["total"].take());
    }
    for name in ["sessions", "baseline", "resting"] {
        assert_eq!(totals[1][name], 2 * totals[0][name].as_i64().unwrap(), "{name}");
    }
    let stats = stats(&sandbox);
    assert_eq!((&totals[0]["sessions"], &totals[0]["deferringSessions"]), (&json!(1), &json!(0)));
    // With its search off, Claude Code would have loaded all of each.
    assert_eq!(figure(&stats, "jobs", "freedPerRequest"), figure(&stats, "jobs", "tokens"));
    assert_eq!(
        [figure(&stats, "docs", "resting"), figure(&stats, "docs", "freed")],
        [2 * figure(&stats, "docs", "tokens"), 0]
    );
    assert_eq!(stats["sleep"]["servers"], 3.0);
    assert!(
        stats["sleep"]["serverBytes"].as_i64() > Some(0) && stats["sleep"]["relayBytes"].as_i64() > Some(0)
    );
}

#[test]
fn named_entries_alone_are_a_session_at_their_real_size() {
    let sandbox = imported(&["--mode", "named"]);
    for (name, mut relay) in launch(&sandbox) {
        if name == "time" {
            relay.call("now", json!({}));
        }
        relay.close();
    }
    let stats = stats(&sandbox);
    let all: i64 = ["jobs", "docs", "time"].iter().map(|server| figure(&stats, server, "tokens")).sum();
    assert_eq!(
        ["sessions", "baseline", "resting", "freed"].map(|name| &stats["total"][name]),
        [1, all, all, 0]
    );
    assert_eq!(["jobs", "time"].map(|server| figure(&stats, server, "asleep")), [1, 0]);
    assert_ne!(stats["benefit"], "tokens");
}

#[test]
fn direct_sessions_dilute_the_saving_and_a_loss_is_called_one() {
    let sandbox = Sandbox::new();
    sandbox.set_servers([large_server(&sandbox, "jobs")]);
    sandbox.usher(&["index"]).ok();
    for mode in ["meta", "direct", "direct", "direct"] {
        let mut host = sandbox.serve_as(Era::Legacy, &["--host", "zed", "--mode", mode]);
        host.tools();
        host.close();
    }
    let (before, profile) = (stats(&sandbox), sandbox.usher(&["profile", "--json"]).json());
    let [loaded, own] = ["baseline", "resting"].map(|name| profile[name].as_i64().unwrap());
    assert_eq!(
        ["sessions", "baseline", "freed"].map(|name| &before["total"][name]),
        [4, 4 * loaded, loaded - own]
    );

    let mut host = sandbox.serve_as(Era::Legacy, &["--host", "zed"]);
    host.tools();
    (0..4).for_each(|_| drop(host.discover(json!({"query": "run one step"}))));
    host.route("job", "step_1", json!({}));
    host.close();
    assert_eq!(stats(&sandbox)["total"]["extraTurns"], 5);
    assert_has!(sandbox.usher(&["stats"]).ok(), "more in each request", "Usher cost more than it saved");
}

#[test]
fn a_result_that_is_cut_counts_as_kept_out() {
    let sandbox = Sandbox::with([mocks::with(mock("probe", &[]), json!({"resultBudgetTokens": 200}))]);
    let mut host = sandbox.serve();
    host.tools();
    host.route("probe", "echo", json!({"text": "word ".repeat(8000)}));
    host.close();
    assert!((9500..10_000).contains(&stats(&sandbox)["total"]["keptOut"].as_i64().unwrap()));
}

/// Two sessions on each of the last eight days, which search for `time`, call it, and call nothing else.
fn backdate_use(sandbox: &Sandbox) {
    for session in 0..16 {
        let started = SystemTime::now() - DAY * (session / 2);
        let source = |(name, words, listing): (&str, usize, Listing)| ServerSource {
            name: name.into(),
            tools: 1,
            listing,
            has_entry: true,
            fingerprint: String::new(),
            read: Box::new(move || OfferedServer {
                instructions: " word".repeat(words),
                ..Default::default()
            }),
            is_awake: Box::new(|| false),
        };
        let routed = || Listing::Routed(String::new());
        let servers = [("docs", 6000, Listing::Listed), ("jobs", 6000, routed()), ("time", 50, routed())];
        let mut writer = Writer::new(sandbox.usher_home().join("ledger.db"), "claude-code", started);
        writer.offer(Offer {
            host_searches: Some(false),
            servers: servers.map(source).into(),
            ..Offer::default()
        });
        writer.record(Event::new(Kind::Search, started, Duration::ZERO), None);
        let call = Event::new(Kind::Call, started, Duration::ZERO);
        writer.record(Event { server: "time".into(), tool: "now".into(), ..call }, None);
        writer.flush(PATIENCE).unwrap();
    }
}

#[test]
fn each_suggestion_can_be_taken_undone_and_dismissed() {
    let sandbox = imported(&["--named", "docs", "--meta", "time"]);
    let ids = || {
        let all = sandbox.usher(&["suggestions", "--json"]).json();
        Vec::from_iter(all.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().to_owned()))
    };
    assert_eq!(ids(), [""; 0]);
    backdate_use(&sandbox);
    let all = ["route/claude-code/docs", "name/claude-code/time", "off/jobs"];
    assert_eq!(ids(), all);
    assert_has!(sandbox.usher(&["stats"]).ok(), "Move docs behind search in Claude Code", "--take off/jobs");

    let listed =
        |entry: &str| launch(&sandbox).iter_mut().find(|(name, _)| name == entry).unwrap().1.tools().len();
    let files = || [sandbox.read(CLAUDE), sandbox.read(sandbox.catalog())];
    let before = files();
    for (id, entry, tools) in [(all[0], "docs", 0), (all[1], "time", 1), (all[2], "docs", 40)] {
        sandbox.usher(&["suggestions", "--take", id]).ok();
        assert_eq!(listed(entry), tools);
        assert_eq!(ids(), Vec::from_iter(all.into_iter().filter(|other| *other != id)));
        assert_has!(sandbox.usher(&["suggestions", "--take", id]).failed(), "no longer");
        sandbox.usher(&["undo", "--yes"]).ok();
        assert_eq!(files()[1], before[1]);
        assert_eq!(files()[0].parse::<Value>().unwrap(), before[0].parse::<Value>().unwrap());
    }
    sandbox.usher(&["suggestions", "--dismiss", all[1]]).ok();
    assert_eq!(ids(), [all[0], all[2]]);
}
