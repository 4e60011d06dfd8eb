//! What the log knows of a task's files: its worktree, and the commits that hold its work.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::workflow::{Actor, Commit, Event, Record, Seed, TaskKey};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub key: TaskKey,
    /// Until a worktree or a head has it.
    pub seed: Option<Seed>,
    pub worktree: Option<Worktree>,
    /// The unfinished files that did not move cleanly onto a new head.
    pub conflicts: BTreeSet<String>,
    /// Each commit that the task has started from, oldest first.
    pub starts: Vec<Commit>,
    /// Each start, head and checkpoint that the log names, until the task is cleaned up.
    pub commits: BTreeSet<Commit>,
    /// The refs and folders with work that was saved aside.
    pub saved_aside: BTreeSet<String>,
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    /// The unfinished work is what differs from this commit.
    pub head: Commit,
    /// Format 1 took none.
    pub checkpoint: Option<Commit>,
    /// A turn has begun since the checkpoint, so only the folder has all of the work.
    pub is_unsaved: bool,
    /// The files before an edit by hand that the checkpoint has, and that neither a head nor the developer has taken in.
    pub edited_from: Option<Commit>,
}

impl Work {
    pub(super) fn new(key: TaskKey) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn is_edited(&self) -> bool {
        self.worktree.as_ref().is_some_and(|worktree| worktree.edited_from.is_some())
    }

    pub(super) fn apply(&mut self, record: &Record) {
        self.worktree.iter_mut().for_each(|worktree| worktree.apply(record));
        match &record.event {
            Event::Seeded { seed } => self.seed = Some(seed.clone()),
            Event::Based { position } => {
                self.starts.push(position.start.clone());
                self.commits.insert(position.start.clone());
            }
            Event::WorktreeSet { path, commit, conflicts, checkpoint } => {
                let (path, head, is_unsaved) = (path.clone(), commit.clone(), checkpoint.is_none());
                let worktree = Worktree { path, head, checkpoint: checkpoint.clone(), is_unsaved, edited_from: None };
                (self.worktree, self.seed) = (Some(worktree), None);
                self.conflicts.extend(conflicts.iter().cloned());
                self.commits.extend(checkpoint.clone());
            }
            Event::Checkpointed { commit } | Event::Moved { head: commit, .. } => {
                self.commits.insert(commit.clone());
            }
            Event::Submitted { head, .. } => {
                self.commits.insert(head.clone());
                self.conflicts.clear();
                self.seed = None;
            }
            Event::SavedAside { kept } => drop(self.saved_aside.insert(kept.clone())),
            Event::WorkMissing { .. } => self.is_incomplete = true,
            Event::CleanedUp { .. } => (self.worktree, self.commits) = (None, BTreeSet::new()),
            _ => {}
        }
    }
}

impl Worktree {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::TurnStarted => (self.is_unsaved, self.edited_from) = (true, None),
            Event::EditedByHand { .. } => self.edited_from = Some(self.unedited().clone()),
            // No file is touched while the user may be at work there. The developer's next turn brings the new head.
            Event::EditTakenIn { .. } => (self.head, self.edited_from) = (self.files().clone(), None),
            // Format 1 did not log the start of a turn.
            Event::Spent { .. } if record.actor == Actor::Developer => self.is_unsaved |= self.checkpoint.is_none(),
            Event::Checkpointed { commit } => (self.checkpoint, self.is_unsaved) = (Some(commit.clone()), false),
            Event::WorkMissing { .. } => self.is_unsaved = false,
            Event::Submitted { head, .. } => (self.head, self.is_unsaved) = (head.clone(), false),
            _ => {}
        }
    }

    /// The commit with the files as the developer left them.
    pub fn unedited(&self) -> &Commit {
        self.edited_from.as_ref().unwrap_or(self.files())
    }

    /// The commit with the last files that are known.
    pub fn files(&self) -> &Commit {
        self.checkpoint.as_ref().unwrap_or(&self.head)
    }
}
