//! One slot of one worker.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::channel::Channel;
use super::delivery::Held;
use super::link::Link;
use crate::config::sandbox::RepoFile;
use crate::error::{Error, Result, WorkerError};
use crate::retry;
use crate::sandbox::monitor::Underway;
use crate::sandbox::remote::json;
use crate::sandbox::remote::protocol::{Grant, Handshake, LeaseRequest, VERSION};
use crate::sandbox::remote::store::{Digest, StoreFolder};
use crate::sandbox::remote::temporal::{Ending, NewActivity, Started, host_name};
use crate::sandbox::remote::waiting::{UNTOLD, announce};
use crate::sandbox::{MachineFacts, Monitor};
use crate::workflow::TaskId;

/// Then it queues again. So the request of a supervisor that has died does not lie in wait for a worker.
const QUEUED: Duration = Duration::from_secs(60);
/// Between two requests of one job, so that a worker which fails at once is not asked without end.
const PAUSE: Duration = Duration::from_secs(1);
/// After several unfit workers in a row. The fault may be this task's, and other tasks need those workers.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Dropping it ends every process that it has on the worker.
pub struct Lease {
    pub channel: Arc<Channel>,
    pub machine: MachineFacts,
    pub history: StoreFolder,
    /// What the worker has of the repository, and of each submodule.
    pub held: Mutex<BTreeMap<Option<RepoFile>, Held>>,
    taken: Instant,
    /// How many of the job's leases just before this one were on unfit workers.
    unfit_before: u32,
    _following: AbortOnDropHandle<()>,
}

impl Lease {
    /// Waits for as long as it takes.
    pub async fn take(link: &Arc<Link>, task: TaskId, monitor: &Arc<dyn Monitor>) -> Result<Self> {
        Self::take_after(link, task, monitor, None, 0).await
    }

    /// `told` is a reason for the wait that the monitor has already.
    async fn take_after(
        link: &Arc<Link>,
        task: TaskId,
        monitor: &Arc<dyn Monitor>,
        told: Option<Underway>,
        unfit_before: u32,
    ) -> Result<Self> {
        let (repository, scratch) = (Digest::of(link.here().repo.key()), &link.here().layout.root);
        let history = StoreFolder::history(&link.store, &repository, scratch, monitor);
        // No slot is held, and no model is paid, while the store is down.
        history.until_up().await?;
        let (mut none_free, mut refused) = (told, None);
        let (id, worker, Grant { queue, machine }) = loop {
            let id = rand::random();
            let request = LeaseRequest { id, repository: repository.clone(), task, timeout: link.timeout() };
            let answer = tokio::select! {
                answer = ask(link, request, monitor, &mut none_free) => answer?,
                never = link.look_for_outage_once_late(monitor) => match never {},
            };
            match answer.map(read_answer) {
                Some(Ok((worker, grant))) => break (id, worker, grant),
                Some(Err(error)) => drop(refused.get_or_insert_with(|| announce(monitor, error))),
                None => {}
            }
            tokio::time::sleep(PAUSE).await;
        };
        drop((none_free, refused));
        monitor.placed(&worker);
        let own = StoreFolder::of_lease(&link.store, &repository, id, scratch, monitor);
        let channel = Arc::new(Channel::new(link.clone(), id, worker, queue, own, monitor.clone()));
        let following = AbortOnDropHandle::new(tokio::spawn(channel.clone().follow()));
        let (held, taken) = (Mutex::default(), Instant::now());
        Ok(Self { channel, machine, history, held, taken, unfit_before, _following: following })
    }

    /// Another, for one that is lost.
    pub async fn replacement(&self, task: TaskId, monitor: &Arc<dyn Monitor>) -> Result<Self> {
        let told = self.channel.unfit().map(|error| announce(monitor, error));
        let unfit = if told.is_some() { self.unfit_before + 1 } else { 0 };
        tokio::time::sleep_until(self.taken + retry::nth_wait(PAUSE, LONGEST_PAUSE, unfit)).await;
        Self::take_after(&self.channel.link, task, monitor, told, unfit).await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.channel.link.give_back(self.channel.clone().release());
    }
}

/// The worker's name and its grant, or why the job must wait for another worker.
fn read_answer(Handshake { version, name, body }: Handshake) -> Result<(String, Grant)> {
    let [worker, theirs] = [name, version].map(|said| Handshake::shown(&said));
    if theirs != VERSION {
        return Err(WorkerError::OtherWorkerVersion { worker, theirs, ours: VERSION.into() }.into());
    }
    match json::from_value::<Result<Grant>>(body).flatten() {
        Ok(grant) => Ok((worker, grant)),
        Err(Error { cause, .. }) => Err(WorkerError::WorkerUnfit { worker, inner: cause }.into()),
    }
}

/// One turn in the shared queue. `none_free` is set once the monitor has been told of the wait.
async fn ask(
    link: &Arc<Link>,
    request: LeaseRequest,
    monitor: &Arc<dyn Monitor>,
    none_free: &mut Option<Underway>,
) -> Result<Option<Handshake>> {
    let (queue, body) = (&link.settings.queue, json::to_value(request)?);
    let input = json::encode(&Handshake { version: VERSION.into(), name: host_name(), body })?;
    let activity = NewActivity { name: "lease", queue, input, queued: QUEUED, silent: link.timeout() };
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
        Ending::Answered(answer) => json::decode(&answer).map(Some),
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
