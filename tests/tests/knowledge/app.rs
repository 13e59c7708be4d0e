//! The Skills, Worlds and Teams views of the real app.

use serde_json::json;
use usher_tests::desktop::{Desktop, Window};
use usher_tests::{Sandbox, assert_has, eventually, is_error, mock};

use crate::site::Site;
use crate::{get, skill_text, until_listed, write_skill};

#[test]
fn skills_worlds_and_a_team_are_set_up_in_the_window() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let (window, mut host) = (Window::launch(&sandbox), sandbox.serve());

    write_skill(&sandbox, "home/skills", "pdf", "Fill in <b>forms</b>.");
    sandbox.write("home/skills/broken/SKILL.md", "No frontmatter");
    window.click("Skills");
    window.click("Add source");
    window.type_into("Path", "~/skills\n");
    window.shows("Fill in <b>forms</b>.");
    window.shows("does not open with frontmatter");
    window.click("New skill");
    window.type_into("Instructions", "List the changes.");
    window.type_into("Name", "notes");
    window.type_into("Description", "Use when: shipping\n");
    until_listed(&mut host, "notes: Use when: shipping");
    window.click("Serve notes");
    eventually("it is off", || get(&mut host, "notes", None).is_err());
    window.click("pdf");
    window.shows("Steps of pdf.");
    write_skill(&sandbox, "home/skills", "pdf", "Edited meanwhile.");
    window.click("Pin");
    window.shows("has changed since it was shown");
    window.shows("description: Edited meanwhile.");
    assert!(!sandbox.read(sandbox.catalog()).contains("sha256"));
    window.click("Pin");
    window.shows("Unpin");
    window.click("Done");
    assert_has!(sandbox.read(sandbox.catalog()), "sha256");

    sandbox.write("home/u/worlds/shop/TASKS.md", "## doing\n- [ ] Ship the cart\n## done\n- [x] Old\n");
    window.click("Worlds");
    window.click("Set root");
    window.type_into("Path", "~/u\n");
    window.shows("Ship the cart");

    let site = Site::start();
    let publish = |version: &str| {
        let mut server = mock("tracker", &[]);
        server["env"] = json!({"SITE": "${SITE}", "A": "${secret:token}", "V": version});
        site.put("/team.json", format!("{:#}", json!({"capabilities": [server]})))
    };
    window.click("Servers");
    window.click("Teams");
    window.click("Join a team");
    window.type_into("Address", &format!("{}\n", publish("first")));
    window.click("Accept and join");
    window.click("Set SITE");
    window.type_into("Value", "acme\n");
    window.click("Set token");
    window.type_into("Value", "team-value\n");
    let mut runs_with = |version: &str| {
        eventually(&format!("the {version} version runs"), || {
            let response = host.route("tracker", "whoami", json!({}));
            !is_error(&response)
                && ["acme", "team-value", version].iter().all(|part| {
                    usher_tests::mocks::undisguised(usher_tests::text_of(&response)).contains(part)
                })
        });
    };
    runs_with("first");
    assert!(!window.text().contains("team-value"));
    publish("second");
    window.click("Check now");
    window.shows("“tracker” has changed");
    window.click("Servers");
    window.click("Review “tracker”");
    assert_has!(window.text(), r#""V":"first""#, r#""V":"second""#);
    window.click("Accept tracker");
    runs_with("second");
    window.click("Use tracker");
    window.shows("Left out");
    assert_has!(sandbox.read(sandbox.catalog()), r#""exclude": ["tracker"]"#);
    window.click("Use tracker");
    runs_with("second");
    window.click("Use version 1");
    window.click("Use this version");
    runs_with("first");
    window.click("Leave");
    window.click("Leave team");
    window.shows("No team yet");
}

#[test]
fn a_source_that_is_refused_or_cancelled_leaves_nothing_behind() {
    let (mut sandbox, site) = (Sandbox::new(), Site::start());
    site.put("/a/SKILL.md", skill_text("a", "From a site."));
    let index = site.put("/acme/index.json", json!({"skills": [{"name": "a", "url": "/a/SKILL.md"}]}));
    site.state().authorization = Some("Bearer right");
    let _desktop = Desktop::start(&mut sandbox);
    let window = Window::launch(&sandbox);
    let add = |authorization: &str| {
        window.click("Add source");
        window.click("Web index");
        window.type_into("Address", &index);
        window.type_into("Authorization header", &format!("{authorization}\n"));
    };
    window.click("Skills");
    add("Bearer wrong");
    window.shows("was not added");
    window.click("Cancel");
    site.state().is_silent = true;
    add("Bearer right");
    window.shows("Fetching…");
    window.click("Cancel");
    assert!(!sandbox.catalog().exists());
    assert_eq!(sandbox.usher(&["secret", "list", "--json"]).json(), json!([]));

    // The cancelled fetch would still hold the source's lock, had it not ended.
    site.state().is_silent = false;
    add("Bearer right");
    window.shows("From a site.");
    assert_eq!(sandbox.read(sandbox.catalog()).matches("indexUrl").count(), 1);
}
