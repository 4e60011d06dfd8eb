//! The start and the end of what a command prints, in bounded memory.

use std::sync::LazyLock;

use regex::Regex;

use crate::files::MAX_OUTPUT;

/// Colours, cursor moves, links and titles. Unlike a terminal's parser, it lets none that is left open swallow the rest.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[()][0-B])").expect("the pattern is valid")
});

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

fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    if text.contains('\x1b') { ESCAPES.replace_all(&text, "").into_owned() } else { text.into_owned() }
}
