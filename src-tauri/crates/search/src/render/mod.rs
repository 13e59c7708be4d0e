//! The text that an agent reads.
//!
//! A hit opens a line with `capability/tool`. Every other line is indented or opens with a plain
//! word, so no server's text can pose as a hit.

mod answers;
mod references;
mod signature;

pub use self::answers::{Found, Need, answers};
use crate::Tool;
use crate::text::{clip_at_a_word, first_sentence, single_spaced};

const BROWSE_BUDGET_BYTES: usize = 4000;
const PAGE_TOOLS: usize = 120;
const LINE_CHARS: usize = 64;
const ABRIDGED_CHARS: usize = 240;

/// How much is said of a tool. From `Brief` on, that includes every parameter with its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Line,
    Brief,
    /// The start of each description too.
    Abridged,
    Whole,
}

/// The tool ready to call: its signature, then its whole description.
pub fn full(tool: &Tool) -> String {
    at(tool, Detail::Whole)
}

/// The signature without its parameters' descriptions, then the start of the tool's.
pub fn brief(tool: &Tool) -> String {
    at(tool, Detail::Brief)
}

/// The tool's name and the start of its description.
pub fn line(tool: &Tool) -> String {
    at(tool, Detail::Line)
}

fn at(tool: &Tool, detail: Detail) -> String {
    let about = if tool.description.trim().is_empty() { tool.title } else { tool.description };
    let about = match detail {
        Detail::Line | Detail::Brief => {
            clip_at_a_word(&first_sentence(about), LINE_CHARS).trim_end_matches('.').to_owned()
        }
        Detail::Abridged => clip_at_a_word(&single_spaced(about), ABRIDGED_CHARS),
        Detail::Whole => {
            let lines = about.lines().map(single_spaced).filter(|line| !line.is_empty());
            lines.collect::<Vec<_>>().join("\n ")
        }
    };
    let id = format!("{}/{}", single_spaced(tool.capability), single_spaced(tool.name));
    if detail == Detail::Line {
        return format!("{id}: {about}").trim_end().to_owned();
    }
    let (parameters, types) = signature::render(tool.input_schema, detail);
    let mark = match tool {
        Tool { read_only: true, .. } => " [read-only]",
        Tool { is_routed: true, .. } => " [route]",
        _ => "",
    };
    format!("{id}{parameters}{mark} {about}").trim_end().to_owned() + &types
}

/// One server's tools, in as much detail as is short. Pages count from 1.
pub fn browse(tools: &[Tool], page: usize) -> String {
    if let [only] = tools {
        return full(only);
    }
    let within_budget = |detail| {
        let mut size = 0;
        let texts = tools.iter().map(|tool| {
            let text = at(tool, detail);
            size += text.len();
            (size <= BROWSE_BUDGET_BYTES).then_some(text)
        });
        texts.collect::<Option<Vec<_>>>()
    };
    if let Some(texts) = [Detail::Whole, Detail::Abridged, Detail::Brief].into_iter().find_map(within_budget)
    {
        return texts.join("\n");
    }
    let pages = tools.len().div_ceil(PAGE_TOOLS);
    let page = page.clamp(1, pages);
    let mut lines: Vec<_> = tools.iter().skip((page - 1) * PAGE_TOOLS).take(PAGE_TOOLS).map(line).collect();
    if page < pages {
        lines.push(format!(
            "Page {page} of {pages}. Give this capability a query to search it, or the query \"page {}\".",
            page + 1
        ));
    }
    lines.join("\n")
}
