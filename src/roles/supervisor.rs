//! What the supervisor does for a running job. It stays the log's only writer.

use std::collections::BTreeSet;
use std::sync::Weak;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Live;
use crate::agent::{Entry, Stop};
use crate::error::Result;
use crate::workflow::verdict::Dismissed;
use crate::workflow::{Activities, Activity, Command, Fact, Memory, Refusal, Sender, Task, TaskId};

#[async_trait]
pub trait Supervisor: Send + Sync {
    /// The fact is in the log when this returns.
    fn record(&self, fact: Fact) -> Result<()>;

    fn may_spend(&self, task: Option<TaskId>) -> Result<(), Stop>;

    fn history(&self, task: Option<TaskId>, conversation: &str) -> Result<Vec<Entry>>;

    fn transcribe(&self, task: Option<TaskId>, conversation: &str, entry: &Entry) -> Result<()>;

    fn signal(&self, signal: Signal);

    /// Adds a piece to the PM's reply, which is still arriving.
    fn extend_reply(&self, piece: &str) {
        self.live().change_reply(|reply| reply.push_str(piece), |reply| self.signal(Signal::Typing(reply)));
    }

    fn clear_reply(&self) {
        self.live().change_reply(String::clear, |reply| self.signal(Signal::Typing(reply)));
    }

    fn task(&self, id: TaskId) -> Result<Task>;

    fn live(&self) -> &Live;

    /// `None` unless a developer, the checks or a reviewer is at work on it.
    fn activity(&self, task: TaskId) -> Option<Activity> {
        self.live().activity(task)
    }

    fn open_hosts(&self) -> BTreeSet<String>;

    /// For what a job's sandboxes report from tasks of their own.
    fn downgrade(&self) -> Weak<dyn Supervisor>;

    fn live_tasks(&self) -> Vec<Task>;

    /// Those that ended last, newest first.
    fn ended_tasks(&self, count: usize) -> Result<Vec<Task>>;

    fn memory(&self) -> Memory;

    /// The findings that the user has marked as wrong.
    fn dismissed_findings(&self) -> Result<Dismissed>;

    fn mark_finding(&self, id: &str, is_useful: bool, by: &str) -> Result<()>;

    fn propose(&self, by: TaskId, title: &str, body: &str) -> Result<(), Refusal>;

    /// Returns the tasks that the command concerned.
    async fn command(&self, sender: Sender, command: Command) -> Result<Vec<TaskId>, Refusal>;
}

/// What a waiting client hears.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Signal {
    /// The log has grown.
    Changed,
    /// All that has arrived of the PM's reply, in place of the last. It is empty once that is void or in the log.
    Typing(String),
    /// A passing fault, which is being retried.
    Retrying(String),
    /// What each task is doing. It comes when a wait begins, and after each change.
    Activities(Activities),
}
