//! `usher serve --http`, its socket and its tokens, and `usher call` from a shell.

#[cfg(unix)]
mod bridge;
mod guards;
mod protocol;
mod sessions;
mod shell;
mod switch;
mod tokens;
#[cfg(target_os = "linux")]
mod window;

use serde_json::{Value, json};
use usher_tests::serving::Served;
use usher_tests::{Era, Host, Sandbox, mock};

const ERAS: [Era; 2] = [Era::Legacy, Era::Modern];

/// The server `a`, served with a token for it that has these flags.
fn served(flags: &[&str]) -> (Sandbox, Served, String) {
    let sandbox = Sandbox::with([mock("a", &[])]);
    let token = sandbox.token("t", &[&["--server", "a"], flags].concat());
    let served = sandbox.serve_http(&[]);
    (sandbox, served, token)
}

/// The params of a routed call to `a` that asks for progress.
fn with_progress(tool: &str, arguments: Value) -> Value {
    let mut params = Host::routed("a", tool, arguments);
    params["_meta"] = json!({"progressToken": "p"});
    params
}
