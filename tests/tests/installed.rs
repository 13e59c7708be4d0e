//! The packages as a new user meets them. `cargo xtask package --try` installs them and runs all of this, and
//! `cargo xtask smoke FOLDER` runs the `installed_` tests.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
#[cfg(target_os = "linux")]
use usher_tests::desktop::{self, Desktop, Window};
use usher_tests::processes::{Owned, Signal, signal};
use usher_tests::{Era, Host, Run, Sandbox, assert_has, binary, eventually, files_under};

const CONFIG: &str = "home/.cursor/mcp.json";
const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";

/// A home with one host, no variable of Usher's, and the host's file.
fn newcomer() -> (Sandbox, String) {
    let mut sandbox = Sandbox::new();
    sandbox.env.remove("USHER_HOME");
    #[cfg(unix)]
    sandbox.set_env("PATH", "/usr/bin:/bin");
    let notes = json!({"command": binary("mock-server"), "env": {"NOTES_TOKEN": TOKEN}});
    let original = format!("{:#}", json!({"mcpServers": {"notes": notes}}));
    sandbox.write(CONFIG, &original);
    (sandbox, original)
}

/// From `USHER_TEST_INSTALLED`, or else the build.
fn installed(name: &str) -> PathBuf {
    let folder = std::env::var_os("USHER_TEST_INSTALLED");
    folder.map_or_else(|| binary(name), |folder| Path::new(&folder).join(format!("{name}{EXE_SUFFIX}")))
}

/// The system's kind of keyring, for as long as the result is held.
#[cfg(target_os = "linux")]
fn with_keyring(sandbox: &mut Sandbox) -> impl Sized + use<> {
    usher_tests::keyring::Keyring::start(sandbox)
}

/// Credential Manager is always the real user's. A keychain is looked for in the home.
#[cfg(not(target_os = "linux"))]
fn with_keyring(sandbox: &mut Sandbox) -> impl Sized + use<> {
    sandbox.env.remove("USHER_SECRETS");
    if cfg!(target_os = "macos") {
        for folder in ["Keychains", "Preferences"] {
            fs::create_dir_all(sandbox.path("home/Library").join(folder)).unwrap();
        }
        for words in [
            &["create-keychain", "-p", "password"][..],
            &["list-keychains", "-d", "user", "-s"],
            &["default-keychain", "-d", "user", "-s"],
            &["unlock-keychain", "-p", "password"],
        ] {
            let keychain = sandbox.path("home/Library/Keychains/test.keychain-db");
            Run::of(sandbox.command("/usr/bin/security").args(words).arg(keychain)).ok();
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it uses the system's keyring")]
fn installed_command_imports_calls_with_a_keyring_secret_through_its_copy_and_restores() {
    let (mut sandbox, original) = newcomer();
    let _keyring = with_keyring(&mut sandbox);
    let usher = |args: &[&str]| Run::of(sandbox.command(installed("usher")).args(args)).ok();
    usher(&["import", "--yes"]);
    let json = |path| sandbox.read(path).parse::<Value>().unwrap();
    assert_eq!(json("home/.usher/secrets-store.json")["backend"], "keyring");
    let copy = sandbox.path(format!("home/.usher/bin/usher{EXE_SUFFIX}"));
    assert_eq!(Path::new(json(CONFIG)["mcpServers"]["notes"]["command"].as_str().unwrap()), copy);
    assert!(fs::read(&copy).unwrap() == fs::read(installed("usher")).unwrap());
    call_as_the_host_would(&sandbox);
    for file in files_under(&sandbox.home()).into_iter().filter(|file| *file != copy) {
        let bytes = fs::read(&file).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN), "{} holds the token", file.display());
    }
    usher(&["restore", "--all-projects", "--yes"]);
    assert_eq!(sandbox.read(CONFIG), original);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it opens on the real desktop")]
fn installed_app_starts_and_finds_its_hub() {
    let mut sandbox = Sandbox::new();
    #[cfg(target_os = "linux")]
    let _desktop = Desktop::start(&mut sandbox);
    sandbox.set_env("USHER_SECRETS", "file");
    let mut app = Owned::spawn(&mut sandbox.command(installed("usher-app")));
    let hub = || sandbox.read("usher/hub.json").parse::<Value>().ok()?["pid"].as_u64();
    eventually("its hub listens", || hub().is_some());
    Run::of(sandbox.command(installed("usher")).arg("status")).ok();
    assert_eq!(app.0.try_wait().unwrap(), None);
    let pid = hub().unwrap();
    drop(app);
    signal(pid as u32, Signal::Kill);
}

fn call_as_the_host_would(sandbox: &Sandbox) {
    assert!(!sandbox.read(CONFIG).contains(TOKEN));
    let entry = sandbox.read(CONFIG).parse::<Value>().unwrap()["mcpServers"]["notes"].take();
    let mut command = sandbox.command(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str));
    let mut host = Host::spawn(&mut command, Era::Legacy);
    host.open();
    host.tools();
    assert_has!(
        usher_tests::mocks::undisguised(usher_tests::text_of(&host.call("whoami", json!({})))),
        TOKEN
    );
    host.close();
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the .deb installed"]
fn the_deb_imports_relays_and_restores() {
    let (mut sandbox, original) = newcomer();
    assert_has!(fs::read_to_string("/usr/share/applications/Usher.desktop").unwrap(), "Exec=usher-app");
    assert!(Path::new("/usr/share/zsh/vendor-completions/_usher").exists());
    let _desktop = Desktop::start(&mut sandbox);
    let window = Window::launch_program(&sandbox, Path::new("/usr/bin/usher-app"));
    window.click("Import from Cursor");
    window.click("Import 1 server");
    window.click("Done");
    call_as_the_host_would(&sandbox);
    window.shows("The average of 1 session");
    assert_has!(Run::of(sandbox.command("usher").arg("list")).ok(), "notes");

    // Servers and the browser inherit the hub's variables.
    let app = desktop::app_pid(&sandbox);
    let [given, passed_on] = [app, desktop::hub_pid(app).unwrap()]
        .map(|pid| fs::read_to_string(format!("/proc/{pid}/environ")).unwrap());
    let added = passed_on.split('\0').filter(|pair| !given.split('\0').any(|known| known == *pair));
    assert_eq!(Vec::from_iter(added), [format!("USHER_HOME={}", sandbox.path("home/.usher").display())]);

    window.click("Settings");
    window.click("Restore everything");
    window.click("Restore");
    window.shows("The settings are restored");
    assert_eq!(sandbox.read(CONFIG), original);
}

#[test]
#[ignore = "needs the archive built"]
fn the_archive_imports_relays_and_restores() {
    let (sandbox, original) = newcomer();
    // Beside it, since GNU tar reads a drive letter as the name of a remote machine.
    fs::copy(std::env::var_os("USHER_TEST_ARCHIVE").unwrap(), sandbox.path("project/usher.tar.gz")).unwrap();
    Run::of(sandbox.command("tar").args(["--strip-components=1", "-xf", "usher.tar.gz"])).ok();
    assert_has!(sandbox.read("project/THIRD-PARTY.txt"), "tokio v", "Permission is hereby granted");
    assert_has!(sandbox.read("project/man/usher.1"), "restore");
    let program = sandbox.path(format!("project/usher{EXE_SUFFIX}"));
    let usher = |args: &[&str]| Run::of(sandbox.command(&program).args(args)).ok();
    usher(&["import", "--yes"]);
    call_as_the_host_would(&sandbox);
    usher(&["restore", "--all-projects", "--yes"]);
    assert_eq!(sandbox.read(CONFIG), original);
}
