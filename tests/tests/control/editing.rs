//! Changing a server from the command line, everywhere or in one host or project.

use serde_json::{Value, json};
use usher_tests::mocks::{whoami, with};
use usher_tests::{Sandbox, assert_has, mock};

fn indexed(fields: Value) -> Sandbox {
    let sandbox = Sandbox::with([with(mock("gh", &[]), fields)]);
    sandbox.write("project/blog/README", "");
    sandbox.usher(&["index"]).ok();
    sandbox
}

fn run(sandbox: &Sandbox, line: &str) -> usher_tests::Run {
    sandbox.usher(&line.split(' ').collect::<Vec<_>>())
}

/// What becomes of a real call with these flags.
fn fate(sandbox: &Sandbox, tool: &str, flags: &str) -> &'static str {
    let call = run(sandbox, format!("call gh {tool} {flags}").trim());
    match call.code {
        Some(0) => "runs",
        _ if call.stderr.contains("not allowed") => "denied",
        _ if call.stderr.contains("approval") => "asks",
        _ if call.stderr.contains("is paused") => "paused",
        _ => "absent",
    }
}

const PLACES: [&str; 4] =
    ["--host zed", "--host codex", "--host zed --project blog", "--host codex --project blog"];

fn fates(sandbox: &Sandbox, tool: &str) -> [&'static str; 4] {
    PLACES.map(|flags| fate(sandbox, tool, flags))
}

#[test]
fn a_rule_holds_only_where_it_is_set() {
    let sandbox = indexed(json!({"overrides": [{"host": "codex", "deny": ["mcp__gh__echo"]}]}));
    let written = run(&sandbox, "list --json").json()[0]["overrides"].clone();
    run(&sandbox, "deny gh echo").ok();
    assert_eq!(fates(&sandbox, "echo"), ["denied"; 4]);
    assert_has!(run(&sandbox, "allow gh echo").stderr, "`deny: mcp__gh__echo (in codex)` still holds");
    assert_eq!(run(&sandbox, "list --json").json()[0]["overrides"], written);

    run(&sandbox, "ask gh gh_echo --project blog").ok();
    assert_eq!(fates(&sandbox, "echo"), ["runs", "denied", "asks", "denied"]);
    assert_has!(run(&sandbox, "list gh").ok(), "deny (in codex); ask (in ");
    run(&sandbox, "allow gh echo --host Codex --project blog").ok();
    assert_eq!(fates(&sandbox, "echo"), ["runs", "denied", "asks", "runs"]);

    run(&sandbox, "deny gh delete_*").ok();
    run(&sandbox, "ask gh delete_all --host zed").ok();
    assert_eq!(fates(&sandbox, "delete_all"), ["asks", "denied", "asks", "denied"]);
}

#[test]
fn a_switch_holds_only_where_it_is_set() {
    let sandbox = indexed(json!({}));
    run(&sandbox, "disable gh --host codex").ok();
    run(&sandbox, "disable gh --project blog").ok();
    assert_eq!(fates(&sandbox, "echo"), ["runs", "absent", "absent", "absent"]);
    assert_eq!(run(&sandbox, "list --host codex --json").json(), json!([]));
    assert_has!(run(&sandbox, "list --project blog").ok(), "Not on (in ", "1 server");

    run(&sandbox, "disable gh").ok();
    assert_has!(run(&sandbox, "list").ok(), "gh  off");
    assert_has!(run(&sandbox, "enable gh").stderr, "It stays off (in codex)");
    run(&sandbox, "enable gh --host codex").ok();
    assert_eq!(fates(&sandbox, "echo"), ["runs", "runs", "absent", "absent"]);

    let before = sandbox.read(sandbox.catalog());
    assert_has!(run(&sandbox, "enable gh --project blog --dry-run").ok(), "-");
    assert_has!(run(&sandbox, "disable gh --host codx").failed(), "no host \"codx\"");
    assert_has!(run(&sandbox, "disable gh --project blgo").failed(), "no folder");
    assert_eq!(sandbox.read(sandbox.catalog()), before);
}

#[test]
fn a_pause_holds_only_where_it_is_set() {
    let sandbox = indexed(json!({}));
    let mut running = sandbox.serve_as(usher_tests::Era::Legacy, &["--host", "zed", "--project", "blog"]);
    running.text("gh", "echo", json!({"text": "hi"}));
    run(&sandbox, "pause gh --project blog").ok();
    assert_has!(running.refusal("gh", "echo", json!({})), "paused");
    assert_eq!(fates(&sandbox, "echo"), ["runs", "runs", "paused", "paused"]);
    assert_has!(run(&sandbox, "list").ok(), "It is paused (in ");
    assert_has!(run(&sandbox, "list --project blog").ok(), "gh  paused");
    assert_has!(run(&sandbox, "resume gh --host zed --project blog").failed(), "paused more widely");
    assert_has!(run(&sandbox, "pause --host zed").failed(), "name the server");
    assert_has!(run(&sandbox, "pause gh --host zde").failed(), "no host");

    run(&sandbox, "pause gh --host codex").ok();
    for (pause, resume) in [("pause gh", "resume gh"), ("pause", "resume")] {
        run(&sandbox, pause).ok();
        assert_has!(run(&sandbox, "resume gh --host codex").failed(), "paused more widely");
        assert_has!(run(&sandbox, resume).ok(), "paused before", "gh (in codex)");
        assert_eq!(fates(&sandbox, "echo"), ["runs", "paused", "paused", "paused"]);
    }
    assert_has!(run(&sandbox, "resume gh --project blog").ok(), "gh (in codex)");
    assert_eq!(fates(&sandbox, "echo"), ["runs", "paused", "runs", "paused"]);
    run(&sandbox, "resume gh").ok();
    assert_eq!(fates(&sandbox, "echo"), ["runs"; 4]);
}

#[test]
fn a_token_that_is_changed_in_an_edit_is_the_one_that_is_restored() {
    let sandbox = Sandbox::new();
    let [old, new] = ["0", "9"].map(|digit| format!("ghp_{digit}123456789abcdefghijABCDEFGHIJ012345"));
    let entry = json!({"command": usher_tests::binary("mock-server"), "env": {"GITHUB_TOKEN": old}});
    let original = json!({"mcpServers": {"gh": entry}}).to_string();
    let config = sandbox.write("home/.cursor/mcp.json", &original);
    run(&sandbox, "import --yes").ok();
    run(&sandbox, &format!("edit gh --yes -e GITHUB_TOKEN={new}")).ok();
    run(&sandbox, "restore --yes").ok();
    assert_eq!(sandbox.read(config), original.replace(&old, &new));
}

#[test]
fn signing_out_says_that_a_key_in_the_entry_stays() {
    let remote = usher_tests::remote::Remote::start(usher_tests::remote::Flavor::Json);
    let sandbox =
        Sandbox::with([with(remote.entry("far"), json!({"headers": {"Authorization": "Bearer abc"}}))]);
    assert_has!(run(&sandbox, "logout far").ok(), "You were not signed in", "still sends the key");
}

#[test]
fn edit_reaches_every_field_and_keeps_comments() {
    let sandbox = Sandbox::new();
    let entry = with(mock("old", &[]), json!({"deny": ["old_delete_*"], "env": {"DEBUG": "1"}}));
    sandbox.write(sandbox.catalog(), format!("{{capabilities: [\n  // mine\n  {entry}\n]}}"));
    run(&sandbox, "pause old").ok();
    assert_has!(run(&sandbox, "edit old --summary Code").failed(), "--yes");
    let token = "ghp_0123456789abcdefghijABCDEFGHIJ012345";
    let shown = run(
        &sandbox,
        &format!(
            "edit old --yes --name gh --summary Code -e TOKEN={token} --unset env=DEBUG --locked --set callTimeoutSeconds=7"
        ),
    );
    assert!(!shown.ok().contains(token));
    let saved = &run(&sandbox, "list --json").json()[0];
    let fields =
        ["name", "summary", "env", "locked", "callTimeoutSeconds", "paused"].map(|field| &saved[field]);
    assert_eq!(json!(fields), json!(["gh", "Code", {"TOKEN": "${secret:gh-token}"}, true, 7, true]));
    assert_has!(sandbox.read(sandbox.catalog()), "// mine");

    run(&sandbox, "resume gh").ok();
    run(&sandbox, "edit gh --yes -e TOKEN=renewed").ok();
    assert_eq!(run(&sandbox, "secret list --json").json().as_array().unwrap().len(), 1);
    assert_eq!(whoami(&mut sandbox.serve(), "gh")["env"]["TOKEN"], "renewed");
    assert_eq!(fate(&sandbox, "delete_all", ""), "denied");

    run(&sandbox, "edit gh --yes --read-only --host codex").ok();
    assert_eq!(
        ["--host zed", "--host codex"].map(|flags| fate(&sandbox, "count", flags)),
        ["runs", "denied"]
    );
    assert_has!(run(&sandbox, "edit gh --yes --summary X --host codex").failed(), "same in every host");
    assert_has!(run(&sandbox, "edit gh --yes --set colour=red").failed(), "`colour` is not a field");
}

#[test]
fn a_rule_that_matches_no_tool_is_pointed_out() {
    let sandbox = indexed(json!({"deny": ["count, linse"]}));
    assert_has!(run(&sandbox, "ask gh crahs").stderr, "`ask: crahs` matches no tool. Did you mean `crash`?");
    for line in ["list", "list gh", "doctor", "doctor --no-start"] {
        assert_has!(run(&sandbox, line).ok(), "`deny: linse` matches no tool", "`ask: crahs`");
    }
    assert_eq!(fate(&sandbox, "count", ""), "denied");
    run(&sandbox, "allow gh crahs").ok();
    assert_has!(run(&sandbox, "allow gh crahs").failed(), "no tool or rule");
}

#[test]
fn a_glob_with_the_servers_name_goes_by_the_tools_that_it_has() {
    let sandbox = Sandbox::with([with(mock("gh", &[]), json!({"deny": ["gh_*"]}))]);
    // Before and after its tools are known.
    assert_eq!([(); 2].map(|()| fate(&sandbox, "echo", "")), ["denied"; 2]);
    sandbox.set_servers([with(mock("delete", &[]), json!({"deny": ["delete_*"]}))]);
    run(&sandbox, "call delete echo").ok();
    assert_has!(run(&sandbox, "call delete delete_all").failed(), "not allowed");
}

#[test]
fn rules_for_a_projects_server_go_to_the_users_own_catalog() {
    let sandbox = Sandbox::new();
    let theirs = json!({"capabilities": [with(mock("gh", &[]), json!({"deny": ["count"]}))]}).to_string();
    sandbox.write("project/team.json", &theirs);
    let run = |line: &str| run(&sandbox, &format!("{line} --project-config team.json"));
    let fate = |tool, flags| fate(&sandbox, tool, &format!("{flags} --project-config team.json"));
    run("review --yes").ok();
    run("index").ok();
    run("deny gh echo --host zed").ok();
    run("disable gh --host codex").ok();
    assert_eq!(
        ["--host zed", "--host codex", "--host cursor"].map(|flags| fate("echo", flags)),
        ["denied", "absent", "runs"]
    );
    assert_has!(run("allow gh count").failed(), "`deny: count`", "not yours to change");
    assert_eq!(sandbox.usher(&["list", "--json"]).json(), json!([]));

    run("allow gh echo --host zed").ok();
    run("enable gh --host codex").ok();
    assert!(!sandbox.read(sandbox.catalog()).contains("gh"));
    assert_eq!(sandbox.read("project/team.json"), theirs);
}

#[test]
fn a_scope_flag_is_honoured_or_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("project/blog/README", "");
    let program = usher_tests::binary("mock-server");
    let add = ["add", "gh", "--yes", "--host", "Zed", "--project", "blog", "--", program.to_str().unwrap()];
    sandbox.usher(&add).ok();
    assert_eq!(fates(&sandbox, "echo"), ["absent", "absent", "runs", "absent"]);

    let before = sandbox.read(sandbox.catalog());
    for line in ["remove gh --yes", "rename gh x --yes", "secret list", "team set A b --yes"] {
        for flag in ["--host zed", "--project blog"] {
            assert_has!(
                run(&sandbox, &format!("{line} {flag}")).failed(),
                "does not take",
                "nothing was done"
            );
        }
    }
    assert_has!(run(&sandbox, "import --yes --host zed").failed(), "Name the host after the command");
    assert_eq!(sandbox.read(sandbox.catalog()), before);
    assert_eq!(fate(&sandbox, "echo", PLACES[2]), "runs");
}

#[test]
fn each_commands_help_opens_with_its_own_text() {
    fn check(sandbox: &Sandbox, path: &[&str]) -> usize {
        let help = sandbox.usher(&[path, &["-h"]].concat()).ok();
        let is_before =
            |line: &&str| if path.is_empty() { !line.ends_with(':') } else { *line != "Commands:" };
        let listed = help.lines().skip_while(is_before).take_while(|line| *line != "Options:");
        let mut checked = 0;
        for (name, about) in
            listed.filter_map(|line| line.trim().split_once("  ")).filter(|(name, _)| *name != "help")
        {
            let path = [path, &[name]].concat();
            let own = sandbox.usher(&[&["help"], &path[..]].concat()).ok();
            assert!(own.starts_with(about.trim()), "{path:?}: {own}");
            checked += 1 + check(sandbox, &path);
        }
        checked
    }
    assert!(check(&Sandbox::new(), &[]) > 50);
}
