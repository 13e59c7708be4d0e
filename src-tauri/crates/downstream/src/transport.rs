//! How messages reach a server. Everything above this is the same for every kind of server.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use usher_catalog::{Entry, Launch, Sharing};
use usher_sandbox::Confinement;
use usher_wire::Message;
use usher_wire::protocol::Era;

pub use crate::inbox::Inbox;
use crate::{Failure, Supervisor, Tool, http, shared, stdio};

/// One link to one server. It reports what comes back to the [`Inbox`] that it was opened with.
pub trait Transport: Send + Sync {
    /// The handshake to try first. The other is tried if the server answers this one with an error.
    fn opens_with(&self) -> Era;

    /// Queues a message without waiting; an error means that it was not sent. A request's id is always
    /// a `u64`. `tool` is the tool that a `tools/call` names.
    fn send(&self, message: Message, tool: Option<&Tool>) -> Result<(), Failure>;

    /// Why a tool cannot be called over this link, and so must not be listed.
    fn objection_to(&self, _tool: &Tool) -> Option<String> {
        None
    }

    /// Ends the link, and whatever was started for it.
    fn close(&self) -> BoxFuture<'_, ()>;

    fn process_id(&self) -> Option<u32> {
        None
    }

    fn confinement(&self) -> Option<&Confinement> {
        None
    }

    /// A place in the server's stderr, for [`Transport::stderr_since`].
    fn stderr_mark(&self) -> u64 {
        0
    }

    /// The last lines that the server wrote to stderr after `mark`, with secrets removed.
    fn stderr_since(&self, _mark: u64) -> String {
        String::new()
    }
}

pub(crate) async fn open(
    supervisor: &Supervisor,
    entry: &Entry,
    launch: Launch,
    inbox: Arc<Inbox>,
) -> Result<Box<dyn Transport>, Failure> {
    match launch {
        Launch::Process(process) => {
            // A trial must leave nothing behind, a hub included.
            if entry.server.sharing != Sharing::Session
                && !supervisor.is_ephemeral
                && let Some(link) = shared::link::open(&supervisor.app, entry, &process, &inbox).await
            {
                return Ok(Box::new(link?));
            }
            Ok(Box::new(stdio::open(supervisor, entry, process, inbox).await?))
        }
        Launch::Remote(remote) => Ok(Box::new(http::open(&supervisor.app, entry, &remote, inbox)?)),
    }
}
