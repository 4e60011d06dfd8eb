//! A workspace in a running sandbox on this machine.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::caches::{Caches, Transfer};
use super::context::SandboxContext;
use super::git::entry::WorktreeEntry;
use super::git::{SandboxGit, UserInputs, catch_git, copy_hooks, private};
use super::network::{Forwarder, Proxy, any_host};
use super::protocol::Program;
use super::sandbox::Sandbox;
use super::setup;
use super::stamp::Stamps;
use crate::error::{Cause, Result, SandboxError};
use crate::files::{self, FileTool};
use crate::git::Checkpoint;
use crate::sandbox::monitor::Underway;
use crate::sandbox::submodules::{self, SubmoduleSource};
use crate::sandbox::unfinished::logged;
use crate::sandbox::workspace::Kind;
use crate::sandbox::{
    CommandOutput, Launch, Purpose, RunningAgent, ShellCommand, TaskLog, Workspace, WorkspaceSpec, folders,
};
use crate::text;
use crate::workflow::step::check::PassedCheck;
use crate::workflow::{Activity, CheckFailure, Commit, Event, Work, Worktree};

/// Of a check that passed, since the log keeps it for good.
const OUTPUT_KEPT: usize = 8_000;
const COMMAND_SHOWN: usize = 2_000;

pub struct LocalWorkspace {
    // The order matters: the processes end before their folders go.
    git: SandboxGit,
    pub sandbox: Sandbox,
    pub context: Arc<SandboxContext>,
    pub spec: WorkspaceSpec,
    head: Commit,
}

#[async_trait]
impl Workspace for LocalWorkspace {
    async fn set_up(&self) -> Result<Option<CheckFailure>> {
        setup::in_workspace(self).await
    }

    async fn check(&self) -> Result<Result<Vec<PassedCheck>, CheckFailure>> {
        let mut passed = Vec::new();
        for command in &self.spec.recipe.checks {
            let output = match self.run_required(|command| Activity::Checking { command }, command).await? {
                Ok(output) => text::clip(&output, OUTPUT_KEPT).into(),
                Err(failure) => return Ok(Err(failure)),
            };
            passed.push(PassedCheck { command: command.clone(), output });
        }
        Ok(Ok(passed))
    }

    async fn run(&self, command: &ShellCommand) -> Result<CommandOutput> {
        self.run_as(|command| Activity::Running { command }, command).await
    }

    async fn serve(&self, command: &str) -> Result<CommandOutput> {
        if self.sandbox.forwarder.is_some() {
            self.git.connection.share_ports().await?;
        }
        let _running = self.begin(|command| Activity::Running { command }, command);
        self.git()?.connection.run_live(Program::server(&["bash", "-c", command]), self.spec.monitor.clone()).await
    }

    fn allow(&self, hosts: &BTreeSet<String>) {
        self.sandbox.proxy.allow(self.sandbox.view.settings.open_hosts(hosts));
    }

    async fn file_tool(&self, call: FileTool) -> Result<Result<files::Output, String>> {
        let (git, changed) = (self.git()?, call.changed_path().map(str::to_owned));
        let mut result = git.connection.file_tool(call).await?;
        if let (Ok(said), Some(path)) = (&mut result, changed)
            && git.claim(&path).await?
        {
            said.text += " Git ignores this file, so it is no part of your work unless you add it with `git add -f`.";
        }
        Ok(result)
    }

    async fn commit(&self, message: &str) -> Result<Result<Commit, Cause>> {
        let _committing = Underway::begin(&self.spec.monitor, Activity::Committing);
        self.git()?.commit(&self.head, message, self.spec.stall).await
    }

    async fn message_refusal(&self, message: &str) -> Result<Option<String>> {
        self.git()?.message_refusal(message, self.spec.stall).await
    }

    async fn set_head(&mut self, head: &Commit, log: &dyn TaskLog) -> Result<()> {
        self.move_head(head).await?;
        WorktreeEntry::of(&self.context.repo, self.spec.task).point_at(head).await?;
        self.checkpoint(&log.work(self.spec.task)?, log).await
    }

    fn start_agent(&self, command: &[String], launch: Launch) -> Result<RunningAgent> {
        let mut sandbox = self.second_sandbox()?;
        let program = Arc::make_mut(&mut sandbox.view).add_agent(command)?;
        let RunningAgent { process, stderr, tools, model, close } = sandbox.start_agent(&program, launch)?;
        let running = self.begin(|command| Activity::Running { command }, &command.join(" "));
        let close = Box::new(move || {
            drop(running);
            close()
        });
        Ok(RunningAgent { process, stderr, tools, model, close })
    }

    async fn close(self: Box<Self>) -> BTreeSet<String> {
        let Self { git, sandbox, context, spec, head } = *self;
        if git.connection.end().await
            && let Some(store) = own_caches(&context, &spec)
        {
            // Without them, the next sandbox only starts cold.
            let _ = Caches::new(&context, &head, &spec, &sandbox.writable).keep(&store, &git.inputs.copied);
        }
        tokio::task::spawn_blocking(move || sandbox.close()).await.unwrap_or_default()
    }
}

impl LocalWorkspace {
    /// A checkout gets the files of `head`. A worktree keeps those that it has.
    pub async fn start(context: &Arc<SandboxContext>, spec: WorkspaceSpec, head: &Commit) -> Result<Box<Self>> {
        let (view, SandboxContext { repo, layout, keys, .. }) = (context.view().await?, &**context);
        let hosts = if spec.kind == Kind::Base { any_host() } else { view.settings.open_hosts(&spec.hosts) };
        let mut sandbox = Sandbox::new(view, layout, BTreeSet::new())?;
        sandbox.proxy = Proxy::new(hosts, view, spec.monitor.clone()).into();
        if spec.kind == Kind::Checkout(Purpose::Trial) {
            (sandbox.forwarder, sandbox.scratch.goes_in_background) = (Some(Forwarder::new(context, &spec)), true);
        }
        if spec.kind != Kind::Worktree {
            // A checkout takes the caches that it will put back, and copies the others.
            let caches = Caches::new(context, head, &spec, &sandbox.writable);
            match own_caches(context, &spec) {
                Some(store) => caches.fill(&store, Transfer::Move).await?,
                None => caches.fill(&layout.task(spec.task).join("caches"), Transfer::Copy).await?,
            };
            if spec.kind != Kind::Base {
                caches.fill_from_base().await?;
            }
            private::create(repo, context.user_files(&spec)?, &sandbox.writable.git, head)?;
        }
        let (inputs, held) = (add_repository(&mut sandbox, context, &spec, head)?, keys.held().await);
        if spec.kind.is_attended() {
            for attachment in &spec.attachments {
                let file = context.attachments.file_for_sandbox(attachment, held, &sandbox.scratch.path)?;
                sandbox.attachments.insert(attachment.name.clone(), file);
            }
        }
        let connection = context.start(&mut sandbox).await?;
        let (git, context) = (SandboxGit { repo: repo.clone(), connection, inputs }, context.clone());
        if spec.kind != Kind::Worktree {
            git.check_out(head).await?;
            git.clean().await?;
        }
        Ok(Box::new(Self { git, sandbox, context, spec, head: head.clone() }))
    }

    /// A worker's worktree, which has no log to go by, and lasts only as long as its lease.
    pub async fn from_checkpoint(
        context: &Arc<SandboxContext>,
        spec: WorkspaceSpec,
        head: &Commit,
        files: &Commit,
    ) -> Result<Box<Self>> {
        let (layout, writable) = (&context.layout, context.layout.writable(spec.task));
        layout.discard(&[writable.work.clone(), layout.task(spec.task)]).await?;
        private::create(&context.repo, context.user_files(&spec)?, &writable.git, head)?;
        folders::save(&writable.work.join(".git"), "")?;
        let mut workspace = Self::start(context, spec, head).await?;
        workspace.load(head, files).await.map(|()| workspace)
    }

    pub fn head(&self) -> &Commit {
        &self.head
    }

    /// On the same worktree and the same proxy, with processes and services of its own.
    pub fn second_sandbox(&self) -> Result<Sandbox> {
        let mut sandbox = Sandbox::new(&self.sandbox.view, &self.context.layout, BTreeSet::new())?;
        (sandbox.proxy, sandbox.services) = (self.sandbox.proxy.clone(), self.spec.services.clone());
        sandbox.attachments.clone_from(&self.sandbox.attachments);
        add_repository(&mut sandbox, &self.context, &self.spec, &self.head).map(|_| sandbox)
    }

    /// Fails once a worktree has vanished, where every file would seem to have been deleted.
    pub fn git(&self) -> Result<&SandboxGit> {
        let (task, path) = (self.spec.task.to_string(), &self.sandbox.writable.work);
        if self.spec.kind == Kind::Worktree && !path.join(".git").exists() {
            return Err(SandboxError::WorktreeVanished { task, path: path.display().to_string() }.into());
        }
        Ok(&self.git)
    }

    /// A checkpoint is first held by a ref, then named in the log, and then stamped on the worktree. So whatever a crash
    /// cuts short, the log names a commit that exists, and a worktree that disagrees with it is built again.
    pub async fn checkpoint(&self, work: &Work, log: &dyn TaskLog) -> Result<()> {
        let (repo, worktree) = (&self.context.repo, logged(work)?);
        let stamps = Stamps::of(&self.context.layout, work.key.id);
        let (since, commit) = (stamps.now()?, self.capture().await?.commit);
        if !worktree.is_unsaved {
            self.log_changes_between_turns(worktree, &commit, log).await?;
        }
        repo.pin(&work.key, &commit).await?;
        log.record(Event::Checkpointed { commit: commit.clone() })?;
        stamps.mark_finished(work, &self.head, &commit, since)
    }

    /// They are not the developer's doing.
    async fn log_changes_between_turns(&self, worktree: &Worktree, now: &Commit, log: &dyn TaskLog) -> Result<()> {
        let (repo, last) = (&self.context.repo, worktree.files());
        if now == last || repo.checkpoint(last)?.is_none() {
            return Ok(());
        }
        if worktree.edit.is_none() && repo.has_dropped(&worktree.head, last, now)? {
            log.record(Event::SavedAside { kept: repo.keep_work(self.spec.task, "aside", last).await? })?;
            // One file less is an edit. With none left, the folder was more likely cleared.
            if repo.tree_of(now)? == repo.tree_of(&worktree.head)? {
                return log.record(Event::WorkMissing { aside: Some(last.clone()) });
            }
        }
        if repo.tree_of(now)? == repo.tree_of(last)? {
            return Ok(());
        }
        let (files, added) =
            (repo.changed_paths(worktree.unedited(), now)?, repo.added_paths(worktree.unedited(), now)?);
        log.record(Event::EditedByHand { files, added })
    }

    /// The files as they are, with no repair and no write to the worktree. `None` while `setup` is at work there.
    pub async fn current_files(&mut self) -> Result<Option<Commit>> {
        if !self.git.use_copy_of_setup_record(&self.sandbox.scratch.path)? {
            return Ok(None);
        }
        self.git()?.snapshot(&self.head).await.map(Some)
    }

    /// An agent may have broken its git directory, so a failure gets one more try after a repair.
    pub async fn capture(&self) -> Result<Checkpoint> {
        let (git, head) = (self.git()?, &self.head);
        let first = git.checkpoint(head).await;
        if catch_git(first.clone())?.is_ok() {
            return first;
        }
        self.sandbox.writable.restore_access();
        if catch_git(self.repair_git(head).await)?.is_ok() { git.checkpoint(head).await } else { first }
    }

    /// Makes this worktree that of the checkpoint which the log names. Ignored files stay.
    pub async fn restore(&mut self, work: &Work) -> Result<()> {
        let worktree = logged(work)?;
        let (head, files) = (&worktree.head, worktree.files());
        self.load(head, files).await?;
        let stamps = Stamps::of(&self.context.layout, work.key.id);
        stamps.mark_finished(work, head, files, stamps.now()?)
    }

    async fn load(&mut self, head: &Commit, files: &Commit) -> Result<()> {
        let git = self.git()?;
        let tips = self.context.repo.checkpoint(files)?.map(|checkpoint| checkpoint.tips).unwrap_or_default();
        let is_new = !self.sandbox.writable.git.join("index").exists();
        git.check_out(files).await?;
        if !is_new {
            git.clean().await?;
        } else if *files == self.spec.base {
            // Any other file must look newer than what was built before it.
            git.connection.backdate(files).await?;
        }
        if files != head || self.head != *head {
            git.set_history(head, &tips).await?;
        }
        self.head = head.clone();
        Ok(())
    }

    /// It ends every process first.
    pub async fn move_head(&mut self, head: &Commit) -> Result<()> {
        self.end_processes().await?;
        self.git()?.set_head(head).await?;
        self.head = head.clone();
        Ok(())
    }

    pub async fn end_processes(&self) -> Result<()> {
        self.git()?.connection.reset_services().await
    }

    /// Mends the private git directory from a new one. `files` fill its index if that is lost.
    pub async fn repair_git(&self, files: &Commit) -> Result<()> {
        let new = self.sandbox.inputs().join("git");
        folders::remove(&new)?;
        private::create(&self.context.repo, self.context.user_files(&self.spec)?, &new, &self.head)?;
        self.git()?.repair(files).await
    }

    pub fn caches(&self) -> Caches<'_> {
        Caches::new(&self.context, &self.head, &self.spec, &self.sandbox.writable)
    }

    /// For a worktree in which `setup` is not to run.
    pub async fn add_base_caches(&self) -> Result<()> {
        self.git()?.as_setup(self.caches().fill_from_base()).await.map(drop)
    }

    /// The monitor is told of the command and of its output.
    pub async fn run_as(&self, activity: fn(String) -> Activity, command: &ShellCommand) -> Result<CommandOutput> {
        let (_running, folder) = (self.begin(activity, &command.script), command.folder.clone());
        let program = Program::new(&["bash", "-c", &command.script], self.spec.stall);
        let program = Program { folder, timeout: command.timeout, ..program };
        self.git()?.connection.run_live(program, self.spec.monitor.clone()).await
    }

    fn begin(&self, activity: fn(String) -> Activity, script: &str) -> Underway {
        let shown = text::clip(&self.git.connection.keys.mask(script), COMMAND_SHOWN).into_owned();
        Underway::begin(&self.spec.monitor, activity(shown))
    }

    /// The output of a check or a `setup` command.
    pub async fn run_required(
        &self,
        activity: fn(String) -> Activity,
        command: &str,
    ) -> Result<Result<String, CheckFailure>> {
        let mut result = self.run_as(activity, &command.into()).await?;
        if result.has_passed() {
            return Ok(Ok(result.output));
        }
        if !self.spec.services.is_empty() {
            result.output += &self.git.connection.service_trouble().await?;
        }
        let empty = self.git.inputs.submodules.iter().filter(|one| one.source == SubmoduleSource::Absent);
        result.output.extend(empty.map(|one| &one.path).map(|path| {
            format!("\n[The submodule {path} is empty, as in the user's checkout. `git submodule update --init` there fills it.]")
        }));
        Ok(Err(CheckFailure { command: command.into(), output: result.output }))
    }
}

/// Where a workspace's downloads and builds go when it closes.
fn own_caches(context: &SandboxContext, spec: &WorkspaceSpec) -> Option<PathBuf> {
    let task = context.layout.task(spec.task);
    match spec.kind {
        Kind::Base => Some(context.layout.base.join("caches")),
        Kind::Checkout(Purpose::Checks) if task.exists() => Some(task.join("caches")),
        _ => None,
    }
}

/// Gives a sandbox what it needs of the user's repository: objects, copied files, git settings and hooks.
fn add_repository(
    sandbox: &mut Sandbox,
    context: &SandboxContext,
    spec: &WorkspaceSpec,
    head: &Commit,
) -> Result<UserInputs> {
    let repo = &context.repo;
    let (user, submodules) = (context.user_files(spec)?, submodules::of_either(repo, head, &spec.base)?);
    let git_dirs = submodules.iter().filter_map(|submodule| submodule.source.git_dir()).chain([repo.common_dir()]);
    sandbox.mounts = git_dirs.flat_map(private::object_stores).collect();
    sandbox.files = user.copied.iter().map(|(path, content)| (path.0.clone(), content.0.clone())).collect();
    let mut copied = user.copied_paths();
    if spec.kind == Kind::Worktree {
        sandbox.writable = context.layout.writable(spec.task);
        // A worktree still holds a file after the user has taken it off the list.
        let record = context.layout.task(spec.task).join("copied.json");
        let before: BTreeSet<String> = folders::load_json(&record).unwrap_or_default();
        copied.extend(before.iter().cloned());
        if copied != before {
            folders::save_json(&record, &copied)?;
        }
    }
    let leftovers = spec.recipe.leftovers.iter().map(|pattern| format!("{pattern}\n"));
    let ignored: String = leftovers.chain(copied.iter().map(|path| private::exact_pattern(path))).collect();
    private::write_settings(user, &sandbox.inputs(), &ignored)?;
    let hook_folders = copy_hooks(&user.hooks, &sandbox.inputs())?;
    let folder =
        if spec.kind == Kind::Worktree { context.layout.task(spec.task) } else { sandbox.scratch.path.clone() };
    let (has_lfs_filter, setup_record) = (user.has_lfs_filter(), folder.join("setup-output.json"));
    Ok(UserInputs { hook_folders, copied, submodules, has_lfs_filter, setup_record })
}
