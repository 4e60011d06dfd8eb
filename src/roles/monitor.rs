//! Passes on what a job's sandboxes report, while they run.

use std::collections::BTreeSet;
use std::sync::{Mutex, Weak};

use super::Supervisor;
use super::context::JobContext;
use crate::sandbox::{Monitor, Waits};
use crate::sync::locked;
use crate::workflow::{Activity, Actor, Event, TaskId};

#[derive(Debug)]
pub(super) struct JobMonitor {
    supervisor: Weak<dyn Supervisor>,
    task: TaskId,
    actor: Actor,
    /// The log has the cause of the newest.
    waits: Mutex<Waits>,
}

impl JobMonitor {
    pub fn new(cx: &JobContext<'_>, task: TaskId) -> Self {
        Self { supervisor: cx.supervisor.downgrade(), task, actor: cx.gate.role().into(), waits: Mutex::default() }
    }

    fn with<T>(&self, act: impl FnOnce(&dyn Supervisor) -> T) -> Option<T> {
        self.supervisor.upgrade().map(|supervisor| act(&*supervisor))
    }

    /// If the write fails, the supervisor stops the job.
    fn record(&self, event: Event) {
        self.with(|supervisor| supervisor.record(event.by(Actor::Engine, self.task)));
    }

    fn change_waits(&self, change: impl FnOnce(&mut Waits)) {
        let mut waits = locked(&self.waits);
        let before = waits.newest().cloned();
        change(&mut waits);
        if waits.newest() != before.as_ref() {
            self.record(
                waits.newest().cloned().map_or(Event::WorkerWaitEnded, |error| Event::WorkerWaitBegan { error }),
            );
        }
    }
}

impl Monitor for JobMonitor {
    fn began(&self, activity: &Activity) {
        self.with(|supervisor| supervisor.live().began(self.task, activity));
        self.change_waits(|waits| waits.begin(activity));
    }

    fn ended(&self, activity: &Activity) {
        self.with(|supervisor| supervisor.live().ended(self.task, activity));
        self.change_waits(|waits| waits.end(activity));
    }

    fn printed(&self, lines: &str) {
        self.with(|supervisor| supervisor.live().printed(self.task, lines));
    }

    fn open_hosts(&self) -> BTreeSet<String> {
        self.with(|supervisor| supervisor.open_hosts()).unwrap_or_default()
    }

    fn placed(&self, worker: &str) {
        self.record(Event::Placed { worker: worker.into() });
    }

    fn lost(&self, worker: &str, has_answered: bool) {
        self.record(Event::WorkerLost { worker: worker.into(), has_answered });
    }

    /// If the write fails, the supervisor stops the job.
    fn refused(&self, host: &str) {
        self.with(|supervisor| {
            if supervisor.task(self.task).is_ok_and(|task| !task.refused_hosts().contains(&host)) {
                let _ =
                    supervisor.record(Event::HostsRefused { hosts: [host.into()].into() }.by(self.actor, self.task));
            }
        });
    }
}
