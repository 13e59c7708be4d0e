//! What a user does over a week, in the real window and with a real keyring.
//!
//! Other journeys are beside their subjects: importing, adding and rotating a secret in `app.rs`, and updating,
//! confining and serving in the `window.rs` of `packages`, `sandbox` and `serving`.
#![cfg(target_os = "linux")]

mod breaking;
mod leaving;
mod moving;
mod undoing;

use serde_json::json;
use usher_tests::desktop::{Desktop, Window};
use usher_tests::{Era, Host, Sandbox, binary, mocks};

const CURSOR: &str = "home/.cursor/mcp.json";
const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";

/// A user who has imported `notes` from Cursor, so that its token is in the keyring as `notes-token`.
fn settled() -> (Sandbox, Desktop) {
    let mut sandbox = Sandbox::new();
    let desktop = Desktop::start(&mut sandbox);
    let notes = json!({"command": binary("mock-server"), "env": {"NOTES_TOKEN": TOKEN}});
    sandbox.write(CURSOR, json!({"mcpServers": {"notes": notes}}).to_string());
    sandbox.usher(&["import", "--yes"]).ok();
    (sandbox, desktop)
}

fn cursor(sandbox: &Sandbox) -> Host {
    sandbox.serve_as(Era::Legacy, &["--host", "cursor"])
}

/// Whether `notes` runs with this value of its token.
fn has_token(host: &mut Host, token: &str) -> bool {
    let response = host.route("notes", "whoami", json!({}));
    !usher_tests::is_error(&response) && mocks::undisguised(usher_tests::text_of(&response)).contains(token)
}

#[track_caller]
fn click_through(window: &Window, controls: &[&str]) {
    for control in controls {
        window.click(control);
    }
}
