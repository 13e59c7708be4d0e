//! The default mode: entries that stay, launched as their hosts would launch them.

use serde_json::{Value, json};
use usher_tests::mocks::undisguised;
use usher_tests::{Run, Sandbox, assert_has, binary, text_of};

use crate::{entry, open, open_entry};

const CLAUDE: &str = "home/.claude.json";
const CODEX: &str = "home/.codex/config.toml";
const SETTINGS: &str = "home/.claude/settings.json";
const SHARED: &str = "project/.mcp.json";

/// Claude Code with two servers, one of them guarded by a hook.
fn claude_code() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut mail = entry(&sandbox, "mail", &[]);
    mail["env"] = json!({"API_TOKEN": "t0k3n-in-the-file"});
    let servers = json!({"mail": mail, "docs": entry(&sandbox, "docs", &[])});
    sandbox.write(CLAUDE, json!({"mcpServers": servers}).to_string());
    let hook = json!({"matcher": "mcp__mail__.*", "hooks": [{"type": "command", "command": "guard"}]});
    let permissions = json!({"deny": ["mcp__mail__delete_all"]});
    let settings = json!({"hooks": {"PreToolUse": [hook]}, "permissions": permissions, "enableAllProjectMcpServers": true});
    sandbox.write(SETTINGS, settings.to_string());
    sandbox
}

#[test]
fn the_preview_gives_each_way_and_the_entries_do_as_it_says() {
    let sandbox = claude_code();
    let before = [CLAUDE, SETTINGS].map(|file| sandbox.read(file));
    let shown = sandbox.usher(&["import", "--yes", "--meta", "docs"]).ok();
    assert_has!(shown, "own tools   mail: a hook", "meta-tools  docs: you chose that");
    assert!(!shown.contains("stop matching"), "{shown}");

    let mut mail = open_entry(&sandbox, CLAUDE, "mail", "project");
    assert_has!(undisguised(text_of(&mail.call("whoami", json!({})))), "t0k3n-in-the-file");
    assert_eq!(open_entry(&sandbox, CLAUDE, "docs", "project").tool_names(), [""; 0]);
    assert_eq!(open(&sandbox, CLAUDE, "project").text("docs", "echo", json!({"text": "hi"})), "hi");

    sandbox.usher(&["connect", "claude-code", "--named", "docs", "--yes"]).ok();
    assert!(open_entry(&sandbox, CLAUDE, "docs", "project").tool_names().contains(&"echo".into()));
    assert_has!(sandbox.usher(&["hosts", "claude-code"]).ok(), "own tools   docs");
    assert_has!(
        sandbox.usher(&["connect", "claude-code", "--named", "dogs"]).failed(),
        "dogs",
        "usher hosts"
    );

    sandbox.usher(&["restore", "--yes"]).ok();
    assert_eq!([CLAUDE, SETTINGS].map(|file| sandbox.read(file)), before);
}

#[test]
fn a_rule_that_stays_in_the_host_is_listed_holds_for_a_call_and_can_be_lifted_there() {
    let sandbox = claude_code();
    sandbox.usher(&["import", "--yes"]).ok();
    let call = || sandbox.usher(&["call", "mail", "delete_all", "--host", "claude-code"]);
    assert_has!(call().failed(), "Claude Code's settings");
    assert_eq!(sandbox.usher(&["list", "--json"]).json()[0]["deny"], json!(["delete_all"]));
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace("mcp__mail__delete_all", "Bash"));
    call().ok();
}

#[test]
fn a_server_whose_entry_was_removed_in_the_host_is_not_reached_another_way() {
    let sandbox = claude_code();
    sandbox.usher(&["import", "--yes"]).ok();
    let mut file: Value = sandbox.read(CLAUDE).parse().unwrap();
    file["mcpServers"].as_object_mut().unwrap().remove("docs");
    sandbox.write(CLAUDE, file.to_string());
    assert_eq!(open(&sandbox, CLAUDE, "project").tool_names(), [""; 0]);
}

#[test]
fn codex_follows_an_add_a_removal_and_their_undoing() {
    let (sandbox, mock) = (Sandbox::new(), binary("mock-server"));
    let original = format!("[mcp_servers.gh]\ncommand = {mock:?}\ndisabled_tools = [\"delete_all\"]\n");
    sandbox.write(CODEX, &original);
    sandbox.usher(&["import", "--yes"]).ok();

    let added = sandbox.usher(&["add", "time", "--yes", "--", mock.to_str().unwrap(), "--events", "e"]);
    assert_has!(added.stderr, "Codex reads it at its next start");
    assert_has!(sandbox.read(CODEX), "[mcp_servers.time]");
    sandbox.usher(&["undo", "--yes"]).ok();
    assert!(!sandbox.read(CODEX).contains("time]"));

    sandbox.usher(&["remove", "gh", "--yes"]).ok();
    assert!(!sandbox.read(CODEX).contains("mcp_servers.gh"));
    sandbox.usher(&["undo", "--yes"]).ok();
    assert_has!(sandbox.read(CODEX), "[mcp_servers.gh]", "disabled_tools = [\"delete_all\"]");

    sandbox.usher(&["restore", "--yes"]).ok();
    assert_eq!(sandbox.read(CODEX), original);
}

#[test]
fn the_users_shared_entry_routes_for_a_project_that_has_none() {
    let sandbox = claude_code();
    sandbox.usher(&["import", "--yes"]).ok();
    sandbox.write(SHARED, json!({"mcpServers": {"team": entry(&sandbox, "team", &[])}}).to_string());
    sandbox.usher(&["init", "--yes", "--meta", "team"]).ok();
    // Claude Code warns of a name that is in two of its files.
    assert!(!sandbox.read(SHARED).contains("\"usher\":") && !sandbox.path("project/.claude").exists());
    assert_eq!(open_entry(&sandbox, SHARED, "team", "project").tool_names(), [""; 0]);
    assert_eq!(open(&sandbox, CLAUDE, "project").text("team", "echo", json!({"text": "hi"})), "hi");

    let catalog = ["--project-config", "orchestrator.config.json"];
    let mock = binary("mock-server");
    sandbox.usher(&[&catalog[..], &["add", "later", "--yes", "--", mock.to_str().unwrap()]].concat()).ok();
    assert_has!(sandbox.read(SHARED), "\"later\"");

    std::fs::remove_file(sandbox.path(CLAUDE)).unwrap();
    assert!(open_entry(&sandbox, SHARED, "team", "project").tool_names().contains(&"echo".into()));
}

#[test]
fn a_projects_shared_entry_serves_only_those_who_have_none() {
    let sandbox = claude_code();
    sandbox.write(SHARED, json!({"mcpServers": {"team": entry(&sandbox, "team", &[])}}).to_string());
    sandbox.usher(&["init", "--yes"]).ok();
    sandbox
        .write("project/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships it.\n---\nShip.\n");
    let path = "project/orchestrator.config.json";
    let mut catalog: serde_json::Value = sandbox.read(path).parse().unwrap();
    catalog["skills"] = json!({"sources": [{"id": "ours", "type": "directory", "path": "skills"}]});
    sandbox.write(path, catalog.to_string());
    sandbox.usher(&["init", "--yes"]).ok();
    sandbox.usher(&["review", "--yes"]).ok();
    assert!(!sandbox.read(SHARED).contains("\"usher\":"));
    let offers_skills = |file: &str, name: &str| {
        json!(open_entry(&sandbox, file, name, "project").tools()).to_string().contains("skill")
    };
    assert!(offers_skills(SHARED, "usher-project"));

    sandbox.usher(&["import", "--yes"]).ok();
    assert_eq!(open_entry(&sandbox, SHARED, "usher-project", "project").tool_names(), [""; 0]);
    assert!(offers_skills(CLAUDE, "usher"));
}

#[test]
fn an_import_leaves_the_entry_that_joining_a_team_wrote() {
    let sandbox = claude_code();
    let team = json!({"capabilities": [usher_tests::mock("tracker", &[])]});
    let site = usher_tests::http::serve(move |_, reply| reply.json(200, &team));
    sandbox.write(SHARED, "{\"mcpServers\": {}}");
    sandbox.usher(&["init", "--central-url", &format!("{site}/team.json"), "--yes"]).ok();
    sandbox.usher(&["index"]).ok();
    let (written, has_tracker) = (sandbox.read(SHARED), |file: &str, name: &str| {
        json!(open_entry(&sandbox, file, name, "project").tools()).to_string().contains("tracker")
    });
    assert!(!written.contains("\"usher\":") && has_tracker(SHARED, "usher-project"));

    sandbox.usher(&["import", "--yes"]).ok();
    assert_eq!(sandbox.read(SHARED), written);
    assert!(has_tracker(CLAUDE, "usher") && !has_tracker(SHARED, "usher-project"));
}

#[test]
fn a_linked_worktree_has_the_acceptances_and_secrets_of_its_main_checkout() {
    let sandbox = Sandbox::new();
    let team = json!({"command": binary("mock-server"), "env": {"TEAM_TOKEN": "t0k3n-of-the-team"}});
    sandbox.write(SHARED, json!({"mcpServers": {"team": team}}).to_string());
    sandbox.usher(&["init", "--yes"]).ok();
    for line in ["init", "add .", "commit -m start", "worktree add ../tree", "clone . ../clone"] {
        let mut git = sandbox.command("git");
        Run::of(git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(line.split(' '))).ok();
    }
    let mut tree = open_entry(&sandbox, "tree/.mcp.json", "team", "tree");
    assert_has!(undisguised(text_of(&tree.call("whoami", json!({})))), "t0k3n-of-the-team");
    assert_eq!(open_entry(&sandbox, "clone/.mcp.json", "team", "clone").tool_names(), [""; 0]);
}
