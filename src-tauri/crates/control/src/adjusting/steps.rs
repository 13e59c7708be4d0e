//! What each adjustment does to an entry.

use std::sync::Arc;

use usher_catalog::{Decision, FieldChange, Origin, Override, Place, Places, Server, Siblings};
use usher_downstream::{Manifest, Tool};

use super::Adjustment;
use crate::controls::Guard;
use crate::editing::Error;
use crate::health::whose;
use crate::server_view::ServerView;
use crate::verdicts::Owner;

pub(super) struct Steps<'a> {
    view: &'a ServerView,
    origin: &'a Origin,
    place: &'a Place,
    places: Places<'a>,
    /// The entry that is being changed.
    server: Server,
    /// If not, it holds the user's rules for a project's or a team's server.
    is_definition: bool,
    manifest: Option<Arc<Manifest>>,
    notes: Vec<String>,
}

impl<'a> Steps<'a> {
    pub fn new(
        view: &'a ServerView,
        origin: &'a Origin,
        place: &'a Place,
        server: Server,
        is_definition: bool,
    ) -> Self {
        let (places, manifest) = (Places::new(origin, view.context()), view.cached().manifest());
        Self { view, origin, place, places, server, is_definition, manifest, notes: Vec::new() }
    }

    pub fn take(&mut self, adjustment: &Adjustment) -> Result<(), Error> {
        match adjustment {
            Adjustment::Enable { is_on } => self.enable(*is_on),
            Adjustment::Decide { tool, decision } => self.decide(tool, *decision),
            Adjustment::DropRule { field, text } => {
                self.change_field(field, &FieldChange::Remove(text.clone()))
            }
            Adjustment::Guard { guard, is_on } => self.guard(*guard, *is_on),
            Adjustment::Field { field, change } => self.change_field(field, change),
            Adjustment::RecordArguments { is_on } => {
                self.change_field("recordArguments", &FieldChange::Set(is_on.to_string()))
            }
            Adjustment::Wait { is_for_start, seconds } => {
                self.change_field(super::timeout_field(*is_for_start), &FieldChange::Set(seconds.to_string()))
            }
            Adjustment::Confine { sandbox } => {
                self.whole_entry("sandbox")?.sandbox.clone_from(sandbox);
                Ok(())
            }
            Adjustment::Widen { more } => {
                self.whole_entry("sandbox")?
                    .sandbox
                    .iter_mut()
                    .for_each(|sandbox| sandbox.extend(more.clone()));
                Ok(())
            }
            Adjustment::Share { sharing } => {
                self.whole_entry("sharing")?.sharing = *sharing;
                Ok(())
            }
            Adjustment::ListHosts { hosts } => {
                let server = self.whole_entry("hosts")?;
                match hosts {
                    Some(_) => server.hosts.clone_from(hosts),
                    None => server.open_to_every_host(),
                }
                Ok(())
            }
        }
    }

    /// The entry, and the notes, which include each new name in a rule that matches no tool.
    pub fn finish(mut self) -> (Server, Vec<String>) {
        let tools = Siblings::new(self.tools().iter().map(|tool| tool.name.as_str()));
        let known: Vec<_> =
            self.view.parts.iter().flat_map(|part| part.server.unmatched_rules(&tools)).collect();
        let fresh = self.server.unmatched_rules(&tools).into_iter().filter(|rule| !known.contains(rule));
        self.notes.extend(fresh.map(|rule| format!("The rule {rule}")));
        let mut seen = std::collections::HashSet::new();
        self.notes.retain(|note| seen.insert(note.clone()));
        (self.server, self.notes)
    }

    fn tools(&self) -> &[Tool] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.tools)
    }

    /// The server as it will be once the entry is saved.
    fn outcome(&self) -> ServerView {
        self.view.with(self.origin, self.server.clone())
    }

    fn not_yours(&self, what: &str) -> Error {
        let (name, catalog) = (self.view.name().to_owned(), whose(&self.view.entry.origin));
        Error::NotYours { name, what: what.to_owned(), catalog }
    }

    /// For a field that is the same everywhere, and that only the server's own entry has.
    fn whole_entry(&mut self, field: &str) -> Result<&mut Server, Error> {
        if !self.place.is_everywhere() {
            return Err(Error::SameEverywhere(field.to_owned()));
        }
        if !self.is_definition
            && !Override::has_field(field)
            && !["locked", "recordArguments", "sandbox"].contains(&field)
        {
            return Err(self.not_yours(&format!("`{field}`")));
        }
        Ok(&mut self.server)
    }

    fn change_field(&mut self, field: &str, change: &FieldChange) -> Result<(), Error> {
        let refused =
            |cause| usher_catalog::Error::InvalidServer { name: self.view.name().to_owned(), cause };
        if self.place.is_everywhere() || !Override::has_field(field) {
            let server = self.whole_entry(field)?;
            let was_remote = server.url.is_some();
            server.change_field(field, change).map_err(refused)?;
            if was_remote != server.url.is_some() {
                server.transport = None;
            }
            return Ok(());
        }
        let mut layers = self.server.layers();
        self.places.layer_of(self.place, &mut layers).change_field(field, change).map_err(refused)?;
        self.server.set_layers(layers);
        Ok(())
    }

    fn enable(&mut self, is_on: bool) -> Result<(), Error> {
        if !self.is_definition && self.view.parts.iter().any(|part| !part.has_switches) {
            return Err(Error::NameIsTaken(self.view.name().to_owned()));
        }
        let before = self.server.clone();
        self.server.set_enabled_at(self.place, is_on, &self.places);
        if !is_on {
            return Ok(());
        }
        let outcome = self.outcome();
        if !outcome.is_on_within(self.place) {
            return Err(self.not_yours("the switch that has it off"));
        }
        let hosts_rules = |server: &Server| server.rules_at(self.place, &self.places);
        if hosts_rules(&before) != hosts_rules(&self.server) {
            self.notes.push("It has the rules there that all its other hosts have.".to_owned());
        }
        for inner in outcome.places_within(self.place).iter().filter(|inner| !outcome.is_on_at(inner)) {
            self.notes.push(format!("It stays off{}.", inner.suffix()));
        }
        Ok(())
    }

    fn guard(&mut self, guard: Guard, is_on: bool) -> Result<(), Error> {
        self.change_field(guard.field(), &FieldChange::Set(is_on.to_string()))?;
        if is_on {
            return Ok(());
        }
        for part in &self.outcome().parts {
            let places = self.view.places_of(part);
            for place in guard.places_in(&part.server) {
                if !places.contains(&place, self.place) {
                    if places.overlap(&place, self.place).is_some() {
                        self.notes.push(format!("`{}`{} still holds.", guard.field(), place.suffix()));
                    }
                } else if part.origin.id == self.origin.id {
                    return Err(Error::WiderRule(format!("{}{}", guard.field(), place.suffix())));
                } else {
                    return Err(self.not_yours(&format!("`{}`", guard.field())));
                }
            }
        }
        Ok(())
    }

    fn decide(&mut self, text: &str, decision: Decision) -> Result<(), Error> {
        let manifest = self.manifest.clone().unwrap_or_default();
        let covered: Vec<_> =
            manifest.tools.iter().filter(|tool| self.server.pattern_covers(text, (*tool).into())).collect();
        let spelled =
            covered.first().copied().filter(|tool| self.server.pattern_is_just(text, (*tool).into()));
        let before = self.server.clone();
        match manifest.tool(text).or(spelled) {
            Some(tool) if tool.name.contains(['*', '?']) => {
                return Err(Error::NameIsAGlob(tool.name.clone()));
            }
            Some(tool) => {
                self.server.set_decision(tool.into(), decision, self.place, &self.places);
                let verdict = self.outcome().rules_at(std::slice::from_ref(self.place))[0].verdict(tool);
                let is_stricter = verdict.decision > decision && verdict.owner != Some(Owner::Host);
                if let Some(rule) = verdict.rule.filter(|rule| is_stricter && rule != "locked") {
                    return Err(self.not_yours(&format!("the rule `{rule}`")));
                }
            }
            None => self.server.set_pattern(text, decision, self.place, &self.places),
        }
        if self.manifest.is_none() {
            self.notes.push(
                "Its tools are not known yet, so the name was not checked. `usher index` reads them.".into(),
            );
        } else if covered.is_empty() && decision == Decision::Allow && self.server == before {
            return Err(Error::NoSuchTool { name: self.view.name().to_owned(), tool: text.to_owned() });
        }
        self.note_stricter_rules(&covered, decision);
        Ok(())
    }

    /// Those of parts of the place, those on arguments, and those that a glob does not lift.
    fn note_stricter_rules(&mut self, tools: &[&Tool], decision: Decision) {
        let outcome = self.outcome();
        let mut places = outcome.places_within(self.place);
        places.insert(0, self.place.clone());
        for rules in outcome.rules_at(&places) {
            for verdict in tools.iter().map(|tool| rules.verdict(*tool)) {
                let stricter = verdict
                    .rule
                    .filter(|_| verdict.decision > decision)
                    .into_iter()
                    .chain(verdict.conditions);
                self.notes.extend(stricter.map(|rule| format!("`{rule}` still holds.")));
            }
        }
    }
}
