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

const ENVIRONMENT: &str = "venv";
/// Run without `site`, so that no package's `.pth` file runs.
const DESCRIBE: &str = "\
import glob, json, os, sys
from importlib.metadata import distributions
root = glob.escape(os.path.dirname(os.path.dirname(sys.executable)))
found = list(distributions(path=glob.glob(root + '/lib/*/site-packages') or glob.glob(root + '/Lib/site-packages')))
print(json.dumps({
    'python': '%d.%d' % sys.version_info[:2],
    'base': os.path.realpath(getattr(sys, '_base_executable', sys.executable)),
    'prefix': os.path.realpath(sys.base_prefix),
    'pins': ['%s==%s' % (it.metadata['Name'], it.version) for it in found],
    'local': [it.metadata['Name'] for it in found if it.read_text('direct_url.json')],
}))";

/// A Python, and what is installed for it.
#[derive(Deserialize)]
pub(super) struct Description {
    python: String,
    pub base: PathBuf,
    pub prefix: PathBuf,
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
    args.extend(if runner.is_uncached { &["--isolated", "--refresh"][..] } else { &[] });
    args.extend(["python", "-I", "-S", "-c", DESCRIBE]);
    description(&manager.run(&["tool", "run"], &args, manager.scratch()?.path()).await?)
}

pub(super) async fn has_cached(manager: &Manager) -> bool {
    !manager.runner.is_uncached && launchers(manager, true).await.is_ok()
}

pub(super) async fn resolve_as_launcher(manager: &Manager) -> Result<Tree, Error> {
    let found = launchers(manager, has_cached(manager).await).await?;
    if let Some(name) = found.local.first() {
        return Err(Error(format!("its launcher runs a copy of {name} that is not from a registry")));
    }
    resolve_within(manager, &found.pins, None, Some(&found.python), Builds::Any).await
}

fn limits(builds: Builds<'_>) -> Vec<&str> {
    let Builds::As(tree) = builds else { return Vec::new() };
    let built = tree.scripts().into_iter().flat_map(|name| ["--no-binary", name]);
    ["--only-binary", ":all:"].into_iter().chain(built).collect()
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
    args.extend(before.into_iter().flat_map(|time| ["--exclude-newer", time]));
    args.extend(manager.runner.python.iter().flat_map(|python| ["--python", python]));
    args.extend(python.into_iter().flat_map(|python| ["--python-version", python]));
    // Without this, uv believes its cached list of releases for ten minutes.
    args.extend(
        pins.is_empty().then_some(["--refresh-package", &manager.runner.package.name]).into_iter().flatten(),
    );
    manager.run(&["pip", "compile"], &[&args, more].concat(), scratch.path()).await?;
    let lock = read(&scratch.path().join("pylock.toml"))?.parse();
    lock.map_err(|_| Error("uv wrote a lock that Usher cannot read".into()))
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
    let more = [&["--no-deps"][..], &limits(builds)].concat();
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
    let lock = compile(manager, &written.join("\n"), pins, before, python, &limits(builds)).await?;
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
    let wheels = package.get("wheels").and_then(|wheels| wheels.as_array()).into_iter().flatten();
    let wheels: Vec<_> = wheels.filter_map(|wheel| wheel.as_inline_table()).collect();
    let source = package.get("sdist").and_then(|source| source.as_inline_table());
    let hash = |file: &InlineTable| {
        Some(format!("sha256:{}", file.get("hashes")?.as_inline_table()?.get("sha256")?.as_str()?))
    };
    let mut hashes: Vec<_> = wheels.iter().copied().chain(source).filter_map(hash).collect();
    hashes.sort();
    Distribution {
        name: text("name").unwrap_or_default(),
        version: text("version").unwrap_or_default(),
        marker: text("marker"),
        is_source_only: wheels.is_empty(),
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
    manager.run(&["pip", "sync"], &[&args[..], &limits(builds)].concat(), folder).await?;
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
