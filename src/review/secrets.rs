//! The secrets that a change adds, and the masks that keep every secret from the reviewing model.

use std::collections::HashSet;
use std::path::PathBuf;

use regex::Regex;

use super::anchor::MAX_QUOTE;
use super::content::MAX_TEXT_BYTES;
use super::paths;
use super::request::ReviewRequest;
use crate::digest;
use crate::error::Result;
use crate::files::{FileSource, Output, Query, is_image};
use crate::git::change::{Delta, FileVersion, ObjectReader};
use crate::secrets::Masker;
use crate::text;
use crate::workflow::verdict::{Dismissed, Finding, Severity};

/// Stands in the place of a lens in the engine's own findings.
const SCANNER: &str = "secret-scanner";

pub struct AddedSecret {
    path: String,
    pub line: u32,
    pub rule: String,
    is_generic: bool,
    fingerprint: String,
    /// Its line, masked.
    code: String,
}

/// Each value once. The masker learns both sides of the file.
pub fn added(objects: &ObjectReader, masker: &Masker, delta: &Delta) -> Result<Vec<AddedSecret>> {
    let bytes = |version: Option<&FileVersion>| {
        if objects.size(version)? > MAX_TEXT_BYTES { Ok(Vec::new()) } else { objects.bytes(version) }
    };
    let (old, new) = (bytes(delta.old.as_ref())?, bytes(delta.new.as_ref())?);
    let (old, new) = (text::decode(&old), text::decode(&new));
    delta.old.iter().for_each(|version| masker.search_once(&version.path, &old));
    let (mut found, mut values) = (masker.search(delta.path(), &new), HashSet::new());
    found.retain(|secret| values.insert(secret.value) && secret.is_new(&[&old]));
    if found.is_empty() {
        return Ok(Vec::new());
    }
    let masked = masker.mask_known(&new);
    let lines: Vec<_> = masked.lines().collect();
    let added = found.into_iter().map(|secret| AddedSecret {
        path: delta.path().to_owned(),
        line: secret.line,
        rule: secret.rule.to_string(),
        is_generic: secret.is_generic(),
        code: match lines.get(secret.line as usize - 1) {
            Some(line) if !secret.is_whole_file() => text::clip(line, MAX_QUOTE).into_owned(),
            _ => String::new(),
        },
        fingerprint: secret.fingerprint,
    });
    Ok(added.collect())
}

impl AddedSecret {
    /// `None` if the user has allowed the secret, or marked the finding wrong.
    pub fn finding(&self, request: &ReviewRequest, waived: &Dismissed, masker: &Masker) -> Option<Finding> {
        let Self { path, line, rule, fingerprint, .. } = self;
        let id = digest::short(format!("{path}\0{fingerprint}"), 6);
        // Only the user can tell a fixture from a leak. A task's secret already waits for them, at the push or on the card.
        let blocks = request.task.is_none() && !self.is_generic && !paths::is_test(path);
        let message =
            format!("This looks like a secret ({rule}). If it is real, revoke it and keep it out of the repository.");
        let (severity, quote) = (if blocks { Severity::P1 } else { Severity::P2 }, masker.mask_known(&self.code));
        let finding = Finding { id, line: Some(*line), ..Finding::new(path, severity, &message, &quote, SCANNER) };
        (!waived.contains_key(fingerprint) && !waived.contains_key(&finding.id)).then_some(finding)
    }
}

/// Such a finding is made anew in each round, and no model has a say in it.
pub fn is_from_scanner(finding: &Finding) -> bool {
    finding.lenses == [SCANNER]
}

/// Masks each file before the tool cuts or searches it, so that neither a part nor a guess gives a secret away.
pub fn answer_masked(query: &Query, source: &dyn FileSource, masker: &Masker) -> Result<Output, String> {
    let wanted = if let Query::Grep(grep) = query { Regex::new(&grep.pattern).ok() } else { None };
    query.answer(&MaskedSource { source, masker, wanted })
}

struct MaskedSource<'a> {
    source: &'a dyn FileSource,
    masker: &'a Masker,
    /// For `grep`, which loads every file and shows few.
    wanted: Option<Regex>,
}

impl FileSource for MaskedSource<'_> {
    fn paths(&self) -> Result<Vec<String>, String> {
        self.source.paths()
    }

    fn link(&self, path: &str) -> Option<PathBuf> {
        self.source.link(path)
    }

    fn unlisted(&self, path: &str) -> Vec<String> {
        self.source.unlisted(path)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String> {
        let bytes = self.source.bytes(path)?;
        if is_image(&bytes) {
            return Ok(bytes);
        }
        let content = text::decode(&bytes);
        if self.wanted.as_ref().is_some_and(|wanted| !content.lines().any(|line| wanted.is_match(line))) {
            return Ok(Vec::new());
        }
        Ok(self.masker.mask_file(path, &content).into_owned().into_bytes())
    }
}
