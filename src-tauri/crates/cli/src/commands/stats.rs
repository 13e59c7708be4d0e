use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use clap::Args;
use usher_catalog::Context;
use usher_control::usage::{self, Summary};
use usher_ledger::report::{Group, ServerUse};

use crate::figures::{number, row, table};
use crate::terminal::{self, count, say};

#[derive(Args)]
pub struct Stats {
    /// How many days to cover, today included
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    days: u32,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Stats {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let summary = usage::summary(&context.home, SystemTime::now(), self.days)?;
        if self.json {
            terminal::json(&summary)?;
        } else if summary.days.is_empty() {
            say(format!(
                "Nothing is recorded since {}. Figures appear once a host uses Usher; `usher profile` estimates them now.",
                summary.since
            ));
        } else {
            print(&summary);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(summary: &Summary) {
    let total = &summary.total;
    say(format!(
        "Since {}: {}, {} search{}, {}.\n",
        summary.since,
        count(total.sessions as usize, "session"),
        total.searches,
        if total.searches == 1 { "" } else { "es" },
        count(total.calls as usize, "call"),
    ));
    let each = |tokens: i64| number(tokens.checked_div(total.sessions).unwrap_or(0));
    let result = if total.freed < 0 { "Usher cost more than it saved" } else { "" };
    table(&[
        row(["Context in one request, at the end of an average session", "Tokens", ""]),
        row(["Without Usher", &each(total.baseline), ""]),
        row(["Usher's own tools", &each(total.resting), ""]),
        row(["Usher's search answers", &each(total.discovery), ""]),
        row(["Freed", &each(total.freed), result]),
    ]);
    groups("Day", &summary.days);
    groups("Host", &summary.hosts);
    servers(&summary.servers);
    if !summary.never_used.is_empty() {
        say(format!("\nNever used: {}", summary.never_used.join(", ")));
    }
    say(
        "\nTokens are cl100k_base. Usher cannot see a host's requests, so this is context freed, not money saved.",
    );
    if total.deferring_sessions > 0 {
        say("A host that defers tools by itself is compared with that, not with everything loaded.");
    }
}

fn groups(title: &str, groups: &[Group]) {
    let mut rows =
        vec![row([title, "Sessions", "Searches", "Calls", "Freed per request", "Over all sessions", ""])];
    for Group { name, savings } in groups {
        let figures =
            [savings.sessions, savings.searches, savings.calls, savings.freed_per_request, savings.freed];
        let remark = if title == "Host" && savings.deferring_sessions > 0 { "defers tools" } else { "" };
        rows.push([name.clone()].into_iter().chain(figures.map(number)).chain([remark.into()]).collect());
    }
    say("");
    table(&rows);
}

fn servers(servers: &[ServerUse]) {
    let mut rows =
        vec![row(["Server", "Tools", "Tokens", "Freed per request", "Calls", "Errors", "p95", ""])];
    for server in servers {
        let figures = [server.tools, server.tokens, server.savings.freed_per_request, server.savings.calls];
        let errors = server.error_rate.map(|rate| format!("{:.0}%", rate * 100.0));
        let p95 = server.p95_ms.map(|ms| format!("{ms:.*} ms", usize::from(ms < 10.0)));
        let measured = [errors, p95].map(|cell| cell.unwrap_or_else(|| "-".into()));
        rows.push([server.name.clone()].into_iter().chain(figures.map(number)).chain(measured).collect());
    }
    say("");
    table(&rows);
}
