//! What a worker tells its operator.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

use super::lease::LeaseEnd;
use crate::error::Error;
use crate::sandbox::Monitor;
use crate::sync::locked;
use crate::workflow::{Activity, TaskId};

/// A supervisor's name and version are its own words.
pub enum WorkerNews {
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
    tell: Box<dyn Fn(WorkerNews) + Send + Sync>,
    /// Each poller meets the same outage.
    waits: Mutex<usize>,
    refused: Mutex<BTreeSet<(String, String)>>,
}

impl Report {
    pub fn new(tell: impl Fn(WorkerNews) + Send + Sync + 'static) -> Self {
        Self { tell: Box::new(tell), waits: Mutex::default(), refused: Mutex::default() }
    }

    pub fn tell(&self, news: WorkerNews) {
        (self.tell)(news);
    }

    pub fn refuse(&self, supervisor: String, version: String) {
        if locked(&self.refused).insert((supervisor.clone(), version.clone())) {
            self.tell(WorkerNews::Refused { supervisor, version });
        }
    }
}

impl Monitor for Report {
    fn began(&self, activity: &Activity) {
        let mut waits = locked(&self.waits);
        *waits += 1;
        if let (Activity::Waiting { error }, 1) = (activity, *waits) {
            self.tell(WorkerNews::Waiting(error.clone()));
        }
    }

    fn ended(&self, _: &Activity) {
        let mut waits = locked(&self.waits);
        *waits -= 1;
        if *waits == 0 {
            self.tell(WorkerNews::WaitEnded);
        }
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Report")
    }
}
