use serde_json::{Value, json};
use usher_tests::mocks::with;
use usher_tests::{Era, Host, WithHub, assert_has, eventually, http, text_of};

use crate::probe::{Probe, confined, entry, on};

fn site() -> (Value, String) {
    let site = http::serve(|_, reply| reply.send(200, &[], "page"));
    (json!([site]), site.replace("http://127.0.0.1", "localhost"))
}

#[test]
fn once_always_and_deny_hold_for_as_long_as_they_say() {
    let (sandbox, (site, name)) = (on("99"), site());
    let mut host = confined(&sandbox, json!({}));
    let questions_after = |host: &mut Host, choice: &str| {
        host.choose(choice);
        (0..2).for_each(|_| assert_eq!(host.does("get_twice", site.clone()), "pagepage"));
        host.questions.drain(..).count()
    };
    assert_eq!(questions_after(&mut host, "once"), 2);
    host.choose("deny");
    (0..2).for_each(|_| drop(host.cannot("get", site.clone())));
    assert_eq!(host.questions.len(), 1);
    assert_has!(host.questions.remove(0), format!("Let probe connect to {name}?"));

    let pid = host.does("pid", json!([]));
    assert_eq!(questions_after(&mut sandbox.serve_as(Era::Modern, &[]), "always"), 1);
    assert_eq!((questions_after(&mut host, "deny"), host.does("pid", json!([]))), (0, pid));
    assert_has!(sandbox.usher(&["confine", "probe"]).ok(), "of this machine (you answered");
    sandbox.usher(&["approvals", "revoke", "probe", &name]).ok();
    host.cannot("get", site);
}

#[test]
fn a_shared_server_asks_the_session_that_called_it() {
    let (sandbox, (site, _)) = (WithHub(on("99")), site());
    sandbox.set_servers([with(entry(&sandbox, json!({})), json!({"sharing": "machine"}))]);
    let mut host = sandbox.serve();
    host.choose("always");
    assert_eq!((host.does("get", site).as_str(), host.questions.len()), ("page", 1));
    assert_has!(sandbox.usher(&["approvals", "list"]).ok(), "probe", "sandbox");
}

#[test]
fn what_was_refused_is_logged_and_one_command_allows_it() {
    let (sandbox, (site, name)) = (on("99"), site());
    let file = sandbox.write("home/my notes/a", "text");
    let mut host = confined(&sandbox, json!({}));
    host.cannot("get", site.clone());
    host.cannot("read", json!([file]));
    let shown = sandbox.usher(&["confine", "probe"]).ok();
    assert_has!(shown, format!("--network {name}"), "not allowed to read");
    let log = || {
        String::from_iter(
            std::fs::read_dir(sandbox.path("usher/logs"))
                .unwrap()
                .map(|log| sandbox.read(log.unwrap().path())),
        )
    };
    eventually("both are in the log", || {
        log().contains(&format!("connect to {name}")) && log().contains("my notes")
    });
    eventually("the calls are on record", || {
        sandbox.usher(&["log", "--failed", "--json"]).ok().matches(r#""cause": "sandbox""#).count() >= 2
    });

    sandbox.usher(&["confine", "probe", "--read", file.to_str().unwrap(), "--network", &name, "--yes"]).ok();
    eventually("it reads the file", || {
        text_of(&host.route("probe", "read", json!({"with": [file]}))) == "text"
    });
    assert_eq!(host.does("get", site), "page");
    assert_eq!(sandbox.usher(&["confine", "probe", "--json"]).json()["refusals"], json!([]));
}
