//! TOML, where one entry may be spread over several tables and dotted keys.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Document, Item, Key, Table, TableLike};

use super::bracketed::Bracketed;
use super::{Edit, Fault, Member, Splice, insert_lines, line_start, next_line};

pub fn parse(text: &str) -> Result<Value, Fault> {
    let document = Document::parse(text).map_err(|error| Fault {
        line: text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|byte| *byte == b'\n')
            .count()
            + 1,
        cause: error.message().trim().replace('\n', ", "),
    })?;
    Ok(from_table(document.as_table()))
}

fn from_table(table: &dyn TableLike) -> Value {
    let from_item = |item: &Item| match item {
        Item::None => Value::Null,
        Item::Value(value) => from_value(value),
        Item::Table(table) => from_table(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| from_table(table)).collect(),
    };
    Value::Object(table.iter().map(|(key, item)| (key.to_owned(), from_item(item))).collect())
}

fn from_value(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(items) => items.iter().map(from_value).collect(),
        Toml::InlineTable(table) => from_table(table),
    }
}

fn to_value(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_value).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| (key.as_str(), to_value(value))).collect()
        }
    }
}

fn pair(key: &str, value: &Value) -> String {
    format!("{} = {}", Key::new(key), to_value(value))
}

pub fn render_table(at: &[String], member: &Member) -> String {
    let path: Vec<_> = at.iter().chain([&member.name]).map(|key| Key::new(key).to_string()).collect();
    let pairs = member.value.as_object().into_iter().flatten().map(|(key, value)| pair(key, value) + "\n");
    format!("[{}]\n{}", path.join("."), pairs.collect::<String>())
}

/// The whole lines that define something.
struct Lines {
    range: Range<usize>,
    /// They start with a header, and so mean the same anywhere in the file.
    is_section: bool,
}

fn lines_of(text: &str, item: &Item, found: &mut Vec<Lines>) {
    let whole = |span: Range<usize>| line_start(text, span.start)..next_line(text, span.end);
    let mut of_table = |table: &Table| {
        let mut inner = Vec::new();
        table.iter().for_each(|(_, item)| lines_of(text, item, &mut inner));
        if let Some(header) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) {
            let last_pair = inner.iter().filter(|lines| !lines.is_section).map(|lines| lines.range.end).max();
            let header = whole(header.start..header.start);
            found.push(Lines { range: header.start..last_pair.unwrap_or(header.end), is_section: true });
            inner.retain(|lines| lines.is_section);
        }
        found.extend(inner);
    };
    match item {
        Item::Table(table) => of_table(table),
        Item::ArrayOfTables(tables) => tables.iter().for_each(of_table),
        _ => found.extend(item.span().map(|span| Lines { range: whole(span), is_section: false })),
    }
}

fn lines(text: &str, item: Option<&Item>) -> Vec<Lines> {
    let mut found = Vec::new();
    item.inspect(|item| lines_of(text, item, &mut found));
    found.sort_by_key(|lines| lines.range.start);
    found
}

fn find<'a>(root: &'a Item, at: &[String]) -> Option<&'a Item> {
    at.iter().try_fold(root, |item, key| item.get(key))
}

pub fn written(text: &str, entries: &[(&[String], &str)]) -> Option<Vec<Option<String>>> {
    let document = Document::parse(text).ok()?;
    let written = |(at, name): &(&[String], &str)| {
        let parts = lines(text, find(document.as_item(), at)?.get(name));
        let section =
            |lines: &Lines| lines.is_section.then(|| format!("{}\n", text[lines.range.clone()].trim_end()));
        Some(parts.iter().map(section).collect::<Option<Vec<_>>>()?.join("\n"))
    };
    Some(entries.iter().map(written).collect())
}

pub fn splices(text: &str, edits: &[Edit]) -> Option<Vec<Splice>> {
    let document = Document::parse(text).ok()?;
    let mut splices = Vec::new();
    for edit in edits {
        let container = find(document.as_item(), &edit.at);
        if let Some(table) = container.and_then(Item::as_inline_table) {
            let member = |(name, value): (_, &toml_edit::Value)| {
                Some((Some(name), table.key(name)?.span()?.start..value.span()?.end))
            };
            let inline =
                Bracketed { range: table.span()?, members: table.iter().map(member).collect::<Option<_>>()? };
            let added = edit.add.iter().map(|member| pair(&member.name, &member.value)).collect();
            let indent = inline.is_spread(text).then(|| inline.indent(text, "  "));
            splices.extend(inline.splices(text, edit, added, indent.as_deref()));
            continue;
        }
        let last_section = lines(text, container).into_iter().rfind(|lines| lines.is_section);
        let end = last_section.map_or(text.len(), |lines| lines.range.end);
        let mut removed: Vec<_> = (edit.remove.iter())
            .flat_map(|name| lines(text, container.and_then(|container| container.get(name))))
            .map(|lines| if lines.is_section { with_blank_line(text, lines.range) } else { lines.range })
            .collect();
        removed.sort_by_key(|range| range.start);
        // What will stand just before the new tables decides whether they need a line break or a gap.
        let kept = removed.iter().rfold(end, |at, range| if range.end == at { range.start } else { at });
        let tables = edit
            .add
            .iter()
            .map(|member| member.written.clone().unwrap_or_else(|| render_table(&edit.at, member)));
        let tables = tables.collect::<Vec<_>>().join("\n");
        if !tables.is_empty() {
            splices.push(insert_lines(text, kept, if kept == 0 { tables } else { format!("\n{tables}") }));
        }
        splices.extend(removed.into_iter().map(Splice::delete));
    }
    Some(splices)
}

/// A section takes along the blank line that sets it apart.
fn with_blank_line(text: &str, range: Range<usize>) -> Range<usize> {
    let above = line_start(text, range.start.saturating_sub(1));
    if text[above..range.start].trim().is_empty() { above..range.end } else { range }
}
