use std::process::ExitCode;

use super::view::{self, Canvas, live};
use crate::error::Result;
use crate::roles::{self, TrialNews};
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::TaskId;

/// Open a shell in a task's sandbox, to see what its developer sees
///
/// Each port that you open there gets an address on your loopback.
#[derive(clap::Args)]
pub struct Args {
    /// The task whose worktree to open
    task: TaskId,
}

impl Args {
    pub async fn run(self, project: &Project) -> Result<ExitCode> {
        let state = project.store()?.state(Scope::One(self.task))?;
        let show = move |news| {
            if matches!(news, TrialNews::Forwarded(_)) {
                view::print_beside_program(&live::trial(&news, Some(self.task)).rows(Canvas::default()));
            }
        };
        roles::open_shell(&project.context(&state.repo_state)?, &state, state.task(self.task)?, show).await
    }
}
