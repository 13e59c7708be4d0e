//! The private connection to the hub.
//!
//! The hub holds a [`Listener`]; relays, the app and the command line [`connect`] to it. Each end of a
//! connection is a [`Peer`], which can both ask and answer. This crate knows nothing of what the hub does,
//! so that relays and the app's shell can depend on it cheaply.

mod address;
pub mod approval;
mod client;
mod peer;
mod socket;
pub mod status;

pub use address::Listener;
pub use client::{
    HELLO, Hello, HubConnection, RETIRE, Role, Welcome, connect, connect_or_start, start, start_apart,
};
pub use peer::{Deaf, Handler, Peer};
pub use socket::Stream;
pub use usher_catalog::release::VERSION;

/// Raise this when a message changes in a way that the other end cannot read.
pub const PROTOCOL: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the hub is not running")]
    Absent,
    #[error(
        "the hub runs as administrator or as another user. Close what was started that way, and try again."
    )]
    Elevated,
    #[error("the connection to the hub closed before it answered")]
    Closed,
    /// The other end's own words.
    #[error("{0}")]
    Refused(String),
    #[error("the running hub is Usher {version}, which this Usher {VERSION} cannot talk to. Update Usher.")]
    Incompatible { version: String },
    #[error("cannot read the hub's answer: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("cannot start the hub with {}: {cause}", program.display())]
    Start { program: std::path::PathBuf, cause: String },
    #[error("cannot open the hub's socket: {0}. Check the permissions of Usher's folder.")]
    Listen(std::io::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
}
