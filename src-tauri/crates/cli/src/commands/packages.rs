//! `lock`, `update` and `rollback`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use usher_application::App;
use usher_catalog::Context;
use usher_control::packages::{self, Outcome, Report, Terms};

use super::review::show_tool_changes;
use crate::terminal::{self, count, say, warn};

/// Long enough for a session's first calls to have the machine to themselves.
const LOOK_AGAIN: Duration = Duration::from_secs(15 * 60);

#[derive(Args)]
pub struct Lock {
    /// Only these servers
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Take them out of the lock, so that they start through their launchers
    #[arg(long, requires = "names", conflicts_with = "reinstall")]
    remove: bool,
    /// Install the locked packages afresh
    #[arg(long)]
    reinstall: bool,
    /// Print what was done as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Update {
    /// Only these servers
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Take the newest release, however young
    #[arg(long)]
    now: bool,
    /// Take newer dependencies even where the server's own version stays
    #[arg(long)]
    dependencies: bool,
    /// Accept changed tools and new install scripts without asking
    #[arg(long, short)]
    yes: bool,
    /// From now on, take only releases that are this old; nothing is updated now
    #[arg(long, value_name = "DAYS", conflicts_with_all = ["names", "now", "dependencies"])]
    min_age: Option<u16>,
    /// From now on, look for updates daily, or never; nothing is updated now
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(conflicts_with_all = ["names", "now", "dependencies"])]
    automatic: Option<bool>,
    /// Print what was done as JSON
    #[arg(long)]
    json: bool,
    /// Do the daily check, if it is due
    #[arg(long, hide = true, exclusive = true)]
    daily: bool,
}

#[derive(Args)]
pub struct Rollback {
    name: String,
}

/// For a relay or a hub, which also does this when it ends.
pub async fn keep_current(context: Context) {
    loop {
        tokio::time::sleep(LOOK_AGAIN).await;
        packages::start_daily_update(&context);
    }
}

/// A failure's later lines are the output of a program.
pub fn indented(text: &str) -> String {
    text.replace('\n', "\n  ")
}

fn conclude(reports: &[Report], as_json: bool, if_none: &str) -> Result<ExitCode> {
    if as_json {
        terminal::json(&reports)?;
    } else if reports.is_empty() {
        say(if_none);
    }
    let is_failure = |report: &Report| {
        report.outcome == Outcome::Failed || report.waiting.as_ref().is_some_and(|waiting| waiting.is_broken)
    };
    Ok(terminal::exit_code(!reports.iter().any(is_failure)))
}

/// Says which server is being installed, and then how that went.
fn progress(name: &str, report: Option<&Report>) {
    match report {
        Some(report) => say(indented(&report.text)),
        None => warn(format!("Installing the packages of {name}…")),
    }
}

/// For a server that has just been added or changed, which stays whatever becomes of this.
pub async fn lock_one(app: &App, name: &str) {
    if let Err(error) = packages::lock(app, &[name.to_owned()], false, progress).await {
        say(format!("{}.", error.to_string().trim_end_matches('.')));
    }
}

impl Lock {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let show = |name: &str, report: Option<&Report>| {
            if !self.json {
                progress(name, report);
            }
        };
        let mut reports = Vec::new();
        if self.remove {
            for name in &self.names {
                reports.push(packages::unlock(app, name)?);
                show(name, reports.last());
            }
        } else {
            reports = packages::lock(app, &self.names, self.reinstall, show).await?;
        }
        conclude(
            &reports,
            self.json,
            "There is nothing to lock. `usher list` says why a server's packages cannot be.",
        )
    }
}

impl Update {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        if self.daily {
            packages::update_daily(app).await.unwrap_or_else(|error| tracing::warn!("{error}"));
            return Ok(ExitCode::SUCCESS);
        }
        if self.min_age.is_some() || self.automatic.is_some() {
            return self.change_settings(app);
        }
        let terms = Terms::new(self.now, self.dependencies);
        let mut reports = packages::update(app, &self.names, terms, |report| self.show(report)).await?;
        for report in &mut reports {
            // Its tools are seen only once its install scripts have been allowed to run.
            for _ in 0..2 {
                let Some(waiting) = report.waiting.as_ref().filter(|waiting| !waiting.is_broken) else {
                    break;
                };
                if !self.agrees(&report.name, &waiting.version)? {
                    break;
                }
                *report = packages::accept(app, &report.name, &waiting.revision).await?;
                self.show(report);
            }
        }
        conclude(
            &reports,
            self.json,
            "No server is locked. `usher lock` locks those that start through npx or uvx.",
        )
    }

    fn show(&self, report: &Report) {
        if !self.json {
            say(indented(&report.text));
            report.waiting.iter().for_each(|waiting| show_tool_changes(&waiting.changes));
            if report.outcome == Outcome::HeldBack {
                say("  With --now it is taken at once.");
            }
        }
    }

    fn agrees(&self, name: &str, version: &str) -> Result<bool> {
        if self.yes || self.json {
            return Ok(self.yes);
        }
        if terminal::is_interactive() {
            return terminal::confirm(&format!("Update {name} to {version}?"));
        }
        say(format!("The same command with --yes updates {name} to {version}."));
        Ok(false)
    }

    fn change_settings(&self, app: &App) -> Result<ExitCode> {
        packages::change_settings(&app.context, self.min_age, self.automatic)?;
        let settings = packages::settings(&app.context)?;
        let is_own = app.context.catalog_path() == app.context.home.catalog();
        let when = if settings.is_automatic && is_own { "daily" } else { "only by `usher update`" };
        let age = count(settings.minimum_age_days.into(), "day");
        if self.json {
            terminal::json(&settings)?;
        } else {
            say(format!("Updates are looked for {when}, among releases at least {age} old."));
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Rollback {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        say(indented(&packages::rollback(app, &self.name).await?.text));
        Ok(ExitCode::SUCCESS)
    }
}
