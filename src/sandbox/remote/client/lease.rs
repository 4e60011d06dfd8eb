//! One slot of one worker.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::channel::Channel;
use super::delivery::Held;
use super::link::Link;
use crate::config::sandbox::RepoFile;
use crate::error::{Result, WorkerError};
use crate::sandbox::monitor::Underway;
use crate::sandbox::remote::protocol::{self, Grant, Greeting, LeaseRequest, VERSION};
use crate::sandbox::remote::store::{Digest, StoreFolder};
use crate::sandbox::remote::temporal::{Activity, Ending, Started};
use crate::sandbox::remote::waiting::{UNTOLD, announce};
use crate::sandbox::{MachineFacts, Monitor};
use crate::text;
use crate::workflow::TaskId;

/// Then it queues again. So the request of a supervisor that has died does not lie in wait for a worker.
const QUEUED: Duration = Duration::from_secs(60);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);
const NAME_SHOWN: usize = 80;

/// Dropping it ends every process that it has on the worker.
pub struct Lease {
    pub channel: Arc<Channel>,
    pub machine: MachineFacts,
    pub history: StoreFolder,
    /// What the worker has of the repository, and of each submodule.
    pub held: Mutex<BTreeMap<Option<RepoFile>, Held>>,
    _following: AbortOnDropHandle<()>,
}

impl Lease {
    /// Waits for as long as it takes.
    pub async fn take(link: &Arc<Link>, task: TaskId, monitor: &Arc<dyn Monitor>) -> Result<Self> {
        let (repository, mut none_free, mut refused) = (Digest::of(link.here().repo.key()), None, None);
        let (id, worker, lease) = loop {
            let id = rand::random();
            let request = LeaseRequest { id, repository: repository.clone(), task, timeout: link.timeout() };
            if let Some(Greeting { version, name, lease }) = ask(link, request, monitor, &mut none_free).await? {
                let (worker, theirs) = (text::excerpt(&name, NAME_SHOWN), text::excerpt(&version, NAME_SHOWN));
                if version == VERSION {
                    break (id, worker, lease);
                }
                let error = WorkerError::OtherWorkerVersion { worker, theirs, ours: VERSION.into() };
                refused.get_or_insert_with(|| announce(monitor, error.into()));
            }
            tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
        };
        drop((none_free, refused));
        let granted: Result<Grant> = protocol::from_value(lease)?;
        let Grant { queue, machine } =
            granted.map_err(|error| WorkerError::OnWorker { worker: worker.clone(), inner: error.cause })?;
        let scratch = link.here().layout.root.clone();
        let [history, own] = StoreFolder::of_lease(&link.store, &repository, id, scratch, monitor);
        monitor.placed(&worker);
        let channel = Arc::new(Channel::new(link.clone(), id, worker, queue, own, monitor.clone()));
        let following = AbortOnDropHandle::new(tokio::spawn(channel.clone().follow()));
        Ok(Self { channel, machine, history, held: Mutex::default(), _following: following })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.channel.link.give_back(self.channel.clone().release());
    }
}

/// One turn in the shared queue. `none_free` is set once the monitor has been told of the wait.
async fn ask(
    link: &Arc<Link>,
    request: LeaseRequest,
    monitor: &Arc<dyn Monitor>,
    none_free: &mut Option<Underway>,
) -> Result<Option<Greeting>> {
    let (queue, lease) = (&link.settings.queue, protocol::to_value(request)?);
    let input = protocol::encode(&Greeting { version: VERSION.into(), name: protocol::host_name(), lease })?;
    let activity = Activity { name: "lease", queue, input, queued: QUEUED, silent: link.timeout() };
    let started = link.temporal.start(activity, monitor).await?;
    let mut queued = Queued(link, Some(started.clone()));
    let mut ending = pin!(link.temporal.ending(&started, monitor));
    let ending = match tokio::time::timeout(UNTOLD, &mut ending).await {
        Ok(ending) => ending,
        Err(_) => {
            none_free
                .get_or_insert_with(|| announce(monitor, WorkerError::NoWorkerFree { queue: queue.clone() }.into()));
            ending.await
        }
    };
    queued.1 = None;
    match ending? {
        Ending::Answered(json) => protocol::decode(&json).map(Some),
        Ending::NotTaken | Ending::Unknown => Ok(None),
    }
}

/// Withdraws the request of a job that is dropped while it waits.
struct Queued<'a>(&'a Arc<Link>, Option<Started>);

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        if let (link, Some(started)) = (self.0.clone(), self.1.take()) {
            self.0.give_back(async move { link.temporal.withdraw(&started).await });
        }
    }
}
