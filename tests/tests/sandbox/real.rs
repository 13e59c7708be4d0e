//! Third-party servers do real work under the policy that `usher confine` proposes, with no editing.

use serde_json::{Value, json};
use usher_tests::{Era, Host, Run, Sandbox, assert_has, binary};

use crate::probe::Probe;

/// On the loopback of the network that each trial has to itself.
const SITE: &str = "http://127.0.0.1:8421";

struct Trial {
    name: &'static str,
    /// Its launcher, its package, and any that it needs beside that.
    fetched: &'static [&'static str],
    /// The program that `cargo xtask setup` installs, if it does.
    installed: Option<&'static str>,
    args: Value,
    env: Value,
    /// A tool, its arguments and a part of its answer. `~` is the home folder.
    calls: Vec<(&'static str, Value, &'static str)>,
}

fn trials() -> Vec<Trial> {
    let trial = |name, fetched: &'static [&'static str], installed, args, env, calls| Trial {
        name,
        fetched,
        installed,
        args,
        env,
        calls,
    };
    let (none, bare) = (|| json!([]), || json!({}));
    let (repository, entity) =
        ("~/repository", json!({"name": "Ada", "entityType": "person", "observations": []}));
    vec![
        trial(
            "filesystem",
            &["npx", "@modelcontextprotocol/server-filesystem@2026.8.31"],
            Some("mcp-server-filesystem"),
            json!(["~/notes"]),
            bare(),
            vec![
                ("write_file", json!({"path": "~/notes/a.txt", "content": "kept"}), "wrote"),
                ("move_file", json!({"source": "~/notes/a.txt", "destination": "~/notes/b.txt"}), "moved"),
                ("read_text_file", json!({"path": "~/notes/b.txt"}), "kept"),
            ],
        ),
        trial(
            "memory",
            &["npx", "@modelcontextprotocol/server-memory@2026.8.31"],
            None,
            none(),
            json!({"MEMORY_FILE_PATH": "~/memory/all.jsonl"}),
            vec![("create_entities", json!({"entities": [entity]}), "Ada"), ("read_graph", bare(), "Ada")],
        ),
        trial(
            "everything",
            &["npx", "@modelcontextprotocol/server-everything@2026.8.31"],
            None,
            none(),
            bare(),
            vec![("get-sum", json!({"a": 40, "b": 2}), "42")],
        ),
        trial(
            "thinking",
            &["npx", "@modelcontextprotocol/server-sequential-thinking@2026.8.31"],
            None,
            none(),
            bare(),
            vec![(
                "sequentialthinking",
                json!({"thought": "First", "thoughtNumber": 1, "totalThoughts": 1, "nextThoughtNeeded": false}),
                "thoughtHistoryLength",
            )],
        ),
        trial(
            "eslint",
            &["npx", "@eslint/mcp@0.3.13"],
            None,
            none(),
            bare(),
            vec![("lint-files", json!({"filePaths": ["~/../project/a.js"]}), "no-debugger")],
        ),
        trial(
            "git",
            &["uvx", "mcp-server-git==2026.10.19"],
            Some("mcp-server-git"),
            json!(["--repository", repository]),
            bare(),
            vec![
                ("git_add", json!({"repo_path": repository, "files": ["a.txt"]}), "staged"),
                ("git_commit", json!({"repo_path": repository, "message": "First"}), "committed"),
                ("git_log", json!({"repo_path": repository}), "Tester"),
            ],
        ),
        trial(
            "fetch",
            &["uvx", "mcp-server-fetch==2026.10.24"],
            None,
            // The site is on loopback.
            json!(["--allow-private-ips"]),
            bare(),
            vec![("fetch", json!({"url": format!("{SITE}/page.txt")}), "Served here")],
        ),
        trial(
            "time",
            &["uvx", "mcp-server-time==2026.10.19"],
            None,
            none(),
            bare(),
            vec![("get_current_time", json!({"timezone": "Asia/Tokyo"}), "+09:00")],
        ),
        trial(
            "sqlite",
            &["uvx", "mcp-server-sqlite==2025.4.25", "mcp<2"],
            None,
            json!(["--db-path", "~/data/shop.db"]),
            bare(),
            vec![
                ("create_table", json!({"query": "CREATE TABLE items (name TEXT)"}), "created"),
                ("write_query", json!({"query": "INSERT INTO items VALUES ('nail')"}), "1"),
                ("read_query", json!({"query": "SELECT name FROM items"}), "nail"),
            ],
        ),
        trial(
            "duckdb",
            &["uvx", "mcp-server-motherduck==1.1.0"],
            None,
            json!(["--db-path", "~/data/shop.duckdb", "--read-write"]),
            bare(),
            vec![
                ("execute_query", json!({"sql": "CREATE TABLE items AS SELECT 'nail' AS name"}), "true"),
                ("execute_query", json!({"sql": "SELECT name FROM items"}), "nail"),
            ],
        ),
        trial(
            "grafana",
            &["uvx", "mcp-grafana==2.1.1"],
            None,
            none(),
            json!({"GRAFANA_URL": SITE, "GRAFANA_SERVICE_ACCOUNT_TOKEN": "none"}),
            vec![("search_dashboards", json!({"query": "sales"}), "Sales by day")],
        ),
    ]
}

/// Runs `usher` in a network of its own, which has the site in it.
fn offline(sandbox: &Sandbox, args: &[&str]) -> std::process::Command {
    let mut command = sandbox.offline_command("python3");
    command.arg("-c").arg(include_str!("site.py")).arg(sandbox.path("site")).arg(binary("usher")).args(args);
    command
}

fn run(trial: &Trial, launch: &[&str], kernel: &str) {
    let sandbox = crate::probe::on(kernel);
    let home = sandbox.home().display().to_string();
    let at_home = |value: &Value| value.to_string().replace('~', &home).parse::<Value>().unwrap();
    sandbox.write("home/.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n");
    sandbox.write("home/repository/a.txt", "text");
    sandbox.write("home/notes/first.txt", "text");
    sandbox.write("project/a.js", "debugger;\n");
    sandbox.write("project/eslint.config.mjs", r#"export default [{rules: {"no-debugger": "error"}}];"#);
    sandbox.write("site/page.txt", "Served here");
    sandbox.write(
        "site/api/search",
        json!([{"title": "Sales by day", "uid": "a", "type": "dash-db"}]).to_string(),
    );
    Run::of(sandbox.command("git").args(["init", "--quiet"]).arg(sandbox.path("home/repository"))).ok();
    let mut args: Vec<_> = launch.iter().skip(2).flat_map(|other| [json!("--with"), json!(other)]).collect();
    args.extend(launch.get(1).map(|package| json!(package)));
    args.extend(trial.args.as_array().unwrap().clone());
    sandbox.set_servers([at_home(
        &json!({"name": trial.name, "command": launch[0], "args": args, "env": trial.env}),
    )]);
    if launch.len() > 1 {
        sandbox.fetch_package(launch[0], &launch[1..]);
        assert_has!(Run::of(&mut offline(&sandbox, &["lock"])).ok(), "is locked at");
    }
    assert_has!(Run::of(&mut offline(&sandbox, &["confine", trial.name, "--yes"])).ok(), "is confined");

    let mut host = Host::spawn(&mut offline(&sandbox, &["serve"]), Era::Legacy);
    host.capabilities = json!({"elicitation": {}});
    host.open();
    // `*` leaves out this machine, so fetch's user is asked about the site.
    host.choose("once");
    for (tool, arguments, expected) in &trial.calls {
        assert_has!(host.text(trial.name, tool, at_home(arguments)), expected);
    }
    assert_eq!(host.questions.len(), usize::from(trial.name == "fetch"), "{:?}", host.questions);
    println!("{}: {}", trial.name, sandbox.usher(&["confine", trial.name, "--json"]).json()["own"]);
}

#[test]
fn a_node_and_a_python_server_work_on_the_oldest_kernel() {
    for trial in trials() {
        trial.installed.inspect(|program| run(&trial, &[program], "2"));
    }
}

#[test]
#[ignore = "installs eleven packages: `cargo xtask confined`"]
fn locked_packages_work_confined() {
    let only = std::env::var("USHER_TEST_SERVER").ok();
    let kernels = crate::probe::KERNELS.iter().cycle();
    for (trial, kernel) in trials()
        .iter()
        .zip(kernels)
        .filter(|(trial, _)| only.as_deref().is_none_or(|only| only.contains(trial.name)))
    {
        run(trial, trial.fetched, kernel);
    }
}
