//! From the first screen to the last.

use serde_json::json;
use usher_tests::Sandbox;
use usher_tests::desktop::{Desktop, Window};
use usher_tests::registry::{Registry, Release};

use crate::{CURSOR, TOKEN, click_through, cursor};

const CLAUDE: &str = "home/.claude.json";

#[test]
fn hosts_get_their_files_back_after_their_server_was_locked_confined_and_updated() {
    let mut sandbox = Sandbox::new();
    let registry = Registry::start(&mut sandbox);
    let _desktop = Desktop::start(&mut sandbox);
    let demo = json!({"command": "npx", "args": ["-y", "demo"], "env": {"DEMO_TOKEN": TOKEN}});
    let original = format!("{:#}", json!({"mcpServers": {"demo": demo}}));
    sandbox.write(CURSOR, &original);
    sandbox.write(CLAUDE, &original);
    let window = Window::launch(&sandbox);

    window.shows("Found on this computer");
    let number_of = |selector: &str| {
        window.script("return document.querySelectorAll(arguments[0]).length", json!([selector])).unwrap()
    };
    assert_eq!([number_of("nav button"), number_of("button.primary")], [8, 1]);
    registry.state().is_down = true;
    click_through(&window, &["Import from 2 hosts", "Import 1 server"]);
    window.shows("Nothing has been changed yet");
    registry.state().is_down = false;
    window.click("Try again");
    window.shows("Imported 1 server, and locked the packages of 1.");
    click_through(&window, &["Done", "Servers", "demo", "Confine", "Save"]);
    window.shows("Take off");
    registry.publish(Release::new("demo", "1.1.0"));
    window.click("Check for updates");
    window.shows("demo is locked at 1.1.0");
    assert_eq!(cursor(&sandbox).text("demo", "version", json!({})), "1.1.0 with 1.0.0");

    click_through(&window, &["Settings", "Restore everything", "Restore"]);
    window.shows("The settings are restored");
    assert_eq!([sandbox.read(CURSOR), sandbox.read(CLAUDE)], [original.as_str(); 2]);
}
