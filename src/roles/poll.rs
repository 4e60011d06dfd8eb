//! Finds out what people and CI have done to a task's PR and branch.

use std::collections::BTreeSet;

use super::context::JobContext;
use super::{RepoContext, landing, report, restack};
use crate::error::{Cause, ForgeError, Result, TaskError};
use crate::forge::{PrState, PrStatus};
use crate::git::Repo;
use crate::workflow::step::poll::{Job, News};
use crate::workflow::step::report::Report;
use crate::workflow::step::restack::{Move, Restacked};
use crate::workflow::{Branch, Carried, Change, Commit, Mergeability, Position, PrComment, Task};

/// `cx` is the developer's, since a push by hand may have to be joined with its work.
pub(super) async fn poll(cx: &JobContext<'_>, job: &Job) -> Result<News> {
    Ok(look(cx, job).await?.0)
}

/// The news, with all that the forge says of the head, if it was asked.
pub(super) async fn look(cx: &JobContext<'_>, job: &Job) -> Result<(News, Option<Mergeability>)> {
    let (forge, Job { change, pr, .. }) = (cx.shared.forge().await?, job);
    if let Some(url) = pr.url.clone().filter(|_| !forge.is_remote()) {
        return Err(TaskError::ForgeNowLocal { task: change.task.id.to_string(), url }.into());
    }
    let Some(status) = own_pr_status(cx, job).await? else { return Ok((News::Lost, None)) };
    if let Some(news) = end_of(cx, job, &status)? {
        return Ok((news, None));
    }
    // A PR can lag behind its branch, so the branch is what counts.
    let head = status.request.head;
    let remote = if head == change.head.commit { Some(head) } else { forge.tip(change.branch()).await? };
    let pushed = pushed_by_hand(cx, change, remote).await?;
    let (report, found) = match pushed.is_none() && job.is_candidate {
        true => report::ask(cx, job).await.map(|(report, found)| (report, Some(found)))?,
        false => (Report::NONE, None),
    };
    // A PR also leaves the queue by being merged, which may have happened between the two questions.
    if report.failure.is_some()
        && job.may_be_queued
        && let Some(status) = own_pr_status(cx, job).await?
        && let Some(news) = end_of(cx, job, &status)?
    {
        return Ok((news, None));
    }
    let report = if job.lacks_word(&status.comments) { report.with_deleted_word() } else { report };
    Ok((News::Open { pushed, report, comments: unread(job, &status.comments) }, found))
}

fn unread(job: &Job, comments: &[PrComment]) -> Vec<PrComment> {
    comments.iter().filter(|comment| !job.handled_comments.contains(&comment.id)).cloned().collect()
}

/// `None` while the PR is open, and aimed where rolegate may have aimed it.
fn end_of(cx: &JobContext<'_>, job: &Job, PrStatus { request, state, comments }: &PrStatus) -> Result<Option<News>> {
    let base = &request.base;
    let is_stacked = base.starts_with(Task::BRANCH_PREFIX);
    let is_retargeted = !is_stacked && *base != job.pr.base && *base != job.change.position.target;
    Ok(match state {
        PrState::Merged(commit) if is_stacked => Some(News::MergedBeneath(commit.clone())),
        PrState::Merged(commit) if !is_retargeted => {
            landing::note(cx, job, commit)?;
            let (commit, comments) = (commit.clone(), unread(job, comments));
            let was_unwatched = job.may_be_queued && job.change.head.merge.is_some() && !comments.is_empty();
            Some(if was_unwatched { News::MergedUnread { commit, comments } } else { News::Merged(commit) })
        }
        PrState::Merged(_) | PrState::Closed => Some(News::Closed),
        PrState::Open => is_retargeted.then(|| News::Retargeted(base.clone())),
    })
}

/// The task's PR as it stands, unless the forge lacks it. A number alone proves nothing: the local forge's records
/// may have been removed or restored, and `origin` may be another repository by now.
pub(super) async fn own_pr_status(
    cx: &JobContext<'_>,
    Job { change, pr, commits, .. }: &Job,
) -> Result<Option<PrStatus>> {
    let (repo, forge) = (&cx.shared.repo, cx.shared.forge().await?);
    if pr.url.is_some() != forge.is_remote() {
        return Ok(None);
    }
    let status = match forge.pr_status(pr.number).await {
        Err(error) if matches!(*error.cause, Cause::Forge(ForgeError::NoLocalPr { .. })) => return Ok(None),
        status => status?,
    };
    let (branch, pushed, head) = (change.branch(), change.position.branch.remote.as_ref(), &status.request.head);
    if Some(head) == pushed {
        return Ok(Some(status));
    }
    // Only the local forge can give both the number and the branch to a second PR.
    let may_be_own = forge.is_remote()
        || commits.contains(head)
        || repo.branch_tip(branch)?.as_ref() == Some(head)
        || pushed.is_some_and(|pushed| repo.contains(head, pushed).unwrap_or(false));
    Ok((may_be_own && status.request.branch.as_deref() == Some(branch)).then_some(status))
}

/// The new position and head, if someone else has moved the branch: on the forge, to `remote`, or in this repository.
pub(super) async fn pushed_by_hand(
    cx: &JobContext<'_>,
    change: &Change,
    remote: Option<Commit>,
) -> Result<Option<Box<Restacked>>> {
    let repo = &cx.shared.repo;
    let (mut position, local) = (change.position.clone(), repo.branch_tip(change.branch())?);
    let Branch { local: known_local, remote: known_remote, .. } = &mut position.branch;
    let (theirs, known) = if let Some(theirs) = foreign(repo, change, remote, known_remote.as_ref())? {
        if local.as_ref() == Some(&theirs) {
            *known_local = local;
        }
        (theirs.clone(), known_remote.replace(theirs))
    } else if let Some(theirs) = moved_here(repo, change)? {
        (theirs.clone(), known_local.replace(theirs))
    } else {
        return Ok(None);
    };
    Ok(Some(Box::new(adopt(cx, change, position, &theirs, known.as_ref()).await?)))
}

/// The tip of the task's branch in this repository, if someone else has put it there.
pub(super) fn moved_here(repo: &Repo, change: &Change) -> Result<Option<Commit>> {
    foreign(repo, change, repo.branch_tip(change.branch())?, change.position.branch.local.as_ref())
}

/// The tip, unless it is the `known` one, or a push of rolegate's own that a crash kept out of the log.
pub(super) fn foreign(
    repo: &Repo,
    change: &Change,
    tip: Option<Commit>,
    known: Option<&Commit>,
) -> Result<Option<Commit>> {
    let head = &change.head.commit;
    let Some(tip) = tip.filter(|tip| Some(tip) != known && tip != head) else { return Ok(None) };
    let is_own = repo.contains(head, &tip)? && known.map_or(Ok(true), |known| repo.contains(&tip, known))?;
    Ok((!is_own).then_some(tip))
}

/// They may have merged the base in, or rebased onto it. That is no part of the task's own change.
pub(super) async fn new_start(context: &RepoContext, theirs: &Commit, start: &Commit) -> Result<Option<Commit>> {
    let repo = &context.repo;
    let Some(fork) = repo.merge_base(theirs, &context.base_commit().await?)? else { return Ok(None) };
    let is_new = repo.contains(&fork, start)? || !(repo.contains(theirs, start)? || repo.contains(start, &fork)?);
    Ok(is_new.then_some(fork))
}

/// Makes their commit the head, with the task's work since `known` on top. What they took off the branch stays off.
async fn adopt(
    cx: &JobContext<'_>,
    change: &Change,
    mut position: Position,
    theirs: &Commit,
    known: Option<&Commit>,
) -> Result<Restacked> {
    let (repo, (start, head)) = (&cx.shared.repo, change.range());
    if let Some(fork) = new_start(cx.shared, theirs, start).await? {
        (position.start, position.base) = (fork.clone(), fork);
    }
    let (parents, mut moved) = if known == Some(head) || repo.contains(theirs, head)? {
        repo.pin(&change.task, theirs).await?;
        (
            vec![theirs.clone()],
            Move { head: theirs.clone(), carried: Carried::Nothing, conflicts: Vec::new(), edited: Vec::new() },
        )
    } else {
        restack::join(cx, change, known.unwrap_or(start), theirs).await?
    };
    // Of what they changed, not what they brought in from the base.
    let own = BTreeSet::from_iter(repo.changed_paths(&position.start, &moved.head)?);
    moved.edited = repo.changed_paths(head, &moved.head)?.into_iter().filter(|path| own.contains(path)).collect();
    Ok(Restacked { position: Position { parents, ..position }, moved: Some(moved) })
}
