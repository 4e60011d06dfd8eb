//! Temporal's standalone activities, for those who start them and those who do them.
//!
//! The client's calls are enough for that. The SDK's worker would add a runtime for workflows, of which there are none.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use temporalio_client::envconfig::{ClientConfigProfile, LoadClientConfigProfileOptions};
use temporalio_client::errors::ClientConnectError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, Request, Response, Status};
use temporalio_client::{Connection, ConnectionOptions};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::activity::v1::activity_execution_outcome::Value as Outcome;
use temporalio_common::protos::temporal::api::common::v1::{ActivityType, Payload, Payloads, RetryPolicy};
use temporalio_common::protos::temporal::api::enums::v1::{ActivityIdReusePolicy, TaskQueueKind, TimeoutType};
use temporalio_common::protos::temporal::api::failure::v1::failure::FailureInfo;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1 as api;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::waiting::{UNTOLD, announce, retry_while_down};
use crate::config::workers::WorkerSettings;
use crate::error::{Error, Result, WorkerError, with_causes};
use crate::sandbox::{Machine, Monitor};
use crate::sync::locked;

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// The server ends a long poll after a minute.
const REQUEST_DEADLINE: Duration = Duration::from_secs(70);
/// Temporal requires a limit. Each command has a shorter one of its own.
const LONGEST_ACTIVITY: Duration = Duration::from_secs(7 * 24 * 3600);
const HEARTBEATS_PER_TIMEOUT: u32 = 4;
const DEFAULT_NAMESPACE: &str = "default";

type Service = Box<dyn WorkflowService>;
type Method<Q, R> = for<'a> fn(&'a mut Service, Request<Q>) -> BoxFuture<'a, Result<Response<R>, Status>>;

pub struct Temporal {
    options: ConnectionOptions,
    namespace: String,
    connection: OnceCell<Connection>,
    last_outage: Mutex<Option<Instant>>,
}

/// One to start. Temporal gives it to one worker, once.
pub struct NewActivity<'a> {
    /// It shows in Temporal's own interface.
    pub name: &'a str,
    pub queue: &'a str,
    /// JSON.
    pub input: Vec<u8>,
    /// How long it may wait in its queue.
    pub queued: Duration,
    /// How long the worker that has it may be silent.
    pub silent: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Answered(Vec<u8>),
    /// No worker was given it.
    NotTaken,
    /// A worker may have begun it, or even finished it.
    Unknown,
}

#[derive(Clone)]
pub struct Started {
    id: String,
}

/// One that a worker has been given.
pub struct Taken {
    pub input: Vec<u8>,
    id: String,
    token: Vec<u8>,
    silent: Duration,
}

impl Temporal {
    /// Reads Temporal's own settings, and connects to nothing yet.
    pub fn new(settings: &WorkerSettings, machine: &Machine, identity: &str) -> Result<Self> {
        let env = machine.env.clone().into_iter().collect();
        let unusable = |error| Error::from(WorkerError::TemporalSettings { said: with_causes(&error) });
        let mut profile: ClientConfigProfile =
            load_client_config_profile(LoadClientConfigProfileOptions::default(), Some(&env)).map_err(unusable)?;
        profile.address = settings.temporal.as_ref().map(ToString::to_string).or(profile.address);
        let namespace = profile.namespace.clone().unwrap_or_else(|| DEFAULT_NAMESPACE.into());
        let mut options = ConnectionOptions::try_from(profile).map_err(unusable)?;
        (options.identity, options.connect_timeout) = (identity.into(), Some(CONNECT_DEADLINE));
        // With balancing, a request to a server that is down waits for its deadline, and gives no cause.
        options.dns_load_balancing = None;
        Ok(Self { options, namespace, connection: OnceCell::new(), last_outage: Mutex::default() })
    }

    pub fn address(&self) -> String {
        let target = &self.options.target;
        format!("{}:{}", target.host_str().unwrap_or_default(), target.port_or_known_default().unwrap_or_default())
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// When a request last went unanswered. Silence around that time is not the other side's fault.
    pub fn last_outage(&self) -> Option<Instant> {
        *locked(&self.last_outage)
    }

    /// One try at a request that needs the key and the namespace to be right.
    pub async fn check(&self) -> Result<()> {
        let request = api::DescribeNamespaceRequest { namespace: self.namespace.clone(), ..Default::default() };
        self.request(|service, request| service.describe_namespace(request), request, None).await.map(drop)
    }

    /// For a time when the other side is late. A server that hangs gives no error, so only asking shows that outage.
    pub async fn look_for_outage(&self, patience: Duration, monitor: &Arc<dyn Monitor>) -> Infallible {
        let (mut answered, mut told) = (Instant::now(), None);
        loop {
            let next = Instant::now() + patience;
            if tokio::time::timeout_at(next, self.check()).await.is_ok() {
                (answered, told) = (Instant::now(), None);
            } else {
                let outage = self.outage("it has fallen silent".into());
                if answered.elapsed() >= UNTOLD {
                    told.get_or_insert_with(|| announce(monitor, outage));
                }
            }
            tokio::time::sleep_until(next).await;
        }
    }

    pub async fn execute(&self, activity: NewActivity<'_>, monitor: &Arc<dyn Monitor>) -> Result<Ending> {
        self.ending(&self.start(activity, monitor).await?, monitor).await
    }

    pub async fn start(&self, activity: NewActivity<'_>, monitor: &Arc<dyn Monitor>) -> Result<Started> {
        let id = format!("{}-{:032x}", activity.name, rand::random::<u128>());
        let request = api::StartActivityExecutionRequest {
            namespace: self.namespace.clone(),
            identity: self.options.identity.clone(),
            request_id: id.clone(),
            activity_id: id.clone(),
            activity_type: Some(ActivityType { name: activity.name.into() }),
            task_queue: Some(task_queue(activity.queue)),
            schedule_to_start_timeout: activity.queued.try_into().ok(),
            start_to_close_timeout: LONGEST_ACTIVITY.try_into().ok(),
            heartbeat_timeout: activity.silent.try_into().ok(),
            retry_policy: Some(RetryPolicy { maximum_attempts: 1, ..Default::default() }),
            input: Some(payloads(activity.input)),
            id_reuse_policy: ActivityIdReusePolicy::RejectDuplicate.into(),
            ..Default::default()
        };
        // It exists already if only the answer to an earlier try was lost.
        let start: Method<_, _> = |service, request| service.start_activity_execution(request);
        retry_while_down(monitor, || self.request(start, request.clone(), Some(Code::AlreadyExists))).await?;
        Ok(Started { id })
    }

    pub async fn ending(&self, Started { id }: &Started, monitor: &Arc<dyn Monitor>) -> Result<Ending> {
        let (namespace, activity_id) = (self.namespace.clone(), id.clone());
        let request = api::PollActivityExecutionRequest { namespace, activity_id, ..Default::default() };
        let poll: Method<_, _> = |service, request| service.poll_activity_execution(request);
        loop {
            // A server that keeps nothing on disk has forgotten it after a restart.
            let polled =
                retry_while_down(monitor, || self.request(poll, request.clone(), Some(Code::NotFound))).await?;
            let Some(polled) = polled else { return Ok(Ending::Unknown) };
            return Ok(match polled.outcome.and_then(|outcome| outcome.value) {
                None => continue,
                Some(Outcome::Result(result)) => Ending::Answered(data(Some(result))),
                Some(Outcome::Failure(failure)) => match failure.failure_info {
                    Some(FailureInfo::TimeoutFailureInfo(info))
                        if info.timeout_type() == TimeoutType::ScheduleToStart =>
                    {
                        Ending::NotTaken
                    }
                    _ => Ending::Unknown,
                },
            });
        }
    }

    /// Takes it out of its queue. If that fails, it times out there.
    pub async fn withdraw(&self, Started { id }: &Started) {
        let (namespace, activity_id) = (self.namespace.clone(), id.clone());
        let request = api::TerminateActivityExecutionRequest { namespace, activity_id, ..Default::default() };
        let _ = self.request(|service, request| service.terminate_activity_execution(request), request, None).await;
    }

    /// Waits for the queue's next activity.
    pub async fn take(&self, queue: &str, monitor: &Arc<dyn Monitor>) -> Result<Taken> {
        let request = api::PollActivityTaskQueueRequest {
            namespace: self.namespace.clone(),
            task_queue: Some(task_queue(queue)),
            identity: self.options.identity.clone(),
            ..Default::default()
        };
        let poll: Method<_, _> = |service, request| service.poll_activity_task_queue(request);
        loop {
            let polled = retry_while_down(monitor, || self.request(poll, request.clone(), None)).await?;
            if let Some(task) = polled.filter(|task| !task.task_token.is_empty()) {
                let silent = task.heartbeat_timeout.and_then(|limit| Duration::try_from(limit).ok());
                let silent = silent.filter(|limit| !limit.is_zero()).unwrap_or(REQUEST_DEADLINE);
                return Ok(Taken { input: data(task.input), id: task.activity_id, token: task.task_token, silent });
            }
        }
    }

    /// Sends heartbeats until the answer is ready, and then the answer. If Temporal gives the activity up first,
    /// `answer` is dropped.
    pub async fn answer(&self, taken: &Taken, answer: impl Future<Output = Vec<u8>>, monitor: &Arc<dyn Monitor>) {
        let result = tokio::select! {
            answer = answer => Some(payloads(answer)),
            () = self.send_heartbeats(taken) => return,
        };
        let request = api::RespondActivityTaskCompletedRequest {
            namespace: self.namespace.clone(),
            identity: self.options.identity.clone(),
            task_token: taken.token.clone(),
            resource_id: taken.id.clone(),
            result,
            ..Default::default()
        };
        let respond: Method<_, _> = |service, request| service.respond_activity_task_completed(request);
        let responded = retry_while_down(monitor, || self.request(respond, request.clone(), Some(Code::NotFound)));
        // Whoever started it learns of a failure from Temporal.
        let _ = tokio::time::timeout(taken.silent, responded).await;
    }

    /// Ends once Temporal has given the activity up.
    async fn send_heartbeats(&self, taken: &Taken) {
        let request = api::RecordActivityTaskHeartbeatRequest {
            namespace: self.namespace.clone(),
            identity: self.options.identity.clone(),
            task_token: taken.token.clone(),
            resource_id: taken.id.clone(),
            ..Default::default()
        };
        let beat: Method<_, _> = |service, request| service.record_activity_task_heartbeat(request);
        loop {
            tokio::time::sleep(taken.silent / HEARTBEATS_PER_TIMEOUT).await;
            if let Ok(None) = self.request(beat, request.clone(), Some(Code::NotFound)).await {
                return;
            }
        }
    }

    /// `None` if the server answers with the `expected` code.
    async fn request<Q, R>(&self, method: Method<Q, R>, message: Q, expected: Option<Code>) -> Result<Option<R>> {
        let connect = || Connection::connect(self.options.clone());
        let connection = self.connection.get_or_try_init(connect).await.map_err(|error| match error {
            ClientConnectError::SystemInfoCallError(status) => self.error(&status),
            ClientConnectError::TonicTransportError(error) => self.outage(with_causes(&error)),
            other => WorkerError::TemporalSettings { said: with_causes(&other) }.into(),
        })?;
        let mut request = Request::new(message);
        request.set_timeout(REQUEST_DEADLINE);
        match method(&mut connection.workflow_service(), request).await {
            Ok(response) => Ok(Some(response.into_inner())),
            Err(status) if Some(status.code()) == expected => Ok(None),
            Err(status) => Err(self.error(&status)),
        }
    }

    fn error(&self, status: &Status) -> Error {
        let said = std::error::Error::source(status).map_or_else(|| status.message().to_owned(), with_causes);
        match status.code() {
            Code::InvalidArgument
            | Code::NotFound
            | Code::PermissionDenied
            | Code::Unauthenticated
            | Code::FailedPrecondition
            | Code::Unimplemented => WorkerError::TemporalRefused { address: self.address(), said }.into(),
            _ => self.outage(said),
        }
    }

    fn outage(&self, said: String) -> Error {
        *locked(&self.last_outage) = Some(Instant::now());
        WorkerError::TemporalDown { address: self.address(), said }.into()
    }
}

/// What this machine goes by, unless a worker is given a name.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn task_queue(name: &str) -> TaskQueue {
    TaskQueue { name: name.into(), kind: TaskQueueKind::Normal.into(), ..Default::default() }
}

fn payloads(json: Vec<u8>) -> Payloads {
    let metadata = [("encoding".to_owned(), b"json/plain".to_vec())].into();
    Payloads { payloads: vec![Payload { metadata, data: json, ..Default::default() }] }
}

fn data(payloads: Option<Payloads>) -> Vec<u8> {
    payloads.and_then(|all| all.payloads.into_iter().next()).map(|first| first.data).unwrap_or_default()
}
