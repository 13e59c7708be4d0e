//! A benchmark's figures, printed as Markdown.

use std::fmt::{self, Display};
use std::time::Duration;

pub struct Table {
    columns: Vec<String>,
    rows: Vec<(String, Vec<String>)>,
}

impl Table {
    pub fn new(columns: &[&str]) -> Self {
        Self { columns: columns.iter().map(ToString::to_string).collect(), rows: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Fills the row's next cell. A whole table takes minutes, so each figure also goes to stderr.
    pub fn put(&mut self, row: &str, figure: impl Display) {
        eprintln!("{row}: {figure}");
        match self.rows.iter_mut().find(|(name, _)| name == row) {
            Some((_, cells)) => cells.push(figure.to_string()),
            None => self.rows.push((row.to_owned(), vec![figure.to_string()])),
        }
    }

    pub fn time(&mut self, row: &str, time: Duration) {
        let (figure, unit) = match time.as_secs_f64() {
            seconds @ 1.0.. => (seconds, "s"),
            seconds @ 0.001.. => (seconds * 1e3, "ms"),
            seconds => (seconds * 1e6, "µs"),
        };
        self.put(row, format!("{figure:.*} {unit}", usize::from(figure < 10.0)));
    }

    pub fn memory(&mut self, row: &str, bytes: u64) {
        let megabytes = bytes as f64 / f64::from(1 << 20);
        self.put(row, format!("{megabytes:.*} MB", usize::from(megabytes < 20.0)));
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| | {} |\n|---{}|", self.columns.join(" | "), "|---".repeat(self.columns.len()))?;
        self.rows.iter().try_for_each(|(name, cells)| writeln!(f, "| {name} | {} |", cells.join(" | ")))
    }
}
