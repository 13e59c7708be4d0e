//! A confined server's install scripts, each in a sandbox.
//!
//! npm still decides which scripts run, and has this binary as their shell. A script can change its own package,
//! read the others, and fetch from public hosts and npm's mirrors. It gets no secret, not even its server's.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use url::Url;
use usher_catalog::sandbox::{Address, AddressRule, Bounds, inherited};
use usher_catalog::{Context, Environment, Process};
use usher_home::files::canonical;
use usher_sandbox::{Subject, Warden};
use usher_secrets::Redactor;
use usher_secrets::detect::is_credential_name;

/// Names the install, for as long as npm runs in it.
pub(super) const INSTALL: &str = "USHER_INSTALL";
const SHELL: &str = "/bin/sh";
/// These lead to the user's own folders.
const LEFT_OUT: [&str; 3] = ["npm_config_cache", "npm_config_devdir", "npm_config_userconfig"];

struct Nobody;

impl Warden for Nobody {
    fn allows<'a>(&'a self, _: &'a Address) -> BoxFuture<'a, bool> {
        std::future::ready(false).boxed()
    }
}

/// If npm has started this process as a script's shell, runs the script and gives its outcome.
pub fn run_as_script_shell() -> Option<ExitCode> {
    let install = std::env::var_os(INSTALL)?;
    let args: Vec<_> = std::env::args().skip(1).collect();
    args.first().filter(|first| *first == "-c")?;
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = executor.map_err(|cause| cause.to_string()).and_then(|executor| {
        let outcome = executor.block_on(run(&canonical(install.as_ref()), args));
        executor.shutdown_background();
        outcome
    });
    Some(outcome.map_or_else(
        |why| {
            eprintln!("usher: {why}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

/// What npm tells a script, less its logins.
fn is_npms(name: &str, value: &str) -> bool {
    let has_login = Url::parse(value).is_ok_and(|url| !url.username().is_empty() || url.password().is_some());
    let is_setting = name.starts_with("npm_") && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_setting || ["NODE", "INIT_CWD"].contains(&name))
        && !(LEFT_OUT.contains(&name) || name.contains("_auth") || is_credential_name(name) || has_login)
}

fn mirrors(env: &Environment) -> impl Iterator<Item = AddressRule> {
    let settings = env.iter().filter(|(name, _)| name.to_string_lossy().starts_with("npm_config_"));
    settings.filter_map(|(_, value)| {
        let url = Url::parse(value.to_str()?).ok()?;
        // A team's entry can set these, and must not open this machine's ports that way.
        AddressRule::parse(url.domain().filter(|name| *name != "localhost")?)
    })
}

/// Node, npm and what node-gyp runs. npm puts the packages' own programs first on the PATH, and those do not count.
fn toolchain(env: &Environment, cwd: &Path) -> Vec<PathBuf> {
    let folders = split_paths(env.get("PATH").unwrap_or_default());
    let path =
        join_paths(folders.filter(|folder| !folder.ends_with("node_modules/.bin"))).unwrap_or_default();
    let found = ["python3", "make", "cc", "c++"].map(|name| usher_os::find_program(name, &path, cwd));
    let named = ["npm_node_execpath", "npm_execpath"].map(|name| env.get(name).map(PathBuf::from));
    found.into_iter().chain(named).flatten().collect()
}

async fn run(install: &Path, args: Vec<String>) -> Result<(), String> {
    let context = Context::of_process().map_err(|cause| cause.to_string())?;
    let package = canonical(&context.cwd);
    if !package.starts_with(install.join("node_modules")) {
        return Err(format!("{} is not a package of this install.", package.display()));
    }
    let given = context.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let names: Vec<_> =
        given.filter(|(name, value)| is_npms(name, value)).map(|(name, _)| name.to_owned()).collect();
    let env = inherited(&context.env, &names);
    let bounds =
        Bounds { network: mirrors(&env).chain(AddressRule::parse("*")).collect(), ..Bounds::default() };
    let helpers = toolchain(&env, &package);
    let (mut command, prepared) = usher_sandbox::prepare(Subject {
        context: &context,
        redactor: &Redactor::default(),
        id: None,
        name: "NAME",
        program: SHELL.as_ref(),
        process: &Process { command: SHELL.to_owned(), args, cwd: package.clone(), env, sandbox: None },
        bounds: &bounds,
        installed: Some(install.join("node_modules")),
        unpacked: Some(&package),
        helpers,
        needs_cwd: true,
        warden: Arc::new(Nobody),
    })?;
    let unstarted = |cause| format!("an install script would not run in its sandbox: {cause}.");
    let mut script = command.kill_on_drop(true).spawn().map_err(unstarted)?;
    let confinement = prepared.started(script.id().unwrap_or_default()).map_err(unstarted)?;
    if script.wait().await.map_err(unstarted)?.success() {
        return Ok(());
    }
    let refused = confinement.refused_since(0, "", &[]).into_iter().map(|it| format!(" It may not {it}."));
    Err(format!(
        "this install script failed in a sandbox, since its server is confined.{}",
        String::from_iter(refused)
    ))
}
