//! Usher's hook in Claude Code, which lets all the routed servers share one `route`.
//!
//! It allows a search and never a server's tool: a tool that a rule names is listed, and Claude Code judges it.
//! For any other it has Claude Code ask, as it would have, even if `route` itself has been allowed. An answer of
//! "don't ask again" is then turned into the rule that Claude Code would have written for that tool.

use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::{Value, json};
use usher_catalog::placement::{Door, Placement};
use usher_catalog::same_name;
use usher_home::files;

use super::session::{LOCAL_SETTINGS, settings_folders};
use crate::placement::Placed;
use crate::policy::{Layer, Rules, sanitized};
use crate::{Error, Machine};

const PREFIX: &str = "mcp__usher__";
const BEFORE: &str = "PreToolUse";
const ROUTES: [&str; 2] = ["route", "route_read"];
const SEARCHES: [&str; 5] =
    ["discover_tools", "list_capabilities", "list_skills", "get_skill", "get_skill_file"];
/// Reads the rest of a result whose call was allowed.
const RESULTS: &str = "usher-results";
/// Claude Code saves an answer just after it sends the call, and overlooks an edit that follows its own at once.
const SETTLING: Duration = Duration::from_millis(1500);

/// The groups to add to `hooks` in the user's settings, by event.
pub fn groups(launcher: &str) -> Vec<(&'static str, Value)> {
    let before = json!({"type": "command", "command": launcher, "args": ["hook"]});
    let mut after = before.clone();
    after["async"] = true.into();
    let after = json!({"matcher": format!("{PREFIX}route|{PREFIX}route_read"), "hooks": [after]});
    let before = json!({"matcher": format!("{PREFIX}.*"), "hooks": [before]});
    vec![(BEFORE, before), ("PostToolUse", after.clone()), ("PostToolUseFailure", after)]
}

pub fn is_own(group: &Value) -> bool {
    group["matcher"].as_str().is_some_and(|matcher| matcher.starts_with(PREFIX))
        && group["hooks"]
            .as_array()
            .is_some_and(|hooks| hooks.len() == 1 && hooks[0]["args"] == json!(["hook"]))
}

pub(super) fn is_in_force(rules: &Rules) -> bool {
    let can_run = |group: &Value| {
        let program = group["hooks"][0]["command"].as_str().map(Path::new);
        is_own(group) && program.is_some_and(|program| !program.is_absolute() || program.is_file())
    };
    // It loads a project's settings only in the folder that it starts in.
    let is_loaded =
        |layer: &&Layer| layer.project.is_none() || layer.project.as_ref() == rules.projects.last();
    let mut groups = rules
        .layers
        .iter()
        .filter(is_loaded)
        .filter_map(|layer| layer.value["hooks"][BEFORE].as_array())
        .flatten();
    groups.any(can_run)
}

/// What Claude Code tells a hook.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    hook_event_name: String,
    permission_mode: String,
    tool_name: String,
    tool_input: Address,
    duration_ms: Option<u64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Address {
    capability: Value,
    tool: Value,
    arguments: Value,
}

fn decision(decision: &str, reason: &str) -> Option<Value> {
    let output =
        json!({"hookEventName": BEFORE, "permissionDecision": decision, "permissionDecisionReason": reason});
    Some(json!({"hookSpecificOutput": output}))
}

impl Event {
    pub fn is_before_call(&self) -> bool {
        self.hook_event_name == BEFORE
    }

    fn route(&self) -> Option<&str> {
        self.tool_name.strip_prefix(PREFIX).filter(|tool| ROUTES.contains(tool))
    }

    /// The server and the tool, if the agent gave them plainly.
    fn target<'a>(&'a self, placed: &'a Placed) -> Option<(&'a Placement, &'a str)> {
        let (server, tool) = self.tool_input.capability.as_str().zip(self.tool_input.tool.as_str())?;
        let (_, placement) = placed.placements.servers.iter().find(|(name, _)| same_name(name, server))?;
        (!placement.prefix.is_empty() && !tool.contains('/')).then_some((placement, tool.trim()))
    }

    /// The answer before a call. With none, Claude Code decides as usual.
    pub fn answer(&self, placed: impl FnOnce() -> Placed) -> Option<Value> {
        let is_search = self.tool_name.strip_prefix(PREFIX).is_some_and(|tool| SEARCHES.contains(&tool));
        if is_search || (self.route().is_some() && self.tool_input.capability == RESULTS) {
            return decision("allow", "It only reads what Usher has.");
        }
        let route = self.route()?;
        let placed = Some(placed()).filter(|placed| placed.is_auto)?;
        let mut name = "this tool".to_owned();
        if let Some((placement, tool)) = self.target(&placed) {
            name = format!("{}{}", placement.prefix, sanitized(tool));
            // The relay would refuse these, and the user must not be asked first.
            if placement.lists(tool) {
                return decision("deny", &format!("Not called. Call {name} directly."));
            }
            if placement.door == Door::OwnRoute {
                let own = format!("{}{route}", placement.prefix);
                return decision(
                    "deny",
                    &format!("Not called. Call {own} with the same tool and arguments."),
                );
            }
        }
        match self.permission_mode.as_str() {
            "bypassPermissions" => None,
            // Claude Code refuses a tool that writes by itself there, and has a classifier here.
            "plan" if route == "route" => None,
            "auto" if !placed.is_route_allowed => None,
            "dontAsk" => {
                decision("deny", &format!("No rule allows {name}, and Claude Code is set not to ask."))
            }
            _ if self.tool_input.arguments.to_string().contains("$kept") => decision(
                "ask",
                &format!(
                    "No rule allows {name}. Where its arguments say $kept, an earlier tool's result is sent."
                ),
            ),
            _ => decision("ask", &format!("No rule allows {name}.")),
        }
    }

    /// After a call: if the user let it run with "don't ask again", makes that hold for its tool alone.
    pub fn narrow(&self, machine: &Machine, placed: impl FnOnce() -> Placed) -> Result<(), Error> {
        let (Some(_), Some(took)) = (self.route(), self.duration_ms) else { return Ok(()) };
        let began = SystemTime::now() - Duration::from_millis(took);
        std::thread::sleep(SETTLING);
        let wide = Value::from(self.tool_name.as_str()).to_string();
        let is_from_this_call = |path: &Path| {
            let saved = path.metadata().and_then(|file| file.modified());
            saved.is_ok_and(|saved| (began - SETTLING..began + SETTLING).contains(&saved))
        };
        let mut paths = settings_folders(machine).into_iter().map(|folder| folder.join(LOCAL_SETTINGS));
        let Some(path) = paths.find(|path| is_from_this_call(path)) else { return Ok(()) };
        let text = files::read_text(&path)?.unwrap_or_default();
        let allowed = text.parse::<Value>().map(|file| crate::entry::strings(&file["permissions"]["allow"]));
        if text.matches(&wide).count() != 1 || !allowed.is_ok_and(|rules| rules.contains(&self.tool_name)) {
            return Ok(());
        }
        let placed = placed();
        if let Some((placement, tool)) =
            self.target(&placed).filter(|(placement, _)| placement.door == Door::SharedRoute)
        {
            let narrow = Value::from(format!("{}{}", placement.prefix, sanitized(tool))).to_string();
            let is_unchanged =
                |path: &Path| files::read_text(path).is_ok_and(|now| now.as_ref() == Some(&text));
            files::write_atomic_if(&path, text.replace(&wide, &narrow).as_bytes(), is_unchanged)?;
        }
        Ok(())
    }
}
