//! A file as the text that a model is shown, with all that it takes to get the same bytes back.

use std::borrow::Cow;
use std::char::REPLACEMENT_CHARACTER;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    /// Also each encoding that agrees with it on ASCII, such as Latin-1.
    Utf8,
    Utf16Le,
    Utf16Be,
}

/// What a character of the text stands for, where that is not itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Original<'a> {
    LineEnd(&'static str),
    Invalid(&'a [u8]),
}

/// A stretch of text, and the invalid bytes after it.
type Chunk<'a> = (Cow<'a, str>, &'a [u8]);

pub struct Document<'a> {
    encoding: Encoding,
    byte_order_mark: &'a [u8],
    text: String,
    /// By their places in the text, in order.
    originals: Vec<(usize, Original<'a>)>,
}

impl<'a> Document<'a> {
    /// `None` for a binary file.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (encoding, mark) = match bytes {
            [0xff, 0xfe, ..] => (Encoding::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Encoding::Utf16Be, 2),
            [0xef, 0xbb, 0xbf, ..] => (Encoding::Utf8, 3),
            _ => (Encoding::Utf8, 0),
        };
        let (byte_order_mark, content) = bytes.split_at(mark);
        let chunks = match encoding {
            Encoding::Utf8 if content.contains(&0) => return None,
            Encoding::Utf8 => content.utf8_chunks().map(|chunk| (chunk.valid().into(), chunk.invalid())).collect(),
            Encoding::Utf16Le => utf16_chunks(content, u16::from_le_bytes)?,
            Encoding::Utf16Be => utf16_chunks(content, u16::from_be_bytes)?,
        };
        // A carriage return by itself ends a line only in a file that has no other line end.
        let line_end = if chunks.iter().any(|(valid, _)| valid.contains('\n')) { "\r\n" } else { "\r" };
        let (mut text, mut originals) = (String::with_capacity(content.len()), Vec::new());
        for (valid, invalid) in chunks {
            let mut lines = valid.split(line_end);
            text.extend(lines.next());
            for line in lines {
                originals.push((text.len(), Original::LineEnd(line_end)));
                text.extend(["\n", line]);
            }
            if !invalid.is_empty() {
                originals.push((text.len(), Original::Invalid(invalid)));
                text.push(REPLACEMENT_CHARACTER);
            }
        }
        Some(Self { encoding, byte_order_mark, text, originals })
    }

    /// It has no byte-order mark, `\n` for each line end, and U+FFFD for what is invalid.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.split_terminator('\n')
    }

    pub fn byte_order_mark(&self) -> &[u8] {
        self.byte_order_mark
    }

    /// Whether any line ends otherwise than with LF.
    pub fn has_other_line_ends(&self) -> bool {
        self.originals.iter().any(|(_, original)| matches!(original, Original::LineEnd(_)))
    }

    /// How many characters of the text stand for invalid bytes.
    pub fn invalid_count(&self) -> usize {
        self.originals.iter().filter(|(_, original)| matches!(original, Original::Invalid(_))).count()
    }

    /// Whether it has more invalid bytes than a UTF-8 file with a flaw would, as one in Latin-1 or GBK does.
    pub fn has_unknown_encoding(&self) -> bool {
        let invalid = self.invalid_count();
        let is_doubtful = invalid > 0 && self.byte_order_mark.is_empty();
        is_doubtful && invalid * 4 > self.text.chars().filter(|c| !c.is_ascii()).count()
    }

    /// How the line at this place ends. A last line that has no end goes by the one before it.
    pub fn line_end_at(&self, at: usize) -> &'static str {
        let end = self.text[at..].find('\n').map(|length| at + length).or_else(|| self.text[..at].rfind('\n'));
        match end.map(|end| self.originals_in(end..end + 1)) {
            Some([(_, Original::LineEnd(end))]) => end,
            _ => "\n",
        }
    }

    /// Appends the bytes that this part of the text was read from.
    pub fn copy(&self, range: Range<usize>, output: &mut Vec<u8>) {
        let mut done = range.start;
        for &(at, original) in self.originals_in(range.clone()) {
            self.encode(&self.text[done..at], output);
            match original {
                Original::LineEnd(end) => self.encode(end, output),
                Original::Invalid(bytes) => output.extend(bytes),
            }
            done = self.text.ceil_char_boundary(at + 1);
        }
        self.encode(&self.text[done..range.end], output);
    }

    /// Appends new text, in the file's encoding.
    pub fn encode(&self, text: &str, output: &mut Vec<u8>) {
        match self.encoding {
            Encoding::Utf8 => output.extend(text.as_bytes()),
            Encoding::Utf16Le => output.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Encoding::Utf16Be => output.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
    }

    fn originals_in(&self, range: Range<usize>) -> &[(usize, Original<'a>)] {
        let index = |place| self.originals.partition_point(|(at, _)| *at < place);
        &self.originals[index(range.start)..index(range.end)]
    }
}

/// `None` if there is a zero in it, or half a unit at its end.
fn utf16_chunks(content: &[u8], unit: fn([u8; 2]) -> u16) -> Option<Vec<Chunk<'_>>> {
    let (units, []) = content.as_chunks() else { return None };
    let (mut chunks, mut valid, mut at) = (Vec::new(), String::new(), 0);
    for decoded in char::decode_utf16(units.iter().copied().map(unit)) {
        let length = 2 * decoded.as_ref().map_or(1, |c| c.len_utf16());
        match decoded {
            Ok('\0') => return None,
            Ok(c) => valid.push(c),
            Err(_) => chunks.push((std::mem::take(&mut valid).into(), &content[at..at + length])),
        }
        at += length;
    }
    chunks.push((valid.into(), &[]));
    Some(chunks)
}
