//! Puts what the lenses report on its lines, and makes one finding of those about the same code.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::anchor::{MAX_QUOTE, Place, QuoteIndex, fingerprint};
use super::diff::FileDiff;
use super::plan::ReviewPlan;
use crate::error::Result;
use crate::git::change::{Delta, LineKind, ObjectReader};
use crate::text;
use crate::workflow::verdict::{Finding, Side};

/// A finding that has yet to pass the fact check.
pub struct Candidate {
    pub finding: Finding,
    /// Its position in the plan.
    pub batch: usize,
}

/// Gives each finding its true path, line and code, and its id.
pub fn anchored(plan: &ReviewPlan, mut candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
    let ReviewPlan { request, selection, masker, .. } = plan;
    let objects = ObjectReader::open(&request.repo)?;
    candidates.iter_mut().for_each(|one| one.finding.path = plan.path_meant_by(&one.finding.path));
    candidates.sort_by(|one, other| one.finding.path.cmp(&other.finding.path));
    for in_file in candidates.chunk_by_mut(|one, next| one.finding.path == next.finding.path) {
        let path = in_file[0].finding.path.clone();
        let unchanged = objects.version(&request.to, &path)?;
        let unchanged = Delta { old: unchanged.clone(), new: unchanged };
        let whole = FileDiff::load(&objects, masker, selection.deltas.get(&path).unwrap_or(&unchanged))?;
        let since = selection.since.get(&path).map(|delta| FileDiff::load(&objects, masker, delta)).transpose()?;
        let index = QuoteIndex::new(&whole);
        for Candidate { finding, .. } in in_file {
            // A tool may have met a secret since its line was shown.
            let (quote, hint) = (masker.mask_known(&finding.quote).into_owned(), finding.line);
            let place = index.locate(&quote, hint).or_else(|| removed_since(since.as_ref()?, &quote, hint));
            finding.line = place.as_ref().map(|place| place.line);
            finding.unsure |= place.is_none();
            let place = place.unwrap_or(Place { side: Side::New, line: 0, code: quote.clone(), repeat: 0 });
            (finding.id, finding.side) = (fingerprint(&path, &place, finding.severity), place.side);
            finding.quote =
                if place.code.len() <= MAX_QUOTE { place.code } else { text::clip(&quote, MAX_QUOTE).into() };
        }
    }
    Ok(candidates)
}

/// Code that one round added and the next removed is on neither side of the change. The gap that it left stands for it.
fn removed_since(since: &FileDiff, quote: &str, hint: Option<u32>) -> Option<Place> {
    let removed = QuoteIndex::new(since).locate(quote, hint)?;
    let gap = since.lines().find(|line| line.mark == LineKind::Removed && line.old == removed.line)?.new;
    let (code, line) = since.new.lines().zip(1..=gap).filter(|(code, _)| !code.trim().is_empty()).last()?;
    Some(Place { side: Side::New, line, code: code.to_owned(), repeat: removed.repeat })
}

/// Drops what the user has marked wrong, and the same words about the same place under another quote.
pub fn without_dismissed(mut candidates: Vec<Candidate>, dismissed: &BTreeSet<String>) -> Vec<Candidate> {
    let wrong: Vec<_> = candidates.extract_if(.., |one| dismissed.contains(&one.finding.id)).collect();
    let repeats = |one: &Finding, wrong: &Finding| {
        let is_no_graver = wrong.severity.blocks() || !one.severity.blocks();
        is_no_graver && is_duplicate(wrong, one) && are_alike(&wrong.message, &one.message)
    };
    candidates.retain(|one| !wrong.iter().any(|wrong| repeats(&one.finding, &wrong.finding)));
    candidates
}

/// Of each group of duplicates the most specific is kept.
pub fn merged(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.sort_by_key(|Candidate { finding: one, .. }| {
        (!one.severity.blocks(), one.unsure, one.severity, one.quote.lines().count(), Reverse(one.message.len()))
    });
    let mut by_path: BTreeMap<String, Vec<Candidate>> = BTreeMap::new();
    for candidate in candidates {
        let kept = by_path.entry(candidate.finding.path.clone()).or_default();
        match kept.iter_mut().find(|kept| is_duplicate(&kept.finding, &candidate.finding)) {
            Some(kept) => absorb(&mut kept.finding, candidate.finding),
            None => kept.push(candidate),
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
