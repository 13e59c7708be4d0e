//! A server and its descendants, as one process group that cannot outlive this process.

use std::io;
use std::process::{ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::Pipes;

/// Leads the group and blocks on a pipe from us, which closes however we die, SIGKILL included. It then
/// ends the group as we would have. While it lives the group's id cannot pass to another process.
const GUARD: &str = "trap '' HUP INT TERM; read -r _; sleep 1; kill -TERM 0; sleep 1; kill -KILL 0";

pub(super) struct Tree {
    server: Child,
    guard: Child,
}

impl Tree {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD, "usher-guard"]).env_clear().current_dir("/").process_group(0);
        guard.env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin");
        let mut guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = guard.id().ok_or_else(|| io::Error::other("its guard exited"))?;
        let mut server = command.process_group(group.cast_signed()).spawn().inspect_err(|_| {
            let _ = guard.start_kill();
        })?;
        let pipes = Pipes::take(&mut server)?;
        usher_wire::stdio::widen(&pipes.stdout);
        Ok((Self { server, guard }, pipes))
    }

    pub fn id(&self) -> Option<u32> {
        self.server.id()
    }

    /// Waits for the server itself, not for what it started.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.server.wait().await
    }

    pub fn terminate(&mut self) {
        self.signal(Signal::TERM);
    }

    pub async fn kill(mut self) {
        self.signal(Signal::KILL);
        // The server may have left the group.
        let _ = self.server.kill().await;
        let _ = self.guard.wait().await;
    }

    fn signal(&self, signal: Signal) {
        if let Some(group) = self.guard.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, signal);
        }
    }
}
