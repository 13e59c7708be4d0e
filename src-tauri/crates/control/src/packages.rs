//! Locking servers' packages, updating them, and going back.
//!
//! A tree gets into a lock only once it is installed and its servers have started from it, so whatever fails leaves
//! them as they were. Running servers are never restarted for it: a new tree is for the next start. Servers that
//! ask for the same packages share a tree, and are one [`Subject`] here.

mod locking;
mod records;
mod status;
mod subject;
mod updating;
mod upkeep;

use serde::Serialize;
use ts_rs::TS;
use usher_catalog::Context;
use usher_catalog::packages::{Lock, lock_path};

pub use self::locking::{Asked, lock, unlock};
pub(crate) use self::locking::{Locking, lock_new};
pub use self::records::Waiting;
pub(crate) use self::records::path as records_path;
pub use self::status::{PackageStatus, Statuses};
pub(crate) use self::subject::revert;
pub use self::updating::{Terms, accept, rollback, update};
pub(crate) use self::upkeep::prune;
pub use self::upkeep::{start_daily_update, update_daily};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(transparent)]
    Install(#[from] usher_downstream::packages::Error),
    #[error("{0} is not started through npx, uvx or the like, so it has no packages to lock")]
    NoPackages(String),
    #[error("{name} is not locked, because {why}")]
    Unlockable { name: String, why: String },
    #[error("{0} is not locked. `usher lock` locks it")]
    NotLocked(String),
    #[error(
        "{0} is locked by its team, so only the team can change that. `usher team` shows its earlier versions"
    )]
    OfTeam(String),
    #[error("{0} has no earlier version to go back to")]
    NoEarlier(String),
    #[error("that update of {0} is no longer waiting. Look at it again")]
    NotWaiting(String),
    #[error("the lock of {0} was changed meanwhile, and was left alone. Try again")]
    Changed(String),
}

/// What became of one server, or of several that share their packages.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "PackageReport")]
pub struct Report {
    /// Of the first of them.
    pub name: String,
    pub outcome: Outcome,
    /// Sentences for the user, which name the servers.
    pub text: String,
    pub waiting: Option<Waiting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "PackageOutcome")]
pub enum Outcome {
    Changed,
    Unchanged,
    /// A newer release is too young.
    HeldBack,
    Waiting,
    Failed,
}

/// What the lock of the catalog that edits go to says of updates.
#[derive(Debug, Clone, Copy, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct UpdateSettings {
    pub minimum_age_days: u16,
    pub is_automatic: bool,
}

pub fn settings(context: &Context) -> Result<UpdateSettings, Error> {
    let lock = Lock::load(&lock_path(&context.catalog_path()))?;
    Ok(UpdateSettings { minimum_age_days: lock.minimum_age_days, is_automatic: lock.automatic_updates })
}

pub fn change_settings(
    context: &Context,
    days: Option<u16>,
    is_automatic: Option<bool>,
) -> Result<(), Error> {
    let path = lock_path(&context.catalog_path());
    Ok(Lock::update(&context.home, &path, "Change how packages are updated", |lock| {
        lock.minimum_age_days = days.unwrap_or(lock.minimum_age_days);
        lock.automatic_updates = is_automatic.unwrap_or(lock.automatic_updates);
    })?)
}

fn days(count: u16) -> String {
    format!("{count} day{}", if count == 1 { "" } else { "s" })
}
