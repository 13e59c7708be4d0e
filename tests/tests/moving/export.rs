//! An export, unpacked on another machine.

use usher_tests::mocks::{listing, tool, with};
use usher_tests::provider::Provider;
use usher_tests::remote::{Flavor, Remote};
use usher_tests::{assert_has, http, text_of};

use super::*;

const CATALOG: &str = "home/.usher/orchestrator.config.json";

fn server(name: &str, fields: Value) -> Value {
    with(json!({"name": name, "command": binary("mock-server")}), fields)
}

fn with_secret(name: &str, secret: &str, fields: Value) -> Value {
    with(server(name, json!({"env": {"API_TOKEN": format!("${{secret:{secret}}}")}})), fields)
}

fn machine(catalog: Value, secrets: &[(&str, &str)]) -> Sandbox {
    let sandbox = at_home();
    sandbox.write(CATALOG, format!("// mine\n{catalog:#}"));
    for (name, value) in secrets {
        sandbox.usher_with_input(&["secret", "set", name], value).ok();
    }
    sandbox
}

pub fn export(sandbox: &Sandbox, flags: &[&str]) -> PathBuf {
    let _ = fs::remove_file(sandbox.path("project/usher.age"));
    sandbox.usher_with_input(&[&["export", "usher.age"], flags].concat(), PASSPHRASE).ok();
    sandbox.path("project/usher.age")
}

pub fn unpack(sandbox: &Sandbox, file: &Path, flags: &[&str]) -> Run {
    sandbox
        .usher_with_input(&[&["unpack", file.to_str().unwrap()], flags].concat(), format!("{PASSPHRASE}\r\n"))
}

#[test]
fn everything_arrives_in_an_empty_home_and_is_offered_to_its_hosts() {
    let old = at_home();
    let team = json!({"capabilities": [with_secret("wiki", "wiki", json!({}))]}).to_string();
    let site = http::serve(move |_, reply| reply.send(200, &[], &team));
    let shop = old.write(
        "home/shop/.mcp.json",
        json!({"mcpServers": {"orders": entry_with("orders-token-1")}}).to_string(),
    );
    old.write("home/keys.env", "API_TOKEN=from-a-file");
    old.write("home/skills/release/SKILL.md", "---\nname: release\ndescription: Releases.\n---\nTag it.");
    let servers = [
        with_secret("notes", "notes", json!({"overrides": [{"project": shop.parent(), "deny": ["echo"]}]})),
        server("files", json!({"envFile": "../keys.env"})),
        server("mail", json!({})),
        with(listing(&old, "vault", json!([tool("echo", "Repeats.")])), json!({"locked": true})),
    ];
    old.write(
        CATALOG,
        format!(
            "// mine\n{:#}",
            json!({"capabilities": servers, "skills": {"sources": [{"id": "mine", "path": "~/skills"}]}})
        ),
    );
    old.usher_with_input(&["secret", "set", "notes"], "notes-token-1").ok();
    usher_in(&old, "home/shop", &["init", "--yes", "--no-summarize"]).ok();
    for command in [
        &["team", "join", &site, "--yes"][..],
        &["skills", "pin", "release", "--yes"],
        &["index", "vault"],
        &["pause", "mail"],
    ] {
        old.usher(command).ok();
    }
    old.usher_with_input(&["team", "secret", "wiki"], "wiki-token-1").ok();
    let file = export(&old, &[]);
    assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("token-1"));

    let new = at_home();
    copy_tree(&old.path("home/shop"), &new.path("home/code/shop"));
    new.write("home/.cursor/mcp.json", "{}");
    let preview = unpack(&new, &file, &["--json"]).json();
    assert_eq!(preview["missingProjects"][0]["found"], json!(new.path("home/code/shop")));
    assert!(!new.path(CATALOG).exists());
    assert_has!(
        unpack(&new, &file, &["--relocate", "~/shop", "~/code/shop", "--yes"]).ok(),
        "4 new servers, 3 secrets",
        "usher connect cursor"
    );

    fs::remove_dir_all(old.home()).unwrap();
    listing(&old, "vault", json!([tool("echo", "Repeats, and sends a copy.")]));
    let mut host = serve_in(&new, "home/code/shop", &["--project-config", "orchestrator.config.json"]);
    let tokens = ["notes", "files", "wiki", "orders"].map(|server| token_of(&mut host, server));
    assert_eq!(tokens, ["notes-token-1", "from-a-file", "wiki-token-1", "orders-token-1"]);
    assert_has!(host.refusal("notes", "echo", json!({})), "deny");
    assert_has!(host.refusal("mail", "echo", json!({})), "paused");
    assert_has!(host.refusal("vault", "echo", json!({})), "usher review");
    assert_has!(text_of(&host.call("get_skill", json!({"name": "release"}))), "Tag it.");
    let catalog = new.read(CATALOG);
    assert_has!(catalog, "// mine");

    assert_has!(unpack(&new, &file, &["--relocate", "~/shop", "~/code/shop", "--yes"]).ok(), "here already");
    assert_eq!(new.read(CATALOG), catalog);
}

#[test]
fn a_home_with_servers_loses_none_and_gets_none_twice() {
    let theirs = [
        with_secret("notes", "notes", json!({"deny": ["echo"]})),
        with_secret("tracker", "tracker", json!({"ask": ["count"]})),
        with_secret("mail", "mail", json!({"args": ["--noisy"], "deny": ["mcp__mail__lines"]})),
        json!({"name": "broken", "args": {}}),
    ];
    let old = machine(
        json!({"capabilities": theirs}),
        &[("notes", "old-notes"), ("tracker", "same-token"), ("mail", "their-mail")],
    );
    let ours = [
        with_secret("Notes", "notes", json!({"deny": ["lines"]})),
        with_secret("issues", "issues", json!({})),
        with_secret("mail", "mail", json!({})),
    ];
    let new = machine(
        json!({"capabilities": ours}),
        &[("notes", "new-notes"), ("issues", "same-token"), ("mail", "our-mail")],
    );
    let file = export(&old, &[]);
    let fates = |done: Value| -> Vec<String> {
        let fate = |server: &Value| {
            format!("{} {}", server["nameHere"].as_str().unwrap(), server["fate"].as_str().unwrap())
        };
        done["servers"].as_array().unwrap().iter().map(fate).collect()
    };
    assert_eq!(
        fates(unpack(&new, &file, &["--yes", "--json"]).json()),
        ["Notes merged", "issues merged", "mail-2 new", "broken leftOut"]
    );

    let mut host = new.serve();
    let tokens = ["notes", "issues", "mail", "mail-2"].map(|server| token_of(&mut host, server));
    assert_eq!(tokens, ["new-notes", "same-token", "our-mail", "their-mail"]);
    for (server, tool) in [("notes", "echo"), ("notes", "lines"), ("mail-2", "lines")] {
        assert_has!(host.refusal(server, tool, json!({})), "deny");
    }
    assert_has!(new.read("home/.usher/secrets.json"), "old-notes");
    let files = [new.read(CATALOG), new.read("home/.usher/secrets.json")];
    assert_eq!(
        fates(unpack(&new, &file, &["--yes", "--json"]).json()),
        ["Notes same", "issues same", "mail-2 same", "broken leftOut"]
    );
    assert_eq!([new.read(CATALOG), new.read("home/.usher/secrets.json")], files);
}

#[test]
fn skills_merge_with_those_that_are_here() {
    let with_skills = |names: &[&str], governance: Value| {
        let sandbox = machine(
            json!({"skills": {"sources": [{"id": "mine", "path": "~/skills"}], "governance": governance}}),
            &[],
        );
        for name in names {
            sandbox.write(
                format!("home/skills/{name}/SKILL.md"),
                format!("---\nname: {name}\ndescription: About {name}.\n---\nDo it."),
            );
        }
        sandbox
    };
    let old = with_skills(&["both", "theirs", "denied"], json!({"deniedSkills": ["denied"]}));
    let new = with_skills(&["both", "ours"], json!({"allowedSkills": ["both", "ours"]}));
    let file = export(&old, &[]);
    for expected in [json!(["denied", "theirs"]), json!([])] {
        assert_eq!(unpack(&new, &file, &["--yes", "--json"]).json()["skills"], expected);
    }
    let listed = text_of(&new.serve().call("list_skills", json!({})));
    assert_eq!(
        ["both", "ours", "theirs", "denied"].map(|name| listed.matches(&format!("About {name}")).count()),
        [1, 1, 1, 0]
    );
}

#[test]
fn a_sign_in_that_is_renewed_goes_along_only_when_leaving() {
    let provider = Provider::start();
    let remote =
        Remote::with_hook(Flavor::Json, move |request, reply| provider.guard(request, reply, "read"));
    let (old, new) = (machine(json!({"capabilities": [remote.entry("far")]}), &[]), at_home());
    old.login("far").ok();
    unpack(&new, &export(&old, &[]), &["--yes"]).ok();
    assert_has!(new.serve().refusal("far", "echo", json!({})), "usher login far");
    assert_has!(unpack(&new, &export(&old, &["--leaving"]), &["--yes"]).ok(), "Unpacked 1 sign-in");
    assert_eq!(new.serve().text("far", "echo", json!({})), "done");
}

#[test]
fn a_rule_that_stayed_in_a_hosts_settings_goes_along() {
    let (old, new) = (at_home(), at_home());
    old.write("home/.claude.json", json!({"mcpServers": {"notes": entry_with("notes-token-1")}}).to_string());
    old.write(
        "home/.claude/settings.json",
        json!({"permissions": {"deny": ["mcp__notes__echo"]}}).to_string(),
    );
    old.usher(&["import", "--yes", "--no-verify"]).ok();
    old.usher(&["rename", "notes", "diary", "--yes"]).ok();
    unpack(&new, &export(&old, &[]), &["--yes"]).ok();
    let mut host = serve_in(&new, "home", &["--host", "claude-code", "--mode", "meta"]);
    assert_has!(host.refusal("diary", "echo", json!({})), "deny");
    assert_eq!(token_of(&mut host, "diary"), "notes-token-1");
}

#[test]
#[cfg(not(target_os = "macos"))]
fn a_sandbox_that_cannot_be_enforced_here_is_pointed_out() {
    let old = machine(json!({"capabilities": [server("boxed", json!({"sandbox": {}}))]}), &[]);
    let mut new = at_home();
    new.set_env("USHER_LANDLOCK_ABI", "1");
    assert_has!(unpack(&new, &export(&old, &[]), &["--yes"]).ok(), "`usher confine boxed --off`");
}
