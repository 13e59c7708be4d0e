//! VS Code, with its profiles and Insiders.

use std::path::Path;

use serde_json::Value;
use wildmatch::WildMatch;

use super::copilot_cli::add_managed_settings;
use crate::host::{
    AN_HOUR, Borrowed, Host, OptIn, Set, TYPED_HTTP, TYPED_RELAY, TYPED_SSE, USUAL, UserFile, borrowed, main,
};
use crate::placement::routing::{self, Routing};
use crate::policy::device::{find_profiles, find_registry_policy};
use crate::policy::editor_state::add_state;
use crate::policy::lists::judge_lists;
use crate::policy::{Effect, Policy, Rules, Subject, Survey, Verdict, replaced_by_projects};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "vscode",
    name: "VS Code",
    aliases: &["copilot", "code"],
    user: &[
        main("$CONFIG/Code/User/mcp.json"),
        UserFile { place: "$CONFIG/Code/User/profiles/*/mcp.json", set: Set::Matched },
        UserFile { place: "$CONFIG/Code - Insiders/User/mcp.json", set: Set::Named("insiders") },
        UserFile { place: "$CONFIG/Code - Insiders/User/profiles/*/mcp.json", set: Set::Matched },
    ],
    project: &[".vscode/mcp.json"],
    borrows: &[
        borrowed("copilot-cli", None),
        borrowed("claude-code", Some(".mcp.json")),
        discovered("claude-desktop", None, "claude-desktop"),
        discovered("cursor", None, "cursor-global"),
        discovered("cursor", Some(".cursor/mcp.json"), "cursor-workspace"),
        discovered("windsurf", None, "windsurf"),
    ],
    marks: &["$CONFIG/Code/User/settings.json", "$CONFIG/Code/User/globalStorage/state.vscdb"],
    processes: &["Code", "code", "Code - Insiders", "code-insiders"],
    clients: &["visual studio code"],
    key: "servers",
    syntax: Syntax::Editor,
    has_inputs: true,
    has_switch: false,
    patience_seconds: AN_HOUR,
    can_ask: true,
    relay: TYPED_RELAY,
    policy: POLICY,
    routing: ROUTING,
    adds_to_path: true,
    expands_home_in_args: true,
    falls_back_to_sse: true,
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    reads_cwd: true,
    opens_many_projects: true,
    ..USUAL
};

const ROUTING: Routing = Routing {
    stays_named: Some(
        "VS Code groups tools by itself, and keeps their switches where a route would get past them",
    ),
    spellings: |entry| vec![format!("{entry}/")],
    survey: |survey| {
        let prompts = [".github/agents/*.md", ".github/chatmodes/*.md", ".github/prompts/*.md"];
        survey.add_texts_in("$CONFIG/Code/User", &["prompts/*"], &prompts);
        survey.add_hooks_in("~/.copilot/hooks/*.json", &[".github/hooks/*.json"]);
    },
    ..routing::USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: false,
    files: &[
        "$CONFIG/Code/User/settings.json",
        "$CONFIG/Code - Insiders/User/settings.json",
        "linux:/etc/vscode/policy.json",
    ],
    project_files: &[],
    discover,
    judge,
};

fn discover(survey: &mut Survey) {
    ["$CONFIG/Code/User", "$CONFIG/Code - Insiders/User"].iter().for_each(|user| add_state(survey, user));
    add_managed_settings(survey);
    find_profiles(survey, "com.microsoft.VSCode", "mcp");
    find_registry_policy(survey, r"SOFTWARE\Policies\Microsoft\VSCode", "mcp");
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    // Ids are `mcp.config.usrlocal.NAME`, `mcp.config.ws0.NAME`, `workspace-dot-mcp.0.NAME` or `SOURCE.null.NAME`.
    let source = match subject.project {
        Some(_) if subject.file.ends_with(".mcp.json") => "workspace-dot-mcp.*",
        Some(_) if subject.file.ends_with(".vscode/mcp.json") => "mcp.config.ws*",
        Some(_) => "cursor-workspace*",
        None if subject.file.components().any(|part| part.as_os_str() == "User") => "mcp.config.usrlocal",
        None => "*.null",
    };
    let is_its_id = |id: &Value| {
        let before_name = id.as_str().and_then(|id| id.strip_suffix(subject.name)?.strip_suffix('.'));
        before_name.is_some_and(|before| WildMatch::new(source).matches(before))
    };
    for layer in rules.about(subject).filter(|layer| !layer.holds_servers) {
        judge_lists(rules.host.name, layer, subject, verdict);
        let limits = |(name, value): (&String, &Value)| name.to_lowercase().contains("mcp") && value != "all";
        if layer.is_called("policy.json") && layer.members("").any(limits) {
            verdict.keep(layer, "an administrator says which servers may run in VS Code");
        }
    }
    let is_insiders = |path: &Path| path.components().any(|part| part.as_os_str() == "Code - Insiders");
    for layer in rules
        .about(subject)
        .filter(|layer| layer.holds_servers || is_insiders(&layer.path) == is_insiders(subject.file))
    {
        let in_other_profile = layer.path.parent().and_then(Path::parent).is_some_and(|profile| {
            profile.parent().is_some_and(|profiles| profiles.ends_with("profiles"))
                && !subject.file.starts_with(profile)
        });
        let states =
            layer.at("/mcp.enablement").as_array().filter(|_| !in_other_profile).into_iter().flatten();
        for state in states.filter(|state| is_its_id(&state[0])) {
            verdict.access_in(layer).enabled = state[1].as_bool();
        }
        if matches!(layer.at("/chat.mcp.access").as_str(), Some("none" | "registry"))
            || layer.at("/chat.mcp.allowedServers").is_array()
        {
            verdict.keep(layer, "only listed servers may run in VS Code");
        }
        let is_synced = layer.at("/sync.enable") == true && layer.at("/sync.enable.mcp") != false;
        if is_synced && source == "mcp.config.usrlocal" {
            let why = "Settings Sync copies its file to your other machines, where it would stop working. Turn \
                       off MCP Servers in Settings Sync to import it";
            verdict.keep(layer, why);
        }
        if subject.project.is_some() && layer.at("/chat.mcp.workspaceServersEnabled") == false {
            verdict.guard(layer, "VS Code keeps a workspace's servers off until you switch them on");
        }
        let denied = layer.at("/chat.mcp.deniedServers").as_array().into_iter().flatten();
        if denied.into_iter().any(|rule| rule["serverName"].as_str().is_none_or(|name| name == subject.name))
        {
            verdict.keep(layer, "VS Code's list of denied servers may name it");
        }
        let never_automatic =
            layer.members("/chat.tools.eligibleForAutoApproval").filter(|(_, eligible)| *eligible == false);
        let tools = never_automatic
            .filter_map(|(name, _)| name.strip_prefix(subject.name)?.strip_prefix('/').map(str::to_owned));
        verdict.rule(layer, Effect::Ask, tools.collect());
    }
    replaced_by_projects(rules, subject, verdict);
}

const fn discovered(
    owner: &'static str,
    project_file: Option<&'static str>,
    source: &'static str,
) -> Borrowed {
    let opt_in =
        OptIn { file: "$CONFIG/Code/User/settings.json", setting: "chat.mcp.discovery.enabled", source };
    Borrowed { owner, project_file, opt_in: Some(opt_in) }
}
