//! The state and its log, changed together. Jobs reach them as a [`Supervisor`].

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use async_trait::async_trait;
use jiff::Timestamp;

use super::protocol::{Handle, Request};
use crate::agent::{Entry, Stop};
use crate::config::Limits;
use crate::error::{Error, Result, SystemError};
use crate::roles::{Live, Signal, Supervisor};
use crate::store::findings::{Findings, Mark};
use crate::store::{Scope, Store};
use crate::sync::locked;
use crate::workflow::verdict::Dismissed;
use crate::workflow::{Command, Event, Fact, Memory, PullEvent, Refusal, Sender, State, Task, TaskId};

pub(super) struct Recorder {
    inner: Mutex<Locked>,
    folder: PathBuf,
    handle: Handle,
    this: Weak<Self>,
}

pub(super) struct Locked {
    /// It lacks most finished tasks until [`Locked::whole_state`] is called, so a long history slows no idle run.
    pub state: State,
    pub limits: Limits,
    store: Store,
    /// After a failed write the state is ahead of the log, so nothing more may be done on it.
    broken: Option<Error>,
}

impl Recorder {
    pub fn open(folder: PathBuf, handle: Handle) -> Result<Arc<Self>> {
        let mut store = Store::open(&folder)?;
        let locked = Locked { state: store.state_to_write()?, limits: Limits::default(), store, broken: None };
        Ok(Arc::new_cyclic(|this| Self { inner: Mutex::new(locked), folder, handle, this: this.clone() }))
    }

    pub fn lock(&self) -> MutexGuard<'_, Locked> {
        locked(&self.inner)
    }

    /// Decides and records in one step, so that the state can't change in between.
    pub fn write<E: From<Error>>(&self, decide: impl FnOnce(&State) -> Result<Vec<Fact>, E>) -> Result<(), E> {
        let locked = &mut *self.lock();
        locked.check()?;
        let facts = decide(&locked.state)?;
        if facts.iter().filter_map(|fact| fact.task).any(|task| !locked.state.tasks.contains_key(&task)) {
            locked.whole_state()?;
        }
        let records = locked.state.accept(facts, Timestamp::now());
        if records.is_empty() {
            return Ok(());
        }
        locked.store.append(&records, &locked.state).inspect_err(|error| locked.broken = Some(error.clone()))?;
        if records.iter().any(|record| ends_reply(&record.event)) {
            self.clear_reply();
        }
        self.signal(Signal::Changed);
        for record in &records {
            if let Event::Reviewed { review } | Event::Pull { event: PullEvent::Reviewed { review }, .. } =
                &record.event
            {
                Findings::record_in(&self.folder, &review.verdict)?;
            }
        }
        Ok(())
    }
}

fn ends_reply(event: &Event) -> bool {
    matches!(
        event,
        Event::Remarked { .. } | Event::Replied { .. } | Event::ReplyFailed { .. } | Event::ReplyInterrupted
    )
}

impl Locked {
    pub fn check(&self) -> Result<()> {
        self.broken.clone().map_or(Ok(()), Err)
    }

    pub fn whole_state(&mut self) -> Result<&State> {
        self.check()?;
        if !self.state.has_all_tasks() {
            self.state = self.store.state(Scope::All)?;
        }
        Ok(&self.state)
    }

    /// If the ledger can't be read, the job starts, and its first call fails with the cause.
    pub fn is_day_spent(&self) -> bool {
        self.store.spent_today().is_ok_and(|today| self.limits.check_day(today).is_err())
    }
}

#[async_trait]
impl Supervisor for Recorder {
    fn record(&self, fact: Fact) -> Result<()> {
        self.write(|_| Ok(vec![fact]))
    }

    fn may_spend(&self, task: Option<TaskId>) -> Result<(), Stop> {
        let locked = self.lock();
        locked.check()?;
        if let Some(task) = task {
            locked.limits.check_task(locked.state.task(task)?.total_spend()).map_err(Stop::Budget)?;
        }
        locked.limits.check_day(locked.store.spent_today()?).map_err(Stop::Budget)
    }

    fn history(&self, task: Option<TaskId>, conversation: &str) -> Result<Vec<Entry>> {
        self.lock().store.history(task, conversation)
    }

    fn transcribe(&self, task: Option<TaskId>, conversation: &str, entry: &Entry) -> Result<()> {
        if let Some(task) = task {
            self.live().transcribed(task, conversation, entry);
        }
        let locked = &mut *self.lock();
        let written = locked.store.transcribe(task, conversation, entry, matches!(entry, Entry::Summary { .. }));
        written.inspect_err(|error| locked.broken = Some(error.clone()))
    }

    fn signal(&self, signal: Signal) {
        // Nobody may be listening.
        let _ = self.handle.signals.send(signal);
    }

    fn task(&self, id: TaskId) -> Result<Task> {
        let mut locked = self.lock();
        locked.state.task(id).cloned().or_else(|_| locked.whole_state()?.task(id).cloned())
    }

    fn live(&self) -> &Live {
        &self.handle.live
    }

    fn open_hosts(&self) -> BTreeSet<String> {
        self.lock().state.repo_state.hosts.names()
    }

    fn downgrade(&self) -> Weak<dyn Supervisor> {
        self.this.clone()
    }

    fn live_tasks(&self) -> Vec<Task> {
        self.lock().state.live_tasks().cloned().collect()
    }

    fn ended_tasks(&self, count: usize) -> Result<Vec<Task>> {
        let mut locked = self.lock();
        let mut ended = Vec::from_iter(locked.whole_state()?.tasks.values().filter(|task| !task.is_open()));
        ended.sort_by_key(|task| Reverse(task.since));
        Ok(ended.into_iter().take(count).cloned().collect())
    }

    fn memory(&self) -> Memory {
        self.lock().state.repo_state.memory.clone()
    }

    fn dismissed_findings(&self) -> Result<Dismissed> {
        Findings::dismissed_in(&self.folder)
    }

    fn mark_finding(&self, id: &str, is_useful: bool, by: &str) -> Result<()> {
        // The finding may be one that rolegate raised on another machine.
        let _ = Findings::open(&self.folder)?.mark(id, if is_useful { Mark::Useful } else { Mark::Wrong }, by);
        Ok(())
    }

    fn propose(&self, by: TaskId, title: &str, body: &str) -> Result<(), Refusal> {
        self.write(|state| state.propose(by, title, body))
    }

    async fn command(&self, sender: Sender, command: Command) -> Result<Vec<TaskId>, Refusal> {
        let answer = self.handle.ask(Request::Command(sender, command), true, drop).await;
        Ok(answer.ok_or(SystemError::Stopping)???.tasks)
    }
}
