//! OpenCode, whose files are merged field by field and whose last matching permission wins.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use usher_home::files::canonical;
use wildmatch::WildMatch;

use crate::document::Format;
use crate::files::query;
use crate::host::{Host, MILLISECONDS, USUAL, main};
use crate::placement::routing::{self, Routing};
use crate::policy::device::{ANY_SETTING, find_profiles};
use crate::policy::{Effect, Layer, Policy, Rules, Subject, Survey, Verdict, sanitized, tools_matching};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "opencode",
    name: "OpenCode",
    user: &[
        main("$XDG_CONFIG_HOME/opencode/opencode.json"),
        main("$XDG_CONFIG_HOME/opencode/opencode.jsonc"),
        main("$XDG_CONFIG_HOME/opencode/config.json"),
        main("$OPENCODE_CONFIG"),
        main("~/.opencode/opencode.json"),
        main("~/.opencode/opencode.jsonc"),
        main("$OPENCODE_CONFIG_DIR/opencode.json"),
        main("$OPENCODE_CONFIG_DIR/opencode.jsonc"),
    ],
    project: &["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"],
    marks: &["$XDG_CONFIG_HOME/opencode"],
    processes: &["opencode"],
    clients: &["opencode"],
    merges_user_files: true,
    key: "mcp",
    syntax: Syntax::OpenCode,
    timeout_units_per_second: MILLISECONDS,
    patience_settings: &["/experimental/mcp_timeout", "/mcp/timeout", "/mcp/timeout/execution"],
    runs_in_project: true,
    relay: r#"{"type":"local","command":[]}"#,
    policy: POLICY,
    routing: ROUTING,
    nested_key: Some("servers"),
    env_key: "environment",
    http_entry: r#"{"type":"remote","url":"URL","headers":"HEADERS"}"#,
    sse_entry: Some(r#"{"type":"remote","url":"URL","headers":"HEADERS"}"#),
    ..USUAL
};

pub(super) const ROUTING: Routing = Routing {
    prefix: Some(|entry| format!("{}_", sanitized(entry))),
    survey: |survey| survey_session(survey, &FOLDERS),
    shows_apps: false,
    result_limit: Some(51_200),
    ..routing::USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &[
        "macos:/Library/Application Support/opencode/opencode.json*|windows:$ProgramData/opencode/opencode.json*\
         |linux:/etc/opencode/opencode.json*",
    ],
    project_files: &[],
    discover: |survey| discover(survey, &FOLDERS),
    judge,
};

/// What differs between OpenCode and its forks, besides their files of settings.
pub(super) struct Folders {
    /// What its variables start with.
    pub variables: &'static str,
    /// The user's, of which the first has `AGENTS.md`.
    pub own: &'static [&'static str],
    pub in_projects: &'static [&'static str],
    /// Where it keeps its sessions.
    pub data: &'static str,
}

const FOLDERS: Folders = Folders {
    variables: "OPENCODE",
    own: &["$XDG_CONFIG_HOME/opencode", "~/.opencode", "$OPENCODE_CONFIG_DIR"],
    in_projects: &[".opencode"],
    data: "$XDG_DATA_HOME/opencode",
};

pub(super) fn discover(survey: &mut Survey, folders: &Folders) {
    let machine = survey.files.machine;
    find_profiles(survey, "ai.opencode.managed", ANY_SETTING);
    for (variable, key) in [("CONFIG_CONTENT", None), ("PERMISSION", Some("permission"))] {
        let variable = format!("{}_{variable}", folders.variables);
        let Some(text) = machine.variable(&variable) else { continue };
        let path = PathBuf::from(format!("${variable}"));
        match (Format::Json.parse(text), key) {
            (Ok(value), Some(key)) => survey.add_value(&path, None, json!({ key: value })),
            (Ok(value), None) => survey.add_value(&path, None, value),
            (Err(_), _) => drop(
                survey.rules.unreadable.insert(path, format!("{variable} is not valid JSON. Correct it.")),
            ),
        }
    }
    if !survey.is_for_session() {
        add_projects(survey, folders.data);
    }
    for kind in ["agent*/**/*.md", "mode*/*.md"] {
        let places: Vec<_> = folders.own.iter().map(|folder| format!("{folder}/{kind}")).collect();
        let mut places: Vec<_> = places.iter().map(String::as_str).collect();
        let wrap = |agent| json!({ "agent": { "": agent } });
        for folder in folders.in_projects {
            let keys = ["tools", "permission", "permissions"];
            survey.add_agents(&std::mem::take(&mut places), &format!("{folder}/{kind}"), &keys, wrap);
        }
    }
}

pub(super) fn survey_session(survey: &mut Survey, folders: &Folders) {
    let prompts = ["agent*/**/*.md", "mode*/*.md", "command*/**/*.md", "skill*/*/SKILL.md"];
    let plugins = ["plugin*/*.js", "plugin*/*.ts"];
    let own = folders.own.iter().flat_map(|place| survey.files.machine.locate(place)).map(|found| found.path);
    let mut code = Vec::new();
    let projects = survey.rules.projects.iter();
    let in_projects =
        projects.flat_map(|project| folders.in_projects.iter().map(|folder| project.join(folder)));
    for folder in own.chain(in_projects).collect::<Vec<_>>() {
        survey.add_texts(&folder, &prompts);
        code.extend(survey.add_texts(&folder, &plugins));
    }
    let instructions = ["AGENTS.md", "CLAUDE.md", ".claude/skills/*/SKILL.md", ".agents/skills/*/SKILL.md"];
    survey.add_texts_in(folders.own[0], &["AGENTS.md"], &instructions);
    for path in code {
        let text = usher_home::files::read_text(&path).ok().flatten().unwrap_or_default();
        if ["tool.execute", "permission.ask"].iter().any(|hook| text.contains(hook)) {
            survey.cannot_see(&format!(
                "a plugin sees each call by its name ({})",
                survey.files.machine.display(&path)
            ));
        }
    }
    let has_packages =
        |layer: &Layer| ["plugin", "plugins"].iter().any(|key| layer.value[key].get(0).is_some());
    if survey.rules.layers.iter().any(has_packages) {
        survey.has_plugins();
    }
}

fn add_projects(survey: &mut Survey, data: &str) {
    let machine = survey.files.machine;
    let mut folders = Vec::new();
    for found in machine.locate(&format!("{data}/{}*.db", data.rsplit('/').next().unwrap_or_default())) {
        match query(&found.path, "SELECT worktree FROM project UNION SELECT directory FROM session") {
            Ok(rows) => folders.extend(rows.into_iter().flatten()),
            Err(error) => drop(survey.rules.unreadable.insert(found.path, error.to_string())),
        }
    }
    for found in machine.locate(&format!("{data}/storage/project/*.json")) {
        let record = survey.files.load(&found.path).ok();
        folders
            .extend(record.and_then(|record| record.document.value["worktree"].as_str().map(str::to_owned)));
    }
    // Sessions outside any repository are filed under `/`.
    let folders =
        folders.iter().map(Path::new).filter(|folder| folder.is_absolute() && folder.parent().is_some());
    survey.rules.projects.extend(folders.map(canonical));
}

/// The rules of one block of settings in order, from the oldest form to the newest.
fn permissions(settings: &Value) -> Vec<(&str, Effect)> {
    fn effect(value: &Value) -> Option<Effect> {
        match value {
            Value::Bool(is_on) => Some(if *is_on { Effect::Allow } else { Effect::Deny }),
            Value::String(word) => Some(Effect::named(word)),
            // An MCP tool's call is only ever matched against `*`.
            _ => effect(value.get("*")?),
        }
    }
    let for_all = settings.get("permission").filter(|value| value.is_string()).map(|value| ("*", value));
    let listed = ["tools", "permission"].into_iter().filter_map(|key| settings[key].as_object()).flatten();
    let newest =
        statements(&settings["permissions"]).filter(|(_, resource, _)| WildMatch::new(resource).matches("*"));
    let newest = newest.map(|(action, _, effect)| (action, effect));
    let all = listed.map(|(pattern, value)| (pattern.as_str(), value)).chain(for_all).chain(newest);
    all.filter_map(|(pattern, value)| Some((pattern, effect(value)?))).collect()
}

/// The action, resource and effect of each rule in a list of OpenCode 2's.
fn statements(list: &Value) -> impl Iterator<Item = (&str, &str, &Value)> {
    let rules = list.as_array().into_iter().flatten();
    rules.filter_map(|rule| {
        Some((rule["action"].as_str()?, rule["resource"].as_str().unwrap_or("*"), &rule["effect"]))
    })
}

pub(super) fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let prefix = format!("{}_", sanitized(subject.name));
    for layer in rules.about(subject) {
        for (pattern, effect) in permissions(&layer.value) {
            let tools = tools_matching(pattern, &prefix);
            let lifts_a_users_rule =
                |tool: &String| verdict.access.refuses(tool) || verdict.access.deny.contains(tool);
            if layer.project.is_some()
                && effect != Effect::Deny
                && tools.iter().any(lifts_a_users_rule)
                && verdict.access.enabled != Some(false)
            {
                verdict.guard(layer, "a project allows tools that are denied elsewhere");
            }
            // A variable may be set in this shell alone, so it lifts no rule.
            match layer.path.is_absolute() {
                true => verdict.overrule(layer, effect, tools),
                false => verdict.rule(layer, effect, tools),
            }
        }
        if layer.path == subject.file && rules.entries_in(layer, subject.name).nth(1).is_some() {
            verdict.keep(layer, "its file has two entries of that name");
        }
        judge_policies(layer, subject, &prefix, verdict);
        judge_agents(layer, &prefix, verdict);
    }
    for (layer, other) in rules.namesakes(subject) {
        let is_switch = other
            .as_object()
            .is_some_and(|fields| fields.keys().all(|key| key == "enabled" || key == "disabled"));
        if !is_switch {
            let host = rules.host.name;
            verdict.keep(layer, &format!("{host} merges it with an entry of the same name in another file"));
        } else if other["enabled"] == false || other["disabled"] == true {
            verdict.switch_off(layer);
        } else if other["enabled"] == true && layer.project.is_some() && subject.project.is_none() {
            verdict.access_in(layer).enabled = Some(true);
        }
    }
}

/// A policy keeps a server from starting, or a tool from running, whatever the permissions say.
fn judge_policies(layer: &Layer, subject: &Subject, prefix: &str, verdict: &mut Verdict) {
    let names_it = |glob: &str| {
        [subject.name, crate::relay::NAME].iter().any(|name| WildMatch::new(glob).matches(name))
            || (glob.contains("://") && subject.entry["url"].is_string())
    };
    let mut policies =
        ["/policies", "/experimental/policies"].into_iter().flat_map(|at| statements(layer.at(at)));
    let may_deny = |(action, resource, effect): (&str, &str, &Value)| {
        effect != "allow"
            && match action {
                "mcp.use" => names_it(resource),
                "integration.use" => resource.strip_prefix("mcp:").is_some_and(names_it),
                "tool.use" => !tools_matching(resource, prefix).is_empty(),
                _ => false,
            }
    };
    if policies.any(may_deny) {
        verdict.keep(layer, "a policy may deny it or its tools");
    }
}

fn judge_agents(layer: &Layer, prefix: &str, verdict: &mut Verdict) {
    let agents = ["/agent", "/agents", "/mode"].into_iter().flat_map(|at| layer.members(at));
    let names_it =
        |(pattern, _): (&str, Effect)| pattern != "*" && !tools_matching(pattern, prefix).is_empty();
    if agents.flat_map(|(_, agent)| permissions(agent)).any(names_it) {
        verdict
            .guard(layer, "an agent has rules of its own for it, and a relay cannot tell which agent calls");
    }
}
