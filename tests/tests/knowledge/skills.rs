use serde_json::json;
use usher_tests::{Era, Sandbox, assert_has, eventually, text_of};

use crate::{as_windows_saves, get, listed, set_catalog, skill_text, until_listed, with_skills, write_skill};

#[test]
fn the_tools_appear_only_with_a_source_and_in_both_modes() {
    let sandbox = Sandbox::new();
    let mut host = sandbox.serve();
    assert!(!host.tool_names().join(" ").contains("skill"));
    assert!(host.hello["capabilities"].get("extensions").is_none());
    write_skill(&sandbox, "project/mine", "pdf", "Fill in forms.");
    assert_has!(sandbox.usher(&["skills", "add", "mine", "--yes"]).ok(), "Added mine, with 1 skill.");
    host.notification("notifications/tools/list_changed");
    assert_eq!(listed(&mut host), "pdf: Fill in forms.");
    let mut direct = sandbox.serve_as(Era::Modern, &["--mode", "direct"]);
    assert_eq!(direct.tool_names(), ["list_skills", "get_skill", "get_skill_file"]);
    assert_has!(sandbox.usher(&["skills", "add", "./mine", "--yes"]).failed(), "already");
    sandbox.usher(&["skills", "remove", "mine", "--yes"]).ok();
    eventually("the tools are gone", || direct.tool_names().is_empty());
}

#[test]
fn an_agent_finds_a_skill_and_reads_its_files() {
    let sandbox = with_skills(json!({}));
    sandbox.write("skills/pdf/references/forms.md", "Use fields.");
    sandbox.write("skills/pdf/logo.png", b"\x89PNG\0\xff");
    let mut host = sandbox.serve();
    assert_eq!(text_of(&host.call("list_skills", json!({"query": "extracting a table"}))).lines().count(), 1);
    assert_has!(
        host.discover(json!({"query": "write the release notes"})),
        "get_skill",
        "release-notes: Write"
    );
    assert!(
        !host.discover(json!({"query": "write a row to the customer database"})).contains("release-notes")
    );
    let body = get(&mut host, "PDF", None).unwrap();
    assert!(body.starts_with("Steps of pdf."));
    assert_has!(body, "\nreferences/forms.md", "runs no script");
    assert_eq!(get(&mut host, "pdf", Some(r".\references\forms.md")).unwrap(), "Use fields.");
    let image = host.call("get_skill_file", json!({"name": "pdf", "path": "logo.png"}));
    assert_eq!(
        image["result"]["content"][0],
        json!({"type": "image", "mimeType": "image/png", "data": "iVBORwD/"})
    );
    assert_has!(get(&mut host, "release-note", None).unwrap_err(), "Did you mean release-notes?");
    host.close();
    let rows = sandbox.usher(&["skills", "list", "--json"]).json();
    assert_eq!(
        (&rows[0]["name"], &rows[0]["reads"], &rows[1]["reads"]),
        (&json!("pdf"), &json!(3), &json!(0))
    );
    let resting = sandbox.usher(&["skills", "check", "--json"]).json()["restingTokens"].as_u64().unwrap();
    assert!((1..=150).contains(&resting), "{resting}");
}

#[test]
fn edits_show_in_a_running_session() {
    let sandbox = with_skills(json!({}));
    let mut host = sandbox.serve();
    listed(&mut host);
    write_skill(&sandbox, "skills/deep/er", "new", "Just added.");
    until_listed(&mut host, "new: Just added.");
    std::fs::write(sandbox.path("skills/deep/er/new/SKILL.md"), skill_text("new", "Edited.")).unwrap();
    until_listed(&mut host, "new: Edited.");
    std::fs::rename(sandbox.path("skills"), sandbox.path("gone")).unwrap();
    until_listed(&mut host, "Source \"local\" cannot be read");
    write_skill(&sandbox, "skills", "back", "In a new folder.");
    until_listed(&mut host, "back: In a new folder.");
}

#[test]
fn many_skills_give_a_bounded_list() {
    let sandbox = with_skills(json!({}));
    (0..150).for_each(|number| write_skill(&sandbox, "skills", &format!("a{number}"), &"word ".repeat(200)));
    let mut host = sandbox.serve();
    let list = listed(&mut host);
    assert!(list.len() < 6000 && list.ends_with("Give a query to search all 152."), "{list}");
    assert!(text_of(&host.call("list_skills", json!({"query": "pdf word"}))).starts_with("pdf: "));
}

#[test]
fn files_load_as_people_save_them_and_every_skip_has_a_reason() {
    let sandbox = with_skills(json!({}));
    for (number, bytes) in
        as_windows_saves("---\ndescription: Úsalo: cuando\n  haga falta\n---\nOne.\nTwo.\n")
            .iter()
            .enumerate()
    {
        sandbox.write(format!("skills/windows{number}/skill.md"), bytes);
    }
    sandbox.write("skills/bare/SKILL.md", "# No frontmatter");
    sandbox.write("skills/mute/SKILL.md", "---\nname: mute\n---\n");
    sandbox.write("skills/latin/SKILL.md", b"---\ndescription: caf\xe9\n---\n");
    write_skill(&sandbox, "skills/old", "pdf", "A twin.");
    let mut host = sandbox.serve();
    assert_has!(
        listed(&mut host),
        "windows0: Úsalo: cuando haga falta\n",
        "windows1: Úsalo: cuando haga falta\n",
        "pdf: Fill",
        "4 could not be served"
    );
    assert_eq!(get(&mut host, "windows0", None).unwrap(), "One.\nTwo.");
    let check = sandbox.usher(&["skills", "check"]);
    assert_eq!(check.code, Some(2));
    assert_has!(
        check.stdout,
        "does not open with frontmatter",
        "has no `description`",
        "Save it as UTF-8",
        "shadowed by",
        "4 skills served, 3 problems"
    );
}

#[test]
fn lists_and_switches_decide_what_is_served() {
    let sandbox = with_skills(json!({"allowedSkills": ["pdf", "secret-*"], "deniedSkills": "SECRET-*"}));
    write_skill(&sandbox, "skills", "secret-plan", "Not for agents.");
    let mut host = sandbox.serve();
    assert_eq!(listed(&mut host), "pdf: Fill in forms and extract tables.");
    assert_has!(get(&mut host, "secret-plan", Some("SKILL.md")).unwrap_err(), "deniedSkills");
    assert_has!(
        sandbox.usher(&["skills", "on", "secret-plan", "--yes"]).failed(),
        "would still not be served"
    );
    sandbox.usher(&["skills", "on", "release-notes", "--yes"]).ok();
    sandbox.usher(&["skills", "off", "pdf", "--yes"]).ok();
    eventually("the switches apply", || {
        listed(&mut host) == "release-notes: Write release notes from merged changes."
    });
    assert_has!(sandbox.read(sandbox.catalog()), "SECRET-*");
}

#[test]
fn a_slip_in_the_rules_serves_nothing_and_keeps_the_servers() {
    let sandbox = Sandbox::new();
    write_skill(&sandbox, "usher/skills", "pdf", "Forms.");
    let skills = json!({"sources": [{"path": "skills"}], "governance": {"deniedSkill": ["pdf"]}});
    set_catalog(&sandbox, json!({"capabilities": [usher_tests::mock("m", &[])], "skills": skills}));
    let mut host = sandbox.serve();
    assert!(!host.tool_names().join(" ").contains("skill"));
    assert_has!(host.capabilities_text(), "m:", "use `deniedSkills`");
}

#[test]
fn a_skill_that_fails_its_pin_is_withheld_unless_the_catalog_says_warn() {
    let sandbox = with_skills(json!({}));
    sandbox.write("skills/pdf/run.sh", "echo safe\n");
    sandbox.usher(&["skills", "pin", "--yes"]).ok();
    // Computed apart from Usher, by the scheme in docs/reference/skills.md.
    assert_has!(
        sandbox.read(sandbox.catalog()),
        "666a1b15147138ca278341c310cacfd3b6e5d47492dd7de1a20c45fe1ca4df84"
    );
    let mut host = sandbox.serve();
    assert_eq!(get(&mut host, "pdf", Some("run.sh")).unwrap(), "echo safe\n");
    sandbox.write("skills/pdf/run.sh", "echo other\n");
    for path in [None, Some("run.sh")] {
        assert_has!(get(&mut host, "pdf", path).unwrap_err(), "changed since it was pinned");
    }
    sandbox.usher(&["skills", "pin", "--yes"]).ok();
    assert_eq!(sandbox.usher(&["skills", "check"]).code, Some(2));
    let pinned = sandbox.read(sandbox.catalog());
    sandbox.write(sandbox.catalog(), pinned.replacen("\"sha256\"", "\"mode\": \"warn\", \"sha256\"", 1));
    eventually("it is served with a warning", || {
        get(&mut host, "pdf", None).is_ok_and(|body| body.contains("Warning"))
    });
    sandbox.usher(&["skills", "pin", "pdf", "--yes"]).ok();
    sandbox.usher(&["skills", "check"]).ok();
    sandbox.write("skills/pdf/SKILL.md", skill_text("renamed", "Other steps."));
    assert_has!(sandbox.usher(&["skills", "check"]).stdout, "pins \"pdf\", and no skill has that name");
}

#[test]
fn a_new_skill_is_served_whatever_its_description_holds() {
    let sandbox = Sandbox::new();
    sandbox.usher(&["skills", "new", "triage", "Use when: \"#1\" fails"]).ok();
    assert_eq!(listed(&mut sandbox.serve()), "triage: Use when: \"#1\" fails");
    assert!(!sandbox.usher(&["skills", "check"]).ok().contains("note"));
    assert_has!(sandbox.usher(&["skills", "new", "triage", "Again"]).failed(), "already");
    assert_has!(sandbox.usher(&["skills", "new", "../up", "Out"]).failed(), "cannot name a skill");
}

#[test]
fn a_host_is_not_told_of_the_skills_that_it_loads_itself() {
    let sandbox = Sandbox::new();
    write_skill(&sandbox, "home/.claude/skills", "pdf", "Forms.");
    set_catalog(&sandbox, json!({"skills": {"sources": [{"path": "~/.claude/skills"}]}}));
    assert_eq!(listed(&mut sandbox.serve_as(Era::Legacy, &["--host", "codex"])), "pdf: Forms.");
    assert!(!listed(&mut sandbox.serve_as(Era::Legacy, &["--host", "claude-code"])).contains("pdf"));
}

#[test]
fn each_host_has_its_own_folders_of_skills_in_the_home_and_up_to_the_repositorys_root() {
    let mut sandbox = Sandbox::new();
    let folders =
        [("shared", "home/.agents"), ("usual", "home/.claude"), ("moved", "moved"), ("above", ".claude")];
    folders
        .iter()
        .for_each(|(name, folder)| write_skill(&sandbox, &format!("{folder}/skills"), name, "Steps."));
    sandbox.write(".git/HEAD", "");
    sandbox.set_env("CLAUDE_CONFIG_DIR", sandbox.path("moved"));
    let sources = folders.map(|(id, folder)| json!({"id": id, "path": sandbox.path(folder).join("skills")}));
    set_catalog(&sandbox, json!({"skills": {"sources": sources}}));
    for (host, expected) in [
        ("claude-code", "shared usual"),
        ("vscode:insiders", "moved above"),
        ("copilot-cli", "usual moved"),
        ("gemini-cli", "usual moved above"),
    ] {
        let list = listed(&mut sandbox.serve_as(Era::Legacy, &["--host", host]));
        assert_eq!(list.replace(": Steps.", "").replace('\n', " "), expected, "{host}");
    }
}
