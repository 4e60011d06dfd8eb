//! Reviews the head, and posts the review on its PR.

use super::{Environment, Rules};
use crate::workflow::verdict::Decision;
use crate::workflow::{Block, Change, Event, Feedback, ModelName, Review, Spec, State, Task, TaskId};

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    pub spec: Spec,
    /// The reviewer may be none of these.
    pub writers: Vec<ModelName>,
    pub earlier: Vec<Review>,
    pub environment: Environment,
}

#[derive(Clone, Debug)]
pub struct PostJob {
    pub task: TaskId,
    pub pr: u64,
    pub review: Review,
    pub earlier: Vec<Review>,
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Option<Self> {
        Some(Self {
            change: task.change()?.clone(),
            spec: task.spec.clone(),
            writers: task.development.models(),
            earlier: task.reviews().to_vec(),
            environment: Environment::of(state, task)?,
        })
    }
}

impl PostJob {
    pub(super) fn of(task: &Task) -> Option<Self> {
        let (review, earlier) = task.reviews().split_last()?;
        Some(Self { task: task.id, pr: task.pr()?.number, review: review.clone(), earlier: earlier.to_vec() })
    }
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
