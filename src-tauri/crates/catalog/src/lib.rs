//! The catalog: which servers exist, how each is launched, and who may use which tool.
//!
//! [`CatalogFile`] is one file as written. [`Catalog`] is what one session sees: the files of its
//! [`Context`], narrowed to its host and project. Nothing here starts a process or reads a secret.
//!
//! A [`Server`] is a definition. Its [`LaunchSpec`] is the part that decides what runs, and a [`Launch`] is that
//! with placeholders expanded. An [`Entry`] is a server as one session sees it, with its identity and the rules
//! that apply there. What the user has decided about it outside the catalog is in [`trust`].
//!
//! Every change goes through [`edit`], which keeps comments and layout, tells the trust store what became of each
//! server, and records the change in the history.

mod context;
pub mod edit;
mod env_file;
mod error;

mod expand;
mod fields;
mod hoist;
pub mod knowledge;
mod launch;
mod layers;
mod lenient;
mod model;
mod origin;
pub mod packages;
mod parse;
mod parts;
mod place;
pub mod placement;
pub mod release;
mod relocation;
mod rules;
pub mod sandbox;
mod scope;
mod spec;
mod stamps;

mod switching;
pub mod team;
pub mod template;
pub mod trust;
mod view;
mod watch;

pub use context::{Context, Environment};
pub use error::Error;
pub use expand::names_project;
pub use fields::FieldChange;
pub use launch::{Launch, Process, Remote, Unresolved};
pub use model::{
    Action, ArgumentRule, Exception, FORMAT_VERSION, OAuth, Override, Server, Sharing, Transport,
};
pub use origin::{Origin, OriginKind, catalog_id};
pub use parse::{CatalogFile, Definition};
pub use parts::Part;
pub use place::{Place, Places};
pub use relocation::Relocation;
pub use rules::{Decision, Rule, Rules, Siblings, ToolFacts, Unmatched};
pub use sandbox::Sandbox;
pub use spec::{LaunchSpec, Proposal};
pub use stamps::Stamps;
pub use view::{Catalog, Entry, Obstacle};
pub use watch::Watcher;

/// What follows a host's id if the host runs inside WSL, as in `claude-code:wsl-ubuntu`.
pub const WSL_SET: &str = ":wsl-";

pub fn is_wsl_host(id: &str) -> bool {
    id.contains(WSL_SET)
}

/// Names of servers and hosts are compared without case.
pub fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    pub fn seeded() -> Config {
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }
}
