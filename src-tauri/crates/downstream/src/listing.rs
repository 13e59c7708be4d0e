//! Reads a server's lists, page by page.

use std::collections::HashSet;
use std::time::Duration;

use serde::de::IgnoredAny;
use usher_wire::{Object, Raw, code};

use crate::connection::Connection;
use crate::handshake::message_of;
use crate::redaction::redact;
use crate::{Failure, Manifest, Tool};

/// A list ends here even if the server offers more.
const MAX_PAGES: usize = 10_000;
const MAX_LIST_MIB: usize = 64;
const MAX_ITEMS: usize = 100_000;
/// Checking a definition takes many times its size in memory.
const MAX_ITEM_BYTES: usize = 1 << 20;

/// A choice among a server's lists.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Lists {
    pub tools: bool,
    pub prompts: bool,
    /// Resources and their templates.
    pub resources: bool,
}

impl Lists {
    pub const TOOLS: Self = Self { tools: true, prompts: false, resources: false };
    pub const OTHERS: Self = Self { tools: false, prompts: true, resources: true };

    pub fn announced_by(method: &str) -> Option<Self> {
        let list = method.strip_prefix("notifications/")?.strip_suffix("/list_changed")?;
        Some(Self { tools: list == "tools", prompts: list == "prompts", resources: list == "resources" })
    }

    pub fn add(&mut self, other: Self) {
        self.tools |= other.tools;
        self.prompts |= other.prompts;
        self.resources |= other.resources;
    }
}

pub(crate) struct Lister<'a> {
    pub connection: &'a Connection,
    /// How long each list may take.
    pub patience: Duration,
    pub server: &'a str,
}

impl Lister<'_> {
    /// Replaces the chosen lists of `manifest`. Only the tools are needed for a server to be of use, so
    /// a fault in another list leaves that list as it was.
    pub async fn refresh(&self, manifest: &mut Manifest, lists: Lists) -> Result<(), Failure> {
        if lists.tools {
            // Simple servers often declare nothing.
            let may_have_tools = manifest.offers("tools") || manifest.capabilities.is_empty();
            let definitions =
                if may_have_tools { self.list("tools/list", "tools").await? } else { Vec::new() };
            let tools = definitions.into_iter().filter_map(Tool::inspect).filter(|tool| self.can_call(tool));
            manifest.tools = Tool::list(tools.collect());
        }
        let (has_prompts, has_resources) = (manifest.offers("prompts"), manifest.offers("resources"));
        for (is_chosen, is_offered, method, key, list) in [
            (lists.prompts, has_prompts, "prompts/list", "prompts", &mut manifest.prompts),
            (
                lists.resources,
                has_resources,
                "resources/templates/list",
                "resourceTemplates",
                &mut manifest.templates,
            ),
            (lists.resources, has_resources, "resources/list", "resources", &mut manifest.resources),
        ] {
            if !is_offered {
                list.clear();
            } else if is_chosen {
                match self.list(method, key).await {
                    Ok(items) => *list = items,
                    Err(failure) => tracing::warn!("Server \"{}\" {failure}", self.server),
                }
            }
        }
        Ok(())
    }

    fn can_call(&self, tool: &Tool) -> bool {
        let objection = self.connection.transport.objection_to(tool);
        objection
            .inspect(|why| tracing::warn!(server = self.server, "left out the tool {}: {why}", tool.name))
            .is_none()
    }

    async fn list(&self, method: &str, key: &str) -> Result<Vec<Object>, Failure> {
        let listed = crate::patience::within(self.patience, self.pages(method, key)).await;
        let mut items =
            listed.unwrap_or_else(|| Err(Failure::not_sent(format!("did not answer {method} in time."))))?;
        // A cursor that leads back to the start gives some items twice.
        let mut seen = HashSet::new();
        items.retain(|item| {
            seen.insert(["uri", "uriTemplate", "name"].iter().find_map(|key| item.get(key)).cloned())
        });
        Ok(items)
    }

    async fn pages(&self, method: &str, key: &str) -> Result<Vec<Object>, Failure> {
        let (mut items, mut size) = (Vec::new(), 0);
        let mut cursors = HashSet::new();
        let mut params = Object::new();
        loop {
            let page = match self.connection.request(method, params).await? {
                Ok(page) => page,
                Err(error) if code::of(&error) == Some(code::METHOD_NOT_FOUND) => return Ok(items),
                Err(error) => {
                    return Err(Failure::not_sent(format!("refused {method}: {}", message_of(&error))));
                }
            };
            let count = |found: Raw| found.decode::<Vec<IgnoredAny>>().map_or(0, |found| found.len());
            if page.as_str().len() > MAX_LIST_MIB << 20 || page.get(key).map_or(0, count) > MAX_ITEMS {
                return Err(Failure::not_sent(format!(
                    "answered {method} with a page of more than {MAX_LIST_MIB} MiB or {MAX_ITEMS} items."
                )));
            }
            size += page.as_str().len();
            let page = page.object().unwrap_or_default();
            let Some(mut found) = page
                .get(key)
                .and_then(|found| redact(&self.connection.list_redactor, found.detached()).items())
            else {
                return Err(Failure::not_sent(format!("answered {method} without a list of `{key}`.")));
            };
            for large in found.extract_if(.., |item| item.as_str().len() > MAX_ITEM_BYTES) {
                let bytes = large.as_str().len();
                tracing::warn!(server = self.server, "left an item of {bytes} bytes out of {method}");
            }
            items.extend(found.iter().filter_map(Raw::object));
            let next = page.get("nextCursor").filter(|next| !next.is_null()).map(Raw::detached);
            let Some(next) = next.filter(|next| cursors.insert(next.clone())) else { return Ok(items) };
            if cursors.len() >= MAX_PAGES || items.len() >= MAX_ITEMS || size > MAX_LIST_MIB << 20 {
                tracing::warn!(
                    server = self.server,
                    "{method} was cut at {} items: it did not end",
                    items.len()
                );
                return Ok(items);
            }
            params = Object::new().with("cursor", next);
        }
    }
}
