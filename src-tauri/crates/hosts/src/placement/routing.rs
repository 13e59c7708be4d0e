//! What Usher knows of how a host names, loads and approves tools. Each host fills this in, in `known`.

use crate::policy::{Rules, Survey, Verdict};

/// How much of a server a host puts into every request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loading {
    Whole,
    /// The tools' names. Its own search loads the rest.
    Names,
}

/// What keeps one approval of the shared `route` from covering every server.
#[derive(Debug, Clone, Copy)]
pub struct RouteGuard {
    /// Whether Usher's hook is in force, which has the host ask about each call.
    pub is_hooked: fn(&Rules) -> bool,
    /// Whether the user has answered "don't ask again" to a route of the entry with this name.
    pub is_approved: fn(&Rules, &str) -> bool,
}

#[derive(Debug)]
pub struct Routing {
    pub can_route: bool,
    /// Why servers keep their names unless the user wishes otherwise.
    pub stays_named: Option<&'static str>,
    /// What stands before a tool's name where the model sees it, if anything does.
    pub prefix: Option<fn(&str) -> String>,
    /// What stands before a tool's name in hooks and prompts, besides the prefix.
    pub spellings: fn(&str) -> Vec<String>,
    /// Adds what bears only on a running session: its flags, its hooks and the texts that may name a tool.
    pub survey: fn(&mut Survey),
    pub loading: fn(&Survey) -> Loading,
    /// For a host that asks about a search unless told not to: whether it has been, given the verdict on the
    /// shared entry and that entry's name.
    pub allows_search: fn(&Rules, &Verdict, &str) -> bool,
    /// With none, each server has a route of its own.
    pub guard: Option<RouteGuard>,
    pub shows_apps: bool,
    /// It has channels, and confirms each call to a tool that is marked for that.
    pub has_claude_marks: bool,
    /// It adds tools of its own to every request once any server advertises resources.
    pub resources_cost_tokens: bool,
    /// How many tools it takes from all its servers.
    pub tool_limit: usize,
    /// The characters past which it cuts a result or puts it in a file, by default.
    pub result_limit: Option<usize>,
}

pub const USUAL: Routing = Routing {
    can_route: true,
    stays_named: None,
    prefix: None,
    spellings: |_| Vec::new(),
    survey: |_| {},
    loading: |_| Loading::Whole,
    allows_search: |_, _, _| true,
    guard: None,
    shows_apps: true,
    has_claude_marks: false,
    resources_cost_tokens: false,
    // OpenAI's models take 128, and the host has tools of its own.
    tool_limit: 100,
    result_limit: None,
};

/// For a host that has a search of its own, so that a route would only cost more.
pub const fn always_named(why: &'static str) -> Routing {
    Routing { can_route: false, stays_named: Some(why), ..USUAL }
}

/// For a host whose switches and approvals for single tools are where Usher cannot read them.
pub const UNSEEN_SWITCHES: Routing =
    Routing { stays_named: Some("the host keeps its tools' switches where Usher cannot read them"), ..USUAL };

impl Routing {
    pub fn prefix_of(&self, entry: &str) -> String {
        self.prefix.map_or_else(String::new, |prefix| prefix(entry))
    }

    pub fn spellings_of(&self, entry: &str) -> Vec<String> {
        self.prefix.map(|prefix| prefix(entry)).into_iter().chain((self.spellings)(entry)).collect()
    }

    /// Ends the names of an entry's own routes, which would otherwise be the same in every entry.
    pub fn route_suffix(&self, entry: &str) -> String {
        if self.prefix.is_some() { String::new() } else { format!("_{}", crate::policy::sanitized(entry)) }
    }
}
