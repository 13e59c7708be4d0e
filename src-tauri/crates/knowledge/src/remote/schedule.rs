//! When something remote is next checked. The record is a file, which all processes share.

use std::fs::{self, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use usher_application::App;
use usher_home::files;

use super::Error;

const VERSION: u64 = 1;
const USUAL_SECONDS: u64 = 300;
const LONGEST_SECONDS: u64 = 30 * 24 * 3600;
/// Most failures are a laptop without its network, so the first retry comes soon.
const FIRST_RETRY_SECONDS: u64 = 30;
const LONGEST_RETRY_SECONDS: u64 = 15 * 60;
/// Keeps a team's machines from asking all at once.
const SPREAD: f64 = 0.1;
const LOCK_POLL: Duration = Duration::from_millis(50);
const LOCK_PATIENCE: Duration = Duration::from_secs(60);
/// Timers stand still while a machine sleeps, so the record is looked at again at least this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Due,
    Now,
}

pub struct Checked {
    /// Why the last attempt failed.
    pub error: Option<String>,
    pub(super) wait: Duration,
}

/// `T` is what a fetch needs to know of the last good one.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record<T> {
    version: u64,
    /// In seconds since 1970.
    tried_at: f64,
    pub succeeded_at: Option<u64>,
    failures: u32,
    /// How much of the spread this wait gets, from -1 to 1.
    #[serde(rename = "luck")]
    jitter: f64,
    pub error: Option<String>,
    pub last: T,
}

pub(super) fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

impl<T: Default + DeserializeOwned> Record<T> {
    /// One that cannot be read only costs a fetch.
    pub fn load(path: &Path) -> Self {
        let read =
            fs::read(path).ok().and_then(|bytes| usher_home::stored::parse::<Self>(&bytes, VERSION).ok());
        read.filter(|record| record.version == VERSION).unwrap_or_default()
    }

    fn wait(&self, poll_seconds: Option<u64>, now: Duration) -> Duration {
        let usual = poll_seconds.filter(|seconds| *seconds > 0).unwrap_or(USUAL_SECONDS).min(LONGEST_SECONDS);
        let interval = match self.failures {
            0 => usual,
            failures => (usual.min(FIRST_RETRY_SECONDS) << (failures - 1).min(16)).min(LONGEST_RETRY_SECONDS),
        };
        let elapsed = now.as_secs_f64() - self.tried_at;
        // A clock that was set back must not put the next check off.
        let left =
            if elapsed < -1.0 { 0.0 } else { interval as f64 * (1.0 + SPREAD * self.jitter) - elapsed };
        Duration::try_from_secs_f64(left).unwrap_or_default()
    }
}

/// Runs `fetch` if it is time to, while no other process does, and records how it went.
pub(super) async fn check<T, F>(
    app: &App,
    path: &Path,
    poll_seconds: Option<u64>,
    when: When,
    fetch: impl FnOnce(T) -> F,
) -> Checked
where
    T: Default + Clone + Serialize + DeserializeOwned,
    F: Future<Output = Result<T, Error>>,
{
    let lock = files::lock_file(&app.context.home, &path.to_string_lossy());
    let began = Instant::now();
    while let Ok(Err(TryLockError::WouldBlock)) = lock.as_ref().map(|file| file.try_lock()) {
        if began.elapsed() > LOCK_PATIENCE {
            let error = "another Usher process has been fetching it for a minute, and may be suspended. Try again later.";
            return Checked { error: Some(error.to_owned()), wait: LONGEST_SLEEP };
        }
        tokio::time::sleep(LOCK_POLL).await;
    }
    let mut record = Record::<T>::load(path);
    if when == When::Now || record.wait(poll_seconds, now()).is_zero() {
        match fetch(record.last.clone()).await {
            Ok(last) => record = Record { last, succeeded_at: Some(now().as_secs()), ..Record::default() },
            Err(error) => {
                record.failures = record.failures.saturating_add(1);
                record.error = Some(app.redactor.redact(&error.to_string()).into_owned());
            }
        }
        (record.version, record.tried_at, record.jitter) =
            (VERSION, now().as_secs_f64(), fastrand::f64() * 2.0 - 1.0);
        let (path, bytes) = (path.to_owned(), serde_json::to_vec(&record).unwrap_or_default());
        if let Err(error) = usher_downstream::blocking(move || files::write_atomic(&path, &bytes)).await {
            record.error.get_or_insert(error.to_string());
        }
    }
    Checked { wait: record.wait(poll_seconds, now()).min(LONGEST_SLEEP), error: record.error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_back_off_and_jitter_spreads_the_rest() {
        let wait = |failures, jitter, now| {
            let record = Record::<()> { failures, jitter, tried_at: 1000.0, ..Record::default() };
            record.wait(None, Duration::from_secs(now)).as_secs_f64().round() as u64
        };
        assert_eq!([wait(0, -1.0, 1000), wait(0, 1.0, 1000), wait(0, 0.0, 1100)], [270, 330, 200]);
        assert_eq!([1, 2, 3, 99].map(|failures| wait(failures, 0.0, 1000)), [30, 60, 120, 900]);
        assert_eq!([wait(0, 0.0, 2000), wait(0, 0.0, 10)], [0, 0]);
    }
}
