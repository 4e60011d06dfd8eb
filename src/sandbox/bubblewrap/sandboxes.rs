//! The sandboxes of one repository on this machine.

use std::process::ExitCode;
use std::sync::Arc;

use async_trait::async_trait;

use super::context::SandboxContext;
use super::git::entry::WorktreeEntry;
use super::host_view::Machine;
use super::network::Forwarder;
use super::setup;
use super::workspace::LocalWorkspace;
use super::worktree::TaskWorktree;
use crate::attachments::Attachments;
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::keys::Keyring;
use crate::policy::{Permit, act};
use crate::sandbox::folders::Layout;
use crate::sandbox::workspace::Kind;
use crate::sandbox::{
    BaseSetup, HookTrial, Launch, MachineFacts, Purpose, Sandboxes, Saved, TaskLog, Workspace, WorkspaceSpec, monitor,
};
use crate::workflow::{Commit, HookFailure, TaskId, Work};

/// It also looks after each task's worktree between turns. With workers, a task has one here only for `shell`.
#[derive(Clone)]
pub struct LocalSandboxes(pub(in crate::sandbox) Arc<SandboxContext>);

impl LocalSandboxes {
    /// Nothing is touched until a sandbox is needed.
    pub fn new(machine: Machine, repo: Repo, folders: Folders, settings: SandboxSettings, keys: Arc<Keyring>) -> Self {
        let (layout, attachments) = (Layout::of(&repo, &folders), Attachments::of(&repo));
        let (view, has_passed, base_lock) = <_>::default();
        Self(Arc::new(SandboxContext {
            machine,
            repo,
            folders,
            settings,
            keys,
            layout,
            attachments,
            view,
            has_passed,
            base_lock,
        }))
    }

    /// Finds bubblewrap and what the settings name, and starts nothing.
    pub async fn check_settings(&self) -> Result<()> {
        self.0.view().await.map(drop)
    }

    /// Shows that sandboxes start here, and keep files and the network out. It starts none if one has passed already.
    pub async fn self_test(&self) -> Result<()> {
        self.0.self_test().await
    }

    /// Runs bash in the task's worktree, on this process's terminal or its piped input, and returns bash's status.
    /// The ports that it opens are forwarded.
    pub async fn shell(&self, spec: &WorkspaceSpec, work: &Work) -> Result<ExitCode> {
        let workspace = self.worktree_of(spec.task).for_shell(spec, work).await?;
        let mut sandbox = workspace.second_sandbox()?;
        sandbox.forwarder = Some(Forwarder::new(&self.0, spec));
        sandbox.run_on_terminal(&["bash".into()], Launch::default()).await
    }

    /// Takes a checkpoint of the task's worktree, and returns whether it could. A failure is only logged, since the
    /// worktree still has the work.
    pub async fn checkpoint(&self, task: TaskId, log: &dyn TaskLog) -> Result<bool> {
        self.worktree_of(task).checkpoint(log).await
    }

    /// The worktree's unignored files as they are now. It logs nothing, and a developer may be at work meanwhile.
    pub async fn current_files(&self, work: &Work) -> Result<Option<Commit>> {
        self.worktree_of(work.key.id).current_files(work).await
    }

    /// The newest of the commits that the user's own git has made in the worktree, and that no ref holds.
    pub async fn users_commits(&self, task: TaskId) -> Result<Vec<Commit>> {
        WorktreeEntry::of(&self.0.repo, task).users_commits().await
    }

    /// Saves whatever is in the worktree's place, and logs it if some of the task's work is not there or in git.
    pub async fn save(&self, task: TaskId, log: &dyn TaskLog) -> Result<Saved> {
        self.worktree_of(task).save(log).await
    }

    /// Removes the worktree and the task's caches.
    pub async fn remove(&self, permit: &Permit<act::Delete>, saved: Saved) -> Result<()> {
        self.worktree_of(permit.target().task.id).clear(saved).await
    }

    /// Saves and removes a worktree that the task's turn on a worker has left behind.
    pub async fn put_away_if_behind(&self, task: TaskId, log: &dyn TaskLog) -> Result<()> {
        self.worktree_of(task).put_away_if_behind(log).await
    }

    pub(in crate::sandbox) fn worktree_of(&self, task: TaskId) -> TaskWorktree<'_> {
        TaskWorktree::new(&self.0, task)
    }
}

#[async_trait]
impl Sandboxes for LocalSandboxes {
    async fn set_up_base(&self, spec: &WorkspaceSpec) -> Result<BaseSetup> {
        setup::on_base(&self.0, spec).await
    }

    async fn last_base_setup(&self, spec: &WorkspaceSpec) -> Result<Option<BaseSetup>> {
        setup::last_on_base(&self.0, spec)
    }

    async fn try_hooks(&self, spec: &WorkspaceSpec) -> Result<HookTrial> {
        if !self.0.user_files(spec)?.hooks.may_exist() {
            return Ok(HookTrial::NoHooks);
        }
        let mut trial = spec.of_kind(Kind::Hooks);
        // The hosts that the base's hooks are refused are not the task's to ask for.
        trial.monitor = monitor::none();
        let checkout = LocalWorkspace::start(&self.0, trial, &spec.base).await?;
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

    fn machine(&self) -> MachineFacts {
        self.0.machine.facts(&self.0.settings)
    }

    async fn checkout(&self, spec: &WorkspaceSpec, at: &Commit, purpose: Purpose) -> Result<Box<dyn Workspace>> {
        Ok(LocalWorkspace::start(&self.0, spec.of_kind(Kind::Checkout(purpose)), at).await?)
    }

    async fn worktree<'a>(
        &self,
        spec: &WorkspaceSpec,
        head: &Commit,
        log: &'a dyn TaskLog,
    ) -> Result<Box<dyn Workspace + 'a>> {
        Ok(self.worktree_of(spec.task).open(spec, head, log).await?)
    }
}
