//! The reviewer: a model that did not write the task, at the head of the review pipeline.

use super::context::JobContext;
use super::repo_context::RepoContext;
use super::review_checkout::Checkout;
use super::transcript::TranscriptRecorder;
use crate::agent::{MaskedEntry, Observer, Stop};
use crate::attachments::{Attachments, Shown};
use crate::config::{UserConfig, language};
use crate::error::Result;
use crate::forge::PostedRounds;
use crate::messages;
use crate::policy::{PrNumber, act};
use crate::review::{self, Progress, ReviewContext, ReviewRequest, ReviewStore, Shell};
use crate::workflow::step::review::{Job, PostJob};
use crate::workflow::verdict::Dismissed;
use crate::workflow::{Change, Effect, Event, ModelCall, Review, Task};

pub(super) async fn review(cx: &JobContext<'_>, job: &Job) -> Result<Review, Stop> {
    let Change { task, position, head, description, .. } = &job.change;
    let summary = (!job.writers.is_empty()).then(|| format!("The developer's own summary: {}", description.summary));
    let attachments = [&job.spec.attachments[..], &description.screenshots].concat();
    let request = ReviewRequest {
        trusted: position.base.clone(),
        depth: cx.shared.config.review.depth,
        skip: cx.shared.settings.skip.clone(),
        task: Some(messages::statement(task.id, &job.spec)),
        background: summary.into_iter().collect(),
        passed_checks: head.passed_checks.clone(),
        attachments,
        shown: shown(cx, job).await?,
        standing: cx.standing_instructions()?,
        earlier: job.earlier.clone(),
        replies: description.replies.clone(),
        excluded: job.writers.clone(),
        preferred: job.reviewer.clone(),
        ..ReviewRequest::new(&cx.shared.repo, position.start.clone(), head.commit.clone())
    };
    // No model is paid until there is a place for its commands.
    cx.sandboxes(task.id).await?;
    let checkout = Checkout::new(cx, job);
    let review = run(cx, &cx.shared.config, "reviewer-", &request, Some(&checkout)).await;
    checkout.close().await;
    review
}

/// The developer's come first, since it is the oldest images that a small context leaves out.
async fn shown(cx: &JobContext<'_>, job: &Job) -> Result<Shown> {
    const CLAIM: &str = "The developer says that these screenshots show the result. That is a claim and no proof. \
                         Only `read` can open them.";
    let (store, held) = (Attachments::of(&cx.shared.repo), cx.shared.keys.held().await);
    let claimed = store.show(CLAIM, &job.change.description.screenshots, 0, held).await?;
    let given = store.show("The user attached these files to the task.", &job.spec.attachments, 0, held).await?;
    Ok(Shown { text: claimed.text + &given.text, images: [claimed.images, given.images].concat() })
}

pub(super) async fn post(cx: &JobContext<'_>, PostJob { task, pr, rounds }: &PostJob) -> Result<()> {
    let posted = PostedRounds { depth: cx.shared.config.review.depth, rounds: rounds.clone() };
    let permit = cx.permit::<act::PostReview>(PrNumber(*pr))?;
    cx.intend(Effect::Review)?;
    let key = format!("{task}-review-{}", rounds.count);
    let warning = review::post(&**cx.shared.forge().await?, &permit, &posted, key, None).await?;
    warning.map_or(Ok(()), |error| cx.record(Event::Warned { error }))
}

/// A review that the log records. Its transcripts' names start with `prefix` and the number of the round.
pub(super) async fn run(
    cx: &JobContext<'_>,
    config: &UserConfig,
    prefix: &str,
    request: &ReviewRequest,
    shell: Option<&dyn Shell>,
) -> Result<Review, Stop> {
    let round = request.earlier.as_ref().map_or(0, |earlier| earlier.count) + 1;
    let store = &TranscriptRecorder { cx, conversation: format!("{prefix}{round}") };
    let progress = &|progress: Progress<'_>| match progress {
        Progress::Denied(denial) => drop(cx.logged::<()>(Err(denial.clone()))),
        Progress::Retrying(cause, wait) => store.retrying(cause, wait),
        Progress::Warning(warning) => store.warn(warning),
        Progress::PacksRead(done, total) => {
            let line = messages::review::packs_read(done, total, language()) + "\n";
            cx.task.into_iter().for_each(|task| cx.supervisor.live().printed(task, &line));
        }
        _ => {}
    };
    let RepoContext { repo: checkout, folders, settings, .. } = cx.shared;
    let limits = config.limits.tightened(settings.limits);
    let context = ReviewContext { checkout, config, folders, limits, gate: &cx.gate, store, progress, shell };
    review::review(&context, request).await
}

impl ReviewStore for TranscriptRecorder<'_> {
    fn dismissed_findings(&self) -> Result<Dismissed> {
        self.cx.supervisor.dismissed_findings()
    }

    fn live_tasks(&self) -> Result<Vec<Task>> {
        Ok(self.cx.supervisor.live_tasks())
    }

    fn check_shared_limits(&self) -> Result<(), Stop> {
        self.cx.supervisor.may_spend(self.cx.task)
    }

    fn book(&self, call: &ModelCall) -> Result<()> {
        self.spent(call);
        Ok(())
    }

    fn transcribe(&self, conversation: &str, entry: &MaskedEntry) {
        let _ = self.cx.supervisor.transcribe(self.cx.task, &format!("{} {conversation}", self.conversation), entry);
    }
}
