//! `enable`, `disable`, `allow`, `ask` and `deny`: the app's switches. Like those, they act at once.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use usher_application::App;
use usher_catalog::{Decision, Place};
use usher_control::adjusting::{self, Adjustment, Request};

use crate::terminal::{self, say, warn};

#[derive(Args)]
pub struct Preview {
    /// Show the change and stop
    #[arg(long)]
    dry_run: bool,
    // Scripts pass it to every command that changes a file.
    #[arg(long, short, hide = true)]
    yes: bool,
}

#[derive(Args)]
pub struct Switch {
    /// The server
    pub name: String,
    #[command(flatten)]
    preview: Preview,
}

impl Switch {
    pub fn run(self, app: &App, place: Place, is_on: bool) -> Result<ExitCode> {
        let done = format!("{} is {}{}.", self.name, if is_on { "on" } else { "off" }, place.suffix());
        let request = Request::own(&self.name, place, vec![Adjustment::Enable { is_on }]);
        self.preview.carry_out(app, &request, &done)
    }
}

#[derive(Args)]
pub struct Decide {
    /// The server
    pub name: String,
    /// Its tools, by name or by a glob such as 'delete_*'
    #[arg(value_name = "TOOL", required = true, value_delimiter = ',')]
    tools: Vec<String>,
    #[command(flatten)]
    preview: Preview,
}

pub fn decisions(tools: &[String], decision: Decision) -> impl Iterator<Item = Adjustment> {
    let named = tools.iter().map(|tool| tool.trim()).filter(|tool| !tool.is_empty());
    named.map(move |tool| Adjustment::Decide { tool: tool.to_owned(), decision })
}

impl Decide {
    pub fn run(self, app: &App, place: Place, decision: Decision) -> Result<ExitCode> {
        let done = format!("Changed the rules of {}{}.", self.name, place.suffix());
        let request = Request::own(&self.name, place, decisions(&self.tools, decision).collect());
        self.preview.carry_out(app, &request, &done)
    }
}

impl Preview {
    fn carry_out(&self, app: &App, request: &Request, done: &str) -> Result<ExitCode> {
        let plan =
            if self.dry_run { adjusting::plan(app, request)? } else { adjusting::apply(app, request)? };
        if plan.is_empty() {
            say("There is nothing to change.");
        } else if self.dry_run {
            terminal::show_masked_change(&plan.change, &app.redactor)?;
        } else {
            say(done);
        }
        plan.notes.iter().for_each(warn);
        Ok(ExitCode::SUCCESS)
    }
}
