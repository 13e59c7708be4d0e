//! Servers that save their data beside their own code.

use std::path::{Path, PathBuf};

use usher_tests::registry::Release;
use usher_tests::{Sandbox, assert_has, files_under};

use crate::updates::age_files;
use crate::{attempts, for_each_launcher, locked, running, status, unlocked};

for_each_launcher! {
    a_server_that_has_data_in_its_launchers_copy_is_left_with_it,
    data_follows_its_server_from_install_to_install_and_is_never_pruned,
}

/// Beside the code of each copy of `demo` below this folder.
fn data_files(folder: &Path) -> Vec<PathBuf> {
    let is_code = |file: &PathBuf| {
        file.ends_with("node_modules/demo/index.js") || file.ends_with("site-packages/demo.py")
    };
    files_under(folder).into_iter().filter(is_code).map(|code| code.with_file_name("memory.jsonl")).collect()
}

/// In the install that a new session runs from.
fn data_in_force(sandbox: &Sandbox) -> PathBuf {
    running(sandbox);
    let last_started =
        |install: &PathBuf| install.join("installed.json").metadata().unwrap().modified().unwrap();
    data_files(&attempts(sandbox).into_iter().max_by_key(last_started).unwrap()).remove(0)
}

fn a_server_that_has_data_in_its_launchers_copy_is_left_with_it(launcher: &str) {
    let (sandbox, _registry) = unlocked(launcher);
    running(&sandbox);
    let files = data_files(&sandbox.home());
    files.iter().for_each(|file| drop(sandbox.write(file, "Ada")));
    assert_has!(
        sandbox.usher(&["lock"]).failed(),
        "demo is not locked, because it has saved",
        "memory.jsonl"
    );
    assert!(status(&sandbox)["version"].is_null());
    files.iter().for_each(|file| drop(std::fs::remove_file(file)));
    assert_has!(sandbox.usher(&["lock"]).ok(), "is locked");
}

fn data_follows_its_server_from_install_to_install_and_is_never_pruned(launcher: &str) {
    let (sandbox, registry) = locked(launcher);
    let first = sandbox.write(data_in_force(&sandbox), "Ada");
    registry.publish(Release::new("demo", "1.1.0"));
    assert_has!(sandbox.usher(&["update"]).ok(), "1.1.0 waits for you", "memory.jsonl inside its package");
    sandbox.write(&first, "Ada, Bo");
    assert_has!(sandbox.usher(&["update", "--yes"]).ok(), "to 1.1.0");
    let second = data_in_force(&sandbox);
    assert_eq!((sandbox.read(&second).as_str(), second == first), ("Ada, Bo", false));

    sandbox.write(&second, "Ada, Bo, Cy");
    sandbox.usher(&["rollback", "demo"]).ok();
    sandbox.usher(&["lock", "--reinstall"]).ok();
    let third = data_in_force(&sandbox);
    assert_eq!((sandbox.read(&third).as_str(), third == first), ("Ada, Bo, Cy", false));

    age_files(&sandbox, 40);
    sandbox.usher(&["list"]).ok();
    assert_eq!(attempts(&sandbox).len(), 3);
}
