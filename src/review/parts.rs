//! A file's diff as a model reads it. A large one is split into parts, and nothing is cut.

use std::fmt::Write;

use super::diff::{FileDiff, shown_path};
use crate::git::change::{Hunk, Line};
use crate::text;

/// Room for what is added to a part after it is filled: a hunk's header and its number.
const RESERVE: usize = 300;
/// However long the file's title is, each part makes this much progress.
const LEAST_ROOM: usize = 200;

/// Each part starts with the file's name, and takes at most `limit` bytes.
pub fn split(diff: &FileDiff, limit: usize) -> Vec<String> {
    let title = title(diff);
    let room = limit.saturating_sub(title.len() + RESERVE).max(LEAST_ROOM);
    let (mut bodies, mut body) = (Vec::new(), String::new());
    for hunk in &diff.hunks {
        // A hunk that would fit in a part of its own is not torn.
        let size: usize = hunk.lines.iter().map(|line| line.bytes.len() + 1).sum();
        let mut must_break = size <= room && body.len() + size > room;
        for (position, line) in hunk.lines.iter().enumerate() {
            let content = String::from_utf8_lossy(&line.bytes);
            for (nth, chunk) in chunks(content.trim_end_matches('\n'), room).enumerate() {
                if !body.is_empty() && (must_break || body.len() + chunk.len() > room) {
                    bodies.push(std::mem::take(&mut body));
                }
                must_break = false;
                if body.is_empty() || (position, nth) == (0, 0) {
                    write_header(&mut body, hunk, line, nth > 0);
                }
                let _ = writeln!(body, "{}{chunk}", line.mark as u8 as char);
            }
        }
    }
    if bodies.is_empty() {
        return vec![format!("{title}\n{body}")];
    }
    bodies.push(body);
    bodies.iter().zip(1..).map(|(body, part)| format!("{title}, part {part} of {}\n{body}", bodies.len())).collect()
}

/// The title and the changed lines alone, from a file's parts, in `limit` bytes if the title fits.
pub fn condense(parts: &[String], limit: usize) -> String {
    const ROOM_FOR_NOTE: usize = 40;
    let title = parts.first().and_then(|part| part.lines().next()).unwrap_or_default();
    let mut lines = parts.iter().flat_map(|part| part.lines()).filter(|line| line.starts_with(['+', '-', '@']));
    let mut shown = format!("{title}\n");
    while let Some(line) = lines.next() {
        if shown.len() + line.len() + ROOM_FOR_NOTE > limit {
            let _ = writeln!(shown, "[{} more lines: call `diff`]", lines.count() + 1);
            break;
        }
        let _ = writeln!(shown, "{line}");
    }
    shown
}

fn title(diff: &FileDiff) -> String {
    let notes = if diff.notes.is_empty() { String::new() } else { format!(" ({})", diff.notes.join("; ")) };
    format!("## {}{notes}", shown_path(&diff.path))
}

fn write_header(body: &mut String, hunk: &Hunk, line: &Line, is_mid_line: bool) {
    let heading = if is_mid_line { "(one long line goes on)".into() } else { text::one_line(&hunk.heading) };
    let heading = &heading[..heading.floor_char_boundary(80)];
    let _ = writeln!(body, "{}", format!("@@ -{} +{} @@ {heading}", line.old, line.new).trim_end());
}

/// One chunk, unless the line is longer than a part.
fn chunks(line: &str, room: usize) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let (chunk, after) = rest.map(|rest| rest.split_at(rest.floor_char_boundary(room)))?;
        rest = Some(after).filter(|after| !after.is_empty());
        Some(chunk)
    })
}
