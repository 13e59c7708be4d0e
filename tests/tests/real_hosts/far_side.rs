//! Claude Code and Codex, set up by the very lines that `usher lines` prints.

use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::{Run, assert_has, binary, mock, tools};

use crate::driver::{Kind, Real};
use crate::{TOKEN, result, route, whoami};

/// Serves in the host's own network, for as long as the host runs.
const BESIDE_USHER: &str =
    r#""$0" serve --http > ../serving & until [ -s ../serving ]; do sleep 0.1; done; "$@"; kill $!"#;
/// As in a container: the socket's folder is mounted, and the rest of Usher's folder is not there.
const IN_CONTAINER: &str = r#"mount -t tmpfs none /run && mkdir /run/usher &&
    mount -o bind,ro "$USHER_HOME/socket" /run/usher && mount -t tmpfs none "$USHER_HOME" && exec "$@""#;

fn calls_from(kind: Kind, side: &str) {
    let mut host = Real::new(kind);
    host.sandbox.usher_with_input(&["secret", "set", "key"], TOKEN).ok();
    host.sandbox.set_servers([with(mock("probe", &[]), json!({"env": {"KEY": "${secret:key}"}}))]);
    let token = host.sandbox.token("agent", &["--server", "probe"]);
    let _served = (side == "docker").then(|| host.sandbox.serve_http(&["--socket"]));
    let lines = host.sandbox.usher(&["lines", side, "--json"]).json();
    let name = if kind == Kind::Codex { "Codex" } else { "Claude Code" };
    let mut steps = lines["steps"].as_array().unwrap().iter();
    let text = steps.find(|step| step["about"].as_str().unwrap().starts_with(name)).unwrap()["text"]
        .as_str()
        .unwrap();
    if text.starts_with('[') {
        host.sandbox.write(kind.user_file(), format!("{}{text}\n", host.sandbox.read(kind.user_file())));
    } else {
        let path = format!(
            "{}:{}",
            tools::folder().join("hosts/node_modules/.bin").display(),
            tools::path().display()
        );
        Run::of(host.sandbox.offline_command("sh").args(["-c", text]).env("PATH", path)).ok();
    }
    host.sandbox.set_env("USHER_TOKEN", &token);
    let usher = binary("usher").display().to_string();
    host.around = match side {
        "docker" => ["unshare", "--mount", "sh", "-c", IN_CONTAINER, "sh"].map(String::from).into(),
        _ => ["sh", "-c", BESIDE_USHER, &usher].map(String::from).into(),
    };
    let call = if kind == Kind::Codex { json!(["probe_whoami", {}]) } else { route("whoami", "") };
    let seen = host.turn("project", "usher", json!([call]));
    // Only a server that Usher started, with the secret that the host never had, knows this.
    assert_has!(whoami(&seen), TOKEN);
    assert_eq!(host.sandbox.events("probe", "whoami").len(), 1, "{}", result(&seen, 0));
    assert!(!host.sandbox.read(kind.user_file()).contains(&token));
}

#[test]
#[ignore = "run by `cargo xtask hosts`"]
fn claude_code_and_codex_call_over_http() {
    [Kind::ClaudeCode, Kind::Codex].into_iter().for_each(|kind| calls_from(kind, "url"));
}

#[test]
#[ignore = "run by `cargo xtask hosts`"]
fn claude_code_and_codex_call_from_other_namespaces_through_the_socket() {
    [Kind::ClaudeCode, Kind::Codex].into_iter().for_each(|kind| calls_from(kind, "docker"));
}
