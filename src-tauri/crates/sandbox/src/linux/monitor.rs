//! The thread that takes the calls which the filter hands over. Once it is gone, they all fail.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::caller::Call;
use super::modes;
use super::signals::Family;
use super::sockets::Sockets;
use crate::Files;
use crate::gate::Gate;

const STACK: usize = 256 << 10;

pub(super) fn start(
    listener: OwnedFd,
    files: Arc<Files>,
    gate: Arc<Gate>,
    process_id: u32,
) -> io::Result<()> {
    // Landlock's rule is for this very entry, which the kernel would otherwise be free to drop and make anew.
    let own_folder = File::open(format!("/proc/{process_id}"));
    let (ended, running) = io::pipe()?;
    gate.spawn(async move {
        let _running = running;
        std::future::pending().await
    });
    let (listener, family) = (Arc::new(listener), Family::of(process_id.cast_signed()));
    let sockets = Arc::new(Sockets::new(gate, Arc::clone(&files)));
    let watch = move || {
        let _own_folder = own_folder;
        while has_call(&listener, &ended) {
            let Some(call) = Call::receive(&listener) else { continue };
            match call.number() {
                libc::SYS_connect => sockets.connect(call),
                libc::SYS_listen => sockets.listen(call),
                number if modes::CALLS.contains(&number) => modes::change(call, &files),
                _ => family.judge(call),
            }
        }
    };
    std::thread::Builder::new().name("sandbox".to_owned()).stack_size(STACK).spawn(watch).map(drop)
}

/// Waits for one. False once the sandbox has ended, or its last process has.
fn has_call(listener: &OwnedFd, ended: &io::PipeReader) -> bool {
    let mut watched = [PollFd::new(listener, PollFlags::IN), PollFd::new(ended, PollFlags::IN)];
    loop {
        match poll(&mut watched, None) {
            Ok(_) if !watched[1].revents().is_empty() || watched[0].revents().contains(PollFlags::HUP) => {
                return false;
            }
            Ok(_) if watched[0].revents().contains(PollFlags::IN) => return true,
            // The listener reports an error when a signal interrupts the wait for its lock.
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return false,
        }
    }
}
