//! A workspace is a commit's files in a sandbox: a task's worktree, or a checkout that is thrown away.
//!
//! No method takes or returns a path of the host. Each commit that goes in or comes out is in the user's repository.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::agent::{Launch, RunningAgent};
use super::command::{CommandOutput, LONGEST_RUN, ShellCommand};
use super::hooks::HookTrial;
use super::monitor::{self, Monitor};
use super::recipe::Recipe;
use super::user_files::UserFiles;
use crate::error::{Cause, Error, Result};
use crate::files::{self, FileTool};
use crate::policy::{Permit, Sandbox, act};
use crate::workflow::step::check::PassedCheck;
use crate::workflow::{Attachment, CheckFailure, Commit, Event, TaskId, Work};

/// How many workers one call may be lost with. A call that ends the worker itself must not end them all.
pub const MOST_LOSSES: usize = 3;

/// Opens the workspaces of one repository, on this machine or on a worker.
#[async_trait]
pub trait Sandboxes: Send + Sync {
    /// Runs `setup` on the base with the network open, unless it has passed there before.
    async fn set_up_base(&self, spec: &WorkspaceSpec) -> Result<BaseSetup>;

    /// How the same `setup` went the last time, on this commit of the base or an earlier one, if it passed.
    async fn last_base_setup(&self, spec: &WorkspaceSpec) -> Result<Option<BaseSetup>>;

    /// Runs the commit hooks in a checkout of the base that is set up as a worktree is.
    async fn try_hooks(&self, spec: &WorkspaceSpec) -> Result<HookTrial>;

    fn machine(&self) -> MachineFacts;

    /// A clean checkout that goes when it is closed.
    async fn checkout(&self, spec: &WorkspaceSpec, at: &Commit, purpose: Purpose) -> Result<Box<dyn Workspace>>;

    /// The task's worktree at `head`. If the head has moved, the unfinished work moves along with it.
    async fn worktree<'a>(
        &self,
        spec: &WorkspaceSpec,
        head: &Commit,
        log: &'a dyn TaskLog,
    ) -> Result<Box<dyn Workspace + 'a>>;
}

/// Dropping it ends every process in its sandbox. An inner error is for the model to read.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// Starts the services and runs the recipe's `setup`. Files can be read meanwhile.
    async fn set_up(&self) -> Result<Option<CheckFailure>>;

    /// Runs the recipe's checks, up to the first that fails or stalls.
    async fn check(&self) -> Result<Result<Vec<PassedCheck>, CheckFailure>>;

    /// Runs a command in bash. What it leaves in the background lives until the workspace closes.
    async fn run(&self, command: &ShellCommand) -> Result<CommandOutput>;

    /// Runs a command with no limit on its time. In a checkout for a trial, each port is forwarded from now on.
    async fn serve(&self, command: &str) -> Result<CommandOutput>;

    /// Opens more hosts, unless the settings say `offline`.
    fn allow(&self, hosts: &BTreeSet<String>);

    async fn file_tool(&self, call: FileTool) -> Result<Result<files::Output, String>>;

    /// Commits every unignored file, with the repository's hooks. None of the user's refs moves.
    async fn commit(&self, message: &str) -> Result<Result<Commit, Cause>>;

    /// What the `commit-msg` hook printed, if it refuses the message.
    async fn message_refusal(&self, message: &str) -> Result<Option<String>>;

    /// Moves a worktree's `HEAD` to a commit of the tree that was just committed, and takes a checkpoint that holds it.
    /// It ends every process first, so that whatever changes later is the user's doing.
    async fn set_head(&mut self, head: &Commit, log: &dyn TaskLog) -> Result<()>;

    /// Starts an agent that edits files by itself. It has a worktree's files, home and hosts, but never a login.
    fn start_agent(&self, command: &[String], launch: Launch) -> Result<RunningAgent>;

    /// Ends every process. Returns the hosts that a command was refused, and that the user could allow.
    async fn close(self: Box<Self>) -> BTreeSet<String>;
}

/// What a developer is told of the machine that its commands run on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MachineFacts {
    /// Such as `Debian GNU/Linux 12 (bookworm), x86_64`.
    pub system: String,
    /// The program's name.
    pub browser: Option<String>,
    pub host_ports: Vec<NonZeroU16>,
    /// Those that the machine's own settings open.
    pub hosts: BTreeSet<String>,
    pub is_offline: bool,
}

/// The log that names a task's checkpoints.
pub trait TaskLog: Sync {
    /// As the log has it now, with what this job has added.
    fn work(&self, task: TaskId) -> Result<Work>;

    fn record(&self, event: Event) -> Result<()>;
}

/// What a job's workspaces are made from. Only a permit makes one, and names its task.
#[derive(Clone, Debug)]
pub struct WorkspaceSpec {
    pub(super) task: TaskId,
    pub(super) kind: Kind,
    /// A commit of the base branch, and so trusted.
    pub base: Commit,
    pub recipe: Recipe,
    /// Commands that keep running from `setup` on.
    pub services: Vec<String>,
    /// Those that `setup` has reached before, or that the user has allowed. The settings add more.
    pub hosts: BTreeSet<String>,
    pub stall: Duration,
    /// The checks don't get them, so that no test comes to depend on one.
    pub attachments: Vec<Attachment>,
    pub monitor: Arc<dyn Monitor>,
    /// Ports where the user's own programs expect a server, so that none of a sandbox's is forwarded there.
    pub reserved_ports: BTreeSet<u16>,
    /// They are read once for all of a job's workspaces.
    pub(super) user_files: Arc<OnceLock<UserFiles>>,
}

impl WorkspaceSpec {
    pub fn new(permit: Permit<act::RunCommands>, base: Commit, recipe: Recipe, stall: Duration) -> Self {
        let Sandbox { task, is_throwaway } = *permit.target();
        let kind = if is_throwaway { Kind::Checkout(Purpose::Review) } else { Kind::Worktree };
        Self { kind, stall, ..Self::for_git(task, base, recipe) }
    }

    pub fn task(&self) -> TaskId {
        self.task
    }

    /// For saving a worktree, where only git is to run.
    pub(super) fn for_git(task: TaskId, base: Commit, recipe: Recipe) -> Self {
        let (kind, stall, monitor) = (Kind::Worktree, LONGEST_RUN, monitor::none());
        let (services, hosts, attachments, reserved_ports, user_files) = <_>::default();
        Self { task, kind, base, recipe, services, hosts, stall, attachments, monitor, reserved_ports, user_files }
    }

    pub(super) fn of_kind(&self, kind: Kind) -> Self {
        Self { kind, ..self.clone() }
    }

    pub(super) fn require_worktree(&self) -> Result<()> {
        if self.kind == Kind::Worktree { Ok(()) } else { Err(Error::bug("A permit for a checkout opens no worktree.")) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Worktree,
    Checkout(Purpose),
    /// A checkout of the base, for `setup` to run in.
    Base,
    /// A checkout of the base, for the hooks to be tried in.
    Hooks,
}

impl Kind {
    /// Whether a model or the user looks around in it, so that it may have more than a fresh clone would.
    pub fn is_attended(self) -> bool {
        matches!(self, Self::Worktree | Self::Checkout(Purpose::Review | Purpose::Trial))
    }
}

/// Only the checks hand their caches on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Checks,
    Review,
    /// For the user to try the change.
    Trial,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaseSetup {
    pub failure: Option<CheckFailure>,
    pub reached: BTreeSet<String>,
}

/// Shows that the place of a task's worktree holds no work that is not also somewhere else. Only saving makes one.
pub struct Saved(pub(super) ());
