//! Finds the secrets in a text, and puts a rule's name in the place of each. Every line stays where it is.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard};

use aho_corasick::{AhoCorasick, MatchKind};

use super::held::{HeldKeys, MASK_START, mask_of};
use super::rules::RULES;
use super::secret::{Secret, fingerprint};
use crate::sync::locked;

/// A shorter piece turns up in ordinary code.
const SHORTEST_PIECE: usize = 6;
/// Half a line of a PEM block, and longer than nearly any name in code.
const SHORTEST_KEY_LINE: usize = 32;

/// Remembers each secret that it has met, and masks it from then on, even where no rule would know it.
#[derive(Default)]
pub struct Masker {
    held: HeldKeys,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// The hashes of the files that were searched.
    searched: HashSet<u64>,
    /// Each piece of a secret, with its mask.
    masks: BTreeMap<String, String>,
    /// Of the pieces, in their order. `None` once there is a new one.
    finder: Option<AhoCorasick>,
}

impl Masker {
    pub fn new(held: HeldKeys) -> Self {
        Self { held, known: Mutex::default() }
    }

    /// Searches a file, and remembers what it holds.
    pub fn search<'a>(&self, path: &str, text: &'a str) -> Vec<Secret<'a>> {
        let (found, hash) = (find(&self.held, path, text), self.hash(path, text));
        let known = &mut *self.known();
        for secret in &found {
            for piece in pieces(secret).into_iter().filter(|piece| piece.len() >= SHORTEST_PIECE) {
                if !piece.contains(MASK_START) && !known.masks.contains_key(piece) {
                    known.masks.insert(piece.to_owned(), mask_of(&secret.rule));
                    known.finder = None;
                }
            }
        }
        known.searched.insert(hash);
        found
    }

    /// The same, unless that file was searched before.
    pub fn search_once(&self, path: &str, text: &str) {
        let hash = self.hash(path, text);
        let is_searched = self.known().searched.contains(&hash);
        if !is_searched {
            self.search(path, text);
        }
    }

    /// Give it a whole file, since a rule may not know a part of a secret.
    pub fn mask_file<'a>(&self, path: &str, text: &'a str) -> Cow<'a, str> {
        self.search_once(path, text);
        self.mask_known(text)
    }

    /// For what is no file, such as a description or a command's output.
    pub fn mask_text(&self, text: &str) -> String {
        self.mask_file("", text).into_owned()
    }

    /// Masks what it has met, and searches for nothing new.
    pub fn mask_known<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Known { masks, finder, .. } = &mut *self.known();
        if masks.is_empty() {
            return text.into();
        }
        let finder = finder.get_or_insert_with(|| {
            let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(masks.keys());
            built.expect("only gigabytes of secrets are too many")
        });
        if finder.is_match(text) {
            finder.replace_all(text, &Vec::from_iter(masks.values())).into()
        } else {
            text.into()
        }
    }

    fn hash(&self, path: &str, text: &str) -> u64 {
        let hasher = self.known().searched.hasher().clone();
        hasher.hash_one((path, text))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        locked(&self.known)
    }
}

/// In the order of the text. Some rules apply only to some paths, and a few paths are exempt from all.
pub fn find<'a>(held: &HeldKeys, path: &str, text: &'a str) -> Vec<Secret<'a>> {
    let held = held.find(text).into_iter().map(|(range, key)| Secret {
        rule: key.name.clone().into(),
        is_held: true,
        line: 0,
        value: &text[range.clone()],
        fingerprint: fingerprint(&key.value),
        range,
    });
    let mut found: Vec<_> = held.chain(RULES.relevant_to(text).flat_map(|rule| rule.find(path, text))).collect();
    found.sort_by_key(|secret| (secret.range.start, secret.is_generic()));
    found.dedup_by(|later, earlier| {
        let is_part_of_key = earlier.is_held && !later.is_whole_file() && later.range.end <= earlier.range.end;
        is_part_of_key || (later.is_generic() && later.range.start < earlier.range.end)
    });
    let (mut line, mut counted) = (1, 0);
    for secret in &mut found {
        line += text[counted..secret.range.start].matches('\n').count() as u32;
        (secret.line, counted) = (line, secret.range.start);
    }
    found
}

/// What to hide of a secret. No piece spans two lines.
fn pieces<'a>(secret: &Secret<'a>) -> Vec<&'a str> {
    if secret.is_whole_file() {
        Vec::new()
    } else if secret.rule == "private-key" {
        key_lines(secret.value)
    } else {
        secret.value.lines().map(str::trim).collect()
    }
}

/// The rule takes all that stands between `BEGIN` and `END`. Only base64 is hidden, so that no code can hide there.
fn key_lines(block: &str) -> Vec<&str> {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let unescaped = block.split(r"\n").flat_map(|part| part.split(r"\r"));
    let runs = unescaped.flat_map(|part| part.split(|c| !is_base64(c))).filter(|run| run.len() > 1);
    // The last line of a key is shorter than the rest.
    let mut follows_a_full_line = false;
    let is_key = |run: &&str| {
        let is_full = run.len() >= SHORTEST_KEY_LINE;
        std::mem::replace(&mut follows_a_full_line, is_full) || is_full
    };
    runs.filter(is_key).collect()
}
