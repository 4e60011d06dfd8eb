//! What CI says about a commit, and whether it is going to say anything.

pub mod actions;
mod due;
mod report;
mod workflow_file;

use super::api::Api;
use super::wire::Status;
use crate::error::Result;
use crate::workflow::{CheckState, Commit};

pub struct Ci {
    pub checks: Vec<Check>,
    /// The files of the workflows that have a run. `None` if the forge does not say which they are.
    pub workflows: Option<Vec<String>>,
    /// The token may not read every kind of check.
    pub is_partial: bool,
}

pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// It counts as pending.
    pub is_cancelled: bool,
    pub output: String,
    /// Whether the forge's own workflows ran it.
    pub by_actions: bool,
    /// The GitHub App that reported it, where that is known.
    pub app: Option<i64>,
    /// The file of its workflow, likewise.
    pub workflow: Option<String>,
}

impl Check {
    pub fn new(name: String, state: CheckState) -> Self {
        Self { name, state, is_cancelled: false, output: String::new(), by_actions: false, app: None, workflow: None }
    }
}

/// A cancelled run, or one that awaits consent, says nothing about the code.
pub fn check_state(word: Option<&str>) -> CheckState {
    match word {
        Some("success" | "neutral" | "skipped" | "warning") => CheckState::Passed,
        Some("failure" | "error" | "timed_out" | "startup_failure") => CheckState::Failed,
        _ => CheckState::Pending,
    }
}

/// The newest of each context.
pub async fn statuses(api: &Api, commit: &Commit) -> Result<Vec<Status>> {
    api.list_under(&format!("commits/{commit}/status"), "/statuses").await
}

impl From<Status> for Check {
    fn from(Status { context, state, description, target_url }: Status) -> Self {
        let output = [description, target_url].into_iter().flatten().collect::<Vec<_>>().join("\n");
        Self { output, ..Self::new(context, check_state(Some(&state))) }
    }
}
