//! The access token that a connection sends, renewed by one process at a time.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::grant::Grant;
use super::{Account, Error, provider};

#[derive(Default)]
struct Cached {
    /// The note's revision when the keyring was last read.
    seen: Option<u64>,
    grant: Option<Grant>,
}

impl Cached {
    fn token(&self) -> Option<String> {
        self.grant.as_ref()?.access_token().map(str::to_owned)
    }
}

pub(crate) struct Tokens {
    pub account: Account,
    cached: Arc<Mutex<Cached>>,
}

impl Tokens {
    pub fn new(account: Account) -> Self {
        Self { account, cached: Arc::default() }
    }

    /// The token to send, if the user has signed in.
    pub async fn current(&self) -> Result<Option<String>, Error> {
        let mut cached = self.cached.lock().await;
        let revision = self.account.note().revision;
        if cached.seen != revision && !self.account.settings.client_credentials {
            let grant = if revision.is_some() { self.account.load().await? } else { None };
            *cached = Cached { seen: revision, grant };
        }
        let token = cached.token();
        if !cached.grant.as_ref().is_some_and(Grant::is_due) {
            return Ok(token);
        }
        drop(cached);
        match self.replace(token.clone(), None).await {
            Ok(renewed) => Ok(Some(renewed)),
            // The old token may have some life left, and the server is the judge of that.
            Err(_) => Ok(token),
        }
    }

    /// A token other than `stale`, which has expired or was refused with `challenge`.
    pub async fn replace(&self, stale: Option<String>, challenge: Option<String>) -> Result<String, Error> {
        let (account, mut cached) = (self.account.clone(), self.cached.clone().lock_owned().await);
        // In a task of its own, because a refresh token is spent once the provider has seen it: a
        // cancelled call must not drop its successor.
        let renewal = tokio::spawn(async move {
            if cached.token().is_none() || cached.token() == stale {
                renew(&account, &mut cached, stale.as_deref(), challenge.as_deref()).await?;
            }
            cached.token().ok_or(Error::SignInNeeded)
        });
        renewal.await.map_err(|_| Error::Busy)?
    }

    /// Waits for a renewal under way, so that the process does not exit in the middle of it.
    pub async fn settle(&self) {
        drop(self.cached.lock().await);
    }
}

async fn renew(
    account: &Account,
    cached: &mut Cached,
    stale: Option<&str>,
    challenge: Option<&str>,
) -> Result<(), Error> {
    if account.settings.client_credentials {
        cached.grant = Some(provider::client_credentials(account, challenge).await?);
        return Ok(());
    }
    if !account.is_signed_in() {
        return Err(Error::SignInNeeded);
    }
    let _lock = account.lock().await?;
    let stored = account.load().await?.ok_or(Error::SignInNeeded)?;
    // Ours is the newer only if the keyring refused to store it.
    let newest = cached.grant.clone().filter(|ours| ours.revision > stored.revision).unwrap_or(stored);
    let grant = if newest.access_token() != stale && !newest.is_due() {
        newest
    } else {
        let renewed = provider::refresh(account, newest).await?;
        if let Err(error) = account.save(&renewed).await {
            tracing::warn!("the renewed sign-in could not be stored, so only this session has it: {error}");
        }
        renewed
    };
    *cached = Cached { seen: account.note().revision, grant: Some(grant) };
    Ok(())
}
