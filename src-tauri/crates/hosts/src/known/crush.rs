//! Crush, which merges its files field by field and has a shell read each value.

use serde_json::json;

use crate::host::{AN_HOUR, Host, TYPED_HTTP, TYPED_RELAY, TYPED_SSE, USUAL, main};
use crate::placement::routing::{self, Routing};
use crate::policy::{Effect, Policy, Rules, Subject, Survey, Verdict, merged_by_field};
use crate::variables::Syntax;

pub const HOST: Host = Host {
    id: "crush",
    name: "Crush",
    home: Some(("$CRUSH", "$CRUSH_GLOBAL_CONFIG|$XDG_CONFIG_HOME/crush")),
    user: &[main("$CRUSH/crush.json")],
    project: &["crush.json", ".crush.json"],
    marks: &["$CRUSH", STATE],
    processes: &["crush"],
    clients: &["crush"],
    key: "mcp",
    syntax: Syntax::Bash,
    own_values: &["$(", "`", "\\$"],
    untyped_url: Err("Crush does not load a `url` that has no `type`"),
    ignores_empty_list: true,
    timeout_is_for_start: true,
    patience_seconds: AN_HOUR,
    runs_in_project: true,
    relay: TYPED_RELAY,
    http_entry: TYPED_HTTP,
    sse_entry: TYPED_SSE,
    policy: POLICY,
    routing: Routing { prefix: Some(prefix_of), survey: survey_session, shows_apps: false, ..routing::USUAL },
    ..USUAL
};

/// What Crush itself saves, sign-ins and switches included.
const STATE: &str =
    "$CRUSH_GLOBAL_DATA/crush.json|windows:$LOCALAPPDATA/crush/crush.json|$XDG_DATA_HOME/crush/crush.json";

const POLICY: Policy = Policy {
    server_files_hold_rules: true,
    files: &["linux:/etc/crush/crush.json|macos:/etc/crush/crush.json", STATE],
    project_files: &[".crush/crush.json"],
    discover,
    judge,
};

fn prefix_of(entry: &str) -> String {
    format!("mcp_{entry}_")
}

/// A `crushrc` is a script, which may set any rule.
fn discover(survey: &mut Survey) {
    let own = survey.files.machine.locate("$CRUSH").into_iter().map(|found| found.path);
    for folder in own.chain(survey.rules.projects.clone()) {
        for script in ["crushrc", ".crushrc"].map(|name| folder.join(name)) {
            if script.is_file() {
                survey.add_value(&script, None, json!({"isScript": true}));
            }
            survey.watched.push(script);
        }
    }
}

fn survey_session(survey: &mut Survey) {
    let in_projects = [
        "AGENTS.md",
        "CRUSH.md",
        "CLAUDE.md",
        ".crush/commands/**/*.md",
        ".agents/skills/*/SKILL.md",
        ".crush/skills/*/SKILL.md",
        ".claude/skills/*/SKILL.md",
    ];
    survey.add_texts_in("$CRUSH", &["CRUSH.md", "commands/**/*.md", "skills/*/SKILL.md"], &in_projects);
}

fn judge(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    let prefix = prefix_of(subject.name);
    // A rule is a whole name, which `:ACTION` may follow.
    let tools_of = |rule: &str| {
        Vec::from_iter(rule.split(':').next().and_then(|name| name.strip_prefix(&prefix)).map(str::to_owned))
    };
    for layer in rules.about(subject) {
        if layer.at("/isScript") == true {
            verdict.guard(layer, "a script of Crush's may have rules for it");
        }
        verdict.rules_in(layer, "/permissions/allowed_tools", Effect::Allow, tools_of);
        verdict.rules_in(layer, "/options/disabled_tools", Effect::Deny, tools_of);
    }
    merged_by_field(rules, subject, verdict);
}
