use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use usher_catalog::same_name;
use usher_control::held::{self, Held};
use usher_downstream::Runtime;

use crate::terminal::{self, Consent, say};

#[derive(Args)]
pub struct Review {
    /// Only these servers
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    /// Print what is waiting as JSON
    #[arg(long)]
    json: bool,
}

impl Review {
    pub fn run(self, runtime: &Runtime) -> Result<ExitCode> {
        let context = &runtime.context;
        let mut waiting = held::list(context)?;
        let is_held = |name: &&String| waiting.iter().any(|held| same_name(&held.server.name, name));
        if let Some(name) = self.names.iter().find(|name| !is_held(name)) {
            bail!("no server named \"{name}\" is waiting. `usher review --dry-run` shows those that are.");
        }
        waiting.retain(|held| {
            self.names.is_empty() || self.names.iter().any(|name| same_name(&held.server.name, name))
        });
        if self.json {
            terminal::json(&waiting)?;
        } else if waiting.is_empty() {
            say("Nothing is waiting for review in this project.");
        }
        for held in &waiting {
            if !self.json {
                show(held);
            }
            if (self.consent.yes || !self.json) && self.consent.given()? {
                held::accept(context, held)?;
                if !self.json {
                    say(format!("Accepted {}.", held.server.name));
                    let commands = held::missing_secrets(runtime, held)?;
                    commands
                        .iter()
                        .for_each(|command| say(format!("It cannot start until you run: {command}")));
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show(Held { catalog, server, is_changed, .. }: &Held) {
    say(format!(
        "{} {} in {}:",
        server.name,
        if *is_changed { "has changed" } else { "is new" },
        catalog.display()
    ));
    held::definition(server).lines().for_each(|line| say(format!("  {line}")));
    say("Accepting lets it run with your permissions and your environment's variables.");
}
