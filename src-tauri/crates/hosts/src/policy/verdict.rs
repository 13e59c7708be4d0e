//! What a host's rules come to for one server.

use std::collections::BTreeMap;
use std::path::PathBuf;

use wildmatch::WildMatch;

use super::Layer;
use crate::access::{Access, EVERY_TOOL, add_new};
use crate::{Reason, ReasonKind};

#[derive(Debug, Clone, Default)]
pub struct Verdict {
    /// Wherever the entry applies.
    pub access: Access,
    /// What each project adds.
    pub projects: BTreeMap<PathBuf, Access>,
    /// Why the server cannot go through Usher at all.
    pub stay: Option<Reason>,
    /// A limit that holds only while the host sees the server's tools by name.
    pub guard: Option<Reason>,
    /// Something else that works only then.
    pub reference: Option<String>,
    /// Each rule about its tools, with the glob that picks them.
    pub rules: Vec<(Effect, String)>,
    /// The entry is in a project's file, and the user has yet to let the host run it.
    pub awaits_approval: bool,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}

impl Effect {
    /// A word that is not known is taken for the strictest.
    pub fn named(word: &str) -> Self {
        match word.to_lowercase().as_str() {
            "allow" => Self::Allow,
            "ask" => Self::Ask,
            _ => Self::Deny,
        }
    }
}

impl Verdict {
    pub fn access_in(&mut self, layer: &Layer) -> &mut Access {
        match &layer.project {
            Some(project) => self.projects.entry(project.clone()).or_default(),
            None => &mut self.access,
        }
    }

    pub fn switch_off(&mut self, layer: &Layer) {
        self.access_in(layer).enabled = Some(false);
    }

    pub fn keep(&mut self, layer: &Layer, why: &str) {
        self.stay.get_or_insert_with(|| {
            Reason::new(ReasonKind::Rules, format!("{why} ({})", layer.path.display()))
        });
    }

    pub fn guard(&mut self, layer: &Layer, why: &str) {
        self.guard.get_or_insert_with(|| {
            Reason::new(ReasonKind::Rules, format!("{why} ({})", layer.path.display()))
        });
    }

    pub fn refer(&mut self, layer: &Layer, why: &str) {
        self.reference.get_or_insert_with(|| format!("{why} ({})", layer.path.display()));
    }

    /// Why the host must see all the server's tools by name.
    pub fn needs_names(&self) -> Option<String> {
        self.guard
            .as_ref()
            .or(self.stay.as_ref())
            .map(|reason| reason.reason.clone())
            .or(self.reference.clone())
    }

    pub fn note(&mut self, layer: &Layer, what: &str) {
        add_new(&mut self.notes, [format!("{what} in {} will stop matching", layer.path.display())]);
    }

    /// Records a rule about some of the server's tools, where a denial beats everything else.
    pub fn rule(&mut self, layer: &Layer, effect: Effect, tools: Vec<String>) {
        self.rules.extend(tools.iter().map(|tool| (effect, tool.clone())));
        match effect {
            _ if tools.is_empty() => {}
            Effect::Allow => self.note(layer, "allow rules"),
            Effect::Ask => add_new(&mut self.access_in(layer).ask, tools),
            Effect::Deny => add_new(&mut self.access_in(layer).deny, tools),
        }
    }

    /// Records the rules in a layer's `deny`, `ask` and `allow` lists. `tools_of` gives the tools that one names.
    pub fn rules_at(&mut self, layer: &Layer, pointer: &str, tools_of: impl Fn(&str) -> Vec<String>) {
        for list in ["deny", "ask", "allow"] {
            self.rules_in(layer, &format!("{pointer}/{list}"), Effect::named(list), &tools_of);
        }
    }

    /// The same for one list.
    pub fn rules_in(
        &mut self,
        layer: &Layer,
        list: &str,
        effect: Effect,
        tools_of: impl Fn(&str) -> Vec<String>,
    ) {
        self.rule(layer, effect, layer.strings(list).iter().flat_map(|rule| tools_of(rule)).collect());
    }

    /// Records a list of the only tools that may run, in all servers together, unless it is empty.
    pub fn limit(&mut self, layer: &Layer, list: &str, tools_of: impl Fn(&str) -> Vec<String>) {
        let listed = layer.strings(list);
        if !listed.is_empty() {
            self.access_in(layer)
                .limit_to(&listed.iter().flat_map(|rule| tools_of(rule)).collect::<Vec<_>>());
        }
    }

    /// Records a rule that overrules the earlier ones of its layer's scope.
    pub fn overrule(&mut self, layer: &Layer, effect: Effect, tools: Vec<String>) {
        for tool in tools {
            let covers = |wide: &str, narrow: &str| WildMatch::new(wide).matches(narrow);
            let access = self.access_in(layer);
            access.deny.retain(|earlier| !covers(&tool, earlier));
            access.ask.retain(|earlier| !covers(&tool, earlier));
            let mut is_exception = false;
            if effect != Effect::Deny {
                if tool == EVERY_TOOL {
                    access.only.clear();
                } else if access.deny.iter().any(|earlier| earlier == EVERY_TOOL) {
                    access.deny.clear();
                    access.only = vec![tool.clone()];
                } else if !access.only.is_empty() {
                    add_new(&mut access.only, [&tool]);
                }
                is_exception = access.deny.iter().any(|earlier| covers(earlier, &tool));
            }
            if is_exception {
                self.guard(layer, "a rule makes an exception to a deny pattern");
            }
            match effect {
                Effect::Allow => self.rules.push((effect, tool)),
                _ => self.rule(layer, effect, vec![tool]),
            }
        }
    }

    /// The patterns that are denied or asked about, in any project.
    pub fn limits(&self) -> Vec<String> {
        let everywhere = self.projects.values().chain([&self.access]);
        everywhere.flat_map(|access| access.deny.iter().chain(&access.ask)).cloned().collect()
    }

    pub fn asks(&self) -> bool {
        self.projects.values().chain([&self.access]).any(|access| !access.ask.is_empty())
    }
}
