//! What to paste so that an agent somewhere else reaches Usher. No line holds a token: each reads `USHER_TOKEN`.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use ts_rs::TS;
use usher_home::Home;
use usher_os::shell_word;
use usher_relay::http::PATH;

use super::{BRIDGE, Error, place_bridge, socket_folder};

/// Where a container sees the socket's folder.
const MOUNT: &str = "/run/usher";
/// Docker Desktop runs containers in a virtual machine, where this leads to our loopback.
const DESKTOP_HOST: &str = "host.docker.internal";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum FarSide {
    /// A client on this machine that takes a URL.
    Url,
    Docker,
    Devcontainer,
    Ssh,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(rename = "FarSideStep")]
pub struct Step {
    pub about: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(rename = "FarSideLines")]
pub struct Lines {
    /// The command that serves them, where the app does not.
    pub serve: String,
    pub steps: Vec<Step>,
}

/// It also makes the socket's folder, which Docker would otherwise make as root or refuse to mount.
pub fn prepare(home: &Home, side: FarSide, port: u16, by_port: bool) -> Result<Lines, Error> {
    let uses_socket =
        cfg!(target_os = "linux") && !by_port && matches!(side, FarSide::Docker | FarSide::Devcontainer);
    let folder = socket_folder(home);
    if uses_socket {
        place_bridge(home, &folder)?;
    }
    Ok(lines(side, port, uses_socket.then_some(&folder)))
}

fn step(about: &str, text: impl Into<String>) -> Step {
    Step { about: about.to_owned(), text: text.into() }
}

fn lines(side: FarSide, port: u16, folder: Option<&Path>) -> Lines {
    // Docker reads this as CSV.
    let mount = folder.map(|folder| {
        let source = format!("source={}", folder.display());
        let source =
            if source.contains([',', '"']) { format!("\"{}\"", source.replace('"', "\"\"")) } else { source };
        format!("type=bind,{source},target={MOUNT},readonly")
    });
    let mut steps = match side {
        FarSide::Url => Vec::new(),
        FarSide::Docker => {
            let mount = mount.map(|mount| format!("--mount {} ", shell_word(&mount))).unwrap_or_default();
            vec![step("Start the container", format!("docker run {mount}-e USHER_TOKEN IMAGE"))]
        }
        FarSide::Devcontainer => {
            let mut members = json!({"remoteEnv": {"USHER_TOKEN": "${localEnv:USHER_TOKEN}"}});
            if let Some(mount) = mount {
                members["mounts"] = json!([mount]);
            }
            vec![step("Add to devcontainer.json, and rebuild the container", format!("{members:#}"))]
        }
        FarSide::Ssh => {
            let forward =
                format!("ssh -o ExitOnForwardFailure=yes -R 127.0.0.1:{port}:127.0.0.1:{port} HOST");
            vec![step("Connect, and set USHER_TOKEN there", forward)]
        }
    };
    let is_container = matches!(side, FarSide::Docker | FarSide::Devcontainer);
    steps.extend(match folder {
        Some(_) => through_bridge(),
        None => {
            by_url(&format!("http://{}:{port}{PATH}", if is_container { DESKTOP_HOST } else { "127.0.0.1" }))
        }
    });
    let serve = if folder.is_some() {
        "usher serve --socket".to_owned()
    } else {
        format!("usher serve --http {port}")
    };
    Lines { serve, steps }
}

// Codex searches its tools by itself, so it gets them all.
fn by_url(url: &str) -> Vec<Step> {
    let header = "'Authorization: Bearer ${USHER_TOKEN}'";
    vec![
        step("Claude Code", format!("claude mcp add -s user -t http usher {url} -H {header}")),
        step(
            "Codex",
            format!("codex mcp add usher --url \"{url}?mode=direct\" --bearer-token-env-var USHER_TOKEN"),
        ),
        step("Any other client, with the header Authorization: Bearer TOKEN", url),
    ]
}

fn through_bridge() -> Vec<Step> {
    let bridge = format!("{MOUNT}/{BRIDGE}");
    let codex = format!(
        "[mcp_servers.usher]\ncommand = \"perl\"\nargs = [\"{bridge}\", \"--mode\", \"direct\"]\nenv_vars = [\"USHER_TOKEN\"]"
    );
    vec![
        step("Claude Code, in the container", format!("claude mcp add -s user usher -- perl {bridge}")),
        step("Codex, in the container's ~/.codex/config.toml", codex),
        step("Any other host launches this, with USHER_TOKEN set", format!("perl {bridge}")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folders_name_stays_one_field_of_the_mount() {
        let Lines { steps, .. } = lines(FarSide::Devcontainer, 1, Some(Path::new("/a,b \"c\"/socket")));
        let members: serde_json::Value = steps[0].text.parse().unwrap();
        assert_eq!(
            members["mounts"][0],
            r#"type=bind,"source=/a,b ""c""/socket",target=/run/usher,readonly"#
        );
    }

    #[test]
    fn docker_desktop_is_reached_by_its_name_for_this_machine() {
        let Lines { serve, steps } = lines(FarSide::Docker, 9, None);
        assert_eq!((&*serve, &*steps[0].text), ("usher serve --http 9", "docker run -e USHER_TOKEN IMAGE"));
        assert!(steps[1..].iter().all(|step| step.text.contains("http://host.docker.internal:9/mcp")));
    }
}
