//! A command's line to the supervisor. With none running, the command's own process becomes it.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, broadcast, mpsc};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::engine::Engine;
use super::protocol::{Decision, Delivery, Handle, Request, Until};
use super::{Project, socket};
use crate::error::{Error, IoContext, Kind, Result, SystemError};
use crate::git::Repo;
use crate::roles::Signal;
use crate::store::{Scope, database};
use crate::workflow::{Channel, Command, Person, Refusal, Sender, Task, TaskId};

const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// How long a supervisor may hold the lock without answering, as it starts or stops.
const HANDOVER: Duration = Duration::from_secs(120);
/// How long a dead supervisor's git may run on. A helper that git started may hold the lock for good.
const ORPHAN_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Session {
    project: Project,
    own: Arc<Mutex<Option<Running>>>,
    /// The merges that were ordered through this session, and by whom.
    ordered: Arc<Mutex<Vec<(Sender, TaskId)>>>,
    /// The commands that may give a word, and have no receipt yet.
    in_flight: TaskTracker,
}

struct Running {
    handle: Handle,
    stop: CancellationToken,
    task: JoinHandle<Result<()>>,
}

impl Session {
    pub fn new(project: Project) -> Self {
        let in_flight = TaskTracker::new();
        in_flight.close();
        Self { project, own: Arc::default(), ordered: Arc::default(), in_flight }
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Returns once the command is in the log. The work that follows from it needs someone to [`Session::wait`].
    pub async fn send(&self, sender: Sender, command: Command) -> Result<Decision> {
        if !command.may_give_word() {
            return self.ask(Request::Command(sender, command), drop).await;
        }
        // On a task of its own, so that a word is noted even if a signal drops the caller before the receipt.
        let session = self.clone();
        let sending = self.in_flight.spawn(async move {
            let decision = session.ask(Request::Command(sender.clone(), command), drop).await?;
            let orders = decision.iter().flat_map(|receipt| &receipt.orders).filter(|(_, taken)| taken.is_ok());
            session.ordered.lock().await.extend(orders.map(|(task, _)| (sender.clone(), *task)));
            Ok(decision)
        });
        sending.await.map_err(Error::bug)?
    }

    /// The same, in the user's name.
    pub async fn send_as_user(&self, channel: Channel, command: Command) -> Result<Decision> {
        let name = command.may_give_word().then(|| self.project.repo.user()).transpose()?;
        self.send(Sender::User(name.map(|name| Person { name, channel })), command).await
    }

    /// For a user who interrupts: takes back each word of this session whose merge has not happened.
    pub async fn take_back_words(&self) -> Result<()> {
        // A receipt may be long in coming, and the merges that are known must not go ahead meanwhile.
        self.hold_ordered().await?;
        self.in_flight.wait().await;
        self.hold_ordered().await?;
        // A forge's merge queue goes on after this process has ended.
        if self.project.store()?.state(Scope::UNFINISHED)?.tasks.values().any(Task::must_leave_queue) {
            self.wait(Until::Withdrawn, drop).await?;
        }
        Ok(())
    }

    async fn hold_ordered(&self) -> Result<()> {
        let ordered = std::mem::take(&mut *self.ordered.lock().await);
        // The last word goes first, so that none moves up to the front meanwhile.
        for (sender, task) in ordered.into_iter().rev() {
            if self.project.store()?.task(task)?.consent().is_some() {
                match self.send(sender, Command::Hold { task }).await {
                    Err(error) | Ok(Err(Refusal::Error(error))) if error.kind == Kind::Wrong => return Err(error),
                    // The merge may have happened meanwhile.
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// If another process is the supervisor and ends first, this one takes over.
    pub async fn wait(&self, until: Until, hear: impl FnMut(Signal)) -> Result<()> {
        let ordered = self.ordered.lock().await.iter().map(|(_, task)| *task).collect();
        self.ask(Request::Wait(until, ordered), hear).await.map(drop)
    }

    pub async fn preflight(&self, until: Until) -> Result<()> {
        self.ask(Request::Preflight(until), drop).await.map(drop)
    }

    /// Returns once the delivery is stored or dropped.
    pub async fn deliver(&self, delivery: Delivery) -> Result<()> {
        self.ask(Request::Deliver(delivery), drop).await.map(drop)
    }

    /// Stops this process's supervisor, if it has one. Interrupted work goes on in the next run.
    pub async fn close(&self) -> Result<()> {
        let Some(supervisor) = self.own.lock().await.take() else { return Ok(()) };
        supervisor.stop.cancel();
        supervisor.task.await.map_err(Error::bug)?
    }

    async fn ask(&self, request: Request, mut hear: impl FnMut(Signal)) -> Result<Decision> {
        let mut tries = 0;
        loop {
            if let Some(handle) = self.own_supervisor().await? {
                let Some(answer) = handle.ask(request, true, hear).await else {
                    self.close().await?;
                    return Err(SystemError::Stopped.into());
                };
                return answer;
            }
            if let Some(answer) = socket::ask(&self.project.repo.private_dir(), &request, &mut hear).await {
                return answer;
            }
            tries += 1;
            if RETRY_PAUSE * tries > HANDOVER {
                return Err(SystemError::LockHeld.into());
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn own_supervisor(&self) -> Result<Option<Handle>> {
        let mut own = self.own.lock().await;
        if own.is_none() {
            *own = Running::try_start(&self.project).await?;
        }
        Ok(own.as_ref().map(|supervisor| supervisor.handle.clone()))
    }
}

impl Running {
    /// `None` if another process is the supervisor.
    async fn try_start(project: &Project) -> Result<Option<Self>> {
        let folder = project.repo.private_dir();
        let Some(lock) = try_take_lock(&project.repo)? else { return Ok(None) };
        project.repo.claim_key()?;
        project.make_known();
        let project = Project {
            repo: project.repo.clone().with_child_lock(wait_for_orphaned_git(&folder).await?),
            ..project.clone()
        };
        project.repo.recover().await?;

        let listener = socket::bind(&folder)?;
        let (requests, inbox) = mpsc::unbounded_channel();
        let handle = Handle { requests, signals: broadcast::Sender::new(1024), live: Arc::default() };
        let (engine, stop) = (Engine::open(project, handle.clone())?, CancellationToken::new());
        let (listening, stopping) = (socket::listen(listener, handle.clone(), stop.clone()), stop.clone());
        let task = tokio::spawn(async move {
            let running = async {
                let _stop_listening = stopping.drop_guard_ref();
                engine.run(inbox, stopping.clone()).await
            };
            let (ran, ()) = tokio::join!(running, listening);
            drop(lock);
            ran
        });
        Ok(Some(Self { handle, stop, task }))
    }
}

/// While it is held, no other supervisor starts. The kernel frees the lock of a dead one, so no id is ever trusted.
pub fn try_take_lock(repo: &Repo) -> Result<Option<File>> {
    database::make_private(&repo.private_dir())?;
    try_lock(&repo.private_dir().join("supervisor.lock"))
}

/// Waits for any git that a killed supervisor left running, and returns the lock that this one's children will hold.
async fn wait_for_orphaned_git(folder: &Path) -> Result<File> {
    let (path, deadline) = (folder.join("git.lock"), Instant::now() + ORPHAN_WAIT);
    loop {
        if let Some(lock) = try_lock(&path)? {
            return Ok(lock);
        }
        if Instant::now() > deadline {
            std::fs::remove_file(&path).on("remove", &path)?;
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = File::options().create(true).read(true).append(true).open(path).on("open", path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).on("lock", path),
    }
}
