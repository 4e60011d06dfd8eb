//! What a developer is told of failed checks.

use super::Check;
use super::actions::{self, Job};
use crate::error::Result;
use crate::forge::remote::Remote;
use crate::forge::remote::retry::is_transient;
use crate::text;
use crate::workflow::{CheckState, Commit};

const MOST_LOGS: usize = 5;
const OUTPUT_BYTES: usize = 8_000;
const REPORT_BYTES: usize = 48_000;

impl Remote {
    pub(in crate::forge::remote) async fn report(&self, commit: &Commit, names: Option<&[String]>) -> Result<String> {
        let mut failed = self.dialect.ci(&self.api, commit).await?.checks;
        failed
            .retain(|check| check.state == CheckState::Failed && names.is_none_or(|names| names.contains(&check.name)));
        let section =
            |check: &Check| format!("{} failed.\n{}", check.name, text::clip(check.output.trim(), OUTPUT_BYTES));
        let mut sections: Vec<_> = failed.iter().map(section).collect();
        failed.retain(|check| check.by_actions);
        match self.jobs_of(commit, &failed).await {
            Ok(jobs) => {
                for job in jobs.iter().take(MOST_LOGS) {
                    sections.push(self.log_section(job).await);
                }
            }
            Err(error) if is_transient(&error) => return Err(error),
            Err(error) => sections.push(format!("The logs could not be read. {}", error.cause)),
        }
        Ok(text::clip(&sections.join("\n\n"), REPORT_BYTES).into_owned())
    }

    async fn jobs_of(&self, commit: &Commit, failed: &[Check]) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        let runs = if failed.is_empty() { Vec::new() } else { actions::runs(&self.api, commit).await? };
        for run in runs.iter().filter(|run| !run.is_superseded(&runs)) {
            jobs.extend(run.jobs(&self.api).await?);
        }
        // Gitea calls a job's check `workflow / job (event)`.
        let is_of =
            |job: &Job, check: &Check| check.name == job.name || check.name.contains(&format!(" / {} (", job.name));
        jobs.retain(|job| job.state() == CheckState::Failed && failed.iter().any(|check| is_of(job, check)));
        Ok(jobs)
    }

    async fn log_section(&self, job: &Job) -> String {
        match self.api.download(&format!("actions/jobs/{}/logs", job.id)).await {
            Ok(log) => {
                let log = text::decode(&log);
                // What follows the failure is the runner tidying up.
                let log = log.split("Post job cleanup.").next().unwrap_or_default();
                format!("The log of {}:\n{}", job.name, text::clip(log, OUTPUT_BYTES))
            }
            Err(error) => format!("The log of {} could not be read. {}", job.name, error.cause),
        }
    }
}
