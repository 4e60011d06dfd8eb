//! Works out a task's position, and moves its head there.

use super::context::JobContext;
use crate::error::{Result, TaskError};
use crate::git::Repo;
use crate::policy::{TaskBranch, act};
use crate::workflow::step::stack::{Job, Move, Outcome};
use crate::workflow::{Carried, Change, Commit, Layer, Position};

pub(super) async fn stack(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let (repo, target) = (&cx.shared.repo, cx.shared.base.clone());
    let (base, mut start) = match job.layers.first() {
        Some(first) if !job.builds_on_merged => (first.base.clone(), first.start.clone()),
        _ => cx.shared.base_commit().await.map(|tip| (tip.clone(), tip))?,
    };
    for layer in &job.layers {
        start = add_layer(repo, start, layer).await?;
    }
    if start != base {
        repo.pin(&job.task, &start).await?;
    }
    let (parents, moved) = match &job.change {
        None => (independent(repo, vec![start.clone()])?, None),
        Some(Change { position: old, .. }) if old.start == start && old.target == target => (old.parents.clone(), None),
        Some(change @ Change { position: old, head, .. }) => {
            let (parents, mut moved) = join(cx, change, &old.start, &start).await?;
            if old.target == target
                && moved.conflicts.is_empty()
                && repo.is_same_change(change.range(), (&start, &moved.head))?
            {
                let is_same_tree = repo.tree_of(&head.commit)? == repo.tree_of(&moved.head)?;
                moved.carried = if is_same_tree { Carried::VerdictAndChecks } else { Carried::Verdict };
            }
            (parents, Some(moved))
        }
    };
    let stacked_on = job.layers.iter().map(|layer| (layer.task, layer.head.clone())).collect();
    let branch = job.change.as_ref().map(|change| change.position.branch.clone()).unwrap_or_default();
    Ok(Outcome { position: Position { target, start, base, stacked_on, parents, branch }, moved })
}

async fn add_layer(repo: &Repo, beneath: Commit, layer: &Layer) -> Result<Commit> {
    if layer.start == beneath {
        return Ok(layer.head.clone());
    }
    let merged = repo.replay(&layer.start, &layer.head, &beneath).await?;
    if !merged.conflicts.is_empty() {
        return Err(TaskError::LayersConflict { task: layer.task.to_string(), paths: merged.conflicts }.into());
    }
    let parents = independent(repo, vec![beneath, layer.head.clone()])?;
    repo.commit(&merged.tree, &Vec::from_iter(&parents), &format!("Bring in {}", layer.task)).await
}

/// Puts the task's change since `from` on top of `onto`. Returns the new head, after its parents.
pub(super) async fn join(
    cx: &JobContext<'_>,
    change: &Change,
    from: &Commit,
    onto: &Commit,
) -> Result<(Vec<Commit>, Move)> {
    let (repo, Change { task, position: old, head, description, .. }) = (&cx.shared.repo, change);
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
    Ok((parents, Move { head, carried: Carried::Nothing, conflicts }))
}

/// Without those that another already contains, and without the stand-in for an unborn base.
fn independent(repo: &Repo, mut commits: Vec<Commit>) -> Result<Vec<Commit>> {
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
