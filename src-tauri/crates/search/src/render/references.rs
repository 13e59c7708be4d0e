//! Follows a schema's `$ref`s, to learn which definitions are used and how often.

use std::collections::HashMap;

use serde_json::Value;

/// Keywords whose values are data or unused definitions: a `$ref` in them refers to nothing yet.
pub(super) const OPAQUE: [&str; 6] = ["$defs", "definitions", "const", "default", "enum", "examples"];
/// Keywords whose keys are the user's names and not keywords.
pub(super) const NAMED: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "dependencies"];

pub(super) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#')?)
}

/// How many places use each reference that the root can reach. `None` if one cannot be followed.
pub(super) fn count(root: &Value) -> Option<HashMap<&str, usize>> {
    let mut uses = HashMap::new();
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        pending.extend(schema.as_array().into_iter().flatten());
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => {
                    let count = uses.entry(reference.as_str()).or_insert(0);
                    *count += 1;
                    if *count == 1 {
                        pending.push(resolve(root, reference)?);
                    }
                }
                ("$dynamicRef" | "$recursiveRef", _) => return None,
                (keyword, _) if OPAQUE.contains(&keyword) => {}
                (keyword, Value::Object(named)) if NAMED.contains(&keyword) => pending.extend(named.values()),
                _ => pending.push(value),
            }
        }
    }
    Some(uses)
}
