//! What a server offers.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use usher_wire::protocol::Era;
use usher_wire::{Object, Raw};

use crate::portable;

/// A server's handshake and lists, each item as the server wrote it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifest {
    pub info: Object,
    pub capabilities: Object,
    pub instructions: String,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Object>,
    pub resources: Vec<Object>,
    pub templates: Vec<Object>,
}

/// The little of a manifest that a relay needs at launch.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    /// Changes whenever the manifest does.
    pub digest: String,
    /// Derived from the server's instructions or tools.
    pub summary: String,
    pub tools: usize,
    pub read_only_tools: usize,
    pub prompts: usize,
    pub resources: usize,
    pub templates: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    pub read_only: bool,
    pub definition: Object,
    /// Whether hosts might refuse the definition. Finding out takes a full parse, so it is cached.
    pub(crate) is_flawed: bool,
}

impl Manifest {
    /// Whether the server declared this capability.
    pub fn offers(&self, capability: &str) -> bool {
        self.capabilities.get(capability).is_some_and(|declared| !declared.is_null())
    }

    /// Whether the server declared this feature of a capability, such as `resources` and `subscribe`.
    pub fn offers_feature(&self, capability: &str, feature: &str) -> bool {
        self.capabilities.object(capability).get(feature).is_some_and(Raw::is_true)
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// One line on what the server is for, drawn from the tools that `shows` lets through.
    pub fn summarize(&self, capability: &str, shows: impl Fn(&str) -> bool) -> String {
        let tools = self.tools.iter().filter(|tool| shows(&tool.name));
        let tools: Vec<_> = tools.map(|tool| tool.searchable(capability, "")).collect();
        usher_search::summarize(&self.instructions, &tools)
    }
}

impl Tool {
    /// Reads a definition that a server has just sent. One with no name is of no use.
    pub fn inspect(definition: Object) -> Option<Self> {
        let is_flawed = !matches!(portable::repair(&definition, Era::Legacy), Ok(None));
        Self::new(definition, is_flawed)
    }

    pub(crate) fn new(definition: Object, is_flawed: bool) -> Option<Self> {
        let annotations = definition.object("annotations");
        Some(Self {
            name: definition.text("name").filter(|name| !name.is_empty())?.into_owned(),
            title: definition
                .text("title")
                .or_else(|| annotations.text("title"))
                .unwrap_or_default()
                .into_owned(),
            description: definition.text("description").unwrap_or_default().into_owned(),
            read_only: annotations.get("readOnlyHint").is_some_and(Raw::is_true),
            definition,
            is_flawed,
        })
    }

    pub fn input_schema(&self) -> &str {
        self.definition.get("inputSchema").map_or("", Raw::as_str)
    }

    /// The definition in a form that hosts and model APIs accept, or why there is none.
    pub fn portable(&self, era: Era) -> Result<Cow<'_, Object>, &'static str> {
        let repaired = if self.is_flawed { portable::repair(&self.definition, era)? } else { None };
        Ok(repaired.map_or(Cow::Borrowed(&self.definition), Cow::Owned))
    }

    pub fn searchable<'a>(&'a self, capability: &'a str, summary: &'a str) -> usher_search::Tool<'a> {
        usher_search::Tool {
            capability,
            summary,
            name: &self.name,
            title: &self.title,
            description: &self.description,
            input_schema: self.input_schema(),
            read_only: self.read_only,
        }
    }
}
