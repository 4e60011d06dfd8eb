//! Finds the part of a text that is most like another, in one pass.

use std::collections::VecDeque;
use std::ops::Range;

/// The stretch of `text`, about as long as `wanted`, that shares the most trigrams with it, if that is at least half.
pub fn nearest(text: &str, wanted: &str) -> Option<Range<usize>> {
    // How many more of each trigram the window could use. It is negative where the window has some to spare.
    let mut missing = vec![0_isize; 1 << 16];
    let length = trigrams(wanted).inspect(|(key, _)| missing[*key] += 1).count();
    let (mut window, mut shared, mut best) = (VecDeque::new(), 0, (0, 0..0));
    for (key, range) in trigrams(text) {
        shared += usize::from(missing[key] > 0);
        missing[key] -= 1;
        window.push_back((key, range.start));
        while let Some(&(oldest, _)) = window.front()
            && (window.len() > length + length / 4 || missing[oldest] < 0)
        {
            window.pop_front();
            missing[oldest] += 1;
            shared -= usize::from(missing[oldest] > 0);
        }
        if shared > best.0 {
            best = (shared, window.front()?.1..range.end);
        }
    }
    let (shared, Range { start, end }) = best;
    (shared > 0 && shared * 2 >= length).then(|| text.floor_char_boundary(start)..text.ceil_char_boundary(end))
}

/// A hash of each three bytes in a row, and where they are. White space is left out, as it is what models get wrong.
fn trigrams(text: &str) -> impl Iterator<Item = (usize, Range<usize>)> {
    let bytes = text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace());
    let hashed = bytes.scan([(0, 0); 2], |before, (at, byte)| {
        let [(start, first), second] = *before;
        *before = [second, (at, byte)];
        let hash = u32::from_be_bytes([0, first, second.1, byte]).wrapping_mul(0x9e37_79b1) >> 16;
        Some((hash as usize, start..at + 1))
    });
    hashed.skip(2)
}
