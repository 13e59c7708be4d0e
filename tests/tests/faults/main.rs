//! What happens when the disk, Usher's own files, the clock or a peer goes wrong.

#[path = "../control/app.rs"]
mod app;
#[cfg(target_os = "linux")]
mod clock;
mod damage;
#[cfg(target_os = "linux")]
mod disk;
mod floods;
mod soak;
#[cfg(unix)]
mod suspension;
mod writers;

use serde_json::json;
use usher_tests::{Host, Sandbox, binary};

const CURSOR: &str = "home/.cursor/mcp.json";
const TOKEN: &str = "t0k3n-in-the-file";

/// A host's file with one server, which has a credential.
fn host_file() -> String {
    format!(
        "{:#}",
        json!({"mcpServers": {"good": {"command": binary("mock-server"), "env": {"API_TOKEN": TOKEN}}}})
    )
}

/// Links to Usher from where hosts launch it, so that an import need not copy it.
fn install(sandbox: &Sandbox) {
    #[cfg(unix)]
    {
        let script = r#"bin="${USHER_HOME:-$HOME/.usher}/bin" && mkdir -p "$bin" && ln -s "$0" "$bin/usher""#;
        usher_tests::Run::of(sandbox.command("sh").args(["-c", script]).arg(binary("usher"))).ok();
    }
    #[cfg(not(unix))]
    let _ = sandbox;
}

#[track_caller]
fn assert_works(host: &mut Host, server: &str) {
    assert_eq!(host.text(server, "echo", json!({"text": "on"})), "on");
}
