//! `import`, `connect`, `init`, `restore` and `hosts`.

mod central;

mod offers;
mod restore;
mod show;
mod ways;

use std::cell::Cell;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use usher_application::App;
use usher_control::hosts::{
    self, Findings, ImportRequest, InitRequest, Outcome, Plan, Progress, ReasonKind, TrialState,
};

pub use self::restore::Restore;
use self::show::Printer;
pub use self::show::advice;
use self::ways::Ways;
use super::inputs::{self, Inputs};
use crate::terminal::{self, Consent, count, say, warn};

#[derive(Args, Default)]
struct Reporting {
    #[command(flatten)]
    consent: Consent,
    /// Print the plan, or with --yes what was done, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Import {
    /// Only these hosts; `usher hosts --all` lists them
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    /// Do not install the servers' packages, or start them to see that they connect
    #[arg(long)]
    no_verify: bool,
    /// Offer the servers to every host, not only to those that had them
    #[arg(long)]
    all_hosts: bool,
    /// Turn mcp-remote wrappers into remote servers
    #[arg(long)]
    native_remotes: bool,
    /// Leave this server in its host
    #[arg(long, value_name = "SERVER")]
    leave: Vec<String>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    ways: Ways,
    #[command(flatten)]
    marks: super::marks::Marks,
    /// Do not wait for a host to quit that may write its old settings back
    #[arg(long)]
    while_running: bool,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args, Default)]
pub struct Connect {
    /// `usher hosts --all` lists them
    #[arg(value_name = "HOST", required = true)]
    hosts: Vec<String>,
    /// Give a new host this server, which your other hosts have
    #[arg(long, value_name = "SERVER")]
    add: Vec<String>,
    /// Give a new host all the servers that your other hosts have
    #[arg(long, conflicts_with = "add")]
    add_all: bool,
    #[command(flatten)]
    ways: Ways,
    /// Do not wait for a host to quit that may write its old settings back
    #[arg(long)]
    while_running: bool,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args)]
pub struct Init {
    /// The host's file [default: .mcp.json, .vscode/mcp.json, .cursor/mcp.json or mcp.json]
    file: Option<PathBuf>,
    /// Where to write the catalog [default: beside the host's file]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace a catalog that is in the way
    #[arg(long)]
    force: bool,
    /// Do not start the servers to write their summaries
    #[arg(long)]
    no_summarize: bool,
    /// Join the team whose catalog is at this URL, and leave the file's own servers where they are
    #[arg(long, value_name = "URL", conflicts_with_all = ["out", "force", "print_central", "json"])]
    central_url: Option<String>,
    /// Ask for that URL's Authorization value, or read it from a pipe
    #[arg(long, requires = "central_url")]
    authorize: bool,
    /// Print a catalog for a team to serve, and change nothing
    #[arg(long, conflicts_with_all = ["out", "force"])]
    print_central: bool,
    #[command(flatten)]
    ways: Ways,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args)]
pub struct Hosts {
    /// Also show how these hosts reach each server, and why
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    /// Also show hosts that are not installed
    #[arg(long)]
    all: bool,
    /// Stop pointing out what is new in this host, or missing from it
    #[arg(long, value_name = "HOST", conflicts_with_all = ["all", "json"])]
    dismiss: Vec<String>,
    /// Print every known host as JSON
    #[arg(long)]
    json: bool,
}

impl Reporting {
    fn will_ask(&self) -> bool {
        !self.consent.yes && !self.consent.dry_run && !self.json && terminal::is_interactive()
    }

    /// Shows a plan and asks. Gives the exit code if the command ends here.
    fn propose(&self, printer: &Printer, plan: &Plan, if_nothing: &str) -> Result<Option<ExitCode>> {
        if !self.json {
            printer.preview(plan);
        }
        if plan.changes_nothing() && !self.json && plan.problems.is_empty() {
            say(if_nothing);
        }
        let goes_on = self.goes_on(plan)?;
        if !goes_on && self.json {
            terminal::json(plan)?;
        }
        Ok((!goes_on).then(|| terminal::exit_code(plan.problems.is_empty())))
    }

    /// Whether a plan that has been shown is to be carried out.
    fn goes_on(&self, plan: &Plan) -> Result<bool> {
        Ok(!plan.changes_nothing()
            && if self.json { self.consent.yes && !self.consent.dry_run } else { self.consent.given()? })
    }

    async fn ready_search(&self, app: &App) {
        super::model::offer(app, self.will_ask()).await;
    }

    fn conclude(&self, done: &Plan, describe: impl FnOnce()) -> Result<ExitCode> {
        if self.json {
            terminal::json(done)?
        } else {
            describe()
        }
        Ok(terminal::exit_code(done.problems.is_empty()))
    }
}

/// Asks the user to quit the hosts that would undo the plan. Says whether to plan again, as a host may save
/// its file when it quits.
fn wait_for_quit(plan: &Plan) -> Result<bool> {
    if plan.quit_first.is_empty() {
        return Ok(false);
    }
    let hosts = plan.quit_first.join(" and ");
    say(format!(
        "{hosts} is running, and would write its old settings back. Closing its window is not enough."
    ));
    terminal::offer(&format!("Quit {hosts} now. Have you?"))
}

/// Prints a line to stderr as each server starts and finishes.
fn progress() -> impl Fn(Progress) {
    let (started, finished) = (Cell::new(false), Cell::new(0));
    move |Progress { name, total, state, .. }| {
        if !started.replace(true) {
            warn(format!("Starting {} once:", count(total, "server")));
        }
        let outcome = match state {
            TrialState::Starting => return,
            TrialState::Installing => return warn(format!("  Installing the packages of {name}…")),
            TrialState::Connected { tools, packages: None } => count(tools, "tool"),
            TrialState::Connected { tools, packages: Some(packages) } => {
                format!("{}. {}", count(tools, "tool"), packages.replace('\n', "\n    "))
            }
            TrialState::Failed { reason } => reason.reason.lines().next().unwrap_or_default().to_owned(),
        };
        finished.update(|done| done + 1);
        warn(format!("  [{}/{total}] {name}: {outcome}", finished.get()));
    }
}

impl Import {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let context = &app.context;
        ensure!(
            context.config.is_none() && context.project_config.is_none(),
            "`usher import` always fills your own catalog. `usher init --out FILE` writes a project's."
        );
        let Self {
            hosts,
            no_verify,
            all_hosts,
            native_remotes,
            leave,
            inputs,
            ways,
            while_running,
            reporting,
            marks,
        } = self;
        let mut request = ImportRequest {
            hosts,
            all_hosts,
            native_remotes,
            leave,
            while_running,
            mode: ways.mode(),
            wishes: ways.wishes(),
            answers: inputs.answers(app)?,
            marks: marks.all(),
            ..ImportRequest::default()
        };
        let (printer, mut plan) = (Printer::new(app), hosts::plan_job(app, &request).await?);
        inputs.check(&plan.inputs)?;
        marks.check(&Vec::from_iter(plan.moves().map(|to| (to.name.as_str(), to.values.clone()))))?;
        if reporting.will_ask() && inputs::ask(&plan.inputs, &mut request.answers)? {
            plan = hosts::plan_job(app, &request).await?;
        }
        if reporting.will_ask() && offer_choices(app, &plan, &mut request).await? {
            plan = hosts::plan_job(app, &request).await?;
        }
        while reporting.will_ask() && wait_for_quit(&plan)? {
            plan = hosts::plan_job(app, &request).await?;
        }
        let nothing = "There is nothing to import. `usher hosts` shows each host, and `usher connect HOST` adds the relay to one.";
        if let Some(code) = reporting.propose(&printer, &plan, nothing)? {
            return Ok(code);
        }
        let mut findings = Findings::default();
        if !no_verify {
            findings = hosts::verify_job(app, &request, &plan, progress()).await?;
        }
        if reporting.will_ask() {
            offer_sign_ins(app, &request, &plan, &mut findings).await?;
        }
        let done = hosts::apply_job(app, &request, &plan, findings).await?;
        let code = reporting.conclude(&done, || printer.imported(&plan, &done))?;
        reporting.ready_search(app).await;
        Ok(code)
    }
}

/// Says whether the request changed.
async fn offer_choices(app: &App, plan: &Plan, request: &mut ImportRequest) -> Result<bool> {
    let before = request.clone();
    for server in &plan.servers {
        if let Outcome::Moves(to) = &server.outcome
            && !to.updates.is_empty()
        {
            let (name, secrets) = (server.name.escape_debug(), to.updates.join(", "));
            if !terminal::offer(&format!("{name} is back in its host with a new token. Update {secrets}?"))? {
                request.leave.push(server.id.clone());
            }
        }
    }
    let wrappers: Vec<_> =
        plan.moves().filter(|to| to.can_be_native && !to.merges).map(|to| to.name.as_str()).collect();
    if !wrappers.is_empty() {
        say(format!(
            "These run through mcp-remote, and Usher can reach them directly: {}.",
            wrappers.join(", ")
        ));
        request.native_remotes = terminal::confirm("Drop the wrapper? You may have to sign in again.")?;
    }
    if !request.all_hosts
        && plan.moves().next().is_some()
        && hosts::list(app).await?.iter().filter(|host| host.installed).count() > 1
    {
        request.all_hosts = terminal::confirm(
            "Each host keeps the servers that it has. Offer them to all your hosts instead?",
        )?;
    }
    Ok(*request != before)
}

async fn offer_sign_ins(
    app: &App,
    request: &ImportRequest,
    plan: &Plan,
    findings: &mut Findings,
) -> Result<()> {
    for server in &plan.servers {
        let needs_it =
            findings.held_back.get(&server.id).is_some_and(|reason| reason.kind == ReasonKind::NeedsLogin);
        if needs_it
            && terminal::confirm(&format!(
                "{} needs you to sign in, or it stays in its host. Sign in now?",
                server.name.escape_debug()
            ))?
        {
            let visit = |page: &str| super::sign_in::visit_between_questions(app, page);
            hosts::sign_in(app, request, plan, &server.id, findings, visit).await?;
        }
    }
    Ok(())
}

impl Connect {
    /// As if only these hosts had been typed.
    pub fn to(hosts: Vec<String>) -> Self {
        Self { hosts, ..Self::default() }
    }

    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let mut request = ImportRequest {
            hosts: self.hosts,
            add: if self.add_all { vec!["*".into()] } else { self.add },
            connect_only: true,
            while_running: self.while_running,
            mode: self.ways.mode(),
            wishes: self.ways.wishes(),
            ..ImportRequest::default()
        };
        let (printer, mut plan) = (Printer::new(app), hosts::plan_job(app, &request).await?);
        if self.reporting.will_ask() && request.add.is_empty() {
            request.add = offers::ask(&plan.new_host_offers)?;
            plan = hosts::plan_job(app, &request).await?;
        }
        while self.reporting.will_ask() && wait_for_quit(&plan)? {
            plan = hosts::plan_job(app, &request).await?;
        }
        if !self.reporting.consent.dry_run {
            hosts::update_relay(app).await?;
        }
        if let Some(code) = self.reporting.propose(&printer, &plan, "There is nothing to change.")? {
            return Ok(code);
        }
        let done = hosts::apply_job(app, &request, &plan, Findings::default()).await?;
        self.reporting.conclude(&done, || printer.imported(&plan, &done))
    }
}

impl Init {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let absolute = |path: PathBuf| app.context.cwd.join(path);
        let request = InitRequest {
            file: self.file.map(absolute),
            out: self.out.map(absolute),
            force: self.force,
            relay_only: self.central_url.is_some(),
            follow_catalog: false,
            mode: self.ways.mode(),
            wishes: self.ways.wishes(),
        };
        if self.print_central {
            return central::print(app, &request).await;
        }
        if let Some(url) = &self.central_url {
            return central::join(app, url, self.authorize, &request, &self.reporting).await;
        }
        let (printer, plan) = (Printer::new(app), hosts::plan_job(app, &request).await?);
        if let Some(code) = self.reporting.propose(&printer, &plan, "There is nothing to move.")? {
            return Ok(code);
        }
        let mut findings = Findings::default();
        if !self.no_summarize {
            findings = hosts::verify_job(app, &request, &plan, progress()).await?;
        }
        let unsummarized = findings.held_back.len();
        let done = hosts::apply_job(app, &request, &plan, findings).await?;
        let code = self.reporting.conclude(&done, || printer.initialized(&plan, &done, unsummarized))?;
        self.reporting.ready_search(app).await;
        Ok(code)
    }
}

impl Hosts {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        if !self.dismiss.is_empty() {
            let dismissed = hosts::dismiss_all(app, &self.dismiss).await?;
            dismissed.iter().for_each(|notice| say(format!("Dismissed: {}", notice.text)));
            if dismissed.is_empty() {
                say("There was nothing to dismiss.");
            }
            return Ok(ExitCode::SUCCESS);
        }
        let mut statuses = hosts::list(app).await?;
        let chosen = hosts::ids(&self.hosts)?;
        statuses.retain(|host| chosen.contains(&host.id.as_str()));
        if self.json {
            terminal::json(&statuses)?;
        } else {
            let (printer, is_chosen) = (Printer::new(app), !self.hosts.is_empty());
            statuses.retain(|host| is_chosen || self.all || host.installed || !host.files.is_empty());
            printer.statuses(&statuses);
            for host in statuses.iter().filter(|host| is_chosen && !host.ways.is_empty()) {
                say("");
                printer.ways(&host.ways);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Mirrors a change of the catalog in the hosts' files. It speaks on stderr, since the command has had its say.
pub async fn follow_catalog(app: &App) {
    let advice = "`usher connect HOST` brings a host's entries up to date.";
    match hosts::follow_catalog(app).await {
        Ok(done) => {
            let printer = Printer::new(app);
            for file in &done.files {
                let (path, host) = (printer.short(file.path.display()), hosts::label(&file.host));
                warn(format!("Updated {path} to match. {host} reads it at its next start."));
            }
            done.problems.iter().for_each(|problem| warn(format!("warning: {} {advice}", problem.message)));
        }
        Err(error) => warn(format!("warning: the hosts' files were not updated: {error} {advice}")),
    }
}
