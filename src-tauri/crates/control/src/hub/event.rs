//! What the hub tells the app unasked.

use serde::Serialize;
use ts_rs::TS;
use usher_link::approval::Question;

use crate::index::Indexed;

#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// What was read about these topics is out of date.
    Changed { topics: Vec<Topic> },
    /// A call has begun to wait for the user.
    Asked { question: Question },
    /// One of the servers under test has finished.
    Tested { server: Indexed },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Topic {
    /// The catalog, the pause switches or a server's tools.
    Catalog,
    /// Sessions, processes and failures.
    Live,
    Ledger,
    /// The calls that wait for the user, and the standing answers.
    Approvals,
}
