//! `chmod`, for the files that the server may change.

use rustix::fs::{Mode, chmod};
use rustix::io::{Errno, Result};

use super::caller::{Call, Found};
use crate::{Access, Files};

pub(super) const CALLS: &[libc::c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];

pub(super) fn change(call: Call, files: &Files) {
    let outcome = changed(&call, files);
    call.answer(outcome);
}

fn changed(call: &Call, files: &Files) -> Result<()> {
    let (file, mode) = match call.number() {
        libc::SYS_fchmod => (Found::new(call.descriptor(0)?)?, call.int(1)),
        libc::SYS_fchmodat => (call.find(call.int(0), &call.path(1)?)?, call.int(2)),
        _ => (call.find(libc::AT_FDCWD, &call.path(0)?)?, call.int(1)),
    };
    if !files.allows(&file.path, Access::Write)
        || (file.path.starts_with("/dev") && !file.path.starts_with("/dev/shm"))
    {
        return Err(Errno::PERM);
    }
    chmod(file.handle(), Mode::from_raw_mode(mode.cast_unsigned()) - Mode::SUID)
}
