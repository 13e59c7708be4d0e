//! One session's kept results. They are in its memory; and where each server's route is a process of its own, also
//! in private files, by which a result passes from one to another.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use usher_os::Access;

use super::views::{Kept, PAGE_TOKENS};

const MAX_RESULTS: usize = 64;
const MAX_BYTES: usize = 32 << 20;
/// A result and its structured copy stay whatever their size, which a message's own limit bounds.
const ALWAYS_KEPT: usize = 2;
/// A file this old was left by a relay that was killed.
const ABANDONED: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub(crate) struct Shelf(Mutex<State>);

#[derive(Default)]
struct State {
    /// Least recently used first.
    results: VecDeque<Shelved>,
    folder: Option<PathBuf>,
}

struct Shelved {
    handle: String,
    kept: Arc<Kept>,
    file: Option<PathBuf>,
}

impl Drop for Shelved {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            let _ = usher_os::remove_file(file);
        }
    }
}

impl Shelf {
    /// Where the host's other relays look for results, if they must.
    pub fn share_in(&self, folder: Option<PathBuf>) {
        self.0.lock().folder = folder;
    }

    pub fn clear(&self) {
        self.0.lock().results.clear();
    }

    /// Blocks. The handle is random, since it is all that another client or a later session would need.
    pub(super) fn keep(&self, result: Kept) -> (String, Arc<Kept>) {
        let (handle, kept) = (format!("r{}", RandomState::new().hash_one(()) >> 16), Arc::new(result));
        let file = self.file_of(&handle);
        if let Some(file) = &file {
            remove_abandoned(file);
            if let Err(error) = usher_os::replace(file, kept.text.as_bytes(), Access::Private) {
                tracing::warn!(
                    "{} cannot be written, so other servers' routes will not find it: {error}",
                    file.display()
                );
            }
        }
        let results = &mut self.0.lock().results;
        results.push_back(Shelved { handle: handle.clone(), kept: Arc::clone(&kept), file });
        let bytes =
            |results: &VecDeque<Shelved>| results.iter().map(|one| one.kept.text.len()).sum::<usize>();
        while results.len() > MAX_RESULTS || (results.len() > ALWAYS_KEPT && bytes(results) > MAX_BYTES) {
            results.pop_front();
        }
        (handle, kept)
    }

    /// Blocks. The error is for the agent.
    pub(super) fn get(&self, handle: &str) -> Result<Arc<Kept>, String> {
        let handle = handle.trim();
        let shared = || {
            let text = std::fs::read_to_string(self.file_of(handle)?).ok()?;
            Some(Arc::new(Kept { text, budget: PAGE_TOKENS }))
        };
        self.own(handle).or_else(shared).ok_or_else(|| {
            format!("No result is kept as \"{handle}\". Only this session's latest are; call the tool again.")
        })
    }

    fn own(&self, handle: &str) -> Option<Arc<Kept>> {
        let results = &mut self.0.lock().results;
        let used = results.remove(results.iter().position(|known| known.handle == handle)?)?;
        Some(Arc::clone(&results.push_back_mut(used).kept))
    }

    fn file_of(&self, handle: &str) -> Option<PathBuf> {
        let number: u64 = handle.strip_prefix('r')?.parse().ok()?;
        Some(self.0.lock().folder.as_ref()?.join(number.to_string()))
    }
}

fn remove_abandoned(beside: &Path) {
    for file in beside.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten() {
        let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED) {
            let _ = usher_os::remove_file(&file.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_result_makes_room() {
        let shelf = Shelf::default();
        let keep = || shelf.keep(Kept { text: "x".repeat(MAX_BYTES / 3), budget: 0 }).0;
        let handles = [keep(), keep(), keep()];
        shelf.get(&handles[0]).unwrap();
        keep();
        assert_eq!(handles.map(|handle| shelf.get(&handle).is_ok()), [true, false, true]);
    }
}
