//! Takes the ledger off the call path. One thread writes for all of a process's sessions.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::{Condvar, Mutex};
use usher_secrets::Redactor;

use crate::{Event, KeptOut, Offer, Writer, trace};

/// The thread looks for work this often. Being woken instead would cost each call a system call.
const TICK: Duration = Duration::from_secs(1);
/// How long a write waits for another relay's; after that it is tried on the next tick.
const PATIENCE: Duration = Duration::from_millis(400);
/// More than a tick's worth at the relay's top speed.
const MAX_QUEUED: usize = 200_000;
/// Of more failures in one tick, the rest keep only their cause and their fix.
const MAX_QUEUED_TEXTS: usize = 200;

type MakeOffer = Box<dyn FnOnce() -> Option<Offer> + Send>;

/// A process's way into the ledger. It has a thread only while a session has something to write, so an idle
/// relay pages in neither SQLite nor the tokenizer.
#[derive(Clone)]
pub struct Recorder(Arc<Desk>);

struct Desk {
    path: PathBuf,
    work: Mutex<Work>,
    has_closing: Condvar,
}

#[derive(Default)]
struct Work {
    /// The sessions that the thread has yet to take on.
    new: Vec<Arc<Shared>>,
    has_closing: bool,
    has_thread: bool,
}

/// A session's way into the ledger. Recording never waits for the disk and never fails.
pub struct SessionRecord {
    recorder: Recorder,
    shared: Arc<Shared>,
}

struct Shared {
    started: SystemTime,
    redactor: Redactor,
    queue: Mutex<Queue>,
    has_closed: Condvar,
    writes: AtomicU64,
    on_write: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

#[derive(Default)]
struct Queue {
    host: String,
    trace: Option<trace::Output>,
    offer: Option<MakeOffer>,
    events: Vec<Event>,
    /// How many of them have a detail.
    details: usize,
    kept_out: Vec<KeptOut>,
    is_taken_on: bool,
    closing: bool,
    closed: bool,
}

impl Recorder {
    pub fn new(path: PathBuf) -> Self {
        Self(Arc::new(Desk { path, work: Mutex::default(), has_closing: Condvar::new() }))
    }

    /// `redactor` has the secrets that must not be stored.
    pub fn open(
        &self,
        started: SystemTime,
        redactor: Redactor,
        trace: Option<trace::Output>,
    ) -> SessionRecord {
        let shared = Shared {
            started,
            redactor,
            queue: Mutex::new(Queue { trace, ..Queue::default() }),
            has_closed: Condvar::new(),
            writes: AtomicU64::new(0),
            on_write: OnceLock::new(),
        };
        SessionRecord { recorder: self.clone(), shared: Arc::new(shared) }
    }
}

impl SessionRecord {
    /// Names the host, by its id or else its client's name. What counts is the name at the first write.
    pub fn set_host(&self, host: &str) {
        host.clone_into(&mut self.shared.queue.lock().host);
    }

    /// Says that the host has the tool list, or that the list has changed. `make` runs later, on the
    /// recorder's thread, unless a newer one replaces it. A session that is never used is written as it ends.
    pub fn offer(&self, make: impl FnOnce() -> Option<Offer> + Send + 'static) {
        self.shared.queue.lock().offer = Some(Box::new(make));
    }

    /// How often something new has been written.
    pub fn writes(&self) -> u64 {
        self.shared.writes.load(Ordering::Relaxed)
    }

    /// Calls `written`, from the recorder's thread, after each such write. Only the first one given counts.
    pub fn on_write(&self, written: impl Fn() + Send + Sync + 'static) {
        let _ = self.shared.on_write.set(Box::new(written));
    }

    /// It is written with the call that it belongs to.
    pub fn push_kept_out(&self, kept: KeptOut) {
        let mut queue = self.shared.queue.lock();
        if queue.kept_out.len() < MAX_QUEUED {
            queue.kept_out.push(kept);
        }
    }

    pub fn push(&self, mut event: Event) {
        let mut queue = self.shared.queue.lock();
        if let Some(detail) = &mut event.detail {
            queue.details += 1;
            if queue.details > MAX_QUEUED_TEXTS {
                detail.drop_texts();
            }
        }
        if queue.events.len() < MAX_QUEUED && !queue.closed {
            queue.events.push(event);
            if !queue.is_taken_on {
                self.hand_over(&mut queue);
            }
        }
    }

    /// Writes what is left, but waits no longer than `limit` for that.
    pub fn close(&self, limit: Duration) {
        let mut queue = self.shared.queue.lock();
        if !queue.closing {
            queue.closing = true;
            self.hand_over(&mut queue);
        }
        self.shared.has_closed.wait_while_for(&mut queue, |queue| !queue.closed, limit);
    }

    fn hand_over(&self, queue: &mut Queue) {
        let desk = &self.recorder.0;
        let mut work = desk.work.lock();
        if !work.has_thread {
            let desk = Arc::clone(desk);
            if let Err(error) = thread::Builder::new().name("ledger".into()).spawn(move || desk.run()) {
                tracing::warn!("this session will not be in the ledger: {error}");
                queue.closed = true;
                return;
            }
            work.has_thread = true;
        }
        if !queue.is_taken_on {
            queue.is_taken_on = true;
            work.new.push(Arc::clone(&self.shared));
        }
        work.has_closing |= queue.closing;
        desk.has_closing.notify_one();
    }
}

impl Drop for SessionRecord {
    fn drop(&mut self) {
        self.close(Duration::ZERO);
    }
}

impl Desk {
    fn run(&self) {
        let mut sessions = Vec::new();
        loop {
            let mut work = self.work.lock();
            if sessions.is_empty() && work.new.is_empty() {
                work.has_thread = false;
                return;
            }
            self.has_closing.wait_while_for(&mut work, |work| !work.has_closing, TICK);
            work.has_closing = false;
            sessions.extend(work.new.drain(..).map(|shared| Writing {
                shared,
                writer: None,
                trace: None,
                failing: false,
            }));
            drop(work);
            sessions.retain_mut(|session| session.write(&self.path));
        }
    }
}

/// What the thread keeps for one session.
struct Writing {
    shared: Arc<Shared>,
    writer: Option<Writer>,
    trace: Option<trace::Output>,
    failing: bool,
}

impl Writing {
    /// Writes what is queued, and says whether the session goes on.
    fn write(&mut self, path: &Path) -> bool {
        let shared = &self.shared;
        let mut queue = shared.queue.lock();
        let (events, offer, closing) = (std::mem::take(&mut queue.events), queue.offer.take(), queue.closing);
        let kept_out = std::mem::take(&mut queue.kept_out);
        queue.details = 0;
        self.trace = queue.trace.take().or(self.trace.take());
        let has_news = offer.is_some() || !events.is_empty();
        if has_news {
            let host = if queue.host.is_empty() { "unknown" } else { &queue.host };
            self.writer.get_or_insert_with(|| {
                Writer::new(path.to_owned(), host, shared.started).redacting(shared.redactor.clone())
            });
        }
        drop(queue);

        if let Some(writer) = &mut self.writer {
            let is_needed = |offer: &Offer| !(offer.is_covered && closing && events.is_empty());
            if let Some(offer) = offer.and_then(|make| make()).filter(is_needed) {
                writer.offer(offer);
            }
            kept_out.into_iter().for_each(|kept| writer.record_kept_out(kept));
            for event in events {
                writer.record(event, self.trace.as_mut());
            }
            if let Some(Err(error)) = self.trace.as_mut().map(trace::Output::flush) {
                tracing::warn!("the trace has stopped: {error}");
                self.trace = None;
            }
            let outcome = writer.flush(PATIENCE);
            if let (Err(error), false) = (&outcome, self.failing) {
                tracing::warn!("{error}");
            }
            if outcome.is_ok() && (has_news || self.failing) {
                shared.writes.fetch_add(1, Ordering::Relaxed);
                if let Some(written) = shared.on_write.get() {
                    written();
                }
            }
            self.failing = outcome.is_err();
            if closing && !matches!(outcome, Err(crate::Error::TooNew { .. })) {
                writer.hand_on();
            }
        }
        if closing {
            shared.queue.lock().closed = true;
            shared.has_closed.notify_all();
        }
        !closing
    }
}
