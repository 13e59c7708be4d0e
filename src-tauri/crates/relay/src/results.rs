//! Results that need not pass through the model. One is kept under a handle when the agent asks for that, or when
//! it is over its budget. It can then be read in parts, filtered, or passed to another tool, and its own tool does
//! not run again.

mod passing;
mod reading;
mod shaping;
mod shelf;
mod views;

use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use usher_catalog::release;
use usher_ledger::Tokenizer;
use usher_wire::Raw;

pub(crate) use self::passing::mentions_kept;
pub(crate) use self::reading::CAPABILITY;
pub use self::shaping::select;
pub(crate) use self::shaping::{Shaping, Via};
use self::shelf::Shelf;

const TOKENIZER: Tokenizer = Tokenizer::Cl100kBase;

#[derive(Default)]
pub(crate) struct Results {
    pub shelf: Shelf,
    /// Held while a filter runs, so that a session takes the memory of one at most.
    filtering: Mutex<()>,
    /// Whether a result was cut to a budget, so that its reader must outlast that budget.
    has_cut: AtomicBool,
}

impl Results {
    /// Blocks.
    fn filter(&self, filter: &str, input: &Raw) -> Result<Vec<Raw>, String> {
        let _alone = self.filtering.lock();
        run_filter(filter, input)
    }
}

fn run_filter(filter: &str, input: &Raw) -> Result<Vec<Raw>, String> {
    let program =
        release::program().map_err(|cause| format!("Usher cannot find its own program: {cause}."))?;
    usher_filter::run(&program, filter, input)
}
