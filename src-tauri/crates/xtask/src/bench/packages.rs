//! Six real servers' first call and memory: through their launchers with no Usher, and locked behind the relay.
//!
//! Only the filling of the launchers' caches has a network. So a launcher is timed at its best, with nothing to ask
//! of a registry.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use usher_tests::{Run, Sandbox, binary, processes, tools};

use super::peer::{Peer, call, route};
use super::{Table, middle};

const RUNS: usize = 3;
/// How long a model takes to read a search's answer.
const PAUSE: Duration = Duration::from_secs(2);

struct Real {
    name: &'static str,
    launcher: &'static str,
    package: &'static str,
    tool: &'static str,
    arguments: Value,
    /// A part of its answer.
    expected: &'static str,
}

fn servers() -> [Real; 6] {
    let real = |name, package: &'static str, tool, arguments, expected| {
        let launcher = if package.starts_with('@') { "npx" } else { "uvx" };
        Real { name, launcher, package, tool, arguments, expected }
    };
    let thought = json!({"thought": "a", "nextThoughtNeeded": false, "thoughtNumber": 1, "totalThoughts": 1});
    [
        real("memory", "@modelcontextprotocol/server-memory@2026.8.31", "read_graph", json!({}), "entities"),
        real(
            "filesystem",
            "@modelcontextprotocol/server-filesystem@2026.8.31",
            "list_allowed_directories",
            json!({}),
            "Allowed",
        ),
        real(
            "everything",
            "@modelcontextprotocol/server-everything@2026.8.31",
            "echo",
            json!({"message": "hi"}),
            "Echo",
        ),
        real(
            "thinking",
            "@modelcontextprotocol/server-sequential-thinking@2026.8.31",
            "sequentialthinking",
            thought,
            "thoughtHistoryLength",
        ),
        real(
            "time",
            "mcp-server-time==2026.10.19",
            "get_current_time",
            json!({"timezone": "UTC"}),
            "datetime",
        ),
        real(
            "git",
            "mcp-server-git==2026.10.19",
            "git_status",
            json!({"repo_path": "."}),
            "Repository status",
        ),
    ]
}

impl Real {
    fn entry(&self) -> Value {
        let mut entry = json!({"name": self.name, "command": self.launcher, "args": self.args()});
        // A server that keeps its data inside its package is not locked.
        if self.name == "memory" {
            entry["env"] = json!({"MEMORY_FILE_PATH": "${HOME}/memory.jsonl"});
        }
        entry
    }

    fn args(&self) -> Vec<&str> {
        if self.launcher == "npx" { vec!["-y", self.package] } else { vec![self.package] }
    }
}

pub fn run() -> Result<Table> {
    crate::setup::all()?;
    let servers = servers();
    let mut sandbox = Sandbox::with(servers.iter().map(Real::entry));
    sandbox.set_env("npm_config_cache", tools::target_dir().join("launchers/npm"));
    sandbox.set_env("UV_CACHE_DIR", tools::target_dir().join("launchers/uv"));
    Run::of(sandbox.command("git").arg("init")).ok();
    servers.iter().for_each(|server| sandbox.fetch_package(server.launcher, &[server.package]));
    eprint!("{}", Run::of(sandbox.offline_command(binary("usher")).arg("lock")).ok());

    let columns = [
        "Launcher",
        "Locked",
        "Ratio",
        "After a search",
        "Launcher's memory",
        "Locked, with the relay",
        "Ratio",
    ];
    let mut table = Table::new(&columns);
    for server in &servers {
        let relay = || Peer::open(sandbox.offline_command(binary("usher")).args(["serve", "--mode", "meta"]));
        let routed = route(server.name, server.tool, server.arguments.clone());
        let launch = || {
            let started = Instant::now();
            let mut peer = Peer::open(sandbox.offline_command(server.launcher).args(server.args()));
            peer.time(1, &call(server.tool, server.arguments.clone()), server.expected);
            (started.elapsed(), memory(&peer))
        };
        // Python compiles a launcher's packages as it first runs them.
        launch();
        let (mut launched, mut locked) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            launched.push(launch());
            let mut peer = relay();
            locked.push((peer.time(1, &routed, server.expected), memory(&peer)));
            ensure!(processes::descendants(peer.pid()).len() <= 2, "{} has more than its guard", server.name);
        }
        let mut peer = relay();
        peer.time(1, &call("discover_tools", json!({"query": server.tool})), server.tool);
        std::thread::sleep(PAUSE);
        let after_search = peer.time(1, &routed, server.expected);

        let row = format!("{} (`{}`)", server.name, server.launcher);
        let [slow, fast] = [&launched, &locked].map(|runs| middle(runs.iter().map(|run| run.0)));
        let [large, small] = [&launched, &locked].map(|runs| middle(runs.iter().map(|run| run.1)));
        table.time(&row, slow);
        table.time(&row, fast);
        table.put(&row, format!("{:.2}", fast.div_duration_f64(slow)));
        table.time(&row, after_search);
        table.memory(&row, large);
        table.memory(&row, small);
        table.put(&row, format!("{:.2}", small as f64 / large as f64));
    }
    Ok(table)
}

fn memory(peer: &Peer) -> u64 {
    peer.memory() + processes::descendants(peer.pid()).into_iter().map(processes::memory).sum::<u64>()
}
