//! Things break, and Activity leads to the fix.

use serde_json::json;
use usher_tests::desktop::{Desktop, Window};
use usher_tests::mocks::with;
use usher_tests::{Sandbox, eventually, is_error, mock};

use crate::{click_through, cursor, has_token, settled};

#[test]
fn a_lost_secret_and_a_pause_in_one_project_are_mended_from_the_log() {
    let (sandbox, _desktop) = settled();
    let (window, mut host) = (Window::launch(&sandbox), cursor(&sandbox));
    click_through(&window, &["Secrets", "Delete notes-token", "Delete"]);
    window.shows("Not set");
    host.refusal("notes", "echo", json!({}));
    click_through(&window, &["Activity", "Failed: notes/echo", "Set notes-token"]);
    window.type_into("Value", "the-next-token\n");
    window.shows("The secret is set now.");
    eventually("the open session has it", || has_token(&mut host, "the-next-token"));

    click_through(&window, &["Servers", "notes", "Pause in…"]);
    // The root that the scripted host gives.
    window.choose("Project", "/workspace");
    window.click("Pause");
    eventually("it is paused there", || is_error(&host.route("notes", "count", json!({}))));
    sandbox.usher(&["call", "notes", "echo", "--host", "cursor"]).ok();
    window.click("Servers");
    window.shows("Paused in project workspace");
    click_through(&window, &["Activity", "Refused: notes/count", "Resume"]);
    window.shows("It has been resumed.");
    eventually("calls pass again", || !is_error(&host.route("notes", "count", json!({}))));
}

#[test]
fn a_failure_opens_to_its_cause_and_a_fix_that_is_made_is_not_offered_again() {
    let mut sandbox = Sandbox::with([
        with(mock("notes", &[]), json!({"callTimeoutSeconds": 0.5})),
        with(mock("mail", &[]), json!({"env": {"SITE": "${ONLY_IN_THE_HOST}"}})),
        json!({"name": "absent", "command": "no-such-program"}),
    ]);
    let _desktop = Desktop::start(&mut sandbox);
    let (window, mut host) = (Window::launch(&sandbox), sandbox.serve());
    host.route("notes", "stall", json!({}));
    host.route("nodes", "echo", json!({}));
    drop(host);

    click_through(&window, &["Activity", "Refused: nodes/echo"]);
    window.shows("Did the agent mean notes?");
    window.click("Failed: notes/stall");
    window.shows("gave no answer or progress for 0.5 s");
    window.click("Allow 1 s");
    window.shows("It has 1 s now.");
    assert_eq!(sandbox.usher(&["list", "--json"]).json()[0]["callTimeoutSeconds"], 1);

    click_through(&window, &["Servers", "mail", "Test"]);
    window.shows("was not tested, since the app lacks its host's variables");
    window.click("Overview");
    window.shows("Needing attention: absent.");
}
