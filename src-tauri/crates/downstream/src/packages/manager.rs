//! The user's npm or uv, as one server's launcher would have run it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use tempfile::TempDir;
use usher_application::App;
use usher_catalog::packages::{Launcher, Lock, Registry, Runner, Tree, chooses_registry, program_name};
use usher_catalog::{Entry, Environment, OriginKind, Process};
use usher_home::{Home, files};

use super::{Error, locate_launcher, npm, python, scripts};
use crate::run_once;

/// An add-on may have to be compiled, or a browser fetched.
const PATIENCE: Duration = Duration::from_secs(20 * 60);
/// How much of a failure's output is passed on.
const LAST_LINES: usize = 8;

/// Whose build scripts uv may run. For npm, the tree itself says which packages have scripts.
#[derive(Clone, Copy)]
pub enum Builds<'a> {
    Any,
    /// Those that have a script in this tree.
    As(&'a Tree),
}

pub struct Manager {
    pub(super) app: App,
    pub(super) runner: Runner,
    /// For its environment and its folder.
    pub(super) process: Process,
    /// For npm and uv. A confined server's own lacks the home folder and the registries' settings.
    env: Environment,
    launcher: Option<PathBuf>,
    /// Whether the server is one project's, whose settings for npm so count.
    pub(super) is_of_project: bool,
}

impl Manager {
    /// `runner` and `process` are the entry's, with their placeholders expanded.
    pub async fn new(app: &App, entry: &Entry, runner: Runner, mut process: Process) -> Self {
        let mut launcher = locate_launcher(app, &runner.command, &mut process).await;
        let is_of_project = entry.origin.kind == OriginKind::Project
            || entry.server.projects.is_some()
            || entry.server.working_directory.is_some();
        let mut tools = process.clone();
        if process.sandbox.is_some() {
            tools.env = app.context.env.clone();
            entry.withheld.iter().for_each(|name| tools.env.remove(name));
            // npm and uv run outside the sandbox, so somebody else's launch chooses nothing of them but a registry.
            let is_others = entry.origin.is_shared();
            for (name, value) in process.env.iter() {
                if !is_others || is_for_registry(&name.to_string_lossy()) {
                    tools.env.set(name, value);
                }
            }
            if is_others {
                launcher = locate_launcher(app, &program_name(&runner.command), &mut tools).await;
            }
        }
        Self { app: app.clone(), runner, process, env: tools.env, launcher, is_of_project }
    }

    /// Whether no package's code may run outside a sandbox.
    pub(super) fn is_confined(&self) -> bool {
        self.process.sandbox.is_some()
    }

    /// uv then refuses to be told to refresh anything.
    pub(super) fn is_uv_offline(&self) -> bool {
        self.env.get("UV_OFFLINE").is_some_and(|value| !["", "0", "false"].contains(&value))
    }

    pub(super) fn home(&self) -> &Home {
        &self.app.context.home
    }

    pub(super) fn check_registry(&self) -> Result<(), Error> {
        match self.other_settings() {
            Some((file, tool)) => {
                Err(Error(format!("{file} chooses a registry, and {tool} does not read that")))
            }
            None => Ok(()),
        }
    }

    /// Says why this machine's launcher runs something that a lock would not.
    pub async fn check_faithful(&self) -> Result<(), Error> {
        self.check_registry()?;
        match self.runner.registry() {
            Registry::Npm => npm::check_faithful(self).await,
            Registry::Pypi => self.tool().map(drop),
        }
    }

    /// The version that a launcher with nothing cached would take. No package's code runs.
    pub async fn newest(&self, builds: Builds<'_>) -> Result<String, Error> {
        match self.runner.registry() {
            Registry::Npm => npm::newest(self).await,
            Registry::Pypi => python::newest(self, None, None, builds).await,
        }
    }

    /// Whether the launcher has run it here, and so has packages that are known to work.
    pub async fn has_cached(&self) -> bool {
        match self.runner.registry() {
            Registry::Npm => npm::cached_lock(self).await.is_some(),
            Registry::Pypi => python::has_cached(self).await,
        }
    }

    /// What the launcher would run now, with as much of its cached tree as it would keep.
    pub async fn resolve_as_launcher(&self) -> Result<Tree, Error> {
        self.checked(match self.runner.registry() {
            Registry::Npm => npm::resolve(self, None, npm::cached_lock(self).await).await?,
            Registry::Pypi => python::resolve_as_launcher(self).await?,
        })
    }

    /// In days: that of this lock, or npm's own if it is longer, since Usher's takes its place.
    pub async fn minimum_age(&self, lock: &Path) -> Result<u16, Error> {
        let days = Lock::load(lock).map_err(|why| Error(why.to_string()))?.minimum_age_days;
        Ok(match self.runner.registry() {
            Registry::Npm => days.max(npm::minimum_age(self).await?),
            Registry::Pypi => days,
        })
    }

    /// Where the launcher has nothing cached, there is no tree to be faithful to but for the server's own version.
    /// Its dependencies then need not be younger than an update's in that `lock`.
    pub async fn resolve_aged(&self, lock: &Path) -> Option<Tree> {
        let days = self.minimum_age(lock).await.ok()?;
        let newest = self.newest(Builds::As(&Tree::default())).await.ok()?;
        self.resolve(days, None, Builds::Any).await.ok().filter(|tree| tree.version == newest)
    }

    /// The newest tree of releases that are at least so many days old, for the same Python as `current`.
    pub async fn resolve(
        &self,
        days: u16,
        current: Option<&Tree>,
        builds: Builds<'_>,
    ) -> Result<Tree, Error> {
        let age = jiff::SignedDuration::from_hours(i64::from(days) * 24);
        let before = jiff::Timestamp::now().checked_sub(age).ok().filter(|_| days > 0);
        let before = before.map(|time| time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
        let python = current.and_then(|tree| tree.python.as_deref());
        self.checked(match self.runner.registry() {
            Registry::Npm => npm::resolve(self, before.as_deref(), None).await?,
            Registry::Pypi => python::resolve(self, before.as_deref(), python, builds).await?,
        })
    }

    /// Whether the registry says when this version came out. Without dates npm takes any release, and uv none.
    pub async fn is_dated(&self, version: &str) -> Result<bool, Error> {
        match self.runner.registry() {
            Registry::Npm => npm::is_dated(self, version).await,
            Registry::Pypi => Ok(true),
        }
    }

    fn checked(&self, tree: Tree) -> Result<Tree, Error> {
        tree.check(&self.runner).map_err(Error)?;
        Ok(tree)
    }

    /// A file of pip's or Bun's own. Without it, a private package's name would be looked up in public.
    fn other_settings(&self) -> Option<(String, &'static str)> {
        let env = &self.env;
        let under = |variable: &str, path: &str| env.get(variable).map(|folder| Path::new(folder).join(path));
        let (files, signs, tool) = match self.runner.launcher {
            Launcher::Pipx => {
                if let Some(name) =
                    ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"].iter().find(|it| env.get(it).is_some())
                {
                    return Some(((*name).to_owned(), "uv"));
                }
                let files = vec![
                    env.get("PIP_CONFIG_FILE").map(PathBuf::from),
                    under("XDG_CONFIG_HOME", "pip/pip.conf"),
                    under("HOME", ".config/pip/pip.conf"),
                    under("HOME", ".pip/pip.conf"),
                    under("HOME", "Library/Application Support/pip/pip.conf"),
                    under("APPDATA", "pip/pip.ini"),
                    under("USERPROFILE", "pip/pip.ini"),
                    under("ProgramData", "pip/pip.ini"),
                    Some("/etc/pip.conf".into()),
                    Some("/etc/xdg/pip/pip.conf".into()),
                    Some("/Library/Application Support/pip/pip.conf".into()),
                ];
                (files, &["index-url", "index_url"][..], "uv")
            }
            Launcher::Bun => {
                let own =
                    ["XDG_CONFIG_HOME", "HOME", "USERPROFILE"].map(|folder| under(folder, ".bunfig.toml"));
                let files = own.into_iter().chain([Some(self.process.cwd.join("bunfig.toml"))]);
                (files.collect(), &["registry", "scopes"][..], "npm")
            }
            _ => return None,
        };
        let has_sign = |text: String| signs.iter().any(|sign| text.contains(sign));
        let file = files.into_iter().flatten().find(|file| fs::read_to_string(file).is_ok_and(has_sign))?;
        Some((file.display().to_string(), tool))
    }

    /// The one that came with the launcher, or for another maker's launcher the first on the PATH.
    fn tool(&self) -> Result<String, Error> {
        let name = if self.runner.registry() == Registry::Npm { "npm" } else { "uv" };
        let is_own = matches!(self.runner.launcher, Launcher::Npx | Launcher::Uvx);
        let found = match self.launcher.as_deref().filter(|_| is_own) {
            Some(launcher) => [launcher.to_owned(), files::canonical(launcher)]
                .iter()
                .find_map(|file| usher_os::find_program(name, file.parent()?.as_os_str(), &self.process.cwd)),
            None => {
                let path = self.env.get("PATH").unwrap_or_default();
                usher_os::find_program(name, path.as_ref(), &self.process.cwd)
            }
        };
        let missing = || Error(format!("{name}, which installs its packages, was not found"));
        found.map(|path| path.to_string_lossy().into_owned()).ok_or_else(missing)
    }

    /// A folder in which npm and uv find no project's settings.
    pub(super) fn scratch(&self) -> Result<TempDir, Error> {
        let parent = self.home().packages();
        let made = files::create_private_dir(&parent)
            .and_then(|()| tempfile::Builder::new().prefix("draft-").tempdir_in(&parent));
        Ok(made.map_err(|cause| usher_home::Error::Write { path: parent, cause })?)
    }

    /// Runs npm or uv. The launch's own options go after `subcommand`.
    pub(super) async fn run(&self, subcommand: &[&str], args: &[&str], cwd: &Path) -> Result<Output, Error> {
        let options = self.runner.options.iter().map(String::as_str);
        let words: Vec<_> = subcommand.iter().copied().chain(options).chain(args.iter().copied()).collect();
        self.run_program(&self.tool()?, &words, cwd).await
    }

    pub(super) async fn run_program(
        &self,
        program: &str,
        args: &[&str],
        cwd: &Path,
    ) -> Result<Output, Error> {
        let mut env = self.env.clone();
        // With npm's own patience, a machine that is offline waits over a minute for each step.
        for (name, value) in [("fetch_retry_mintimeout", "1000"), ("fetch_retry_maxtimeout", "3000")] {
            env.set(format!("npm_config_{name}"), value);
        }
        env.set("NO_COLOR", "1");
        if self.is_confined() {
            env.set(scripts::INSTALL, cwd);
            env.set("USHER_HOME", self.home().path());
        }
        let args = args.iter().map(|&arg| arg.to_owned()).collect();
        let process = Process { command: program.to_owned(), args, cwd: cwd.to_owned(), env, sandbox: None };
        let output = run_once(&self.app, process, PATIENCE).await;
        let output = output.map_err(|failure| Error(failure.message.trim_end_matches('.').to_owned()))?;
        if output.status.success() { Ok(output) } else { Err(self.complaint(program, &output)) }
    }

    pub(super) fn complaint(&self, program: &str, output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        let is_noise = |line: &&str| {
            line.is_empty()
                || ["A complete log of", "npm notice", "npm warn deprecated"]
                    .iter()
                    .any(|it| line.contains(it))
        };
        let lines: Vec<_> = said.lines().map(|line| line.trim_start_matches("npm error").trim()).collect();
        let lines: Vec<_> = lines.into_iter().filter(|line| !is_noise(line)).collect();
        let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        let last = self.app.redactor.redact(&last);
        let name = program_name(program);
        Error(format!(
            "{name} failed: {}",
            if last.is_empty() { "it did not say why" } else { last.trim_end_matches('.') }
        ))
    }
}

fn is_for_registry(name: &str) -> bool {
    let is_login =
        ["_AUTH", "TOKEN", "_USERNAME", "_PASSWORD"].iter().any(|end| name.to_uppercase().ends_with(end));
    chooses_registry(name) || is_login
}

pub(super) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    Ok(fs::write(path, content).map_err(|cause| usher_home::Error::Write { path: path.to_owned(), cause })?)
}

pub(super) fn read(path: &Path) -> Result<String, Error> {
    files::read_text(path)?.ok_or_else(|| Error(format!("{} was not written", path.display())))
}

pub(super) fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
