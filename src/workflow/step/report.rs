//! What follows from a forge's answer about a head: its CI, the branch's rules and the merge queue.

use super::setback::end_merge;
use crate::workflow::{Block, CheckName, Event, Feedback, Refusal, Requirements, Setback, Task, Want};

const RED_CI_TRIES: u32 = 3;

/// Only what the log does not know yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub requirements: Option<Box<Requirements>>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// With the output of the required checks that failed on the head.
    Ci(String),
    /// The same for the commit that the merge queue made.
    CiInQueue(String),
    ConflictInQueue,
    /// For another reason, with the forge's own words.
    Ejected(String),
    /// The comment that gave the word is gone.
    WordDeleted,
}

impl Report {
    pub const NONE: Self = Self { requirements: None, failure: None };

    /// Any other failure ends the word by itself.
    pub fn with_deleted_word(self) -> Self {
        let other = self.failure.filter(|failure| *failure != Failure::ConflictInQueue);
        Self { failure: other.or(Some(Failure::WordDeleted)), ..self }
    }

    pub(super) fn events(self, task: &Task) -> Vec<Event> {
        let Some(head) = task.head() else { return Vec::new() };
        let (mut events, mut unseen) = (Vec::new(), Vec::new());
        if let Some(requirements) = self.requirements {
            if let Some(merge) = task.merge().filter(|merge| !merge.consent.needs_no_card) {
                unseen = requirements.failed_besides(&merge.accepted_failures);
            }
            let checks = requirements.failed_besides(&head.requirements.failed_optional_checks);
            events.push(Event::RequirementsSeen { head: head.commit.clone(), requirements: *requirements });
            events.extend((!checks.is_empty()).then_some(Event::OptionalChecksFailed { checks }));
        }
        let refused = |error| vec![Event::MergeRefused { error }];
        events.extend(match self.failure {
            Some(Failure::Ci(output)) => failed_ci(task, Setback::CiFailed, output),
            // The developer needs the base that it failed on.
            Some(Failure::CiInQueue(output)) => {
                [failed_ci(task, Setback::CiFailedInQueue, output), vec![Event::BaseMoved]].concat()
            }
            Some(Failure::Ejected(said)) => refused(Refusal::Ejected(said)),
            Some(Failure::WordDeleted) => refused(Refusal::DeletedWord),
            _ if !unseen.is_empty() => refused(Refusal::OptionalChecksFailed(unseen)),
            Some(Failure::ConflictInQueue) => vec![Event::ConflictInQueue, Event::BaseMoved],
            None => Vec::new(),
        });
        events
    }

    pub(super) fn newly_wants_approval(&self, task: &Task) -> bool {
        let wants = |requirements: &Requirements| requirements.wants.contains(&Want::Approval);
        self.requirements.as_deref().is_some_and(wants) && task.head().is_some_and(|head| !wants(&head.requirements))
    }
}

fn failed_ci(task: &Task, setback: Setback, output: String) -> Vec<Event> {
    let feedback = Feedback::CiFailed { output };
    let mut events = Vec::from_iter(end_merge(task, setback));
    events
        .extend(task.head_commit().map(|head| Event::CheckFailed { head: head.clone(), command: CheckName::ForgeCi }));
    events.push(Event::SentBack { feedback: feedback.clone() });
    if task.tries().red_ci >= RED_CI_TRIES || task.block().is_some() {
        events.push(Block::OutOfTries { last: feedback }.into());
    }
    events
}
