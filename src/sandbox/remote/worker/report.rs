//! What a worker tells its operator.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

use super::lease::LeaseEnd;
use crate::error::Error;
use crate::sandbox::{Monitor, Waits};
use crate::sync::locked;
use crate::workflow::{Activity, TaskId};

pub enum WorkerEvent {
    Ready {
        address: String,
    },
    Leased {
        task: TaskId,
        supervisor: String,
    },
    Ended {
        task: TaskId,
        supervisor: String,
        end: LeaseEnd,
    },
    Unfit {
        task: TaskId,
        error: Error,
    },
    /// Once for each supervisor and version.
    Refused {
        supervisor: String,
        version: String,
    },
    Waiting(Error),
    WaitEnded,
    Draining,
}

pub struct Report {
    tell: Box<dyn Fn(WorkerEvent) + Send + Sync>,
    /// Each poller meets the same outage.
    waits: Mutex<Waits>,
    refused: Mutex<BTreeSet<(String, String)>>,
}

impl Report {
    pub fn new(tell: impl Fn(WorkerEvent) + Send + Sync + 'static) -> Self {
        Self { tell: Box::new(tell), waits: Mutex::default(), refused: Mutex::default() }
    }

    pub fn tell(&self, event: WorkerEvent) {
        (self.tell)(event);
    }

    pub fn refuse(&self, supervisor: String, version: String) {
        if locked(&self.refused).insert((supervisor.clone(), version.clone())) {
            self.tell(WorkerEvent::Refused { supervisor, version });
        }
    }
}

impl Monitor for Report {
    fn began(&self, activity: &Activity) {
        let mut waits = locked(&self.waits);
        let was_waiting = waits.newest().is_some();
        waits.begin(activity);
        if let Some(error) = waits.newest().filter(|_| !was_waiting) {
            self.tell(WorkerEvent::Waiting(error.clone()));
        }
    }

    fn ended(&self, activity: &Activity) {
        let mut waits = locked(&self.waits);
        waits.end(activity);
        if waits.newest().is_none() {
            self.tell(WorkerEvent::WaitEnded);
        }
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Report")
    }
}
