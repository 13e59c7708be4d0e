//! Time limits that count only the time for which this process runs.
//!
//! A plain timer also runs while the relay is suspended, and on Windows while the machine sleeps. It would then
//! fire before the answer that waits in the pipe has been read.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout};

/// The most that one suspension counts for.
const STEP: Duration = Duration::from_secs(1);
/// Lets the readers run once the time is up, in case it ran out during a suspension.
const LAST_LOOK: Duration = Duration::from_millis(100);

/// `None` if the work took longer than `patience`.
pub(crate) async fn within<T>(patience: Duration, work: impl Future<Output = T>) -> Option<T> {
    let began = Instant::now();
    while_heard(patience, work, move || began).await
}

/// `None` once `patience` has passed with no sign of life.
pub(crate) async fn while_heard<T>(
    patience: Duration,
    work: impl Future<Output = T>,
    last_heard: impl Fn() -> Instant,
) -> Option<T> {
    let (mut work, mut quiet) = (pin!(work), Duration::ZERO);
    while quiet <= patience {
        let step = if quiet < patience { (patience - quiet).min(STEP) } else { LAST_LOOK };
        let began = Instant::now();
        if let Ok(done) = timeout(step, &mut work).await {
            return Some(done);
        }
        let heard = last_heard();
        quiet = if heard > began { heard.elapsed().min(step) } else { quiet + step };
    }
    None
}
