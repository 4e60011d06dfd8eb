//! The roles. Each turns a job into an outcome, and leaves the deciding to the workflow.

mod answer;
pub mod bot;
mod by_hand;
mod check;
mod clean_up;
mod context;
mod developer;
mod landing;
mod leave_queue;
mod live;
mod masked_keys;
mod merge_result;
mod merger;
mod monitor;
mod new_task;
pub mod pm;
mod poll;
mod publish;
mod repo_context;
mod report;
mod restack;
mod review_checkout;
mod reviewer;
mod sandboxes;
mod stack;
mod supervisor;
mod transcript;
mod trial;
mod trial_status;
mod unsubmitted;
mod worktree;

use context::JobContext;
pub use live::{Live, Progress};
pub use repo_context::RepoContext;
pub use supervisor::{Signal, Supervisor};
pub use trial::{TrialNews, open_shell, try_base, try_task};
pub use trial_status::TrialStatus;
pub use unsubmitted::Unsubmitted;

use crate::agent::Stop;
use crate::policy::Principal;
use crate::workflow::step::{Job, Outcome, Stopped};
use crate::workflow::{Actor, Step, TaskId};

pub async fn perform(context: &RepoContext, supervisor: &dyn Supervisor, task: TaskId, job: &Job) -> Outcome {
    let step = Step::from(job);
    let principal = match step.actor() {
        Actor::Reviewer => Principal::Reviewer,
        Actor::Merger => Principal::Merger,
        // What the engine does for a task, it does in the name of its developer.
        _ => Principal::Developer(task),
    };
    let running = matches!(step, Step::Develop | Step::Check | Step::Review).then(|| supervisor.live().start(task));
    let work = async {
        let cx = &JobContext::new(context, supervisor, principal, Some(task));
        Ok(match job {
            Job::Stack(job) => Outcome::Stack(stack::stack(cx, job).await?),
            Job::Develop(job) => Outcome::Develop(developer::develop(cx, job).await?),
            Job::TakeIn(job) => Outcome::TakeIn(by_hand::take_in(cx, job).await?),
            Job::Check(job) => Outcome::Check(check::check(cx, job).await?),
            Job::Publish(job) => Outcome::Publish(publish::publish(cx, job).await?),
            Job::Review(job) => Outcome::Review(Box::new(reviewer::review(cx, job).await?)),
            Job::Post(job, cleared) => {
                reviewer::post(cx, job).await?;
                Outcome::Post(report::after_post(cx, cleared.as_ref()).await?)
            }
            Job::Wait(job) => Outcome::Wait(merger::wait(cx, job).await?),
            Job::Merge(job) => Outcome::Merge(merger::merge(cx, job).await?),
            Job::LeaveQueue(job) => Outcome::LeaveQueue(leave_queue::leave_queue(cx, job).await?),
            Job::Answer(job) => Outcome::Answer(answer::answer(cx, job).await?),
            Job::CleanUp(job) => Outcome::CleanUp(clean_up::clean_up(cx, task, job).await?),
            Job::Poll(job) => Outcome::Poll(poll::poll(cx, job).await?),
        })
    };
    let stopped = |stop| match stop {
        Stop::Quota { cause, resets } => Stopped::Quota { cause, resets },
        // The day's budget comes back by itself, and is no fault of this task's.
        Stop::Budget(budget) if budget.is_daily() => Stopped::Interrupted,
        Stop::Budget(budget) => Stopped::Budget(budget.limit()),
        stop => Stopped::Failed(stop.into()),
    };
    let outcome = work.await.unwrap_or_else(|stop| Outcome::Stopped(step, stopped(stop)));
    if running.is_some() {
        context.slots_released().await;
    }
    outcome
}

/// Saves the work of a turn that was cut short.
pub async fn after_interruption(context: &RepoContext, supervisor: &dyn Supervisor, task: TaskId) {
    // This fails only with the log, and the next turn then takes the checkpoint.
    let _ =
        worktree::save_turn(&JobContext::new(context, supervisor, Principal::Developer(task), Some(task)), task).await;
    context.slots_released().await;
}
