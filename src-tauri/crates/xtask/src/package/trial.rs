//! Installs a package, runs `tests/tests/installed.rs` against it and the archive, and removes it.

use std::env::consts::OS;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use super::imports;
use crate::setup;
use crate::shell::{cargo, command, run};

const TESTS: &str = "test --locked --package usher-tests --test installed";

#[derive(Args)]
pub struct Smoke {
    /// Where `usher` and `usher-app` are installed
    folder: PathBuf,
}

impl Smoke {
    pub fn run(self) -> Result<()> {
        let folder = std::path::absolute(self.folder)?;
        imports::check(&folder)?;
        prepare()?;
        run(tests(&folder).arg("installed_"))
    }
}

fn prepare() -> Result<()> {
    ensure!(
        OS == "linux" || std::env::var_os("USHER_TEST_KEYRING").is_some_and(|kind| kind == "throwaway"),
        "this uses the system's own keyring. On a throwaway machine, set USHER_TEST_KEYRING=throwaway"
    );
    setup::debian_packages(setup::DESKTOP_PACKAGES)?;
    run(cargo(TESTS).arg("--no-run"))
}

fn tests(folder: &Path) -> Command {
    let mut tests = cargo(TESTS);
    // There is one app to a user, whatever its home.
    tests.args(["--", "--include-ignored", "--test-threads=1"]).env("USHER_TEST_INSTALLED", folder);
    tests
}

pub fn install_and_use(installer: &Path, archive: &Path) -> Result<()> {
    prepare()?;
    let test = |folder: &Path| run(tests(folder).env("USHER_TEST_ARCHIVE", archive));
    match OS {
        "macos" => with_dmg(installer, test),
        "windows" => with_setup(installer, test),
        _ => with_deb(installer, test),
    }
}

fn with_deb(deb: &Path, test: impl Fn(&Path) -> Result<()>) -> Result<()> {
    ensure!(!setup::is_installed("usher"), "Usher is installed here, and trying the package would remove it");
    run(setup::apt().args(["install", "--no-install-recommends"]).arg(deb))?;
    let outcome = test(Path::new("/usr/bin"));
    run(setup::apt().args(["purge", "usher"]))?;
    outcome
}

fn with_dmg(dmg: &Path, test: impl Fn(&Path) -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (image, app) = (folder.path().join("image"), folder.path().join("Applications/Usher.app"));
    run(command("hdiutil").args(["attach", "-nobrowse", "-readonly", "-mountpoint"]).arg(&image).arg(dmg))?;
    let copied = run(command("ditto").arg(image.join("Usher.app")).arg(&app));
    run(command("hdiutil").args(["detach", "-force"]).arg(&image)).and(copied)?;
    run(command("codesign").args(["--verify", "--deep", "--strict"]).arg(&app))?;
    test(&app.join("Contents/MacOS"))
}

fn with_setup(installer: &Path, test: impl Fn(&Path) -> Result<()>) -> Result<()> {
    let folder = PathBuf::from(std::env::var("LOCALAPPDATA")?).join("Usher");
    ensure!(!folder.exists(), "Usher is installed here, and trying the package would remove it");
    run(command(installer).arg("/S"))?;
    let outcome = test(&folder);
    // It goes on in a temporary copy of itself, so its end is not waited for.
    run(command(folder.join("uninstall.exe")).arg("/S"))?;
    usher_tests::eventually("it is uninstalled", || !folder.join("usher-app.exe").exists());
    outcome
}
