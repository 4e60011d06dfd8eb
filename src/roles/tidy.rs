//! Cleans up after a merge or a cancel. Whatever did not land is saved under `refs/rolegate/` before anything is deleted.

use super::bot::{self, Places};
use super::desk::Desk;
use super::stacking;
use crate::error::Result;
use crate::policy::{Permit, Target, act};
use crate::workflow::{Commit, Effect, End, Outcome, Task};

pub(super) async fn tidy(desk: &Desk<'_>, task: &Task) -> Result<Outcome> {
    let (workshop, branch) = (desk.workshop, task.branch());
    let permit = desk.permit::<act::Delete>(Target::Remains(task))?;
    desk.intend(Effect::Delete)?;

    let local_tip = if task.has_branch { workshop.repo.branch_tip(&branch)? } else { None };
    let kept = keep_unmerged(desk, task, local_tip.as_ref()).await?;
    workshop.sandboxes.remove(&permit, task.id).await?;
    workshop.repo.release(&permit, &stacking::moved_ref(task)).await?;
    // Deleting the branch from under a checkout of the user's would leave that checkout with no commit.
    if let Some(tip) = local_tip
        && !workshop.repo.is_checked_out(&branch)?
    {
        workshop.repo.delete_branch(&permit, &branch, &tip).await?;
    }
    tidy_forge(desk, &permit, task).await?;
    Ok(Outcome::Tidied { kept })
}

async fn keep_unmerged(desk: &Desk<'_>, task: &Task, local_tip: Option<&Commit>) -> Result<Vec<String>> {
    let repo = &desk.workshop.repo;
    let files = match &task.worktree {
        Some((_, at)) => desk.workshop.sandboxes.rescue(task.id, at).await?,
        None => None,
    };
    // The head of a task that was merged by hand may be newer than what was merged.
    let has_landed = task.is_merged() && task.head.as_ref().is_some_and(|head| head.published);
    let head = task.head_commit().filter(|_| !has_landed);
    let branch = match (local_tip, task.head_commit()) {
        (Some(tip), Some(head)) if repo.contains(head, tip)? => None,
        (tip, _) => tip,
    };
    let mut kept = Vec::new();
    for (part, commit) in [("worktree", files.as_ref()), ("head", head), ("branch", branch)] {
        let name = format!("{}/{part}", task.id);
        // After a crash the worktree may be half gone, and the first copy is the whole one.
        let is_kept = repo.resolve(&format!("refs/rolegate/{name}"))?.is_some();
        if let Some(commit) = commit.filter(|_| !is_kept) {
            repo.keep(&name, commit).await?;
        }
        if is_kept || commit.is_some() {
            kept.push(format!("refs/rolegate/{name}"));
        }
    }
    Ok(kept)
}

/// Each part is tried, whatever becomes of the others.
async fn tidy_forge(desk: &Desk<'_>, permit: &Permit<act::Delete>, task: &Task) -> Result<()> {
    let (Some(footing), forge) = (&task.footing, desk.workshop.forge().await?) else { return Ok(()) };
    let mut results = Vec::new();
    let has_comments = task.reviews.iter().any(|review| !review.verdict.blockers.is_empty());
    if let (Some(origin), Some(pr), true) = (Places::origin(desk.workshop), &task.pr, has_comments) {
        results.push(bot::count_votes(desk.workshop, desk.journal, forge.as_ref(), &origin.host, pr.number).await);
    }
    if let (Some(End::Cancelled { on_forge: false }), Some(pr)) = (&task.end, &task.pr) {
        results.push(forge.close(permit, pr.number).await);
    }
    if task.is_merged() {
        results.push(forge.catch_up(permit, &footing.target).await);
    }
    if let Some(issue) = task.issue.filter(|_| task.is_merged()) {
        results.push(forge.close_issue(permit, issue).await);
    }
    // Whoever closed the PR by hand may want its branch.
    if let Some(pushed) = footing.branch.there.as_ref().filter(|_| task.end != Some(End::Cancelled { on_forge: true }))
    {
        results.push(forge.delete_branch(permit, &task.branch(), pushed, &footing.target).await);
    }
    results.into_iter().collect()
}
