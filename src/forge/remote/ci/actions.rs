//! The forge's own workflows. Gitea copies this part of GitHub's API.

use jiff::Timestamp;
use serde::Deserialize;

use super::check_state;
use crate::error::Result;
use crate::forge::remote::api::{Api, if_readable};
use crate::forge::remote::wire::Repository;
use crate::workflow::{CheckState, Commit};

#[derive(Deserialize)]
pub struct Run {
    pub id: u64,
    name: Option<String>,
    /// It may end in `@` and a ref.
    path: String,
    workflow_id: Option<u64>,
    event: String,
    status: Option<String>,
    conclusion: Option<String>,
    run_attempt: Option<u32>,
    /// That of its last attempt.
    run_started_at: Option<Timestamp>,
    pub check_suite_id: Option<u64>,
    pub html_url: String,
}

#[derive(Deserialize)]
pub struct Job {
    pub id: u64,
    pub name: String,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct Workflow {
    path: String,
    state: String,
}

impl Run {
    pub fn file(&self) -> &str {
        self.path.split('@').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(self.file())
    }

    fn is_over(&self) -> bool {
        self.status.as_deref() == Some("completed")
    }

    pub fn state(&self) -> CheckState {
        check_state(self.conclusion.as_deref().filter(|_| self.is_over()))
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_over() && self.conclusion.as_deref() == Some("cancelled")
    }

    pub fn is_running_again(&self) -> bool {
        !self.is_over() && self.run_attempt > Some(1)
    }

    /// Whether a later run has the same workflow and event.
    pub fn is_superseded(&self, runs: &[Self]) -> bool {
        runs.iter().any(|other| {
            (other.workflow_id, other.file(), &other.event) == (self.workflow_id, self.file(), &self.event)
                && match other.run_started_at.zip(self.run_started_at) {
                    Some((theirs, ours)) => (theirs, other.id) > (ours, self.id),
                    None => other.id > self.id,
                }
        })
    }

    /// Those of its last attempt.
    pub async fn jobs(&self, api: &Api) -> Result<Vec<Job>> {
        api.list_under(&format!("actions/runs/{}/jobs", self.id), "/jobs").await
    }
}

impl Job {
    pub fn state(&self) -> CheckState {
        check_state(self.conclusion.as_deref())
    }
}

/// A commit keeps every run that it ever had.
pub async fn runs(api: &Api, commit: &Commit) -> Result<Vec<Run>> {
    api.list_under(&format!("actions/runs?head_sha={commit}"), "/workflow_runs").await
}

/// The files of the workflows that are switched off. `None` if Actions is.
pub async fn disabled(api: &Api) -> Result<Option<Vec<String>>> {
    if api.get::<Repository>("").await?.has_actions == Some(false) {
        return Ok(None);
    }
    let listed = if_readable(api.list_under::<Workflow>("actions/workflows", "/workflows").await)?;
    Ok(Some(listed.into_iter().flatten().filter(|one| one.state != "active").map(|one| one.path).collect()))
}
