//! The PM's inbox, and what follows from its reply.

use serde::{Deserialize, Serialize};

use super::{Actor, Attachment, Block, Commit, Event, Fact, Seen, State, Task, TaskId};
use crate::error::Result;

/// Of a conversation's attachments. The PM can no longer read an older one, or give it to a task.
const ATTACHMENTS_KEPT: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub seq: u64,
    pub text: String,
    pub source: Source,
    pub seen: Seen,
    pub attachments: Vec<Attachment>,
    /// As it stands with this message.
    pub conversation: Conversation,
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

/// The PM's conversation goes on from run to run, until the user starts a new one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// How many came before it.
    earlier: u32,
    /// Oldest first.
    pub attachments: Vec<Attachment>,
}

/// How the PM's turn ended.
#[derive(Clone, Debug)]
pub struct Reply {
    pub text: String,
    pub proposal: Option<Proposal>,
}

/// What the PM has the engine ask the user.
#[derive(Clone, Debug, PartialEq)]
pub enum Proposal {
    Merge {
        task: TaskId,
        head: Commit,
    },
    /// Whether to start the tasks that are only planned.
    Start,
}

impl Conversation {
    /// Its transcript's name.
    pub fn name(&self) -> String {
        if self.earlier == 0 { "pm".into() } else { format!("pm-{}", self.earlier + 1) }
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Said { attachments, .. } => {
                Attachment::add_all(&mut self.attachments, attachments);
                self.attachments.drain(..self.attachments.len().saturating_sub(ATTACHMENTS_KEPT));
            }
            Event::ConversationStarted => *self = Self { earlier: self.earlier + 1, attachments: Vec::new() },
            _ => {}
        }
    }
}

impl State {
    pub fn conclude_reply(&self, reply: Result<Reply>) -> Vec<Fact> {
        let Reply { text, proposal } = match reply {
            Ok(reply) => reply,
            Err(error) => return vec![Event::ReplyFailed { error }.by(Actor::Pm, None)],
        };
        // The engine's question comes last, so that a `yes` can't be meant for anything else.
        let is_last = self.repo_state.inbox.len() <= 1;
        let question = proposal.filter(|_| is_last).and_then(|proposal| self.question(proposal));
        [Event::Replied { text }.by(Actor::Pm, None)].into_iter().chain(question).collect()
    }

    /// `None` if there is nothing left to ask about.
    fn question(&self, proposal: Proposal) -> Option<Fact> {
        match proposal {
            Proposal::Merge { task, head } => (self.tasks.get(&task).and_then(Task::head_commit) == Some(&head))
                .then(|| Event::MergeProposed { head }.by(Actor::Engine, task)),
            Proposal::Start => {
                let tasks = Vec::from_iter(self.planned_tasks());
                let first = *tasks.first()?;
                Some(Event::StartProposed { tasks }.by(Actor::Engine, first))
            }
        }
    }

    pub(super) fn planned_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.live_tasks().filter(|task| task.block() == Some(&Block::Planned)).map(|task| task.id)
    }

    /// Whether this is the message that the PM has to answer now.
    pub fn awaits_reply(&self, message: u64) -> bool {
        self.repo_state.inbox.front().is_some_and(|oldest| oldest.seq == message)
    }
}
