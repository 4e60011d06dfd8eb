//! The supervisor's loop: take what has come in, start what is due, answer those who wait.

mod backoff;
mod bot;
mod commands;
mod scheduling;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Project;
use super::index_file::IndexFile;
use super::jobs::{Ended, Jobs};
use super::project::SettingsStamp;
use super::protocol::{Decision, Envelope, Handle, Receipt, Request, Until};
use super::recorder::Recorder;
use crate::error::{Cause, Error, Kind, Result};
use crate::roles::{RepoContext, Supervisor};
use crate::workflow::step::{Outcome, Stopped, leave_queue};
use crate::workflow::{Actor, Command, Event, Step, TaskId};
use backoff::Backoffs;
use bot::Watchlist;
use commands::Queued;

/// A timer does not run while the machine sleeps, and a pause ends by the wall clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(20);

/// The answer to a request that is no command.
const DONE: Decision = Ok(Receipt { tasks: Vec::new(), orders: Vec::new() });

type Answer = oneshot::Sender<Result<Decision>>;

pub(super) struct Engine {
    project: Project,
    context: Arc<RepoContext>,
    settings_stamp: SettingsStamp,
    recorder: Arc<Recorder>,
    index: IndexFile,
    jobs: Jobs,
    waiters: Vec<Waiter>,
    /// Commands that wait for their task's job to end, or for its open intent to be settled.
    held_back: Vec<Queued>,
    /// The tasks whose PRs are to be looked at, and when all of them next are.
    to_poll: BTreeSet<TaskId>,
    next_poll: Instant,
    /// The tasks whose worktrees are to be looked at for edits by hand.
    to_inspect: BTreeSet<TaskId>,
    /// The steps on a PR that have failed, and are tried again with the next poll.
    postponed: Vec<(TaskId, Step)>,
    backoffs: Backoffs<TaskId>,
    /// Those of [`Step::LeaveQueue`], which must not inherit the pause of a wait for the queue.
    leave_backoffs: Backoffs<TaskId>,
    watchlist: Watchlist,
    halt: Option<Halt>,
    /// The faults that were reported since the last command, so that each poll does not repeat them.
    warned: Vec<Cause>,
}

/// A wrong setting or a missing tool, and the kinds of step that it keeps from starting.
struct Halt {
    error: Error,
    steps: Vec<Step>,
}

struct Waiter {
    until: Until,
    /// The tasks whose merges it has ordered.
    ordered: Vec<TaskId>,
    is_own: bool,
    answer: Answer,
}

impl Engine {
    pub fn open(project: Project, handle: Handle) -> Result<Self> {
        let recorder = Recorder::open(project.repo.private_dir(), handle)?;
        let settings_stamp = project.settings_stamp(&recorder.lock().state.repo_state);
        let context = Arc::new(project.context(&recorder.lock().state.repo_state)?);
        recorder.lock().limits = context.limits;

        let index = IndexFile::new(project.repo.clone(), &recorder.lock().state)?;
        Ok(Self {
            index,
            jobs: Jobs::default(),
            waiters: Vec::new(),
            held_back: Vec::new(),
            to_poll: BTreeSet::new(),
            next_poll: Instant::now(),
            to_inspect: BTreeSet::new(),
            postponed: Vec::new(),
            backoffs: Backoffs::default(),
            leave_backoffs: Backoffs::default(),
            watchlist: Watchlist::default(),
            halt: None,
            warned: Vec::new(),
            project,
            context,
            settings_stamp,
            recorder,
        })
    }

    /// Runs until `stop`, or until the store can't be written.
    pub async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Envelope>, stop: CancellationToken) -> Result<()> {
        let served = self.serve(&mut requests, &stop).await;
        drop(requests);
        self.jobs.interrupt(|_| true);
        // An outside effect that has begun is seen through.
        while let Some(ended) = self.jobs.next().await {
            let _ = self.conclude(ended);
        }
        served.and_then(|()| self.update_index())
    }

    async fn serve(
        &mut self,
        requests: &mut mpsc::UnboundedReceiver<Envelope>,
        stop: &CancellationToken,
    ) -> Result<()> {
        loop {
            self.waiters.retain(|waiter| !waiter.answer.is_closed());
            self.release_held_back();
            let later = self.dispatch().await?;
            self.recorder.lock().check()?;
            self.answer_waiters()?;
            let index_due = self.index.due(&self.recorder.lock().state);
            tokio::select! {
                biased;
                () = stop.cancelled() => return Ok(()),
                Some(envelope) = requests.recv() => self.take(envelope).await,
                () = sleep_until(index_due) => self.update_index()?,
                Some(ended) = self.jobs.next() => self.conclude(ended)?,
                () = tokio::time::sleep(later.min(LONGEST_SLEEP)) => {}
            }
        }
    }

    async fn take(&mut self, Envelope { request, is_own, reply: answer }: Envelope) {
        if let Err(error) = self.prepare_for(&request) {
            let _ = answer.send(Err(error));
            return;
        }
        match request {
            Request::Command(sender, command) => {
                self.warned.clear();
                self.take_command(Queued { sender, command, answer });
            }
            Request::Preflight(until) => drop(answer.send(self.preflight(until).await.map(|()| DONE))),
            Request::Deliver(delivery) => drop(answer.send(self.take_delivery(delivery).map(|()| DONE))),
            Request::Wait(until, ordered) => {
                if until >= Until::Settled {
                    self.poll_tasks();
                }
                self.waiters.push(Waiter { until, ordered, is_own, answer });
            }
        }
    }

    fn prepare_for(&mut self, request: &Request) -> Result<()> {
        // Any other command may name a finished task.
        if matches!(request, Request::Command(_, command) if *command != Command::Run) {
            self.recorder.lock().whole_state()?;
        }
        self.reload_settings()
    }

    /// A supervisor that stays up takes new settings at the next command. Running jobs keep the old ones.
    fn reload_settings(&mut self) -> Result<()> {
        let stamp = self.project.settings_stamp(&self.recorder.lock().state.repo_state);
        if stamp != self.settings_stamp {
            let mut locked = self.recorder.lock();
            self.context = Arc::new(self.project.context(&locked.state.repo_state)?);
            self.watchlist.repositories = Arc::default();
            (self.settings_stamp, locked.limits) = (stamp, self.context.limits);
        }
        self.halt = None;
        Ok(())
    }

    fn conclude(&mut self, ended: Ended) -> Result<()> {
        if let Ended::Task(id, Outcome::Stopped(step @ (Step::LeaveQueue | Step::Answer), _)) = ended {
            self.postponed.push((id, step));
        }
        match ended {
            Ended::Task(_, Outcome::Stopped(Step::Poll | Step::LeaveQueue | Step::Answer, Stopped::Failed(error)))
                if !self.is_first_warning(&error) =>
            {
                Ok(())
            }
            Ended::Task(_, Outcome::Stopped(step @ (Step::Develop | Step::Check), Stopped::Failed(error)))
                if error.cause.is_failed_self_test() =>
            {
                self.halt(step, error)
            }
            Ended::Task(id, outcome) => {
                if let Outcome::Stopped(Step::CleanUp, Stopped::Failed(Error { kind: Kind::Refused, .. })) = outcome {
                    self.backoffs.give_up(id);
                }
                self.backoffs.note(id, outcome.must_wait());
                self.leave_backoffs.note(id, matches!(outcome, Outcome::LeaveQueue(leave_queue::Outcome::Unconfirmed)));
                let rules = self.context.rules();
                self.recorder.write(|state| Ok(state.conclude(state.task(id)?, outcome, rules, Timestamp::now())))
            }
            Ended::Pm(reply) => self.recorder.write(|state| Ok(state.conclude_reply(reply))),
            Ended::Pull(pull, event) => self.conclude_pull(pull, event),
            Ended::Listing(repository, asked, listed) => self.conclude_listing(&repository, asked, listed),
            Ended::Interrupted => Ok(()),
        }
    }

    fn is_first_warning(&mut self, error: &Error) -> bool {
        let is_first = !self.warned.contains(&error.cause);
        self.warned.extend(is_first.then(|| *error.cause.clone()));
        is_first
    }

    fn answer_waiters(&mut self) -> Result<()> {
        let (done, waiting): (Vec<_>, _) =
            std::mem::take(&mut self.waiters).into_iter().partition(|waiter| self.has_reached(waiter));
        self.waiters = waiting;
        if !done.is_empty() {
            self.update_index()?;
        }
        for waiter in done {
            let _ = waiter.answer.send(self.halt.as_ref().map_or_else(|| Ok(DONE), |halt| Err(halt.error.clone())));
        }
        Ok(())
    }

    fn update_index(&mut self) -> Result<()> {
        self.recorder.lock().check()?;
        if self.index.due(&self.recorder.lock().state).is_none() {
            return Ok(());
        }
        let updated = self.index.update(self.recorder.lock().whole_state()?);
        updated.or_else(|error| self.recorder.record(Event::Warned { error }.by(Actor::Engine, None)))
    }
}

async fn sleep_until(moment: Option<Instant>) {
    match moment {
        Some(moment) => tokio::time::sleep_until(moment).await,
        None => std::future::pending().await,
    }
}
