use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use clap::Args;
use usher_application::App;
use usher_control::usage::suggestions::{self, Suggestion};
use usher_control::usage::{self, Benefit, Savings, Sleep, Usage};
use usher_ledger::report::{Group, ServerUse};

use crate::figures::{duration, number, row, table};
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
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let usage = usage::report(app, SystemTime::now(), self.days)?;
        if self.json {
            terminal::json(&usage)?;
        } else if usage.summary.days.is_empty() {
            say(format!(
                "Nothing is recorded since {}. Figures appear once a host uses Usher; `usher profile` estimates them now.",
                usage.summary.since
            ));
        } else {
            print(&usage);
            // The figures stand even if a host's files cannot be read.
            next_steps(&suggestions::list(app, SystemTime::now()).await.unwrap_or_default());
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(Usage { summary, sleep, benefit }: &Usage) {
    let total = &summary.total;
    let refused = if total.refused > 0 { format!(", and {} refused", total.refused) } else { String::new() };
    say(format!(
        "Since {}: {}, {} search{}, {}{refused}.\n",
        summary.since,
        count(total.sessions as usize, "session"),
        total.searches,
        if total.searches == 1 { "" } else { "es" },
        count(total.calls as usize, "call"),
    ));
    let mut lines = vec![(Benefit::Tokens, tokens_line(total))];
    lines.extend(sleep.iter().flat_map(sleep_lines));
    lines.sort_by_key(|(about, _)| Some(*about) != *benefit);
    lines.iter().for_each(|(_, line)| say(line));
    say("");
    let each = |tokens: i64| number(total.per_request(tokens));
    let result = if total.freed < 0 { "Usher cost more than it saved" } else { "" };
    let turns = format!("an estimate, for {} in all", count(total.extra_turns as usize, "turn"));
    table(&[
        row(["Context in one request, at the end of an average session", "Tokens", ""]),
        row(["Without Usher: tools", &each(total.baseline), ""]),
        row(["Without Usher: the parts of results that it kept out", &each(total.kept_out), ""]),
        row(["With Usher: its own tools, and servers that keep theirs", &each(total.resting), ""]),
        row(["With Usher: its search answers", &each(total.discovery), ""]),
        row(["With Usher: extra turns", &each(total.turn_cost), &turns]),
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

fn tokens_line(total: &Savings) -> String {
    let tokens = number(total.freed_per_request.abs());
    match total.freed_per_request {
        0 => "Tokens:   no change.".into(),
        ..0 => format!("Tokens:   {tokens} more in each request."),
        _ => {
            // Rounded down, so that it never says 100%.
            let share = 100 * total.freed / (total.baseline + total.kept_out).max(1);
            format!("Tokens:   {tokens} fewer in each request, {share}% less.")
        }
    }
}

fn sleep_lines(sleep: &Sleep) -> Vec<(Benefit, String)> {
    let megabytes = |bytes: i64| format!("{:.0} MB", bytes.abs() as f64 / f64::from(1 << 20));
    let mut memory = format!(
        "Memory:   {} {} in each session: {} in servers left asleep, against {} in relays.",
        megabytes(sleep.freed_bytes),
        if sleep.freed_bytes < 0 { "more" } else { "less" },
        megabytes(sleep.server_bytes),
        megabytes(sleep.relay_bytes),
    );
    if sleep.unmeasured > 0 {
        memory += &format!(" That leaves out {} with no start measured.", count(sleep.unmeasured, "server"));
    }
    let start_up = sleep.slowest.as_ref().map(|slowest| {
        let time = duration(slowest.start_ms as f64);
        (
            Benefit::StartUp,
            format!("Start-up: {} took {time} to start, and most sessions never needed it.", slowest.name),
        )
    });
    [(Benefit::Memory, memory)].into_iter().chain(start_up).collect()
}

fn next_steps(all: &[Suggestion]) {
    const SHOWN: usize = 3;
    for suggestion in all.iter().take(SHOWN) {
        say(format!("\n{}", super::suggestions::describe(suggestion)));
    }
    if all.len() > SHOWN {
        say(format!("\n`usher suggestions` has {} more.", all.len() - SHOWN));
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
        let p95 = server.p95_ms.map(duration);
        let measured = [errors, p95].map(|cell| cell.unwrap_or_else(|| "-".into()));
        rows.push([server.name.clone()].into_iter().chain(figures.map(number)).chain(measured).collect());
    }
    say("");
    table(&rows);
}
