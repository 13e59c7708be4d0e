//! How fast one token's clients may send.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

pub(super) const PER_SECOND: u32 = 1000;
/// How many seconds' worth may come at once.
const BURST: Duration = Duration::from_secs(20);
const COST: Duration = Duration::from_micros(1_000_000 / PER_SECOND as u64);

/// The time by which all that was sent so far would have come at the steady rate.
pub(crate) struct Rate(Mutex<Instant>);

impl Rate {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Instant::now()))
    }

    /// Counts messages, or refuses them all and counts none.
    pub(super) fn admits(&self, messages: usize) -> bool {
        self.admits_at(Instant::now(), messages)
    }

    fn admits_at(&self, now: Instant, messages: usize) -> bool {
        let mut due = self.0.lock();
        let next = due.max(now) + COST * u32::try_from(messages).unwrap_or(u32::MAX);
        let is_admitted = next <= now + BURST;
        if is_admitted {
            *due = next;
        }
        is_admitted
    }

    /// For a stream, which is slowed instead.
    pub(crate) async fn wait(&self) {
        while !self.admits(1) {
            sleep(COST).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_then_the_steady_rate() {
        let rate = Rate::new();
        let start = Instant::now();
        let admitted = |after: u64| {
            (0..100_000).filter(|_| rate.admits_at(start + Duration::from_secs(after), 1)).count()
        };
        assert_eq!([admitted(0), admitted(1), admitted(3), admitted(3600)], [20_000, 1000, 2000, 20_000]);
    }
}
