//! A system call that waits for the monitor, and the thread that made it.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

const LONGEST_PATH: usize = 4096;

/// One that is dropped without an answer fails.
pub(super) struct Call {
    listener: Arc<OwnedFd>,
    notice: libc::seccomp_notif,
    answer: libc::seccomp_notif_resp,
}

/// `value` must be of the type that `request` takes.
#[allow(unsafe_code, reason = "seccomp's listener has no wrapper")]
fn control<T>(listener: &OwnedFd, request: libc::Ioctl, value: &mut T) -> bool {
    // SAFETY: each request here reads or writes one value of its own type, and nothing else.
    unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(value)) == 0 }
}

impl Call {
    /// `None` if its thread has been interrupted meanwhile.
    pub fn receive(listener: &Arc<OwnedFd>) -> Option<Self> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice).then(|| {
            let answer = libc::seccomp_notif_resp { id: notice.id, val: 0, error: -libc::EACCES, flags: 0 };
            Self { listener: Arc::clone(listener), notice, answer }
        })
    }

    pub fn answer(mut self, outcome: Result<()>) {
        self.answer.error = outcome.err().map_or(0, |error| -error.raw_os_error());
    }

    /// Has the kernel carry it out. Sound only if it was judged by its registers alone.
    pub fn proceed(mut self) {
        (self.answer.error, self.answer.flags) = (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    pub fn number(&self) -> libc::c_long {
        self.notice.data.nr.into()
    }

    /// An argument of the type `int`.
    pub fn int(&self, argument: usize) -> i32 {
        self.notice.data.args[argument] as i32
    }

    /// Once a thread is gone, its number may be another's. So this follows whatever was opened by that number.
    fn still_waits<T>(&self, opened: T) -> Result<T> {
        let waits = control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.notice.id });
        if waits { Ok(opened) } else { Err(Errno::SRCH) }
    }

    fn in_proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.notice.pid).into()
    }

    pub fn process(&self) -> Result<i32> {
        let status = fs::read(self.in_proc("status")).map_err(|_| Errno::SRCH)?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok()).ok_or(Errno::SRCH)
    }

    /// Up to `length` bytes of what an argument points to.
    pub fn bytes(&self, argument: usize, length: usize) -> Result<Vec<u8>> {
        let memory = self.still_waits(File::open(self.in_proc("mem")).map_err(|_| Errno::ACCESS)?)?;
        let mut bytes = vec![0; length];
        let read = memory.read_at(&mut bytes, self.notice.data.args[argument]).map_err(|_| Errno::FAULT)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    pub fn path(&self, argument: usize) -> Result<PathBuf> {
        let bytes = self.bytes(argument, LONGEST_PATH)?;
        let end = bytes.iter().position(|byte| *byte == 0).ok_or(Errno::NAMETOOLONG)?;
        Ok(std::ffi::OsStr::from_bytes(&bytes[..end]).into())
    }

    /// The very file or socket that an argument stands for.
    pub fn descriptor(&self, argument: usize) -> Result<OwnedFd> {
        let process = pidfd_open(Pid::from_raw(self.process()?).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        pidfd_getfd(self.still_waits(process)?, self.int(argument), PidfdGetfdFlags::empty())
    }

    /// The file that the caller means by a path from the descriptor `folder`.
    pub fn find(&self, folder: i32, path: &Path) -> Result<Found> {
        let path = match (path.strip_prefix("/proc/self"), folder) {
            _ if path.as_os_str().is_empty() => return Err(Errno::NOENT),
            (Ok(own), _) => self.in_proc("").join(own),
            (_, libc::AT_FDCWD) => self.in_proc("cwd").join(path),
            _ => self.in_proc(&format!("fd/{folder}")).join(path),
        };
        Found::new(self.still_waits(rustix::fs::open(
            path,
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
        )?)?)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut self.answer);
    }
}

/// A file that is held open, so that it stays the one that was checked.
pub(super) struct Found {
    file: OwnedFd,
    /// With no link in it.
    pub path: PathBuf,
}

impl Found {
    pub fn new(file: OwnedFd) -> Result<Self> {
        let mut found = Self { file, path: PathBuf::new() };
        found.path = fs::read_link(found.handle()).map_err(|_| Errno::ACCESS)?;
        Ok(found)
    }

    /// A path that leads to this file whatever is renamed.
    pub fn handle(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }
}
