//! Brings a task's worktree to its head with its unfinished work, and saves that work when a turn ends.

use super::context::JobContext;
use super::sandboxes::TaskSandboxes;
use crate::error::Result;
use crate::git::Tip;
use crate::sandbox::{Saved, Workspace};
use crate::workflow::{Commit, Event, TaskId, Work};

/// The worktree at the task's head. If the head has moved, the unfinished work moves along with it.
pub(super) async fn open(
    cx: &JobContext<'_>,
    sandboxes: &TaskSandboxes<'_>,
    id: TaskId,
    head: &Commit,
) -> Result<Workspace> {
    // A crash may have ended the last turn, and a change by hand must not pass for this one's.
    checkpoint(cx, &cx.work(id)?).await?;
    let work = &cx.work(id)?;
    if !cx.shared.sandboxes.recognises(work) {
        let saved = save(cx, work).await?;
        return sandboxes.build(&set_head(cx, id, head).await?, saved).await;
    }
    let workspace = sandboxes.reopen(work).await?;
    workspace.unlock_git().await?;
    if work.worktree.as_ref().is_some_and(|worktree| worktree.head != *head) {
        let saved = workspace.checkpoint(work, &|event| cx.record(event)).await?;
        workspace.rewrite(&set_head(cx, id, head).await?, saved).await?;
    }
    Ok(workspace)
}

/// Takes the checkpoint that the last turn owes, if any.
pub(super) async fn save_turn(cx: &JobContext<'_>, id: TaskId) -> Result<()> {
    let work = cx.work(id)?;
    if !work.worktree.as_ref().is_some_and(|worktree| worktree.is_unsaved) {
        return Ok(());
    }
    checkpoint(cx, &work).await
}

/// Should this fail, the worktree still has the work.
async fn checkpoint(cx: &JobContext<'_>, work: &Work) -> Result<()> {
    let taken = cx.shared.sandboxes.checkpoint(work, &|event| cx.record(event)).await;
    taken.or_else(|error| cx.record(Event::Warned { error }))
}

/// Saves whatever is in the worktree's place, and records it if some of the task's work is not there or in git.
pub(super) async fn save(cx: &JobContext<'_>, work: &Work) -> Result<Saved> {
    let (repo, sandboxes) = (&cx.shared.repo, &cx.shared.sandboxes);
    let is_recognised = sandboxes.recognises(work);
    let saved = sandboxes.save(work, &|event| cx.record(event)).await?;
    if let Some(worktree) = work.worktree.as_ref().filter(|_| !is_recognised) {
        let is_pruned = *worktree.files() != worktree.head && repo.checkpoint(worktree.files())?.is_none();
        if worktree.is_unsaved || is_pruned {
            cx.record(Event::WorkMissing { aside: saved.aside().cloned() })?;
        }
    }
    Ok(saved)
}

/// Logs a checkpoint that has the unfinished work on top of `head`. No file is touched.
async fn set_head(cx: &JobContext<'_>, id: TaskId, head: &Commit) -> Result<Work> {
    let (repo, work) = (&cx.shared.repo, cx.work(id)?);
    let (mut checkpoint, mut conflicts) = (head.clone(), Vec::new());
    if let Some(worktree) = work.worktree.as_ref().filter(|worktree| *worktree.files() != worktree.head)
        && let Some(mut last) = repo.checkpoint(worktree.files())?
    {
        if worktree.head != *head {
            let carried = repo.replay(&worktree.head, &last.commit, head).await?;
            // Where git can't mark a conflict, as in a binary file, the developer's side is only in the old one.
            let old = (!carried.conflicts.is_empty()).then(|| Tip { commit: last.commit, name: Tip::HEAD.into() });
            last = repo.make_checkpoint(head, &carried.tree, last.tips.into_iter().chain(old).collect())?;
            conflicts = carried.conflicts;
        }
        repo.pin(&work.key, &last.commit).await?;
        checkpoint = last.commit;
    }
    let path = cx.shared.sandboxes.worktree_path(id);
    cx.record(Event::WorktreeSet { path, commit: head.clone(), conflicts, checkpoint: Some(checkpoint) })?;
    cx.work(id)
}
