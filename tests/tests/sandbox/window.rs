use serde_json::json;
use usher_tests::desktop::{Desktop, Window};
use usher_tests::mocks::with;
use usher_tests::{Host, Sandbox, eventually, http, is_error, text_of};

use crate::probe::{Probe, entry};

#[test]
fn the_window_confines_asks_about_a_host_and_allows_a_refused_file() {
    let mut sandbox = Sandbox::new();
    let _desktop = Desktop::start(&mut sandbox);
    let [_, file] = ["home/notes/a", "home/<b>other</b>"].map(|path| sandbox.write(path, "text"));
    sandbox.set_servers([with(entry(&sandbox, json!(null)), json!({"env": {"NOTES": "~/notes"}}))]);
    let window = Window::launch(&sandbox);
    window.click("Servers");
    window.click("probe");
    window.shows("It can do all that you can");
    window.click("Confine");
    window.shows("It starts that way");
    window.click("Save");
    window.shows("Take off");

    let (mut host, site) = (sandbox.serve(), http::serve(|_, reply| reply.send(200, &[], "page")));
    let id = host.send("tools/call", Host::routed("probe", "get", json!({"with": [site]})));
    window.shows("Its sandbox does not list this host");
    window.click("Allow once");
    assert_eq!(text_of(&host.wait(id)), "page");

    host.cannot("read", json!([file]));
    window.click("Activity");
    window.click("Error: probe/read");
    window.shows("did not let this server read");
    assert!(!window.text().contains("Ask the user"));
    window.click(&format!("Allow it to read {}", file.display()));
    eventually("it reads the file", || !is_error(&host.route("probe", "read", json!({"with": [file]}))));
}
