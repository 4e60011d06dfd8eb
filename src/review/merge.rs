//! Puts what the lenses claim on its lines, and makes one finding of those about the same code.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::agenda::Agenda;
use super::anchor::{Index, Place, fingerprint};
use super::diff::FileDiff;
use super::tools::Claim;
use crate::error::Result;
use crate::git::change::{Delta, LineKind, ObjectReader};
use crate::text;
use crate::workflow::verdict::{Finding, Side};

/// Longer code, such as a minified line, is not kept with a finding.
pub const MAX_QUOTE: usize = 2_000;

/// Something that a lens said, and where.
pub struct Raised<T> {
    pub what: T,
    /// The position of its pack in the agenda.
    pub pack: usize,
}

/// Each claim comes with the name of its lens.
pub fn anchored(
    changes: &ObjectReader,
    agenda: &Agenda,
    claims: Vec<Raised<(Claim, String)>>,
) -> Result<Vec<Raised<Finding>>> {
    let mut by_path: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for claim in claims {
        by_path.entry(agenda.path_meant_by(&claim.what.0.path)).or_default().push(claim);
    }
    let mut findings = Vec::new();
    for (path, claims) in by_path {
        let unchanged = changes.version(&agenda.assignment.to, &path)?;
        let unchanged = Delta { old: unchanged.clone(), new: unchanged };
        let whole = FileDiff::load(changes, &agenda.masker, agenda.deltas.get(&path).unwrap_or(&unchanged))?;
        let since = agenda.since.get(&path).map(|delta| FileDiff::load(changes, &agenda.masker, delta)).transpose()?;
        let index = Index::new(&whole);
        for Raised { what: (mut claim, lens), pack } in claims {
            // A tool may have met a secret since its line was shown.
            claim.quote = agenda.masker.mask_known(&claim.quote).into_owned();
            let place = index.locate(&claim.quote, claim.line).or_else(|| removed_since(since.as_ref()?, &claim));
            findings.push(Raised { what: finding(&path, claim, place, lens), pack });
        }
    }
    Ok(findings)
}

/// Code that one round added and the next removed is on neither side of the change. The gap that it left stands for it.
fn removed_since(since: &FileDiff, claim: &Claim) -> Option<Place> {
    let removed = Index::new(since).locate(&claim.quote, claim.line)?;
    let gap = since.lines().find(|line| line.mark == LineKind::Removed && line.old == removed.line)?.new;
    let (code, line) = since.new.lines().zip(1..=gap).filter(|(code, _)| !code.trim().is_empty()).last()?;
    Some(Place { side: Side::New, line, code: code.to_owned(), repeat: removed.repeat })
}

fn finding(path: &str, claim: Claim, place: Option<Place>, lens: String) -> Finding {
    let (severity, line) = (claim.severity.into(), place.as_ref().map(|place| place.line));
    let place = place.unwrap_or(Place { side: Side::New, line: 0, code: claim.quote.clone(), repeat: 0 });
    Finding {
        id: fingerprint(path, &place, severity),
        path: path.to_owned(),
        line,
        side: place.side,
        severity,
        message: claim.message.trim().to_owned(),
        also: Vec::new(),
        quote: if place.code.len() <= MAX_QUOTE {
            place.code
        } else {
            text::clip(&claim.quote, MAX_QUOTE).into_owned()
        },
        unsure: claim.unsure == Some(true) || line.is_none(),
        lenses: vec![lens],
    }
}

/// Drops what the user has marked wrong, and the same claim about the same place under another quote.
pub fn without_dismissed(findings: Vec<Raised<Finding>>, dismissed: &BTreeSet<String>) -> Vec<Raised<Finding>> {
    let (wrong, mut kept): (Vec<_>, Vec<_>) = findings.into_iter().partition(|one| dismissed.contains(&one.what.id));
    let repeats = |one: &Finding, wrong: &Finding| {
        let is_no_graver = wrong.severity.blocks() || !one.severity.blocks();
        is_no_graver && is_duplicate(wrong, one) && are_alike(&wrong.message, &one.message)
    };
    kept.retain(|one| !wrong.iter().any(|wrong| repeats(&one.what, &wrong.what)));
    kept
}

/// Of each group of duplicates the most specific is kept.
pub fn merged(mut findings: Vec<Raised<Finding>>) -> Vec<Raised<Finding>> {
    findings.sort_by_key(|Raised { what: one, .. }| {
        (!one.severity.blocks(), one.unsure, one.severity, one.quote.lines().count(), Reverse(one.message.len()))
    });
    let mut by_path: BTreeMap<String, Vec<Raised<Finding>>> = BTreeMap::new();
    for raised in findings {
        let kept = by_path.entry(raised.what.path.clone()).or_default();
        match kept.iter_mut().find(|kept| is_duplicate(&kept.what, &raised.what)) {
            Some(kept) => absorb(&mut kept.what, raised.what),
            None => kept.push(raised),
        }
    }
    by_path.into_values().flatten().collect()
}

/// Adds the blockers that are still open. One that was raised again keeps its id, and never gets milder.
pub fn with_open_blockers(mut findings: Vec<Finding>, open: impl Iterator<Item = Finding>) -> Vec<Finding> {
    for mut blocker in open {
        let again: Vec<_> = findings.extract_if(.., |one| is_duplicate(&blocker, one)).collect();
        for finding in again {
            blocker.severity = blocker.severity.min(finding.severity);
            blocker.unsure &= finding.unsure || !finding.severity.blocks();
            absorb(&mut blocker, finding);
        }
        findings.push(blocker);
    }
    findings
}

/// By severity, and then by confidence: the number of lenses that agree.
pub fn sort(findings: &mut [Finding]) {
    findings
        .sort_by_cached_key(|one| (one.severity, Reverse(one.lenses.len()), one.unsure, one.path.clone(), one.line));
}

fn is_duplicate(one: &Finding, other: &Finding) -> bool {
    let end = |finding: &Finding, line: u32| line + finding.quote.lines().count() as u32;
    let is_alike = || are_alike(&one.message, &other.message);
    (&one.path, one.side) == (&other.path, other.side)
        && match (one.line, other.line) {
            (Some(a), Some(b)) => a == b || (a < end(other, b) && b < end(one, a) && is_alike()),
            (None, None) => one.id == other.id || one.message == other.message,
            _ => one.message == other.message,
        }
}

/// Two faults can share a line, so words that say something else are kept.
fn absorb(kept: &mut Finding, duplicate: Finding) {
    for message in duplicate.messages() {
        if !kept.messages().any(|said| are_alike(said, message)) {
            kept.also.push(message.to_owned());
        }
    }
    kept.lenses.extend(duplicate.lenses);
    kept.lenses.sort();
    kept.lenses.dedup();
}

/// Whether most words of the shorter text are in the other.
fn are_alike(one: &str, other: &str) -> bool {
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3).map(str::to_lowercase).collect()
    };
    let (ours, theirs) = (words(one), words(other));
    one == other || ours.intersection(&theirs).count() * 2 > ours.len().min(theirs.len())
}
