//! The jobs that are running.

use std::collections::HashMap;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::workflow::step::{Outcome, Stopped};
use crate::workflow::{ListedPull, PullEvent, PullId, PullStep, Reply, RepoName, Step, TaskId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum JobId {
    Task(TaskId, Step),
    Pm,
    Pull(PullId, PullStep),
    /// Lists a repository's open PRs. The flag says that someone asked for it, and it is not just a poll.
    Listing(RepoName, bool),
}

pub(super) enum Ended {
    Task(TaskId, Outcome),
    Pm(Result<Reply>),
    Pull(PullId, PullEvent),
    Listing(RepoName, bool, Result<Vec<ListedPull>>),
    Interrupted,
}

#[derive(Default)]
pub(super) struct Jobs {
    set: JoinSet<Ended>,
    running: HashMap<tokio::task::Id, (JobId, CancellationToken)>,
}

impl JobId {
    pub fn concerns(&self, task: TaskId) -> bool {
        matches!(self, Self::Task(id, _) if *id == task)
    }

    /// The long ones, which have no outside effect and so can be dropped at any moment.
    fn is_interruptible(&self) -> bool {
        use Step::{Check, Develop, Review};
        matches!(
            self,
            Self::Pm | Self::Listing(..) | Self::Task(_, Develop | Check | Review) | Self::Pull(_, PullStep::Review)
        )
    }

    fn failed(self, error: Error) -> Ended {
        match self {
            Self::Task(task, step) => Ended::Task(task, Outcome::Stopped(step, Stopped::Failed(error))),
            Self::Pm => Ended::Pm(Err(error)),
            Self::Pull(pull, _) => Ended::Pull(pull, PullEvent::Failed { error }),
            Self::Listing(repository, asked) => Ended::Listing(repository, asked, Err(error)),
        }
    }
}

impl Jobs {
    pub fn start(&mut self, work: JobId, job: impl Future<Output = Ended> + Send + 'static) {
        self.start_with_cleanup(work, job, async {});
    }

    /// `cleanup` runs only if the job is interrupted, once it has been dropped.
    pub fn start_with_cleanup(
        &mut self,
        work: JobId,
        job: impl Future<Output = Ended> + Send + 'static,
        cleanup: impl Future<Output = ()> + Send + 'static,
    ) {
        let interrupt = CancellationToken::new();
        let job = interrupt.clone().run_until_cancelled_owned(Box::pin(job));
        let spawned = self.set.spawn(async {
            let Some(ended) = job.await else {
                cleanup.await;
                return Ended::Interrupted;
            };
            ended
        });
        self.running.insert(spawned.id(), (work, interrupt));
    }

    pub fn running(&self) -> impl Iterator<Item = &JobId> {
        self.running.values().map(|(work, _)| work)
    }

    pub fn has(&self, task: TaskId) -> bool {
        self.running().any(|work| work.concerns(task))
    }

    /// Drops those of the chosen jobs that can be dropped. Each still ends through [`Jobs::next`].
    pub fn interrupt(&self, is_chosen: impl Fn(&JobId) -> bool) {
        for (_, interrupt) in self.running.values().filter(|(work, _)| work.is_interruptible() && is_chosen(work)) {
            interrupt.cancel();
        }
    }

    /// `None` if nothing runs.
    pub async fn next(&mut self) -> Option<Ended> {
        let joined = self.set.join_next_with_id().await?;
        let id = joined.as_ref().map_or_else(tokio::task::JoinError::id, |(id, _)| *id);
        let (work, _) = self.running.remove(&id)?;
        Some(match joined {
            Ok((_, ended)) => ended,
            Err(panic) => work.failed(Error::bug(panic)),
        })
    }
}
