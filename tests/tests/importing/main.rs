//! `add`, `import`, `connect`, `restore`, `hosts`, `init` and `review`, through the real binary.

mod adding;
mod auto;
mod import;
mod inputs;
mod projects;
mod terminal;
#[cfg(target_os = "linux")]
mod wsl;

use std::path::Path;

use serde_json::Value;
use usher_tests::{Era, Host, Sandbox, binary};

/// A host's entry for `mock-server`, which records its events under `name`.
fn entry(sandbox: &Sandbox, name: &str, flags: &[&str]) -> Value {
    let events = sandbox.path(format!("home/{name}.events"));
    let args = [&["--events", events.to_str().unwrap()], flags].concat();
    serde_json::json!({"command": binary("mock-server"), "args": args})
}

/// Launches the relay as the entry in a host's file says, in a folder, without the handshake.
fn launch(sandbox: &Sandbox, file: &str, folder: impl AsRef<Path>) -> Host {
    launch_entry(sandbox, file, "usher", folder)
}

fn launch_entry(sandbox: &Sandbox, file: &str, name: &str, folder: impl AsRef<Path>) -> Host {
    let file: Value = sandbox.read(file).parse().unwrap();
    let entry = &file.get("servers").unwrap_or(&file["mcpServers"])[name];
    let program = entry["command"].as_str().unwrap();
    let mut command = sandbox.command(if program == "usher" { binary("usher") } else { program.into() });
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    Host::spawn(command.current_dir(sandbox.path(folder)), Era::Legacy)
}

fn open(sandbox: &Sandbox, file: &str, folder: &str) -> Host {
    open_entry(sandbox, file, "usher", folder)
}

fn open_entry(sandbox: &Sandbox, file: &str, name: &str, folder: &str) -> Host {
    let mut host = launch_entry(sandbox, file, name, folder);
    host.open();
    host
}
