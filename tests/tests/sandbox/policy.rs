//! Where a policy comes from: a proposal, the directory, VS Code or a project.

use serde_json::json;
use usher_tests::mocks::with;
use usher_tests::{Sandbox, assert_has, mock};

#[test]
#[cfg(not(target_os = "macos"))]
fn where_it_cannot_be_enforced_nothing_runs() {
    let mut sandbox = Sandbox::with([
        with(mock("mock", &[]), json!({"sandbox": {"write": ["${HOME}"]}})),
        mock("open", &[]),
    ]);
    sandbox.set_env("USHER_LANDLOCK_ABI", "1");
    let why = if cfg!(windows) { "only on Linux and macOS" } else { "Linux 5.19" };
    assert_has!(sandbox.serve().refusal("mock", "count", json!({})), why, "usher confine mock --off");
    assert_has!(sandbox.usher(&["list"]).ok(), "confined", why);
    assert_has!(sandbox.usher(&["doctor", "--no-start"]).failed(), why);
    assert_has!(sandbox.usher(&["confine", "open", "--yes"]).failed(), why);
    sandbox.usher(&["add", "time", "--no-verify", "--yes"]).ok();
    assert_eq!(
        (sandbox.events("mock", "start"), sandbox.read(sandbox.catalog()).matches("sandbox\"").count()),
        (vec![], 1)
    );
    sandbox.usher(&["confine", "mock", "--off", "--yes"]).ok();
    sandbox.serve().text("mock", "count", json!({}));
}

#[test]
fn a_directorys_server_is_confined_only_where_that_has_been_run() {
    let sandbox = Sandbox::with([with(mock("mock", &[]), json!({"command": "docker"}))]);
    let file = format!("MEMORY_FILE_PATH={}", sandbox.path("home/memory/all.jsonl").display());
    sandbox.usher(&["add", "memory", "--input", &file, "--no-verify", "--yes"]).ok();
    sandbox.usher(&["add", "playwright", "--no-verify", "--yes"]).ok();
    let overview = |name| sandbox.usher(&["confine", name, "--json"]).json();
    assert_eq!(
        [&overview("memory")["isConfined"], &overview("playwright")["isConfined"]],
        [cfg!(target_os = "linux"), false]
    );
    if cfg!(target_os = "linux") {
        assert_eq!(overview("memory")["own"]["write"], json!([sandbox.path("home/memory")]));
        assert_has!(sandbox.usher(&["confine", "mock", "--yes"]).failed(), "its container");
    }
}

#[cfg(unix)]
mod enforced {
    use super::*;
    use crate::probe::{Listener, Probe, entry};
    use usher_tests::Era;

    #[test]
    fn one_command_proposes_tries_and_saves_and_one_takes_it_back() {
        let (sandbox, (_database, port)) = (Sandbox::new(), Listener::tcp());
        let [notes, needed] = ["home/notes/a", "home/settings/a"].map(|path| sandbox.write(path, "text"));
        let env = json!({"NOTES": "${HOME}/notes", "DATABASE": "${secret:database}", "NEEDS": format!("the file {}", needed.display())});
        sandbox.set_servers([with(entry(&sandbox, json!(null)), json!({"env": env}))]);
        sandbox
            .usher_with_input(
                &["secret", "set", "database"],
                format!("postgres://me:hunter22@localhost:{port}/shop"),
            )
            .ok();
        let before = sandbox.read(sandbox.catalog());
        assert_has!(
            sandbox.usher(&["confine", "probe", "--yes"]).failed(),
            "nothing was changed",
            format!("read {}", needed.display())
        );
        assert_eq!(sandbox.read(sandbox.catalog()), before);

        let said = sandbox.usher(&["confine", "probe", "--read", "~/settings", "--yes"]).ok();
        assert_has!(
            said,
            "It can read and change `~/notes`.",
            format!("port {port} of this machine"),
            "probe is confined"
        );
        assert!(!(said + &sandbox.read(sandbox.catalog())).contains("hunter22"));
        let mut host = sandbox.serve();
        host.does("write", json!([notes]));
        host.does("tcp", json!(["localhost", port]));
        host.cannot("write", json!([needed]));
        sandbox.usher(&["undo", "--yes"]).ok();
        sandbox.serve().does("write", json!([needed]));
    }

    #[test]
    fn what_it_kept_in_the_users_home_is_pointed_out_and_found_once_listed() {
        let sandbox = Sandbox::new();
        let kept = sandbox.write("home/.config/diary/a", "text");
        sandbox.set_servers([with(entry(&sandbox, json!(null)), json!({"env": {"KEEPS": ".config/diary"}}))]);
        let folder = kept.parent().unwrap().to_str().unwrap();
        assert_has!(sandbox.usher(&["confine", "probe", "--yes"]).ok(), format!("--write {folder}"));
        sandbox.usher(&["confine", "probe", "--write", folder, "--yes"]).ok();
        assert_eq!(sandbox.serve().does("read", json!(["~/.config/diary/a"])), "text");
    }

    #[test]
    fn with_no_project_it_starts_and_gets_none() {
        let sandbox = Sandbox::new();
        sandbox.set_servers([entry(&sandbox, json!({"write": ["${PROJECT_DIR}"]}))]);
        // Where the app starts the servers of a token that has no project.
        let file = sandbox.write("usher/shared/a", "text");
        let mut serve = sandbox.command(usher_tests::binary("usher"));
        let mut host =
            usher_tests::Host::spawn(serve.arg("serve").current_dir(file.parent().unwrap()), Era::Legacy);
        host.open();
        host.cannot("read", json!([file]));
    }

    #[test]
    fn a_projects_policy_is_accepted_with_its_launch_and_the_user_can_narrow_it() {
        let sandbox = Sandbox::new();
        let [a, b, hidden] =
            ["project/src/a", "project/docs/b", "home/private/c"].map(|path| sandbox.write(path, "text"));
        let share = |policy| {
            sandbox.write("project/team.json", json!({"capabilities": [entry(&sandbox, policy)]}).to_string())
        };
        let flags = ["--project-config", "team.json"];
        let usher = |args: &[&str]| sandbox.usher(&[args, &flags].concat());
        share(json!({"read": ["${PROJECT_DIR}/src"]}));
        assert_has!(usher(&["review", "--yes"]).ok(), "${PROJECT_DIR}/src");
        sandbox.serve_as(Era::Legacy, &flags).cannot("read", json!([b]));

        let theirs = share(json!({"write": ["${PROJECT_DIR}"]}));
        assert_has!(usher(&["call", "probe", "pid"]).failed(), "usher review");
        usher(&["review", "--yes"]).ok();
        assert_has!(
            usher(&["confine", "probe", "--read", "~/private", "--yes"]).failed(),
            "You can narrow it"
        );
        assert_has!(usher(&["confine", "probe", "--off", "--yes"]).failed(), "shared catalog");
        sandbox.set_servers([
            json!({"name": "probe", "sandbox": {"read": ["${PROJECT_DIR}/src", "~/private"]}}),
        ]);
        let mut host = sandbox.serve_as(Era::Legacy, &flags);
        host.does("read", json!([a]));
        for (tool, path) in [("write", &a), ("read", &b), ("read", &hidden), ("write", &theirs)] {
            host.cannot(tool, json!([path]));
        }

        sandbox.set_servers([]);
        std::os::unix::fs::symlink(sandbox.path("home/private"), sandbox.path("project/link")).unwrap();
        share(json!({"read": ["${PROJECT_DIR}/link"]}));
        usher(&["review", "--yes"]).ok();
        assert_has!(usher(&["call", "probe", "pid"]).failed(), "leads out of the project");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn vs_codes_sandbox_is_imported_and_restored_unless_it_denies_what_it_allows() {
        let sandbox = Sandbox::new();
        let [open, hidden] = ["home/out/a", "home/.aws/a"].map(|path| sandbox.write(path, "text"));
        let probe = json!({"command": "python3", "args": entry(&sandbox, json!(null))["args"], "sandboxEnabled": true});
        let set = |denied: &str| {
            let policy = json!({"filesystem": {"allowWrite": ["~/out"], "denyRead": [denied]}, "network": {"allowedDomains": ["*.site.test"]}});
            sandbox.write(
                "home/.config/Code/User/mcp.json",
                json!({"servers": {"probe": probe}, "sandbox": policy}).to_string(),
            )
        };
        set("${userHome}/out/secret");
        let run = sandbox.usher(&["import", "vscode", "--dry-run"]);
        assert_has!(run.stdout + &run.stderr, "denies a part of what it allows");

        let file = set("${userHome}/.aws");
        let before = sandbox.read(&file);
        assert_has!(sandbox.usher(&["import", "vscode", "--yes"]).ok(), "takes over from VS Code's");
        assert!(!sandbox.read(&file).contains("sandboxEnabled"));
        assert_has!(
            sandbox.usher(&["confine", "probe"]).ok(),
            "`~/out`",
            "the project's folder",
            "`*.site.test`"
        );
        let call = |tool, path| sandbox.usher(&["call", "probe", tool, &json!({"with": [path]}).to_string()]);
        call("write", &open).ok();
        assert_has!(call("read", &hidden).failed(), "Allow that if it is wanted");
        sandbox.usher(&["restore", "--yes"]).ok();
        assert_eq!(sandbox.read(&file), before);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_policy_is_widened_and_narrowed_by_the_paths_that_a_shell_gives() {
    let sandbox = Sandbox::with([with(mock("mock", &[]), json!({"sandbox": {"read": ["~/old"]}}))]);
    let confine = |words: &[&str]| sandbox.usher(&[&["confine", "mock", "--yes"], words].concat());
    let own = || sandbox.usher(&["confine", "mock", "--json"]).json()["own"].take();
    let [notes, old] =
        ["home/notes/a", "home/old/a"].map(|file| sandbox.write(file, "").parent().unwrap().to_owned());
    confine(&["--write", "../home/notes", "--network", "api.example.com"]).ok();
    assert_eq!(own()["write"], json!([notes]));
    assert_has!(confine(&["--read", "../usher"]).failed(), "Usher's folder");
    assert_has!(confine(&["--revoke", "other.example.com"]).failed(), "does not list", "api.example.com");
    confine(&["--revoke", old.to_str().unwrap(), "--revoke", "API.example.com"]).ok();
    assert_eq!(own(), json!({"read": [], "write": [notes], "network": []}));
}
