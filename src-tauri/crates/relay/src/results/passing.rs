//! `{"$kept": HANDLE}` in a routed call's arguments stands for that result. It is put in before any rule or
//! person sees the call.

use usher_filter::as_lines;
use usher_wire::{Object, Raw};

use super::Results;

const KEY: &str = "$kept";
/// Deeper than any schema, and shallow enough for the stack.
const MAX_DEPTH: usize = 32;
/// What a server's input may hold.
const MAX_PASSED_BYTES: usize = 64 << 20;

pub(crate) fn mentions_kept(value: &Raw) -> bool {
    value.as_str().contains(r#""$kept""#)
}

impl Results {
    /// Blocks. All but the references stays byte for byte.
    pub fn filled_in(&self, arguments: &Raw, schema: &Object) -> Result<Raw, String> {
        self.fill(arguments, schema, 0, &mut 0)
    }

    fn fill(&self, value: &Raw, schema: &Object, depth: usize, passed: &mut usize) -> Result<Raw, String> {
        if !mentions_kept(value) {
            return Ok(value.clone());
        }
        if depth == MAX_DEPTH {
            return Err(format!("`{KEY}` may be nested {MAX_DEPTH} levels deep at most."));
        }
        if let Some(items) = value.items() {
            let schema = schema.object("items");
            let items = items.iter().map(|item| self.fill(item, &schema, depth + 1, passed));
            return Ok(Raw::array(&items.collect::<Result<Vec<_>, _>>()?));
        }
        let Some(members) = value.object() else { return Ok(value.clone()) };
        if members.get(KEY).is_some() {
            let kept = self.referred_to(&members, schema)?;
            *passed += kept.as_str().len();
            if *passed > MAX_PASSED_BYTES {
                return Err(format!("One call can be passed {} MiB at most.", MAX_PASSED_BYTES >> 20));
            }
            return Ok(kept);
        }
        let (properties, mut filled) = (schema.object("properties"), Object::new());
        for (name, member) in members.iter() {
            filled.push(&name, self.fill(member, &properties.object(&name), depth + 1, passed)?);
        }
        Ok(filled.into())
    }

    /// The result in the form that `schema` takes: a parameter that is a string gets text.
    fn referred_to(&self, reference: &Object, schema: &Object) -> Result<Raw, String> {
        let filter = reference.text("select");
        let handle = reference.text(KEY).filter(|_| reference.len() == 1 + usize::from(filter.is_some()));
        let handle = handle.ok_or(
            r#"A kept result is passed as {"$kept":"HANDLE"}, with at most a string "select" beside it."#,
        )?;
        let kept = self.shelf.get(&handle)?;
        let Some(filter) = filter else {
            return Ok(if takes_only(schema, "string") { Raw::of(&kept.text) } else { kept.value() });
        };
        let values = self.filter(&filter, &kept.value()).map_err(|why| kept.explain_filter(&why))?;
        Ok(match values.as_slice() {
            _ if values.iter().all(Raw::is_null) => {
                return Err(kept.explain_filter("It gave no value but null."));
            }
            _ if takes_only(schema, "string") => Raw::of(&as_lines(&values)),
            [only] if !takes_only(schema, "array") || only.as_str().starts_with('[') => only.clone(),
            _ => Raw::array(&values),
        })
    }
}

/// Whether the schema allows this type and no other but `null`.
fn takes_only(schema: &Object, wanted: &str) -> bool {
    let choices = schema.get("anyOf").and_then(Raw::items).unwrap_or_default();
    let declared = choices
        .iter()
        .map(|choice| choice.get("type").unwrap_or(Raw::EMPTY_OBJECT))
        .chain(schema.get("type").cloned());
    let types: Vec<_> = declared.flat_map(|types| types.items().unwrap_or_else(|| vec![types])).collect();
    let mut types = types.iter().map(Raw::text).filter(|name| name.as_deref() != Some("null")).peekable();
    types.peek().is_some() && types.all(|name| name.as_deref() == Some(wanted))
}
