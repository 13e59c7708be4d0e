//! Moves servers from AI hosts' config files into the catalog, and puts them back.
//!
//! Every change is made in two steps. Planning reads and writes nothing but a [`Plan`], which is plain
//! data with secrets masked. Applying plans again against that preview, leaves out each file that has
//! changed since, and writes in an order that loses nothing if it is cut short: secrets, then backups,
//! then the catalog, then the hosts' files.

mod access;
mod addons;
mod apply;
mod arrange;
mod central;
mod changes;
mod credentials;
mod detect;
mod document;
mod entry;
mod error;
mod files;
mod host;
mod import;
mod init;
mod input;
mod job;
mod journal;
mod kept_rules;
mod known;
mod launched;
mod launcher;
mod machine;
mod marks;
mod mend;
mod notices;
mod own_entry;
mod own_rules;
mod parent;
pub mod placement;
mod placing;
mod plan;
mod policy;
mod reach;
mod recipe;
mod relay;
mod restore;
mod revert;
mod running;
mod setup;
mod snippet;
mod sources;
mod status;
mod variables;
mod ways;
mod wrapper;
mod wsl;

pub use apply::{Findings, Step, Trial};
pub use central::{Central, central_catalog};
pub use credentials::texts;
pub use error::Error;
pub use host::{Host, Mode};
pub use import::ImportRequest;
pub use init::{InitRequest, catalog_of_entries, find_project_file, project_catalogs};
pub use input::{Answers, Input, merged as merged_inputs};
pub use job::{Job, apply_job, follow_catalog, follow_project_catalog, job_trials, plan_job};
pub use journal::{repoint_backups, set_waiting, tidy};
pub use kept_rules::{KeptEntries, KeptRules, kept_entries, kept_rules};
pub use known::HOSTS;
pub use launched::{HostServers, Launched, launched_servers};
pub use launcher::{follow_upgrade, launcher_path, refresh_launcher};
pub use machine::{Machine, Os};
pub use marks::{Mark, ShownValue, shown_values};
pub use mend::{mend_relays, mended};
pub use notices::{Notice, NoticeKind, Remedy, dismiss_notices, dismissed};
pub use own_rules::own_rules;
pub use parent::parent_command_line;
pub use plan::{
    DiffKind, DiffLine, FileAction, FileChange, HostChange, Move, NewHostOffer, Outcome, Plan, Problem,
    Reason, ReasonKind, ServerChange,
};
pub use recipe::{Bundle, Recipe, TEXT_LIMIT_MIB, read_recipes};
pub use restore::{
    Dependence, MissingFolder, MovedFolder, Offer, RestorePlan, RestoreRequest, apply_restore,
    backup_projects, plan_restore,
};
pub use revert::FileRevert;
pub use snippet::{Snippet, read_host_file, secret_name, take_marked_secrets, take_secrets};
pub use status::{HostFile, HostStatus, host_statuses};
pub use ways::{ServerWay, ServerWish};
pub use wsl::Distro;

/// The user's home folder on any system.
const HOME_TEMPLATE: &str = "${HOME:-${USERPROFILE}}";

fn pattern(source: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(source).expect("the patterns in this crate are valid")
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
