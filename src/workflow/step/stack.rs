//! Finds the task's position, on the base or on other tasks, and moves its head there.

use super::restack::Restacked;
use super::{Rules, Step, poll};
use crate::workflow::{Change, Commit, Description, Event, Fact, Layer, Origin, Position, Seed, State, Task, TaskKey};

#[derive(Clone, Debug)]
pub struct Job {
    pub task: TaskKey,
    pub layers: Vec<Layer>,
    /// Whether something that it builds on has been merged, so that only the base's tip holds it.
    pub builds_on_merged: bool,
    pub change: Option<Change>,
    /// For the PR of a head that is being merged, which is not moved if anything has happened to it.
    pub merging: Option<poll::Job>,
    /// A revert that has not begun, with what its commit is to say.
    pub revert: Option<(Seed, Description)>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Restacked(Box<Restacked>),
    /// The revert went in cleanly, so it has a head with no developer.
    Reverted {
        position: Box<Position>,
        head: Commit,
        description: Description,
    },
    News(poll::News),
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Self {
        let (title, summary) = (&task.spec.title, task.spec.body.clone());
        let description =
            Description { commit_message: format!("{title}\n\n{summary}"), summary, ..Description::default() };
        let revert = task.work.seed.clone().filter(|seed| matches!(seed.origin, Origin::Revert(_)));
        Self {
            task: task.work.key.clone(),
            layers: state.layers(task),
            builds_on_merged: state.beneath(task).values().any(|first| first.is_merged()),
            change: task.change().cloned(),
            merging: task.consent().and_then(|_| poll::Job::of(task)),
            revert: revert.filter(|_| task.spec.guidance.is_empty()).map(|seed| (seed, description)),
        }
    }
}

impl Outcome {
    pub(super) fn facts(self, state: &State, task: &Task, rules: Rules) -> Vec<Fact> {
        match self {
            Self::Restacked(restacked) => Step::Stack.facts(task, restacked.events(task, false)),
            Self::Reverted { position, head, description } => {
                Step::Stack.facts(task, [Event::Based { position: *position }, Event::Submitted { head, description }])
            }
            Self::News(news) => news.facts(state, task, rules),
        }
    }
}
