//! Search by meaning, result budgets, the ledger and profiles, through the real binary.

mod budget;
mod habits;
mod kept;
mod ledger;
mod log;
mod model;
mod profile;
mod search;
mod sessions;

use serde_json::{Value, json};
use usher_tests::{Sandbox, mock};

/// A catalog entry for a mock server with these tools and descriptions.
fn server(sandbox: &Sandbox, name: &str, tools: &[(&str, &str)]) -> Value {
    let tool = |(name, description): &(&str, &str)| json!({"name": name, "description": description, "inputSchema": {"type": "object"}});
    let manifest = json!({"tools": Vec::from_iter(tools.iter().map(tool))});
    let path = sandbox.write(format!("manifests/{name}.json"), manifest.to_string());
    mock(name, &["--manifest", &path.to_string_lossy()])
}

/// A server of 40 wordy tools, `step_0` and on.
fn large_server(sandbox: &Sandbox, name: &str) -> Value {
    let names: Vec<_> = (0..40).map(|number| format!("step_{number}")).collect();
    let about =
        "Runs one step of the job. ".to_owned() + &"It has a good deal more to say about that. ".repeat(12);
    server(sandbox, name, &Vec::from_iter(names.iter().map(|name| (name.as_str(), about.as_str()))))
}
