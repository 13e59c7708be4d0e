//! Upgrading and uninstalling under hosts that are running.
// The older version is a patched binary, whose signature macOS would refuse.
#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use usher_catalog::release::VERSION;
use usher_tests::mocks::{pid_of, with};
use usher_tests::processes::{Signal, is_alive, signal};
use usher_tests::{Era, Host, Run, Sandbox, assert_has, binary, eventually, is_error, mock};

const INSTALLED: &str = "home/.cargo/bin/usher";

fn older_version() -> String {
    VERSION.replace(|c: char| c.is_ascii_digit(), "0")
}

/// Puts `usher` at `path` as installers do, by rename. Another process writes it, since a program cannot
/// be run while any child of this one has it open.
fn install(sandbox: &Sandbox, path: &str, version: &str) -> PathBuf {
    let script = r#"sed "s/$1/$2/g" "$3" > next && install -D next "$4.next" && mv "$4.next" "$4""#;
    let mut shell = sandbox.command("sh");
    shell.args(["-c", script, "sh", &VERSION.replace('.', r"\."), version]);
    Run::of(shell.arg(binary("usher")).arg(sandbox.path(path))).ok();
    sandbox.path(path)
}

fn run(sandbox: &Sandbox, program: &Path, args: &[&str]) -> Run {
    Run::of(sandbox.command(program).args(args))
}

/// A session as Cursor starts it, and the version that its relay gives.
fn session(sandbox: &Sandbox) -> (Host, String) {
    let config: Value = sandbox.read("home/.cursor/mcp.json").parse().unwrap();
    let entry = &config["mcpServers"]["usher"];
    let mut command = sandbox.command(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str));
    let mut host = Host::spawn(&mut command, Era::Legacy);
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let version = host.result("initialize", hello)["serverInfo"]["version"].as_str().unwrap().to_owned();
    host.notify("notifications/initialized", json!({}));
    (host, version)
}

fn hub(sandbox: &Sandbox) -> u32 {
    sandbox.read("usher/hub.json").parse::<Value>().unwrap()["pid"].as_u64().unwrap() as u32
}

fn stop_hub(sandbox: &Sandbox) {
    let pid = hub(sandbox);
    signal(pid, Signal::Term);
    eventually("the hub is gone", || !is_alive(pid));
}

/// A call that a relay reads together with its hub's end has an unknown outcome, so let it see the end first.
fn shared_pid_after_a_hub_left(host: &mut Host) -> u32 {
    for _ in 0..2 {
        host.result("ping", json!({}));
    }
    pid_of(host, "shared")
}

#[test]
fn an_upgrade_loses_no_call_and_reaches_the_next_session() {
    let shared = with(mock("shared", &[]), json!({"sharing": "machine"}));
    let sandbox = Sandbox::with([mock("own", &[]), shared]);
    let usher = install(&sandbox, INSTALLED, &older_version());
    run(&sandbox, &usher, &["index"]).ok();
    run(&sandbox, &usher, &["connect", "cursor", "--mode", "meta", "--yes"]).ok();
    let wait = |server| Host::routed(server, "wait", json!({"text": sandbox.path("go")}));
    let mut old = [(); 2].map(|()| {
        let (mut host, version) = session(&sandbox);
        assert_eq!(version, older_version());
        let calls = ["own", "shared"].map(|server| host.send("tools/call", wait(server)));
        (host, calls)
    });
    let began = || ["own", "shared"].map(|server| sandbox.events(server, "wait").len());
    eventually("the calls are in flight", || began() == [2, 2]);
    let old_hub = hub(&sandbox);

    install(&sandbox, INSTALLED, VERSION);
    let (mut new, version) = session(&sandbox);
    assert_eq!(version, VERSION);
    let process = pid_of(&mut new, "shared");
    assert!(hub(&sandbox) != old_hub && is_alive(old_hub));

    sandbox.write("go", "");
    for (host, calls) in &mut old {
        for answer in calls.map(|call| host.wait(call)) {
            assert!(!is_error(&answer), "{answer}");
        }
    }
    assert_eq!(began(), [2, 2]);
    eventually("the old hub has left", || !is_alive(old_hub));
    old.iter_mut().for_each(|(host, _)| assert_eq!(shared_pid_after_a_hub_left(host), process));

    // A relay whose own file has been replaced can still start a hub.
    stop_hub(&sandbox);
    let [first, second] = old.each_mut().map(|(host, _)| shared_pid_after_a_hub_left(host));
    stop_hub(&sandbox);
    assert_eq!(first, second);
}

#[test]
fn hosts_outlive_an_older_copy_a_broken_upgrade_and_an_uninstall() {
    let sandbox = Sandbox::new();
    let original = json!({"mcpServers": {"notes": {"command": binary("mock-server")}}}).to_string();
    let config = sandbox.write("home/.cursor/mcp.json", &original);
    let usher = install(&sandbox, INSTALLED, VERSION);
    run(&sandbox, &usher, &["import", "--mode", "meta", "--yes"]).ok();
    let works = || {
        let (mut host, version) = session(&sandbox);
        assert_eq!(version, VERSION);
        assert_eq!(host.text("notes", "echo", json!({"text": "hi"})), "hi");
    };

    run(&sandbox, &install(&sandbox, "home/old/usher", &older_version()), &["status"]).ok();
    eventually("its hub has left", || !sandbox.path("usher/hub.json").exists());
    works();
    sandbox.write(INSTALLED, "half a download");
    works();
    std::fs::remove_file(usher).unwrap();
    works();

    assert_eq!(std::fs::read_dir(sandbox.path("usher/bin")).unwrap().count(), 1);
    sandbox.write(sandbox.catalog(), "{ capabilities: [");
    let restore = || run(&sandbox, &sandbox.path("usher/bin/usher"), &["restore", "--all-projects", "--yes"]);
    assert_has!(restore().ok(), "stay in the catalog");
    assert_eq!(sandbox.read(config), original);
    assert_has!(restore().ok(), "nothing to restore");
}

#[test]
fn a_folder_that_others_may_write_in_is_not_followed() {
    let sandbox = Sandbox::new();
    run(
        &sandbox,
        &install(&sandbox, "tmp/usher", &older_version()),
        &["connect", "cursor", "--mode", "meta", "--yes"],
    )
    .ok();
    install(&sandbox, "tmp/usher", VERSION);
    assert_eq!(session(&sandbox).1, older_version());
}

#[test]
fn the_copy_goes_back_to_an_older_version_only_once_it_is_deleted() {
    let (sandbox, connect) = (Sandbox::new(), ["connect", "cursor", "--mode", "meta", "--yes"]);
    run(&sandbox, &install(&sandbox, INSTALLED, VERSION), &connect).ok();
    let older = install(&sandbox, INSTALLED, &older_version());
    assert_eq!(session(&sandbox).1, VERSION);
    run(&sandbox, &older, &["connect", "zed", "--yes"]).ok();
    assert_eq!(session(&sandbox).1, VERSION);
    std::fs::remove_dir_all(sandbox.path("usher/bin")).unwrap();
    run(&sandbox, &older, &connect).ok();
    assert_eq!(session(&sandbox).1, older_version());
}

#[test]
fn upgrades_are_still_followed_in_a_moved_home() {
    let mut sandbox = Sandbox::new();
    sandbox.env.remove("USHER_HOME");
    run(&sandbox, &install(&sandbox, INSTALLED, &older_version()), &["connect", "cursor", "--yes"]).ok();
    std::fs::rename(sandbox.home(), sandbox.path("moved")).unwrap();
    sandbox.set_env("HOME", sandbox.path("moved"));
    let copy = sandbox.path("moved/.usher/bin/usher");
    run(&sandbox, &copy, &["list"]).ok();
    install(&sandbox, "moved/.cargo/bin/usher", VERSION);
    run(&sandbox, &copy, &["serve"]).ok();
    assert_has!(run(&sandbox, &copy, &["--version"]).ok(), VERSION);
}
