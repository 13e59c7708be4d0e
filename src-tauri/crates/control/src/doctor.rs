//! What is wrong and how to fix it, in a form that is safe to paste into a bug report.

use std::time::SystemTime;

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::packages::{Lock, lock_path};
use usher_catalog::{Catalog, Place};
use usher_home::files;
use usher_link::status::State;
use usher_secrets::{Backend, Scope};

use crate::hosts::{NoticeKind, Remedy};
use crate::{
    changes, confining, hosts, index, model, moving, secrets, servers, skills, teams, usage, worlds,
};

const LOG_LINES: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Ok,
    Note,
    Problem,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Check {
    pub verdict: Verdict,
    pub subject: String,
    pub finding: String,
    /// A host's id, and the command for that host which deals with it.
    pub remedy: Option<(String, Remedy)>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Diagnosis {
    pub checks: Vec<Check>,
    /// The log's last warnings and errors.
    pub log: Vec<String>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, verdict: Verdict, subject: impl Into<String>, finding: impl ToString) {
        self.0.push(Check { verdict, subject: subject.into(), finding: finding.to_string(), remedy: None });
    }

    /// The value, or else a problem on record.
    fn need<T>(&mut self, subject: &str, outcome: Result<T, impl ToString>) -> Option<T> {
        outcome.map_err(|error| self.add(Verdict::Problem, subject, error)).ok()
    }
}

/// With `starts_servers`, each enabled server is started once and stopped.
pub async fn examine(app: &App, starts_servers: bool) -> Diagnosis {
    let own = app.clone();
    let mut checks = tokio::task::spawn_blocking(move || check_files(&own)).await.unwrap_or_default();
    check_hosts(app, &mut checks).await;
    check_servers(app, starts_servers, &mut checks).await;

    let redact = |text: &str| app.redactor.redact(text).into_owned();
    checks.0.iter_mut().for_each(|check| check.finding = redact(&check.finding));
    let log = files::read_text(&app.context.home.logs().join("usher.log"));
    let log = redact(&log.ok().flatten().unwrap_or_default());
    let notable: Vec<_> =
        log.lines().filter(|line| line.contains(" WARN ") || line.contains(" ERROR ")).collect();
    let log =
        notable[notable.len().saturating_sub(LOG_LINES)..].iter().map(|line| (*line).to_owned()).collect();
    Diagnosis { checks: checks.0, log }
}

fn check_files(app: &App) -> Checks {
    let (context, mut checks) = (&app.context, Checks::default());
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    checks.add(Verdict::Ok, "Usher", format!("{} on {os} {arch}", usher_link::VERSION));
    if checks.need("Folder", files::check_writable(&context.home)).is_some() {
        checks.add(Verdict::Ok, "Folder", context.home.path().display());
    }

    let catalog = Catalog::load(context);
    catalog.problems.iter().for_each(|problem| checks.add(Verdict::Problem, "Catalog", problem));
    for (origin, file) in &catalog.files {
        checks.add(Verdict::Ok, "Catalog", origin.path.display());
        for definition in &file.definitions {
            let written = usher_hosts::take_secrets(&mut definition.server.clone(), &[]);
            written.iter().for_each(|(_, value)| app.redactor.add(value.expose()));
            if !written.is_empty() {
                let advice = "has a credential written into the catalog. Move it with `usher secret set`.";
                checks.add(Verdict::Note, format!("Server {}", definition.server.name), advice);
            }
        }
    }
    if catalog.entries.is_empty() && catalog.problems.is_empty() {
        checks.add(
            Verdict::Note,
            "Catalog",
            "has no enabled server. `usher import` brings in your hosts' servers.",
        );
    }
    checks.need("Lock", Lock::load(&lock_path(&context.home.catalog())));
    check_secrets(app, &mut checks);
    check_knowledge(app, &catalog, &mut checks);
    check_projects(app, &mut checks);

    if !model::status(context).installed {
        checks.add(
            Verdict::Note,
            "Search",
            "goes by words alone. `usher model fetch` adds search by meaning.",
        );
    } else if checks.need("Search", model::check(context)).is_some() {
        checks.add(Verdict::Ok, "Search", "goes by words and meaning");
    }
    if let Some(total) = checks.need("Ledger", usage::total(&context.home, SystemTime::now(), 30)) {
        checks.add(Verdict::Ok, "Ledger", format!("sessions in the last 30 days: {}", total.sessions));
    }
    checks
}

fn check_knowledge(app: &App, catalog: &Catalog, checks: &mut Checks) {
    let context = &app.context;
    for problem in
        skills::overview(context).problems.iter().filter(|problem| !catalog.problems.contains(problem))
    {
        checks.add(Verdict::Problem, "Skills", problem);
    }
    worlds::overview(context)
        .problems
        .iter()
        .for_each(|problem| checks.add(Verdict::Problem, "Worlds", problem));
    for team in teams::list(app).unwrap_or_default() {
        if let Some(error) = team.error {
            checks.add(Verdict::Problem, "Team", format!("{} was not updated: {error}", team.label));
        }
    }
}

fn check_projects(app: &App, checks: &mut Checks) {
    checks.need("Move", moving::finish_moves(app));
    // A catalog that cannot be read has been reported.
    for missing in moving::missing_projects(app, true).unwrap_or_default() {
        let (verdict, finding) = match &missing.found {
            Some(found) if missing.is_certain => {
                (Verdict::Problem, format!("is now at {}, without its servers and rules.", found.display()))
            }
            Some(found) => (Verdict::Note, format!("is gone, and may now be at {}.", found.display())),
            None => (Verdict::Note, "is gone.".to_owned()),
        };
        let step = if missing.is_certain { "" } else { ", or give it up with --gone" };
        checks.add(
            verdict,
            format!("Project {}", missing.folder.display()),
            format!("{finding} Run `{}`{step}.", missing.command()),
        );
    }
}

fn check_secrets(app: &App, checks: &mut Checks) {
    let Some(stored) = checks.need("Secrets", app.secrets.get_all(&Scope::user())) else { return };
    stored.iter().for_each(|(_, value)| app.redactor.add(value.expose()));
    match checks.need("Secrets", app.secrets.backend()) {
        Some(Backend::Keyring) => checks.add(Verdict::Ok, "Secrets", "are in the system's keyring"),
        Some(Backend::File) => {
            checks.add(
                Verdict::Note,
                "Secrets",
                format!("are in the private file {}", app.secrets.file_path().display()),
            );
        }
        None => {}
    }
    for secrets::Listed { name, used_by } in
        secrets::list(app).into_iter().flat_map(|listing| listing.missing)
    {
        let command = usher_catalog::Origin::edited(&app.context).command("secret set", &name);
        let finding = format!("is named by {}, but not set. Run `{command}`.", used_by.join(", "));
        checks.add(Verdict::Problem, format!("Secret {name}"), finding);
    }
}

async fn check_hosts(app: &App, checks: &mut Checks) {
    let all = checks.need("Hosts", hosts::list(app).await).unwrap_or_default();
    let is_unused =
        all.iter().all(|host| host.connected.is_none()) && !Catalog::load(&app.context).entries.is_empty();
    for host in all {
        let subject = format!("Host {}", host.name);
        host.problems.iter().for_each(|problem| checks.add(Verdict::Problem, &subject, &problem.message));
        let own: Vec<_> = host.files.iter().flat_map(|file| &file.importable).map(String::as_str).collect();
        let mut add = |verdict, finding, remedy: Option<Remedy>| {
            let remedy = remedy.map(|remedy| (host.id.clone(), remedy));
            checks.0.push(Check { verdict, subject: subject.clone(), finding, remedy });
        };
        for notice in &host.notices {
            let verdict = if notice.kind == NoticeKind::Dropped { Verdict::Problem } else { Verdict::Note };
            add(verdict, notice.text.clone(), notice.remedy);
        }
        let is_told = host.notices.iter().any(|notice| notice.remedy == Some(Remedy::Import));
        if !own.is_empty() && !is_told {
            add(Verdict::Note, format!("launches {} itself.", own.join(", ")), Some(Remedy::Import));
        } else if host.connected.is_some() && host.notices.is_empty() {
            add(Verdict::Ok, "launches the relay".into(), None);
        } else if is_unused && host.installed && host.notices.is_empty() {
            let finding =
                format!("does not use Usher yet. `usher connect {}` gives it your servers.", host.id);
            add(Verdict::Note, finding, None);
        }
    }
}

async fn check_servers(app: &App, starts_servers: bool, checks: &mut Checks) {
    if starts_servers {
        start_servers(app, checks).await;
    }
    let place = Place::new(app.context.host.as_deref(), None);
    let catalog = Catalog::load(&app.context);
    for listed in servers::list(app, &place).servers.into_iter().filter(|listed| listed.state != State::Off) {
        let subject = format!("Server {}", listed.server.name);
        let is_here = !listed.overruled && catalog.find(&listed.server.name).is_some();
        if let Some(problem) = listed.problem.filter(|_| is_here && !starts_servers) {
            checks.add(Verdict::Problem, &subject, problem);
        }
        for remark in listed.remarks {
            checks.add(Verdict::Note, &subject, remark);
        }
        let name = &listed.server.name;
        if let Some(waiting) = listed.package.as_ref().and_then(|package| package.what_waits(name)) {
            checks.add(Verdict::Note, &subject, waiting);
        }
        let confined = listed.is_confined.then(|| confining::overview(app, name).ok()).flatten();
        if let Some(refusal) = confined.and_then(|confined| confined.refusals.into_iter().next()) {
            let word = usher_os::shell_word(name);
            let finding =
                format!("was not allowed to {refusal}. `usher confine {word}` shows how to allow that.");
            checks.add(Verdict::Note, &subject, finding);
        }
    }
    for changed in changes::list(&app.context) {
        let finding = "has changed what it tells the agent. `usher review` shows how.";
        checks.add(Verdict::Note, format!("Server {}", changed.name), finding);
    }
}

async fn start_servers(app: &App, checks: &mut Checks) {
    for server in index::index(app, &[], |_| {}).await.servers {
        let subject = format!("Server {}", server.name);
        match server.problem {
            Some(why) if server.skipped => checks.add(Verdict::Note, subject, why),
            Some(mut problem) => {
                if problem.contains(&*app.context.home.packages().to_string_lossy()) {
                    let name = usher_os::shell_word(&server.name);
                    problem += &format!(
                        "\nIf its install is damaged, `usher lock {name} --reinstall` makes a new one."
                    );
                }
                checks.add(Verdict::Problem, subject, problem);
            }
            None => checks.add(Verdict::Ok, subject, format!("starts; tools: {}", server.tools)),
        }
    }
}
