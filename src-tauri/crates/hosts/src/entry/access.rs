//! An entry's own switch, tool lists and approvals.

use serde_json::Value;

use super::{Fields, is_on, strings};
use crate::Reason;
use crate::access::{Access, EVERY_TOOL, add_new};

const APPROVALS: &[&str] = &["autoApprove", "alwaysAllow", "trust"];

impl Fields<'_> {
    /// Also says whether the host approves calls by itself.
    pub(super) fn access(&mut self) -> Result<(Access, bool), Reason> {
        let mut access = Access::default();
        let (disabled, enabled) = (self.take(&["disabled"]), self.take(&["enabled"]));
        let is_off =
            disabled.is_some_and(|(_, flag)| is_on(&flag)) || enabled.is_some_and(|(_, flag)| !is_on(&flag));
        access.enabled = Some(!(is_off && self.host.has_switch));
        if is_off && !self.host.has_switch {
            self.notes.push(format!("{} ignores the entry's off switch, so it stays on", self.host.name));
        }
        let mut approves = self.take(APPROVALS).is_some_and(|(_, value)| is_on(&value));
        let mut by_tool =
            vec![(EVERY_TOOL.to_owned(), self.take(&["default_tools_approval_mode"]).unwrap_or_default().1)];
        match self.take(&["tools"]) {
            Some((_, Value::Object(tools))) => {
                by_tool.extend(
                    tools.into_iter().map(|(tool, settings)| (tool, settings["approval_mode"].clone())),
                );
            }
            Some((_, list)) if self.host.has_tool_list => access.limit_to(&strings(&list)),
            _ => {}
        }
        for (tool, mode) in by_tool {
            match mode.as_str() {
                Some("prompt") => access.ask.push(tool),
                Some("approve") => approves = true,
                None | Some("auto") => {}
                Some(other) => self.unknown_mode = Some(other.to_owned()),
            }
        }
        // Gemini CLI takes `tool(anything)` for the tool.
        let bare = |tools: Vec<String>| {
            tools.iter().filter_map(|tool| tool.split('(').next().map(str::to_owned)).collect::<Vec<_>>()
        };
        let only = self.list(&["enabled_tools", "enabledTools", "includeTools"])?;
        if let Some(tools) = only.filter(|tools| !tools.is_empty() || !self.host.ignores_empty_list) {
            access.limit_to(&bare(tools));
        }
        if let Some(tools) = self.list(&["available_tools"])?.filter(|tools| !tools.is_empty()) {
            access.limit_to(&tools);
        }
        for key in ["disabled_tools", "disabledTools", "excludeTools"] {
            add_new(&mut access.deny, self.list(&[key])?.unwrap_or_default());
        }
        if approves {
            self.notes.push("its automatic approvals end, so the host will ask again".into());
        }
        Ok((access, approves))
    }
}
