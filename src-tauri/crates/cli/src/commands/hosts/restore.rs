//! `usher restore`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use usher_application::App;
use usher_control::hosts::{self, MissingFolder, MovedFolder, Offer, RestorePlan, RestoreRequest};
use usher_os::shell_word;

use super::show::Printer;
use super::{Reporting, wait_for_quit};
use crate::terminal::{self, count, say, warn};

#[derive(Args)]
pub struct Restore {
    /// Only these hosts
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    /// Also undo `usher init` in other projects
    #[arg(long)]
    all_projects: bool,
    /// Give this server, which was added in Usher, to the hosts that had it; HOST/SERVER for one host
    #[arg(long, value_name = "SERVER")]
    add: Vec<String>,
    /// Give them every such server that has no rules and no sandbox, as Enter does at the question
    #[arg(long, conflicts_with = "add")]
    add_all: bool,
    /// Say where a project that has moved is now
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"])]
    moved: Vec<PathBuf>,
    /// Stop waiting for a folder that will not come back
    #[arg(long, value_name = "FOLDER")]
    gone: Vec<PathBuf>,
    /// Restore files that git tracks too, with a variable or a blank for each token
    #[arg(long)]
    without_tokens: bool,
    /// Do not wait for a host to quit that may write its old settings back
    #[arg(long)]
    while_running: bool,
    #[command(flatten)]
    reporting: Reporting,
}

impl Restore {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let Self { hosts, all_projects, add, add_all, moved, gone, without_tokens, while_running, reporting } =
            self;
        let absolute = |path: &PathBuf| app.context.cwd.join(path);
        let moved =
            moved.chunks(2).map(|pair| MovedFolder { from: absolute(&pair[0]), to: absolute(&pair[1]) });
        let (moved, gone) = (moved.collect(), gone.iter().map(absolute).collect());
        let mut request = RestoreRequest {
            change: Vec::new(),
            hosts,
            all_projects,
            add,
            moved,
            gone,
            without_tokens,
            while_running,
        };
        let (printer, mut plan) = (Printer::new(app), hosts::plan_restore(app, &request).await?);
        if add_all {
            let plain = plan.offers.iter().filter(|offer| offer.obstacle.is_none() && !offer.has_rules);
            request.add = plain.map(|offer| offer.id.clone()).collect();
            plan = hosts::plan_restore(app, &request).await?;
        }
        if reporting.will_ask() {
            plan = ask(app, &printer, &mut request, plan).await?;
        }
        if !reporting.json {
            for MovedFolder { from, to } in &plan.moved {
                say(format!("{} is now {}.", printer.short(from.display()), printer.short(to.display())));
            }
            printer.preview(&plan.plan);
        }
        let is_applied = reporting.goes_on(&plan.plan)?;
        let done = if is_applied { hosts::apply_restore(app, &request, &plan).await? } else { plan.clone() };
        if reporting.json {
            terminal::json(&done)?;
        } else {
            if is_applied {
                printer.restored(&plan.plan, &done.plan, done.is_complete());
            } else if plan.plan.changes_nothing() && plan.is_complete() {
                say("There is nothing to restore.");
            }
            show_what_is_left(&printer, &done);
        }
        Ok(terminal::exit_code(done.is_complete()))
    }
}

/// Each answer can bring up the questions after it.
async fn ask(
    app: &App,
    printer: &Printer,
    request: &mut RestoreRequest,
    mut plan: RestorePlan,
) -> Result<RestorePlan> {
    for MissingFolder { folder, is_project } in plan.missing.clone() {
        let shown = printer.short(folder.display());
        while is_project && let Some(to) = ask_for_folder(app, &shown)? {
            if to.is_dir() {
                request.moved.push(MovedFolder { from: folder.clone(), to });
                break;
            }
            warn(format!("{} is not a folder.", to.display()));
        }
        let is_found = request.moved.iter().any(|moved| moved.from == folder);
        if !is_found && terminal::confirm(&format!("{shown} is not there. Is it gone for good?"))? {
            request.gone.push(folder);
        }
        plan = hosts::plan_restore(app, request).await?;
    }
    if !plan.tracked.is_empty() {
        let files: Vec<_> = plan.tracked.iter().map(|file| printer.short(file.display())).collect();
        let question = format!("Git tracks {}. Put the servers back without their tokens?", files.join(", "));
        request.without_tokens = terminal::confirm(&question)?;
        plan = hosts::plan_restore(app, request).await?;
    }
    let taken = request.add.len();
    for offer in plan.offers.iter().filter(|offer| !offer.is_taken && offer.obstacle.is_none()) {
        let Offer { server, host, .. } = offer;
        let question = format!("{host} had {} only through Usher. Give it an entry", server.escape_debug());
        let agreed = match offer.has_rules {
            true => terminal::confirm(&format!("{question}, without Usher's rules or sandbox?"))?,
            false => terminal::offer(&format!("{question}?"))?,
        };
        if agreed {
            request.add.push(offer.id.clone());
        }
    }
    if request.add.len() > taken {
        plan = hosts::plan_restore(app, request).await?;
    }
    while wait_for_quit(&plan.plan)? {
        plan = hosts::plan_restore(app, request).await?;
    }
    Ok(plan)
}

fn ask_for_folder(app: &App, old: &str) -> Result<Option<PathBuf>> {
    let answer =
        terminal::line(&format!("Where is the project {old} now? (Enter to skip)"))?.unwrap_or_default();
    // A folder that is dragged into a terminal comes in quotes.
    let path = answer.trim().trim_matches(['"', '\'']);
    Ok((!path.is_empty())
        .then(|| app.context.expand_home(path).unwrap_or_else(|| app.context.cwd.join(path))))
}

fn show_what_is_left(printer: &Printer, plan: &RestorePlan) {
    for Offer { id, server, host, has_rules, obstacle, .. } in plan.offers.iter().filter(|it| !it.is_taken) {
        let rules = if *has_rules { ", without Usher's rules or sandbox" } else { "" };
        say(match obstacle {
            Some(why) => {
                format!("{host} had {server} only through Usher, and gets no entry for it, because {why}.")
            }
            None => format!(
                "{host} had {server} only through Usher. `usher restore --add {}` gives it an entry{rules}.",
                shell_word(id)
            ),
        });
    }
    for MissingFolder { folder, is_project } in &plan.missing {
        let word = shell_word(&folder.to_string_lossy());
        if *is_project && plan.plan.problems.iter().any(|problem| problem.path.starts_with(folder)) {
            warn(format!("If it has moved: usher restore --moved {word} NEW"));
        }
        if !is_project || plan.plan.problems.iter().any(|problem| problem.path.starts_with(folder)) {
            warn(format!("If it is gone for good: usher restore --gone {word}"));
        }
    }
    if !plan.tracked.is_empty() {
        let files = count(plan.tracked.len(), "tracked file");
        warn(format!("To restore {files} without tokens: usher restore --without-tokens"));
    }
    if !plan.still_needed.is_empty() {
        warn("\nDo not uninstall Usher yet. These still need it:");
    }
    for needed in &plan.still_needed {
        let advice = needed.advice.as_ref().map(|advice| format!("\n      {advice}")).unwrap_or_default();
        warn(printer.short(format!("  {}: {}{advice}", needed.host, needed.file.display())));
    }
}
