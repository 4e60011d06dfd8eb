//! Looks at what a merge waits for: the forge's CI, or its merge queue.

use jiff::Timestamp;

use super::merge::{awaited_checks, timed_out};
use super::setback::end_merge;
use super::{Rules, Step, poll};
use crate::workflow::{Event, Fact, Mergeability, QueuePlace, Setback, State, Task, Wait};

#[derive(Clone, Debug)]
pub struct Job {
    pub poll: poll::Job,
    pub on: Wait,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Pending,
    Over,
    News(poll::News),
    /// The worktree has changes that the word does not cover.
    Uncovered(Setback),
}

impl Job {
    pub(super) fn of(task: &Task) -> Option<Self> {
        Some(Self { poll: poll::Job::of(task)?, on: task.merge()?.waits_for()? })
    }

    /// Whether the merge itself is to be tried again. A failure or an ejection is news instead.
    pub fn is_over(&self, found: &Mergeability, now: Timestamp) -> bool {
        match self.on {
            Wait::ForgeQueue => found.queue != Some(QueuePlace::Inside) && self.poll.is_past_queue_lag(now),
            Wait::Ci | Wait::Branches => {
                !found.wants.is_empty() || awaited_checks(&self.poll.change.head, found).is_empty()
            }
        }
    }
}

impl Outcome {
    pub(super) fn facts(self, state: &State, task: &Task, rules: Rules, now: Timestamp) -> Vec<Fact> {
        let event = match self {
            Self::Pending => task.merge().and_then(|merge| timed_out(task, merge.waits_for()?, now)),
            Self::Over => Some(Event::WaitEnded),
            Self::News(news) => return news.facts(state, task, rules),
            Self::Uncovered(setback) => end_merge(task, setback),
        };
        Step::Wait.facts(task, event)
    }
}
