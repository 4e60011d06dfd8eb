//! The steps of a task's life. Each has a `Job`, with all that it needs, and an `Outcome` of its own.
//!
//! What follows from each outcome is the table of events in `docs/roles.md`.

pub mod answer;
pub mod check;
pub mod clean_up;
pub(super) mod comments;
pub mod develop;
mod environment;
pub mod leave_queue;
pub mod merge;
pub mod poll;
pub mod publish;
pub mod report;
pub mod restack;
pub mod review;
mod setback;
pub mod stack;
pub mod take_in;
pub mod wait;

use std::time::Duration;

pub use environment::Environment;
use jiff::Timestamp;

use super::{Actor, Block, Event, Fact, Limit, Review, State, Strategy, Task};
use crate::error::{Cause, Error, Kind, TaskError};

/// For a quota whose provider does not say when it resets.
const QUOTA_PAUSE: Duration = Duration::from_secs(15 * 60);
/// For a forge that is down, or whose rate limit is used up.
const OUTAGE_PAUSE: Duration = Duration::from_secs(30);
const PAUSES_IN_A_ROW: u32 = 150;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// A step, with what it needs. [`Step`] is its kind alone.
#[derive(Clone, Debug, strum::EnumDiscriminants)]
#[strum_discriminants(name(Step))]
pub enum Job {
    Stack(stack::Job),
    Develop(develop::Job),
    /// It is due once an edit is known. The supervisor looks for one whenever the user says to run.
    TakeIn(take_in::Job),
    Check(check::Job),
    Publish(publish::Job),
    Review(review::Job),
    /// With the PR to look at afterwards, if the review has cleared its head.
    Post(review::PostJob, Option<poll::Job>),
    Wait(wait::Job),
    Merge(merge::Job),
    LeaveQueue(poll::Job),
    Answer(answer::Job),
    CleanUp(clean_up::Job),
    /// It is never due. The supervisor runs it at intervals, and when a webhook comes.
    Poll(poll::Job),
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Stack(stack::Outcome),
    Develop(develop::Outcome),
    TakeIn(take_in::Outcome),
    Check(check::Outcome),
    Publish(publish::Outcome),
    Review(Box<Review>),
    Post(report::Report),
    Wait(wait::Outcome),
    Merge(merge::Outcome),
    LeaveQueue(leave_queue::Outcome),
    Answer(answer::Outcome),
    /// With the refs that hold unmerged work.
    CleanUp(Vec<String>),
    Poll(poll::News),
    Stopped(Step, Stopped),
}

/// How any step can end without its outcome.
#[derive(Clone, Debug)]
pub enum Stopped {
    Quota {
        cause: Cause,
        resets: Option<Timestamp>,
    },
    Budget(Limit),
    /// Nothing is wrong with the task, and the step is due again.
    Interrupted,
    Failed(Error),
}

/// The settings that decide what follows from an outcome.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub review_rounds: u32,
    pub ci_wait: Duration,
    /// For a word that names none.
    pub usual_strategy: Strategy,
}

impl Step {
    pub fn actor(self) -> Actor {
        match self {
            Self::Develop | Self::Publish => Actor::Developer,
            Self::Review | Self::Post => Actor::Reviewer,
            Self::Wait | Self::Merge | Self::LeaveQueue | Self::Answer | Self::CleanUp => Actor::Merger,
            Self::Stack | Self::TakeIn | Self::Check | Self::Poll => Actor::Engine,
        }
    }

    /// Whether it only looks or tidies, so that its failure is a warning, and neither pauses nor blocks the task.
    pub fn is_chore(self) -> bool {
        matches!(self, Self::Poll | Self::LeaveQueue | Self::Answer | Self::CleanUp)
    }

    /// Records events in the name of the step's role.
    fn facts(self, task: &Task, events: impl IntoIterator<Item = Event>) -> Vec<Fact> {
        let actor = |event: &Event| match event {
            Event::TakenBack => Actor::Pm,
            Event::MergeRefused { .. } => Actor::Merger,
            _ => self.actor(),
        };
        events.into_iter().map(|event| Fact { actor: actor(&event), task: Some(task.id), event }).collect()
    }
}

impl State {
    /// `None` if the task has not come that far, which is never so for a step that is due.
    pub fn job(&self, task: &Task, step: Step) -> Option<Job> {
        Some(match step {
            Step::Stack => Job::Stack(stack::Job::of(self, task)),
            Step::Develop => Job::Develop(develop::Job::of(self, task)?),
            Step::TakeIn => Job::TakeIn(take_in::Job::of(task)?),
            Step::Check => Job::Check(check::Job::of(self, task)?),
            Step::Publish => Job::Publish(publish::Job::of(self, task)?),
            Step::Review => Job::Review(review::Job::of(self, task)?),
            Step::Post => Job::Post(review::PostJob::of(task)?, poll::Job::of(task).filter(|_| task.is_cleared())),
            Step::Wait => Job::Wait(wait::Job::of(task)?),
            Step::Merge => Job::Merge(merge::Job::of(self, task)?),
            Step::LeaveQueue => Job::LeaveQueue(poll::Job::of(task)?),
            Step::Answer => Job::Answer(answer::Job::of(task)?),
            Step::CleanUp => Job::CleanUp(clean_up::Job::of(task)?),
            Step::Poll => Job::Poll(poll::Job::of(task)?),
        })
    }

    pub fn conclude(&self, task: &Task, outcome: Outcome, rules: Rules, now: Timestamp) -> Vec<Fact> {
        match outcome {
            Outcome::Stack(outcome) => outcome.facts(self, task, rules),
            Outcome::Develop(outcome) => Step::Develop.facts(task, outcome.events(task)),
            Outcome::TakeIn(outcome) => Step::TakeIn.facts(task, outcome.events(task)),
            Outcome::Check(outcome) => Step::Check.facts(task, outcome.events(task)),
            Outcome::Publish(outcome) => outcome.facts(self, task, rules),
            Outcome::Review(review) => Step::Review.facts(task, [Event::Reviewed { review }]),
            Outcome::Post(report) => {
                [Step::Post.facts(task, review::after_post(task, rules)), Step::Poll.facts(task, report.events(task))]
                    .concat()
            }
            Outcome::Wait(outcome) => outcome.facts(self, task, rules, now),
            Outcome::Merge(outcome) => outcome.facts(self, task, rules, now),
            Outcome::LeaveQueue(outcome) => outcome.facts(self, task, rules),
            Outcome::Answer(outcome) => Step::Answer.facts(task, outcome.events()),
            Outcome::CleanUp(kept) => Step::CleanUp.facts(task, [Event::CleanedUp { kept }]),
            Outcome::Poll(news) => news.facts(self, task, rules),
            Outcome::Stopped(step, stopped) => step.facts(task, stopped.event(task, step, now)),
        }
    }
}

impl Outcome {
    /// Whether the step that is due next should not start at once.
    pub fn must_wait(&self) -> bool {
        matches!(
            self,
            Self::Wait(wait::Outcome::Pending | wait::Outcome::Queue { .. })
                | Self::Merge(merge::Outcome::MustWait(_))
                | Self::Stopped(Step::CleanUp, Stopped::Failed(_))
        )
    }
}

impl Stopped {
    fn event(self, task: &Task, step: Step, now: Timestamp) -> Option<Event> {
        let is_chore = step.is_chore();
        let is_for_merge = task.consent().is_some() && matches!(step, Step::Stack | Step::Wait | Step::Merge);
        let may_pause = task.tries().delays < PAUSES_IN_A_ROW && !is_chore;
        Some(match self {
            Self::Interrupted => return None,
            Self::Quota { cause, resets } if may_pause => Event::Paused { cause, until: pause_until(resets, now) },
            Self::Quota { cause, .. } => {
                Block::Fault { error: TaskError::QuotaGone { inner: cause.into() }.into() }.into()
            }
            Self::Budget(limit) => Block::Budget { limit }.into(),
            Self::Failed(error) if error.kind == Kind::Passing && may_pause => {
                Event::Paused { cause: *error.cause, until: now + OUTAGE_PAUSE }
            }
            Self::Failed(error) if is_chore => Event::Warned { error },
            Self::Failed(error) if is_for_merge => Event::MergeRefused { error: error.into() },
            Self::Failed(error) => Block::Fault { error }.into(),
        })
    }
}

/// When to try again after a provider's quota ran out.
pub fn pause_until(resets: Option<Timestamp>, now: Timestamp) -> Timestamp {
    resets.unwrap_or(now + QUOTA_PAUSE).max(now + SHORTEST_PAUSE)
}
