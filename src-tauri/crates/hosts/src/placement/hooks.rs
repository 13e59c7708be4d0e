//! The hooks that a host runs around tool calls. Hosts write them much alike: by event, groups with a matcher.

use std::path::PathBuf;

use regex_lite::Regex;
use serde_json::Value;

use crate::policy::Layer;

pub struct Hook {
    pub file: PathBuf,
    matcher: Matcher,
    /// Whether it runs before the call, and so may stop it.
    pub guards: bool,
}

enum Matcher {
    Everything,
    Names(Vec<String>),
    Pattern(Regex),
    /// It calls a tool of this server, whatever its event.
    Calls(String),
}

impl Matcher {
    /// A pattern that cannot be understood may match anything.
    fn of(text: &str) -> Self {
        if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) && !text.trim().is_empty() {
            return Self::Names(text.split(['|', ',']).map(|name| name.trim().to_owned()).collect());
        }
        Regex::new(text.trim()).map_or(Self::Everything, Self::Pattern)
    }
}

impl Hook {
    pub fn all_in(layer: &Layer) -> Vec<Self> {
        let mut hooks = Vec::new();
        for (event, groups) in events(layer) {
            let event = event.to_lowercase();
            let is_about_calls = ["tool", "permission", "mcp"].iter().any(|word| event.contains(word));
            let guards = ["pre", "before", "permissionrequest"].iter().any(|start| event.starts_with(start));
            for group in groups.iter().filter(|group| !super::hook::is_own(group)) {
                let actions = group["hooks"].as_array().map_or(&[][..], Vec::as_slice);
                let called = actions.iter().filter(|action| action["type"] == "mcp_tool");
                let mut matchers: Vec<_> = called
                    .filter_map(|action| Some(Matcher::Calls(action["server"].as_str()?.into())))
                    .collect();
                if is_about_calls && (actions.is_empty() || !actions.iter().all(is_for_another_tool)) {
                    matchers.push(Matcher::of(group["matcher"].as_str().unwrap_or_default()));
                }
                hooks.extend(matchers.into_iter().map(|matcher| Self {
                    file: layer.path.clone(),
                    matcher,
                    guards,
                }));
            }
        }
        hooks
    }

    pub fn calls(&self, server: &str) -> bool {
        matches!(&self.matcher, Matcher::Calls(called) if called == server)
    }

    pub fn matches(&self, full_name: &str) -> bool {
        match &self.matcher {
            Matcher::Everything => true,
            // Some hosts take a plain name as a pattern too.
            Matcher::Names(names) => names.iter().any(|name| {
                name == full_name || (name.contains(['_', '-']) && full_name.contains(name.as_str()))
            }),
            Matcher::Pattern(pattern) => pattern.is_match(full_name),
            Matcher::Calls(_) => false,
        }
    }

    /// Whether it may match a tool with this prefix whose name is not known.
    pub fn may_match(&self, prefix: &str) -> bool {
        let names_it = |text: &str| !prefix.is_empty() && text.contains(prefix);
        self.matches(&format!("{prefix}tool"))
            || match &self.matcher {
                Matcher::Names(names) => names.iter().any(|name| names_it(name)),
                Matcher::Pattern(pattern) => names_it(pattern.as_str()),
                Matcher::Everything | Matcher::Calls(_) => false,
            }
    }
}

/// Each event of a file with its groups.
fn events(layer: &Layer) -> Vec<(&str, &[Value])> {
    fn by_event(events: &Value) -> impl Iterator<Item = (&str, &[Value])> {
        let events = events.as_object().into_iter().flatten();
        events.filter_map(|(event, groups)| Some((event.as_str(), groups.as_array()?.as_slice())))
    }
    match layer.at("/hooks") {
        // Kimi Code has one list, and each hook names its event.
        Value::Array(hooks) => hooks
            .iter()
            .filter_map(|hook| Some((hook["event"].as_str()?, std::slice::from_ref(hook))))
            .collect(),
        // Droid's file holds the events themselves, and Antigravity's holds them under each hook's name.
        Value::Null if layer.is_called("hooks.json") => {
            by_event(&layer.value).chain(layer.members("").flat_map(|(_, named)| by_event(named))).collect()
        }
        events => by_event(events).collect(),
    }
}

/// Claude Code's `if` narrows a hook to calls such as `Bash(git *)`.
fn is_for_another_tool(action: &Value) -> bool {
    action["if"].as_str().is_some_and(|rule| rule.starts_with(|c: char| c.is_ascii_uppercase()))
}
