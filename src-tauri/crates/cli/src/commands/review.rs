use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use usher_application::App;
use usher_catalog::same_name;
use usher_control::changes::{self, ChangedServer, ToolChange};
use usher_control::held::{self, Held, LineKind};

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
    pub fn run(self, app: &App) -> Result<ExitCode> {
        let context = &app.context;
        let mut waiting = held::list(context)?;
        let mut changed = changes::list(context);
        let is_held = |name: &&String| {
            let names =
                waiting.iter().map(|held| &held.server.name).chain(changed.iter().map(|server| &server.name));
            names.into_iter().any(|waiting| same_name(waiting, name))
        };
        if let Some(name) = self.names.iter().find(|name| !is_held(name)) {
            bail!("no server named \"{name}\" is waiting. `usher review --dry-run` shows those that are.");
        }
        let is_chosen =
            |server: &str| self.names.is_empty() || self.names.iter().any(|name| same_name(server, name));
        waiting.retain(|held| is_chosen(&held.server.name));
        changed.retain(|server| is_chosen(&server.name));
        if self.json {
            terminal::json(&serde_json::json!({"held": waiting, "changed": changed}))?;
        } else if waiting.is_empty() && changed.is_empty() {
            say("Nothing is waiting for review.");
        }
        for held in &waiting {
            if !self.json {
                show(held);
            }
            if (self.consent.yes || !self.json) && self.consent.given()? {
                held::accept(context, held)?;
                if !self.json {
                    say(format!("Accepted {}.", held.server.name));
                    let commands = held::missing_secrets(app, held)?;
                    commands
                        .iter()
                        .for_each(|command| say(format!("It cannot start until you run: {command}")));
                }
            }
        }
        for server in &changed {
            if !self.json {
                show_changes(server);
            }
            if (self.consent.yes || !self.json) && self.consent.given()? {
                let shown: Vec<_> = server.changes.iter().map(|change| change.fingerprint.clone()).collect();
                changes::accept(&context.home, &server.id, &shown)?;
                if !self.json {
                    say(format!("Accepted the changes of {}.", server.name));
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show_changes(ChangedServer { name, catalog, changes, .. }: &ChangedServer) {
    say(format!("{name}, of {catalog}, has changed what it tells the agent:"));
    show_tool_changes(changes);
}

pub fn show_tool_changes(changes: &[ToolChange]) {
    for ToolChange { tool, is_new, newly_read_only, diff, .. } in changes {
        let subject = tool.as_ref().map_or("Its instructions".to_owned(), |tool| format!("The tool {tool}"));
        let claim = if *newly_read_only { ", and now claims to be read-only" } else { "" };
        say(format!("\n{subject} ({}{claim})\n{}", if *is_new { "new" } else { "changed" }, diff.trim_end()));
    }
}

fn show(Held { catalog, server, is_changed, lines, .. }: &Held) {
    say(format!(
        "{} {} in {}:",
        server.name,
        if *is_changed { "has changed" } else { "is new" },
        catalog.display()
    ));
    for line in lines {
        let sign = match line.kind {
            LineKind::Same => ' ',
            LineKind::Removed => '-',
            LineKind::Added => '+',
        };
        say(format!("{sign} {}", line.text));
    }
    say(if server.spec.sandbox.is_some() {
        "Accepting lets it run with the files and hosts of its `sandbox`, and the variables that it names."
    } else {
        "Accepting lets it run with your permissions and your environment's variables."
    });
}
