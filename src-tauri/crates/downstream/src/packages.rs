//! Locked servers' packages: resolving them, installing them, and starting their programs without a launcher.
//!
//! The user's own npm or uv does the resolving and the installing, as a [`Manager`] with the server's environment,
//! so mirrors, logins and proxies hold as they did for the launcher. An install is made once for a tree, and never
//! changed. What to lock and when to update is decided above this crate.

mod data;
mod install;
mod manager;
mod npm;
mod python;
mod scripts;

use std::env::{join_paths, split_paths};
use std::path::PathBuf;

use usher_application::App;
use usher_catalog::packages::{Lock, Registry, Runner, Tree};
use usher_catalog::{Entry, Launch, Process};
use usher_home::Home;
use usher_ledger::Cause;

pub use self::data::{carry_data, data_of};
pub use self::install::{Install, load_tree, prune, save_tree};
pub use self::manager::{Builds, Manager};
pub use self::scripts::run_as_script_shell;
use crate::Failure;
use crate::stdio::locate;

/// Why packages could not be had, as a clause without a full stop.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl From<usher_home::Error> for Error {
    fn from(error: usher_home::Error) -> Self {
        Self(error.to_string().trim_end_matches('.').to_owned())
    }
}

/// What a launch becomes under its lock. An install that is missing or outdated is made first. A locked server
/// never falls back on its launcher, which would run what nobody has accepted.
pub(crate) async fn installed(app: &App, entry: &Entry, launch: Launch) -> Result<Launch, Failure> {
    let Launch::Process(process) = &launch else { return Ok(launch) };
    let tree = entry.tree(&app.context.home);
    let tree = tree.map_err(|error| Failure::needs_user(format!("cannot start: {error}")))?;
    let needs_lock = process.sandbox.is_some() && entry.server.lock_key().is_some();
    let runner =
        (tree.is_some() || needs_lock).then(|| Runner::of(&process.command, &process.args)).flatten();
    let Some(runner) = runner.filter(|runner| npm::local_copy(runner, &process.cwd).is_none()) else {
        return Ok(launch);
    };
    // Boxed, so that it does not add to the size of every server's task.
    let direct = Box::pin(direct(app, entry, runner, process.clone(), tree)).await;
    direct.map(Launch::Process).map_err(|cause| {
        let step = format!("Ask the user to run `{}`.", entry.origin.command("lock", entry.name()));
        Failure::not_sent(format!("could not install its locked packages: {cause}\n{step}"))
            .because(Cause::Setup)
    })
}

/// A confined launcher could reach no registry, so its server is locked at its first start.
async fn lock_confined(entry: &Entry, manager: &Manager) -> Result<Tree, Error> {
    let (home, key) = (manager.app.unrecorded().context.home, entry.server.lock_key().unwrap_or_default());
    let path = entry.own_lock(&home);
    manager.check_registry()?;
    let tree = if manager.has_cached().await {
        manager.resolve_as_launcher().await?
    } else if let Some(aged) = manager.resolve_aged(&path).await {
        aged
    } else {
        manager.resolve(0, None, Builds::Any).await?
    };
    manager.check_data(&manager.install(&tree, Builds::Any).await?).await?;
    let locked = Lock::update(&home, &path, "", |lock| lock.trees.entry(key).or_insert(tree).clone());
    locked.map_err(|error| Error(error.to_string()))
}

async fn direct(
    app: &App,
    entry: &Entry,
    runner: Runner,
    process: Process,
    tree: Option<Tree>,
) -> Result<Process, Error> {
    let manager = Manager::new(app, entry, runner, process).await;
    let tree = &match tree {
        Some(tree) => tree,
        None => lock_confined(entry, &manager).await?,
    };
    let install = manager.install(tree, Builds::Any).await?;
    let Manager { runner, mut process, .. } = manager;
    let (mut words, programs) = match runner.registry() {
        Registry::Npm => npm::command(&runner, tree, &install.folder, &mut process.env)?,
        Registry::Pypi => python::command(&runner, &install.folder)?,
    };
    let path = process.env.get("PATH").unwrap_or_default().to_owned();
    let path = join_paths([programs].into_iter().chain(split_paths(&path)));
    process.env.set("PATH", path.map_err(|cause| Error(format!("its folder cannot be on a PATH: {cause}")))?);
    process.command = words.remove(0);
    process.args = words.into_iter().chain(runner.args).collect();
    Ok(process)
}

/// The install that a locked launch runs from. The hub, which gets only the launch, can tell it too.
pub(crate) fn folder_of(home: &Home, process: &Process) -> Option<PathBuf> {
    let mut on_path = split_paths(process.env.get("PATH").unwrap_or_default());
    Some(on_path.find_map(|folder| Install::around(home, &folder))?.folder)
}

/// The launcher's file. Finding it gives the process the user's own PATH where it needs that, as it would have had.
async fn locate_launcher(app: &App, command: &str, process: &mut Process) -> Option<PathBuf> {
    command.clone_into(&mut process.command);
    let launcher = locate::program(app, process).await.ok()?;
    // On Windows, `npx.cmd` prefers the Node beside it.
    let beside = launcher.parent().filter(|folder| cfg!(windows) && folder.join("node.exe").is_file());
    let path = process.env.get("PATH").unwrap_or_default().to_owned();
    if let Some(Ok(path)) =
        beside.map(|folder| join_paths([folder.to_owned()].into_iter().chain(split_paths(&path))))
    {
        process.env.set("PATH", path);
    }
    Some(launcher)
}
