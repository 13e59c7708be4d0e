use serde_json::json;
use usher_tests::serving::Client;
use usher_tests::{Era, Sandbox, assert_has, eventually, mock};

use crate::{ERAS, served};

#[test]
fn nothing_gets_in_without_a_token_or_from_a_web_page() {
    let (sandbox, served, token) = served(&[]);
    for era in ERAS {
        let client = || Client::new(&served.address, "/mcp", era, &token);
        let in_url = Client::new(&served.address, &format!("/{token}/mcp"), era, "");
        for (mut client, status) in [
            (client().with("authorization", ""), 401),
            (client().with("authorization", &format!("Bearer {token}0")), 401),
            (client().with("authorization", &format!("Basic {token}")), 401),
            (in_url.with("authorization", ""), 401),
            (client().with("origin", "https://page.test"), 403),
            (client().with("origin", "null"), 403),
            (client().with("host", "page.test"), 403),
            (client().with("host", ""), 403),
        ] {
            assert_eq!(client.hello().status, status, "{:?}", client.headers);
        }
    }
    assert!(sandbox.events("a", "start").is_empty());
    eventually("the log says why", || sandbox.read("usher/logs/usher.log").contains("over HTTP: 401"));
    let own = format!("http://{}", served.address);
    assert_eq!(
        Client::new(&served.address, "/mcp", Era::Legacy, &token).with("origin", &own).hello().status,
        200
    );
}

#[test]
fn an_allowed_page_and_a_token_for_urls_get_in() {
    let sandbox = Sandbox::with([mock("a", &[])]);
    let token = sandbox.token("t", &["--server", "a", "--in-url"]);
    let served = sandbox.serve_http(&["--allow-origin", "https://page.test", "--allow-host", "desk"]);
    let client = Client::new(&served.address, &format!("/{token}/mcp"), Era::Legacy, "");
    let mut client =
        client.with("authorization", "").with("origin", "https://page.test").with("host", "desk:1");
    let mut asking = client.again().with("access-control-request-headers", "authorization");
    assert_eq!(asking.send("OPTIONS", "").headers["access-control-allow-headers"], "authorization");
    let response = client.hello();
    assert_eq!(
        (response.status, &*response.headers["access-control-allow-origin"]),
        (200, "https://page.test")
    );
}

#[test]
fn it_listens_only_where_it_safely_can() {
    let (sandbox, served, _) = served(&[]);
    assert!(served.address.starts_with("127.0.0.1:"));
    assert_has!(sandbox.usher(&["serve", "--http", "0.0.0.0:0"]).failed(), "--allow-host");
    assert_has!(sandbox.usher(&["serve", "--http", &served.address]).failed(), "Choose another port");
    assert_has!(sandbox.usher(&["serve", "--http", "0", "--host", "codex"]).failed(), "token:NAME");
    let own = sandbox.usher_home();
    assert_has!(sandbox.usher(&["serve", "--socket", own.to_str().unwrap()]).failed(), "Usher's own files");
}

#[test]
fn input_past_a_limit_is_refused() {
    let (_sandbox, served, token) = served(&[]);
    let mut client = served.client(Era::Legacy, &token);
    let mut huge = client.again().with("content-length", &(65 << 20).to_string());
    assert_eq!(huge.send("POST", "").status, 413);
    for body in ["", "{", "[]", "7", r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#] {
        let mut response = client.send("POST", body);
        assert_eq!((response.status, response.rest()[0]["error"].is_object()), (400, true), "{body}");
    }
    let flood = vec![json!({"jsonrpc": "2.0", "method": "notifications/none"}); 30_000];
    let mut response = client.post(&flood.into());
    assert_eq!((response.status, &*response.headers["retry-after"]), (429, "1"));
    response.rest();
    assert_eq!(client.route("a", "echo", json!({"text": "still here"})), "still here");
}

#[test]
fn one_token_cannot_take_every_session() {
    // macOS starts a process with room for 256 open files.
    usher_os::prepare_process();
    let sandbox = Sandbox::new();
    let (greedy, other, served) =
        (sandbox.token("greedy", &[]), sandbox.token("other", &[]), sandbox.serve_http(&[]));
    // An open stream keeps a session from being ended to make room, however slowly this runs.
    let listening = |_| {
        let mut client = served.client(Era::Legacy, &greedy);
        assert_eq!(client.send("GET", "").status, 200);
        client
    };
    let open: Vec<_> = (0..256).map(listening).collect();
    let hello = |token| Client::new(&served.address, "/mcp", Era::Legacy, token).hello().status;
    assert_eq!((hello(&greedy), hello(&other)), (429, 200));
    assert_eq!(open[0].again().send("DELETE", "").status, 200);
    assert_eq!(hello(&greedy), 200);
}
