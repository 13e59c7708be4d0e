//! When servers start and stop, and what the agent hears when they fail.

use serde_json::json;
use usher_tests::mocks::{listing, pid_of, tool, whoami, with};
use usher_tests::processes::{descendants, is_alive};
use usher_tests::{Era, Host, Run, Sandbox, assert_has, binary, eventually, mock};

#[test]
fn an_indexed_server_sleeps_until_it_is_called() {
    let sandbox = Sandbox::with([mock("used", &[]), mock("unused", &[])]);
    sandbox.usher(&["index"]).ok();
    let mut host = sandbox.serve();
    host.tools();
    host.capabilities_text();
    assert_has!(host.discover(json!({"query": "draw an image"})), "used/picture", "unused (");
    assert!(descendants(host.pid()).is_empty());
    host.text("used", "echo", json!({}));
    assert_eq!([sandbox.events("used", "start").len(), sandbox.events("unused", "start").len()], [2, 1]);
}

#[test]
fn sessions_that_start_together_index_a_server_once_and_stop_it() {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    let mut hosts: Vec<_> = (0..4).map(|_| sandbox.serve()).collect();
    for host in &mut hosts {
        eventually("it is indexed", || {
            host.discover(json!({"query": "draw an image"})).contains("mock/picture")
        });
        eventually("it is stopped", || descendants(host.pid()).is_empty());
    }
    assert_eq!(sandbox.events("mock", "start").len(), 1);
}

#[test]
fn a_server_that_is_still_starting_is_reported_and_delays_no_other() {
    let sandbox = Sandbox::new();
    let gate = sandbox.path("go");
    sandbox.set_servers([mock("slow", &["--wait-for", gate.to_str().unwrap()]), mock("quick", &[])]);
    let mut host = sandbox.serve();
    host.text("quick", "echo", json!({}));
    assert_has!(host.capabilities_text(), "slow\n  Not ready: it is not indexed yet");
    assert_has!(host.discover(json!({"query": "image"})), "quick/picture", "not searched", "slow");
    sandbox.write("go", "");
    assert_has!(host.discover(json!({"capability": "slow"})), "slow/picture");
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    sandbox.usher(&["index"]).ok();
    let file = std::fs::read_dir(sandbox.usher_home().join("cache/manifests"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let whole = sandbox.read(&file);
    for damaged in [&whole[..whole.len() / 2], "junk"] {
        sandbox.write(&file, damaged);
        let mut host = sandbox.serve();
        eventually("it is found", || {
            host.discover(json!({"query": "draw an image"})).contains("mock/picture")
        });
        eventually("it is saved", || sandbox.read(&file) == whole);
    }
}

#[test]
fn each_session_has_its_own_process() {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    let (mut first, mut second) = (sandbox.serve(), sandbox.serve());
    let count = |host: &mut Host| host.text("mock", "count", json!({}));
    assert_eq!([count(&mut first), count(&mut first), count(&mut second)], ["1", "2", "1"]);
}

#[test]
fn a_server_gets_the_hosts_environment_and_folder_and_its_own_entries() {
    let own = with(
        mock("own", &["${GIVEN}", "a b&c%d\"e"]),
        json!({"env": {"MINE": "${UNSET:-default}"}, "workingDirectory": "${CONFIG_DIR}"}),
    );
    let mut sandbox = Sandbox::with([own, mock("plain", &[])]);
    sandbox.set_env("GIVEN", "by the host");
    let mut host = sandbox.serve();
    let (own, plain) = (whoami(&mut host, "own"), whoami(&mut host, "plain"));
    assert_eq!(own["args"], json!(["by the host", "a b&c%d\"e"]));
    assert_eq!([&own["cwd"], &plain["cwd"]], [&json!(sandbox.usher_home()), &json!(sandbox.project())]);
    assert_eq!([&own["env"]["MINE"], &plain["env"]["MINE"]], [&json!("default"), &json!(null)]);
    assert_eq!(plain["env"]["GIVEN"], "by the host");
}

#[test]
fn a_crash_is_explained_the_call_is_not_repeated_and_the_next_works() {
    let sandbox = Sandbox::with([mock("mock", &[])]);
    let mut host = sandbox.serve();
    host.refusal("mock", "fail", json!({"text": "earlier trouble", "n": 1}));
    let said = host.refusal("mock", "crash", json!({"text": "out of cheese"}));
    assert_has!(said, "out of cheese", ": 3)", "outcome is unknown");
    assert!(!said.contains("earlier trouble"), "{said}");
    assert_ne!(sandbox.events("mock", "crash"), [pid_of(&mut host, "mock")]);
    assert_eq!(sandbox.events("mock", "crash").len(), 1);
}

#[test]
fn a_server_that_keeps_failing_is_backed_off() {
    let sandbox = Sandbox::with([mock("mock", &["--die", "no licence key"])]);
    let mut host = sandbox.serve();
    let mut said = String::new();
    eventually("it backs off", || {
        said = host.refusal("mock", "echo", json!({}));
        assert_has!(said, "no licence key", ": 7)");
        said.contains("can be tried again in")
    });
    assert!(!said.contains("outcome is unknown"), "{said}");
    assert_has!(host.capabilities_text(), "no licence key");
}

#[test]
fn a_failed_index_is_not_repeated_by_each_new_session() {
    let sandbox = Sandbox::with([mock("mock", &["--die", "no licence key"])]);
    assert_has!(sandbox.usher(&["index"]).failed(), "no licence key");
    assert_has!(sandbox.serve().capabilities_text(), "no licence key");
    assert_eq!(sandbox.events("mock", "start").len(), 1);
}

#[test]
fn each_way_of_not_starting_names_its_cause_and_the_fix() {
    let sandbox = Sandbox::with([
        json!({"name": "absent", "command": "no-such-program"}),
        json!({"name": "joined", "command": "npx -y thing"}),
        with(mock("homeless", &[]), json!({"workingDirectory": "nowhere"})),
        with(mock("unset", &[]), json!({"env": {"TOKEN": "${NEVER_SET}"}})),
        with(mock("hung", &["--hang"]), json!({"connectTimeoutSeconds": 0.2})),
    ]);
    let mut host = sandbox.serve();
    for (server, cause, fix) in [
        ("absent", "\"no-such-program\" was not found in ", "Install it"),
        ("joined", "was not found", "go in `args`"),
        ("homeless", "nowhere does not exist", "workingDirectory"),
        ("unset", "NEVER_SET is not set", "${NEVER_SET:-value}"),
        ("hung", "did not start within 0.2 s", "connectTimeoutSeconds"),
    ] {
        assert_has!(host.refusal(server, "echo", json!({})), server, cause, fix);
    }
    assert!(sandbox.events("unset", "start").is_empty());
}

#[test]
fn a_credential_that_a_server_repeats_stays_out_of_errors_and_the_log() {
    let sandbox = Sandbox::with([with(mock("mock", &[]), json!({"env": {"API_TOKEN": "tok-31415926"}}))]);
    let mut host = sandbox.serve();
    for tool in ["fail", "reject", "crash"] {
        let said = host.refusal("mock", tool, json!({"text": "bad key tok-31415926", "n": 1}));
        assert!(said.contains("bad key") && !said.contains("31415926"), "{said}");
    }
    host.close();
    let log = sandbox.read("usher/logs/usher.log");
    assert!(log.contains("bad key") && !log.contains("31415926"), "{log}");
}

fn leaves_no_process(stop: impl Fn(&mut Host)) {
    let sandbox = Sandbox::with([mock("mock", &["--stubborn"])]);
    let mut host = sandbox.serve();
    host.text("mock", "echo", json!({}));
    let family = descendants(host.pid());
    assert!(family.len() >= 2, "the server and its child should be running");
    stop(&mut host);
    eventually("they are gone", || !family.iter().copied().any(is_alive));
}

#[test]
fn closing_stdin_ends_the_whole_tree() {
    leaves_no_process(Host::close_input);
}

#[test]
fn killing_the_relay_ends_the_whole_tree() {
    leaves_no_process(Host::kill);
}

#[test]
fn a_crashed_servers_children_go_with_it() {
    leaves_no_process(|host| drop(host.refusal("mock", "crash", json!({}))));
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::PermissionsExt;

    use usher_tests::processes::{Signal, signal};

    use super::*;

    #[test]
    fn signalling_the_relay_and_all_below_it_ends_the_whole_tree() {
        leaves_no_process(|host| {
            for pid in descendants(host.pid()).into_iter().chain([host.pid()]) {
                signal(pid, Signal::Term);
            }
        });
    }

    fn script(sandbox: &Sandbox, path: &str, body: &str) -> std::path::PathBuf {
        let path = sandbox.write(path, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// A host started from the Dock, whose `runner` needs an `engine` beside it, as `npx` needs `node`.
    fn from_the_dock(folder: &str, profile: &str) -> Sandbox {
        let mut sandbox = Sandbox::with([json!({"name": "mock", "command": "runner"})]);
        script(&sandbox, &format!("home/{folder}/runner"), "exec engine");
        script(
            &sandbox,
            &format!("home/{folder}/engine"),
            &format!("exec '{}'", usher_tests::binary("mock-server").display()),
        );
        sandbox
            .set_env("SHELL", script(&sandbox, "shell", &format!("{profile}\nshift 2; exec /bin/sh \"$@\"")));
        sandbox.set_env("PATH", "/usr/bin:/bin");
        sandbox
    }

    #[test]
    fn a_short_path_is_extended_from_the_login_shell() {
        let sandbox = from_the_dock(
            "tools",
            r#"echo 'Welcome'; echo PATH=/wrong; printf 'no line end'; PATH="$HOME/tools:$PATH""#,
        );
        assert_eq!(sandbox.serve().text("mock", "echo", json!({"text": "found"})), "found");
    }

    #[test]
    fn a_login_shell_that_hangs_is_given_up_on() {
        let sandbox = from_the_dock(".nvm/versions/node/v22.10.0/bin", "sleep 600");
        script(&sandbox, "home/.nvm/versions/node/v22.9.0/bin/runner", "exit 1");
        let mut host = sandbox.serve();
        assert_eq!(host.text("mock", "echo", json!({"text": "found"})), "found");
    }
}

#[test]
fn a_password_that_is_also_a_word_leaves_names_callable() {
    let sandbox = Sandbox::new();
    let tools = json!([tool("postgres_query", "Queries db://app:postgres@host with key k3y-0123456789.")]);
    let env = json!({"PASSWORD": "${secret:password}", "API_KEY": "k3y-0123456789"});
    sandbox.set_servers([with(listing(&sandbox, "db", tools), json!({"env": env}))]);
    let value = std::fs::File::open(sandbox.write("value", "postgres")).unwrap();
    Run::of(sandbox.command(binary("usher")).args(["secret", "set", "password"]).stdin(value)).ok();
    let mut host = sandbox.serve();
    assert_eq!(host.text("db", "postgres_query", json!({})), "called postgres_query");
    let described = host.discover(json!({"capability": "db"}));
    assert!(
        described.contains("Queries") && !described.contains(":postgres@") && !described.contains("k3y"),
        "{described}"
    );
}

#[test]
fn a_server_launched_by_a_relative_path_is_indexed_in_each_project() {
    let sandbox = Sandbox::with([mock("own", &["--manifest", "tools.json"])]);
    sandbox.usher(&["index"]).failed();
    for name in ["first", "second"] {
        sandbox.write(format!("{name}/tools.json"), json!({"tools": [tool(name, "")]}).to_string());
        let mut command = sandbox.command(binary("usher"));
        let mut host = Host::spawn(
            command.args(["serve", "--mode", "direct"]).current_dir(sandbox.path(name)),
            Era::Legacy,
        );
        host.open();
        assert_eq!(host.tool_names(), [format!("own_{name}")]);
    }
}

#[test]
fn five_sessions_with_ten_servers_start_only_the_one_that_is_used() {
    let names: Vec<_> = (0..10).map(|number| format!("s{number}")).collect();
    let sandbox = Sandbox::with(names.iter().map(|name| mock(name, &[])));
    sandbox.usher(&["index"]).ok();
    let mut hosts = [(); 5].map(|()| sandbox.serve());
    for host in &mut hosts {
        host.tools();
        host.discover(json!({"query": "repeat the text"}));
    }
    hosts[0].text("s3", "echo", json!({}));
    for name in &names {
        assert_eq!(sandbox.events(name, "start").len(), if name == "s3" { 2 } else { 1 }, "{name}");
    }
    assert!(hosts[1..].iter().all(|host| descendants(host.pid()).is_empty()));
}

#[test]
fn a_server_gets_the_hosts_tokens_and_certificates_and_no_other_servers_secret() {
    let mut sandbox =
        Sandbox::with([with(mock("own", &[]), json!({"env": {"KEY": "${secret:key}"}})), mock("other", &[])]);
    sandbox.usher_with_input(&["secret", "set", "key"], "hunter2").ok();
    sandbox.set_env("UNRELATED_TOKEN", "from-the-host");
    sandbox.set_env("NODE_EXTRA_CA_CERTS", "company.pem");
    let mut host = sandbox.serve();
    assert_eq!(whoami(&mut host, "own")["env"]["KEY"], "hunter2");
    let env = whoami(&mut host, "other")["env"].take();
    assert_eq!([&env["UNRELATED_TOKEN"], &env["NODE_EXTRA_CA_CERTS"]], ["from-the-host", "company.pem"]);
    assert!(!env.to_string().contains("hunter2"));
}
