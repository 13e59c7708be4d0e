//! What bears on one session of Claude Code: its flags, plugins and prompts, and whether its own search is on.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{MANAGED, hook};
use crate::Machine;
use crate::placement::routing::{self, Loading, RouteGuard, Routing};
use crate::policy::{Rules, Survey, sanitized};

pub const ROUTING: Routing = Routing {
    prefix: Some(super::prefix_of),
    survey,
    loading,
    allows_search: |rules, _, shared| shared == crate::relay::NAME && hook::is_in_force(rules),
    guard: Some(RouteGuard { is_hooked: hook::is_in_force, is_approved }),
    shows_apps: false,
    has_claude_marks: true,
    resources_cost_tokens: true,
    result_limit: Some(50_000),
    tool_limit: usize::MAX,
    ..routing::USUAL
};

/// Where "don't ask again" is saved.
pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// Below a folder of Claude Code's or of a plugin's. Their front matter may hold hooks and lists of tools.
const PROMPTS: [&str; 3] = ["agents/**/*.md", "commands/**/*.md", "skills/*/SKILL.md"];
const INSTRUCTIONS: [&str; 5] =
    ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md"];
/// Anthropic's own windows, which ask the user as the terminal does.
const WINDOWS: [&str; 2] = ["claude-vscode", "claude-desktop"];

/// The project's folders and, for a git worktree, the main checkout, whose saved answers it shares.
pub fn settings_folders(machine: &Machine) -> Vec<PathBuf> {
    let mut folders = machine.session_folders(&machine.folder);
    let main = folders.last().and_then(|root| {
        let link = std::fs::read_to_string(root.join(".git")).ok()?;
        let private = root.join(link.strip_prefix("gitdir:")?.trim());
        Some(private.ancestors().find(|folder| folder.ends_with(".git"))?.parent()?.to_owned())
    });
    folders.extend(main);
    folders
}

fn is_approved(rules: &Rules, shared: &str) -> bool {
    let routes = ["route", "route_read"].map(|route| format!("mcp__{}__{route}", sanitized(shared)));
    let mut saved = rules.layers.iter().filter(|layer| layer.is_called(LOCAL_SETTINGS));
    saved.any(|layer| routes.iter().any(|route| layer.lists("/permissions/allow", route)))
}

fn survey(survey: &mut Survey) {
    let machine = survey.files.machine;
    let projects: Vec<_> = survey.rules.projects.iter().cloned().collect();
    if let Some(main) = settings_folders(machine).pop().filter(|main| !projects.contains(main))
        && let Some(root) = projects.first()
    {
        survey.add_file(&main.join(LOCAL_SETTINGS), Some(root), false);
    }
    let own = machine.locate("$CLAUDE").into_iter().chain(machine.locate(MANAGED)).map(|found| found.path);
    let mut folders: Vec<_> = own.collect();
    for folder in &folders {
        survey.add_texts(folder, &["CLAUDE.md", "rules/**/*.md", "output-styles/*.md"]);
        survey.watched.push(folder.join("managed-settings.d"));
    }
    let added: Vec<_> =
        survey.flag(&["--add-dir"]).iter().map(|folder| machine.folder.join(folder)).collect();
    for folder in survey.folders_above().iter().chain(&added) {
        survey.add_texts(folder, &INSTRUCTIONS);
    }
    folders.extend(projects.iter().chain(&added).map(|folder| folder.join(".claude")));
    folders.iter().for_each(|folder| add_prompts(survey, folder));
    add_flags(survey);
    add_plugins(survey);
    let is_set = |key: &str| survey.rules.layers.iter().any(|layer| layer.value[key] == true);
    let has_no_hooks = is_set("disableAllHooks")
        || is_set("allowManagedHooksOnly")
        || survey.has_flag(&["--bare", "--safe-mode", "--restricted"])
        || survey.variable("CLAUDE_CODE_SIMPLE").is_some()
        || (survey.has_flag(&["--setting-sources"])
            && !survey.flag(&["--setting-sources"]).join(",").contains("user"));
    if has_no_hooks {
        survey.cannot_see("Claude Code runs none of your hooks here, and Usher's own keeps a route safe");
    }
}

fn add_prompts(survey: &mut Survey, folder: &Path) {
    for path in survey.add_texts(folder, &PROMPTS) {
        let keys = ["hooks", "disallowedTools", "disallowed-tools"];
        survey.add_front_matter(&path, &keys, |prompt| {
            let denied = prompt.get(keys[1]).unwrap_or(&prompt[keys[2]]);
            json!({"hooks": prompt["hooks"], "subagent": {"disallowedTools": denied}})
        });
    }
}

fn add_flags(survey: &mut Survey) {
    if survey.has_flag(&["--strict-mcp-config"]) {
        survey.rules.layers.retain(|layer| layer.value.get("mcpServers").is_none());
    }
    let rules = |names: &[&str]| -> Vec<String> {
        survey.flag(names).iter().flat_map(|list| list.split([',', ' '])).map(str::to_owned).collect()
    };
    let (allow, deny) =
        (rules(&["--allowedTools", "--allowed-tools"]), rules(&["--disallowedTools", "--disallowed-tools"]));
    survey.add_flag_value(json!({"permissions": {"allow": allow, "deny": deny}}));
    for given in survey.flag(&["--settings"]).first().into_iter().chain(&survey.flag(&["--mcp-config"])) {
        survey.add_json_or_file(given);
    }
    for agents in survey.flag(&["--agents"]).iter().filter_map(|text| text.parse::<Value>().ok()) {
        for (_, agent) in agents.as_object().into_iter().flatten() {
            survey.add_flag_value(json!({"hooks": agent["hooks"], "subagent": agent}));
        }
    }
    for file in survey.flag(&["--system-prompt-file", "--append-system-prompt-file"]) {
        survey.texts.push(survey.files.machine.folder.join(file));
    }
    let is_a_window =
        survey.variable("CLAUDE_CODE_ENTRYPOINT").is_some_and(|name| WINDOWS.contains(&name.as_str()));
    if survey.has_flag(&["--permission-prompt-tool", "--input-format", "--sdk-url"]) && !is_a_window {
        survey.cannot_see("a program drives Claude Code, and may judge calls by their names");
    }
    if survey.has_flag(&["--plugin-url"]) {
        survey.cannot_see("Claude Code fetches a plugin, whose hooks may judge calls by their names");
    }
}

fn add_plugins(survey: &mut Survey) {
    let machine = survey.files.machine;
    let mut folders: Vec<_> =
        survey.flag(&["--plugin-dir"]).iter().map(|folder| machine.folder.join(folder)).collect();
    let index = machine.locate(
        "$CLAUDE_CODE_PLUGIN_CACHE_DIR/installed_plugins.json|$CLAUDE/plugins/installed_plugins.json",
    );
    for loaded in index.iter().filter_map(|found| survey.files.load(&found.path).ok()) {
        for (id, installs) in loaded.document.value["plugins"].as_object().into_iter().flatten() {
            if survey.rules.layers.iter().any(|layer| layer.value["enabledPlugins"][id] == true) {
                let installs = installs.as_array().map_or(std::slice::from_ref(installs), Vec::as_slice);
                folders.extend(
                    installs.iter().filter_map(|install| install["installPath"].as_str()).map(PathBuf::from),
                );
            }
        }
    }
    // A plugin's files change only with its version, which the index has.
    let watched = survey.watched.len();
    for folder in folders {
        add_prompts(survey, &folder);
        let manifest = folder.join(".claude-plugin/plugin.json");
        let hooks = survey
            .files
            .load(&manifest)
            .map(|loaded| loaded.document.value["hooks"].clone())
            .unwrap_or_default();
        for file in crate::entry::strings(&hooks).iter().map(String::as_str).chain(["hooks/hooks.json"]) {
            survey.add_file(&folder.join(file), None, false);
        }
        survey.add_value(&manifest, None, json!({"hooks": hooks.get("hooks").unwrap_or(&hooks)}));
    }
    survey.watched.truncate(watched);
}

fn loading(survey: &Survey) -> Loading {
    let denies_search =
        survey.rules.layers.iter().any(|layer| layer.lists("/permissions/deny", "ToolSearch"));
    let is_on = match survey.variable("ENABLE_TOOL_SEARCH") {
        _ if denies_search || survey.variable("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS").is_some() => false,
        // With `auto` it loads everything up to a tenth of the context.
        Some(choice) => ["true", "1", "yes", "on"].contains(&choice.to_lowercase().as_str()),
        None => survey.variable("ANTHROPIC_BASE_URL").is_none_or(|url| url.contains("api.anthropic.com")),
    };
    if is_on { Loading::Names } else { Loading::Whole }
}
