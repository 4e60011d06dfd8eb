//! What the supervisor does for a running job. It stays the log's only writer.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::agent::{Entry, Stop};
use crate::error::Result;
use crate::workflow::{Command, Fact, Memory, Refusal, Sender, Task, TaskId};

#[async_trait]
pub trait Supervisor: Send + Sync {
    /// The fact is in the log when this returns.
    fn record(&self, fact: Fact) -> Result<()>;

    fn may_spend(&self, task: Option<TaskId>) -> Result<(), Stop>;

    fn history(&self, task: Option<TaskId>, conversation: &str) -> Result<Vec<Entry>>;

    fn transcribe(&self, task: Option<TaskId>, conversation: &str, entry: &Entry) -> Result<()>;

    fn signal(&self, signal: Signal);

    fn task(&self, id: TaskId) -> Result<Task>;

    fn live_tasks(&self) -> Vec<Task>;

    fn memory(&self) -> Memory;

    /// The findings that the user has marked as wrong.
    fn dismissed_findings(&self) -> Result<BTreeSet<String>>;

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
    /// A piece of the PM's reply, which is still arriving.
    Typing(String),
    /// A passing fault, which is being retried.
    Retrying(String),
}
