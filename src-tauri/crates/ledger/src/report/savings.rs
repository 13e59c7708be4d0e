//! Totals by day, host and server.

use std::collections::BTreeMap;

use rusqlite::Row;
use serde::Serialize;
use usher_catalog::placement::{REQUEST_TOKENS, REQUESTS_IN_A_TASK};

use super::{Ledger, Range};
use crate::Error;
use crate::latency::Latencies;

/// Tokens summed over sessions. Divided by `sessions`, each is what one request carries at the end
/// of an average session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct Savings {
    /// One that is used on several days counts on each.
    pub sessions: i64,
    /// The sessions whose host would have deferred tools by itself, and is compared with that.
    pub deferring_sessions: i64,
    /// What the hosts would have carried for the servers' tools without Usher.
    pub baseline: i64,
    /// The parts of results that never reached the agent, less what it read of them later.
    pub kept_out: i64,
    /// Usher's own tools and instructions, and the servers that the hosts still list.
    pub resting: i64,
    /// Usher's answers to the agent.
    pub discovery: i64,
    /// The requests that the hosts would not have made without Usher.
    pub extra_turns: i64,
    /// An estimate of their tokens, spread over the session's other requests.
    pub turn_cost: i64,
    /// `baseline + keptOut - resting - discovery - turnCost`; negative where Usher costs more.
    pub freed: i64,
    /// `freed / sessions`.
    pub freed_per_request: i64,
    pub searches: i64,
    /// Without those that were refused.
    pub calls: i64,
    /// Calls that a server answered with an error, or did not answer.
    pub errors: i64,
    /// Calls that Usher did not send. They are counted for no server.
    pub refused: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
pub struct Group {
    /// A day as `YYYY-MM-DD`, or a host. Months over 90 days old are under their first day.
    pub name: String,
    #[serde(flatten)]
    pub savings: Savings,
}

/// A server's part. Usher's resting cost belongs to no server, so the parts exceed the total by it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct ServerUse {
    pub name: String,
    pub tools: i64,
    /// Its definitions and instructions, fully loaded, when last seen.
    pub tokens: i64,
    #[serde(flatten)]
    pub savings: Savings,
    /// The sessions that had it and never started it.
    pub asleep: i64,
    /// From 0 to 1; `None` without calls.
    pub error_rate: Option<f64>,
    pub median_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub last_call: Option<i64>,
}

/// One server in one host.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HostUse {
    pub savings: Savings,
    /// On how many days the host had it.
    pub days: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The first day covered.
    pub since: String,
    pub total: Savings,
    /// Oldest first, without the days on which nothing happened.
    pub days: Vec<Group>,
    pub hosts: Vec<Group>,
    /// Most tokens first.
    pub servers: Vec<ServerUse>,
    /// Offered in the range, and not called in it.
    pub never_used: Vec<String>,
    /// By host and server.
    #[serde(skip)]
    pub in_hosts: BTreeMap<String, BTreeMap<String, HostUse>>,
    /// The sessions of which it is known what they started, and the memory of all their relays.
    #[serde(skip)]
    pub measured_sessions: i64,
    #[serde(skip)]
    pub relay_bytes: i64,
}

/// One host's day, while its rows are read.
#[derive(Default)]
struct HostDay {
    day: String,
    host: String,
    savings: Savings,
    detours: i64,
    /// Each server that was called behind a route, and in how many sessions.
    uses: Vec<(String, i64)>,
}

#[derive(Default)]
struct Sums {
    summary: Summary,
    days: BTreeMap<String, Savings>,
    hosts: BTreeMap<String, Savings>,
    servers: BTreeMap<String, (ServerUse, Latencies)>,
    current: HostDay,
}

impl Savings {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            sessions: row.get(3)?,
            deferring_sessions: row.get(4)?,
            baseline: row.get(5)?,
            resting: row.get(6)?,
            discovery: row.get(7)?,
            searches: row.get(8)?,
            calls: row.get(9)?,
            errors: row.get(10)?,
            kept_out: effect(row, 16)?,
            refused: effect(row, 19)?,
            ..Self::default()
        })
    }

    fn add(&mut self, other: &Self) {
        self.sessions += other.sessions;
        self.deferring_sessions += other.deferring_sessions;
        self.baseline += other.baseline;
        self.kept_out += other.kept_out;
        self.resting += other.resting;
        self.discovery += other.discovery;
        self.extra_turns += other.extra_turns;
        self.turn_cost += other.turn_cost;
        self.searches += other.searches;
        self.calls += other.calls;
        self.errors += other.errors;
        self.refused += other.refused;
        self.freed = self.baseline + self.kept_out - self.resting - self.discovery - self.turn_cost;
        self.freed_per_request = self.per_request(self.freed);
    }

    pub fn per_request(&self, tokens: i64) -> i64 {
        tokens.checked_div(self.sessions).unwrap_or(0)
    }
}

/// A day may have no row in `effects`.
fn effect(row: &Row, column: usize) -> rusqlite::Result<i64> {
    row.get::<_, Option<i64>>(column).map(Option::unwrap_or_default)
}

/// The value of a key, which is copied only if it is new.
fn at<'a, T: Default>(map: &'a mut BTreeMap<String, T>, key: &str) -> &'a mut T {
    if !map.contains_key(key) {
        map.insert(key.to_owned(), T::default());
    }
    map.get_mut(key).expect("it has just been put there")
}

/// What `turns` more requests add to each of the others, summed over `sessions`, as `resting` is. A session is taken
/// to be one task long, unless its calls show it to be longer.
pub fn turn_cost(turns: i64, resting: i64, sessions: i64, calls: i64) -> i64 {
    let requests = (REQUESTS_IN_A_TASK as i64 * sessions).max(calls + sessions);
    turns * (REQUEST_TOKENS as i64 * sessions + resting) / requests.max(1)
}

impl HostDay {
    /// Its extra turns, and their cost.
    fn turns(&self) -> Savings {
        let Savings { sessions, deferring_sessions, searches, calls, resting, .. } = self.savings;
        if sessions <= 0 {
            return Savings::default();
        }
        // A host with a search of its own would have made one for each server that it went on to call.
        let own_searches = self.all_uses() * deferring_sessions / sessions;
        let extra_turns = (searches + self.detours - own_searches).max(0);
        Savings {
            extra_turns,
            turn_cost: turn_cost(extra_turns, resting, sessions, calls),
            ..Savings::default()
        }
    }

    fn all_uses(&self) -> i64 {
        self.uses.iter().map(|(_, uses)| uses).sum()
    }
}

impl Sums {
    fn take(&mut self, row: &Row, server: &str) -> rusqlite::Result<()> {
        let (day, host) = (row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?);
        if (day, host) != (&self.current.day, &self.current.host) {
            self.end_host_day();
            (self.current.day, self.current.host) = (day.to_owned(), host.to_owned());
        }
        let mut part = Savings::read(row)?;
        if server.is_empty() {
            self.summary.measured_sessions += effect(row, 13)?;
            self.summary.relay_bytes += effect(row, 15)?;
            self.current.detours += effect(row, 17)?;
        } else {
            let (usage, latencies) = at(&mut self.servers, server);
            usage.savings.add(&part);
            usage.asleep += effect(row, 14)?;
            usage.last_call = usage.last_call.max(row.get(11)?);
            latencies.add_stored(row.get_ref(12)?.as_blob()?);
            let in_host = at(at(&mut self.summary.in_hosts, host), server);
            in_host.savings.add(&part);
            in_host.days += i64::from(part.sessions > 0);
            if let uses @ 1.. = effect(row, 18)? {
                self.current.uses.push((server.to_owned(), uses));
            }
            // Only Usher's own row counts each session once.
            part.sessions = 0;
        }
        self.current.savings.add(&part);
        Ok(())
    }

    /// The extra turns are shared among the servers that were called behind a route.
    fn end_host_day(&mut self) {
        let mut ended = std::mem::take(&mut self.current);
        if ended.day.is_empty() {
            return;
        }
        let (turns, all_uses) = (ended.turns(), ended.all_uses());
        for (server, uses) in &ended.uses {
            let share = Savings { turn_cost: turns.turn_cost * uses / all_uses, ..Savings::default() };
            at(&mut self.servers, server).0.savings.add(&share);
            at(at(&mut self.summary.in_hosts, &ended.host), server).savings.add(&share);
        }
        ended.savings.add(&turns);
        self.summary.total.add(&ended.savings);
        self.days.entry(ended.day).or_default().add(&ended.savings);
        self.hosts.entry(ended.host).or_default().add(&ended.savings);
    }
}

impl Ledger {
    /// Everything that the range adds up to, from one pass over the daily totals.
    pub fn summary(&self, range: Range) -> Result<Summary, Error> {
        let since = self.first_day(range)?;
        let mut sums = Sums::default();
        let sql =
            "SELECT day, host, server, sessions, deferring, baseline, resting, discovery, searches, calls,
                errors, nullif(last_call, 0), latencies,
                measured, asleep, relay_bytes, kept_out, detours, uses, refused
            FROM daily LEFT JOIN effects USING (day, host, server)
            WHERE day BETWEEN ? AND date(? / 1000, 'unixepoch', 'localtime') ORDER BY day, host";
        self.rows(sql, rusqlite::params![since, range.horizon()], |row| {
            sums.take(row, self.name_now(row.get_ref(2)?.as_str()?))
        })?;
        sums.end_host_day();
        let Sums { summary, days, hosts, mut servers, .. } = sums;
        self.rows("SELECT name, tools, tokens FROM servers ORDER BY seen", [], |row| {
            if let Some((usage, _)) = servers.get_mut(self.name_now(row.get_ref(0)?.as_str()?)) {
                (usage.tools, usage.tokens) = (row.get(1)?, row.get(2)?);
            }
            Ok(())
        })?;

        let mut servers: Vec<_> = (servers.into_iter())
            .map(|(name, (usage, latencies))| ServerUse {
                name,
                error_rate: (usage.savings.calls > 0)
                    .then(|| usage.savings.errors as f64 / usage.savings.calls as f64),
                median_ms: latencies.percentile(0.5),
                p95_ms: latencies.percentile(0.95),
                ..usage
            })
            .collect();
        servers.sort_by_key(|server| -server.tokens);
        let unused = servers.iter().filter(|server| server.savings.sessions > 0 && server.savings.calls == 0);
        let never_used = unused.map(|server| server.name.clone()).collect();
        let groups = |map: BTreeMap<String, Savings>| {
            map.into_iter().map(|(name, savings)| Group { name, savings }).collect()
        };
        Ok(Summary { since, days: groups(days), hosts: groups(hosts), servers, never_used, ..summary })
    }
}
