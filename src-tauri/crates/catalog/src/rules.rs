//! Which of a server's tools may be seen and called.

use wildmatch::WildMatch;

use crate::{Override, Server, same_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Globs(Vec<WildMatch>);

impl Globs {
    fn new<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Self {
        Self(patterns.into_iter().map(|pattern| WildMatch::new_case_insensitive(pattern.trim())).collect())
    }

    fn matches(&self, tool: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(tool))
    }
}

/// A server's rules, with the overrides that apply to one session. Globs ignore case.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rules {
    /// A tool must match each of these lists.
    only: Vec<Globs>,
    deny: Globs,
    ask: Globs,
    pin: Globs,
}

impl Rules {
    pub(crate) fn new(server: &Server, overrides: &[&Override]) -> Self {
        let only = overrides.iter().map(|item| &item.only).chain([&server.only]);
        Self {
            only: only.filter(|list| !list.is_empty()).map(Globs::new).collect(),
            deny: Globs::new(overrides.iter().flat_map(|item| &item.deny).chain(&server.deny)),
            ask: Globs::new(overrides.iter().flat_map(|item| &item.ask).chain(&server.ask)),
            pin: Globs::new(&server.pin),
        }
    }

    pub fn decide(&self, tool: &str) -> Decision {
        // Hosts write a tool's `.` and `/` as `_`, and so do the rules that were imported from them.
        let as_in_hosts = tool.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let names_it = |globs: &Globs| globs.matches(tool) || globs.matches(&as_in_hosts);
        if names_it(&self.deny) || !self.only.iter().all(|list| list.matches(tool)) {
            Decision::Deny
        } else if names_it(&self.ask) {
            Decision::Ask
        } else {
            Decision::Allow
        }
    }

    pub fn shows(&self, tool: &str) -> bool {
        self.decide(tool) != Decision::Deny
    }

    pub fn hides_any(&self) -> bool {
        !self.only.is_empty() || !self.deny.0.is_empty()
    }

    pub fn pins(&self, tool: &str) -> bool {
        self.pin.matches(tool)
    }
}

impl Server {
    /// The same server, with whatever all of its hosts' overrides agree on also stated as its own.
    /// That is how it is listed, and what holds when no host is named.
    pub fn hoisted(&self) -> Self {
        let mut server = self.clone();
        let in_every_project = |host: &String| -> Vec<&Override> {
            let applies = |item: &&Override| {
                item.project.is_none() && item.host.as_ref().is_none_or(|named| same_name(named, host))
            };
            self.overrides.iter().filter(applies).collect()
        };
        let by_host: Vec<_> = self.hosts.iter().flatten().map(in_every_project).collect();
        let Some(first) = by_host.first() else { return server };
        let shared = |own: &mut Vec<String>, list: fn(&Override) -> &Vec<String>| {
            for glob in first.iter().flat_map(|item| list(item)) {
                let everywhere =
                    by_host.iter().all(|items| items.iter().any(|item| list(item).contains(glob)));
                if everywhere && !own.contains(glob) {
                    own.push(glob.clone());
                }
            }
        };
        shared(&mut server.deny, |item| &item.deny);
        shared(&mut server.ask, |item| &item.ask);
        let mut lists = first.iter().map(|item| &item.only).filter(|only| !only.is_empty());
        if let Some(only) =
            lists.find(|only| by_host.iter().all(|items| items.iter().any(|i| i.only == **only)))
            && server.only.is_empty()
        {
            server.only.clone_from(only);
        }
        let enabled = |items: &Vec<&Override>| items.iter().rev().find_map(|item| item.enabled);
        if by_host.iter().all(|items| enabled(items) == Some(!self.enabled)) {
            server.enabled = !self.enabled;
        }
        server
    }
}
