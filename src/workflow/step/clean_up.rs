//! Removes what a task leaves behind, once what did not land is saved.

use super::poll;
use crate::workflow::{Change, End, Task};

#[derive(Clone, Debug)]
pub struct Job {
    pub end: End,
    pub change: Option<Change>,
    /// For its PR, if it has one.
    pub poll: Option<poll::Job>,
    pub has_branch: bool,
    /// Whether its PR has line comments, whose votes are to be counted.
    pub had_blockers: bool,
}

impl Job {
    pub(super) fn of(task: &Task) -> Option<Self> {
        Some(Self {
            end: task.end()?.clone(),
            change: task.change().cloned(),
            poll: poll::Job::of(task),
            has_branch: task.has_branch(),
            had_blockers: task.reviews().iter().any(|review| !review.verdict.blockers.is_empty()),
        })
    }
}
