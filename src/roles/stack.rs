//! Works out a task's position, and moves its head there.

use super::context::JobContext;
use super::poll;
use super::restack::{independent, join};
use crate::error::{Result, TaskError};
use crate::git::Repo;
use crate::workflow::step::poll::News;
use crate::workflow::step::restack::Restacked;
use crate::workflow::step::stack::{Job, Outcome};
use crate::workflow::{Carried, Change, Commit, Layer, Origin, Position, Seed, TaskKey};

pub(super) async fn stack(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    if let Some(merging) = &job.merging {
        match poll::poll(cx, merging).await? {
            news if news == News::NONE => cx.shared.check_target(&merging.change)?,
            news => return Ok(Outcome::News(news)),
        }
    }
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
    let position = Position { target, start, base, stacked_on, parents, branch };
    if let Some((seed, description)) = &job.revert
        && let Some(head) = revert(cx, &job.task, seed, &position, &description.commit_message).await?
    {
        return Ok(Outcome::Reverted { position: Box::new(position), head, description: description.clone() });
    }
    Ok(Outcome::Restacked(Box::new(Restacked { position, moved })))
}

/// `None` if it conflicts, which is for a developer to mend. As with `git revert`, no commit hook runs.
async fn revert(
    cx: &JobContext<'_>,
    task: &TaskKey,
    seed: &Seed,
    position: &Position,
    message: &str,
) -> Result<Option<Commit>> {
    let repo = &cx.shared.repo;
    let undone = repo.replay(&seed.from, &seed.to, &position.start).await?;
    if !undone.conflicts.is_empty() {
        return Ok(None);
    } else if let Origin::Revert(merged) = seed.origin
        && undone.tree == repo.tree_of(&position.start)?
    {
        return Err(TaskError::NothingToRevert { task: merged.to_string(), base: position.target.clone() }.into());
    }
    let head = repo.commit(&undone.tree, &Vec::from_iter(&position.parents), message).await?;
    repo.pin(task, &head).await.map(|()| Some(head))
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
