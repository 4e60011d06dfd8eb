//! What a task's job is doing at this moment. The log never holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::TaskId;
use crate::error::Error;

/// Of each task that a developer, its checks or a reviewer is at work on.
pub type Activities = BTreeMap<TaskId, Activity>;

/// Its text is a model's or a repository's, with held keys masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// Getting a sandbox, its files and its caches ready.
    Preparing,
    StartingServices,
    SettingUp {
        command: String,
    },
    WaitingForModel,
    /// A model's command, in its sandbox.
    Running {
        command: String,
    },
    /// Any other tool, with the argument that says most about the call.
    Calling {
        tool: String,
        subject: String,
    },
    Committing,
    /// For a worker, or for a server on the way to one.
    Waiting {
        error: Error,
    },
    Checking {
        command: String,
    },
}
