//! What a relay could not write before it ended, since another process held the ledger. That one may be suspended
//! for hours, and hosts wait only seconds. So the batch is left in a file for whoever uses the ledger next.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use usher_os::Access;

use crate::batch::{Batch, SessionKey};
use crate::store;

const VERSION: u64 = 1;
/// A ledger that stays out of reach must not fill the disk.
const MAX_FILES: usize = 1000;
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
struct Leftover<S, B> {
    version: u64,
    session: S,
    batch: B,
}

fn folder(ledger: &Path) -> PathBuf {
    ledger.with_extension("waiting")
}

/// The oldest first.
fn files(ledger: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder(ledger)).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.filter(|entry| !usher_os::is_draft(&entry.file_name())).map(|entry| entry.path()).collect();
    files.sort();
    files
}

pub(crate) fn leave(ledger: &Path, session: &SessionKey, batch: &Batch) -> std::io::Result<()> {
    if files(ledger).len() >= MAX_FILES {
        return Err(std::io::Error::other(format!("{MAX_FILES} sessions are waiting for it already")));
    }
    let path = folder(ledger).join(format!("{}-{}.json", session.started, session.id));
    usher_os::replace(
        &path,
        &serde_json::to_vec(&Leftover { version: VERSION, session, batch })?,
        Access::Private,
    )
}

/// Writes them into the ledger, if it is free.
pub(crate) fn take_up(ledger: &Path) {
    for path in files(ledger) {
        let Ok(bytes) = fs::read(&path) else { continue };
        let Ok(Leftover { version: VERSION, session, batch }) =
            serde_json::from_slice::<Leftover<SessionKey, Batch>>(&bytes)
        else {
            // A newer Usher will know what to do with its own.
            let header = serde_json::from_slice::<serde_json::Value>(&bytes).unwrap_or_default();
            if header["version"].as_u64().is_none_or(|version| version <= VERSION) {
                let _ = fs::remove_file(path);
            }
            continue;
        };
        // The mark goes in with the batch, so that two processes, or a crash, cannot count it twice.
        let mark: [u8; 32] = Sha256::digest(&bytes).into();
        let written = store::write(ledger, PATIENCE, |transaction| {
            let is_new = transaction.execute("INSERT OR IGNORE INTO counts VALUES (?, 0)", [mark])? == 1;
            if is_new { batch.write(transaction, &session) } else { Ok(()) }
        });
        if written.is_err() {
            return;
        }
        let _ = fs::remove_file(path);
    }
}
