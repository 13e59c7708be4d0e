//! Opens and closes a session's account in the ledger.

use std::sync::Arc;
use std::time::Duration;

use usher_downstream::Client;

use super::Session;
use super::subscriptions::List;

/// Hosts kill a relay that is slow to exit, and a locked ledger is not worth that.
const CLOSING_TIME: Duration = Duration::from_secs(2);

impl Session {
    pub(super) fn name_host(&self) {
        let Some(record) = &self.relay.record else { return };
        let client = self.host.identity().info.object().unwrap_or_default();
        let client = client.text("name").unwrap_or_default();
        record.set_host(self.relay.pool.context().host.as_deref().unwrap_or(&client));
    }

    /// A host that never took the tool list, such as a health check, saved nothing.
    pub(super) fn note_offer(self: &Arc<Self>) {
        if let Some(record) = &self.relay.record
            && self.served.lock().contains_key(&List::Tools)
        {
            let session = Arc::downgrade(self);
            let searches = self.whereabouts.clues.host_searches;
            record.offer(move || session.upgrade()?.relay.ledger_offer(searches));
        }
    }

    pub(super) async fn close_accounts(self: &Arc<Self>) {
        let session = Arc::clone(self);
        let close = move || {
            if let Some(record) = &session.relay.record {
                record.close(CLOSING_TIME);
            }
        };
        usher_downstream::blocking(close).await;
    }
}
