//! The secrets that a change adds, and the masks that keep every secret from the reviewing model.

use std::borrow::Cow;
use std::collections::HashSet;

use regex::Regex;
use sha2::{Digest, Sha256};

use super::content::MAX_TEXT_BYTES;
use super::merge::MAX_QUOTE;
use super::{Assignment, kind};
use crate::error::Result;
use crate::files::{FileSource, Query};
use crate::git::change::{self, Delta, FileVersion, Hunk, LineKind, ObjectReader};
use crate::secrets::Masker;
use crate::text;
use crate::workflow::verdict::{Finding, Severity, Side};

/// Stands in the place of a lens in the engine's own findings.
const SCANNER: &str = "secret-scanner";

pub struct AddedSecret {
    pub path: String,
    pub line: u32,
    pub rule: String,
    is_generic: bool,
    fingerprint: String,
    /// Its line, masked.
    code: String,
}

/// Each value once. The masker learns both sides of the file.
pub fn added(changes: &ObjectReader, masker: &Masker, delta: &Delta) -> Result<Vec<AddedSecret>> {
    let bytes = |version: Option<&FileVersion>| {
        if changes.size(version)? > MAX_TEXT_BYTES { Ok(Vec::new()) } else { changes.bytes(version) }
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
    pub fn finding(&self, assignment: &Assignment, masker: &Masker) -> Option<Finding> {
        let Self { path, line, rule, fingerprint, .. } = self;
        let id = hex::encode(&Sha256::digest(format!("{path}\0{fingerprint}"))[..6]);
        let is_settled = assignment.allowed.contains(fingerprint) || assignment.dismissed.contains(&id);
        (!is_settled).then(|| Finding {
            id,
            path: path.clone(),
            line: Some(*line),
            side: Side::New,
            severity: self.severity(assignment),
            message: format!(
                "This looks like a secret ({rule}). If it is real, revoke it and keep it out of the repository."
            ),
            also: Vec::new(),
            quote: masker.mask_known(&self.code).into_owned(),
            unsure: false,
            lenses: vec![SCANNER.into()],
        })
    }

    /// Only the user can tell a fixture from a leak. A task's secret already waits for them, at the push or on the card.
    fn severity(&self, assignment: &Assignment) -> Severity {
        let may_be_harmless = self.is_generic || kind::is_test(&self.path);
        if assignment.task.is_some() || may_be_harmless { Severity::P2 } else { Severity::P1 }
    }
}

/// Such a finding is made anew in each round, and no model has a say in it.
pub fn is_from_scanner(finding: &Finding) -> bool {
    finding.lenses == [SCANNER]
}

/// The hunks between two texts that the masker has learnt. A line on which only a secret changes still shows as changed.
pub fn masked_hunks(masker: &Masker, old: &str, new: &str, context: u32) -> Result<Vec<Hunk>> {
    let mut hunks = change::hunks(old.as_bytes(), new.as_bytes(), context)?;
    let (masked_old, masked_new) = (masker.mask_known(old), masker.mask_known(new));
    if matches!((&masked_old, &masked_new), (Cow::Borrowed(_), Cow::Borrowed(_))) {
        return Ok(hunks);
    }
    let [plain, old, new] = [old, &masked_old, &masked_new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    for hunk in &mut hunks {
        // git cuts a heading short, perhaps in the middle of a secret.
        let above = hunk.lines.first().map_or(0, |line| line.old as usize - 1).min(plain.len());
        let source = plain[..above].iter().rposition(|line| line.starts_with(&hunk.heading));
        if source.is_none_or(|at| plain[at] != old[at]) {
            hunk.heading.clear();
        }
        for line in &mut hunk.lines {
            let (side, number) = if line.mark == LineKind::Removed { (&old, line.old) } else { (&new, line.new) };
            line.bytes = side[number as usize - 1].into();
        }
    }
    Ok(hunks)
}

/// Masks each file before a tool cuts or searches it, so that neither a part nor a guess gives a secret away.
pub struct MaskedSource<'a> {
    source: &'a dyn FileSource,
    masker: &'a Masker,
    /// For `grep`, which loads every file and shows few.
    wanted: Option<Regex>,
}

impl<'a> MaskedSource<'a> {
    pub fn new(source: &'a dyn FileSource, masker: &'a Masker, query: &Query) -> Self {
        let wanted = if let Query::Grep(grep) = query { Regex::new(&grep.pattern).ok() } else { None };
        Self { source, masker, wanted }
    }
}

impl FileSource for MaskedSource<'_> {
    fn paths(&self) -> Result<Vec<String>, String> {
        self.source.paths()
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String> {
        let bytes = self.source.bytes(path)?;
        let content = text::decode(&bytes);
        if self.wanted.as_ref().is_some_and(|wanted| !content.lines().any(|line| wanted.is_match(line))) {
            return Ok(Vec::new());
        }
        Ok(self.masker.mask_file(path, &content).into_owned().into_bytes())
    }
}
