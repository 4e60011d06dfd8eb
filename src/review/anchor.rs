//! The model quotes code, and this finds the line.

use std::collections::BTreeSet;
use std::ops::Range;

use super::diff::FileDiff;
use super::embedded::MARKER_START;
use crate::digest;
use crate::git::change::LineKind;
use crate::workflow::verdict::{Severity, Side};

/// Longer code, such as a minified line, is not kept with a finding.
pub const MAX_QUOTE: usize = 2_000;

/// Where a quote is in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub side: Side,
    /// The quote's first changed line, or else its first.
    pub line: u32,
    /// The whole lines, from there to the quote's end.
    pub code: String,
    /// How many times the same code stands earlier in the file.
    pub repeat: usize,
}

/// A file's two sides, ready to be searched.
pub struct QuoteIndex<'a> {
    new: SqueezedText<'a>,
    old: SqueezedText<'a>,
    /// The unchanged lines that the diff shows, by their new numbers.
    context: BTreeSet<u32>,
}

/// Sorts the likeliest place first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchKind {
    Added,
    Removed,
    InTheDiff,
    Elsewhere,
}

/// One place where a quote occurs. The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    /// As `validate(x)` does in `revalidate(x)`.
    splits_a_word: bool,
    /// A line of the diff that has both the quote and the model's number is the one that it meant.
    is_unconfirmed: bool,
    kind: MatchKind,
    from_hint: u32,
    is_partial: bool,
    line: u32,
    first: u32,
    last: u32,
}

impl<'a> QuoteIndex<'a> {
    pub fn new(diff: &'a FileDiff) -> Self {
        let marked = |mark| diff.lines().filter(move |line| line.mark == mark);
        Self {
            new: SqueezedText::new(&diff.new, marked(LineKind::Added).map(|line| line.new).collect()),
            old: SqueezedText::new(&diff.old, marked(LineKind::Removed).map(|line| line.old).collect()),
            context: marked(LineKind::Context).map(|line| line.new).collect(),
        }
    }

    /// `hint` decides among equal quotes.
    pub fn locate(&self, quote: &str, hint: Option<u32>) -> Option<Place> {
        let best = variants(quote).iter().find_map(|quote| self.matches(quote, hint).into_iter().min())?;
        let (side, text) =
            if best.kind == MatchKind::Removed { (Side::Old, &self.old) } else { (Side::New, &self.new) };
        let range = text.range(best.line, best.last);
        let earlier =
            (1..best.line).filter(|line| text.squeezed[text.start(*line)..].starts_with(&text.squeezed[range.clone()]));
        let repeat =
            earlier.filter(|line| text.range(*line, *line).len() == text.range(best.line, best.line).len()).count();
        Some(Place {
            side,
            line: best.line,
            code: text.lines[best.line as usize - 1..best.last as usize].join("\n"),
            repeat,
        })
    }

    /// Where exactly these lines were added, or removed.
    pub fn changed_line_with(&self, code: &str, side: Side, hint: Option<u32>) -> Option<u32> {
        let kind = if side == Side::New { MatchKind::Added } else { MatchKind::Removed };
        let matches = self.matches(code, hint).into_iter();
        matches.filter(|one| one.kind == kind && !one.is_partial).min().map(|one| one.first)
    }

    fn matches(&self, quote: &str, hint: Option<u32>) -> Vec<Match> {
        let needle = squeeze(quote);
        let mut matches = Vec::new();
        for (side, text) in [(Side::New, &self.new), (Side::Old, &self.old)] {
            for range in text.occurrences(&needle) {
                let (first, last) = (text.line_at(range.start), text.line_at(range.end - 1));
                let changed =
                    text.changed.range(first..=last).copied().find(|line| !text.range(*line, *line).is_empty());
                let kind = match (side, changed) {
                    (Side::New, Some(_)) => MatchKind::Added,
                    (Side::Old, Some(_)) => MatchKind::Removed,
                    (Side::New, None) if self.context.contains(&first) => MatchKind::InTheDiff,
                    (Side::New, None) => MatchKind::Elsewhere,
                    (Side::Old, None) => continue,
                };
                let line = changed.unwrap_or(first);
                let from_hint = hint.map_or(0, |hint| hint.abs_diff(hint.clamp(first, last)));
                let splits_a_word = text.is_inside_a_word(range.start) || text.is_inside_a_word(range.end);
                let is_partial = range != text.range(first, last);
                let is_unconfirmed = hint.is_none() || from_hint > 0 || kind == MatchKind::Elsewhere;
                matches.push(Match { splits_a_word, is_unconfirmed, kind, from_hint, is_partial, line, first, last });
            }
        }
        matches
    }
}

/// One side of a file, with its spacing taken out.
struct SqueezedText<'a> {
    lines: Vec<&'a str>,
    squeezed: String,
    /// Where each line starts in `squeezed`, and then where the last one ends.
    starts: Vec<usize>,
    /// Where in `squeezed` there was a space or a line end.
    gaps: Vec<usize>,
    changed: BTreeSet<u32>,
}

impl<'a> SqueezedText<'a> {
    fn new(content: &'a str, changed: BTreeSet<u32>) -> Self {
        let mut text = Self {
            lines: content.lines().collect(),
            squeezed: String::new(),
            starts: vec![0],
            gaps: Vec::new(),
            changed,
        };
        for line in &text.lines {
            for word in line.split_whitespace() {
                text.squeezed.push_str(word);
                text.gaps.push(text.squeezed.len());
            }
            text.starts.push(text.squeezed.len());
        }
        text
    }

    fn start(&self, line: u32) -> usize {
        self.starts[line as usize - 1]
    }

    fn range(&self, first: u32, last: u32) -> Range<usize> {
        self.start(first)..self.start(last + 1)
    }

    fn line_at(&self, offset: usize) -> u32 {
        self.starts.partition_point(|start| *start <= offset) as u32
    }

    fn is_inside_a_word(&self, offset: usize) -> bool {
        let is_letter = |c: char| c.is_alphanumeric() || c == '_';
        let (before, after) = self.squeezed.split_at(offset);
        before.ends_with(is_letter) && after.starts_with(is_letter) && self.gaps.binary_search(&offset).is_err()
    }

    /// Overlapping ones too: in a run of equal lines, the changed one may be any of them.
    fn occurrences(&self, needle: &str) -> impl Iterator<Item = Range<usize>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let step = needle.chars().next()?.len_utf8();
            let start = from + self.squeezed[from..].find(needle)?;
            from = start + step;
            Some(start..start + needle.len())
        })
    }
}

pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The quote as it is. Then, in case the model copied them too, without the marks of a diff or the numbers of `read`,
/// and only up to the marker for data that was left out.
fn variants(quote: &str) -> [String; 5] {
    let side = |own: char, other: char| {
        let lines = quote.lines().filter(|line| !line.starts_with(other));
        lines.map(|line| line.strip_prefix(own).unwrap_or(line)).collect()
    };
    let unnumbered = quote.lines().map(|line| match line.split_once('\t') {
        Some((number, code)) if number.trim().parse::<u32>().is_ok() => code,
        _ => line,
    });
    let before_data = quote.split_once(MARKER_START).map_or("", |(before, _)| before);
    [quote.to_owned(), side('+', '-'), side('-', '+'), unnumbered.collect(), before_data.to_owned()]
}

/// A finding's id. It comes from the code and not from its line, so it outlasts a shift but not a mend.
///
/// A suggestion's id differs from a blocker's, so that dismissing a trifle can't hide a fault in the same code.
pub fn fingerprint(path: &str, place: &Place, severity: Severity) -> String {
    let identity =
        format!("{path}\0{:?}\0{}\0{}\0{}", place.side, squeeze(&place.code), place.repeat, severity.blocks());
    digest::short(identity, 6)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn place(old: &str, new: &str, quote: &str, hint: Option<u32>) -> Option<Place> {
        QuoteIndex::new(&FileDiff::between("a.py", old, new).unwrap()).locate(quote, hint)
    }

    fn at(old: &str, new: &str, quote: &str, hint: Option<u32>) -> Option<(Side, u32)> {
        place(old, new, quote, hint).map(|place| (place.side, place.line))
    }

    #[test]
    fn a_changed_line_wins_unless_the_hint_is_exact() {
        assert_eq!(at("f()\na\n", "f()\na\nf()\n", "f()", Some(1)), Some((Side::New, 1)));
        assert_eq!(at("f()\na\nb\n", "f()\na\nb\nf()\n", "f()", Some(2)), Some((Side::New, 4)));
        assert_eq!(at("f()\na\nf()\n", "f()\na\n", "f()", None), Some((Side::Old, 3)));
        assert_eq!(at("", "f()\na\nf()\n", "f()", Some(4)), Some((Side::New, 3)));
        assert_eq!(at("", "x = f()\nf()\n", "f()", None), Some((Side::New, 2)));
    }

    #[test]
    fn a_quote_lands_on_its_own_words_before_the_middle_of_others() {
        assert_eq!(at("validate(x)\na\n", "a\nrevalidate(x)\n", "validate(x)", None), Some((Side::Old, 1)));
        assert_eq!(at("return a\n", "return a\nreturn all\n", "return a", None), Some((Side::New, 1)));
        assert_eq!(at("", "a\nrevalidate(x)\n", "validate(x)", None), Some((Side::New, 2)));
    }

    #[test]
    fn copied_marks_are_dropped_only_if_the_quote_is_not_found_with_them() {
        assert_eq!(at("", "fee\n- fee\n", "- fee", None), Some((Side::New, 2)));
        assert_eq!(at("a\nb\n", "a\nc\n", " a\n-b\n+c", None), Some((Side::New, 2)));
        assert_eq!(at("a\nb\n", "a\n", "-b", None), Some((Side::Old, 2)));
        assert_eq!(at("", "a\nb\n", "2\tb", None), Some((Side::New, 2)));
        assert_eq!([at("", "a\n", "b", None), at("", "a\n", " \n", None), at("", "a\n", "+", None)], [None; 3]);
    }

    #[test]
    fn an_id_outlasts_a_shift_but_not_a_mend() {
        let id = |new, hint| fingerprint("a.py", &place("", new, "f(", hint).unwrap(), Severity::P1);
        assert_eq!(id("f(a)\n", None), id("b\n\n  f(a)\n", None));
        assert_ne!(id("f(a)\n", None), id("f(b)\n", None));
        assert_ne!(id("f(a)\nf(a)\n", Some(1)), id("f(a)\nf(a)\n", Some(2)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        /// Few letters, so that equal lines abound.
        #[test]
        fn a_quote_of_an_added_line_lands_on_it_whatever_its_spacing(
            lines in prop::collection::vec((0..4u8, "[ \t]{0,2}[-+ab账]{1,3}( [ab])?"), 1..40),
            pick: prop::sample::Index,
            length in 1..4usize,
            spacing in "[ \t]{0,2}",
            line_end in "\r?\n",
        ) {
            let side = |lacks| lines.iter().filter(|(fate, _)| *fate != lacks).map(|(_, line)| format!("{line}{line_end}")).collect::<String>();
            let diff = FileDiff::between("a.py", &side(0), &side(1)).unwrap();
            let added: Vec<_> = diff.lines().filter(|line| line.mark == LineKind::Added).map(|line| line.new).collect();
            prop_assume!(!added.is_empty());
            let line = *pick.get(&added);
            let quoted: Vec<_> = diff.new.lines().skip(line as usize - 1).take(length).collect();
            let quote = quoted.join("\n").replace(' ', &spacing);
            let index = QuoteIndex::new(&diff);

            let unhinted = index.locate(&quote, None).unwrap();
            prop_assert!(unhinted.side == Side::New && added.contains(&unhinted.line));
            let hinted = index.locate(&quote, Some(line)).unwrap();
            prop_assert_eq!(hinted.side, Side::New);
            // A quote of several lines may also match a few lines higher, across the hint.
            prop_assert!((hinted.line..hinted.line + hinted.code.lines().count() as u32).contains(&line));
            if length == 1 {
                prop_assert_eq!((hinted.line, hinted.code.as_str()), (line, quoted[0]));
            }
        }

        #[test]
        fn code_that_was_only_removed_lands_on_the_old_side(count in 1..30usize, pick: prop::sample::Index) {
            let gone = pick.index(count);
            let side = |lacks| (0..count).filter(|n| Some(*n) != lacks).map(|n| format!("call({n})\n")).collect::<String>();
            let found = at(&side(None), &format!("first\n{}", side(Some(gone))), &format!("call( {gone} )"), None);
            prop_assert_eq!(found, Some((Side::Old, gone as u32 + 1)));
        }
    }
}
