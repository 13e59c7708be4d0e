//! Numbers as people read them.

use crate::terminal::say;

/// `-12,345`.
pub fn number(value: impl Into<i128>) -> String {
    let mut text = value.into().to_string();
    let digits = text.trim_start_matches('-').len();
    for from_end in (3..digits).step_by(3).rev() {
        text.insert(text.len() - from_end, ',');
    }
    text
}

pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ..10.0 => format!("{milliseconds:.1} ms"),
        ..1000.0 => format!("{milliseconds:.0} ms"),
        _ => format!("{:.1} s", milliseconds / 1000.0),
    }
}

/// A bar that is `width` long at `whole`, and shows for any part above zero.
pub fn bar(part: u64, whole: u64, width: usize) -> String {
    let length = (part.min(whole) as f64 / whole.max(1) as f64 * width as f64) as usize;
    if length == 0 && part > 0 { "▏".to_owned() } else { "█".repeat(length) }
}

/// Prints a table whose first column and last are text, and whose others are numbers.
pub fn table(rows: &[Vec<String>]) {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    for row in rows {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let cell = cell.replace('\n', " ");
            if column == 0 || column + 1 == widths.len() {
                format!("{cell:width$}  ")
            } else {
                format!("{cell:>width$}  ")
            }
        });
        say(cells.collect::<String>().trim_end());
    }
}

pub fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).into()
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn thousands_are_marked() {
        assert_eq!([0, 999, -100, 1000, -1_234_567].map(number), ["0", "999", "-100", "1,000", "-1,234,567"]);
    }
}
