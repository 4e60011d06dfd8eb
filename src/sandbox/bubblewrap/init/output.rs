//! The start and the end of what a command prints, in bounded memory.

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
            return String::from_utf8_lossy(&self.kept).into_owned();
        }
        let (head, tail) = self.kept.split_at(HEAD);
        format!("{}\n[… {} bytes cut …]\n{}", String::from_utf8_lossy(head), self.cut, String::from_utf8_lossy(tail))
    }
}
