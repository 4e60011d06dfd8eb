//! The reviewer: a model that did not write the task, drawn at random, at the head of the review pipeline.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;

use super::context::JobContext;
use super::review_checkout::Checkout;
use super::watch::Watch;
use crate::agent::{self, Stop, team};
use crate::config::UserConfig;
use crate::error::{Result, TaskError};
use crate::messages;
use crate::policy::{PrNumber, act};
use crate::review::{self, Assignment, Earlier};
use crate::workflow::step::review::{Job, PostJob};
use crate::workflow::{Change, Effect, Review};

pub(super) async fn review(cx: &JobContext<'_>, job: &Job) -> Result<Review, Stop> {
    let name = draw(&cx.shared.config, job)?;
    let agent = agent::connect(&cx.shared.config, name)?;
    let watch = Watch::new(cx, agent.as_ref(), format!("reviewer-{}", job.earlier.len() + 1), job.writers.clone());
    let checkout = Checkout::new(cx, job);
    let review = watch.review(&cx.shared.repo, name, assignment(cx, job)?, Some(&checkout)).await;
    checkout.close().await?;
    review
}

pub(super) async fn post(cx: &JobContext<'_>, PostJob { task, pr, review, earlier }: &PostJob) -> Result<()> {
    let key = format!("{task}-review-{}", earlier.len() + 1);
    let post = review::post(&review.verdict, &review.head, key, &reported(earlier));
    let permit = cx.permit::<act::PostReview>(PrNumber(*pr))?;
    cx.intend(Effect::Review)?;
    cx.shared.forge().await?.post_review(&permit, &post).await
}

/// A task keeps its reviewer from round to round, unless that one failed to read it.
fn draw<'a>(config: &'a UserConfig, job: &Job) -> Result<&'a str> {
    let pool = team::reviewers(config, &job.writers);
    let last = job.earlier.last().filter(|review| review.verdict.coverage.failed.is_empty());
    let kept = pool.iter().find(|name| last.is_some_and(|review| review.agent == **name));
    Ok(kept.or_else(|| pool.choose(&mut rand::rng())).ok_or(TaskError::NoOtherReviewer)?)
}

fn assignment(cx: &JobContext<'_>, job: &Job) -> Result<Assignment> {
    let Change { task, position, head, description, .. } = &job.change;
    let passed: String =
        head.passed_checks.iter().map(|check| format!("\n\n`{check}` has passed on this commit.")).collect();
    Ok(Assignment {
        trusted: position.base.clone(),
        depth: cx.shared.config.review.depth,
        skip: cx.shared.settings.skip.clone(),
        task: Some(messages::statement(task.id, &job.spec)),
        background: Some(format!("The developer's own summary: {}{passed}", description.summary)),
        dismissed: cx.supervisor.dismissed_findings()?,
        earlier: job.earlier.last().map(|last| Earlier {
            from: last.start.clone(),
            head: last.head.clone(),
            verdict: last.verdict.clone(),
            replies: description.replies.clone(),
            reported: reported(&job.earlier),
        }),
        ..Assignment::new(position.start.clone(), head.commit.clone())
    })
}

fn reported(reviews: &[Review]) -> BTreeSet<String> {
    let findings = reviews.iter().flat_map(|review| review.verdict.blockers.iter().chain(&review.verdict.suggestions));
    findings.map(|finding| finding.id.clone()).collect()
}
