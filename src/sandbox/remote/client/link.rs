//! What all the leases of one supervisor share.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio_util::task::TaskTracker;

use crate::config::workers::WorkerSettings;
use crate::error::Result;
use crate::sandbox::remote::protocol::FOLLOWS_PER_TIMEOUT;
use crate::sandbox::remote::store::RemoteStore;
use crate::sandbox::remote::temporal::{Temporal, host_name};
use crate::sandbox::{LocalSandboxes, Monitor, SandboxContext};

/// What is not given back in this time runs out by itself.
const TIME_TO_GIVE_BACK: Duration = Duration::from_secs(3);

pub struct Link {
    pub settings: WorkerSettings,
    pub local: LocalSandboxes,
    pub temporal: Temporal,
    pub store: Arc<RemoteStore>,
    /// Held while the history is packed, so that tasks which start together send it once.
    pub packing: Mutex<()>,
    giving_back: TaskTracker,
}

impl Link {
    pub fn new(settings: WorkerSettings, local: LocalSandboxes) -> Result<Self> {
        let temporal = Temporal::new(&settings, &local.0.machine, &host_name())?;
        let (store, giving_back) = (RemoteStore::new(settings.store.clone()).into(), TaskTracker::new());
        giving_back.close();
        Ok(Self { settings, local, temporal, store, packing: Mutex::default(), giving_back })
    }

    /// The user's repository, settings and keys.
    pub fn here(&self) -> &SandboxContext {
        &self.local.0
    }

    pub fn timeout(&self) -> Duration {
        self.settings.timeout.0.duration()
    }

    /// To run beside a wait for an answer.
    pub async fn look_for_outage_once_late(&self, monitor: &Arc<dyn Monitor>) -> Infallible {
        let period = self.timeout() / FOLLOWS_PER_TIMEOUT;
        tokio::time::sleep(2 * period).await;
        self.temporal.look_for_outage(period, monitor).await
    }

    /// For a `drop`, which can't wait.
    pub fn give_back(&self, work: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            self.giving_back.spawn_on(async { tokio::time::timeout(TIME_TO_GIVE_BACK, work).await }, &runtime);
        }
    }

    pub async fn given_back(&self) {
        self.giving_back.wait().await;
    }
}
