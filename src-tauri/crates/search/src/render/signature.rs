//! Writes a JSON Schema as a TypeScript-like signature.
//!
//! Each keyword is either taken by a rule that says it more briefly, or left over and written as
//! JSON Schema in brackets after the type. So a keyword that nobody foresaw is never lost.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Detail, references};
use crate::text::{clip_at_a_word, first_sentence, single_spaced};
use crate::words::squashed;

/// Keywords that say nothing about what to pass.
const SILENT: [&str; 5] = ["$schema", "$id", "$comment", "$defs", "definitions"];
const BOUNDS: [(&str, &str); 4] =
    [("minimum", ">="), ("exclusiveMinimum", ">"), ("maximum", "<="), ("exclusiveMaximum", "<")];
/// Past this depth a definition is named rather than inlined, which bounds the recursion.
const MAX_INLINE_NESTING: usize = 24;
const ABRIDGED_NOTE_CHARS: usize = 90;

/// The bracketed parameters, and the lines that define the types which they name.
pub(super) fn render(schema: &str, detail: Detail) -> (String, String) {
    let root = match serde_json::from_str(schema) {
        Ok(Value::Null) => return ("()".into(), String::new()),
        Ok(root) => root,
        Err(_) => return (format!("({})", single_spaced(schema)), String::new()),
    };
    let Some(uses) = references::count(&root) else {
        return (format!("(JSON Schema {root})"), String::new());
    };
    let mut writer =
        Writer { root: &root, uses, names: IndexMap::new(), taken: HashSet::new(), nesting: 0, detail };
    let parameters = writer.parameters();
    let mut types = String::new();
    let mut written = 0;
    while let Some((&reference, name)) = writer.names.get_index(written) {
        let name = name.clone();
        let target = references::resolve(&root, reference).unwrap_or(&Value::Null);
        let shape = writer.shape(target, &name, 1);
        types += &format!("\n type {name} = {}{}", shape.text, comment(&shape.notes));
        written += 1;
    }
    (parameters, types)
}

#[derive(Default)]
struct Shape {
    text: String,
    /// Has an operator at its top level, so it needs brackets inside another type.
    compound: bool,
    notes: Vec<String>,
}

impl Shape {
    fn simple(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    fn joined(mut parts: Vec<Shape>, operator: &str) -> Self {
        if parts.len() <= 1 {
            return parts
                .pop()
                .unwrap_or_else(|| Self::simple(if operator == "&" { "any" } else { "never" }));
        }
        let parts: Vec<_> = parts.into_iter().map(Self::operand).collect();
        Self { text: parts.join(operator), compound: true, notes: Vec::new() }
    }

    /// The type with its notes beside it, for a place that has no line of its own.
    fn inline(self) -> String {
        if self.notes.is_empty() {
            self.text
        } else {
            format!("{} /* {} */", self.text, self.notes.join(" "))
        }
    }

    fn operand(self) -> String {
        if self.compound { format!("({})", self.inline()) } else { self.inline() }
    }
}

/// The keywords of one schema that no rule has taken yet.
struct Keywords<'a>(Vec<(&'a str, &'a Value)>);

impl<'a> Keywords<'a> {
    /// Takes `keyword` only if `read` understands its value.
    fn take<T>(&mut self, keyword: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let at = self.0.iter().position(|(name, _)| *name == keyword)?;
        let value = read(self.0[at].1)?;
        self.0.remove(at);
        Some(value)
    }

    fn has(&self, keywords: &[&str]) -> bool {
        self.0.iter().any(|(name, _)| keywords.contains(name))
    }
}

struct Writer<'a> {
    root: &'a Value,
    uses: HashMap<&'a str, usize>,
    /// The references shown as named types, in order of first use.
    names: IndexMap<&'a str, String>,
    taken: HashSet<String>,
    nesting: usize,
    detail: Detail,
}

impl<'a> Writer<'a> {
    fn parameters(&mut self) -> String {
        let shape = self.shape(self.root, "", 0);
        let fields = shape.text.strip_prefix('{').and_then(|text| text.strip_suffix('}'));
        let text = match fields {
            Some(fields) if !shape.compound => fields,
            _ if matches!(shape.text.as_str(), "object" | "any") => "",
            _ => &shape.text,
        };
        format!("({})", Shape { text: text.to_owned(), ..shape }.inline())
    }

    /// `label` is the name that the schema goes by; a title that repeats it is left out.
    fn shape(&mut self, schema: &'a Value, label: &str, indent: usize) -> Shape {
        let mut keywords = match schema {
            Value::Object(map) => Keywords(map.iter().map(|(key, value)| (key.as_str(), value)).collect()),
            Value::Bool(allowed) => return Shape::simple(if *allowed { "any" } else { "never" }),
            other => return Shape::simple(other.to_string()),
        };
        keywords.0.retain(|(keyword, _)| !SILENT.contains(keyword));
        let title = keywords.take("title", Value::as_str);
        let description = keywords.take("description", Value::as_str);
        let title = title.filter(|title| !label.is_empty() && squashed(title) != squashed(label));
        let default = keywords.take("default", Some);

        self.nesting += 1;
        let parts = self.parts(&mut keywords, indent);
        self.nesting -= 1;
        let mut shape = Shape::joined(parts, "&");
        let constraints = self.constraints(keywords);
        if !constraints.is_empty() {
            let base = if shape.compound { format!("({})", shape.text) } else { shape.text };
            shape = Shape { text: format!("{base}({constraints})"), compound: false, notes: shape.notes };
        }
        if let Some(default) = default.filter(|default| self.detail == Detail::Whole || !default.is_null()) {
            shape = Shape { text: format!("{} = {default}", shape.text), compound: true, notes: shape.notes };
        }
        if let Some(note) = description
            .or(title)
            .and_then(|note| self.note(note))
            .filter(|note| !note.is_empty() && !shape.notes.contains(note))
        {
            shape.notes.insert(0, note);
        }
        shape
    }

    fn note(&self, text: &str) -> Option<String> {
        match self.detail {
            Detail::Whole => Some(single_spaced(text)),
            Detail::Abridged => Some(clip_at_a_word(&first_sentence(text), ABRIDGED_NOTE_CHARS)),
            Detail::Brief | Detail::Line => None,
        }
    }

    /// The types that a value must have all at once.
    fn parts(&mut self, keywords: &mut Keywords<'a>, indent: usize) -> Vec<Shape> {
        let mut parts = Vec::new();
        let mut types =
            keywords.take("type", |value| value.as_str().map(|name| vec![name]).or_else(|| strings(value)));
        if types.is_none() && keywords.has(&["properties", "required"]) {
            types = Some(vec!["object"]);
        }
        let choices = (keywords.take("const", |value| Some(std::slice::from_ref(value))))
            .or_else(|| keywords.take("enum", |value| value.as_array().map(Vec::as_slice)));
        if let Some(choices) = choices {
            parts.push(Shape::joined(
                choices.iter().map(|value| Shape::simple(value.to_string())).collect(),
                "|",
            ));
            types =
                types.filter(|types| !choices.iter().all(|value| types.iter().any(|name| is_a(value, name))));
        }
        if let Some(types) = types {
            let shapes = types.into_iter().map(|name| match name {
                "object" => self.object(keywords, indent),
                "array" => self.array(keywords, indent),
                other => Shape::simple(quoted_if_odd(other)),
            });
            parts.push(Shape::joined(shapes.collect(), "|"));
        }
        if let Some(reference) = keywords.take("$ref", Value::as_str) {
            parts.push(self.reference(reference, indent));
        }
        if let Some(all) = keywords.take("allOf", Value::as_array) {
            parts.extend(self.shapes(all, indent));
        }
        if let Some(any) = keywords.take("anyOf", Value::as_array) {
            parts.push(Shape::joined(self.shapes(any, indent), "|"));
        }
        if let Some(one) = keywords.take("oneOf", Value::as_array) {
            parts.push(Shape::simple(format!("oneOf({})", self.list(one, indent).join(", "))));
        }
        parts
    }

    fn shapes(&mut self, schemas: &'a [Value], indent: usize) -> Vec<Shape> {
        schemas.iter().map(|schema| self.shape(schema, "_", indent)).collect()
    }

    fn list(&mut self, schemas: &'a [Value], indent: usize) -> Vec<String> {
        self.shapes(schemas, indent).into_iter().map(Shape::inline).collect()
    }

    /// The fields shown are the only ones to pass, unless `...` follows them.
    fn object(&mut self, keywords: &mut Keywords<'a>, indent: usize) -> Shape {
        let properties = keywords.take("properties", Value::as_object);
        let required = keywords.take("required", strings).unwrap_or_default();
        let is_required: HashSet<_> = required.iter().copied().collect();
        let mut fields = Vec::new();
        for (name, schema) in properties.into_iter().flatten() {
            let mark = if is_required.contains(name.as_str()) { "" } else { "?" };
            let shape = self.shape(schema, name, indent + 1);
            fields.push((format!("{}{mark}: {}", quoted_if_odd(name), shape.text), shape.notes));
        }
        let undeclared =
            required.iter().filter(|name| !properties.is_some_and(|all| all.contains_key(**name)));
        fields.extend(undeclared.map(|name| (format!("{}: any", quoted_if_odd(name)), Vec::new())));

        // JSON's keys are always strings.
        keywords
            .take("propertyNames", |names| (*names == serde_json::json!({"type": "string"})).then_some(()));
        match keywords.take("additionalProperties", Some) {
            Some(Value::Bool(false)) => {}
            None if fields.is_empty() => return Shape::simple("object"),
            None => {}
            Some(others) => {
                let shape = self.shape(others, "_", indent + 1);
                let text = if shape.text == "any" { "...".into() } else { format!("...: {}", shape.text) };
                fields.push((text, shape.notes));
            }
        }

        if fields.iter().all(|(text, notes)| notes.is_empty() && !text.contains('\n')) {
            let fields: Vec<_> = fields.into_iter().map(|(text, _)| text).collect();
            return Shape::simple(format!("{{{}}}", fields.join(", ")));
        }
        let margin = " ".repeat(indent);
        let lines: String =
            fields.iter().map(|(text, notes)| format!("\n {margin}{text}{}", comment(notes))).collect();
        // A bracket at the margin would open a line that a server's text could finish as `x/y`.
        Shape::simple(format!("{{{lines}\n{}}}", if indent == 0 { " " } else { &margin }))
    }

    fn array(&mut self, keywords: &mut Keywords<'a>, indent: usize) -> Shape {
        let leading = (keywords.take("prefixItems", Value::as_array))
            .or_else(|| keywords.take("items", Value::as_array));
        let item = keywords.take("items", Some).map(|schema| self.shape(schema, "_", indent));
        let mut item = item.unwrap_or_else(|| Shape::simple("any"));
        let Some(leading) = leading else {
            let notes =
                std::mem::take(&mut item.notes).into_iter().map(|note| format!("(each: {note})")).collect();
            return Shape { text: format!("{}[]", item.operand()), compound: false, notes };
        };
        let mut places = self.list(leading, indent);
        if item.text != "never" {
            places.push(format!("...{}[]", item.operand()));
        }
        Shape::simple(format!("[{}]", places.join(", ")))
    }

    fn reference(&mut self, reference: &'a str, indent: usize) -> Shape {
        let inline = self.uses.get(reference) == Some(&1) && self.nesting < MAX_INLINE_NESTING;
        match references::resolve(self.root, reference) {
            Some(target) if inline => self.shape(target, last_segment(reference), indent),
            _ => Shape::simple(self.name(reference)),
        }
    }

    fn name(&mut self, reference: &'a str) -> String {
        if let Some(name) = self.names.get(reference) {
            return name.clone();
        }
        // A capital keeps the name apart from `string` and its kin.
        let mut letters = last_segment(reference).chars().filter(|c| c.is_alphanumeric() || *c == '_');
        let mut name = match letters.next() {
            Some(first) if first.is_alphabetic() => first.to_uppercase().chain(letters).collect(),
            _ => String::from("Type"),
        };
        while !self.taken.insert(name.clone()) {
            name += &self.names.len().to_string();
        }
        self.names.insert(reference, name.clone());
        name
    }

    fn constraints(&mut self, mut keywords: Keywords<'a>) -> String {
        let mut said: Vec<_> = (BOUNDS.iter())
            .filter_map(|(keyword, sign)| {
                Some(format!("{sign}{}", keywords.take(keyword, Value::as_number)?))
            })
            .collect();
        for (keyword, value) in keywords.0 {
            said.push(format!("{}: {}", quoted_if_odd(keyword), self.keyword_value(keyword, value)));
        }
        said.join(", ")
    }

    /// A keyword's value as it was written, but with each `$ref` pointing at a named type.
    fn keyword_value(&mut self, keyword: &str, value: &'a Value) -> Value {
        match value {
            _ if references::OPAQUE.contains(&keyword) => value.clone(),
            Value::String(reference) if keyword == "$ref" => self.name(reference).into(),
            Value::Array(items) => items.iter().map(|item| self.keyword_value("", item)).collect(),
            Value::Object(map) => {
                let named = references::NAMED.contains(&keyword);
                let entries = map.iter().map(|(key, value)| {
                    (key.clone(), self.keyword_value(if named { "" } else { key }, value))
                });
                entries.collect::<Map<_, _>>().into()
            }
            _ => value.clone(),
        }
    }
}

fn comment(notes: &[String]) -> String {
    if notes.is_empty() { String::new() } else { format!(" // {}", notes.join(" ")) }
}

fn last_segment(reference: &str) -> &str {
    reference.rsplit('/').next().unwrap_or(reference)
}

fn strings(value: &Value) -> Option<Vec<&str>> {
    value.as_array()?.iter().map(Value::as_str).collect()
}

fn quoted_if_odd(name: &str) -> String {
    let plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '$'));
    if plain { name.to_owned() } else { Value::from(name).to_string() }
}

fn is_a(value: &Value, type_name: &str) -> bool {
    match value {
        Value::Null => type_name == "null",
        Value::Bool(_) => type_name == "boolean",
        Value::Number(number) => type_name == "number" || (type_name == "integer" && !number.is_f64()),
        Value::String(_) => type_name == "string",
        Value::Array(_) | Value::Object(_) => false,
    }
}
