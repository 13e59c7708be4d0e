//! Builds this system's installer and a stand-alone archive of the relay, into `target/dist`.

mod imports;
mod notices;
mod trial;

use std::env::consts::{EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;
use sha2::{Digest, Sha256};
use usher_tests::tools;

pub use self::trial::Smoke;
use crate::app;
use crate::shell::{command, output, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMPLETIONS: [(&str, &str); 4] =
    [("bash", "usher.bash"), ("fish", "usher.fish"), ("powershell", "usher.ps1"), ("zsh", "_usher")];

#[derive(Args)]
pub struct Package {
    /// Package an unoptimised build, which is quicker to make
    #[arg(long)]
    debug: bool,
    /// Then install it, use it in a throwaway home, and remove it
    #[arg(long = "try")]
    tries: bool,
}

impl Package {
    pub fn run(self) -> Result<()> {
        let built = app::build(self.debug)?;
        imports::check(&built)?;
        // `packaging/bundle.json` names the stage, so it does not move with CARGO_TARGET_DIR.
        let (stage, dist) = (fresh("target/stage")?, fresh("target/dist")?);
        let triple = output(command("rustc").args(["--print", "host-tuple"])).context("cannot run rustc")?;
        let (usher, triple) = (built.join(format!("usher{EXE_SUFFIX}")), triple.trim());
        stage_relay(&usher, &stage.join("relay"), triple)?;
        copy(&usher, &stage.join(format!("sidecar/usher-{triple}{EXE_SUFFIX}")))?;
        fs::write(stage.join("app-notices.txt"), notices::of_app(triple)?)?;

        let made = self.bundle(&built)?;
        let installer = dist.join(made.file_name().unwrap_or_default());
        copy(&made, &installer)?;
        let name = format!("usher-{VERSION}-{triple}");
        fs::rename(stage.join("relay"), stage.join(&name))?;
        // Relative, since GNU tar reads a drive letter as the name of a remote machine.
        let mut tar = command("tar");
        tar.current_dir(&stage).env("COPYFILE_DISABLE", "1");
        run(tar.arg("-czf").arg(format!("../dist/{name}.tar.gz")).arg(&name))?;
        let archive = dist.join(format!("{name}.tar.gz"));
        for file in [&installer, &archive] {
            write_checksum(file)?;
            println!("{} ({} MB)", file.display(), fs::metadata(file)?.len() >> 20);
        }
        if self.tries { trial::install_and_use(&installer, &archive) } else { Ok(()) }
    }

    /// Has Tauri pack the app that is already built. The sidecar is named only here: Tauri's build script
    /// would copy it over the relay in the target folder.
    fn bundle(&self, built: &Path) -> Result<PathBuf> {
        let (format, extension) = match OS {
            "macos" => ("dmg", "dmg"),
            "windows" => ("nsis", "exe"),
            _ => ("deb", "deb"),
        };
        let folder = fresh(built.join("bundle").join(format))?;
        let mut tauri = command("node");
        tauri.args(["ui/node_modules/@tauri-apps/cli/tauri.js", "bundle", "--ci", "--no-binary-patching"]);
        tauri.args(["--bundles", format, "--config", "packaging/bundle.json"]);
        if format == "deb" {
            // Tauri adds GTK, WebKit and the tray's library.
            let libc = output(command("getconf").arg("GNU_LIBC_VERSION")).context("a .deb needs glibc")?;
            let libc = format!("libc6 (>= {})", libc.trim().trim_start_matches("glibc "));
            let depends = json!({"bundle": {"linux": {"deb": {"depends": [libc, "libdbus-1-3"]}}}});
            tauri.arg("--config").arg(depends.to_string());
        }
        run(tauri.args(self.debug.then_some("--debug")))?;
        let mut made = fs::read_dir(&folder)?.flatten().map(|entry| entry.path());
        made.find(|path| path.extension().is_some_and(|found| found == extension))
            .with_context(|| format!("Tauri left no .{extension} in {}", folder.display()))
    }
}

fn stage_relay(usher: &Path, folder: &Path, triple: &str) -> Result<()> {
    copy(usher, &folder.join(usher.file_name().unwrap_or_default()))?;
    copy(&tools::workspace().join("LICENSE"), &folder.join("LICENSE"))?;
    copy(&tools::workspace().join("docs/install.md"), &folder.join("INSTALL.md"))?;
    fs::write(folder.join("THIRD-PARTY.txt"), notices::of_relay(triple)?)?;
    fs::create_dir(folder.join("completions"))?;
    for (shell, name) in COMPLETIONS {
        let script = fs::File::create(folder.join("completions").join(name))?;
        run(command(usher).args(["completions", shell]).stdout(script))?;
    }
    run(command(usher).arg("man-pages").arg(folder.join("man")))
}

/// In the form that `sha256sum --check` reads.
fn write_checksum(file: &Path) -> Result<()> {
    let (sum, name) = (hex::encode(Sha256::digest(fs::read(file)?)), file.file_name().unwrap_or_default());
    Ok(fs::write(file.with_added_extension("sha256"), format!("{sum}  {}\n", name.display()))?)
}

/// An empty folder, named from the workspace.
fn fresh(folder: impl AsRef<Path>) -> Result<PathBuf> {
    let folder = tools::workspace().join(folder);
    if folder.exists() {
        fs::remove_dir_all(&folder).with_context(|| format!("cannot empty {}", folder.display()))?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {}", from.display()))
}
