//! What the window points out in hosts' files, and the questions of an import.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};
use usher_tests::desktop::{Desktop, Window};
use usher_tests::{Sandbox, assert_has, binary, eventually};

const VS_CODE: &str = "home/.config/Code/User/mcp.json";

#[test]
fn a_new_server_is_noticed_in_any_view_and_its_input_is_asked_for() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let command = binary("mock-server");
    sandbox.write(VS_CODE, json!({"servers": {"notes": {"command": command}}}).to_string());
    sandbox.usher(&["import", "--yes"]).ok();
    let window = Window::launch(&sandbox);
    window.click("Secrets");
    let add = |name: &str, env: Value| {
        let mut file: Value = sandbox.read(VS_CODE).parse().unwrap();
        file["inputs"] = json!([{"id": "pager-key", "description": "Pager key", "password": true}]);
        file["servers"][name] = json!({"command": command, "env": env});
        sandbox.write(VS_CODE, file.to_string());
        window.script("dispatchEvent(new Event('focus'))", json!([])).unwrap();
        window.shows(&format!("not in Usher yet: {name}."));
    };
    add("pager", json!({"KEY": "${input:pager-key}"}));
    window.click("Review and import");
    window.type_into("Pager key", "sesame");
    window.click("Import 1 server");
    window.click("Done");
    assert_has!(sandbox.read(sandbox.catalog()), "${secret:pager-key}");
    assert_has!(sandbox.usher(&["secret", "list"]).ok(), "pager-key", "used by pager");

    add("clock", json!({}));
    window.click("Dismiss");
    eventually("the notice goes", || !window.text().contains("clock"));

    window.click("Hosts");
    window.shows("not found here");
    let others = window.text().lines().find(|line| line.ends_with("not found here")).unwrap().to_owned();
    window.click(&others);
    window.click("Connect LM Studio");
    window.click("pager");
    window.click("Apply");
    window.click("Done");
    let listed = sandbox.usher(&["list", "--host", "lm-studio", "--json"]).ok();
    assert!(listed.contains("notes") && !listed.contains("pager"), "{listed}");
}

#[test]
fn the_first_screen_measures_on_request_and_changes_nothing() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let file = |name: &str| {
        let args = json!(["--events", sandbox.path(format!("home/{name}.events"))]);
        json!({"mcpServers": {name: {"command": binary("mock-server"), "args": args}}}).to_string()
    };
    sandbox.write("home/.claude.json", file("notes"));
    let window = Window::launch(&sandbox);
    window.shows("What your servers cost");
    assert!(sandbox.events("notes", "start").is_empty());
    window.click("Measure");
    window.shows("1 server. It searches tools by itself.");
    window.shows("No saving");
    assert_eq!(sandbox.read("home/.claude.json"), file("notes"));
    assert!(!sandbox.catalog().exists());
}
