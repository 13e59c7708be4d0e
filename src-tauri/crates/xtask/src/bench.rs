//! Benchmarks of the release build, on inputs that they generate. `docs/performance.md` has the figures.

mod calls;
mod cli;
#[cfg(target_os = "linux")]
mod http;
mod mcp;
mod named;
mod packages;
mod peer;
mod remote;
#[cfg(unix)]
mod sandbox;
mod scene;
mod sharing;
mod table;
mod usage;
#[cfg(target_os = "linux")]
mod window;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;

use self::scene::Scene;
pub use self::table::Table;
use crate::shell::rerun_as_release;

type Benchmark = fn() -> Result<Table>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("calls", calls::run),
    ("named", named::run),
    ("remote", remote::run),
    #[cfg(target_os = "linux")]
    ("http", http::run),
    ("sharing", sharing::run),
    #[cfg(unix)]
    ("sandbox", sandbox::run),
    ("usage", usage::run),
    ("packages", packages::run),
    ("mcp", || at_both_sizes(mcp::measure)),
    ("cli", || at_both_sizes(cli::measure)),
    #[cfg(target_os = "linux")]
    ("window", || window::build().and_then(|()| at_both_sizes(window::measure))),
];

#[derive(Args)]
pub struct Bench {
    /// Only these: calls, named, remote, http, sharing, sandbox, usage, packages, mcp, cli, window
    names: Vec<String>,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let known: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
        ensure!(
            self.names.iter().all(|name| known.contains(&name.as_str())),
            "the benchmarks are: {}",
            known.join(", ")
        );
        if rerun_as_release()? {
            return Ok(());
        }
        for (name, benchmark) in BENCHMARKS {
            if self.names.is_empty() || self.names.iter().any(|chosen| chosen == name) {
                let table = benchmark()?;
                // One that runs in a process of its own has printed its table there.
                if !table.is_empty() {
                    println!("\n{name}\n\n{table}");
                }
            }
        }
        Ok(())
    }
}

fn at_both_sizes(measure: fn(&mut Scene, &mut Table) -> Result<()>) -> Result<Table> {
    let mut table = Table::new(&["Usual", "Ten times"]);
    for scale in [1, 10] {
        measure(&mut Scene::new(scale)?, &mut table)?;
    }
    Ok(table)
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    let _kept = work();
    started.elapsed()
}

/// The median time of `count` runs. Dropping what a run returns is not part of its time.
fn median<T>(count: usize, mut work: impl FnMut() -> T) -> Duration {
    middle((0..count).map(|_| timed(&mut work)))
}

fn middle<T: Ord>(figures: impl IntoIterator<Item = T>) -> T {
    let mut figures = Vec::from_iter(figures);
    figures.sort();
    figures.swap_remove(figures.len() / 2)
}
