use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::processes::is_alive;
use usher_tests::serving::Client;
use usher_tests::{Era, Sandbox, WithHub, assert_has, eventually, mock, text_of};

use crate::{served, with_progress};

#[test]
fn each_client_has_servers_of_its_own() {
    let (sandbox, served, token) = served(&[]);
    let other = sandbox.token("other", &["--server", "a"]);
    let mut clients = [
        served.client(Era::Legacy, &token),
        served.client(Era::Legacy, &token),
        served.client(Era::Modern, &token),
        served.client(Era::Modern, &token).with("usher-client", "second"),
        served.client(Era::Modern, &other),
    ];
    for count in ["1", "2"] {
        for client in &clients {
            assert_eq!(client.again().route("a", "count", json!({})), count);
        }
    }
    let mut thief = clients[0].again().with("authorization", &format!("Bearer {other}"));
    assert_eq!(thief.start("ping", json!({})).status, 404);

    let pids = sandbox.events("a", "count");
    assert_eq!(clients[0].send("DELETE", "").status, 200);
    assert_eq!(clients[0].start("ping", json!({})).status, 404);
    eventually("its server has stopped", || !is_alive(pids[0]));
    assert_eq!(clients[1].route("a", "count", json!({})), "3");
    drop(served);
    eventually("all have stopped", || !pids.iter().any(|pid| is_alive(*pid)));
}

#[test]
fn a_kept_result_is_read_only_by_its_own_client() {
    let sandbox = Sandbox::with([with(mock("a", &[]), json!({"resultBudgetTokens": 200}))]);
    let tokens = ["own", "other"].map(|name| sandbox.token(name, &["--server", "a"]));
    let served = sandbox.serve_http(&[]);
    for era in crate::ERAS {
        let [mut own, mut other] = tokens.each_ref().map(|token| served.client(era, token));
        let preview = own.route("a", "lines", json!({"n": 5000}));
        let handle =
            preview.split("handle \"").nth(1).and_then(|rest| rest.split('"').next()).expect(&preview);
        let grep = json!({"handle": handle, "pattern": "line 4321"});
        assert_has!(own.again().route("usher-results", "grep", grep.clone()), "line 4321");
        other.route("a", "lines", json!({"n": 4000}));
        assert_has!(other.route("usher-results", "grep", grep), handle);
    }
}

/// All use the same token, request id and progress token. The older half have a session each at one shared process,
/// and the stateless half are in one session.
#[test]
fn two_hundred_clients_at_once_get_nothing_of_anothers() {
    usher_os::prepare_process();
    let sandbox = WithHub(Sandbox::with([with(mock("a", &[]), json!({"sharing": "machine"}))]));
    sandbox.usher(&["index"]).ok();
    let (token, served) = (sandbox.token("t", &["--server", "a"]), sandbox.serve_http(&[]));
    let ready = std::sync::Barrier::new(200);
    let work = |number: usize, mut client: Client| {
        ready.wait();
        for round in 0..5 {
            let label = format!("{number}.{round}");
            let call = with_progress("stamp", json!({"text": label, "n": (number * 7 + round) % 40}));
            let messages = client.start("tools/call", call).rest();
            let [progress, response] = &messages[..] else { panic!("{label}: {messages:?}") };
            assert_eq!(progress["params"], json!({"progressToken": "p", "progress": 1, "message": label}));
            assert_eq!((&response["id"], text_of(response)), (&json!(1), label));
        }
    };
    let clients: Vec<_> = (0..200).map(|number| served.client(crate::ERAS[number % 2], &token)).collect();
    std::thread::scope(|threads| {
        for (number, client) in clients.into_iter().enumerate() {
            threads.spawn(move || work(number, client));
        }
    });
}

#[test]
fn a_log_message_or_question_that_may_be_anothers_is_not_sent() {
    let (sandbox, served, token) = served(&[]);
    let (mut client, mut other) = (served.client(Era::Modern, &token), served.client(Era::Modern, &token));
    let mut logging = with_progress("log", json!({"text": "said"}));
    logging["_meta"]["io.modelcontextprotocol/logLevel"] = "error".into();
    assert_eq!(client.start("tools/call", logging.clone()).rest()[0]["params"]["data"], "said");
    let _waiting = other.start("tools/call", with_progress("wait", json!({"text": sandbox.path("never")})));
    assert_eq!(client.start("tools/call", logging).rest().len(), 1);
    assert_has!(client.route("a", "ask", json!({"text": "elicitation/create"})), "whose client to ask");
}
