//! The reviewer: a model that did not write the task, drawn at random, at the head of the review pipeline.

use std::collections::BTreeSet;

use async_trait::async_trait;
use rand::seq::IndexedRandom;
use tokio::sync::{Mutex, OnceCell};

use super::desk::Desk;
use super::site::{self, Ground};
use super::watch::Watch;
use super::{developer, news};
use crate::agent::{self, Stop, team};
use crate::config::UserConfig;
use crate::error::{Error, Result};
use crate::policy::{Target, act};
use crate::review::{self, Assignment, Earlier, Shell};
use crate::sandbox::{Purpose, Workspace};
use crate::workflow::{Effect, Job, Outcome, Review, Task};

pub(super) async fn review(desk: &Desk<'_>, job: &Job) -> Result<Outcome, Stop> {
    let (workshop, task) = (desk.workshop, &job.task);
    let name = draw(&workshop.config, task)?;
    let agent = agent::connect(&workshop.config, name)?;
    let assignment = assignment(desk, task)?;
    let watch = Watch::new(desk, agent.as_ref(), format!("reviewer-{}", task.reviews.len() + 1), task.writer_models());
    let checkout = Checkout { desk, job, opened: OnceCell::new() };
    let review = watch.review(&workshop.repo, name, assignment, Some(&checkout)).await;
    if let Some(opened) = checkout.opened.into_inner() {
        site::leave(desk, opened.into_inner()).await?;
    }
    Ok(Outcome::Reviewed(Box::new(review?)))
}

pub(super) async fn post(desk: &Desk<'_>, task: &Task) -> Result<Outcome> {
    let (review, earlier) = task.reviews.split_last().ok_or_else(|| Error::bug("There is no review to post."))?;
    let post = review::post(
        &review.verdict,
        &review.head,
        format!("{}-review-{}", task.id, task.reviews.len()),
        &reported(earlier),
    );
    let permit = desk.permit::<act::PostReview>(Target::Task(task.id))?;
    desk.intend(Effect::Review)?;
    desk.workshop.forge().await?.post_review(&permit, news::pull_request(task)?.number, &post).await?;
    Ok(Outcome::Posted)
}

/// A task keeps its reviewer from round to round, unless that one failed to read it.
fn draw<'a>(config: &'a UserConfig, task: &Task) -> Result<&'a str> {
    let pool = team::reviewers(config, &task.writer_models());
    let last = task.reviews.last().filter(|review| review.verdict.coverage.failed.is_empty());
    let kept = pool.iter().find(|name| last.is_some_and(|review| review.agent == **name));
    kept.or_else(|| pool.choose(&mut rand::rng())).copied().ok_or_else(|| {
        Error::wrong("Every reviewer is a model that wrote this task.", "Add another model to `reviewers`.")
    })
}

fn assignment(desk: &Desk<'_>, task: &Task) -> Result<Assignment> {
    let footing = site::footing(task)?;
    let mut assignment = Assignment::new(footing.start.clone(), site::head(task)?.clone());
    assignment.trusted = footing.base.clone();
    assignment.depth = desk.workshop.config.review.depth;
    assignment.skip = desk.workshop.settings.skip.clone();
    assignment.task = Some(task.statement());
    let passed = task
        .head
        .iter()
        .flat_map(|head| &head.passed_checks)
        .map(|check| format!("\n\n`{check}` has passed on this commit."));
    assignment.background =
        Some(format!("The developer's own summary: {}{}", task.description.summary, String::from_iter(passed)));
    assignment.dismissed = desk.journal.dismissed_findings()?;
    assignment.earlier = task.reviews.last().map(|last| Earlier {
        from: last.start.clone(),
        head: last.head.clone(),
        verdict: last.verdict.clone(),
        replies: task.description.replies.clone(),
        reported: reported(&task.reviews),
    });
    Ok(assignment)
}

fn reported(reviews: &[Review]) -> BTreeSet<String> {
    let findings = reviews.iter().flat_map(|review| review.verdict.blockers.iter().chain(&review.verdict.suggestions));
    findings.map(|finding| finding.id.clone()).collect()
}

/// The throwaway checkout, made when a lens first runs a command. Lenses take turns in it.
struct Checkout<'a> {
    desk: &'a Desk<'a>,
    job: &'a Job,
    opened: OnceCell<Mutex<Workspace>>,
}

impl Checkout<'_> {
    async fn open(&self) -> Result<Mutex<Workspace>> {
        let mut ground = Ground::survey(self.desk, self.job, Target::ThrowawayCheckout)?;
        // If either setup fails, the reviewer's own commands show what is missing.
        ground.prepare(self.desk).await?;
        let checkout = ground.checkout(site::head(&self.job.task)?, Purpose::Review).await?;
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
