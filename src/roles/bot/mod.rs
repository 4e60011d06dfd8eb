//! The reviewer at work on other people's PRs. Those are only text: nothing in them is run, and no setting is read from them.

mod places;

use rand::seq::IndexedRandom;

pub use places::{Places, clone_of, clones, watched};

use super::context::JobContext;
use super::watch::Watch;
use super::{Supervisor, Workshop};
use crate::agent::{self, Stop};
use crate::error::{Error, Result, TaskError};
use crate::forge::{self, Forge, PrState};
use crate::policy::{Seat, Target, act};
use crate::review::{self, Assignment, Earlier};
use crate::text;
use crate::workflow::{self, Hosted, Listed, Pull, PullEvent, PullStep, Sighting, Standing, Task, Trigger};
use places::Place;

const MAX_DESCRIPTION: usize = 8_000;

pub struct Bot<'a> {
    pub workshop: &'a Workshop,
    pub supervisor: &'a dyn Supervisor,
    pub places: &'a Places,
}

impl Bot<'_> {
    /// `None` if the day's budget ran out, and the step is due again.
    pub async fn perform(&self, pull: &Pull, step: PullStep) -> Option<PullEvent> {
        let cx = JobContext::new(self.workshop, self.supervisor, Seat::Reviewer, None);
        let work = async {
            let place = self.places.get(self.workshop, &pull.id.repository).await?;
            match step {
                PullStep::Look => Ok(look(&cx, &place, pull).await?),
                PullStep::Review => review(&cx, &place, pull).await,
                PullStep::Post => Ok(post(&cx, &place, pull).await?),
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
    pub async fn list(&self, repository: &Hosted, with_findings: &[u64]) -> Result<Vec<Listed>> {
        let place = self.places.get(self.workshop, repository).await?;
        let open = place.forge.open_prs().await?;
        for request in open.iter().filter(|request| with_findings.contains(&request.number)) {
            count_votes(self.workshop, self.supervisor, place.forge.as_ref(), &repository.host, request.number).await?;
        }
        let others = open.into_iter().filter(|request| !is_task(request));
        Ok(others
            .map(|request| Listed {
                number: request.number,
                base: request.base,
                head: request.head,
                draft: request.draft,
            })
            .collect())
    }
}

/// Finds a missing reviewer or key before the first PR does.
pub fn check_reviewers(workshop: &Workshop) -> Result<()> {
    let reviewers = &workshop.config.roles.reviewers;
    reviewers.first().ok_or(TaskError::NoReviewer)?;
    reviewers.iter().try_for_each(|name| agent::connect(&workshop.config, name).map(drop))
}

/// A branch in a fork is never a task's, whatever it is called.
fn is_task(request: &forge::PullRequest) -> bool {
    request.branch.as_ref().is_some_and(|branch| branch.starts_with(Task::BRANCH_PREFIX))
}

async fn look(cx: &JobContext<'_>, place: &Place, pull: &Pull) -> Result<PullEvent> {
    let (forge, number) = (place.forge.as_ref(), pull.id.number);
    let forge::Pull { request, state, merge_base: start } = forge.pull(number).await?;
    let standing = match state {
        _ if is_task(&request) => Standing::Own,
        PrState::Closed | PrState::Merged(_) => Standing::Closed,
        PrState::Open if request.draft => Standing::Draft,
        PrState::Open if place.repo.tree_of(&start)? == place.repo.tree_of(&request.head)? => Standing::Empty,
        PrState::Open => Standing::Open,
    };
    if pull.last_review.is_some()
        && pull.seen.as_ref().is_some_and(|seen| seen.head != request.head || seen.base != request.base)
    {
        let permit = cx.permit::<act::PostReview>(Target::Repository)?;
        forge.mark_reviewed(&permit, number, pull.is_wholly_reviewed_at(&request.head, &request.base)).await?;
    }
    if standing == Standing::Closed && !pull.reported.is_empty() {
        count_votes(cx.workshop, cx.supervisor, forge, &pull.id.repository.host, number).await?;
    }
    let trusted = forge.tip(&request.base).await?.unwrap_or_else(|| start.clone());
    let description = text::clip(&format!("{}\n\n{}", request.title, request.body), MAX_DESCRIPTION).into_owned();
    Ok(PullEvent::Seen {
        sighting: Sighting { standing, base: request.base, head: request.head, start, trusted, description },
        as_of: pull.noticed,
    })
}

async fn review(cx: &JobContext<'_>, place: &Place, pull: &Pull) -> Result<PullEvent, Stop> {
    let config = &cx.workshop.config;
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
    let review = watch.review(&place.repo, name, assignment, None).await?;
    // A review that could read nothing is of no use to the author, so it is tried again and not posted.
    match (review.verdict.coverage.reviewed.as_slice(), review.verdict.coverage.failed.first()) {
        ([], Some(unread)) => {
            Err(Error::refused(&unread.reason, "Mend that, then ask the PM to review the open PRs.").into())
        }
        _ => Ok(PullEvent::Reviewed { review: Box::new(review) }),
    }
}

async fn post(cx: &JobContext<'_>, place: &Place, pull: &Pull) -> Result<PullEvent> {
    let (forge, number) = (place.forge.as_ref(), pull.id.number);
    let review = pull.last_review.as_ref().ok_or_else(|| Error::bug("There is no review to post."))?;
    let permit = cx.permit::<act::PostReview>(Target::Repository)?;
    let post =
        review::post(&review.verdict, &review.head, format!("bot-{}-{}", pull.reviews, review.head), &pull.reported);
    forge.post_review(&permit, number, &post).await?;
    let now = forge.pull(number).await?.request;
    if pull.is_wholly_reviewed_at(&now.head, &now.base) {
        forge.mark_reviewed(&permit, number, true).await?;
    }
    Ok(PullEvent::Posted)
}

/// Only an approver's vote counts. A finding marked wrong is not raised again, so an author could otherwise bury one.
pub(super) async fn count_votes(
    workshop: &Workshop,
    supervisor: &dyn Supervisor,
    forge: &dyn Forge,
    host: &str,
    pr: u64,
) -> Result<()> {
    let approvers = workshop.config.forges.get(host).map_or(&[][..], |settings| &settings.approvers);
    let is_approver = |login: &&String| approvers.iter().any(|approver| approver.eq_ignore_ascii_case(login));
    for thumbs in forge.thumbs(pr).await? {
        let (up, down) = (thumbs.up.iter().find(is_approver), thumbs.down.iter().find(is_approver));
        if let (Some(finding), Some(voter)) = (review::finding_id(&thumbs.markdown), up.or(down)) {
            supervisor.mark_finding(finding, up.is_some(), voter)?;
        }
    }
    Ok(())
}
