//! Finds the task's position, on the base or on other tasks, and moves its head there.

use super::restack::Restacked;
use super::{Step, poll};
use crate::workflow::{Change, Fact, Layer, State, Task, TaskKey};

#[derive(Clone, Debug)]
pub struct Job {
    pub task: TaskKey,
    pub layers: Vec<Layer>,
    /// Whether something that it builds on has been merged, so that only the base's tip holds it.
    pub builds_on_merged: bool,
    pub change: Option<Change>,
    /// For the PR of a head that is being merged, which is not moved if anything has happened to it.
    pub merging: Option<poll::Job>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Restacked(Box<Restacked>),
    News(poll::News),
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Self {
        Self {
            task: task.work.key.clone(),
            layers: state.layers(task),
            builds_on_merged: state.beneath(task).values().any(|first| first.is_merged()),
            change: task.change().cloned(),
            merging: task.consent().and_then(|_| poll::Job::of(task)),
        }
    }
}

impl Outcome {
    pub(super) fn facts(self, state: &State, task: &Task) -> Vec<Fact> {
        match self {
            Self::Restacked(restacked) => Step::Stack.facts(task, restacked.events(task, false)),
            Self::News(news) => news.facts(state, task),
        }
    }
}
