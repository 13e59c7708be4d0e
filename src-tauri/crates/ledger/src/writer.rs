//! Turns what one relay offers and does into tokens.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use sha2::{Digest, Sha256};
use usher_catalog::placement::BYTES_PER_TOKEN;
use usher_secrets::Redactor;

use crate::batch::{Batch, SessionKey};
use crate::event::{Event, KeptOut, Kind, Outcome, unix_millis};
use crate::leftovers;
use crate::session::{Part, Share};
use crate::{Comparison, Error, Listing, Offer, ServerSource, Tokenizer, store, trace};

/// Names come from agents and hosts, and may be anything.
const MAX_NAME_BYTES: usize = 128;
/// Counting again is quicker than waiting for the counts of a ledger that is locked.
const READ_PATIENCE: Duration = Duration::from_millis(100);
const TOKENIZER: Tokenizer = Tokenizer::Cl100kBase;
/// Claude Code takes no more tokens of one result, so no more can have been kept out of a context.
const LARGEST_RESULT: usize = 25_000;

struct Account {
    source: ServerSource,
    share: Share,
    /// The tools that the session has called.
    called: HashSet<String>,
}

/// Does its work on the caller's thread. A relay uses one through a [`crate::SessionRecord`].
pub struct Writer {
    path: PathBuf,
    session: SessionKey,
    redactor: Redactor,
    /// Without its servers, which are in `accounts`. `None` until the host has been offered anything.
    part: Option<Part>,
    accounts: BTreeMap<String, Account>,
    /// The part as it was last written, and the periods of that write.
    written: Option<(Part, BTreeSet<i64>)>,
    batch: Batch,
}

impl Writer {
    pub fn new(path: PathBuf, host: &str, started: SystemTime) -> Self {
        // JavaScript holds 53 bits.
        let id = (RandomState::new().hash_one(started) >> 11) as i64;
        let session = SessionKey { id, started: unix_millis(started), host: clipped(host.to_owned()) };
        Self {
            path,
            session,
            redactor: Redactor::default(),
            part: None,
            accounts: BTreeMap::new(),
            written: None,
            batch: Batch::default(),
        }
    }

    /// Takes these secrets out of all that it stores, besides those that it can tell by their shape.
    pub fn redacting(self, redactor: Redactor) -> Self {
        Self { redactor, ..self }
    }

    /// Sets what the session offers. Given again, it corrects the earlier figures.
    pub fn offer(&mut self, offer: Offer) {
        let known = store::open_to_read(&self.path, READ_PATIENCE).ok();
        let known = known.as_ref();
        let tools = offer.servers.iter().map(|server| server.tools).sum();
        let comparison = Comparison::of_host(&self.session.host, offer.host_searches, tools);
        let resting = self.remembered(known, &offer.resting.join("\0"), || count(&offer.resting));
        // A rename must not make another entry of it, and so another session.
        let first = Part { entry: offer.entry, relay_bytes: offer.relay_bytes as i64, ..Part::default() };
        self.part = Some(Part { defers: comparison.defers(), resting, ..self.part.take().unwrap_or(first) });

        let mut before = std::mem::take(&mut self.accounts);
        for source in offer.servers {
            let mut share = self.share_of(&source, comparison, known);
            let (was_awake, called) =
                before.remove(&source.name).map(|it| (it.share.is_awake, it.called)).unwrap_or_default();
            share.is_awake = was_awake;
            self.accounts.insert(source.name.clone(), Account { source, share, called });
        }
    }

    fn share_of(
        &mut self,
        source: &ServerSource,
        comparison: Comparison,
        known: Option<&Connection>,
    ) -> Share {
        let server = LazyCell::new(&source.read);
        let key = |figure: &str| format!("{figure}\0{}\0{}", source.name, source.fingerprint);
        let mut tokens = |how: Comparison| {
            self.remembered(known, &key(&format!("{how:?}")), || count(&how.resting(&server)))
        };
        let (loaded, baseline) = (tokens(Comparison::AllLoaded), tokens(comparison));
        let cost = match &source.listing {
            Listing::Listed => baseline,
            Listing::Routed(routes) => {
                self.remembered(known, &key(&format!("{comparison:?} {routes}")), || {
                    let listed =
                        server.still_listed().map_or(0, |listed| count(&comparison.resting(&listed)));
                    listed + TOKENIZER.count(routes) as i64
                })
            }
        };
        let tools = self.remembered(known, &key("tools"), || server.tools.len() as i64);
        self.batch.servers.insert(source.name.clone(), (tools, loaded));
        Share { baseline, cost, has_entry: source.has_entry, is_awake: false }
    }

    pub fn record(&mut self, mut event: Event, trace: Option<&mut trace::Output>) {
        if let Some(detail) = &mut event.detail {
            detail.scrub(&self.redactor);
            for name in [&mut event.server, &mut event.tool] {
                *name = self.redactor.redact(name).into_owned();
            }
        }
        (event.server, event.tool) = (clipped(event.server), clipped(event.tool));
        let shown = std::mem::take(&mut event.shown);
        let shares = self.shares(&shown, &event.server);
        // Without an offer there is no session to charge.
        if self.part.is_some() {
            self.charge(&event, &shares);
        }
        if event.kind == Kind::Call && event.outcome != Outcome::Refused {
            self.note_first_call(&event);
        }
        if let Some(trace) = trace {
            trace.push(&event, &shares);
        }
        self.batch.push(event, shares.values().sum());
    }

    /// For the tokens and the turn that the agent would not have needed without Usher.
    fn charge(&mut self, event: &Event, shares: &BTreeMap<String, u64>) {
        let at = unix_millis(event.ended);
        if event.is_discovery() {
            for (server, tokens) in shares {
                self.batch.change(at, server).discovery += *tokens as i64;
            }
        }
        if event.is_rereading {
            self.batch.change(at, "").kept_out -= (event.response_bytes / BYTES_PER_TOKEN) as i64;
        }
        let has_routes = || self.accounts.values().any(|account| account.source.listing != Listing::Listed);
        let is_lookup = event.is_discovery() && event.kind != Kind::Search;
        if is_lookup || event.is_rereading || (event.is_misaddressed() && has_routes()) {
            self.batch.change(at, "").detours += 1;
        }
    }

    fn note_first_call(&mut self, event: &Event) {
        let Some(account) =
            self.accounts.get_mut(&event.server).filter(|it| !it.called.contains(&event.tool))
        else {
            return;
        };
        let change = self.batch.change(unix_millis(event.ended), &event.server);
        let is_routed = account.source.listing != Listing::Listed;
        change.uses += i64::from(is_routed && account.called.is_empty());
        account.called.insert(event.tool.clone());
        account.share.is_awake = true;
        // A host that defers loads the definition now. With Usher it still does, if it has the tool by name.
        if self.part.as_ref().is_some_and(|part| part.defers) {
            let server = (account.source.read)();
            let tool = server.tools.iter().find(|tool| tool.name == event.tool);
            let tokens = tool.map_or(0, |tool| TOKENIZER.count(&tool.definition) as i64);
            change.baseline += tokens;
            if !is_routed || server.listed.contains(&event.tool) {
                change.resting += tokens;
            }
        }
    }

    pub fn record_kept_out(&mut self, kept: KeptOut) {
        let tokens = |bytes: usize| (bytes / BYTES_PER_TOKEN).min(LARGEST_RESULT) as i64;
        if self.part.is_some() {
            self.batch.change(unix_millis(kept.at), &clipped(kept.server)).kept_out +=
                tokens(kept.whole_bytes) - tokens(kept.shown_bytes);
        }
    }

    /// Writes what is new, waiting up to `patience` for other writers. On failure it is kept.
    pub fn flush(&mut self, patience: Duration) -> Result<(), Error> {
        let periods = self.batch.periods();
        if !self.batch.is_empty() || !self.batch.servers.is_empty() || self.written.is_none() {
            let is_written = |part: &Part| {
                self.written
                    .as_ref()
                    .is_some_and(|(written, known)| written == part && periods.is_subset(known))
            };
            let part = Self::whole_part(self.part.as_ref(), &mut self.accounts);
            self.batch.part = part.filter(|part| !is_written(part));
        }
        if !self.batch.is_empty() {
            store::write(&self.path, patience, |transaction| self.batch.write(transaction, &self.session))?;
        }
        if let Some(part) = std::mem::take(&mut self.batch).part {
            self.written = Some((part, periods));
        }
        Ok(())
    }

    /// Call this last. What the ledger has not taken is left for its next user, and what others left is written.
    pub(crate) fn hand_on(&self) {
        if self.batch.is_empty() {
            leftovers::take_up(&self.path);
        } else if let Err(error) = leftovers::leave(&self.path, &self.session, &self.batch) {
            tracing::warn!("the end of this session will not be in the ledger: {error}");
        }
    }

    fn whole_part(part: Option<&Part>, accounts: &mut BTreeMap<String, Account>) -> Option<Part> {
        let mut part = part?.clone();
        for (name, account) in accounts {
            account.share.is_awake |= (account.source.is_awake)();
            part.servers.insert(name.clone(), account.share.clone());
        }
        Some(part)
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

    /// A figure that this or an earlier session has worked out for `key`, or else `work_out`'s.
    fn remembered(&mut self, known: Option<&Connection>, key: &str, work_out: impl FnOnce() -> i64) -> i64 {
        let digest: [u8; 32] = Sha256::digest(key).into();
        let stored = known.and_then(|known| {
            let mut select = known.prepare_cached("SELECT tokens FROM counts WHERE digest = ?").ok()?;
            select.query_one([digest], |row| row.get(0)).ok()
        });
        stored.unwrap_or_else(|| *self.batch.counts.entry(digest).or_insert_with(work_out))
    }
}

fn count(texts: &[String]) -> i64 {
    texts.iter().map(|text| TOKENIZER.count(text) as i64).sum()
}

fn clipped(mut name: String) -> String {
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}
