//! Puts what is reported on its lines, and makes one finding of each fault, with an id of its own.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use super::anchor::{MAX_QUOTE, Place, QuoteIndex, fingerprint};
use super::diff::FileDiff;
use super::lens::TESTS;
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
    first_id: String,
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

/// Joins the new findings that say the same about the same place, to each other and to the open ones.
pub fn without_exact_repeats(candidates: Vec<Candidate>) -> Vec<Candidate> {
    let mut groups: Vec<Vec<Candidate>> = Vec::new();
    for candidate in candidates {
        let one = &candidate.finding;
        let is_repeat = |other: &Finding| share_a_place(one, other) && one.message == other.message;
        match groups.iter_mut().find(|group| is_repeat(&group[0].finding)) {
            Some(group) => group.push(candidate),
            None => groups.push(vec![candidate]),
        }
    }
    groups.into_iter().flat_map(joined).collect()
}

/// Findings that are one fault, the clearest first. The gravest stands for them, so no blocker gets milder.
///
/// An open finding keeps its id and its words, unless it is a suggestion that has turned out to block.
pub fn joined(mut group: Vec<Candidate>) -> Vec<Candidate> {
    let dismissed = Vec::from_iter(group.extract_if(.., |one| one.standing == Standing::Dismissed));
    let is_covered = |one: &Finding| one.proof.is_none() && dismissed.iter().any(|by| is_no_graver(one, &by.finding));
    group.retain(|one| !one.is_new() || !is_covered(&one.finding));
    group.sort_by_key(|candidate @ Candidate { finding: one, .. }| {
        (!one.severity.blocks(), candidate.is_new(), one.proof.is_none(), one.unsure, one.severity)
    });
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in group {
        let Candidate { finding: one, .. } = &candidate;
        // Each of these ends on terms of its own: by its code, or by its proof.
        let stands_alone = |first: &Finding| {
            let has_own_proof = one.proof.is_some() && first.proof.is_some() && one.proof != first.proof;
            if candidate.is_new() { has_own_proof && !share_a_place(first, one) } else { is_no_graver(first, one) }
        };
        match kept.first_mut().filter(|first| !stands_alone(&first.finding)) {
            Some(first) => absorb(&mut first.finding, candidate.finding),
            None => kept.push(candidate),
        }
    }
    kept.into_iter().chain(dismissed).collect()
}

fn absorb(kept: &mut Finding, repeat: Finding) {
    let elsewhere = format!("The same fault is at {}.", repeat.location());
    if repeat.line.is_some() && !share_a_place(kept, &repeat) && !kept.also.contains(&elsewhere) {
        kept.also.push(elsewhere);
    }
    kept.severity = kept.severity.min(repeat.severity);
    kept.unsure &= repeat.unsure || !is_no_graver(kept, &repeat);
    kept.proof = kept.proof.take().or(repeat.proof);
    kept.lenses.extend(repeat.lenses);
    kept.lenses.sort();
    kept.lenses.dedup();
}

/// Marks what the user has called wrong, and drops the same words about the same place under another quote.
pub fn mark_dismissed(plan: &ReviewPlan, candidates: &mut Vec<Candidate>) {
    assign_ids(plan, candidates, |_| false);
    let mut wrong = Vec::new();
    for candidate in candidates.iter_mut().filter(|one| plan.waived.contains(&one.finding.id)) {
        candidate.standing = Standing::Dismissed;
        wrong.push(candidate.finding.clone());
    }
    let echoes = |one: &Finding, wrong: &Finding| {
        is_no_graver(one, wrong) && share_a_place(wrong, one) && are_alike(&wrong.message, &one.message)
    };
    candidates.retain(|one| !one.is_new() || !wrong.iter().any(|wrong| echoes(&one.finding, wrong)));
}

/// What is left after the fact check, with the ids that it keeps from now on.
pub fn finished(plan: &ReviewPlan, mut candidates: Vec<Candidate>) -> Vec<Finding> {
    candidates.retain(|one| one.standing != Standing::Dismissed);
    if plan.request.joins_repeats() && !plan.is_users_lens(TESTS) {
        gather_remarks_on_tests(&mut candidates);
    }
    assign_ids(plan, &mut candidates, |id| plan.waived.contains(id));
    candidates.into_iter().map(|one| one.finding).collect()
}

fn gather_remarks_on_tests(candidates: &mut Vec<Candidate>) {
    let is_remark =
        |one: &mut Candidate| one.is_new() && !one.finding.severity.blocks() && one.finding.lenses == [TESTS];
    let mut remarks = Vec::from_iter(candidates.extract_if(.., is_remark)).into_iter();
    if let Some(mut first) = remarks.next() {
        first.finding.also.extend(remarks.map(|one| format!("{}: {}", one.finding.location(), one.finding.message)));
        candidates.push(first);
    }
}

/// The first fault on a piece of code has the code's own id, and each further one the next that is free.
///
/// An id that an earlier round gave to another fault is not free, or a PR would take the new one as reported.
fn assign_ids(plan: &ReviewPlan, candidates: &mut [Candidate], is_barred: impl Fn(&str) -> bool) {
    let earlier = plan.request.earlier.as_ref();
    let mut taken =
        BTreeSet::from_iter(candidates.iter().filter(|one| !one.is_new()).map(|one| one.finding.id.clone()));
    for Candidate { finding, first_id, .. } in candidates.iter_mut().filter(|one| one.is_new()) {
        let is_anothers = |id: &String| match earlier.and_then(|last| last.verdict.findings().find(|one| one.id == *id))
        {
            Some(last) => !are_alike(&last.message, &finding.message),
            None => id != first_id && earlier.is_some_and(|earlier| earlier.reported.contains(id)),
        };
        let is_free =
            |id: &String| !taken.contains(id) && !is_barred(id) && (plan.waived.contains(id) || !is_anothers(id));
        let mut id = first_id.clone();
        while !is_free(&id) {
            id = hex::encode(&Sha256::digest(&id)[..6]);
        }
        taken.insert(id.clone());
        finding.id = id;
    }
}

/// By severity, and then by confidence: a proof, or the number of lenses that agree.
pub fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|one| {
        (one.severity, one.proof.is_none(), Reverse(one.lenses.len()), one.unsure, one.path.clone(), one.line)
    });
}

/// Whether it blocks only if the other does.
fn is_no_graver(one: &Finding, other: &Finding) -> bool {
    other.severity.blocks() || !one.severity.blocks()
}

/// A finding with no line may be about any line of its file.
fn share_a_place(one: &Finding, other: &Finding) -> bool {
    let end = |finding: &Finding, line: u32| line + finding.quote.lines().count().max(1) as u32;
    let overlap = |(a, b)| one.side == other.side && a < end(other, b) && b < end(one, a);
    one.path == other.path && one.line.zip(other.line).is_none_or(overlap)
}

/// Whether most words of the shorter text are in the other.
fn are_alike(one: &str, other: &str) -> bool {
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3).map(str::to_lowercase).collect()
    };
    let (ours, theirs) = (words(one), words(other));
    one == other || ours.intersection(&theirs).count() * 2 > ours.len().min(theirs.len())
}
