//! The text that an agent reads.
//!
//! A hit opens a line with `capability/tool`. Every other line is indented or opens with a plain
//! word, so no server's text can pose as a hit.

mod references;
mod signature;

use crate::Tool;

/// A hit this near the best is as likely to be the one wanted.
const CLOSE: f32 = 0.93;
const MAX_SIGNATURES: usize = 3;
/// Runners-up get signatures only while the answer stays this small: past it, asking again is cheaper.
const CLOSE_BUDGET_BYTES: usize = 900;
const BROWSE_BUDGET_BYTES: usize = 4000;
const LINE_CHARS: usize = 64;

/// The tool ready to call: its signature, then its whole description.
pub fn full(tool: &Tool) -> String {
    let (parameters, types) = signature::render(tool.input_schema);
    let mut text = format!("{}{parameters}", id(tool));
    if tool.read_only {
        text.push_str(" [read-only]");
    }
    let mut separator = " ";
    for line in about(tool).lines().map(fold).filter(|line| !line.is_empty()) {
        text.extend([separator, &line]);
        separator = "\n ";
    }
    text + &types
}

/// The tool's name and the start of its description.
pub fn line(tool: &Tool) -> String {
    let opening = clip(&first_sentence(about(tool)), LINE_CHARS);
    format!("{}: {}", id(tool), opening.trim_end_matches('.')).trim_end().to_owned()
}

/// The answer to a query: the best hit and its close rivals in full, and a line for each other.
pub fn hits(ranked: &[(Tool, f32)]) -> String {
    let Some(((best, best_score), rest)) = ranked.split_first() else { return String::new() };
    let mut text = full(best);
    for (rank, (tool, score)) in (1..).zip(rest) {
        let rival = (rank < MAX_SIGNATURES && *score >= best_score * CLOSE).then(|| full(tool));
        let shown = rival.filter(|rival| text.len() + rival.len() <= CLOSE_BUDGET_BYTES);
        text.extend(["\n", &shown.unwrap_or_else(|| line(tool))]);
    }
    text
}

/// One server's tools: in full when that is short, else a line each.
pub fn browse(tools: &[Tool]) -> String {
    let mut size = 0;
    let signatures = tools.iter().map(full).map(|text| {
        size += text.len();
        (size <= BROWSE_BUDGET_BYTES || tools.len() == 1).then_some(text)
    });
    signatures.collect::<Option<Vec<_>>>().unwrap_or_else(|| tools.iter().map(line).collect()).join("\n")
}

fn id(tool: &Tool) -> String {
    format!("{}/{}", fold(tool.capability), fold(tool.name))
}

fn about<'a>(tool: &Tool<'a>) -> &'a str {
    if tool.description.trim().is_empty() { tool.title } else { tool.description }
}

/// `text` on one line, with single spaces.
pub fn fold(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The first sentence of the first paragraph, on one line.
pub fn first_sentence(text: &str) -> String {
    let mut lines = text.trim_start().lines().map(str::trim);
    let first = lines.next();
    // A line that opens in lower case continues a wrapped sentence.
    let wrapped = lines.take_while(|line| line.starts_with(char::is_lowercase));
    let mut sentence = fold(&first.into_iter().chain(wrapped).collect::<Vec<_>>().join(" "));
    let end = sentence.match_indices(['.', '!', '?', '。', '！', '？']).find_map(|(at, mark)| {
        let (before, after) = (&sentence[..at], &sentence[at + mark.len()..]);
        let abbreviated = before.ends_with("e.g") || before.ends_with("i.e");
        (!mark.is_ascii() || (after.starts_with(' ') && !abbreviated)).then_some(at + mark.len())
    });
    sentence.truncate(end.unwrap_or(sentence.len()));
    sentence
}

/// At most `chars` characters of `text`, cut between words where it has any, with the cut marked.
pub fn clip(text: &str, chars: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(chars) else { return text.to_owned() };
    let end = text[..end].rfind(' ').filter(|&space| space > end / 2).unwrap_or(end);
    format!("{}…", text[..end].trim_end_matches([',', ';', ':', ' ']))
}
