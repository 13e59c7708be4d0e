//! All that one host's files and flags say in one project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use usher_home::Stored;
use wildmatch::WildMatch;

use super::Busy;
use super::hooks::Hook;
use super::routing::Loading;
use crate::document::{lookup, members};
use crate::files::Files;
use crate::policy::{Rules, Subject, Survey, Verdict};
use crate::sources::{containers, user_sources};
use crate::{Host, Machine, entry};

pub const SEARCH: &str = "discover_tools";

pub struct Scene<'m> {
    pub machine: &'m Machine,
    pub host: &'static Host,
    pub rules: Rules,
    pub loading: Loading,
    pub hooks: Vec<Hook>,
    /// The host's command line, and the files whose words may name a tool.
    pub flags: String,
    pub texts: Vec<PathBuf>,
    /// Why something that Usher cannot read may judge calls.
    unseen: Option<String>,
    pub busy: BTreeSet<String>,
    /// Every file and folder that was looked at.
    pub watched: Vec<PathBuf>,
}

/// An entry in one of the host's files.
pub struct Written<'a> {
    pub name: &'a str,
    pub value: &'a Value,
    /// Whether the host launches it here.
    pub is_on: bool,
}

impl<'m> Scene<'m> {
    pub fn read(
        files: &mut Files<'m>,
        host: &'static Host,
        project: Option<&Path>,
        flags: &[String],
    ) -> Self {
        let machine = files.machine;
        let mut survey = Survey::of_session(files, host, project, flags);
        let loading = (host.routing.loading)(&survey);
        let (texts, unseen) = (std::mem::take(&mut survey.texts), survey.unseen.take());
        let watched = [
            std::mem::take(&mut survey.watched),
            survey.files.paths(),
            vec![Busy::path(&machine.usher_home)],
        ]
        .concat();
        let busy =
            Busy::load(&machine.usher_home).unwrap_or_default().hosts.remove(host.id).unwrap_or_default();
        let rules = survey.finish();
        let hooks = rules.layers.iter().flat_map(Hook::all_in).collect();
        Self { machine, host, rules, loading, hooks, flags: flags.join(" "), texts, unseen, busy, watched }
    }

    /// Whether the host's own tool search is on, where its settings decide that.
    pub fn searches(&self) -> Option<bool> {
        self.host.routing.stays_named.is_none().then_some(self.loading == Loading::Names)
    }

    /// What all the rules here come to for the tools of an entry with this name, whether or not it is on.
    pub fn judge(&self, name: &str, entry: &Value) -> Verdict {
        let own =
            self.rules.layers.iter().rfind(|layer| self.rules.entries_in(layer, name).any(entry::is_server));
        let (file, project) =
            own.map_or((Path::new(""), None), |layer| (&layer.path, layer.project.as_deref()));
        let mut verdict = self.rules.judge_here(&Subject { name, file, project, entry });
        verdict.access.enabled = None;
        verdict
    }

    /// `set` is the host's id in the catalog. A session loads none of the host's other sets, such as profiles.
    pub fn entries(&self, set: &str) -> Vec<Written<'_>> {
        let mut other_sets = user_sources(self.machine, self.host);
        other_sets.retain(|source| !source.id.eq_ignore_ascii_case(set));
        let mut entries = Vec::new();
        for layer in
            self.rules.layers.iter().filter(|layer| other_sets.iter().all(|other| other.path != layer.path))
        {
            let places = containers(&layer.value, self.host.key);
            for (name, value) in places.iter().filter_map(|at| lookup(&layer.value, at)).flat_map(members) {
                if !entry::is_server(value) {
                    continue;
                }
                let subject =
                    Subject { name, file: &layer.path, project: layer.project.as_deref(), entry: value };
                let verdict = self.rules.judge_here(&subject);
                let is_off = (self.host.has_switch
                    && (value["disabled"] == true || value["enabled"] == false))
                    || verdict.access.enabled == Some(false);
                entries.push(Written { name, value, is_on: !is_off && !verdict.awaits_approval });
            }
        }
        entries
    }

    /// Why no server can be behind the shared entry with this name.
    pub fn obstacle(&self, shared: &str) -> Option<String> {
        if let Some(why) = self.rules.unreadable.values().next() {
            return Some(format!("{}'s rules cannot be read: {why}", self.host.name));
        }
        let verdict = self.judge(shared, &Value::Null);
        let mut tools = vec![SEARCH];
        tools.extend(self.host.routing.guard.map(|_| ["route", "route_read"]).into_iter().flatten());
        let is_asked = |tool: &str| verdict.access.ask.iter().any(|glob| WildMatch::new(glob).matches(tool));
        let is_held = verdict.stay.is_some()
            || verdict.guard.is_some()
            || tools.iter().any(|tool| verdict.access.refuses(tool) || is_asked(tool));
        let held = || format!("{}'s rules would stop Usher's search, or ask about it", self.host.name);
        self.unseen.clone().or_else(|| is_held.then(held))
    }

    /// "a hook matches its tools (~/.claude/settings.json)".
    pub fn cite(&self, what: &str, path: &Path) -> String {
        format!("{what} ({})", self.machine.display(path))
    }
}
