//! Packages from npm.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Output;

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};
use usher_catalog::Environment;
use usher_catalog::packages::{Launcher, Module, Package, Registry, Runner, Tree, is_newer};

use super::Error;
use super::manager::{Manager, printed, read, write};

const LOCK_FILE: &str = "package-lock.json";
/// Whatever the user's settings say, the packages go into this folder, and warnings are printed.
const PLAINLY: [&str; 7] = [
    "--prefix=.",
    "--no-global",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--package-lock",
    "--loglevel=warn",
];

#[derive(Deserialize)]
struct PackageLock {
    packages: BTreeMap<String, Resolved>,
}

#[derive(Deserialize)]
struct Resolved {
    /// Left out for a registry's package.
    resolved: Option<String>,
    #[serde(flatten)]
    module: Module,
}

/// Runs npm in `folder`, with the settings of the server's project for as long as that takes.
async fn npm(manager: &Manager, subcommand: &str, args: &[&str], folder: &Path) -> Result<Output, Error> {
    let usher = usher_catalog::release::program().map_err(|cause| Error(cause.to_string()))?;
    let shell = format!("--script-shell={}", usher.display());
    // npm builds a git repository as it resolves it, and no lock can have one.
    let confining =
        if manager.is_confined() { vec![&*shell, "--git=no-git-for-a-confined-server"] } else { vec![] };
    let cwd = &manager.process.cwd;
    let project = cwd.ancestors().find(|folder| folder.join("package.json").exists()).unwrap_or(cwd);
    let settings = fs::read(project.join(".npmrc")).ok().filter(|_| manager.is_of_project);
    let copy = folder.join(".npmrc");
    settings.iter().try_for_each(|settings| write(&copy, settings))?;
    let output = manager.run(&[subcommand], &[&PLAINLY, &confining[..], args].concat(), folder).await;
    let _ = fs::remove_file(copy);
    output
}

async fn ask(manager: &Manager, subcommand: &str, args: &[&str]) -> Result<Value, Error> {
    let output = npm(manager, subcommand, &[args, &["--json"]].concat(), manager.scratch()?.path()).await?;
    Ok(serde_json::from_slice(&output.stdout).unwrap_or_default())
}

/// `--prefix` would hide the global folder, so this runs without it.
async fn setting(manager: &Manager, name: &str) -> Result<PathBuf, Error> {
    let args = ["get", name, "--no-update-notifier"];
    Ok(printed(&manager.run(&["config"], &args, manager.scratch()?.path()).await?).into())
}

/// Whether `npx` is content with the copy of a package in this folder, where it would otherwise fetch one.
fn is_enough(package: &Package, folder: &Path) -> bool {
    let manifest = fs::read(folder.join("package.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    manifest["name"] == *package.name
        && !package.is_tagged()
        && package.exact().is_none_or(|exact| manifest["version"] == exact)
}

/// The project's own copy, which `npx` and `bunx` run in place of the registry's.
pub(super) fn local_copy(runner: &Runner, cwd: &Path) -> Option<PathBuf> {
    if runner.registry() != Registry::Npm || runner.launcher == Launcher::Pnpm {
        return None;
    }
    let package = &runner.package;
    cwd.ancestors().find_map(|folder| {
        let modules = folder.join("node_modules");
        let is_program = runner.program.is_none() && modules.join(".bin").join(package.to_string()).exists();
        if is_program || is_enough(package, &modules.join(&package.name)) {
            return Some(modules);
        }
        (package.wanted.is_empty() && is_enough(package, folder)).then(|| folder.to_owned())
    })
}

pub(super) async fn check_faithful(manager: &Manager) -> Result<(), Error> {
    let runner = &manager.runner;
    let mut copy = local_copy(runner, &manager.process.cwd);
    if copy.is_none() && runner.launcher == Launcher::Npx && runner.program.is_none() {
        let prefix = setting(manager, "prefix").await?;
        let [modules, programs] =
            if cfg!(windows) { ["node_modules", ""] } else { ["lib/node_modules", "bin"] }
                .map(|it| prefix.join(it));
        let (installed, program) =
            (modules.join(&runner.package.name), programs.join(runner.package.to_string()));
        copy = if is_enough(&runner.package, &installed) {
            Some(installed)
        } else {
            program.is_file().then_some(program)
        };
    }
    copy.map_or(Ok(()), |copy| Err(Error(format!("its launcher runs the copy in {}", copy.display()))))
}

pub(super) async fn newest(manager: &Manager) -> Result<String, Error> {
    let package = &manager.runner.package;
    let answer = ask(manager, "view", &[&package.to_string(), "version"]).await?;
    let versions = answer.as_array().map_or(std::slice::from_ref(&answer), Vec::as_slice);
    let newest = versions.iter().filter_map(Value::as_str).reduce(|a, b| if is_newer(b, a) { b } else { a });
    newest.map(str::to_owned).ok_or_else(|| Error(format!("the registry has no {package}")))
}

/// In whole days, from `min-release-age` and `before`.
pub(super) async fn minimum_age(manager: &Manager) -> Result<u16, Error> {
    let settings = ask(manager, "config", &["list"]).await?;
    let before = settings["before"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    let since = before.map(|time| jiff::Timestamp::now().duration_since(time).as_secs_f64() / 86_400.0);
    Ok(since.or(settings["min-release-age"].as_f64()).unwrap_or_default().ceil() as u16)
}

pub(super) async fn is_dated(manager: &Manager, version: &str) -> Result<bool, Error> {
    let release = format!("{}@{version}", manager.runner.package.name);
    let answer = ask(manager, "view", &[&release, "time"]).await?;
    Ok(answer.get(0).unwrap_or(&answer).get(version).is_some())
}

/// The lock in the folder where `npx` keeps this launch's packages.
pub(super) async fn cached_lock_file(manager: &Manager) -> Option<PathBuf> {
    (manager.runner.launcher == Launcher::Npx).then_some(())?;
    let mut written: Vec<_> = manager.runner.packages().map(Package::to_string).collect();
    written.sort();
    let name = hex::encode(&Sha512::digest(written.join("\n"))[..8]);
    Some(setting(manager, "cache").await.ok()?.join("_npx").join(name).join(LOCK_FILE))
}

pub(super) async fn cached_lock(manager: &Manager) -> Option<String> {
    fs::read_to_string(cached_lock_file(manager).await?).ok()
}

/// npm keeps what it can of `earlier`.
pub(super) async fn resolve(
    manager: &Manager,
    before: Option<&str>,
    earlier: Option<String>,
) -> Result<Tree, Error> {
    let (runner, scratch) = (&manager.runner, manager.scratch()?);
    let folder = scratch.path();
    write(&folder.join("package.json"), "{}")?;
    earlier.iter().try_for_each(|lock| write(&folder.join(LOCK_FILE), lock))?;
    // A bare name would be content with the version in `earlier`, which `npx` is not.
    let wanted =
        |package: &Package| format!("{package}{}", if package.wanted.is_empty() { "@latest" } else { "" });
    let written: Vec<_> = runner.packages().map(wanted).collect();
    let mut args = vec![
        "--package-lock-only",
        "--ignore-scripts",
        "--save",
        "--lockfile-version=3",
        "--omit-lockfile-registry-resolved",
    ];
    args.extend(before.into_iter().flat_map(|time| ["--before", time]));
    args.extend(written.iter().map(String::as_str));
    npm(manager, "install", &args, folder).await?;

    let lock = serde_json::from_str::<PackageLock>(&read(&folder.join(LOCK_FILE))?);
    let mut packages =
        lock.map_err(|cause| Error(format!("npm wrote a lock that Usher cannot read: {cause}")))?.packages;
    packages.remove("");
    if let Some((name, _)) = packages.iter().find(|(_, found)| found.resolved.is_some()) {
        return Err(Error(format!(
            "it needs {}, which is not in a registry",
            name.trim_start_matches("node_modules/")
        )));
    }
    let mut tree =
        Tree { npm: packages.into_iter().map(|(at, found)| (at, found.module)).collect(), ..Tree::default() };
    tree.version = tree.version_of(&runner.package.name).unwrap_or_default().to_owned();
    if let Some(name) = tree.scripts().first().filter(|_| runner.launcher != Launcher::Npx) {
        return Err(Error(format!(
            "{name} has an install script, which npm would run and its launcher may not"
        )));
    }
    Ok(tree)
}

/// What an install of this tree is tied to. Only an install script can compile for one Node.
pub(super) async fn runtime(manager: &Manager, tree: &Tree) -> Result<String, Error> {
    if tree.scripts().is_empty() {
        return Ok(String::new());
    }
    let ask = ["-p", "process.arch + '-' + process.versions.modules"];
    Ok(printed(&manager.run_program("node", &ask, &manager.process.cwd).await?))
}

pub(super) async fn install(manager: &Manager, tree: &Tree, folder: &Path) -> Result<(), Error> {
    let runner = &manager.runner;
    let roots: BTreeMap<_, _> = runner.packages().map(|it| (&it.name, tree.version_of(&it.name))).collect();
    let mut manifest = json!({"private": true, "dependencies": roots});
    let mut lock = json!({"lockfileVersion": 3, "packages": tree.npm});
    lock["packages"][""] = manifest.clone();
    for name in &runner.allowed_scripts {
        manifest["allowScripts"][name] = true.into();
    }
    write(&folder.join("package.json"), manifest.to_string())?;
    write(&folder.join(LOCK_FILE), lock.to_string())?;
    let mut args = vec!["--bin-links", "--omit-lockfile-registry-resolved"];
    args.extend(tree.scripts().is_empty().then_some("--ignore-scripts"));
    let output = npm(manager, "ci", &args, folder).await?;
    // npm only warns of a file that it had no room for.
    let said = String::from_utf8_lossy(&output.stderr);
    if ["ENOSPC", "EDQUOT", "EFBIG"].iter().any(|code| said.contains(code)) {
        return Err(manager.complaint("npm", &output));
    }
    Ok(())
}

/// The words that start the program, and the folder of its kin. This follows `npx`'s rule for picking one.
pub(super) fn command(
    runner: &Runner,
    tree: &Tree,
    folder: &Path,
    env: &mut Environment,
) -> Result<(Vec<String>, PathBuf), Error> {
    let own = &runner.package.name;
    let name = runner.program.as_deref().or_else(|| {
        let programs = &tree.module(own)?.bin;
        let (first, file) = programs.first_key_value()?;
        let has_one = programs.values().all(|other| other == file);
        Some(if has_one { first } else { own.rsplit('/').next()? })
    });
    let programs = folder.join("node_modules").join(".bin");
    let asked_for = runner.packages().map(|package| format!("node_modules/{}", package.name));
    let mut owners =
        asked_for.chain(tree.npm.keys().filter(|at| at.matches("node_modules/").count() == 1).cloned());
    let file = name.and_then(|name| {
        owners.find_map(|at| Some(folder.join(&at).join(tree.npm.get(&at)?.bin.get(name)?)))
    });
    let words = match (name, file) {
        // Windows has no links here, and its shim would keep a `cmd` alive.
        (Some(name), Some(file)) if is_for_node(&file) => {
            vec!["node".into(), if cfg!(windows) { file.components().collect() } else { programs.join(name) }]
        }
        (Some(name), Some(_)) => vec![programs.join(name)],
        // Such as `npx -p a node`.
        (Some(name), None) if runner.program.is_some() => vec![PathBuf::from(name)],
        _ => return Err(Error(format!("{own} has no program of its own name to run"))),
    };
    if env.get("NODE_COMPILE_CACHE").is_none() {
        env.set("NODE_COMPILE_CACHE", folder.join("compiled"));
    }
    Ok((words.iter().map(|word| word.to_string_lossy().into_owned()).collect(), programs))
}

/// Whether its first line asks for Node and nothing more.
fn is_for_node(file: &Path) -> bool {
    let mut line = String::new();
    let read = File::open(file).and_then(|file| BufReader::new(file.take(256)).read_line(&mut line));
    read.is_ok()
        && line.strip_prefix("#!").is_some_and(|rest| rest.split_whitespace().eq(["/usr/bin/env", "node"]))
}
