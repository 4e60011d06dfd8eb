//! What CI says about a commit, and whether it is going to say anything.

use http::Method;

use super::Remote;
use super::dialect::{Check, check_state};
use super::retry::is_transient;
use super::wire::{Job, Repository, Status, WithId};
use crate::error::Result;
use crate::git::change::ObjectReader;
use crate::text;
use crate::workflow::{CheckState, CiCheck, Commit};

/// How many earlier commits are asked for a sign of CI.
const ANCESTORS: usize = 5;
const MOST_LOGS: usize = 5;
const OUTPUT_BYTES: usize = 8_000;
const REPORT_BYTES: usize = 48_000;

impl Remote {
    pub(super) async fn ci_of(&self, head: &Commit) -> Result<Vec<CiCheck>> {
        let checks = self.checks(head).await?;
        if checks.is_empty() && self.expects_ci(head).await? {
            return Ok(vec![CiCheck { name: "CI".into(), state: CheckState::Pending, is_required: true }]);
        }
        Ok(checks.into_iter().map(|Check { name, state, .. }| CiCheck { name, state, is_required: true }).collect())
    }

    async fn checks(&self, commit: &Commit) -> Result<Vec<Check>> {
        let statuses: Vec<Status> = self.api.list_under(&format!("commits/{commit}/status"), "/statuses").await?;
        let mut checks = self.dialect.check_runs(&self.api, commit).await?;
        checks.extend(statuses.into_iter().map(|Status { context, state, description, target_url }| Check {
            name: context,
            state: check_state(&state),
            by_actions: target_url.as_ref().is_some_and(|url| url.contains("/actions/runs/")),
            output: [description, target_url].into_iter().flatten().collect::<Vec<_>>().join("\n"),
        }));
        Ok(checks)
    }

    pub(super) async fn report(&self, head: &Commit, names: Option<&[String]>) -> Result<String> {
        let mut failed = self.checks(head).await?;
        failed
            .retain(|check| check.state == CheckState::Failed && names.is_none_or(|names| names.contains(&check.name)));
        let section =
            |check: &Check| format!("{} failed.\n{}", check.name, text::clip(check.output.trim(), OUTPUT_BYTES));
        let mut sections: Vec<_> = failed.iter().map(section).collect();
        if failed.iter().any(|check| check.by_actions) {
            match self.logs(head).await {
                Ok(logs) => sections.extend(logs),
                Err(error) if is_transient(&error) => return Err(error),
                Err(error) => sections.push(format!("The logs could not be read. {}", error.cause)),
            }
        }
        Ok(text::clip(&sections.join("\n\n"), REPORT_BYTES).into_owned())
    }

    async fn logs(&self, head: &Commit) -> Result<Vec<String>> {
        let mut logs = Vec::new();
        for run in self.api.list_under::<WithId>(&format!("actions/runs?head_sha={head}"), "/workflow_runs").await? {
            for job in self.api.list_under::<Job>(&format!("actions/runs/{}/jobs", run.id), "/jobs").await? {
                if logs.len() < MOST_LOGS && job.conclusion.as_deref().map(check_state) == Some(CheckState::Failed) {
                    let reply = self.api.send(Method::GET, &format!("actions/jobs/{}/logs", job.id), None).await?;
                    let log = text::decode(&reply.success()?.body).into_owned();
                    // What follows the failure is the runner tidying up.
                    let log = log.split("Post job cleanup.").next().unwrap_or_default();
                    logs.push(format!("The log of {}:\n{}", job.name, text::clip(log, OUTPUT_BYTES)));
                }
            }
        }
        Ok(logs)
    }

    /// For a commit with no result: whether a workflow is due to run on it, or CI reported on the ones before it.
    async fn expects_ci(&self, head: &Commit) -> Result<bool> {
        let repository: Repository = self.api.get("").await?;
        if repository.has_actions != Some(false) && self.has_workflow_for_prs(head)? {
            return Ok(true);
        }
        let trunk = self.git.tracked_tip(&repository.default_branch)?;
        for back in 1..=ANCESTORS {
            let Some(earlier) = self.repo.resolve(&format!("{head}~{back}"))? else { break };
            let on_trunk = trunk.as_ref().map_or(Ok(false), |trunk| self.repo.contains(trunk, &earlier))?;
            // Many workflows run on the trunk alone, such as those that deploy.
            if self.checks(&earlier).await?.iter().any(|check| !(on_trunk && check.by_actions)) {
                return Ok(true);
            }
            if on_trunk {
                break;
            }
        }
        Ok(false)
    }

    fn has_workflow_for_prs(&self, head: &Commit) -> Result<bool> {
        let changes = ObjectReader::open(&self.repo)?;
        // Only the first of the folders that exists is used.
        let files = self.dialect.workflow_folders().iter().find_map(|folder| changes.children(head, folder).ok());
        let workflows =
            files.iter().flatten().filter(|file| file.path.ends_with(".yml") || file.path.ends_with(".yaml"));
        Ok(workflows
            .filter_map(|file| changes.bytes(Some(file)).ok())
            .any(|yaml| runs_on_every_pr(&text::decode(&yaml))))
    }
}

/// Whether a workflow's `on` has a trigger that no filter can keep from a PR's new commit.
fn runs_on_every_pr(workflow: &str) -> bool {
    let lines = workflow.lines().filter_map(|line| line.split('#').next()).filter(|line| !line.trim().is_empty());
    let mut lines = lines.skip_while(|line| !line.replace(['"', '\''], "").starts_with("on:"));
    let section = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with([' ', '-'])));
    let words: Vec<_> = section.flat_map(|line| line.split([' ', ':', ',', '[', ']', '{', '}', '"', '\''])).collect();
    let has = |word: &str| words.contains(&word);
    let on_pr = has("pull_request") && (!has("types") || has("synchronize"));
    let on_push = has("push") && !has("branches") && !has("tags");
    (on_pr || on_push) && !has("paths") && !has("paths-ignore")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_workflow_that_must_run_is_waited_for() {
        for due in ["on: push", "'on': [push, pull_request]", "on:\n  push:\n    branches: [main]\n\n  pull_request:"] {
            assert!(runs_on_every_pr(&format!("name: CI\r\n{due}\njobs:\n  paths: x\n")), "{due}");
        }
        for not_due in [
            "on:\n  push:\n    tags: ['v*']",
            "on: schedule # not pull_request",
            "on:\n  pull_request:\n    types: [closed]",
            "on:\n  pull_request:\n    paths: [docs/**]",
        ] {
            assert!(!runs_on_every_pr(&format!("{not_due}\njobs:\n  run: git push\n")), "{not_due}");
        }
    }
}
