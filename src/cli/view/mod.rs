//! All that reaches the terminal passes through here, and so stays text.

pub mod events;
pub mod report;

use std::io::{BufWriter, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, IoContext, Result};
use crate::text;

// A reader that has gone, as with `| head`, is no reason to stop work. So write errors are dropped.

pub fn print(lines: &str) {
    if !lines.is_empty() {
        let _ = writeln!(std::io::stdout(), "{}", text::for_terminal(lines));
    }
}

pub fn print_json(value: &impl Serialize) {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let _ = serde_json::to_writer_pretty(&mut out, value).map(|()| writeln!(out));
}

pub fn print_json_line(value: &impl Serialize) {
    let _ = serde_json::to_string(value).map(|line| writeln!(std::io::stdout(), "{line}"));
}

/// For what is no part of a command's result.
pub fn aside(lines: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::for_terminal(lines));
}

pub fn complain(error: &Error) {
    aside(&format!("error: {error}"));
}

pub fn prompt(text: &str) {
    let _ = write!(std::io::stdout(), "{}", text::for_terminal(text)).and_then(|()| std::io::stdout().flush());
}

pub fn confirm(question: &str) -> Result<bool> {
    prompt(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).on("read", "the answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn indented(text: &str) -> String {
    prefixed("  ", text)
}

/// A model's or a stranger's words, marked on each line so that they can't pass for the engine's.
pub fn quoted(text: &str) -> String {
    prefixed("  │ ", text)
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.trim_end().lines().map(|line| format!("{prefix}{line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// Columns that line up, wide characters included.
pub fn table(rows: &[Vec<String>]) -> String {
    let width_of =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width_of).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Such as `950`, `12.3k` or `4.1M`.
pub fn count(tokens: u64) -> String {
    match tokens {
        ..1_000 => tokens.to_string(),
        1_000..999_950 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}
