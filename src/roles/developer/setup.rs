//! A worktree's setup, which runs while its developer reads.

use tokio::sync::SetOnce;

use crate::error::{Error, Result};
use crate::roles::context::JobContext;
use crate::roles::sandboxes;
use crate::sandbox::{Workspace, WorkspaceSpec};
use crate::workflow::CheckFailure;
use crate::workflow::step::Environment;

#[derive(Clone)]
pub(super) enum SetupEnd {
    Passed,
    /// The developer has changed files before, so the failure may be its own doing, and is its to mend.
    ForDeveloper(CheckFailure),
    ForUser(CheckFailure),
    Broke(Error),
}

#[derive(Default)]
pub(super) struct Setup(SetOnce<SetupEnd>);

impl Setup {
    /// The base comes first, since it may have moved since it was last set up.
    pub async fn run(
        &self,
        cx: &JobContext<'_>,
        mut spec: WorkspaceSpec,
        environment: &Environment,
        worktree: &dyn Workspace,
        has_work: bool,
    ) {
        let end: Result<_> = async {
            if let Some(failure) = sandboxes::set_up_base(cx, &mut spec, environment).await? {
                return Ok(SetupEnd::ForUser(failure));
            }
            worktree.allow(&spec.hosts);
            let failed = if has_work { SetupEnd::ForDeveloper } else { SetupEnd::ForUser };
            Ok(worktree.set_up().await?.map_or(SetupEnd::Passed, failed))
        }
        .await;
        let _ = self.0.set(end.unwrap_or_else(SetupEnd::Broke));
    }

    pub async fn end(&self) -> &SetupEnd {
        self.0.wait().await
    }

    pub fn is_running(&self) -> bool {
        !self.0.initialized()
    }

    /// Whether it has ended so that the turn can't go on.
    pub fn is_fatal(&self) -> bool {
        matches!(self.0.get(), Some(SetupEnd::ForUser(_) | SetupEnd::Broke(_)))
    }
}
