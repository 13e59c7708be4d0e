//! What a server was refused: for the log, for the call that failed, and for its page.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::sandbox::{AddressRule, Bounds};
use usher_catalog::trust::ServerId;
use usher_home::{Home, files, stored};
use usher_secrets::Redactor;

use crate::folders;

const VERSION: u64 = 1;
const KEPT: usize = 20;
/// After this many different ones, a run's refusals are no longer logged or stored.
const MOST_REPORTED: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Refused {
    Read,
    Write,
    Network,
    Socket,
    Listen,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub kind: Refused,
    /// A path, or a host as `sandbox.network` has it.
    pub target: String,
    /// A way to the user's keys or to other programs is never offered.
    pub can_allow: bool,
}

impl Refusal {
    /// Whether a policy lists it by now.
    pub fn is_within(&self, bounds: &Bounds) -> bool {
        let target = files::canonical(self.target.as_ref());
        let holds = |paths: &[PathBuf]| paths.iter().any(|path| target.starts_with(files::canonical(path)));
        match self.kind {
            _ if !self.can_allow => false,
            Refused::Read => holds(&bounds.read) || holds(&bounds.write),
            Refused::Write => holds(&bounds.write),
            Refused::Network => {
                AddressRule::parse(&self.target).is_some_and(|rule| bounds.network.contains(&rule))
            }
            Refused::Socket | Refused::Listen => false,
        }
    }

    /// The option of `usher confine` that allows it.
    pub fn option(&self) -> Option<String> {
        let flag = match self.kind {
            Refused::Read => "--read",
            Refused::Write => "--write",
            Refused::Network => "--network",
            Refused::Socket | Refused::Listen => return None,
        };
        self.can_allow.then(|| format!("{flag} {}", usher_os::shell_word(&self.target)))
    }
}

/// Completes "Its sandbox does not let it …".
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = &self.target;
        match self.kind {
            Refused::Read => write!(f, "read {target}"),
            Refused::Write => write!(f, "change {target}"),
            Refused::Network => write!(f, "connect to {target}"),
            Refused::Socket => write!(f, "connect to the socket {target}"),
            Refused::Listen => f.write_str("listen for connections"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The newest first.
    refusals: Vec<Refusal>,
}

fn path(home: &Home, id: &ServerId) -> PathBuf {
    folders::of_server(home, id).join("refused.json")
}

/// The newest first. They can all be had again, so a damaged file counts as empty.
pub fn recent(home: &Home, id: &ServerId) -> Vec<Refusal> {
    stored::read::<Record>(&path(home, id), VERSION).ok().flatten().unwrap_or_default().refusals
}

pub fn dismiss(
    home: &Home,
    id: &ServerId,
    which: impl Fn(&Refusal) -> bool,
) -> Result<(), usher_home::Error> {
    change(home, id, |refusals| refusals.retain(|refusal| !which(refusal)))
}

fn change(
    home: &Home,
    id: &ServerId,
    change: impl FnOnce(&mut Vec<Refusal>),
) -> Result<(), usher_home::Error> {
    let _lock = files::lock(home, &path(home, id))?;
    let before = recent(home, id);
    let mut refusals = before.clone();
    change(&mut refusals);
    if refusals == before { Ok(()) } else { stored::write(&path(home, id), VERSION, &Record { refusals }) }
}

/// Those of one run.
pub(crate) struct Refusals {
    home: Home,
    id: Option<ServerId>,
    name: String,
    redactor: Redactor,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    count: u64,
    /// Each with the count that it last made.
    latest: VecDeque<(u64, Refusal)>,
    reported: Vec<Refusal>,
}

impl Refusals {
    pub fn new(home: &Home, id: Option<&ServerId>, name: &str, redactor: Redactor) -> Self {
        Self { home: home.clone(), id: id.cloned(), name: name.to_owned(), redactor, state: Mutex::default() }
    }

    pub fn mark(&self) -> u64 {
        self.state.lock().count
    }

    pub fn since(&self, mark: u64) -> Vec<Refusal> {
        let state = self.state.lock();
        state.latest.iter().filter(|(count, _)| *count > mark).map(|(_, refusal)| refusal.clone()).collect()
    }

    /// One that has just happened.
    pub fn add(&self, refusal: Refusal) {
        let refusal = self.report(refusal);
        let mut state = self.state.lock();
        state.count += 1;
        state.latest.retain(|(_, known)| *known != refusal);
        let count = state.count;
        state.latest.push_back((count, refusal));
        if state.latest.len() > KEPT {
            state.latest.pop_front();
        }
    }

    /// Logs and stores it, once in a run. Gives it fit to show.
    pub fn report(&self, mut refusal: Refusal) -> Refusal {
        let shown = self.redactor.redact(&refusal.target).replace(char::is_control, "?");
        refusal.can_allow &= shown == refusal.target;
        refusal.target = shown;
        let mut state = self.state.lock();
        if state.reported.len() >= MOST_REPORTED || state.reported.contains(&refusal) {
            return refusal;
        }
        state.reported.push(refusal.clone());
        drop(state);
        tracing::warn!("The sandbox of server \"{}\" did not let it {refusal}.", self.name);
        let keep = |refusals: &mut Vec<Refusal>| {
            refusals.retain(|known| *known != refusal);
            refusals.insert(0, refusal.clone());
            refusals.truncate(KEPT);
        };
        if let Some(Err(error)) = self.id.as_ref().map(|id| change(&self.home, id, keep)) {
            tracing::warn!("{error}");
        }
        refusal
    }
}
