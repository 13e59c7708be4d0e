//! The operations behind the command line and the app. Each is written once, here: it takes and gives
//! plain data, and neither prints nor asks.

pub mod agent;
pub mod held;
pub mod hosts;
pub mod hub;
pub mod index;
pub mod model;
pub mod profile;
pub mod secrets;
pub mod servers;
pub mod sign_in;
pub mod switches;
pub mod usage;
