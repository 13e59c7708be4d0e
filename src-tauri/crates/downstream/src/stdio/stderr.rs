//! The end of what a server wrote to stderr. It is always read, or the server would block on it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use usher_secrets::Redactor;

/// How much is kept. Secrets are removed from all of it before the end is cut off to be shown, so that
/// a cut cannot leave half of one.
const KEPT: usize = 32 << 10;
const SHOWN: usize = 2000;
/// At most this much of a server's output goes to the log in each window.
const LOG_ALLOWANCE: usize = 64 << 10;
const LOG_WINDOW: Duration = Duration::from_secs(10);

pub(crate) struct Stderr {
    server: String,
    redactor: Redactor,
    state: Mutex<State>,
}

struct State {
    tail: VecDeque<u8>,
    /// Positions count from the first byte that the server wrote.
    end: u64,
    logged_to: u64,
    window_start: Instant,
    logged_in_window: usize,
}

impl State {
    fn between(&self, from: u64, to: u64) -> String {
        let position = |at: u64| self.tail.len().saturating_sub((self.end - at) as usize);
        let bytes: Vec<u8> = self.tail.range(position(from)..position(to)).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Stderr {
    pub fn new(server: &str, redactor: Redactor) -> Self {
        let state = State {
            tail: VecDeque::new(),
            end: 0,
            logged_to: 0,
            window_start: Instant::now(),
            logged_in_window: 0,
        };
        Self { server: server.to_owned(), redactor, state: Mutex::new(state) }
    }

    pub async fn drain(self: std::sync::Arc<Self>, mut pipe: ChildStderr) {
        let mut chunk = vec![0; 8 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            self.record(&chunk[..length]);
        }
    }

    pub fn record(&self, bytes: &[u8]) {
        let mut state = self.state.lock();
        state.tail.extend(&bytes[bytes.len().saturating_sub(KEPT)..]);
        let excess = state.tail.len().saturating_sub(KEPT);
        state.tail.drain(..excess);
        state.end += bytes.len() as u64;
        if let Some(last) = memchr::memrchr(b'\n', bytes) {
            let line_end = state.end - (bytes.len() - last - 1) as u64;
            self.log(&mut state, line_end);
        }
    }

    /// Logs whole lines only, since a secret may span two reads.
    fn log(&self, state: &mut State, to: u64) {
        let from = std::mem::replace(&mut state.logged_to, to);
        if state.window_start.elapsed() > LOG_WINDOW {
            (state.window_start, state.logged_in_window) = (Instant::now(), 0);
        }
        if state.logged_in_window < LOG_ALLOWANCE && state.end - from <= KEPT as u64 {
            state.logged_in_window += (to - from) as usize;
            let lines = state.between(from, to);
            tracing::info!(server = self.server, "stderr: {}", self.redactor.redact(&lines).trim_end());
        }
    }

    pub fn mark(&self) -> u64 {
        self.state.lock().end
    }

    pub fn since(&self, mark: u64) -> String {
        let state = self.state.lock();
        let text = state.between(mark, state.end);
        let text = self.redactor.redact(&text);
        let text = text.trim();
        match text.ceil_char_boundary(text.len().saturating_sub(SHOWN)) {
            0 => text.to_owned(),
            cut => format!("…{}", &text[cut..]),
        }
    }
}
