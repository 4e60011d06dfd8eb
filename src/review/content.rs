//! Whether a file's bytes are something that a model can read.

use super::diff::{self, FileDiff};
use super::{embedded, paths, spacing};
use crate::error::Result;
use crate::git::change::{Delta, ObjectReader};
use crate::secrets::Masker;
use crate::text;

pub const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_TEXT_LINES: usize = 500_000;
/// As much as git reads to tell a binary.
pub const SAMPLE_BYTES: usize = 8_000;

pub const BINARY: &str = "binary";
pub const ONLY_SPACING: &str = "only spacing changed";
const TOO_LONG: &str =
    "over the limit of 16 MiB or 500,000 lines for a text file; add it to `skip` if it needs no review";
const DISGUISED: &str = "named like code, but is not text; add it to `skip` if it needs no review";
const NO_LONGER_TEXT: &str = "was text, and is now binary; add it to `skip` if it needs no review";

pub enum Choice {
    Read(FileDiff),
    Skip(&'static str),
    Fail(&'static str),
}

pub fn by_content(objects: &ObjectReader, masker: &Masker, delta: &Delta) -> Result<Choice> {
    // The start of a longer file shows whether it is text.
    let read = |version| match objects.size(version)? > MAX_TEXT_BYTES {
        true => objects.start_of(version, SAMPLE_BYTES).map(|start| (start, true)),
        false => objects.bytes(version).map(|whole| (whole, false)),
    };
    let ((mut old, mut is_old_cut), (new, is_new_cut)) = (read(delta.old.as_ref())?, read(delta.new.as_ref())?);
    let (path, was_utf8) = (delta.path(), |old: &[u8]| is_old_cut || !old.is_empty() && str::from_utf8(old).is_ok());
    match (kind(path, &old), delta.new.as_ref().map(|_| kind(path, &new))) {
        (_, Some(ContentKind::Disguised)) => return Ok(Choice::Fail(DISGUISED)),
        (ContentKind::Text, Some(ContentKind::Binary)) if was_utf8(&old) => {
            return Ok(Choice::Fail(NO_LONGER_TEXT));
        }
        (_, Some(ContentKind::Binary)) | (ContentKind::Binary | ContentKind::Disguised, None) => {
            return Ok(Choice::Skip(BINARY));
        }
        (ContentKind::Binary | ContentKind::Disguised, Some(ContentKind::Text)) => {
            (old, is_old_cut) = (Vec::new(), false)
        }
        (ContentKind::Text, _) => {}
    }
    if is_old_cut || is_new_cut || has_too_many_lines(&old) || has_too_many_lines(&new) {
        return Ok(Choice::Fail(TOO_LONG));
    }
    let (old, new) = (text::decode(&old), text::decode(&new));
    if diff::is_plain_edit(delta) && old != new && spacing::is_all_that_changed(path, &old, &new) {
        return Ok(Choice::Skip(ONLY_SPACING));
    }
    FileDiff::of(masker, delta, &old, &new).map(embedded::left_out).map(Choice::Read)
}

fn has_too_many_lines(bytes: &[u8]) -> bool {
    bytes.len() > MAX_TEXT_LINES && bytes.iter().filter(|byte| **byte == b'\n').count() > MAX_TEXT_LINES
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContentKind {
    Text,
    Binary,
    /// Binary, under the name of something that is run.
    Disguised,
}

/// A NUL byte marks a binary. But code still runs with one in a comment, so that alone must not hide it.
pub fn kind(path: &str, bytes: &[u8]) -> ContentKind {
    let sample = text::decode(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    let odd = sample.chars().filter(|c| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace()));
    if !sample.contains('\0') || odd.count() * 20 < sample.len() {
        ContentKind::Text
    } else if paths::is_code(path) || sample.starts_with("#!") {
        ContentKind::Disguised
    } else {
        ContentKind::Binary
    }
}
