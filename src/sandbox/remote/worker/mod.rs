//! `rolegate worker`: it takes leases from the shared queue while it has free slots, and their calls from its own.

mod calls;
mod dev_server;
mod events;
mod lease;
mod mirror;
mod report;
mod workspace;

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs::File;
use std::num::NonZeroU16;
use std::str::FromStr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::dev_server::DevServer;
use self::lease::Lease;
pub use self::lease::LeaseEnd;
use self::mirror::Mirrors;
use self::report::Report;
pub use self::report::WorkerEvent;
use super::json;
use super::protocol::{Answer, Call, Grant, Handshake, LeaseRequest, VERSION};
use super::store::RemoteStore;
use super::temporal::{Taken, Temporal, host_name};
use super::waiting::retry_while_down;
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::config::workers::WorkerSettings;
use crate::error::{Error, IoContext, Result, WorkerError};
use crate::sandbox::folders::{self, Layout};
use crate::sandbox::{Machine, Monitor};
use crate::sync::locked;
use crate::workflow::TaskId;

/// Each hands its call on at once, so a few serve any number of slots.
const POLLERS: usize = 4;
/// For the supervisors to hear that their leases have ended, and not wait for their timeout.
const LINGER: Duration = Duration::from_secs(1);
/// A worker that fails at once would otherwise always be the free one.
const REST: Duration = Duration::from_secs(10);
const LONGEST_NAME: usize = 64;

/// It names a folder and a queue.
#[derive(Clone, Debug, derive_more::Display)]
pub struct WorkerName(String);

impl FromStr for WorkerName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain);
        let name = (is_plain && name.len() <= LONGEST_NAME).then(|| Self(name.into()));
        name.ok_or(
            "a name has up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit",
        )
    }
}

impl Default for WorkerName {
    fn default() -> Self {
        host_name().parse().unwrap_or_else(|_| Self("worker".into()))
    }
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || ".-_".contains(c)
}

pub struct Worker {
    pub name: WorkerName,
    pub slots: NonZeroU16,
    pub settings: WorkerSettings,
    /// The worker's own. Its mounts, ports and caps hold, and no supervisor can add to them.
    pub sandbox: SandboxSettings,
    pub machine: Machine,
    pub folders: Folders,
}

/// What all leases share.
struct Host {
    worker: Worker,
    temporal: Temporal,
    store: Arc<RemoteStore>,
    /// No other run has it, so a call never reaches a worker that has restarted.
    queue: String,
    layout: Layout,
    mirrors: Mirrors,
    leases: Mutex<HashMap<u64, Arc<Lease>>>,
    report: Arc<Report>,
    monitor: Arc<dyn Monitor>,
    rests_until: Mutex<Instant>,
    draining: CancellationToken,
    /// Each lease, until it has ended.
    leased: TaskTracker,
}

impl Worker {
    /// Serves until `drain` is ready. It then takes no new call, finishes those under way, and returns.
    pub async fn run(
        self,
        drain: impl Future<Output = ()>,
        tell: impl Fn(WorkerEvent) + Send + Sync + 'static,
    ) -> Result<()> {
        let layout = Layout::at(self.folders.state.join("workers").join(&self.name.0));
        let _alone = self.lock(&layout)?;
        layout.sweep()?;
        let (report, queue) = (Arc::new(Report::new(tell)), &self.settings.queue);
        let host = Arc::new(Host {
            temporal: Temporal::new(&self.settings, &self.machine, &self.name.0)?,
            store: RemoteStore::new(self.settings.store.clone()).into(),
            queue: format!("{queue}/{}/{:016x}", self.name, rand::random::<u64>()),
            mirrors: Mirrors::new(&layout),
            leases: Mutex::default(),
            monitor: report.clone(),
            rests_until: Instant::now().into(),
            draining: CancellationToken::new(),
            leased: TaskTracker::new(),
            worker: self,
            layout,
            report,
        });
        let calls = futures::future::try_join_all((0..POLLERS).map(|_| host.take_calls()));
        let mut drain = std::pin::pin!(drain);
        tokio::select! {
            checked = host.check() => checked?,
            () = &mut drain => return Ok(()),
        }
        tokio::select! {
            Err(error) = calls => Err(error),
            never = host.mirrors.keep_tidy() => match never {},
            drained = host.lease_until(drain) => drained,
        }
    }

    fn lock(&self, layout: &Layout) -> Result<File> {
        folders::make(&layout.root)?;
        let folder = File::open(&layout.root).on("open", &layout.root)?;
        folder.try_lock().map_err(|_| WorkerError::WorkerNameTaken { name: self.name.to_string() })?;
        Ok(folder)
    }
}

impl Host {
    /// A worker that can't do the work must take none.
    async fn check(&self) -> Result<()> {
        lease::self_test(self).await?;
        retry_while_down(&self.monitor, || self.temporal.check()).await?;
        retry_while_down(&self.monitor, || self.store.check()).await?;
        self.report.tell(WorkerEvent::Ready { address: self.temporal.address() });
        Ok(())
    }

    async fn lease_until(self: &Arc<Self>, drain: impl Future<Output = ()>) -> Result<()> {
        tokio::select! {
            Err(error) = self.take_leases() => return Err(error),
            () = drain => self.draining.cancel(),
        }
        self.leased.close();
        if !self.leased.is_empty() {
            self.report.tell(WorkerEvent::Draining);
            self.leased.wait().await;
            tokio::time::sleep(LINGER).await;
        }
        Ok(())
    }

    /// A worker asks for a lease only while it has a free slot, and Temporal does the rest of the balancing.
    async fn take_leases(self: &Arc<Self>) -> Result<Infallible> {
        let slots = Arc::new(Semaphore::new(self.worker.slots.get().into()));
        loop {
            let slot = slots.clone().acquire_owned().await.map_err(Error::bug)?;
            let rests_until = *locked(&self.rests_until);
            tokio::time::sleep_until(rests_until).await;
            let taken = self.temporal.take(&self.worker.settings.queue, &self.monitor).await?;
            let body = match json::decode::<Handshake>(&taken.input) {
                Ok(Handshake { version, name, .. }) if version != VERSION => {
                    self.report.refuse(Handshake::shown(&name), Handshake::shown(&version));
                    serde_json::Value::Null
                }
                handshake => json::to_value(handshake.and_then(|handshake| self.grant(handshake, slot)))?,
            };
            let answer =
                json::encode(&Handshake { version: VERSION.into(), name: self.worker.name.to_string(), body })?;
            // A lease that its supervisor never hears of runs out.
            self.temporal.answer(&taken, async { answer }, &self.monitor).await;
        }
    }

    /// After it has failed to get a task's workspace ready.
    fn rest(&self, task: TaskId, error: Error) {
        *locked(&self.rests_until) = Instant::now() + REST;
        self.report.tell(WorkerEvent::Unfit { task, error });
    }

    fn grant(self: &Arc<Self>, handshake: Handshake, slot: OwnedSemaphorePermit) -> Result<Grant> {
        let request: LeaseRequest = json::from_value(handshake.body)?;
        let (id, task, supervisor) = (request.id, request.task, Handshake::shown(&handshake.name));
        let (host, lease) = (self.clone(), Arc::new(Lease::new(self.clone(), request, slot)?));
        locked(&self.leases).insert(id, lease.clone());
        self.report.tell(WorkerEvent::Leased { task, supervisor: supervisor.clone() });
        self.leased.spawn(async move {
            let end = lease.until_ended().await;
            locked(&host.leases).remove(&id);
            host.report.tell(WorkerEvent::Ended { task, supervisor, end });
        });
        Ok(Grant { queue: self.queue.clone(), machine: self.worker.machine.facts(&self.worker.sandbox) })
    }

    async fn take_calls(self: &Arc<Self>) -> Result<Infallible> {
        loop {
            let taken = self.temporal.take(&self.queue, &self.monitor).await?;
            tokio::spawn(self.clone().answer(taken));
        }
    }

    async fn answer(self: Arc<Self>, taken: Taken) {
        let call = json::decode::<Call>(&taken.input);
        let lease = call.as_ref().ok().and_then(|call| locked(&self.leases).get(&call.lease).cloned());
        // A drain waits until the answer has been sent.
        let _answering = lease.as_ref().zip(call.as_ref().ok()).and_then(|(lease, call)| lease.answering(&call.kind));
        let answer = async {
            let answer = match (call, lease) {
                (Ok(call), Some(lease)) => lease.answer(call).await,
                (Ok(_), None) => Answer::Gone { had_begun: false },
                (Err(error), _) => Answer::Done { events: Vec::new(), reply: Err(error) },
            };
            json::encode(&answer).unwrap_or_default()
        };
        self.temporal.answer(&taken, answer, &self.monitor).await;
    }
}
