//! Gemini CLI: its settings, its enablement file, folder trust, and the policy engine's rules.

use std::path::Path;

use serde_json::{Value, json};
use usher_home::files::canonical;
use wildmatch::WildMatch;

use crate::access::{Access, EVERY_TOOL};
use crate::entry::strings;
use crate::host::{Forwarding, Host, MILLISECONDS, USUAL, main};
use crate::machine::expand;
use crate::placement::routing::{self, Routing};
use crate::policy::{
    Effect, Layer, Policy, Rules, Subject, Survey, Verdict, hooks_name, replaced_by_projects, tools_matching,
};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "gemini-cli",
    name: "Gemini CLI",
    aliases: &["gemini"],
    user: &[main("$GEMINI/settings.json")],
    project: &[".gemini/settings.json"],
    marks: &["$GEMINI"],
    processes: &["gemini"],
    clients: &["gemini-cli"],
    syntax: Syntax::Shell { blank_in_env: true },
    has_switch: false,
    timeout_units_per_second: MILLISECONDS,
    patience_seconds: Some(600.0),
    forwarding: Forwarding::SensitiveEnv(is_sensitive),
    runs_in_project: true,
    policy: POLICY,
    routing: ROUTING,
    home: Some(("$GEMINI", "$GEMINI_CLI_HOME/.gemini|~/.gemini")),
    http_entry: r#"{"httpUrl":"URL","headers":"HEADERS"}"#,
    reads_cwd: true,
    ..USUAL
};

const ROUTING: Routing = Routing {
    prefix: Some(prefix_of),
    survey: survey_session,
    allows_search: |_, verdict, _| verdict.rules.contains(&(Effect::Allow, "discover_tools".to_owned())),
    shows_apps: false,
    // Gemini's models take 512.
    tool_limit: 480,
    result_limit: Some(40_000),
    ..routing::USUAL
};

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &[
        "$GEMINI/mcp-server-enablement.json",
        "$GEMINI/projects.json",
        "$GEMINI_CLI_TRUSTED_FOLDERS_PATH|$GEMINI/trustedFolders.json",
        "$GEMINI/policies/*.toml",
        "$GEMINI_CLI_SYSTEM_SETTINGS_PATH",
        "$GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    ],
    project_files: &[".gemini/policies/*.toml"],
    discover,
    judge,
};

const SYSTEM: &str =
    "macos:/Library/Application Support/GeminiCli|windows:$ProgramData/gemini-cli|/etc/gemini-cli";
const TRUST_FILE: &str = "trustedFolders.json";
/// Conditions on a rule that a relay cannot see or that `route` would hide.
const CONDITIONS: [&str; 5] = ["argsPattern", "toolAnnotations", "subagent", "modes", "interactive"];

fn discover(survey: &mut Survey) {
    let machine = survey.files.machine;
    let mut paths = Vec::new();
    for folder in machine.locate(SYSTEM) {
        let names = ["system-defaults.json", "settings.json", "policies/*.toml"];
        names
            .iter()
            .flat_map(|name| expand(&folder.path, name))
            .for_each(|found| survey.add_file(&found.path, None, false));
    }
    for layer in &survey.rules.layers {
        for named in ["/policyPaths", "/adminPolicyPaths"].iter().flat_map(|list| layer.strings(list)) {
            let path = named
                .strip_prefix("~/")
                .map_or(machine.folder.join(&named), |below| machine.user_home.join(below));
            paths.extend(expand(&path, "*.toml").into_iter().map(|found| found.path).chain([path]));
        }
    }
    paths.iter().for_each(|path| survey.add_file(path, None, false));
    survey.add_projects_at("/projects");
    survey.add_projects_at("");
}

/// A file for `policies`, without which Gemini CLI would ask about each search.
pub const SEARCH_POLICY: &str = "\
# Written by Usher, and removed by `usher restore`. These tools only read what Usher knows of your servers.
[[rule]]
mcpName = \"usher\"
toolName = [\"discover_tools\", \"list_capabilities\"]
decision = \"allow\"
priority = 1
";

fn prefix_of(entry: &str) -> String {
    format!("mcp_{}_", entry.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.:-".contains(c), "_"))
}

fn survey_session(survey: &mut Survey) {
    let own =
        ["GEMINI.md", "agents/*.md", "commands/**/*.toml", "skills/*/SKILL.md", "extensions/*/agents/*.md"];
    let in_projects = [
        "GEMINI.md",
        "AGENTS.md",
        ".gemini/agents/*.md",
        ".gemini/commands/**/*.toml",
        ".gemini/skills/*/SKILL.md",
        ".agents/skills/*/SKILL.md",
    ];
    survey.add_texts_in("$GEMINI", &own, &in_projects);
    survey.add_place("$GEMINI/extensions/*/hooks/hooks.json", false);
    survey.add_place("$GEMINI/extensions/*/policies/*.toml", false);
    let list = |name| -> Vec<String> {
        survey
            .flag(&[name])
            .iter()
            .flat_map(|list| list.split(','))
            .map(|item| item.trim().to_owned())
            .collect()
    };
    survey.add_flag_value(json!({"tools": {"allowed": list("--allowed-tools")}, "mcp": {"allowed": list("--allowed-mcp-server-names")}}));
    for given in survey.flag(&["--policy", "--admin-policy"]).iter().flat_map(|list| list.split(',')) {
        let path = survey.files.machine.folder.join(given);
        for file in survey.find(&path, "*.toml").into_iter().chain([path]) {
            survey.add_file(&file, None, false);
        }
    }
    // Those take the place of the user's policies, and so of the one that allows the search.
    if survey.has_flag(&["--policy"])
        || survey.rules.layers.iter().any(|layer| layer.at("/policyPaths").is_array())
    {
        survey.cannot_see("Gemini CLI is given policies of its own, and would ask about each search");
    }
    survey.check_for_driver(&["--acp", "--experimental-acp"]);
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let prefix = prefix_of(subject.name);
    judge_policies(rules, subject, &prefix, verdict);
    replaced_by_projects(rules, subject, verdict);
    for layer in rules.about(subject) {
        let is_switched_off = layer.members("").any(|(name, state)| {
            layer.is_called("mcp-server-enablement.json")
                && name.eq_ignore_ascii_case(subject.name)
                && state["enabled"] == false
        });
        if is_switched_off {
            verdict.switch_off(layer);
        }
        judge_server_lists(layer, subject, |listed, name| listed.trim().eq_ignore_ascii_case(name), verdict);
        if layer.at("/admin/mcp/enabled") == false || layer.members("/admin/mcp/config").next().is_some() {
            verdict.keep(layer, "only listed servers may run in Gemini CLI");
        }
        for (list, effect) in [
            ("/tools/exclude", Effect::Deny),
            ("/tools/confirmationRequired", Effect::Ask),
            ("/tools/allowed", Effect::Allow),
        ] {
            let tools = |name: String| match name.strip_prefix(&format!("{}__", subject.name)) {
                Some(tool) => vec![tool.to_owned()],
                None if name.starts_with("mcp_") => tools_matching(&name, &prefix),
                // An excluded name also hides an MCP tool that is called the same.
                None => Vec::from_iter(
                    (effect == Effect::Deny && !name.contains('(') && !name.contains("__")).then_some(name),
                ),
            };
            verdict.rule(layer, effect, layer.strings(list).into_iter().flat_map(tools).collect());
        }
        if hooks_name(layer, &prefix, "mcp_.*_") {
            verdict.note(layer, "hooks");
        }
    }
    judge_system_servers(rules, subject, verdict);
    verdict.awaits_approval = subject.project.is_some_and(|project| !is_trusted(rules, project));
}

/// `mcp.allowed` and `mcp.excluded`, which its forks have too. `names` says whether an item stands for a name.
pub(super) fn judge_server_lists(
    layer: &Layer,
    subject: &Subject,
    names: fn(&str, &str) -> bool,
    verdict: &mut Verdict,
) {
    let lists = |list: &str, name: &str| layer.strings(list).iter().any(|listed| names(listed, name));
    let is_unlisted = |name| !layer.strings("/mcp/allowed").is_empty() && !lists("/mcp/allowed", name);
    if is_unlisted(subject.name) || lists("/mcp/excluded", subject.name) {
        verdict.switch_off(layer);
    }
    if is_unlisted(crate::relay::NAME) {
        verdict.guard(layer, "`mcp.allowed` would shut the relay out");
    }
}

pub(super) fn judge_system_servers(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    for (layer, _) in rules.namesakes(subject).filter(|(layer, _)| !layer.holds_servers) {
        verdict.keep(layer, "the system's settings have a server of the same name");
    }
}

/// Among the user's rules, and among the administrator's, the highest priority wins. Across them, the
/// stricter does.
fn judge_policies(rules: &Rules, subject: &Subject, prefix: &str, verdict: &mut Verdict) {
    let mut found: Vec<_> = (rules.about(subject))
        .flat_map(|layer| layer.at("/rule").as_array().into_iter().flatten().map(move |rule| (layer, rule)))
        .collect();
    let effect_of = |rule: &Value| match rule["decision"].as_str() {
        Some("allow") => Effect::Allow,
        Some("ask_user") => Effect::Ask,
        _ => Effect::Deny,
    };
    found
        .sort_by_key(|(layer, rule)| (layer.path.parent(), rule["priority"].as_i64(), effect_of(rule) as u8));
    for tier in found.chunk_by(|(a, _), (b, _)| a.path.parent() == b.path.parent()) {
        let mut decided = Verdict::default();
        for (layer, rule) in tier {
            let names = Some(strings(&rule["toolName"]))
                .filter(|names| !names.is_empty())
                .unwrap_or(vec![EVERY_TOOL.into()]);
            let tools = |name: String| match rule["mcpName"].as_str() {
                Some(server) if !WildMatch::new(server).matches(subject.name) => Vec::new(),
                Some(_) => vec![name.strip_prefix(prefix).unwrap_or(&name).to_owned()],
                None => tools_matching(&name, prefix),
            };
            let (tools, effect): (Vec<_>, _) = (names.into_iter().flat_map(tools).collect(), effect_of(rule));
            if effect == Effect::Allow && !tools.is_empty() {
                verdict.note(layer, "allow rules");
            }
            if !CONDITIONS.iter().any(|condition| rule.get(condition).is_some()) {
                decided.overrule(layer, effect, tools);
            } else if effect != Effect::Allow && !tools.is_empty() {
                verdict.guard(layer, "a policy for it has conditions");
            } else if !tools.is_empty() {
                verdict.refer(layer, "a policy for it has conditions");
            }
        }
        verdict.guard = verdict.guard.take().or(decided.guard);
        verdict.rules.extend(decided.rules);
        verdict.access.add(&decided.access);
        for (project, access) in decided.projects {
            Access::add(verdict.projects.entry(project).or_default(), &access);
        }
    }
}

fn is_trusted(rules: &Rules, project: &Path) -> bool {
    let mut own = rules.layers.iter().filter(|layer| layer.project.is_none()).peekable();
    if own.peek().is_none() || own.clone().any(|layer| layer.at("/security/folderTrust/enabled") == false) {
        return true;
    }
    let marks = own.filter(|layer| layer.is_called(TRUST_FILE)).flat_map(|layer| layer.members(""));
    let covering = marks.filter_map(|(folder, mark)| {
        let folder = canonical(Path::new(folder));
        let covered = if mark == "TRUST_PARENT" { folder.parent()? } else { &folder };
        project.starts_with(covered).then(|| (folder.as_os_str().len(), mark != "DO_NOT_TRUST"))
    });
    covering.max().is_some_and(|(_, is_trusted)| is_trusted)
}

/// What Gemini CLI strips by name. It also strips a value that looks like a credential.
const SENSITIVE_WORDS: [&str; 8] = ["TOKEN", "SECRET", "PASSW", "KEY", "AUTH", "CRED", "PRIVATE", "CERT"];
const SENSITIVE_NAMES: [&str; 12] = [
    "AWS_DEFAULT_REGION",
    "AZURE_CLIENT_ID",
    "AZURE_TENANT_ID",
    "CLIENT_ID",
    "CONNECTION_STRING",
    "DATABASE_URL",
    "DB_URI",
    "FIREBASE_PROJECT_ID",
    "GOOGLE_CLOUD_ACCOUNT",
    "GOOGLE_CLOUD_PROJECT",
    "SLACK_WEBHOOK_URL",
    "TWILIO_ACCOUNT_SID",
];

pub(super) fn is_sensitive(variable: &str) -> bool {
    let name = variable.to_ascii_uppercase();
    SENSITIVE_WORDS.iter().any(|word| name.contains(word)) || SENSITIVE_NAMES.contains(&&*name)
}
