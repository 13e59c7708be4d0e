//! Keeps one session's accounts.
//!
//! Savings go to the day on which the session started, so a day's figures are of whole sessions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use sha2::{Digest, Sha256};

use crate::batch::{Batch, Session};
use crate::event::{Event, Kind, Outcome, unix_millis};
use crate::{Comparison, Error, Offer, Tokenizer, store, trace};

/// Names come from agents and hosts, and may be anything.
const MAX_NAME_BYTES: usize = 128;
const TOKENIZER: Tokenizer = Tokenizer::Cl100kBase;

#[derive(Default)]
struct Account {
    /// What has been credited for the server being in every request.
    baseline: i64,
    /// With a host that defers tools, the tokens of each definition that it would not have loaded yet.
    unloaded: HashMap<String, i64>,
    /// The tools whose definitions have been credited.
    called: HashSet<String>,
}

/// Does its work on the caller's thread. A relay uses one through a [`crate::Recorder`].
pub struct Writer {
    path: PathBuf,
    session: Session,
    /// `None` until the host has been offered anything.
    resting: Option<i64>,
    accounts: BTreeMap<String, Account>,
    batch: Batch,
}

impl Writer {
    pub fn new(path: PathBuf, host: &str, started: SystemTime) -> Self {
        // JavaScript holds 53 bits.
        let id = (RandomState::new().hash_one(started) >> 11) as i64;
        let session = Session { id, started: unix_millis(started), host: clipped(host.to_owned()) };
        Self { path, session, resting: None, accounts: BTreeMap::new(), batch: Batch::default() }
    }

    /// Sets what the session offers. Given again, it corrects the earlier figures.
    pub fn offer(&mut self, offer: &Offer) {
        let known = store::open_to_read(&self.path).ok();
        let tools = offer.servers.iter().map(|server| server.tools.len()).sum();
        let comparison = Comparison::of_host(&self.session.host, tools);
        let started = self.session.started;

        let resting = self.count(known.as_ref(), &offer.resting);
        let own = self.batch.change(started, "");
        own.resting += resting - self.resting.unwrap_or(0);
        if self.resting.replace(resting).is_none() {
            own.sessions += 1;
            own.deferring += i64::from(comparison.defers());
        }

        for server in &offer.servers {
            let loaded = self.count(known.as_ref(), &Comparison::AllLoaded.resting(server));
            self.batch.servers.insert(server.name.clone(), (server.tools.len() as i64, loaded));
            let baseline = if comparison.defers() {
                self.count(known.as_ref(), &comparison.resting(server))
            } else {
                loaded
            };
            let definitions = server.tools.iter().filter(|_| comparison.defers());
            let unloaded = definitions
                .map(|tool| (tool.name.clone(), self.count(known.as_ref(), &[&tool.definition])))
                .collect();

            let change = self.batch.change(started, &server.name);
            let account = self.accounts.entry(server.name.clone()).or_insert_with(|| {
                change.sessions += 1;
                Account::default()
            });
            change.baseline += baseline - std::mem::replace(&mut account.baseline, baseline);
            account.unloaded = unloaded;
        }
    }

    pub fn record(&mut self, mut event: Event, trace: Option<&mut trace::Output>) {
        (event.server, event.tool) = (clipped(event.server), clipped(event.tool));
        let shown = std::mem::take(&mut event.shown);
        let shares = self.shares(&shown, &event.server);
        // Without an offer there is no session to charge.
        for (server, tokens) in shares.iter().filter(|_| self.resting.is_some()) {
            self.batch.change(self.session.started, server).discovery += *tokens as i64;
        }
        if event.kind == Kind::Call
            && event.outcome != Outcome::Refused
            && let Some(account) = self.accounts.get_mut(&event.server)
            && let Some(tokens) = account.unloaded.remove(&event.tool)
            && account.called.insert(event.tool.clone())
        {
            self.batch.change(self.session.started, &event.server).baseline += tokens;
        }
        if let Some(trace) = trace {
            trace.push(&event, &shares);
        }
        self.batch.push(event, shares.values().sum());
    }

    /// Writes what is new, waiting up to `patience` for other writers. On failure it is kept.
    pub fn flush(&mut self, patience: Duration) -> Result<(), Error> {
        if !self.batch.is_empty() {
            store::write(&self.path, patience, |transaction| self.batch.write(transaction, &self.session))?;
            self.batch = Batch::default();
        }
        Ok(())
    }

    /// The tokens of an answer, by the server whose hit they belong to; the rest are `owner`'s.
    fn shares(&self, answer: &str, owner: &str) -> BTreeMap<String, u64> {
        let mut shares = BTreeMap::new();
        let mut current = owner;
        for line in answer.split_inclusive('\n') {
            if !line.starts_with(' ') {
                let named = line.split_once('/').map(|(name, _)| name);
                current = named.filter(|name| self.accounts.contains_key(*name)).unwrap_or(owner);
            }
            *shares.entry(current.to_owned()).or_default() += TOKENIZER.count(line);
        }
        shares
    }

    fn count(&mut self, known: Option<&Connection>, texts: &[impl AsRef<str>]) -> i64 {
        let mut count = |text: &str| {
            let digest: [u8; 32] = Sha256::digest(text).into();
            let stored = known.and_then(|known| {
                let mut select = known.prepare_cached("SELECT tokens FROM counts WHERE digest = ?").ok()?;
                select.query_one([digest], |row| row.get(0)).ok()
            });
            stored.unwrap_or_else(|| {
                *self.batch.counts.entry(digest).or_insert_with(|| TOKENIZER.count(text) as i64)
            })
        };
        texts.iter().map(|text| count(text.as_ref())).sum()
    }
}

fn clipped(mut name: String) -> String {
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}
