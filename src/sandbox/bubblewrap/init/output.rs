//! What a command prints, in bounded memory: its start and its end, and its newest lines.

use crate::files::MAX_OUTPUT;

const HEAD: usize = MAX_OUTPUT / 3;
/// The end gets more room, since that is where a command says how it failed.
const TAIL: usize = MAX_OUTPUT - HEAD;

#[derive(Default)]
pub struct BoundedOutput {
    kept: Vec<u8>,
    cut: usize,
}

impl BoundedOutput {
    pub fn push(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        if self.kept.len() > MAX_OUTPUT {
            self.cut += self.kept.drain(HEAD..self.kept.len() - TAIL).len();
        }
    }

    pub fn text(&self) -> String {
        if self.cut == 0 {
            return plain(&self.kept);
        }
        let (head, tail) = self.kept.split_at(HEAD);
        format!("{}\n[… {} bytes cut …]\n{}", plain(head), self.cut, plain(tail))
    }
}

/// The most that goes out at once while a command runs.
const LIVE: usize = 32 << 10;

/// The lines that have not been sent yet. No line is ever split, so no key is either.
#[derive(Default)]
pub struct NewLines {
    pending: Vec<u8>,
    /// If it is not zero, `pending` starts within a line.
    cut: usize,
    has_line: bool,
}

impl NewLines {
    pub fn push(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        self.has_line |= bytes.contains(&b'\n');
        self.cut += self.pending.drain(..self.pending.len().saturating_sub(LIVE)).len();
    }

    pub fn has_line(&self) -> bool {
        self.has_line
    }

    pub fn take(&mut self) -> String {
        self.has_line = false;
        let is_end = |byte: &u8| *byte == b'\n';
        let Some(last) = self.pending.iter().rposition(is_end) else { return String::new() };
        let (mut lines, mut first) = (String::new(), 0);
        if self.cut > 0 {
            first = self.pending.iter().position(is_end).unwrap_or(last) + 1;
            lines = format!("[… {} bytes cut …]\n", std::mem::take(&mut self.cut) + first);
        }
        for line in plain(&self.pending[first..last + 1]).lines() {
            // A progress bar draws its line again and again.
            lines.extend([line.rsplit('\r').find(|drawn| !drawn.is_empty()).unwrap_or_default(), "\n"]);
        }
        self.pending.drain(..=last);
        lines
    }

    /// With a last line that has no end.
    pub fn finish(mut self) -> String {
        if self.pending.last().is_some_and(|last| *last != b'\n') {
            self.pending.push(b'\n');
        }
        self.take()
    }
}

fn plain(bytes: &[u8]) -> String {
    crate::text::without_escapes(&String::from_utf8_lossy(bytes)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_goes_out_whole_or_not_at_all() {
        let mut lines = NewLines::default();
        lines.push(b"\x1b[1mone\x1b[0m\r\n1%\r99%\nhalf a ");
        assert_eq!(lines.take(), "one\n99%\n");
        lines.push(b"line\n");
        assert_eq!(lines.take(), "half a line\n");
        lines.push(&[b'x'; LIVE * 2]);
        assert_eq!(lines.take(), "");
        lines.push(b"\nlast");
        assert_eq!(lines.finish(), format!("[… {} bytes cut …]\nlast\n", LIVE * 2 + 1));
    }
}
