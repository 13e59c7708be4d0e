//! What Usher was used for, and what it saved.
//!
//! A relay hands [`Event`]s to its [`Recorder`], whose own thread counts tokens and writes batches
//! to a SQLite file that all relays share. A [`Ledger`] reads it. Totals are rolled up as they are
//! written, so a report costs the same however many calls it covers.
//!
//! A host runs many relays for one session, and `session` puts them together. No query or result is
//! stored. The only texts are a [`Problem`]'s, and arguments where the user asks; `detail` cleans both.

mod baseline;
mod batch;
mod detail;
mod event;
mod latency;
mod leftovers;
mod problem;
pub mod profile;
mod recorder;
pub mod report;
mod session;
mod store;
mod tokens;
pub mod trace;
mod writer;

use std::path::PathBuf;

pub use baseline::{Comparison, Listing, Offer, OfferedServer, OfferedTool, ServerSource};
pub use detail::Detail;
pub use event::{Event, KeptOut, Kind, Outcome};
pub use problem::{Cause, Fix, Problem};
pub use recorder::{Recorder, SessionRecord};
pub use report::Ledger;
pub use store::forget_texts;
pub use tokens::Tokenizer;
pub use writer::Writer;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the ledger {path} is damaged. The next session sets it aside and starts a new one")]
    Damaged { path: PathBuf },
    #[error("the ledger {path} was written by a newer Usher. Update Usher to use it")]
    TooNew { path: PathBuf },
    #[error("cannot use the ledger {path}: {cause}")]
    Unavailable { path: PathBuf, cause: rusqlite::Error },
}
