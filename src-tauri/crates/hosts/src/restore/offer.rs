//! Offers each host an entry for the servers that it had only through Usher.

use std::collections::HashSet;

use serde_json::Value;
use usher_catalog::same_name;

use super::host_entry::host_entry;
use super::planner::Planner;
use super::release::has_rules;
use super::rewind::Rewind;
use super::{Offer, RestoreRequest};
use crate::document::{Edit, Member, lookup, members};
use crate::journal::{Backup, Relay};
use crate::placing::{inline_secrets, secret_names};
use crate::{Error, Host, files};

impl Planner<'_> {
    /// Lists the offers, and adds to the files those that the request takes. Hosts that are `staying` lose no server.
    pub fn offer_servers(
        &mut self,
        rewinds: &mut [Rewind],
        all: &[Backup],
        staying: &[&Host],
    ) -> Result<(), Error> {
        let mut files = Vec::new();
        let is_leaving = |rewind: &&mut Rewind| !staying.iter().any(|host| rewind.header.is_for(host));
        for rewind in rewinds.iter_mut().filter(is_leaving) {
            let of_file = |backup: &&Backup| {
                backup.record.header.path == rewind.header.path && backup.record.header.init.is_none()
            };
            let relay_of = |backup: &Backup| {
                Some((backup.project().is_some(), backup.undo.relay.clone().or_else(|| usual_place(backup))?))
            };
            files.extend(all.iter().filter(of_file).find_map(relay_of).map(|relay| (relay, rewind)));
        }
        // The user's own file, if the host has one.
        files.sort_by_key(|((is_project, _), _)| *is_project);
        let mut served = HashSet::new();
        for ((_, relay), rewind) in files {
            if served.insert(rewind.header.host.clone()) {
                self.offer_to(rewind, &relay, all)?;
            }
        }
        check_names(self.request, &self.report.offers)
    }

    fn offer_to(&mut self, rewind: &mut Rewind, relay: &Relay, all: &[Backup]) -> Result<(), Error> {
        let (id, file) = (rewind.header.host.clone(), rewind.header.path.clone());
        let (Some(host), Ok(document)) = (Host::of_id(&id), rewind.document()) else { return Ok(()) };
        let present = members(lookup(&document.value, &relay.at).unwrap_or(&Value::Null));
        let present: HashSet<_> = present.into_iter().map(|(name, _)| name.to_lowercase()).collect();
        let catalog = &self.tokens.catalog;
        let claims = all.iter().flat_map(|backup| &backup.record.header.claims);
        let imported: HashSet<_> =
            claims.filter(|claim| claim.host == id).filter_map(|claim| catalog.position(claim)).collect();
        let mut servers = Vec::new();
        for (index, server) in catalog.servers.iter().enumerate() {
            if !imported.contains(&index)
                && !present.contains(&server.name.to_lowercase())
                && server.is_on_for(&id)
            {
                servers.push(server.clone());
            }
        }
        let (mut added, mut tokens, mut is_tracked) = (Vec::new(), Vec::new(), None);
        for mut server in servers {
            let mut secrets = Vec::new();
            for name in secret_names(&server) {
                secrets.extend(self.tokens.get(None, &name)?.map(|value| (name, value)));
            }
            inline_secrets(&mut server, &secrets);
            let entry = if server.projects.is_some() {
                Err("only some projects have it".to_owned())
            } else if server.command.is_some() && usher_catalog::is_wsl_host(&id) {
                Err("its command is one for Windows".to_owned())
            } else if !secrets.is_empty()
                && *is_tracked.get_or_insert_with(|| files::is_tracked_anywhere(self.machine, &file))
            {
                Err("its token would go into a file that git tracks".to_owned())
            } else {
                host_entry(self.machine, host, &server)
            };
            let mut offer = Offer {
                id: format!("{id}/{}", server.name),
                server: server.name.clone(),
                host: host.name.into(),
                file: file.clone(),
                has_rules: has_rules(&server) || server.sandbox.is_some(),
                obstacle: entry.as_ref().err().cloned(),
                is_taken: false,
            };
            if let Ok(entry) = entry
                && self.request.add.iter().any(|name| offer.is_called(name))
            {
                offer.is_taken = true;
                added.push(Member::new(&server.name, entry));
                tokens.extend(secrets.into_iter().map(|(_, value)| value));
            }
            self.report.offers.push(offer);
        }
        if added.is_empty() {
            return Ok(());
        }
        let mut edits = Vec::new();
        let skeleton: Value = host.new_file.parse().unwrap_or_default();
        if rewind.content.is_none() && !members(&skeleton).is_empty() {
            let add = members(&skeleton).into_iter().map(|(key, value)| Member::new(key, value.clone()));
            edits.push(Edit { add: add.collect(), ..Edit::default() });
        }
        edits.push(Edit { at: relay.at.clone(), is_list: relay.is_list, add: added, ..Edit::default() });
        rewind.edit(&edits, tokens)
    }
}

/// Where a host without a shared entry has its servers.
fn usual_place(backup: &Backup) -> Option<Relay> {
    let (moved, changed) = (backup.undo.moved.iter(), backup.undo.entries.iter());
    let mut places = moved.map(|it| (&it.at, it.is_list)).chain(changed.map(|it| (&it.at, it.is_list)));
    let (at, is_list) = places.find(|(at, _)| at.len() < 3)?;
    Some(Relay { at: at.clone(), is_list, name: String::new(), previous: None, server: None })
}

impl Offer {
    fn is_called(&self, name: &str) -> bool {
        same_name(name, &self.id) || same_name(name, &self.server)
    }
}

/// Refuses a request for a server that is not on offer.
pub(super) fn check_names(request: &RestoreRequest, offers: &[Offer]) -> Result<(), Error> {
    for name in &request.add {
        let named: Vec<_> = offers.iter().filter(|offer| offer.is_called(name)).collect();
        if !named.iter().any(|offer| offer.is_taken) {
            let why = named.iter().find_map(|offer| offer.obstacle.clone());
            let why = why.unwrap_or("no host that is restored had it only through Usher".into());
            return Err(Error::NotOffered { name: name.clone(), why });
        }
    }
    Ok(())
}
