//! A change that a task begins with.

use serde::{Deserialize, Serialize};

use super::{Commit, TaskId};

/// What differs between two commits is put on top of the task's start, and is part of the task's own change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seed {
    pub origin: Origin,
    pub from: Commit,
    pub to: Commit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The user's, which is left alone.
    Branch(String),
    /// It undoes this task, and needs no developer unless it conflicts.
    Revert(TaskId),
}
