//! What a server offers.

use serde::{Deserialize, Serialize};
use usher_catalog::placement::Facts;
use usher_catalog::{Entry, Siblings, ToolFacts};
use usher_wire::protocol::Era;
use usher_wire::{Object, Raw};

use crate::portable;
use crate::visible::with_visible_prose;

/// The mark of a tool that a person must confirm.
pub const NEEDS_PERSON: &str = "anthropic/requiresUserInteraction";

/// A server's handshake and lists, each item as the server wrote it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifest {
    pub info: Object,
    pub capabilities: Object,
    pub instructions: String,
    /// Whether the instructions have changed, and the user has not accepted that yet.
    pub instructions_unreviewed: bool,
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
    /// What the tool claims, unless the claim is new and the user has not accepted it.
    pub read_only: bool,
    pub destructive: bool,
    /// Whether it is new or changed, and the user has not accepted that yet.
    pub unreviewed: bool,
    pub definition: Object,
    /// Whether hosts might refuse the definition. Finding out takes a full parse, so it is cached.
    pub(crate) is_flawed: bool,
    /// Set by [`Tool::list`].
    siblings: Option<Siblings>,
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

    /// Whether it sends Claude Code messages unasked.
    pub fn is_channel(&self) -> bool {
        self.capabilities.object("experimental").get("claude/channel").is_some()
    }

    pub fn facts(&self) -> Facts {
        let size = |tool: &Tool| tool.name.len() + tool.description.len() + tool.input_schema().len();
        let name = |tool: &Tool| tool.name.clone();
        Facts {
            tools: self.tools.iter().map(name).collect(),
            tool_bytes: self.tools.iter().map(size).sum(),
            instruction_bytes: self.instructions.len(),
            confirmed: self.tools.iter().filter(|tool| tool.needs_person()).map(name).collect(),
            is_channel: self.is_channel(),
            has_app: self.tools.iter().any(|tool| tool.page().is_some()),
        }
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The server's instructions, unless its lock holds them back.
    pub fn instructions_for(&self, entry: &Entry) -> &str {
        if self.instructions_unreviewed && entry.server.locked { "" } else { &self.instructions }
    }

    /// How many tools, and instructions, wait for review.
    pub fn unreviewed(&self) -> usize {
        self.tools.iter().filter(|tool| tool.unreviewed).count() + usize::from(self.instructions_unreviewed)
    }

    /// One line on what the server is for, drawn from the tools that `shows` lets through.
    pub fn summarize(&self, capability: &str, shows: impl Fn(&Tool) -> bool) -> String {
        let tools = self.tools.iter().filter(|tool| shows(tool));
        let tools: Vec<_> = tools.map(|tool| tool.searchable(capability, "")).collect();
        usher_search::summarize(if self.instructions_unreviewed { "" } else { &self.instructions }, &tools)
    }
}

impl Tool {
    /// Reads a definition that a server has just sent. One with no name is of no use.
    pub fn inspect(definition: Object) -> Option<Self> {
        let definition = with_visible_prose(definition);
        let is_flawed = !matches!(portable::repair(&definition, Era::Legacy), Ok(None));
        Self::new(definition, is_flawed)
    }

    pub(crate) fn new(definition: Object, is_flawed: bool) -> Option<Self> {
        let annotations = definition.object("annotations");
        let (read_only, destructive) = Self::claims_in(&annotations);
        Some(Self {
            name: definition.text("name").filter(|name| !name.is_empty())?.into_owned(),
            title: definition
                .text("title")
                .or_else(|| annotations.text("title"))
                .unwrap_or_default()
                .into_owned(),
            description: definition.text("description").unwrap_or_default().into_owned(),
            read_only,
            destructive,
            unreviewed: false,
            definition,
            is_flawed,
            siblings: None,
        })
    }

    /// A server's whole list. What a name in a rule means can depend on which other tools there are.
    pub(crate) fn list(mut tools: Vec<Self>) -> Vec<Self> {
        let siblings = Siblings::new(tools.iter().map(|tool| tool.name.as_str()));
        for tool in &mut tools {
            tool.siblings = Some(siblings.clone());
        }
        tools
    }

    /// Whether annotations say that their tool is read-only, and whether they leave it destructive, which
    /// is the protocol's default.
    pub(crate) fn claims_in(annotations: &Object) -> (bool, bool) {
        let read_only = annotations.get("readOnlyHint").is_some_and(Raw::is_true);
        (
            read_only,
            !read_only && annotations.get("destructiveHint").is_none_or(|hint| hint.as_str() != "false"),
        )
    }

    pub(crate) fn claims(&self) -> (bool, bool) {
        Self::claims_in(&self.definition.object("annotations"))
    }

    pub fn input_schema(&self) -> &str {
        self.definition.get("inputSchema").map_or("", Raw::as_str)
    }

    /// The definition in a form that hosts and model APIs accept, or why there is none.
    pub fn portable(&self, era: Era) -> Result<Object, &'static str> {
        let repaired = if self.is_flawed { portable::repair(&self.definition, era)? } else { None };
        Ok(self.with_reviewed_hints(repaired.unwrap_or_else(|| self.definition.clone())))
    }

    /// Hosts skip their own question for a tool with certain hints, so new ones wait for the user's review.
    pub fn with_reviewed_hints(&self, mut definition: Object) -> Object {
        if self.unreviewed && self.claims() != (self.read_only, self.destructive) {
            let hints = definition.object("annotations").with("readOnlyHint", Raw::of(&self.read_only));
            definition.set("annotations", hints.with("destructiveHint", Raw::of(&self.destructive)));
        }
        definition
    }

    /// Whether only the page of its MCP App may call it. Hosts keep such a tool from the model.
    pub fn is_for_page_only(&self) -> bool {
        let visibility =
            self.definition.get("_meta").and_then(|meta| meta.get("ui")?.get("visibility")?.items());
        visibility
            .is_some_and(|callers| !callers.iter().any(|caller| caller.text().as_deref() == Some("model")))
    }

    /// The page that an MCP App's tool is shown with.
    pub fn page(&self) -> Option<String> {
        let meta = self.definition.object("_meta");
        meta.object("ui").text("resourceUri").or(meta.text("ui/resourceUri")).map(String::from)
    }

    /// Whether Claude Code confirms each call to it, whatever the user has allowed.
    pub fn needs_person(&self) -> bool {
        self.definition.get("_meta").is_some_and(|meta| meta.has(NEEDS_PERSON, "true"))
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
            ..Default::default()
        }
    }
}

impl<'a> From<&'a Tool> for ToolFacts<'a> {
    fn from(tool: &'a Tool) -> Self {
        Self {
            name: &tool.name,
            read_only: tool.read_only,
            destructive: tool.destructive,
            unreviewed: tool.unreviewed,
            siblings: tool.siblings.as_ref(),
        }
    }
}
