//! One session's oversized results, in its own memory.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::views::Kept;

const MAX_RESULTS: usize = 64;
const MAX_BYTES: usize = 32 << 20;
/// A result and its structured copy stay whatever their size, which a message's own limit bounds.
const ALWAYS_KEPT: usize = 2;

#[derive(Default)]
pub(super) struct Shelf(Mutex<State>);

#[derive(Default)]
struct State {
    issued: u64,
    /// Least recently used first.
    results: VecDeque<(String, Arc<Kept>)>,
}

impl Shelf {
    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().results.is_empty()
    }

    /// Gives the result's handle.
    pub(super) fn keep(&self, result: Kept) -> String {
        let State { issued, results } = &mut *self.0.lock();
        *issued += 1;
        // A conversation may outlive its relay, and its old handles must not name the next one's results.
        let handle = format!("r{issued}-{}", std::process::id());
        results.push_back((handle.clone(), Arc::new(result)));
        let bytes = |results: &VecDeque<(_, Arc<Kept>)>| {
            results.iter().map(|(_, kept)| kept.text.len()).sum::<usize>()
        };
        while results.len() > MAX_RESULTS || (results.len() > ALWAYS_KEPT && bytes(results) > MAX_BYTES) {
            results.pop_front();
        }
        handle
    }

    pub(super) fn get(&self, handle: &str) -> Option<Arc<Kept>> {
        let results = &mut self.0.lock().results;
        let used = results.remove(results.iter().position(|(known, _)| known == handle.trim())?)?;
        Some(Arc::clone(&results.push_back_mut(used).1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_result_makes_room() {
        let shelf = Shelf::default();
        let keep = || shelf.keep(Kept { text: "x".repeat(MAX_BYTES / 3), budget: 0 });
        let handles = [keep(), keep(), keep()];
        shelf.get(&handles[0]);
        keep();
        assert_eq!(handles.map(|handle| shelf.get(&handle).is_some()), [true, false, true]);
    }
}
