use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::json;
use usher_tests::http::Reply;
use usher_tests::remote::{Flavor, Remote, response_to};
use usher_tests::{Era, Host, Sandbox, assert_has, eventually, is_error};

/// A server that answers the first call to `write` in its own way.
fn misbehaving_once(flavor: Flavor, misbehave: fn(Reply)) -> (Remote, Sandbox) {
    let is_first = AtomicBool::new(true);
    let remote = Remote::with_hook(flavor, move |request, reply| {
        if !request.calls("write") || !is_first.swap(false, Ordering::SeqCst) {
            return Some(reply);
        }
        misbehave(reply);
        None
    });
    let sandbox = Sandbox::with([remote.entry("far")]);
    sandbox.usher(&["index"]).ok();
    (remote, sandbox)
}

#[test]
fn a_call_that_may_have_run_is_never_sent_again() {
    let faults: [fn(Reply); 6] = [
        Reply::hang_up,
        |reply| reply.status(500),
        |reply| reply.status(504),
        |reply| reply.send(503, &[("Retry-After", "0")], ""),
        |reply| reply.send(303, &[("Location", "/mcp")], ""),
        |reply| assert!(reply.events(&[]).raw("data: {\"jsonrpc\":")),
    ];
    for fault in faults {
        let (remote, sandbox) = misbehaving_once(Flavor::Json, fault);
        let mut host = sandbox.serve();
        assert_has!(host.refusal("far", "write", json!({})), "unknown");
        assert_eq!(remote.received("tools/call").len(), 1);
        assert_eq!(host.text("far", "write", json!({})), "done");
    }
}

#[test]
fn a_short_retry_after_is_waited_out_and_a_long_one_is_reported() {
    let (remote, sandbox) =
        misbehaving_once(Flavor::Json, |reply| reply.send(429, &[("Retry-After", "1")], ""));
    assert_eq!(sandbox.serve().text("far", "write", json!({})), "done");
    assert_eq!(remote.received("tools/call").len(), 2);

    let (remote, sandbox) =
        misbehaving_once(Flavor::Json, |reply| reply.send(429, &[("Retry-After", "200")], ""));
    let mut host = sandbox.serve();
    assert_has!(host.refusal("far", "write", json!({})), "200 s");
    assert_has!(host.refusal("far", "write", json!({})), "Try again in");
    assert_eq!(remote.received("tools/call").len(), 1);
}

#[test]
fn calls_that_meet_an_expired_session_share_one_new_one_with_its_subscriptions() {
    let (remote, sandbox) = misbehaving_once(Flavor::Streams, Reply::hang_up);
    let mut host = sandbox.serve();
    host.result("resources/subscribe", json!({"uri": "remote://note"}));
    let handshakes = remote.received("initialize").len();
    remote.state().sessions.clear();
    let calls: Vec<_> =
        (0..5).map(|_| host.send("tools/call", Host::routed("far", "echo", json!({})))).collect();
    assert!(calls.into_iter().all(|id| !is_error(&host.wait(id))));
    assert_eq!(remote.received("initialize").len(), handshakes + 1);
    assert_eq!(remote.received("resources/subscribe").len(), 2);
}

#[test]
fn a_bad_request_does_not_cost_a_live_session() {
    let (remote, sandbox) = misbehaving_once(Flavor::Json, |reply| reply.send(400, &[], "too long"));
    assert_has!(sandbox.serve().refusal("far", "write", json!({})), "too long");
    assert_eq!([remote.received("initialize").len(), remote.received("tools/call").len()], [2, 1]);
}

#[test]
fn an_older_server_that_chokes_on_the_new_handshake_gets_the_old_one() {
    for choke in [Reply::hang_up, |reply: Reply| reply.status(500), |reply: Reply| reply.status(202)] {
        let remote = Remote::with_hook(Flavor::Json, move |request, reply| {
            if request.json()["method"] != "server/discover" {
                return Some(reply);
            }
            choke(reply);
            None
        });
        let sandbox = Sandbox::with([remote.entry("far")]);
        assert_eq!(sandbox.serve_as(Era::Modern, &[]).text("far", "echo", json!({})), "done");
    }
}

#[test]
fn a_broken_stream_is_resumed_without_repeating_the_call() {
    let owed = Mutex::new(None);
    let remote = Remote::with_hook(Flavor::Streams, move |request, reply| {
        if request.calls("write") {
            *owed.lock() = Some(response_to(&request.json()));
            reply.events(&[]).raw("id: 7\nretry: 10\ndata:\n\n");
        } else if request.header("last-event-id") == Some("7") {
            reply.events(&[]).message(&owed.lock().take().unwrap());
        } else {
            return Some(reply);
        }
        None
    });
    assert_eq!(Sandbox::with([remote.entry("far")]).serve().text("far", "write", json!({})), "done");
    assert_eq!(remote.received("tools/call").len(), 1);
}

#[test]
fn an_sse_server_is_reconnected_after_its_stream_ends() {
    let (remote, sandbox) = misbehaving_once(Flavor::Sse, |reply| reply.status(202));
    let mut host = sandbox.serve();
    let id = host.send("tools/call", Host::routed("far", "write", json!({})));
    eventually("the call arrives", || remote.received("tools/call").len() == 1);
    remote.state().streams.clear();
    assert_has!(host.wait(id), "unknown");
    assert_eq!(host.text("far", "write", json!({})), "done");
    assert_eq!(remote.received("tools/call").len(), 2);
}

#[test]
fn an_sse_server_that_forgets_its_session_is_reconnected() {
    let (remote, sandbox) = misbehaving_once(Flavor::Sse, |reply| reply.status(404));
    let mut host = sandbox.serve();
    assert_has!(host.refusal("far", "write", json!({})), "Try again");
    assert_eq!(host.text("far", "write", json!({})), "done");
    assert_eq!(remote.state().streams.len(), 3, "one for indexing, the forgotten one and a new one");
}

#[test]
fn a_limit_on_streams_holds_up_no_call() {
    let remote = Remote::with_hook(Flavor::Json, |request, reply| {
        if request.method != "GET" {
            return Some(reply);
        }
        reply.send(429, &[("Retry-After", "200")], "");
        None
    });
    let sandbox = Sandbox::with([remote.entry("far")]);
    let mut host = sandbox.serve();
    host.text("far", "echo", json!({}));
    eventually("a stream is refused", || {
        remote.state().requests.iter().any(|request| request.method == "GET")
    });
    assert_eq!(host.text("far", "echo", json!({})), "done");
}
