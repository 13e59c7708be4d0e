//! Every operation that the hub serves. None gives a secret's value.
//!
//! After a change here or to a type named here, `cargo xtask types` rewrites the UI's types.

use usher_link::approval::{Choice, Question};
use usher_link::status::Status;

use super::approvals::Approval;
use super::event::Topic;
use super::memory::Memory;
use super::table::operations;
use super::{Event, Hub};
use crate::changes::{self, ChangedServer};
use crate::index::{self, Indexed};
use crate::policy::{self, Allowed};
use crate::switches;

operations! { hub;
    blocking status() -> Status = hub.status();
    blocking memory() -> Memory = hub.memory();
    /// One server, or with no name all of them.
    blocking setPaused(name: Option<String>, paused: bool) -> () =
        switches::set_paused(hub.context(), name.as_deref(), paused)?;
    /// Gives the faults that the relays will find.
    blocking reload() -> Vec<String> = switches::reload(hub.context())?;
    /// For relays: waits for the user's answer. Gives nothing if no app is there to ask.
    async askUser(question: Question) -> Option<Choice> = hub.ask_user(question).await;
    async approvals() -> Vec<Approval> = hub.approvals();
    /// Says whether the call was still waiting.
    async answerApproval(id: String, choice: Choice) -> bool = hub.answer(&id, choice);
    blocking waivers() -> Vec<Allowed> = policy::waivers(&hub.context().home)?;
    blocking revokeWaivers(server: String, tool: String) -> usize =
        policy::revoke(&hub.context().home, Some(&server), Some(&tool))?;
    blocking toolChanges() -> Vec<ChangedServer> = changes::list(&hub.context().home);
    blocking acceptChanges(catalog: String, server: String, fingerprints: Vec<String>) -> () =
        changes::accept(&hub.context().home, &catalog, &server, &fingerprints)?;
    /// Starts each named server once, or all of them, with a `tested` event for each.
    async testServers(names: Vec<String>) -> Vec<Indexed> = hub.test(&names).await;
}

impl Hub {
    async fn test(&self, names: &[String]) -> Vec<Indexed> {
        let catalog = self.catalog();
        let report = index::index(&self.runtime, names, |indexed| {
            if let Some(entry) = catalog.find(&indexed.name).filter(|_| !indexed.skipped) {
                self.live.lock().judge(&entry.server, indexed.problem.clone());
            }
            self.emit(&Event::Tested { server: indexed.clone() });
            self.changed(Topic::Catalog);
        });
        report.await.servers
    }
}
