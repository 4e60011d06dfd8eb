//! Searches content of any length, in passages that overlap.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::ops::Range;

use super::held::HeldKeys;
use super::mask::find;

const PASSAGE_BYTES: usize = 1 << 20;
/// A secret of up to this length is whole in some passage, with as much again before it.
const MARGIN: usize = 64 << 10;

/// A [`super::Secret`] that has outlived its text. It has no `Debug` either.
pub struct FoundSecret {
    /// Or the name of a held key.
    pub rule: String,
    pub is_held: bool,
    pub line: u32,
    pub fingerprint: String,
    pub is_whole_file: bool,
    pub value: String,
}

struct Passage<'a> {
    text: &'a str,
    lines_before: u32,
    /// A secret that starts outside this is for the passage before or after.
    own: Range<usize>,
}

/// The secrets in a file, in their order.
pub fn find_in(held: &HeldKeys, path: &str, content: impl Read) -> io::Result<Vec<FoundSecret>> {
    let mut found = Vec::new();
    each_passage(content, |Passage { text, lines_before, own }| {
        let secrets = find(held, path, text).into_iter().filter(|secret| own.contains(&secret.range.start));
        found.extend(secrets.map(|secret| FoundSecret {
            is_whole_file: secret.is_whole_file(),
            rule: secret.rule.into_owned(),
            is_held: secret.is_held,
            line: lines_before + secret.line,
            fingerprint: secret.fingerprint,
            value: secret.value.to_owned(),
        }));
    })?;
    Ok(found)
}

/// Drops the secrets that an earlier version of the file had.
pub fn retain_new(found: &mut Vec<FoundSecret>, earlier: impl Read) -> io::Result<()> {
    each_passage(earlier, |passage| found.retain(|secret| !passage.text.contains(&secret.value)))
}

impl HeldKeys {
    /// The names of the keys that the content has.
    pub fn names_in(&self, content: impl Read) -> io::Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        each_passage(content, |passage| names.extend(self.find(passage.text).iter().map(|(_, key)| key.name.clone())))?;
        Ok(names)
    }
}

/// The content is decoded as by [`crate::text::decode`].
fn each_passage(mut content: impl Read, mut visit: impl FnMut(Passage<'_>)) -> io::Result<()> {
    let (mut decoder, mut bytes) = (encoding_rs::UTF_8.new_decoder(), Vec::new());
    let (mut text, mut lines_before, mut start) = (String::new(), 0, 0);
    loop {
        bytes.clear();
        let is_last = content.by_ref().take(PASSAGE_BYTES as u64).read_to_end(&mut bytes)? < PASSAGE_BYTES;
        text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&bytes, &mut text, is_last);
        let end = if is_last { usize::MAX } else { text.len() - MARGIN };
        visit(Passage { text: &text, lines_before, own: start..end });
        // `>>` appends plain bytes to a UTF-16 file too.
        if decoder.encoding() != encoding_rs::UTF_8 {
            visit(Passage { text: &String::from_utf8_lossy(&bytes), lines_before, own: 0..usize::MAX });
        }
        if is_last {
            return Ok(());
        }
        let dropped = text.floor_char_boundary(end - MARGIN);
        lines_before += text.drain(..dropped).filter(|c| *c == '\n').count() as u32;
        start = end - dropped;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::Key;

    #[test]
    fn a_key_that_was_appended_to_a_utf16_file_is_found() {
        let held = HeldKeys::from_iter([Key { name: "A".into(), value: "plain words for a key".into() }]);
        assert_eq!(Vec::from_iter(held.names_in(&b"\xff\xfea\0\n\0plain words for a key\n"[..]).unwrap()), ["A"]);
    }

    #[test]
    fn a_key_is_found_once_and_on_its_line_wherever_a_passage_ends() {
        let value = "sk-test-4fQ9zLx27VbnR8yKd03sWm5tHc6uJe1p";
        let held = HeldKeys::from_iter([Key { name: "A".into(), value: value.into() }]);
        for edge in [PASSAGE_BYTES - 2 * MARGIN, PASSAGE_BYTES - MARGIN, PASSAGE_BYTES] {
            for before in [edge - 10, edge] {
                let content = format!("{}{value}{}", "\n".repeat(before), "\n".repeat(3 * MARGIN));
                let found = find_in(&held, "data", content.as_bytes()).unwrap();
                let found = Vec::from_iter(found.iter().map(|secret| (secret.line as usize, &*secret.value)));
                assert_eq!(found, [(before + 1, value)]);
            }
        }
    }
}
