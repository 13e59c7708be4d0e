//! Reading the ledger. Tokens are cl100k_base, and times are Unix milliseconds.

mod activity;
mod savings;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Connection, Params, Row};

pub use activity::{Activity, Filter, SkillUse};
pub use savings::{Group, HostUse, Savings, ServerUse, Summary, turn_cost};

use crate::event::unix_millis;
use crate::{Error, store};

/// The last `days` local days, today included.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    pub now: SystemTime,
    pub days: u32,
}

impl Range {
    /// A record past this was made by a wrong clock. One day allows for travel across time zones.
    fn horizon(self) -> i64 {
        unix_millis(self.now) + 24 * 3600 * 1000
    }
}

pub struct Ledger {
    connection: Connection,
    path: PathBuf,
    /// Each renamed server's name, by its former names in lower case.
    renamed: HashMap<String, String>,
}

impl Ledger {
    /// A missing file reads as an empty ledger, and is not created. Open it anew for each report.
    pub fn open(path: &Path) -> Result<Self, Error> {
        crate::leftovers::take_up(path);
        Ok(Self {
            connection: store::open_to_read(path, store::PATIENCE)?,
            path: path.to_owned(),
            renamed: HashMap::new(),
        })
    }

    /// Reports what was recorded under a former name, given in lower case, under the server's name of today.
    pub fn following(self, renamed: HashMap<String, String>) -> Self {
        Self { renamed, ..self }
    }

    fn name_now<'a>(&'a self, name: &'a str) -> &'a str {
        if self.renamed.is_empty() {
            name
        } else {
            self.renamed.get(&name.to_lowercase()).map_or(name, String::as_str)
        }
    }

    /// Each host and server such that, in the last two weeks, the host called the server on three days or more,
    /// and on at least half of the days that it was used.
    pub fn busy_servers(&self, now: SystemTime) -> Result<Vec<(String, String)>, Error> {
        let sql = "
            WITH used AS MATERIALIZED (SELECT host, count(DISTINCT day) AS days FROM daily WHERE day >= ?1 GROUP BY host)
            SELECT host, server FROM daily JOIN used USING (host) WHERE day >= ?1 AND calls > 0 GROUP BY host, server
            HAVING count(*) >= 3 AND count(*) * 2 >= max(used.days)";
        self.rows(sql, [self.first_day(Range { now, days: 14 })?], |row| {
            Ok((row.get(0)?, self.name_now(row.get_ref(1)?.as_str()?).to_owned()))
        })
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        let rows =
            self.connection.prepare(sql).and_then(|mut query| query.query_map(params, read)?.collect());
        rows.map_err(|cause| store::fault(&self.path, cause))
    }

    /// The range's first day, as `YYYY-MM-DD`.
    fn first_day(&self, range: Range) -> Result<String, Error> {
        let sql = "SELECT date(? / 1000, 'unixepoch', 'localtime', ? || ' days')";
        let back = 1 - i64::from(range.days.clamp(1, 36_500));
        Ok(self.rows(sql, [unix_millis(range.now), back], |row| row.get::<_, String>(0))?.concat())
    }
}
