//! The reviewer: a model that did not write the task, drawn at random, at the head of the review pipeline.

use std::collections::BTreeSet;

use async_trait::async_trait;
use rand::seq::IndexedRandom;
use tokio::sync::{Mutex, OnceCell};

use super::context::JobContext;
use super::developer;
use super::sandboxes::{self, TaskSandboxes};
use super::watch::Watch;
use crate::agent::{self, Stop, team};
use crate::config::UserConfig;
use crate::error::{Result, TaskError};
use crate::messages;
use crate::policy::{Target, act};
use crate::review::{self, Assignment, Earlier, Shell};
use crate::sandbox::{Purpose, Workspace};
use crate::workflow::step::review::{Job, PostJob};
use crate::workflow::{Change, Effect, Review};

pub(super) async fn review(cx: &JobContext<'_>, job: &Job) -> Result<Review, Stop> {
    let name = draw(&cx.workshop.config, job)?;
    let agent = agent::connect(&cx.workshop.config, name)?;
    let watch = Watch::new(cx, agent.as_ref(), format!("reviewer-{}", job.earlier.len() + 1), job.writers.clone());
    let checkout = Checkout { cx, job, opened: OnceCell::new() };
    let review = watch.review(&cx.workshop.repo, name, assignment(cx, job)?, Some(&checkout)).await;
    if let Some(opened) = checkout.opened.into_inner() {
        sandboxes::close(cx, opened.into_inner()).await?;
    }
    review
}

pub(super) async fn post(cx: &JobContext<'_>, PostJob { task, pr, review, earlier }: &PostJob) -> Result<()> {
    let key = format!("{task}-review-{}", earlier.len() + 1);
    let post = review::post(&review.verdict, &review.head, key, &reported(earlier));
    let permit = cx.permit::<act::PostReview>(Target::Task(*task))?;
    cx.intend(Effect::Review)?;
    cx.workshop.forge().await?.post_review(&permit, *pr, &post).await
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
        depth: cx.workshop.config.review.depth,
        skip: cx.workshop.settings.skip.clone(),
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

/// The throwaway checkout, made when a lens first runs a command. Lenses take turns in it.
struct Checkout<'a> {
    cx: &'a JobContext<'a>,
    job: &'a Job,
    opened: OnceCell<Mutex<Workspace>>,
}

impl Checkout<'_> {
    async fn open(&self) -> Result<Mutex<Workspace>> {
        let mut sandboxes = TaskSandboxes::for_job(self.cx, &self.job.environment, Target::ThrowawayCheckout)?;
        // If either setup fails, the reviewer's own commands show what is missing.
        sandboxes.prepare(self.cx).await?;
        let checkout = sandboxes.checkout(&self.job.change.head.commit, Purpose::Review).await?;
        checkout.set_up().await?;
        Ok(Mutex::new(checkout))
    }
}

#[async_trait]
impl Shell for Checkout<'_> {
    async fn run(&self, command: &str) -> Result<String, String> {
        let checkout = self.opened.get_or_try_init(|| self.open()).await.map_err(|error| error.cause.to_string())?;
        developer::shown(checkout.lock().await.run(command).await.map_err(|error| error.cause.to_string())?)
    }
}
