//! Servers and gateways that bend the protocol, and that hosts get along with.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;
use usher_tests::remote::{Flavor, Remote, response_to};
use usher_tests::{Host, Sandbox, assert_has, http, is_error, mock};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn no_compression_is_asked_for_and_gzip_is_read_all_the_same() {
    for (kind, before, after) in [("application/json", "", ""), ("text/event-stream", "data: ", "\n\n")] {
        let remote = Remote::with_hook(Flavor::Json, move |request, reply| {
            let mut body = gzip(&format!("{before}{}{after}", response_to(&request.json())));
            if request.calls("write") {
                body[12..24].fill(0xff);
            } else if !request.calls("echo") {
                return Some(reply);
            }
            reply.send_bytes(200, &[("Content-Type", kind), ("Content-Encoding", "gzip")], &body);
            None
        });
        let sandbox = Sandbox::with([remote.entry("far")]);
        let (mut host, long) =
            (sandbox.serve(), String::from_iter((0..2000).map(|number| format!("{number} "))));
        assert_eq!(host.text("far", "echo", json!({"text": long})), long);
        assert_has!(host.refusal("far", "write", json!({})), "gzip data is damaged");
        assert!(
            remote
                .state()
                .requests
                .iter()
                .all(|request| request.header("accept-encoding") == Some("identity"))
        );
    }
}

#[test]
fn a_catalog_that_is_stored_as_gzip_is_read_within_its_limit() {
    let site = http::serve(|request, reply| {
        let padding = " ".repeat(if request.url.path() == "/large" { 4 << 20 } else { 0 });
        let catalog = json!({"capabilities": [{"name": "wiki", "command": "wiki"}]});
        reply.send_bytes(200, &[("Content-Encoding", "gzip")], &gzip(&format!("{catalog}{padding}")));
    });
    let join = |path| Sandbox::new().usher(&["team", "join", &format!("{site}/{path}"), "--yes"]);
    assert_has!(join("small").ok(), "wiki", "Joined");
    assert_has!(join("large").failed(), "more than 1 MiB");
}

#[test]
fn a_load_balancers_cookie_keeps_a_session_on_its_machine_and_is_not_stored() {
    let remote = Remote::with_hook(Flavor::Json, |request, reply| {
        if request.header("cookie") == Some("node=sticky-7; key=mine") {
            return Some(reply);
        }
        match request.json()["method"].as_str() {
            Some("initialize") => {
                reply.send(307, &[("Location", "/mcp"), ("Set-Cookie", "node=sticky-7; Path=/")], "")
            }
            _ => reply.status(404),
        }
        None
    });
    let sandbox =
        Sandbox::with([json!({"name": "far", "url": remote.url, "headers": {"Cookie": "key=mine"}})]);
    assert_eq!(sandbox.serve().text("far", "write", json!({})), "done");
    assert!(sandbox.files_holding("sticky-7").is_empty());
}

#[test]
fn a_server_that_refuses_a_version_is_offered_another() {
    let remote = Remote::with_hook(Flavor::Json, |request, reply| {
        let message = request.json();
        if message["method"] != "initialize" || message["params"]["protocolVersion"] == "2024-11-05" {
            return Some(reply);
        }
        reply.send(400, &[], "Unsupported protocol version");
        None
    });
    let sandbox = Sandbox::with([remote.entry("far"), mock("near", &["--insists-on", "2025-03-26"])]);
    let mut host = sandbox.serve();
    for server in ["far", "near"] {
        assert_eq!(host.text(server, "echo", json!({"text": "hi"})), "hi");
    }
}

#[test]
fn an_error_without_an_id_fails_only_the_call_that_it_must_be_about() {
    let sandbox = Sandbox::with([mock("odd", &["--careless"])]);
    let mut host = sandbox.serve();
    let quota = || json!({"text": "quota used up"});
    assert_has!(host.refusal("odd", "reject", quota()), "names no request", "quota used up", "may have run");

    // This one is slow, and the error during it is the server's reply to a cancellation.
    let slow = host.send("tools/call", Host::routed("odd", "stamp", json!({"text": "slow", "n": 3000})));
    let stalled = host.send("tools/call", Host::routed("odd", "stall", json!({})));
    usher_tests::eventually("it stalls", || !sandbox.events("odd", "stall").is_empty());
    host.notify("notifications/cancelled", json!({"requestId": stalled}));
    assert!(!is_error(&host.wait(slow)));
}
