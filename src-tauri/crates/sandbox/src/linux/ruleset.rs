//! The files, as Landlock's rules.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};

use crate::{Access, Files};

pub(super) fn of(files: &Files, version: u32) -> io::Result<OwnedFd> {
    let abi = ABI::from(version.cast_signed());
    let mut rules = Rules { set: empty(abi).map_err(io::Error::other)?, files, abi };
    let own = AccessFs::from_all(abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut sockets = vec![PathBuf::from("/tmp"), "/run".into(), std::env::temp_dir()];
    sockets.extend(
        ["SSH_AUTH_SOCK", "XDG_RUNTIME_DIR"].into_iter().filter_map(std::env::var_os).map(PathBuf::from),
    );
    for (path, access) in &files.granted {
        let rights = match access {
            Access::Read => AccessFs::from_read(abi),
            // Other programs' sockets could be moved from there to where the server may connect.
            Access::Write if sockets.iter().any(|place| place.starts_with(path)) => {
                own & !(AccessFs::MakeSock | AccessFs::Refer)
            }
            Access::Write => own & !AccessFs::MakeSock,
        };
        rules.add_around_closed(path, rights)?;
    }
    files.private.iter().try_for_each(|folder| rules.add(folder, own))?;
    Option::from(rules.set).ok_or_else(|| io::Error::other("Landlock made no ruleset"))
}

/// It refuses all that this version can.
fn empty(abi: ABI) -> Result<RulesetCreated, RulesetError> {
    let mut set = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(abi))?;
    // The monitor makes every connection, so this is only a second line.
    if abi >= ABI::V4 {
        set = set.handle_access(AccessNet::ConnectTcp)?;
    }
    if abi >= ABI::V6 {
        set = set.scope(Scope::from_all(abi))?;
    }
    set.create()
}

struct Rules<'a> {
    set: RulesetCreated,
    files: &'a Files,
    abi: ABI,
}

impl Rules<'_> {
    /// Landlock can only allow, and a folder's rights hold all the way down. So a folder with a closed one in it
    /// can only be listed, and its other entries get the rights one by one.
    fn add_around_closed(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        if !self.files.closed.is_inside(path) {
            return self.add(path, rights);
        }
        self.add(path, AccessFs::ReadDir.into())?;
        let entries = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        let closed = &self.files.closed.paths;
        entries
            .filter(|entry| !closed.contains(entry))
            .try_for_each(|entry| self.add_around_closed(&entry, rights))
    }

    /// The path was resolved when it was checked. If it has a link in it now, or is gone, it gets nothing.
    fn add(&mut self, path: &Path, mut rights: BitFlags<AccessFs>) -> io::Result<()> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let Ok(file) = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) else {
            return Ok(());
        };
        if FileType::from_raw_mode(fstat(&file)?.st_mode) != FileType::Directory {
            rights &= AccessFs::from_file(self.abi);
        }
        (&mut self.set).add_rule(PathBeneath::new(file, rights)).map(drop).map_err(io::Error::other)
    }
}
