//! What waits for the user's decision, and whether they have been shown it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Block, Choice, Commit, Event, Record, Refusal, State, Status, Task, TaskId};
use crate::error::{Error, InputError, Result};

/// An offer is named by its place in the log, and by its time, since places come round again in a restored store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OfferId {
    pub seq: u64,
    pub millisecond: i64,
}

impl OfferId {
    pub fn of(record: &Record) -> Self {
        Self { seq: record.seq, millisecond: record.at.as_millisecond() }
    }

    fn covers(self, other: Self) -> bool {
        self.seq >= other.seq && self.millisecond >= other.millisecond
    }
}

/// What a task puts before the user: its card or its block, and the hosts that it was refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    id: OfferId,
    /// The first that had the present head.
    head_since: OfferId,
    /// Each with the first offer that listed it.
    pub(super) hosts: BTreeMap<String, OfferId>,
}

/// The engine's own question, which a plain `yes` answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: OfferId,
    /// The first that it is about.
    pub task: TaskId,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Merge(Commit),
    Start(Vec<TaskId>),
}

/// The newest offer of each task that a front end has drawn. Every deciding command carries one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen(BTreeMap<TaskId, OfferId>);

/// How a task's offer differs from the one that the user was shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    NeverShown,
    NewHead(Commit),
    NewQuestion,
    Changed,
}

impl Offer {
    pub(super) fn apply(&mut self, record: &Record) {
        let id = OfferId::of(record);
        if !leaves_offer(&record.event) {
            self.id = id;
        }
        match &record.event {
            Event::Submitted { .. } | Event::Moved { .. } => self.head_since = id,
            Event::HostsRefused { hosts } => {
                for host in hosts {
                    self.hosts.entry(host.clone()).or_insert(id);
                }
            }
            Event::HostsOpened { hosts } => self.hosts.retain(|host, _| !super::is_among(host, hosts)),
            _ => {}
        }
    }
}

/// Any other event makes a new offer, so a new kind is on the safe side until it is listed here.
fn leaves_offer(event: &Event) -> bool {
    matches!(
        event,
        Event::MergeProposed { .. }
            | Event::StartProposed { .. }
            | Event::Denied { .. }
            | Event::Refused { .. }
            | Event::Warned { .. }
            | Event::CheckpointFailed { .. }
            | Event::Spent { .. }
            | Event::HostsOpened { .. }
            | Event::Checkpointed { .. }
            | Event::Placed { .. }
            | Event::WorkerLost { .. }
            | Event::WorkerWaitBegan { .. }
            | Event::WorkerWaitEnded
            | Event::Intended { .. }
            | Event::Commented { .. }
            | Event::Paused { .. }
            | Event::Consented { .. }
            | Event::BaseMoved
            | Event::WordRefused { .. }
            | Event::WordAnswered { .. }
            | Event::RequirementsSeen { .. }
            | Event::ApprovalDismissed
            | Event::StrategyChosen { .. }
            | Event::PendingWaived { .. }
            | Event::MergeResultMade { .. }
            | Event::MergeWaits { .. }
            | Event::QueuePlaceSeen { .. }
            | Event::ConflictInQueue
            | Event::LeftQueue
            | Event::WaitEnded
            | Event::ChangeRecorded { .. }
            | Event::MergeRefused { .. }
    )
}

impl Task {
    pub fn waits_for_user(&self) -> bool {
        matches!(self.status(), Status::Ready | Status::Blocked)
    }

    /// The hosts that its sandbox was refused, and that the user could allow.
    pub fn refused_hosts(&self) -> Vec<&str> {
        self.offer.hosts.keys().map(String::as_str).filter(|_| self.is_open()).collect()
    }

    /// While it works, only its request for hosts is on offer.
    pub fn offer_id(&self) -> Option<OfferId> {
        match self.end() {
            Some(_) => None,
            None if self.waits_for_user() => Some(self.offer.id),
            None => self.offer.hosts.values().max().copied(),
        }
    }
}

impl Seen {
    /// For a front end that draws the offers of these tasks.
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        tasks.into_iter().filter_map(|task| Some((task.id, task.offer_id()?))).collect()
    }

    /// For one that draws all that waits, the engine's question included.
    pub fn all(state: &State) -> Self {
        let question = state.repo_state.question.iter().map(|question| (question.task, question.id));
        Self::of(state.live_tasks()).offers().chain(question).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn offers(&self) -> impl Iterator<Item = (TaskId, OfferId)> + use<> {
        self.0.clone().into_iter()
    }

    /// The one rule by which a decision is accepted: the task offers nothing newer than the user was shown.
    pub fn check(&self, task: &Task, choice: Choice) -> Result<(), Refusal> {
        let unseen = match (self.0.get(&task.id), task.head_commit()) {
            (Some(seen), _) if seen.covers(task.offer.id) => return Ok(()),
            (None, _) => Unseen::NeverShown,
            (Some(_), _) if matches!(task.block(), Some(Block::Question { .. })) => Unseen::NewQuestion,
            (Some(seen), Some(head)) if !seen.covers(task.offer.head_since) => Unseen::NewHead(head.clone()),
            (Some(_), _) => Unseen::Changed,
        };
        Err(Refusal::Unseen { id: task.id, unseen, choice })
    }

    pub fn includes(&self, task: TaskId, offer: OfferId) -> bool {
        self.0.get(&task).is_some_and(|seen| seen.covers(offer))
    }

    /// Whether the task has an offer that is news to the user.
    pub fn lacks(&self, task: &Task) -> bool {
        task.offer_id().is_some_and(|offer| !self.includes(task.id, offer))
    }
}

impl FromIterator<(TaskId, OfferId)> for Seen {
    fn from_iter<T: IntoIterator<Item = (TaskId, OfferId)>>(offers: T) -> Self {
        let mut newest = BTreeMap::new();
        for (task, offer) in offers {
            let known = newest.entry(task).or_insert(offer);
            *known = offer.max(*known);
        }
        Self(newest)
    }
}

/// Such as `1:45:1798750000000,3:60:1798750009000`, for a form's field.
impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offers = self.0.iter().map(|(task, offer)| format!("{}:{}:{}", task.0, offer.seq, offer.millisecond));
        f.write_str(&Vec::from_iter(offers).join(","))
    }
}

impl FromStr for Seen {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let offer = |pair: &str| {
            let (task, offer) = pair.split_once(':')?;
            let (seq, millisecond) = offer.split_once(':')?;
            Some((task.parse().ok()?, OfferId { seq: seq.parse().ok()?, millisecond: millisecond.parse().ok()? }))
        };
        let seen: Option<Self> = text.split_terminator(',').map(offer).collect();
        Ok(seen.ok_or(InputError::NoOffers)?)
    }
}
