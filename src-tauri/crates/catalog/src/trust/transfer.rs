//! Trust that follows a folder's move, or arrives from another machine.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use usher_home::Home;

use super::{Acceptance, ServerId, Trust};
use crate::origin::{USER, catalog_id};
use crate::{Origin, OriginKind, Relocation};

impl Trust {
    /// Files what is known of the catalogs in a folder under their new places.
    pub fn relocate(&mut self, relocation: &Relocation) {
        let moved = |path: &str| Some(relocation.path(Path::new(path))?.to_string_lossy().into_owned());
        for (old, new) in
            Vec::from_iter(self.servers.keys().filter_map(|old| Some((old.clone(), moved(old)?))))
        {
            for record in self.servers.remove(&old).unwrap_or_default().into_values() {
                // This displaces the record that a relay in the new place made for the same server.
                self.file(&new, record);
            }
        }
        for place in self.records_mut().flat_map(|record| &mut record.paused_in) {
            place.project = place.project.as_deref().and_then(moved).or(place.project.take());
        }
        for project in self.tokens.iter_mut().filter_map(|token| token.project.as_mut()) {
            if let Some(new) = relocation.path(project) {
                *project = new;
            }
        }
        for removed in &mut self.removed {
            if let Some(new) = moved(&removed.catalog) {
                removed.catalog = new;
            }
        }
        let places = std::mem::take(&mut self.places).into_iter();
        self.places = places.map(|(catalog, names)| (moved(&catalog).unwrap_or(catalog), names)).collect();
        for layer in self
            .records_mut()
            .filter_map(|record| record.accepted.as_mut())
            .flat_map(|accepted| &mut accepted.rules)
        {
            let conditions = layer
                .rules
                .iter_mut()
                .flat_map(|rule| rule.when.values_mut().chain(rule.unless.values_mut()));
            for text in conditions.flatten().chain(&mut layer.project) {
                if let Some(new) = relocation.text(text) {
                    *text = new;
                }
            }
        }
    }

    /// Where Usher's folder was, if all of the user's servers that have been seen were first seen elsewhere.
    pub fn former_home(&self, home: &Home) -> Option<PathBuf> {
        let own = catalog_id(&home.catalog());
        let ids = self.servers.get(USER)?.values().map(|record| &record.id);
        let seen: Vec<_> =
            ids.filter(|id| home.reviews().join(id.key()).exists()).map(ServerId::first_catalog).collect();
        if seen.contains(&&*own) {
            return None;
        }
        Some(Path::new(seen.first()?).parent()?.to_owned())
    }

    /// Adds what the user decided on another machine. `names` has the name here of each of their own servers, by
    /// its lower-case name there. Returns each server's id here, by its id there.
    pub fn take_in(
        &mut self,
        other: &Self,
        own: &Origin,
        names: &HashMap<String, String>,
    ) -> HashMap<ServerId, ServerId> {
        let mut ids = HashMap::new();
        for (catalog, records) in &other.servers {
            let shared = Origin { kind: OriginKind::Project, id: catalog.clone(), ..own.clone() };
            for (key, theirs) in records {
                let ours = match names.get(key) {
                    _ if catalog != USER => self.enrol(&shared, &theirs.name),
                    Some(name) => self.enrol(own, name),
                    None => continue,
                };
                ours.paused |= theirs.paused;
                for place in &theirs.paused_in {
                    if !ours.paused_in.contains(place) {
                        ours.paused_in.push(place.clone());
                    }
                }
                ours.approvals.extend(theirs.approvals.clone());
                match (&mut ours.accepted, &theirs.accepted) {
                    (Some(Acceptance { rules, .. }), Some(more)) => {
                        let more: Vec<_> =
                            more.rules.iter().filter(|layer| !rules.contains(layer)).cloned().collect();
                        rules.extend(more);
                    }
                    (None, Some(_)) => {
                        (ours.accepted, ours.launch) = (theirs.accepted.clone(), theirs.launch.clone())
                    }
                    (_, None) => {}
                }
                ids.insert(theirs.id.clone(), ours.id.clone());
            }
        }
        for (catalog, launches) in &other.places {
            for (name, launch) in launches {
                self.places.entry(catalog.clone()).or_default().entry(name.clone()).or_insert(launch.clone());
            }
        }
        ids
    }
}
