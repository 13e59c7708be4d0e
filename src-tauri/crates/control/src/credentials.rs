//! The credentials that are typed into an entry, or that already stood in it. They go to the secret store, and
//! the catalog gets their placeholders.

use std::collections::HashMap;

use usher_application::{App, secret_scope};
use usher_catalog::template::{self, Piece};
use usher_catalog::{Origin, Server, same_name};
use usher_hosts::{Mark, take_marked_secrets, take_secrets};
use usher_secrets::Secret;

use crate::secrets::{self, Error};

/// By the name of the secret that each will be.
#[derive(Default)]
pub(crate) struct Credentials(Vec<(String, Secret)>);

impl Credentials {
    /// Swaps a server's credentials for placeholders whose names are free. The secret store is opened only if
    /// there are any.
    pub fn lift(&mut self, app: &App, server: &mut Server, marks: &[Mark]) -> Result<(), Error> {
        let has_any = !take_marked_secrets(&mut server.clone(), marks, &[]).is_empty();
        let mut taken = if has_any { Self::in_use(app)? } else { Vec::new() };
        taken.extend(self.names().map(str::to_owned));
        self.0.extend(take_marked_secrets(server, marks, &taken));
        Ok(())
    }

    /// The names that are stored, or that a catalog waits for.
    pub fn in_use(app: &App) -> Result<Vec<String>, Error> {
        let listing = secrets::list(app)?;
        Ok(listing.stored.into_iter().chain(listing.missing).map(|secret| secret.name).collect())
    }

    /// Takes a value that the user gave as a secret, and gives its name.
    pub fn keep(&mut self, server: &str, label: &str, value: &str, in_use: &[String]) -> String {
        let name = usher_hosts::secret_name(server, label, |name| self.is_taken(name, in_use));
        self.0.push((name.clone(), value.into()));
        name
    }

    fn is_taken(&self, name: &str, in_use: &[String]) -> bool {
        in_use.iter().map(String::as_str).chain(self.names()).any(|taken| taken == name)
    }

    pub fn take(app: &App, old: &Server, new: &mut Server) -> Result<Self, Error> {
        let mut credentials = Self::default();
        credentials.lift_edited(app, old, new)?;
        Ok(credentials)
    }

    /// The same for an entry that was `old`. A value that is typed over a secret's placeholder is that secret's
    /// new value, unless something else still needs the old one.
    pub fn lift_edited(&mut self, app: &App, old: &Server, new: &mut Server) -> Result<(), Error> {
        let before: HashMap<_, _> =
            slots(&mut old.clone()).map(|(slot, text)| (slot, template::parse(text))).collect();
        let earlier = self.0.len();
        self.lift(app, new, &[])?;
        self.lift_unrecognised(app, &before, new)?;
        let mut successors = Vec::new();
        for (slot, text) in slots(new) {
            let (was, now) = (
                secrets_in(before.get(&slot).map_or(&[], Vec::as_slice)),
                secrets_in(&template::parse(text)),
            );
            if was.len() == now.len() {
                successors.extend(was.into_iter().zip(now));
            }
        }
        successors.retain(|(_, now)| self.0[earlier..].iter().any(|(name, _)| name == now));
        if !successors.is_empty() {
            let listing = secrets::list(app)?;
            for (was, now) in successors {
                let users = listing.stored.iter().chain(&listing.missing).filter(|secret| secret.name == was);
                let is_shared =
                    users.flat_map(|secret| &secret.used_by).any(|user| !same_name(user, &old.name));
                if !is_shared && !names(new).contains(&was) && names(new).contains(&now) {
                    self.rename(new, &now, was);
                }
            }
        }
        let still_named = names(new);
        self.0.retain(|(name, _)| still_named.contains(name));
        Ok(())
    }

    /// What replaces a secret in a variable or a header is one too, even if it does not look like one.
    fn lift_unrecognised(
        &mut self,
        app: &App,
        before: &HashMap<Slot, Vec<Piece>>,
        new: &mut Server,
    ) -> Result<(), Error> {
        for (slot, text) in slots(new).filter(|(slot, _)| matches!(slot, Slot::Setting(_))) {
            let (scheme, was) = match before.get(&slot).map(Vec::as_slice) {
                Some([Piece::Secret(was)]) => ("", was),
                Some([Piece::Text(scheme), Piece::Secret(was)]) => (scheme.as_str(), was),
                _ => continue,
            };
            let pieces = template::parse(text);
            let [Piece::Text(typed)] = pieces.as_slice() else { continue };
            let Some(value) = typed.strip_prefix(scheme).filter(|value| !value.trim().is_empty()) else {
                continue;
            };
            let in_use = Self::in_use(app)?;
            let mut numbered = (2..).map(|number| format!("{was}-{number}"));
            let name = numbered.find(|name| !self.is_taken(name, &in_use)).unwrap_or_default();
            *text = template::render(&[Piece::Text(scheme.to_owned()), Piece::Secret(name.clone())]);
            self.0.push((name, value.into()));
        }
        Ok(())
    }

    fn rename(&mut self, server: &mut Server, from: &str, to: String) {
        let placeholder = |name: &str| template::render(&[Piece::Secret(name.to_owned())]);
        for text in server.templates_mut() {
            *text = text.replace(&placeholder(from), &placeholder(&to));
        }
        self.0.retain(|(name, _)| *name != to);
        for (name, _) in self.0.iter_mut().filter(|(name, _)| name == from) {
            name.clone_from(&to);
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The last step before the catalog is written: it then never names a secret that was lost, and an edit that
    /// is refused overwrites none.
    pub fn store(&self, app: &App) -> Result<(), Error> {
        if !self.0.is_empty() {
            app.secrets.set_all(&secret_scope(&Origin::edited(&app.context)), &self.0)?;
        }
        Ok(())
    }
}

/// Has the app's redactor mask the credentials that are written into an entry.
pub(crate) fn hide(app: &App, server: &Server) {
    for (_, value) in take_secrets(&mut server.clone(), &[]) {
        app.redactor.add(value.expose());
    }
}

/// What tells one text of an entry from the others, across an edit.
#[derive(PartialEq, Eq, Hash)]
enum Slot {
    /// A variable, a header or the client's secret.
    Setting(String),
    /// By the flag that it belongs to, or else by its position.
    Argument(String),
    Address,
}

fn slots(server: &mut Server) -> impl Iterator<Item = (Slot, &mut String)> {
    usher_hosts::texts(server).into_iter().map(|text| {
        let slot = match (text.is_argument, text.name.as_str()) {
            (true, "") => Slot::Argument(text.label),
            (true, _) => Slot::Argument(text.name),
            (false, "url") => Slot::Address,
            (false, name) => Slot::Setting(name.to_lowercase()),
        };
        (slot, text.template)
    })
}

fn secrets_in(pieces: &[Piece]) -> Vec<String> {
    let placeholders = template::placeholders(&template::render(pieces)).into_iter();
    placeholders.filter_map(|piece| if let Piece::Secret(name) = piece { Some(name) } else { None }).collect()
}

fn names(server: &Server) -> Vec<String> {
    server.templates().flat_map(|text| secrets_in(&template::parse(text))).collect()
}
