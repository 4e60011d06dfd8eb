//! One job's slot on this worker. All that it has here goes with it, but for the mirror and the base's caches.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Host;
use super::calls::Calls;
use super::events::EventQueue;
use super::mirror::Mirror;
use super::workspace::HostedWorkspace;
use crate::attachments::Attachments;
use crate::config::UserConfig;
use crate::config::sandbox::SandboxSettings;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::keys::Keyring;
use crate::sandbox::folders::{self, Layout, ScratchFolder};
use crate::sandbox::remote::json::{self, to_value};
use crate::sandbox::remote::payload::Payload;
use crate::sandbox::remote::protocol::{
    Act, Answer, Call, CallKind, FOLLOWS_PER_TIMEOUT, LeaseRequest, Request, Spec, shows_unfit,
};
use crate::sandbox::remote::store::{Digest, StoreFolder};
use crate::sandbox::{LocalSandboxes, Monitor, SandboxContext, Sandboxes, WorkspaceSpec};
use crate::sync::locked;
use crate::workflow::TaskId;

/// While Temporal is down, a supervisor that has died looks like one that waits.
const LONGEST_OUTAGE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub enum LeaseEnd {
    Released,
    /// Its supervisor fell silent.
    RanOut,
    Drained,
}

pub struct Lease {
    // The order matters: the processes end before their folder goes, and the slot is free last.
    workspaces: Mutex<HashMap<u64, Arc<HostedWorkspace>>>,
    sandboxes: OnceLock<LocalSandboxes>,
    calls: Mutex<Calls<Result<Payload<Value>>>>,
    host: Arc<Host>,
    task: TaskId,
    timeout: Duration,
    mirror: Arc<Mirror>,
    events: Arc<EventQueue>,
    history: StoreFolder,
    store: StoreFolder,
    last_call: Mutex<Instant>,
    answering: TaskTracker,
    ended: CancellationToken,
    folder: ScratchFolder,
    _slot: OwnedSemaphorePermit,
}

impl Lease {
    pub fn new(host: Arc<Host>, request: LeaseRequest, slot: OwnedSemaphorePermit) -> Result<Self> {
        let LeaseRequest { id, repository, task, timeout } = request;
        let (mut folder, events) = (host.layout.scratch()?, Arc::new(EventQueue::default()));
        folder.goes_in_background = true;
        let monitor: Arc<dyn Monitor> = events.clone();
        let history = StoreFolder::history(&host.store, &repository, &folder.path, &monitor);
        let store = StoreFolder::of_lease(&host.store, &repository, id, &folder.path, &monitor);
        let (workspaces, sandboxes, calls, answering, ended) = <_>::default();
        let (mirror, last_call) = (host.mirrors.of(&repository)?, Instant::now().into());
        Ok(Self {
            workspaces,
            sandboxes,
            calls,
            host,
            task,
            timeout,
            mirror,
            events,
            history,
            store,
            last_call,
            answering,
            ended,
            folder,
            _slot: slot,
        })
    }

    /// Its calls and its processes end with it.
    pub async fn until_ended(&self) -> LeaseEnd {
        let drained = async {
            self.host.draining.cancelled().await;
            self.answering.close();
            self.answering.wait().await;
        };
        let end = tokio::select! {
            () = self.ended.cancelled() => LeaseEnd::Released,
            () = self.until_silent() => LeaseEnd::RanOut,
            () = drained => LeaseEnd::Drained,
        };
        self.ended.cancel();
        locked(&self.workspaces).clear();
        end
    }

    async fn until_silent(&self) {
        loop {
            let last_call = *locked(&self.last_call);
            let excused =
                self.host.temporal.last_outage().map_or(last_call, |outage| outage.min(last_call + LONGEST_OUTAGE));
            let deadline = last_call.max(excused) + self.timeout;
            if deadline <= Instant::now() {
                return;
            }
            let period = self.timeout / FOLLOWS_PER_TIMEOUT;
            if last_call.elapsed() < 2 * period {
                tokio::time::sleep_until(last_call + 2 * period).await;
            } else {
                let _ =
                    tokio::time::timeout_at(deadline, self.host.temporal.look_for_outage(period, &self.host.monitor))
                        .await;
            }
        }
    }

    /// `None` for a call that a drain need not wait for.
    pub fn answering(&self, kind: &CallKind) -> Option<TaskTrackerToken> {
        matches!(kind, CallKind::Do { .. }).then(|| self.answering.token())
    }

    pub async fn answer(self: Arc<Self>, Call { seen, open_hosts, kind, .. }: Call) -> Answer {
        *locked(&self.last_call) = Instant::now();
        let mut reply = Ok(Payload::Inline(Value::Null));
        match kind {
            CallKind::Release => self.ended.cancel(),
            CallKind::Follow => {
                self.events.set_open_hosts(open_hosts);
                let events = tokio::time::timeout(self.timeout / FOLLOWS_PER_TIMEOUT, self.events.until_fresh());
                if self.ended.run_until_cancelled(events).await.is_none() {
                    return Answer::Gone { had_begun: false };
                }
            }
            CallKind::Do { number, oldest_open, request } => {
                self.events.set_open_hosts(open_hosts);
                let work = self.ended.clone().run_until_cancelled_owned(Box::pin(self.clone().reply(request)));
                let is_open = !self.host.draining.is_cancelled() && !self.ended.is_cancelled();
                let pending = locked(&self.calls).run_once(number, oldest_open, is_open.then_some(work));
                let Some(pending) = pending else { return Answer::Gone { had_begun: false } };
                reply = match pending.await {
                    // A service manager may have signalled the sandbox along with the worker.
                    Some(done) if done.is_ok() || !self.host.draining.is_cancelled() => done,
                    _ => return Answer::Gone { had_begun: true },
                };
            }
        }
        Answer::Done { events: self.events.since(seen), reply }
    }

    async fn reply(self: Arc<Self>, request: Payload<Request>) -> Result<Payload<Value>> {
        let request = request.open(&self.store).await?;
        let prepares = request.prepares();
        let reply = self.carry_out(request).await;
        if let Some(error) = reply.as_ref().err().filter(|error| prepares && shows_unfit(error)) {
            self.host.rest(self.task, error.clone());
        }
        Payload::wrap(reply?, &self.store).await
    }

    async fn carry_out(&self, request: Request) -> Result<Value> {
        match request {
            Request::Survey { mirror } => to_value(self.mirror.survey(&mirror).await?),
            Request::Receive { mirror, delivery } => {
                to_value(self.mirror.receive(&mirror, delivery, &self.history, &self.store).await?)
            }
            Request::ReceiveLfs { mirror, files } => {
                to_value(self.mirror.receive_lfs(&mirror, &files, &self.history).await?)
            }
            Request::SetUpBase { spec } => {
                let (sandboxes, spec) = self.spec(&spec).await?;
                to_value(sandboxes.set_up_base(&spec).await?)
            }
            Request::LastBaseSetup { spec } => {
                let (sandboxes, spec) = self.spec(&spec).await?;
                to_value(sandboxes.last_base_setup(&spec).await?)
            }
            Request::TryHooks { spec } => {
                let (sandboxes, spec) = self.spec(&spec).await?;
                to_value(sandboxes.try_hooks(&spec).await?)
            }
            Request::Open { number, spec, head, files } => {
                let (sandboxes, spec) = self.spec(&spec).await?;
                let hosted = HostedWorkspace::open(&sandboxes.0, spec, &head, &files).await?;
                locked(&self.workspaces).insert(number, hosted.into());
                Ok(Value::Null)
            }
            Request::Act { workspace, act, hosts, saved } => {
                let hosted = match act {
                    Act::Close | Act::Drop => locked(&self.workspaces).remove(&workspace),
                    _ => locked(&self.workspaces).get(&workspace).cloned(),
                };
                let hosted = hosted.ok_or_else(|| Error::bug("A call names a workspace that is not open."))?;
                to_value(hosted.act(act, &hosts, &saved, &self.store).await?)
            }
        }
    }

    /// The user's settings come with each spec, and are the same for all of a job's.
    async fn spec(&self, digest: &Digest) -> Result<(&LocalSandboxes, WorkspaceSpec)> {
        let given: Spec = json::decode(&self.store.get(digest).await?)?;
        let settings = self.host.worker.sandbox.for_supervisor(given.listed_hosts, given.is_offline, given.env);
        let repo = self.mirror.repo()?;
        let sandboxes =
            self.sandboxes.get_or_init(|| sandboxes(&self.host, &self.folder, repo, &self.mirror, settings));
        let mut spec = WorkspaceSpec::for_git(self.task, given.base, given.recipe);
        (spec.kind, spec.services, spec.hosts, spec.stall) = (given.kind, given.services, given.hosts, given.stall);
        (spec.monitor, spec.user_files) = (self.events.clone(), Arc::new(given.user_files.into()));
        for (mut attachment, content) in given.attachments {
            let path = sandboxes.0.attachments.path(content.as_str());
            if !path.exists() {
                folders::save(&path, self.store.get(&content).await?)?;
            }
            attachment.digest = content.to_string();
            spec.attachments.push(attachment);
        }
        Ok((sandboxes, spec))
    }
}

/// Shows that this machine's sandboxes work, with its own settings alone.
pub async fn self_test(host: &Host) -> Result<()> {
    let folder = host.layout.scratch()?;
    let (mirror, repo) = (Mirror::at(folder.path.clone()), Repo::create(&folder.path.join("empty"))?);
    sandboxes(host, &folder, repo, &mirror, host.worker.sandbox.clone()).self_test().await
}

/// They hold no key, so they mask none. The supervisor does that.
fn sandboxes(
    host: &Host,
    folder: &ScratchFolder,
    repo: Repo,
    mirror: &Mirror,
    settings: SandboxSettings,
) -> LocalSandboxes {
    LocalSandboxes(Arc::new(SandboxContext {
        machine: host.worker.machine.clone(),
        repo,
        folders: host.worker.folders.clone(),
        settings,
        keys: Keyring::new(&UserConfig::default(), &|_| None).into(),
        layout: Layout { root: folder.path.clone(), base: mirror.base_folder() },
        attachments: Attachments::under(&folder.path),
        view: <_>::default(),
        has_passed: <_>::default(),
        base_lock: mirror.base_lock.clone(),
    }))
}
