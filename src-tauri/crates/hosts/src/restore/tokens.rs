//! Gives returning entries the tokens that their servers use now, and keeps tokens out of git.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use usher_catalog::catalog_id;
use usher_catalog::template::Piece;
use usher_catalog::{CatalogFile, Server};
use usher_secrets::{Scope, Store};

use super::planner::Planner;
use super::rewind::Rewind;
use crate::document::{Document, Edit, Member, member};
use crate::journal::{Backup, Claim, Claimable, Moved, Undo};
use crate::placing::{identity, map_secrets, secret_names};
use crate::{Error, Host, Machine, credentials, files};

pub(super) struct Tokens<'a> {
    store: &'a Store,
    /// Empty if the user's catalog cannot be read, which must not stop a restore.
    pub catalog: Claimable,
    /// By project catalog, with `None` for the user's.
    values: HashMap<Option<PathBuf>, HashMap<String, String>>,
}

/// A backup with its tokens changed.
pub(super) struct Swaps {
    pub undo: Undo,
    /// Each old and new value.
    pub texts: Vec<(String, String)>,
    /// The same change, as edits of the original file.
    pub edits: Vec<Edit>,
}

fn load(machine: &Machine, catalog: &Path) -> Claimable {
    Claimable::new(
        &machine.usher_home,
        catalog,
        &CatalogFile::load(catalog).ok().flatten().unwrap_or_default(),
    )
}

/// Where a backup's secrets may be, the likeliest last. A project's are filed under its catalog's path.
pub(super) fn catalogs_of(backup: &Backup) -> Vec<Option<PathBuf>> {
    let own = backup.record.header.init.as_ref().map(|(_, catalog)| catalog.clone());
    backup.former_catalogs.iter().cloned().map(Some).chain([own]).collect()
}

pub(super) fn scope_of(catalog: Option<&PathBuf>) -> Scope {
    catalog.map_or_else(Scope::user, |catalog| Scope::catalog(&catalog_id(catalog)))
}

/// The server with its secrets called as they were at the import, and what each of those is called now.
pub(super) fn with_former_names(
    server: &Server,
    claim: Option<&Claim>,
    moved: &Moved,
) -> (Server, HashMap<String, String>) {
    let now = secret_names(server);
    let then: Vec<_> = moved.secrets.iter().map(|(name, _)| name.clone()).collect();
    let lost: Vec<_> = then.iter().filter(|name| !now.contains(name)).cloned().collect();
    let new: Vec<_> = now.into_iter().filter(|name| !then.contains(name)).collect();
    let renamed = |names: &HashMap<String, String>| {
        let mut server = server.clone();
        map_secrets(&mut server, &|name| {
            Piece::Secret(names.iter().find(|(_, now)| **now == name).map_or(name, |(then, _)| then.clone()))
        });
        server
    };
    // A token of any name will do if nothing else has changed, since it then goes where the old one went.
    let mut names: HashMap<_, _> = lost.iter().cloned().zip(new.iter().cloned()).collect();
    if claim.is_none_or(|claim| claim.identity != identity(&renamed(&names))) {
        // Usher 0.1.0 stored an edited token as `NAME-2`.
        let numbered = |then: String| {
            let number = |now: &&String| now.strip_prefix(&then)?.strip_prefix('-')?.parse::<u32>().ok();
            let now = new.iter().find(|now| number(now).is_some())?.clone();
            Some((then, now))
        };
        names = lost.into_iter().filter_map(numbered).collect();
    }
    (renamed(&names), names)
}

impl<'a> Tokens<'a> {
    pub fn new(machine: &Machine, store: &'a Store) -> Self {
        let catalog = load(machine, &machine.usher_home.catalog());
        Self { store, catalog, values: HashMap::new() }
    }

    pub fn get(&mut self, catalog: Option<PathBuf>, name: &str) -> Result<Option<String>, Error> {
        if !self.values.contains_key(&catalog) {
            let all = self.store.get_all(&scope_of(catalog.as_ref()))?;
            let all = all.into_iter().map(|(name, value)| (name, value.expose().to_owned()));
            self.values.insert(catalog.clone(), all.collect());
        }
        Ok(self.values[&catalog].get(name).cloned())
    }

    /// Notes in each of the backup's entries the values that its secrets have been given since.
    fn renew(&mut self, machine: &Machine, backup: &mut Backup) -> Result<(), Error> {
        let (header, catalogs) = (&backup.record.header, catalogs_of(backup));
        let claims = header.claims_by_name();
        let of_project =
            header.init.as_ref().map(|(_, catalog)| load(machine, catalog).servers).unwrap_or_default();
        for moved in backup.undo.moved.iter_mut().filter(|moved| !moved.secrets.is_empty()) {
            let claim = claims.get(moved.server.as_str()).copied();
            let server = match claim {
                Some(claim) => self.catalog.position(claim).map(|index| &self.catalog.servers[index]),
                None => of_project.iter().find(|server| server.name == moved.server),
            };
            // Once a restore has given a server up, its secrets' names are free for others.
            if server.is_none() && backup.record.used.is_some() {
                continue;
            }
            let names = server.map(|server| with_former_names(server, claim, moved).1).unwrap_or_default();
            for (name, old) in &moved.secrets {
                for catalog in &catalogs {
                    if let Some(value) = self.get(catalog.clone(), names.get(name).unwrap_or(name))? {
                        moved.renewed.retain(|(known, _)| known != name);
                        moved.renewed.extend((value != *old).then(|| (name.clone(), value)));
                    }
                }
            }
        }
        Ok(())
    }
}

impl Planner<'_> {
    /// The backup's entries as they are to be written into `document`.
    pub fn swap_tokens(
        &mut self,
        rewind: &mut Rewind,
        backup: &mut Backup,
        document: &Document,
    ) -> Result<Swaps, Error> {
        self.tokens.renew(self.machine, backup)?;
        let swaps = Swaps::of(backup.undo.clone());
        let path = &rewind.header.path;
        let brings_token = |moved: &&Moved| {
            let present = member(&document.value, &moved.at, &moved.member.name);
            !moved.secrets.is_empty() && present != Some(&moved.member.value)
        };
        if !swaps.undo.moved.iter().any(|moved| brings_token(&moved))
            || !files::is_tracked_anywhere(self.machine, path)
        {
            return Ok(swaps);
        }
        if !self.request.without_tokens {
            return Err(Error::Tracked { path: path.clone() });
        }
        let (host, mut undo) = (Host::of_id(&rewind.header.host), backup.undo.clone());
        for moved in undo.moved.iter_mut().filter(|moved| !moved.secrets.is_empty()) {
            moved.renewed.clear();
            for (name, _) in &moved.secrets {
                let variable = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                let (text, step) = match host.and_then(|host| host.syntax.reference(&variable)) {
                    Some(reference) => (reference, format!("Set the variable {variable}")),
                    None => (format!("YOUR_{variable}_HERE"), format!("Fill in YOUR_{variable}_HERE")),
                };
                let (path, entry) = (path.display(), &moved.member.name);
                let note =
                    format!("{entry} goes back into {path} without its token. {step} to make it work.");
                self.report.plan.notes.push(note);
                moved.renewed.push((name.clone(), text));
            }
            rewind.stranded.push(moved.server.clone());
        }
        let mut swaps = Swaps::of(undo);
        for moved in &mut swaps.undo.moved {
            // What stands for a token is no secret, so the preview shows it.
            moved.renewed.clear();
        }
        Ok(swaps)
    }
}

impl Swaps {
    fn of(mut undo: Undo) -> Self {
        let (mut texts, mut edits) = (Vec::new(), Vec::new());
        for moved in undo.moved.iter_mut().filter(|moved| !moved.renewed.is_empty()) {
            for (name, new) in &moved.renewed {
                let Some((_, old)) = moved.secrets.iter().find(|(known, _)| known == name) else { continue };
                let Member { value, written, .. } = &mut moved.member;
                *value = credentials::with_changed(value, old, new);
                *written = written.as_ref().map(|text| text.replace(old, new));
                texts.push((old.clone(), new.clone()));
            }
            let (remove, add) = ([moved.member.name.clone()].into(), vec![moved.member.clone()]);
            edits.push(Edit { at: moved.at.clone(), is_list: moved.is_list, remove, add });
        }
        Self { undo, texts, edits }
    }
}
