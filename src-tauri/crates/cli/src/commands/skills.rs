use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use usher_application::App;
use usher_control::skills::{self, NewSource, SkillRow, SkillsOverview, Standing};

use crate::terminal::{self, Consent, count, say, warn};

const ASSERTION_FAILED: u8 = 2;
const DESCRIPTION_WIDTH: usize = 60;

#[derive(Subcommand)]
pub enum Skills {
    /// Show the skills, what each costs to read, and why any is not served
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Add a source: a folder, a git repository, or the URL of an index.json
    Add {
        /// The folder or address
        place: String,
        /// Its name in reports [default: from the place]
        #[arg(long)]
        id: Option<String>,
        /// What kind of source it is [default: from the place]
        #[arg(long = "type", value_parser = ["directory", "git", "http"])]
        kind: Option<String>,
        /// The git branch, tag or commit
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
        /// A git token, or an index's Authorization value, as '${secret:NAME}'
        #[arg(long, visible_alias = "authorization", value_name = "PLACEHOLDER")]
        token: Option<String>,
        /// Add it without fetching it first
        #[arg(long)]
        no_verify: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Remove a source from the catalog; its files stay
    Remove {
        /// The source
        id: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Write a new skill
    New {
        /// Lower-case letters, digits and hyphens
        name: String,
        /// What it does, and when to use it
        description: String,
    },
    /// Serve skills only while their files are as they are now
    Pin {
        /// The skills [default: all that have no pin]
        names: Vec<String>,
        /// Remove their pins
        #[arg(long, requires = "names")]
        remove: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Stop serving a skill
    Off {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Serve a skill again
    On {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Fetch remote sources and report every problem; exits with 2 if there is one
    Check {
        /// Use the copies that are there
        #[arg(long)]
        offline: bool,
        /// Print the report as JSON
        #[arg(long)]
        json: bool,
    },
}

impl Skills {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let (context, home) = (&app.context, &app.context.home);
        match self {
            Self::List { json } => list(&skills::overview(context), json)?,
            Self::Add { place, id, kind, reference, token, no_verify, consent } => {
                let new = NewSource { place, id, kind, reference, credential: token };
                let (change, id) = skills::plan_add_source(context, &new)?;
                terminal::show_change(&change)?;
                if consent.given()? {
                    if !no_verify {
                        skills::try_source(app, &new, None).await?;
                    }
                    change.apply(home)?;
                    let overview = skills::overview(context);
                    let found = overview.skills.iter().filter(|skill| skill.source == id).count();
                    say(format!("Added {id}, with {}.", count(found, "skill")));
                    overview.problems.iter().for_each(warn);
                }
            }
            Self::Remove { id, consent } => {
                consent.apply(&skills::plan_remove_source(context, &id)?, home)?;
            }
            Self::New { name, description } => {
                say(format!(
                    "Write its steps in {}",
                    skills::create(context, &name, &description, "")?.display()
                ));
            }
            Self::Pin { names, remove, consent } => {
                let plan = if remove { skills::plan_unpin } else { skills::plan_pin };
                consent.apply(&plan(context, &names)?, home)?;
            }
            Self::Off { name, consent } => {
                consent.apply(&skills::plan_switch(context, &name, false)?, home)?;
            }
            Self::On { name, consent } => {
                consent.apply(&skills::plan_switch(context, &name, true)?, home)?;
            }
            Self::Check { offline, json } => {
                if !offline {
                    skills::fetch(app, || ()).await;
                }
                let overview = skills::overview(context);
                if json {
                    terminal::json(&overview)?
                } else {
                    check(&overview)
                }
                return Ok(ExitCode::from(if overview.problems.is_empty() { 0 } else { ASSERTION_FAILED }));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn state(skill: &SkillRow) -> &'static str {
    match skill.standing {
        Standing::Served if skill.remark.is_some() => "changed, served",
        Standing::Served if skill.pinned => "pinned",
        Standing::Served => "served",
        Standing::Denied | Standing::NotAllowed => "off",
        Standing::Changed => "changed, withheld",
        Standing::Shadowed => "shadowed",
    }
}

fn not_served(skill: &SkillRow) -> String {
    format!("{} is not served: {}", skill.folder.display(), skill.remark.as_deref().unwrap_or_default())
}

fn list(overview: &SkillsOverview, as_json: bool) -> Result<()> {
    if as_json {
        terminal::json(&overview.skills)?;
    } else if overview.skills.is_empty() {
        say("There are no skills. `usher skills add FOLDER_OR_URL` adds a source.");
    } else {
        let heading = ["NAME", "SOURCE", "STATE", "TOKENS", "READS", "DESCRIPTION"].map(String::from).into();
        let rows = overview.skills.iter().map(|skill| {
            let description = usher_search::text::one_line(&skill.description, DESCRIPTION_WIDTH);
            vec![
                skill.name.clone(),
                skill.source.clone(),
                state(skill).into(),
                skill.tokens.to_string(),
                skill.reads.to_string(),
                description,
            ]
        });
        terminal::table([heading].into_iter().chain(rows).collect());
    }
    overview
        .skills
        .iter()
        .filter(|skill| skill.standing == Standing::Shadowed)
        .map(not_served)
        .for_each(warn);
    overview.problems.iter().for_each(warn);
    Ok(())
}

fn check(overview: &SkillsOverview) {
    let sources = overview.sources.iter();
    terminal::table(
        sources
            .map(|source| vec![source.id.clone(), count(source.skills, "skill"), source.place.clone()])
            .collect(),
    );
    for skill in &overview.skills {
        if !matches!(skill.standing, Standing::Served | Standing::Changed) {
            say(format!("note: {}", not_served(skill)));
        }
        skill.advice.iter().for_each(|advice| say(format!("note: {}: {advice}", skill.name)));
    }
    overview.problems.iter().for_each(|problem| say(format!("problem: {problem}")));
    let served = overview.skills.iter().filter(|skill| skill.standing == Standing::Served).count();
    say(format!("{} served, {}.", count(served, "skill"), count(overview.problems.len(), "problem")));
}
