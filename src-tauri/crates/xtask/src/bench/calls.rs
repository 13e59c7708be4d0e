//! Round trips to an instant server: with no relay, through a bare pipe, and through Usher.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use usher_tests::{Host, Sandbox, binary, mock, mocks};

use super::{median, report, report_time};

const IN_FLIGHT: usize = 32;

/// A client that parses nothing and has no second thread, so that it adds little to what it measures.
pub struct Peer {
    child: Child,
    stdout: BufReader<ChildStdout>,
    reply: Vec<u8>,
}

#[allow(clippy::unwrap_used, reason = "a benchmark that cannot talk to its subject has nothing to report")]
impl Peer {
    pub fn open(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        let mut peer = Self { child, stdout, reply: Vec::new() };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        peer.round_trip(&Self::line("initialize", &hello));
        peer.write("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
        peer
    }

    pub fn line(method: &str, params: &Value) -> String {
        Self::numbered_line(0, method, params)
    }

    fn numbered_line(id: usize, method: &str, params: &Value) -> String {
        format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    }

    fn write(&mut self, lines: &str) {
        self.child.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    }

    /// The next response, skipping notifications.
    fn read(&mut self) -> &[u8] {
        loop {
            self.reply.clear();
            assert!(self.stdout.read_until(b'\n', &mut self.reply).unwrap() > 0, "the peer exited");
            if !self.reply.starts_with(br#"{"jsonrpc":"2.0","method""#) {
                return &self.reply;
            }
        }
    }

    pub fn round_trip(&mut self, line: &str) -> &[u8] {
        self.write(line);
        self.read()
    }

    /// The median time of a call whose response must be at least `least_bytes` long.
    pub fn time_call(&mut self, count: usize, params: &Value, least_bytes: usize) -> Duration {
        let line = Self::line("tools/call", params);
        median(count, || assert!(self.round_trip(&line).len() >= least_bytes))
    }

    fn calls_per_second(&mut self, params: &Value) -> f64 {
        let batch: String = (0..IN_FLIGHT).map(|id| Self::numbered_line(id, "tools/call", params)).collect();
        let (started, mut done) = (Instant::now(), 0);
        while started.elapsed() < Duration::from_secs(2) {
            self.write(&batch);
            done += (0..IN_FLIGHT).filter(|_| self.read().len() > 1000).count();
        }
        done as f64 / started.elapsed().as_secs_f64()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.child.stdin.take();
        let _ = self.child.wait();
    }
}

pub fn run() -> Result<()> {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    sandbox.usher(&["index"]).ok();
    let plain: fn(&str, Value) -> Value = |tool, arguments| json!({"name": tool, "arguments": arguments});
    measure("no relay", &mut sandbox.command(binary("mock-server")), plain);
    if cfg!(unix) {
        measure(
            "bare pipe",
            sandbox.command("sh").args(["-c", r#"cat | "$0" | cat"#]).arg(binary("mock-server")),
            plain,
        );
    }
    measure("Usher", sandbox.command(binary("usher")).arg("serve"), |tool, arguments| {
        Host::routed("mock", tool, arguments)
    });
    let rule = |n: usize| match n % 3 {
        0 => json!({"tool": format!("other_{n}_*"), "action": "deny"}),
        1 => json!({"tool": format!("other_{n}"), "action": "ask", "unless": {"repo": "acme/*"}}),
        _ => json!({"tool": "*", "action": "deny", "when": {"repo": format!("secret-{n}/*")}}),
    };
    for (name, fields) in [
        ("1,000 rules", json!({"rules": Vec::from_iter((0..1000).map(rule))})),
        ("shared", json!({"sharing": "machine"})),
    ] {
        sandbox.set_servers([mocks::with(
            mock("mock", &[]),
            mocks::with(fields, json!({"idleTimeoutSeconds": 2})),
        )]);
        measure(
            &format!("Usher, {name}"),
            sandbox.command(binary("usher")).arg("serve"),
            |tool, arguments| Host::routed("mock", tool, arguments),
        );
    }
    Ok(())
}

fn measure(name: &str, command: &mut Command, params: fn(&str, Value) -> Value) {
    let mut peer = Peer::open(command);
    let echo = params("echo", json!({"text": "x".repeat(1000), "repo": "acme/app"}));
    report_time(format!("{name}: a 1 KB call"), peer.time_call(10_000, &echo, 1000));
    for mib in [1, 10] {
        let picture = params("picture", json!({"n": mib << 20}));
        report_time(format!("{name}: a {mib} MiB result"), peer.time_call(200 / mib, &picture, mib << 20));
    }
    report(format!("{name}: calls a second, {IN_FLIGHT} in flight"), peer.calls_per_second(&echo).round());
}
