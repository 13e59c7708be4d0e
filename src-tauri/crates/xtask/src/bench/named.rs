//! What it costs a host to keep an entry for each server: 38 idle entries, a call through one, and the wait
//! for the tools of ten real servers. The entries are those that `usher connect` writes for Claude Code, so each
//! reads that host's files to find out whether it is named.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use usher_tests::{Run, Sandbox, binary, mock, mocks, processes};

use super::peer::{Peer, call, request, route};
use super::{Table, median, middle, scene};

const ENTRIES: usize = 38;
const PROJECTS: usize = 300;
const PROMPTS: usize = 30;
const TURNS: usize = 20_001;
const LAUNCHES: usize = 3;
/// Long enough for each entry to have looked at its files again.
const SETTLING: Duration = Duration::from_secs(3);
/// Six programs. Four of them twice, as people have them for two folders or two accounts.
const REAL_SERVERS: [&str; 10] = [
    "mcp-server-everything",
    "mcp-server-fetch",
    "mcp-server-filesystem",
    "mcp-server-filesystem",
    "mcp-server-git",
    "mcp-server-git",
    "mcp-server-memory",
    "mcp-server-memory",
    "mcp-server-time",
    "mcp-server-time",
];

pub fn run() -> Result<Table> {
    let mut table = Table::new(&["Named entries", "Beside"]);
    let sandbox = Sandbox::new();
    let server = |number: usize| {
        let tools = (0..scene::TOOLS_PER_SERVER).map(|tool| scene::tool(number, tool));
        mocks::listing(&sandbox, &format!("service{number}"), tools.collect())
    };
    sandbox.set_servers((1..ENTRIES).map(server).chain([mock("service0", &[])]));
    sandbox.usher(&["index"]).ok();
    connect(&sandbox);
    routed_entries(&sandbox, &mut table)?;
    keep_named(&sandbox);
    idle_entries(&sandbox, &mut table)?;
    calls(&sandbox, &mut table);
    real_servers(&mut table)?;
    Ok(table)
}

/// Gives Claude Code the files of a daily user, and then the entries.
fn connect(sandbox: &Sandbox) {
    let record = json!({"hasTrustDialogAccepted": true, "exampleFiles": vec!["src/main.rs"; 40]});
    let projects: Value =
        (0..PROJECTS).map(|number| (format!("/code/project{number}"), record.clone())).collect();
    sandbox.write("home/.claude.json", json!({"projects": projects}).to_string());
    let prompt = format!("---\nname: prompt\n---\n{}", "Read the code before you change it.\n".repeat(150));
    for number in 0..PROMPTS {
        sandbox.write(format!("home/.claude/skills/skill{number}/SKILL.md"), &prompt);
    }
    sandbox.write("project/CLAUDE.md", &prompt);
    sandbox.usher(&["connect", "claude-code", "--yes"]).ok();
}

/// A hook for every tool keeps every server named.
fn keep_named(sandbox: &Sandbox) {
    let hook = json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}});
    sandbox.write("project/.claude/settings.json", hook.to_string());
}

fn entry_words(server: &str) -> [&str; 7] {
    ["serve", "--server", server, "--host", "claude-code", "--mode", "auto"]
}

fn open_entry(sandbox: &Sandbox, server: &str) -> Peer {
    Peer::open(sandbox.command(binary("usher")).args(entry_words(server)))
}

fn routed_entries(sandbox: &Sandbox, table: &mut Table) -> Result<()> {
    let open = |number| open_entry(sandbox, &format!("service{number}"));
    let mut entries: Vec<_> = (0..ENTRIES).map(open).collect();
    let lists_nothing =
        |entry: &mut Peer| !entry.ask(&request("tools/list", json!({}))).contains("inputSchema");
    ensure!(entries.iter_mut().all(lists_nothing), "a server is not behind the route");
    std::thread::sleep(SETTLING);
    let memory = entries.iter().map(|entry| processes::proportional_memory(entry.pid())).sum();
    table.memory("38 entries behind the route: proportional memory", memory);
    table.time("One entry: launch to its handshake", median(LAUNCHES, || open(0)));
    Ok(())
}

fn with_tools(mut peer: Peer) -> Peer {
    peer.time(1, &request("tools/list", json!({})), "inputSchema");
    peer
}

fn idle_entries(sandbox: &Sandbox, table: &mut Table) -> Result<()> {
    let names: Vec<_> = (0..ENTRIES).map(|number| format!("service{number}")).collect();
    let mut entries: Vec<_> = names.iter().map(|name| with_tools(open_entry(sandbox, name))).collect();
    std::thread::sleep(SETTLING);
    let sum = |figure: fn(u32) -> u64| entries.iter().map(|entry| figure(entry.pid())).sum::<u64>();
    table.memory("38 idle entries: proportional memory", sum(processes::proportional_memory));
    table.put("38 idle entries: inotify instances", sum(|pid| processes::inotify_instances(pid) as u64));
    // Indexing started each once.
    let started: usize = names.iter().map(|name| sandbox.events(name, "start").len() - 1).sum();
    table.put("38 idle entries: servers started", started);

    sandbox.usher(&["pause"]).ok();
    let is_paused = |entry: &mut Peer| entry.ask(&call("echo", json!({}))).contains("is paused");
    let paused = entries.iter_mut().map(is_paused).filter(|is_paused| *is_paused).count();
    table.put("38 idle entries: next calls that a pause stopped", paused);
    sandbox.usher(&["resume"]).ok();
    ensure!(paused == ENTRIES, "a call got past the pause");
    Ok(())
}

/// The two take turns call by call, so that they meet the same cores.
fn calls(sandbox: &Sandbox, table: &mut Table) {
    let arguments = json!({"text": "x".repeat(200)});
    let mut ways = [
        (open_entry(sandbox, "service0"), call("echo", arguments.clone()), Vec::new()),
        (Peer::relay(sandbox, "meta"), route("service0", "echo", arguments), Vec::new()),
    ];
    for _ in 0..TURNS {
        for (peer, request, times) in &mut ways {
            times.push(peer.time(1, request, "xxx"));
        }
    }
    for (_, _, times) in ways {
        table.time("A 200-byte call, beside `route`", middle(times));
    }
}

/// A host starts all its entries at once.
fn real_servers(table: &mut Table) -> Result<()> {
    crate::setup::all()?;
    let entry = |number: usize| -> Value {
        json!({"name": format!("real{number}"), "command": REAL_SERVERS[number]})
    };
    let sandbox = Sandbox::with((0..REAL_SERVERS.len()).map(entry));
    Run::of(sandbox.offline_command(binary("usher")).arg("index")).ok();
    connect(&sandbox);
    keep_named(&sandbox);
    let named = |number: usize| {
        let mut command = sandbox.offline_command(binary("usher"));
        command.args(entry_words(&format!("real{number}")));
        command
    };
    let direct = |number: usize| sandbox.offline_command(REAL_SERVERS[number]);
    for command in [&named as &(dyn Fn(usize) -> Command + Sync), &direct] {
        let open = |number| with_tools(Peer::open(command(number).stderr(std::process::Stdio::null())));
        let open_all = || {
            std::thread::scope(|scope| {
                let opening: Vec<_> =
                    (0..REAL_SERVERS.len()).map(|number| scope.spawn(move || open(number))).collect();
                let joined = opening.into_iter().map(|thread| thread.join());
                joined
                    .map(|peer| peer.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                    .collect::<Vec<_>>()
            })
        };
        table.time("Ten real servers: launch to all tools, beside no relay", median(LAUNCHES, open_all));
    }
    Ok(())
}
