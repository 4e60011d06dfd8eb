//! The acts that take a permit, and what each is done to.

use std::fmt::Debug;

use super::Action;
use crate::workflow::{Commit, Task, TaskId, TaskKey};

/// An action as a type, so that a permit for one can't stand in for another.
pub trait Act {
    const ACTION: Action;
    type Target: Target;
}

macro_rules! acts {
    ($($name:ident on $target:ty),*) => {
        pub mod act {
            $(#[derive(Debug)] pub enum $name {})*
        }
        $(impl Act for act::$name {
            const ACTION: Action = Action::$name;
            type Target = $target;
        })*
    };
}

acts! {
    RunCommands on Sandbox, WriteBranch on TaskBranch, OpenPr on TaskBranch, PostReview on PrNumber,
    Merge on MergeTarget, LeaveQueue on PrNumber, AnswerWord on PrNumber, Delete on Leftovers
}

/// What the table's conditions ask of a target.
pub trait Target: Debug + Send + Sync {
    /// The task that it belongs to.
    fn task(&self) -> Option<TaskId> {
        None
    }

    fn is_throwaway(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sandbox {
    pub task: TaskId,
    /// Whether it is a checkout that is deleted afterwards, and not where the task's work is done.
    pub is_throwaway: bool,
}

#[derive(Debug)]
pub struct TaskBranch(pub String);

#[derive(Debug)]
pub struct PrNumber(pub u64);

#[derive(Debug)]
pub struct MergeTarget {
    pub pr: u64,
    pub head: Commit,
    pub base: String,
}

/// What an ended task leaves behind.
#[derive(Debug, Default)]
pub struct Leftovers {
    pub task: TaskKey,
    pub branch: String,
    /// The PRs that were stacked on the branch go here, and the local copy of it follows the forge's.
    pub base: String,
    pub pr: Option<u64>,
    pub issue: Option<u64>,
}

impl Target for Sandbox {
    fn task(&self) -> Option<TaskId> {
        Some(self.task)
    }

    fn is_throwaway(&self) -> bool {
        self.is_throwaway
    }
}

impl Target for TaskBranch {
    /// A branch is a task's only if it has that task's name, so no developer gets a permit for the base.
    fn task(&self) -> Option<TaskId> {
        self.0.strip_prefix(Task::BRANCH_PREFIX)?.split('-').next()?.parse().ok()
    }
}

impl Target for PrNumber {}
impl Target for MergeTarget {}
impl Target for Leftovers {}

/// The targets whose permit lets a branch move forward.
pub trait MovesBranch: Target {
    fn moved_branch(&self) -> &str;
}

impl MovesBranch for TaskBranch {
    fn moved_branch(&self) -> &str {
        &self.0
    }
}

impl MovesBranch for MergeTarget {
    fn moved_branch(&self) -> &str {
        &self.base
    }
}

impl MovesBranch for Leftovers {
    fn moved_branch(&self) -> &str {
        &self.base
    }
}
