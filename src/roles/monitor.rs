//! Passes on what a job's sandboxes report, while they run.

use std::sync::Weak;

use super::Supervisor;
use super::context::JobContext;
use crate::sandbox::Monitor;
use crate::workflow::{Activity, Actor, Event, TaskId};

#[derive(Debug)]
pub(super) struct JobMonitor {
    supervisor: Weak<dyn Supervisor>,
    task: TaskId,
    actor: Actor,
}

impl JobMonitor {
    pub fn new(cx: &JobContext<'_>, task: TaskId) -> Self {
        Self { supervisor: cx.supervisor.downgrade(), task, actor: cx.gate.role().into() }
    }

    fn with<T>(&self, act: impl FnOnce(&dyn Supervisor) -> T) -> Option<T> {
        self.supervisor.upgrade().map(|supervisor| act(&*supervisor))
    }
}

impl Monitor for JobMonitor {
    fn began(&self, activity: &Activity) {
        self.with(|supervisor| supervisor.live().began(self.task, activity));
    }

    fn ended(&self, activity: &Activity) {
        self.with(|supervisor| supervisor.live().ended(self.task, activity));
    }

    fn printed(&self, lines: &str) {
        self.with(|supervisor| supervisor.live().printed(self.task, lines));
    }

    fn allows(&self, host: &str) -> bool {
        self.with(|supervisor| supervisor.is_host_open(host)) == Some(true)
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
