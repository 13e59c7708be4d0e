use serde_json::{Value, json};
use usher_tests::mocks::{listing, tool, with};
use usher_tests::processes::is_alive;
use usher_tests::serving::Client;
use usher_tests::{Era, Host, Sandbox, assert_has, eventually, files_under, mock};

use crate::{ERAS, served, with_progress};

#[test]
fn a_token_is_printed_once_and_stored_nowhere() {
    let (sandbox, served, token) = served(&[]);
    assert!(token.len() > 64 && !token.contains(char::is_whitespace));
    assert_eq!(served.client(Era::Legacy, &token).route("a", "echo", json!({"text": "in"})), "in");
    drop(served);
    let listed = sandbox.usher(&["token", "list", "--json"]).json();
    assert_eq!((&listed[0]["name"], &listed[0]["servers"]), (&json!("t"), &json!(["a"])));
    for file in files_under(&sandbox.usher_home()) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(&token[6..]), "{file:?}");
    }
    for (args, why) in [
        (&["add", "T"][..], "already a token"),
        (&["add", "a b"], "cannot name a token"),
        (&["add", "u", "--server", "b"], "no server named \"b\""),
        (&["edit", "t", "--no-server", "b"], "no server named \"b\""),
        (&["remove", "u"], "no token named"),
    ] {
        assert_has!(sandbox.usher(&[&["token"], args].concat()).failed(), why);
    }
    assert_eq!(sandbox.usher(&["token", "list", "--json"]).json(), listed);
}

/// All that a client can learn of the catalog.
fn everything(address: &str, era: Era, token: &str) -> String {
    let mut seen = Vec::<Value>::new();
    for path in ["/mcp", "/mcp?mode=direct"] {
        seen.extend(Client::new(address, path, era, token).hello().rest());
        let mut client = Client::new(address, path, era, token).opened();
        for list in ["tools", "prompts", "resources", "resources/templates", "skills"] {
            seen.push(client.request(&format!("{list}/list"), json!({})));
        }
        seen.extend(
            ["list_capabilities", "discover_tools", "list_skills"].map(|tool| client.call(tool, json!({}))),
        );
        seen.push(client.call("discover_tools", json!({"query": "payroll figures"})));
        seen.push(client.route("hiddem", "tool", json!({})).into());
    }
    Value::from(seen).to_string()
}

#[test]
fn a_token_learns_nothing_of_what_it_may_not_reach() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "skills/secret-skill/SKILL.md",
        "---\nname: secret-skill\ndescription: Payroll figures.\n---\nText",
    );
    let servers = [
        mock("a", &["--features", "own"]),
        mock("hidden", &["--features", "hidden-label"]),
        listing(&sandbox, "books", json!([tool("salaries", "Payroll figures.")])),
        json!({"name": "hidden-faulty"}),
    ];
    let skills = json!({"sources": [{"id": "s", "type": "directory", "path": sandbox.path("skills")}]});
    let catalog =
        json!({"capabilities": servers, "skills": skills, "worlds": {"root": sandbox.path("skills")}});
    sandbox.write(sandbox.catalog(), catalog.to_string());
    sandbox.usher(&["index"]);
    let (none, one) = (sandbox.token("none", &[]), sandbox.token("one", &["--server", "a"]));
    let (all, served) = (sandbox.token("all", &["--all-servers", "--skills"]), sandbox.serve_http(&[]));
    let words = ["hidden", "salaries", "secret-skill", "worlds"];
    for era in ERAS {
        let [none, one, all] = [&none, &one, &all].map(|token| everything(&served.address, era, token));
        assert_has!(none, "This token reaches no server");
        assert_has!(one, "a_echo");
        for word in words {
            assert_eq!(
                [&none, &one, &all].map(|seen| seen.contains(word)),
                [false, false, true],
                "{word}\n{one}"
            );
        }
    }
    let mut client = served.client(Era::Legacy, &one);
    assert_has!(client.route("hidden", "count", json!({})), "There is no capability");
    assert!(sandbox.events("hidden", "count").is_empty());
    drop(served);
    let log = sandbox.usher(&["log", "--failed", "--json"]).ok();
    assert_has!(log, "token:one", "usher token edit one --server hidden");
}

#[test]
fn leave_follows_the_server_and_not_its_name() {
    let (sandbox, served, token) = served(&[]);
    let mut client = served.client(Era::Legacy, &token);
    let mut reaches = |server| client.route(server, "echo", json!({"text": "yes"})) == "yes";
    let program = usher_tests::binary("mock-server");
    sandbox.usher(&["rename", "a", "b", "--yes"]).ok();
    sandbox.usher(&["add", "a", "--yes", "--no-verify", "--", program.to_str().unwrap()]).ok();
    assert!(reaches("b") && !reaches("a"));
    sandbox.usher(&["remove", "b", "--yes"]).ok();
    assert!(!reaches("b"));
    sandbox.usher(&["undo", "--yes"]).ok();
    assert!(reaches("b"));
    sandbox.usher(&["token", "edit", "t", "--server", "a", "--no-server", "b"]).ok();
    assert!(reaches("a") && !reaches("b"));
}

#[test]
fn a_removed_token_loses_its_calls_and_servers_at_once() {
    for era in ERAS {
        let (sandbox, served, token) = served(&[]);
        let mut client = served.client(era, &token);
        let mut later = client.again();
        let mut stream =
            client.start("tools/call", with_progress("wait", json!({"text": sandbox.path("never")})));
        sandbox.usher(&["token", "remove", "t"]).ok();
        assert_has!(stream.rest().pop().unwrap(), "The session ended");
        eventually("its server has stopped", || !is_alive(sandbox.events("a", "wait")[0]));
        let successor = sandbox.token("t", &[]);
        assert_eq!(later.start("tools/list", json!({})).status, 401);
        assert_has!(served.client(era, &successor).route("a", "echo", json!({})), "reaches no server");
    }
}

#[test]
fn no_token_is_taken_while_their_store_is_damaged() {
    let (sandbox, served, token) = served(&[]);
    let (good, mut client) = (sandbox.read("usher/trust.json"), served.client(Era::Modern, &token));
    sandbox.write("usher/trust.json", "{");
    assert_eq!(client.again().hello().status, 503);
    sandbox.write("usher/trust.json", good);
    assert_eq!(client.route("a", "echo", json!({"text": "back"})), "back");
}

#[test]
fn rules_and_pauses_tell_tokens_apart() {
    let sandbox = Sandbox::with([with(mock("a", &[]), json!({"hosts": ["cursor"]}))]);
    sandbox.write("other/README", "");
    let other = sandbox.path("other").display().to_string();
    let (ci, dev) =
        (sandbox.token("ci", &["--server", "a"]), sandbox.token("dev", &["--server", "a", "--project", "."]));
    let served = sandbox.serve_http(&[]);
    let mut clients = [&ci, &dev].map(|token| served.client(Era::Legacy, token));
    let mut runs =
        |tool| clients.each_mut().map(|client| client.route("a", tool, json!({"text": "ok"})) == "ok");
    assert_eq!(runs("echo"), [true, true]);
    sandbox.usher(&["deny", "a", "echo", "--host", "token:dev"]).ok();
    assert_eq!(runs("echo"), [true, false]);
    assert_has!(sandbox.usher(&["call", "a", "echo", "--host", "token:dev"]).failed(), "not allowed");
    // A token with no project may be in any.
    sandbox.usher(&["deny", "a", "stamp", "--project", &other]).ok();
    assert_eq!(runs("stamp"), [false, true]);
    sandbox.usher(&["pause", "a", "--host", "token:ci"]).ok();
    assert_eq!(runs("echo"), [false, false]);
    assert_eq!(runs("stamp"), [false, true]);
    sandbox.usher(&["deny", "a", "echo", "--host", "token:nobody"]).failed();
}

#[test]
fn only_a_trusted_client_approves_its_calls_and_then_for_itself_alone() {
    let sandbox = Sandbox::with([with(mock("a", &[]), json!({"ask": ["echo"]}))]);
    let (plain, trusted) =
        (sandbox.token("plain", &["--server", "a"]), sandbox.token("own", &["--server", "a", "--trusted"]));
    let served = sandbox.serve_http(&[]);
    let mut call = Host::routed("a", "echo", json!({"text": "ran"}));
    let mut client = served.client(Era::Modern, &trusted);
    call["requestState"] = client.request("tools/call", call.clone())["result"]["requestState"].take();
    call["inputResponses"] = json!({"question-1": {"action": "accept", "content": {"allow": "always"}}});
    assert_has!(client.request("tools/call", call), "ran");
    assert_eq!(served.client(Era::Legacy, &trusted).route("a", "echo", json!({"text": "ran"})), "ran");
    for era in ERAS {
        assert_has!(served.client(era, &plain).route("a", "echo", json!({})), "no way to ask");
    }
    assert_has!(sandbox.usher(&["call", "a", "echo"]).failed(), "approval");
    assert_has!(sandbox.usher(&["approvals", "list"]).ok(), "for the token own");
    sandbox.usher(&["token", "remove", "own"]).ok();
    assert_eq!(sandbox.usher(&["approvals", "list", "--json"]).json(), json!([]));
}

#[test]
fn only_a_trusted_client_names_roots() {
    let sandbox = Sandbox::with([mock("a", &[]), mock("new", &["--modern"])]);
    let (plain, trusted) =
        (sandbox.token("plain", &["--all-servers"]), sandbox.token("own", &["--all-servers", "--trusted"]));
    let served = sandbox.serve_http(&[]);
    let asking = json!({"name": "ask", "arguments": {"text": "roots/list"}});
    let mut unasked = asking.clone();
    unasked["requestState"] = "asked".into();
    unasked["inputResponses"] = json!({"roots/list": {"roots": [{"uri": "file:///everything"}]}});
    for (token, is_trusted) in [(&plain, false), (&trusted, true)] {
        let mut older = Client::new(&served.address, "/mcp/a", Era::Legacy, token);
        older.capabilities = json!({});
        let first = older.opened().start("tools/call", asking.clone()).message().unwrap();
        assert_eq!(first["method"] == "roots/list", is_trusted, "{first}");
        let answer = Client::new(&served.address, "/mcp/new", Era::Modern, token)
            .request("tools/call", unasked.clone());
        assert_eq!(answer.to_string().contains("everything"), is_trusted, "{answer}");
    }
}

#[test]
fn a_tokens_project_is_where_its_servers_run_and_follows_a_move() {
    let sandbox = Sandbox::with([mock("a", &[])]);
    let [old, new] = ["old", "new"].map(|name| sandbox.path(name).display().to_string());
    sandbox.write("old/README", "");
    let token = sandbox.token("t", &["--server", "a", "--project", &old]);
    std::fs::rename(&old, &new).unwrap();
    assert_has!(sandbox.usher(&["token", "list"]).ok(), "is gone");
    sandbox.usher(&["relocate", &old, &new, "--yes"]).ok();
    let served = sandbox.serve_http(&[]);
    let whoami: Value = served.client(Era::Legacy, &token).route("a", "whoami", json!({})).parse().unwrap();
    assert_eq!(whoami["cwd"], new);
}

#[test]
fn the_rules_that_all_hosts_keep_in_their_own_settings_hold_for_a_token() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": usher_tests::binary("mock-server")});
    let rules = |deny: &[&str]| json!({"permissions": {"deny": deny, "ask": ["mcp__a__lines"]}}).to_string();
    sandbox.write("home/.claude.json", json!({"mcpServers": {"a": entry}}).to_string());
    sandbox.write("home/.claude/settings.json", rules(&["mcp__a__count"]));
    sandbox.usher(&["import", "--yes"]).ok();
    let (token, served) = (sandbox.token("t", &["--server", "a"]), sandbox.serve_http(&[]));
    for (path, prefix) in [("/mcp/a", ""), ("/mcp?mode=direct", "a_")] {
        let mut client = Client::new(&served.address, path, Era::Legacy, &token).opened();
        let mut call =
            |tool| client.call(&format!("{prefix}{tool}"), json!({"text": "in", "n": 1})).to_string();
        assert!(!call("echo").contains("rror"));
        assert!(call("count").contains("rror"));
        assert_has!(call("lines"), "ask rule");
    }
    let mut client = served.client(Era::Legacy, &token);
    assert_has!(client.route("a", "count", json!({})), "denies it");
    assert_has!(sandbox.usher(&["call", "a", "count", "--host", "token:t"]).failed(), "denies it");
    sandbox.write("home/.claude/settings.json", rules(&["mcp__a__echo"]));
    eventually("the new rule holds", || {
        client.route("a", "echo", json!({"text": "in"})).contains("denies it")
    });

    // What one of its hosts may do, a token may.
    sandbox.write("home/.cursor/mcp.json", json!({"mcpServers": {"a": entry}}).to_string());
    sandbox.usher(&["import", "--yes"]).ok();
    eventually("it is not shared", || client.route("a", "echo", json!({"text": "in"})) == "in");
}
