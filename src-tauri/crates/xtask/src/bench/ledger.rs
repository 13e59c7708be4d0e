//! The ledger's reports over a million calls: 90 days, 5 hosts, 40 servers.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use usher_ledger::report::{Filter, Range};
use usher_ledger::{Event, Kind, Ledger, Offer, OfferedServer, Outcome, ServerSource, Writer};
use usher_tests::Sandbox;

use super::{median, report, report_time};

const HOSTS: [&str; 5] = ["claude-code", "codex", "cursor", "vscode", "zed"];
const SERVERS: u64 = 40;
const DAYS: u32 = 90;
const SESSIONS: u32 = 1000;
const CALLS_PER_SESSION: u64 = 1000;

pub fn run() -> Result<()> {
    let sandbox = Sandbox::new();
    let (path, now) = (sandbox.usher_home().join("ledger.db"), SystemTime::now());
    fill(&path, now)?;
    report("file size", format!("{:.1} MB", path.metadata()?.len() as f64 / f64::from(1 << 20)));
    let time = |what: &str, query: &dyn Fn(&Ledger) -> bool| {
        report_time(what, median(9, || assert!(Ledger::open(&path).is_ok_and(|ledger| query(&ledger)))));
    };
    time("savings, error rates and p95 over 90 days", &|ledger| {
        ledger.summary(Range { now, days: DAYS + 1 }).is_ok_and(|summary| summary.total.calls == 1_000_000)
    });
    time("recent activity", &|ledger| ledger.activity(&Filter::default()).is_ok());
    let rare = Filter { server: Some("absent".into()), ..Filter::default() };
    time("activity, with a filter that nothing passes", &|ledger| ledger.activity(&rare).is_ok());
    report_time("usher stats", median(9, || drop(sandbox.usher(&["stats"]).ok())));
    Ok(())
}

/// Writes a million calls that end at `now`.
pub fn fill(path: &Path, now: SystemTime) -> Result<()> {
    for session in 0..SESSIONS {
        let started = now - Duration::from_secs(86_400) * DAYS * (SESSIONS - 1 - session) / SESSIONS;
        let mut writer = Writer::new(path.to_owned(), HOSTS[session as usize % HOSTS.len()], started);
        let source = |server| ServerSource {
            name: format!("service{server}"),
            tools: 0,
            fingerprint: String::new(),
            read: Box::new(|| OfferedServer {
                instructions: " word".repeat(4000),
                ..OfferedServer::default()
            }),
        };
        writer.offer(Offer {
            resting: vec![" word".repeat(400)],
            is_direct: false,
            servers: (0..SERVERS).map(source).collect(),
        });
        for call in 0..CALLS_PER_SESSION {
            let duration = Duration::from_micros(200 + (call * 7919 + u64::from(session)) % 1999)
                .mul_f64((1 + call % 97) as f64);
            let event = Event {
                server: format!("service{}", call % SERVERS),
                tool: "list_invoice".into(),
                outcome: if call % 53 == 0 { Outcome::Error } else { Outcome::Ok },
                ..Event::new(Kind::Call, started, duration)
            };
            writer.record(event, None);
        }
        writer.flush(Duration::ZERO)?;
    }
    Ok(())
}
