//! Narrows the catalog to what one relay serves. Its catalog and its context change only here.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use usher_catalog::placement::{Door, Placement};
use usher_catalog::{Catalog, Context, Entry, same_name};

use crate::relay::{Mode, Relay};

/// What the host's own files say of the servers.
#[derive(Default, PartialEq)]
pub(crate) struct HostView {
    /// By the server's name in the catalog.
    placements: HashMap<String, Arc<Placement>>,
    /// For a server that is not among them.
    otherwise: Arc<Placement>,
    pub files: Vec<PathBuf>,
    pub resources_cost_tokens: bool,
    pub result_limit: Option<usize>,
    /// Whether a server is left out because the host has it under its own name.
    pub has_named: bool,
    /// Those of them whose entries the host launches, for the session's accounts.
    pub in_own_entries: Vec<Arc<Entry>>,
    pub host_searches: Option<bool>,
}

impl Relay {
    pub(crate) fn take_up(&self, context: Arc<Context>, mut catalog: Catalog) {
        let mut view = HostView::default();
        if let Some(read) = &self.placement_reader {
            let read = read(&context, &catalog);
            if read.serves_nothing {
                (catalog.entries, catalog.sources, catalog.worlds) = (Vec::new(), Vec::new(), None);
                view.has_named = true;
            }
            let placements = read.servers.into_iter().map(|(name, placement)| (name, Arc::new(placement)));
            view.placements = placements.collect();
            (view.files, view.resources_cost_tokens) = (read.files, read.resources_cost_tokens);
            view.host_searches = read.host_searches;
            view.result_limit = read.result_limit;
        }
        if let Mode::Named(asked) = &self.mode {
            let entry = self.find_named(asked, &catalog);
            view.placements.retain(|name, _| entry.as_ref().is_some_and(|entry| entry.name() == name));
            let has_no_host = self.placement_reader.is_none() || context.token().is_some();
            if let Some(entry) = entry.as_ref().filter(|_| has_no_host) {
                Arc::make_mut(view.placements.entry(entry.name().to_owned()).or_default()).door = Door::Named;
            }
            (catalog.entries, catalog.sources, catalog.worlds) = (Vec::from_iter(entry), Vec::new(), None);
        } else {
            let all = catalog.entries.len();
            let named = catalog.entries.extract_if(.., |entry| view.of(entry.name()).door == Door::Named);
            view.in_own_entries = named.filter(|entry| view.of(entry.name()).is_launched).collect();
            view.has_named |= catalog.entries.len() < all;
        }
        let has_own_routes = view.placements.values().any(|placement| placement.door == Door::OwnRoute);
        self.results.shelf.share_in(has_own_routes.then(|| context.home.cache().join("results")));
        let view = Arc::new(view);
        let before = std::mem::replace(&mut *self.host_view.write(), Arc::clone(&view));
        self.pool.apply(context, catalog);
        if before != view {
            self.pool.count_change();
        }
    }

    /// The server that this relay has been serving, whatever it is called now. At first, the one that has the
    /// name, or else had it.
    fn find_named(&self, asked: &str, catalog: &Catalog) -> Option<Arc<Entry>> {
        let served = self.named_server().map(|server| server.entry());
        let same = served.and_then(|served| catalog.entries.iter().find(|entry| entry.id == served.id));
        // One that has the name but is off here must not be stood in for.
        let is_taken = catalog.in_force().iter().any(|(_, found)| same_name(&found.server.name, asked));
        same.or_else(|| if is_taken { catalog.find(asked) } else { catalog.find_by_any_name(asked) }).cloned()
    }

    /// Why it may serve less than the user expects, for a person.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = self.pool.catalog().problems.clone();
        if let Mode::Named(name) = &self.mode
            && self.named_server().is_none()
        {
            problems.push(format!(
                "No server here is named \"{name}\", so this entry has no tools. It may be off for this host or \
                 project: `usher list` shows. If you removed it, `usher undo` brings it back."
            ));
        }
        problems
    }

    pub(crate) fn host_view(&self) -> Arc<HostView> {
        Arc::clone(&self.host_view.read())
    }

    pub(crate) fn placement(&self, server: &str) -> Arc<Placement> {
        Arc::clone(self.host_view.read().of(server))
    }
}

impl HostView {
    fn of(&self, server: &str) -> &Arc<Placement> {
        self.placements.get(server).unwrap_or(&self.otherwise)
    }

    /// The placement of a server that the host has under its own name, as an agent might spell that.
    pub fn named(&self, server: &str) -> Option<&Placement> {
        let found = self.placements.iter().find(|(name, _)| same_name(name, server.trim()));
        found.map(|(_, placement)| &**placement).filter(|placement| placement.door == Door::Named)
    }
}
