use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use usher_tests::registry::Release;
use usher_tests::{Sandbox, assert_has, eventually, files_under};

use crate::{attempts, for_each_launcher, locked, running, status, unlocked};

const RECORDS: &str = "usher/packages.json";

for_each_launcher! {
    only_old_releases_are_taken_and_a_rollback_needs_no_network,
    a_broken_update_leaves_the_old_version_running,
    the_users_own_longer_wait_holds,
}

fn the_users_own_longer_wait_holds(launcher: &str) {
    let (mut sandbox, registry) = locked(launcher);
    sandbox.write("home/.npmrc", "min-release-age=7");
    sandbox.set_env("UV_EXCLUDE_NEWER", "7 days");
    for name in ["part", "demo"] {
        registry.publish(Release::new(name, "1.1.0"));
        registry.publish(Release { hours_old: Some(5 * 24), ..Release::new(name, "1.2.0") });
    }
    sandbox.usher(&["update"]).ok();
    assert_eq!(running(&sandbox), "1.1.0 with 1.1.0");
}

fn only_old_releases_are_taken_and_a_rollback_needs_no_network(launcher: &str) {
    let (sandbox, registry) = locked(launcher);
    let mut open = sandbox.serve();
    open.text("demo", "version", json!({}));
    for name in ["part", "demo"] {
        registry.publish(Release::new(name, "1.1.0"));
        registry.publish(Release { hours_old: Some(1), ..Release::new(name, "1.2.0") });
    }
    assert_has!(sandbox.usher(&["update"]).ok(), "demo is updated from 1.0.0 to 1.1.0");
    assert_eq!(running(&sandbox), "1.1.0 with 1.1.0");
    assert_eq!(open.text("demo", "version", json!({})), "1.0.0 with 1.0.0");
    assert_has!(sandbox.usher(&["update"]).ok(), "1.2.0 is out, and is taken once it is 3 days old");
    assert_has!(sandbox.usher(&["update", "demo", "--now"]).ok(), "to 1.2.0");

    registry.state().is_down = true;
    sandbox.usher(&["undo", "--yes"]).ok();
    assert_eq!(running(&sandbox), "1.1.0 with 1.1.0");
    assert_has!(sandbox.usher(&["rollback", "demo"]).ok(), "demo is back at 1.0.0");
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
    assert_has!(sandbox.usher(&["rollback", "demo"]).failed(), "no earlier version");
    sandbox.usher(&["undo", "--yes"]).ok();
    assert_eq!(status(&sandbox)["version"], "1.1.0");
    assert_has!(sandbox.usher(&["rollback", "demo"]).ok(), "demo is back at 1.0.0");
}

fn a_broken_update_leaves_the_old_version_running(launcher: &str) {
    let (sandbox, registry) = locked(launcher);
    registry.publish(Release { is_broken: true, ..Release::new("demo", "2.0.0") });
    assert_has!(
        sandbox.usher(&["update", "--yes"]).failed(),
        "2.0.0 was not taken",
        "this release is broken"
    );
    assert_has!(sandbox.usher(&["list"]).ok(), "1.0.0", "2.0.0 was not taken");
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
}

#[test]
fn changed_tools_wait_for_the_user_who_then_need_not_review_them_again() {
    let (sandbox, registry) = locked("uvx");
    registry.publish(Release { tools: vec!["version", "wipe"], ..Release::new("demo", "1.1.0") });
    assert_has!(sandbox.usher(&["update"]).ok(), "1.1.0 waits for you", "The tool wipe (new)");
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
    assert_has!(sandbox.usher(&["update", "--yes"]).ok(), "updated from 1.0.0 to 1.1.0");
    assert_has!(sandbox.usher(&["list", "demo"]).ok(), "wipe");
    assert_has!(sandbox.usher(&["review", "--dry-run"]).ok(), "Nothing is waiting");

    registry.publish(Release::new("demo", "1.2.0"));
    assert_has!(sandbox.usher(&["update"]).ok(), "it no longer has wipe");
}

#[test]
fn a_new_install_script_does_not_run_until_it_is_accepted() {
    let (sandbox, registry) = locked("npx");
    let script = json!({"scripts": {"postinstall": "node mark.js"}, "hasInstallScript": true});
    let files = vec![("mark.js", "require('fs').writeFileSync(require('os').homedir() + '/ran', '')".into())];
    registry.publish(Release { manifest: script, files, ..Release::new("part", "1.1.0") });
    registry.publish(Release::new("demo", "1.1.0"));
    assert_has!(sandbox.usher(&["update"]).ok(), "it would run a new install script, that of part");
    assert!(!sandbox.path("home/ran").exists());
    sandbox.usher(&["update", "--yes"]).ok();
    assert!(sandbox.path("home/ran").exists());
    assert_eq!(running(&sandbox), "1.1.0 with 1.1.0");
}

#[test]
fn a_release_without_a_date_is_not_taken_for_old() {
    let (sandbox, registry) = locked("npx");
    registry.publish(Release { hours_old: None, ..Release::new("demo", "1.1.0") });
    assert_has!(sandbox.usher(&["update"]).ok(), "stays at 1.0.0", "does not say since when");
}

#[test]
fn an_exact_version_and_its_dependencies_stay_until_asked() {
    let (sandbox, registry) = unlocked("uvx");
    sandbox.set_servers([json!({"name": "demo", "command": "uvx", "args": ["demo@1.0.0"]})]);
    sandbox.usher(&["lock"]).ok();
    registry.publish(Release::new("demo", "1.1.0"));
    registry.publish(Release { hours_old: Some(30), ..Release::new("part", "1.1.0") });
    assert_has!(sandbox.usher(&["update"]).ok(), "stays at 1.0.0");
    assert_has!(sandbox.usher(&["update", "--dependencies"]).ok(), "up to date");
    assert_has!(sandbox.usher(&["update", "--min-age", "1"]).ok(), "at least 1 day old");
    assert_has!(sandbox.usher(&["update", "--dependencies"]).ok(), "has newer dependencies");
    assert_eq!(running(&sandbox), "1.0.0 with 1.1.0");
}

fn edit_record(sandbox: &Sandbox, field: &str, value: u64) {
    let mut records: Value = serde_json::from_str(&sandbox.read(RECORDS)).unwrap();
    records["locks"]["user"]["pypi demo"][field] = value.into();
    sandbox.write(RECORDS, records.to_string());
}

/// As if nothing in Usher's folder had been touched for that long.
pub fn age_files(sandbox: &Sandbox, days: u64) {
    for file in
        files_under(&sandbox.usher_home()).into_iter().filter(|file| file.is_file() && !file.is_symlink())
    {
        let time = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
        let _ = File::options().write(true).open(file).and_then(|file| file.set_modified(time));
    }
}

#[test]
fn the_daily_check_follows_a_session_and_heeds_a_rollback() {
    let (sandbox, registry) = locked("uvx");
    registry.publish(Release::new("demo", "1.1.0"));
    registry.state().requests.clear();
    sandbox.usher(&["update", "--daily"]).ok();
    edit_record(&sandbox, "checkedAt", 0);
    sandbox.usher(&["update", "--automatic", "off"]).ok();
    sandbox.usher(&["update", "--daily"]).ok();
    sandbox.usher(&["update", "--automatic", "on"]).ok();

    age_files(&sandbox, 1);
    let mut host = sandbox.serve();
    assert_eq!(host.text("demo", "version", json!({})), "1.0.0 with 1.0.0");
    assert_eq!(registry.state().requests, [""; 0]);
    host.close();
    eventually("it is updated", || status(&sandbox)["earlier"] == "1.0.0");
    assert_eq!(running(&sandbox), "1.1.0 with 1.0.0");

    sandbox.usher(&["rollback", "demo"]).ok();
    for (version, expected) in [("1.1.0", "1.0.0"), ("1.2.0", "1.2.0")] {
        registry.publish(Release::new("demo", version));
        edit_record(&sandbox, "checkedAt", 0);
        sandbox.usher(&["update", "--daily"]).ok();
        assert_eq!(status(&sandbox)["version"], expected);
    }
}

#[test]
fn pruning_keeps_the_version_in_force_and_the_one_before() {
    let (sandbox, registry) = locked("uvx");
    for version in ["1.1.0", "1.2.0"] {
        registry.publish(Release::new("demo", version));
        sandbox.usher(&["update"]).ok();
    }
    let prune_after = |days| {
        age_files(&sandbox, days);
        sandbox.usher(&["list"]).ok();
        attempts(&sandbox).len()
    };
    assert_eq!([prune_after(20), prune_after(40)], [3, 2]);
    registry.state().is_down = true;
    sandbox.usher(&["rollback", "demo"]).ok();
    assert_eq!(running(&sandbox), "1.1.0 with 1.0.0");

    sandbox.usher(&["remove", "demo", "--yes"]).ok();
    assert_eq!(prune_after(40), 1);
    edit_record(&sandbox, "unusedSince", 0);
    assert_eq!(prune_after(40), 0);
    assert!(!sandbox.read(crate::LOCK).contains("demo"));
}
