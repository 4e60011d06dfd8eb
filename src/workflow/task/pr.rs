//! A task's PR, and what is owed on it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Head;
use super::merge::ends_merge;
use crate::error::{Cause, ForgeError, Kind};
use crate::workflow::{Block, Effect, Event, Record, Refusal, Wait};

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
    /// From the intent to enter the forge's merge queue, until the PR is known to be out of it.
    pub may_be_queued: bool,
    /// When the forge last got an order to merge or to queue it, unless it has shown the end of that.
    pub open_order: Option<Timestamp>,
    /// Oldest first.
    pub unanswered: Vec<FailedWord>,
}

/// An approver's order on the PR that merged nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedWord {
    pub comment: String,
    pub author: String,
    pub why: Refusal,
}

impl TrackedPr {
    pub(super) fn new(pr: PullRequest) -> Self {
        let (handled_comments, unanswered) = <_>::default();
        Self { pr, handled_comments, lacks_review: false, may_be_queued: false, open_order: None, unanswered }
    }

    /// `head` is as it was before the record.
    pub(super) fn apply(&mut self, record: &Record, head: &Head) {
        self.unanswered.extend(ended_word(&record.event, head));
        match &record.event {
            Event::Published { pr, .. } => self.pr.clone_from(pr),
            Event::Reviewed { .. } => self.lacks_review = true,
            Event::ReviewPosted => self.lacks_review = false,
            Event::Commented { id, .. } => drop(self.handled_comments.insert(id.clone())),
            Event::WordRefused { comment, author, error } => self.unanswered.push(FailedWord {
                comment: comment.clone(),
                author: author.clone(),
                why: error.clone(),
            }),
            Event::WordAnswered { comment, .. } => self.unanswered.retain(|word| word.comment != *comment),
            _ => self.follow_queue(record, head),
        }
    }

    fn follow_queue(&mut self, record: &Record, head: &Head) {
        let ordered = (true, Some(record.at));
        (self.may_be_queued, self.open_order) = match &record.event {
            Event::Intended { effect: Effect::Merge } if head.requirements.has_queue => ordered,
            // The forge carries out a pending order by itself, with a queue or without.
            Event::MergeWaits { on: Wait::ForgeQueue, .. }
            | Event::Paused { cause: Cause::Forge(ForgeError::MergeUnderWay { .. }), .. } => ordered,
            Event::LeftQueue | Event::Merged { .. } | Event::Cancelled { on_forge: true } | Event::CleanedUp { .. } => {
                (false, None)
            }
            event if ends_order(event, head) => (self.may_be_queued, None),
            _ => return,
        };
    }
}

/// Whether the event shows that the forge has put the PR out, or turned the order down.
fn ends_order(event: &Event, head: &Head) -> bool {
    match event {
        Event::RequirementsSeen { requirements, .. } => {
            requirements.ejection.is_some() && requirements.ejection != head.requirements.ejection
        }
        Event::MergeRefused { error: Refusal::Error(error) } => {
            error.kind == Kind::Refused && matches!(*error.cause, Cause::Forge(_))
        }
        Event::BaseMoved | Event::MergeWaits { on: Wait::Branches, .. } => true,
        _ => false,
    }
}

/// The word that was given on the PR, if the event ends it.
fn ended_word(event: &Event, head: &Head) -> Option<FailedWord> {
    let consent = &head.merge.as_ref().filter(|_| ends_merge(event))?.consent;
    let why = match event {
        Event::Merged { .. } => return None,
        Event::MergeRefused { error } => error.clone(),
        Event::Blocked { block: Block::Fault { error } } => error.clone().into(),
        Event::Blocked { block } if *block != Block::Paused => Refusal::Blocked,
        _ => Refusal::TakenBack,
    };
    Some(FailedWord { comment: consent.comment.clone()?, author: consent.approver.name.clone(), why })
}
