use std::sync::Arc;

use parking_lot::Mutex;

/// A value derived from the catalog and the manifests, built when first needed and kept until they change.
pub(crate) struct Memo<T>(Mutex<Option<(u64, Arc<T>)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Memo<T> {
    /// `build` gets the value that it replaces.
    pub fn get(&self, generation: u64, build: impl FnOnce(Option<&T>) -> T) -> Arc<T> {
        let mut slot = self.0.lock();
        match &*slot {
            Some((built_for, value)) if *built_for == generation => Arc::clone(value),
            stale => {
                let value = Arc::new(build(stale.as_ref().map(|(_, value)| &**value)));
                *slot = Some((generation, Arc::clone(&value)));
                value
            }
        }
    }
}
