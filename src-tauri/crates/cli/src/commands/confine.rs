//! `confine`: proposes a sandbox and tries it, or shows, widens or removes the one that a server has.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Args;
use usher_application::App;
use usher_catalog::template::escape;
use usher_catalog::{Context, Sandbox};
use usher_control::adjusting;
use usher_control::confining::{self, Overview, Policy, Refusal};

use crate::terminal::{self, Consent, count, say, warn};

#[derive(Args)]
pub struct Confine {
    /// The server
    name: String,
    /// Also let it read this file or folder
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Also let it read and change this file or folder
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// Also let it connect to this host, such as api.example.com, '*.example.com' or localhost:5432
    #[arg(long, value_name = "HOST")]
    network: Vec<String>,
    /// Take its sandbox off
    #[arg(long, conflicts_with_all = ["read", "write", "network", "no_verify"])]
    off: bool,
    /// Do not start it to try the sandbox
    #[arg(long)]
    no_verify: bool,
    /// Print what it can reach and what it was refused as JSON, and change nothing
    #[arg(long, conflicts_with_all = ["read", "write", "network", "no_verify", "off"])]
    json: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Confine {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let (name, more) = (&self.name, self.more(&app.context));
        let now = confining::overview(app, name)?;
        if self.json {
            terminal::json(&now)?;
        } else if self.off {
            self.take_off(app, &now)?;
        } else if !now.is_confined {
            self.confine(app, more).await?;
        } else if more == Policy::default() {
            self.show(&now);
        } else {
            let items: Vec<_> = Sandbox::from(more.clone()).items().cloned().collect();
            say(format!("{name} would also reach {}.", items.join(", ")));
            if self.consent.given()? {
                confining::widen(app, name, more)?;
                self.show(&confining::overview(app, name)?);
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn more(&self, context: &Context) -> Policy {
        let written = |path: &PathBuf| match path.to_str().filter(|text| text.starts_with(['~', '$'])) {
            Some(text) => text.to_owned(),
            None => escape(&context.cwd.join(path).components().collect::<PathBuf>().to_string_lossy()),
        };
        let paths = |paths: &[PathBuf]| paths.iter().map(written).collect();
        Policy { read: paths(&self.read), write: paths(&self.write), network: self.network.clone() }
    }

    async fn confine(&self, app: &App, more: Policy) -> Result<()> {
        let name = &self.name;
        let mut sandbox = Sandbox::from(confining::propose(app, name).await?);
        sandbox.extend(more.into());
        if !self.no_verify {
            warn(format!("Starting {name} once, confined…"));
            let trial = confining::try_out(app, name, sandbox.clone().into()).await?;
            trial.sentences.iter().for_each(say);
            if let Some(problem) = trial.problem {
                bail!(
                    "nothing was changed, since {name} {problem}\n--read, --write and --network give it more."
                );
            }
            say(format!("{name} starts that way, with {}.", count(trial.tools, "tool")));
            self.show_refusals(&trial.refusals);
        }
        if self.save(app, Some(sandbox.into()))? {
            say(format!(
                "{name} is confined. `usher confine {} --off` takes that back.",
                usher_os::shell_word(name)
            ));
        }
        Ok(())
    }

    fn take_off(&self, app: &App, now: &Overview) -> Result<()> {
        let name = &self.name;
        ensure!(
            now.own.is_some() || !now.is_set_by_others,
            "{name} has its sandbox from a shared catalog, and only that can take it off."
        );
        if now.own.is_none() {
            say(format!("{name} is not confined."));
        } else if self.save(app, None)? {
            self.show(&confining::overview(app, name)?);
        }
        Ok(())
    }

    fn save(&self, app: &App, policy: Option<Policy>) -> Result<bool> {
        let request = confining::request(&self.name, policy);
        terminal::show_masked_change(&adjusting::plan(app, &request)?.change, &app.redactor)?;
        Ok(self.consent.given()? && adjusting::apply(app, &request).map(|_| true)?)
    }

    fn show(&self, now: &Overview) {
        say(format!("{} is {}confined.", self.name, if now.is_confined { "" } else { "not " }));
        now.sentences.iter().for_each(say);
        now.obstacle
            .iter()
            .filter(|_| now.is_confined)
            .for_each(|why| warn(format!("It does not start here, because {why}.")));
        self.show_refusals(&now.refusals);
    }

    fn show_refusals(&self, refusals: &[Refusal]) {
        for refusal in refusals {
            let name = usher_os::shell_word(&self.name);
            let fix = refusal.option().map(|option| format!(" `usher confine {name} {option}` allows it."));
            say(format!("It was not allowed to {refusal}.{}", fix.unwrap_or_default()));
        }
    }
}
