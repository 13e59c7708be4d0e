//! The tokens that are good now. Each request looks at the store's stamp first, so a removed token never gets
//! another one in; the watcher ends its sessions even if no request comes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use usher_catalog::Stamps;
use usher_catalog::trust::{Token, Trust};
use usher_home::Home;

use super::Rate;

/// A token, with what its clients have in common.
pub(super) struct Holder {
    pub token: Token,
    pub rate: Arc<Rate>,
    /// Ends its sessions.
    pub revoked: CancellationToken,
}

pub(super) struct Tokens {
    home: Home,
    stopping: CancellationToken,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// `None` until the store has been read, and while it cannot be.
    stamps: Option<Stamps>,
    by_hash: HashMap<String, Arc<Holder>>,
}

impl Tokens {
    pub fn new(home: Home, stopping: CancellationToken) -> Self {
        Self { home, stopping, known: Mutex::default() }
    }

    /// Says whether the store can be read. While it cannot, no token is good.
    pub fn refresh(&self) -> bool {
        let mut known = self.known.lock();
        if known.stamps.as_ref().is_some_and(|stamps| !stamps.have_changed()) {
            return true;
        }
        let began = SystemTime::now();
        let trust = Trust::load(&self.home);
        known.stamps = trust.is_ok().then(|| Stamps::after_reading(vec![self.home.trust()], began));
        let mut before = std::mem::take(&mut known.by_hash);
        for token in trust.iter().flat_map(Trust::tokens) {
            // Sessions follow a change of servers by themselves, but have their place and their trust for good.
            let is_same = |known: &Holder| {
                (&known.token.project, known.token.trusted) == (&token.project, token.trusted)
            };
            let holder = match before.get(&token.hash).filter(|known| is_same(known)).cloned() {
                Some(holder) => {
                    before.remove(&token.hash);
                    holder
                }
                None => {
                    let (rate, revoked) = (Arc::new(Rate::new()), self.stopping.child_token());
                    Arc::new(Holder { token: token.clone(), rate, revoked })
                }
            };
            known.by_hash.insert(token.hash.clone(), holder);
        }
        before.values().for_each(|holder| holder.revoked.cancel());
        trust.is_ok()
    }

    /// It is looked up by its hash, so the time that this takes says nothing of a token's text.
    pub fn find(&self, text: &str) -> Option<Arc<Holder>> {
        self.known.lock().by_hash.get(&Token::hash_of(text)).cloned()
    }
}
