//! All that the log adds up to.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Actor, Conversation, Event, Fact, FlakyChecks, Hosts, Memory, Message, OfferId, Pull, PullId, Question, Record,
    StoreId, Subject, Task, TaskId, TaskKey, Timer,
};
use crate::error::Result;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub tasks: BTreeMap<TaskId, Task>,
    pub pulls: BTreeMap<PullId, Pull>,
    pub repo_state: RepoState,
}

/// What belongs to no one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RepoState {
    pub store: StoreId,
    /// The last record that was applied.
    pub seq: u64,
    pub iterations: u32,
    /// How many tasks there have been.
    pub task_count: u32,
    /// What the PM has yet to read, oldest first.
    pub inbox: VecDeque<Message>,
    pub conversation: Conversation,
    /// What the engine has just asked.
    pub question: Option<Question>,
    pub base: Option<String>,
    /// The inferred `setup` and `checks` that the user was last told of.
    pub recipe: Option<(Vec<String>, Vec<String>)>,
    pub hosts: Hosts,
    pub memory: Memory,
    pub flaky: FlakyChecks,
    /// By label.
    pub timers: BTreeMap<String, Timer>,
    pub listing_asked: bool,
    /// When the user last did anything.
    pub user_seen: Timestamp,
}

impl State {
    pub fn apply(&mut self, record: &Record) {
        self.repo_state.apply(record);
        if let Event::Pull { pull, event } = &record.event {
            self.pulls.entry(pull.clone()).or_insert_with(|| Pull::new(pull.clone())).apply(record, event);
        }
        if let Some(id) = record.task {
            let new = || Task::new(TaskKey { store: self.repo_state.store.clone(), id, created: record.at });
            self.tasks.entry(id).or_insert_with(new).apply(record);
        }
    }

    /// Applies the facts, and what follows from them for other tasks. The records are for the log.
    pub fn accept(&mut self, mut facts: Vec<Fact>, at: Timestamp) -> Vec<Record> {
        let mut records = Vec::new();
        while !facts.is_empty() {
            for Fact { actor, task, event } in facts {
                if !self.repo_state.already_knows(&event, task) {
                    let record = Record { seq: self.repo_state.seq + 1, at, actor, task, event };
                    self.apply(&record);
                    records.push(record);
                }
            }
            facts = self.consequences();
        }
        records
    }

    pub fn task(&self, id: TaskId) -> Result<&Task> {
        self.tasks.get(&id).ok_or_else(|| id.unknown())
    }

    /// False where only some of them were read from the store.
    pub fn has_all_tasks(&self) -> bool {
        self.tasks.len() >= self.repo_state.task_count as usize
    }

    pub fn live_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| task.is_open())
    }
}

impl RepoState {
    fn apply(&mut self, record: &Record) {
        self.seq = record.seq;
        self.task_count = self.task_count.max(record.task.map_or(0, |task| task.0));
        // Only the user's very next message can answer the question, and only if nothing was said in between.
        if record.actor == Actor::User || matches!(record.event, Event::Replied { .. }) {
            self.question = None;
        }
        if record.actor == Actor::User {
            self.user_seen = record.at;
        }
        self.hosts.apply(record);
        self.memory.apply(&record.event);
        self.flaky.apply(record);
        self.conversation.apply(&record.event);
        let question = |subject| record.task.map(|task| Question { id: OfferId::of(record), task, subject });
        match &record.event {
            Event::ScheduleAdded { schedule } => {
                let timer = Timer {
                    schedule: schedule.clone(),
                    made: record.at,
                    done_until: record.at,
                    last_fired: None,
                    paused: false,
                };
                self.timers.insert(schedule.label.clone(), timer);
            }
            Event::SchedulePaused { label, paused } => {
                self.advance_timer(label, record.at, |timer| timer.paused = *paused)
            }
            Event::ScheduleFired { label, missed } => {
                self.advance_timer(label, record.at, |timer| {
                    timer.last_fired = if *missed { timer.last_fired } else { Some(record.at) }
                });
            }
            Event::ScheduleRemoved { label } => drop(self.timers.remove(label)),
            Event::ListingAsked => self.listing_asked = true,
            Event::Listed { .. } => self.listing_asked = false,
            Event::Said { text, source, seen, attachments } => {
                self.inbox.push_back(Message {
                    seq: record.seq,
                    text: text.clone(),
                    source: source.clone(),
                    seen: seen.clone(),
                    attachments: attachments.clone(),
                    conversation: self.conversation.clone(),
                });
            }
            Event::Replied { .. } | Event::ReplyFailed { .. } | Event::ReplyInterrupted => drop(self.inbox.pop_front()),
            Event::MergeProposed { head } => self.question = question(Subject::Merge(head.clone())),
            Event::StartProposed { tasks } => self.question = question(Subject::Start(tasks.clone())),
            Event::BaseChosen { branch } => self.base = Some(branch.clone()),
            Event::RecipeInferred { setup, checks, .. } => self.recipe = Some((setup.clone(), checks.clone())),
            Event::Created { iteration, .. } => self.iterations = self.iterations.max(iteration.number),
            _ => {}
        }
    }

    fn advance_timer(&mut self, label: &str, now: Timestamp, update: impl FnOnce(&mut Timer)) {
        if let Some(timer) = self.timers.get_mut(label) {
            timer.done_until = timer.done_until.max(now);
            update(timer);
        }
    }

    /// Jobs that run side by side find out the same things.
    fn already_knows(&self, event: &Event, task: Option<TaskId>) -> bool {
        match event {
            Event::RecipeInferred { setup, checks, .. } => {
                self.recipe.as_ref().is_some_and(|known| (&known.0, &known.1) == (setup, checks))
            }
            Event::HostsOpened { hosts } => {
                task.is_none() && hosts.iter().all(|host| self.hosts.open.contains_key(host))
            }
            _ => false,
        }
    }
}
