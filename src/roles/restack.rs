//! Puts a task's change on top of another commit.

use super::context::JobContext;
use crate::error::Result;
use crate::git::Repo;
use crate::policy::{TaskBranch, act};
use crate::workflow::step::restack::Move;
use crate::workflow::{Carried, Change, Commit};

/// Puts the task's change since `from` on top of `onto`. Returns the new head, after its parents.
pub(super) async fn join(
    cx: &JobContext<'_>,
    change: &Change,
    from: &Commit,
    onto: &Commit,
) -> Result<(Vec<Commit>, Move)> {
    let (repo, Change { task, position: old, head, description, .. }) = (&cx.shared.repo, change);
    // The branch moves only when the head is published, but a role that may not write it gets no new head either.
    cx.permit::<act::WriteBranch>(TaskBranch(change.branch().into()))?;
    let merged = repo.replay(from, &head.commit, onto).await?;
    let pushed = old.parents.iter().filter(|parent| **parent != old.start && *parent != from);
    let parents = independent(repo, pushed.chain([onto]).cloned().collect())?;
    let message = match parents.as_slice() {
        [only] if only == onto => description.commit_message.clone(),
        _ => format!("Bring {} into {}", onto.short(), task.id),
    };
    let unmended = head.conflicts.iter().filter(|path| !merged.conflicts.contains(path));
    let conflicts: Vec<_> = unmended.chain(&merged.conflicts).cloned().collect();
    let head = if conflicts.is_empty() {
        repo.commit(&merged.tree, &Vec::from_iter(&parents), &message).await?
    } else {
        repo.scratch_commit(&merged.tree, &Vec::from_iter(&parents), &message)?
    };
    // Until it is published, nothing else keeps it from git's garbage collection.
    repo.pin(task, &head).await?;
    Ok((parents, Move { head, carried: Carried::Nothing, conflicts, edited: Vec::new() }))
}

/// Without those that another already contains, and without the stand-in for an unborn base.
pub(super) fn independent(repo: &Repo, mut commits: Vec<Commit>) -> Result<Vec<Commit>> {
    commits.dedup();
    let mut kept = Vec::new();
    for commit in &commits {
        let mut redundant = repo.is_empty_root(commit)?;
        for other in commits.iter().filter(|other| *other != commit) {
            redundant |= repo.contains(other, commit)?;
        }
        if !redundant {
            kept.push(commit.clone());
        }
    }
    Ok(kept)
}
