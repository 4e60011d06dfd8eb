//! Sandboxes on this machine: bubblewrap, a private git directory, and one way out through a proxy.

mod agent;
mod caches;
mod connection;
mod context;
mod git;
mod host_view;
#[cfg(target_os = "linux")]
mod init;
mod mirrors;
mod network;
mod protocol;
mod sandbox;
mod self_test;
mod setup;
mod stamp;
mod workspace;
mod worktree;

use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;

pub use self::agent::for_agent;
use self::context::SandboxContext;
use self::git::UserHooks;
use self::git::entry::WorktreeEntry;
pub use self::host_view::Machine;
#[cfg(target_os = "linux")]
pub use self::init::run_if_init_process;
use self::network::Forwarder;
use self::workspace::LocalWorkspace;
use self::worktree::TaskWorktree;
use super::folders::Layout;
use super::workspace::Kind;
use super::{BaseSetup, HookTrial, Launch, Purpose, Sandboxes, Saved, TaskLog, Workspace, WorkspaceSpec, monitor};
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::keys::Keyring;
use crate::policy::{Permit, act};
use crate::workflow::{Commit, HookFailure, TaskId, Work};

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
        setup::on_base(self, spec).await
    }

    fn last_base_setup(&self, spec: &WorkspaceSpec) -> Result<Option<BaseSetup>> {
        setup::last_on_base(self, spec)
    }

    async fn try_hooks(&self, spec: &WorkspaceSpec) -> Result<HookTrial> {
        if !UserHooks::of(self, spec)?.may_exist() {
            return Ok(HookTrial::NoHooks);
        }
        let mut trial = spec.of_kind(Kind::Hooks);
        // The hosts that the base's hooks are refused are not the task's to ask for.
        trial.monitor = monitor::none();
        let checkout = LocalWorkspace::start(self, trial, &spec.base).await?;
        // If it fails, the hooks show what they miss.
        checkout.set_up().await?;
        let trial = checkout.git()?.try_hooks(spec.stall).await?;
        let refused = Vec::from_iter(checkout.close().await).join(", ");
        Ok(match trial {
            HookTrial::Refused(HookFailure { hook, output }) if !refused.is_empty() => {
                let output = format!("{output}\n[It was refused {refused}, which `sandbox.hosts` would open.]");
                HookTrial::CannotRun(HookFailure { hook, output })
            }
            trial => trial,
        })
    }

    fn system(&self) -> String {
        let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
        let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux");
        format!("{}, {}", name.trim_matches('"'), std::env::consts::ARCH)
    }

    async fn checkout(&self, spec: &WorkspaceSpec, at: &Commit, purpose: Purpose) -> Result<Box<dyn Workspace>> {
        Ok(LocalWorkspace::start(self, spec.of_kind(Kind::Checkout(purpose)), at).await?)
    }

    async fn worktree(&self, spec: &WorkspaceSpec, head: &Commit, log: &dyn TaskLog) -> Result<Box<dyn Workspace>> {
        Ok(TaskWorktree::new(self, spec.task).open(spec, head, log).await?)
    }

    async fn shell(&self, spec: &WorkspaceSpec, work: &Work) -> Result<ExitCode> {
        let workspace = TaskWorktree::new(self, spec.task).for_shell(spec, work).await?;
        let mut sandbox = workspace.second_sandbox()?;
        sandbox.forwarder = Some(Forwarder::new(self, spec));
        sandbox.run_on_terminal(&["bash".into()], Launch::default()).await
    }

    async fn checkpoint(&self, task: TaskId, log: &dyn TaskLog) -> Result<bool> {
        TaskWorktree::new(self, task).checkpoint(log).await
    }

    async fn current_files(&self, work: &Work) -> Result<Option<Commit>> {
        TaskWorktree::new(self, work.key.id).current_files(work).await
    }

    async fn users_commits(&self, task: TaskId) -> Result<Vec<Commit>> {
        WorktreeEntry::of(&self.repo, task).users_commits().await
    }

    async fn save(&self, task: TaskId, log: &dyn TaskLog) -> Result<Saved> {
        TaskWorktree::new(self, task).save(log).await
    }

    async fn remove(&self, permit: &Permit<act::Delete>, saved: Saved) -> Result<()> {
        TaskWorktree::new(self, permit.target().task.id).clear(saved).await
    }
}

/// No sandbox starts on this system, so no process is the first of one.
#[cfg(not(target_os = "linux"))]
pub fn run_if_init_process() -> Option<ExitCode> {
    None
}

/// No value here is left half-changed by a panic, so a poisoned lock is as good as any.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
