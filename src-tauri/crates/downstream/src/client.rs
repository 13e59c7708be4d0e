//! The party on whose behalf a server is used.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;
use usher_catalog::Context;
use usher_wire::protocol::Identity;
use usher_wire::{Outbox, Outcome, Raw, code, error};

/// Receives what a server says besides its answers.
pub trait Client: Send + Sync {
    fn identity(&self) -> Arc<Identity>;

    /// Takes a notification from the named server.
    fn notify(&self, server: &str, method: &str, params: Option<Raw>);

    /// Answers a server's request: elicitation, sampling or roots. Dropping the future withdraws it.
    fn ask(self: Arc<Self>, server: &str, method: String, params: Option<Raw>)
    -> BoxFuture<'static, Outcome>;

    /// False for a session at a shared server whose client may not answer in the user's place.
    fn is_trusted(&self) -> bool {
        true
    }

    /// False if nobody is there to answer, whatever its identity offers.
    fn can_ask(&self) -> bool {
        true
    }

    /// Whether the other calls of its session may be another client's.
    fn may_be_many(&self) -> bool {
        false
    }

    /// Where messages for this client queue up. A server is not read while it is congested.
    fn outbox(&self) -> Option<&Outbox> {
        None
    }
}

/// A client with nobody behind it, for indexing and the command line. Its one root is the project.
pub struct Unattended {
    identity: Arc<Identity>,
    roots: Raw,
}

impl Unattended {
    pub fn new(context: &Context) -> Arc<Self> {
        // Some servers list a tool only if the client could answer the questions that it asks.
        let capabilities = json!({"roots": {}, "sampling": {}, "elicitation": {}});
        Self::speaking_as(Arc::new(Identity::own(capabilities.into())), context)
    }

    /// Stands in for a client that cannot be asked yet.
    pub fn speaking_as(identity: Arc<Identity>, context: &Context) -> Arc<Self> {
        let project = url::Url::from_file_path(&context.project).ok();
        let roots: Vec<_> =
            project.iter().map(|url| json!({"uri": url.as_str(), "name": "project"})).collect();
        Arc::new(Self { identity, roots: json!({"roots": roots}).into() })
    }
}

impl Client for Unattended {
    fn identity(&self) -> Arc<Identity> {
        Arc::clone(&self.identity)
    }

    fn notify(&self, _: &str, _: &str, _: Option<Raw>) {}

    fn ask(self: Arc<Self>, _: &str, method: String, _: Option<Raw>) -> BoxFuture<'static, Outcome> {
        let outcome = match method.as_str() {
            "roots/list" => Ok(self.roots.clone()),
            "elicitation/create" => Ok(json!({"action": "cancel"}).into()),
            _ => Err(error(code::METHOD_NOT_FOUND, format!("nobody here can answer {method}"))),
        };
        std::future::ready(outcome).boxed()
    }
}
