//! A task's change as it stands on disk, for those who only look: the developer's unfinished work, and edits by hand.

use super::{RepoContext, poll};
use crate::error::Result;
use crate::workflow::{Commit, Task};

#[derive(Clone, PartialEq)]
pub struct Unsubmitted {
    pub start: Commit,
    /// No ref holds it.
    pub files: Commit,
    /// The files that the user has changed. If there are none, it is all the developer's.
    pub edited: Vec<String>,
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
            && let from = worktree.start_of_work(task.is_developing())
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
