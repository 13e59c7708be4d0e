//! Keeps signals inside the sandbox, where Landlock is too old to.

use rustix::io::{Errno, Result};

use super::caller::Call;

const MOST_GENERATIONS: usize = 256;

/// The server and what it has started.
pub(super) struct Family {
    server: i32,
    /// Its process group, whose leader is Usher's guard.
    group: i32,
}

/// A process's or a thread's parent and group.
fn ties(id: i32) -> Option<(i32, i32)> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name before it may have anything in it.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map(str::parse);
    Some((fields.next()?.ok()?, fields.next()?.ok()?))
}

impl Family {
    pub fn of(server: i32) -> Self {
        Self { server, group: ties(server).map_or(server, |(_, group)| group) }
    }

    pub fn judge(&self, call: Call) {
        let outcome = match (call.number(), call.int(0)) {
            // In the relay's group, a signal to its own group would reach the relay.
            (libc::SYS_setpgid, _) => self.has_group(call.int(1), &call),
            (libc::SYS_kill, -1) => Err(Errno::PERM),
            (libc::SYS_kill, group @ ..=0) => self.has_group(group.wrapping_neg(), &call),
            (_, id) => self.has(id, &call),
        };
        if outcome.is_ok() { call.proceed() } else { call.answer(outcome) }
    }

    fn has_group(&self, group: i32, call: &Call) -> Result<()> {
        if group == 0 || group == self.group { Ok(()) } else { self.has(group, call) }
    }

    fn has(&self, mut id: i32, call: &Call) -> Result<()> {
        let caller = call.process()?;
        ties(id).ok_or(Errno::SRCH)?;
        if std::path::Path::new(&format!("/proc/{caller}/task/{id}")).exists() {
            return Ok(());
        }
        for _ in 0..MOST_GENERATIONS {
            let (parent, group) = ties(id).ok_or(Errno::PERM)?;
            if id == self.server || id == caller || (group == self.group && id != group) {
                return Ok(());
            }
            id = parent;
        }
        Err(Errno::PERM)
    }
}
