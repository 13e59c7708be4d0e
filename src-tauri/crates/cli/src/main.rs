//! The `usher` binary. It parses arguments, asks and prints; the work is in `usher-control` and
//! `usher-relay`.

mod commands;
mod figures;
mod help;
mod logging;
mod scope;
mod signals;
mod terminal;
mod upgrade;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::error::ErrorKind;
use clap::{Args, Parser};
use usher_application::App;
use usher_catalog::Context;
use usher_secrets::Redactor;

use crate::commands::Command;
use crate::scope::Scope;

#[cfg(target_os = "macos")]
embed_plist::embed_info_plist!("../../../../packaging/Info.plist");

/// One relay for all your MCP servers.
#[derive(Parser)]
#[command(
    name = "usher",
    version,
    after_help = "Start with `usher import`. `usher help COMMAND` explains a command.
Before you uninstall, run `usher restore --all-projects`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    view: View,
}

/// Which catalog is used, and as seen from where.
#[derive(Args)]
#[command(next_help_heading = "Catalog")]
struct View {
    /// Use this catalog in place of your own
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this project's catalog as well as your own
    #[arg(long, global = true, value_name = "FILE")]
    project_config: Option<PathBuf>,
    /// Show or change only this host's servers and rules, such as `cursor`
    #[arg(long, global = true, value_name = "ID")]
    host: Option<String>,
    /// Show or change only this project's; a command that starts servers otherwise takes the current folder
    #[arg(long, global = true, value_name = "DIR")]
    project: Option<PathBuf>,
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == usher_filter::WORKER_ARGUMENT) {
        usher_filter::work();
    }
    if let Some(outcome) = usher_downstream::packages::run_as_script_shell() {
        return outcome;
    }
    usher_os::prepare_process();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // Clap's own code for bad usage is 2, which here means that an assertion failed.
        Err(mut error) => {
            // Only now, since a relay's launch has no use for it.
            if matches!(
                error.kind(),
                ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            ) {
                error = help::grouped().try_get_matches().err().unwrap_or(error);
            }
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    run(cli).unwrap_or_else(|error| {
        terminal::warn(format!("error: {}", explained(&error)));
        ExitCode::FAILURE
    })
}

/// An error and its causes. Most of Usher's own errors already end with theirs.
fn explained(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(
        error.to_string(),
        |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") },
    )
}

fn run(Cli { command, view }: Cli) -> Result<ExitCode> {
    let mut context = Context::of_process().context("cannot find Usher's folder or the current one")?;
    if matches!(command, Command::Serve(_)) {
        upgrade::take_up(&context.home);
    }
    (context.config, context.project_config) = (view.config, view.project_config);
    let place = Scope { host: view.host, project: view.project }.apply(&command, &mut context)?;
    if matches!(&command, Command::Serve(serve) if serve.is_shared_in_auto()) {
        usher_control::placement::take_up_project(&mut context);
    }
    if let Some(name) = command.server_of_any_catalog() {
        usher_control::servers::look_in_project(&mut context, name);
    }
    context.find_project_config();
    let redactor = Redactor::default();
    let _log = command.keeps_log().then(|| logging::start(&context.home, redactor.clone()));
    let (mut app, may_write) = (App::new(context, redactor), command.may_write());
    if may_write {
        commands::follow_moves(&mut app);
    }
    // One thread: a call then passes from reader to writer with no hand-off.
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = executor.block_on(command.run(&app, place));
    // A read of stdin or of a locked keyring may never return.
    executor.shutdown_background();
    if may_write && result.is_ok() {
        usher_control::upkeep::run(&app);
    }
    result
}
