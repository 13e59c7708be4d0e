//! Locked servers, with the real npm and uv against a registry on loopback.

mod carrying;
#[cfg(target_os = "linux")]
mod confined;
mod data;
mod idle;
#[cfg(target_os = "linux")]
mod installs;
mod locking;
mod updates;
#[cfg(target_os = "linux")]
mod window;

use serde_json::{Value, json};
use usher_tests::Sandbox;
use usher_tests::registry::Registry;

const LOCK: &str = "usher/orchestrator.config.lock.json";

/// Makes a module with a test for each launcher, from a function that takes one.
macro_rules! for_each_launcher {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn npx() {
                super::$test("npx");
            }

            #[test]
            fn uvx() {
                super::$test("uvx");
            }
        }
    )+};
}
pub(crate) use for_each_launcher;

fn demo(launcher: &str) -> Value {
    let args = if launcher == "npx" { json!(["-y", "demo"]) } else { json!(["demo"]) };
    json!({"name": "demo", "command": launcher, "args": args})
}

fn unlocked(launcher: &str) -> (Sandbox, Registry) {
    let mut sandbox = Sandbox::with([demo(launcher)]);
    let registry = Registry::start(&mut sandbox);
    (sandbox, registry)
}

fn locked(launcher: &str) -> (Sandbox, Registry) {
    let (sandbox, registry) = unlocked(launcher);
    sandbox.usher(&["lock"]).ok();
    (sandbox, registry)
}

/// What a new session's server says of its version and its dependency's.
#[track_caller]
fn running(sandbox: &Sandbox) -> String {
    sandbox.serve().text("demo", "version", json!({}))
}

fn status(sandbox: &Sandbox) -> Value {
    sandbox.usher(&["list", "--json"]).json()[0]["package"].take()
}

/// The folders of the attempts to install, whether or not they succeeded.
fn attempts(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let below = |folder| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    below(sandbox.path("usher/packages")).flat_map(below).filter(|path| path.is_dir()).collect()
}

/// As on a teammate's machine: the lock is there, and nothing is installed or cached.
fn forget_installs(sandbox: &Sandbox) {
    for folder in ["usher/packages", "home/.npm", "home/.cache", "home/AppData/Local"] {
        let _ = std::fs::remove_dir_all(sandbox.path(folder));
    }
}
