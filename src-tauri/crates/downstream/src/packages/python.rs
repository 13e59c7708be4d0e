//! Packages from PyPI, through uv.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml_edit::{DocumentMut, InlineTable, Table};
use usher_catalog::packages::{Distribution, Package, Runner, Tree};
use usher_home::files;

use super::Error;
use super::manager::{Builds, Manager, printed, read, write};

pub(super) const ENVIRONMENT: &str = "venv";
/// Run without `site`, so that no package's `.pth` file runs.
const DESCRIBE: &str = "\
import glob, json, os, sys
from importlib.metadata import distributions
root = glob.escape(os.path.dirname(os.path.dirname(sys.executable)))
found = list(distributions(path=glob.glob(root + '/lib/*/site-packages') or glob.glob(root + '/Lib/site-packages')))
print(json.dumps({
    'python': '%d.%d.%d' % sys.version_info[:3],
    'base': os.path.realpath(getattr(sys, '_base_executable', sys.executable)),
    'environment': os.path.dirname(os.path.dirname(sys.executable)),
    'pins': ['%s==%s' % (it.metadata['Name'], it.version) for it in found],
    'local': [it.metadata['Name'] for it in found if it.read_text('direct_url.json')],
}))";

/// A Python, and what is installed for it.
#[derive(Deserialize)]
pub(super) struct Description {
    python: String,
    pub base: PathBuf,
    environment: PathBuf,
    pins: Vec<String>,
    local: Vec<String>,
}

fn description(output: &std::process::Output) -> Result<Description, Error> {
    let line = printed(output).lines().last().unwrap_or_default().to_owned();
    serde_json::from_str(&line).map_err(|_| Error("Python did not describe itself".into()))
}

/// The environment that `uvx` would run the server in.
async fn launchers(manager: &Manager, is_offline: bool) -> Result<Description, Error> {
    let runner = &manager.runner;
    let written: Vec<_> = runner.packages().map(Package::to_string).collect();
    let mut args = vec!["--quiet", "--from", &written[0]];
    args.extend(written[1..].iter().flat_map(|other| ["--with", other]));
    args.extend(runner.python.iter().flat_map(|python| ["--python", python]));
    args.extend(is_offline.then_some("--offline"));
    args.extend(manager.is_confined().then_some("--no-build"));
    args.extend(runner.is_uncached.then_some("--isolated"));
    args.extend((runner.is_uncached && !is_offline && !manager.is_uv_offline()).then_some("--refresh"));
    args.extend(["python", "-I", "-S", "-c", DESCRIBE]);
    description(&manager.run(&["tool", "run"], &args, manager.scratch()?.path()).await?)
}

/// The settings file of the environment that `uvx` has for this launch.
pub(super) async fn cached_settings_file(manager: &Manager) -> Option<PathBuf> {
    Some(launchers(manager, true).await.ok()?.environment.join("pyvenv.cfg"))
}

pub(super) async fn has_cached(manager: &Manager) -> bool {
    !manager.runner.is_uncached && launchers(manager, true).await.is_ok()
}

pub(super) async fn resolve_as_launcher(manager: &Manager) -> Result<Tree, Error> {
    let found = launchers(manager, has_cached(manager).await).await?;
    if let Some(name) = found.local.first() {
        return Err(Error(format!("its launcher runs a copy of {name} that is not from a registry")));
    }
    // A lock should suit each patch release of this Python, but some packages need a later one than the first.
    let series = found.python.rsplit_once('.').map(|(series, _)| series);
    match resolve_within(manager, &found.pins, None, series, Builds::Any).await {
        Ok(tree) => Ok(tree),
        Err(_) => resolve_within(manager, &found.pins, None, Some(&found.python), Builds::Any).await,
    }
}

/// uv cannot be told to build in a sandbox, so for a confined server it builds nothing.
fn limits<'a>(manager: &Manager, builds: Builds<'a>) -> Vec<&'a str> {
    let built = match builds {
        _ if manager.is_confined() => Default::default(),
        Builds::As(tree) => tree.scripts(),
        Builds::Any => return Vec::new(),
    };
    ["--only-binary", ":all:"]
        .into_iter()
        .chain(built.into_iter().flat_map(|name| ["--no-binary", name]))
        .collect()
}

/// Runs `uv pip`, and says so if the sandbox is why it found nothing to install.
async fn pip(manager: &Manager, subcommand: &str, args: &[&str], folder: &Path) -> Result<(), Error> {
    match manager.run(&["pip", subcommand], args, folder).await {
        Err(Error(why))
            if manager.is_confined() && (why.contains("--no-build") || why.contains("wheels")) =>
        {
            Err(Error(format!(
                "{why}. A build would run outside its sandbox. To allow one, take the sandbox off, lock the server, and \
             confine it again"
            )))
        }
        outcome => outcome.map(drop),
    }
}

/// The `pylock.toml` of these requirements, for every system.
async fn compile(
    manager: &Manager,
    requirements: &str,
    pins: &[String],
    before: Option<&str>,
    python: Option<&str>,
    more: &[&str],
) -> Result<DocumentMut, Error> {
    let scratch = manager.scratch()?;
    write(&scratch.path().join("wanted.in"), requirements)?;
    write(&scratch.path().join("pins.txt"), pins.join("\n"))?;
    let mut args = vec!["wanted.in", "--constraint", "pins.txt", "--output-file", "pylock.toml"];
    args.extend(["--universal", "--generate-hashes", "--system", "--quiet"]);
    args.extend(manager.runner.python.iter().flat_map(|python| ["--python", python]));
    args.extend(python.into_iter().flat_map(|python| ["--python-version", python]));
    // Without this, uv believes its cached list of releases for ten minutes.
    let is_fresh = pins.is_empty() && !manager.is_uv_offline();
    args.extend(
        is_fresh.then_some(["--refresh-package", &manager.runner.package.name]).into_iter().flatten(),
    );
    let run = async |limit: &[&str]| {
        let file = scratch.path().join("pylock.toml");
        let _ = fs::remove_file(&file);
        pip(manager, "compile", &[&args, more, limit].concat(), scratch.path()).await?;
        read(&file)?.parse().map_err(|_| Error("uv wrote a lock that Usher cannot read".into()))
    };
    let Some(before) = before else { return run(&[]).await };
    // The option would replace the user's own `exclude-newer`, which may be stricter. If that lets a younger release
    // through, it is not. A first try that may build could run one that is too young.
    let unbuilt = if more.contains(&"--only-binary") { &[][..] } else { &["--only-binary", ":all:"] };
    match run(unbuilt).await {
        Ok(lock) if is_older(&lock, before) => Ok(lock),
        _ => run(&["--exclude-newer", before]).await,
    }
}

/// Whether each of its files is known to have been uploaded before then.
fn is_older(lock: &DocumentMut, time: &str) -> bool {
    let uploaded = |file: &InlineTable| Some(file.get("upload-time")?.as_datetime()?.to_string());
    packages(lock).flat_map(files_of).all(|file| uploaded(file).is_some_and(|uploaded| *uploaded < *time))
}

fn files_of(package: &Table) -> impl Iterator<Item = &InlineTable> {
    let wheels = package.get("wheels").and_then(|wheels| wheels.as_array()).into_iter().flatten();
    let source = package.get("sdist").and_then(|source| source.as_inline_table());
    wheels.filter_map(|wheel| wheel.as_inline_table()).chain(source)
}

fn packages(lock: &DocumentMut) -> impl Iterator<Item = &Table> {
    lock.get("packages").and_then(|packages| packages.as_array_of_tables()).into_iter().flatten()
}

pub(super) async fn newest(
    manager: &Manager,
    before: Option<&str>,
    python: Option<&str>,
    builds: Builds<'_>,
) -> Result<String, Error> {
    let package = &manager.runner.package;
    let python = python.or(if let Builds::As(tree) = builds { tree.python.as_deref() } else { None });
    let more = [&["--no-deps"][..], &limits(manager, builds)].concat();
    let lock = compile(manager, &package.to_string(), &[], before, python, &more).await?;
    let version = packages(&lock).next().and_then(|found| found.get("version")?.as_str());
    version.map(str::to_owned).ok_or_else(|| Error(format!("the registry has no {package}")))
}

pub(super) async fn resolve(
    manager: &Manager,
    before: Option<&str>,
    python: Option<&str>,
    builds: Builds<'_>,
) -> Result<Tree, Error> {
    let mut pins = Vec::new();
    // Otherwise uv would quietly keep to an older release that needs nothing new built.
    if matches!(builds, Builds::As(_)) {
        pins.push(format!(
            "{}>={}",
            manager.runner.package.name,
            newest(manager, before, python, builds).await?
        ));
    }
    resolve_within(manager, &pins, before, python, builds).await
}

async fn resolve_within(
    manager: &Manager,
    pins: &[String],
    before: Option<&str>,
    python: Option<&str>,
    builds: Builds<'_>,
) -> Result<Tree, Error> {
    let written: Vec<_> = manager.runner.packages().map(Package::to_string).collect();
    let lock = compile(manager, &written.join("\n"), pins, before, python, &limits(manager, builds)).await?;
    let oldest = lock.get("requires-python").and_then(|range| range.as_str()?.strip_prefix(">="));
    let mut tree = Tree {
        python: oldest.map(str::to_owned),
        pypi: packages(&lock).map(distribution).collect(),
        ..Tree::default()
    };
    tree.version = tree.version_of(&manager.runner.package.name).unwrap_or_default().to_owned();
    Ok(tree)
}

/// Without its addresses. One that is not from a registry is left with no hashes, and so is refused.
fn distribution(package: &Table) -> Distribution {
    let text = |key: &str| Some(package.get(key)?.as_str()?.to_owned());
    let hash = |file: &InlineTable| {
        Some(format!("sha256:{}", file.get("hashes")?.as_inline_table()?.get("sha256")?.as_str()?))
    };
    let mut hashes: Vec<_> = files_of(package).filter_map(hash).collect();
    hashes.sort();
    Distribution {
        name: text("name").unwrap_or_default(),
        version: text("version").unwrap_or_default(),
        marker: text("marker"),
        is_source_only: package
            .get("wheels")
            .and_then(|wheels| wheels.as_array())
            .is_none_or(|wheels| wheels.is_empty()),
        hashes,
    }
}

fn programs(folder: &Path) -> PathBuf {
    folder.join(ENVIRONMENT).join(if cfg!(windows) { "Scripts" } else { "bin" })
}

fn program(folder: &Path, name: &str) -> String {
    programs(folder).join(format!("{name}{}", std::env::consts::EXE_SUFFIX)).to_string_lossy().into_owned()
}

/// The Python to ask uv for.
pub(super) fn request(runner: &Runner, tree: &Tree) -> String {
    runner.python.clone().unwrap_or_else(|| format!(">={}", tree.python.as_deref().unwrap_or("3")))
}

pub(super) async fn install(
    manager: &Manager,
    tree: &Tree,
    folder: &Path,
    builds: Builds<'_>,
) -> Result<Description, Error> {
    let line = |Distribution { name, version, marker, hashes, .. }: &Distribution| {
        let marker = marker.iter().map(|marker| format!(" ; {marker}"));
        let rest: String = marker.chain(hashes.iter().map(|hash| format!(" --hash={hash}"))).collect();
        format!("{name}=={version}{rest}\n")
    };
    write(&folder.join("requirements.txt"), tree.pypi.iter().map(line).collect::<String>())?;
    let (wanted, python) = (request(&manager.runner, tree), program(folder, "python"));
    let args = [ENVIRONMENT, "--relocatable", "--no-project", "--quiet", "--python", &wanted];
    manager.run(&["venv"], &args, folder).await?;
    // Before anything is installed, since a package could take the place of `json`.
    let found = description(&manager.run_program(&python, &["-I", "-S", "-c", DESCRIBE], folder).await?)?;
    let args = ["requirements.txt", "--require-hashes", "--compile-bytecode", "--quiet", "--python", &python];
    pip(manager, "sync", &[&args[..], &limits(manager, builds)].concat(), folder).await?;
    Ok(found)
}

/// Changes when a Python is replaced or removed.
pub(super) fn stamp(python: &Path) -> Option<String> {
    let about = fs::metadata(python).ok()?;
    Some(files::digest(format!("{} {:?}", about.len(), about.modified().ok()?)))
}

/// The words that start the program, and the folder of its kin.
pub(super) fn command(runner: &Runner, folder: &Path) -> Result<(Vec<String>, PathBuf), Error> {
    let name = runner.program.as_deref().unwrap_or_default().trim_end_matches(".exe");
    let (file, mut start) = (program(folder, name), Vec::new());
    let read = File::open(&file).and_then(|file| file.take(512).read_to_end(&mut start));
    read.map_err(|_| Error(format!("{} has no program named {name}", runner.package.name)))?;
    // A script's first lines would only find this Python, with the help of three more programs.
    let is_script = start.starts_with(b"#!/bin/sh\n'''exec' ");
    let words = is_script.then(|| program(folder, "python")).into_iter().chain([file]);
    Ok((words.collect(), programs(folder)))
}
