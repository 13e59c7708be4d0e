//! Installs that race, are killed, run out of room, or outlive their Node or Python.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use usher_tests::registry::Release;
use usher_tests::{Host, Run, Sandbox, assert_has, binary, eventually, text_of, tools};

use crate::{attempts, for_each_launcher, forget_installs, locked, running, unlocked};

pub const ADD_ON: &str = r#"
int napi_create_string_utf8(void *env, const char *text, long length, void **result);
void *napi_register_module_v1(void *env, void *exports) {
    napi_create_string_utf8(env, "an add-on for " ABI, -1, &exports);
    return exports;
}"#;
pub const BUILD: &str = r#"require("child_process").execFileSync("cc",
    ["-shared", "-fPIC", `-DABI="${process.versions.modules}"`, "addon.c", "-o", "addon.node"])"#;

for_each_launcher! {
    after_a_kill_ten_relays_at_once_make_one_install,
    a_full_disk_leaves_no_install_and_the_next_start_makes_one,
}

fn after_a_kill_ten_relays_at_once_make_one_install(launcher: &str) {
    let (sandbox, registry) = locked(launcher);
    let call = || {
        let mut host = sandbox.serve();
        (host.send("tools/call", Host::routed("demo", "version", json!({}))), host)
    };
    let downloads = || registry.state().requests.iter().filter(|path| path.starts_with("/files")).count();
    forget_installs(&sandbox);
    registry.state().requests.clear();
    registry.state().is_stalled = true;
    let (_, mut killed) = call();
    eventually("it downloads", || downloads() > 0);
    killed.kill();
    registry.state().is_stalled = false;

    let calls: Vec<_> = (0..10).map(|_| call()).collect();
    for (id, mut host) in calls {
        assert_eq!(text_of(&host.wait(id)), "1.0.0 with 1.0.0");
    }
    assert_eq!(attempts(&sandbox).len(), 1);
}

fn a_full_disk_leaves_no_install_and_the_next_start_makes_one(launcher: &str) {
    let (sandbox, registry) = unlocked(launcher);
    registry
        .publish(Release { files: vec![("large", vec![b'x'; 2 << 20])], ..Release::new("part", "1.0.0") });
    sandbox.usher(&["lock"]).ok();
    let script = r#"cd "$USHER_HOME" && mount -t tmpfs -o size=1m disk packages && ! "$0" call demo version &&
        find packages -name installed.json && echo then && mount -o remount,size=9m packages && "$0" call demo version"#;
    let mut command = sandbox.command("unshare");
    let run = Run::of(command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(binary("usher")));
    assert_has!(format!("{}{}", run.stdout, run.stderr), "could not install", "space left on device");
    assert!(!run.stdout.contains("installed.json"));
    assert_has!(run.ok(), "then\n1.0.0 with 1.0.0");
}

fn put_first_on_path(sandbox: &mut Sandbox, name: &str, content: impl AsRef<[u8]>) {
    let file = sandbox.write(format!("bin/{name}"), content);
    fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
    sandbox.set_env("PATH", format!("{}:{}", sandbox.path("bin").display(), tools::path().display()));
}

#[test]
fn a_native_add_on_is_built_again_for_a_new_node() {
    let (mut sandbox, registry) = unlocked("npx");
    registry.publish(Release {
        manifest: json!({"main": "addon.node", "scripts": {"install": "node build.js"}, "hasInstallScript": true}),
        files: vec![("addon.c", ADD_ON.into()), ("build.js", BUILD.into())],
        ..Release::new("part", "1.0.0")
    });
    sandbox.usher(&["lock"]).ok();
    let before = running(&sandbox);
    assert_has!(before, "1.0.0 with an add-on for ");

    let node = Run::of(sandbox.command("node").args(["-p", "process.execPath"])).ok();
    let newer =
        sandbox.write("newer.js", "Object.defineProperty(process.versions, 'modules', {value: '999'})");
    put_first_on_path(
        &mut sandbox,
        "node",
        format!("#!/bin/sh\nexec {} -r {} \"$@\"", node.trim(), newer.display()),
    );
    assert_eq!(running(&sandbox), "1.0.0 with an add-on for 999");
    sandbox.set_env("PATH", tools::path());
    assert_eq!((running(&sandbox), attempts(&sandbox).len()), (before, 2));
}

#[test]
fn an_install_whose_python_was_replaced_is_made_again() {
    let (sandbox, _registry) = locked("uvx");
    let receipt = attempts(&sandbox).remove(0).join("installed.json");
    let mut installed: serde_json::Value = serde_json::from_str(&sandbox.read(&receipt)).unwrap();
    // The machine's own Python cannot be replaced, so the install is told that it had another.
    installed["python"]["program"] = json!(sandbox.write("python", "a newer one"));
    sandbox.write(receipt, installed.to_string());
    assert_eq!([running(&sandbox), running(&sandbox)], ["1.0.0 with 1.0.0"; 2]);
    assert_eq!(attempts(&sandbox).len(), 2);
}
