//! The reviewer: a model that did not write the task, drawn at random, at the head of the review pipeline.

use std::collections::BTreeSet;

use async_trait::async_trait;
use rand::seq::IndexedRandom;
use tokio::sync::{Mutex, OnceCell};

use super::desk::{Desk, Scribe};
use super::site::{self, Ground};
use super::{developer, news};
use crate::agent::{self, Entry, Observer, Stop, team};
use crate::config::UserConfig;
use crate::error::{Error, Result};
use crate::policy::{Denial, Target, act};
use crate::review::{self, Assignment, Earlier, Reviewer, Shell, Watcher};
use crate::sandbox::{Purpose, Workspace};
use crate::workflow::{Effect, Job, ModelName, Outcome, Review, Task, Usage};

pub(super) async fn review(desk: &Desk<'_>, job: &Job) -> Result<Outcome, Stop> {
    let (workshop, task) = (desk.workshop, &job.task);
    let name = draw(&workshop.config, task)?;
    let agent = agent::connect(&workshop.config, name)?;
    let assignment = assignment(desk, task)?;
    let watch = Watch { desk, task, asked: agent.model(), answered: std::sync::Mutex::default() };
    let checkout = Checkout { desk, job, opened: OnceCell::new() };
    let reviewer = Reviewer {
        repo: &workshop.repo,
        agent: agent.as_ref(),
        gate: &desk.gate,
        watcher: &watch,
        settings: &workshop.config.review,
        folders: &workshop.folders,
        stall: workshop.limits.stall.duration(),
        shell: Some(&checkout),
    };
    let verdict = reviewer.review(&assignment).await;
    if let Some(opened) = checkout.opened.into_inner() {
        site::leave(desk, opened.into_inner()).await?;
    }
    watch.check_independence()?;
    let (verdict, Assignment { from: start, to: head, .. }) = (verdict?, assignment);
    let verified = !watch.answered().contains(&None);
    let comment = review::comment(&verdict, &head);
    Ok(Outcome::Reviewed(Box::new(Review { start, head, agent: name.to_owned(), verified, comment, verdict })))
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
    desk.workshop.forge().await?.post_review(&permit, news::pr_number(task)?, &post).await?;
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
    assignment.background = Some(task.description.summary.clone());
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

/// Notes which models answer, since a router may fall back to the one that wrote the task.
struct Watch<'a> {
    desk: &'a Desk<'a>,
    task: &'a Task,
    asked: &'a ModelName,
    answered: std::sync::Mutex<BTreeSet<Option<ModelName>>>,
}

impl Watch<'_> {
    fn answered(&self) -> std::sync::MutexGuard<'_, BTreeSet<Option<ModelName>>> {
        self.answered.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn check_independence(&self) -> Result<()> {
        let config = &self.desk.workshop.config;
        let wrote_it =
            |model: &&ModelName| self.task.writers.iter().any(|writer| team::is_same(config, &writer.model, model));
        self.answered().iter().flatten().find(wrote_it).map_or(Ok(()), |model| {
            let cause = format!(
                "The review is void: {} was asked, but {model} answered, and that model wrote the task.",
                self.asked
            );
            Err(Error::refused(cause, "Turn off the provider's fallback, or change `reviewers`."))
        })
    }
}

impl Watcher for Watch<'_> {
    fn observer(&self, conversation: &str) -> Box<dyn Observer + '_> {
        let name = format!("reviewer-{} {conversation}", self.task.reviews.len() + 1);
        Box::new(Witness { watch: self, scribe: self.desk.scribe(name, self.asked) })
    }
}

struct Witness<'a> {
    watch: &'a Watch<'a>,
    scribe: Scribe<'a>,
}

#[async_trait]
impl Observer for Witness<'_> {
    async fn may_spend(&self) -> Result<(), Stop> {
        self.watch.check_independence()?;
        self.scribe.may_spend().await
    }

    async fn spent(&self, model: Option<&ModelName>, usage: Usage) {
        self.watch.answered().insert(model.cloned());
        self.scribe.spent(model, usage).await;
    }

    async fn record(&self, entry: &Entry) {
        self.scribe.record(entry).await;
    }

    async fn denied(&self, denial: &Denial) {
        self.scribe.denied(denial).await;
    }

    fn retrying(&self, cause: &str, wait: std::time::Duration) {
        self.scribe.retrying(cause, wait);
    }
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
        let checkout = self.opened.get_or_try_init(|| self.open()).await.map_err(|error| error.cause)?;
        developer::shown(checkout.lock().await.run(command).await.map_err(|error| error.cause)?)
    }
}
