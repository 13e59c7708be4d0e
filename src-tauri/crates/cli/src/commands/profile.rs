use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use usher_application::App;
use usher_catalog::Server;
use usher_control::profile::{self, HostProfile, Replay, Report, Source, Tokenizer};

use crate::figures::{bar, number, row, table};
use crate::terminal::{self, count, say};

const BAR_WIDTH: usize = 32;
const ASSERTION_FAILED: u8 = 2;

#[derive(Args)]
pub struct Profile {
    /// Measure the servers of this host's file, such as `.mcp.json`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["config", "project_config"])]
    host_config: Option<PathBuf>,
    /// Replay a session that `usher serve --trace-out` or McpOrchestrator recorded
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The same as `--format json`
    #[arg(long)]
    json: bool,
    /// cl100k_base or o200k_base
    #[arg(long, default_value_t)]
    tokenizer: Tokenizer,
    /// Exit with 2 if Usher saves nothing
    #[arg(long)]
    assert_favorable: bool,
    /// Start the servers of a file found in the folder without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
}

impl Profile {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let trace = self.trace.as_deref().map(profile::read_trace).transpose()?;
        let context = &app.context;
        let is_named =
            self.host_config.is_some() || context.config.is_some() || context.project_config.is_some();
        // A trace and an assertion are about one set of servers.
        let source = if is_named || trace.is_some() || self.assert_favorable {
            Source::find(context, self.host_config.as_deref())?
        } else {
            Source::of_hosts(context)?
        };
        if !self.yes && !source.unaccepted.is_empty() {
            ask(&source)?;
        }
        let report = profile::measure(app, source, self.tokenizer, trace.as_deref()).await;
        if report.profile.servers.is_empty() {
            bail!("no server of {} could be measured.{}", report.source.display(), unmeasured(&report));
        }
        if self.json || self.format == Format::Json {
            terminal::json(&report)?
        } else {
            print(&report)
        }
        Ok(ExitCode::from(if self.assert_favorable && !report.profile.favorable {
            ASSERTION_FAILED
        } else {
            0
        }))
    }
}

fn ask(source: &Source) -> Result<()> {
    terminal::warn(format!("To measure {}, Usher would start:", source.path.display()));
    source
        .unaccepted
        .iter()
        .for_each(|server| terminal::warn(format!("  {}", launch(server).replace('\n', "\\n"))));
    if !terminal::is_interactive() {
        bail!(
            "nothing was started, as there is no terminal to ask at. Run it again with --yes, or name the file."
        );
    }
    if !terminal::confirm("Start them?")? {
        bail!("nothing was started.");
    }
    Ok(())
}

/// Variables and headers go by name alone, since their values may be credentials.
fn launch(server: &Server) -> String {
    let words: Vec<_> =
        server.command.iter().chain(&server.args).chain(&server.url).map(String::as_str).collect();
    let given: Vec<_> =
        server.env.keys().chain(&server.env_file).chain(server.headers.keys()).map(String::as_str).collect();
    let given = if given.is_empty() { String::new() } else { format!(", with {}", given.join(", ")) };
    let folder = server.working_directory.as_ref().map(|folder| format!(", in {folder}")).unwrap_or_default();
    format!("{}: {}{folder}{given}", server.name, words.join(" "))
}

fn unmeasured(report: &Report) -> String {
    report
        .unmeasured
        .iter()
        .map(|server| format!("\n  {} {}", server.name, server.problem.replace('\n', "\n    ")))
        .collect()
}

fn print(report: &Report) {
    let profile = &report.profile;
    let subject =
        if report.hosts.is_empty() { report.source.display().to_string() } else { "Your servers".into() };
    say(format!("{subject}, in {} tokens\n", profile.tokenizer));
    let largest = profile.servers.first().map_or(0, |server| server.tokens);
    let mut rows = vec![row(["Server", "Tools", "Tokens", ""])];
    for server in &profile.servers {
        rows.push(row([
            &server.name,
            &server.tools.to_string(),
            &number(server.tokens),
            &bar(server.tokens, largest, BAR_WIDTH),
        ]));
    }
    table(&rows);
    if !report.unmeasured.is_empty() {
        say(format!("\nLeft out of every figure:{}", unmeasured(report)));
    }

    say("");
    if !report.hosts.is_empty() {
        return print_hosts(&report.hosts);
    }
    let with = |case: &str, tokens: u64| row([case, &number(tokens), &against(tokens, profile.baseline)]);
    table(&[
        row(["Context in each request", "Tokens", ""]),
        row(["Without Usher, everything loaded", &number(profile.baseline), ""]),
        with("With Usher at rest (best case)", profile.resting),
        with("With Usher after one search", profile.one_search),
        with("With Usher after reading every tool (worst case)", profile.worst_case),
    ]);
    say("\nA host with a tool search of its own does not load everything. At rest:");
    let deferring = |host: &str, tokens: u64| {
        row([host, &number(tokens), &format!("Usher: {}", against(profile.resting, tokens))])
    };
    table(&[
        deferring("  listing tools' names, like Claude Code", profile.baseline_tool_names),
        deferring("  listing servers' names, like Codex", profile.baseline_server_names),
    ]);
    if let Some(replay) = &profile.trace {
        print_replay(replay, profile.baseline);
    }
    say(format!("\n{}", verdict(report)));
}

fn print_hosts(hosts: &[HostProfile]) {
    let mut rows = vec![row(["In each request", "Servers", "Without Usher", "With Usher", ""])];
    for host in hosts {
        let through = host.resting + host.discovery + host.turn_cost;
        let change = if host.routed == 0 { "no saving".into() } else { against(through, host.without_usher) };
        let loading = if host.defers { "it searches tools by itself" } else { "it loads every tool" };
        let (servers, without) = (host.servers.to_string(), number(host.without_usher));
        rows.push(row([&host.name, &servers, &without, &number(through), &format!("{change}; {loading}")]));
    }
    table(&rows);
    say(
        "\nWith Usher is in auto mode unless you chose another, with one search and its turn where a host loads every tool. Nothing was changed.",
    );
}

fn against(tokens: u64, baseline: u64) -> String {
    match baseline.checked_sub(tokens) {
        Some(saved) => format!("{:.1}% less", (saved * 1000 / baseline.max(1)) as f64 / 10.0),
        None => format!("{} more", number(tokens - baseline)),
    }
}

fn print_replay(replay: &Replay, baseline: u64) {
    say("");
    let largest = replay.turns.last().map_or(0, |turn| turn.tokens).max(baseline);
    let mut rows = vec![row(["Turn", "Context", "Saved", "Saved so far", ""])];
    for turn in &replay.turns {
        let loaded: String = turn.loaded.iter().map(|name| format!(" +{name}")).collect();
        let curve = bar(turn.tokens, largest, BAR_WIDTH) + &loaded;
        rows.push(row([
            &turn.turn.to_string(),
            &number(turn.tokens),
            &number(turn.saved),
            &number(turn.saved_so_far),
            &curve,
        ]));
    }
    table(&rows);
    say(replay
        .break_even_turn
        .map_or("Break-even: never.".into(), |turn| format!("Break-even: turn {turn}.")));
    for (label, names) in
        [("Never loaded", &replay.never_loaded), ("In the trace but not measured", &replay.unknown_servers)]
    {
        if !names.is_empty() {
            say(format!("{label}: {}", names.join(", ")));
        }
    }
}

fn verdict(Report { profile, .. }: &Report) -> String {
    let (saved, when) = match &profile.trace {
        Some(replay) => (replay.saved, format!("over these {}", count(replay.turns.len(), "turn"))),
        None => {
            (profile.baseline as i64 - profile.one_search as i64, "in each request after one search".into())
        }
    };
    if profile.favorable {
        format!("Usher frees {} tokens {when}, against loading everything.", number(saved))
    } else {
        format!(
            "Usher loses: it costs {} more tokens {when} than loading everything. Keep these servers in the \
             host, or use `usher serve --mode direct`.",
            number(saved.unsigned_abs())
        )
    }
}
