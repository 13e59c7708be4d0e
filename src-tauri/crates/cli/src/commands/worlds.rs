use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use usher_catalog::Context;
use usher_control::worlds;

use crate::terminal::{self, Consent, count, say};

#[derive(Args)]
pub struct Worlds {
    /// Set the folder that holds `worlds` and `_shared`
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Stop offering the worlds
    #[arg(long, conflicts_with = "root")]
    off: bool,
    /// Print the worlds and their open tasks as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Worlds {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        if self.off || self.root.is_some() {
            self.consent.apply(&worlds::plan_root(context, self.root.as_deref())?, &context.home)?;
            return Ok(ExitCode::SUCCESS);
        }
        let overview = worlds::overview(context);
        if self.json {
            terminal::json(&overview)?;
        } else if overview.root.is_none() {
            say("No root is set. `usher worlds --root DIR` sets one.");
        } else {
            let rows = overview.worlds.into_iter();
            terminal::table(
                rows.map(|world| {
                    vec![world.name, world.status, count(world.tasks.len(), "open task"), world.stack]
                })
                .collect(),
            );
        }
        Ok(terminal::exit_code(terminal::report(&overview.problems)))
    }
}
