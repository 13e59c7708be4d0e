//! Offers a host that is being connected the servers that the user's other hosts have.

use std::cell::LazyCell;
use std::rc::Rc;

use usher_catalog::{Override, Server, same_name};

use super::Placer;
use crate::sources::Source;
use crate::{Error, KeptRules, Machine, NewHostOffer, kept_rules};

const ALL: &str = "*";

impl Placer<'_> {
    /// Lists what the hosts of these files are offered, and gives them the servers that are `wanted`. Each file comes
    /// with the names of its own entries.
    pub fn offer(
        &mut self,
        machine: &Machine,
        files: &[(Rc<Source>, Vec<String>)],
        wanted: &[String],
    ) -> Result<Vec<NewHostOffer>, Error> {
        let kept = LazyCell::new(|| kept_rules(machine));
        let offers: Vec<_> =
            files.iter().flat_map(|(file, own)| self.offer_to(file, own, wanted, &kept)).collect();
        let is_offered =
            |name: &String| name == ALL || offers.iter().any(|offer| same_name(name, &offer.server));
        match wanted.iter().find(|name| !is_offered(name)) {
            Some(name) => {
                let why = "it is not on offer. `usher list` shows your servers, and `usher edit` says which hosts get one";
                Err(Error::NotOffered { name: name.clone(), why: why.into() })
            }
            None => Ok(offers),
        }
    }

    /// Nothing is offered to a host that some server names already, nor a server of a name that is its `own`.
    fn offer_to(
        &mut self,
        Source { id, host, .. }: &Source,
        own: &[String],
        wanted: &[String],
        kept: &LazyCell<Vec<KeptRules>, impl FnOnce() -> Vec<KeptRules>>,
    ) -> Vec<NewHostOffer> {
        let names_it = |server: &Server| server.hosts.iter().flatten().any(|listed| same_name(listed, id));
        if self.slots.iter().any(|slot| names_it(&slot.server)) {
            return Vec::new();
        }
        let mut offers = Vec::new();
        for slot in &mut self.slots {
            // Two new hosts get the same, so the second does not copy from the first.
            let Some(before) = slot.before.as_ref() else { continue };
            let Some(mut copied) = overrides_for(before, id) else { continue };
            // The new host does not know the rules that the others enforce themselves.
            for theirs in kept.iter().filter(|theirs| same_name(&theirs.server, &before.name)) {
                let copy = Override { host: Some(id.clone()), ..theirs.rules.clone() };
                copied.extend((!copied.contains(&copy)).then_some(copy));
            }
            let name = before.name.clone();
            if own.iter().any(|own| same_name(own, &name)) {
                continue;
            }
            let has_rules =
                copied.iter().any(|item| *item != Override { enabled: item.enabled, ..scope_of(item) });
            let is_taken = wanted.iter().any(|wanted| wanted == ALL || same_name(wanted, &name));
            if is_taken {
                slot.server.hosts.get_or_insert_default().push(id.to_owned());
                slot.server.overrides.extend(copied);
            }
            offers.push(NewHostOffer { server: name, host: host.id.into(), has_rules, is_taken });
        }
        offers
    }
}

fn scope_of(item: &Override) -> Override {
    Override { host: item.host.clone(), project: item.project.clone(), ..Override::default() }
}

/// What gives a new host the server in the projects where its first host has it, and under the rules of all
/// its hosts. `None` if every host has it already, or none has it switched on.
fn overrides_for(server: &Server, id: &str) -> Option<Vec<Override>> {
    let hosts = server.hosts.as_ref().filter(|_| server.enabled)?;
    let is_for = |item: &Override, host: &str| item.host.as_ref().is_some_and(|named| same_name(named, host));
    let is_on = |host: &&String| {
        let own = server.overrides.iter().filter(|item| item.project.is_none() && is_for(item, host));
        own.filter_map(|item| item.enabled).next_back().unwrap_or(server.enabled)
    };
    let model = hosts.iter().find(is_on)?;
    let mut copies = Vec::new();
    for item in server.overrides.iter().filter(|item| hosts.iter().any(|host| is_for(item, host))) {
        let enabled = item.enabled.filter(|_| is_for(item, model));
        let copy = Override { host: Some(id.to_owned()), enabled, ..item.clone() };
        if copy != scope_of(&copy) && !copies.contains(&copy) {
            copies.push(copy);
        }
    }
    Some(copies)
}
