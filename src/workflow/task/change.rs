//! What a task has once it has a commit: where that sits, how far it has come, its PR and its reviews.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::merge::{MergeResult, PendingMerge, ends_merge};
use super::pr::TrackedPr;
use crate::workflow::{
    Attachment, Block, Carried, CheckName, Commit, Effect, Event, Record, Refusal, Requirements, Review, Step, TakenIn,
    TaskId, TaskKey,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Submission {
    pub change: Change,
    /// The developer owes another.
    pub is_sent_back: bool,
    pub has_branch: bool,
    pub pr: Option<TrackedPr>,
    pub reviews: Vec<Review>,
}

/// A task's commit and its place in the history, which each step after the developer's works on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub task: TaskKey,
    pub(super) usual_branch: String,
    pub position: Position,
    pub head: Head,
    pub description: Description,
}

/// Where a task's change sits in the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The branch that it is to merge into.
    pub target: String,
    /// The task's own change is what differs from this commit.
    pub start: Commit,
    /// The base's commit beneath `start`, from which settings can be trusted.
    pub base: Commit,
    /// The unmerged heads between the two.
    pub stacked_on: BTreeMap<TaskId, Commit>,
    /// The parents of the next head. A head that was never pushed is not among them, so what it held is gone.
    pub parents: Vec<Commit>,
    pub branch: Branch,
}

/// The task's own branch, as rolegate last left or found it. Any other tip is someone else's doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    /// Set if the usual name was taken.
    pub name: Option<String>,
    #[serde(rename = "here")]
    pub local: Option<Commit>,
    #[serde(rename = "there")]
    pub remote: Option<Commit>,
}

/// A commit, and all that holds for it alone. A new head starts with none of it, so not with the user's word either.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub commit: Commit,
    /// Files with conflict markers.
    pub conflicts: Vec<String>,
    pub tested: Tested,
    pub passed_checks: Vec<String>,
    pub failed_checks: Vec<CheckName>,
    /// What ran before the checks.
    pub setup: Vec<String>,
    pub is_published: bool,
    /// Whether the latest review is of this change.
    pub is_reviewed: bool,
    /// As the forge last reported them.
    pub requirements: Requirements,
    /// A merge has waited in vain for its CI.
    pub has_outwaited_ci: bool,
    pub merge: Option<PendingMerge>,
    /// The unfinished checks of the forge's that the last word did without.
    pub waived_pending: Vec<String>,
    /// What was tested in its place for the last word, since the base had moved.
    pub result: Option<MergeResult>,
    /// Once it is merged, the commit before its change, if that is not its start.
    pub landed_on: Option<Commit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tested {
    NotYet,
    /// All but those that the user waived.
    Passed,
    NoChecks,
}

/// The developer's own words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// For the subject that lands, in place of the task's title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub summary: String,
    pub commit_message: String,
    /// To the blockers of the latest review.
    pub replies: Vec<String>,
    /// What the developer claims that the change looks like, until someone changes it by hand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<Attachment>,
}

impl Submission {
    pub fn new(change: Change) -> Self {
        Self { change, is_sent_back: false, has_branch: false, pr: None, reviews: Vec::new() }
    }

    pub fn apply(&mut self, record: &Record) {
        let Change { position, head, description, .. } = &mut self.change;
        self.pr.iter_mut().for_each(|tracked| tracked.apply(record, head));
        head.apply(record);
        match (&record.event, &self.pr) {
            (Event::Based { position: new }, _) => position.clone_from(new),
            (Event::Submitted { description: new, .. }, _) => (*description, self.is_sent_back) = (new.clone(), false),
            (Event::Moved { by_hand: true, .. }, _) => description.screenshots.clear(),
            (Event::SentBack { .. }, _) => self.is_sent_back = true,
            (Event::EditTakenIn { how: TakenIn::Commit | TakenIn::Files, .. }, _) => self.is_sent_back = false,
            // From here on the head may be on the forge, so later heads must descend from it.
            (Event::Intended { effect: Effect::Push }, _) => {
                (position.parents, self.has_branch) = (vec![head.commit.clone()], true);
            }
            (Event::Intended { effect: Effect::PullRequest }, _) => {
                (position.branch.local, position.branch.remote) =
                    (Some(head.commit.clone()), Some(head.commit.clone()));
            }
            (Event::Published { pr, .. }, None) => self.pr = Some(TrackedPr::new(pr.clone())),
            (Event::PrLost, _) => (self.pr, position.branch.remote) = (None, None),
            (Event::Reviewed { review }, _) => self.reviews.push((**review).clone()),
            _ => {}
        }
    }
}

impl Change {
    pub fn branch(&self) -> &str {
        self.position.branch.name.as_ref().unwrap_or(&self.usual_branch)
    }

    /// The start and the head.
    pub fn range(&self) -> (&Commit, &Commit) {
        (&self.position.start, &self.head.commit)
    }

    /// What the checks run on for the last word, after the commit that it starts from: the head, or the head merged
    /// with a newer base.
    pub fn tested_range(&self) -> (&Commit, &Commit) {
        self.head.result.as_ref().map_or(self.range(), |result| (&result.base, &result.commit))
    }
}

impl Head {
    pub(super) fn new(commit: Commit) -> Self {
        Self {
            commit,
            conflicts: Vec::new(),
            tested: Tested::NotYet,
            passed_checks: Vec::new(),
            failed_checks: Vec::new(),
            setup: Vec::new(),
            is_published: false,
            is_reviewed: false,
            requirements: Requirements::default(),
            has_outwaited_ci: false,
            merge: None,
            waived_pending: Vec::new(),
            result: None,
            landed_on: None,
        }
    }

    /// An event that names any other commit is stale, and changes nothing.
    fn apply(&mut self, record: &Record) {
        if ends_merge(&record.event) {
            self.merge = None;
        }
        self.merge.iter_mut().for_each(|merge| merge.apply(record, &self.requirements));
        self.result.iter_mut().for_each(|result| result.apply(&record.event));
        match &record.event {
            Event::Submitted { head, .. } => *self = Self::new(head.clone()),
            Event::Moved { head, carried, conflicts, .. } => *self = self.moved(head, *carried, conflicts),
            Event::ChecksPassed { head, checks, waived, setup, .. } if *head == self.commit => {
                self.tested = if checks.is_empty() { Tested::NoChecks } else { Tested::Passed };
                (self.passed_checks, self.failed_checks, self.setup) = (checks.clone(), waived.clone(), setup.clone());
            }
            Event::ChecksOutdated { head } if *head == self.commit => self.tested = Tested::NotYet,
            Event::CheckFailed { head, command } if *head == self.commit => self.failed_checks.push(command.clone()),
            // The user is told to mend `setup`, so the old one must not come back.
            Event::Blocked { block: Block::SetupFailed(_) } => self.setup.clear(),
            Event::Published { head, .. } if *head == self.commit => self.is_published = true,
            Event::PrLost => self.is_published = false,
            Event::Reviewed { review } if review.head == self.commit => self.is_reviewed = true,
            Event::RequirementsSeen { head, requirements } if *head == self.commit => {
                self.requirements.clone_from(requirements)
            }
            Event::Consented { consent } => {
                self.merge = Some(PendingMerge::new(consent.clone(), record, &self.requirements));
                (self.waived_pending, self.result) = (Vec::new(), None);
            }
            Event::PendingWaived { checks } => self.waived_pending.clone_from(checks),
            Event::MergeResultMade { base, commit, is_tested } => {
                let passed_checks = is_tested.then(|| self.passed_checks.clone());
                self.result = Some(MergeResult { base: base.clone(), commit: commit.clone(), passed_checks });
            }
            Event::BaseMoved => self.result = None,
            Event::MergeRefused { error: Refusal::CiTimedOut(_) } => self.has_outwaited_ci = true,
            Event::LandedOn { base } => self.landed_on = Some(base.clone()),
            _ => {}
        }
    }

    fn moved(&self, commit: &Commit, carried: Carried, conflicts: &[String]) -> Self {
        let mut head = if carried == Carried::Nothing { Self::new(commit.clone()) } else { self.clone() };
        (head.commit, head.conflicts, head.is_published) = (commit.clone(), conflicts.to_vec(), false);
        if carried != Carried::VerdictAndChecks {
            head.tested = Tested::NotYet;
        }
        (head.waived_pending, head.result) = (Vec::new(), None);
        head
    }

    pub(super) fn owed(&self, waived: &[CheckName]) -> Option<Step> {
        if self.tested == Tested::NotYet || !self.failed_checks.iter().all(|check| waived.contains(check)) {
            Some(Step::Check)
        } else {
            (!self.is_published).then_some(Step::Publish)
        }
    }

    /// What the checks have to pass on in place of the head, while it is being merged.
    pub fn result_to_merge(&self) -> Option<&MergeResult> {
        self.merge.as_ref().and(self.result.as_ref())
    }

    /// Those that passed on what lands.
    pub fn checks_at_merge(&self) -> &[String] {
        self.result.as_ref().and_then(|result| result.passed_checks.as_ref()).unwrap_or(&self.passed_checks)
    }

    /// The failed checks that the user's word does without.
    pub fn waived(&self) -> &[CheckName] {
        self.merge.as_ref().map_or(&[], |merge| &merge.consent.waived)
    }
}
