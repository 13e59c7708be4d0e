//! Adding sources, writing skills, and a team's changes, from the command line.

use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::{Sandbox, assert_has, mock};

use crate::site::Site;
use crate::{set_catalog, skill_text, write_skill};

#[test]
fn a_new_skill_goes_neither_into_a_skill_nor_into_a_hosts_folder() {
    let sandbox = Sandbox::new();
    write_skill(&sandbox, "home/code", "pdf", "Forms.");
    write_skill(&sandbox, "home/code/pdf/parts", "tables", "Tables.");
    write_skill(&sandbox, "home/.claude/skills", "native", "Claude's own.");
    write_skill(&sandbox, "usher", "skills", "In the way.");
    let places = [("personal", "~/code/pdf"), ("inner", "~/code/pdf/parts"), ("claude", "~/.claude/skills")];
    set_catalog(
        &sandbox,
        json!({"skills": {"sources": places.map(|(id, path)| json!({"id": id, "path": path}))}}),
    );
    sandbox.usher(&["skills", "pin", "--yes"]).ok();
    for name in ["first", "second"] {
        sandbox.usher(&["skills", "new", name, "A new one."]).ok();
        assert_has!(sandbox.read(format!("usher/skills-2/{name}/SKILL.md")), "A new one.");
    }
    assert_has!(sandbox.usher(&["skills", "check"]).ok(), "personal-2", "5 skills served, 0 problems");
}

#[test]
fn keys_in_another_case_are_read_and_named_as_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("usher/skills/a/SKILL.md", "---\nName: a\nDescription: Capitals.\n---\nSteps.");
    set_catalog(&sandbox, json!({"skills": {"sources": [{"path": "skills"}]}}));
    assert_has!(sandbox.usher(&["skills", "check"]).ok(), "1 skill served", "not in lower case");
}

#[test]
fn a_source_is_added_only_if_it_can_be_fetched_and_waits_for_no_other() {
    let (sandbox, site, silent) = (Sandbox::new(), Site::start(), Site::start());
    site.put("/a/SKILL.md", skill_text("a", "From a site."));
    let index = site.put("/index.json", json!({"skills": [{"name": "a"}]}));
    let add =
        |place: &str, flags: &[&str]| sandbox.usher(&[&["skills", "add", place, "--yes"], flags].concat());
    for wrong in ["/typo.json", "/typo.git"] {
        assert_has!(add(&site.url(wrong), &[]).failed(), "was not added");
    }
    site.state().authorization = Some("Bearer right");
    assert_has!(add(&index, &[]).failed(), "was not added", "401");
    assert!(!sandbox.catalog().exists());

    add(&silent.url("/index.json"), &["--no-verify", "--id", "silent"]).ok();
    sandbox.usher_with_input(&["secret", "set", "site"], "Bearer right").ok();
    assert_has!(add(&index, &["--authorization", "${secret:site}"]).ok(), "with 1 skill");
    write_skill(&sandbox, "home/skills", "pdf", "Forms.");
    assert_has!(add("~/skills", &[]).ok(), "with 1 skill");
    assert!(silent.state().log.is_empty());
}

#[test]
fn a_teams_change_is_marked_and_its_server_can_be_excluded() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    let publish = |version: &str| {
        site.put(
            "/team.json",
            json!({"capabilities": [with(mock("wiki", &[]), json!({"env": {"V": version}}))]}),
        )
    };
    sandbox.usher(&["team", "join", &publish("1"), "--yes"]).ok();
    for version in ["2", "3"] {
        publish(version);
        sandbox.usher(&["team", "update"]).ok();
    }
    assert_has!(
        sandbox.usher(&["review", "--yes"]).ok(),
        "  command: ",
        r#"- env: {"V":"1"}"#,
        r#"+ env: {"V":"3"}"#
    );

    assert_has!(sandbox.usher(&["team", "exclude", "wika", "--yes"]).failed(), "no server named");
    sandbox.usher(&["team", "exclude", "WIKI", "--yes"]).ok();
    assert_has!(sandbox.usher(&["team"]).ok(), "excluded: wiki");
    assert!(!sandbox.serve().capabilities_text().contains("wiki"));
    sandbox.usher(&["team", "include", "wiki", "--yes"]).ok();
    assert_eq!(sandbox.serve().text("wiki", "echo", json!({"text": "back"})), "back");
}
