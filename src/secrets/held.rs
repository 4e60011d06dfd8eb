//! The keys that rolegate holds, which are known by their values and need no rule.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde_json::Value;

pub const MASK_START: &str = "[masked by rolegate: ";
/// A shorter value, such as the `none` that a local model server takes, is a word and not a key.
const SHORTEST_KEY: usize = 8;
/// This much of a key counts by itself, since long output is cut and wrapped. Vendors' prefixes are shorter.
const SHORTEST_PIECE: usize = 20;

/// It has no `Debug`, so that no message can hold its value.
#[derive(Clone)]
pub struct Key {
    /// Where the user would go to replace it.
    pub name: String,
    pub value: String,
}

impl Key {
    /// The value, its pieces, its UTF-16, and what it becomes inside base64 at each of the three offsets.
    fn forms(&self) -> impl Iterator<Item = Vec<u8>> {
        let value = self.value.as_bytes();
        let encoded =
            (0..3).map(|skip| &value[skip..]).map(|rest| BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3]));
        // A header may also hold an address or a title, whose pieces are ordinary text.
        let is_random = value.iter().all(u8::is_ascii_graphic) && !self.value.contains("://");
        let pieces = value.windows(SHORTEST_PIECE).filter(move |_| is_random);
        let wide = Vec::from_iter(self.value.chars().map(String::from)).join("\0");
        [value].into_iter().chain(pieces).map(Vec::from).chain(encoded.chain([wide]).map(Vec::from))
    }
}

#[derive(Clone)]
pub struct HeldKeys {
    keys: Vec<Key>,
    short: Vec<Key>,
    finder: AhoCorasick,
    /// The key of each pattern.
    owners: Vec<usize>,
}

impl FromIterator<Key> for HeldKeys {
    fn from_iter<T: IntoIterator<Item = Key>>(keys: T) -> Self {
        let (keys, short): (Vec<_>, _) = keys.into_iter().partition(|key| key.value.len() >= SHORTEST_KEY);
        let patterns = keys.iter().enumerate().flat_map(|(at, key)| key.forms().map(move |form| (at, form)));
        let (owners, patterns): (Vec<_>, Vec<_>) = patterns.unzip();
        let finder = AhoCorasick::new(patterns).expect("an environment holds far less than the library's limit");
        Self { keys, short, finder, owners }
    }
}

impl Default for HeldKeys {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl HeldKeys {
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        masked(text, self.find(text))
    }

    /// Whatever is not a key stays byte for byte.
    pub fn mask_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            masked.extend(self.mask(chunk.valid()).bytes().chain(chunk.invalid().iter().copied()));
        }
        masked
    }

    /// For a provider's error. There, a whole word is masked too if it is one of the keys that were `sent` to that
    /// provider, however short.
    pub fn mask_any_length(&self, text: &str, sent: &BTreeSet<String>) -> String {
        let mut found = self.find(text);
        for key in self.short.iter().filter(|key| sent.contains(&key.name) && !key.value.is_empty()) {
            let places = text.match_indices(&key.value).map(|(start, value)| start..start + value.len());
            let is_word = |place: &Range<usize>| {
                let is_letter = |c: char| c.is_ascii_alphanumeric();
                !text[..place.start].ends_with(is_letter) && !text[place.end..].starts_with(is_letter)
            };
            found.extend(places.filter(is_word).map(|place| (place, key)));
        }
        masked(text, merged(found)).into_owned()
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.mask_json(item)),
            _ => {}
        }
    }

    /// The mask of each key.
    pub fn masks(&self) -> impl Iterator<Item = String> {
        self.keys.iter().map(|key| mask_of(&key.name))
    }

    pub(super) fn find(&self, text: &str) -> Vec<Hit<'_>> {
        let hits = self.finder.find_overlapping_iter(text);
        merged(hits.map(|hit| (hit.range(), &self.keys[self.owners[hit.pattern()]])).collect())
    }
}

type Hit<'k> = (Range<usize>, &'k Key);

/// In the order of the text, with those that overlap as one.
fn merged(mut hits: Vec<Hit<'_>>) -> Vec<Hit<'_>> {
    hits.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
    hits.dedup_by(|(later, _), (earlier, _)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    hits
}

fn masked<'t>(text: &'t str, hits: Vec<Hit<'_>>) -> Cow<'t, str> {
    if hits.is_empty() {
        return text.into();
    }
    let (mut masked, mut done) = (String::new(), 0);
    for (range, key) in hits {
        masked.extend([&text[done..range.start], &mask_of(&key.name)]);
        done = range.end;
    }
    (masked + &text[done..]).into()
}

pub(super) fn mask_of(name: &str) -> String {
    format!("{MASK_START}{name}]")
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: &str = "sk-test-4fQ9zLx27VbnR8yKd03sWm5tHc6uJe1p";

    fn held(keys: &[(&str, &str)]) -> HeldKeys {
        keys.iter().map(|&(name, value)| Key { name: name.into(), value: value.into() }).collect()
    }

    #[test]
    fn a_key_is_masked_whole_cut_wrapped_or_in_base64() {
        let held = held(&[("A", LONG), ("B", "hunter2-hunter2")]);
        let basic = BASE64_STANDARD_NO_PAD.encode(format!("me:{LONG}!!"));
        for (text, masked) in [
            (format!("é={LONG}é"), "é=[masked by rolegate: A]é"),
            (format!("{LONG}{LONG}"), "[masked by rolegate: A][masked by rolegate: A]"),
            (format!("{} [… cut", &LONG[..25]), "[masked by rolegate: A] [… cut"),
            (format!("{}\n{}", &LONG[..20], &LONG[20..]), "[masked by rolegate: A]\n[masked by rolegate: A]"),
            (format!("Basic {basic}"), "Basic bWU6[masked by rolegate: A]cCEh"),
            (LONG.chars().flat_map(|c| [c, '\0']).collect(), "[masked by rolegate: A]\0"),
            ("a hunter2-hunter2 b".into(), "a [masked by rolegate: B] b"),
        ] {
            assert_eq!(held.mask(&text), masked);
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let held = held(&[("A", LONG), ("LOCAL", "ollama"), ("REFERER", "https://example.com/someone/project")]);
        let text = "sk-test-other, ollama, and https://example.com/someone/else";
        assert!(matches!(held.mask(text), Cow::Borrowed(_)));
    }

    #[test]
    fn a_short_key_is_masked_only_as_a_word_and_for_its_own_provider() {
        let held = held(&[("A", LONG), ("OWN", "mask"), ("OTHER", "none")]);
        assert_eq!(
            held.mask_any_length(&format!("Bad key 'mask': none unmasked {LONG}"), &["OWN".into()].into()),
            "Bad key '[masked by rolegate: OWN]': none unmasked [masked by rolegate: A]"
        );
    }

    #[test]
    fn a_key_that_starts_with_another_is_masked_to_its_end() {
        let held = held(&[("SHORT", "abcdefgh"), ("LONGER", "abcdefghijkl")]);
        assert_eq!(held.mask("abcdefghijkl abcdefgh"), "[masked by rolegate: LONGER] [masked by rolegate: SHORT]");
    }
}
