//! History brings back what the keyring had.

use serde_json::json;
use usher_tests::desktop::Window;
use usher_tests::eventually;

use crate::{TOKEN, click_through, cursor, has_token, settled};

#[test]
fn a_deleted_secret_and_a_removed_server_come_back_as_they_were() {
    let (sandbox, _desktop) = settled();
    let window = Window::launch(&sandbox);
    click_through(&window, &["Secrets", "Delete notes-token", "Delete"]);
    window.shows("Not set");
    cursor(&sandbox).refusal("notes", "echo", json!({}));
    click_through(&window, &["Servers", "notes", "Test"]);
    window.shows("Failing");

    click_through(&window, &["History", "Undo change 2"]);
    window.shows("To undo “Delete the secret notes-token”");
    click_through(&window, &["Undo", "Servers"]);
    window.shows("Asleep");

    click_through(&window, &["notes", "Remove"]);
    window.shows("No servers yet");
    window.click("Undo");
    window.shows("Undone: Remove notes");
    let mut host = cursor(&sandbox);
    eventually("it has its token", || has_token(&mut host, TOKEN));
    assert!(sandbox.files_holding(TOKEN).is_empty());
}
