//! One turn of the developer's.

use super::Environment;
use super::setback::{HANDOUTS, failed_try};
use crate::error::Cause;
use crate::workflow::verdict::Verdict;
use crate::workflow::{
    Block, CheckFailure, Commit, Description, Event, Feedback, Head, HookFailure, Position, Spec, State, Task,
};

/// The job logs changes to the task's `Work` and `Development` as it goes, and so reads those two back from the log.
#[derive(Clone, Debug)]
pub struct Job {
    pub spec: Spec,
    pub branch: String,
    pub position: Position,
    pub head: Option<Head>,
    /// The title that an earlier submission gave the change.
    pub title: Option<String>,
    pub last_verdict: Option<Verdict>,
    pub environment: Environment,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Submitted {
        head: Commit,
        description: Description,
    },
    /// There is no commit.
    Rejected(Feedback),
    Asked(String),
    SetupFailed(CheckFailure),
    HookFails(HookFailure),
    Stalled(Cause),
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Option<Self> {
        Some(Self {
            spec: task.spec.clone(),
            branch: task.branch(),
            position: task.position()?.clone(),
            head: task.head().cloned(),
            title: task.change().and_then(|change| change.description.title.clone()),
            last_verdict: task.reviews().last().map(|review| review.verdict.clone()),
            environment: Environment::of(state, task)?,
        })
    }
}

impl Outcome {
    pub(super) fn events(self, task: &Task) -> Vec<Event> {
        match self {
            Self::Submitted { head, description } => vec![Event::Submitted { head, description }],
            Self::Rejected(feedback) => failed_try(task, feedback),
            Self::Asked(question) => vec![Block::Question { question }.into()],
            Self::SetupFailed(failure) => vec![Block::SetupFailed(failure).into()],
            Self::HookFails(failure) => vec![Block::HookFails(failure).into()],
            Self::Stalled(cause) => {
                let feedback = Feedback::Stalled { cause };
                let is_last = task.tries().stalls + 1 >= HANDOUTS;
                let blocked = is_last.then(|| Block::OutOfTries { last: feedback.clone() }.into());
                [Event::SentBack { feedback }, Event::TakenBack].into_iter().chain(blocked).collect()
            }
        }
    }
}
