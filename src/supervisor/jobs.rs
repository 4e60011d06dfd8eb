//! The jobs that are running: at most one for each task, and one for the PM.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::{AbortHandle, JoinSet};

use super::ledger::Ledger;
use crate::error::{Error, Result};
use crate::roles::{self, Workshop};
use crate::workflow::{Job, Message, Outcome, Reply, Step, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    Task(TaskId, Step),
    Pm,
}

pub(super) enum Ended {
    Task(TaskId, Step, Outcome),
    Pm(Result<Reply>),
    Interrupted,
}

#[derive(Default)]
pub(super) struct Jobs {
    set: JoinSet<Ended>,
    running: HashMap<tokio::task::Id, (Work, AbortHandle)>,
}

impl Work {
    /// The long ones, which have no outside effect and so can be dropped at any moment.
    fn is_interruptible(self) -> bool {
        matches!(self, Self::Pm | Self::Task(_, Step::Develop | Step::Check | Step::Review))
    }

    fn concerns(self, task: TaskId) -> bool {
        matches!(self, Self::Task(id, _) if id == task)
    }
}

impl Jobs {
    pub fn start_task(&mut self, workshop: Arc<Workshop>, ledger: Arc<Ledger>, job: Job) {
        let (task, step) = (job.task.id, job.step);
        self.start(Work::Task(task, step), async move {
            Ended::Task(task, step, roles::perform(&workshop, &*ledger, &job).await)
        });
    }

    pub fn start_pm(&mut self, workshop: Arc<Workshop>, ledger: Arc<Ledger>, message: Message) {
        self.start(Work::Pm, async move { Ended::Pm(roles::pm::reply(&workshop, &*ledger, &message).await) });
    }

    fn start(&mut self, work: Work, job: impl Future<Output = Ended> + Send + 'static) {
        let abort = self.set.spawn(job);
        self.running.insert(abort.id(), (work, abort));
    }

    pub fn running(&self) -> impl Iterator<Item = Work> {
        self.running.values().map(|(work, _)| *work)
    }

    pub fn has(&self, task: TaskId) -> bool {
        self.running().any(|work| work.concerns(task))
    }

    /// With `None`, every job that can be interrupted. Each still ends through [`Jobs::next`].
    pub fn interrupt(&self, task: Option<TaskId>) {
        for (work, abort) in self.running.values() {
            if work.is_interruptible() && task.is_none_or(|task| work.concerns(task)) {
                abort.abort();
            }
        }
    }

    /// `None` if nothing runs.
    pub async fn next(&mut self) -> Option<Ended> {
        let joined = self.set.join_next_with_id().await?;
        let id = joined.as_ref().map_or_else(tokio::task::JoinError::id, |(id, _)| *id);
        let (work, _) = self.running.remove(&id)?;
        Some(match (joined, work) {
            (Ok((_, ended)), _) => ended,
            (Err(error), _) if error.is_cancelled() => Ended::Interrupted,
            (Err(panic), Work::Task(task, step)) => Ended::Task(task, step, Outcome::Failed(Error::bug(panic))),
            (Err(panic), Work::Pm) => Ended::Pm(Err(Error::bug(panic))),
        })
    }
}
