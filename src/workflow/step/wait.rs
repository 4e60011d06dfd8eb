//! Looks at what a merge waits for: the forge's CI, or its merge queue.

use jiff::Timestamp;

use super::merge::{awaited_checks, timed_out};
use super::setback::end_merge;
use super::{Rules, Step, poll};
use crate::workflow::{Event, Fact, Mergeability, QueuePlace, Refusal, Setback, State, Task, Wait};

#[derive(Clone, Debug)]
pub struct Job {
    pub poll: poll::Job,
    pub on: Wait,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Pending,
    Over,
    /// The merge queue has neither merged the PR nor given a reason for putting it out.
    Queue {
        is_inside: bool,
    },
    News(poll::News),
    /// The worktree has changes that the word does not cover.
    Uncovered(Setback),
}

impl Job {
    pub(super) fn of(task: &Task) -> Option<Self> {
        Some(Self { poll: poll::Job::of(task)?, on: task.merge()?.waits_for()? })
    }

    /// For a look with no news, which a failure or an ejection would be.
    pub fn outcome(&self, found: &Mergeability) -> Outcome {
        match self.on {
            Wait::ForgeQueue => Outcome::Queue { is_inside: found.queue == Some(QueuePlace::Inside) },
            _ if !found.wants.is_empty() || awaited_checks(&self.poll.change.head, found).is_empty() => Outcome::Over,
            Wait::Ci | Wait::Branches => Outcome::Pending,
        }
    }
}

impl Outcome {
    pub(super) fn facts(self, state: &State, task: &Task, rules: Rules, now: Timestamp) -> Vec<Fact> {
        let event = match self {
            Self::Pending => task.merge().and_then(|merge| timed_out(task, merge.waits_for()?, now)),
            Self::Over => Some(Event::WaitEnded),
            Self::Queue { is_inside } => place_seen(task, is_inside, now),
            Self::News(news) => return news.facts(state, task, rules),
            Self::Uncovered(setback) => end_merge(task, setback),
        };
        Step::Wait.facts(task, event)
    }
}

/// A PR that is missing never enters again on the same word: a person may have taken it out, and the reason may lag.
fn place_seen(task: &Task, is_inside: bool, now: Timestamp) -> Option<Event> {
    match (is_inside, task.merge()?.missing_since) {
        (true, None) => None,
        (true, Some(_)) | (false, None) => Some(Event::QueuePlaceSeen { is_inside }),
        (false, Some(since)) => {
            (now >= since + poll::QUEUE_LAG).then_some(Event::MergeRefused { error: Refusal::MissingFromQueue })
        }
    }
}
