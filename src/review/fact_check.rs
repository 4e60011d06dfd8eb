//! The fact check: a model that sees only the findings and their diffs discards, joins and drops. It adds nothing.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::candidate::Candidate;
use super::content::{self, Choice};
use super::plan::ReviewPlan;
use super::prompt::{self, Prompt};
use super::{join, parts};
use crate::agent::{ToolResult, ToolSpec, Toolbox, arguments};
use crate::error::Result;
use crate::git::change::{Hunk, Line, ObjectReader};
use crate::text;
use crate::workflow::verdict::Side;

/// How many lines of a file's diff are shown on each side of a finding.
const NEARBY_LINES: u32 = 100;

/// Hand in your edit of the findings, by the numbers under which they were shown. This ends your turn.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Discard {
    /// Those that the diff disproves.
    ids: Vec<usize>,
    /// Groups that are each one fault, such as `[[1, 2]]`.
    same: Option<Vec<Vec<usize>>>,
    /// The P2 findings that no maintainer would act on.
    trivial: Option<Vec<usize>>,
}

/// One conversation's findings, and the code that they are about.
#[derive(Default)]
pub struct FactCheck {
    diff: String,
    /// The files in `diff`.
    shown: BTreeSet<String>,
    candidates: Vec<Candidate>,
    answer: Discard,
}

impl FactCheck {
    /// As few as will hold the findings, so that repeats meet. Blocks on I/O.
    pub fn all(plan: &ReviewPlan, candidates: Vec<Candidate>) -> Result<Vec<Self>> {
        let (objects, mut by_path) = (ObjectReader::open(&plan.request.repo)?, BTreeMap::<_, Vec<_>>::new());
        for candidate in candidates {
            let path = candidate.finding.path.clone();
            by_path.entry((!plan.selection.deltas.contains_key(&path), path)).or_default().push(candidate);
        }
        let (mut checks, mut check, mut bytes) = (Vec::new(), Self::default(), 0);
        for ((_, path), in_file) in by_path {
            let diff = nearby_diff(plan, &objects, &path, &in_file)?;
            let words: usize = in_file.iter().map(|one| one.finding.message.len() + one.finding.quote.len()).sum();
            if bytes > 0 && bytes + diff.len() + words > plan.batch_bytes {
                checks.push(std::mem::take(&mut check));
                bytes = 0;
            }
            bytes += diff.len() + words;
            check.shown.extend((!diff.is_empty()).then_some(path));
            check.diff.push_str(&diff);
            check.candidates.extend(in_file);
        }
        checks.push(check);
        Ok(checks)
    }

    /// Whether any answer could change the findings.
    pub fn has_work(&self, plan: &ReviewPlan) -> bool {
        let may_join = plan.request.joins_repeats() && self.candidates.len() > 1;
        let may_change = |one: &Candidate| may_join || self.may_be_disproved(one) || may_be_trivial(plan, one);
        self.candidates.iter().any(|one| one.is_new() && may_change(one))
    }

    pub fn prompt(&self) -> Prompt<'static> {
        let is_settled = |one: &Candidate| !one.is_new() || one.finding.proof.is_some();
        prompt::fact_check(&self.diff, self.candidates.iter().map(|one| (&one.finding, is_settled(one))))
    }

    /// For a conversation that failed after it had answered.
    pub fn forget_answer(&mut self) {
        self.answer = Discard::default();
    }

    /// With no answer, all the findings stand.
    pub fn into_remaining(mut self, plan: &ReviewPlan) -> Vec<Candidate> {
        let Discard { ids, same, trivial } = std::mem::take(&mut self.answer);
        let goes = |(one, number): (&Candidate, usize)| {
            (ids.contains(&number) && (self.may_be_disproved(one) || may_be_trivial(plan, one)))
                || (trivial.iter().flatten().any(|listed| *listed == number) && may_be_trivial(plan, one))
        };
        let goes = Vec::from_iter(self.candidates.iter().zip(1..).map(goes));
        let mut left = Vec::from_iter(self.candidates.into_iter().zip(goes).map(Some));
        let same = same.filter(|_| plan.request.joins_repeats()).unwrap_or_default();
        let mut remaining = Vec::new();
        for group in same.into_iter().chain((1..=left.len()).map(|number| vec![number])) {
            let members = Vec::from_iter(group.iter().filter_map(|number| left[number - 1].take()));
            // A model may discard a repeat as well as group it. One fault is false or trivial as a whole.
            if members.iter().any(|(_, goes)| !goes) {
                let joined = join::one_fault(members.into_iter().map(|(one, _)| one).collect());
                remaining.push((group.into_iter().min(), joined));
            }
        }
        remaining.sort_by_key(|(first, _)| *first);
        remaining.into_iter().flat_map(|(_, joined)| joined).collect()
    }

    /// A diff disproves neither a failing command, nor a finding about a file that is not in it.
    fn may_be_disproved(&self, one: &Candidate) -> bool {
        one.is_new() && one.finding.proof.is_none() && self.shown.contains(&one.finding.path)
    }
}

fn may_be_trivial(plan: &ReviewPlan, one: &Candidate) -> bool {
    one.is_new()
        && !one.finding.severity.blocks()
        && !one.finding.lenses.iter().any(|lens| plan.may_be_users_lens(lens))
}

/// The file's whole change, as far as it is near a new finding. One with no line counts as being at the top.
fn nearby_diff(plan: &ReviewPlan, objects: &ObjectReader, path: &str, in_file: &[Candidate]) -> Result<String> {
    let delta = plan.selection.deltas.get(path).filter(|_| in_file.iter().any(Candidate::is_new));
    // In a later round the whole change lacks what an earlier one added and this one removes.
    let deltas = delta.into_iter().chain(plan.selection.since.get(path).filter(|_| delta.is_some()));
    let is_near = |line: &Line| {
        in_file.iter().filter(|one| one.is_new()).any(|Candidate { finding, .. }| {
            let number = if finding.side == Side::Old { line.old } else { line.new };
            number.abs_diff(finding.line.unwrap_or(1)) <= NEARBY_LINES
        })
    };
    let mut shown = String::new();
    for (position, delta) in deltas.enumerate() {
        let Choice::Read(mut diff) = content::by_content(objects, &plan.masker, delta)? else { continue };
        diff.notes.extend((position > 0).then(|| "what has changed since the last round".into()));
        for Hunk { heading, lines } in std::mem::take(&mut diff.hunks) {
            let runs = lines.chunk_by(|one, next| is_near(one) == is_near(next)).filter(|run| is_near(&run[0]));
            diff.hunks.extend(runs.map(|run| Hunk { heading: heading.clone(), lines: run.to_vec() }));
        }
        shown.extend(parts::split(&diff, usize::MAX).into_iter().filter(|_| !diff.hunks.is_empty()));
    }
    Ok(text::clip(&shown, plan.batch_bytes).into())
}

#[async_trait]
impl Toolbox for FactCheck {
    fn specs(&self) -> Vec<ToolSpec> {
        vec![ToolSpec::verdict::<Discard>("discard")]
    }

    async fn call(&mut self, name: &str, given: Value) -> Result<ToolResult, String> {
        if name != "discard" {
            return Err("The only tool here is `discard`.".into());
        }
        let (answer, count) = (arguments::<Discard>(given)?, self.candidates.len());
        let grouped = Vec::from_iter(answer.same.iter().flatten().flatten());
        let mut numbers = answer.ids.iter().chain(answer.trivial.iter().flatten()).chain(grouped.iter().copied());
        if let Some(wrong) = numbers.find(|number| !(1..=count).contains(number)) {
            return Err(format!("There is no finding {wrong}. They are numbered from 1 to {count}."));
        }
        if BTreeSet::from_iter(&grouped).len() < grouped.len() {
            return Err("A finding can be in `same` only once. Send the call again.".into());
        }
        self.answer = answer;
        Ok(ToolResult::EndTurn)
    }
}
