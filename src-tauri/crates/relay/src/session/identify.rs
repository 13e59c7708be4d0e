//! Works out which era a request belongs to, and who servers are told is asking.

use std::sync::Arc;

use serde_json::json;
use usher_wire::protocol::{self, Era, Identity, LEGACY, LogLevel, MODERN, meta};
use usher_wire::{Object, Raw, code, error};

use crate::Mode;

/// The extensions that direct mode carries. `route` has no tool definition to hang them on.
pub(super) const DIRECT_EXTENSIONS: [&str; 2] =
    ["io.modelcontextprotocol/tasks", "io.modelcontextprotocol/ui"];

pub(super) fn supported_versions() -> Vec<&'static str> {
    [MODERN].into_iter().chain(LEGACY).collect()
}

pub(super) struct Identities {
    mode: Mode,
    hides_roots: bool,
    /// From `initialize`.
    legacy: Option<Arc<Identity>>,
    /// The last modern identity, and the capabilities as they were sent. They seldom change.
    modern: Option<(Raw, Arc<Identity>)>,
}

impl Identities {
    pub fn new(mode: Mode, hides_roots: bool) -> Self {
        Self { mode, hides_roots, legacy: None, modern: None }
    }

    pub fn of(&mut self, method: &str, params: &Object, members: &Object) -> Result<Arc<Identity>, Raw> {
        let missing = |key| error(code::INVALID_PARAMS, format!("`_meta` lacks {key}"));
        match members.text(meta::VERSION).as_deref() {
            Some(MODERN) => {
                let capabilities =
                    members.get(meta::CAPABILITIES).ok_or_else(|| missing(meta::CAPABILITIES))?;
                self.modern(capabilities, members)
            }
            _ if method == "initialize" => Ok(self.initialize(params)),
            Some(version) if self.legacy.as_ref().is_none_or(|legacy| legacy.version != version) => {
                let data = json!({"supported": supported_versions(), "requested": version});
                Err(json!({"code": code::UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data}).into())
            }
            None if method == "server/discover" || (self.legacy.is_none() && self.modern.is_some()) => {
                Err(missing(meta::VERSION))
            }
            _ => {
                let mut identity =
                    self.legacy.clone().unwrap_or_else(|| Arc::new(Identity::own(Raw::EMPTY_OBJECT)));
                if method == "logging/setLevel" {
                    Arc::make_mut(&mut identity).log_level =
                        Some(log_level(params.get("level").unwrap_or(&Raw::NULL))?);
                    self.legacy = Some(Arc::clone(&identity));
                }
                Ok(identity)
            }
        }
    }

    fn initialize(&mut self, params: &Object) -> Arc<Identity> {
        let asked = params.text("protocolVersion").unwrap_or_default();
        let identity = Identity {
            version: LEGACY.into_iter().find(|version| *version == asked).unwrap_or(LEGACY[0]),
            info: params.get("clientInfo").map_or_else(protocol::implementation, Raw::detached),
            capabilities: self.carried(params.object("capabilities"), Era::Legacy),
            log_level: None,
        };
        Arc::clone(self.legacy.insert(Arc::new(identity)))
    }

    fn modern(&mut self, capabilities: &Raw, members: &Object) -> Result<Arc<Identity>, Raw> {
        let log_level = members.get(meta::LOG_LEVEL).map(log_level).transpose()?;
        let info = members.get(meta::CLIENT_INFO);
        if let Some((sent, last)) = &self.modern
            && sent == capabilities
            && last.log_level == log_level
            && info.is_none_or(|info| *info == last.info)
        {
            return Ok(Arc::clone(last));
        }
        let identity = Arc::new(Identity {
            version: MODERN,
            info: info.map_or_else(protocol::implementation, Raw::detached),
            capabilities: self.carried(capabilities.object().unwrap_or_default(), Era::Modern),
            log_level,
        });
        self.modern = Some((capabilities.detached(), Arc::clone(&identity)));
        Ok(identity)
    }

    /// The host's capabilities, less those that Usher cannot carry.
    fn carried(&self, mut capabilities: Object, era: Era) -> Raw {
        if self.hides_roots {
            capabilities.remove("roots");
        }
        if matches!(self.mode, Mode::Named(_)) {
            return Raw::from(capabilities).detached();
        }
        // This one lets a server make tasks in the host, whose requests would have no route back.
        capabilities.remove("tasks");
        let offered =
            capabilities.remove("extensions").and_then(|offered| offered.object()).unwrap_or_default();
        let mut extensions = Object::new();
        for (name, settings) in offered.iter().filter(|_| self.mode == Mode::Direct) {
            if carries(&name, era) {
                extensions.push(&name, settings.clone());
            }
        }
        if !extensions.is_empty() {
            capabilities.set("extensions", extensions);
        }
        capabilities.into()
    }
}

/// Tasks are an extension only in the modern era.
pub(super) fn carries(extension: &str, era: Era) -> bool {
    DIRECT_EXTENSIONS.contains(&extension) && (era == Era::Modern || extension != DIRECT_EXTENSIONS[0])
}

fn log_level(level: &Raw) -> Result<LogLevel, Raw> {
    LogLevel::read(level).ok_or_else(|| error(code::INVALID_PARAMS, format!("{level} is not a log level")))
}
