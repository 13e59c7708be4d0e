//! `confine`: proposes a sandbox and tries it, or shows, widens or removes the one that a server has.

use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Args;
use usher_application::App;
use usher_catalog::template::escape;
use usher_catalog::{Context, Sandbox};
use usher_control::adjusting;
use usher_control::confining::{self, Overview, Policy, Refusal};
use usher_home::files::canonical;

use crate::terminal::{self, Consent, count, say, warn};

#[derive(Args)]
pub struct Confine {
    /// The server
    pub name: String,
    /// Also let it read this file or folder
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Also let it read and change this file or folder
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// Also let it connect to this host, such as api.example.com, '*.example.com' or localhost:5432
    #[arg(long, value_name = "HOST")]
    network: Vec<String>,
    /// Take this file, folder or host out of its sandbox
    #[arg(long, value_name = "PATH|HOST", conflicts_with_all = ["read", "write", "network"])]
    revoke: Vec<String>,
    /// Take its sandbox off
    #[arg(long, conflicts_with_all = ["read", "write", "network", "revoke", "no_verify"])]
    off: bool,
    /// Do not start it to try the sandbox
    #[arg(long)]
    no_verify: bool,
    /// Print what it can reach and what it was refused as JSON, and change nothing
    #[arg(long, conflicts_with_all = ["read", "write", "network", "revoke", "no_verify", "off"])]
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
        } else if !self.revoke.is_empty() {
            self.narrow(app, now)?;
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
        let paths = |paths: &[PathBuf]| paths.iter().map(|path| written(context, path)).collect();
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
                self.show_refusals(&trial.refusals);
                let is_for_packages = problem.contains("could not install");
                let step = if is_for_packages { "" } else { "\n--read, --write and --network give it more." };
                bail!("nothing was changed, since {name} {problem}{step}");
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

    fn narrow(&self, app: &App, now: Overview) -> Result<()> {
        let (name, context) = (&self.name, &app.context);
        let Some(mut policy) = now.own else {
            bail!(
                "you have given {name} no sandbox. `usher confine {}` proposes one.",
                usher_os::shell_word(name)
            )
        };
        let place = |text: &str| canonical(&context.locate(text.as_ref()));
        for item in &self.revoke {
            let mut taken = policy.network.extract_if(.., |host| host.eq_ignore_ascii_case(item)).count();
            for paths in [&mut policy.read, &mut policy.write] {
                taken += paths.extract_if(.., |path| path == item || place(path) == place(item)).count();
            }
            let left = [&policy.read[..], &policy.write, &policy.network].concat().join(", ");
            ensure!(
                taken > 0,
                "nothing was changed, since the sandbox of {name} does not list {item}. It has [{left}]."
            );
        }
        if self.save(app, Some(policy))? {
            self.show(&confining::overview(app, name)?);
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

/// As the catalog has it: from the root, unless it begins with a placeholder.
fn written(context: &Context, path: &Path) -> String {
    if let Some(text) = path.to_str().filter(|text| text.starts_with(['~', '$'])) {
        return text.to_owned();
    }
    let whole: PathBuf = context.cwd.join(path).components().collect();
    // With `..` it would depend on a folder that has nothing to do with it.
    let goes_up = whole.components().any(|part| part == Component::ParentDir);
    escape(&if goes_up { canonical(&whole) } else { whole }.to_string_lossy())
}
