//! The checks that have failed and then passed on one commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Event, Record, TaskId};

/// After this many passes with no such failure, a check counts as mended.
const PASSES_TO_FORGET: u32 = 20;

/// By command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlakyChecks(BTreeMap<String, Flake>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flake {
    task: TaskId,
    passes: u32,
}

impl FlakyChecks {
    pub(super) fn apply(&mut self, record: &Record) {
        match (&record.event, record.task) {
            (Event::CheckFlaked { failure, .. }, Some(task)) => {
                self.0.insert(failure.command.clone(), Flake { task, passes: 0 });
            }
            (Event::ChecksPassed { checks, .. }, _) => self.0.retain(|command, flake| {
                flake.passes += u32::from(checks.contains(command));
                flake.passes <= PASSES_TO_FORGET
            }),
            _ => {}
        }
    }

    /// The task at whose merge the check last failed and then passed.
    pub fn last_flake(&self, command: &str) -> Option<TaskId> {
        Some(self.0.get(command)?.task)
    }
}
