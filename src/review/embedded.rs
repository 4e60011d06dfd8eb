//! Takes embedded data out of a diff: a notebook's outputs, and long runs of base64. A marker stands in each gap.
//!
//! Only the hunks change. The secret scan and the tools have the whole file.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::diff::FileDiff;
use super::paths;
use crate::git::change::{Hunk, Line, LineKind};

pub const MARKER_START: &str = "[rolegate left out ";
/// Longer than a hash, a signature or a public key, which a reviewer may want to compare.
const SHORTEST_RUN: usize = 2_000;
/// Of base64 that is wrapped. PEM has 64 columns, and MIME 76.
const NARROWEST_BLOCK: usize = 60;
/// Enough of a run to tell what kind of file it holds.
const START_SHOWN: usize = 40;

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
    let has_outputs =
        collapse(&mut diff.hunks, OUTPUTS, |one, next| is_output(one) == is_output(next), |run| is_output(&run[0]));
    let mut has_base64 = collapse(
        &mut diff.hunks,
        BASE64,
        |one, next| one.bytes.len() == next.bytes.len() && is_wrapped_base64(one) && is_wrapped_base64(next),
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
    are_one_run: impl Fn(&Line, &Line) -> bool,
    is_data: impl Fn(&[Line]) -> bool,
) -> bool {
    let continues = |one: &Line, next: &Line| one.mark == next.mark && are_one_run(one, next);
    if !hunks.iter().any(|hunk| hunk.lines.chunk_by(continues).any(&is_data)) {
        return false;
    }
    for Hunk { mut heading, lines } in std::mem::take(hunks) {
        let mut kept = Vec::new();
        for run in lines.chunk_by(continues) {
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

/// The numbers of the lines that lie wholly within a cell's `outputs`. None, unless the text is a sound notebook.
fn output_lines(text: &str) -> Vec<Range<u32>> {
    #[derive(Deserialize)]
    struct Notebook<'a> {
        #[serde(borrow)]
        cells: Vec<Cell<'a>>,
    }
    #[derive(Deserialize)]
    struct Cell<'a> {
        #[serde(borrow)]
        outputs: Option<&'a RawValue>,
    }
    let cells = serde_json::from_str::<Notebook<'_>>(text).map(|notebook| notebook.cells).unwrap_or_default();
    let (mut line, mut counted) = (1, 0);
    let mut line_at = |offset: usize| {
        line += text[counted..offset].matches('\n').count() as u32;
        counted = offset;
        line
    };
    let spans = cells.iter().filter_map(|cell| cell.outputs).map(|outputs| {
        let start = outputs.get().as_ptr().addr() - text.as_ptr().addr();
        line_at(start) + 1..line_at(start + outputs.get().len())
    });
    spans.filter(|span| !span.is_empty()).collect()
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(byte)
}

/// Encoded bytes mix digits and letters, as a long word or number does not.
fn looks_encoded(run: &[u8]) -> bool {
    run.iter().all(is_base64) && run.iter().any(u8::is_ascii_digit) && run.iter().any(u8::is_ascii_alphabetic)
}

/// A list of hashes, which has letters of one case, is for reading.
fn is_wrapped_base64(line: &Line) -> bool {
    let run = line.bytes.trim_ascii();
    let has_both_cases = || run.iter().any(u8::is_ascii_uppercase) && run.iter().any(u8::is_ascii_lowercase);
    run.len() >= NARROWEST_BLOCK && run.iter().all(is_base64) && has_both_cases()
}

/// Whatever stands around a run on its line stays. Returns whether there was one.
fn shorten(line: &mut Vec<u8>) -> bool {
    if line.len() < SHORTEST_RUN {
        return false;
    }
    let mut shown = Vec::new();
    for run in line.chunk_by(|one, next| is_base64(one) == is_base64(next)) {
        if run.len() >= SHORTEST_RUN && looks_encoded(run) {
            shown.extend_from_slice(&run[..START_SHOWN]);
            shown.extend(format!("{MARKER_START}{BASE64}, {} bytes]", run.len() - START_SHOWN).bytes());
        } else {
            shown.extend_from_slice(run);
        }
    }
    std::mem::replace(line, shown).len() != line.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::parts;

    fn shown(path: &str, new: &str) -> String {
        parts::split(&left_out(FileDiff::between(path, "", new).unwrap()), usize::MAX).concat()
    }

    #[test]
    fn the_code_around_base64_stays_under_its_own_numbers() {
        let (run, block) = ("aB3/".repeat(600), format!("{}\n", "aB3/".repeat(16)).repeat(40));
        let expected = format!(
            "## a.py (shown without its base64 data)\n@@ -1 +1 @@\n\
             +run(decode('{}[rolegate left out base64 data, 2360 bytes]=='))\n\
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
