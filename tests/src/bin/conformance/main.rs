//! Runs the official MCP conformance suite against Usher; `cargo xtask conformance` starts it.
//!
//! Client scenarios: the suite's server ← `usher serve` ← a scripted host (`host`).
//! Server scenarios: the suite's client → `usher serve --http` → `fixture`.

mod content;
mod fixture;
mod host;
mod rounds;
mod tasks;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use serde_json::json;
use usher_tests::serving::Served;
use usher_tests::{Run, Sandbox};
use usher_wire::protocol::{LEGACY, MODERN};

/// Scenarios, by the start of their name, that do not apply to Usher.
const NOT_APPLICABLE: &[(&str, &str)] = &[
    ("auth/enterprise-managed-authorization", "an optional extension that Usher does not offer"),
    ("auth/cross-app-access", "an optional extension that Usher does not offer"),
    ("auth/dpop", "an optional extension that Usher does not offer"),
    ("auth/wif-jwt-bearer", "an optional extension that Usher does not offer"),
    ("sep-2640", "the skills extension, for which there is no fixture"),
];

#[derive(Parser)]
enum Role {
    /// Run the suite whose entry script this is
    Run { suite: PathBuf, only: Vec<String> },
    /// Be the host in a client scenario
    Host { url: String },
    /// Be the server behind Usher
    Fixture {
        /// Speak only 2026-07-28
        #[arg(long)]
        modern: bool,
    },
}

fn main() -> ExitCode {
    match Role::parse() {
        Role::Run { suite, only } => return run(&suite, &only),
        Role::Host { url } => host::run(&url),
        Role::Fixture { modern } => fixture::run(modern),
    }
    ExitCode::SUCCESS
}

struct Scenario {
    side: &'static str,
    name: String,
    /// One for each era in which it applies, or none for an extension.
    versions: Vec<Option<&'static str>>,
}

fn scenarios(listing: &str) -> Vec<Scenario> {
    let mut side = None;
    let mut read = |line: &str| {
        if line.ends_with("):") {
            side = ["server", "client"].into_iter().find(|side| line.to_lowercase().starts_with(side));
        }
        let (name, tags) = line.trim().strip_prefix("- ")?.split_once(' ')?;
        let tagged =
            |versions: &[&'static str]| versions.iter().copied().find(|version| tags.contains(version));
        let mut versions: Vec<_> =
            [tagged(&LEGACY), tagged(&[MODERN])].into_iter().filter(Option::is_some).collect();
        versions.extend(versions.is_empty().then_some(None));
        Some(Scenario { side: side?, name: name.to_owned(), versions })
    };
    listing.lines().filter_map(&mut read).collect()
}

/// Serves the fixture as itself, and gives its URL. The suite can send no header, and plays the user too.
fn serve(is_modern: bool) -> (String, Served, Sandbox) {
    let args = if is_modern { &["fixture", "--modern"][..] } else { &["fixture"] };
    let sandbox =
        Sandbox::with([json!({"name": "f", "command": std::env::current_exe().unwrap(), "args": args})]);
    sandbox.usher(&["index"]).ok();
    let token = sandbox.token("suite", &["--server", "f", "--in-url", "--trusted"]);
    let served = sandbox.serve_http(&[]);
    (format!("http://{}/{token}/mcp/f", served.address), served, sandbox)
}

fn run(suite: &Path, only: &[String]) -> ExitCode {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("USHER_TEST_BINARIES", usher_tests::binary("usher").parent().unwrap());
    let conformance = |args: &[&str]| Run::of(sandbox.command("node").arg(suite).args(args));
    let host = format!("'{}' host", std::env::current_exe().unwrap().display());
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for Scenario { side, name, versions } in scenarios(&conformance(&["list"]).ok()) {
        if !only.is_empty() && !only.iter().any(|part| format!("{side} {name}").contains(part)) {
            continue;
        }
        if let Some((_, reason)) = NOT_APPLICABLE.iter().find(|(start, _)| name.starts_with(start)) {
            println!("n/a   {side} {name}: {reason}");
            skipped += 1;
            continue;
        }
        for version in versions {
            let served = (side == "server").then(|| serve(version.is_none_or(|version| version == MODERN)));
            let subject = served.as_ref().map_or(["--command", &host], |(url, ..)| ["--url", url]);
            let mut args = [&[side, "--scenario", &name], &subject[..]].concat();
            args.extend(version.into_iter().flat_map(|version| ["--spec-version", version]));
            let run = conformance(&args);
            let output = run.stdout + &run.stderr;
            let tally = output.lines().rfind(|line| line.starts_with("Passed: ")).unwrap_or("no result");
            let is_clean = run.code == Some(0) && tally.contains(" 0 failed, 0 warnings");
            println!(
                "{}  {side} {name} {}: {tally}",
                if is_clean { "ok  " } else { "FAIL" },
                version.unwrap_or_default()
            );
            if !is_clean {
                println!("{output}");
            }
            *(if is_clean { &mut passed } else { &mut failed }) += 1;
        }
    }
    println!("\n{passed} runs passed, {failed} failed; {skipped} scenarios do not apply");
    if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
