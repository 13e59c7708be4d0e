//! Seatbelt, through the system's `sandbox-exec`. This has never been run.
//!
//! A profile can name a port on this machine but no other host. So a server reaches other hosts through the proxy
//! alone, and a database driver that ignores proxies can reach only a local database.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::process::Command;
use usher_catalog::Environment;

use crate::gate::Gate;
use crate::{Files, proxy, seatbelt};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const READABLE: [&str; 30] = [
    "/Applications/Xcode.app",
    "/Library/Apple",
    "/Library/Developer/CommandLineTools",
    "/Library/Frameworks",
    "/Library/Java",
    "/System/Cryptexes",
    "/System/Library",
    "/System/Volumes/Preboot/Cryptexes",
    "/bin",
    "/dev/random",
    "/dev/urandom",
    "/nix/store",
    "/opt/homebrew/Cellar",
    "/opt/homebrew/bin",
    "/opt/homebrew/etc/ca-certificates",
    "/opt/homebrew/etc/openssl@3",
    "/opt/homebrew/lib",
    "/opt/homebrew/opt",
    "/private/etc/apache2/mime.types",
    "/private/etc/group",
    "/private/etc/hosts",
    "/private/etc/passwd",
    "/private/etc/protocols",
    "/private/etc/services",
    "/private/etc/ssl",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/select",
    "/sbin",
    "/usr",
];

pub const VARIABLES: [(&str, &str); 0] = [];

pub fn check(_: &Environment) -> Result<(), String> {
    if Path::new(PROGRAM).is_file() { Ok(()) } else { Err(format!("this Mac has no {PROGRAM}")) }
}

pub fn readable() -> Vec<PathBuf> {
    READABLE.map(PathBuf::from).into()
}

pub struct Pending(SocketAddr);

pub fn command(
    program: &Path,
    files: &Arc<Files>,
    gate: Arc<Gate>,
    _: &Environment,
) -> io::Result<(Command, Pending)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let ports = [vec![address.port()], gate.local_ports()].concat();
    withhold_open_files()?;
    let mut command = Command::new(PROGRAM);
    command.args(seatbelt::arguments(files, &ports)).arg("--").arg(program);
    gate.spawn(accept(TcpListener::from_std(listener)?, Arc::clone(&gate)));
    Ok((command, Pending(address)))
}

/// Seatbelt does not check a file that is already open, such as one that the host left to this process.
#[allow(unsafe_code, reason = "an inherited descriptor has no owner to borrow it from")]
fn withhold_open_files() -> io::Result<()> {
    let open = std::fs::read_dir("/dev/fd")?.flatten();
    let numbers = open.filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok());
    for number in numbers.filter(|number| *number > libc::STDERR_FILENO) {
        // SAFETY: it only marks a descriptor.
        unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    Ok(())
}

async fn accept(listener: TcpListener, gate: Arc<Gate>) {
    loop {
        match (listener.accept().await, gate.admit()) {
            (Ok((client, _)), Some(place)) => gate.spawn(proxy::serve(Arc::clone(&gate), client, place)),
            (Ok(_), None) => {}
            (Err(_), _) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

impl Pending {
    pub fn proxy(&self) -> String {
        format!("http://{}", self.0)
    }

    pub fn started(self, _: u32) -> io::Result<()> {
        Ok(())
    }
}
