//! Why a task goes back to its developer.

use serde::{Deserialize, Serialize};

/// The name under which the forge's CI counts as one of a head's checks.
pub const FORGE_CI: &str = "the forge's CI";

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
        output: String,
    },
    NoChange,
    CiFailed {
        output: String,
    },
    /// The latest review has them.
    Blockers,
    /// The head has the files, with their markers.
    Conflict,
    Stalled {
        cause: String,
    },
    Answer {
        question: String,
        answer: String,
    },
    Revision {
        text: String,
    },
}

impl Feedback {
    /// Whether it uses up one of the developer's tries.
    pub fn is_failed_try(&self) -> bool {
        matches!(self, Self::CheckFailed(_) | Self::CommitRefused { .. } | Self::NoChange)
    }

    /// Whether it changes what the task asks for, and so holds for every later developer and reviewer.
    pub fn is_guidance(&self) -> bool {
        matches!(self, Self::Answer { .. } | Self::Revision { .. })
    }

    /// One line, for the user.
    pub fn headline(&self) -> String {
        match self {
            Self::CheckFailed(failure) => format!("the check `{}` failed", failure.command),
            Self::CommitRefused { .. } => "the commit was refused".into(),
            Self::NoChange => "nothing differs from the base".into(),
            Self::CiFailed { .. } => format!("{FORGE_CI} failed"),
            Self::Blockers => "the reviewer requested changes".into(),
            Self::Conflict => "the change conflicts with the base".into(),
            Self::Stalled { cause } => format!("the developer was stopped: {}", cause.trim_end_matches('.')),
            Self::Answer { .. } => "its question was answered".into(),
            Self::Revision { .. } => "a revision was asked for".into(),
        }
    }

    pub fn output(&self) -> Option<&str> {
        match self {
            Self::CheckFailed(CheckFailure { output, .. })
            | Self::CommitRefused { output }
            | Self::CiFailed { output } => Some(output),
            _ => None,
        }
    }
}
