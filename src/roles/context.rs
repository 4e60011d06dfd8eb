//! What one job works with: its role's gate, the supervisor, and what all jobs share.

use super::{Supervisor, Workshop};
use crate::error::Result;
use crate::policy::{Act, Denial, Gate, Permit, Seat, Target};
use crate::workflow::{Effect, Event, TaskId, Work};

pub(super) struct JobContext<'a> {
    pub workshop: &'a Workshop,
    pub supervisor: &'a dyn Supervisor,
    pub gate: Gate,
    pub task: Option<TaskId>,
}

impl<'a> JobContext<'a> {
    pub fn new(workshop: &'a Workshop, supervisor: &'a dyn Supervisor, seat: Seat, task: Option<TaskId>) -> Self {
        Self { workshop, supervisor, gate: workshop.gate(seat), task }
    }

    /// For a part of the job that is another role's to do.
    pub fn acting_as(&self, seat: Seat) -> Self {
        Self::new(self.workshop, self.supervisor, seat, self.task)
    }

    pub fn permit<A: Act>(&self, target: Target<'_>) -> Result<Permit<A>> {
        self.logged(self.gate.permit(target))
    }

    /// Passes on the gate's answer, and logs it if it is a refusal.
    pub fn logged<T>(&self, answer: Result<T, Denial>) -> Result<T> {
        answer.or_else(|denial| {
            self.record(Event::Denied { attempt: denial.attempt.clone() })?;
            Err(denial.into())
        })
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.supervisor.record(event.by(self.gate.role().into(), self.task))
    }

    pub fn intend(&self, effect: Effect) -> Result<()> {
        self.record(Event::Intended { effect })
    }

    /// As the log has it now, with what this job has added.
    pub fn work(&self, task: TaskId) -> Result<Work> {
        Ok(self.supervisor.task(task)?.work)
    }
}
