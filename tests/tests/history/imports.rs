use serde_json::{Value, json};
use usher_tests::{Sandbox, assert_has, binary};

use crate::{TOKEN, change};

const CURSOR: &str = "home/.cursor/mcp.json";
const GEMINI: &str = "home/.gemini/settings.json";

/// Both hosts have the same server. Gives the text of their files.
fn two_hosts() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let entry = json!({"command": binary("mock-server"), "env": {"API_TOKEN": TOKEN}});
    let text = format!("{:#}", json!({"mcpServers": {"gh": entry}}));
    sandbox.write(CURSOR, &text);
    sandbox.write(GEMINI, &text);
    (sandbox, text)
}

fn works_in(sandbox: &Sandbox, host: &str) {
    assert_has!(
        usher_tests::mocks::undisguised(sandbox.usher(&["call", "gh", "whoami", "--host", host]).ok()),
        TOKEN
    );
}

#[test]
fn undoing_one_hosts_import_leaves_the_server_to_a_later_one() {
    let (sandbox, text) = two_hosts();
    let first = change(&sandbox, &["import", "cursor"]);
    change(&sandbox, &["import", "gemini"]);
    change(&sandbox, &["undo", &first]);
    assert_eq!(sandbox.read(CURSOR), text);
    works_in(&sandbox, "gemini-cli");
    change(&sandbox, &["undo"]);
    assert_eq!(sandbox.read(GEMINI), text);
}

#[test]
fn undoing_a_second_import_leaves_the_first() {
    let (sandbox, text) = two_hosts();
    change(&sandbox, &["import", "cursor"]);
    let mut file: Value = sandbox.read(CURSOR).parse().unwrap();
    file["mcpServers"]["late"] =
        json!({"command": binary("mock-server"), "args": ["--instructions", "Late."]});
    sandbox.write(CURSOR, file.to_string());
    change(&sandbox, &["import", "cursor"]);
    change(&sandbox, &["undo"]);
    assert_eq!(sandbox.read(CURSOR), file.to_string());
    works_in(&sandbox, "cursor");
    sandbox.usher(&["restore", "--yes"]).ok();
    let restored: Value = sandbox.read(CURSOR).parse().unwrap();
    assert_eq!(restored["mcpServers"]["gh"], text.parse::<Value>().unwrap()["mcpServers"]["gh"]);
}

#[test]
fn a_restore_is_undone_among_the_hosts_later_edits_and_can_be_made_again() {
    let (sandbox, text) = two_hosts();
    change(&sandbox, &["import"]);
    change(&sandbox, &["restore"]);
    sandbox.write(GEMINI, text.replacen('{', "{\"theme\": \"dark\",", 1));
    let undo = change(&sandbox, &["undo"]);
    assert_has!(sandbox.read(GEMINI), "dark", "serve");
    assert_eq!(sandbox.files_holding(TOKEN), [sandbox.usher_home().join("secrets.json")]);
    works_in(&sandbox, "cursor");
    change(&sandbox, &["undo", &undo]);
    assert_eq!(sandbox.read(CURSOR), text);
    assert_has!(sandbox.read(GEMINI), "dark", TOKEN);
}

#[test]
#[cfg(unix)]
fn an_undo_in_a_copied_home_leaves_the_original_alone() {
    let (mut sandbox, _) = two_hosts();
    change(&sandbox, &["import"]);
    change(&sandbox, &["remove", "gh"]);
    let catalog = sandbox.catalog();
    for (variable, folder) in [("HOME", "home"), ("USHER_HOME", "usher")] {
        let copy = sandbox.path(format!("{folder}-copy"));
        usher_tests::Run::of(sandbox.command("cp").arg("-a").args([&sandbox.path(folder), &copy])).ok();
        sandbox.set_env(variable, copy);
    }
    change(&sandbox, &["undo"]);
    works_in(&sandbox, "cursor");
    assert!(!sandbox.read(catalog).contains("mock-server"));
}

/// Imports `gh`, and later `late`, which the host got in between. Gives the two changes.
fn two_imports(sandbox: &Sandbox, file: &str, flags: &[&str]) -> [String; 2] {
    let first = change(sandbox, &[&["import"], flags].concat());
    let mut now: Value = sandbox.read(file).parse().unwrap();
    now["mcpServers"]["late"] = late();
    sandbox.write(file, now.to_string());
    [first, change(sandbox, &["import"])]
}

fn late() -> Value {
    json!({"command": binary("mock-server"), "args": ["--instructions", "Late."]})
}

#[test]
fn undoing_an_import_leaves_a_later_one_into_the_same_host() {
    const FILE: &str = "home/.claude.json";
    const SETTINGS: &str = "home/.claude/settings.json";
    let gh = json!({"command": binary("mock-server"), "env": {"API_TOKEN": TOKEN}});
    let both = json!({"gh": gh, "late": late()});
    for (mode, ending) in [("auto", "undo"), ("meta", "undo"), ("auto", "restore"), ("meta", "redo")] {
        let sandbox = Sandbox::new();
        sandbox.write(FILE, json!({"mcpServers": {"gh": gh}}).to_string());
        sandbox.write(SETTINGS, "{}");
        let servers = || sandbox.read(FILE).parse::<Value>().unwrap()["mcpServers"].take();
        let [first, second] = two_imports(&sandbox, FILE, &["--mode", mode]);
        let (imported, hooks) = (servers(), sandbox.read(SETTINGS));

        let undo = change(&sandbox, &["undo", &first]);
        let mut expected = imported.clone();
        expected["gh"] = gh.clone();
        assert_eq!((servers(), sandbox.read(SETTINGS)), (expected, hooks), "{mode}");
        let listed = sandbox.usher(&["list", "--json"]).json();
        assert_eq!((listed[0]["name"].as_str(), listed.get(1)), (Some("late"), None));

        if ending == "redo" {
            change(&sandbox, &["undo", &undo]);
            assert_eq!(servers(), imported);
            works_in(&sandbox, "claude-code");
            change(&sandbox, &["undo", &first]);
            assert_eq!(servers()["gh"], gh);
        }
        change(&sandbox, &if ending == "restore" { vec!["restore"] } else { vec!["undo", &second] });
        assert_eq!((servers(), sandbox.read(SETTINGS).as_str()), (both.clone(), "{}"), "{mode} {ending}");
        assert_eq!(sandbox.usher(&["list", "--json"]).json(), json!([]));
    }
}

#[test]
fn a_connection_that_a_later_import_needs_is_not_undone() {
    let (sandbox, _) = two_hosts();
    let connected = change(&sandbox, &["connect", "cursor"]);
    change(&sandbox, &["import", "cursor"]);
    let imported = sandbox.read(CURSOR);
    assert_has!(sandbox.usher(&["undo", &connected, "--yes"]).failed(), "a later import needs it");
    assert_eq!(sandbox.read(CURSOR), imported);
}

#[test]
fn an_import_and_an_init_are_undone_apart() {
    for order in [["import", "init"], ["init", "import"]] {
        let sandbox = Sandbox::new();
        let text = json!({"mcpServers": {"late": late()}}).to_string();
        let file = |command| if command == "init" { "project/.mcp.json" } else { "home/.claude.json" };
        let changes = order.map(|command| {
            sandbox.write(file(command), &text);
            change(&sandbox, &[command])
        });
        let later = sandbox.read(file(order[1]));
        change(&sandbox, &["undo", &changes[0]]);
        assert_eq!(order.map(|command| sandbox.read(file(command))), [text, later]);
    }
}

#[test]
fn leaving_gives_hosts_the_servers_that_were_added_in_usher() {
    let (sandbox, _) = two_hosts();
    change(&sandbox, &["import"]);
    let program = binary("mock-server").display().to_string();
    for (name, rule) in [("plain", &[][..]), ("ruled", &["--deny", "echo"])] {
        sandbox.usher(&[&["add", name, "--yes", "--no-verify"], rule, &["--", &program]].concat()).ok();
    }
    assert_has!(
        sandbox.usher(&["restore", "--all-projects", "--add-all", "--yes"]).ok(),
        "--add cursor/ruled"
    );
    let servers = sandbox.read(CURSOR).parse::<Value>().unwrap()["mcpServers"].take();
    assert_eq!((&servers["plain"]["command"], servers.get("ruled")), (&json!(program), None));
}

#[test]
fn a_restores_preview_shows_where_a_file_ends_and_not_each_step() {
    let (sandbox, _) = two_hosts();
    change(&sandbox, &["import", "cursor"]);
    let program = binary("mock-server").display().to_string();
    sandbox.usher(&["add", "passing", "--yes", "--no-verify", "--", &program]).ok();
    change(&sandbox, &["remove", "passing"]);
    change(&sandbox, &["rename", "gh", "between"]);
    change(&sandbox, &["rename", "between", "last"]);
    sandbox.usher(&["add", "newest", "--yes", "--no-verify", "--", &program]).ok();
    let preview = sandbox.usher(&["restore", "--dry-run"]).ok();
    assert_has!(preview, "last", "API_TOKEN", "- \"newest\": {");
    assert!(!["passing", "between", TOKEN].iter().any(|word| preview.contains(word)), "{preview}");
}

#[test]
fn a_restore_says_that_sandboxes_stay_behind_and_gives_no_entry_unasked() {
    let (sandbox, text) = two_hosts();
    change(&sandbox, &["import", "cursor"]);
    let program = binary("mock-server").display().to_string();
    sandbox.usher(&["add", "boxed", "--yes", "--no-verify", "--", &program]).ok();
    for name in ["gh", "boxed"] {
        change(&sandbox, &["edit", name, "--set", "sandbox={}"]);
    }
    let said = sandbox.usher(&["restore", "--all-projects", "--yes"]).ok();
    assert_has!(said, "gh has a sandbox in Usher", "--add cursor/boxed` gives it an entry, without");
    assert!(!said.contains("was changed") && sandbox.read(CURSOR) == text, "{said}");
    change(&sandbox, &["restore", "--add", "boxed"]);
    assert_has!(sandbox.read(CURSOR), "boxed");
}
