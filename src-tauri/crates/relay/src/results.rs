//! `resultBudgetTokens`: a result over its budget becomes a preview, and the rest is read through a
//! built-in capability without running the tool again.

mod shelf;
mod views;

use std::sync::Arc;

use serde_json::{Value, json};
use usher_catalog::{Catalog, Context, Entry, Origin, OriginKind, Server};
use usher_downstream::BuiltIn;
use usher_ledger::Tokenizer;
use usher_wire::{Object, Raw};

use self::shelf::Shelf;
use self::views::Kept;
use crate::answer;

pub(crate) const CAPABILITY: &str = "usher-results";
/// A smaller budget would be spent on the note that explains it.
const LEAST_BUDGET: usize = 200;
const TOKENIZER: Tokenizer = Tokenizer::Cl100kBase;

pub(crate) struct Results {
    /// Whether the agent reaches its tools through `route_read`.
    is_routed: bool,
    shelf: Shelf,
}

impl BuiltIn for Results {
    fn entry(&self, catalog: &Catalog, context: &Context) -> Option<Entry> {
        let has_budget = |entry: &Arc<Entry>| entry.server.result_budget_tokens.is_some();
        (catalog.entries.iter().any(has_budget) || !self.shelf.is_empty()).then(|| {
            let summary = Some("The rest of a result that was cut short.".into());
            let server = Server { name: CAPABILITY.into(), summary, ..Server::default() };
            Entry::new(server, Arc::new(Origin::new(OriginKind::User, context.home.catalog())), context)
        })
    }

    fn tools(&self) -> Vec<Value> {
        let (text, offset) = (json!({"type": "string"}), json!({"type": "integer", "minimum": 0}));
        let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
            let schema = json!({"type": "object", "properties": properties, "required": required});
            json!({"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": true}})
        };
        vec![
            tool(
                "read",
                "Continue a cut result from an offset.",
                json!({"handle": text, "offset": offset}),
                &["handle"],
            ),
            tool(
                "grep",
                "Match a regular expression in a cut result, ignoring case.",
                json!({"handle": text, "pattern": text, "offset": offset}),
                &["handle", "pattern"],
            ),
            tool(
                "select",
                "Take part of a cut JSON result. The path is a JSON Pointer in which * is every item, as in \
                 /items/*/id; fields keeps only those members.",
                json!({"handle": text, "path": text, "fields": {"type": "array", "items": text}}),
                &["handle", "path"],
            ),
        ]
    }

    fn call(&self, _: &Entry, tool: &str, arguments: &Object) -> Result<String, String> {
        let text =
            |key: &str| arguments.text(key).ok_or_else(|| format!("`{key}` is required, as a string."));
        let handle = text("handle")?;
        let kept = self.shelf.get(&handle).ok_or_else(|| {
            format!("No result is kept as \"{handle}\". Only this session's latest are; call the tool again.")
        })?;
        let offset = arguments.get("offset").filter(|offset| !offset.is_null());
        let offset = offset.map_or(Ok(0), |offset| offset.as_str().trim_matches('"').parse());
        let offset = offset.map_err(|_| "Invalid argument: `offset` must be a whole number.")?;
        match tool {
            "grep" => kept.grep(&text("pattern")?, offset),
            "select" => {
                let fields = arguments.get("fields").map_or(Ok(None), Raw::decode::<Option<Vec<String>>>);
                let fields = fields.map_err(|_| "Invalid argument: `fields` must be an array of strings.")?;
                let part = Kept {
                    text: kept.select(&text("path")?, &fields.unwrap_or_default())?,
                    budget: kept.budget,
                };
                Ok(if part.fits() { part.text } else { self.preview(part, "") })
            }
            _ => Ok(kept.page(offset)),
        }
    }
}

impl Results {
    pub fn new(is_routed: bool) -> Self {
        Self { is_routed, shelf: Shelf::default() }
    }

    /// Leaves `result` exactly as it is unless its text or its structured content is over `budget`.
    pub fn fit_to_budget(&self, result: &mut Raw, budget: usize) {
        let budget = budget.max(LEAST_BUDGET) as u64;
        // No byte is more than one token.
        let members = (result.as_str().len() as u64 > budget).then(|| result.object()).flatten();
        let Some(mut members) = members else { return };
        let (mut texts, mut blocks) = (Vec::new(), Vec::new());
        for block in members.get("content").and_then(Raw::items).unwrap_or_default() {
            match text_of(&block) {
                Some(text) => texts.push(text),
                None => blocks.push(block),
            }
        }
        let text = Kept { text: texts.join("\n"), budget };
        let structured =
            members.remove("structuredContent").map(|json| Kept { text: json.to_string(), budget });
        if text.fits() && structured.as_ref().is_none_or(Kept::fits) {
            return;
        }
        // Some hosts show only the structured copy, which would hide the preview.
        let preview = match structured.filter(|structured| !structured.repeats(&text)) {
            Some(structured) if text.text.is_empty() => self.preview(structured, ""),
            Some(structured) => {
                let handle = self.shelf.keep(structured);
                self.preview(text, &format!(" Its structured content is kept as \"{handle}\"."))
            }
            None => self.preview(text, ""),
        };
        blocks.insert(0, answer::text_block(&preview));
        members.set("content", Raw::array(&blocks));
        *result = members.into();
    }

    /// Keeps a result, and gives its start with a note on how to get the rest.
    fn preview(&self, kept: Kept, remark: &str) -> String {
        let how = match self.is_routed {
            true => format!("route_read capability \"{CAPABILITY}\": "),
            false => format!("call the {CAPABILITY} tools: "),
        };
        let select =
            kept.shape().map(|shape| format!(", select(handle, path such as /items/*/id). It is {shape}"));
        let handle = self.shelf.keep(kept);
        let Some(kept) = self.shelf.get(&handle) else { return String::new() };
        kept.start_with_note(0, |end| {
            format!(
                "\n[Usher cut this result at offset {end} of {}, and keeps it as handle \"{handle}\". For more, \
                 {how}read(handle, offset), grep(handle, pattern){}.{remark}]",
                kept.text.len(),
                select.as_deref().unwrap_or_default(),
            )
        })
    }
}

/// What a model would read in a text block or an embedded text resource.
fn text_of(block: &Raw) -> Option<String> {
    let block = block.object()?;
    match &*block.text("type")? {
        "text" => block.text("text").map(String::from),
        "resource" => {
            let resource = block.object("resource");
            Some(format!("{}\n{}", resource.text("uri").unwrap_or_default(), resource.text("text")?))
        }
        _ => None,
    }
}
