//! `connect` and `listen`. A server's TCP socket is only ever joined to this process, which stands between it and
//! whatever the gate has opened. So no port is open that another program could use in the server's name.

use std::ffi::OsStr;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketAddrUnix};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::spawn_blocking;
use usher_catalog::sandbox::Address;

use super::caller::{Call, Found};
use super::names::Names;
use crate::gate::{Failed, Gate, Way};
use crate::{Access, Files, Refusal, Refused, proxy};

/// Where the server is told that its proxy is. Nothing listens there.
pub(super) const PROXY: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 85, 83, 72)), 3128);
const NAME_SERVICE: u16 = 53;
const LONGEST_ADDRESS: usize = 128;
const JOINING_TIME: Duration = Duration::from_secs(5);

pub(super) struct Sockets {
    gate: Arc<Gate>,
    files: Arc<Files>,
    names: Names,
    /// When the newest of the server's folders was made, by the file system's clock.
    began: Option<SystemTime>,
}

#[derive(Debug, PartialEq)]
enum Destination {
    Internet(SocketAddr),
    File(PathBuf),
    /// An abstract socket, or another family.
    Other,
}

fn destination(bytes: &[u8]) -> Option<Destination> {
    let (family, rest) = bytes.split_first_chunk::<2>()?;
    let internet =
        |ip: IpAddr| Destination::Internet(SocketAddr::new(ip, u16::from_be_bytes([rest[0], rest[1]])));
    Some(match u16::from_ne_bytes(*family).into() {
        libc::AF_INET => internet((*rest.get(2..)?.first_chunk::<4>()?).into()),
        libc::AF_INET6 => internet((*rest.get(6..)?.first_chunk::<16>()?).into()),
        libc::AF_UNIX if *rest.first()? != 0 => {
            Destination::File(OsStr::from_bytes(rest.split(|byte| *byte == 0).next()?).into())
        }
        _ => Destination::Other,
    })
}

fn number(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::HOSTUNREACH)
}

impl Sockets {
    pub fn new(gate: Arc<Gate>, files: Arc<Files>) -> Self {
        let began = files.private.iter().filter_map(|folder| folder.metadata().ok()?.created().ok()).max();
        Self { gate, files, names: Names::default(), began }
    }

    /// Only on a socket file, which Landlock lets it make in its own folders alone.
    pub fn listen(&self, call: Call) {
        let outcome = call.descriptor(0).and_then(|socket| {
            if SocketAddrUnix::try_from(net::getsockname(&socket)?).is_ok_and(|name| name.path().is_some()) {
                return net::listen(&socket, call.int(1));
            }
            self.gate.refusals.add(Refusal {
                kind: Refused::Listen,
                target: String::new(),
                can_allow: false,
            });
            Err(Errno::ACCESS)
        });
        call.answer(outcome);
    }

    pub fn connect(self: &Arc<Self>, call: Call) {
        let length = usize::try_from(call.int(2)).unwrap_or(0).min(LONGEST_ADDRESS);
        let asked = call.descriptor(0).and_then(|socket| {
            let destination = destination(&call.bytes(1, length)?).ok_or(Errno::INVAL)?;
            Ok((socket, destination, self.gate.admit().ok_or(Errno::NOBUFS)?))
        });
        let own = Arc::clone(self);
        match asked {
            Ok((socket, Destination::Internet(_), _)) if net::getpeername(&socket).is_ok() => {
                call.answer(Err(Errno::ISCONN))
            }
            Ok((socket, Destination::Internet(to), place)) => {
                self.gate.spawn(own.connect_to_host(call, socket, to, place))
            }
            Ok((socket, Destination::File(path), place)) => self.gate.spawn(async move {
                // It waits for as long as the listener's queue is full.
                let _ = spawn_blocking(move || {
                    let outcome = own.connect_to_file(&call, &socket, &path);
                    call.answer(outcome);
                    drop(place);
                })
                .await;
            }),
            Ok((_, Destination::Other, _)) => call.answer(Err(Errno::ACCESS)),
            Err(error) => call.answer(Err(error)),
        }
    }

    /// A socket in a listed folder may be the SSH agent's, so one that is not the server's own must be listed itself.
    fn connect_to_file(&self, call: &Call, socket: &OwnedFd, path: &Path) -> Result<()> {
        let file = call.find(libc::AT_FDCWD, path)?;
        let is_listed =
            self.files.granted.iter().any(|(path, access)| *path == file.path && *access == Access::Write);
        if is_listed || self.is_own(&file) {
            return net::connect(socket, &SocketAddrUnix::new(file.handle())?);
        }
        // The C library tries these by itself, and does without them.
        if !["/run/nscd", "/run/systemd", "/var/lib/sss"].iter().any(|folder| file.path.starts_with(folder)) {
            let target = file.path.to_string_lossy().into_owned();
            self.gate.refusals.add(Refusal { kind: Refused::Socket, target, can_allow: false });
        }
        Err(Errno::ACCESS)
    }

    /// A second name, or a move from a listed folder, would bring another program's socket into the server's own.
    fn is_own(&self, socket: &Found) -> bool {
        let Ok(about) = std::fs::metadata(socket.handle()) else { return false };
        let is_older = about.created().ok().zip(self.began).is_some_and(|(made, began)| made < began);
        self.files.is_private(&socket.path) && about.nlink() == 1 && !is_older
    }

    async fn connect_to_host(
        self: Arc<Self>,
        call: Call,
        socket: OwnedFd,
        to: SocketAddr,
        place: OwnedSemaphorePermit,
    ) {
        let ip = to.ip().to_canonical();
        if to.port() == NAME_SERVICE {
            let Some(near) = join(call, socket, to).await else { return };
            return drop(self.names.serve(near, &self.gate).await);
        }
        if SocketAddr::new(ip, to.port()) == PROXY {
            let Some(near) = join(call, socket, to).await else { return };
            return proxy::serve(Arc::clone(&self.gate), near, place).await;
        }
        let mut meant: Vec<_> =
            self.names.hosts_at(ip).into_iter().map(|host| Address { host, port: to.port() }).collect();
        let listed =
            meant.iter().position(|address| self.gate.rules_for(address, Way::Direct).next().is_some());
        let address = meant.swap_remove(listed.unwrap_or(0));
        match self.gate.open(&address, Way::Direct).await {
            Ok(mut far) => {
                let Some(mut near) = join(call, socket, to).await else { return };
                let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
            }
            Err(Failed::Refused(_)) => call.answer(Err(Errno::ACCESS)),
            // The last of this machine's two addresses may be one that it does not have.
            Err(Failed::Unreachable(_)) if ip.is_loopback() => call.answer(Err(Errno::CONNREFUSED)),
            Err(Failed::Unreachable(cause)) => call.answer(Err(number(&cause))),
        }
    }
}

/// Connects the server's socket to a listener that exists for it alone, answers the call, and gives the other end.
async fn join(call: Call, socket: OwnedFd, to: SocketAddr) -> Option<TcpStream> {
    let joined = tokio::time::timeout(JOINING_TIME, other_end(socket, to)).await;
    match joined.map_err(io::Error::from).flatten() {
        Ok(near) => {
            call.answer(Ok(()));
            Some(near)
        }
        Err(cause) => {
            call.answer(Err(number(&cause)));
            None
        }
    }
}

async fn other_end(socket: OwnedFd, to: SocketAddr) -> io::Result<TcpStream> {
    let is_six = to.ip().to_canonical().is_ipv6();
    let listener = TcpListener::bind((
        if is_six { IpAddr::from(Ipv6Addr::LOCALHOST) } else { Ipv4Addr::LOCALHOST.into() },
        0,
    ))
    .await?;
    let mut place = listener.local_addr()?;
    if !is_six && net::sockopt::socket_domain(&socket)? == AddressFamily::INET6 {
        place.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
    }
    // The socket is the server's, which may have set it up to block.
    let connect = move || match net::connect(&socket, &place) {
        Ok(()) | Err(Errno::INPROGRESS) => {
            SocketAddr::try_from(net::getsockname(&socket)?).map(|name| (name, socket))
        }
        Err(error) => Err(error),
    };
    let (name, _socket) = spawn_blocking(connect).await??;
    loop {
        let (near, peer) = listener.accept().await?;
        if (peer.ip(), peer.port()) == (name.ip().to_canonical(), name.port()) {
            return near.set_nodelay(true).map(|()| near);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_address_is_read_only_if_it_is_whole(family in 0..12_u16, rest in prop::collection::vec(any::<u8>(), 0..30)) {
            let read = destination(&[&family.to_ne_bytes()[..], &rest].concat());
            let is_whole = (family == 2 && rest.len() >= 6) || (family == 10 && rest.len() >= 22);
            prop_assert_eq!(matches!(read, Some(Destination::Internet(_))), is_whole);
        }
    }
}
