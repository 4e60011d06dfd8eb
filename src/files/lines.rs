//! Shows a part of a line that is too long, and puts the rest back when a model quotes it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::document::Document;

const MAX_LINE: usize = 2_000;
const MAX_FOUND_LINE: usize = 500;

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[… [0-9]+ bytes of line ([0-9]+) cut …\]").expect("the pattern is valid"));

/// The line's start and end, with a marker for what is between them.
pub fn shortened(line: &str, number: usize) -> Cow<'_, str> {
    let Some(cut) = cut(line) else { return line.into() };
    format!("{}{}{}", &line[..cut.start], marker(&cut, number), &line[cut.end..]).into()
}

/// The text, with each marker of [`shortened`] replaced by what it stands for in the document.
pub fn restored(text: &str, document: &Document<'_>) -> Result<String, String> {
    let (mut whole, mut done) = (String::new(), 0);
    for found in MARKER.captures_iter(text) {
        let (quoted, number) = (found.get_match(), found[1].parse::<usize>().unwrap_or(0));
        let line = number.checked_sub(1).and_then(|index| document.lines().nth(index)).unwrap_or_default();
        let meant = match cut(line).filter(|cut| marker(cut, number) == quoted.as_str()) {
            Some(cut) => &line[cut],
            None if document.text().contains(quoted.as_str()) => quoted.as_str(),
            None => {
                let marker = quoted.as_str();
                return Err(format!(
                    "{marker} stands for text that this file does not have there. Read the file again, or copy the text with `bash`."
                ));
            }
        };
        whole.extend([&text[done..quoted.start()], meant]);
        done = quoted.end();
    }
    Ok(whole + &text[done..])
}

/// The part of the line around the byte `at`.
pub fn around(line: &str, at: usize) -> String {
    let start = at.saturating_sub(MAX_FOUND_LINE / 4).min(line.len().saturating_sub(MAX_FOUND_LINE));
    let (start, end) = (line.floor_char_boundary(start), line.ceil_char_boundary(start + MAX_FOUND_LINE));
    let left_out = |bytes| if bytes == 0 { String::new() } else { format!("[… {bytes} bytes cut …]") };
    format!("{}{}{}", left_out(start), &line[start..end], left_out(line.len() - end))
}

fn cut(line: &str) -> Option<Range<usize>> {
    (line.len() > MAX_LINE)
        .then(|| line.floor_char_boundary(MAX_LINE / 2)..line.ceil_char_boundary(line.len() - MAX_LINE / 2))
}

fn marker(cut: &Range<usize>, number: usize) -> String {
    format!("[… {} bytes of line {number} cut …]", cut.len())
}
