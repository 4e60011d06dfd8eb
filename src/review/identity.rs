//! Gives each fault an id of its own, and knows the faults that the user has marked wrong.

use std::collections::{BTreeMap, BTreeSet};

use super::candidate::{Candidate, Standing, are_alike, may_cover, share_a_place};
use super::join;
use super::lens::TESTS;
use super::plan::ReviewPlan;
use crate::digest;
use crate::workflow::verdict::{Dismissed, Finding, Severity};

/// How many of the ids of one piece of code are searched for marks.
const MOST_FAULTS: usize = 100;

/// Whether the user has marked this very finding. Another review may have given its id to another fault.
pub fn is_dismissed(dismissed: &Dismissed, finding: &Finding) -> bool {
    dismissed
        .get(&finding.id)
        .is_some_and(|words| words.as_ref().is_none_or(|words| are_alike(words, &finding.message)))
}

/// Marks what the user has called wrong, and drops the same words about the same place under another quote.
///
/// A marked fault that nobody has reported this time is added, so that the fact check can know it in other words.
pub fn mark_dismissed(plan: &ReviewPlan, candidates: &mut Vec<Candidate>) {
    let words_of = |id: &str| plan.waived.get(id).and_then(Option::as_ref);
    assign_ids(plan, candidates, |id| words_of(id).is_some());
    let (mut unreported, mut reported) = (BTreeMap::new(), BTreeSet::new());
    for Candidate { finding, first_id, standing } in
        candidates.iter_mut().filter(|one| one.is_new() && one.finding.proof.is_none())
    {
        let mut is_wrong = is_dismissed(&plan.waived, finding);
        for id in ids_from(first_id).take(MOST_FAULTS) {
            let Some(words) = words_of(&id) else { continue };
            if are_alike(words, &finding.message) {
                is_wrong = true;
                reported.insert(id);
            } else {
                // The id tells only that it blocked, so the mark is not taken to cover a P0.
                let severity = finding.severity.max(Severity::P1);
                unreported.insert(id.clone(), Finding { id, severity, message: words.clone(), ..finding.clone() });
            }
        }
        if is_wrong {
            *standing = Standing::Dismissed;
        }
    }
    unreported.retain(|id, _| !reported.contains(id));
    candidates.extend(unreported.into_values().map(|finding| Candidate::new(finding, Standing::Dismissed)));

    let wrong = candidates.iter().filter(|one| one.standing == Standing::Dismissed);
    let wrong = Vec::from_iter(wrong.map(|one| one.finding.clone()));
    let echoes = |one: &Finding, wrong: &Finding| {
        may_cover(wrong, one) && share_a_place(wrong, one) && are_alike(&wrong.message, &one.message)
    };
    candidates.retain(|one| !one.is_new() || !wrong.iter().any(|wrong| echoes(&one.finding, wrong)));
}

/// What is left after the fact check, with the ids that it keeps from now on.
pub fn finished(plan: &ReviewPlan, mut candidates: Vec<Candidate>) -> Vec<Finding> {
    candidates.retain(|one| one.standing != Standing::Dismissed);
    if plan.request.joins_repeats() && !plan.is_users_lens(TESTS) {
        join::gather_remarks_on_tests(&mut candidates);
    }
    assign_ids(plan, &mut candidates, |id| plan.waived.contains_key(id));
    candidates.into_iter().map(|one| one.finding).collect()
}

/// The ids that the faults on one piece of code can have, in the order in which they are given out.
fn ids_from(first: &str) -> impl Iterator<Item = String> + use<> {
    std::iter::successors(Some(first.to_owned()), |id| Some(digest::short(id, 6)))
}

/// The first fault on a piece of code has the code's own id, and each further one the next that is free.
///
/// An id that an earlier round gave to another fault is not free, or a PR would take the new one as reported.
fn assign_ids(plan: &ReviewPlan, candidates: &mut [Candidate], is_barred: impl Fn(&str) -> bool) {
    let earlier = plan.request.earlier.as_ref();
    let needs_id = |one: &Candidate| one.is_new() || is_barred(&one.finding.id);
    let mut taken =
        BTreeSet::from_iter(candidates.iter().filter(|one| !needs_id(one)).map(|one| one.finding.id.clone()));
    for Candidate { finding, first_id, .. } in candidates.iter_mut().filter(|one| needs_id(one)) {
        let is_anothers = |id: &String| match earlier.and_then(|last| last.verdict.findings().find(|one| one.id == *id))
        {
            Some(last) => !are_alike(&last.message, &finding.message),
            None => id != first_id && earlier.is_some_and(|earlier| earlier.reported.contains(id)),
        };
        let is_free =
            |id: &String| !taken.contains(id) && !is_barred(id) && (plan.waived.contains_key(id) || !is_anothers(id));
        finding.id = ids_from(first_id).find(is_free).unwrap_or_default();
        taken.insert(finding.id.clone());
    }
    for Candidate { finding, .. } in candidates {
        finding.joined.iter_mut().for_each(|place| place.id.clone_from(&finding.id));
    }
}
