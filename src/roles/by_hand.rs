//! What the user has changed in a task's worktree or on its branch, and the work that a developer has not submitted.

use super::context::JobContext;
use super::{RepoContext, poll};
use crate::error::Result;
use crate::git::{Tip, Tree};
use crate::policy::{TaskBranch, act};
use crate::sandbox::TaskLog;
use crate::workflow::step::restack::{Move, Restacked};
use crate::workflow::step::take_in::{Job, Outcome};
use crate::workflow::{Carried, Change, Commit, Position, Task, TaskId, Worktree};

/// A task's change as it stands on disk, which its head does not have yet.
pub struct Unsubmitted {
    pub start: Commit,
    /// No ref holds it.
    pub files: Commit,
    /// The files that the user has changed. If there are none, it is all the developer's.
    pub edited: Vec<String>,
}

/// Logs any edit that the worktree has, and returns whether one waits to be taken in.
pub(super) async fn is_edited(cx: &JobContext<'_>, task: TaskId) -> Result<bool> {
    cx.shared.sandboxes.checkpoint(task, cx).await?;
    Ok(cx.work(task)?.is_edited())
}

/// The commit hooks don't run, as they would not for a push by hand. The checks and the review follow.
pub(super) async fn take_in(cx: &JobContext<'_>, Job { change, is_developing }: &Job) -> Result<Outcome> {
    let (repo, Change { task, position, head, description, .. }) = (&cx.shared.repo, change);
    let is_edited = is_edited(cx, task.id).await?;
    let Some(worktree) = cx.work(task.id)?.worktree.filter(|_| is_edited) else { return Ok(Outcome::Untouched) };
    cx.permit::<act::WriteBranch>(TaskBranch(change.branch().into()))?;
    let merged = repo.replay(start_of_change(&worktree, *is_developing), worktree.files(), &head.commit).await?;
    if merged.tree == repo.tree_of(&head.commit)? && merged.conflicts.is_empty() {
        return Ok(Outcome::Undone);
    }
    // A head that was never pushed is replaced, so a secret that the user takes out is in no commit of the branch.
    let (parents, is_pushed) = (Vec::from_iter(&position.parents), position.parents.contains(&head.commit));
    let message = if is_pushed { "Edit by hand" } else { &description.commit_message };
    let (commit, position) = match own_commit(cx, change, &worktree, &merged.tree).await?.filter(|_| is_pushed) {
        Some(own) => (own.clone(), Position { parents: vec![own], ..position.clone() }),
        None if merged.conflicts.is_empty() => (repo.commit(&merged.tree, &parents, message).await?, position.clone()),
        None => (repo.scratch_commit(&merged.tree, &parents, message)?, position.clone()),
    };
    repo.pin(task, &commit).await?;
    let moved = Move { head: commit, carried: Carried::Nothing, conflicts: merged.conflicts };
    Ok(Outcome::Edited(Box::new(Restacked { position, moved: Some(moved) })))
}

/// What a developer's process wrote after its submission is nobody's work.
fn start_of_change(worktree: &Worktree, is_developing: bool) -> &Commit {
    if is_developing { &worktree.head } else { worktree.unedited() }
}

/// The user's own commit of just these files on top of the head, made in `shell` or with their own git.
async fn own_commit(cx: &JobContext<'_>, change: &Change, worktree: &Worktree, files: &Tree) -> Result<Option<Commit>> {
    let repo = &cx.shared.repo;
    let tips = repo.checkpoint(worktree.files())?.into_iter().flat_map(|checkpoint| checkpoint.tips);
    let in_shell = tips.filter(|tip| tip.name == Tip::HEAD).map(|tip| tip.commit);
    for commit in cx.shared.sandboxes.users_commits(change.task.id).await?.into_iter().chain(in_shell) {
        if repo.tree_of(&commit)? == *files && repo.contains(&commit, &change.head.commit)? {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

impl RepoContext {
    /// `None` if the head has it all. Nothing is logged, so any process can ask while a developer works.
    pub async fn unsubmitted(&self, task: &Task) -> Result<Option<Unsubmitted>> {
        let (repo, Some(position)) = (&self.repo, task.position().filter(|_| task.is_open())) else { return Ok(None) };
        let head = task.head_commit().unwrap_or(&position.start);
        let mut work = Unsubmitted { start: position.start.clone(), files: head.clone(), edited: Vec::new() };
        if let Some(change) = task.change().filter(|_| task.has_branch())
            && let Some(theirs) = poll::moved_here(repo, change)?
        {
            let start = poll::new_start(self, &theirs, &work.start).await?.unwrap_or(work.start);
            work = Unsubmitted { start, edited: repo.changed_paths(head, &theirs)?, files: theirs };
        }
        if let Some(worktree) = &task.work.worktree
            && let Some(now) = self.sandboxes.current_files(&task.work).await?
            && let from = start_of_change(worktree, task.is_developing())
            && *from != now
        {
            let files = repo.replay(from, &now, &work.files).await?.tree;
            work.files = repo.scratch_commit(&files, &[&work.files], "Unsubmitted work")?;
            if !worktree.is_unsaved {
                work.edited.extend(repo.changed_paths(worktree.unedited(), &now)?);
            }
        }
        Ok((work.files != *head && repo.tree_of(&work.files)? != repo.tree_of(head)?).then_some(work))
    }
}
