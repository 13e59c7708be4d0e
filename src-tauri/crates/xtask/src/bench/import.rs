//! Importing from a `.claude.json` that has grown large with history.

use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use usher_tests::Sandbox;

use super::{median_of, report, report_time};

const FILE: &str = "home/.claude.json";

/// Half of the servers are the user's, and each of the rest belongs to one project. Each has a secret.
fn claude_file(sandbox: &Sandbox, servers: usize, projects: usize) -> String {
    let server = |number: usize| {
        let entry = json!({"type": "stdio", "command": "npx", "args": ["-y", format!("server-{number}")], "env": {"API_KEY": format!("key-{number:032}")}});
        (format!("server{number}"), entry)
    };
    let project = |number: usize| {
        let prompt = |turn: usize| json!({"display": format!("Explain why test {turn} fails on the \"main\" branch, then fix it.\n").repeat(2), "pastedContents": {}});
        let own = Value::from_iter((number < servers / 2).then(|| server(servers / 2 + number)));
        let history: Value = (0..100).map(prompt).collect();
        let record = json!({"allowedTools": [], "history": history, "mcpServers": own, "hasTrustDialogAccepted": true});
        (sandbox.path(format!("code/project{number}")).to_string_lossy().into_owned(), record)
    };
    format!(
        "{:#}",
        json!({"mcpServers": Value::from_iter((0..servers / 2).map(server)), "projects": Value::from_iter((0..projects).map(project))})
    )
}

pub fn run() -> Result<()> {
    for (servers, projects) in [(100, 500), (400, 2000)] {
        let size = format!("{servers} servers");
        let (mut restores, mut bytes) = (Vec::new(), 0);
        let imported = median_of(5, || {
            let sandbox = Sandbox::new();
            let content = claude_file(&sandbox, servers, projects);
            sandbox.write(FILE, &content);
            let started = Instant::now();
            let printed = sandbox.usher(&["import", "--yes", "--no-verify"]).ok();
            let taken = started.elapsed();
            sandbox.usher(&["restore", "--yes"]).ok();
            restores.push(started.elapsed() - taken);
            assert!(
                printed.contains(&format!("Imported {servers} servers")) && sandbox.read(FILE) == content
            );
            bytes = content.len();
            taken
        });
        report(format!("{size}: size of .claude.json"), format!("{:.1} MB", bytes as f64 / 1e6));
        report_time(format!("{size}: usher import --yes --no-verify"), imported);
        report_time(
            format!("{size}: usher restore --yes"),
            median_of(restores.len(), || restores.pop().unwrap_or_default()),
        );
    }
    Ok(())
}
