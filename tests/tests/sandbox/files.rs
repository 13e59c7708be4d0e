use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use usher_tests::mocks::with;
use usher_tests::{Era, WithHub, assert_has, eventually, text_of};

use crate::probe::{KERNELS, Probe, confined, entry, on};

#[test]
fn it_reaches_only_the_listed_files_by_any_way() {
    for kernel in KERNELS {
        let sandbox = on(kernel);
        let [own, shown, hidden] =
            ["work/a", "docs/a", "home/private/a"].map(|path| sandbox.write(path, "text"));
        let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
        let (before, at) = (mode(&hidden), |name: &str| sandbox.path("work").join(name));
        let mut host =
            confined(&sandbox, json!({"read": [sandbox.path("docs")], "write": [sandbox.path("work")]}));

        assert_eq!([host.does("read", json!([own])), host.does("read", json!([shown]))], ["text"; 2]);
        host.does("shell", json!([r#"mkdir "$1/in" && echo x > "$1/in/b""#, at("")]));
        host.does("rename", json!([at("in/b"), at("b")]));
        host.does("write", json!([own]));
        host.does("chmod", json!([own]));
        assert_eq!((sandbox.read(&own).as_str(), mode(&own)), ("changed", 0o707));

        host.does("symlink", json!([hidden, at("to-hidden")]));
        for path in [&hidden, &at("to-hidden"), &at("../home/private/a"), &sandbox.catalog()] {
            host.cannot("read", json!([path]));
            host.cannot("shell", json!([r#"sh -c 'cat "$0"' "$1""#, path]));
        }
        host.cannot("list", json!([sandbox.home()]));
        host.cannot("write", json!([sandbox.path("docs/new")]));
        for path in [&shown, &hidden, &at("to-hidden")] {
            for tool in ["write", "truncate", "chmod", "fchmod"] {
                host.cannot(tool, json!([path]));
            }
            for mode in [0, 3] {
                host.cannot("open_emptying", json!([path, mode]));
            }
        }
        for path in [&shown, &hidden] {
            host.cannot("remove", json!([path]));
            host.cannot("rename", json!([path, at("taken")]));
            host.cannot("link", json!([path, at("taken")]));
            if cfg!(target_os = "linux") {
                host.cannot("setxattr", json!([path]));
            }
            assert_eq!((sandbox.read(path).as_str(), mode(path)), ("text", before), "{kernel}");
        }
    }
}

#[test]
fn a_listed_home_is_without_its_keys_and_ushers_folder() {
    let mut sandbox = on(KERNELS[0]);
    sandbox.set_env("USHER_HOME", sandbox.path("home/.usher"));
    let [notes, key, sign_in] =
        ["home/notes/a", "home/.ssh/id", "home/.aws/credentials"].map(|path| sandbox.write(path, "text"));
    let set = |policy| {
        sandbox.write(
            "home/.usher/orchestrator.config.json",
            json!({"capabilities": [entry(&sandbox, policy)]}).to_string(),
        )
    };
    let catalog = set(json!({"write": ["~"]}));
    let mut host = sandbox.serve();
    assert_eq!([host.does("read", json!([notes])), host.does("read", json!(["~/notes/a"]))], ["text"; 2]);
    for path in [&key, &catalog] {
        assert!(!host.cannot("read", json!([path])).contains("usher confine"));
        host.cannot("write", json!([path.with_file_name("new")]));
    }
    assert_has!(host.cannot("read", json!([sign_in])), "usher confine probe --read");
    host.cannot("rename", json!([sandbox.path("home/.usher"), sandbox.path("home/open")]));

    set(json!({"read": ["~/.usher/secrets.json"]}));
    assert_has!(
        sandbox.usher(&["call", "probe", "pid"]).failed(),
        "no confined server may reach Usher's folder"
    );
}

#[test]
fn its_home_is_its_own_through_a_rename_and_it_inherits_no_credential() {
    let mut sandbox = on("99");
    for name in ["AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "ODDLY_NAMED"] {
        sandbox.set_env(name, "inherited-value");
    }
    sandbox.set_env("HTTPS_PROXY", "http://me:inherited-value@proxy.test");
    let probe = with(entry(&sandbox, json!({})), json!({"env": {"GIVEN": "yes"}}));
    sandbox.set_servers([probe.clone(), with(probe, json!({"name": "other", "env": {}}))]);
    let mut host = sandbox.serve();
    let text = host.does("env", json!([]));
    let env: Value = text.parse().unwrap();
    assert!(
        !text.contains("inherited-value")
            && env["DBUS_SESSION_BUS_ADDRESS"].is_null()
            && env["GIVEN"] == "yes",
        "{text}"
    );
    let [kept, passing] = ["HOME", "TMPDIR"].map(|name| format!("{}/a", env[name].as_str().unwrap()));
    for path in [&kept, &passing] {
        host.does("write", json!([path]));
        assert_has!(host.refusal("other", "read", json!({"with": [path]})), "Errno");
    }
    host.close();
    eventually("its temporary folder is gone", || sandbox.read(&passing).is_empty());
    sandbox.usher(&["rename", "probe", "renamed", "--yes"]).ok();
    assert_eq!(sandbox.serve().text("renamed", "read", json!({"with": ["~/a"]})), "changed");
}

#[test]
fn it_holds_for_a_named_a_shared_and_an_indexed_server() {
    let sandbox = WithHub(on("99"));
    let hidden = sandbox.write("home/private/a", "text");
    let probe = with(entry(&sandbox, json!({})), json!({"sharing": "machine", "env": {"GIVEN": "yes"}}));
    sandbox.set_servers([probe.clone()]);
    let (mut routed, mut named) = (sandbox.serve(), sandbox.serve_as(Era::Legacy, &["--server", "probe"]));
    assert_eq!(routed.does("pid", json!([])), text_of(&named.call("pid", json!({"with": []}))));
    assert_has!(routed.does("env", json!([])), r#""GIVEN": "yes""#);
    let note = format!("Usher's sandbox did not let this server read {}.", hidden.display());
    assert_has!(routed.cannot("read", json!([hidden])), note);
    assert_has!(text_of(&named.call("read", json!({"with": [hidden]}))), note, "usher confine probe --read");

    sandbox.set_servers([with(probe, json!({"env": {"NEEDS": hidden}}))]);
    assert_has!(sandbox.usher(&["index"]).failed(), note);
}

#[test]
fn a_launch_gets_no_file_by_passing_it_off_as_its_certificates_or_its_runtime() {
    let sandbox = on("99");
    let certificate = "-----BEGIN CERTIFICATE-----";
    let [trusted, ushers] = ["home/company.pem", "usher/a.pem"].map(|path| sandbox.write(path, certificate));
    let [diary, letter] = ["home/diary", "home/letters/a"].map(|path| sandbox.write(path, "text"));
    let wrapper = sandbox.write("project/bin/start", "#!/bin/sh\nexec /usr/bin/python3 \"$@\"\n");
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(sandbox.path("home/letters"), sandbox.path("project/lib")).unwrap();
    let env = json!({
        "NODE_EXTRA_CA_CERTS": trusted,
        "AWS_CA_BUNDLE": ushers,
        "CURL_CA_BUNDLE": diary,
        "SSL_CERT_DIR": sandbox.home(),
    });
    let probe = entry(&sandbox, json!({"read": [sandbox.project(), sandbox.path("code")]}));
    sandbox.set_servers([with(probe, json!({"command": wrapper, "env": env}))]);
    let mut host = sandbox.serve();
    assert_eq!(host.does("read", json!([trusted])), certificate);
    for path in [ushers, diary, letter] {
        host.cannot("read", json!([path]));
    }
}

#[test]
fn it_cannot_change_the_catalog_that_confines_it_or_that_ones_lock() {
    let sandbox = on("99");
    let probe = entry(&sandbox, json!({"write": [sandbox.project()]}));
    let catalog = sandbox.write("project/own.json", json!({"capabilities": [probe]}).to_string());
    let [lock, notes] =
        ["project/own.lock.json", "project/notes"].map(|path| sandbox.write(path, r#"{"version": 1}"#));
    let mut host = sandbox.serve_as(Era::Legacy, &["--config", "own.json"]);
    host.does("write", json!([notes]));
    for path in [catalog, lock] {
        host.cannot("write", json!([path]));
    }
}
