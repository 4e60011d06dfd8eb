//! Takes in what the user has changed in a task's worktree.

use super::context::JobContext;
use crate::error::Result;
use crate::forge;
use crate::git::{Repo, Tip, Tree};
use crate::policy::{TaskBranch, act};
use crate::sandbox::TaskLog;
use crate::workflow::step::restack::{Move, Restacked};
use crate::workflow::step::take_in::{Job, Outcome};
use crate::workflow::{Carried, Change, Commit, Position, Setback, TaskId, Work, Worktree, trailers};

/// What the worktree has that a word for the head does not cover. Changes that can't be taken in are told once.
pub(super) async fn uncovered(cx: &JobContext<'_>, task: TaskId) -> Result<Option<Setback>> {
    let (sandboxes, known) = (&cx.shared.sandboxes, cx.work(task)?);
    if known.worktree.is_none() {
        return Ok(None);
    }
    let is_saved = sandboxes.checkpoint(task, cx).await?;
    if cx.work(task)?.edit().is_some() {
        return Ok(Some(Setback::EditedByHand));
    } else if !is_saved {
        sandboxes.save(task, cx).await?;
    }
    let kept = Vec::from_iter(&cx.work(task)?.saved_aside - &known.saved_aside);
    Ok((!kept.is_empty()).then_some(Setback::SavedAside(kept)))
}

/// The commit hooks don't run, as they would not for a push by hand. The checks and the review follow.
pub(super) async fn take_in(cx: &JobContext<'_>, Job { change, is_developing }: &Job) -> Result<Outcome> {
    let (repo, Change { task, position, head, .. }) = (&cx.shared.repo, change);
    cx.shared.sandboxes.checkpoint(task.id, cx).await?;
    let work = cx.work(task.id)?;
    let Some((worktree, edit)) = work.worktree.as_ref().zip(work.edit()) else { return Ok(Outcome::Untouched) };
    cx.permit::<act::WriteBranch>(TaskBranch(change.branch().into()))?;

    let tree = repo.tree_of(worktree.files())?;
    let on_host = with_tree(repo, cx.shared.sandboxes.users_commits(task.id).await?, &tree)?;
    let committed = on_host.clone().or(with_tree(repo, commits_in_shell(repo, worktree)?, &tree)?);
    // Unlike the checkpoint, it does not stand for the stashes, which stay unfinished work.
    let files = committed.clone().map_or_else(|| repo.scratch_commit(&tree, &[&worktree.head], "Edited files"), Ok)?;
    repo.pin(task, &files).await?;
    let merged = repo.replay(worktree.start_of_work(*is_developing), &files, &head.commit).await?;
    if merged.tree == repo.tree_of(&head.commit)? && merged.conflicts.is_empty() {
        return Ok(Outcome::Needless { files });
    }

    // A head that was never pushed is replaced, so a secret that the user takes out is in no commit of the branch.
    let (parents, message) = (Vec::from_iter(&position.parents), message(repo, change, committed.as_ref()).await?);
    let draft = repo.scratch_commit(&merged.tree, &parents, &message)?;
    let mut conflicts = repo.with_new_conflict_markers(&position.start, &draft)?;
    conflicts.retain(|path| head.conflicts.contains(path) || work.conflicts.contains(path));
    conflicts.extend(merged.conflicts);
    let commit = match on_host {
        _ if !conflicts.is_empty() => draft,
        Some(own) if merged.tree == tree && follows_pushed(repo, &own, position, &work)? => own,
        _ => repo.commit(&merged.tree, &parents, &message).await?,
    };
    repo.pin(task, &commit).await?;
    let (conflicts, edited) = (conflicts.into_iter().collect(), edit.files.clone());
    let moved = Some(Move { head: commit, carried: Carried::Nothing, conflicts, edited });
    let restacked = Box::new(Restacked { position: position.clone(), moved });
    Ok(Outcome::Edited { files, was_committed: committed.is_some(), restacked })
}

fn with_tree(repo: &Repo, commits: Vec<Commit>, tree: &Tree) -> Result<Option<Commit>> {
    for commit in commits {
        if repo.tree_of(&commit)? == *tree {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// Those made in the sandbox since the developer left. An agent can write all of its git directory, so none of them
/// ever becomes a head as it is.
fn commits_in_shell(repo: &Repo, worktree: &Worktree) -> Result<Vec<Commit>> {
    let tips = |commit| Result::<_>::Ok(repo.checkpoint(commit)?.map(|found| found.tips).unwrap_or_default());
    let earlier = tips(worktree.unedited())?;
    let new = tips(worktree.files())?.into_iter().filter(|tip| tip.name == Tip::HEAD && !earlier.contains(tip));
    Ok(new.map(|tip| tip.commit).collect())
}

/// The message of a commit that is made again is held to the rules for a developer's.
async fn message(repo: &Repo, Change { position, head, .. }: &Change, committed: Option<&Commit>) -> Result<String> {
    match committed {
        None if position.parents.contains(&head.commit) => Ok("Edit by hand".into()),
        None => repo.message_of(&head.commit),
        Some(commit) => {
            let message = trailers::without_others_sign_offs(&repo.message_of(commit)?, &repo.author_address().await?);
            Ok(forge::without_closing_words(message.trim()).into())
        }
    }
}

/// Whether the commit is on top of what was pushed, and of no head that was replaced.
fn follows_pushed(repo: &Repo, commit: &Commit, position: &Position, work: &Work) -> Result<bool> {
    let [parent] = position.parents.as_slice() else { return Ok(false) };
    Ok(repo.contains(commit, parent)?
        && repo.history(commit, Some(parent))?.iter().all(|new| !work.commits.contains(&new.commit)))
}
