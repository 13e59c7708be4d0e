//! The SQLite file: its schema, its bounds, and recovery from damage.
//!
//! A host keeps its relays for days, so those of several releases write to one file. A relay stops writing to a file
//! of another version. So the schema grows by *revisions*, which only add tables, and the version is for a change
//! that older relays must not meet.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior, params};

use crate::Error;

const VERSION: i64 = 1;
const MAX_EVENTS: i64 = 200_000;
/// How long a person's request waits for the file.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
const MAX_COUNTS: i64 = 10_000;
/// Of problems, and of calls' arguments.
const MAX_TEXTS: i64 = 10_000;

/// Times are Unix milliseconds, and days are local. In `daily`, the server `''` is Usher itself.
const SCHEMA: &str = "
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, at INTEGER, session INTEGER, host TEXT, kind INTEGER, outcome INTEGER,
        server TEXT, tool TEXT, micros INTEGER, request_bytes INTEGER, response_bytes INTEGER, tokens INTEGER
    ) STRICT;
    CREATE TABLE daily (
        day TEXT, host TEXT, server TEXT, sessions INTEGER, deferring INTEGER,
        baseline INTEGER, resting INTEGER, discovery INTEGER,
        searches INTEGER, calls INTEGER, errors INTEGER, last_call INTEGER, latencies BLOB,
        PRIMARY KEY (day, host, server)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE servers (name TEXT PRIMARY KEY, tools INTEGER, tokens INTEGER, seen INTEGER) STRICT;
    -- The tokens in a text, by its digest, so that most sessions never need the tokenizer.
    CREATE TABLE counts (digest BLOB UNIQUE, tokens INTEGER) STRICT;";

/// What revision 2 adds. An older relay writes none of these, so any row of `events` or `daily` may lack its row here.
const REVISION_2: &str = "
    CREATE TABLE revision (number INTEGER) STRICT;
    INSERT INTO revision VALUES (2);
    CREATE TABLE problems (id INTEGER PRIMARY KEY, event INTEGER UNIQUE, problem TEXT) STRICT;
    CREATE TABLE arguments (id INTEGER PRIMARY KEY, event INTEGER UNIQUE, arguments TEXT) STRICT;
    CREATE TABLE sessions (id INTEGER PRIMARY KEY, host TEXT, started INTEGER, last_day TEXT, state TEXT) STRICT;
    CREATE INDEX sessions_by_start ON sessions (started);
    CREATE TABLE effects (
        day TEXT, host TEXT, server TEXT,
        measured INTEGER, -- Sessions that were put together from their relays.
        asleep INTEGER, -- Those of them that never started the server.
        relay_bytes INTEGER,
        kept_out INTEGER, -- Tokens.
        detours INTEGER, -- Turns besides searches that were needed only because of Usher.
        uses INTEGER, -- Sessions that called the server behind a route.
        refused INTEGER,
        PRIMARY KEY (day, host, server)
    ) STRICT, WITHOUT ROWID;";

pub(crate) const ADD_TO_EFFECTS: &str = "
    ON CONFLICT DO UPDATE SET
        measured = measured + excluded.measured, asleep = asleep + excluded.asleep,
        relay_bytes = relay_bytes + excluded.relay_bytes, kept_out = kept_out + excluded.kept_out,
        detours = detours + excluded.detours, uses = uses + excluded.uses, refused = refused + excluded.refused";

/// Adds a row of `daily` to the one that is there.
pub(crate) const ADD_TO_DAILY: &str = "
    ON CONFLICT DO UPDATE SET
        sessions = sessions + excluded.sessions, deferring = deferring + excluded.deferring,
        baseline = baseline + excluded.baseline, resting = resting + excluded.resting,
        discovery = discovery + excluded.discovery, searches = searches + excluded.searches,
        calls = calls + excluded.calls, errors = errors + excluded.errors,
        last_call = max(last_call, excluded.last_call), latencies = excluded.latencies";

pub(crate) fn fault(path: &Path, cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            Error::Damaged { path: path.to_owned() }
        }
        _ => Error::Unavailable { path: path.to_owned(), cause },
    }
}

/// Whether the file has its tables yet.
fn has_schema(connection: &Connection, path: &Path) -> Result<bool, Error> {
    match connection
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .map_err(|cause| fault(path, cause))?
    {
        0 => Ok(false),
        VERSION => Ok(true),
        _ => Err(Error::TooNew { path: path.to_owned() }),
    }
}

fn is_revised(connection: &Connection) -> rusqlite::Result<bool> {
    connection.query_one("SELECT count(*) FROM sqlite_schema WHERE name = 'revision'", [], |row| row.get(0))
}

/// Creates nothing: a ledger that does not exist yet reads as an empty one.
pub(crate) fn open_to_read(path: &Path, patience: Duration) -> Result<Connection, Error> {
    let failed = |cause| fault(path, cause);
    if path.exists() {
        // Open for writing where allowed, so that a crashed writer's journal can be rolled back.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags).map_err(failed)?;
        connection.busy_timeout(patience).map_err(failed)?;
        if has_schema(&connection, path)? {
            if !is_revised(&connection).map_err(failed)? {
                // Reading changes no file, so empty tables stand in until the next write.
                let tables = REVISION_2.replace("CREATE TABLE", "CREATE TEMP TABLE");
                connection.execute_batch(&format!("PRAGMA temp_store = MEMORY; {tables}")).map_err(failed)?;
            }
            return Ok(connection);
        }
    }
    let empty = Connection::open_in_memory().map_err(failed)?;
    empty.execute_batch(&format!("{SCHEMA} {REVISION_2}")).map_err(failed)?;
    Ok(empty)
}

/// Runs `change` in one transaction. The file is open only meanwhile, so a resting relay holds no
/// cache and no handle. The rollback journal, unlike WAL, also works in a home on a network share.
pub(crate) fn write(
    path: &Path,
    patience: Duration,
    change: impl Fn(&Transaction) -> rusqlite::Result<()>,
) -> Result<(), Error> {
    let attempt = || {
        let failed = |cause| fault(path, cause);
        create_private(path);
        let mut connection = Connection::open(path).map_err(failed)?;
        connection.busy_timeout(patience).map_err(failed)?;
        connection
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA secure_delete = ON")
            .map_err(failed)?;
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        if !has_schema(&transaction, path)? {
            transaction
                .execute_batch(&format!("{SCHEMA} PRAGMA user_version = {VERSION}"))
                .map_err(failed)?;
        }
        if !is_revised(&transaction).map_err(failed)? {
            transaction.execute_batch(REVISION_2).map_err(failed)?;
        }
        change(&transaction).and_then(|()| transaction.commit()).map_err(failed)
    };
    let outcome = attempt();
    if !matches!(outcome, Err(Error::Damaged { .. })) {
        return outcome;
    }
    // Several relays meet the damage together, and only the first may set the file aside.
    let lock = File::create(path.with_extension("lock")).ok().filter(|lock| lock.try_lock().is_ok());
    match lock.as_ref().map_or(outcome, |_| attempt()) {
        Err(Error::Damaged { .. })
            if lock.is_some() && fs::rename(path, path.with_extension("damaged")).is_ok() =>
        {
            tracing::warn!("the ledger {} was damaged, and was set aside", path.display());
            attempt()
        }
        outcome => outcome,
    }
}

/// SQLite would make the file readable by all. If this fails, so does SQLite, with the cause.
fn create_private(path: &Path) {
    let mut file = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    let _ = path.parent().map(usher_os::create_private_dir);
    let _ = file.write(true).create_new(true).open(path);
}

/// Drops the oldest single records; their totals stay in `daily`.
pub(crate) fn trim(transaction: &Transaction) -> rusqlite::Result<()> {
    for (table, rows) in
        [("events", MAX_EVENTS), ("counts", MAX_COUNTS), ("problems", MAX_TEXTS), ("arguments", MAX_TEXTS)]
    {
        let sql = format!("DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - ?");
        transaction.execute(&sql, [rows])?;
    }
    for table in ["problems", "arguments"] {
        transaction
            .execute(&format!("DELETE FROM {table} WHERE event < (SELECT min(id) FROM events)"), [])?;
    }
    Ok(())
}

/// Folds each month that ended over 90 days ago into its first day, and forgets what is three years old.
/// The newest months on record are spared, so that a clock which is wrong for a while costs no history.
pub(crate) fn roll_up(transaction: &Transaction, now: i64) -> rusqlite::Result<()> {
    let cut_off = |age: &str, spared: u32| -> rusqlite::Result<Option<String>> {
        let sql = "SELECT min(date(?1 / 1000, 'unixepoch', 'localtime', ?2, 'start of month'), (
            SELECT DISTINCT substr(day, 1, 7) || '-01' FROM daily ORDER BY 1 DESC LIMIT 1 OFFSET ?3 - 1))";
        transaction.query_one(sql, params![now, age, spared], |row| row.get(0))
    };
    let (folded, forgotten) = (cut_off("-90 days", 5)?, cut_off("-3 years", 36)?);
    transaction.execute(
        &format!(
            "INSERT INTO daily SELECT date(day, 'start of month') AS month, host, server, sum(sessions),
                sum(deferring), sum(baseline), sum(resting), sum(discovery), sum(searches), sum(calls),
                sum(errors), max(last_call), x''
            FROM daily WHERE day < ? AND day NOT LIKE '%-01' GROUP BY month, host, server {ADD_TO_DAILY}"
        ),
        [&folded],
    )?;
    transaction.execute(
        &format!(
            "INSERT INTO effects SELECT date(day, 'start of month') AS month, host, server, sum(measured),
                sum(asleep), sum(relay_bytes), sum(kept_out), sum(detours), sum(uses), sum(refused)
            FROM effects WHERE day < ? AND day NOT LIKE '%-01' GROUP BY month, host, server {ADD_TO_EFFECTS}"
        ),
        [&folded],
    )?;
    for table in ["daily", "effects"] {
        let sql = format!("DELETE FROM {table} WHERE (day < ? AND day NOT LIKE '%-01') OR day < ?");
        transaction.execute(&sql, [&folded, &forgotten])?;
    }
    transaction.execute("DELETE FROM servers WHERE seen < 1000 * unixepoch(?)", [&forgotten])?;
    Ok(())
}

/// Erases every call's arguments, error and stderr. Causes, fixes and totals stay. A damaged file goes whole.
pub fn forget_texts(path: &Path) -> Result<(), Error> {
    crate::leftovers::take_up(path);
    let _ = fs::remove_file(path.with_extension("damaged"));
    let sql = "DELETE FROM arguments;
        UPDATE problems SET problem = json_set(problem, '$.error', '', '$.stderr', '')";
    if path.exists() { write(path, PATIENCE, |transaction| transaction.execute_batch(sql)) } else { Ok(()) }
}
