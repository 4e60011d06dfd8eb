//! What one job works with: its role's gate, the supervisor, and what all jobs share.

use std::sync::{Arc, OnceLock};

use tokio::sync::OnceCell;

use super::monitor::JobMonitor;
use super::{RepoContext, Supervisor};
use crate::error::Result;
use crate::instructions;
use crate::policy::{Act, Denial, Gate, Permit, Principal};
use crate::sandbox::{Sandboxes, TaskLog};
use crate::workflow::{Actor, Effect, Event, TaskId, Work};

pub(super) struct JobContext<'a> {
    pub shared: &'a RepoContext,
    pub supervisor: &'a dyn Supervisor,
    pub gate: Gate,
    pub task: Option<TaskId>,
    monitor: OnceLock<Arc<JobMonitor>>,
    sandboxes: OnceCell<Box<dyn Sandboxes>>,
}

impl<'a> JobContext<'a> {
    pub fn new(
        shared: &'a RepoContext,
        supervisor: &'a dyn Supervisor,
        principal: Principal,
        task: Option<TaskId>,
    ) -> Self {
        Self {
            shared,
            supervisor,
            gate: shared.gate(principal),
            task,
            monitor: OnceLock::new(),
            sandboxes: OnceCell::new(),
        }
    }

    pub fn monitor(&self, task: TaskId) -> Arc<JobMonitor> {
        self.monitor.get_or_init(|| JobMonitor::new(self, task).into()).clone()
    }

    /// Where the job's commands run. On workers, the first call waits for a slot, which the job keeps to its end.
    pub async fn sandboxes(&self, task: TaskId) -> Result<&dyn Sandboxes> {
        let open = || self.shared.sandboxes_for(task, self.monitor(task));
        Ok(&**self.sandboxes.get_or_try_init(open).await?)
    }

    /// For a part of the job that is another role's to do.
    pub fn acting_as(&self, principal: Principal) -> Self {
        Self::new(self.shared, self.supervisor, principal, self.task)
    }

    pub fn permit<A: Act>(&self, target: A::Target) -> Result<Permit<A>> {
        self.logged(self.gate.permit(target))
    }

    /// Passes on the gate's answer, and logs it if it is a refusal.
    pub fn logged<T>(&self, answer: Result<T, Denial>) -> Result<T> {
        answer.or_else(|denial| {
            self.record(Event::Denied { attempt: denial.attempt.clone() })?;
            Err(denial.into())
        })
    }

    /// The user's own, for the end of a system prompt.
    pub fn standing_instructions(&self) -> Result<String> {
        instructions::standing(&self.shared.folders, &self.supervisor.memory())
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.supervisor.record(event.by(self.gate.role().into(), self.task))
    }

    pub fn intend(&self, effect: Effect) -> Result<()> {
        self.record(Event::Intended { effect })
    }
}

impl TaskLog for JobContext<'_> {
    fn work(&self, task: TaskId) -> Result<Work> {
        Ok(self.supervisor.task(task)?.work)
    }

    fn record(&self, event: Event) -> Result<()> {
        match event {
            Event::EditedByHand { .. } => self.supervisor.record(event.by(Actor::User, self.task)),
            _ => JobContext::record(self, event),
        }
    }
}
