//! Single records, newest first.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Ledger, Range};
use crate::{Error, Kind, Outcome, Problem};

const DEFAULT_LIMIT: u32 = 100;

#[derive(Debug, Clone, Default, Deserialize, ts_rs::TS)]
#[serde(default, rename_all = "camelCase")]
#[ts(rename = "ActivityFilter")]
pub struct Filter {
    pub host: Option<String>,
    pub server: Option<String>,
    pub kind: Option<Kind>,
    /// Only errors, failures and refusals.
    pub problems: bool,
    /// Only records that ended at this time or later.
    pub since: Option<i64>,
    /// Only records with a lower id: the next page.
    pub before: Option<i64>,
    /// Only records with a higher id: what is new.
    pub after: Option<i64>,
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub id: i64,
    pub ended: i64,
    pub session: i64,
    /// The host's id or its client's name; or `token:` and the name of the token that called.
    pub host: String,
    pub kind: Kind,
    pub outcome: Outcome,
    pub server: Option<String>,
    pub tool: Option<String>,
    pub duration_ms: f64,
    pub request_bytes: i64,
    pub response_bytes: i64,
    /// Of Usher's own text in the answer.
    pub tokens: i64,
    /// Absent also from the records of the first release, and from all but the latest 10,000 failures.
    pub problem: Option<Problem>,
    /// JSON, which may be cut short. Only a server with `recordArguments` has any.
    pub arguments: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SkillUse {
    pub name: String,
    pub uses: i64,
    pub last_use: i64,
}

impl Ledger {
    /// In the order of writing, which across relays is within a second of the order in time.
    pub fn activity(&self, filter: &Filter) -> Result<Vec<Activity>, Error> {
        let sql = "SELECT events.id, at, session, host, kind, outcome, nullif(server, ''), nullif(tool, ''),
                micros / 1000.0, request_bytes, response_bytes, tokens, problem, arguments
            FROM events LEFT JOIN problems ON problems.event = events.id
                LEFT JOIN arguments ON arguments.event = events.id
            WHERE events.id < ?1 AND events.id > ?2 AND at >= ?11 AND (?3 IS NULL OR host = ?3 COLLATE NOCASE)
                AND (?4 IS NULL OR server COLLATE NOCASE IN (SELECT value FROM json_each(?4)))
                AND (?5 IS NULL OR kind = ?5)
                AND (NOT ?6 OR outcome IN (?7, ?8, ?9))
            ORDER BY events.id DESC LIMIT ?10";
        let names = filter.server.as_deref().map(|name| {
            let name = self.name_now(name);
            let former = self.renamed.iter().filter(|(_, now)| usher_catalog::same_name(now, name));
            serde_json::Value::from_iter(former.map(|(former, _)| former.as_str()).chain([name])).to_string()
        });
        let params = params![
            filter.before.unwrap_or(i64::MAX),
            filter.after.unwrap_or(0),
            filter.host,
            names,
            filter.kind,
            filter.problems,
            Outcome::Error,
            Outcome::Failed,
            Outcome::Refused,
            filter.limit.unwrap_or(DEFAULT_LIMIT),
            filter.since.unwrap_or(i64::MIN),
        ];
        self.rows(sql, params, |row| {
            Ok(Activity {
                id: row.get(0)?,
                ended: row.get(1)?,
                session: row.get(2)?,
                host: row.get(3)?,
                kind: row.get(4)?,
                outcome: row.get(5)?,
                server: row.get_ref(6)?.as_str_or_null()?.map(|name| self.name_now(name).to_owned()),
                tool: row.get(7)?,
                duration_ms: row.get(8)?,
                request_bytes: row.get(9)?,
                response_bytes: row.get(10)?,
                tokens: row.get(11)?,
                problem: row.get_ref(12)?.as_str_or_null()?.and_then(|text| serde_json::from_str(text).ok()),
                arguments: row.get(13)?,
            })
        })
    }

    /// How often each skill was served, among the single records still kept. Most used first.
    pub fn skill_use(&self, range: Range) -> Result<Vec<SkillUse>, Error> {
        let sql = "SELECT tool, count(*) AS uses, max(at) FROM events
            WHERE kind = ? AND outcome = ? AND at BETWEEN 1000 * unixepoch(?, 'utc') AND ?
            GROUP BY tool ORDER BY uses DESC, tool";
        self.rows(sql, params![Kind::Skill, Outcome::Ok, self.first_day(range)?, range.horizon()], |row| {
            Ok(SkillUse { name: row.get(0)?, uses: row.get(1)?, last_use: row.get(2)? })
        })
    }
}
