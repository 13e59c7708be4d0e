//! One thing that an agent did.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use crate::{Cause, Detail};

/// The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "EventKind")]
pub enum Kind {
    /// A server's tool was called.
    Call = 0,
    /// `discover_tools` with a query.
    Search = 1,
    /// `discover_tools` for one server or one tool.
    Browse = 2,
    /// `list_capabilities`, or the list that the event's `tool` names.
    List = 3,
    /// A skill was served; the event's `tool` names it.
    Skill = 4,
}

/// The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "EventOutcome")]
pub enum Outcome {
    Ok = 0,
    /// The server answered with an error.
    Error = 1,
    /// The server did not start, timed out or went away.
    Failed = 2,
    /// Usher did not send the call.
    Refused = 3,
    Cancelled = 4,
    /// A search found nothing.
    Empty = 5,
}

macro_rules! stored_as_number {
    ($type:ty: $($variant:ident),+) => {
        impl ToSql for $type {
            fn to_sql(&self, place: Assign<'_>) -> rusqlite::Result<()> {
                (*self as i64).to_sql(place)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                let number = value.as_i64()?;
                [$(Self::$variant),+].into_iter().find(|known| *known as i64 == number).ok_or(FromSqlError::OutOfRange(number))
            }
        }
    };
}
stored_as_number!(Kind: Call, Search, Browse, List, Skill);
stored_as_number!(Outcome: Ok, Error, Failed, Refused, Cancelled, Empty);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    pub kind: Kind,
    pub outcome: Outcome,
    pub ended: SystemTime,
    /// Zero for a call that was never sent.
    pub duration: Duration,
    /// Empty when the event concerns no one server.
    pub server: String,
    pub tool: String,
    pub request_bytes: usize,
    pub response_bytes: usize,
    /// Text of Usher's own that the agent now has in its context. It is counted, and not stored.
    #[serde(skip)]
    pub shown: String,
    /// Whether it is a call that reads more of a result which was kept out of the context.
    pub is_rereading: bool,
    /// Most events have none.
    pub detail: Option<Box<Detail>>,
}

/// A result, or an argument, of which the agent's context got only a part.
#[derive(Debug, Clone)]
pub struct KeptOut {
    pub at: SystemTime,
    pub server: String,
    pub whole_bytes: usize,
    pub shown_bytes: usize,
}

impl Event {
    /// Whether it is a price of finding tools through Usher. Skills would cost as much in a host.
    pub(crate) fn is_discovery(&self) -> bool {
        matches!(self.kind, Kind::Search | Kind::Browse) || (self.kind == Kind::List && self.tool.is_empty())
    }

    pub(crate) fn is_misaddressed(&self) -> bool {
        let problem = self.detail.as_ref().and_then(|detail| detail.problem.as_ref());
        problem.is_some_and(|it| {
            matches!(it.cause, Cause::UnknownServer | Cause::UnknownTool | Cause::Misaddressed)
        })
    }

    /// An event that went well and concerns no server.
    pub fn new(kind: Kind, ended: SystemTime, duration: Duration) -> Self {
        Self {
            kind,
            outcome: Outcome::Ok,
            ended,
            duration,
            server: String::new(),
            tool: String::new(),
            request_bytes: 0,
            response_bytes: 0,
            shown: String::new(),
            is_rereading: false,
            detail: None,
        }
    }
}

pub(crate) fn unix_millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}
