//! The tools that an agent will probably want together with the one that it found.

use serde::Deserialize;

use crate::Tool;
use crate::words::{spaced, stems};

const MAX_COMPANIONS: usize = 3;
/// Fewer sessions than this make no habit.
const LEAST_USES: f32 = 1.5;

/// Of its server's `tools`: those that its definition names, those that list what it needs a name or an id of,
/// and those that the user calls most.
pub fn companions<'a>(tool: &Tool, tools: &[Tool<'a>]) -> Vec<Tool<'a>> {
    let others = || tools.iter().filter(|other| other.name != tool.name);
    let subjects = required_subjects(tool);
    let mut usual: Vec<_> = others().filter(|other| other.uses >= LEAST_USES).collect();
    usual.sort_by(|a, b| b.uses.total_cmp(&a.uses));
    let named = others().filter(|other| mentions(tool, other.name));
    let listing = others().filter(|other| subjects.iter().any(|subject| lists(other.name, subject)));
    let mut found: Vec<Tool> = Vec::new();
    for other in named.chain(listing).chain(usual) {
        if found.len() == MAX_COMPANIONS {
            break;
        }
        if found.iter().all(|known| known.name != other.name) {
            found.push(*other);
        }
    }
    found
}

/// A name that is a plain word turns up in prose by chance.
fn mentions(tool: &Tool, name: &str) -> bool {
    let is_gap = |c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-');
    let has = |text: &str| text.contains(name) && text.split(is_gap).any(|word| word == name);
    (has(tool.description) || has(tool.input_schema)) && spaced(name) != name
}

/// `table` for a required `table_name` or `tableId`.
fn required_subjects(tool: &Tool) -> Vec<String> {
    #[derive(Default, Deserialize)]
    struct Schema {
        required: Vec<String>,
    }
    let schema: Schema = serde_json::from_str(tool.input_schema).unwrap_or_default();
    let subject = |parameter: &String| match stems(&spaced(parameter)).as_slice() {
        [.., subject, kind] if ["id", "uid", "name", "key"].contains(&kind.as_str()) => Some(subject.clone()),
        _ => None,
    };
    schema.required.iter().filter_map(subject).collect()
}

fn lists(name: &str, subject: &str) -> bool {
    if !name.contains("list") {
        return false;
    }
    let words = stems(&spaced(name));
    words.windows(2).next_back().is_some_and(|end| end == ["list", subject] || end == [subject, "list"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_listing_and_usual_tools_go_with_one() {
        let plain = |name| Tool { name, ..Tool::default() };
        let tools = [
            Tool {
                description: "Call open_base first, then query.",
                input_schema: r#"{"required":["tableName"]}"#,
                ..plain("describe")
            },
            Tool { uses: 4.0, ..plain("export") },
            Tool { uses: 1.0, ..plain("query") },
            plain("list_tables"),
            plain("list_table_views"),
            plain("open_base"),
        ];
        let names: Vec<_> = companions(&tools[0], &tools).iter().map(|tool| tool.name).collect();
        assert_eq!(names, ["open_base", "list_tables", "export"]);
    }
}
