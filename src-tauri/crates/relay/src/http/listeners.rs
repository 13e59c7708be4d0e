//! The port and the socket.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use tokio::net::{TcpListener, TcpStream};
use tokio_util::either::Either;

use self::socket::Socket;

pub const DEFAULT_PORT: u16 = 8747;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "\"{0}\" is not an address to listen on. Give a port, or an address such as 127.0.0.1:{DEFAULT_PORT}."
    )]
    Address(String),
    #[error(
        "cannot listen on {address}: {cause}. Choose another port, or stop the program that has this one."
    )]
    Port { address: SocketAddr, cause: io::Error },
    #[error("cannot listen on {}: {cause}", path.display())]
    Socket { path: PathBuf, cause: io::Error },
}

/// Takes a port alone, `HOST:PORT`, or the URL that clients are given. No name but `localhost` is looked up.
pub fn parse_address(text: &str) -> Result<SocketAddr, Error> {
    let bare = text.trim().trim_start_matches("http://").trim_end_matches('/').trim_end_matches(super::PATH);
    let port = bare.strip_prefix("localhost:").or(bare.strip_prefix(':')).unwrap_or(bare);
    let loopback = port.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    loopback.or_else(|_| bare.parse()).map_err(|_| Error::Address(text.to_owned()))
}

pub(super) type Connection = Either<TcpStream, socket::Stream>;

#[derive(Default)]
pub struct Listeners {
    port: Option<TcpListener>,
    socket: Option<Socket>,
}

impl Listeners {
    /// Gives the address, with the port that the system chose for 0.
    pub async fn add_port(&mut self, address: SocketAddr) -> Result<SocketAddr, Error> {
        let failed = |cause| Error::Port { address, cause };
        self.port.insert(TcpListener::bind(address).await.map_err(failed)?).local_addr().map_err(failed)
    }

    pub fn add_socket(&mut self, path: &Path) -> Result<(), Error> {
        self.socket =
            Some(Socket::bind(path).map_err(|cause| Error::Socket { path: path.to_owned(), cause })?);
        Ok(())
    }

    pub(super) async fn accept(&self) -> io::Result<Connection> {
        tokio::select! {
            Some(accepted) = async { Some(self.port.as_ref()?.accept().await) } => {
                let (stream, _) = accepted?;
                stream.set_nodelay(true)?;
                Ok(Either::Left(stream))
            }
            Some(accepted) = async { Some(self.socket.as_ref()?.accept().await) } => accepted.map(Either::Right),
            else => std::future::pending().await,
        }
    }
}

#[cfg(unix)]
mod socket {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};
    use std::os::unix::net::UnixStream;

    use tokio::net::UnixListener;
    pub use tokio::net::UnixStream as Stream;

    use super::{Path, PathBuf, io};

    pub struct Socket(UnixListener, PathBuf);

    impl Socket {
        pub fn bind(path: &Path) -> io::Result<Self> {
            if fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket()) {
                if UnixStream::connect(path).is_ok() {
                    return Err(io::Error::other(
                        "another Usher serves there. Stop it, or choose another folder",
                    ));
                }
                fs::remove_file(path)?;
            }
            let socket = Self(UnixListener::bind(path)?, path.to_owned());
            // A container's user is seldom this one. As on a port, the token decides who gets in.
            fs::set_permissions(path, Permissions::from_mode(0o666))?;
            Ok(socket)
        }

        pub async fn accept(&self) -> io::Result<Stream> {
            Ok(self.0.accept().await?.0)
        }
    }

    impl Drop for Socket {
        fn drop(&mut self) {
            let _ = fs::remove_file(&self.1);
        }
    }
}

#[cfg(not(unix))]
mod socket {
    pub use tokio::net::TcpStream as Stream;

    use super::{Path, io};

    pub enum Socket {}

    impl Socket {
        pub fn bind(_: &Path) -> io::Result<Self> {
            Err(io::Error::other("Windows has no socket that a container can mount. Use --http"))
        }

        pub async fn accept(&self) -> io::Result<Stream> {
            match *self {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_without_a_host_is_loopback() {
        for text in ["80", ":80", "localhost:80", "127.0.0.1:80", " http://localhost:80/mcp/"] {
            assert_eq!(parse_address(text).unwrap().to_string(), "127.0.0.1:80", "{text}");
        }
        assert!(parse_address("[::1]:80").unwrap().ip().is_loopback());
        for text in ["", "localhost", "example.com:80", "70000", "https://localhost:80"] {
            assert!(parse_address(text).is_err(), "{text}");
        }
    }
}
