//! A call that waits for the user's word.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Question {
    pub server: String,
    pub tool: String,
    /// The JSON that will be sent, with invisible characters spelled out.
    pub arguments: String,
    /// The rule that asks.
    pub rule: String,
    pub host: String,
    pub project: String,
    /// Whether it is about a connection that the server's sandbox does not list. `tool` is then the host.
    #[serde(default)]
    pub connects: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Once,
    /// This tool, with any arguments, until the session ends.
    Session,
    Always,
    Deny,
}
