//! Takes embedded data out of a diff: a notebook's outputs, and long runs of base64. A marker stands in each gap.
//!
//! Only the hunks change. The secret scan and the tools have the whole file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::diff::FileDiff;
use super::paths;
use crate::git::change::{Hunk, Line, LineKind};

pub const MARKER_START: &str = "[rolegate left out ";
/// Longer than a hash, a signature or a public key, which a reviewer may want to compare.
const SHORTEST_RUN: usize = 2_000;
/// How much of a long line is judged at a time.
const WINDOW: usize = 128;
/// Enough of a run to tell what kind of file it holds.
const START_SHOWN: usize = 40;

/// Base64 within a line, as JSON and XML escape and wrap it. PEM has 64 columns and MIME 76, so no short word is a part.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    let (part, gap) = (r"(?:[A-Za-z0-9+/]|\\/){60,}", r"(?: |\\[nr]|&#(?:1[03]|x[AaDd]);)+");
    Regex::new(&format!("{part}(?:{gap}{part})*")).expect("the pattern is sound")
});
/// A line of a block: bare, or a string that the next one continues.
static BLOCK_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let part = "[A-Za-z0-9+/]{60,}";
    Regex::new(&format!(r#"^(?:{part}|b?(?:"{part}(?:\\n)?"|'{part}(?:\\n)?') *[+\\]?)$"#))
        .expect("the pattern is sound")
});

const OUTPUTS: &str = "notebook outputs";
const BASE64: &str = "base64 data";
const BOTH: &str = "notebook outputs and base64 data";

pub fn left_out(mut diff: FileDiff) -> FileDiff {
    let is_notebook = paths::extension(&diff.path) == "ipynb";
    let [old, new] = [&diff.old, &diff.new].map(|text| if is_notebook { output_lines(text) } else { Vec::new() });
    let is_output = |line: &Line| {
        let (spans, number) = if line.mark == LineKind::Removed { (&old, line.old) } else { (&new, line.new) };
        spans.get(spans.partition_point(|span| span.end <= number)).is_some_and(|span| span.contains(&number))
    };
    let has_outputs = diff.lines().any(is_output);
    if has_outputs {
        diff.hunks.retain(|hunk| hunk.lines.iter().any(|line| line.mark != LineKind::Context && !is_output(line)));
        collapse(&mut diff.hunks, OUTPUTS, |one, next| is_output(one) == is_output(next), |run| is_output(&run[0]));
        diff.hunks.retain(|hunk| !hunk.lines.iter().all(is_output));
    }
    let mut has_base64 = collapse(
        &mut diff.hunks,
        BASE64,
        |one, next| {
            (one.mark, one.bytes.len()) == (next.mark, next.bytes.len())
                && is_wrapped_base64(one)
                && is_wrapped_base64(next)
        },
        |run| run.len() > 1 && run.len() * run[0].bytes.len() >= SHORTEST_RUN,
    );
    for line in diff.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
        has_base64 |= shorten(&mut line.bytes);
    }
    diff.left_out = match (has_outputs, has_base64) {
        (true, true) => Some(BOTH),
        (true, false) => Some(OUTPUTS),
        (false, _) => has_base64.then_some(BASE64),
    };
    diff.notes.extend(diff.left_out.map(|data| format!("shown without its {data}")));
    diff
}

/// Puts a marker in the place of each run of lines that is data. A new hunk follows it, so that the numbers hold.
fn collapse(
    hunks: &mut Vec<Hunk>,
    what: &str,
    continues: impl Fn(&Line, &Line) -> bool,
    is_data: impl Fn(&[Line]) -> bool,
) -> bool {
    if !hunks.iter().any(|hunk| hunk.lines.chunk_by(&continues).any(&is_data)) {
        return false;
    }
    for Hunk { mut heading, lines } in std::mem::take(hunks) {
        let mut kept = Vec::new();
        for run in lines.chunk_by(&continues) {
            if is_data(run) {
                let bytes = format!("{MARKER_START}{what}, {} lines]\n", run.len()).into();
                kept.push(Line { bytes, ..run[0] });
                hunks.push(Hunk { heading: std::mem::take(&mut heading), lines: std::mem::take(&mut kept) });
            } else {
                kept.extend_from_slice(run);
            }
        }
        hunks.extend((!kept.is_empty()).then_some(Hunk { heading, lines: kept }));
    }
    true
}

/// The numbers of the lines that lie wholly within a cell's `outputs` or the widgets' state. None, unless the text is a sound notebook.
fn output_lines(text: &str) -> Vec<Range<u32>> {
    #[derive(Deserialize)]
    struct Notebook<'a> {
        #[serde(borrow)]
        cells: Vec<Cell<'a>>,
        #[serde(borrow)]
        metadata: Option<Metadata<'a>>,
    }
    #[derive(Deserialize)]
    struct Metadata<'a> {
        #[serde(borrow)]
        widgets: Option<&'a RawValue>,
    }
    #[derive(Deserialize)]
    struct Cell<'a> {
        #[serde(borrow)]
        outputs: Option<&'a RawValue>,
    }
    let Ok(Notebook { cells, metadata }) = serde_json::from_str(text) else { return Vec::new() };
    let widgets = metadata.and_then(|metadata| metadata.widgets);
    let mut outputs = Vec::from_iter(cells.iter().filter_map(|cell| cell.outputs).chain(widgets));
    outputs.sort_by_key(|outputs| outputs.get().as_ptr());
    let (mut line, mut counted) = (1, 0);
    let mut line_at = |offset: usize| {
        line += text[counted..offset].matches('\n').count() as u32;
        counted = offset;
        line
    };
    let spans = outputs.into_iter().map(|outputs| {
        let start = outputs.get().as_ptr().addr() - text.as_ptr().addr();
        line_at(start) + 1..line_at(start + outputs.get().len())
    });
    spans.filter(|span| !span.is_empty()).collect()
}

/// Encoded bytes use most of the alphabet, in both cases, and few signs. Code, padding and hexadecimal hashes don't.
fn looks_encoded(window: &[u8]) -> bool {
    let count = |is_counted: fn(&u8) -> bool| window.iter().filter(|byte| is_counted(byte)).count();
    let kinds = window.iter().fold(0_u128, |seen, byte| seen | (1 << (byte & 0x7f))).count_ones() as usize;
    kinds >= window.len().min(96) / 3
        && count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) >= window.len() / 8
        && count(|byte| b"+/".contains(byte)) <= window.len() / 4
}

/// For each window of a run, whether it looks encoded. The last reaches back, so that it is as long as the others.
fn encoded_windows(run: &[u8]) -> impl Iterator<Item = bool> {
    let ends = (0..run.len()).step_by(WINDOW).map(|start| run.len().min(start + WINDOW));
    ends.map(|end| looks_encoded(&run[end.saturating_sub(WINDOW)..end]))
}

fn is_wrapped_base64(line: &Line) -> bool {
    let run = line.bytes.trim_ascii();
    BLOCK_LINE.is_match(run) && encoded_windows(run).all(|is_encoded| is_encoded)
}

/// The quote that is open after this code, given the one that was open before it.
fn open_quote(mut open: Option<u8>, code: &[u8]) -> Option<u8> {
    let mut bytes = code.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, open) {
            (b'\\', _) => _ = bytes.next(),
            (b'"' | b'\'', None) => open = Some(byte),
            _ if open == Some(byte) => open = None,
            _ => {}
        }
    }
    open
}

/// Leaves out the runs that start a string or follow `base64,`. All else on the line stays. Returns whether any went.
fn shorten(line: &mut Vec<u8>) -> bool {
    if line.len() < SHORTEST_RUN {
        return false;
    }
    let (mut shown, mut done, mut open) = (Vec::new(), 0, None);
    for run in RUN.find_iter(line) {
        let before = &line[done..run.start()];
        (open, done) = (open_quote(open, before), run.end());
        shown.extend_from_slice(before);
        if before.ends_with(b"base64,") || (open.is_some() && matches!(before.last(), Some(b'"' | b'\''))) {
            show_without_data(run.as_bytes(), &mut shown);
        } else {
            shown.extend_from_slice(run.as_bytes());
        }
    }
    shown.extend_from_slice(&line[done..]);
    std::mem::replace(line, shown).len() != line.len()
}

fn show_without_data(mut run: &[u8], shown: &mut Vec<u8>) {
    for windows in Vec::from_iter(encoded_windows(run)).chunk_by(|one, next| one == next) {
        let stretch;
        (stretch, run) = run.split_at(run.len().min(windows.len() * WINDOW));
        if windows[0] && stretch.len() >= SHORTEST_RUN {
            shown.extend_from_slice(&stretch[..START_SHOWN]);
            shown.extend(format!("{MARKER_START}{BASE64}, {} bytes]", stretch.len() - START_SHOWN).bytes());
        } else {
            shown.extend_from_slice(stretch);
        }
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde_json::json;
    use sha2::{Digest, Sha384};

    use super::*;
    use crate::review::parts;

    fn shown(path: &str, new: &str) -> String {
        parts::split(&left_out(FileDiff::between(path, "", new).unwrap()), usize::MAX).concat()
    }

    /// Lines of 64 characters.
    fn data(lines: u32) -> Vec<String> {
        (0..lines).map(|number| BASE64_STANDARD.encode(Sha384::digest(number.to_be_bytes()))).collect()
    }

    #[test]
    fn base64_is_left_out_however_it_is_wrapped() {
        let lines = data(400);
        let in_a_line = ["&#10;", " ", r"\n", r"\r\n"].map(|gap| format!("url(data:a/b;base64,{})", lines.join(gap)));
        let escaped = format!("[\"it's\", \"{}\"]", lines.concat().replace('/', r"\/"));
        let quoted = ["\"\n  \"", "\" +\n  \""].map(|gap| format!("  \"{}\"\n", lines.join(gap)));
        for text in in_a_line.into_iter().chain([escaped]).chain(quoted) {
            assert!(shown("a.txt", &text).len() < 300, "{}", &text[..200]);
        }
    }

    #[test]
    fn code_does_not_pass_for_base64() {
        let (zeros, run, block) = ("+0".repeat(600), data(40).concat(), data(40).join("\n"));
        for text in [
            format!("return base{zeros}+hidden/100{zeros}"),
            format!("eval('{run}{zeros}+hidden/100{zeros}{run}')"),
            format!("a = ''+{run}+hidden+{run}+''"),
            format!("sh -c '{run} hidden {run}'"),
            format!("{block}\n{:/>64}\n{block}", "opt/X11/hidden"),
        ] {
            assert!(shown("a.py", &text).contains("hidden"), "{}", &text[..20]);
        }
    }

    #[test]
    fn a_notebook_that_is_run_again_shows_only_its_edits() {
        let notebook = |run: u32, source: &str| {
            let table = Vec::from_iter((0..200).map(|row| {
                if row % 40 < 20 && row % 2 == 0 { format!("<td>{run}.{row}") } else { format!("<tr>{row}") }
            }));
            let cell = |source| json!({"id": source, "outputs": [{"text": table}], "source": [source]});
            let notebook = json!({"cells": [cell("same()"), cell(source)], "metadata": {"widgets": {"state": table}}});
            serde_json::to_string_pretty(&notebook).unwrap()
        };
        let diff = left_out(FileDiff::between("a.ipynb", &notebook(1, "old()"), &notebook(2, "new()")).unwrap());
        let read = parts::split(&diff, usize::MAX).concat();
        assert!(read.contains("new()") && !read.contains("same()") && !read.contains("<t"), "{read}");
        assert!(read.matches(MARKER_START).count() <= 2 && diff.hunks.len() <= 3, "{read}");
    }

    #[test]
    fn the_code_around_base64_stays_under_its_own_numbers() {
        let (run, block) = (data(40).concat(), data(40).join("\n") + "\n");
        let expected = format!(
            "## a.py (shown without its base64 data)\n@@ -1 +1 @@\n\
             +run(decode('{}[rolegate left out base64 data, 2520 bytes]=='))\n\
             +[rolegate left out base64 data, 40 lines]\n@@ -1 +42 @@\n+after()\n",
            &run[..40]
        );
        assert_eq!(shown("a.py", &format!("run(decode('{run}=='))\n{block}after()\n")), expected);
    }

    #[test]
    fn long_code_and_hashes_are_no_data() {
        for text in ["f(a1);".repeat(900), "x".repeat(9_000), format!("{}\n", "0a".repeat(32)).repeat(90)] {
            assert!(!shown("a.js", &text).contains(MARKER_START));
        }
    }

    #[test]
    fn only_what_a_notebook_itself_takes_for_output_is_left_out() {
        let notebook = "{\"cells\": [{\"outputs\": [\n\"printed\"\n], \"source\": [\"same_line()\",\n\
                        \"\\\"outputs\\\": [\",\n\"hidden()\",\n\"]\"]}]}\n";
        let read = shown("a.ipynb", notebook);
        assert!(!read.contains("printed") && read.contains("same_line()") && read.contains("hidden()"), "{read}");
        assert!(shown("a.json", notebook).contains("printed") && shown("a.ipynb", &notebook[1..]).contains("printed"));
    }
}
