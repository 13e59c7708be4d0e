//! Reaching the hub: the handshake, and starting one when there is none.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};
use usher_catalog::release;
use usher_home::{Home, Stored};

use crate::address::Address;
use crate::{Error, Handler, PROTOCOL, Peer, VERSION, socket};

/// The first request: a [`Hello`], answered with a [`Welcome`]. Every version keeps these two and
/// [`RETIRE`] readable, so that an upgrade can replace a running hub.
pub const HELLO: &str = "hello";
/// A notification that asks the hub to exit.
pub const RETIRE: &str = "retire";

const HANDSHAKE_TIME: Duration = Duration::from_secs(5);
const START_TIME: Duration = Duration::from_secs(15);
const DETACHED_START: Duration = Duration::from_millis(500);
const START_POLL: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// Reports its state, and does not keep the hub alive.
    Relay,
    /// Uses one shared server.
    Guest,
    /// Calls operations.
    Command,
    /// Calls operations and gets events.
    App,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub role: Role,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Welcome {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
    pub key: String,
}

/// A connection to the hub, closed when this is dropped.
pub struct HubConnection {
    pub peer: Peer,
    /// Whether the hub was started for this connection, so that relays may not have found it yet.
    pub is_fresh: bool,
    pub hub: Welcome,
}

impl Drop for HubConnection {
    fn drop(&mut self) {
        self.peer.close();
    }
}

/// Connects to the running hub.
pub async fn connect(home: &Home, role: Role, handler: Arc<dyn Handler>) -> Result<HubConnection, Error> {
    compatible(greet(home, role, handler).await?)
}

/// Connects to the hub, first starting one with the `usher` binary if none runs or an older one does.
/// That hub exits by itself when nobody uses it.
pub async fn connect_or_start(
    home: &Home,
    usher: &Path,
    role: Role,
    handler: Arc<dyn Handler>,
) -> Result<HubConnection, Error> {
    let failed = |cause: String| Error::Start { program: usher.to_owned(), cause };
    let deadline = Instant::now() + START_TIME;
    let mut started: Option<Child> = None;
    let mut started_at = Instant::now();
    while Instant::now() < deadline {
        match greet(home, role, Arc::clone(&handler)).await {
            Ok(old) if started.is_none() && is_older(&old.hub) => {
                old.peer.notify(RETIRE, &());
                // It gives up its address at once, and then finishes the calls that it has.
                let has_address = || Address::load(home).is_ok_and(|address| address.key == old.hub.key);
                while has_address() && Instant::now() < deadline {
                    sleep(START_POLL).await;
                }
            }
            Ok(mut connection) => {
                connection.is_fresh = started.is_some();
                // Waiting for it keeps it from lingering as a zombie.
                started.map(|mut hub| tokio::spawn(async move { hub.wait().await }));
                return compatible(connection);
            }
            Err(Error::Elevated) => return Err(Error::Elevated),
            Err(_) => match started.as_mut().map(Child::try_wait) {
                Some(Ok(None)) => {}
                Some(Ok(Some(status))) if !status.success() => {
                    return Err(failed(format!("it ended with {status}. Run `usher hub` to see why.")));
                }
                // A detached hub's starter ends at once, so give the hub time to come up.
                Some(Ok(Some(_))) if role == Role::Guest && started_at.elapsed() < DETACHED_START => {}
                // One that lost the lock to a hub on its way out has ended well, and is started again.
                _ => {
                    started = Some(
                        start(home, usher, role == Role::Guest).map_err(|cause| failed(cause.to_string()))?,
                    );
                    started_at = Instant::now();
                }
            },
        }
        sleep(START_POLL).await;
    }
    Err(failed("it did not answer in time. Run `usher hub` to see why.".into()))
}

async fn greet(home: &Home, role: Role, handler: Arc<dyn Handler>) -> Result<HubConnection, Error> {
    let address = Address::load(home)?;
    if address.socket.is_empty() {
        return Err(Error::Absent);
    }
    let peer = match timeout(HANDSHAKE_TIME, socket::open(&address.socket)).await {
        Ok(Ok(stream)) => Peer::start(stream, handler),
        // An elevated hub's pipe belongs to the administrators, so that it lends nobody their rights.
        Ok(Err(cause)) if cfg!(windows) && cause.kind() == std::io::ErrorKind::PermissionDenied => {
            return Err(Error::Elevated);
        }
        _ => return Err(Error::Absent),
    };
    let hello = Hello { protocol: PROTOCOL, role };
    match timeout(HANDSHAKE_TIME, peer.request::<Welcome>(HELLO, &hello)).await {
        Ok(Ok(hub)) if hub.key == address.key => Ok(HubConnection { peer, is_fresh: false, hub }),
        _ => {
            peer.close();
            Err(Error::Absent)
        }
    }
}

fn compatible(connection: HubConnection) -> Result<HubConnection, Error> {
    match connection.hub.protocol {
        PROTOCOL => Ok(connection),
        _ => Err(Error::Incompatible { version: connection.hub.version.clone() }),
    }
}

fn is_older(hub: &Welcome) -> bool {
    hub.protocol < PROTOCOL || (hub.protocol == PROTOCOL && release::is_older(&hub.version, VERSION))
}

/// Starts a hub that leaves this process's session and console, since others may come to use it.
///
/// Some hosts signal every descendant of their servers, so a relay starts it `detached`: through a process
/// that exits at once, which leaves the hub nobody's descendant.
pub fn start(home: &Home, usher: &Path, detached: bool) -> std::io::Result<Child> {
    let mut command = Command::new(usher);
    command.args(["hub", "--on-demand"]).args(detached.then_some("--detach"));
    start_apart(home, command)
}

/// Starts an Usher that holds nothing of this process: its streams, its folder or its job.
pub fn start_apart(home: &Home, mut command: Command) -> std::io::Result<Child> {
    command.env("USHER_HOME", home.path());
    // It must not keep the starter's folder in use.
    if let Some(folder) = std::env::home_dir().filter(|folder| folder.is_dir()) {
        command.current_dir(folder);
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
        const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x0100_0000;
        const FLAGS: u32 = CREATE_NEW_PROCESS_GROUP | usher_os::CREATE_NO_WINDOW;
        // A host may keep its servers in a job, and that job may forbid leaving it.
        if let Ok(hub) = command.creation_flags(FLAGS | CREATE_BREAKAWAY_FROM_JOB).spawn() {
            return Ok(hub);
        }
        command.creation_flags(FLAGS);
    }
    command.spawn()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_older_hub_is_replaced() {
        let hub = |protocol, version: &str| Welcome {
            protocol,
            version: version.into(),
            pid: 0,
            key: String::new(),
        };
        assert!(is_older(&hub(PROTOCOL, "0.0.10")) && is_older(&hub(PROTOCOL - 1, VERSION)));
        assert!(!is_older(&hub(PROTOCOL, VERSION)) && !is_older(&hub(PROTOCOL, "100.0.0-beta.1")));
    }
}
