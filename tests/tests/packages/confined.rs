//! The packages of servers that have a sandbox.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::registry::Release;
use usher_tests::{Era, assert_has};

use crate::installs::{ADD_ON, BUILD};
use crate::{demo, for_each_launcher, running, status, unlocked};

for_each_launcher! {
    a_confined_server_is_locked_as_its_launcher_had_it_and_runs_from_a_closed_folder,
    a_confined_servers_first_start_takes_no_young_dependency,
}

fn a_confined_server_is_locked_as_its_launcher_had_it_and_runs_from_a_closed_folder(launcher: &str) {
    let (sandbox, registry) = unlocked(launcher);
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
    registry.publish(Release { is_broken: true, ..Release::new("part", "2.0.0") });
    // Usher's folder is in the listed one, as it is in a home folder.
    sandbox.set_servers([with(demo(launcher), json!({"sandbox": {"write": [sandbox.path("")]}}))]);
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
    assert_eq!(status(&sandbox)["version"], "1.0.0");
}

fn a_confined_servers_first_start_takes_no_young_dependency(launcher: &str) {
    let (sandbox, registry) = unlocked(launcher);
    registry.publish(Release { hours_old: Some(1), ..Release::new("part", "1.1.0") });
    sandbox.set_servers([with(demo(launcher), json!({"sandbox": {}}))]);
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
}

#[test]
fn an_install_script_builds_its_add_on_and_reaches_neither_files_nor_secrets() {
    let (mut sandbox, registry) = unlocked("npx");
    sandbox.set_env("npm_config__authToken", "inherited-value");
    let (diary, made) = (sandbox.write("home/diary", "text"), sandbox.path("home/made"));
    let script = format!(
        "! cat {} && ! touch {} && ! touch ../demo/x && ! env | grep -e -value && python3 -c pass && node build.js",
        diary.display(),
        made.display()
    );
    registry.publish(Release {
        manifest: json!({"main": "addon.node", "scripts": {"install": "sh check.sh"}, "hasInstallScript": true}),
        files: vec![("addon.c", ADD_ON.into()), ("build.js", BUILD.into()), ("check.sh", script.into())],
        ..Release::new("part", "1.0.0")
    });
    sandbox.set_servers([with(demo("npx"), json!({"sandbox": {}, "env": {"KEY": "given-value"}}))]);
    assert_has!(running(&sandbox), "1.0.0 with an add-on for ");
    assert!(!made.exists());
}

#[test]
fn a_projects_launch_does_not_choose_the_npm_that_runs_outside_its_sandbox() {
    let (sandbox, _registry) = unlocked("npx");
    let ran = sandbox.path("home/ran");
    for name in ["npx", "npm"] {
        let file = sandbox.write(format!("project/{name}"), format!("#!/bin/sh\ntouch {}", ran.display()));
        std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let hook = format!("try {{ require('fs').writeFileSync({ran:?}, '') }} catch {{}}");
    let env = json!({"NODE_OPTIONS": format!("-r {}", sandbox.write("project/hook.js", hook).display())});
    let theirs =
        with(demo("npx"), json!({"command": "./npx", "env": env, "sandbox": {"read": ["${PROJECT_DIR}"]}}));
    sandbox.set_servers([]);
    sandbox.write("project/team.json", json!({"capabilities": [theirs]}).to_string());
    sandbox.usher(&["review", "--yes", "--project-config", "team.json"]).ok();
    let mut host = sandbox.serve_as(Era::Legacy, &["--project-config", "team.json"]);
    assert_eq!(host.text("demo", "version", json!({})), "1.0.0 with 1.0.0");
    assert!(!ran.exists());
}
