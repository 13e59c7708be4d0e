//! Usher's own entries in a file that is being restored.

use serde_json::Value;

use super::rewind::Rewind;
use crate::document::{Document, Edit, Member, member};
use crate::journal::{Backup, Relay, Undo};
use crate::sources::entries;
use crate::{Error, Host, own_entry, relay};

/// An entry as it was, with the rules and approvals that it has been given while it launched Usher.
pub(super) fn with_later_changes(old: &Member, present: Option<&Value>) -> Member {
    let own = present.filter(|entry| own_entry::server_of(entry).is_some());
    match own.map(|entry| own_entry::restored(&old.value, entry)) {
        Some(value) if value != old.value => Member::new(&old.name, value),
        _ => old.clone(),
    }
}

impl Rewind {
    /// Whether the file has the entries once more that `backup` found at a restore, as when its host saves a stale copy.
    /// `used` are all the file's used backups, the newest first.
    pub fn is_stale(&self, backup: &Backup, used: &[Backup]) -> Result<bool, Error> {
        if self.is_catalog() {
            return Ok(false);
        }
        let document = self.document()?;
        let is_init = |entry: &Value| relay::flag(entry, relay::PROJECT_CATALOG).is_some();
        let relay_at = |at: &[String], name: &str| {
            let entry = member(&document.value, at, name).filter(|entry| relay::is_relay(entry))?;
            (backup.record.header.init.is_some() || !is_init(entry)).then_some(entry)
        };
        let added: Vec<_> = used.iter().filter_map(|backup| backup.undo.relay.as_ref()).collect();
        // A relay that the user wrote before the first import is what a restore leaves.
        let users_own = added.last().and_then(|first| first.previous.as_ref()).map(|member| &member.value);
        let mut relays = added.iter().filter_map(|added| relay_at(&added.at, &added.name));
        let mut moved = used.iter().flat_map(|backup| &backup.undo.moved);
        let mut new = used.iter().flat_map(|backup| &backup.undo.entries).filter(|it| it.previous.is_none());
        Ok(new.any(|added| relay_at(&added.at, &added.name).is_some())
            || relays.any(|entry| Some(entry) != users_own)
            || moved.any(|moved| relay_at(&moved.at, &moved.member.name).is_some()))
    }

    /// What undoes the backup's changes to the entries that each launch one server.
    pub fn own_entry_edits(&mut self, document: &Document, undo: &Undo) -> Vec<Edit> {
        self.had_relay |= !undo.entries.is_empty();
        let mut edits = Vec::new();
        for Relay { at, is_list, name, previous, .. } in &undo.entries {
            let present = member(&document.value, at, name);
            // One that was added may stand for an entry of an older backup, which then takes its place.
            let can_wait = previous.is_none() && self.header.init.is_none();
            if !can_wait && present.is_none_or(relay::is_relay) {
                let add = previous.iter().map(|previous| with_later_changes(previous, present)).collect();
                let remove = present.map(|_| name.clone()).into_iter().collect();
                edits.push(Edit { at: at.clone(), is_list: *is_list, remove, add });
            }
        }
        edits
    }

    /// Takes out the entries for the user's catalog that no backup knows, such as one that was renamed.
    pub fn remove_later_relays(&mut self, original: &[u8]) -> Result<(), Error> {
        let Some(host) = Host::of_id(&self.header.host) else { return Ok(()) };
        let original = Document::parse(&self.header.path, original)?;
        let mut edits = Vec::new();
        for entry in entries(&self.document()?.value, host.key, None) {
            let has_flag = |flag| relay::flag(&entry.value, flag).is_some();
            if relay::is_relay(&entry.value)
                && !["--config", relay::PROJECT_CATALOG].into_iter().any(has_flag)
                && !member(&original.value, &entry.at, &entry.name).is_some_and(relay::is_relay)
            {
                let remove = [entry.name].into();
                edits.push(Edit { at: entry.at, is_list: entry.is_list, remove, add: Vec::new() });
            }
        }
        self.edit(&edits, Vec::new())
    }
}
