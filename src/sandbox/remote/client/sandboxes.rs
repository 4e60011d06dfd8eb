//! The sandboxes of one job, which move to another worker when theirs is lost.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::channel::{loss, plain_hosts};
use super::lease::Lease;
use super::link::Link;
use super::outgoing::put_spec;
use super::workspace::RemoteWorkspace;
use crate::error::{Cause, Result, WorkerError};
use crate::sandbox::remote::protocol::Request;
use crate::sandbox::remote::store::Digest;
use crate::sandbox::unfinished::{self, logged};
use crate::sandbox::workspace::Kind;
use crate::sandbox::{
    BaseSetup, HookTrial, MOST_LOSSES, MachineFacts, Monitor, Purpose, Sandboxes, TaskLog, Workspace, WorkspaceSpec,
};
use crate::sync::locked;
use crate::workflow::{Commit, TaskId};

/// With the pauses between them, these take about five minutes.
const MOST_UNFIT_TRIES: usize = 10;

pub struct RemoteSandboxes {
    pub link: Arc<Link>,
    task: TaskId,
    monitor: Arc<dyn Monitor>,
    /// The first worker's, which its developer is told of.
    machine: MachineFacts,
    lease: Mutex<Arc<Lease>>,
    /// Once the base is set up, each later worker sets it up too, for the caches.
    base: std::sync::Mutex<Option<WorkspaceSpec>>,
}

impl RemoteSandboxes {
    pub async fn start(link: Arc<Link>, task: TaskId, monitor: Arc<dyn Monitor>) -> Result<Arc<Self>> {
        let lease = Lease::take(&link, task, &monitor).await?;
        let (machine, base) = (lease.machine.clone(), <_>::default());
        Ok(Arc::new(Self { link, task, monitor, machine, lease: Mutex::new(lease.into()), base }))
    }

    /// The present one, or a new one if that is lost.
    pub async fn lease(&self) -> Result<Arc<Lease>> {
        let mut lease = self.lease.lock().await;
        if lease.channel.is_lost() {
            *lease = lease.replacement(self.task, &self.monitor).await?.into();
            let base = locked(&self.base).clone();
            if let Some(spec) = base {
                // If it fails here, the workspace's own `setup` shows what is missing.
                on_base::<BaseSetup>(&lease, &spec, |spec| Request::SetUpBase { spec }).await?;
            }
        }
        Ok(lease.clone())
    }

    async fn on_base<T: DeserializeOwned>(&self, spec: &WorkspaceSpec, request: fn(Digest) -> Request) -> Result<T> {
        repeat_after_loss(|| async { on_base(&*self.lease().await?, spec, request).await }).await
    }
}

#[async_trait]
impl Sandboxes for Arc<RemoteSandboxes> {
    async fn set_up_base(&self, spec: &WorkspaceSpec) -> Result<BaseSetup> {
        let setup = self.on_base(spec, |spec| Request::SetUpBase { spec }).await?;
        *locked(&self.base) = Some(spec.clone());
        Ok(checked(setup))
    }

    async fn last_base_setup(&self, spec: &WorkspaceSpec) -> Result<Option<BaseSetup>> {
        Ok(self.on_base::<Option<_>>(spec, |spec| Request::LastBaseSetup { spec }).await?.map(checked))
    }

    async fn try_hooks(&self, spec: &WorkspaceSpec) -> Result<HookTrial> {
        self.on_base(spec, |spec| Request::TryHooks { spec }).await
    }

    fn machine(&self) -> MachineFacts {
        self.machine.clone()
    }

    async fn checkout(&self, spec: &WorkspaceSpec, at: &Commit, purpose: Purpose) -> Result<Box<dyn Workspace>> {
        Ok(RemoteWorkspace::start(self.clone(), spec.of_kind(Kind::Checkout(purpose)), at, at, None).await?)
    }

    async fn worktree<'a>(
        &self,
        spec: &WorkspaceSpec,
        head: &Commit,
        log: &'a dyn TaskLog,
    ) -> Result<Box<dyn Workspace + 'a>> {
        spec.require_worktree()?;
        // What the user has changed here, as in `shell`, goes along.
        self.link.local.worktree_of(spec.task).put_away(log).await?;
        let here = self.link.here();
        let work =
            unfinished::move_onto(&here.repo, spec.task, head, here.layout.writable(spec.task).work, log).await?;
        Ok(RemoteWorkspace::start(self.clone(), spec.clone(), head, logged(&work)?.files(), Some(log)).await?)
    }
}

async fn on_base<T: DeserializeOwned>(
    lease: &Lease,
    spec: &WorkspaceSpec,
    request: fn(Digest) -> Request,
) -> Result<T> {
    lease.deliver(&spec.base, &spec.base, &spec.base).await?;
    lease.channel.call(request(put_spec(&lease.channel, &spec.of_kind(Kind::Base)).await?)).await
}

fn checked(BaseSetup { failure, reached }: BaseSetup) -> BaseSetup {
    BaseSetup { failure, reached: plain_hosts(reached) }
}

/// For what may be done again from its start. The log tells of each worker that is lost or unfit.
pub async fn repeat_after_loss<T, F>(attempt: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let (mut workers, mut unfit) = (Vec::new(), Vec::new());
    while workers.len() < MOST_LOSSES {
        let error = match attempt().await {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        match (loss(&error), &*error.cause) {
            (Some((worker, had_begun)), _) => workers.extend(had_begun.then(|| worker.to_owned())),
            (_, Cause::Worker(WorkerError::WorkerUnfit { worker, inner })) => {
                unfit.push(worker.clone());
                // So many can't all be at fault, and a smaller fleet must not be tried without end.
                if BTreeSet::from_iter(&unfit).len() == MOST_LOSSES || unfit.len() == MOST_UNFIT_TRIES {
                    return Err(WorkerError::OnWorker { worker: worker.clone(), inner: inner.clone() }.into());
                }
            }
            _ => return Err(error),
        }
    }
    Err(WorkerError::WorkersKeepDying { workers }.into())
}
