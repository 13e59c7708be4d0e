//! The headers in which a 2026-07-28 request repeats parts of its body, for load balancers to read.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use usher_wire::{Object, Raw};

const KEYWORD: &str = "x-mcp-header";

/// Adds `Mcp-Method` and `Mcp-Name`.
pub fn standard(method: &str, params: &Object, headers: &mut HeaderMap) {
    headers.insert("mcp-method", encode(method));
    let member = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return,
    };
    if let Some(name) = params.text(member) {
        headers.insert("mcp-name", encode(&name));
    }
}

/// The arguments that a tool wants repeated in `Mcp-Param-*` headers, each by its path.
#[derive(Debug, Default)]
pub struct Mirrored(Vec<(HeaderName, Vec<String>)>);

impl Mirrored {
    /// Fails, with the reason, for a tool that the specification says must not be listed.
    pub fn of(input_schema: &str) -> Result<Self, String> {
        let mut mirrored = Self::default();
        if input_schema.contains(KEYWORD)
            && let Ok(schema) = serde_json::from_str(input_schema)
        {
            mirrored.visit(&schema, Some(&[]))?;
        }
        Ok(mirrored)
    }

    /// `path` is `None` below any keyword other than `properties`.
    fn visit(&mut self, schema: &Value, path: Option<&[String]>) -> Result<(), String> {
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.visit(schema, None));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                KEYWORD => self.add(value, &schema["type"], path)?,
                // These hold data, not schemas.
                "default" | "const" | "enum" | "examples" => {}
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                    for (name, property) in value.as_object().into_iter().flatten() {
                        let path = path.filter(|_| keyword == "properties");
                        self.visit(
                            property,
                            path.map(|path| [path, std::slice::from_ref(name)].concat()).as_deref(),
                        )?;
                    }
                }
                _ => self.visit(value, None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &Value, kind: &Value, path: Option<&[String]>) -> Result<(), String> {
        let refuse = |why: &str| Err(format!("its {KEYWORD} {name} {why}"));
        let text = name.as_str().filter(|text| !text.is_empty());
        let Some(header) = text.and_then(|text| HeaderName::try_from(format!("mcp-param-{text}")).ok())
        else {
            return refuse("is not a header name");
        };
        let Some(path) = path.filter(|path| !path.is_empty()) else {
            return refuse("is not on a plain property");
        };
        let is_primitive = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
        let kinds = kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice);
        if !kinds.iter().any(is_primitive) || !kinds.iter().all(|kind| is_primitive(kind) || kind == "null") {
            return refuse("is not on a string, integer or boolean");
        }
        if self.0.iter().any(|(known, _)| *known == header) {
            return refuse("is used twice");
        }
        self.0.push((header, path.to_vec()));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn headers(&self) -> impl Iterator<Item = &HeaderName> {
        self.0.iter().map(|(header, _)| header)
    }

    pub fn apply(&self, arguments: &Raw, headers: &mut HeaderMap) {
        for (header, path) in &self.0 {
            let value = path.iter().try_fold(arguments.clone(), |object, name| object.object()?.remove(name));
            if let Some(value) =
                value.filter(|value| !value.is_null() && !value.as_str().starts_with(['{', '[']))
            {
                headers.insert(header, encode(&value.text().unwrap_or(value.as_str().into())));
            }
        }
    }
}

fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let text =
        if is_plain { text.to_owned() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) };
    // Both forms are visible ASCII.
    HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static(""))
}

/// The text that a header stands for. `None` if it is malformed.
pub fn decode(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tool(properties: Value) -> Result<Mirrored, String> {
        Mirrored::of(&json!({ "properties": properties }).to_string())
    }

    #[test]
    fn arguments_become_headers_and_stay_text() {
        let mirrored = tool(json!({
            "a": { "type": "string", KEYWORD: "A" },
            "b": { "properties": { "c": { "type": "integer", KEYWORD: "C" } } },
            "d": { "type": ["boolean", "null"], KEYWORD: "D" },
            KEYWORD: { "type": "object", "default": { KEYWORD: 1 } },
        }));
        let mut headers = HeaderMap::new();
        mirrored
            .unwrap()
            .apply(&json!({ "a": "x\r\ny: z", "b": { "c": -7 }, "d": null }).into(), &mut headers);
        assert_eq!(headers["mcp-param-a"], "=?base64?eA0KeTogeg==?=");
        assert_eq!(headers["mcp-param-c"], "-7");
        assert_eq!(decode(&headers["mcp-param-a"]).unwrap(), "x\r\ny: z");
        assert_eq!(headers.len(), 2);
    }

    #[test]
    fn unfit_annotations_are_refused() {
        for properties in [
            json!({ "a": { "type": "string", KEYWORD: "" } }),
            json!({ "a": { "type": "string", KEYWORD: "A B" } }),
            json!({ "a": { "type": "number", KEYWORD: "A" } }),
            json!({ "a": { "items": { "type": "string", KEYWORD: "A" } } }),
            json!({ "a": { "type": "string", KEYWORD: "A" }, "b": { "type": "string", KEYWORD: "a" } }),
        ] {
            assert!(tool(properties.clone()).is_err(), "{properties}");
        }
    }
}
