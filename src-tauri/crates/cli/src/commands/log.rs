//! `log`: what agents called, and why a call failed.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};
use usher_catalog::Context;
use usher_control::usage::{self, Advice, Filter, LogEntry};
use usher_ledger::{Kind, Outcome};

use crate::figures::duration;
use crate::terminal::{self, say, warn};

const USUAL_LIMIT: u32 = 50;

#[derive(Args)]
pub struct Log {
    /// Only this server's
    name: Option<String>,
    /// Only errors, failures and refusals
    #[arg(long)]
    failed: bool,
    /// Only from then on: 30m, 2h, 3d, today, yesterday, 2026-06-15 or "2026-06-15 14:00"
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, &ZonedDateTime::now()))]
    since: Option<Timestamp>,
    /// Only the latest N [default: 50, or all with --since]
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Print the records as JSON, newest first
    #[arg(long)]
    json: bool,
    /// Erase all recorded arguments, errors and stderr, for good
    #[arg(long, exclusive = true)]
    forget: bool,
}

impl Log {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        if self.forget {
            anyhow::ensure!(context.host.is_none(), "--forget is for every host, so nothing was done.");
            usage::forget_texts(context)?;
            say("The log now has no arguments, errors or stderr.");
            return Ok(ExitCode::SUCCESS);
        }
        let limit = self.limit.unwrap_or(if self.since.is_some() { u32::MAX } else { USUAL_LIMIT });
        let is_filtered =
            self.failed || self.since.is_some() || self.name.is_some() || context.host.is_some();
        let filter = Filter {
            host: context.host.clone(),
            server: self.name,
            problems: self.failed,
            since: self.since.map(Timestamp::as_millisecond),
            limit: Some(limit),
            ..Filter::default()
        };
        let entries = usage::log(context, &filter)?;
        if self.json {
            terminal::json(&entries)?;
        } else if entries.is_empty() {
            say(if is_filtered {
                "Nothing in the log matches."
            } else {
                "No agent has called anything yet."
            });
        } else {
            print(&entries);
            if self.limit.is_none() && entries.len() == limit as usize {
                warn(format!("These are the latest {limit}. --since or --limit shows more."));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn moment(text: &str, now: &ZonedDateTime) -> Result<Timestamp, String> {
    let text = text.trim();
    let time = match text.to_lowercase().as_str() {
        "today" => now.start_of_day(),
        "yesterday" => now.yesterday().and_then(|day| day.start_of_day()),
        _ if let Ok(exact) = text.parse() => return Ok(exact),
        _ if let Ok(local) = text.parse::<civil::DateTime>() => {
            local.to_zoned_datetime(now.time_zone().clone())
        }
        lower => lower.parse::<Span>().and_then(|span| now.checked_sub(span.abs())),
    };
    time.map(|time| time.timestamp()).map_err(|_| {
        "give a span such as 30m, 2h or 3d; today or yesterday; or a date such as 2026-06-15".into()
    })
}

/// The latest last, where a terminal shows it.
fn print(entries: &[LogEntry]) {
    let zone = TimeZone::system();
    let one_line = |text: &str| text.replace(['\n', '\r', '\t'], " ");
    let hosts = entries.iter().map(|entry| entry.record.host.chars().count()).max().unwrap_or(0);
    for LogEntry { record, advice } in entries.iter().rev() {
        let time = Timestamp::from_millisecond(record.ended).unwrap_or_default();
        let outcome = match record.outcome {
            Outcome::Ok => "ok",
            Outcome::Error => "error",
            Outcome::Failed => "failed",
            Outcome::Refused => "refused",
            Outcome::Cancelled => "cancelled",
            Outcome::Empty => "no match",
        };
        let kind = match record.kind {
            Kind::Call => "",
            Kind::Search => "search ",
            Kind::Browse => "browse ",
            Kind::List => "list ",
            Kind::Skill => "skill ",
        };
        let names: Vec<_> = record.server.iter().chain(&record.tool).map(|name| one_line(name)).collect();
        let took = if record.duration_ms > 0.0 { duration(record.duration_ms) } else { "-".into() };
        let time = zone.to_datetime(time).strftime("%F %T");
        let host = one_line(&record.host);
        say(format!("{time}  {host:hosts$}  {outcome:9}  {took:>7}  {kind}{}", names.join("/")).trim_end());

        let part = |label: &str, text: &str| {
            if !text.is_empty() {
                say(format!("    {label:11}{}", text.trim_end().replace('\n', &format!("\n{:15}", ""))));
            }
        };
        part("Arguments", record.arguments.as_deref().unwrap_or_default());
        if let Some(problem) = &record.problem {
            part("Cause", &problem.message);
            part("Error", &problem.error);
            part("Stderr", &problem.stderr);
        }
        if let Some(Advice { text, command }) = advice {
            part("Fix", &format!("{text}\n{}", command.as_deref().unwrap_or_default()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_a_span_a_day_or_a_time_in_the_users_zone() {
        let now: ZonedDateTime = "2026-06-15T12:00+02:00[+02:00]".parse().unwrap();
        for (text, expected) in [
            ("30m", "15T09:30"),
            ("2H", "15T08:00"),
            ("3 days ago", "12T10:00"),
            ("1w", "08T10:00"),
            (" Today", "14T22:00"),
            ("yesterday", "13T22:00"),
            ("2026-06-10", "09T22:00"),
            ("2026-06-10 14:00", "10T12:00"),
            ("2026-06-10T14:00:00Z", "10T14:00"),
        ] {
            assert_eq!(moment(text, &now).unwrap().to_string(), format!("2026-06-{expected}:00Z"), "{text}");
        }
        assert!(["", "soon", "5", "2026-13-01", "19998y"].iter().all(|text| moment(text, &now).is_err()));
    }
}
