//! The roles. Each turns a job into an outcome, and leaves the deciding to the workflow.

pub mod bot;
mod checks;
mod desk;
mod developer;
mod masked_keys;
mod merger;
mod news;
pub mod pm;
mod publisher;
mod reviewer;
mod site;
mod stacking;
mod tidy;
mod watch;
mod workshop;
mod worktree;

pub use desk::{Journal, Signal};
pub use site::open_shell;
pub use workshop::Workshop;

use crate::agent::Stop;
use crate::policy::Seat;
use crate::workflow::{Job, Outcome, Step, TaskId};
use desk::Desk;

/// Saves the work of a turn that was cut short.
pub async fn after_interruption(workshop: &Workshop, journal: &dyn Journal, task: TaskId) {
    // This fails only with the log, and the next turn then takes the checkpoint.
    let _ = worktree::save_turn(&Desk::new(workshop, journal, Seat::Developer(task), Some(task)), task).await;
}

pub async fn perform(workshop: &Workshop, journal: &dyn Journal, job: &Job) -> Outcome {
    let desk = |seat| Desk::new(workshop, journal, seat, Some(job.task.id));
    // What the engine does for a task, it does in the name of its developer.
    let developer = desk(Seat::Developer(job.task.id));
    let ended = match job.step {
        Step::Stack => stacking::stack(&developer, job).await.map_err(Stop::from),
        Step::Develop => developer::develop(&developer, job).await,
        Step::Check => checks::check(&developer, job).await.map_err(Stop::from),
        Step::Publish => publisher::publish(&developer, job).await.map_err(Stop::from),
        Step::Look => news::look(&developer, &job.task).await.map(Outcome::News).map_err(Stop::from),
        Step::Review => reviewer::review(&desk(Seat::Reviewer), job).await,
        Step::Post => reviewer::post(&desk(Seat::Reviewer), &job.task).await.map_err(Stop::from),
        Step::Land => merger::land(&desk(Seat::Merger), job).await.map_err(Stop::from),
        Step::Tidy => tidy::tidy(&desk(Seat::Merger), &job.task).await.map_err(Stop::from),
    };
    ended.unwrap_or_else(|stop| match stop {
        Stop::Stalled | Stop::Stuck(_) if job.step == Step::Develop => Outcome::Stalled { cause: stop.to_string() },
        Stop::Quota { cause, resets } => Outcome::QuotaSpent { cause: cause.to_string(), resets },
        // The day's budget comes back by itself, and is no fault of this task's.
        Stop::Budget(budget) if budget.is_daily() => Outcome::Interrupted,
        Stop::Budget(budget) => Outcome::BudgetSpent { limit: budget.limit() },
        Stop::Stalled | Stop::Stuck(_) | Stop::Failed(_) => Outcome::Failed(desk::error_of(stop)),
    })
}
