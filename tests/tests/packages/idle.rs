use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::processes::is_alive;
use usher_tests::{Host, Sandbox, assert_has, eventually, mock, text_of};

#[test]
fn a_sessions_server_stops_when_idle_only_if_its_entry_says_so() {
    let sandbox =
        Sandbox::with([with(mock("brief", &[]), json!({"idleTimeoutSeconds": 0.3})), mock("lasting", &[])]);
    sandbox.usher(&["index"]).ok();
    let mut host = sandbox.serve();
    host.text("lasting", "echo", json!({}));
    for round in 0..3 {
        // A call that outlasts the timeout is a use.
        let done = sandbox.path(format!("done-{round}"));
        let call = host.send("tools/call", Host::routed("brief", "wait", json!({"text": done})));
        std::thread::sleep(std::time::Duration::from_millis(500));
        sandbox.write(done, "");
        assert_has!(text_of(&host.wait(call)), "waited");
        let pid = sandbox.events("brief", "start").pop().unwrap();
        eventually("it stops", || !is_alive(pid));
    }
    assert_eq!(sandbox.events("brief", "start").len(), 4);
    assert!(is_alive(sandbox.events("lasting", "start").pop().unwrap()));
}
