//! Why a task waits for the user. `messages/block.rs` has the words for each reason, and the ways out of it.

use serde::{Deserialize, Serialize};

use super::{CheckFailure, Event, Feedback, Limit, TaskId};
use crate::error::{Cause, Error};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Block {
    /// The developer of another task suggests this one.
    Proposed { by: TaskId },
    /// The PM has planned it, and it starts only on the user's yes.
    Planned,
    /// The developer's own words.
    Question { question: String },
    /// The developer has had all its tries at this.
    OutOfTries { last: Feedback },
    /// The reviewer still requests changes after `review_rounds` reviews.
    OutOfRounds,
    /// The review left a file unread, or is unsure of a blocker.
    Inconclusive,
    /// On the base, or for a host that only the user can allow.
    SetupFailed(CheckFailure),
    /// A commit hook fails on the base too.
    HookFails(HookFailure),
    /// The developer can't be blamed, since the check fails without the change too.
    BaseFails(CheckFailure),
    /// The task's own. The day's comes back by itself, and blocks nothing.
    Budget { limit: Limit },
    /// Nothing is pushed until the user allows these.
    Held { holds: Vec<PushConcern> },
    /// The user has stopped the work for now.
    Paused,
    /// It comes after a task that was cancelled.
    Orphaned { cancelled: TaskId },
    /// A step failed, and trying again won't help until the user acts.
    Fault { error: Error },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookFailure {
    pub hook: String,
    pub output: String,
}

/// A reason to ask the user before a push.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushConcern {
    pub path: String,
    pub reason: Cause,
    /// The same for the same secret, or for the same content of the same CI file.
    pub fingerprint: String,
}

/// What can get a task past a block, besides a `retry` that names it.
#[derive(Clone, Copy, PartialEq)]
pub enum WayPast {
    Override,
    /// An `allow` of a host that the task was refused.
    Host,
    RetryAll,
}

impl Block {
    /// Whether the user has yet to agree to the task itself.
    pub fn is_proposal(&self) -> bool {
        matches!(self, Self::Proposed { .. } | Self::Planned)
    }

    pub fn gives_way_to(&self, way: WayPast) -> bool {
        match self {
            Self::Held { .. } | Self::Orphaned { .. } => false,
            Self::Proposed { .. } | Self::Planned | Self::Question { .. } | Self::Paused => way == WayPast::Override,
            // `retry all` leaves out what needs a decision of the user's.
            Self::OutOfTries { .. } | Self::OutOfRounds | Self::Inconclusive => way != WayPast::RetryAll,
            Self::SetupFailed(_)
            | Self::HookFails(_)
            | Self::BaseFails(_)
            | Self::Budget { .. }
            | Self::Fault { .. } => true,
        }
    }
}

impl From<Block> for Event {
    fn from(block: Block) -> Self {
        Self::Blocked { block }
    }
}
