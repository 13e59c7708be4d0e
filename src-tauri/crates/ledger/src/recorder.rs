//! Takes the ledger off the call path.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::{Condvar, Mutex};

use crate::{Event, Offer, Writer, trace};

/// The writer looks for work this often. Being woken instead would cost each call a system call.
const TICK: Duration = Duration::from_secs(1);
/// How long a write waits for another relay's; after that it is tried on the next tick.
const PATIENCE: Duration = Duration::from_millis(400);
/// More than a tick's worth at the relay's top speed.
const MAX_QUEUED: usize = 200_000;

type MakeOffer = Box<dyn FnOnce() -> Option<Offer> + Send>;

#[derive(Default)]
struct Queue {
    host: String,
    offer: Option<MakeOffer>,
    events: Vec<Event>,
    closing: bool,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
    writes: AtomicU64,
    on_write: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// A session's way into the ledger. Recording never waits for the disk and never fails.
pub struct Recorder(Arc<Shared>);

impl Recorder {
    pub fn start(path: PathBuf, started: SystemTime, trace: Option<trace::Output>) -> Self {
        let shared = Arc::new(Shared::default());
        let for_thread = shared.clone();
        let spawned = thread::Builder::new()
            .name("ledger".into())
            .spawn(move || run(&for_thread, &path, started, trace));
        if let Err(error) = spawned {
            tracing::warn!("this session will not be in the ledger: {error}");
            shared.queue.lock().closed = true;
        }
        Self(shared)
    }

    /// Names the host, by its id or else its client's name. What counts is the name at the first write.
    pub fn set_host(&self, host: &str) {
        host.clone_into(&mut self.0.queue.lock().host);
    }

    /// Says that the host has the tool list, or that the list has changed. `make` runs later, on
    /// the writer's thread, unless a newer one replaces it.
    pub fn offer(&self, make: impl FnOnce() -> Option<Offer> + Send + 'static) {
        self.0.queue.lock().offer = Some(Box::new(make));
    }

    /// How often something new has been written.
    pub fn writes(&self) -> u64 {
        self.0.writes.load(Ordering::Relaxed)
    }

    /// Calls `written`, from the writer's thread, after each such write. Only the first one given counts.
    pub fn on_write(&self, written: impl Fn() + Send + Sync + 'static) {
        let _ = self.0.on_write.set(Box::new(written));
    }

    pub fn record(&self, event: Event) {
        let mut queue = self.0.queue.lock();
        if queue.events.len() < MAX_QUEUED && !queue.closed {
            queue.events.push(event);
        }
    }

    /// Writes what is left, but waits no longer than `limit` for that.
    pub fn close(&self, limit: Duration) {
        let mut queue = self.0.queue.lock();
        queue.closing = true;
        self.0.changed.notify_all();
        self.0.changed.wait_while_for(&mut queue, |queue| !queue.closed, limit);
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.close(Duration::ZERO);
    }
}

fn run(shared: &Shared, path: &Path, started: SystemTime, mut trace: Option<trace::Output>) {
    let mut writer = None;
    let mut failing = false;
    loop {
        let mut queue = shared.queue.lock();
        shared.changed.wait_while_for(&mut queue, |queue| !queue.closing, TICK);
        let (events, closing) = (std::mem::take(&mut queue.events), queue.closing);
        // A session that is never used is written as it ends, so an idle relay pages in neither
        // SQLite nor the tokenizer.
        let is_due = writer.is_some() || closing || !events.is_empty();
        let offer = queue.offer.take_if(|_| is_due);
        let has_news = offer.is_some() || !events.is_empty();
        if has_news {
            let host = if queue.host.is_empty() { "unknown" } else { &queue.host };
            writer.get_or_insert_with(|| Writer::new(path.to_owned(), host, started));
        }
        drop(queue);

        if let Some(writer) = &mut writer {
            if let Some(offer) = offer.and_then(|make| make()) {
                writer.offer(offer);
            }
            for event in events {
                writer.record(event, trace.as_mut());
            }
            trace.take_if(|trace| {
                trace.flush().inspect_err(|error| tracing::warn!("the trace has stopped: {error}")).is_err()
            });
            let outcome = writer.flush(PATIENCE);
            if let (Err(error), false) = (&outcome, failing) {
                tracing::warn!("{error}");
            }
            if outcome.is_ok() && (has_news || failing) {
                shared.writes.fetch_add(1, Ordering::Relaxed);
                shared.on_write.get().inspect(|written| written());
            }
            failing = outcome.is_err();
        }
        if closing {
            shared.queue.lock().closed = true;
            shared.changed.notify_all();
            return;
        }
    }
}
