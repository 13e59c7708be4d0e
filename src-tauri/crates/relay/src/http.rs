//! Streamable HTTP in both eras, on a port or a socket, for clients that hold a token.
//!
//! This is only a front. Each client gets the same [`Session`](crate::session) that a host has on stdio, over a
//! catalog that is narrowed to its token, so forwarding, rules and the ledger are as they are there.
//!
//! A request passes `guard.rs` (who may talk to us at all), `tokens.rs` (who it is), `endpoint.rs` (what it wants) and
//! `sessions.rs` (whose session that is), and is answered by `reply.rs`.

mod endpoint;
mod guard;
mod headers;
mod listeners;
mod rate;
mod reply;
mod sessions;
mod tokens;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use usher_application::App;
use usher_catalog::placement::PlacementReader;

pub use self::endpoint::PATH;
use self::listeners::Connection;
pub use self::listeners::{DEFAULT_PORT, Error, Listeners, parse_address};
pub(crate) use self::rate::Rate;
use self::sessions::Sessions;
use self::tokens::Tokens;
use crate::{Mode, Services};

/// Further ones wait until one closes.
const MAX_CONNECTIONS: usize = 2048;
/// How long a connection may stay silent before a request, which is longer than clients keep an idle one.
const HEADER_TIME: Duration = Duration::from_secs(120);
const MAX_BUFFER: usize = 1 << 20;
const ACCEPT_RETRY: Duration = Duration::from_millis(200);
/// How long the last answers get to be written.
const LAST_WRITES: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Settings {
    /// What [`PATH`] shows. A named server is then all that is served.
    pub mode: Mode,
    /// The names by which clients reach this machine, besides loopback's.
    pub hosts: Vec<String>,
    /// The web pages that may call, besides our own address.
    pub origins: Vec<String>,
    /// Reads the rules that the hosts on this machine keep themselves.
    pub placements: Option<PlacementReader>,
}

struct Front {
    settings: Settings,
    tokens: Tokens,
    sessions: Arc<Sessions>,
    last_refusal_logged: Mutex<Option<Instant>>,
}

/// Serves until `stop` completes. Every session's servers have been stopped when this returns.
pub async fn serve(app: &App, settings: Settings, listeners: Listeners, stop: impl Future<Output = ()>) {
    let (services, stopping) = (Services::new(&app.context), CancellationToken::new());
    // All the files that a session watches, so that the watcher stays the same as sessions come and go.
    let mut files = app.context.catalog_files();
    files.push(app.context.home.hub_address());
    let mut watch = services.watch(files);
    let front = Arc::new(Front {
        tokens: Tokens::new(app.context.home.clone(), stopping.clone()),
        sessions: Sessions::new(app.clone(), services, settings.placements.clone()),
        settings,
        last_refusal_logged: Mutex::default(),
    });
    let follow_tokens = async {
        loop {
            watch.changed().await;
            front.tokens.refresh();
        }
    };
    let mut connections = JoinSet::new();
    let accept = async {
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
            while connections.try_join_next().is_some() {}
            match listeners.accept().await {
                Ok(connection) => {
                    let served = Arc::clone(&front).attend(connection, stopping.clone());
                    connections.spawn(async move {
                        served.await;
                        drop(slot);
                    });
                }
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    sleep(ACCEPT_RETRY).await;
                }
            }
        }
    };
    tokio::select! {
        () = stop => {}
        () = accept => {}
        _ = follow_tokens => {}
    }
    drop(listeners);
    stopping.cancel();
    front.sessions.all_ended().await;
    let _ = timeout(LAST_WRITES, connections.join_all()).await;
}

impl Front {
    async fn attend(self: Arc<Self>, connection: Connection, stopping: CancellationToken) {
        let service = service_fn(move |request| {
            let front = Arc::clone(&self);
            async move { Ok::<_, Infallible>(front.answer(request).await) }
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(MAX_BUFFER);
        let mut served =
            std::pin::pin!(builder.serve_connection(TokioIo::new(connection), service).with_upgrades());
        // A client that hangs up is no fault of ours.
        if stopping.run_until_cancelled(served.as_mut()).await.is_none() {
            served.as_mut().graceful_shutdown();
            let _ = served.await;
        }
    }
}
