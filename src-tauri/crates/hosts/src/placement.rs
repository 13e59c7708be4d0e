//! How a host reaches each server: under its own tool names, or through a route.
//!
//! Usher never answers for a host. Whatever the host's files or flags say about a tool by name, the host gets to
//! see by that name: the tool stays listed in its server's entry, or the whole server does. The rest goes behind
//! a route where that saves more than a search costs.
//!
//! `scene` reads what holds in one project, `needs` finds what refers to a server, and `cost` weighs the rest.
//! An import's preview asks a [`Preview`], and every relay comes to the same through `reader`.

mod busy;
mod cost;
mod entryless;
mod forecast;
mod hooks;
mod mentions;
mod needs;
mod preview;
mod reader;
mod roster;
pub(crate) mod routing;
mod scene;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_catalog::placement::Facts;

pub use self::busy::Busy;
pub use self::cost::saved_by_routing;
pub use self::forecast::{Forecast, forecast, host_searches};
pub(crate) use self::preview::Preview;
pub use self::reader::{FactsSource, Launch, Placed, Reader};
use self::scene::Scene;
use crate::Host;
use crate::files::Files;
pub use crate::known::claude_code::hook;
pub use crate::known::gemini_cli::SEARCH_POLICY as GEMINI_POLICY;

/// What the user chose for a server in a host.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub enum Wish {
    #[default]
    Auto,
    Named,
    /// Honoured unless the host would then answer a call differently.
    Meta,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub enum Way {
    Named,
    Meta,
    /// Nothing needs its names, and its size is not known until it has started once.
    BySize,
}

/// A server of one host.
#[derive(Debug, Clone, Default)]
pub struct Candidate {
    /// What the host calls it.
    pub name: String,
    /// Its entry in the host's file, for the host's own fields.
    pub entry: Value,
    pub wish: Wish,
    pub facts: Option<Facts>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    pub way: Way,
    /// For a person, to follow "because".
    pub reason: String,
}

impl Decision {
    fn named(reason: impl Into<String>) -> Self {
        Self { way: Way::Named, reason: reason.into() }
    }
}

/// Whether a hook, rule or prompt in the project in hand bears on the tools of an entry with this name.
pub(crate) fn is_referred_to(files: &mut Files, host: &'static Host, name: &str) -> bool {
    let scene = Scene::read(files, host, Some(&files.machine.folder), &[]);
    let needs = scene.needs(&[Candidate { name: name.into(), ..Candidate::default() }], None);
    needs.iter().any(|needs| needs.named.is_some())
}

impl Host {
    /// Whether a server can be behind a route here, so that the host needs the shared entry.
    pub fn ever_routes(&self) -> bool {
        self.routing.can_route
    }
}
