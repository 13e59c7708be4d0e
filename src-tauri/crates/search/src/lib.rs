//! Finds the tool that an agent needs, and shows it in few tokens.
//!
//! [`Ranker`] ranks any documents made of weighted fields. [`Index`] applies it to tools, and
//! [`render`] writes the answers. Nothing here depends on another Usher crate.

mod index;
mod nearest;
mod ranker;
pub mod render;
mod summary;
mod words;

pub use index::{Hit, Index};
pub use nearest::nearest;
pub use ranker::{Field, Ranker};
pub use summary::summarize;

/// A tool as its server lists it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tool<'a> {
    pub capability: &'a str,
    /// The capability's summary.
    pub summary: &'a str,
    pub name: &'a str,
    pub title: &'a str,
    pub description: &'a str,
    /// Raw JSON, which may be empty or malformed.
    pub input_schema: &'a str,
    pub read_only: bool,
}
