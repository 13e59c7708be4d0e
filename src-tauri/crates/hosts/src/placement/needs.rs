//! What the host must see of a server by name, for each of its calls to be answered as without Usher.

use wildmatch::WildMatch;

use super::scene::Scene;
use super::{Candidate, Wish};
use crate::access::{EVERY_TOOL, add_new};
use crate::entry::{flattened, strings};
use crate::policy::{Effect, sanitized};

/// Fields of an entry that list the only tools that the host may use.
const LIMITS: [&str; 5] = ["enabled_tools", "enabledTools", "includeTools", "available_tools", "tools"];
const DENIALS: [&str; 3] = ["disabled_tools", "disabledTools", "excludeTools"];
const APPROVALS: [&str; 2] = ["autoApprove", "alwaysAllow"];
/// Hosts shorten a longer name, and their rules then have the short one.
const LONGEST_NAME: usize = 63;

#[derive(Clone, Default)]
pub struct Needs {
    /// Why the host must see all its tools.
    pub named: Option<String>,
    /// Globs of the tools that a rule names.
    pub listed: Vec<String>,
    /// A rule covers the whole server, and so must cover the route to it.
    pub own_route: bool,
    /// It is called often, as the ledger shows or an allow rule suggests.
    pub is_busy: bool,
}

/// Hosts replace the odd characters in a name, each in its own way, and some lower its case.
fn folded(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '*' && c != '?', "_")
}

/// `globs`, and those of the tools that they cover only under the names that the host gives them.
pub fn as_the_server_spells(globs: &[String], tools: &[String]) -> Vec<String> {
    let mut spelled = globs.to_vec();
    for glob in globs {
        let (exact, loose) = (WildMatch::new(glob), WildMatch::new(&folded(glob)));
        add_new(
            &mut spelled,
            tools.iter().filter(|tool| !exact.matches(tool) && loose.matches(&folded(tool))),
        );
    }
    spelled
}

impl Candidate {
    pub(super) fn tools(&self) -> &[String] {
        self.facts.as_ref().map_or(&[], |facts| &facts.tools)
    }
}

impl Scene<'_> {
    /// `obstacle` is why no server can be routed.
    pub fn needs(&self, candidates: &[Candidate], obstacle: Option<&str>) -> Vec<Needs> {
        let found = candidates.iter().zip(self.needs_of_files(candidates));
        found.map(|(candidate, needs)| self.with_wish(candidate, needs, obstacle)).collect()
    }

    /// What the host's rules, hooks and prompts need, whatever the user wishes. This is the costly part.
    pub fn needs_of_files(&self, candidates: &[Candidate]) -> Vec<Needs> {
        let of = |(candidate, mention): (&Candidate, Option<String>)| {
            let mut needs = self.needs_of_rules(candidate);
            needs.named = needs.named.or_else(|| self.hooked(candidate)).or(mention);
            needs
        };
        candidates.iter().zip(self.mentions(candidates)).map(of).collect()
    }

    pub fn with_wish(&self, candidate: &Candidate, mut needs: Needs, obstacle: Option<&str>) -> Needs {
        let chosen = match candidate.wish {
            Wish::Named => Some("you chose that"),
            Wish::Meta if self.host.routing.can_route => None,
            _ => self.host.routing.stays_named,
        };
        needs.named = (chosen.map(str::to_owned).or(needs.named))
            .or_else(|| self.beyond_a_route(candidate))
            .or_else(|| obstacle.map(str::to_owned));
        needs
    }

    fn needs_of_rules(&self, candidate: &Candidate) -> Needs {
        let verdict = self.judge(&candidate.name, &candidate.entry);
        let entry = &serde_json::Value::from(flattened(&candidate.entry));
        let mut needs = Needs { named: verdict.needs_names(), ..Needs::default() };
        needs.is_busy =
            self.busy.contains(crate::relay::flag(entry, "--server").as_ref().unwrap_or(&candidate.name));
        let mut rules = verdict.rules;
        for (keys, effect) in [(&DENIALS[..], Effect::Deny), (&APPROVALS[..], Effect::Allow)] {
            rules.extend(keys.iter().flat_map(|key| strings(&entry[key])).map(|tool| (effect, tool)));
        }
        let limits = |key: &&str| {
            entry[key].as_array().is_some_and(|tools| tools.iter().any(|tool| tool != EVERY_TOOL))
        };
        if LIMITS.iter().any(limits) || !verdict.access.only.is_empty() || verdict.access.refuses(EVERY_TOOL)
        {
            needs.named.get_or_insert_with(|| {
                format!("{} lets only some of its tools run, or none", self.host.name)
            });
        }
        let suffix = self.host.routing.route_suffix(&candidate.name);
        let routes = ["route", "route_read"].map(|route| format!("{route}{suffix}"));
        for (effect, glob) in rules {
            let is_approved_route = effect == Effect::Allow && routes.contains(&glob);
            needs.is_busy |= effect == Effect::Allow && !is_approved_route;
            if glob == EVERY_TOOL || is_approved_route {
                needs.own_route = true;
            } else if routes.iter().any(|route| WildMatch::new(&glob).matches(route)) {
                needs.named.get_or_insert_with(|| format!("the rule for `{glob}` would match its route too"));
            } else {
                add_new(&mut needs.listed, [glob]);
            }
        }
        if !needs.listed.is_empty() {
            needs.listed = as_the_server_spells(&needs.listed, candidate.tools());
            let room = LONGEST_NAME.saturating_sub(self.host.routing.prefix_of(&candidate.name).len());
            add_new(&mut needs.listed, candidate.tools().iter().filter(|tool| tool.len() > room));
        }
        if self.host.routing.has_claude_marks {
            add_new(&mut needs.listed, candidate.facts.iter().flat_map(|facts| &facts.confirmed));
        }
        needs
    }

    /// What a hook may know the server's tools by. A host with no prefix gives them as they are.
    pub fn hook_prefixes(&self, entry: &str) -> Vec<String> {
        let spellings = self.host.routing.spellings_of(entry);
        if spellings.is_empty() { vec![String::new()] } else { spellings }
    }

    fn hooked(&self, candidate: &Candidate) -> Option<String> {
        let prefixes = self.hook_prefixes(&candidate.name);
        self.hooks.iter().find_map(|hook| {
            let matches = |prefix: &String| {
                hook.may_match(prefix)
                    || candidate
                        .tools()
                        .iter()
                        .any(|tool| hook.matches(&format!("{prefix}{}", sanitized(tool))))
            };
            match hook.calls(&candidate.name) {
                true => Some(self.cite("a hook calls one of its tools", &hook.file)),
                false => {
                    prefixes.iter().any(matches).then(|| self.cite("a hook matches its tools", &hook.file))
                }
            }
        })
    }

    fn beyond_a_route(&self, candidate: &Candidate) -> Option<String> {
        let (routing, entry, facts) = (&self.host.routing, &candidate.entry, candidate.facts.as_ref());
        let is_always_loaded = entry["alwaysLoad"] == true || entry["deferTools"] == "never";
        let needs = [
            (routing.has_claude_marks && facts.is_some_and(|facts| facts.is_channel), "it is a channel"),
            (routing.shows_apps && facts.is_some_and(|facts| facts.has_app), "it has an app to show"),
            (is_always_loaded && candidate.wish == Wish::Auto, "its entry says to load it always"),
        ];
        needs.into_iter().find(|(has, _)| *has).map(|(_, why)| why.to_owned())
    }
}
