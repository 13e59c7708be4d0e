//! Landlock and seccomp, with no privilege and no namespace.
//!
//! Landlock confines files, and keeps the server from other processes' memory. All that it lacks on some kernel in
//! use, or on every one, is left to a seccomp filter. That refuses what can be told from a call's registers, and
//! hands the rest to the *monitor*, a thread of this process. The monitor never lets a call go on whose arguments
//! are in memory, since another thread could change them: it copies them, checks them, and does the work itself.

mod caller;
mod child;
mod filter;
mod modes;
mod monitor;
mod names;
mod ruleset;
mod signals;
mod sockets;

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
use tokio::process::Command;
use usher_catalog::Environment;

use crate::Files;
use crate::gate::Gate;

/// Of Landlock's versions: Linux 5.19, the first in which a file can be moved between folders.
const OLDEST: u32 = 2;
/// Linux 6.2.
const WITH_TRUNCATION: u32 = 3;
/// Linux 6.12. Later versions add nothing that the filter does not do.
const WITH_SIGNALS: u32 = 6;

/// Not `/proc` as a whole, where other servers' command lines have their secrets in them.
const READABLE: &str = "/bin /lib /lib32 /lib64 /sbin /usr /gnu/store /nix/store /snap \
    /home/linuxbrew/.linuxbrew /dev/random /dev/urandom \
    /proc/cpuinfo /proc/filesystems /proc/loadavg /proc/meminfo /proc/stat /proc/sys/kernel /proc/sys/vm \
    /proc/uptime /proc/version /sys/devices/system /sys/fs/cgroup /sys/kernel/mm";
/// How the names of the readable settings in `/etc` begin. Others may have a password in them.
const SETTINGS: &str = "ca-certificates crypto-policies debian_version fonts gai.conf gitattributes gitconfig group \
    host.conf hosts java ld. ld-musl locale localtime lsb-release mime.types \
    nsswitch.conf os-release protocols python resolv.conf services timezone";
/// Without the private keys beside them.
const SETTINGS_BY_NAME: &str = "apache2/mime.types httpd/conf/mime.types passwd pki/ca-trust pki/tls/certs pki/tls/openssl.cnf ssl/cert.pem ssl/certs ssl/openssl.cnf";

/// Has the C library look names up over TCP, which the monitor sees, and without the search list.
pub const VARIABLES: [(&str, &str); 1] = [("RES_OPTIONS", "use-vc ndots:0")];

pub fn readable() -> Vec<PathBuf> {
    let etc = Path::new("/etc");
    let is_setting = |name: &str| SETTINGS.split_whitespace().any(|start| name.starts_with(start));
    let entries = std::fs::read_dir(etc).into_iter().flatten().flatten();
    let settings =
        entries.filter(|entry| entry.file_name().to_str().is_some_and(is_setting)).map(|entry| entry.path());
    let named = SETTINGS_BY_NAME.split_whitespace().map(|name| etc.join(name));
    READABLE.split_whitespace().map(PathBuf::from).chain(settings).chain(named).collect()
}

/// The version of Landlock to use. `USHER_LANDLOCK_ABI` lowers it, to try what an older kernel would do.
fn version(env: &Environment) -> u32 {
    let limit = env.get("USHER_LANDLOCK_ABI").and_then(|limit| limit.parse().ok());
    child::landlock_version().min(limit.unwrap_or(u32::MAX)).min(WITH_SIGNALS)
}

pub fn check(env: &Environment) -> Result<(), String> {
    let fault = match version(env) {
        _ if filter::ARCHITECTURE == 0 => "Usher can confine servers only on x86-64 and ARM64",
        0 => {
            "this kernel has no Landlock, or has it switched off. It takes Linux 5.19 with `landlock` among `lsm=`"
        }
        version if version < OLDEST => {
            "this kernel's Landlock is too old to enforce one. It takes Linux 5.19"
        }
        _ if !can_watch_children() => {
            "this system does not let Usher look into the programs that it starts, as in a container without \
             SYS_PTRACE or with `kernel.yama.ptrace_scope` over 1"
        }
        _ => return Ok(()),
    };
    Err(fault.to_owned())
}

fn can_watch_children() -> bool {
    use std::os::fd::AsRawFd;
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let own = pidfd_open(getpid(), PidfdFlags::empty());
    !matches!(scope.trim(), "2" | "3")
        && own.and_then(|own| pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty())).is_ok()
}

pub struct Pending {
    files: Arc<Files>,
    gate: Arc<Gate>,
    /// Over which the child sends the filter's listener.
    channel: UnixStream,
}

pub fn command(
    program: &Path,
    files: &Arc<Files>,
    gate: Arc<Gate>,
    env: &Environment,
) -> io::Result<(Command, Pending)> {
    let version = version(env);
    let (channel, childs_end) = UnixStream::pair()?;
    let mut command = Command::new(program);
    child::confine(&mut command, ruleset::of(files, version)?, filter::program(version), childs_end);
    Ok((command, Pending { files: Arc::clone(files), gate, channel }))
}

impl Pending {
    pub fn proxy(&self) -> String {
        format!("http://{}", sockets::PROXY)
    }

    pub fn started(self, process_id: u32) -> io::Result<()> {
        monitor::start(child::receive_listener(&self.channel)?, self.files, self.gate, process_id)
    }
}
