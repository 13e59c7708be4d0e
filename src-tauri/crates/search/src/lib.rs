//! Finds the tool that an agent needs, and shows it in few tokens.
//!
//! [`Ranker`] ranks any documents made of weighted fields. [`Index`] applies it to tools, and
//! [`render`] writes the answers. With the model in [`encoder`] and the vectors in a
//! [`VectorCache`], an index also ranks by meaning.

mod companions;
mod index;
mod meaning;
mod nearest;
mod query;
mod ranker;
pub mod render;
mod summary;
pub mod text;
mod vectors;
mod vocabulary;
mod words;

pub use companions::companions;
pub use index::{Hit, Index};
pub use nearest::nearest;
pub use ranker::{Field, Ranker, Ranking};
pub use summary::summarize;
pub use usher_encoder as encoder;
pub use vectors::VectorCache;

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
    /// Whether the agent reaches it through a route, and so must be told which.
    pub is_routed: bool,
    /// In how many sessions the user has called it lately.
    pub uses: f32,
}
