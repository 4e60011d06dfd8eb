//! The facts about one task, and the step and status that follow from them.
//!
//! Each part folds the events that concern it. None decides anything, so a log folds the same under any settings.

mod change;
mod development;
mod merge;
mod open;
mod placement;
mod pr;
mod work;

use std::collections::{BTreeMap, BTreeSet};

use change::Submission;
pub use change::{Branch, Change, Description, Head, Position, Tested};
pub use development::Development;
use jiff::Timestamp;
use merge::MergeStage;
pub(super) use merge::ends_merge;
pub use merge::{MergeResult, PendingMerge};
use open::Open;
pub use open::{Delay, Tries};
pub use placement::Placement;
pub use pr::{FailedWord, PullRequest, TrackedPr};
use serde::{Deserialize, Serialize};
pub use work::{Edit, Work, Worktree};

use super::{
    Actor, Attachment, Block, Commit, Consent, Effect, Event, Feedback, Offer, Origin, Record, Review, Spend, Step,
    TaskId, TaskKey, WayPast,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub spec: Spec,
    pub development: Development,
    pub work: Work,
    pub placement: Placement,
    pub spend: BTreeMap<Actor, Spend>,
    /// When the status last changed.
    pub since: Timestamp,
    pub(super) offer: Offer,
    phase: Phase,
    lifecycle: Lifecycle,
}

/// What the task asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub iteration: Iteration,
    pub title: String,
    pub body: String,
    /// The answers and revisions that the user has added since.
    pub guidance: Vec<Feedback>,
    pub after: Vec<TaskId>,
    pub issue: Option<u64>,
    /// Of the change that it began with.
    pub origin: Option<Origin>,
    pub attachments: Vec<Attachment>,
    /// The files whose edits by hand have become part of the task.
    pub edited: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    pub number: u32,
    pub title: String,
    /// The user's words.
    pub request: String,
    /// The task whose developer asked for it, in place of the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposed_by: Option<TaskId>,
}

/// How far the task has come. It never goes back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Phase {
    Queued,
    /// It has a commit to start from, and none of its own.
    Started(Position),
    Submitted(Box<Submission>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Lifecycle {
    Open(Box<Open>),
    Ended { end: End, is_cleaned_up: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Merged { commit: Commit, by_hand: bool },
    Cancelled { on_forge: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Queued,
    Developing,
    Checking,
    Reviewing,
    Ready,
    Blocked,
    Merging,
    Merged,
    Cancelled,
}

impl Task {
    pub const BRANCH_PREFIX: &str = "pm/task-";

    pub fn new(key: TaskKey) -> Self {
        Self {
            id: key.id,
            spec: Spec::default(),
            development: Development::default(),
            spend: BTreeMap::new(),
            since: key.created,
            work: Work::new(key),
            placement: Placement::default(),
            offer: Offer::default(),
            phase: Phase::Queued,
            lifecycle: Lifecycle::Open(Box::default()),
        }
    }

    pub(super) fn apply(&mut self, record: &Record) {
        let (event, before, is_merging) = (&record.event, self.status(), self.merge().is_some());
        let placed_step = (self.placement != Placement::default()).then(|| self.step());
        self.note_edited_files(event);
        self.placement.apply(event);
        self.spec.apply(event);
        self.development.apply(record);
        self.work.apply(record);
        self.offer.apply(record);
        self.advance(record);
        match (&mut self.lifecycle, event.clone()) {
            (_, Event::Spent { usage, cost, .. }) => {
                *self.spend.entry(record.actor).or_default() += Spend::new(usage, cost)
            }
            (_, Event::Merged { commit, by_hand }) => self.finish(End::Merged { commit, by_hand }),
            (_, Event::Cancelled { on_forge }) => self.finish(End::Cancelled { on_forge }),
            (Lifecycle::Ended { is_cleaned_up, .. }, Event::CleanedUp { .. }) => *is_cleaned_up = true,
            _ => {}
        }
        if let Lifecycle::Open(open) = &mut self.lifecycle {
            open.apply(event, is_merging);
        }
        if placed_step.is_some_and(|step| step != self.step()) {
            self.placement = Placement::default();
        }
        if self.status() != before || matches!(event, Event::Blocked { .. }) {
            self.since = record.at;
        }
    }

    /// An edit joins the task with a new head, or with the developer's next turn.
    fn note_edited_files(&mut self, event: &Event) {
        let files = match (event, self.work.edit()) {
            (Event::Moved { edited, .. }, _) if !edited.is_empty() => edited.clone(),
            (Event::WorktreeSet { .. } | Event::TurnStarted { .. }, Some(edit)) => edit.files.clone(),
            _ => return,
        };
        self.spec.edited.extend(files.iter().cloned());
        self.development.feedback.push(Feedback::EditedByHand { files });
    }

    fn advance(&mut self, record: &Record) {
        match (&mut self.phase, &record.event) {
            (Phase::Submitted(submission), _) => submission.apply(record),
            (_, Event::Based { position }) => self.phase = Phase::Started(position.clone()),
            (Phase::Started(position), Event::Submitted { head, description }) => {
                let (task, position, head) = (self.work.key.clone(), position.clone(), Head::new(head.clone()));
                let change =
                    Change { task, usual_branch: self.branch(), position, head, description: description.clone() };
                self.phase = Phase::Submitted(Box::new(Submission::new(change)));
            }
            _ => {}
        }
    }

    fn finish(&mut self, end: End) {
        self.lifecycle = Lifecycle::Ended { end, is_cleaned_up: false };
    }

    /// What the task needs next, other tasks aside. `None` while it waits for the user, and at the end.
    pub fn step(&self) -> Option<Step> {
        let Some(open) = self.open() else { return (!self.is_cleaned_up()).then_some(Step::CleanUp) };
        if let Some(effect) = open.intent {
            return Some(effect.step());
        }
        if let Some((head, merge)) = self.head().zip(self.merge()) {
            let owed = head.owed(&merge.consent.waived).filter(|_| merge.stage != MergeStage::Move);
            let is_untested = head.result.as_ref().is_some_and(|result| result.passed_checks.is_none());
            return Some(owed.or(is_untested.then_some(Step::Check)).unwrap_or(merge.step()));
        }
        match &self.phase {
            _ if open.block.is_some() => None,
            _ if self.tracked_pr().is_some_and(|pr| pr.lacks_review) => Some(Step::Post),
            Phase::Queued => Some(Step::Stack),
            _ if self.takes_edits() && self.work.edit().is_some() => Some(Step::TakeIn),
            _ if open.must_restack => Some(Step::Stack),
            Phase::Submitted(submission) if !submission.is_sent_back => {
                submission.change.head.owed(&[]).or((!self.is_cleared()).then_some(Step::Review))
            }
            _ => Some(Step::Develop),
        }
    }

    pub fn status(&self) -> Status {
        match (self.end(), self.step()) {
            (Some(End::Merged { .. }), _) => Status::Merged,
            (Some(End::Cancelled { .. }), _) => Status::Cancelled,
            _ if self.merge().is_some() => Status::Merging,
            (_, None) if self.block().is_some() => Status::Blocked,
            (_, None) => Status::Ready,
            _ if self.development.handouts == 0 && self.change().is_none() => Status::Queued,
            (_, Some(Step::Review | Step::Post)) => Status::Reviewing,
            _ if self.is_developing() => Status::Developing,
            _ => Status::Checking,
        }
    }

    pub fn position(&self) -> Option<&Position> {
        match &self.phase {
            Phase::Queued => None,
            Phase::Started(position) => Some(position),
            Phase::Submitted(submission) => Some(&submission.change.position),
        }
    }

    fn submission(&self) -> Option<&Submission> {
        if let Phase::Submitted(submission) = &self.phase { Some(submission) } else { None }
    }

    /// Whether the developer owes a submission.
    pub fn is_developing(&self) -> bool {
        self.submission().is_none_or(|submission| submission.is_sent_back)
    }

    /// Whether an edit by hand would make a new head. If not, it joins the work that the developer has yet to finish.
    pub fn takes_edits(&self) -> bool {
        let is_users_turn = match self.block() {
            Some(Block::Paused) => false,
            Some(Block::OutOfTries { .. } | Block::OutOfRounds) => true,
            _ => !self.is_developing(),
        };
        self.is_open() && self.change().is_some() && is_users_turn
    }

    pub fn change(&self) -> Option<&Change> {
        Some(&self.submission()?.change)
    }

    pub fn head(&self) -> Option<&Head> {
        Some(&self.change()?.head)
    }

    pub fn head_commit(&self) -> Option<&Commit> {
        Some(&self.head()?.commit)
    }

    /// The developer's own account of the change. It is empty until there is one.
    pub fn summary(&self) -> &str {
        self.change().map_or("", |change| &change.description.summary)
    }

    /// The two commits between which its own change lies. After a merge, git may prune the task's own commits.
    pub fn range(&self) -> Option<(&Commit, &Commit)> {
        let change = self.change()?;
        let Some(End::Merged { commit, by_hand: false }) = self.end() else { return Some(change.range()) };
        Some((change.head.landed_on.as_ref().unwrap_or(&change.position.start), commit))
    }

    /// Such as `pm/task-001-add-discounts`.
    pub fn branch(&self) -> String {
        if let Some(change) = self.change() {
            return change.branch().to_owned();
        }
        let words = self.spec.title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let slug: String = words.take(6).map(|word| format!("-{word:.16}").to_ascii_lowercase()).collect();
        format!("{}{:03}{slug}", Self::BRANCH_PREFIX, self.id.0)
    }

    pub fn has_branch(&self) -> bool {
        self.submission().is_some_and(|submission| submission.has_branch)
    }

    /// Whether it has a worktree or a branch that no turn is writing to, so that any change there is an edit by hand.
    pub fn is_idle(&self) -> bool {
        self.work.worktree.as_ref().map_or(self.has_branch(), |worktree| !worktree.is_unsaved)
    }

    pub(super) fn tracked_pr(&self) -> Option<&TrackedPr> {
        self.submission()?.pr.as_ref()
    }

    pub fn pr(&self) -> Option<&PullRequest> {
        Some(&self.tracked_pr()?.pr)
    }

    pub fn reviews(&self) -> &[Review] {
        self.submission().map_or(&[], |submission| &submission.reviews)
    }

    /// The review of the change as it stands.
    pub fn review(&self) -> Option<&Review> {
        self.reviews().last().filter(|_| self.head().is_some_and(|head| head.is_reviewed))
    }

    pub fn is_cleared(&self) -> bool {
        self.review().is_some_and(|review| review.verdict.is_clear())
    }

    pub(super) fn merge(&self) -> Option<&PendingMerge> {
        self.head()?.merge.as_ref()
    }

    pub fn consent(&self) -> Option<&Consent> {
        Some(&self.merge()?.consent)
    }

    pub fn is_in_forge_queue(&self) -> bool {
        self.merge().is_some_and(|merge| merge.enqueued().is_some())
    }

    pub(super) fn may_be_queued(&self) -> bool {
        self.tracked_pr().is_some_and(|pr| pr.may_be_queued)
    }

    /// Whatever has ended the word, the forge must not go on to merge. That comes before any other step.
    pub fn must_leave_queue(&self) -> bool {
        self.may_be_queued() && self.merge().is_none()
    }

    /// The oldest word on its PR that is owed an answer.
    pub(super) fn unanswered(&self) -> Option<&FailedWord> {
        self.tracked_pr().filter(|_| self.is_open())?.unanswered.first()
    }

    fn open(&self) -> Option<&Open> {
        if let Lifecycle::Open(open) = &self.lifecycle { Some(open) } else { None }
    }

    pub fn block(&self) -> Option<&Block> {
        self.open()?.block.as_ref()
    }

    pub fn is_proposal(&self) -> bool {
        self.block().is_some_and(Block::is_proposal)
    }

    /// It stays until the task has made progress, which may be well after its time.
    pub fn last_delay(&self) -> Option<&Delay> {
        self.open()?.delay.as_ref()
    }

    pub fn delay(&self, now: Timestamp) -> Option<&Delay> {
        self.last_delay().filter(|delay| delay.until > now)
    }

    pub fn has_intent(&self) -> bool {
        self.open().is_some_and(|open| open.intent.is_some())
    }

    pub(super) fn tries(&self) -> Tries {
        self.open().map(|open| open.tries.clone()).unwrap_or_default()
    }

    /// The fingerprints of the suspected secrets and CI changes that the user has allowed.
    pub fn allowed(&self) -> BTreeSet<String> {
        self.open().map(|open| open.allowed.clone()).unwrap_or_default()
    }

    /// An override waives a verdict and failed checks. It is no way past anything else.
    pub fn can_be_overridden(&self) -> bool {
        let was_checked = |head: &Head| head.tested != Tested::NotYet || !head.failed_checks.is_empty();
        self.status() == Status::Blocked
            && self.block().is_some_and(|block| block.gives_way_to(WayPast::Override))
            && self.head().is_some_and(|head| head.conflicts.is_empty() && was_checked(head))
    }

    pub fn end(&self) -> Option<&End> {
        if let Lifecycle::Ended { end, .. } = &self.lifecycle { Some(end) } else { None }
    }

    pub fn is_open(&self) -> bool {
        self.open().is_some()
    }

    pub fn merge_commit(&self) -> Option<&Commit> {
        if let End::Merged { commit, .. } = self.end()? { Some(commit) } else { None }
    }

    pub fn is_merged(&self) -> bool {
        self.merge_commit().is_some()
    }

    pub fn is_cleaned_up(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Ended { is_cleaned_up: true, .. })
    }

    pub fn total_spend(&self) -> Spend {
        self.spend.values().copied().sum()
    }
}

impl Spec {
    fn apply(&mut self, event: &Event) {
        match event {
            Event::Created { iteration, title, body, after, issue } => {
                (self.iteration, self.title, self.body) = (iteration.clone(), title.clone(), body.clone());
                (self.after, self.issue) = (after.clone(), *issue);
            }
            Event::Seeded { seed } => self.origin = Some(seed.origin.clone()),
            Event::Attached { attachments } => Attachment::add_all(&mut self.attachments, attachments),
            Event::SentBack { feedback } if feedback.is_guidance() => self.guidance.push(feedback.clone()),
            Event::Rechained { from, onto } => {
                self.after.retain(|task| !from.contains(task) && !onto.contains(task));
                self.after.extend(onto);
            }
            _ => {}
        }
    }
}

impl Iteration {
    /// Such as `iter-001`.
    pub fn id(&self) -> String {
        format!("iter-{:03}", self.number)
    }
}

impl Effect {
    /// Each step looks at the world before it acts, so repeating it settles the intent.
    fn step(self) -> Step {
        match self {
            Self::Push | Self::PullRequest => Step::Publish,
            Self::Review => Step::Post,
            Self::Merge => Step::Merge,
            Self::Delete => Step::CleanUp,
        }
    }
}
