//! One session of a host, put together from the relays that the host runs for it.
//!
//! A host launches all its entries at once, so the relays that it starts within a minute, one for each entry, are
//! one session. Each writes its [`Part`]. A server that several of them know of is counted once, and the whole
//! session is counted on each day on which any of them is used.

use std::collections::BTreeMap;

use rusqlite::{Transaction, params};
use serde::{Deserialize, Serialize};

use crate::batch::{Change, SessionKey};

/// Both in milliseconds.
const LAUNCH_SPAN: i64 = 60_000;
const KEPT: i64 = 14 * 24 * 3_600_000;

/// What one relay knows of its session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    /// The server whose own entry the relay is. Empty for a host's shared entry.
    pub entry: String,
    pub defers: bool,
    /// The tokens of Usher's own tools.
    pub resting: i64,
    pub relay_bytes: i64,
    pub servers: BTreeMap<String, Share>,
}

/// One server in a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Share {
    /// Its tokens in each request, without Usher and with it.
    pub baseline: i64,
    pub cost: i64,
    /// Whether the host runs a relay for it alone.
    pub has_entry: bool,
    /// Whether it has been started.
    pub is_awake: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Session {
    /// Those on which it is counted, the latest last.
    days: Vec<String>,
    /// By entry, with the relay's id.
    parts: BTreeMap<String, (i64, Part)>,
    /// The servers that the latest day counts, though no relay has them any more.
    gone: BTreeMap<String, Share>,
}

/// What to add to the totals, by day and server.
pub(crate) type Changes = BTreeMap<(String, String), Change>;

impl Session {
    fn servers(&self) -> BTreeMap<&str, Share> {
        let mut servers = BTreeMap::<_, Share>::new();
        // The shared entry comes first, and its figures hold, since it alone knows how many tools the host has.
        for (name, share) in self.parts.values().flat_map(|(_, part)| &part.servers).chain(&self.gone) {
            servers.entry(name.as_str()).or_insert_with(|| share.clone()).is_awake |= share.is_awake;
        }
        servers
    }

    /// Adds the whole session to these days, or with a `sign` of -1 takes it out.
    fn count(&self, days: &[String], sign: i64, changes: &mut Changes) {
        let (servers, parts) = (self.servers(), || self.parts.values().map(|(_, part)| part));
        // An entry that has yet to write is taken to be as large as those that have.
        let silent =
            servers.iter().filter(|(name, share)| share.has_entry && !self.parts.contains_key(**name));
        let relays = (self.parts.len() + silent.count()) as i64;
        let bytes = parts().map(|part| part.relay_bytes).sum::<i64>() / self.parts.len().max(1) as i64;
        for day in days {
            let own = changes.entry((day.clone(), String::new())).or_default();
            own.sessions += sign;
            own.measured += sign;
            own.deferring += sign * i64::from(parts().next().is_some_and(|part| part.defers));
            own.resting += sign * parts().map(|part| part.resting).sum::<i64>();
            own.relay_bytes += sign * relays * bytes;
            for (name, share) in &servers {
                let change = changes.entry((day.clone(), (*name).to_owned())).or_default();
                change.sessions += sign;
                change.baseline += sign * share.baseline;
                change.resting += sign * share.cost;
                change.asleep += sign * i64::from(!share.is_awake);
            }
        }
    }

    /// Takes a relay's part, and corrects these days for it.
    fn correct(&mut self, days: &[String], relay: i64, part: Part, changes: &mut Changes) {
        self.count(days, -1, changes);
        if let Some((_, before)) = self.parts.remove(&part.entry) {
            self.gone.extend(before.servers.into_iter().filter(|(name, _)| !part.servers.contains_key(name)));
        }
        self.parts.insert(part.entry.clone(), (relay, part));
        self.count(days, 1, changes);
    }

    fn count_on(&mut self, day: &str, changes: &mut Changes) {
        if !self.days.iter().any(|known| known == day) {
            self.gone.clear();
            self.days.push(day.to_owned());
            self.count(&[day.to_owned()], 1, changes);
        }
    }
}

impl Part {
    /// Puts it into its session, which began on `first_day` and has now been used on `used_days`.
    pub fn write(
        &self,
        transaction: &Transaction,
        key: &SessionKey,
        first_day: &str,
        used_days: &[String],
        changes: &mut Changes,
    ) -> rusqlite::Result<()> {
        let (id, mut session) = self.find(transaction, key)?;
        if !session.parts.contains_key(&self.entry) {
            // It has been there from the start, and asleep, or it would have written before.
            let mut at_start = self.clone();
            at_start.servers.values_mut().for_each(|share| share.is_awake = false);
            session.correct(&session.days.clone(), key.id, at_start, changes);
        }
        if session.days.is_empty() {
            session.count_on(first_day, changes);
            transaction.execute(
                "DELETE FROM sessions WHERE last_day < date(? / 1000, 'unixepoch')",
                [key.started - KEPT],
            )?;
        }
        used_days.iter().for_each(|day| session.count_on(day, changes));
        let latest = Vec::from_iter(session.days.last().cloned());
        session.correct(&latest, key.id, self.clone(), changes);

        let state = serde_json::to_string(&session).unwrap_or_default();
        let sql = "INSERT INTO sessions VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET last_day = excluded.last_day, state = excluded.state";
        transaction.execute(sql, params![id, key.host, key.started, latest.concat(), state]).map(drop)
    }

    /// The session that has this relay; or else the nearest that lacks its entry; or else a new one.
    fn find(&self, transaction: &Transaction, key: &SessionKey) -> rusqlite::Result<(i64, Session)> {
        let sql = "SELECT id, state FROM sessions WHERE started BETWEEN ?1 - ?2 AND ?1 + ?2 AND host = ?3
            ORDER BY abs(started - ?1)";
        let mut select = transaction.prepare(sql)?;
        let mut rows = select.query(params![key.started, LAUNCH_SPAN, key.host])?;
        let mut nearest = None;
        while let Some(row) = rows.next()? {
            let Ok(session) = serde_json::from_str::<Session>(row.get_ref(1)?.as_str()?) else { continue };
            match session.parts.get(&self.entry) {
                Some((relay, _)) if *relay == key.id => return Ok((row.get(0)?, session)),
                None if nearest.is_none() => nearest = Some((row.get(0)?, session)),
                _ => {}
            }
        }
        Ok(nearest.unwrap_or((key.id, Session::default())))
    }
}
