//! What a host needs besides entries before a server can go behind the meta-tools with its consent intact.
//! Without it the relay keeps every server named, which is safe and saves nothing.

use serde_json::Value;

use super::Arranger;
use crate::document::{Edit, Format, Member, members};
use crate::placement::{GEMINI_POLICY, hook};
use crate::sources::Source;

const HOOKS: &str = "hooks";

impl Arranger<'_, '_, '_> {
    pub(super) fn add_consent(&mut self, home: &Source, command: &str) {
        let machine = self.detector.files.machine;
        let user_file = |place| machine.locate(place).pop().map(|found| found.path);
        let path = match home.host.id {
            "claude-code" => user_file("$CLAUDE/settings.json"),
            "gemini-cli" => user_file("$GEMINI/policies/usher.toml"),
            _ => None,
        };
        let Some(path) = path else { return };
        let file = Source { path, ..home.clone() };
        let loaded = match self.detector.editable(&file) {
            Ok(loaded) => loaded,
            Err(why) => {
                let name = home.host.name;
                self.changes
                    .plan
                    .notes
                    .push(format!("{why} Until then, every server keeps its own tools in {name}."));
                return;
            }
        };
        if loaded.document.format() == Format::Json {
            if let Some(edit) = with_hooks(&loaded.document.value, command) {
                self.changes.add_edit(&file, &loaded, edit).has_hook = true;
                self.changes.plan.notes.push(format!(
                    "Usher's hooks in {} run only for its own tools. They let it search unasked, and have Claude Code \
                     ask about each routed tool as before.",
                    machine.display(&file.path)
                ));
            }
        } else if loaded.bytes.is_none() {
            let policy = Format::Toml.parse(GEMINI_POLICY).unwrap_or_default();
            let whole = |(key, value): (&str, &Value)| Member {
                written: Some(GEMINI_POLICY.to_owned()),
                ..Member::new(key, value.clone())
            };
            let add = members(&policy).into_iter().map(whole).collect();
            self.changes.add_edit(&file, &loaded, Edit { add, ..Edit::default() });
        }
    }
}

fn groups_of(settings: &Value, event: &str) -> Vec<Value> {
    settings[HOOKS][event].as_array().cloned().unwrap_or_default()
}

/// The edit that gives Claude Code's settings Usher's hooks, unless they have them or have no place for them.
fn with_hooks(settings: &Value, command: &str) -> Option<Edit> {
    let mut edit = Edit { at: vec![HOOKS.into()], ..Edit::default() };
    for (event, own) in hook::groups(command) {
        let (written, mut groups) = (settings[HOOKS].get(event), groups_of(settings, event));
        if !groups.contains(&own) && written.is_none_or(Value::is_array) {
            groups.retain(|group| !hook::is_own(group));
            groups.push(own);
            edit.remove.extend(written.map(|_| event.to_owned()));
            edit.add.push(Member::new(event, groups.into()));
        }
    }
    let has_place = settings.is_object() && settings.get(HOOKS).is_none_or(Value::is_object);
    (has_place && !edit.add.is_empty()).then_some(edit)
}

/// The edit that takes them out again.
pub fn without_hooks(settings: &Value) -> Option<Edit> {
    let mut edit = Edit { at: vec![HOOKS.into()], ..Edit::default() };
    for (event, _) in members(&settings[HOOKS]) {
        let (own, others): (Vec<_>, Vec<_>) = groups_of(settings, event).into_iter().partition(hook::is_own);
        if !own.is_empty() {
            edit.remove.insert(event.to_owned());
            edit.add.extend((!others.is_empty()).then(|| Member::new(event, others.into())));
        }
    }
    if edit.add.is_empty() && edit.remove.len() == members(&settings[HOOKS]).len() {
        edit = Edit { remove: edit.remove.iter().map(|_| HOOKS.to_owned()).collect(), ..Edit::default() };
    }
    (!edit.remove.is_empty()).then_some(edit)
}
