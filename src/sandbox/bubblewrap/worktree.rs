//! A task's worktree is a cache of its checkpoint. It is cleared or rewritten only once it has been saved.

use std::fs;
use std::sync::Arc;

use super::context::SandboxContext;
use super::git::entry::WorktreeEntry;
use super::git::{catch_git, private};
use super::stamp::{Stamps, WorktreeState};
use super::workspace::LocalWorkspace;
use crate::error::{IoContext, Result, TaskError};
use crate::git::{Checkpoint, Repo};
use crate::sandbox::folders::{self, Writable};
use crate::sandbox::unfinished::{self, logged};
use crate::sandbox::{Saved, TaskLog, Workspace, WorkspaceSpec};
use crate::workflow::{Commit, Event, TaskId, Work};

pub struct TaskWorktree<'a> {
    context: &'a Arc<SandboxContext>,
    repo: &'a Repo,
    task: TaskId,
    writable: Writable,
    stamps: Stamps,
    entry: WorktreeEntry<'a>,
}

impl<'a> TaskWorktree<'a> {
    pub fn new(context: &'a Arc<SandboxContext>, task: TaskId) -> Self {
        let SandboxContext { repo, layout, .. } = &**context;
        let (writable, stamps) = (layout.writable(task), Stamps::of(layout, task));
        Self { context, repo, task, writable, stamps, entry: WorktreeEntry::of(repo, task) }
    }

    pub async fn open(&self, spec: &WorkspaceSpec, head: &Commit, log: &dyn TaskLog) -> Result<Box<LocalWorkspace>> {
        spec.require_worktree()?;
        // A crash may have ended the last turn, and a change by hand must not pass for this one's.
        // If the head has moved, the checkpoint before the rewrite sees to both.
        let has_moved = log.work(self.task)?.worktree.is_some_and(|worktree| worktree.head != *head);
        if !has_moved {
            self.checkpoint(log).await?;
        }
        let work = &log.work(self.task)?;
        if self.stamps.state(work) != WorktreeState::Recognised {
            let saved = self.save(log).await?;
            return self.build(spec, &self.move_work(head, log).await?, saved).await;
        }
        let mut workspace = self.reopen(spec, work).await?;
        // No lock of a killed git may stand in the developer's way.
        workspace.git()?.connection.unlock_git().await?;
        if has_moved {
            workspace.checkpoint(work, log).await?;
            let moved = self.move_work(head, log).await?;
            self.stamps.mark_unfinished(work, &logged(work)?.head)?;
            self.entry.point_at(head).await?;
            workspace.restore(&moved).await?;
        }
        Ok(workspace)
    }

    /// A developer may be at work beside it.
    pub async fn for_shell(&self, spec: &WorkspaceSpec, work: &Work) -> Result<Box<LocalWorkspace>> {
        match self.stamps.state(work) {
            WorktreeState::Recognised => self.reopen(spec, work).await,
            state
                if !logged(work)?.is_unsaved
                    && (state == WorktreeState::Absent || self.is_only_behind(work).await?) =>
            {
                let workspace = self.build(spec, work, Saved(())).await?;
                workspace.add_base_caches().await.map(|()| workspace)
            }
            // Anything more has to be logged, which only the supervisor can do.
            _ => Err(TaskError::WorktreeChanged { task: self.task.to_string() }.into()),
        }
    }

    /// Whether it holds just an earlier checkpoint, as when the developer has gone on working on a worker.
    async fn is_only_behind(&self, work: &Work) -> Result<bool> {
        Ok(self.stamps.checkpoint_of(work).is_some_and(|checkpoint| work.commits.contains(&checkpoint))
            && self.stamps.is_untouched()
            && self.entry.users_commits().await?.is_empty())
    }

    /// Where the folder can't be read as it is, the checkpoint has all that the task would go on from.
    pub async fn current_files(&self, work: &Work) -> Result<Option<Commit>> {
        let Some(worktree) = &work.worktree else { return Ok(None) };
        let saved = self.repo.resolve(worktree.files().as_str())?;
        if saved.is_none() || self.stamps.state(work) != WorktreeState::Recognised || self.stamps.is_untouched() {
            return Ok(saved);
        }
        let mut workspace =
            LocalWorkspace::start(self.context, self.spec_for_git(&worktree.head), &worktree.head).await?;
        let files = workspace.current_files().await;
        workspace.close().await;
        Ok(files?.or(saved))
    }

    pub async fn checkpoint(&self, log: &dyn TaskLog) -> Result<bool> {
        let work = &log.work(self.task)?;
        if self.stamps.state(work) != WorktreeState::Recognised {
            return Ok(false);
        }
        let taken = self.save_in_git(work, WorktreeState::Recognised, log).await.map(|_| true);
        taken.or_else(|error| log.record(Event::Warned { error }).map(|()| false))
    }

    pub async fn save(&self, log: &dyn TaskLog) -> Result<Saved> {
        let (repo, work) = (self.repo, &log.work(self.task)?);
        for commit in self.entry.users_commits().await? {
            if !repo.is_covered(&Checkpoint { commit: commit.clone(), tips: Vec::new() }, &work.commits)? {
                log.record(Event::SavedAside { kept: repo.keep_work(self.task, "by-hand", &commit).await? })?;
            }
        }
        let state = self.stamps.state(work);
        let aside = catch_git(self.save_in_git(work, state, log).await)?;
        if aside.is_err() {
            self.move_aside(log)?;
        }
        if let Some(worktree) = work.worktree.as_ref().filter(|_| state != WorktreeState::Recognised) {
            let is_pruned = *worktree.files() != worktree.head && repo.checkpoint(worktree.files())?.is_none();
            if worktree.is_unsaved || is_pruned {
                log.record(Event::WorkMissing { aside: aside.unwrap_or_default() })?;
            }
        }
        Ok(Saved(()))
    }

    /// Saves and removes it, for a task that is worked on elsewhere.
    pub async fn put_away(&self, log: &dyn TaskLog) -> Result<()> {
        self.clear(self.save(log).await?).await
    }

    /// The same, if the task's checkpoint has moved on without it.
    pub async fn put_away_if_behind(&self, log: &dyn TaskLog) -> Result<()> {
        if self.stamps.state(&log.work(self.task)?) == WorktreeState::Unknown {
            self.put_away(log).await
        } else {
            Ok(())
        }
    }

    /// Removes the worktree, its entry in git and the task's other folders.
    pub async fn clear(&self, _: Saved) -> Result<()> {
        let folders = [self.writable.work.clone(), self.context.layout.task(self.task)];
        self.entry.remove()?;
        if folders.iter().any(|folder| folder.exists()) { self.context.layout.discard(&folders).await } else { Ok(()) }
    }

    /// Makes the worktree anew from the checkpoint that the log names.
    async fn build(&self, spec: &WorkspaceSpec, work: &Work, saved: Saved) -> Result<Box<LocalWorkspace>> {
        self.context.view().await?;
        let worktree = logged(work)?;
        self.clear(saved).await?;
        self.stamps.mark_unfinished(work, &worktree.head)?;
        folders::save_json(&self.stamps.recipe, &spec.recipe)?;
        private::create(self.repo, self.context.user_files(spec)?, &self.writable.git, &worktree.head)?;
        self.entry.add(&self.writable.work, &worktree.head).await?;
        match LocalWorkspace::start(self.context, spec.clone(), &worktree.head).await {
            Ok(mut workspace) => workspace.restore(work).await.map(|()| workspace),
            // It has no files yet, and must not pass for one whose files were deleted.
            Err(error) => self.clear(Saved(())).await.and(Err(error)),
        }
    }

    async fn move_work(&self, head: &Commit, log: &dyn TaskLog) -> Result<Work> {
        unfinished::move_onto(self.repo, self.task, head, self.writable.work.clone(), log).await
    }

    /// Saves a recognised worktree as a checkpoint. What any other holds that the log does not know of is kept under a
    /// ref that outlasts the task, and returned.
    async fn save_in_git(&self, work: &Work, state: WorktreeState, log: &dyn TaskLog) -> Result<Option<Commit>> {
        let repo = self.repo;
        if state == WorktreeState::Absent {
            return Ok(None);
        } else if state == WorktreeState::Recognised {
            let worktree = logged(work)?;
            let last = repo.checkpoint(worktree.files())?;
            if last.is_some() && !worktree.is_unsaved && self.stamps.is_untouched() {
                return Ok(None);
            }
            let workspace = self.start_to_save(&self.first_present([&worktree.head])?, last).await?;
            let taken = workspace.checkpoint(work, log).await;
            workspace.close().await;
            return taken.map(|()| None);
        }
        let stamped = self.stamps.head();
        let heads = [stamped.as_ref(), work.worktree.as_ref().map(|worktree| &worktree.head), work.starts.last()];
        let head = self.first_present(heads.into_iter().flatten())?;
        let workspace = self.start_to_save(&head, None).await?;
        let captured = workspace.capture().await;
        workspace.close().await;
        let mut taken = captured?;
        // The files that a partial worktree lacks were not deleted by anyone.
        let whole = self.first_present(work.worktree.iter().map(|worktree| worktree.files()).chain([&head]))?;
        if state == WorktreeState::Partial && repo.is_part_of(&taken.commit, &whole)? {
            taken = repo.make_checkpoint(&head, &repo.tree_of(&whole)?, taken.tips)?;
        }
        if repo.is_covered(&taken, &work.commits)? {
            return Ok(None);
        }
        log.record(Event::SavedAside { kept: repo.keep_work(self.task, "aside", &taken.commit).await? })?;
        Ok(Some(taken.commit))
    }

    /// What git can't read stays on disk, in a folder that nothing clears.
    fn move_aside(&self, log: &dyn TaskLog) -> Result<()> {
        let folder = self.context.layout.root.join(format!("aside/{}-{:08x}", self.task, rand::random::<u32>()));
        let (from, to) = (&self.writable, Writable::under(&folder));
        folders::make(&folder)?;
        log.record(Event::SavedAside { kept: folder.display().to_string() })?;
        for (from, to) in [(&from.work, &to.work), (&from.git, &to.git)] {
            fs::rename(from, to).on("move", from)?;
        }
        folders::remove(&to.work.join(".git"))
    }

    /// A recognised worktree, with its files as they are.
    async fn reopen(&self, spec: &WorkspaceSpec, work: &Work) -> Result<Box<LocalWorkspace>> {
        let worktree = logged(work)?;
        self.start(spec.clone(), &worktree.head, self.repo.checkpoint(worktree.files())?).await
    }

    async fn start_to_save(&self, head: &Commit, last: Option<Checkpoint>) -> Result<Box<LocalWorkspace>> {
        self.start(self.spec_for_git(head), head, last).await
    }

    fn spec_for_git(&self, head: &Commit) -> WorkspaceSpec {
        WorkspaceSpec::for_git(self.task, head.clone(), folders::load_json(&self.stamps.recipe).unwrap_or_default())
    }

    /// Undoes what would keep a sandbox or git from starting there. A lost git directory gets `last`'s tips back.
    async fn start(&self, spec: WorkspaceSpec, head: &Commit, last: Option<Checkpoint>) -> Result<Box<LocalWorkspace>> {
        self.context.view().await?;
        let Writable { work, git, .. } = &self.writable;
        self.writable.restore_access();
        self.entry.add(work, head).await?;
        let workspace = LocalWorkspace::start(self.context, spec, head).await?;
        if !private::is_whole(self.repo, git)? {
            let has_lost_refs = git.join("refs").symlink_metadata().is_err();
            workspace.repair_git(last.as_ref().map_or(head, |last| &last.commit)).await?;
            if let Some(last) = last.filter(|_| has_lost_refs) {
                workspace.git()?.set_history(head, &last.tips).await?;
            }
        }
        Ok(workspace)
    }

    /// The first commit that git has not pruned, or else one with no files.
    fn first_present<'c>(&self, commits: impl IntoIterator<Item = &'c Commit>) -> Result<Commit> {
        for commit in commits {
            if self.repo.resolve(commit.as_str())?.is_some() {
                return Ok(commit.clone());
            }
        }
        self.repo.empty_root()
    }
}
