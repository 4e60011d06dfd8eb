//! What stands for `remote` in a build without the feature `workers`.

use std::sync::Arc;

use super::{LocalSandboxes, Monitor, Sandboxes};
use crate::config::workers::WorkerSettings;
use crate::error::{Result, WorkerError};
use crate::workflow::TaskId;

pub struct Workers;

impl Workers {
    pub fn new(_: &WorkerSettings, _: LocalSandboxes) -> Self {
        Self
    }

    pub async fn lease(&self, _: TaskId, _: Arc<dyn Monitor>) -> Result<Box<dyn Sandboxes>> {
        Err(WorkerError::WorkersLeftOut.into())
    }

    pub async fn released(&self) {}
}
