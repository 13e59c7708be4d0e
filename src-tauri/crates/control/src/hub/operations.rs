//! Every operation that the hub serves. None gives a secret's value.
//!
//! After a change here or to a type named here, `cargo xtask types` rewrites the UI's types.

use usher_link::status::Status;

use super::event::Topic;
use super::memory::Memory;
use super::table::operations;
use super::{Event, Hub};
use crate::index::{self, Indexed};
use crate::switches;

operations! { hub;
    blocking status() -> Status = hub.status();
    blocking memory() -> Memory = hub.memory();
    /// One server, or with no name all of them.
    blocking setPaused(name: Option<String>, paused: bool) -> () =
        switches::set_paused(hub.context(), name.as_deref(), paused)?;
    /// Gives the faults that the relays will find.
    blocking reload() -> Vec<String> = switches::reload(hub.context())?;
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
