//! Puts what is reported on its lines, and tells how two findings compare.

use std::cmp::Reverse;
use std::collections::BTreeSet;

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
    pub standing: Standing,
    /// The id of the first finding of its kind on its code.
    pub first_id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    New,
    /// An earlier round raised it.
    Open,
    /// The user has marked it wrong. It is kept only until its repeats are known.
    Dismissed,
}

impl Candidate {
    pub fn new(finding: Finding, standing: Standing) -> Self {
        Self { first_id: finding.id.clone(), finding, standing }
    }

    pub fn is_new(&self) -> bool {
        self.standing == Standing::New
    }
}

/// Gives each finding its true path, line and code, and the id that comes from them.
pub fn anchored(plan: &ReviewPlan, mut findings: Vec<Finding>) -> Result<Vec<Candidate>> {
    let ReviewPlan { request, selection, masker, .. } = plan;
    let objects = ObjectReader::open(&request.repo)?;
    findings.iter_mut().for_each(|one| one.path = plan.path_meant_by(&one.path));
    findings.sort_by(|one, other| one.path.cmp(&other.path));
    for in_file in findings.chunk_by_mut(|one, next| one.path == next.path) {
        let path = in_file[0].path.clone();
        let unchanged = objects.version(&request.to, &path)?;
        let unchanged = Delta { old: unchanged.clone(), new: unchanged };
        let whole = FileDiff::load(&objects, masker, selection.deltas.get(&path).unwrap_or(&unchanged))?;
        let since = selection.since.get(&path).map(|delta| FileDiff::load(&objects, masker, delta)).transpose()?;
        let index = QuoteIndex::new(&whole);
        for finding in in_file {
            // A tool may have met a secret since its line was shown.
            let (quote, hint) = (masker.mask_known(&finding.quote).into_owned(), finding.line);
            let place = index.locate(&quote, hint).or_else(|| removed_since(since.as_ref()?, &quote, hint));
            finding.line = place.as_ref().map(|place| place.line);
            finding.unsure = (finding.unsure || place.is_none()) && finding.proof.is_none();
            let place = place.unwrap_or(Place { side: Side::New, line: 0, code: quote.clone(), repeat: 0 });
            (finding.id, finding.side) = (fingerprint(&path, &place, finding.severity), place.side);
            finding.quote =
                if place.code.len() <= MAX_QUOTE { place.code } else { text::clip(&quote, MAX_QUOTE).into() };
        }
    }
    Ok(findings.into_iter().map(|finding| Candidate::new(finding, Standing::New)).collect())
}

/// Code that one round added and the next removed is on neither side of the change. The gap that it left stands for it.
fn removed_since(since: &FileDiff, quote: &str, hint: Option<u32>) -> Option<Place> {
    let removed = QuoteIndex::new(since).locate(quote, hint)?;
    let gap = since.lines().find(|line| line.mark == LineKind::Removed && line.old == removed.line)?.new;
    let (code, line) = since.new.lines().zip(1..=gap).filter(|(code, _)| !code.trim().is_empty()).last()?;
    Some(Place { side: Side::New, line, code: code.to_owned(), repeat: removed.repeat })
}

/// By severity, and then by confidence: a proof, or the number of lenses that agree.
pub fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|one| {
        (one.severity, one.proof.is_none(), Reverse(one.lenses.len()), one.unsure, one.path.clone(), one.line)
    });
}

/// Whether it blocks only if the other does.
pub fn is_no_graver(one: &Finding, other: &Finding) -> bool {
    other.severity.blocks() || !one.severity.blocks()
}

/// Whether a dismissed finding may silence one that is said to repeat it. A blocker can't be lost by that claim alone.
pub fn may_cover(dismissed: &Finding, one: &Finding) -> bool {
    let is_at_its_place = share_a_place(dismissed, one) && dismissed.line.is_some() == one.line.is_some();
    one.proof.is_none() && (!one.severity.blocks() || (is_at_its_place && one.severity >= dismissed.severity))
}

/// A finding with no line may be about any line of its file.
pub fn share_a_place(one: &Finding, other: &Finding) -> bool {
    let end = |finding: &Finding, line: u32| line + finding.quote.lines().count().max(1) as u32;
    let overlap = |(a, b)| one.side == other.side && a < end(other, b) && b < end(one, a);
    one.path == other.path && one.line.zip(other.line).is_none_or(overlap)
}

/// Whether most words of the shorter text are in the other.
pub fn are_alike(one: &str, other: &str) -> bool {
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3).map(str::to_lowercase).collect()
    };
    let (ours, theirs) = (words(one), words(other));
    one == other || ours.intersection(&theirs).count() * 2 > ours.len().min(theirs.len())
}
