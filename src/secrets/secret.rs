//! One secret that was found.

use std::borrow::Cow;
use std::ops::Range;

use crate::digest;

/// The rule that goes by a name such as `token` and a value that looks random, and not by a vendor's format.
const GENERIC_RULE: &str = "generic-api-key";

/// A suspected secret in a text. It has no `Debug`, so that the value can't reach a log.
pub struct Secret<'a> {
    /// Or the name of a held key.
    pub rule: Cow<'static, str>,
    pub is_held: bool,
    /// Where the value starts, from 1.
    pub line: u32,
    /// For a rule that goes by the file's name, the whole text.
    pub value: &'a str,
    /// What an `allow` names it by.
    pub fingerprint: String,
    /// Empty for a rule that goes by the file's name.
    pub(super) range: Range<usize>,
}

impl Secret<'_> {
    pub fn is_generic(&self) -> bool {
        self.rule == GENERIC_RULE
    }

    pub fn is_whole_file(&self) -> bool {
        self.range.is_empty()
    }

    /// Whether none of the file's earlier versions had it.
    pub fn is_new(&self, earlier: &[impl AsRef<str>]) -> bool {
        !earlier.iter().any(|version| version.as_ref().contains(self.value))
    }
}

/// Stored `allow`s hold these, so the recipe must not change.
pub(super) fn fingerprint(secret: &str) -> String {
    digest::short(format!("secret\0{secret}"), 16)
}
