//! What the log knows of a task's files: its worktree, and the commits that hold its work.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::workflow::{Actor, Commit, Event, Record, Seed, TakenIn, TaskKey};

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
    /// Files that the user put in the worktree and did not commit, and so may never have meant to publish.
    pub added_by_hand: BTreeSet<String>,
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
    /// What the checkpoint has of the user's, until a head or the developer takes it in.
    pub edit: Option<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The commit with the files as they were before.
    from: Commit,
    pub files: Vec<String>,
    added: Vec<String>,
}

impl Work {
    pub(super) fn new(key: TaskKey) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn edit(&self) -> Option<&Edit> {
        self.worktree.as_ref()?.edit.as_ref()
    }

    pub(super) fn apply(&mut self, record: &Record) {
        if let Event::WorktreeSet { .. } | Event::TurnStarted { .. } | Event::EditTakenIn { how: TakenIn::Files, .. } =
            record.event
        {
            self.added_by_hand.extend(self.edit().map(|edit| edit.added.clone()).unwrap_or_default());
        }
        self.worktree.iter_mut().for_each(|worktree| worktree.apply(record));
        match &record.event {
            Event::Seeded { seed } => self.seed = Some(seed.clone()),
            Event::Based { position } => {
                self.starts.push(position.start.clone());
                self.commits.insert(position.start.clone());
            }
            Event::WorktreeSet { path, commit, conflicts, checkpoint } => {
                let (path, head, is_unsaved) = (path.clone(), commit.clone(), checkpoint.is_none());
                let worktree = Worktree { path, head, checkpoint: checkpoint.clone(), is_unsaved, edit: None };
                (self.worktree, self.seed) = (Some(worktree), None);
                self.conflicts.extend(conflicts.iter().cloned());
                self.commits.extend(checkpoint.clone());
            }
            Event::Checkpointed { commit }
            | Event::Moved { head: commit, .. }
            | Event::MergeResultMade { commit, .. } => {
                self.commits.insert(commit.clone());
            }
            Event::Submitted { head, .. } => {
                self.commits.insert(head.clone());
                self.conflicts.clear();
                self.seed = None;
            }
            Event::EditTakenIn { files, .. } => {
                self.commits.insert(files.clone());
                self.conflicts.clear();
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
            Event::TurnStarted { on_worker } => (self.is_unsaved, self.edit) = (!on_worker, None),
            Event::EditedByHand { files, added } => {
                let edit = Edit { from: self.unedited().clone(), files: files.clone(), added: added.clone() };
                self.edit = (!files.is_empty()).then_some(edit);
            }
            // No file is touched while the user may be at work there. The developer's next turn brings the new head.
            Event::EditTakenIn { files, .. } => (self.head, self.edit) = (files.clone(), None),
            // Format 1 did not log the start of a turn.
            Event::Spent { .. } if record.actor == Actor::Developer => self.is_unsaved |= self.checkpoint.is_none(),
            Event::Checkpointed { commit } => (self.checkpoint, self.is_unsaved) = (Some(commit.clone()), false),
            Event::CheckpointFailed { .. } => self.is_unsaved = true,
            Event::WorkMissing { .. } => self.is_unsaved = false,
            Event::Submitted { head, .. } => (self.head, self.is_unsaved) = (head.clone(), false),
            _ => {}
        }
    }

    /// The commit with the files as the developer left them.
    pub fn unedited(&self) -> &Commit {
        self.edit.as_ref().map_or(self.files(), |edit| &edit.from)
    }

    /// What no head has yet is what differs from this commit. What a process wrote after a submission is nobody's work.
    pub fn start_of_work(&self, is_developing: bool) -> &Commit {
        if is_developing { &self.head } else { self.unedited() }
    }

    /// The commit with the last files that are known.
    pub fn files(&self) -> &Commit {
        self.checkpoint.as_ref().unwrap_or(&self.head)
    }
}
