//! Seeded property tests: whatever `read` shows can be changed, and no other byte changes with it.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rolegate::text;

use crate::OneFile;

/// A file in one of the encodings. Each line starts with its own label, `<N>`, and the last may have no end.
#[derive(Clone, Debug)]
struct Sample {
    unit: Option<fn(u16) -> [u8; 2]>,
    has_mark: bool,
    /// Each line's text, whether something invalid follows it and which, and its end.
    lines: Vec<(String, Option<u8>, &'static str)>,
}

impl Sample {
    fn encode(&self, text: &str) -> Vec<u8> {
        self.unit.map_or_else(|| text.into(), |unit| text.encode_utf16().flat_map(unit).collect())
    }

    /// With the labels that `label` gives, and without the lines that it gives none.
    fn bytes(&self, label: impl Fn(usize) -> Option<String>) -> Vec<u8> {
        let mut bytes = self.encode(if self.has_mark || self.unit.is_some() { "\u{feff}" } else { "" });
        for (number, (text, invalid, end)) in self.lines.iter().enumerate() {
            let Some(label) = label(number) else { continue };
            let invalid =
                invalid.map(|byte| self.unit.map_or(vec![byte], |unit| unit(0xd800 + u16::from(byte)).into()));
            bytes.extend([self.encode(&(label + text)), invalid.unwrap_or_default(), self.encode(end)].concat());
        }
        bytes
    }

    fn file(&self) -> OneFile {
        OneFile::new(self.bytes(|number| Some(format!("<{number}>"))))
    }
}

fn sample() -> impl Strategy<Value = Sample> {
    let ends = select(&["\n", "\r\n", "\r\r\n"][..]);
    let line = (
        "([a-c \té中😀\u{fffd}]|\r.){0,6}".prop_filter("", |text| !text.contains(['\0', '<'])),
        prop::option::of(0x80..=0xff_u8),
        ends,
    );
    let unit = select(vec![None, None, Some(u16::to_le_bytes as fn(u16) -> [u8; 2]), Some(u16::to_be_bytes)]);
    (unit, any::<bool>(), prop::collection::vec(line, 2..7), any::<bool>()).prop_map(
        |(unit, has_mark, mut lines, is_cut)| {
            if is_cut {
                lines.last_mut().unwrap().2 = "";
            }
            Sample { unit, has_mark, lines }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn read_shows_what_a_review_sees(sample in sample()) {
        let file = sample.file();
        let lines = String::from_iter(text::decode(&file.bytes()).lines().map(|line| format!("{line}\n")));
        prop_assert_eq!(file.shown(), lines);
    }

    #[test]
    fn an_edit_of_shown_lines_changes_only_what_differs(sample in sample(), ends: [Index; 2]) {
        let file = sample.file();
        let [one, other] = ends.map(|end| end.index(sample.lines.len()));
        let range = one.min(other)..=one.max(other);
        let old = Vec::from_iter(file.shown().split_inclusive('\n'))[range.clone()].concat();
        let label = |number| Some(if range.contains(&number) { format!("<<{number}>") } else { format!("<{number}>") });
        prop_assert_eq!(file.edit(&old, &old.replace('<', "<<")), Ok(sample.bytes(label)));
    }

    #[test]
    fn a_rewrite_without_one_line_keeps_the_others(sample in sample(), gone: Index) {
        let (file, gone) = (sample.file(), gone.index(sample.lines.len() - 1));
        let mut content = String::from_iter(file.shown().split_inclusive('\n').filter(|line| !line.starts_with(&format!("<{gone}>"))));
        if sample.lines.last().unwrap().2.is_empty() {
            content.pop();
        }
        prop_assert_eq!(file.write(&content), Ok(sample.bytes(|number| (number != gone).then(|| format!("<{number}>")))));
    }

    #[test]
    fn any_bytes_survive_an_edit_before_them(bytes in prop::collection::vec(prop_oneof![1..=255_u8, Just(b'\r'), Just(b'\n')], 0..40)) {
        let file = OneFile::new([b"<old>", &bytes[..]].concat());
        let shown = file.shown();
        prop_assert_eq!(file.edit(&shown, &shown.replace("<old>", "<new>")), Ok([b"<new>", &bytes[..]].concat()));
    }

    #[test]
    fn an_edit_of_plain_text_is_a_replacement(text in "[ab\né]{0,12}\n", old in "[ab\né]{1,3}", new in "[abc\n]{0,4}") {
        let edited = OneFile::new(&text).after("edit", serde_json::json!({"old": old, "new": new, "all": true}));
        prop_assert_eq!(edited.unwrap_or(text.clone().into()), text.replace(&old, &new).into_bytes());
    }
}
