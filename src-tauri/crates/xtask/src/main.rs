//! `cargo xtask`: everything that a developer or CI runs.
#![allow(clippy::print_stdout, reason = "it reports to a terminal")]

mod app;
mod bench;
mod confined;
mod conformance;
mod cross;
mod fuzz;
mod hosts;
mod package;
mod setup;
mod shell;
mod soak;
mod wine;

use anyhow::Result;
use clap::Parser;

use crate::shell::{cargo, run};

#[derive(Parser)]
enum Task {
    /// Install what the app needs, build it and open it
    Run(app::Run),
    /// Install what the tests need
    Setup,
    /// Check formatting and lints
    Lint,
    /// Set up, lint, build and run every test
    Test,
    /// Rewrite the UI's types from the hub's operations
    Types,
    /// Install five real hosts and run the tests that drive them
    Hosts(hosts::Hosts),
    /// Install eleven real servers and have each work in its proposed sandbox
    Confined,
    /// Run the official MCP conformance suite
    Conformance(conformance::Conformance),
    /// Lint everything for macOS and Windows, from Linux
    Cross(cross::Cross),
    /// Run the Windows build's tests under Wine
    Wine(wine::Wine),
    /// Build this system's installer and an archive of the relay
    Package(package::Package),
    /// Import, call and restore with the programs in a folder
    Smoke(package::Smoke),
    /// Make a million calls while servers are killed and the catalog is edited
    Soak(soak::Soak),
    /// Fuzz Usher's own parsers
    Fuzz(fuzz::Fuzz),
    /// Measure a release build
    Bench(bench::Bench),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Run(app) => app.run(),
        Task::Setup => setup::all(),
        Task::Lint => lint(),
        Task::Test => test(),
        Task::Types => {
            run(cargo("test --package usher-control --lib typescript").env("USHER_WRITE_TYPES", "1"))
        }
        Task::Hosts(hosts) => hosts.run(),
        Task::Confined => confined::run_all(),
        Task::Conformance(conformance) => conformance.run(),
        Task::Cross(cross) => cross.run(),
        Task::Wine(wine) => wine.run(),
        Task::Package(package) => package.run(),
        Task::Smoke(smoke) => smoke.run(),
        Task::Soak(soak) => soak.run(),
        Task::Fuzz(fuzz) => fuzz.run(),
        Task::Bench(bench) => bench.run(),
    }
}

fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    app::prepare()?;
    app::ui_script("lint")?;
    run(&mut cargo("clippy --locked --workspace --all-targets -- --deny warnings"))
}

fn test() -> Result<()> {
    setup::all()?;
    lint()?;
    app::ui_script("test")?;
    // The end-to-end tests drive these binaries. Windows cannot replace this one while it runs.
    run(&mut cargo("build --locked --workspace --exclude xtask --all-targets"))?;
    setup::search_model()?;
    run(&mut cargo("test --locked --workspace --exclude xtask --no-fail-fast"))
}
