//! What the agent gets in place of a whole result: a selection, a handle or a preview.

use std::sync::atomic::Ordering;

use usher_wire::{Object, Raw};

use super::reading::CAPABILITY;
use super::views::{Kept, PAGE_TOKENS};
use super::{Results, run_filter};
use crate::answer;

/// A smaller budget would be spent on the note that explains it.
const LEAST_BUDGET: usize = 200;
/// How much is shown of a result that the host would have cut.
const PREVIEW_TOKENS: u64 = 1000;

/// What was asked of one call's result. By default it passes as it is.
#[derive(Clone, Default)]
pub(crate) struct Shaping {
    pub select: Option<String>,
    pub keep: bool,
    /// The server's `resultBudgetTokens`.
    pub budget: Option<usize>,
    /// The characters past which the host would cut it.
    pub host_limit: Option<usize>,
    /// Which route leads to the tools that read on, if the call came by one.
    pub route: Option<Via>,
}

#[derive(Clone, Copy)]
pub(crate) enum Via {
    SharedRoute,
    ServersRoute,
}

impl Shaping {
    /// No byte is more than one token or one character.
    pub fn may_change(&self, result: &Raw) -> bool {
        let mut limits = self.budget.into_iter().chain(self.host_limit);
        self.select.is_some() || self.keep || limits.any(|limit| result.as_str().len() > limit)
    }

    fn reader(&self) -> String {
        match self.route {
            Some(Via::SharedRoute) => format!("route capability \"{CAPABILITY}\""),
            Some(Via::ServersRoute) => format!("route the tool \"{CAPABILITY}/NAME\" here"),
            None => format!("call the {CAPABILITY} tools"),
        }
    }

    fn page_budget(&self) -> u64 {
        self.budget.map_or(PAGE_TOKENS, |budget| budget.max(LEAST_BUDGET) as u64)
    }
}

/// A tool's result, taken apart.
struct Parts {
    text: String,
    /// The same without the addresses of embedded resources.
    bare_text: String,
    structured: Option<Raw>,
    /// Images and other blocks that are no text. They always pass.
    blocks: Vec<Raw>,
    members: Object,
}

impl Parts {
    /// `None` for what is no finished result, such as a question to the user.
    fn of(result: &Raw) -> Option<Self> {
        let mut members = result
            .object()
            .filter(|members| members.text("resultType").is_none_or(|kind| kind == "complete"))?;
        let (mut texts, mut bare_texts, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        for block in members.get("content").and_then(Raw::items).unwrap_or_default() {
            match text_of(&block) {
                Some((address, text)) => {
                    texts.push(address + &text);
                    bare_texts.push(text);
                }
                None => blocks.push(block),
            }
        }
        let structured = members.remove("structuredContent").filter(|structured| !structured.is_null());
        Some(Self { text: texts.join("\n"), bare_text: bare_texts.join("\n"), structured, blocks, members })
    }

    /// What a filter reads and another tool is passed: the structured content, unless that only wraps the text.
    fn data(&self) -> String {
        let wraps_text = |structured: &&Raw| {
            let members = structured.object().unwrap_or_default();
            members.len() == 1
                && members.iter().all(|(_, only)| only.text().is_some_and(|only| only == self.bare_text))
        };
        self.structured
            .as_ref()
            .filter(|structured| !wraps_text(structured))
            .map_or_else(|| self.bare_text.clone(), Raw::to_string)
    }

    /// Some hosts show only the structured copy, which would hide `text`, so that is left out.
    fn with_text(mut self, text: &str) -> Raw {
        self.blocks.insert(0, answer::text_block(text));
        self.members.with("content", Raw::array(&self.blocks)).into()
    }
}

/// What a model would read in a text block or an embedded text resource: a line with its address, and its text.
fn text_of(block: &Raw) -> Option<(String, String)> {
    let block = block.object()?;
    match &*block.text("type")? {
        "text" => Some((String::new(), block.text("text")?.into())),
        "resource" => {
            let resource = block.object("resource");
            Some((format!("{}\n", resource.text("uri").unwrap_or_default()), resource.text("text")?.into()))
        }
        _ => None,
    }
}

/// What a jq filter gives for a tool's result, as lines, or why it failed. It blocks.
pub fn select(result: &Raw, filter: &str) -> Result<String, String> {
    let data = Kept { text: Parts::of(result).map(|parts| parts.data()).unwrap_or_default(), budget: 0 };
    let values = run_filter(filter, &data.value()).map_err(|why| data.explain_filter(&why))?;
    Ok(usher_filter::as_lines(&values))
}

impl Results {
    /// Blocks. A failure is never filtered or kept, since the agent must read it.
    pub fn shaped(&self, mut result: Raw, shaping: &Shaping) -> Raw {
        if (shaping.select.is_some() || shaping.keep)
            && !result.has("isError", "true")
            && let Some(parts) = Parts::of(&result)
        {
            let text = self.as_asked(Kept { text: parts.data(), budget: shaping.page_budget() }, shaping);
            result = parts.with_text(&text);
        }
        Parts::of(&result).and_then(|parts| self.cut(parts, shaping)).unwrap_or(result)
    }

    fn as_asked(&self, mut data: Kept, shaping: &Shaping) -> String {
        if let Some(filter) = &shaping.select {
            // The tool has run, and must not be called again for a better filter.
            let remark = match self.filter(filter, &data.value()) {
                Ok(values) if values.iter().all(Raw::is_null) => Some(format!(
                    "`select` gave {}.",
                    if values.is_empty() { "nothing" } else { "only null" }
                )),
                Ok(values) => {
                    data.text = usher_filter::as_lines(&values);
                    None
                }
                Err(why) => Some(format!("`select` failed. {why}")),
            };
            if let Some(remark) = remark {
                return format!("The call succeeded, but {remark}\n{}", self.kept_note(data, shaping));
            }
        }
        if shaping.keep { self.kept_note(data, shaping) } else { data.text }
    }

    fn kept_note(&self, data: Kept, shaping: &Shaping) -> String {
        let shape = usher_filter::shape(&data.value());
        let (handle, _) = self.shelf.keep(data);
        format!(
            "Kept: {shape}\nPass it as any argument: {{\"$kept\":\"{handle}\"}}, with \"select\":\"JQ\" to reshape it. \
             To look, {}: select(handle, filter).",
            shaping.reader()
        )
    }

    /// `None` unless its text or its structured content is over the budget or the host's limit.
    fn cut(&self, mut parts: Parts, shaping: &Shaping) -> Option<Raw> {
        let budget = shaping.page_budget();
        let text = Kept { text: std::mem::take(&mut parts.text), budget };
        let structured = parts.structured.as_ref().map(|json| Kept { text: json.to_string(), budget });
        let is_over = |kept: &Kept| {
            (shaping.budget.is_some() && !kept.fits())
                || shaping.host_limit.is_some_and(|limit| kept.text.chars().nth(limit).is_some())
        };
        if !is_over(&text) && !structured.as_ref().is_some_and(is_over) {
            return None;
        }
        self.has_cut.fetch_or(shaping.budget.is_some(), Ordering::Relaxed);
        let room = if shaping.budget.is_some() { budget } else { PREVIEW_TOKENS };
        let room = shaping.host_limit.map_or(room, |_| room.min(PAGE_TOKENS));
        let reader = shaping.reader();
        let preview = match structured
            .filter(|structured| !structured.repeats(&text) && structured.text == parts.data())
        {
            Some(structured) if text.text.is_empty() => self.preview(structured, room, &reader, ""),
            Some(structured) => {
                let (handle, _) = self.shelf.keep(structured);
                self.preview(
                    text,
                    room,
                    &reader,
                    &format!(" Its structured content is kept as \"{handle}\"."),
                )
            }
            None => self.preview(text, room, &reader, ""),
        };
        Some(parts.with_text(&preview))
    }

    /// Keeps a result, and gives `room` tokens: its start, and a note on how to get the rest.
    pub(super) fn preview(&self, kept: Kept, room: u64, reader: &str, remark: &str) -> String {
        let shape = kept.shape().map(|shape| format!(" It is {shape}.")).unwrap_or_default();
        let (handle, kept) = self.shelf.keep(kept);
        kept.start_with_note(0, room, |end| {
            format!(
                "\n[Usher cut this result at offset {end} of {}, and keeps it as handle \"{handle}\". For more, \
                 {reader}: read(handle, offset), grep(handle, pattern), select(handle, filter in jq).{shape}{remark}]",
                kept.text.len(),
            )
        })
    }
}
