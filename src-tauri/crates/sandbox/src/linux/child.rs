//! What the new process does to itself before it becomes the server.

#![allow(
    unsafe_code,
    reason = "between fork and exec only plain system calls are sound, and these have no wrapper"
)]

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use libc::{c_long, sock_filter, sock_fprog, syscall};
use rustix::fs::{Mode, OFlags};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use tokio::process::Command;

const ASK_VERSION: c_long = 1;
const RULE_PATH_BENEATH: c_long = 1;
const NO_FLAGS: c_long = 0;

#[repr(C, packed)]
struct PathBeneath {
    rights: u64,
    folder: i32,
}

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// 0 if there is no Landlock.
pub(super) fn landlock_version() -> u32 {
    // SAFETY: with this flag the call reads no memory.
    let version =
        unsafe { syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0_usize, ASK_VERSION) };
    version.try_into().unwrap_or(0)
}

pub(super) fn confine(
    command: &mut Command,
    ruleset: OwnedFd,
    filter: Vec<sock_filter>,
    channel: UnixStream,
) {
    let restrict = move || {
        // A file that the host left open would be a way out.
        // SAFETY: it only marks descriptors.
        checked(unsafe { syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })?;
        set_no_new_privs(true)?;
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        enter(&ruleset)?;
        send_listener(&channel, &install(&filter)?)
    };
    // SAFETY: the closure allocates nothing and takes no lock.
    unsafe { command.pre_exec(restrict) };
}

/// Only here is the process's own folder in `/proc` known.
fn enter(ruleset: &OwnedFd) -> io::Result<()> {
    let own = rustix::fs::open(c"/proc/self", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let rights = (landlock::AccessFs::ReadFile | landlock::AccessFs::ReadDir).bits();
    let (rule, ruleset) = (PathBeneath { rights, folder: own.as_raw_fd() }, ruleset.as_raw_fd());
    // SAFETY: `rule` has the kernel's layout, and outlives the call.
    checked(unsafe {
        syscall(libc::SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &raw const rule, NO_FLAGS)
    })?;
    // SAFETY: it reads no memory.
    checked(unsafe { syscall(libc::SYS_landlock_restrict_self, ruleset, NO_FLAGS) }).map(drop)
}

fn install(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // A signal must not restart a call that the monitor is carrying out.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads the program, which outlives the call.
    let listener = checked(unsafe {
        syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    })?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

fn send_listener(channel: &UnixStream, listener: &OwnedFd) -> io::Result<()> {
    let (mut space, sent) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener.as_fd()]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&sent));
    sendmsg(channel, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

/// The spawn has returned, so it has been sent.
pub(super) fn receive_listener(channel: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(
        channel,
        &mut [IoSliceMut::new(&mut [0])],
        &mut control,
        RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC,
    )?;
    let listener = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    listener.ok_or_else(|| io::Error::other("its filter's listener did not arrive"))
}
