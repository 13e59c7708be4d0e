//! What the ledger says: what Usher saved and cost, the log, and what to do next. Each call reads the file, and blocks.

mod log;
mod sleep;
pub mod suggestions;

use std::collections::HashMap;
use std::time::SystemTime;

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::Catalog;
use usher_home::Home;
pub use usher_ledger::Error;
use usher_ledger::Ledger;
use usher_ledger::report::Range;
pub use usher_ledger::report::{Filter, Savings, Summary};

pub use self::log::{Advice, LogEntry, forget_texts, log};
pub use self::sleep::Sleep;

/// A smaller saving is real, but nobody would notice it.
const NOTABLE_TOKENS: i64 = 500;
const NOTABLE_SHARE: f64 = 0.1;
const NOTABLE_BYTES: i64 = 50 << 20;
const NOTABLE_START_MS: u64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Benefit {
    Tokens,
    Memory,
    StartUp,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    #[serde(flatten)]
    pub summary: Summary,
    /// `None` until a session and its servers have been measured.
    pub sleep: Option<Sleep>,
    /// What has helped this user most, if anything has notably.
    pub benefit: Option<Benefit>,
}

/// Savings and use over the last `days` days, today included.
pub fn report(app: &App, now: SystemTime, days: u32) -> Result<Usage, Error> {
    let catalog = Catalog::load(&app.context);
    let summary = open(&app.context.home, &catalog)?.summary(Range { now, days })?;
    let sleep = Sleep::of(app, &catalog, &summary);
    Ok(Usage { benefit: benefit(&summary.total, sleep.as_ref()), summary, sleep })
}

pub fn total(home: &Home, now: SystemTime, days: u32) -> Result<Savings, Error> {
    Ok(Ledger::open(&home.ledger())?.summary(Range { now, days })?.total)
}

fn benefit(total: &Savings, sleep: Option<&Sleep>) -> Option<Benefit> {
    let share = total.freed as f64 / (total.baseline + total.kept_out).max(1) as f64;
    if total.freed_per_request >= NOTABLE_TOKENS && share >= NOTABLE_SHARE {
        return Some(Benefit::Tokens);
    }
    let sleep = sleep?;
    if sleep.freed_bytes >= NOTABLE_BYTES {
        return Some(Benefit::Memory);
    }
    sleep.slowest.as_ref().filter(|slowest| slowest.start_ms >= NOTABLE_START_MS).map(|_| Benefit::StartUp)
}

/// The ledger, in which a renamed server has its past.
pub(crate) fn open(home: &Home, catalog: &Catalog) -> Result<Ledger, Error> {
    let (in_force, mut renamed) = (catalog.in_force(), HashMap::new());
    for (origin, definition) in &in_force {
        let name = &definition.server.name;
        let former = catalog.trust.named(origin, name).into_iter().flat_map(|record| &record.former_names);
        renamed.extend(former.map(|former| (former.clone(), name.clone())));
    }
    // Another server may have taken a former name.
    for (_, definition) in &in_force {
        renamed.remove(&definition.server.name.to_lowercase());
    }
    Ok(Ledger::open(&home.ledger())?.following(renamed))
}
