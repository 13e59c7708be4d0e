use serde_json::json;
use usher_tests::{Run, Sandbox, assert_has, eventually};

use crate::site::Site;
use crate::{get, listed, set_catalog, skill_text, until_listed, write_skill};

fn git(sandbox: &Sandbox, args: &[&str]) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    Run::of(sandbox.command("git").current_dir(sandbox.path("repo")).args(identity).args(args)).ok()
}

fn commit(sandbox: &Sandbox, description: &str) {
    write_skill(sandbox, "repo/skills", "deploy", description);
    for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", description]] {
        git(sandbox, args);
    }
}

#[test]
fn a_git_source_follows_its_repository_and_outlives_it() {
    let sandbox = Sandbox::new();
    // Neither may change the bytes that are served.
    sandbox.write("home/.gitconfig", "[core]\nautocrlf = true\n");
    sandbox.write("repo/.gitattributes", "*.md text eol=crlf\n");
    commit(&sandbox, "First.");
    set_catalog(
        &sandbox,
        json!({"skills": {"sources": [{"id": "team", "type": "git", "url": sandbox.path("repo"), "pollSeconds": 1}]}}),
    );
    let mut host = sandbox.serve();
    until_listed(&mut host, "deploy: First.");
    assert_eq!(get(&mut host, "deploy", Some("SKILL.md")).unwrap(), skill_text("deploy", "First."));
    commit(&sandbox, "Second.");
    until_listed(&mut host, "deploy: Second.");
    std::fs::rename(sandbox.path("repo"), sandbox.path("away")).unwrap();
    until_listed(&mut host, "Its last copy is served.");
    host.close();
    let mut host = sandbox.serve();
    assert_has!(listed(&mut host), "deploy: Second.");
    std::fs::rename(sandbox.path("away"), sandbox.path("repo")).unwrap();
    commit(&sandbox, "Third.");
    until_listed(&mut host, "deploy: Third.");
}

#[test]
fn a_ref_is_a_tag_or_a_commit_and_never_an_option() {
    let sandbox = Sandbox::new();
    commit(&sandbox, "First.");
    git(&sandbox, &["tag", "-am", "one", "v1"]);
    let first = git(&sandbox, &["rev-parse", "HEAD"]);
    commit(&sandbox, "Second.");
    let check = |reference: &str| {
        set_catalog(&sandbox, json!({"skills": {"sources": [{"url": "../repo", "ref": reference}]}}));
        sandbox.usher(&["skills", "check", "--json"]).stdout
    };
    assert_has!(check("v1"), "First.");
    assert_has!(check(first.trim()), "First.");
    assert_has!(check("nope"), "could not be fetched", "nope");
    assert_has!(check("--upload-pack=true"), "is not a branch");
}

#[test]
fn a_git_token_is_sent_as_a_header_and_stored_nowhere() {
    let (mut sandbox, site) = (Sandbox::new(), Site::start());
    site.state().authorization = Some("another");
    sandbox.set_env("SKILLS_GIT", "tok-123456789");
    let url = site.url("/skills.git");
    assert_has!(
        sandbox.usher(&["skills", "add", &url, "--token", "tok-123456789", "--yes"]).failed(),
        "stay out of the catalog"
    );
    assert_has!(
        sandbox.usher(&["skills", "add", &url, "--token", "${SKILLS_GIT}", "--yes"]).failed(),
        "could not be fetched"
    );
    let sent: Vec<_> = site.state().log.iter().filter_map(|(header, _)| header.clone()).collect();
    assert_eq!(sent, ["Bearer tok-123456789", "Basic eC1hY2Nlc3MtdG9rZW46dG9rLTEyMzQ1Njc4OQ=="]);
    assert!(sandbox.files_holding("tok-123456789").is_empty());
}

#[test]
fn an_http_source_is_polled_cheaply_and_outlives_its_site() {
    let (sandbox, site, elsewhere) = (Sandbox::new(), Site::start(), Site::start());
    site.state().authorization = Some("Bearer for-this-site");
    site.put("/s/a/SKILL.md", skill_text("a", "First."));
    site.put("/s/a/docs/more.md", "More.");
    let digest = "sha256:d20c41b309a2167dc6ed99cd1bc295188835e84d083ea8c9e18a85dd26ffdb45";
    let index = site.put(
        "/s/index.json",
        json!({"skills": [
            {"name": "a", "type": "skill-md", "url": "a/SKILL.md", "files": ["docs/more.md"]},
            {"name": "b", "url": elsewhere.put("/b.md", skill_text("b", "Second.")), "digest": digest},
            {"name": "forged", "url": elsewhere.put("/c.md", skill_text("forged", "No.")), "digest": digest},
            {"name": "climber", "url": "a/SKILL.md", "files": ["../../x"]},
        ]}),
    );
    sandbox.usher_with_input(&["secret", "set", "cdn"], "Bearer for-this-site").ok();
    let source = json!({"id": "cdn", "type": "http", "indexUrl": index, "authorization": "${secret:cdn}", "pollSeconds": 1});
    set_catalog(&sandbox, json!({"skills": {"sources": [source]}}));
    let mut host = sandbox.serve();
    until_listed(&mut host, "a: First.\nb: Second.\n");
    assert_has!(
        listed(&mut host),
        "\"forged\": a file does not match its digest",
        "\"climber\": it lists a file outside"
    );
    assert_eq!(get(&mut host, "a", Some("docs/more.md")).unwrap(), "More.");
    assert!(elsewhere.state().log.iter().all(|(header, _)| header.is_none()));
    eventually("a poll is conditional", || site.has_answered(304));
    site.put("/s/a/SKILL.md", skill_text("a", "Edited."));
    until_listed(&mut host, "a: Edited.");
    site.state().is_down = true;
    until_listed(&mut host, "cannot be reached");
    assert_eq!(get(&mut sandbox.serve(), "a", Some("docs/more.md")).unwrap(), "More.");
}

#[test]
fn a_silent_source_holds_up_neither_the_session_nor_other_skills() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    site.state().is_silent = true;
    write_skill(&sandbox, "usher/skills", "pdf", "Forms.");
    let sources =
        json!([{"indexUrl": site.url("/index.json")}, {"url": site.url("/r.git")}, {"path": "skills"}]);
    set_catalog(&sandbox, json!({"skills": {"sources": sources}}));
    let mut host = sandbox.serve();
    assert_eq!(get(&mut host, "pdf", None).unwrap(), "Steps of pdf.");
    assert_eq!(host.close(), Some(0));
}

#[test]
fn a_copy_that_a_crash_cut_short_is_fetched_again() {
    let (sandbox, site) = (Sandbox::new(), Site::start());
    commit(&sandbox, "From git.");
    site.put("/a/SKILL.md", skill_text("a", "From a site."));
    let index = site.put("/index.json", json!({"skills": [{"name": "a"}]}));
    set_catalog(
        &sandbox,
        json!({"skills": {"sources": [{"id": "git", "url": "../repo"}, {"indexUrl": index}]}}),
    );
    let skills = || sandbox.usher(&["skills", "check", "--json"]).json()["skills"].take();
    let before = skills();
    for skill in [&before[0], &before[1]] {
        sandbox.write(format!("{}/SKILL.md", skill["folder"].as_str().unwrap()), "");
    }
    assert_eq!(skills(), before);
}
