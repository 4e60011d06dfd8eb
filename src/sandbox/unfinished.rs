//! A task's unfinished work, as the log and the user's repository have it. No file of a worktree is touched here.

use std::path::PathBuf;

use super::TaskLog;
use crate::error::{Error, Result, TaskError};
use crate::git::{Repo, Tip};
use crate::workflow::{Commit, Event, Seed, TaskId, Work, Worktree};

/// Logs a checkpoint that has the work on top of `head`, for a worktree whose place on this machine is `path`.
pub async fn move_onto(repo: &Repo, task: TaskId, head: &Commit, path: PathBuf, log: &dyn TaskLog) -> Result<Work> {
    let work = log.work(task)?;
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
    } else if let Some(Seed { from, to, .. }) = &work.seed {
        repo.resolve(to.as_str())?.ok_or_else(|| TaskError::SeedPruned { commit: to.short().into() })?;
        let seeded = repo.replay(from, to, head).await?;
        (checkpoint, conflicts) = (repo.make_checkpoint(head, &seeded.tree, Vec::new())?.commit, seeded.conflicts);
        repo.pin(&work.key, &checkpoint).await?;
    }
    log.record(Event::WorktreeSet { path, commit: head.clone(), conflicts, checkpoint: Some(checkpoint) })?;
    log.work(task)
}

pub fn logged(work: &Work) -> Result<&Worktree> {
    work.worktree.as_ref().ok_or_else(|| Error::bug(format!("The log has no worktree for {}.", work.key.id)))
}
