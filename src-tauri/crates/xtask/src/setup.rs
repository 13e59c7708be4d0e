//! Installs what the tests need. Apart from system packages, it all goes under `target/tools`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use usher_tests::tools;

use crate::shell::{command, output, run};

const DEBIAN_PACKAGES: &[&str] =
    &["git", "iproute2", "libfaketime", "mount", "openssl", "pass", "perl", "util-linux"];
/// A desktop for the app and the keyring.
pub const DESKTOP_PACKAGES: &[&str] = &[
    "dbus",
    "dbus-tests",
    "fonts-dejavu-core",
    "gnome-keyring",
    "libglib2.0-bin",
    "webkit2gtk-driver",
    "xdotool",
    "xvfb",
];
/// The conformance suite and some hosts need at least this.
const NODE_MAJOR: u32 = 22;

pub fn all() -> Result<()> {
    debian_packages(&[DEBIAN_PACKAGES, DESKTOP_PACKAGES].concat())?;
    node()?;
    npm_packages(&tools::workspace().join("tests/tools"), &tools::folder().join("npm"))?;
    python_packages(&tools::workspace().join("tests/tools/requirements.txt"), &tools::folder().join("python"))
}

/// Does nothing on a system without `dpkg`.
pub fn debian_packages(packages: &[&str]) -> Result<()> {
    let missing: Vec<_> = packages.iter().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() || which::which("dpkg").is_err() {
        return Ok(());
    }
    run(apt().arg("update"))?;
    run(apt().args(["install", "--no-install-recommends"]).args(missing))
}

pub fn is_installed(package: &str) -> bool {
    let mut query = command("dpkg-query");
    output(query.args(["--show", "--showformat=${db:Status-Status}", package])).as_deref()
        == Some("installed")
}

pub fn apt() -> Command {
    let is_root = output(command("id").arg("-u")).is_some_and(|id| id.trim() == "0");
    let mut apt = command(if is_root { "env" } else { "sudo" });
    apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]);
    apt
}

pub fn node() -> Result<()> {
    let version = output(command("node").arg("--version")).unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    if major >= Some(NODE_MAJOR) {
        return Ok(());
    }
    let mut install = command("micromamba");
    install
        .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
        .arg(tools::folder().join("node"));
    run(install.arg(format!("nodejs>={NODE_MAJOR}"))).with_context(|| {
        format!("Usher's pages and tests need Node.js {NODE_MAJOR} or later; install it, or micromamba")
    })
}

/// Installs the locked packages of `source` into `folder`.
pub fn npm_packages(source: &Path, folder: &Path) -> Result<()> {
    unless_installed(&source.join("package-lock.json"), folder, || {
        for name in ["package.json", "package-lock.json"] {
            fs::copy(source.join(name), folder.join(name))?;
        }
        run(command("npm").args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(folder))
    })
}

/// Makes `folder` a virtual environment with these packages.
pub fn python_packages(requirements: &Path, folder: &Path) -> Result<()> {
    unless_installed(requirements, folder, || {
        run(command(if cfg!(windows) { "python" } else { "python3" }).args(["-m", "venv"]).arg(folder))?;
        let mut pip = command(folder.join(if cfg!(windows) { "Scripts" } else { "bin" }).join("python"));
        run(pip.args(["-m", "pip", "install", "--quiet", "--requirement"]).arg(requirements))
    })
}

/// Downloads the search model unless it is there. This needs a built `usher`.
pub fn search_model() -> Result<()> {
    let mut fetch = command(usher_tests::binary("usher"));
    fetch.env("USHER_HOME", tools::folder().join("empty-home")).env("USHER_MODEL_DIR", tools::search_model());
    run(fetch.args(["model", "fetch"]))
}

/// Runs `install` unless `folder` was last filled from the same list.
pub fn unless_installed(list: &Path, folder: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let wanted = fs::read(list).with_context(|| format!("cannot read {}", list.display()))?;
    let stamp = folder.join(".installed");
    if fs::read(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    install()?;
    Ok(fs::write(stamp, wanted)?)
}
