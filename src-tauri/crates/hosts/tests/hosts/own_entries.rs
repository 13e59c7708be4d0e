//! Entries that stay in their files and launch Usher: what they keep, and how they follow the catalog.

use serde_json::{Value, json};
use usher_catalog::Decision;
use usher_catalog::edit::{self, Draft};
use usher_hosts::placement::{Way, Wish};
use usher_hosts::*;

use crate::world::*;

const CODEX: &str = "home/.codex/config.toml";
const CLAUDE: &str = "home/.claude.json";
const SETTINGS: &str = "home/.claude/settings.json";
const DESKTOP: &str = "home/.config/Claude/claude_desktop_config.json";
const TWO_IN_CODEX: &str = r#"--- home/.codex/config.toml
[mcp_servers.gh] # work
command = "gh-mcp"
required = true
disabled_tools = ["delete"] # never
env = { TOKEN = "first-token" }

[mcp_servers.gh.tools.merge]
approval_mode = "prompt"

[mcp_servers.db]
command = "db-mcp"
default_tools_approval_mode = "writes""#;
const GUARDED_IN_CLAUDE: &str = r#"--- home/.claude.json
{"mcpServers": {"gh": {"command": "gh-mcp", "alwaysLoad": true}, "db": {"command": "db-mcp"}}}
--- home/.claude/settings.json
{"permissions": {"deny": ["mcp__gh__delete"]}, "hooks": {"PreToolUse": [{"matcher": "mcp__gh__.*", "hooks": []}]}}"#;

impl World {
    fn connect(&self, host: &str, mode: Option<Mode>, wishes: &[(&str, Wish)]) -> Plan {
        let wishes =
            wishes.iter().map(|(server, wish)| ServerWish { server: server.to_string(), wish: *wish });
        let (hosts, wishes) = (names(&[host]), wishes.collect());
        self.run(ImportRequest { hosts, connect_only: true, mode, wishes, ..ImportRequest::default() })
    }

    fn change_catalog(&self, change: impl Fn(&mut Draft) -> Result<(), usher_catalog::Error>) -> Plan {
        let home = &self.machine.usher_home;
        edit::update(home, &home.catalog(), |draft| change(draft)).unwrap();
        follow_catalog(&self.machine, &self.store).unwrap()
    }

    fn status(&self, host: &str) -> HostStatus {
        host_statuses(&self.machine).into_iter().find(|status| status.id == host).unwrap()
    }

    /// The words after `serve` in an entry of a JSON file.
    fn flags(&self, file: &str, name: &str) -> String {
        let args = self.json(file)["mcpServers"][name]["args"].clone();
        serde_json::from_value::<Vec<String>>(args).unwrap()[1..].join(" ")
    }

    fn entry_names(&self, file: &str) -> Vec<String> {
        self.json(file)["mcpServers"].as_object().unwrap().keys().cloned().collect()
    }
}

fn server(name: &str) -> usher_catalog::Server {
    serde_json::from_value(json!({"name": name, "command": "new-mcp"})).unwrap()
}

#[test]
fn codex_keeps_each_entry_with_its_rules_and_gets_no_other() {
    let world = World::with(TWO_IN_CODEX);
    let plan = world.import(&[]);
    assert_eq!(
        (staying(&plan), plan.ways.iter().map(|way| way.way).collect()),
        (vec![], vec![Way::Named; 2])
    );
    let text = world.read(CODEX);
    for kept in
        ["[mcp_servers.gh] # work", "[\"delete\"] # never", "approval_mode = \"prompt\"", "\"writes\""]
    {
        assert!(text.contains(kept), "{kept} is not in {text}");
    }
    for gone in ["required", "first-token", "mcp_servers.usher"] {
        assert!(!text.contains(gone), "{gone} is in {text}");
    }
    assert_eq!(
        ["delete", "merge"].map(|tool| world.decision("codex", "project", "gh", tool)),
        [Decision::Allow; 2]
    );
    let kept = kept_rules(&world.machine);
    assert_eq!((&kept[0].rules.deny, &kept[0].rules.ask), (&names(&["delete"]), &names(&["merge"])));
}

#[test]
fn no_default_import_ends_a_rule_or_an_approval() {
    for host in HOSTS {
        for server in World::sample(host.id).import(&[]).servers {
            let ends = |note: &&String| note.contains("stop matching") || note.contains("approvals end");
            assert_eq!(server.notes.iter().find(ends), None, "{} in {}", server.name, host.id);
        }
    }
}

#[test]
fn a_restore_keeps_the_rules_that_an_entry_was_given_meanwhile() {
    let world = World::with(TWO_IN_CODEX);
    world.import(&[]);
    world.edit(CODEX, "disabled_tools = [\"delete\"] # never", "enabled_tools = [\"read\"]");
    assert!(world.restore_with(RestoreRequest::default()).is_complete());
    let text = world.read(CODEX);
    for back in ["\"gh-mcp\"", "required = true", "first-token", "enabled_tools = [\"read\"]", "\"prompt\""] {
        assert!(text.contains(back), "{back} is not in {text}");
    }
    assert!(!text.contains("disabled_tools") && !text.contains("serve\""), "{text}");
}

#[test]
fn the_hooks_come_and_go_among_the_users_own() {
    let world = World::with(GUARDED_IN_CLAUDE);
    let mut settings = world.json(SETTINGS);
    let plan = world.import(&[]);
    assert_eq!(plan.ways.iter().map(|way| way.way).collect::<Vec<_>>(), [Way::Named, Way::BySize]);
    assert_eq!((plan.ways[0].can_change, plan.ways[1].can_change), (false, true));
    assert_eq!(world.json(SETTINGS)["hooks"]["PreToolUse"].as_array().unwrap().len(), 2);
    world.edit(SETTINGS, "{", "{\"model\": \"m\", ");
    world.restore(&[]);
    settings["model"] = "m".into();
    assert_eq!(world.json(SETTINGS), settings);
}

#[test]
fn every_change_of_mode_keeps_the_rules_in_one_place_and_can_be_restored() {
    for modes in Mode::ALL.iter().flat_map(|first| Mode::ALL.map(|second| [*first, second, *first])) {
        let mut world = World::with(&format!("{TWO_IN_CODEX}\n{GUARDED_IN_CLAUDE}"));
        let before = world.users_files();
        world.mode = Some(modes[0]);
        world.import(&[]);
        for mode in modes {
            for (host, file, mark) in
                [("codex", CODEX, "disabled_tools"), ("claude-code", CLAUDE, "\"gh\": {")]
            {
                assert_eq!(world.connect(host, Some(mode), &[]).problems, []);
                let (is_kept, name) = (
                    matches!(mode, Mode::Auto | Mode::Named),
                    if host == "codex" { "gh-codex" } else { "gh" },
                );
                let is_carried = world.decision(host, "project", name, "delete") == Decision::Deny;
                assert_eq!(
                    (world.read(file).contains(mark), is_carried),
                    (is_kept, !is_kept),
                    "{host} {modes:?}"
                );
                assert_eq!(world.status(host).connected, Some(mode), "{host} {modes:?}");
            }
        }
        world.restore(&[]);
        assert_eq!(world.users_files(), before, "{modes:?}");
        assert_eq!(world.json("usher/orchestrator.config.json")["capabilities"], json!([]), "{modes:?}");
    }
}

#[test]
fn undoing_a_move_to_auto_gives_the_catalog_its_rules_again() {
    let world = World::with(TWO_IN_CODEX).in_meta_mode();
    world.import(&[]);
    world.connect("codex", Some(Mode::Auto), &[]);
    world.restore_with(RestoreRequest { change: vec![2], ..RestoreRequest::default() });
    assert!(!world.read(CODEX).contains("disabled_tools"));
    assert_eq!(world.decision("codex", "project", "gh", "delete"), Decision::Deny);
}

#[test]
fn a_wish_changes_one_entry_and_lasts() {
    let world = World::with(GUARDED_IN_CLAUDE);
    world.import(&[]);
    let plan = world.connect("claude-code", None, &[("DB", Wish::Meta)]);
    assert_eq!((plan.ways[1].way, world.flags(CLAUDE, "db").ends_with("--mode meta")), (Way::Meta, true));
    assert!(world.import(&[]).changes_nothing() && world.connect("claude-code", None, &[]).changes_nothing());
    world.connect("claude-code", None, &[("db", Wish::Named)]);
    assert_eq!(world.flags(CLAUDE, "db"), "--server db --host claude-code");
    assert_eq!(world.status("claude-code").ways[1].wish, Wish::Named);

    let wishes = vec![ServerWish { server: "bd".into(), wish: Wish::Named }];
    let refused =
        plan_job(&world.machine, &world.store, &ImportRequest { wishes, ..ImportRequest::default() });
    assert!(matches!(refused, Err(Error::NotInHost { .. })));
}

#[test]
fn a_host_without_rules_has_an_entry_only_for_a_server_that_needs_one() {
    let desktop = r#"{"mcpServers": {"gh": {"command": "gh-mcp"}, "notes": {"command": "notes-mcp"}}}"#;
    let world = World::with(&format!("{GUARDED_IN_CLAUDE}\n--- {DESKTOP}\n{desktop}"));
    world.import(&[]);
    // Its Code tab runs this `gh` under Claude Code's rules, and both shared entries.
    assert_eq!(world.entry_names(DESKTOP), ["gh", "usher-desktop"]);
    assert_eq!(world.entry_names(CLAUDE), ["gh", "db", "usher"]);
    world.connect("claude-desktop", None, &[("notes", Wish::Named)]);
    assert_eq!(world.flags(DESKTOP, "notes"), "--server notes --host claude-desktop");
    world.connect("claude-desktop", None, &[("notes", Wish::Auto)]);
    assert_eq!(world.entry_names(DESKTOP), ["gh", "usher-desktop"]);
    world.connect("claude-desktop", None, &[("notes", Wish::Meta)]);
    assert!(world.flags(DESKTOP, "notes").ends_with("--mode meta"));
}

#[test]
fn entries_follow_an_add_a_rename_and_a_removal() {
    let world = World::with(&format!("{TWO_IN_CODEX}\n--- {CURSOR}\n{ONE_SERVER}"));
    let before = world.users_files();
    world.import(&[]);
    assert!(world.change_catalog(|_| Ok(())).changes_nothing());

    world.change_catalog(|draft| draft.add(&server("new.one")));
    assert_eq!(world.flags(CURSOR, "new-one"), "--server new.one --entry new-one --host cursor --mode auto");
    assert!(world.read(CODEX).contains("[mcp_servers.new-one]"));

    let gh = world.json("usher/orchestrator.config.json")["capabilities"][0].clone();
    let renamed = usher_catalog::Server { name: "hub".into(), ..serde_json::from_value(gh).unwrap() };
    world.change_catalog(|draft| draft.replace("gh", &renamed));
    assert_eq!(world.flags(CURSOR, "gh"), "--server hub --host cursor --mode auto --entry gh");

    world.change_catalog(|draft| draft.remove("hub").map(drop));
    assert!(!world.read(CODEX).contains("mcp_servers.gh"));
    // Another server of that name gets none of its approvals.
    world.change_catalog(|draft| draft.add(&server("gh")));
    assert!(world.read(CODEX).contains("[mcp_servers.gh]") && !world.read(CODEX).contains("prompt"));

    world.restore(&[]);
    assert_eq!(world.users_files(), before);
}

#[test]
fn an_entry_that_the_user_removed_comes_back_only_on_request() {
    let world = World::with(GUARDED_IN_CLAUDE);
    world.import(&[]);
    let mut file = world.json(CLAUDE);
    file["mcpServers"].as_object_mut().unwrap().shift_remove("gh");
    world.write(CLAUDE, file.to_string());
    assert!(world.import(&[]).changes_nothing() && world.change_catalog(|_| Ok(())).changes_nothing());
    let notices = world.status("claude-code").notices;
    assert!(
        notices[0].text.contains("entry for gh") && notices[0].remedy == Some(Remedy::Connect),
        "{notices:?}"
    );
    world.connect("claude-code", None, &[]);
    assert_eq!(world.json(CLAUDE)["mcpServers"]["gh"]["alwaysLoad"], true);
    assert_eq!(world.status("claude-code").notices, []);
}

#[test]
fn a_server_that_its_host_has_off_is_left_to_that_switch() {
    let world = World::with("--- home/.codex/config.toml\n[mcp_servers.s]\ncommand = \"c\"\nenabled = false");
    world.import(&[]);
    let without_host = usher_catalog::Context { host: None, ..world.context("", "project") };
    assert!(usher_catalog::Catalog::load(&without_host).entries.is_empty());
    assert_eq!(world.offered("codex", "project"), ["s"]);
    assert!(world.read(CODEX).contains("enabled = false"));
}

#[test]
fn codex_gets_a_shared_entry_once_there_are_skills() {
    let world = World::with(TWO_IN_CODEX);
    world.import(&[]);
    world.edit(
        "usher/orchestrator.config.json",
        "{",
        r#"{"skills": {"sources": [{"id": "a", "path": "/a"}]},"#,
    );
    follow_catalog(&world.machine, &world.store).unwrap();
    assert!(world.read(CODEX).contains("[mcp_servers.usher]") && !world.read(CODEX).contains("required"));
}

#[test]
fn two_folders_of_a_window_have_no_entry_name_in_common() {
    for mode in Mode::ALL {
        let mut world = World::with("--- home/.config/Code/User/settings.json\n{}");
        world.mode = Some(mode);
        let mut all = Vec::new();
        for folder in ["project", "other"] {
            let file = format!("{folder}/.vscode/mcp.json");
            world.write(&file, json!({"servers": {folder: {"command": folder}}}).to_string());
            world.machine.folder = world.path(folder);
            world.import(&[]);
            all.extend(world.json(&file)["servers"].as_object().unwrap().keys().cloned());
        }
        assert!(all.len() == 2 && all[0] != all[1], "{mode:?}: {all:?}");
    }
}

#[test]
fn a_change_of_mode_reaches_the_files_of_other_projects() {
    let mut world = World::with(&format!("--- project/.cursor/mcp.json\n{ONE_SERVER}")).in_meta_mode();
    world.import(&[]);
    world.machine.folder = world.path("home");
    world.connect("cursor", Some(Mode::Direct), &[]);
    assert!(world.flags("project/.cursor/mcp.json", "usher").ends_with("--mode direct"));
    world.connect("cursor", Some(Mode::Named), &[]);
    assert_eq!(world.entry_names("project/.cursor/mcp.json"), ["gh"]);
}

#[test]
fn an_entry_hands_on_the_variables_that_cursors_command_line_strips() {
    let entry = json!({"mcpServers": {"s": {"command": "c", "env": {"KEY": "${env:MY_KEY}"}}}});
    let world = World::with(&format!("--- {CURSOR}\n{entry}"));
    world.import(&[]);
    for name in ["s", "usher"] {
        assert_eq!(world.json(CURSOR)["mcpServers"][name]["env"], json!({"MY_KEY": "${env:MY_KEY}"}));
    }
    assert_eq!(world.json("usher/orchestrator.config.json")["capabilities"][0]["privateEnv"], Value::Null);
}

#[test]
fn a_token_in_a_field_that_no_host_reads_leaves_too() {
    let entry =
        json!({"command": "c", "env": {"TOKEN": "first-token"}, "_note": "was first-token", "_owner": "me"});
    let world = World::with(&format!("--- {CURSOR}\n{}", json!({"mcpServers": {"s": entry}})));
    world.import(&[]);
    assert!(!world.read(CURSOR).contains("first-token") && world.read(CURSOR).contains("_owner"));
}

#[test]
fn vs_codes_switch_for_a_workspaces_servers_goes_on_holding() {
    let files = r#"--- home/.config/Code/User/settings.json
{"chat.mcp.workspaceServersEnabled": false}
--- project/.mcp.json
{"mcpServers": {"s": {"command": "c"}}}"#;
    assert_eq!(staying(&World::with(files).in_meta_mode().import(&[])), [("s", ReasonKind::Rules)]);
    let world = World::with(files);
    let plan = world.import(&[]);
    assert_eq!((plan.files.len(), world.entry_names("project/.mcp.json")), (1, names(&["s"])));
}

#[test]
fn servers_stay_in_a_file_that_settings_sync_copies() {
    for (syncs_servers, stays) in [("true", 1), ("false", 0)] {
        let world =
            World::with("--- home/.config/Code/User/mcp.json\n{\"servers\": {\"s\": {\"command\": \"c\"}}}");
        let state = "home/.config/Code/User/globalStorage/state.vscdb";
        world.write(state, "");
        let rows = format!("('sync.enable', 'true'), ('sync.enable.mcp', '{syncs_servers}')");
        let sql =
            format!("CREATE TABLE ItemTable (key TEXT, value BLOB); INSERT INTO ItemTable VALUES {rows}");
        rusqlite::Connection::open(world.path(state)).unwrap().execute_batch(&sql).unwrap();
        assert_eq!(staying(&world.import(&[])).len(), stays);
    }
}

#[test]
fn a_server_that_leaves_a_file_which_vs_code_borrows_still_starts_in_the_project() {
    let files = "--- home/.config/Code/User/settings.json\n{}\n--- project/.mcp.json\n";
    let world = World::with(&format!("{files}{ONE_SERVER}")).in_meta_mode();
    world.import(&[]);
    let catalog = world.json("usher/orchestrator.config.json");
    assert_eq!(catalog["capabilities"][0]["workingDirectory"], "${PROJECT_DIR}");
}
