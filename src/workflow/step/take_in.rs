//! Makes a new head of what the user has changed by hand in the task's worktree.

use super::restack::Restacked;
use crate::workflow::{Change, Event, Task};

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    /// If so, its unfinished work comes along with the edit.
    pub is_developing: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Untouched,
    /// The files are back as the head has them.
    Undone,
    Edited(Box<Restacked>),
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
            Self::Undone => vec![Event::EditTakenIn { is_change: false }],
            Self::Edited(edited) => [vec![Event::EditTakenIn { is_change: true }], edited.events(task, true)].concat(),
        }
    }
}
