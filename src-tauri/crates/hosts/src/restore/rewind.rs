//! Works out what one file becomes when its changes are undone.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::planner::Planner;
use super::projects;
use super::relays::with_later_changes;
use super::steps::Steps;
use super::tokens::Swaps;
use crate::arrange::consent::without_hooks;
use crate::document::{Document, Edit, member};
use crate::files::{self, fingerprint};
use crate::journal::{Backup, Header, Moved, Undo};
use crate::sources::entry_id;
use crate::{Error, FileAction, FileChange, Host, Outcome, Plan, ServerChange, relay};

/// One file, taken back through each of its backups in turn.
#[derive(Default)]
pub(super) struct Rewind {
    /// Of the newest backup.
    pub header: Header,
    /// Those that are applied, the newest first.
    pub backups: Vec<Backup>,
    pub found: Option<Vec<u8>>,
    pub content: Option<Vec<u8>>,
    pub had_relay: bool,
    pub new_folders: Vec<PathBuf>,
    /// Servers that stay in the catalog because they could not go back whole, by the names that they had.
    pub stranded: Vec<String>,
    /// Missing projects whose entries went back under their old folder.
    pub homeless: BTreeSet<PathBuf>,
    /// Every entry that was ever imported from it, as JSON.
    imported: HashSet<String>,
    /// The places and names of the entries that a newer backup has dealt with.
    settled: HashSet<(Vec<String>, String)>,
    /// The content that was last asked for as a document, and that document.
    parsed: RefCell<Option<(Vec<u8>, Rc<Document>)>>,
    is_edited: bool,
    returned: Vec<Moved>,
    steps: Steps,
}

/// A file whose backups go on waiting.
pub(super) struct Unapplied {
    pub header: Header,
    pub has_relay: bool,
}

impl Planner<'_> {
    /// `waiting` and `used` are the file's backups, the newest first.
    pub fn rewind(
        &mut self,
        header: &Header,
        found: Option<Vec<u8>>,
        waiting: Vec<Backup>,
        used: &[Backup],
    ) -> Result<Rewind, Error> {
        let imported = waiting.iter().chain(used).flat_map(|backup| &backup.undo.moved);
        let imported = imported.map(|moved| moved.member.value.to_string()).collect();
        let content = found.clone();
        let mut rewind = Rewind { header: header.clone(), content, found, imported, ..Rewind::default() };
        let mut original = Vec::new();
        for backup in waiting {
            original = self.undo(&mut rewind, backup)?;
        }
        let mut now = None;
        for backup in used {
            let known = now.get_or_insert_with(|| fingerprint(rewind.content.as_deref()));
            if *known == backup.undo.after || rewind.is_stale(backup, used)? {
                original = self.undo(&mut rewind, backup.clone())?;
                now = None;
            }
        }
        // The other entries of a file that gets only some servers back are still in use.
        rewind.had_relay &= rewind.backups.iter().any(|backup| backup.undo.part_of.is_none());
        if rewind.had_relay && header.init.is_none() && rewind.content.as_ref() != Some(&original) {
            rewind.remove_later_relays(&original)?;
        }
        if rewind.content != rewind.found {
            files::check_writable(&header.path)?;
        }
        Ok(rewind)
    }

    /// Returns the bytes that the file had before the backup's change.
    fn undo(&mut self, rewind: &mut Rewind, mut backup: Backup) -> Result<Vec<u8>, Error> {
        let path = &rewind.header.path.clone();
        let original = self.cipher.before(&backup.record)?;
        let before = backup.undo.existed.then(|| original.clone());
        let is_untouched = fingerprint(rewind.content.as_deref()) == backup.undo.after;
        if backup.undo.has_no_entries() && !backup.undo.has_hook {
            // A project's catalog, or another file of Usher's own, is put back whole or not at all.
            if is_untouched {
                (rewind.content, rewind.new_folders) = (before, backup.undo.new_folders.clone());
            } else if rewind.content != before {
                self.report.plan.notes.push(format!("{} was edited since, so it is kept.", path.display()));
            }
            rewind.backups.push(backup);
            return Ok(original);
        }
        let document = rewind.document()?;
        let Swaps { mut undo, texts, edits: renewals } = self.swap_tokens(rewind, &mut backup, &document)?;
        self.ask_for_projects(rewind, &backup);
        let is_untouched = is_untouched && !undo.moved.iter().any(|moved| moved.follows_project);
        let mut edits = Vec::new();
        if !is_untouched {
            edits = projects::refile(&document, &mut undo.moved);
        }
        edits.extend(rewind.edits(&document, &undo, &mut self.report.plan));
        let tokens = undo.moved.iter().flat_map(|moved| moved.secrets.iter().chain(&moved.renewed));
        rewind.steps.add(&document, &edits, tokens.map(|(_, value)| value.clone()));
        for added in undo.entries.iter().filter(|entry| entry.previous.is_none()) {
            rewind.steps.add_unedited(added);
        }
        rewind.is_edited |= !is_untouched || !renewals.is_empty();
        if is_untouched && renewals.is_empty() {
            (rewind.content, rewind.new_folders) = (before, undo.new_folders);
        } else if is_untouched {
            let before = Document::parse(path, &original)?;
            let swapped = before.with_swaps(&texts, &renewals);
            rewind.content = Some(swapped.map_or_else(|| before.edited(path, &renewals), Ok)?);
        } else if !edits.is_empty() {
            rewind.content = Some(document.edited(path, &edits)?);
        }
        rewind.backups.push(backup);
        Ok(original)
    }
}

impl Rewind {
    pub fn document(&self) -> Result<Rc<Document>, Error> {
        let content = self.content.as_deref().unwrap_or_default();
        if let Some((_, document)) = self.parsed.borrow().as_ref().filter(|(bytes, _)| bytes == content) {
            return Ok(Rc::clone(document));
        }
        let document = Rc::new(Document::parse(&self.header.path, content)?);
        self.parsed.replace(Some((content.to_vec(), Rc::clone(&document))));
        Ok(document)
    }

    pub fn is_catalog(&self) -> bool {
        self.header.init.as_ref().is_some_and(|(_, catalog)| *catalog == self.header.path)
    }

    /// Whether the servers of another file depend on this one as it is now.
    pub fn serves(&self, Unapplied { header: other, has_relay }: &Unapplied) -> bool {
        if self.is_catalog() {
            return other.init == self.header.init;
        }
        // A file with a relay of its own, as an editor's project has, needs no other.
        self.had_relay
            && self.header.init.is_none()
            && other.claims.iter().any(|claim| claim.host == self.header.host)
            && (other.host != self.header.host || !(*has_relay || other.keeps_every_entry()))
    }

    pub fn give_up(self) -> Unapplied {
        Unapplied { header: self.header, has_relay: self.had_relay }
    }

    /// What puts the backup's entries back into the file as it now is.
    fn edits(&mut self, document: &Document, undo: &Undo, plan: &mut Plan) -> Vec<Edit> {
        let mut edits = self.own_entry_edits(document, undo);
        edits.extend(without_hooks(&document.value).filter(|_| undo.has_hook));
        let present = |at: &[String], name: &str| member(&document.value, at, name);
        let added = undo.relay.as_ref();
        self.had_relay |= added.is_some();
        // An entry that had the relay's name takes its place below.
        let is_reused =
            |at: &[String], name: &str| undo.moved.iter().any(|it| it.at == at && it.member.name == name);
        if let Some(added) = added.filter(|added| !is_reused(&added.at, &added.name))
            && present(&added.at, &added.name).is_some_and(relay::is_relay)
        {
            let (at, add) = (added.at.clone(), Vec::from_iter(added.previous.clone()));
            edits.push(Edit { at, is_list: added.is_list, remove: [added.name.clone()].into(), add });
        }
        for moved in &undo.moved {
            let name = &moved.member.name;
            // The newest import of an entry decides what comes back.
            let is_back = !self.settled.insert((moved.at.clone(), name.clone()));
            let remove = match present(&moved.at, name) {
                None => BTreeSet::new(),
                Some(entry) if relay::is_relay(entry) => [name.clone()].into(),
                Some(entry) if *entry == moved.member.value || is_back => continue,
                // The host wrote a stale copy back, with the token of that time.
                Some(entry) if self.imported.contains(&entry.to_string()) => [name.clone()].into(),
                Some(_) => {
                    let (path, server) = (self.header.path.display(), &moved.server);
                    plan.notes.push(format!(
                        "{path} has a newer entry called {name}, which is kept. Usher's {server} is left as it is."
                    ));
                    self.stranded.push(server.clone());
                    continue;
                }
            };
            self.had_relay |= present(&moved.at, name).is_some_and(relay::is_relay);
            edits.push(Edit {
                at: moved.at.clone(),
                is_list: moved.is_list,
                remove,
                add: vec![with_later_changes(&moved.member, present(&moved.at, name))],
            });
            self.returned.push(moved.clone());
        }
        edits
    }

    pub fn edit(&mut self, edits: &[Edit], tokens: Vec<String>) -> Result<(), Error> {
        if !edits.is_empty() {
            let document = self.document()?;
            self.content = Some(document.edited(&self.header.path, edits)?);
            self.steps.add(&document, edits, tokens);
            self.is_edited = true;
        }
        Ok(())
    }

    pub fn show(&self, plan: &mut Plan) {
        let Header { host, path, .. } = &self.header;
        let has_work = self.content != self.found || (!self.backups.is_empty() && self.homeless.is_empty());
        if let Some(host) = Host::of_id(host).filter(|_| has_work) {
            plan.add_host(host, crate::Mode::Meta);
        }
        plan.servers.extend(self.returned.iter().map(|moved| ServerChange {
            id: entry_id(path, &moved.at, &moved.member.name),
            name: moved.member.name.clone(),
            host: host.clone(),
            file: path.clone(),
            project: moved.project.clone(),
            outcome: Outcome::Returns,
            notes: Vec::new(),
        }));
        let action = match (&self.found, &self.content) {
            (found, content) if found == content => return,
            (_, None) => FileAction::Delete,
            (None, _) => FileAction::Create,
            _ if self.is_edited => FileAction::Edit,
            _ => FileAction::Revert,
        };
        plan.files.push(FileChange {
            path: path.clone(),
            host: host.clone(),
            action,
            diff: self.steps.diff(path, self.found.as_deref(), self.content.as_deref()),
        });
    }
}
