//! Confines a server, and all that it starts, to what its policy lists.
//!
//! [`Files`] is the one account of which paths it gets: the listed ones, its program's, and a private home and
//! temporary folder, less the *closed* folders that hold secrets. The system enforces that: Landlock on Linux,
//! Seatbelt on macOS. The server cannot connect by itself. Each connection is made for it by the *gate*, which
//! checks the name, asks its [`Warden`] about a new one, and then checks where the name leads. HTTP clients find
//! the gate as their proxy, and on Linux every other `connect` is brought to it too.
//!
//! Whatever cannot be set up is an error, and then nothing runs. This crate knows nothing of MCP.

// Where no server can be confined, only the refusal and the descriptions are used.
#![cfg_attr(not(any(target_os = "linux", target_os = "macos")), allow(dead_code))]

mod files;
mod folders;
mod gate;
mod mentions;
mod proxy;
mod refusal;
mod runtime;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "elsewhere.rs")]
mod system;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::process::Command;
use tokio_util::sync::DropGuard;
use usher_catalog::sandbox::{Bounds, PROXY_VARIABLES};
use usher_catalog::trust::ServerId;
use usher_catalog::{Context, Environment, Process};
use usher_home::files::canonical;
use usher_secrets::Redactor;

pub use self::files::{Access, Closed, Files};
pub use self::folders::{forget, prune};
use self::gate::Gate;
pub use self::gate::Warden;
use self::refusal::Refusals;
pub use self::refusal::{Refusal, Refused, dismiss, recent};
pub use self::runtime::script_of;

/// Whether this system's confinement has been run, and so may be switched on unasked.
pub const IS_PROVEN: bool = cfg!(target_os = "linux");

/// Why this system cannot enforce a sandbox, as a clause.
pub fn check(env: &Environment) -> Result<(), String> {
    system::check(env)
}

/// A server that is about to start.
pub struct Subject<'a> {
    pub context: &'a Context,
    pub redactor: &'a Redactor,
    /// With none, its home is temporary too, and its refusals are not stored.
    pub id: Option<&'a ServerId>,
    pub name: &'a str,
    pub program: &'a Path,
    pub process: &'a Process,
    pub bounds: &'a Bounds,
    /// Where its package is installed.
    pub installed: Option<PathBuf>,
    /// For an install script: its package's folder in that install, which it may change.
    pub unpacked: Option<&'a Path>,
    /// Other programs that it must be able to run.
    pub helpers: Vec<PathBuf>,
    /// Whether its launch means something only in its working folder.
    pub needs_cwd: bool,
    pub warden: Arc<dyn Warden>,
}

/// One run's sandbox. It ends when it is dropped, if not before.
pub struct Confinement {
    files: Arc<Files>,
    refusals: Arc<Refusals>,
    home: PathBuf,
    /// Of the user's files, those that it had its own of as it started.
    shadowed: Vec<PathBuf>,
    running: Mutex<Option<(DropGuard, TempDir)>>,
}

/// A confinement whose command has yet to be spawned.
pub struct Prepared {
    confinement: Confinement,
    pending: system::Pending,
}

/// The command, with its arguments, variables and folder. A fault completes "It cannot start: …".
pub fn prepare(subject: Subject) -> Result<(Command, Prepared), String> {
    let Subject { context, process, bounds, program, name, .. } = subject;
    check(&context.env).map_err(|why| {
        let name = usher_os::shell_word(name);
        format!("it has a sandbox, and {why}. To run it unconfined, run `usher confine {name} --off`.")
    })?;
    let failed = |cause: io::Error| format!("its sandbox could not be set up: {cause}.");
    let temporary = folders::temporary(&context.home).map_err(failed)?;
    let home = folders::private_home(&context.home, subject.id, temporary.path()).map_err(failed)?;
    let closed = Closed::of(context);
    closed.check(bounds)?;
    bounds.write.iter().try_for_each(|path| folders::create_missing(path))?;
    let programs = subject.helpers.iter().map(PathBuf::as_path).chain([program]);
    let mut own: Vec<_> =
        programs.flat_map(|program| runtime::of(program, process, bounds, closed.user_home())).collect();
    // These follow from the launch, which may be somebody else's, and no policy shows them.
    own.retain(|path| !closed.is_no_program(path));
    own.extend(subject.installed);
    for (paths, are_listed) in [(&bounds.write, true), (&bounds.read, true), (&own, false)] {
        folders::link_from_home(&home, &closed, paths, are_listed);
    }
    let shadowed = folders::shadowed(&home, &closed);
    let private: Vec<_> = [&home, temporary.path()].into_iter().chain(subject.unpacked).collect();
    let mut files = Files::new(bounds, &own, &private, closed);
    // Many programs stop at a `.env` or a settings file in their folder that they cannot read.
    let cwd = canonical(&process.cwd);
    let has_business = files.allows(&cwd, Access::Read)
        || (!files.closed.holds_home(&cwd)
            && bounds.read.iter().chain(&bounds.write).any(|path| canonical(path).starts_with(&cwd)));
    files.start = (subject.needs_cwd || has_business).then_some(cwd);
    let files = Arc::new(files);

    let refusals = Arc::new(Refusals::new(&context.home, subject.id, name, subject.redactor.clone()));
    let gate =
        Arc::new(Gate::new(bounds.network.clone(), &process.env, subject.warden, Arc::clone(&refusals)));
    let stop = gate.stop.clone().drop_guard();
    let (mut command, pending) = system::command(program, &files, gate, &context.env).map_err(failed)?;
    command.args(&process.args).env_clear();
    command.envs(environment(process, &home, temporary.path(), &pending.proxy()).iter());
    command.current_dir(if files.start.is_some() { &process.cwd } else { &home });
    let confinement =
        Confinement { files, refusals, home, shadowed, running: Mutex::new(Some((stop, temporary))) };
    Ok((command, Prepared { confinement, pending }))
}

fn environment(process: &Process, home: &Path, temporary: &Path, proxy: &str) -> Environment {
    let mut env = process.env.clone();
    for name in PROXY_VARIABLES {
        env.remove(name);
        env.remove(&name.to_lowercase());
    }
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        env.set(name, proxy);
    }
    env.set("NODE_USE_ENV_PROXY", "1");
    system::VARIABLES.iter().for_each(|(name, value)| env.set(name, value));
    // The install's own is read-only here, since servers that are not confined run what is in it.
    if env.get("NODE_COMPILE_CACHE").is_some() {
        env.set("NODE_COMPILE_CACHE", home.join(".cache/node"));
    }
    env.set("HOME", home);
    ["TMPDIR", "TMP", "TEMP"].into_iter().for_each(|name| env.set(name, temporary));
    env
}

impl Prepared {
    /// Until this is called, the server's connections wait. If it fails, the caller must kill the server.
    pub fn started(self, process_id: u32) -> io::Result<Confinement> {
        self.pending.started(process_id)?;
        Ok(self.confinement)
    }
}

impl Confinement {
    /// Ends the server's connections, and removes its temporary folder. Whatever still runs stays confined.
    pub fn end(&self) {
        self.running.lock().take();
        for path in folders::shadowed(&self.home, &self.files.closed) {
            if !self.shadowed.contains(&path) && !self.files.closed.is_never_offered(&path) {
                let target = path.to_string_lossy().into_owned();
                self.refusals.report(Refusal { kind: Refused::Write, target, can_allow: true });
            }
        }
    }

    /// A place among its refusals, for [`Self::refused_since`].
    pub fn mark(&self) -> u64 {
        self.refusals.mark()
    }

    /// What was refused during something that failed. The system does not report refused files to a process
    /// without privileges, so they are those outside the sandbox that the server `said`, or was `given`.
    pub fn refused_since(&self, mark: u64, said: &str, given: &[String]) -> Vec<Refusal> {
        let mut found = self.refusals.since(mark);
        for refusal in mentions::refused_files(&self.files, said, given) {
            let refusal = self.refusals.report(refusal);
            if !found.contains(&refusal) {
                found.push(refusal);
            }
        }
        found
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
