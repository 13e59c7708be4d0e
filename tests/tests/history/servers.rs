use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::provider::Provider;
use usher_tests::remote::{Flavor, Remote};
use usher_tests::{Sandbox, assert_has, mock};

use crate::{TOKEN, change, rows, set_secret};

fn with_secret() -> Sandbox {
    let fields = json!({"env": {"API_TOKEN": "${secret:gh-token}"}, "deny": ["crash"]});
    let sandbox = Sandbox::with([with(mock("gh", &[]), fields), mock("other", &[])]);
    set_secret(&sandbox, "gh-token", TOKEN);
    sandbox
}

#[test]
fn a_removed_server_comes_back_whole_after_other_changes() {
    let sandbox = with_secret();
    sandbox.usher(&["pause", "gh"]).ok();
    let removal = change(&sandbox, &["remove", "gh"]);
    assert!(sandbox.files_holding(TOKEN).is_empty());
    assert_has!(sandbox.usher(&["history"]).ok(), "Remove gh", "Delete the secret gh-token");
    change(&sandbox, &["rename", "other", "renamed"]);

    assert_has!(sandbox.usher(&["undo", &removal, "--dry-run"]).ok(), "Add gh", "Store the secret gh-token");
    assert!(!sandbox.read(sandbox.catalog()).contains("gh-token"));
    change(&sandbox, &["undo", &removal]);
    assert_has!(sandbox.serve().refusal("gh", "echo", json!({})), "is paused");
    sandbox.usher(&["resume", "gh"]).ok();
    let mut host = sandbox.serve();
    assert_has!(usher_tests::mocks::undisguised(host.text("gh", "whoami", json!({}))), TOKEN);
    host.refusal("gh", "crash", json!({}));
    host.text("renamed", "echo", json!({}));
    assert_has!(sandbox.usher(&["undo", &removal, "--yes"]).failed(), "undone already");
}

#[test]
fn undoing_again_goes_further_back_and_an_undo_can_be_undone() {
    let sandbox = with_secret();
    let written = sandbox.read(sandbox.catalog());
    change(&sandbox, &["rename", "gh", "github"]);
    set_secret(&sandbox, "gh-token", "a-mistaken-value");
    change(&sandbox, &["undo"]);
    assert_has!(usher_tests::mocks::undisguised(sandbox.serve().text("github", "whoami", json!({}))), TOKEN);
    let undo = change(&sandbox, &["undo"]);
    assert_eq!(sandbox.read(sandbox.catalog()), written);
    change(&sandbox, &["undo", &undo]);
    sandbox.serve().text("github", "echo", json!({}));
    let undone: Vec<_> = rows(&sandbox).iter().map(|row| row["isUndone"] == true).collect();
    assert_eq!(undone, [false, true, false, true, false, false]);
}

#[test]
fn an_undo_that_cannot_be_whole_changes_nothing() {
    let sandbox = with_secret();
    let removal = change(&sandbox, &["remove", "gh"]);
    change(&sandbox, &["rename", "other", "gh"]);
    assert_has!(sandbox.usher(&["undo", &removal, "--yes"]).failed(), "another server is named \"gh\"");
    assert!(sandbox.files_holding(TOKEN).is_empty());
    assert_has!(sandbox.usher(&["undo", "99", "--yes"]).failed(), "no change 99");
}

#[test]
fn a_cleared_history_has_nothing_to_undo() {
    let sandbox = with_secret();
    change(&sandbox, &["remove", "gh"]);
    assert_has!(sandbox.usher(&["history", "--clear"]).failed(), "--yes");
    assert_has!(sandbox.usher(&["history", "--clear", "--yes"]).ok(), "Forgot 2 changes");
    assert_has!(sandbox.usher(&["undo", "--yes"]).failed(), "no change to undo");
}

#[test]
fn a_sign_in_follows_a_rename_and_comes_back_with_its_server() {
    let provider = Provider::start();
    let remote =
        Remote::with_hook(Flavor::Json, move |request, reply| provider.guard(request, reply, "read"));
    let sandbox = Sandbox::with([remote.entry("far")]);
    sandbox.login("far").ok();
    change(&sandbox, &["rename", "far", "near"]);
    assert_eq!(sandbox.serve().text("near", "echo", json!({})), "done");
    sandbox.write(sandbox.catalog(), sandbox.read(sandbox.catalog()).replace("\"near\"", "\"by-hand\""));
    assert_eq!(sandbox.serve().text("by-hand", "echo", json!({})), "done");
    change(&sandbox, &["remove", "by-hand"]);
    assert!(sandbox.files_holding("-token-").is_empty());
    change(&sandbox, &["undo"]);
    assert_eq!(sandbox.serve().text("by-hand", "echo", json!({})), "done");
}

#[test]
#[cfg(target_os = "linux")]
fn with_a_real_keyring_no_file_holds_the_key_or_a_secret() {
    let fields = json!({"env": {"API_TOKEN": "${secret:gh-token}"}});
    let mut sandbox = Sandbox::with([with(mock("gh", &[]), fields)]);
    let _keyring = usher_tests::keyring::Keyring::start(&mut sandbox);
    set_secret(&sandbox, "gh-token", TOKEN);
    change(&sandbox, &["remove", "gh"]);
    change(&sandbox, &["undo"]);
    assert_has!(usher_tests::mocks::undisguised(sandbox.serve().text("gh", "whoami", json!({}))), TOKEN);
    assert!(sandbox.files_holding(TOKEN).is_empty() && sandbox.files_holding("AGE-SECRET-KEY").is_empty());
}

#[test]
fn a_removed_servers_entry_does_not_pass_to_one_that_had_its_name() {
    const FILE: &str = "home/.cursor/mcp.json";
    let (sandbox, program) = (Sandbox::new(), usher_tests::binary("mock-server").display().to_string());
    sandbox.write(FILE, "{}");
    change(&sandbox, &["connect", "cursor"]);
    sandbox.usher(&["add", "time", "--yes", "--host", "codex", "--", &program]).ok();
    change(&sandbox, &["rename", "time", "clock"]);
    sandbox.usher(&["add", "time", "--yes", "--", &program, "new"]).ok();
    let entry = || sandbox.read(FILE).parse::<serde_json::Value>().unwrap()["mcpServers"]["time"].take();
    let written = entry();
    change(&sandbox, &["remove", "time"]);
    assert!(entry().is_null() && !written.is_null());
    change(&sandbox, &["undo"]);
    assert_eq!(entry(), written);
}
