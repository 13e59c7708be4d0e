//! What a host's agent can see and do.
//!
//! Three layers, from the longest-lived:
//!
//! - [`Services`] belong to the process: the search model, the file watcher and the ledger's recorder.
//!   Any number of sessions can share them.
//! - A [`Relay`] is one session's view of the catalog, in one [`Mode`]: the meta-tools, every tool side by
//!   side, or one named server as itself. Its pool holds the session's one context, and `view.rs` is the
//!   only place where that or the catalog changes. The command line and the app use a relay with no host.
//! - [`serve`] speaks MCP to a host on a relay's behalf, in either era, over any pair of streams. [`http`]
//!   opens such a session for each client that comes with a token.
//!
//! Every tool call, from any of them, goes through `call.rs`, which holds the one policy check. It words
//! nothing: it gives a [`CallError`], which `wording.rs` puts to an agent, `Display` to a person, and
//! `problem.rs` to the log.

mod accounts;
mod answer;
mod approval;
mod call;
mod call_error;
mod capabilities;
mod direct;
mod discover;
mod doors;
mod envelope;
mod eras;
mod greeting;
mod habits;
pub mod http;
mod memo;
mod named;
mod names;
mod needs;
mod note;
mod offer;
mod problem;
mod prompts;
mod ready;
mod relay;
mod resources;
mod results;
mod route;
mod searchable;
mod services;
mod session;
mod skills;
mod tasks;
mod twins;
mod view;
mod wording;

pub use accounts::as_seen_by_model;
pub use call::find_tool;
pub use call_error::{CallError, Cause, Unapproved};
pub use relay::{Mode, Options, Relay};
pub use results::select;
pub use services::Services;
pub use session::serve;
pub use session::whereabouts::Clues;
pub use skills::skill_tools;
