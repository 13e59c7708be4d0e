//! The operations behind the command line and the app. Each is written once, here: it takes and gives
//! plain data, and neither prints nor asks.
//!
//! One that changes something comes as a pair: a plan, which writes nothing and can be shown, and its carrying out.
//! All that is written through one `App` is one change in the history. [`hub`] serves these operations to the
//! window, from the one table in `hub/operations.rs`.

pub mod accounts;
pub mod adding;
pub mod adjusting;
pub mod agent;
pub mod arguments;
mod bundles;
pub mod changes;
pub mod confining;
pub mod controls;
mod credentials;
pub mod directory;
pub mod doctor;
pub mod editing;
pub mod health;
pub mod held;
pub mod history;
pub mod hosts;
pub mod hub;
pub mod index;
pub mod lifecycle;
pub mod model;
pub mod moving;
pub mod packages;
pub mod placement;
pub mod policy;
pub mod profile;
pub mod secrets;
pub mod server_view;
pub mod servers;
pub mod serving;
pub mod sign_in;
pub mod skills;
pub mod switches;
pub mod teams;
pub mod tokens;
pub mod upkeep;
pub mod usage;
pub mod verdicts;
pub mod worlds;
