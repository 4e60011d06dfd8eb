//! Puts new text into a document, so that what a model left as it was shown keeps its bytes.

use std::char::REPLACEMENT_CHARACTER;
use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::LineEnds;
use super::document::Document;

/// After this, the lines that are not yet compared count as changed.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// The file's bytes, with each range of its text replaced. The ranges are in order, and don't overlap.
pub fn rewrite<'n>(
    document: &Document<'_>,
    replacements: impl IntoIterator<Item = (Range<usize>, &'n str)>,
) -> Result<Vec<u8>, String> {
    let mut writer = Writer {
        document,
        is_lossy: document.invalid_count() > 0,
        has_unknown_encoding: document.has_unknown_encoding(),
        output: document.byte_order_mark().to_vec(),
    };
    let (mut done, mut diffs) = (0, HashMap::new());
    for (range, new) in replacements {
        let old = &document.text()[range.clone()];
        for (changed, lines) in &*diffs.entry((old, new)).or_insert_with(|| changed_lines(old, new)) {
            let changed = range.start + changed.start..range.start + changed.end;
            document.copy(done..changed.start, &mut writer.output);
            done = changed.end;
            writer.replace(changed, lines, &range)?;
        }
    }
    document.copy(done..document.text().len(), &mut writer.output);
    Ok(writer.output)
}

/// The same file with one kind of line end.
pub fn with_line_ends(document: &Document<'_>, line_ends: LineEnds) -> Vec<u8> {
    let (mut output, mut start) = (document.byte_order_mark().to_vec(), 0);
    for (end, _) in document.text().match_indices('\n') {
        document.copy(start..end, &mut output);
        let line_end = match line_ends {
            LineEnds::Keep => document.line_end_at(end),
            LineEnds::Lf => "\n",
            LineEnds::Crlf => "\r\n",
        };
        document.encode(line_end, &mut output);
        start = end + 1;
    }
    document.copy(start..document.text().len(), &mut output);
    output
}

/// Each run of lines of `old` that `new` does not have, and what is there instead.
fn changed_lines<'n>(old: &str, new: &'n str) -> Vec<(Range<usize>, &'n str)> {
    let [old_lines, new_lines] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    let (mut changes, mut old_at, mut new_at) = (Vec::new(), 0, 0);
    for op in capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, Some(Instant::now() + DIFF_TIME)) {
        let old_end = old_at + length(&old_lines[op.old_range()]);
        let new_end = new_at + length(&new_lines[op.new_range()]);
        if op.tag() != DiffTag::Equal {
            changes.push((old_at..old_end, &new[new_at..new_end]));
        }
        (old_at, new_at) = (old_end, new_end);
    }
    changes
}

struct Writer<'d> {
    document: &'d Document<'d>,
    is_lossy: bool,
    has_unknown_encoding: bool,
    output: Vec<u8>,
}

impl Writer<'_> {
    /// Writes `new` in place of the `changed` lines, which are a part of all that the model `quoted`.
    fn replace(&mut self, changed: Range<usize>, new: &str, quoted: &Range<usize>) -> Result<(), String> {
        let (document, old) = (self.document, &self.document.text()[changed.clone()]);
        if self.has_unknown_encoding
            && let Some(c) = new.chars().find(|c| !c.is_ascii() && !document.text()[quoted.clone()].contains(*c))
        {
            return Err(format!(
                "The file is neither UTF-8 nor UTF-16, so there is no telling how it would store `{c}`. Keep to ASCII, or use `iconv` in `bash`."
            ));
        }
        let mut originals = if self.is_lossy { self.originals(&changed, new, quoted)? } else { Vec::new() }.into_iter();
        // Each line takes the end of the one that it replaces, and any more take that of the last.
        let mut old_ends = old.match_indices('\n').map(|(at, _)| changed.start + at);
        let (mut place, shows_crlf) = (changed.start, old.contains("\r\n"));
        for line in new.split_inclusive('\n') {
            let content = line.strip_suffix('\n').unwrap_or(line);
            for (index, piece) in content.split(|c| self.is_lossy && c == REPLACEMENT_CHARACTER).enumerate() {
                if let Some(at) = (index > 0).then(|| originals.next()).flatten() {
                    document.copy(at..at + REPLACEMENT_CHARACTER.len_utf8(), &mut self.output);
                }
                document.encode(piece, &mut self.output);
            }
            if line.ends_with('\n') {
                place = old_ends.next().unwrap_or(place);
                let is_spelled_out = content.ends_with('\r') && !shows_crlf;
                document.encode(if is_spelled_out { "\n" } else { document.line_end_at(place) }, &mut self.output);
            }
        }
        Ok(())
    }

    /// For each U+FFFD of `new`, the place of the one in the document that it stands for. Its word tells which.
    fn originals(&self, changed: &Range<usize>, new: &str, quoted: &Range<usize>) -> Result<Vec<usize>, String> {
        let text = self.document.text();
        let (before, after) = (lossy_words(text, changed), lossy_words(new, &(0..new.len())));
        let places = |word: &Range<usize>| {
            Vec::from_iter(text[word.clone()].match_indices(REPLACEMENT_CHARACTER).map(|(at, _)| word.start + at))
        };
        if before.iter().map(|word| &text[word.clone()]).eq(after.iter().map(|word| &new[word.clone()])) {
            return Ok(places(changed));
        }
        let (further, mut originals) = (lossy_words(text, quoted), Vec::new());
        let characters =
            Vec::from_iter(places(changed).into_iter().map(|at| at..at + REPLACEMENT_CHARACTER.len_utf8()));
        for word in after.into_iter().map(|word| &new[word]) {
            let same_word = |among: &[Range<usize>]| self.sole(among.iter().filter(|at| text[(*at).clone()] == *word));
            match (same_word(&before).or_else(|| same_word(&further)), self.sole(characters.iter())) {
                (Some(original), _) => originals.extend(places(&original)),
                (None, Some(only)) => originals.extend(word.matches(REPLACEMENT_CHARACTER).map(|_| only.start)),
                (None, None) => {
                    return Err(format!(
                        "In `{word}`, {REPLACEMENT_CHARACTER} stands for bytes that are no valid text, and there is no telling which. Use `edit` on the text around it."
                    ));
                }
            }
        }
        Ok(originals)
    }

    /// The first of the ranges, if they all have the same bytes.
    fn sole<'r>(&self, mut ranges: impl Iterator<Item = &'r Range<usize>>) -> Option<Range<usize>> {
        let bytes = |range: &Range<usize>| {
            let mut bytes = Vec::new();
            self.document.copy(range.clone(), &mut bytes);
            bytes
        };
        ranges.next().filter(|first| ranges.all(|other| bytes(other) == bytes(first))).cloned()
    }
}

/// The words in this part of the text that have a U+FFFD.
fn lossy_words(text: &str, within: &Range<usize>) -> Vec<Range<usize>> {
    let mut start = within.start;
    let words = text[within.clone()].split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()).filter_map(|word| {
        let range = start..start + word.len();
        start = range.end + 1;
        word.contains(REPLACEMENT_CHARACTER).then_some(range)
    });
    words.collect()
}
