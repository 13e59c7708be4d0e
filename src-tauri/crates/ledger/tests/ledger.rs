//! What is written is what is reported.
#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use usher_ledger::report::{Filter, Range, Summary};
use usher_ledger::{
    Cause, Detail, Error, Event, KeptOut, Kind, Ledger, Listing, Offer, OfferedServer, OfferedTool, Outcome,
    Problem, Recorder, ServerSource, Tokenizer, Writer,
};

const DAY: Duration = Duration::from_secs(86_400);
const PATIENCE: Duration = Duration::from_secs(20);
const RESTING: &str = "three small tools";
const DEFINITION: &str =
    r#"{"name":"open","description":"Opens a thing, and says a great deal about that."}"#;

/// 2026-06-15, at noon in Greenwich.
fn now() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_781_524_800)
}

fn tokens(text: &str) -> i64 {
    Tokenizer::Cl100kBase.count(text) as i64
}

fn place() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("home").join("ledger.db");
    (folder, path)
}

fn offer() -> Offer {
    let server = |name: &str| OfferedServer {
        name: name.into(),
        tools: vec![OfferedTool { name: "open".into(), definition: DEFINITION.into() }],
        ..OfferedServer::default()
    };
    let source = |name: &'static str| ServerSource {
        name: name.into(),
        tools: 1,
        listing: Listing::Routed(String::new()),
        has_entry: false,
        is_awake: Box::new(|| false),
        fingerprint: String::new(),
        read: Box::new(move || server(name)),
    };
    Offer { resting: vec![RESTING.into()], servers: vec![source("used"), source("idle")], ..Offer::default() }
}

fn call(millis: u64, outcome: Outcome) -> Event {
    Event {
        server: "used".into(),
        tool: "open".into(),
        outcome,
        ..Event::new(Kind::Call, now(), Duration::from_millis(millis))
    }
}

fn session(path: &Path, host: &str, started: SystemTime, events: impl IntoIterator<Item = Event>) -> Writer {
    let mut writer = Writer::new(path.to_owned(), host, started);
    writer.offer(offer());
    events.into_iter().for_each(|event| writer.record(event, None));
    writer
}

fn summary(path: &Path, days: u32) -> Summary {
    Ledger::open(path).unwrap().summary(Range { now: now(), days }).unwrap()
}

#[test]
fn savings_are_net_of_ushers_own_text() {
    let (_folder, path) = place();
    let answer = "used/open(\n a: string\n ) private words\nidle/open: Opens\nA closing note.";
    let search = Event { shown: answer.into(), ..Event::new(Kind::Search, now(), Duration::ZERO) };
    let mut writer = session(&path, "zed", now(), [search, call(1, Outcome::Ok)]);
    writer.flush(PATIENCE).unwrap();
    writer.offer(offer());
    writer.flush(PATIENCE).unwrap();

    let summary = summary(&path, 1);
    let loaded = tokens(&format!("[{DEFINITION}]"));
    assert_eq!((summary.total.sessions, summary.total.searches, summary.total.calls), (1, 1, 1));
    let turn = (15_000 + tokens(RESTING)) / 4;
    assert_eq!(summary.total.freed, 2 * loaded - tokens(RESTING) - tokens(answer) - turn);
    assert_eq!(summary.servers[0].savings.freed, loaded - tokens("idle/open: Opens\n"));
    assert_eq!(summary.never_used, ["idle"]);
    assert_eq!((&summary.days[0].savings, &summary.hosts[0].savings), (&summary.total, &summary.total));
    assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("private words"));
}

#[test]
fn a_host_that_defers_is_credited_only_names_and_the_tools_used() {
    let (_folder, path) = place();
    session(&path, "claude-code", now(), [call(1, Outcome::Ok), call(1, Outcome::Ok)])
        .flush(PATIENCE)
        .unwrap();
    let total = summary(&path, 1).total;
    assert_eq!(total.baseline, tokens("mcp__used__open\nmcp__idle__open\n") + tokens(DEFINITION));
    assert_eq!(total.deferring_sessions, 1);
}

#[test]
fn error_rate_percentiles_and_filters() {
    let (_folder, path) = place();
    for half in [1..=50, 51..=100] {
        let calls = half.map(|n| call(n, if n % 10 == 0 { Outcome::Failed } else { Outcome::Ok }));
        session(&path, "zed", now(), calls.chain([call(9999, Outcome::Refused)])).flush(PATIENCE).unwrap();
    }
    let used = summary(&path, 1).servers.into_iter().find(|server| server.name == "used").unwrap();
    assert_eq!(used.error_rate, Some(0.1));
    assert!((used.p95_ms.unwrap() / 95.0 - 1.0).abs() < 0.05, "{used:?}");

    let found = |filter| Ledger::open(&path).unwrap().activity(&filter).unwrap();
    assert_eq!(found(Filter { problems: true, ..Filter::default() }).len(), 12);
    assert_eq!(found(Filter { server: Some("idle".into()), ..Filter::default() }), []);
    let page = found(Filter { before: Some(3), host: Some("Zed".into()), ..Filter::default() });
    assert_eq!(page.iter().map(|call| call.duration_ms).collect::<Vec<_>>(), [2.0, 1.0]);
}

#[test]
fn skills_are_counted_apart_from_servers() {
    let (_folder, path) = place();
    let served = Event { tool: "pdf".into(), ..Event::new(Kind::Skill, now(), Duration::ZERO) };
    session(&path, "zed", now(), [served.clone(), served]).flush(PATIENCE).unwrap();
    let uses = Ledger::open(&path).unwrap().skill_use(Range { now: now(), days: 1 }).unwrap();
    assert_eq!((uses[0].name.as_str(), uses[0].uses, summary(&path, 1).total.calls), ("pdf", 2, 0));
}

#[test]
fn old_days_fold_into_months_and_then_go() {
    let (_folder, path) = place();
    for ago in (7..66).rev().map(|months| months * 30).chain([153, 152, 151, 110, 80, 50, 20, 2, 0]) {
        session(&path, "zed", now() - DAY * ago, []).flush(PATIENCE).unwrap();
    }
    let days = summary(&path, 3000).days;
    assert_eq!(days[0].name, "2023-06-01");
    assert_eq!(days.iter().find(|day| day.name == "2026-01-01").unwrap().savings.sessions, 3);
    assert_eq!(summary(&path, 2).total.sessions, 1);
}

#[test]
fn many_writers_lose_nothing() {
    let (_folder, path) = place();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                session(&path, "zed", now(), vec![call(1, Outcome::Ok); 2500]).flush(PATIENCE).unwrap()
            });
        }
    });
    let total = summary(&path, 1).total;
    assert_eq!((total.sessions, total.calls), (8, 20_000));
}

#[test]
fn a_batch_outlasts_a_lock() {
    let (_folder, path) = place();
    let mut writer = session(&path, "zed", now(), []);
    writer.flush(PATIENCE).unwrap();
    let other = rusqlite::Connection::open(&path).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    writer.record(call(1, Outcome::Ok), None);
    assert!(matches!(writer.flush(Duration::ZERO), Err(Error::Unavailable { .. })));
    drop(other);
    writer.flush(PATIENCE).unwrap();
    assert_eq!(summary(&path, 1).total.calls, 1);
}

#[test]
fn a_session_that_ends_during_a_lock_is_counted_later_and_once() {
    let (_folder, path) = place();
    session(&path, "zed", now(), []).flush(PATIENCE).unwrap();
    let other = rusqlite::Connection::open(&path).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let record = Recorder::new(path.clone()).open(now(), Default::default(), None);
    record.offer(|| Some(offer()));
    record.push(Event { shown: "private words".into(), ..call(1, Outcome::Ok) });
    record.close(PATIENCE);
    drop(other);

    let waiting = path.with_extension("waiting");
    let file = waiting.read_dir().unwrap().next().unwrap().unwrap().path();
    let left = std::fs::read_to_string(&file).unwrap();
    assert!(!left.contains("private"), "{left}");
    for (name, text) in [("damaged.json", "{"), ("newer.json", r#"{"version": 99}"#)] {
        std::fs::write(waiting.join(name), text).unwrap();
    }
    // The second time is as after a crash between the write and the file's removal.
    for _ in 0..2 {
        std::fs::write(&file, &left).unwrap();
        let total = summary(&path, 1).total;
        assert_eq!((total.sessions, total.calls), (2, 1));
    }
    assert_eq!(
        Vec::from_iter(waiting.read_dir().unwrap().flatten().map(|entry| entry.file_name())),
        ["newer.json"]
    );
}

#[test]
fn a_damaged_file_is_set_aside_and_a_newer_one_left_alone() {
    let (_folder, path) = place();
    assert_eq!(summary(&path, 1).total.sessions, 0);
    assert!(!path.exists());
    std::fs::create_dir(path.parent().unwrap()).unwrap();
    std::fs::write(&path, "not a database ".repeat(100)).unwrap();
    assert!(matches!(Ledger::open(&path), Err(Error::Damaged { .. })));
    session(&path, "zed", now(), []).flush(PATIENCE).unwrap();
    assert_eq!(summary(&path, 1).total.sessions, 1);
    assert!(path.with_extension("damaged").exists());

    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    assert!(matches!(session(&path, "zed", now(), []).flush(PATIENCE), Err(Error::TooNew { .. })));
}

#[test]
fn a_recorder_writes_what_is_left_as_each_of_its_sessions_closes() {
    let (_folder, path) = place();
    let recorder = Recorder::new(path.clone());
    let open = |host| {
        let record = recorder.open(now(), Default::default(), None);
        record.set_host(host);
        record.offer(|| Some(offer()));
        record.push(call(1, Outcome::Ok));
        record
    };
    let (first, second) = (open("cline"), open("goose"));
    first.close(PATIENCE);
    second.close(PATIENCE);
    open("zed").close(PATIENCE);
    let hosts: Vec<_> =
        summary(&path, 1).hosts.into_iter().map(|host| (host.name, host.savings.calls)).collect();
    assert_eq!(hosts, ["cline", "goose", "zed"].map(|name| (name.to_owned(), 1)));
}

/// The relay of one entry, which knows of these servers.
fn relay(path: &Path, entry: &str, started: SystemTime, servers: &[&str]) -> Writer {
    let mut offer = Offer { entry: entry.into(), relay_bytes: 1000, ..offer() };
    offer.servers.retain(|server| servers.contains(&server.name.as_str()));
    offer.servers.iter_mut().for_each(|server| server.has_entry = true);
    if !entry.is_empty() {
        offer.resting.clear();
    }
    let mut writer = Writer::new(path.to_owned(), "zed", started);
    writer.offer(offer);
    writer
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default()
    })]

    #[test]
    fn relays_make_the_same_sessions_in_any_order(
        order in proptest::strategy::Strategy::prop_shuffle(proptest::strategy::Just(Vec::from_iter(0..9u64))),
    ) {
        let (_folder, path) = place();
        for number in order {
            // Two sessions at once, and a third an hour later.
            let started = now() + Duration::from_secs([0, 2, 3600][number as usize / 3] + number % 3);
            let (entry, servers) = [("", &["used", "idle"][..]), ("used", &["used"]), ("idle", &["idle"])][number as usize % 3];
            relay(&path, entry, started, servers).flush(PATIENCE).unwrap();
        }
        let (summary, loaded) = (summary(&path, 1), tokens(&format!("[{DEFINITION}]")));
        let total = &summary.total;
        assert_eq!((total.sessions, total.baseline, total.resting), (3, 6 * loaded, 3 * tokens(RESTING)));
        assert_eq!((summary.relay_bytes, summary.servers[0].asleep), (9000, 3));
    }
}

#[test]
fn a_session_begun_yesterday_counts_whole_today_once_any_of_its_relays_is_used() {
    let (_folder, path) = place();
    relay(&path, "", now() - DAY, &["used", "idle"]).flush(PATIENCE).unwrap();
    assert_eq!(summary(&path, 1).total.sessions, 0);
    let mut entry = relay(&path, "used", now() - DAY, &["used"]);
    for _ in 0..2 {
        entry.record(call(1, Outcome::Ok), None);
        entry.flush(PATIENCE).unwrap();
    }
    let both = summary(&path, 2);
    let [yesterday, today] = [&both.days[0].savings, &both.days[1].savings];
    assert_eq!((today.sessions, today.calls, today.freed), (1, 2, yesterday.freed));
    let asleep: Vec<_> = both.servers.iter().map(|server| (server.name.as_str(), server.asleep)).collect();
    assert_eq!(asleep, [("idle", 2), ("used", 1)]);
}

#[test]
fn a_search_is_an_extra_turn_unless_the_host_would_have_made_one() {
    let search = Event::new(Kind::Search, now(), Duration::ZERO);
    for (host, searches, extra) in
        [("zed", 1, 1), ("claude-code", 1, 0), ("claude-code", 3, 2), ("codex", 0, 0)]
    {
        let (_folder, path) = place();
        let events = vec![search.clone(); searches].into_iter().chain([call(1, Outcome::Ok)]);
        session(&path, host, now(), events).flush(PATIENCE).unwrap();
        let summary = summary(&path, 1);
        let cost = extra * (15_000 + tokens(RESTING)) / 4;
        assert_eq!((summary.total.extra_turns, summary.total.turn_cost), (extra, cost), "{host}");
        assert_eq!(summary.in_hosts[host]["used"].savings.turn_cost, cost);
    }
}

#[test]
fn no_more_is_kept_out_than_a_host_would_have_taken_and_what_is_read_later_comes_back() {
    let (_folder, path) = place();
    let rereading = Event { is_rereading: true, response_bytes: 4000, ..call(1, Outcome::Ok) };
    let mut writer = session(&path, "zed", now(), [rereading]);
    writer.record_kept_out(KeptOut {
        at: now(),
        server: "used".into(),
        whole_bytes: 10 << 20,
        shown_bytes: 400,
    });
    writer.flush(PATIENCE).unwrap();
    let total = summary(&path, 1).total;
    assert_eq!((total.kept_out, total.extra_turns), (25_000 - 100 - 1000, 1));
}

#[test]
fn the_first_releases_ledger_is_read_as_it_is_and_its_relays_can_go_on_writing() {
    let (_folder, path) = place();
    let released =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/fixtures/released/home/.usher/ledger.db");
    std::fs::create_dir(path.parent().unwrap()).unwrap();
    std::fs::copy(released, &path).unwrap();
    let records = || Ledger::open(&path).unwrap().activity(&Filter::default()).unwrap();
    let old = records();
    let then = UNIX_EPOCH + Duration::from_millis(old[0].ended as u64);
    let total = || Ledger::open(&path).unwrap().summary(Range { now: then, days: 2 }).unwrap().total;
    let before = total();
    assert!(before.calls > 0);
    assert_eq!(std::fs::read(&path).unwrap(), std::fs::read(released).unwrap());

    let detail = Detail { problem: Some(Problem::new(Cause::Timeout, "Too slow.")), arguments: None };
    let failed = Event { ended: then, detail: Some(Box::new(detail)), ..call(1, Outcome::Failed) };
    session(&path, "zed", then, [failed]).flush(PATIENCE).unwrap();
    assert_eq!(records()[1..], old);

    // What that release checks, and the shape of what it writes.
    let older = rusqlite::Connection::open(&path).unwrap();
    assert_eq!(older.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0)), Ok(1));
    let sql = "INSERT INTO events VALUES (NULL, 1, 1, 'old', 0, 1, 'a', 'b', 1, 1, 1, 0);
        INSERT INTO daily VALUES ((SELECT max(day) FROM daily), 'old', 'a', 0, 0, 0, 0, 0, 0, 1, 1, 1, x'')";
    older.execute_batch(sql).unwrap();
    let causes: Vec<_> =
        records()[..2].iter().map(|it| it.problem.as_ref().map(|problem| problem.cause)).collect();
    assert_eq!(causes, [None, Some(Cause::Timeout)]);
    assert_eq!((total().calls, total().sessions), (before.calls + 2, before.sessions + 1));
}
