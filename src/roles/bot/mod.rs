//! The reviewer at work on other people's PRs. Those are only text: nothing in them is run, and no setting is read from them.

mod repositories;

use rand::seq::IndexedRandom;

pub use repositories::{BotRepos, clone_of, clones, watched};

use super::context::JobContext;
use super::watch::Watch;
use super::{RepoContext, Supervisor};
use crate::agent::{self, Stop};
use crate::error::{Error, Result, TaskError};
use crate::forge::{self, Forge, PrState};
use crate::policy::{PrNumber, Principal, act};
use crate::review::{self, Assignment, Earlier};
use crate::text;
use crate::workflow::{self, ListedPull, Pull, PullEvent, PullSnapshot, PullStatus, PullStep, RepoName, Task, Trigger};
use repositories::BotRepo;

const MAX_DESCRIPTION: usize = 8_000;

pub struct Bot<'a> {
    pub context: &'a RepoContext,
    pub supervisor: &'a dyn Supervisor,
    pub repositories: &'a BotRepos,
}

impl Bot<'_> {
    /// `None` if the day's budget ran out, and the step is due again.
    pub async fn perform(&self, pull: &Pull, step: PullStep) -> Option<PullEvent> {
        let cx = JobContext::new(self.context, self.supervisor, Principal::Reviewer, None);
        let work = async {
            let hosted = self.repositories.get(self.context, &pull.id.repository).await?;
            match step {
                PullStep::Look => Ok(look(&cx, &hosted, pull).await?),
                PullStep::Review => review(&cx, &hosted, pull).await,
                PullStep::Post => Ok(post(&cx, &hosted, pull).await?),
            }
        };
        match work.await {
            Ok(event) => Some(event),
            Err(Stop::Budget(budget)) if budget.is_daily() => None,
            Err(Stop::Quota { resets, .. }) => {
                Some(PullEvent::Paused { until: workflow::step::pause_until(resets, jiff::Timestamp::now()) })
            }
            Err(Stop::Budget(budget)) => Some(PullEvent::BudgetSpent { budget }),
            Err(stop) => Some(PullEvent::Failed { error: stop.into() }),
        }
    }

    /// The open PRs that are not tasks. The votes on those in `with_findings` are counted on the way.
    pub async fn list(&self, repository: &RepoName, with_findings: &[u64]) -> Result<Vec<ListedPull>> {
        let hosted = self.repositories.get(self.context, repository).await?;
        let open = hosted.forge.open_prs().await?;
        for request in open.iter().filter(|request| with_findings.contains(&request.number)) {
            count_votes(self.context, self.supervisor, hosted.forge.as_ref(), &repository.host, request.number).await?;
        }
        let others = open.into_iter().filter(|request| !is_task(request));
        Ok(others
            .map(|request| ListedPull {
                number: request.number,
                base: request.base,
                head: request.head,
                draft: request.draft,
            })
            .collect())
    }
}

/// Finds a missing reviewer or key before the first PR does.
pub fn check_reviewers(context: &RepoContext) -> Result<()> {
    let reviewers = &context.config.roles.reviewers;
    reviewers.first().ok_or(TaskError::NoReviewer)?;
    reviewers.iter().try_for_each(|name| agent::connect(&context.config, name).map(drop))
}

/// A branch in a fork is never a task's, whatever it is called.
fn is_task(request: &forge::PullRequest) -> bool {
    request.branch.as_ref().is_some_and(|branch| branch.starts_with(Task::BRANCH_PREFIX))
}

async fn look(cx: &JobContext<'_>, hosted: &BotRepo, pull: &Pull) -> Result<PullEvent> {
    let (forge, number) = (hosted.forge.as_ref(), pull.id.number);
    let forge::FetchedPr { request, state, merge_base: start } = forge.fetch_pr(number).await?;
    let standing = match state {
        _ if is_task(&request) => PullStatus::Own,
        PrState::Closed | PrState::Merged(_) => PullStatus::Closed,
        PrState::Open if request.draft => PullStatus::Draft,
        PrState::Open if hosted.repo.tree_of(&start)? == hosted.repo.tree_of(&request.head)? => PullStatus::Empty,
        PrState::Open => PullStatus::Open,
    };
    if pull.last_review.is_some()
        && pull.seen.as_ref().is_some_and(|seen| seen.head != request.head || seen.base != request.base)
    {
        let permit = cx.permit::<act::PostReview>(PrNumber(number))?;
        forge.mark_reviewed(&permit, pull.is_wholly_reviewed_at(&request.head, &request.base)).await?;
    }
    if standing == PullStatus::Closed && !pull.reported.is_empty() {
        count_votes(cx.shared, cx.supervisor, forge, &pull.id.repository.host, number).await?;
    }
    let trusted = forge.tip(&request.base).await?.unwrap_or_else(|| start.clone());
    let description = text::clip(&format!("{}\n\n{}", request.title, request.body), MAX_DESCRIPTION).into_owned();
    Ok(PullEvent::Seen {
        sighting: PullSnapshot { standing, base: request.base, head: request.head, start, trusted, description },
        as_of: pull.noticed,
    })
}

async fn review(cx: &JobContext<'_>, hosted: &BotRepo, pull: &Pull) -> Result<PullEvent, Stop> {
    let config = &cx.shared.config;
    let (seen, (trigger, _)) = pull.seen.as_ref().zip(pull.queued).ok_or_else(|| Error::bug("No review is owed."))?;
    let name = config.roles.reviewers.choose(&mut rand::rng());
    let name = name.ok_or(Error::from(TaskError::NoReviewer))?;
    let assignment = Assignment {
        trusted: seen.trusted.clone(),
        depth: match trigger {
            Trigger::Opened => config.bot.opened,
            Trigger::Reopened => config.bot.reopened,
            Trigger::Ready => config.bot.ready,
            Trigger::Pushed => config.bot.pushed,
        },
        background: Some(seen.description.clone()),
        dismissed: cx.supervisor.dismissed_findings()?,
        earlier: pull.last_review.as_ref().map(|last| Earlier {
            from: last.start.clone(),
            head: last.head.clone(),
            verdict: last.verdict.clone(),
            replies: Vec::new(),
            reported: pull.reported.clone(),
        }),
        ..Assignment::new(seen.start.clone(), seen.head.clone())
    };
    let agent = agent::connect(config, name)?;
    let watch = Watch::new(cx, agent.as_ref(), format!("{} review {}", pull.id, pull.reviews + 1), Vec::new());
    let review = watch.review(&hosted.repo, name, assignment, None).await?;
    // A review that could read nothing is of no use to the author, so it is tried again and not posted.
    match (review.verdict.coverage.reviewed.as_slice(), review.verdict.coverage.failed.first()) {
        ([], Some(unread)) => {
            Err(Error::refused(&unread.reason, "Mend that, then ask the PM to review the open PRs.").into())
        }
        _ => Ok(PullEvent::Reviewed { review: Box::new(review) }),
    }
}

async fn post(cx: &JobContext<'_>, hosted: &BotRepo, pull: &Pull) -> Result<PullEvent> {
    let (forge, number) = (hosted.forge.as_ref(), pull.id.number);
    let review = pull.last_review.as_ref().ok_or_else(|| Error::bug("There is no review to post."))?;
    let permit = cx.permit::<act::PostReview>(PrNumber(number))?;
    let post =
        review::post(&review.verdict, &review.head, format!("bot-{}-{}", pull.reviews, review.head), &pull.reported);
    forge.post_review(&permit, &post).await?;
    let now = forge.fetch_pr(number).await?.request;
    if pull.is_wholly_reviewed_at(&now.head, &now.base) {
        forge.mark_reviewed(&permit, true).await?;
    }
    Ok(PullEvent::Posted)
}

/// Only an approver's vote counts. A finding marked wrong is not raised again, so an author could otherwise bury one.
pub(super) async fn count_votes(
    context: &RepoContext,
    supervisor: &dyn Supervisor,
    forge: &dyn Forge,
    host: &str,
    pr: u64,
) -> Result<()> {
    let approvers = context.config.forges.get(host).map_or(&[][..], |settings| &settings.approvers);
    let is_approver = |login: &&String| approvers.iter().any(|approver| approver.eq_ignore_ascii_case(login));
    for comment_votes in forge.comment_votes(pr).await? {
        let (up, down) = (comment_votes.up.iter().find(is_approver), comment_votes.down.iter().find(is_approver));
        if let (Some(finding), Some(voter)) = (review::finding_id(&comment_votes.markdown), up.or(down)) {
            supervisor.mark_finding(finding, up.is_some(), voter)?;
        }
    }
    Ok(())
}
