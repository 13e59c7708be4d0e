//! What a relay adds to a call to an instant HTTP server on loopback.
//!
//! mcp-compressor is measured beside Usher if it is on the PATH. The three clients take turns call by
//! call, so that whatever else the machine is doing falls on all of them alike.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use usher_tests::remote::response_to;
use usher_tests::{Host, Sandbox, binary, http, tools};

use super::calls::Peer;
use super::{report, report_time};

/// Bytes of text each way, and how many calls are timed.
const SIZES: [(usize, usize); 3] = [(100, 5000), (10_000, 3000), (1_000_000, 100)];

pub fn run() -> Result<()> {
    let origin = http::serve(|request, reply| match request.json() {
        message if message.get("id").is_some() => reply.json(200, &response_to(&message)),
        _ => reply.status(if request.method == "POST" { 202 } else { 405 }),
    });
    let url = format!("{origin}/mcp");
    let sandbox =
        Sandbox::with([json!({"name": "far", "url": url, "headers": {"Authorization": "Bearer bench"}})]);
    sandbox.usher(&["index"]).ok();
    let mut direct = Direct::connect(&origin)?;
    let mut usher = Peer::open(sandbox.command(binary("usher")).arg("serve"));
    let mut compressor = which::which_in("mcp-compressor", Some(tools::path()), ".").ok().map(|program| {
        Peer::open(sandbox.command(program).args([
            "-n",
            "far",
            "--",
            &url,
            "-H",
            "Authorization=Bearer bench",
        ]))
    });

    for (size, count) in SIZES {
        let arguments = json!({"text": "x".repeat(size)});
        let line = |params: Value| Peer::line("tools/call", &params);
        let plain = line(json!({"name": "echo", "arguments": arguments}));
        let routed = line(Host::routed("far", "echo", arguments.clone()));
        let invoked = line(
            json!({"name": "far_invoke_tool", "arguments": {"tool_name": "echo", "tool_input": arguments}}),
        );
        let mut times: [Vec<Duration>; 3] = Default::default();
        for _ in 0..count {
            times[0].push(timed(size, || direct.post(&plain))?);
            times[1].push(timed(size, || Ok(usher.round_trip(&routed).len()))?);
            if let Some(compressor) = &mut compressor {
                times[2].push(timed(size, || Ok(compressor.round_trip(&invoked).len()))?);
            }
        }
        let [base, ours, theirs] = times.map(|mut times| {
            times.sort();
            times.get(count / 2).copied()
        });
        let added = |time: Option<Duration>| Some(time?.saturating_sub(base?));
        report_time(format!("{size} bytes each way: no relay"), base.unwrap_or_default());
        report_time("  added by Usher", added(ours).unwrap_or_default());
        if let Some((ours, theirs)) = added(ours).zip(added(theirs)) {
            report_time("  added by mcp-compressor", theirs);
            report("  Usher's share of that", format!("{:.2}", ours.div_duration_f64(theirs)));
        }
    }
    Ok(())
}

fn timed(size: usize, call: impl FnOnce() -> Result<usize>) -> Result<Duration> {
    let started = Instant::now();
    let length = call()?;
    let time = started.elapsed();
    ensure!(length > size, "a call came back without its text");
    Ok(time)
}

/// The least that an HTTP client can do: one kept-alive socket.
struct Direct(BufReader<TcpStream>);

impl Direct {
    fn connect(origin: &str) -> Result<Self> {
        let stream = TcpStream::connect(origin.trim_start_matches("http://"))?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Returns the length of the answer.
    fn post(&mut self, body: &str) -> Result<usize> {
        let request = format!("POST /mcp HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        self.0.get_mut().write_all(request.as_bytes())?;
        let head = self.0.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let length = head.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last();
        let mut answer = vec![0; length.context("the server sent no length")?];
        self.0.read_exact(&mut answer)?;
        Ok(answer.len())
    }
}
