//! Takes a PR out of the forge's merge queue, once the word for it has ended.

use super::{Rules, Step, poll};
use crate::workflow::{Commit, Event, Fact, State, Task};

#[derive(Clone, Debug)]
pub enum Outcome {
    Left,
    /// The queue does not have the PR, and may yet get it. The step is due again.
    Unconfirmed,
    /// The queue was quicker.
    Merged(Commit),
}

impl Outcome {
    pub(super) fn facts(self, state: &State, task: &Task, rules: Rules) -> Vec<Fact> {
        match self {
            Self::Left => Step::LeaveQueue.facts(task, [Event::LeftQueue]),
            Self::Unconfirmed => Vec::new(),
            Self::Merged(commit) => poll::News::Merged(commit).facts(state, task, rules),
        }
    }
}
