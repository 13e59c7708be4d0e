//! Gives up the catalog's servers and secrets that undone changes had put there, and nothing that the user
//! has written in Usher since.

use std::collections::{BTreeSet, HashMap, HashSet};

use usher_catalog::edit::Draft;
use usher_catalog::{CatalogFile, Server};
use usher_secrets::{Scope, Store};

use super::Rewind;
use super::tokens::{catalogs_of, scope_of, with_former_names};
use crate::journal::{self, Backup, Claim, Claimable, Moved, Record, settings};
use crate::placing::{identity, secret_names};
use crate::reach::{Reach, add_to_shared};
use crate::{Error, Machine};

const RULES: [&str; 8] = ["enabled", "only", "deny", "ask", "rules", "readOnly", "askDestructive", "locked"];
/// What is taken to have come from a host whose claim does not say.
const USUALLY_IMPORTED: [&str; 4] = ["enabled", "summary", "callTimeoutSeconds", "connectTimeoutSeconds"];

pub(super) fn has_rules(server: &Server) -> bool {
    settings(server).iter().any(|(field, _)| RULES.contains(&field.as_str()))
}

/// Forgets changes that were recorded but could not be made.
pub(crate) fn withdraw(machine: &Machine, store: &Store, backups: &[Backup]) -> Result<(), Error> {
    release(machine, store, &Vec::from_iter(backups), backups, &[])?;
    backups.iter().try_for_each(|backup| journal::discard(&backup.record.file))
}

/// The claims on one server.
#[derive(Default)]
struct Claims<'a> {
    undone: Vec<(&'a Claim, Option<&'a Moved>)>,
    /// The hosts that keep theirs.
    staying: HashSet<&'a str>,
    all: Vec<&'a Claim>,
}

impl Claims<'_> {
    fn launch_was_changed(&self, server: &Server) -> bool {
        let now = identity(server);
        !self.undone.iter().any(|(claim, moved)| {
            let as_imported = |moved| identity(&with_former_names(server, Some(claim), moved).0);
            claim.identity == now || moved.is_some_and(|moved| claim.identity == as_imported(moved))
        })
    }

    /// The server's settings that no host brought along, each with its field.
    fn written_in_usher(&self, server: &Server) -> Vec<(String, String)> {
        let mut own = settings(server);
        own.retain(|(field, digest)| {
            !self.all.iter().any(|claim| match &claim.settings {
                Some(imported) => imported.contains(digest),
                None => USUALLY_IMPORTED.contains(&field.as_str()),
            })
        });
        own
    }

    /// What is left of the server once the hosts that were given it have left, if anything.
    fn remainder(&self, server: &Server, others_need_usher: bool) -> Option<Server> {
        let mut left = server.clone();
        let Some(mut reach) = Reach::of(server) else {
            let was_made = self.undone.iter().any(|(claim, _)| claim.made_server);
            return (others_need_usher || !was_made).then_some(left);
        };
        for (claim, _) in &self.undone {
            if claim.added_host && !self.staying.contains(claim.host.as_str()) {
                reach.remove(&claim.host);
            }
        }
        reach.write_to(&mut left);
        (!reach.is_empty()).then_some(left)
    }
}

/// Takes out of the user's catalog what `undone` put in and nothing else needs, with its secrets. Returns
/// a note for each server that stays for the user's sake. `known` are all the backups that can be opened.
pub(super) fn release(
    machine: &Machine,
    store: &Store,
    undone: &[&Backup],
    known: &[Backup],
    stranded: &[String],
) -> Result<Vec<String>, Error> {
    let home = &machine.usher_home;
    let has_no_part =
        |backup: &&Backup| backup.record.header.claims.is_empty() && backup.undo.lifted.is_empty();
    if undone.iter().all(has_no_part) || !home.catalog().exists() {
        return Ok(Vec::new());
    }
    let mut staying = journal::waiting(home);
    staying.retain(|it| it.header.init.is_none() && undone.iter().all(|gone| gone.record.file != it.file));
    let (mut notes, mut unused) = (Vec::new(), BTreeSet::new());
    let edit = |draft: &mut Draft| -> Result<(), Error> {
        notes.clear();
        carry_again(machine, draft, undone, &staying)?;
        let catalog = Claimable::new(home, &home.catalog(), &draft.file()?);
        let mut claims: Vec<_> = catalog.servers.iter().map(|_| Claims::default()).collect();
        for backup in undone {
            let moved: HashMap<_, _> = backup.undo.moved.iter().map(|moved| (&moved.server, moved)).collect();
            for claim in &backup.record.header.claims {
                let Some(index) = catalog.position(claim) else { continue };
                claims[index].undone.push((claim, moved.get(&claim.server).copied()));
            }
        }
        for claim in staying.iter().flat_map(|record| &record.header.claims) {
            let Some(index) = catalog.position(claim) else { continue };
            claims[index].staying.insert(&claim.host);
            claims[index].all.push(claim);
        }
        for claim in known.iter().flat_map(|backup| &backup.record.header.claims) {
            let Some(index) = catalog.position(claim) else { continue };
            claims[index].all.push(claim);
        }
        // From the end, since each removal moves all that follows it.
        for (server, claims) in catalog.servers.iter().zip(&claims).rev() {
            if claims.undone.is_empty() || claims.undone.iter().any(|(it, _)| stranded.contains(&it.server)) {
                continue;
            }
            let name = &server.name;
            let own = claims.written_in_usher(server);
            if own.iter().any(|(field, _)| RULES.contains(&field.as_str())) {
                notes.push(format!(
                    "{name} has rules in Usher, which the catalog keeps. They do not hold in a restored host."
                ));
            }
            if claims.launch_was_changed(server) {
                if server.sandbox.is_some() {
                    notes.push(format!(
                        "{name} has a sandbox in Usher, which the catalog keeps. It does not hold in a restored host."
                    ));
                }
                if claims.launch_was_changed(&Server { sandbox: None, ..server.clone() }) {
                    notes.push(format!("{name} was changed in Usher. The host has its old entry back, and the catalog keeps the new one."));
                }
                continue;
            }
            let left = claims.remainder(server, !staying.is_empty());
            let kept = left.as_ref().map(settings).unwrap_or_default();
            match left {
                _ if !own.iter().all(|setting| kept.contains(setting)) => {}
                Some(left) if left == *server => {}
                Some(left) => draft.replace(name, &left)?,
                None => {
                    draft.release(name)?;
                    let imported =
                        claims.undone.iter().filter_map(|(_, moved)| *moved).flat_map(|it| &it.secrets);
                    unused.extend(imported.map(|(name, _)| name.clone()).chain(secret_names(server)));
                }
            }
        }
        Ok(())
    };
    let change = usher_catalog::edit::update(home, &home.catalog(), edit)?;
    let left = CatalogFile::parse(&change.path, change.after.trim_start_matches('\u{feff}'))?;
    let mut used: BTreeSet<_> =
        left.definitions.iter().flat_map(|definition| secret_names(&definition.server)).collect();
    let origin = usher_catalog::Origin::at(home, &change.path);
    used.extend(left.place_proposals().flat_map(|(place, _)| origin.secret_names(place.spec.templates())));
    store.remove_all(&Scope::user(), unused.difference(&used).cloned().collect())?;
    Ok(notes)
}

/// A host that loses entries which it had got back, and still launches Usher, needs their rules in the catalog.
fn carry_again(
    machine: &Machine,
    draft: &mut Draft,
    undone: &[&Backup],
    staying: &[Record],
) -> Result<(), Error> {
    let still_launches =
        |backup: &&&Backup| staying.iter().any(|it| it.header.host == backup.record.header.host);
    let lifted: Vec<_> =
        undone.iter().filter(still_launches).flat_map(|backup| &backup.undo.lifted).collect();
    if lifted.is_empty() {
        return Ok(());
    }
    let mut catalog = Claimable::new(&machine.usher_home, &machine.usher_home.catalog(), &draft.file()?);
    for (id, binding) in lifted {
        let Some(index) = catalog.position_of(id) else { continue };
        let server = &mut catalog.servers[index];
        match Reach::of(server) {
            Some(mut reach) => {
                reach.add(binding);
                reach.write_to(server);
            }
            None => add_to_shared(server, binding),
        }
        draft.replace(&server.name, server)?;
    }
    Ok(())
}

/// A project's secrets go once its catalog has.
pub(super) fn forget_project_secrets(store: &Store, rewind: &Rewind) -> Result<(), Error> {
    for backup in rewind.backups.iter().filter(|_| rewind.stranded.is_empty()) {
        let secrets = backup.undo.moved.iter().flat_map(|moved| &moved.secrets);
        let names: Vec<_> = secrets.map(|(name, _)| name.clone()).collect();
        let catalogs: Vec<_> = catalogs_of(backup).into_iter().flatten().collect();
        if catalogs.last().is_some_and(|catalog| !catalog.exists()) {
            for catalog in &catalogs {
                store.remove_all(&scope_of(Some(catalog)), names.clone())?;
            }
        }
    }
    Ok(())
}
