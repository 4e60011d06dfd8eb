//! Makes one finding of those that are one fault, and keeps each of its places until that place is mended.

use super::candidate::{Candidate, Standing, is_no_graver, may_cover, share_a_place};
use super::lens::TESTS;
use super::round::EarlierFinding;
use crate::workflow::verdict::Finding;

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
    groups.into_iter().flat_map(one_fault).collect()
}

/// Findings that are one fault, the clearest first. The gravest stands for them, so no blocker gets milder.
///
/// An open finding keeps its id and its words, unless it is a suggestion that has turned out to block.
pub fn one_fault(mut group: Vec<Candidate>) -> Vec<Candidate> {
    let dismissed = Vec::from_iter(group.extract_if(.., |one| one.standing == Standing::Dismissed));
    group.retain(|one| !one.is_new() || !dismissed.iter().any(|by| may_cover(&by.finding, &one.finding)));
    group.sort_by_key(|one| (!one.finding.severity.blocks(), one.is_new(), weight(&one.finding)));
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in group {
        match kept.iter_mut().find(|first| may_absorb(&first.finding, &candidate)) {
            Some(first) => absorb(&mut first.finding, candidate.finding),
            None => kept.push(candidate),
        }
    }
    kept.into_iter().chain(dismissed).collect()
}

/// Sorts first the finding that should stand for the others.
fn weight(one: &Finding) -> impl Ord + use<> {
    (!one.severity.blocks(), one.proof.is_none(), one.unsure, one.severity)
}

/// A proof speaks only for its own fault, so it is neither lost nor lent to other code.
fn may_absorb(kept: &Finding, candidate @ Candidate { finding: one, .. }: &Candidate) -> bool {
    match (&kept.proof, &one.proof) {
        _ if !candidate.is_new() => !is_no_graver(kept, one),
        (_, None) => true,
        (None, Some(_)) => share_a_place(kept, one),
        (Some(ours), Some(theirs)) => ours.command == theirs.command,
    }
}

fn absorb(kept: &mut Finding, repeat: Finding) {
    kept.severity = kept.severity.min(repeat.severity);
    kept.unsure &= repeat.unsure || !is_no_graver(kept, &repeat);
    kept.proof = kept.proof.take().or_else(|| repeat.proof.clone());
    kept.lenses.extend_from_slice(&repeat.lenses);
    kept.lenses.sort();
    kept.lenses.dedup();
    for place in places(repeat).filter(|place| place.line.is_some()) {
        if let Some(known) = kept.joined.iter_mut().find(|known| share_a_place(known, &place)) {
            absorb(known, place);
        } else if !share_a_place(kept, &place) {
            add_place(kept, place);
        }
    }
}

fn add_place(kept: &mut Finding, place: Finding) {
    kept.also.push(note(&place));
    kept.joined.push(place);
}

/// What `also` says of it.
fn note(place: &Finding) -> String {
    let location = place.location();
    if is_remark_on_tests(place) {
        format!("{location}: {}", place.message)
    } else {
        format!("The same fault is at {location}.")
    }
}

fn is_remark_on_tests(one: &Finding) -> bool {
    !one.severity.blocks() && one.lenses == [TESTS]
}

pub fn gather_remarks_on_tests(candidates: &mut Vec<Candidate>) {
    let remarks = candidates.extract_if(.., |one| one.is_new() && is_remark_on_tests(&one.finding));
    let mut remarks = Vec::from_iter(remarks).into_iter();
    if let Some(mut first) = remarks.next() {
        remarks.flat_map(|one| places(one.finding)).for_each(|place| add_place(&mut first.finding, place));
        candidates.push(first);
    }
}

/// A finding for each of its places, all under its id.
pub fn places(mut finding: Finding) -> impl Iterator<Item = Finding> {
    let (id, joined) = (finding.id.clone(), std::mem::take(&mut finding.joined));
    // Each place has added one note, after any that an earlier release stored.
    finding.also.truncate(finding.also.len().saturating_sub(joined.len()));
    std::iter::once(finding).chain(joined).map(move |place| Finding { id: id.clone(), ..place })
}

/// Undoes [`places`], once each has been followed. The gravest place that is still open stands for the finding.
///
/// The blocking places that have closed come last, so that the findings keep their numbers.
pub fn rejoined(places: &[EarlierFinding]) -> Vec<EarlierFinding> {
    let (mut findings, mut closed) = (Vec::new(), Vec::new());
    for places in places.chunk_by(|one, next| one.finding.id == next.finding.id) {
        let mut places = places.to_vec();
        places.sort_by_key(|one| (!one.is_open, weight(&one.finding)));
        let mut first = places.remove(0);
        for place in places {
            if place.is_open {
                first.finding.severity = first.finding.severity.min(place.finding.severity);
                add_place(&mut first.finding, place.finding);
            } else {
                closed.push(place);
            }
        }
        findings.push(first);
    }
    findings.into_iter().chain(closed).collect()
}
