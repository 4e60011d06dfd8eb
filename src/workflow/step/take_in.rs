//! Makes a new head of what the user has changed by hand in the task's worktree.

use super::restack::Restacked;
use crate::workflow::{Change, Commit, Event, TakenIn, Task};

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    /// If so, its unfinished work comes along with the edit.
    pub is_developing: bool,
}

/// `files` is a commit of just what the worktree holds.
#[derive(Clone, Debug)]
pub enum Outcome {
    Untouched,
    /// The head has the edit already.
    Needless {
        files: Commit,
    },
    Edited {
        files: Commit,
        was_committed: bool,
        restacked: Box<Restacked>,
    },
}

impl Job {
    pub(super) fn of(task: &Task) -> Option<Self> {
        Some(Self { change: task.change()?.clone(), is_developing: task.is_developing() })
    }
}

impl Outcome {
    pub(super) fn events(self, task: &Task) -> Vec<Event> {
        match self {
            Self::Untouched => Vec::new(),
            Self::Needless { files } => vec![Event::EditTakenIn { files, how: TakenIn::Nothing }],
            Self::Edited { files, was_committed, restacked } => {
                let how = if was_committed { TakenIn::Commit } else { TakenIn::Files };
                [vec![Event::EditTakenIn { files, how }], restacked.events(task, true)].concat()
            }
        }
    }
}
