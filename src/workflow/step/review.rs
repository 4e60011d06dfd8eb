//! Reviews the head, and posts the review on its PR.

use super::{Environment, Rules};
use crate::workflow::verdict::{Decision, Rounds};
use crate::workflow::{Block, Change, Event, Feedback, ModelName, Spec, State, Task, TaskId};

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    pub spec: Spec,
    /// The reviewer may be none of these.
    pub writers: Vec<ModelName>,
    pub earlier: Option<Rounds>,
    /// A task keeps its reviewer from round to round, unless that one failed to read it.
    pub reviewer: Option<String>,
    pub environment: Environment,
}

#[derive(Clone, Debug)]
pub struct PostJob {
    pub task: TaskId,
    pub pr: u64,
    pub rounds: Rounds,
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Option<Self> {
        Some(Self {
            change: task.change()?.clone(),
            spec: task.spec.clone(),
            writers: task.development.models(),
            earlier: rounds(task),
            reviewer: task.reviews().last().filter(|last| last.verdict.is_complete()).map(|last| last.agent.clone()),
            environment: Environment::of(state, task)?,
        })
    }
}

impl PostJob {
    pub(super) fn of(task: &Task) -> Option<Self> {
        Some(Self { task: task.id, pr: task.pr()?.number, rounds: rounds(task)? })
    }
}

fn rounds(task: &Task) -> Option<Rounds> {
    task.reviews().iter().fold(None, |earlier, review| Some(Rounds::after(earlier.as_ref(), review)))
}

pub(super) fn after_post(task: &Task, rules: Rules) -> Vec<Event> {
    let mut events = vec![Event::ReviewPosted];
    match task.review().map(|review| &review.verdict).filter(|verdict| !verdict.is_clear()) {
        Some(verdict) if verdict.verdict == Decision::RequestChanges => {
            events.push(Event::SentBack { feedback: Feedback::Blockers });
            events.extend((task.tries().rounds >= rules.review_rounds).then(|| Block::OutOfRounds.into()));
        }
        Some(_) if !task.is_developing() => events.push(Block::Inconclusive.into()),
        _ => {}
    }
    events
}
