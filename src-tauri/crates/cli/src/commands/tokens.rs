use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use usher_catalog::{Context, Place, same_name};
use usher_control::tokens::{self, Reach, Terms, TokenRow};

use crate::terminal::{self, say};

#[derive(Subcommand)]
pub enum Tokens {
    /// Make a token and print it, once. With --project, its sessions are in that folder
    Add {
        /// What rules and the log call it
        name: String,
        #[command(flatten)]
        more: More,
        /// Let its client answer `ask` rules and name roots, as a host on this machine can
        #[arg(long)]
        trusted: bool,
        /// Also take it in the address, as /TOKEN/mcp, for a client that cannot send a header
        #[arg(long)]
        in_url: bool,
    },
    /// Show the tokens, and what each may reach
    List {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Change what a token may reach
    Edit {
        name: String,
        #[command(flatten)]
        more: More,
        /// Take this server away
        #[arg(long, value_name = "NAME")]
        no_server: Vec<String>,
        /// Leave it only the servers that it names
        #[arg(long, conflicts_with = "all_servers")]
        no_all_servers: bool,
        /// Take the skills away
        #[arg(long, conflicts_with = "skills")]
        no_skills: bool,
    },
    /// Refuse a token from now on, and end its sessions
    Remove { name: String },
}

#[derive(Args)]
pub struct More {
    /// Let it reach this server, or `worlds`; can be repeated
    #[arg(long, value_name = "NAME")]
    server: Vec<String>,
    /// Let it reach every server, those that you add later included
    #[arg(long)]
    all_servers: bool,
    /// Let it read your skills
    #[arg(long)]
    skills: bool,
}

impl More {
    fn added_to(self, mut reach: Reach) -> Reach {
        reach.servers.extend(self.server);
        Reach {
            all_servers: reach.all_servers || self.all_servers,
            skills: reach.skills || self.skills,
            ..reach
        }
    }
}

impl Tokens {
    pub fn run(self, context: &Context, place: &Place) -> Result<ExitCode> {
        match self {
            Self::Add { name, more, trusted, in_url } => {
                let project = place.project.is_some().then(|| context.project.clone());
                let terms = Terms { project, trusted, in_url };
                terminal::output(&tokens::add(context, &name, &more.added_to(Reach::default()), &terms)?);
                terminal::warn(
                    "Usher keeps only its hash, so it is not shown again. `usher lines` shows how to use it.",
                );
                let row = tokens::find(context, &name)?;
                row.remarks.iter().for_each(terminal::warn);
                if !row.remarks.is_empty() && row.reach.servers.is_empty() {
                    terminal::warn(format!(
                        "`usher token edit {} --server NAME` gives it a server.",
                        row.name
                    ));
                }
            }
            Self::List { json } => match tokens::list(context)? {
                rows if json => terminal::json(&rows)?,
                rows if rows.is_empty() => {
                    say("There are no tokens. `usher token add NAME --server NAME` makes one.")
                }
                rows => print(&rows),
            },
            Self::Edit { name, more, no_server, no_all_servers, no_skills } => {
                let mut reach = more.added_to(tokens::find(context, &name)?.reach);
                reach.all_servers &= !no_all_servers;
                reach.skills &= !no_skills;
                for server in &no_server {
                    ensure!(
                        !reach.all_servers,
                        "this token reaches every server, so nothing was changed. Add --no-all-servers, or run \
                         `usher disable NAME --host token:{name}`."
                    );
                    let taken = reach.servers.extract_if(.., |known| same_name(known, server)).count();
                    ensure!(
                        taken > 0,
                        "this token has no server named \"{server}\", so nothing was changed."
                    );
                }
                tokens::set_reach(context, &name, &reach)?;
                print(&[tokens::find(context, &name)?]);
            }
            Self::Remove { name } => {
                tokens::remove(context, &name)?;
                say(format!("Removed the token {name}. It is refused from now on."));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(rows: &[TokenRow]) {
    let cells = |TokenRow { name, created, reach, terms, .. }: &TokenRow| {
        let mut reached =
            if reach.all_servers { vec!["every server".to_owned()] } else { reach.servers.clone() };
        reached.extend(reach.skills.then(|| "skills".to_owned()));
        if reached.is_empty() {
            reached.push("nothing".to_owned());
        }
        let mut notes = vec![format!("made {}", terminal::ago(*created))];
        notes.extend(terms.project.as_ref().map(|project| format!("in {}", project.display())));
        notes.extend(terms.trusted.then(|| "trusted".to_owned()));
        notes.extend(terms.in_url.then(|| "taken in a URL".to_owned()));
        vec![name.clone(), reached.join(", "), notes.join(", ")]
    };
    terminal::table(rows.iter().map(cells).collect());
    for row in rows {
        row.remarks.iter().for_each(|remark| say(format!("{}: {remark}", row.name)));
    }
}
