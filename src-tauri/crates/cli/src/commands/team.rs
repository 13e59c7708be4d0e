use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use usher_application::App;
use usher_control::teams::{self, TeamLaunch, TeamRow};

use super::secrets::read_value;
use crate::terminal::{self, Consent, ago, say};

const AUTHORIZATION: &str = "the Authorization header, such as `Bearer …`";

#[derive(Args)]
pub struct Team {
    #[command(subcommand)]
    action: Option<Action>,
    /// Which team, by a part of its address, if you are in several
    #[arg(long, global = true, value_name = "URL")]
    team: Option<String>,
    /// Print each team's state as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Use the catalog at a URL beside your own
    Join {
        url: String,
        /// Ask for an Authorization value, or read it from a pipe
        #[arg(long)]
        authorize: bool,
        /// Use it in this project only
        #[arg(long)]
        here: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Stop using it, and delete its copies and the secrets entered for it
    Leave(Consent),
    /// Fetch it now
    Update,
    /// Do without one of its servers
    Exclude {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Use a server that you excluded again
    Include {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Give your value for one of its ${NAME} placeholders
    Set {
        name: String,
        /// Unset when absent
        value: Option<String>,
        /// For this project only
        #[arg(long)]
        here: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Store a secret for one of its placeholders. Type the value when asked, or pipe it in
    Secret {
        name: String,
        /// For this project only
        #[arg(long)]
        here: bool,
        /// Caught here, because the usual complaint about an extra argument would print it.
        #[arg(hide = true)]
        value: Vec<String>,
    },
    /// Store the Authorization value for its address; an empty one deletes it
    Authorize,
    /// Show what a version changed
    Changes {
        /// [default: the newest]
        version: Option<u64>,
    },
    /// Go back to an earlier version, and stay there
    Rollback {
        /// [default: the one before the version in force]
        version: Option<u64>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Follow the newest version again
    Latest(Consent),
}

impl Team {
    /// Whether `--project` changes what it does.
    pub fn heeds_project(&self) -> bool {
        match &self.action {
            None | Some(Action::Update) => true,
            Some(Action::Join { here, .. } | Action::Set { here, .. } | Action::Secret { here, .. }) => *here,
            Some(Action::Leave(_) | Action::Authorize | Action::Changes { .. })
            | Some(Action::Exclude { .. } | Action::Include { .. })
            | Some(Action::Rollback { .. } | Action::Latest(_)) => false,
        }
    }

    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let (context, team) = (&app.context, self.team.as_deref());
        match self.action {
            None => return status(app, self.json),
            Some(Action::Update) => {
                teams::update(app).await?;
                return status(app, self.json);
            }
            Some(Action::Join { url, authorize, here, consent }) => {
                join(app, &url, authorize, here, &consent).await?;
            }
            Some(Action::Leave(consent)) => {
                let change = teams::plan_leave(context, team)?;
                terminal::show_change(&change)?;
                say("Its copies, its authorization and the secrets that you entered for it will be deleted.");
                if consent.given()? {
                    teams::leave(app, team, &change)?;
                }
            }
            Some(Action::Exclude { name, consent }) => {
                consent.apply(&teams::plan_exclude(context, team, &name, true)?, &context.home)?;
            }
            Some(Action::Include { name, consent }) => {
                consent.apply(&teams::plan_exclude(context, team, &name, false)?, &context.home)?;
            }
            Some(Action::Set { name, value, here, consent }) => {
                consent
                    .apply(&teams::plan_value(app, team, &name, value.as_deref(), here)?, &context.home)?;
            }
            Some(Action::Secret { name, here, value }) => {
                ensure!(
                    value.is_empty() && !name.contains('='),
                    "nothing was stored. Give only the name, then type the value or pipe it in."
                );
                teams::set_secret(app, team, &name, &read_value(&name)?, here)?;
                say(format!("Stored {name}."));
            }
            Some(Action::Authorize) => {
                teams::authorize(app, team, Some(&read_value(AUTHORIZATION)?))?;
                teams::update(app).await?;
                return status(app, self.json);
            }
            Some(Action::Changes { version }) => {
                say(teams::changes(context, team, version, false)?.trim_end())
            }
            Some(Action::Rollback { version, consent }) => {
                let mut earlier = teams::versions(context, team)?
                    .into_iter()
                    .skip_while(|version| !version.is_in_force)
                    .skip(1);
                let number = version
                    .or(earlier.next().map(|version| version.number))
                    .context("there is no earlier version")?;
                go_to(app, team, number, false, &consent)?;
            }
            Some(Action::Latest(consent)) => {
                let newest =
                    teams::versions(context, team)?.first().context("it has not been fetched yet")?.number;
                go_to(app, team, newest, true, &consent)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn go_to(app: &App, team: Option<&str>, number: u64, follow: bool, consent: &Consent) -> Result<()> {
    say(teams::changes(&app.context, team, Some(number), true)?.trim_end());
    if consent.given()? {
        teams::use_version(&app.context, team, number, follow)?;
        let until = if follow { "" } else { " until `usher team latest`" };
        say(format!("Version {number} is in force{until}."));
    }
    Ok(())
}

fn show(launch: &TeamLaunch) {
    say(launch.definition.lines().fold(launch.name.clone(), |text, line| format!("{text}\n  {line}")));
}

/// Shows the team's launches, asks, and joins. Says whether it did.
pub async fn join(app: &App, url: &str, authorize: bool, here: bool, consent: &Consent) -> Result<bool> {
    let authorization = authorize.then(|| read_value(AUTHORIZATION)).transpose()?;
    let offer = teams::offer(app, url, authorization.as_ref()).await.map_err(|error| match error {
        teams::Error::Fetch(error) if error.asks_for_authorization() && !authorize => {
            anyhow::anyhow!("{error} Add --authorize to enter one.")
        }
        other => other.into(),
    })?;
    let change = teams::plan_join(&app.context, url, here)?;
    terminal::show_change(&change)?;
    say(format!("\n{} has:", offer.label));
    offer.launches.iter().for_each(show);
    say("Joining lets these run with your permissions and your environment's variables.");
    let agreed = consent.given()?;
    if agreed {
        teams::join(app, url, &offer.text, authorization.as_ref(), &change)?;
        say("Joined. A server that the team adds or changes later waits for `usher review`.");
        let row = || teams::list(app).map(|rows| rows.into_iter().find(|row| row.label == offer.label));
        if let Some(row) = row()?.filter(|_| !consent.yes) {
            let mut answers = Default::default();
            super::inputs::ask(&row.inputs, &mut answers)?;
            teams::answer(app, Some(&row.key), &answers, false)?;
        }
        row()?.iter().for_each(next_steps);
    }
    Ok(agreed)
}

fn next_steps(row: &TeamRow) {
    for (need, command) in row.needs.iter().filter_map(|need| Some((need, need.command()?))) {
        say(format!("  {} cannot start until you run: {command}", need.used_by.join(", ")));
    }
    for launch in row.launches.iter().filter(|launch| launch.is_held) {
        say(format!("  {} is new or changed, and waits for: usher review", launch.name));
    }
}

fn status(app: &App, as_json: bool) -> Result<ExitCode> {
    let rows = teams::list(app)?;
    if as_json {
        terminal::json(&rows)?;
    } else if rows.is_empty() {
        say("You are in no team. `usher team join URL` joins one.");
    }
    for row in rows.iter().filter(|_| !as_json) {
        say(&row.label);
        let names: Vec<_> = row.launches.iter().map(|launch| launch.name.as_str()).collect();
        say(format!("  has: {}", if names.is_empty() { "nothing yet".to_owned() } else { names.join(", ") }));
        if !row.excluded.is_empty() {
            say(format!("  excluded: {}", row.excluded.join(", ")));
        }
        for version in &row.versions {
            let mark = match (version.is_in_force, row.is_held_back) {
                (true, true) => " (in force until `usher team latest`)",
                (true, false) => " (in force)",
                (false, _) => "",
            };
            say(format!("  version {}, fetched {}{mark}", version.number, ago(version.fetched_at)));
        }
        next_steps(row);
    }
    let failures = rows.iter().filter_map(|row| {
        let kept = if row.versions.is_empty() { "" } else { " The last good version stays in force." };
        Some(format!("{} was not updated: {}{kept}", row.label, row.error.as_ref()?))
    });
    Ok(terminal::exit_code(terminal::report(&failures.collect::<Vec<_>>())))
}
