//! The merger: code, and no model. It merges the head that the user's word covers, on the base that it was tested on.

use super::context::JobContext;
use super::{by_hand, landing, merge_result, poll, sandboxes};
use crate::error::{Result, TaskError};
use crate::forge::{MergeOutcome, MergePlan};
use crate::git::Repo;
use crate::policy::Principal;
use crate::text;
use crate::workflow::step::merge::{Job, Outcome};
use crate::workflow::step::poll::{Job as PollJob, News};
use crate::workflow::step::wait;
use crate::workflow::trailers::without_dividers;
use crate::workflow::{Change, Commit, Effect, Event, Mergeability, Strategy, Wait};

/// Whatever was true at the last step may have changed, so it asks again just before it merges.
pub(super) async fn merge(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let (repo, change @ Change { task, position, head, .. }) = (&cx.shared.repo, &job.poll.change);
    repo.recover().await?;
    // The log, and not the job, says what the user's word covers.
    let permit = cx.logged(cx.gate.permit_merge(&cx.supervisor.task(task.id)?))?;
    // This also finds a merge that happened just before a crash.
    let found = match look(cx, &job.poll).await? {
        Ok(found) => found,
        Err(news) => return Ok(Outcome::News(news)),
    };
    if let Some(setback) = by_hand::uncovered(cx, task.id).await? {
        return Ok(Outcome::Uncovered(setback));
    }
    let base_tip = cx.shared.base_tip().await?;
    cx.shared.check_target(change)?;
    let moved = base_tip.as_ref().filter(|tip| **tip != position.start);
    if moved.is_some() && job.pushes_before_approval(&found) {
        return Ok(Outcome::BaseMoved);
    }
    if let Some(obstacle) = job.obstacle(&found) {
        return Ok(obstacle);
    }
    let foreign = foreign_commits(cx, job, &found, base_tip.as_ref()).await?;
    if let Some(unready) = unready(cx, job, &found, moved).await? {
        return Ok(unready);
    }

    let (start, tested) = change.tested_range();
    cx.record(Event::ChangeRecorded { head: head.commit.clone(), files: repo.file_changes(start, tested)? })?;
    cx.intend(Effect::Merge)?;
    let plan = MergePlan {
        permit: &permit,
        tested,
        base_tip: base_tip.as_ref().and(Some(start)),
        foreign: &foreign,
        are_foreign_merged: are_predecessors(repo, job, &foreign)?,
        strategy: job.word.consent.strategy,
        message: &message(job),
    };
    Ok(match cx.shared.forge().await?.merge(&plan).await? {
        MergeOutcome::Merged(commit) => landing::note(cx, &job.poll, &commit).map(|()| Outcome::Merged(commit))?,
        MergeOutcome::Queued => Outcome::MustWait(Wait::ForgeQueue),
        MergeOutcome::NeedsUpdate if moved.is_some() => Outcome::BaseMoved,
        MergeOutcome::HeadMoved | MergeOutcome::BaseMoved | MergeOutcome::NeedsUpdate => {
            Outcome::MustWait(Wait::Branches)
        }
    })
}

/// What has to come first: a push, CI, or the checks. `moved` is the base's tip, if that is not the task's start.
async fn unready(
    cx: &JobContext<'_>,
    job: &Job,
    found: &Mergeability,
    moved: Option<&Commit>,
) -> Result<Option<Outcome>> {
    let (repo, change @ Change { task, head, .. }) = (&cx.shared.repo, &job.poll.change);
    // A push starts CI again and may dismiss an approval, so on a server the head stays wherever it can.
    let result = match moved {
        Some(tip) if cx.shared.forge().await?.is_remote() && !job.needs_push(found) => {
            merge_result::make(repo, change, tip).await?
        }
        _ => None,
    };
    if result.is_none() && (moved.is_some() || head.result.is_some()) {
        return Ok(Some(Outcome::BaseMoved));
    }
    let (_, tested) = change.tested_range();
    if !sandboxes::recipe(cx.shared, &job.environment)?.checks.iter().all(|check| job.environment.ran.contains(check)) {
        return Ok(Some(Outcome::ChecksOutdated(tested.clone())));
    }
    if let Some(outcome) = job.unfinished_ci(found) {
        return Ok(Some(outcome));
    }
    // A merge queue runs the required checks on what it lands, so one test here is enough, however the base moves.
    let queue_tests = found.queue.is_some() && found.branch_requires_checks;
    let is_enough = |commit: &Commit| commit == tested || (queue_tests && head.result.is_some());
    let Some((base, commit)) = moved.cloned().zip(result.filter(|commit| !is_enough(commit))) else { return Ok(None) };
    repo.pin(task, &commit).await?;
    let is_tested = repo.tree_of(&commit)? == repo.tree_of(&head.commit)?;
    Ok(Some(Outcome::ResultMade { base, commit, is_tested }))
}

pub(super) async fn wait(cx: &JobContext<'_>, job: &wait::Job) -> Result<wait::Outcome> {
    let Change { task, position, .. } = &job.poll.change;
    let found = match look(cx, &job.poll).await? {
        Ok(found) => found,
        Err(news) => return Ok(wait::Outcome::News(news)),
    };
    // The queue will merge with no further step of the merger's, which would have looked.
    if job.on == Wait::ForgeQueue
        && let Some(setback) = by_hand::uncovered(cx, task.id).await?
    {
        return Ok(wait::Outcome::Uncovered(setback));
    }
    // CI is not worth the wait for a head that has to be pushed again.
    let must_push = job.on == Wait::Ci
        && found.needs_update
        && cx.shared.base_tip().await?.is_some_and(|tip| tip != position.start);
    Ok(if must_push { wait::Outcome::Over } else { job.outcome(&found) })
}

/// How the head stands on the forge, unless there is news to deal with first.
async fn look(cx: &JobContext<'_>, job: &PollJob) -> Result<Result<Mergeability, News>> {
    let (news, found) = poll::look(&cx.acting_as(Principal::Developer(job.change.task.id)), job).await?;
    Ok(found.filter(|_| news == News::NONE).ok_or(news))
}

/// The word covers only the task's own commits. A squash or a rebase leaves the others out, and a merge commit can't.
async fn foreign_commits(
    cx: &JobContext<'_>,
    job: &Job,
    found: &Mergeability,
    base_tip: Option<&Commit>,
) -> Result<Vec<Commit>> {
    let (context, change) = (cx.shared, &job.poll.change);
    let branches = if context.forge().await?.is_remote() { "refs/remotes/origin" } else { "refs/heads" };
    let base_ref = format!("{branches}/{}", context.base);
    let foreign = context.repo.foreign_commits(&change.head.commit, (&base_ref, base_tip), &job.starts)?;
    let task = change.task.id.to_string();
    match (job.word.consent.strategy, found.queue.is_some()) {
        _ if foreign.is_empty() => {}
        (Strategy::Merge, false) => return Err(TaskError::ForeignCommits { task }.into()),
        // A queue replays all that the base lacks. Only a merged predecessor's commits then come to nothing.
        (Strategy::Rebase, true) if are_predecessors(&context.repo, job, &foreign)? => {}
        (Strategy::Merge | Strategy::Rebase, true) => return Err(TaskError::ForeignCommitsInQueue { task }.into()),
        (Strategy::Squash, _) | (Strategy::Rebase, false) => {}
    }
    Ok(foreign)
}

fn are_predecessors(repo: &Repo, job: &Job, commits: &[Commit]) -> Result<bool> {
    if commits.is_empty() {
        return Ok(true);
    }
    let mut theirs = Vec::new();
    for Change { position, head, .. } in &job.predecessors {
        if let Some(head) = repo.resolve(head.commit.as_str())? {
            theirs.extend(repo.history(&head, Some(&position.base))?.into_iter().map(|one| one.commit));
        }
    }
    Ok(commits.iter().all(|commit| theirs.contains(commit)))
}

/// The trailers come last, where the developer's words can't stand in for them.
fn message(Job { poll, trailers, .. }: &Job) -> String {
    let summary = without_dividers(&text::for_terminal(poll.change.description.summary.trim()));
    let paragraphs = [poll.pr.title.clone(), summary, trailers.to_string()];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}
