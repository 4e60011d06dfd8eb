//! What a task has once it has a commit: where that sits, how far it has come, its PR and its reviews.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::workflow::{
    Attachment, Block, Carried, CheckName, Commit, Consent, Effect, Event, Record, Review, Step, TakenIn, TaskId,
    TaskKey, Wait,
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
    pub merge: Option<QueuedMerge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tested {
    NotYet,
    /// All but those that the user waived.
    Passed,
    NoChecks,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuedMerge {
    pub consent: Consent,
    /// The word's place in the log, and so in the queue.
    pub seq: u64,
    pub(super) stage: MergeStage,
    /// When its waiting has to end.
    pub deadline: Option<Timestamp>,
    /// How often the base has moved under it.
    pub moves: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum MergeStage {
    Move,
    Wait(Wait),
    Merge,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    /// The branch that rolegate last aimed it at.
    pub base: String,
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackedPr {
    pub pr: PullRequest,
    /// The comments that have been dealt with.
    pub handled_comments: BTreeSet<String>,
    /// The latest review is yet to be posted.
    pub lacks_review: bool,
}

impl Submission {
    pub fn new(change: Change) -> Self {
        Self { change, is_sent_back: false, has_branch: false, pr: None, reviews: Vec::new() }
    }

    pub fn apply(&mut self, record: &Record) {
        let Change { position, head, description, .. } = &mut self.change;
        head.apply(record);
        match (&record.event, &mut self.pr) {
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
            (Event::Published { pr, .. }, Some(tracked)) => tracked.pr.clone_from(pr),
            (Event::Published { pr, .. }, None) => {
                self.pr = Some(TrackedPr { pr: pr.clone(), handled_comments: BTreeSet::new(), lacks_review: false });
            }
            (Event::PrLost, _) => (self.pr, position.branch.remote) = (None, None),
            (Event::Reviewed { review }, tracked) => {
                tracked.iter_mut().for_each(|tracked| tracked.lacks_review = true);
                self.reviews.push((**review).clone());
            }
            (Event::ReviewPosted, Some(tracked)) => tracked.lacks_review = false,
            (Event::Commented { id, .. }, Some(tracked)) => drop(tracked.handled_comments.insert(id.clone())),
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
            merge: None,
        }
    }

    /// An event that names any other commit is stale, and changes nothing.
    fn apply(&mut self, record: &Record) {
        if ends_merge(&record.event) {
            self.merge = None;
        }
        self.merge.iter_mut().for_each(|merge| merge.apply(&record.event));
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
            Event::Consented { consent } => {
                let (consent, stage) = (consent.clone(), MergeStage::Merge);
                self.merge = Some(QueuedMerge { consent, seq: record.seq, stage, deadline: None, moves: 0 });
            }
            _ => {}
        }
    }

    fn moved(&self, commit: &Commit, carried: Carried, conflicts: &[String]) -> Self {
        let mut head = if carried == Carried::Nothing { Self::new(commit.clone()) } else { self.clone() };
        (head.commit, head.conflicts, head.is_published) = (commit.clone(), conflicts.to_vec(), false);
        if carried != Carried::VerdictAndChecks {
            head.tested = Tested::NotYet;
        }
        if let Some(merge) = &mut head.merge {
            (merge.consent.head, merge.stage) = (commit.clone(), MergeStage::Merge);
            (merge.deadline, merge.moves) = (None, merge.moves + 1);
        }
        head
    }

    pub(super) fn owed(&self, waived: &[CheckName]) -> Option<Step> {
        if self.tested == Tested::NotYet || !self.failed_checks.iter().all(|check| waived.contains(check)) {
            Some(Step::Check)
        } else {
            (!self.is_published).then_some(Step::Publish)
        }
    }

    /// The failed checks that the user's word does without.
    pub fn waived(&self) -> &[CheckName] {
        self.merge.as_ref().map_or(&[], |merge| &merge.consent.waived)
    }
}

/// After any of these, the user has to give the word again.
fn ends_merge(event: &Event) -> bool {
    matches!(
        event,
        Event::CheckFailed { .. }
            | Event::SentBack { .. }
            | Event::Blocked { .. }
            | Event::Resumed { .. }
            | Event::MergeRefused { .. }
            | Event::Merged { .. }
            | Event::Cancelled { .. }
    )
}

impl QueuedMerge {
    fn apply(&mut self, event: &Event) {
        match event {
            Event::BaseMoved => self.stage = MergeStage::Move,
            Event::MergeWaits { on, until } => (self.stage, self.deadline) = (MergeStage::Wait(*on), Some(*until)),
            Event::Based { .. } | Event::WaitEnded => self.stage = MergeStage::Merge,
            _ => {}
        }
    }

    pub(super) fn step(&self) -> Step {
        match self.stage {
            MergeStage::Move => Step::Stack,
            // Nothing can be asked about branches that keep moving, so the merge itself is tried again.
            MergeStage::Merge | MergeStage::Wait(Wait::Branches) => Step::Merge,
            MergeStage::Wait(_) => Step::Wait,
        }
    }

    pub fn waits_for(&self) -> Option<Wait> {
        if let MergeStage::Wait(on) = self.stage { Some(on) } else { None }
    }
}
