use serde_json::json;
use usher_tests::registry::{Registry, Release};
use usher_tests::{Sandbox, assert_has, processes};

use crate::{LOCK, attempts, demo, for_each_launcher, forget_installs, locked, running, status, unlocked};

for_each_launcher! {
    an_import_locks_what_the_launcher_had_and_nothing_later_changes_it,
    an_add_takes_no_young_dependency,
    a_wrong_hash_is_refused,
}

fn an_import_locks_what_the_launcher_had_and_nothing_later_changes_it(launcher: &str) {
    let (sandbox, registry) = unlocked(launcher);
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
    std::fs::remove_dir_all(sandbox.usher_home()).unwrap();
    registry.publish(Release { is_broken: true, ..Release::new("part", "2.0.0") });

    let mut entry = demo(launcher);
    entry.as_object_mut().unwrap().remove("name");
    entry["args"].as_array_mut().unwrap().extend([json!("--zone"), json!("New York")]);
    let written = json!({"mcpServers": {"demo": entry}}).to_string();
    let file = sandbox.write("home/.cursor/mcp.json", &written);
    let import = sandbox.usher(&["import", "--yes", "--mode", "meta"]);
    assert_has!(import.stderr, "Installing the packages of demo", "demo is locked at 1.0.0, with 2 packages");
    assert_has!(sandbox.read(sandbox.catalog()), launcher);
    assert!(!["127.0.0.1", "hunter2", "http"].iter().any(|private| sandbox.read(LOCK).contains(private)));

    registry.state().requests.clear();
    let mut host = sandbox.serve();
    assert_eq!(host.text("demo", "version", json!({})), "1.0.0 with 1.0.0 --zone New York");
    assert_eq!(registry.state().requests, [""; 0]);
    // The server, and the guard that ends it with the relay. Windows' Python starts through two more.
    assert!(processes::descendants(host.pid()).len() <= 2 || cfg!(windows));

    forget_installs(&sandbox);
    assert_has!(running(&sandbox), "1.0.0 with 1.0.0");
    sandbox.usher(&["restore", "--yes"]).ok();
    assert_eq!(sandbox.read(file), written);
}

fn an_add_takes_no_young_dependency(launcher: &str) {
    let mut sandbox = Sandbox::new();
    let registry = Registry::start(&mut sandbox);
    registry.publish(Release { hours_old: Some(1), ..Release::new("part", "1.1.0") });
    sandbox.usher(&["add", "quiet", "--yes", "--no-verify", "--", launcher, "demo@1.0.0"]).ok();
    assert!(registry.state().requests.is_empty() && attempts(&sandbox).is_empty());
    assert_has!(sandbox.usher(&["list"]).ok(), "Not locked: quiet.");

    assert_has!(
        sandbox.usher(&["add", "old", "--yes", "--", launcher, "demo"]).ok(),
        "old is locked at 1.0.0"
    );
    registry.state().is_down = true;
    sandbox.usher(&["rename", "old", "demo", "--yes"]).ok();
    sandbox.usher(&["remove", "demo", "--yes"]).ok();
    sandbox.usher(&["undo", "--yes"]).ok();
    std::fs::rename(sandbox.usher_home(), sandbox.path("moved")).unwrap();
    sandbox.set_env("USHER_HOME", sandbox.path("moved"));
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
}

fn a_wrong_hash_is_refused(launcher: &str) {
    let (sandbox, registry) = locked(launcher);
    registry.publish(Release { is_broken: true, ..Release::new("part", "1.0.0") });
    forget_installs(&sandbox);
    let refusal = sandbox.serve().refusal("demo", "version", json!({}));
    let cause = if launcher == "npx" { "EINTEGRITY" } else { "Hash mismatch" };
    assert_has!(refusal, "could not install its locked packages", cause, "run `usher lock demo`");
    assert_eq!(attempts(&sandbox), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_server_that_needs_its_launcher_keeps_it_and_the_reason_is_shown() {
    let (sandbox, registry) = unlocked("npx");
    let needs_npx =
        "if (!process.env.npm_command) throw new Error('run me with npx'); module.exports = 'npx';";
    registry.publish(Release {
        manifest: json!({"answer": "./picky.js"}),
        files: vec![("picky.js", needs_npx.into())],
        ..Release::new("demo", "1.0.0")
    });
    assert_has!(sandbox.usher(&["lock"]).failed(), "demo is not locked, because without its launcher it");
    assert_has!(sandbox.usher(&["list"]).ok(), "demo is not locked, because", "run me with npx");
    assert_eq!(running(&sandbox), "1.0.0 with npx");
}

#[test]
fn a_projects_own_copy_is_never_replaced() {
    let (sandbox, registry) = locked("npx");
    registry.publish(Release::new("demo", "1.1.0"));
    sandbox.write("project/package.json", "{}");
    usher_tests::Run::of(
        sandbox.command(if cfg!(windows) { "npm.cmd" } else { "npm" }).args(["install", "demo"]),
    )
    .ok();
    assert_eq!(running(&sandbox), "1.1.0 with 1.0.0");

    assert_has!(sandbox.usher(&["lock", "--remove", "demo"]).ok(), "no longer locked");
    assert_has!(sandbox.usher(&["lock"]).ok(), "nothing to lock");
    assert_has!(sandbox.usher(&["lock", "demo"]).failed(), "its launcher runs the copy in", "node_modules");
    sandbox.usher(&["undo", "--yes"]).ok();
    assert_eq!(status(&sandbox)["version"], "1.0.0");
}

#[test]
fn a_launch_that_cannot_be_locked_says_why_and_installs_nothing() {
    let mut pipx = json!({"name": "private", "command": "pipx", "args": ["run", "demo"]});
    pipx["env"] = json!({"PIP_CONFIG_FILE": "${HOME}/pip.conf"});
    let sandbox = Sandbox::with([json!({"name": "local", "command": "npx", "args": ["./server"]}), pipx]);
    sandbox.write("home/pip.conf", "[global]\nindex-url = https://corp.example/simple\n");
    assert_has!(
        sandbox.usher(&["lock", "local"]).failed(),
        "local is not locked, because its package is a path"
    );
    assert_has!(sandbox.usher(&["lock"]).failed(), "pip.conf chooses a registry, and uv does not read that");
    assert_has!(sandbox.usher(&["update", "private"]).failed(), "private is not locked. `usher lock`");
    assert!(!sandbox.path(LOCK).exists() && attempts(&sandbox).is_empty());
}

#[test]
fn a_damaged_lock_stops_its_servers_and_is_left_alone() {
    let sandbox = Sandbox::with([demo("npx"), usher_tests::mock("other", &[])]);
    sandbox.write(LOCK, "<<<<<<< HEAD\n");
    let mut host = sandbox.serve();
    assert_has!(host.refusal("demo", "version", json!({})), "orchestrator.config.lock.json is damaged");
    host.text("other", "echo", json!({}));
    assert_has!(sandbox.usher(&["lock"]).failed(), "is damaged");
    assert_has!(sandbox.usher(&["doctor", "--no-start"]).failed(), "is damaged");
    assert_has!(sandbox.usher_with_input(&["export", "all.age"], "a passphrase").failed(), "is damaged");
    assert_eq!(sandbox.read(LOCK), "<<<<<<< HEAD\n");
}

#[test]
fn an_edit_that_names_other_packages_locks_those() {
    let (sandbox, registry) = locked("npx");
    registry.publish(Release::new("demo", "1.1.0"));
    let edit = |words: &[&str]| sandbox.usher(&[&["edit", "demo", "--yes"], words].concat()).ok();
    assert_has!(edit(&["--name", "demo", "--", "npx", "-y", "demo@1.1.0"]), "demo is locked at 1.1.0");
    registry.state().requests.clear();
    assert_eq!(running(&sandbox), "1.1.0 with 1.0.0");
    edit(&["--summary", "Shows its version."]);
    edit(&["--no-verify", "--", "npx", "-y", "demo@1.0.0"]);
    assert_eq!(registry.state().requests, [""; 0]);

    edit(&["--", "npx", "-y", "demo"]);
    sandbox.usher(&["lock", "--remove", "demo"]).ok();
    edit(&["--", "npx", "-y", "demo@latest"]);
    assert_eq!(status(&sandbox)["version"], json!(null));
}

#[test]
fn a_server_that_is_known_to_save_inside_its_package_is_not_locked() {
    let sandbox = Sandbox::new();
    let memory = json!({"name": "memory", "command": "npx", "args": ["@modelcontextprotocol/server-memory"]});
    sandbox.set_servers([memory]);
    assert_has!(sandbox.usher(&["lock"]).failed(), "Set MEMORY_FILE_PATH");
}

#[test]
fn a_dependency_that_needs_this_very_patch_of_python_is_locked() {
    let (sandbox, registry) = unlocked("uvx");
    let ask = ["python", "-c", "import platform; print('>=' + platform.python_version(), end='')"];
    let requires_python = Some(usher_tests::Run::of(sandbox.command("uvx").args(ask)).ok());
    registry.publish(Release { requires_python, ..Release::new("part", "1.1.0") });
    assert_eq!(running(&sandbox), "1.0.0 with 1.1.0");
    sandbox.usher(&["lock"]).ok();
    assert_eq!(running(&sandbox), "1.0.0 with 1.1.0");
}

#[test]
fn a_damaged_install_is_mended_by_a_lock_and_then_no_longer_reported() {
    let (sandbox, _registry) = locked("npx");
    let damage =
        || attempts(&sandbox).iter().for_each(|it| _ = std::fs::remove_dir_all(it.join("node_modules/part")));
    damage();
    assert_has!(sandbox.usher(&["doctor"]).failed(), "`usher lock demo --reinstall`");
    sandbox.usher(&["lock"]).ok();
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");

    damage();
    sandbox.usher(&["index"]).failed();
    forget_installs(&sandbox);
    sandbox.usher(&["call", "demo", "version"]).ok();
    assert_has!(sandbox.usher(&["doctor", "--no-start"]).ok(), "Found 0 problems");
}
