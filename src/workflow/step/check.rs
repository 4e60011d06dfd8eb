//! Runs the checks on the head, or on what merging it with a newer base gives.

use serde::{Deserialize, Serialize};

use super::Environment;
use super::setback::{end_merge, failed_try};
use crate::workflow::{Block, Change, CheckFailure, CheckName, Commit, Event, Feedback, Head, Setback, State, Task};

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    pub environment: Environment,
    /// If this one fails again, it is tried on the base too.
    pub last_failed: Option<CheckName>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// `flaked` are the failures that did not happen again.
    Passed { head: Commit, setup: Vec<String>, passed: Vec<PassedCheck>, flaked: Vec<CheckFailure> },
    /// The first check that failed.
    Failed { head: Commit, failure: CheckFailure, on_base_too: bool },
    /// The checks can't run on it.
    Rejected(Feedback),
    /// On the base, or for a host that only the user can allow.
    SetupFailed(CheckFailure),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassedCheck {
    pub command: String,
    pub output: String,
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Option<Self> {
        let (mut change, environment) = (task.change()?.clone(), Environment::of(state, task)?);
        // Once the word has ended, it is the head that is checked.
        change.head.result = change.head.result_to_merge().cloned();
        let last_failed = task.tries().last_failed_check.filter(|_| change.head.result.is_none());
        Some(Self { change, environment, last_failed })
    }
}

impl Outcome {
    pub(super) fn events(self, task: &Task) -> Vec<Event> {
        // A developer or the user can mend only a head that has the new base.
        let is_result = task.head().and_then(Head::result_to_merge).is_some();
        match self {
            Self::Failed { head, failure, .. } if is_result => {
                vec![Event::MergeResultFailed { commit: head, command: failure.command }, Event::BaseMoved]
            }
            Self::Rejected(_) | Self::SetupFailed(_) if is_result => vec![Event::BaseMoved],
            Self::Passed { head, setup, passed, flaked } => {
                let waived = task.consent().map(|consent| consent.waived.clone()).unwrap_or_default();
                let (checks, outputs) = passed.into_iter().map(|check| (check.command, check.output)).unzip();
                let flaked = flaked.into_iter().map(|failure| Event::CheckFlaked { head: head.clone(), failure });
                flaked.chain([Event::ChecksPassed { head: head.clone(), checks, waived, setup, outputs }]).collect()
            }
            Self::Failed { head, failure, on_base_too } => {
                let mut events = Vec::from_iter(end_merge(task, Setback::CheckFailed(failure.command.clone())));
                events.push(Event::CheckFailed { head, command: CheckName::Command(failure.command.clone()) });
                if on_base_too {
                    events.push(Block::BaseFails(failure).into());
                } else {
                    events.extend(failed_try(task, Feedback::CheckFailed(failure)));
                }
                events
            }
            Self::Rejected(feedback) => {
                let refusal = end_merge(task, Setback::Rejected(Box::new(feedback.clone())));
                refusal.into_iter().chain(failed_try(task, feedback)).collect()
            }
            Self::SetupFailed(failure) => vec![Block::SetupFailed(failure).into()],
        }
    }
}
