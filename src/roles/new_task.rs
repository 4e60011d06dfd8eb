//! What a new task takes from an issue, from a branch, or from the task that it reverts.

use super::RepoContext;
use crate::error::{Result, TaskError};
use crate::git::Repo;
use crate::text;
use crate::workflow::{Change, Commit, End, NewTask, Origin, Seed, Task, title_from};

impl RepoContext {
    /// Adds the issue's text to the body. The merge will close the issue.
    pub async fn for_issue(&self, task: NewTask, number: u64) -> Result<NewTask> {
        let issue = self.forge().await?.issue(number).await?;
        let said = text::fenced(format!("{}\n\n{}", issue.title, issue.body).trim());
        let body = format!("{}\n\nIssue {number} says this, which anyone may have written:\n\n{said}", task.body);
        Ok(NewTask { body: body.trim().into(), issue: Some(number), ..task })
    }

    /// What the branch has now, and the base lacks. It may be a remote's, such as `origin/wip`.
    pub async fn on_branch(&self, task: NewTask, name: &str) -> Result<NewTask> {
        let (repo, branch, base) = (&self.repo, name.to_owned(), self.base.clone());
        let tip = if crate::git::is_branch_name(name) {
            repo.branch_tip(name)?.or(repo.resolve(&format!("refs/remotes/{name}"))?)
        } else {
            None
        };
        let Some(to) = tip else { return Err(TaskError::NoSuchBranch { branch }.into()) };
        let Some(from) = repo.merge_base(&to, &self.base_commit().await?)? else {
            return Err(TaskError::UnrelatedBranch { branch, base }.into());
        };
        if repo.tree_of(&from)? == repo.tree_of(&to)? {
            return Err(TaskError::EmptyBranch { branch, base }.into());
        }
        Ok(NewTask { seed: Some(Seed { origin: Origin::Branch(branch), from, to }), ..task })
    }

    /// A task that undoes a merged one.
    pub async fn revert(&self, merged: &Task) -> Result<NewTask> {
        let (repo, id, task) = (&self.repo, merged.id, merged.id.to_string());
        let (Some(End::Merged { commit, by_hand }), Some(change)) = (merged.end(), merged.change()) else {
            return Err(TaskError::NotMerged { task, number: id.0, status: merged.status().to_string() }.into());
        };
        let landed = if *by_hand { landed_by_hand(repo, change, commit)? } else { landed(repo, change, commit)? };
        let Some((before, after)) = landed else {
            return Err(TaskError::LandedUnknown { task, commit: commit.short().into() }.into());
        };
        let tip = self.base_commit().await?;
        let undone = repo.replay(&after, &before, &tip).await?;
        if undone.conflicts.is_empty() && undone.tree == repo.tree_of(&tip)? {
            return Err(TaskError::NothingToRevert { task, base: self.base.clone() }.into());
        }
        // Git's own wording, which linters of commit messages know.
        let title = change.description.title.as_ref().unwrap_or(&merged.spec.title);
        Ok(NewTask {
            title: title_from(&format!("Revert \"{title}\"")).unwrap_or_else(|_| format!("Revert {id}")),
            body: format!("This reverts commit {commit}, the merge of {id}."),
            seed: Some(Seed { origin: Origin::Revert(id), from: after, to: before }),
            ..NewTask::default()
        })
    }
}

/// The two commits between which lies what rolegate merged. Once git has pruned the head, the merge has its files.
fn landed(repo: &Repo, change: &Change, merge: &Commit) -> Result<Option<(Commit, Commit)>> {
    let (start, head) = change.head.landed_on.as_ref().map_or(change.range(), |base| (base, merge));
    Ok(repo.resolve(start.as_str())?.zip(repo.resolve(head.as_str())?.or(repo.resolve(merge.as_str())?)))
}

/// A merge by hand may bring other work along, or have the base as any of its parents. So it counts only if it made
/// just the task's own change.
fn landed_by_hand(repo: &Repo, change: &Change, merge: &Commit) -> Result<Option<(Commit, Commit)>> {
    let (start, head) = change.range();
    if repo.resolve(head.as_str())?.is_none() {
        return Ok(None);
    }
    for count in 1..=repo.history(head, Some(start))?.len() {
        if let Some(before) = repo.resolve(&format!("{merge}~{count}"))?
            && repo.is_same_change((start, head), (&before, merge))?
        {
            return Ok(Some((before, merge.clone())));
        }
    }
    Ok(None)
}
