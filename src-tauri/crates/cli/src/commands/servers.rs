use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use usher_application::App;
use usher_catalog::Place;
use usher_control::changes;
use usher_control::policy::{self, ListedTool};
use usher_control::servers::{self, Listed};
use usher_link::status::State;

use super::packages::indented;
use crate::terminal::{self, count, say, warn};

pub const NO_SERVERS: &str = "No servers yet. Run `usher import`, or `usher add NAME -- COMMAND [ARGS]`.";

#[derive(Args)]
pub struct List {
    /// Show this server's tools, each with the rule that decides about it
    pub name: Option<String>,
    /// Print the servers as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn run(self, app: &App, place: &Place) -> Result<ExitCode> {
        if let Some(name) = &self.name {
            return list_tools(app, name, place, self.json);
        }
        let mut listing = servers::list(app, place);
        if self.json {
            servers::add_host_rules(app, &mut listing.servers);
            terminal::json(&listing.servers)?;
            return Ok(terminal::exit_code(terminal::report(&listing.problems)));
        }
        let has_versions = listing.servers.iter().any(|listed| version(listed).is_some());
        let has_sandboxes = listing.servers.iter().any(|listed| listed.is_confined);
        terminal::table(
            listing.servers.iter().map(|listed| row(listed, has_versions, has_sandboxes)).collect(),
        );
        if listing.off_there > 0 {
            say(format!("Not on{}: {}.", place.suffix(), count(listing.off_there, "server")));
        } else if listing.servers.is_empty() && listing.problems.is_empty() {
            say(NO_SERVERS);
        }
        for Listed { server, state, problem, remarks, .. } in &listing.servers {
            if let Some(problem) = problem.as_ref().filter(|_| *state != State::Off) {
                say(format!("\n{} {problem}", server.name));
            }
            if !remarks.is_empty() {
                say(format!("\n{}: {}", server.name, remarks.join("\n  ")));
            }
        }
        show_packages(&listing.servers);
        for changed in changes::list(&app.context) {
            say(format!("\n{} has changed what it tells the agent. `usher review` shows how.", changed.name));
        }
        Ok(terminal::exit_code(terminal::report(&listing.problems)))
    }
}

fn list_tools(app: &App, name: &str, place: &Place, as_json: bool) -> Result<ExitCode> {
    let Some(report) = policy::list_tools(app, name, place)? else {
        bail!("{name} is not indexed yet. Run `usher index`.")
    };
    let row = |ListedTool { tool, decision, rule, conditions, approved, unreviewed, elsewhere }| {
        let approved = approved.into_iter().map(|rule| format!("always allowed despite {rule}"));
        let reasons = rule.into_iter().chain(conditions).chain(approved).chain(elsewhere);
        let reasons: Vec<_> = reasons.chain(unreviewed.then(|| "unreviewed".to_owned())).collect();
        vec![tool, decision.to_string(), reasons.join("; ")]
    };
    if as_json {
        terminal::json(&report.tools)?;
        report.remarks.iter().for_each(warn);
    } else {
        terminal::table(report.tools.into_iter().map(row).collect());
        if !report.remarks.is_empty() {
            say(format!("\n{}", report.remarks.join("\n")));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn version(listed: &Listed) -> Option<String> {
    listed.package.as_ref()?.version.clone()
}

fn show_packages(servers: &[Listed]) {
    let mut unlocked = Vec::new();
    for listed in servers.iter().filter(|listed| listed.state != State::Off && !listed.overruled) {
        let (name, Some(package)) = (&listed.server.name, &listed.package) else { continue };
        if let Some(waiting) = package.what_waits(name) {
            say(format!("\n{name}: {}", indented(&waiting)));
        } else if let Some(remark) = &package.remark {
            say(format!("\n{name}: {}", indented(remark)));
        } else if let Some(why) = &package.refusal {
            say(format!("\n{name} is not locked, because {}.", indented(why)));
        } else if package.can_lock && !package.is_unwanted {
            unlocked.push(name.as_str());
        }
    }
    if !unlocked.is_empty() {
        say(format!(
            "\nNot locked: {}. After `usher lock` they start sooner, and offline.",
            unlocked.join(", ")
        ));
    }
}

fn row(listed: &Listed, has_versions: bool, has_sandboxes: bool) -> Vec<String> {
    let Listed { server, state, overruled, tool_count, derived_summary, .. } = listed;
    let state = match (state, tool_count) {
        _ if *overruled => "overruled".to_owned(),
        (State::Off | State::Paused | State::Failing, _) => state.label().to_owned(),
        (_, Some(tools)) => count(*tools, "tool"),
        (_, None) => "not indexed".to_owned(),
    };
    let mut row = vec![server.name.clone(), state];
    row.extend(has_versions.then(|| version(listed).unwrap_or_default()));
    row.extend(has_sandboxes.then(|| if listed.is_confined { "confined" } else { "" }.to_owned()));
    row.push(server.summary.clone().or(derived_summary.clone()).unwrap_or_default());
    row
}
