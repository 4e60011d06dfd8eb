//! The PM's inbox, and what follows from its reply.

use serde::{Deserialize, Serialize};

use super::{Actor, Commit, Event, Fact, Seen, State, Task, TaskId};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub seq: u64,
    pub text: String,
    pub source: Source,
    pub seen: Seen,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    User,
    /// With its label.
    Schedule(String),
    /// Not a message, but the turn at which the conversation is shortened.
    #[serde(rename = "upkeep")]
    Compaction,
}

/// How the PM's turn ended.
#[derive(Clone, Debug)]
pub struct Reply {
    pub text: String,
    /// The task and head that it thinks the user wants merged.
    pub proposal: Option<(TaskId, Commit)>,
}

impl State {
    pub fn conclude_reply(&self, reply: Result<Reply>) -> Vec<Fact> {
        let Reply { text, proposal } = match reply {
            Ok(reply) => reply,
            Err(error) => return vec![Event::ReplyFailed { error }.by(Actor::Pm, None)],
        };
        // The engine's question comes last, so that a `yes` can't be meant for anything else.
        let is_last = self.repo_state.inbox.len() <= 1;
        let is_current =
            |(task, head): &(TaskId, Commit)| self.tasks.get(task).and_then(Task::head_commit) == Some(head);
        let question = proposal
            .filter(|proposal| is_last && is_current(proposal))
            .map(|(task, head)| Event::MergeProposed { head }.by(Actor::Engine, task));
        [Event::Replied { text }.by(Actor::Pm, None)].into_iter().chain(question).collect()
    }
}
