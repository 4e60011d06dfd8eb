use std::process::ExitCode;

use super::view;
use crate::error::{Error, Result};
use crate::supervisor::Project;
use crate::workflow::TaskId;

/// Print a task's own change
#[derive(clap::Args)]
pub struct Args {
    task: TaskId,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let project = Project::here()?;
        let task = project.store()?.task(self.task)?;
        let Some((footing, head)) = task.footing.as_ref().zip(task.head_commit()) else {
            let next = format!("`rolegate show {}` tells how far it has come.", task.id.0);
            return Err(Error::refused(format!("{} has no commit yet.", task.id), next));
        };
        let patch = project.repo.patch(&footing.start, head)?;
        view::print(patch.strip_suffix('\n').unwrap_or(&patch));
        Ok(ExitCode::SUCCESS)
    }
}
