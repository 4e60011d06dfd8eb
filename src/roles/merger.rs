//! The merger: code, and no model. It merges the head that the user's word covers, on the base that it was tested on.

use super::context::JobContext;
use super::{by_hand, poll, sandboxes};
use crate::error::{Result, TaskError};
use crate::forge::{MergeOutcome, MergePlan};
use crate::policy::Principal;
use crate::text;
use crate::workflow::step::merge::{Job, Outcome, WaitJob, WaitOutcome};
use crate::workflow::step::poll::{Job as PollJob, News};
use crate::workflow::trailers::without_dividers;
use crate::workflow::{Change, CheckName, CheckState, Commit, Effect, Event, Strategy, Wait};

/// Whatever was true at the last step may have changed, so it asks again just before it merges.
pub(super) async fn merge(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let (repo, change @ Change { task, position, head, .. }) = (&cx.shared.repo, &job.poll.change);
    repo.recover().await?;
    // The log, and not the job, says what the user's word covers.
    let permit = cx.logged(cx.gate.permit_merge(&cx.supervisor.task(task.id)?))?;
    // This also finds a merge that happened just before a crash.
    let news = poll::poll(&cx.acting_as(Principal::Developer(task.id)), &job.poll).await?;
    if news != News::NONE {
        return Ok(Outcome::News(news));
    }
    if let Some(setback) = by_hand::uncovered(cx, task.id).await? {
        return Ok(Outcome::Uncovered(setback));
    }
    let base_tip = cx.shared.base_tip().await?;
    cx.shared.check_target(change)?;
    let foreign = foreign_commits(cx, job, base_tip.as_ref()).await?;
    if base_tip.as_ref().is_some_and(|tip| *tip != position.start) {
        return Ok(Outcome::BaseMoved);
    }
    if !sandboxes::recipe(cx.shared, &job.environment)?.checks.iter().all(|check| job.environment.ran.contains(check)) {
        return Ok(Outcome::ChecksOutdated(head.commit.clone()));
    }
    if awaits_ci(cx, &job.poll).await? {
        return Ok(Outcome::MustWait(Wait::Ci));
    }

    let files = repo.file_changes(&position.start, &head.commit)?;
    cx.record(Event::ChangeRecorded { head: head.commit.clone(), files })?;
    cx.intend(Effect::Merge)?;
    let plan = MergePlan {
        permit: &permit,
        tested: &head.commit,
        base_tip: base_tip.as_ref(),
        foreign: &foreign,
        strategy: job.strategy,
        message: &message(job),
    };
    Ok(match cx.shared.forge().await?.merge(&plan).await? {
        MergeOutcome::Merged(commit) => Outcome::Merged(commit),
        MergeOutcome::Queued => Outcome::MustWait(Wait::ForgeQueue),
        MergeOutcome::HeadMoved | MergeOutcome::BaseMoved | MergeOutcome::NeedsUpdate => {
            Outcome::MustWait(Wait::Branches)
        }
    })
}

pub(super) async fn wait(cx: &JobContext<'_>, WaitJob { poll: job, on }: &WaitJob) -> Result<WaitOutcome> {
    let Change { task, position, .. } = &job.change;
    let news = poll::poll(&cx.acting_as(Principal::Developer(task.id)), job).await?;
    if news != News::NONE {
        return Ok(WaitOutcome::News(news));
    }
    // CI is not worth the wait once the base has moved, since it has to run again.
    let is_pending = *on == Wait::ForgeQueue
        || (cx.shared.base_tip().await?.is_none_or(|tip| tip == position.start) && awaits_ci(cx, job).await?);
    Ok(if is_pending { WaitOutcome::Pending } else { WaitOutcome::Over })
}

/// CI that has just failed is news at the next poll.
async fn awaits_ci(cx: &JobContext<'_>, PollJob { change, pr, .. }: &PollJob) -> Result<bool> {
    let found = cx.shared.forge().await?.mergeability(pr.number, &change.head.commit, &change.position.target).await?;
    Ok(!change.head.waived().contains(&CheckName::ForgeCi)
        && found.checks.iter().any(|check| check.is_required && check.state != CheckState::Passed))
}

/// The word covers only the task's own commits. A squash or a rebase leaves the others out, and a merge commit can't.
async fn foreign_commits(cx: &JobContext<'_>, job: &Job, base_tip: Option<&Commit>) -> Result<Vec<Commit>> {
    let (context, change) = (cx.shared, &job.poll.change);
    let branches = if context.forge().await?.is_remote() { "refs/remotes/origin" } else { "refs/heads" };
    let base_ref = format!("{branches}/{}", context.base);
    let foreign = context.repo.foreign_commits(&change.head.commit, (&base_ref, base_tip), &job.starts)?;
    if job.strategy == Strategy::Merge && !foreign.is_empty() {
        return Err(TaskError::ForeignCommits { task: change.task.id.to_string() }.into());
    }
    Ok(foreign)
}

/// The trailers come last, where the developer's words can't stand in for them.
fn message(Job { poll, trailers, .. }: &Job) -> String {
    let summary = without_dividers(&text::for_terminal(poll.change.description.summary.trim()));
    let paragraphs = [poll.pr.title.clone(), summary, trailers.to_string()];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}
