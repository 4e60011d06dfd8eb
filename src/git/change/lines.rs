//! The lines that differ between two texts.

use git2::{DiffOptions, Patch};

use crate::error::Result;

/// Each has the value of its sign in a diff, which stored digests depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum LineKind {
    Added = b'+',
    Removed = b'-',
    Context = b' ',
}

#[derive(Clone, Debug)]
pub struct Line {
    pub mark: LineKind,
    /// Its number in the old text. An added line has that of the next old line.
    pub old: u32,
    /// Its number in the new text. A removed line has that of the next new line.
    pub new: u32,
    /// With its line end, if it has one.
    pub bytes: Vec<u8>,
}

impl Line {
    /// The attribute `conflict-marker-size` can make one longer. A row of `=` is too common in text to count.
    pub(super) fn is_conflict_marker(&self) -> bool {
        b"<>".iter().any(|sign| {
            let length = self.bytes.iter().take_while(|byte| *byte == sign).count();
            length >= 7 && self.bytes.get(length) == Some(&b' ')
        })
    }
}

#[derive(Clone, Debug)]
pub struct Hunk {
    /// The nearest line above that starts a definition, by git's guess.
    pub heading: String,
    pub lines: Vec<Line>,
}

pub fn hunks(old: &[u8], new: &[u8], context: u32) -> Result<Vec<Hunk>> {
    let mut options = DiffOptions::new();
    options.force_text(true).indent_heuristic(true).context_lines(context);
    let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    (0..patch.num_hunks()).map(|index| hunk(&patch, index)).collect()
}

fn hunk(patch: &Patch<'_>, index: usize) -> Result<Hunk> {
    let (header, length) = patch.hunk(index)?;
    // An empty side starts at the line before the hunk.
    let mut old = header.old_start() + u32::from(header.old_lines() == 0);
    let mut new = header.new_start() + u32::from(header.new_lines() == 0);
    let mut lines = Vec::with_capacity(length);
    for position in 0..length {
        let line = patch.line_in_hunk(index, position)?;
        let marks = [LineKind::Added, LineKind::Removed, LineKind::Context];
        let Some(mark) = marks.into_iter().find(|mark| char::from(*mark as u8) == line.origin()) else { continue };
        lines.push(Line { mark, old, new, bytes: line.content().to_vec() });
        old += u32::from(mark != LineKind::Added);
        new += u32::from(mark != LineKind::Removed);
    }
    let heading = String::from_utf8_lossy(header.header()).splitn(3, "@@").nth(2).unwrap_or("").trim().to_owned();
    Ok(Hunk { heading, lines })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn the_hunks_turn_the_old_text_into_the_new(old in "[ab@\r\n\n]{0,40}", new in "[ab@\r\n\n]{0,40}", context in 0..4u32) {
            let mut lines: Vec<_> = old.as_bytes().split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
            let before = lines.clone();
            for line in hunks(old.as_bytes(), new.as_bytes(), context).unwrap().into_iter().flat_map(|hunk| hunk.lines) {
                let at = line.new as usize - 1;
                prop_assert!(line.mark == LineKind::Added || before[line.old as usize - 1] == line.bytes);
                match line.mark {
                    LineKind::Added => lines.insert(at, line.bytes),
                    LineKind::Removed => prop_assert_eq!(lines.remove(at), line.bytes),
                    LineKind::Context => prop_assert_eq!(&lines[at], &line.bytes),
                }
            }
            prop_assert_eq!(lines.concat(), new.as_bytes());
        }
    }
}
