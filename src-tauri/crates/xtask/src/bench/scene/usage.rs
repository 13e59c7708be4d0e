//! A ledger of 90 days and 5 hosts, in which one call in 53 fails.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use usher_ledger::{
    Cause, Detail, Event, Kind, Listing, Offer, OfferedServer, Outcome, Problem, ServerSource, Writer,
};

const HOSTS: [&str; 5] = ["claude-code", "codex", "cursor", "vscode", "zed"];
const DAYS: u32 = 90;

pub struct Size {
    pub sessions: u32,
    pub servers: u64,
    pub calls_per_session: u64,
}

pub fn fill(path: &Path, &Size { sessions, servers, calls_per_session }: &Size) -> Result<()> {
    let now = SystemTime::now();
    for session in 0..sessions {
        let started = now - Duration::from_secs(86_400) * DAYS * (sessions - 1 - session) / sessions;
        let mut writer = Writer::new(path.to_owned(), HOSTS[session as usize % HOSTS.len()], started);
        let source = |server| ServerSource {
            name: format!("service{server}"),
            tools: 0,
            listing: Listing::Routed(String::new()),
            has_entry: false,
            is_awake: Box::new(|| false),
            fingerprint: String::new(),
            read: Box::new(|| OfferedServer {
                instructions: " word".repeat(4000),
                ..OfferedServer::default()
            }),
        };
        writer.offer(Offer {
            resting: vec![" word".repeat(400)],
            servers: (0..servers).map(source).collect(),
            ..Offer::default()
        });
        for call in 0..calls_per_session {
            let duration = Duration::from_micros(200 + (call * 7919 + u64::from(session)) % 1999)
                .mul_f64((1 + call % 97) as f64);
            let detail = (call % 53 == 0).then(|| {
                let problem = Problem::new(Cause::ServerError, "The server answered with an error.");
                let problem = Problem { error: "No such invoice. ".repeat(10), ..problem };
                Box::new(Detail { problem: Some(problem), arguments: None })
            });
            let event = Event {
                server: format!("service{}", call % servers),
                tool: "list_invoice".into(),
                outcome: if detail.is_some() { Outcome::Error } else { Outcome::Ok },
                detail,
                ..Event::new(Kind::Call, started, duration)
            };
            writer.record(event, None);
        }
        writer.flush(Duration::ZERO)?;
    }
    Ok(())
}
