//! The program that hosts launch: a copy of `usher` in Usher's home. No installer touches it, so hosts
//! outlive an upgrade, a move and an uninstall. It remembers what it was copied from, and follows that.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use usher_catalog::Relocation;
use usher_catalog::release::{VERSION, is_older};
use usher_home::files::{canonical, create_private_dir};
use usher_home::{Home, Stored};

use crate::{Error, Machine, journal};

/// Where package managers keep a link to a program whose own path has its version in it.
const LINKS: &[&str] = &[
    "/usr/local/bin/usher",
    "/opt/homebrew/bin/usher",
    "/home/linuxbrew/.linuxbrew/bin/usher",
    "~/.local/bin/usher",
    "~/.nix-profile/bin/usher",
];
/// Folders that only the user or an administrator writes in. What appears later in any other, such as
/// `/tmp` or a mounted image, may be anybody's.
const TRUSTED: &[&str] =
    &["~", "linux:/usr", "macos:/usr", "linux:/opt", "macos:/opt", "macos:/Applications", "$ProgramFiles"];
const DRAFT: &str = "draft-";
const RETIRED: &str = "retired-";

/// What the copy was made from.
#[derive(Default, Serialize, Deserialize)]
struct Origin {
    /// `None` if it is not to be followed.
    path: Option<PathBuf>,
    stamp: Option<Stamp>,
    release: String,
}

impl Stored for Origin {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.path().join("launcher.json")
    }
}

type Stamp = (u64, SystemTime);

fn stamp(file: io::Result<Metadata>) -> Option<Stamp> {
    file.and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

pub fn launcher_path(home: &Home) -> PathBuf {
    home.path().join("bin").join(format!("usher{}", std::env::consts::EXE_SUFFIX))
}

/// Makes hosts launch the running program, unless they launch a newer one.
pub fn install(machine: &Machine) -> Result<(), Error> {
    let (home, program) = (&machine.usher_home, &machine.executable);
    let copy = launcher_path(home);
    if canonical(program) == canonical(&copy) {
        return Ok(());
    }
    if let Err(usher_home::Error::Damaged { path, .. }) = Origin::load(home) {
        let _ = fs::remove_file(path);
    }
    let adopt = |origin: &mut Origin| {
        if is_newer_than(VERSION, origin, &copy) {
            return Ok(());
        }
        let (wanted, held) = (stamp(fs::metadata(program)), stamp(fs::metadata(&copy)));
        let is_whole = held.map(|(size, _)| size) == wanted.map(|(size, _)| size);
        if origin.stamp != wanted || origin.release != VERSION || !is_whole {
            let (draft, stamp) = draft(program, &copy)?;
            put_in_place(&draft, &copy)?;
            (origin.stamp, origin.release) = (stamp, VERSION.to_owned());
        }
        origin.path = lasting_path(machine);
        Ok(())
    };
    Origin::update(home, adopt)?.map_err(|cause| Error::write(&copy, cause))
}

/// The same, if hosts launch a copy and the running program is a better one to follow. So a second, older
/// installation does not take them back. A copy that hosts need and that is gone is put back.
pub fn refresh_launcher(machine: &Machine) -> Result<(), Error> {
    let held = Origin::load(&machine.usher_home).unwrap_or_default().release;
    let is_better = is_older(&held, VERSION) || (held == VERSION && lasting_path(machine).is_some());
    let is_due = match launcher_path(&machine.usher_home).exists() {
        true => is_better,
        false => journal::waiting(&machine.usher_home).iter().any(|record| record.header.init.is_none()),
    };
    if is_due { install(machine) } else { Ok(()) }
}

/// Renews the copy if what it was made from has been replaced by nothing older, and says whether it did. With nothing to
/// do, this reads one small file and looks at another.
pub fn follow_upgrade(home: &Home) -> Result<bool, Error> {
    let replaced = |origin: &Origin| {
        let is_new = |path: &PathBuf| stamp(fs::metadata(path)).is_some_and(|now| Some(now) != origin.stamp);
        origin.path.clone().filter(is_new)
    };
    if replaced(&Origin::load(home)?).is_none() {
        return Ok(false);
    }
    let copy = launcher_path(home);
    let renew = |origin: &mut Origin| {
        // Another relay may have done it while this one waited for the lock.
        let Some(source) = replaced(origin) else { return Ok(true) };
        let (draft, stamp) = draft(&source, &copy)?;
        let Some(release) = release_of(&draft) else {
            fs::remove_file(draft)?;
            return Err(io::Error::other(format!("{} does not run. Install it again", source.display())));
        };
        if is_newer_than(&release, origin, &copy) {
            origin.stamp = stamp;
            return fs::remove_file(draft).map(|()| false);
        }
        put_in_place(&draft, &copy)?;
        (origin.stamp, origin.release) = (stamp, release);
        Ok(true)
    };
    Origin::update(home, renew)?.map_err(|cause| Error::write(&copy, cause))
}

/// Whether the copy is of a later release, and runs. An older program may not read what it has stored.
fn is_newer_than(release: &str, origin: &Origin, copy: &Path) -> bool {
    is_older(release, &origin.release) && release_of(copy).is_some_and(|held| is_older(release, &held))
}

/// So that upgrades are still followed if the installed program was in a folder that has moved.
pub(crate) fn follow_move(home: &Home, moved: &Relocation) -> Result<(), Error> {
    let known = Origin::load(home).unwrap_or_default().path;
    if let Some(now) = known.and_then(|path| moved.path(&path)).filter(|now| now.exists()) {
        Origin::update(home, |origin| origin.path = Some(now))?;
    }
    Ok(())
}

/// Where the next version of the running program will be.
fn lasting_path(machine: &Machine) -> Option<PathBuf> {
    let locate = |places: &'static [&str]| {
        places.iter().flat_map(|place| machine.locate(place)).map(|found| found.path)
    };
    let running = canonical(&machine.executable);
    let link = locate(LINKS).find(|link| canonical(link) == running);
    link.or_else(|| locate(TRUSTED).any(|folder| running.starts_with(canonical(&folder))).then_some(running))
}

fn release_of(program: &Path) -> Option<String> {
    let mut command = Command::new(program);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, usher_os::CREATE_NO_WINDOW);
    let output = command.arg("--version").stdin(Stdio::null()).output().ok()?;
    Some(str::from_utf8(&output.stdout).ok()?.strip_prefix("usher ")?.trim().to_owned())
}

fn beside(copy: &Path, prefix: &str) -> PathBuf {
    copy.with_file_name(format!("{prefix}{}{}", std::process::id(), std::env::consts::EXE_SUFFIX))
}

/// Copies `source` to a new file beside `copy`. The caller holds the lock.
fn draft(source: &Path, copy: &Path) -> io::Result<(PathBuf, Option<Stamp>)> {
    let (path, folder) = (beside(copy, DRAFT), copy.parent().unwrap_or(copy));
    create_private_dir(folder)?;
    for entry in fs::read_dir(folder)?.flatten() {
        if [DRAFT, RETIRED].iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix)) {
            // One that is still running stays until next time.
            let _ = fs::remove_file(entry.path());
        }
    }
    // Only the bytes: `fs::copy` would bring along a read-only mark, or a download's quarantine.
    let write = || {
        let mut from = File::open(source)?;
        let before = stamp(from.metadata());
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
        let mut to = options.write(true).create_new(true).open(&path)?;
        io::copy(&mut from, &mut to)?;
        to.sync_all()?;
        if stamp(from.metadata()) != before {
            return Err(io::Error::other(format!("{} is still being written", source.display())));
        }
        #[cfg(unix)]
        rustix::fs::access(&path, rustix::fs::Access::EXEC_OK).map_err(|_| {
            io::Error::other("its disk runs no programs. Set USHER_HOME to a folder on one that does")
        })?;
        Ok(before)
    };
    let stamp = write().inspect_err(|_| drop(fs::remove_file(&path)))?;
    Ok((path, stamp))
}

fn put_in_place(draft: &Path, copy: &Path) -> io::Result<()> {
    fs::rename(draft, copy).or_else(|_| {
        // Windows will not replace a running program, but lets it be renamed.
        let retired = beside(copy, RETIRED);
        if copy.exists() {
            usher_os::rename(copy, &retired)?;
        }
        usher_os::rename(draft, copy).inspect_err(|_| drop(usher_os::rename(&retired, copy)))
    })
}
