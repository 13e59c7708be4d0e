//! The real app, with its real tray menu, hub, keyring and relays.
#![cfg(target_os = "linux")]

use serde_json::json;
use usher_tests::desktop::{self, Desktop, Tray, Window};
use usher_tests::processes::{self, Owned, Signal};
use usher_tests::provider::Provider;
use usher_tests::remote::{Flavor, Remote};
use usher_tests::{Era, Host, Run, Sandbox, assert_has, binary, eventually, http, is_error, mock};

const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";
const CONTROL: char = '\u{e009}';
const ESCAPE: char = '\u{e00c}';

fn echo(host: &mut Host) -> serde_json::Value {
    host.route("notes", "echo", json!({"text": "hi"}))
}

#[test]
fn import_use_pause_and_restore() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let servers = json!({
        "notes": {"command": binary("mock-server"), "env": {"NOTES_TOKEN": TOKEN}},
        "broken": {"command": binary("mock-server"), "args": ["--die", "no licence"]},
    });
    let original = format!("{:#}", json!({"mcpServers": servers}));
    let config = sandbox.write("home/.config/Claude/claude_desktop_config.json", &original);
    let (tray, window) = (Tray::provide(&sandbox), Window::launch(&sandbox));

    window.click("Import from Claude Desktop");
    window.shows("NOTES_TOKEN");
    assert!(!window.text().contains(TOKEN));
    window.click("Import 2 servers");
    window.shows("no licence");
    assert_eq!(sandbox.read(&config), original);
    window.click("Import 1 server");
    window.shows("expect no token saving");
    window.click("Done");
    window.shows("No sessions in the last 30 days");
    assert!(!sandbox.read(&config).contains(TOKEN) && !sandbox.read(sandbox.catalog()).contains(TOKEN));

    let mut host = sandbox.serve_as(Era::Legacy, &["--host", "claude-desktop"]);
    host.tools();
    assert!(!is_error(&echo(&mut host)));
    window.shows("The average of 1 session");
    window.click("Activity");
    window.shows("notes/echo");
    tray.shows("Today: ");

    tray.click("notes (running)");
    eventually("calls are refused", || is_error(&echo(&mut host)));
    window.shows("Refused");
    tray.click("notes (paused)");
    eventually("calls pass again", || !is_error(&echo(&mut host)));

    window.click("Secrets");
    window.shows("your system's keyring");
    window.click("Replace notes-token");
    window.type_into("Value", "a-new-value\n");
    window.shows("Saved notes-token");
    assert_has!(usher_tests::mocks::undisguised(host.text("notes", "whoami", json!({}))), "a-new-value");
    let before = usher_tests::mocks::pid_of(&mut host, "notes");
    tray.click("Reload");
    eventually("the server is restarted", || usher_tests::mocks::pid_of(&mut host, "notes") != before);

    window.click("Hosts");
    window.click("Restore");
    window.shows("get back notes");
    window.click("Restore");
    window.shows("The settings are restored");
    assert_eq!(sandbox.read(&config), original.replace(TOKEN, "a-new-value"));
}

#[test]
fn a_servers_way_is_changed_in_the_preview_and_later() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let servers = json!({"notes": {"command": binary("mock-server")}});
    let config = sandbox.write("home/.claude.json", json!({"mcpServers": servers}).to_string());
    let last_word = || {
        let file: serde_json::Value = sandbox.read(&config).parse().unwrap();
        file["mcpServers"]["notes"]["args"].as_array().unwrap().last().cloned().unwrap()
    };
    let window = Window::launch(&sandbox);
    window.click("Import from Claude Code");
    window.click("Keep its own tools: notes");
    window.shows("you chose that");
    window.click("Import 1 server");
    window.click("Done");
    assert_eq!(last_word(), "claude-code");

    window.click("Hosts");
    window.click("1 server: 1 with own tools");
    window.click("Let Usher choose: notes");
    window.click("Apply");
    window.shows("The settings are saved");
    assert_eq!(last_word(), "auto");
}

#[test]
fn add_try_edit_and_remove_a_server() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    sandbox.write(sandbox.catalog(), "{\n  // my servers\n  capabilities: [],\n}\n");
    let window = Window::launch(&sandbox);

    window.click("Add a server");
    window.click("Paste");
    let program = binary("mock-server").display().to_string();
    window.click("Fill in a form");
    window.type_into("Name", "mock");
    window.type_into("Program", &program);
    window.click("Add variable");
    window.type_into("Name of variable 1", "KEY");
    window.type_into("Value of variable 1", "${secret:key}\n");
    window.click("Set key");
    window.type_into("Value", "open-sesame\n");
    window.shows("mock works");

    let markup = "<img src=x><b>bold</b>";
    window.click("Try echo");
    window.type_into("text optional", &format!("{markup}\n"));
    window.shows(markup);
    window.press(&[ESCAPE]);
    window.click("Deny echo");
    eventually("the tool is denied", || {
        sandbox.usher(&["list", "--json"]).json()[0]["deny"] == json!(["echo"])
    });

    window.click("Edit");
    window.type_into("Name", "ery\n");
    window.shows("mockery works");
    let before = sandbox.read(sandbox.catalog());
    assert_has!(before, "// my servers", "mockery");
    window.click("Remove");
    window.shows("No servers yet");
    window.click("Undo");
    window.click("Search as the agent");
    window.type_into("What the agent wants to do", "whoami\n");
    window.shows("mockery/whoami(");
    window.click("Close");
    assert_eq!(sandbox.read(sandbox.catalog()), before);

    window.click("Add server");
    window.click("Paste");
    window.type_into("Any host's snippet, a command line or a URL", &format!("TOKEN={TOKEN} '{program}'"));
    window.click("Add");
    window.shows("All servers");
    assert_has!(sandbox.read(sandbox.catalog()), "${secret:mock-token}");

    window.click("Servers");
    sandbox.write(sandbox.catalog(), before.replace("mockery", "by-hand"));
    window.shows("by-hand");
    sandbox.write(sandbox.catalog(), "{ capabilities: [");
    window.shows("the last good version stays in force");

    window.press(&[CONTROL, '5']);
    window.shows("No activity yet");
    window.click("Settings");
    window.click("Start at login");
    eventually("it starts at login", || {
        sandbox.read("home/.config/autostart/Usher.desktop").contains("--hidden")
    });
    // The window can use no part of Tauri itself.
    let denied =
        window.script("return __TAURI_INTERNALS__.invoke('plugin:app|version').catch(String)", json!([]));
    assert_has!(denied.unwrap(), "not allowed");
}

/// Opens the sign-in page that the window offers, as a browser would.
fn finish_sign_in(window: &Window) {
    window.shows("copy this address");
    let page = window.script("return document.querySelector('input[readonly]').value", json!([])).unwrap();
    http::browse(page.as_str().unwrap());
}

#[test]
fn sign_in_change_mode_and_accept_a_held_server() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    sandbox.set_env("BROWSER", "true");
    let provider = Provider::start();
    let remote =
        Remote::with_hook(Flavor::Json, move |request, reply| provider.guard(request, reply, "read"));
    let config = json!({"mcpServers": {"far": {"url": remote.entry("far")["url"]}}});
    let config = sandbox.write("home/.cursor/mcp.json", config.to_string());
    let window = Window::launch(&sandbox);

    window.click("Import from Cursor");
    window.click("Import 1 server");
    window.click("Sign in");
    finish_sign_in(&window);
    window.click("Import 1 server");
    window.click("Done");

    window.click("Servers");
    window.click("far");
    window.click("Sign out");
    window.shows("Signed out");
    window.click("Test");
    window.shows("It needs a sign-in");
    assert!(!window.text().contains("Ask the user"));
    window.click("Sign in");
    finish_sign_in(&window);
    window.shows("Asleep");

    let project =
        sandbox.write("project/team.json", json!({"capabilities": [mock("notes", &[])]}).to_string());
    let mut host = sandbox.serve_as(Era::Legacy, &["--project-config", &project.to_string_lossy()]);
    assert!(is_error(&echo(&mut host)));
    window.click("Hosts");
    window.click("Accept notes");
    eventually("it may run", || !is_error(&echo(&mut host)));

    for mode in ["direct", "meta"] {
        window.choose("How Cursor is shown tools", mode);
        window.click("Apply");
        window.click("Done");
        assert_eq!(sandbox.read(&config).contains("direct"), mode == "direct");
    }
}

#[test]
fn closing_the_window_ends_its_sign_in() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let _tray = Tray::provide(&sandbox);
    sandbox.set_env("BROWSER", "true");
    let provider = Provider::start();
    let remote =
        Remote::with_hook(Flavor::Json, move |request, reply| provider.guard(request, reply, "read"));
    let free_port =
        |port| std::net::TcpListener::bind(("127.0.0.1", port)).and_then(|free| free.local_addr());
    let port = free_port(0).unwrap().port();
    sandbox.set_servers([json!({"name": "far", "url": remote.url, "oauth": {"callbackPort": port}})]);
    let window = Window::launch(&sandbox);
    for button in ["Servers", "far", "Sign in"] {
        window.click(button);
    }
    window.shows("copy this address");
    let hub = desktop::hub_pid(desktop::app_pid(&sandbox)).unwrap();
    assert!(free_port(port).is_err());
    desktop::close_window(&sandbox);
    eventually("the callback's port is free", || free_port(port).is_ok());
    assert!(processes::is_alive(hub));
}

#[test]
fn one_action_restores_every_host_and_project_past_a_broken_catalog() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let original = json!({"mcpServers": {"notes": {"command": binary("mock-server")}}}).to_string();
    let files = ["project/.mcp.json", "home/.cursor/mcp.json", "home/.gemini/settings.json"];
    sandbox.write(files[0], &original);
    sandbox.usher(&["init", "--yes"]).ok();
    files[1..].iter().for_each(|file| drop(sandbox.write(file, &original)));
    sandbox.usher(&["import", "--yes"]).ok();
    assert!(files.iter().all(|file| sandbox.read(file) != original));
    sandbox.write(sandbox.catalog(), "{ capabilities: [");

    let window = Window::launch(&sandbox);
    window.click("Settings");
    window.click("Restore everything");
    window.click("Restore");
    window.shows("The settings are restored");
    assert_eq!(files.map(|file| sandbox.read(file)), [original.as_str(); 3]);
}

#[test]
fn killing_the_hub_or_the_app_harms_no_call() {
    let mut sandbox = Sandbox::with([mock("notes", &[])]);
    let _desktop = Desktop::start(&mut sandbox);
    let window = Window::launch(&sandbox);
    let mut host = sandbox.serve();
    let call = host.send("tools/call", Host::routed("notes", "wait", json!({"text": sandbox.path("go")})));
    window.click("Activity");
    window.shows("Under way: notes (1)");

    let app = desktop::app_pid(&sandbox);
    let hub = desktop::hub_pid(app).unwrap();
    processes::signal(hub, Signal::Kill);
    eventually("there is a new hub", || desktop::hub_pid(app).is_some_and(|new| new != hub));
    assert!(!is_error(&echo(&mut host)));
    window.shows("notes/echo");

    let hub = desktop::hub_pid(app).unwrap();
    processes::signal(app, Signal::Kill);
    eventually("the hub has left too", || !processes::is_alive(hub));
    sandbox.write("go", "");
    assert!(!is_error(&host.wait(call)));
    assert_eq!(sandbox.events("notes", "wait").len(), 1);
}

#[test]
fn closing_the_window_leaves_the_tray_if_there_is_one() {
    let mut sandbox = Sandbox::with([mock("notes", &[])]);
    let _desktop = Desktop::start(&mut sandbox);
    let tray = Tray::provide(&sandbox);
    let mut app = Owned::spawn(&mut sandbox.command(binary("usher-app")));
    let pid = app.0.id();
    let has_webview =
        || processes::descendants(pid).into_iter().any(|pid| desktop::name_of(pid).starts_with("WebKitWeb"));
    eventually("the window opens", || desktop::has_window(&sandbox) && has_webview());
    desktop::close_window(&sandbox);
    eventually("the webview is gone", || !has_webview());
    tray.click("Pause all");
    tray.shows("notes (paused)");

    Run::of(&mut sandbox.command(binary("usher-app"))).ok();
    eventually("a second launch opens the first one's window", || {
        desktop::has_window(&sandbox) && has_webview()
    });
    drop(tray);
    desktop::close_window(&sandbox);
    eventually("the app has quit", || app.0.try_wait().unwrap().is_some());
}
