//! Sandboxes on this machine: bubblewrap, a private git directory, and one way out through a proxy.

mod agent;
mod caches;
mod connection;
mod context;
mod git;
mod host_view;
mod init;
mod mirrors;
mod network;
mod protocol;
mod sandbox;
mod self_test;
mod stamp;
mod workspace;
mod worktree;

use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;

pub use self::agent::for_agent;
use self::context::SandboxContext;
pub use self::host_view::Machine;
pub use self::init::run_if_init_process;
use self::workspace::{LocalWorkspace, setup_digest};
use self::worktree::TaskWorktree;
use super::folders::{self, Layout};
use super::workspace::Kind;
use super::{BaseSetup, Purpose, Sandboxes, Saved, TaskLog, Workspace, WorkspaceSpec};
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::keys::Keyring;
use crate::policy::{Permit, act};
use crate::workflow::{Commit, TaskId, Work};

/// The sandboxes of a repository on this machine. Nothing is touched until one is needed.
pub fn local(
    machine: Machine,
    repo: Repo,
    folders: Folders,
    settings: SandboxSettings,
    keys: Arc<Keyring>,
) -> Box<dyn Sandboxes> {
    let (layout, (tested_view, base_lock)) = (Layout::of(&repo, &folders), <_>::default());
    Box::new(Arc::new(SandboxContext { machine, repo, folders, settings, keys, layout, tested_view, base_lock }))
}

#[async_trait]
impl Sandboxes for Arc<SandboxContext> {
    async fn self_test(&self) -> Result<()> {
        self.view().await.map(drop)
    }

    async fn set_up_base(&self, spec: &WorkspaceSpec) -> Result<BaseSetup> {
        self.self_test().await?;
        if spec.recipe.setup.is_empty() {
            return Ok(BaseSetup::default());
        }
        let record = self.layout.base().join("hosts").join(setup_digest(spec));
        let recorded = || folders::load_json(&record).map(|reached| BaseSetup { failure: None, reached });
        if let Some(setup) = recorded() {
            return Ok(setup);
        }
        let _alone = self.base_lock.write().await;
        if let Some(setup) = recorded() {
            return Ok(setup);
        }
        // Format 1 kept every ignored file there.
        folders::remove(&self.layout.base().join("kept"))?;
        let on_base = WorkspaceSpec { kind: Kind::Base, ..spec.clone() };
        let workspace = LocalWorkspace::start(self, on_base, &spec.base).await?;
        if let Some(failure) = workspace.set_up().await? {
            // Not closed, so that nothing half-made is kept.
            return Ok(BaseSetup { failure: Some(failure), reached: workspace.sandbox.proxy.reached() });
        }
        for command in &spec.recipe.warm_up {
            workspace.run(command).await?;
        }
        let reached = workspace.sandbox.proxy.reached();
        workspace.close().await;
        folders::save_json(&record, &reached)?;
        Ok(BaseSetup { failure: None, reached })
    }

    async fn checkout(&self, spec: &WorkspaceSpec, at: &Commit, purpose: Purpose) -> Result<Box<dyn Workspace>> {
        Ok(LocalWorkspace::start(self, WorkspaceSpec { kind: Kind::Checkout(purpose), ..spec.clone() }, at).await?)
    }

    async fn worktree(&self, spec: &WorkspaceSpec, head: &Commit, log: &dyn TaskLog) -> Result<Box<dyn Workspace>> {
        Ok(TaskWorktree::new(self, spec.task).open(spec, head, log).await?)
    }

    async fn shell(&self, spec: &WorkspaceSpec, work: &Work) -> Result<ExitCode> {
        TaskWorktree::new(self, spec.task).shell(spec, work).await
    }

    async fn checkpoint(&self, task: TaskId, log: &dyn TaskLog) -> Result<()> {
        TaskWorktree::new(self, task).checkpoint(log).await
    }

    async fn save(&self, task: TaskId, log: &dyn TaskLog) -> Result<Saved> {
        TaskWorktree::new(self, task).save(log).await
    }

    async fn remove(&self, permit: &Permit<act::Delete>, saved: Saved) -> Result<()> {
        TaskWorktree::new(self, permit.target().task.id).clear(saved).await
    }
}

/// No value here is left half-changed by a panic, so a poisoned lock is as good as any.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
