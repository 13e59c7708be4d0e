//! What a relay has yet to write. It is plain data, and stays small however long the ledger is out of reach.
//! `leftovers` stores it, so a change to its shape needs a new version there.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rusqlite::{OptionalExtension, Transaction, params};
use serde::{Deserialize, Serialize};

use crate::event::{Event, Kind, Outcome, unix_millis};
use crate::latency::Latencies;
use crate::session::{Changes, Part};
use crate::store;

/// Of a larger burst only the latest are kept singly. Totals count them all.
const MAX_EVENTS: usize = 2000;
/// Every time zone's midnight falls on a multiple of this, so one period lies in one local day.
const PERIOD_MILLIS: i64 = 15 * 60 * 1000;

/// What to add to one day's totals for a host and a server. The schema in `store` says what each is.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub sessions: i64,
    pub deferring: i64,
    pub baseline: i64,
    pub resting: i64,
    pub discovery: i64,
    pub measured: i64,
    pub asleep: i64,
    pub relay_bytes: i64,
    pub kept_out: i64,
    pub detours: i64,
    pub uses: i64,
    refused: i64,
    searches: i64,
    calls: i64,
    errors: i64,
    last_call: i64,
    latencies: Latencies,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SessionKey {
    /// Of the relay.
    pub id: i64,
    pub started: i64,
    pub host: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Batch {
    events: VecDeque<(Event, u64)>,
    changes: BTreeMap<i64, BTreeMap<String, Change>>,
    /// The relay's part of its session, if that has changed or a new day may have begun.
    pub part: Option<Part>,
    /// Each server's number of tools and the tokens of their definitions.
    pub servers: BTreeMap<String, (i64, i64)>,
    #[serde(skip)]
    pub counts: BTreeMap<[u8; 32], i64>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.changes.is_empty() && self.part.is_none()
    }

    /// The periods in which something happened.
    pub fn periods(&self) -> BTreeSet<i64> {
        self.changes.keys().copied().collect()
    }

    pub fn change(&mut self, at: i64, server: &str) -> &mut Change {
        self.changes.entry(at - at % PERIOD_MILLIS).or_default().entry(server.to_owned()).or_default()
    }

    pub fn push(&mut self, event: Event, tokens: u64) {
        let at = unix_millis(event.ended);
        match (event.kind, event.outcome) {
            (Kind::Search, _) => self.change(at, "").searches += 1,
            // The agent may have made the name up, so it gets no row.
            (Kind::Call, Outcome::Refused) => self.change(at, "").refused += 1,
            (Kind::Call, outcome) => {
                let change = self.change(at, &event.server);
                change.calls += 1;
                change.errors += i64::from(matches!(outcome, Outcome::Error | Outcome::Failed));
                change.last_call = change.last_call.max(at);
                if !event.duration.is_zero() {
                    change.latencies.add(event.duration);
                }
            }
            _ => _ = self.change(at, ""),
        }
        if self.events.len() == MAX_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back((event, tokens));
    }

    pub fn write(&self, transaction: &Transaction, session: &SessionKey) -> rusqlite::Result<()> {
        self.write_events(transaction, session)?;
        let day_of = |at: i64| -> rusqlite::Result<String> {
            transaction.query_one("SELECT date(? / 1000, 'unixepoch', 'localtime')", [at], |row| row.get(0))
        };
        let mut used_days = Vec::new();
        for (&at, changes) in &self.changes {
            let day = day_of(at)?;
            for (server, change) in changes {
                change.write(transaction, [&day, &session.host, server])?;
            }
            used_days.push(day);
        }
        let mut changes = Changes::new();
        if let Some(part) = &self.part {
            part.write(transaction, session, &day_of(session.started)?, &used_days, &mut changes)?;
        }
        for ((day, server), change) in changes.iter().filter(|(_, change)| **change != Change::default()) {
            change.write(transaction, [day, &session.host, server])?;
        }
        for (name, (tools, tokens)) in &self.servers {
            let mut replace = transaction.prepare_cached("REPLACE INTO servers VALUES (?, ?, ?, ?)")?;
            replace.execute(params![name, tools, tokens, session.started])?;
        }
        for (digest, tokens) in &self.counts {
            transaction
                .prepare_cached("REPLACE INTO counts VALUES (?, ?)")?
                .execute(params![digest, tokens])?;
        }
        if changes.values().any(|change| change.measured > 0) {
            store::roll_up(transaction, session.started)?;
        }
        store::trim(transaction)
    }

    fn write_events(&self, transaction: &Transaction, session: &SessionKey) -> rusqlite::Result<()> {
        let mut insert =
            transaction.prepare("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (event, tokens) in &self.events {
            let id = insert.insert(params![
                unix_millis(event.ended),
                session.id,
                session.host,
                event.kind,
                event.outcome,
                event.server,
                event.tool,
                event.duration.as_micros() as i64,
                event.request_bytes as i64,
                event.response_bytes as i64,
                *tokens as i64,
            ])?;
            let Some(detail) = &event.detail else { continue };
            if let Some(problem) =
                detail.problem.as_ref().and_then(|problem| serde_json::to_string(problem).ok())
            {
                transaction
                    .prepare_cached("REPLACE INTO problems VALUES (NULL, ?, ?)")?
                    .execute(params![id, problem])?;
            }
            if let Some(arguments) = &detail.arguments {
                transaction
                    .prepare_cached("REPLACE INTO arguments VALUES (NULL, ?, ?)")?
                    .execute(params![id, arguments])?;
            }
        }
        Ok(())
    }
}

impl Change {
    fn write(&self, transaction: &Transaction, key: [&str; 3]) -> rusqlite::Result<()> {
        let mut select = transaction
            .prepare_cached("SELECT latencies FROM daily WHERE (day, host, server) = (?, ?, ?)")?;
        let mut latencies = self.latencies.clone();
        latencies.add_stored(
            &select.query_one(key, |row| row.get::<_, Vec<u8>>(0)).optional()?.unwrap_or_default(),
        );
        let sql = format!(
            "INSERT INTO daily VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) {}",
            store::ADD_TO_DAILY
        );
        transaction.prepare_cached(&sql)?.execute(params![
            key[0],
            key[1],
            key[2],
            self.sessions,
            self.deferring,
            self.baseline,
            self.resting,
            self.discovery,
            self.searches,
            self.calls,
            self.errors,
            self.last_call,
            latencies.to_bytes(),
        ])?;
        let Self { measured, asleep, relay_bytes, kept_out, detours, uses, refused, .. } = *self;
        if [measured, asleep, relay_bytes, kept_out, detours, uses, refused] != [0; 7] {
            let sql = format!(
                "INSERT INTO effects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) {}",
                store::ADD_TO_EFFECTS
            );
            let [day, host, server] = key;
            let row =
                params![day, host, server, measured, asleep, relay_bytes, kept_out, detours, uses, refused];
            transaction.prepare_cached(&sql)?.execute(row)?;
        }
        Ok(())
    }
}
