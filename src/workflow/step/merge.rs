//! Merges the head that the user's word covers, or reports what stands in the way. Other steps deal with that.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::setback::end_merge;
use super::{Environment, Step, poll};
use crate::workflow::trailers::Trailers;
use crate::workflow::{Commit, Event, Fact, Refusal, Setback, State, Strategy, Task, Wait};

#[derive(Clone, Debug)]
pub struct Job {
    pub poll: poll::Job,
    pub environment: Environment,
    /// Each commit that the task has started from.
    pub starts: BTreeSet<Commit>,
    pub strategy: Strategy,
    pub trailers: Trailers,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Merged(Commit),
    News(poll::News),
    /// The worktree has changes that the word does not cover.
    Uncovered(Setback),
    BaseMoved,
    /// The settings name a check that this head has not run.
    ChecksOutdated(Commit),
    MustWait(Wait),
}

#[derive(Clone, Debug)]
pub struct WaitJob {
    pub poll: poll::Job,
    pub on: Wait,
}

#[derive(Clone, Debug)]
pub enum WaitOutcome {
    Pending,
    Over,
    News(poll::News),
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Option<Self> {
        Some(Self {
            poll: poll::Job::of(task)?,
            environment: Environment::of(state, task)?,
            starts: task.work.starts.iter().cloned().collect(),
            strategy: task.consent()?.strategy,
            trailers: Trailers::of(task, task.consent()?),
        })
    }
}

impl WaitJob {
    pub(super) fn of(task: &Task) -> Option<Self> {
        Some(Self { poll: poll::Job::of(task)?, on: task.merge()?.waits_for()? })
    }
}

impl Outcome {
    /// `deadline` is for a wait that begins now.
    pub(super) fn facts(self, state: &State, task: &Task, deadline: Timestamp, now: Timestamp) -> Vec<Fact> {
        let event = match self {
            Self::Merged(commit) => Event::Merged { commit, by_hand: false },
            Self::News(news) => return news.facts(state, task),
            Self::Uncovered(setback) => return Step::Merge.facts(task, end_merge(task, setback)),
            Self::BaseMoved => Event::BaseMoved,
            Self::ChecksOutdated(head) => Event::ChecksOutdated { head },
            Self::MustWait(on) => {
                let until = task.merge().and_then(|merge| merge.deadline).unwrap_or(deadline);
                timed_out(task, on, now).unwrap_or(Event::MergeWaits { on, until })
            }
        };
        Step::Merge.facts(task, [event])
    }
}

impl WaitOutcome {
    pub(super) fn facts(self, state: &State, task: &Task, now: Timestamp) -> Vec<Fact> {
        let event = match self {
            Self::Pending => task.merge().and_then(|merge| timed_out(task, merge.waits_for()?, now)),
            Self::Over => Some(Event::WaitEnded),
            Self::News(news) => return news.facts(state, task),
        };
        Step::Wait.facts(task, event)
    }
}

fn timed_out(task: &Task, on: Wait, now: Timestamp) -> Option<Event> {
    (now >= task.merge()?.deadline?).then_some(Event::MergeRefused { error: Refusal::WaitedTooLong(on) })
}
