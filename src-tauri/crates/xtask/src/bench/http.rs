//! What serving a stdio server over streamable HTTP adds to a call, with Usher and with three proxies.
//!
//! Each has the same instant server behind it and the same client, on one kept-alive connection. They take turns
//! in short runs, so that whatever else the machine is doing falls on all of them alike.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::{Result, ensure};
use serde_json::json;
use usher_tests::processes::{self, Signal};
use usher_tests::serving::Client;
use usher_tests::{Era, Sandbox, binary, eventually, mock, tools};

use super::peer::{self, Peer};
use super::{Table, middle, timed};
use crate::setup;
use crate::shell::run as run_command;

/// Bytes of text each way, and how many calls each makes in a turn. supergateway refuses a large request, so there only
/// the result is large.
const SIZES: [(&str, usize, usize); 3] =
    [("100 bytes", 100, 100), ("10 KB", 10_000, 50), ("A 1 MB result", 1_000_000, 3)];
/// The first warms up the proxies' compilers, and is not counted.
const TURNS: usize = 11;
/// Set once the benchmark is in a network of its own, where every port is free.
const IS_OFFLINE: &str = "USHER_BENCH_OFFLINE";

struct Proxy(Child);

impl Drop for Proxy {
    fn drop(&mut self) {
        processes::signal(self.0.id(), Signal::Term);
        let _ = self.0.wait();
    }
}

pub fn run() -> Result<Table> {
    let (source, folder) = (tools::workspace().join("tests/tools/proxies"), tools::folder().join("proxies"));
    if std::env::var_os(IS_OFFLINE).is_some() {
        return measure(&folder);
    }
    setup::node()?;
    setup::npm_packages(&source, &folder.join("npm"))?;
    setup::python_packages(&source.join("requirements.txt"), &folder.join("python"))?;
    let (sandbox, usher) = (Sandbox::new(), binary("usher"));
    let mut again = sandbox.offline_command(std::env::current_exe()?);
    again.args(["bench", "http"]).env(IS_OFFLINE, "1").env("USHER_TEST_TOOLS", tools::folder());
    run_command(again.env("USHER_TEST_BINARIES", usher.parent().unwrap_or(&usher)))?;
    Ok(Table::new(&[]))
}

fn measure(folder: &Path) -> Result<Table> {
    let sandbox = Sandbox::with([mock("echo", &[])]);
    let (token, served) = (sandbox.token("bench", &["--server", "echo"]), sandbox.serve_http(&[]));
    let server = binary("mock-server").display().to_string();
    let quoted = format!("'{server}'");
    let gateway =
        ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none", "--stdio", &quoted];
    let peers: [(&str, &[&str]); 3] = [
        ("python/bin/mcp-proxy", &["--log-level", "ERROR", &server]),
        ("npm/node_modules/.bin/mcp-proxy", &["--host", "127.0.0.1", "--", &server]),
        ("npm/node_modules/.bin/supergateway", &gateway),
    ];
    let mut clients = vec![Client::new(&served.address, "/mcp/echo", Era::Legacy, &token).opened()];
    let mut proxies = Vec::new();
    for ((program, flags), port) in peers.into_iter().zip(18_081..) {
        let mut command = sandbox.command(folder.join(program));
        command.args(["--port", &port.to_string()]).args(flags);
        proxies
            .push(Proxy(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?));
        let address = format!("127.0.0.1:{port}");
        eventually(program, || TcpStream::connect(&address).is_ok());
        clients.push(Client::new(&address, "/mcp", Era::Legacy, "none").opened());
    }
    let mut direct = Peer::open(&mut sandbox.command(&server));

    let mut table =
        Table::new(&["On stdio", "Usher adds", "mcp-proxy (PyPI)", "mcp-proxy (npm)", "supergateway"]);
    let mut last_id = 1;
    for (name, size, count) in SIZES {
        let text = "A".repeat(size);
        let mut call = if size < 100_000 {
            peer::call("echo", json!({"text": text}))
        } else {
            peer::call("picture", json!({"n": size}))
        };
        let (mut bare, mut times) = (Vec::new(), vec![Vec::new(); clients.len()]);
        for turn in 0..TURNS {
            bare.push(direct.time(count, &call, &text));
            for (client, times) in clients.iter_mut().zip(&mut times) {
                for _ in 0..count {
                    last_id += 1;
                    call["id"] = last_id.into();
                    let (request, mut answer) = (call.to_string(), String::new());
                    let time = timed(|| answer = client.send("POST", &request).body());
                    ensure!(answer.contains(&text), "a call failed: {answer:.300}");
                    times.extend((turn > 0).then_some(time));
                }
            }
        }
        let bare = middle(bare);
        table.time(name, bare);
        times.into_iter().for_each(|times| table.time(name, middle(times).saturating_sub(bare)));
    }
    table.put("Resident memory", "");
    for pid in [served.pid()].into_iter().chain(proxies.iter().map(|proxy| proxy.0.id())) {
        table.memory("Resident memory", processes::memory(pid));
    }
    Ok(table)
}
