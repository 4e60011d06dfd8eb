//! Why a task goes back to its developer.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Commit, Event};
use crate::error::Cause;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckName {
    /// It counts as one of a head's checks. Its stored name is in commits' trailers too.
    #[serde(rename = "the forge's CI")]
    ForgeCi,
    #[serde(untagged)]
    Command(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    pub command: String,
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Feedback {
    CheckFailed(CheckFailure),
    CommitRefused {
        output: Cause,
    },
    NoChange,
    /// The change adds them to these files. They may be meant, so the next submission may keep them.
    ConflictMarkers {
        paths: BTreeSet<String>,
    },
    CiFailed {
        output: String,
    },
    /// The latest review has them.
    Blockers,
    /// The head has the files, with their markers.
    Conflict,
    WorkMissing {
        aside: Option<Commit>,
    },
    Stalled {
        cause: Cause,
    },
    Answer {
        question: String,
        answer: String,
    },
    /// The user's answer to the question was to allow these.
    HostsAllowed {
        question: String,
        hosts: BTreeSet<String>,
    },
    Revision {
        text: String,
    },
    /// It sends nothing back by itself, and is told with whatever does.
    EditedByHand {
        files: Vec<String>,
    },
}

impl Feedback {
    /// Whether it uses up one of the developer's tries.
    pub fn is_failed_try(&self) -> bool {
        matches!(
            self,
            Self::CheckFailed(_) | Self::CommitRefused { .. } | Self::NoChange | Self::ConflictMarkers { .. }
        )
    }

    /// Whether it changes what the task asks for, and so holds for every later developer and reviewer.
    pub fn is_guidance(&self) -> bool {
        matches!(self, Self::Answer { .. } | Self::HostsAllowed { .. } | Self::Revision { .. })
    }

    /// What a program printed.
    pub fn output(&self) -> Option<String> {
        match self {
            Self::CheckFailed(CheckFailure { output, .. }) | Self::CiFailed { output } => Some(output.clone()),
            Self::CommitRefused { output } => Some(output.to_string()),
            _ => None,
        }
    }

    /// Whether it tells what the user did or wants, which no other feedback makes stale.
    pub(super) fn is_users(&self) -> bool {
        self.is_guidance() || matches!(self, Self::EditedByHand { .. })
    }

    /// Lifts the task's block, and gives its developer this to work on.
    pub(super) fn resume(self) -> [Event; 2] {
        [Event::Resumed { onto_newest_base: false }, Event::SentBack { feedback: self }]
    }
}

impl CheckName {
    pub fn command(&self) -> Option<&str> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }
}

/// The stored name.
impl fmt::Display for CheckName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
