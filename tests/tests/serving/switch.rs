//! The app's switch, through the operations that the window calls.

#[path = "../control/app.rs"]
mod app;

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use usher_tests::mocks::with;
use usher_tests::serving::Client;
use usher_tests::{Era, Sandbox, WithHub, assert_has, eventually, mock};

use self::app::App;

#[test]
fn the_app_serves_while_it_runs_and_asks_about_a_tokens_calls() {
    let sandbox = WithHub(Sandbox::with([with(mock("a", &[]), json!({"ask": ["echo"]}))]));
    let mut hub = App::start_hub(&sandbox);
    let app = App::open(&sandbox);
    assert_eq!(app.ask("serving", json!({}))["url"], Value::Null);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, port) = (taken.local_addr().unwrap().to_string(), taken.local_addr().unwrap().port());
    let on = json!({"to": {"isOn": true, "port": port}});
    assert_has!(app.try_ask("setServing", on.clone()).unwrap_err(), "Choose another port");
    assert_eq!(app.ask("serving", json!({}))["isOn"], false);
    drop(taken);
    app.ask("setServing", on);

    let reach = json!({"servers": ["a"], "allServers": false, "skills": false});
    let token = app
        .ask("addToken", json!({"name": "box", "reach": reach, "terms": {"trusted": false, "inUrl": false}}));
    let mut client = Client::new(&address, "/mcp", Era::Legacy, token.as_str().unwrap()).opened();
    let whoami: Value = client.route("a", "whoami", json!({})).parse().unwrap();
    assert_eq!(whoami["cwd"], json!(sandbox.usher_home().join("shared")));
    let asking = std::thread::spawn(move || client.route("a", "echo", json!({"text": "allowed"})));
    let waiting = || app.ask("questions", json!({}))[0].clone();
    eventually("the app is asked", || !waiting().is_null());
    assert_eq!(waiting()["question"]["host"], "token:box");
    app.ask("answerQuestion", json!({"id": waiting()["id"], "choice": "once"}));
    assert_eq!(asking.join().unwrap(), "allowed");

    drop(app);
    eventually("the port is closed", || TcpStream::connect(&address).is_err());
    let app = App::open(&sandbox);
    eventually("it is open again", || TcpStream::connect(&address).is_ok());
    app.ask("setServing", json!({"to": {"isOn": false, "port": port}}));
    assert!(TcpStream::connect(&address).is_err());
    hub.kill().and(hub.wait()).unwrap();
}
