//! Puts a checked head on its branch and its PR, unless it holds something that must not leave the machine.

use super::context::JobContext;
use super::{poll, report};
use crate::error::{Error, Result, TaskError};
use crate::forge::{PrContent, PushOutcome, outgoing};
use crate::policy::{Permit, TaskBranch, act};
use crate::workflow::step::poll::News;
use crate::workflow::step::publish::{Job, Outcome};
use crate::workflow::step::report::Report;
use crate::workflow::{Change, Commit, Effect, PullRequest, PushConcern};
use crate::{messages, text};

pub(super) async fn publish(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    if let Some(outcome) = changed_meanwhile(cx, job).await? {
        return Ok(outcome);
    }
    let (repo, position, base_tip) = (&cx.shared.repo, &job.change.position, cx.shared.base_commit().await?);
    // What the user has taken out of the base must not come back with this push.
    let is_rewritten = !repo.contains(&base_tip, &position.base)? && !repo.is_empty_root(&position.base)?;
    if is_rewritten && job.beneath.is_none() && position.target == cx.shared.base && !job.has_begun {
        return Ok(Outcome::BaseRewritten);
    }
    let holds = holds(cx, job, base_tip).await?;
    if !holds.is_empty() {
        return Ok(Outcome::Held(holds));
    }
    if push(cx, job).await? { open_pr(cx, job).await } else { Ok(Outcome::Overtaken) }
}

/// What has to be dealt with first: the PR has ended, someone has pushed, or the branch's name is taken.
async fn changed_meanwhile(cx: &JobContext<'_>, Job { change, poll: pr, .. }: &Job) -> Result<Option<Outcome>> {
    if let Some(pr) = pr {
        let news = poll::poll(cx, pr).await?;
        return Ok((!matches!(news, News::Open { pushed: None, .. })).then_some(Outcome::News(news)));
    }
    let (mut position, name, head) = (change.position.clone(), change.branch(), &change.head.commit);
    let remote = cx.shared.forge().await?.tip(name).await?;
    if position.branch.remote.is_some() {
        let pushed = poll::pushed_by_hand(cx, change, remote).await?;
        return Ok(pushed
            .is_some()
            .then(|| Outcome::News(News::Open { pushed, report: Report::NONE, comments: Vec::new() })));
    }
    // Another clone has a task of the same number, or the user has a branch of that name.
    let mut tips = remote.into_iter().chain(cx.shared.repo.branch_tip(name)?);
    if tips.all(|tip| position.parents.contains(&tip) && tip != position.start || tip == *head) {
        return Ok(None);
    }
    position.branch.name = Some(format!("{name}-{}", head.short()));
    Ok(Some(Outcome::Renamed(Box::new(position))))
}

/// Returns false if someone else pushed just before.
async fn push(cx: &JobContext<'_>, job: &Job) -> Result<bool> {
    let change = &job.change;
    let (repo, head, branch) = (&cx.shared.repo, &change.head.commit, change.branch());
    let (permit, local) = (cx.permit::<act::WriteBranch>(TaskBranch(branch.into()))?, repo.branch_tip(branch)?);
    cx.intend(Effect::Push)?;
    // A workflow that runs only for PRs into the base would miss a push that came first.
    if job.poll.as_ref().is_some_and(|poll| poll.pr.url.is_some() && poll.pr.base != base(job)) {
        describe(cx, job, &cx.permit(TaskBranch(branch.into()))?, None).await?;
    }
    if local.as_ref() != Some(head) {
        repo.move_branch(&permit, head, local.as_ref()).await?;
    }
    let PushOutcome::Behind(tip) = cx.shared.forge().await?.push(&permit, head).await? else { return Ok(true) };
    match poll::foreign(repo, change, Some(tip), change.position.branch.remote.as_ref())? {
        Some(_) => Ok(false),
        None => Err(TaskError::BranchRewritten { branch: branch.to_owned() }.into()),
    }
}

async fn open_pr(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let Change { task, position, head, description, .. } = &job.change;
    let permit = cx.permit(TaskBranch(job.change.branch().into()))?;
    cx.intend(Effect::PullRequest)?;
    let replies: String =
        description.replies.iter().map(|reply| format!("\n\n{}", text::for_markdown(reply))).collect();
    let key = format!("{}-replies-{}", task.id, job.reviews);
    let markdown = format!("**The developer replies, at {}:**{replies}", head.commit.short());
    let reply = (!replies.is_empty() && !head.is_reviewed).then_some((key.as_str(), markdown.as_str()));
    let pr = describe(cx, job, &permit, reply).await?;
    let digest = cx.shared.repo.change_digest(&position.start, &head.commit)?;
    let report = report::after_push(cx, &job.change, pr.number).await?;
    Ok(Outcome::Published { head: head.commit.clone(), digest, pr, report })
}

/// Opens the PR, or brings its text and its base up to date.
async fn describe(
    cx: &JobContext<'_>,
    job: &Job,
    permit: &Permit<act::OpenPr>,
    reply: Option<(&str, &str)>,
) -> Result<PullRequest> {
    let (Change { task, description, .. }, base) = (&job.change, base(job));
    let title = cx.shared.settings.subject(task.id, description.title.as_ref().unwrap_or(&job.spec.title));
    let pr = cx
        .shared
        .forge()
        .await?
        .publish(permit, &PrContent { base, title: &title, markdown: &body(job), reply })
        .await?;
    Ok(PullRequest { number: pr.number, title, base: base.to_owned(), url: pr.url })
}

fn base(job: &Job) -> &str {
    job.beneath.as_ref().unwrap_or(&job.change.position.target)
}

/// Suspected secrets, CI changes and stray files that the user has not allowed, in all that the forge does not have yet.
async fn holds(cx: &JobContext<'_>, job: &Job, base_tip: Commit) -> Result<Vec<PushConcern>> {
    let Job { change, allowed, added_by_hand, .. } = job;
    let (forge, position) = (cx.shared.forge().await?, &change.position);
    if !forge.is_remote() {
        return Ok(Vec::new());
    }
    let published =
        Vec::from_iter(position.stacked_on.values().chain(&position.branch.remote).cloned().chain([base_tip]));
    let held = cx.shared.keys.held().await.keys().iter().cloned().chain(forge.token().await?).collect();
    let (repo, head) = (cx.shared.repo.clone(), change.head.commit.clone());
    let added = added_by_hand.clone();
    let search = tokio::task::spawn_blocking(move || outgoing::inspect(&repo, &published, &head, &held, &added));
    let concerns = search.await.map_err(Error::bug)??;
    Ok(concerns.into_iter().filter(|concern| !allowed.contains(&concern.fingerprint)).collect())
}

fn body(Job { change, spec, writers, .. }: &Job) -> String {
    let issue = spec.issue.map(|number| format!("\n\nFor #{number}.")).unwrap_or_default();
    let writers = text::for_markdown(&writers.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
    let credit = if writers.is_empty() { writers } else { format!("\n\nWritten by {writers}.") };
    format!(
        "{}{issue}\n\n<details><summary>{}</summary>\n\n{}\n\n</details>{credit}",
        text::for_markdown(&change.description.summary),
        change.task.id,
        text::fenced(&text::clip(&messages::statement(change.task.id, spec), 30_000)),
    )
}
