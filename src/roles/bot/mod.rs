//! The reviewer at work on other people's PRs. Those are only text: nothing in them is run, and no setting is read from them.

mod repositories;

use std::sync::Arc;

pub use repositories::{BotRepos, clone_of, clones, watched};

use super::context::JobContext;
use super::{RepoContext, Supervisor, reviewer};
use crate::agent::{self, Stop};
use crate::config::UserConfig;
use crate::config::review::Depth;
use crate::error::{Error, Kind, Result, ReviewError};
use crate::forge::{self, Forge, PostedRounds, PrState};
use crate::policy::{PrNumber, Principal};
use crate::review::{self, ReviewRequest};
use crate::text;
use crate::workflow::{
    self, Event, ListedPull, Pull, PullEvent, PullSnapshot, PullStatus, PullStep, RepoName, Task, Trigger,
};
use repositories::BotRepo;

const MAX_DESCRIPTION: usize = 8_000;

pub struct Bot {
    pub context: Arc<RepoContext>,
    pub supervisor: Arc<dyn Supervisor>,
    pub repositories: Arc<BotRepos>,
}

impl Bot {
    /// `None` if the day's budget ran out, and the step is due again.
    pub async fn perform(&self, pull: &Pull, step: PullStep) -> Option<PullEvent> {
        let cx = JobContext::new(&self.context, &*self.supervisor, Principal::Reviewer, None);
        let work = async {
            let hosted = self.repositories.get(&self.context, &pull.id.repository).await?;
            match step {
                PullStep::Fetch => Ok(fetch(&cx, &hosted, pull).await?),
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
        let hosted = self.repositories.get(&self.context, repository).await?;
        let open = hosted.forge.open_prs().await?;
        for request in open.iter().filter(|request| with_findings.contains(&request.number)) {
            count_votes(&self.context, &*self.supervisor, &*hosted.forge, &repository.host, request.number).await?;
        }
        let listed =
            |pr: forge::PullRequest| ListedPull { number: pr.number, base: pr.base, head: pr.head, draft: pr.draft };
        Ok(open.into_iter().filter(|request| !is_task(request)).map(listed).collect())
    }
}

/// Finds a missing reviewer or key before the first PR does.
pub fn check_reviewers(context: &RepoContext) -> Result<()> {
    let no_reviewers = || ReviewError::NoReviewers { file: context.folders.config_file().display().to_string() };
    watched(&context.config).try_for_each(|(repository, _)| {
        let config = BotRepos::config(context, &repository);
        config.roles.reviewers.first().ok_or_else(no_reviewers)?;
        config.roles.reviewers.iter().try_for_each(|name| agent::connect(config, name).map(drop))
    })
}

/// A branch in a fork is never a task's, whatever it is called.
fn is_task(request: &forge::PullRequest) -> bool {
    request.branch.as_ref().is_some_and(|branch| branch.starts_with(Task::BRANCH_PREFIX))
}

async fn fetch(cx: &JobContext<'_>, hosted: &BotRepo, pull: &Pull) -> Result<PullEvent> {
    let (forge, number) = (hosted.forge.as_ref(), pull.id.number);
    let forge::FetchedPr { request, state, merge_base: start } = forge.fetch_pr(number).await?;
    let standing = match state {
        _ if is_task(&request) => PullStatus::Own,
        PrState::Closed | PrState::Merged(_) => PullStatus::Closed,
        PrState::Open if request.draft => PullStatus::Draft,
        PrState::Open if hosted.repo.tree_of(&start)? == hosted.repo.tree_of(&request.head)? => PullStatus::Empty,
        PrState::Open => PullStatus::Open,
    };
    if pull.rounds.is_some()
        && pull.seen.as_ref().is_some_and(|seen| seen.head != request.head || seen.base != request.base)
    {
        label(cx, forge, number, pull.is_wholly_reviewed_at(&request.head, &request.base)).await?;
    }
    if standing == PullStatus::Closed && pull.has_findings() {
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
    let (seen, (trigger, _)) = pull.seen.as_ref().zip(pull.queued).ok_or_else(|| Error::bug("No review is owed."))?;
    let config = BotRepos::config(cx.shared, &pull.id.repository);
    let (depth, in_log) = (depth(config, trigger), last_round(config, pull));
    let earlier = hosted.forge.posted_rounds(pull.id.number).await?.or(in_log);
    let request = ReviewRequest {
        trusted: seen.trusted.clone(),
        depth,
        background: vec![seen.description.clone()],
        earlier: earlier.map(|earlier| earlier.before_review_at(depth)),
        ..ReviewRequest::new(&hosted.repo, seen.start.clone(), seen.head.clone())
    };
    let review = reviewer::run(cx, config, &format!("{} review ", pull.id), &request, None).await?;
    // A review that could read nothing is of no use to the author, so it is tried again and not posted.
    match (review.verdict.coverage.reviewed.as_slice(), review.verdict.coverage.failed.first()) {
        ([], Some(unread)) => Err(Stop::Failed(ReviewError::NothingRead { reason: unread.reason.clone() }.into())),
        _ => Ok(PullEvent::Reviewed { review: Box::new(review) }),
    }
}

async fn post(cx: &JobContext<'_>, hosted: &BotRepo, pull: &Pull) -> Result<PullEvent> {
    let (forge, number) = (hosted.forge.as_ref(), pull.id.number);
    let posted = last_round(BotRepos::config(cx.shared, &pull.id.repository), pull);
    let mut posted = posted.ok_or_else(|| Error::bug("There is no review to post."))?;
    let (rounds, earlier) = (&mut posted.rounds, forge.posted_rounds(number).await?);
    let key = format!("bot-{}-{}", rounds.count, rounds.head);
    if let Some(PostedRounds { rounds: earlier, .. }) = &earlier {
        rounds.reported.extend(earlier.finding_ids());
        rounds.count = rounds.count.max(earlier.count + 1);
    }
    if let Some(error) = review::post(forge, &cx.permit(PrNumber(number))?, &posted, key, earlier.as_ref()).await? {
        cx.record(Event::Warned { error })?;
    }
    let now = forge.fetch_pr(number).await?.request;
    if pull.is_wholly_reviewed_at(&now.head, &now.base) {
        label(cx, forge, number, true).await?;
    }
    Ok(PullEvent::Posted)
}

/// As the log has it.
fn last_round(config: &UserConfig, pull: &Pull) -> Option<PostedRounds> {
    Some(PostedRounds { depth: depth(config, pull.reviewed_for?), rounds: pull.rounds.clone()? })
}

fn depth(config: &UserConfig, trigger: Trigger) -> Depth {
    match trigger {
        Trigger::Opened => config.bot.opened,
        Trigger::Reopened => config.bot.reopened,
        Trigger::Ready => config.bot.ready,
        Trigger::Pushed => config.bot.pushed,
    }
}

/// An account that may not label still reviews.
async fn label(cx: &JobContext<'_>, forge: &dyn Forge, pr: u64, is_reviewed: bool) -> Result<()> {
    match forge.mark_reviewed(&cx.permit(PrNumber(pr))?, is_reviewed).await {
        Err(error) if error.kind != Kind::Passing => cx.record(Event::Warned { error }),
        marked => marked,
    }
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
