//! What people and CI do to a task's PR, and what follows from it.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::report::Report;
use super::restack::Restacked;
use super::{Rules, Step, comments};
use crate::error::TaskError;
use crate::workflow::task::ends_merge;
use crate::workflow::{
    Actor, Block, Change, CheckName, Commit, Ejection, Event, Fact, PendingMerge, PrComment, PullRequest, Refusal,
    Requirements, State, Task,
};

/// How long a forge's API may go on showing a PR as it was before it entered or left the merge queue. Users have
/// measured 75 seconds on GitHub.
pub(super) const QUEUE_LAG: SignedDuration = SignedDuration::from_secs(120);

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    pub pr: PullRequest,
    /// The comments that have been dealt with.
    pub handled_comments: BTreeSet<String>,
    /// The task's own, by which its PR is told from another of the same number.
    pub commits: BTreeSet<Commit>,
    /// Whether the head is on its way to the base, so that the branch's rules matter.
    pub is_candidate: bool,
    /// Whether red CI on the head would be news.
    pub awaits_ci: bool,
    /// Whether rolegate may have put the PR in the forge's merge queue.
    pub may_be_queued: bool,
    /// When the forge last got an order to merge or to queue the PR, unless it has shown the end of that.
    pub open_order: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum News {
    Merged(Commit),
    /// By the forge's queue, though people had written what no poll had read.
    MergedUnread {
        commit: Commit,
        comments: Vec<PrComment>,
    },
    /// Into the branch of the task that it is stacked on, and so not into the base.
    MergedBeneath(Commit),
    Closed,
    /// The forge has no such PR, or has given its number to another.
    Lost,
    /// With its new base.
    Retargeted(String),
    Open {
        pushed: Option<Box<Restacked>>,
        report: Report,
        comments: Vec<PrComment>,
    },
}

impl Job {
    pub(super) fn of(task: &Task) -> Option<Self> {
        let (change, tracked) = (task.change()?.clone(), task.tracked_pr()?.clone());
        let is_unreported = change.head.is_published && !change.head.failed_checks.contains(&CheckName::ForgeCi);
        let is_final = task.consent().is_some() || (!task.is_developing() && task.block().is_none());
        let commits = task.work.commits.clone();
        Some(Self {
            is_candidate: change.head.is_published && (task.consent().is_some() || !task.is_developing()),
            may_be_queued: tracked.may_be_queued,
            open_order: tracked.open_order,
            change,
            pr: tracked.pr,
            handled_comments: tracked.handled_comments,
            commits,
            awaits_ci: is_unreported && is_final,
        })
    }

    /// The ejection that ends the present stay in the queue. One like the last that was known may just be that one.
    pub fn new_ejection<'r>(&self, found: &'r Requirements, now: Timestamp) -> Option<&'r Ejection> {
        let is_new = found.ejection != self.change.head.requirements.ejection || self.is_past_queue_lag(now);
        found.ejection.as_ref().filter(|_| is_new && self.may_be_queued && self.change.head.merge.is_some())
    }

    /// Whether the word was a comment that is not among the PR's. An edit gives it a longer id.
    pub fn lacks_word(&self, comments: &[PrComment]) -> bool {
        let Some(word) = self.change.head.merge.as_ref().and_then(|merge| merge.consent.comment.as_ref()) else {
            return false;
        };
        let mut rests = comments.iter().filter_map(|comment| comment.id.strip_prefix(word.as_str()));
        !rests.any(|rest| rest.is_empty() || rest.starts_with('-'))
    }

    /// Whether a PR that the queue does not have now will stay out. An order that is still pending would put it in.
    pub fn stays_outside(&self, last: Option<&Ejection>, now: Timestamp) -> bool {
        let is_ejected = last.is_some() && last != self.change.head.requirements.ejection.as_ref();
        is_ejected || self.open_order.is_none_or(|since| now >= since + QUEUE_LAG)
    }

    fn is_past_queue_lag(&self, now: Timestamp) -> bool {
        self.change.head.merge.as_ref().and_then(PendingMerge::enqueued).is_some_and(|since| now >= since + QUEUE_LAG)
    }
}

impl News {
    pub const NONE: Self = Self::Open { pushed: None, report: Report::NONE, comments: Vec::new() };

    pub(super) fn facts(self, state: &State, task: &Task, rules: Rules) -> Vec<Fact> {
        let merged = |commit, by_hand| Event::Merged { commit, by_hand }.by(Actor::Merger, task.id);
        let too_late = Event::Refused { error: Refusal::TooLate }.by(Actor::Merger, task.id);
        let by_engine =
            |events: Vec<Event>| Vec::from_iter(events.into_iter().map(|event| event.by(Step::Poll.actor(), task.id)));
        match self {
            Self::Merged(commit) if task.must_leave_queue() => vec![too_late, merged(commit, false)],
            Self::MergedUnread { commit, comments } => {
                let mut facts = comments::take(state, task, comments, &[], rules);
                let is_taken_back = facts.iter().any(|fact| ends_merge(&fact.event));
                facts.retain(|fact| matches!(fact.event, Event::Commented { .. }));
                facts.into_iter().chain(is_taken_back.then_some(too_late)).chain([merged(commit, false)]).collect()
            }
            Self::Merged(commit) => vec![merged(commit, task.consent().is_none())],
            Self::MergedBeneath(commit) => {
                // Its change now lands with its predecessors, so its successors must wait for those.
                let successors = state.live_tasks().filter(|next| next.spec.after.contains(&task.id));
                let rechained = Event::Rechained { from: vec![task.id], onto: task.spec.after.clone() };
                successors
                    .map(|next| rechained.clone().by(Actor::Engine, next.id))
                    .chain([merged(commit, true)])
                    .collect()
            }
            Self::Closed => by_engine(vec![Event::Cancelled { on_forge: true }]),
            Self::Lost => by_engine(vec![Event::PrLost]),
            Self::Retargeted(base) => {
                let block = Block::Fault { error: TaskError::Retargeted { base }.into() };
                let is_new = task.block() != Some(&block) || task.consent().is_some();
                by_engine(Vec::from_iter(is_new.then(|| block.into())))
            }
            Self::Open { pushed, report, comments } => {
                let events = pushed.map_or_else(|| report.events(task), |pushed| pushed.events(task, true));
                let comments = comments::take(state, task, comments, &events, rules);
                [by_engine(events), comments].concat()
            }
        }
    }
}
