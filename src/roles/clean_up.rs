//! Cleans up after a merge or a cancel. Whatever did not land is saved under `refs/rolegate/` before anything is deleted.

use super::bot::{self, BotRepos};
use super::context::JobContext;
use super::poll;
use crate::error::{Result, TaskError};
use crate::policy::{Permit, act};
use crate::sandbox::TaskLog;
use crate::workflow::step::clean_up::Job;
use crate::workflow::{Change, Commit, Effect, End, Event, TaskId, Work};

/// Returns the refs and folders that hold what did not land.
pub(super) async fn clean_up(cx: &JobContext<'_>, id: TaskId, job: &Job) -> Result<Vec<String>> {
    let (context, work, branch) =
        (cx.shared, cx.work(id)?, job.change.as_ref().filter(|_| job.has_branch).map(Change::branch));
    let permit = cx.logged(cx.gate.permit_clean_up(&cx.supervisor.task(id)?, &context.base))?;
    cx.intend(Effect::Delete)?;

    let local_tip = branch.map(|branch| context.repo.branch_tip(branch)).transpose()?.flatten();
    // A task that never had a worktree leaves alone whatever is in its place.
    let saved = if work.worktree.is_some() { Some(context.sandboxes.save(id, cx).await?) } else { None };
    let kept = keep_unmerged(cx, job, &cx.work(id)?, local_tip.as_ref()).await?;
    if let Some(saved) = saved {
        context.sandboxes.remove(&permit, saved).await?;
    }
    // Deleting the branch from under a checkout of the user's would leave that checkout with no commit.
    let checkout = branch.map_or(Ok(None), |branch| context.repo.checked_out_in(branch))?;
    context.repo.delete_task_refs(&permit, &work.commits, local_tip.as_ref().filter(|_| checkout.is_none())).await?;
    if let Some((branch, folder)) = branch.zip(checkout) {
        let stays = TaskError::BranchStays { branch: branch.into(), path: folder.display().to_string() };
        cx.record(Event::Warned { error: stays.into() })?;
    }
    // A merge counts once the branch has moved, even if it then fails to unlock the user's index.
    context.repo.recover().await?;
    clean_up_forge(cx, &permit, job).await.map(|()| kept)
}

async fn keep_unmerged(cx: &JobContext<'_>, job: &Job, work: &Work, local_tip: Option<&Commit>) -> Result<Vec<String>> {
    let (repo, id, head) = (&cx.shared.repo, work.key.id, job.change.as_ref().map(|change| &change.head));
    let mut kept = Vec::new();
    if let Some(worktree) = &work.worktree
        && let Some(last) = repo.checkpoint(worktree.files())?
        && !repo.is_covered(&last, [&worktree.head])?
    {
        kept.push(repo.keep_work(id, "worktree", &last.commit).await?);
    }
    // The head of a task that was merged by hand may be newer than what was merged.
    let has_landed = matches!(job.end, End::Merged { .. }) && head.is_some_and(|head| head.is_published);
    let head = head.map(|head| repo.resolve(head.commit.as_str())).transpose()?.flatten();
    if let Some(head) = head.as_ref().filter(|_| !has_landed) {
        kept.push(repo.keep_work(id, "head", head).await?);
    }
    // The log does not name these, so it is told of them before their old refs go.
    let mut others = Vec::new();
    if let Some(tip) = local_tip
        && !head.map_or(Ok(false), |head| repo.contains(&head, tip))?
    {
        others.push(("branch", tip.clone()));
    }
    // A store that was restored from a backup has forgotten the task's later work.
    for commit in repo.pinned(&work.key)?.into_iter().filter(|commit| !work.commits.contains(commit)) {
        if let Some(checkpoint) = repo.checkpoint(&commit)?
            && !repo.is_covered(&checkpoint, &work.commits)?
        {
            others.push(("aside", commit));
        }
    }
    let mut aside = work.saved_aside.clone();
    for (part, commit) in others {
        let name = repo.keep_work(id, part, &commit).await?;
        if aside.insert(name.clone()) {
            cx.record(Event::SavedAside { kept: name })?;
        }
    }
    Ok(kept.into_iter().chain(aside).collect())
}

/// Each part is tried, whatever becomes of the others.
async fn clean_up_forge(cx: &JobContext<'_>, permit: &Permit<act::Delete>, job: &Job) -> Result<()> {
    let (Some(change), forge) = (&job.change, cx.shared.forge().await?) else { return Ok(()) };
    let mut results = Vec::new();
    if let (Some(origin), Some(poll), true) = (BotRepos::origin(cx.shared), &job.poll, job.had_blockers) {
        results.push(bot::count_votes(cx.shared, cx.supervisor, forge.as_ref(), &origin.host, poll.pr.number).await);
    }
    match (&job.end, &job.poll) {
        (End::Cancelled { on_forge: false }, Some(poll)) => results.push(match poll::own_pr_status(cx, poll).await {
            Ok(Some(_)) => forge.close(permit).await,
            other => other.map(drop),
        }),
        (End::Cancelled { .. }, _) => {}
        (End::Merged { .. }, _) => {
            results.extend([forge.fast_forward_base(permit).await, forge.close_issue(permit).await])
        }
    }
    // Whoever closed the PR by hand may want its branch.
    if let Some(pushed) =
        change.position.branch.remote.as_ref().filter(|_| job.end != End::Cancelled { on_forge: true })
    {
        results.push(forge.delete_branch(permit, pushed).await);
    }
    results.into_iter().collect()
}
