//! Tells the history and the running relays of a change to secrets.

use std::path::Path;

use usher_home::history::{History, Step, Subject};
use usher_home::switches::Switches;
use usher_home::{Home, Stored};

use crate::{Error, Scope, Values};

pub(crate) fn record(
    history: &History,
    scope: &Scope,
    before: &Values,
    after: &Values,
    write: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let unlike = |values: &Values, other: &Values| -> Values {
        let changed = values.iter().filter(|(name, value)| other.get(*name) != Some(value));
        changed.map(|(name, value)| (name.clone(), value.clone())).collect()
    };
    let (old, new) = (unlike(before, after), unlike(after, before));
    let set = new.keys().map(|name| scope.action(name, old.contains_key(name), true));
    let deleted =
        old.keys().filter(|name| !new.contains_key(*name)).map(|name| scope.action(name, true, false));
    let actions = set.chain(deleted).collect();
    let [old, new] = [&old, &new].map(|values| serde_json::to_vec(values).unwrap_or_default());
    let subject = Subject::Secrets { scope: scope.key().to_owned() };
    history.record(&Step { subject, actions, before: Some(&old), after: Some(&new) }, write)
}

/// They restart the servers that had an old value, and look again at those that lacked one.
pub(crate) fn tell_relays(home: &Path, scope: &Scope, before: &Values, after: &Values) {
    if scope.is_internal() {
        return;
    }
    // The secret is stored all the same, and `usher reload` says what is wrong with this file.
    let _ = Switches::update(&Home::new(home), |switches| {
        for name in before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name)) {
            switches.note_rotation(scope.key(), name);
        }
    });
}

impl Scope {
    fn is_internal(&self) -> bool {
        self.key().starts_with("internal:")
    }

    /// For a person: what is done to a secret that was there before, or is afterwards, or both.
    pub fn action(&self, name: &str, was_set: bool, is_set: bool) -> String {
        let verb = match (was_set, is_set) {
            (false, _) => "Store",
            (true, true) => "Replace",
            (true, false) => "Delete",
        };
        if self.is_internal() { format!("{verb} a sign-in") } else { format!("{verb} the secret {name}") }
    }
}
