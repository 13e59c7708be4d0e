//! Locked servers' packages: resolving them, installing them, and starting their programs without a launcher.
//!
//! The user's own npm or uv does the resolving and the installing, as a [`Manager`] with the server's environment,
//! so mirrors, logins and proxies hold as they did for the launcher. An install is made once for a tree, and never
//! changed. What to lock and when to update is decided above this crate.

mod install;
mod manager;
mod npm;
mod python;

use std::env::{join_paths, split_paths};
use std::path::PathBuf;

use usher_application::App;
use usher_catalog::packages::{Lock, Registry, Runner, Tree};
use usher_catalog::{Entry, Launch, Process};
use usher_home::Home;
use usher_ledger::Cause;

pub use self::install::{Install, load_tree, prune, save_tree};
pub use self::manager::{Builds, Manager};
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

/// A confined launcher could reach no registry, so its server is locked at its first start. No package's code may
/// run for that, since it would run outside the sandbox.
async fn lock_confined(entry: &Entry, manager: &Manager) -> Result<Tree, Error> {
    let no_scripts = Tree::default();
    let tree = manager.resolve(None, None, Builds::As(&no_scripts)).await?;
    if let Some(name) = tree.scripts().first() {
        return Err(Error(format!("{name} has an install script, which would run outside its sandbox")));
    }
    manager.install(&tree, Builds::As(&no_scripts)).await?;
    let (home, key) = (manager.app.unrecorded().context.home, entry.server.lock_key().unwrap_or_default());
    let locked =
        Lock::update(&home, &entry.own_lock(&home), "", |lock| lock.trees.entry(key).or_insert(tree).clone());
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

/// The folders that a locked launch reads and runs from: its install, and a Python's own. None for other launches.
pub fn folders(home: &Home, process: &Process) -> Vec<PathBuf> {
    let on_path = split_paths(process.env.get("PATH").unwrap_or_default());
    let install = on_path.into_iter().find_map(|folder| Install::around(home, &folder));
    install
        .into_iter()
        .flat_map(|install| install.python_folder().into_iter().chain([install.folder]))
        .collect()
}

/// The launcher's file. Finding it gives the process the user's own PATH where it needs that, as it would have had.
async fn locate_launcher(app: &App, runner: &Runner, process: &mut Process) -> Option<PathBuf> {
    process.command.clone_from(&runner.command);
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
