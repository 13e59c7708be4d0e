//! jq filters on results.
//!
//! A filter is a program that an agent wrote. It can loop, fill the memory or overflow the stack, and jaq cannot
//! be interrupted, so each runs in a process of its own: this binary again, which watches itself.

mod engine;
mod python;
mod shape;
mod worker;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use usher_wire::Raw;

pub use shape::shape;
pub use worker::work;

/// The one argument at which the program must call [`work`].
pub const WORKER_ARGUMENT: &str = "--filter-worker";

/// What a filter gets for a text: the array or object that all of it spells, or else the string.
pub fn value_of(text: &str) -> Raw {
    let trimmed = text.trim_start_matches('\u{feff}').trim();
    let json = || Raw::parse(trimmed).ok().or_else(|| Raw::parse(python::as_json(trimmed)?).ok());
    trimmed.starts_with(['{', '[']).then(json).flatten().unwrap_or_else(|| Raw::of(text))
}

/// Each value that `filter` gives, or a sentence on why it failed. It blocks.
pub fn run(program: &Path, filter: &str, input: &Raw) -> Result<Vec<Raw>, String> {
    let mut command = Command::new(program);
    command.arg(WORKER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, usher_os::CREATE_NO_WINDOW);
    let unstarted = |cause| format!("{} would not run: {cause}.", program.display());
    let mut worker = command.spawn().map_err(unstarted)?;
    if let Some(mut stdin) = worker.stdin.take() {
        // It reads all of this before it writes, and its exit explains a failure here.
        let _ = write!(stdin, "{}\n{input}", Raw::of(filter));
    }
    let output = worker.wait_with_output().map_err(unstarted)?;
    let said = String::from_utf8_lossy(&output.stdout);
    match output.status.code() {
        Some(0) => said
            .lines()
            .map(Raw::parse)
            .collect::<Result<_, _>>()
            .map_err(|_| "It gave a value that is not JSON.".into()),
        Some(worker::FAILED) => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
        _ => Err("It nests too deeply, or needs too much memory.".into()),
    }
}

/// The values a line each, strings without their quotes, as `jq -r` prints them.
pub fn as_lines(values: &[Raw]) -> String {
    let lines: Vec<_> = values.iter().map(|value| value.text().unwrap_or(value.as_str().into())).collect();
    lines.join("\n")
}
