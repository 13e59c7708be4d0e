use serde_json::json;
use usher_tests::desktop::{Desktop, Window};
use usher_tests::serving::Client;
use usher_tests::{Era, Sandbox, assert_has, eventually, mock};

#[test]
fn the_window_serves_and_makes_changes_and_revokes_a_token() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    sandbox.set_servers([mock("notes", &[]), mock("mail", &[])]);
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    sandbox.write("usher/serving.json", json!({"version": 1, "port": address.port()}).to_string());
    let window = Window::launch(&sandbox);
    window.click("Hosts");
    window.click("Serving");
    window.click("Serve over HTTP");
    window.shows(&format!("http://{address}/mcp"));

    window.click("New token");
    window.type_into("Name", "box");
    window.click("notes");
    window.click("Make token");
    window.shows("cannot show it again");
    let token = window.text().split_whitespace().find(|word| word.starts_with("usher_")).unwrap().to_owned();
    window.click("Done");
    let mut client = Client::new(&address.to_string(), "/mcp", Era::Legacy, &token).opened();
    assert_eq!(client.route("notes", "count", json!({})), "1");
    assert_has!(client.route("mail", "count", json!({})), "no capability");

    window.click("Edit the token box");
    window.click("mail");
    window.click("Save");
    eventually("it reaches mail", || client.route("mail", "count", json!({})) == "1");

    window.click("Revoke the token box");
    window.click("Revoke token");
    eventually("it is refused", || client.again().start("ping", json!({})).status == 401);
}
