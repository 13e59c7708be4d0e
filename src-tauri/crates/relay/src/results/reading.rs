//! The built-in capability that reads a kept result. Every route leads to it, and it is listed where a server
//! has a budget.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use usher_catalog::{Catalog, Context, Entry, Origin, OriginKind, Server};
use usher_downstream::BuiltIn;
use usher_wire::{Object, Raw};

use super::Results;
use super::views::Kept;

pub(crate) const CAPABILITY: &str = "usher-results";

impl BuiltIn for Results {
    fn entry(&self, catalog: &Catalog, context: &Context) -> Option<Entry> {
        let has_budget = |entry: &Arc<Entry>| entry.server.result_budget_tokens.is_some();
        (catalog.entries.iter().any(has_budget) || self.has_cut.load(Ordering::Relaxed)).then(|| {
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
                "Take part of a cut result, by a jq filter. Or give path, a JSON Pointer in which * is every item; \
                 fields keeps only those members.",
                json!({"handle": text, "filter": text, "path": text, "fields": {"type": "array", "items": text}}),
                &["handle"],
            ),
        ]
    }

    fn call(&self, _: &Entry, tool: &str, arguments: &Object) -> Result<String, String> {
        self.read(tool, arguments)
    }
}

impl Results {
    /// Blocks.
    pub fn read(&self, tool: &str, arguments: &Object) -> Result<String, String> {
        let text =
            |key: &str| arguments.text(key).ok_or_else(|| format!("`{key}` is required, as a string."));
        let kept = self.shelf.get(&text("handle")?)?;
        let offset = arguments.get("offset").filter(|offset| !offset.is_null());
        let offset = offset.map_or(Ok(0), |offset| offset.as_str().trim_matches('"').parse());
        let offset = offset.map_err(|_| "Invalid argument: `offset` must be a whole number.")?;
        let part = match (tool, arguments.text("path")) {
            ("read", _) => return Ok(kept.page(offset)),
            ("grep", _) => return kept.grep(&text("pattern")?, offset),
            ("select", Some(path)) if arguments.text("filter").is_none() => {
                let fields = arguments.get("fields").map_or(Ok(None), Raw::decode::<Option<Vec<String>>>);
                let fields = fields.map_err(|_| "Invalid argument: `fields` must be an array of strings.")?;
                kept.select(&path, &fields.unwrap_or_default())?
            }
            ("select", _) => {
                let values = self.filter(&text("filter")?, &kept.value());
                usher_filter::as_lines(&values.map_err(|why| kept.explain_filter(&why))?)
            }
            _ => return Err(format!("\"{CAPABILITY}\" has the tools read, grep and select.")),
        };
        let part = Kept { text: part, budget: kept.budget };
        Ok(if part.fits() { part.text } else { self.preview(part, kept.budget, "use its tools", "") })
    }
}
