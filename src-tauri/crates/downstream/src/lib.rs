//! The servers behind the relay.
//!
//! A [`Pool`] holds a session's context and one [`Server`] for each entry of its catalog. A server is asleep,
//! with a cached [`Manifest`], until a request needs it. Then it gets a *run*: one task that starts it, keeps
//! its manifest fresh and stops it, and an [`Awake`] is the handle through which requests reach that run. A
//! [`Supervisor`] owns those tasks, so that no process outlives it.
//!
//! Below a run is its *connection*, which speaks either era of MCP over a [`transport::Transport`]: a child's
//! pipes, HTTP, the hub, or a capability of Usher's own. All that is above the transport is the same for
//! each. The connection's *inbox* matches answers to requests, and hands what a server says unasked to the
//! [`Client`] that most likely caused it.
//!
//! A request is sent at most once, and a [`Failure`] says whether it may have run. No lock is held while an
//! answer is awaited, and dropping a request's future cancels it at the server. This crate applies no rule:
//! that is the relay's job.

mod asking;
mod awake;
mod built_in;
mod cache;
mod client;
mod confinement;
mod connection;
mod failure;
pub mod footprint;
mod handshake;
mod http;
mod inbox;
mod listing;
mod live;
mod manifest;
pub mod memory;
pub mod oauth;
pub mod packages;
mod patience;
mod pool;
mod portable;
mod redaction;
mod request;
mod resolve;
pub mod review;
mod run;

mod server;
pub mod shared;
mod stdio;
mod supervisor;
pub mod transport;
mod visible;

pub use asking::{Unanswered, ask_user};
pub use awake::Awake;
pub use built_in::BuiltIn;
pub use cache::{cached_facts, manifests_folder, recent_failure};
pub use client::{Client, Unattended};
pub use confinement::{host_approval, refused_in, sandbox_note_for_person, without_sandbox_note};
pub use failure::{Failure, FailureKind};
pub use http::mirror;
pub use manifest::{Manifest, NEEDS_PERSON, Outline, Tool};
pub use pool::Pool;

pub use request::{Reply, Request};
pub use resolve::{read_secrets, resolve};
pub use server::{Server, Status};
pub use stdio::locate::missing_program;
pub use stdio::once::run_once;
pub use supervisor::Supervisor;
pub use visible::make_visible;

/// Runs work that waits on the disk or the keyring, off the caller's thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

/// The same for work that also awaits. Dropping this still ends it.
pub async fn on_another_thread<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let ((work, outcome), executor) =
        (futures_util::FutureExt::remote_handle(work), tokio::runtime::Handle::current());
    tokio::task::spawn_blocking(move || executor.block_on(work));
    outcome.await
}
