//! `edit`: any field of a server.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use usher_application::App;
use usher_catalog::{Decision, FieldChange, Place};
use usher_control::adjusting::{self, Adjustment, Request};
use usher_control::controls::Guard;
use usher_control::packages::Asked;

use super::adjusting::decisions;
use super::launch::{Launch, pair};
use crate::terminal::{self, Consent, say, warn};

#[derive(Args)]
#[command(after_help = "With --host or --project, the rules and switches hold only there.

Examples:
  usher edit time -- uvx mcp-server-time@2
  usher edit github --env GITHUB_TOKEN=\"$NEW_TOKEN\" --unset env=DEBUG
  usher edit github --read-only --host codex
  usher edit github --set callTimeoutSeconds=300 --unset deny='delete_*'
  usher edit github --set 'rules=[{tool: \"push\", action: \"ask\", when: {branch: \"main\"}}]'")]
pub struct Edit {
    /// The server
    name: String,
    #[command(flatten)]
    launch: Launch,
    /// Rename it, as `usher rename` does
    #[arg(long = "name", value_name = "NEW")]
    new_name: Option<String>,
    /// One line on what it is for
    #[arg(long)]
    summary: Option<String>,
    /// Guidance that the agent gets with its tools
    #[arg(long)]
    instructions: Option<String>,
    /// Stop denying, or asking about, these tools
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    allow: Vec<String>,
    /// Also confirm each call to the tools that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    ask: Vec<String>,
    /// Also hide and refuse the tools that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    deny: Vec<String>,
    /// Add to the only tools that are allowed
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only: Vec<String>,
    /// Also list the tools that match as ordinary tools
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pin: Vec<String>,
    /// Hide and refuse every tool that is not marked read-only
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    read_only: Option<bool>,
    /// Confirm each call to a tool that is not marked as harmless
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ask_destructive: Option<bool>,
    /// Hold back new and changed tools until you have reviewed them
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    locked: Option<bool>,
    /// Which sessions use one process of it
    #[arg(long, value_parser = ["session", "project", "machine"])]
    sharing: Option<String>,
    /// Set any field of the catalog; a list or an object is JSON5
    #[arg(long, value_name = "FIELD=VALUE", value_parser = |text: &str| pair(text, '='))]
    set: Vec<(String, String)>,
    /// Remove a field, or one item of it
    #[arg(long, value_name = "FIELD[=ITEM]")]
    unset: Vec<String>,
    /// Do not install the packages that a new launch names
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Edit {
    pub async fn run(self, app: &App, place: Place) -> Result<ExitCode> {
        let adjustments = self.adjustments(app)?;
        ensure!(!adjustments.is_empty(), "say what to change. `usher help edit` lists the options.");
        let request = Request::in_entry(&self.name, place, adjustments);
        let plan = adjusting::plan(app, &request)?;
        if plan.changes_the_catalog() {
            terminal::show_masked_change(&plan.change, &app.redactor)?;
        }
        for secret in plan.secret_names() {
            say(format!("The credential goes to the secret store, as {secret}."));
        }
        plan.notes.iter().for_each(warn);
        if plan.is_empty() {
            say("There is nothing to change.");
        } else if self.consent.given()? {
            let (name, before) = (self.new_name.as_ref().unwrap_or(&self.name), Asked::by(app, &self.name));
            adjusting::apply(app, &request)?;
            say(format!("Changed {name}."));
            if !self.no_verify && Asked::by(app, name).needs_lock_after(&before) {
                super::packages::lock_one(app, name).await;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn adjustments(&self, app: &App) -> Result<Vec<Adjustment>> {
        let mut fields = Vec::new();
        for text in &self.unset {
            fields.push(match text.split_once('=') {
                Some((field, item)) => (field, FieldChange::Remove(item.to_owned())),
                None => (text.as_str(), FieldChange::Unset),
            });
        }
        fields.extend(self.launch.changes(&app.context)?);
        let texts = [
            ("name", &self.new_name),
            ("summary", &self.summary),
            ("instructions", &self.instructions),
            ("sharing", &self.sharing),
        ];
        for (field, text) in texts {
            fields.extend(text.clone().map(|text| (field, FieldChange::Set(text))));
        }
        fields.extend(self.set.iter().map(|(field, text)| (field.as_str(), FieldChange::Set(text.clone()))));
        for (field, globs) in [("only", &self.only), ("pin", &self.pin)] {
            fields.extend(globs.iter().map(|glob| (field, FieldChange::Add(glob.trim().to_owned()))));
        }
        let mut all: Vec<_> = fields
            .into_iter()
            .map(|(field, change)| Adjustment::Field { field: field.into(), change })
            .collect();
        let guards = [
            (Guard::ReadOnly, self.read_only),
            (Guard::AskDestructive, self.ask_destructive),
            (Guard::Locked, self.locked),
        ];
        for (guard, is_on) in guards {
            all.extend(is_on.map(|is_on| Adjustment::Guard { guard, is_on }));
        }
        // The strictest comes last, so that it wins for a tool that is named twice.
        all.extend(decisions(&self.allow, Decision::Allow));
        all.extend(decisions(&self.ask, Decision::Ask));
        all.extend(decisions(&self.deny, Decision::Deny));
        Ok(all)
    }
}
