use serde_json::{Value, json};
use usher_tests::mocks::listing;
use usher_tests::serving::Client;
use usher_tests::{Era, Host, Sandbox, assert_has, eventually, mock, text_of};

use crate::{ERAS, served, with_progress};

#[test]
fn each_way_is_served_in_each_era() {
    let (_sandbox, served, token) = served(&[]);
    for era in ERAS {
        assert_eq!(served.client(era, &token).route("a", "echo", json!({"text": "meta"})), "meta");
        for (path, tool) in [("/mcp?mode=direct", "a_echo"), ("/mcp/a", "echo"), ("/mcp/A/", "echo")] {
            let mut client = Client::new(&served.address, path, era, &token).opened();
            assert_has!(client.request("tools/list", json!({})), format!("\"name\":\"{tool}\""));
            assert_eq!(text_of(&client.call(tool, json!({"text": path}))), path);
        }
        for (path, status) in [("/", 404), ("/mcpa", 404), ("/mcp?mode=all", 400), ("/mcp/b", 403)] {
            assert_eq!(Client::new(&served.address, path, era, &token).hello().status, status, "{path}");
        }
    }
}

#[test]
fn serving_one_server_serves_no_other() {
    let sandbox = Sandbox::with([mock("a", &[]), mock("b", &[])]);
    let (token, served) = (sandbox.token("t", &["--all-servers"]), sandbox.serve_http(&["--server", "a"]));
    assert_eq!(text_of(&served.client(Era::Legacy, &token).call("echo", json!({"text": "own"}))), "own");
    assert_eq!(Client::new(&served.address, "/mcp/b", Era::Legacy, &token).hello().status, 404);
}

#[test]
fn arguments_and_results_pass_byte_for_byte() {
    let (_sandbox, served, token) = served(&[]);
    let mut client = Client::new(&served.address, "/mcp/a", Era::Legacy, &token).opened();
    let odd = r#"{"z": 1.10,"a":12345678901234567890123,"half":"\u00e9"}"#;
    let call = format!(
        r#"{{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{{"name":"mirror","arguments":{odd}}}}}"#
    );
    assert_has!(text_of(&client.send("POST", &call).rest()[0]), odd);
    let result = format!(r#"{{"content":[],"structuredContent":{odd},"pad":"{}"}}"#, "x".repeat(1 << 20));
    let body = client.start("tools/call", json!({"name": "verbatim", "arguments": {"text": result}})).body();
    assert!(body.contains(&format!(r#"{{"jsonrpc":"2.0","id":1,"result":{result}}}"#)));
}

#[test]
fn progress_comes_on_its_own_requests_stream() {
    let (_sandbox, served, token) = served(&[]);
    for era in ERAS {
        let mut client = served.client(era, &token);
        let messages = client.start("tools/call", with_progress("stamp", json!({"text": "s"}))).rest();
        assert_eq!((&messages[0]["params"]["progressToken"], &messages[1]["id"]), (&json!("p"), &json!(1)));
        let mut plain = client.with("accept", "application/json");
        let mut response = plain.start("tools/call", with_progress("stamp", json!({"text": "s"})));
        assert_eq!((response.is_stream(), text_of(&response.rest()[0])), (false, "s".into()));
    }
}

#[test]
fn a_servers_question_reaches_a_client_of_either_era() {
    let (_sandbox, served, token) = served(&[]);
    let (asking, answer) = (
        Host::routed("a", "ask", json!({"text": "elicitation/create"})),
        json!({"action": "accept", "content": {"city": "Oslo"}}),
    );
    let mut older = served.client(Era::Legacy, &token);
    let mut answering = older.again();
    let mut stream = older.start("tools/call", asking.clone());
    let id = stream.message().unwrap()["id"].take();
    assert_eq!(answering.post(&json!({"jsonrpc": "2.0", "id": id, "result": answer})).status, 202);
    assert_has!(stream.rest()[0], "Oslo");

    let (mut modern, mut retry) = (served.client(Era::Modern, &token), asking.clone());
    retry["requestState"] = modern.request("tools/call", asking)["result"]["requestState"].take();
    retry["inputResponses"] = json!({"question-1": answer});
    assert_has!(modern.again().request("tools/call", retry), "Oslo");
}

#[test]
fn changes_reach_the_stream_that_waits_for_them() {
    let (_sandbox, served, token) = served(&[]);
    for era in ERAS {
        let mut client = Client::new(&served.address, "/mcp?mode=direct", era, &token).opened();
        if era == Era::Legacy {
            client.request("tools/list", json!({}));
        }
        let mut listener = client.again();
        let mut stream = match era {
            Era::Legacy => listener.send("GET", ""),
            Era::Modern => {
                listener.start("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}))
            }
        };
        if era == Era::Modern {
            assert_eq!(
                stream.message().unwrap()["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
                1
            );
        }
        client.call("a_sprout", json!({"text": format!("new_{era:?}")}));
        let mut messages = std::iter::from_fn(|| stream.message());
        assert!(messages.any(|message| message["method"] == "notifications/tools/list_changed"));
    }
}

#[test]
fn hanging_up_cancels_a_stateless_call_and_an_older_client_can_resume() {
    let (sandbox, served, token) = served(&[]);
    let waiting = with_progress("wait", json!({"text": sandbox.path("go")}));
    let mut modern = served.client(Era::Modern, &token);
    modern.start("tools/call", waiting.clone()).message();
    modern.hang_up();
    eventually("the server hears of it", || sandbox.events("a", "cancelled").len() == 1);

    let mut older = served.client(Era::Legacy, &token);
    let mut stream = older.start("tools/call", waiting);
    assert_eq!(stream.message().unwrap()["params"]["progress"], 1);
    let last_event = stream.last_event;
    older.hang_up();
    let mut older = older.with("last-event-id", &last_event);
    let mut resumed = older.send("GET", "");
    assert_eq!(resumed.message().unwrap()["params"]["progress"], 2);
    sandbox.write("go", "");
    assert_has!(resumed.rest().pop().unwrap(), "waited in");
    assert_eq!(sandbox.events("a", "cancelled").len(), 1);
}

#[test]
fn a_cancelled_request_ends_its_stream_and_a_batch_is_answered_as_one() {
    let (sandbox, served, token) = served(&[]);
    let mut client = served.client(Era::Legacy, &token);
    let mut other = client.again();
    let mut stream =
        client.start("tools/call", with_progress("wait", json!({"text": sandbox.path("never")})));
    assert_has!(other.request("ping", json!({})), "still open");
    other
        .post(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}))
        .rest();
    assert!(stream.rest().iter().all(|message| message.get("id").is_none()));
    let pings: Value = [1, 2].map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"})).into();
    assert_eq!(other.post(&pings).rest()[0].as_array().unwrap().len(), 2);
}

#[test]
fn a_request_cancelled_before_any_event_still_gets_a_stream() {
    let (sandbox, served, token) = served(&[]);
    let mut client = served.client(Era::Legacy, &token);
    let mut other = client.again();
    let waiting = std::thread::spawn(move || {
        let mut response = client.start("tools/call", Host::routed("a", "stall", json!({})));
        (response.status, response.is_stream(), response.rest().len())
    });
    eventually("the call is open", || !sandbox.events("a", "start").is_empty());
    other
        .post(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}))
        .rest();
    assert_eq!(waiting.join().unwrap(), (200, true, 0));
}

#[test]
fn headers_must_say_what_the_body_says() {
    let sandbox = Sandbox::new();
    let schema =
        json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    sandbox.set_servers([listing(&sandbox, "a", json!([{"name": "run", "inputSchema": schema}]))]);
    sandbox.usher(&["index"]).ok();
    let (token, served) = (sandbox.token("t", &["--server", "a"]), sandbox.serve_http(&[]));
    for (path, tool) in [("/mcp/a", "run"), ("/mcp?mode=direct", "a_run")] {
        let client = || {
            Client::new(&served.address, path, Era::Modern, &token)
                .with("mcp-param-region", "=?base64?w6k=?=")
        };
        let code = |mut client: Client| client.call(tool, json!({"region": "é"}))["error"]["code"].as_i64();
        assert_eq!(code(client()), None);
        for header in ["mcp-param-region", "mcp-name", "mcp-method", "mcp-protocol-version"] {
            assert_eq!(
                [code(client().with(header, "")), code(client().with(header, "other"))],
                [Some(-32020); 2]
            );
        }
    }
    assert_eq!(sandbox.events("a", "run").len(), 2);
}
