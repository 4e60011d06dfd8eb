//! What a way in asks of the supervisor, and what it hears back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, mpsc, oneshot};

use crate::error::Result;
use crate::roles::{Live, Signal};
use crate::workflow::{Command, PullId, Refusal, Sender, TaskId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Command(Sender, Command),
    /// With the tasks whose merges the waiter has ordered.
    Wait(Until, Vec<TaskId>),
    /// Check the settings and tools that such a wait needs, and start nothing.
    Preflight(Until),
    Deliver(Delivery),
}

/// A forge's signed word that something has happened to a PR.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub pull: PullId,
    pub id: String,
    /// A comment or a review, which is news only for a task.
    pub is_comment: bool,
}

/// How long to wait. A supervisor does only the work that someone waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Until {
    /// No forge is about to merge a PR whose word has ended, and each such word on a PR has its answer.
    Withdrawn,
    /// Each word has been dealt with, and what has ended is cleaned up. No model is called. A forge's merge queue is
    /// waited for only while a word of the waiter's own stands.
    Merged,
    /// All that is left waits for the user.
    Settled,
    /// For good, with the schedules firing.
    Stopped,
    /// The same, and the repositories in `review_repos` are polled.
    Serving,
}

/// What became of a command that reached the supervisor.
pub type Decision = Result<Receipt, Refusal>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// Those that the command created or changed.
    pub tasks: Vec<TaskId>,
    /// An order to merge is decided task by task: each has the word now, or has its refusal here.
    pub orders: Vec<(TaskId, Result<(), Refusal>)>,
}

pub(super) struct Envelope {
    pub request: Request,
    /// Whether it came from the supervisor's own process.
    pub is_own: bool,
    pub reply: oneshot::Sender<Result<Decision>>,
}

/// A line to a supervisor in this process.
#[derive(Clone)]
pub(super) struct Handle {
    pub requests: mpsc::UnboundedSender<Envelope>,
    pub signals: broadcast::Sender<Signal>,
    pub live: Arc<Live>,
}

impl Handle {
    /// `None` if the supervisor stopped without acting on the request.
    pub async fn ask(&self, request: Request, is_own: bool, mut hear: impl FnMut(Signal)) -> Option<Result<Decision>> {
        let mut signals = self.signals.subscribe();
        let (mut activities, is_waiting) = (self.live.activities(), matches!(request, Request::Wait(..)));
        activities.mark_changed();
        if is_waiting {
            hear(Signal::Typing(self.live.reply()));
        }
        let (reply, mut answer) = oneshot::channel();
        self.requests.send(Envelope { request, is_own, reply }).ok()?;
        loop {
            tokio::select! {
                biased;
                signal = signals.recv() => hear(signal.unwrap_or(Signal::Changed)),
                answer = &mut answer => return answer.ok(),
                Ok(()) = activities.changed(), if is_waiting => {
                    let now = activities.borrow_and_update().clone();
                    hear(Signal::Activities(now));
                }
            }
        }
    }
}
