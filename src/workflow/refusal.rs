//! Why a command, or the user's word, comes to nothing. The log stores these, so a name here never changes.

use serde::{Deserialize, Serialize};

use super::{Commit, Feedback, Status, Strategy, TaskId, Unseen, Wait, Want};
use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "refusal", content = "facts", rename_all = "snake_case")]
pub enum Refusal {
    NotTheUser,
    UnnamedOverride,
    NoneReady,
    SeveralReady(Vec<TaskId>),
    NotReady {
        id: TaskId,
        status: Status,
    },
    OutOfOrder {
        id: TaskId,
        first: TaskId,
    },
    PredecessorFailed(TaskId),
    Unseen {
        id: TaskId,
        unseen: Unseen,
        choice: Choice,
    },
    UnseenQuestion(TaskId),
    UnseenPlan(TaskId),
    OtherHead {
        id: TaskId,
        head: Commit,
    },
    EarlyWord {
        id: TaskId,
        author: String,
    },
    LaterComment {
        author: String,
    },
    /// After the word, the task came to need the user.
    Blocked,
    EditedWord,
    DeletedWord,
    /// Its PR is in the forge's merge queue, on an earlier word.
    AlreadyQueued(TaskId),
    /// Its author may not have seen what was found along with it.
    WordWithNews,
    WordForOtherTask(TaskId),
    TakenBack,
    /// The forge's queue may yet land it first.
    TakenBackFromQueue,
    /// The forge merged it between the end of the word and its leaving the queue.
    TooLate,
    Setback {
        setback: Setback,
        is_blocked: bool,
    },
    BaseKeepsMoving,
    WaitedTooLong(Wait),
    /// These checks were still pending at the deadline.
    CiTimedOut(Vec<String>),
    /// The same for checks that the branch itself requires.
    RequiredCiTimedOut(Vec<String>),
    /// The word waives these pending checks, and the branch does not.
    ChecksRequired(Vec<String>),
    /// The card that the user was shown did not have them.
    OptionalChecksFailed(Vec<String>),
    ForgeWants(Vec<Want>),
    /// By the push that this very merge needed.
    ApprovalDismissed,
    /// The PR was aimed at a task that has merged since.
    UnapprovedAfterRetarget,
    StrategyForbidden {
        strategy: Strategy,
        allowed: Vec<Strategy>,
    },
    /// With the forge's own words.
    Ejected(String),
    /// The forge's queue took it again and again, and merged nothing.
    NeverThroughQueue,
    /// The forge's queue does not have the PR, and gives no reason.
    MissingFromQueue,

    Ended {
        id: TaskId,
        status: Status,
    },
    OnlyProposed(TaskId),
    NoProposal {
        id: TaskId,
        status: Status,
    },
    NothingToRetry {
        id: TaskId,
        status: Status,
    },
    NothingToPause {
        id: TaskId,
        status: Status,
    },
    NotMerging {
        id: TaskId,
        status: Status,
    },
    NoQuestion(TaskId),
    NothingToAllow(TaskId),
    HostNotOpen(String),
    AfterCancelled(TaskId),
    ScheduleExists(String),
    TooManySchedules(usize),

    /// The rules had nothing against it, but the input, a setting or the machine had.
    #[serde(untagged)]
    Error(Error),
}

/// What the user was deciding on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Merge,
    Answer,
    Allow,
}

/// What became of a head after the user's word for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setback {
    PushedByHand,
    EditedByHand,
    /// Its worktree had changes that can't be taken in, and these refs or folders hold them now.
    SavedAside(Vec<String>),
    Conflicts(Vec<String>),
    /// On the new base, its own diff is another.
    OtherChange,
    Rejected(Box<Feedback>),
    CheckFailed(String),
    CiFailed,
    CiFailedInQueue,
}

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}
