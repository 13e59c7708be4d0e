//! `usher add --from`.

use std::io::Write;

use serde_json::{Value, json};
use usher_tests::mocks::whoami;
use usher_tests::{Run, Sandbox, assert_has, binary};
use zip::write::SimpleFileOptions;

use crate::entry;

const KEY: &str = "typed-k3y-of-the-user";

fn snippet(sandbox: &Sandbox) -> String {
    let mut entry = entry(sandbox, "demo", &[]);
    entry["env"] = json!({"API_KEY": "YOUR_KEY_HERE", "ZONE": "<your zone>"});
    json!({"mcpServers": {"demo": entry}}).to_string()
}

fn listed(sandbox: &Sandbox) -> Value {
    sandbox.usher(&["list", "--json"]).json()
}

#[test]
fn a_snippets_placeholders_are_answered_and_its_server_is_tried() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("MY_KEY", KEY);
    let text = snippet(&sandbox);
    let add = |flags: &[&str]| sandbox.usher(&[&["add", "--from", &text, "--yes"], flags].concat());
    assert_has!(add(&[]).failed(), "--input-env API_KEY=VARIABLE", "--input ZONE=VALUE");
    assert_has!(add(&["--input", "ZONE=eu", "--input", "API_KEY=k"]).failed(), "shell's history");
    assert!(!sandbox.catalog().exists());

    let answers = ["--input", "ZONE=eu", "--input-env", "API_KEY=MY_KEY"];
    let said = add(&answers).ok();
    assert_has!(said.clone(), "demo works, with");
    assert!(!said.contains(KEY) && !sandbox.read(sandbox.catalog()).contains(KEY));
    let env = &whoami(&mut sandbox.serve(), "demo")["env"];
    assert_eq!([&env["API_KEY"], &env["ZONE"]], [KEY, "eu"]);

    assert_has!(add(&answers).failed(), "already has a server");
    add(&[&answers[..], &["second", "--no-verify"]].concat()).ok();
    assert_eq!(listed(&sandbox)[1]["env"]["API_KEY"], "${secret:second-api-key}");
    assert_eq!(sandbox.events("demo", "start").len(), 2);
    sandbox.usher(&["undo", "--yes"]).ok();
    assert_eq!(listed(&sandbox).as_array().unwrap().len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_asks_for_the_values_and_offers_the_server_to_a_host() {
    let sandbox = Sandbox::new();
    sandbox.write("project/README.md", format!("Add this:\n```json\n{}\n```", snippet(&sandbox)));
    sandbox.write("home/.cursor/mcp.json", "{}");
    let mut terminal = usher_tests::terminal::Terminal::run(&sandbox, "add --from README.md");
    terminal.answer("Value (not shown; Enter skips):", KEY);
    terminal.answer("Value (Enter skips):", "eu");
    terminal.answer("[y/N]", "y");
    terminal.until("demo works");
    terminal.answer("Cursor does not use Usher yet. Connect it? [Y/n]", "");
    terminal.answer("[y/N]", "y");
    drop(terminal);
    assert_has!(sandbox.read("home/.cursor/mcp.json"), "serve");
    assert_has!(sandbox.read("usher/secrets.json"), KEY);
}

#[test]
fn stdin_is_read_as_people_save_it_and_one_of_several_ways_is_picked() {
    let sandbox = Sandbox::new();
    let text = "\u{feff}claude mcp add s -- first\r\nclaude mcp add s -- second ./a.py\r\n";
    let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (file, script) = (sandbox.write("piped", bytes), sandbox.write("project/a.py", ""));
    let mut command = sandbox.command(binary("usher"));
    command.args(["add", "--from", "-", "--pick", "2", "--yes"]).stdin(std::fs::File::open(file).unwrap());
    let run = Run::of(&mut command);
    assert_has!(run.stderr.clone(), "But s ", "usher undo");
    assert_has!(run.ok(), "  1  s  first", "* 2  s  second");
    assert_eq!(listed(&sandbox)[0]["args"], json!([script]));
}

#[test]
fn what_is_not_understood_changes_nothing() {
    let sandbox = Sandbox::new();
    let half_bad = r#"{"mcpServers": {"a": {"command": "c"}, "b": {"url": "ws://127.0.0.1:9"}}}"#;
    for (args, cause) in [
        (&["s", r#"{"mcpServers": {}}"#][..], "--from"),
        (&["s", "export A=1 && npx s"], "--from"),
        (&["s", "vscode:mcp/install?a"], "--from"),
        (&["--from", "npx s $(pwd)"], "needs a shell"),
        (&["--from", "absent.mcpb"], "absent.mcpb"),
        (&["--from", half_bad], "b cannot be added"),
        (&["--from", half_bad, "--pick", "3"], "number 3"),
    ] {
        assert_has!(sandbox.usher(&[&["add", "--yes"], args].concat()).failed(), cause);
    }
    assert!(!sandbox.catalog().exists());
}

#[test]
fn a_bundle_is_unpacked_only_once_it_is_agreed_to_and_runs_from_its_folder() {
    let sandbox = Sandbox::new();
    let args = ["--manifest", "${__dirname}/data/tools.json"];
    let launch =
        json!({"command": binary("mock-server"), "args": args, "env": {"ZONE": "${user_config.zone}"}});
    let manifest = json!({"name": "notes", "server": {"type": "node", "mcp_config": launch},
        "user_config": {"zone": {"type": "string", "required": true}}});
    let tools = json!({"tools": [usher_tests::mocks::tool("jot", "Jots a note")]});
    let mut zip = zip::ZipWriter::new(std::fs::File::create(sandbox.path("project/notes.mcpb")).unwrap());
    for (name, content) in [("manifest.json", manifest), ("data/tools.json", tools)] {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        write!(zip, "{content}").unwrap();
    }
    zip.finish().unwrap();
    let add = |flag| sandbox.usher(&["add", "--from", "notes.mcpb", "--input", "zone=eu", flag]).ok();
    assert_has!(add("--dry-run"), "${CONFIG_DIR}/bundles/");
    assert!(!sandbox.path("usher/bundles").exists());
    assert_has!(add("--yes"), "notes works, with 1 tool.");

    let (file, elsewhere) = (sandbox.path("usher.age").display().to_string(), Sandbox::new());
    sandbox.usher_with_input(&["export", &file], "a passphrase").ok();
    elsewhere.usher_with_input(&["unpack", &file, "--yes"], "a passphrase").ok();
    assert_eq!(elsewhere.serve().text("notes", "jot", json!({})), "called jot");

    let folder = sandbox.path("usher/bundles").read_dir().unwrap().next().unwrap().unwrap().path();
    let is_kept_after = |days: u64| {
        let mut uses: Value = sandbox.read("usher/bundles.json").parse().unwrap();
        let since = &mut uses["bundles"][folder.file_name().unwrap().to_str().unwrap()]["unusedSince"];
        if let Some(seconds) = since.get_mut("secs_since_epoch") {
            *seconds = (seconds.as_u64().unwrap() - days * 24 * 3600).into();
        }
        sandbox.write("usher/bundles.json", uses.to_string());
        std::fs::remove_file(sandbox.path("usher/cache/pruned")).unwrap();
        sandbox.usher(&["list"]).ok();
        folder.exists()
    };
    assert_eq!([0, 40].map(is_kept_after), [true; 2]);
    sandbox.usher(&["remove", "notes", "--yes"]).ok();
    let own = json!({"mcpServers": {"notes": {"command": "node", "args": [folder.join("index.js")]}}});
    sandbox.write("home/.cursor/mcp.json", own.to_string());
    assert_eq!([0, 40].map(is_kept_after), [true; 2]);
    sandbox.write("home/.cursor/mcp.json", "{}");
    assert_eq!([0, 29, 2].map(is_kept_after), [true, true, false]);
}

#[test]
fn an_import_stores_no_placeholder() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.cursor/mcp.json", snippet(&sandbox));
    sandbox.usher(&["import", "--yes", "--no-verify"]).ok();
    assert_eq!(listed(&sandbox)[0]["env"]["API_KEY"], "YOUR_KEY_HERE");
}
