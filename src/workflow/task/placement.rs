//! Where a task's present step runs, if that is on a worker.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::workflow::Event;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub worker: Option<String>,
    /// Why the step can't go on yet.
    pub wait: Option<Error>,
}

impl Placement {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Placed { worker } => *self = Self { worker: Some(worker.clone()), wait: None },
            Event::WorkerLost { .. } => self.worker = None,
            Event::WorkerWaitBegan { error } => self.wait = Some(error.clone()),
            Event::WorkerWaitEnded => self.wait = None,
            Event::TurnStarted { on_worker: false } | Event::Paused { .. } => *self = Self::default(),
            _ => {}
        }
    }
}
