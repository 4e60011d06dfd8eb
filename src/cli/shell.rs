use std::process::ExitCode;

use crate::error::Result;
use crate::roles;
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::TaskId;

/// Open a shell in a task's sandbox, to see what its developer sees
#[derive(clap::Args)]
pub struct Args {
    /// The task whose worktree to open
    task: TaskId,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let project = Project::here()?;
        let state = project.store()?.state(Scope::One(self.task))?;
        roles::open_shell(&project.context(&state.repo_state)?, &state, state.task(self.task)?).await
    }
}
