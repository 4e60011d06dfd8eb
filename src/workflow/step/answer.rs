//! Says on the PR why an approver's word there merged nothing.

use crate::error::Error;
use crate::workflow::{Event, FailedWord, Task};

#[derive(Clone, Debug)]
pub struct Job {
    pub pr: u64,
    pub word: FailedWord,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub comment: String,
    /// One that another try would meet again.
    pub fault: Option<Error>,
}

impl Job {
    pub(super) fn of(task: &Task) -> Option<Self> {
        Some(Self { pr: task.pr()?.number, word: task.unanswered()?.clone() })
    }
}

impl Outcome {
    pub(super) fn events(self) -> Vec<Event> {
        let answered = Event::WordAnswered { comment: self.comment, is_posted: self.fault.is_none() };
        self.fault.map(|error| Event::Warned { error }).into_iter().chain([answered]).collect()
    }
}
