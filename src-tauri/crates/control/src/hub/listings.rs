//! Searches the directory for the window, which asks at each key. A company's list is fetched once for them all.

use std::sync::Arc;
use std::time::Duration;

use super::Hub;
use crate::directory::{self, Error, Listing};

const KEPT: Duration = Duration::from_secs(60);

impl Hub {
    pub(super) async fn directory(self: &Arc<Self>, query: &str) -> Result<Vec<Listing>, Error> {
        let mut kept = self.listings.lock().await;
        if kept.is_none() {
            *kept = Some(directory::all(self.context()).await?);
            let hub = Arc::clone(self);
            tokio::spawn(async move {
                tokio::time::sleep(KEPT).await;
                hub.listings.lock().await.take();
                hub.worked_hard.notify_one();
            });
        }
        Ok(directory::search(kept.as_deref().unwrap_or_default(), query))
    }
}
