//! The supervisor's side: it leases a slot for each job, and opens the job's workspaces there.

mod channel;
mod delivery;
mod lease;
mod link;
mod outgoing;
mod sandboxes;
mod workspace;

use std::sync::Arc;

use tokio::sync::OnceCell;

use self::link::Link;
use self::sandboxes::RemoteSandboxes;
use crate::config::workers::WorkerSettings;
use crate::error::Result;
use crate::sandbox::{LocalSandboxes, Monitor, Sandboxes};
use crate::workflow::TaskId;

/// The workers that one repository's tasks run on.
pub struct Workers {
    settings: WorkerSettings,
    local: LocalSandboxes,
    link: OnceCell<Arc<Link>>,
}

impl Workers {
    /// Touches nothing until a job needs a worker.
    pub fn new(settings: &WorkerSettings, local: LocalSandboxes) -> Self {
        Self { settings: settings.clone(), local, link: OnceCell::new() }
    }

    /// Waits for a free slot, which is the job's until the result and its workspaces are dropped. A job's sandboxes
    /// all count as one, since a job that waited for a second slot could wait for ever.
    pub async fn lease(&self, task: TaskId, monitor: Arc<dyn Monitor>) -> Result<Box<dyn Sandboxes>> {
        let new = || async { Link::new(self.settings.clone(), self.local.clone()).map(Arc::new) };
        let link = self.link.get_or_try_init(new).await?;
        Ok(Box::new(RemoteSandboxes::start(link.clone(), task, monitor).await?))
    }

    /// Waits a moment for the workers to hear of what was dropped, before the process may end.
    pub async fn released(&self) {
        if let Some(link) = self.link.get() {
            link.given_back().await;
        }
    }
}
