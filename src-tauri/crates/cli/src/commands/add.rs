//! `usher add`: from options, or from whatever a server's makers offer.

use std::io::Read;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use usher_application::App;
use usher_catalog::{Catalog, Context, Place, Server};
use usher_control::adding::{self, Pick, Reading, RecipeRow, Source, TEXT_LIMIT_MIB};
use usher_control::editing::{self, Addition};
use usher_control::hosts::{Answers, Input, shown_values};
use usher_control::{accounts, directory, index, servers, sign_in};

use super::inputs::{self, Inputs};
use super::launch::{self, Launch};
use super::marks::Marks;
use super::sign_in::visit_between_questions;
use crate::terminal::{self, Consent, count, say, warn};

const FILE_ENDINGS: [&str; 8] = [".json", ".jsonc", ".toml", ".yaml", ".yml", ".md", ".mcpb", ".dxt"];

#[derive(Args)]
#[command(after_help = "Examples:
  usher add playwright
  usher add time -- uvx mcp-server-time
  usher add github https://api.githubcopilot.com/mcp/ --header 'Authorization: Bearer ${secret:github}'
  usher add --from 'claude mcp add --transport http docs https://docs.example.com/mcp'
  usher add --from notes.mcpb")]
pub struct Add {
    /// What the agent will call it. Alone, it is a server of `usher directory`
    #[arg(required_unless_present = "from")]
    name: Option<String>,
    #[command(flatten)]
    launch: Launch,
    /// A host's snippet or `mcp add` command, a link, a server.json or a bundle; `-` reads stdin
    #[arg(long, value_name = "TEXT|FILE|-", conflicts_with_all = ["words", "url"], allow_hyphen_values = true)]
    from: Option<String>,
    /// Add another account of this server of yours, with secrets and a sign-in of its own
    #[arg(long, value_name = "SERVER", conflicts_with_all = ["from", "words", "url", "secret", "not_secret"])]
    like: Option<String>,
    /// Of the servers that --from lists, add the one with this number [default: the first of each name]
    #[arg(long, value_name = "NUMBER", requires = "from", value_delimiter = ',')]
    pick: Vec<std::num::NonZeroUsize>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    marks: Marks,
    /// One line on what it is for [default: derived from the server]
    #[arg(long)]
    summary: Option<String>,
    /// Allow only the tools that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only: Vec<String>,
    /// Hide and refuse the tools that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    deny: Vec<String>,
    /// Confirm each call to the tools that match
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    ask: Vec<String>,
    /// Also list the tools that match as ordinary tools
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pin: Vec<String>,
    /// Do not install the server's packages, or start it to see that it connects
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Add {
    /// With a host or a project, the server is only for that one.
    pub async fn run(mut self, app: &App, place: Place) -> Result<ExitCode> {
        servers::check_host(&Catalog::load(&app.context), &place)?;
        let source = match (&self.from, &self.name) {
            (Some(from), _) => Some(source(&app.context, from)?),
            (None, Some(name)) if self.like.is_none() && !self.launch.names_a_server() => {
                let listing = directory::find(&app.context, name).await?;
                self.name = Some(listing.name);
                Some(Source::Text(listing.text))
            }
            (None, _) => None,
        };
        let mut reading = source.map(|source| adding::read(&app.context, &source)).transpose()?;
        let addition = match (&reading, &self.like) {
            (Some(reading), _) => self.plan_read(app, &place, reading)?,
            (None, Some(original)) => self.plan_account(app, &place, original)?,
            (None, None) => self.plan_typed(app, &place)?,
        };
        let values = addition.servers().iter().map(|server| (server.name.as_str(), shown_values(server)));
        self.marks.check(&Vec::from_iter(values))?;
        terminal::show_change(&addition.change)?;
        for secret in addition.secret_names() {
            say(format!("The credential goes to the secret store, as {secret}."));
        }
        if !self.consent.given()? {
            return Ok(ExitCode::SUCCESS);
        }
        match &mut reading {
            Some(reading) => reading.apply(app, &addition)?,
            None => addition.apply(app)?,
        }
        let names: Vec<_> = addition.servers().iter().map(|server| server.name.clone()).collect();
        say(format!("Added {}{}.", names.join(", "), place.suffix()));
        for server in addition.servers().iter().filter(|server| server.sandbox.is_some()) {
            let sentences = usher_control::confining::sentences(&app.context, server);
            say(format!("{} is confined. {}", server.name, sentences.join(" ")));
        }
        if !self.no_verify {
            self.try_out(app, addition.servers()).await;
        }
        names.iter().flat_map(|name| editing::remarks_on_rules(app, name)).for_each(warn);
        self.offer_to_hosts(app, &place).await?;
        Ok(ExitCode::SUCCESS)
    }

    fn will_ask(&self) -> bool {
        !self.consent.yes && !self.consent.dry_run && terminal::is_interactive()
    }

    fn apply_options(&self, context: &Context, place: &Place, server: &mut Server) -> Result<()> {
        server.summary = self.summary.clone().or(server.summary.take());
        server.hosts = place.host.clone().map(|host| vec![host]).or(server.hosts.take());
        server.projects = place.project.clone().map(|project| vec![project]).or(server.projects.take());
        if !self.only.is_empty() {
            server.only.clone_from(&self.only);
        }
        server.deny.extend_from_slice(&self.deny);
        server.ask.extend_from_slice(&self.ask);
        server.pin.extend_from_slice(&self.pin);
        for (field, change) in self.launch.changes(context)? {
            server.change_field(field, &change).map_err(anyhow::Error::msg)?;
        }
        Ok(())
    }

    fn plan_typed(&self, app: &App, place: &Place) -> Result<Addition> {
        self.inputs.check(&[])?;
        let mut server = Server { name: self.name.clone().unwrap_or_default(), ..Server::default() };
        self.apply_options(&app.context, place, &mut server)?;

        Ok(editing::plan_add(app, vec![server], &self.marks.all())?)
    }

    fn answers(&self, app: &App, wanted: &[Input]) -> Result<Answers> {
        self.inputs.check(wanted)?;
        let mut answers = self.inputs.answers(app)?;
        if self.will_ask() {
            inputs::ask(wanted, &mut answers)?;
        }
        inputs::require(wanted, &answers)?;
        Ok(answers)
    }

    fn plan_account(&self, app: &App, place: &Place, original: &str) -> Result<Addition> {
        let answers = self.answers(app, &accounts::inputs(app, original)?)?;
        let name = self.name.as_deref().unwrap_or_default();
        accounts::plan(app, original, name, &answers, |server| {
            self.apply_options(&app.context, place, server)
        })
    }

    fn plan_read(&self, app: &App, place: &Place, reading: &Reading) -> Result<Addition> {
        let rows = reading.rows(&app.context);
        let picks = self.picks(&rows)?;
        picks.iter().flat_map(|pick| &rows[pick.position].notes).for_each(say);
        let answers = self.answers(app, &reading.inputs(&picks)?)?;
        reading.plan(app, &picks, &answers, |server| {
            if let (Some(program), None) = (&server.command, &server.working_directory) {
                let (program, args) = launch::anchored(&app.context, program, &server.args, false);
                (server.command, server.args) = (Some(program), args);
            }
            self.apply_options(&app.context, place, server)
        })
    }

    fn picks(&self, rows: &[RecipeRow]) -> Result<Vec<Pick>> {
        let mut positions: Vec<_> = self.pick.iter().map(|number| number.get() - 1).collect();
        if positions.is_empty() {
            // A server that cannot be added in any way is picked too, so that it is refused and not lost.
            let has_way = |row: &RecipeRow| rows.iter().any(|other| other.is_usual && other.name == row.name);
            positions.extend((0..rows.len()).filter(|at| rows[*at].is_usual || !has_way(&rows[*at])));
        }
        if rows.len() > 1 {
            let line = |(at, row): (usize, &RecipeRow)| {
                let mark = if positions.contains(&at) { "*" } else { " " };
                let what =
                    row.problem.as_ref().map_or(row.launch.clone(), |why| format!("cannot be added: {why}"));
                vec![format!("{mark} {}", at + 1), row.name.clone(), what]
            };
            terminal::table(rows.iter().enumerate().map(line).collect());
            say("Those with * are added. --pick NUMBER chooses others.\n");
        }
        ensure!(
            self.name.is_none() || positions.len() == 1,
            "one name does not fit several servers. Choose one with --pick."
        );
        let pick = |position: usize| {
            let row = rows.get(position).ok_or(adding::Error::NoSuchPick(position + 1))?;
            if let Some(why) = &row.problem {
                bail!("nothing was changed. {} cannot be added, because {why}.", row.name);
            }
            Ok(Pick {
                position,
                name: self.name.clone().unwrap_or(row.name.clone()),
                marks: self.marks.all(),
            })
        };
        positions.into_iter().map(pick).collect()
    }

    /// A server that fails stays, since its cause is often outside the catalog.
    async fn try_out(&self, app: &App, added: &[Server]) {
        let names: Vec<_> =
            added.iter().filter(|server| server.enabled).map(|server| server.name.clone()).collect();
        if names.is_empty() {
            return;
        }
        for server in added.iter().filter(|server| server.enabled && server.runner().is_some()) {
            super::packages::lock_one(app, &server.name).await;
        }
        warn(format!("Starting {} once…", names.join(", ")));
        let report = index::index(app, &names, |_| {}).await;
        report.problems.iter().for_each(warn);
        for tried in report.servers {
            let name = &tried.name;
            match &tried.problem {
                None => say(format!("{name} works, with {}.", count(tried.tools, "tool"))),
                Some(_) if tried.needs_sign_in && self.will_ask() => {
                    if terminal::offer(&format!("{name} needs you to sign in. Sign in now?")).unwrap_or(false)
                    {
                        match sign_in::login(app, name, |page| visit_between_questions(app, page)).await {
                            Ok(done) => say(done
                                .problem
                                .map_or(format!("Signed in to {name}."), |it| format!("But {name} {it}"))),
                            Err(error) => warn(format!("{error} `usher login {name}` tries again.")),
                        }
                    }
                }
                Some(problem) if tried.needs_sign_in || tried.skipped => say(format!("{name} {problem}")),
                Some(problem) => warn(format!(
                    "But {name} {problem}\n`usher edit {name}` changes it, `usher index {name}` tries again, and `usher undo` takes it out."
                )),
            }
        }
    }

    async fn offer_to_hosts(&self, app: &App, place: &Place) -> Result<()> {
        // Hosts read no other catalog unless they are set up to.
        if app.context.catalog_path() != app.context.home.catalog() {
            return Ok(());
        }
        let mut statuses = usher_control::hosts::list(app).await?;
        statuses.retain(|host| host.installed && place.host.as_ref().is_none_or(|only| *only == host.id));
        let (connected, others): (Vec<_>, Vec<_>) =
            statuses.into_iter().partition(|host| host.connected.is_some());
        if !connected.is_empty() {
            let names: Vec<_> = connected.into_iter().map(|host| host.name).collect();
            say(format!("It is offered to {}.", names.join(", ")));
        }
        let mut wanted = Vec::new();
        for host in others {
            if !self.will_ask() {
                say(format!(
                    "{} does not use Usher yet. `usher connect {}` gives it your servers.",
                    host.name, host.id
                ));
            } else if terminal::offer(&format!("{} does not use Usher yet. Connect it?", host.name))? {
                wanted.push(host.id);
            }
        }
        if !wanted.is_empty() {
            super::hosts::Connect::to(wanted).run(app).await?;
        }
        Ok(())
    }
}

fn source(context: &Context, from: &str) -> Result<Source> {
    if from == "-" {
        if terminal::is_interactive() {
            warn(format!(
                "Paste it, then press {} on a line of its own.",
                if cfg!(windows) { "Ctrl+Z and Enter" } else { "Ctrl+D" }
            ));
        }
        let mut bytes = Vec::new();
        std::io::stdin()
            .take((TEXT_LIMIT_MIB << 20) + 1)
            .read_to_end(&mut bytes)
            .context("cannot read stdin")?;
        ensure!(
            bytes.len() as u64 <= TEXT_LIMIT_MIB << 20,
            "the text is over {TEXT_LIMIT_MIB} MiB. Give a bundle as a file."
        );
        return Ok(Source::Text(usher_home::files::decode("stdin".as_ref(), &bytes)?));
    }
    let is_one_word = !from.contains(char::is_whitespace) && !from.contains("://");
    let names_file = is_one_word && FILE_ENDINGS.iter().any(|ending| from.to_lowercase().ends_with(ending));
    let is_file = names_file || !from.is_empty() && context.cwd.join(from).exists();
    Ok(if is_file { Source::File(from.into()) } else { Source::Text(from.into()) })
}
