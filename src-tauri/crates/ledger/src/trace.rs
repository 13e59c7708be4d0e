//! A session's steps as JSON Lines, for `usher profile --trace`.
//!
//! The format is McpOrchestrator's, with the tokens that each step added. A relay does not see its
//! host's turns, so it writes one for each request.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Event, Kind};

pub const VERSION: u64 = 1;

/// One line.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Turn {
    pub turn: Option<u64>,
    #[serde(default)]
    pub events: Vec<Step>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Step {
    /// The meta-tool's name.
    #[serde(rename = "type", default)]
    pub kind: String,
    pub capability: Option<String>,
    pub tool: Option<String>,
    /// In cl100k_base. McpOrchestrator does not record it.
    pub tokens: Option<u64>,
}

pub struct Output {
    file: File,
    turns: u64,
    unwritten: String,
}

impl Output {
    /// Starts a trace, in place of any that is there.
    pub fn create(path: &Path) -> io::Result<Self> {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        let mut file = File::create(path)?;
        writeln!(file, r#"{{"type":"header","source":"usher","version":{VERSION}}}"#)?;
        Ok(Self { file, turns: 0, unwritten: String::new() })
    }

    /// `shares` has the tokens shown for each server.
    pub(crate) fn push(&mut self, event: &Event, shares: &BTreeMap<String, u64>) {
        let kind = match event.kind {
            Kind::Call => "route",
            Kind::Search | Kind::Browse => "discover_tools",
            Kind::List => "list_capabilities",
            Kind::Skill => return,
        };
        let named = |name: &str| (!name.is_empty()).then(|| name.to_owned());
        let step = |server: &str, tokens| Step {
            kind: kind.into(),
            capability: named(server),
            tool: named(&event.tool),
            tokens: Some(tokens),
        };
        let mut events: Vec<_> = shares.iter().map(|(server, &tokens)| step(server, tokens)).collect();
        if events.is_empty() {
            events.push(step(&event.server, 0));
        }
        self.turns += 1;
        self.unwritten
            .extend(serde_json::to_string(&Turn { turn: Some(self.turns), events }).map(|line| line + "\n"));
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(std::mem::take(&mut self.unwritten).as_bytes())
    }
}
