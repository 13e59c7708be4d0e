//! The two eras of MCP: what each calls things, and how a client says who it is.

use crate::{Object, Raw};

/// The stateless version. Every request carries the client's identity.
pub const MODERN: &str = "2026-07-28";
/// The versions that open with `initialize`, newest first.
pub const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// Keys of `_meta`.
pub mod meta {
    pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
    pub const PROGRESS_TOKEN: &str = "progressToken";
}

const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    Legacy,
    Modern,
}

/// The severity of a log message; a greater one is more severe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogLevel(usize);

impl LogLevel {
    pub fn read(level: &Raw) -> Option<Self> {
        let name = level.text()?;
        LOG_LEVELS.iter().position(|known| *known == name).map(Self)
    }

    pub fn name(self) -> &'static str {
        LOG_LEVELS[self.0]
    }
}

/// A client, as it is presented to a server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    /// The version that the client itself speaks.
    pub version: &'static str,
    pub info: Raw,
    pub capabilities: Raw,
    pub log_level: Option<LogLevel>,
}

impl Identity {
    /// Usher acting for itself.
    pub fn own(capabilities: Raw) -> Self {
        Self { version: LEGACY[0], info: implementation(), capabilities, log_level: None }
    }

    pub fn era(&self) -> Era {
        if self.version == MODERN { Era::Modern } else { Era::Legacy }
    }

    /// Whether the client takes this request from a server.
    pub fn answers(&self, method: &str) -> bool {
        let capability = method.split('/').next().unwrap_or(method);
        self.capabilities.get(capability).is_some_and(|declared| !declared.is_null())
    }

    /// Adds what a modern server needs in each request's `_meta`.
    pub fn stamp(&self, into: &mut Object) {
        into.set(meta::VERSION, MODERN);
        into.set(meta::CLIENT_INFO, self.info.clone());
        into.set(meta::CAPABILITIES, self.capabilities.clone());
        if let Some(level) = self.log_level {
            into.set(meta::LOG_LEVEL, level.name());
        }
    }
}

/// Usher's name and version, as `clientInfo` or `serverInfo`.
pub fn implementation() -> Raw {
    Object::new().with("name", "usher").with("version", env!("CARGO_PKG_VERSION")).into()
}
