//! A task's worktree is a cache of its checkpoint. It is cleared or rewritten only once it has been saved.
//!
//! A checkpoint is first held by a ref, then named in the log, and then stamped on the worktree. So whatever a crash
//! cuts short, the log names a commit that exists, and a worktree that disagrees with it is built again.

use std::collections::BTreeSet;
use std::fs;

use super::caches::{Caches, Transfer};
use super::folders::{self, Writable};
use super::git::entry::Entry;
use super::git::{failed, private};
use super::stamp::{Found, Stamps};
use super::workspace::Kind;
use super::{Sandboxes, Site, Workspace, locked, protocol};
use crate::error::{Error, IoContext, Result};
use crate::git::{Checkpoint, Repo};
use crate::policy::{Permit, act};
use crate::workflow::{Commit, Event, TaskId, Work, Worktree};

/// Appends to the task's log.
pub type Log<'a> = &'a (dyn Fn(Event) -> Result<()> + Sync);

/// Shows that the place of a task's worktree holds no work that is not also somewhere else. Only saving makes one.
#[must_use]
pub struct Saved {
    task: TaskId,
    aside: Option<Commit>,
}

impl Saved {
    /// The work of a worktree that was not recognised.
    pub fn aside(&self) -> Option<&Commit> {
        self.aside.as_ref()
    }
}

impl Sandboxes {
    /// Whether the task's worktree is there, and continues the checkpoint that the log names.
    pub fn recognises(&self, work: &Work) -> bool {
        self.stamps(work.key.id).find(work) == Found::Recognised
    }

    /// Saving has nothing to do where there is no worktree.
    pub fn vacancy(&self, work: &Work) -> Option<Saved> {
        (self.stamps(work.key.id).find(work) == Found::Nothing).then_some(Saved { task: work.key.id, aside: None })
    }

    /// A recognised worktree, with its files as they are.
    pub async fn reopen(&self, _: &Permit<act::RunCommands>, site: &Site<'_>, work: &Work) -> Result<Workspace> {
        let worktree = logged(work)?;
        self.enter(site, &worktree.head, self.0.repo.checkpoint(worktree.files())?).await
    }

    /// Makes the worktree anew from the checkpoint that the log names.
    pub async fn build(
        &self,
        _: &Permit<act::RunCommands>,
        site: &Site<'_>,
        work: &Work,
        saved: Saved,
    ) -> Result<Workspace> {
        self.self_test().await?;
        let (shared, worktree) = (&*self.0, logged(work)?);
        let (writable, stamps) = (shared.layout.writable(work.key.id), self.stamps(work.key.id));
        self.clear(saved).await?;
        stamps.mark_unfinished(work, &worktree.head)?;
        folders::record(&stamps.recipe(), site.recipe)?;
        {
            let _unchanged = shared.base.read().await;
            let caches = Caches::new(shared, worktree.files(), &site.recipe.setup, &writable);
            caches.fill(&shared.layout.base_caches(), Transfer::Copy).await?;
        }
        private::create(&shared.repo, &writable.git, &worktree.head)?;
        Entry { repo: &shared.repo, task: work.key.id }.add(&writable.work, &worktree.head).await?;
        let workspace = self.workspace(Kind::Worktree, site, &worktree.head)?;
        workspace.restore(work).await?;
        Ok(workspace)
    }

    /// Takes a checkpoint of the worktree, if it is recognised.
    pub async fn checkpoint(&self, work: &Work, log: Log<'_>) -> Result<()> {
        if self.recognises(work) { self.try_checkpoint(work, log).await?.map_err(failed) } else { Ok(()) }
    }

    /// Saves whatever is there: a recognised worktree as a checkpoint, and any other aside.
    pub async fn save(&self, work: &Work, log: Log<'_>) -> Result<Saved> {
        let repo = &self.0.repo;
        for commit in (Entry { repo, task: work.key.id }).users_commits().await? {
            log(Event::SavedAside { kept: repo.keep_work(work.key.id, "by-hand", &commit).await? })?;
        }
        let aside = match self.stamps(work.key.id).find(work) {
            Found::Nothing => Ok(None),
            Found::Recognised => self.try_checkpoint(work, log).await?.map(|()| None),
            found => self.save_aside(work, found, log).await?,
        };
        if aside.is_err() {
            self.move_aside(work.key.id, log)?;
        }
        Ok(Saved { task: work.key.id, aside: aside.unwrap_or_default() })
    }

    /// Removes the worktree, its entry in git and the task's other folders.
    pub async fn remove(&self, _: &Permit<act::Delete>, saved: Saved) -> Result<()> {
        self.clear(saved).await
    }

    async fn clear(&self, Saved { task, .. }: Saved) -> Result<()> {
        let folders = [self.worktree_path(task), self.0.layout.task(task)];
        Entry { repo: &self.0.repo, task }.remove()?;
        if folders.iter().any(|folder| folder.exists()) { self.0.layout.discard(&folders).await } else { Ok(()) }
    }

    /// The inner error, here and below, is why git can't make a commit of the worktree.
    async fn try_checkpoint(&self, work: &Work, log: Log<'_>) -> Result<Result<(), String>> {
        let (repo, worktree) = (&self.0.repo, logged(work)?);
        let last = repo.checkpoint(worktree.files())?;
        if last.is_some() && !worktree.is_unsaved && self.stamps(work.key.id).is_untouched() {
            return Ok(Ok(()));
        }
        let head = first_present(repo, [worktree.head.clone()])?;
        let workspace = self.enter_to_save(work.key.id, &head, last).await?;
        let taken = workspace.try_checkpoint(work, log).await;
        workspace.close().await;
        taken
    }

    /// Keeps what the log does not know of under a ref that outlasts the task.
    async fn save_aside(&self, work: &Work, found: Found, log: Log<'_>) -> Result<Result<Option<Commit>, String>> {
        let repo = &self.0.repo;
        let start = work.starts.last().cloned();
        let heads =
            [self.stamps(work.key.id).head(), work.worktree.as_ref().map(|worktree| worktree.head.clone()), start];
        let head = first_present(repo, heads.into_iter().flatten())?;
        let workspace = self.enter_to_save(work.key.id, &head, None).await?;
        let captured = workspace.capture().await;
        workspace.close().await;
        let mut taken = match captured? {
            Ok(taken) => taken,
            Err(output) => return Ok(Err(output)),
        };
        // The files that a partial worktree lacks were not deleted by anyone.
        let whole =
            first_present(repo, work.worktree.iter().map(|worktree| worktree.files().clone()).chain([head.clone()]))?;
        if found == Found::Partial && repo.is_part_of(&taken.commit, &whole)? {
            taken = repo.make_checkpoint(&head, &repo.tree_of(&whole)?, taken.tips)?;
        }
        if repo.is_covered(&taken, &work.commits)? {
            return Ok(Ok(None));
        }
        log(Event::SavedAside { kept: repo.keep_work(work.key.id, "aside", &taken.commit).await? })?;
        Ok(Ok(Some(taken.commit)))
    }

    /// What git can't read stays on disk, in a folder that nothing clears.
    fn move_aside(&self, task: TaskId, log: Log<'_>) -> Result<()> {
        let (from, folder) = (self.0.layout.writable(task), self.0.layout.aside(task));
        let to = Writable::under(&folder);
        folders::make(&folder)?;
        log(Event::SavedAside { kept: folder.display().to_string() })?;
        for (from, to) in [(&from.work, &to.work), (&from.git, &to.git)] {
            fs::rename(from, to).on("move", from)?;
        }
        folders::remove(&to.work.join(".git"))
    }

    /// With no hosts, since only git is to run.
    async fn enter_to_save(&self, task: TaskId, head: &Commit, last: Option<Checkpoint>) -> Result<Workspace> {
        let (recipe, hosts) = (folders::recall(&self.stamps(task).recipe()).unwrap_or_default(), BTreeSet::new());
        let site = Site { task, base: head, recipe: &recipe, hosts: &hosts, stall: protocol::LONGEST_RUN };
        self.enter(&site, head, last).await
    }

    /// Undoes what would keep a sandbox or git from starting there. A lost git directory gets `last`'s tips back.
    async fn enter(&self, site: &Site<'_>, head: &Commit, last: Option<Checkpoint>) -> Result<Workspace> {
        self.self_test().await?;
        let (repo, Writable { work, home, git }) = (&self.0.repo, self.0.layout.writable(site.task));
        [&work, &home, &git].into_iter().for_each(|folder| folders::reopen(folder));
        Entry { repo, task: site.task }.add(&work, head).await?;
        let workspace = self.workspace(Kind::Worktree, site, head)?;
        if !private::is_whole(repo, &git)? {
            let has_lost_refs = git.join("refs").symlink_metadata().is_err();
            workspace.repair_git(last.as_ref().map_or(head, |last| &last.commit)).await?.map_err(failed)?;
            if let Some(last) = last.filter(|_| has_lost_refs) {
                workspace.git().await?.set_history(head, &last.tips).await?;
            }
        }
        Ok(workspace)
    }

    fn stamps(&self, task: TaskId) -> Stamps {
        Stamps::of(&self.0.layout, task)
    }
}

impl Workspace {
    /// Takes a checkpoint of this worktree.
    pub async fn checkpoint(&self, work: &Work, log: Log<'_>) -> Result<Saved> {
        self.try_checkpoint(work, log).await?.map_err(failed)?;
        Ok(Saved { task: work.key.id, aside: None })
    }

    /// For the start of a turn, so that no lock of a killed git stands in the developer's way.
    pub async fn unlock_git(&self) -> Result<()> {
        self.git().await?.unlock().await
    }

    /// Makes this worktree that of the checkpoint which the log now names. Ignored files stay.
    pub async fn rewrite(&self, work: &Work, _: Saved) -> Result<()> {
        let head = &logged(work)?.head;
        self.stamps().mark_unfinished(work, &self.head())?;
        Entry { repo: &self.shared.repo, task: self.task }.point_at(head).await?;
        self.restore(work).await
    }

    /// Moves `HEAD` to a commit of the tree that [`Workspace::commit`] has just returned. No file changes.
    /// It stands for the commits that led to it, so those are forgotten.
    pub async fn adopt(&self, head: &Commit) -> Result<()> {
        self.git().await?.adopt(head).await?;
        *locked(&self.head) = head.clone();
        Entry { repo: &self.shared.repo, task: self.task }.point_at(head).await
    }

    async fn try_checkpoint(&self, work: &Work, log: Log<'_>) -> Result<Result<(), String>> {
        let since = self.stamps().now()?;
        let commit = match self.capture().await? {
            Ok(checkpoint) => checkpoint.commit,
            Err(output) => return Ok(Err(output)),
        };
        let (repo, worktree) = (&self.shared.repo, logged(work)?);
        // Between turns, it was not the developer that removed its work.
        if !worktree.is_unsaved && repo.has_dropped(&worktree.head, worktree.files(), &commit)? {
            log(Event::SavedAside { kept: repo.keep_work(work.key.id, "aside", worktree.files()).await? })?;
            log(Event::WorkMissing { aside: Some(worktree.files().clone()) })?;
        }
        repo.pin(&work.key, &commit).await?;
        log(Event::Checkpointed { commit: commit.clone() })?;
        self.stamps().mark_finished(work, &self.head(), &commit, since).map(Ok)
    }

    /// A worker may have broken its git directory, so a failure gets one more try after a repair.
    async fn capture(&self) -> Result<Result<Checkpoint, String>> {
        let (git, head) = (self.git().await?, self.head());
        match git.checkpoint(&head).await? {
            Err(_) if self.repair_git(&head).await?.is_ok() => git.checkpoint(&head).await,
            taken => Ok(taken),
        }
    }

    async fn restore(&self, work: &Work) -> Result<()> {
        let worktree = logged(work)?;
        let (git, head, files) = (self.git().await?, &worktree.head, worktree.files());
        let tips = self.shared.repo.checkpoint(files)?.map(|checkpoint| checkpoint.tips).unwrap_or_default();
        git.check_out(files).await?;
        if files != head || self.head() != *head {
            git.set_history(head, &tips).await?;
        }
        *locked(&self.head) = head.clone();
        self.stamps().mark_finished(work, head, files, self.stamps().now()?)
    }

    fn stamps(&self) -> Stamps {
        Stamps::of(&self.shared.layout, self.task)
    }
}

fn logged(work: &Work) -> Result<&Worktree> {
    work.worktree.as_ref().ok_or_else(|| Error::bug(format!("The log has no worktree for {}.", work.key.id)))
}

/// The first commit that git has not pruned, or else one with no files.
fn first_present(repo: &Repo, commits: impl IntoIterator<Item = Commit>) -> Result<Commit> {
    for commit in commits {
        if repo.resolve(commit.as_str())?.is_some() {
            return Ok(commit);
        }
    }
    repo.empty_root()
}
