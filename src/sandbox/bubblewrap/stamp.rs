//! A worktree's stamp: whose it is, and which checkpoint it continues.
//!
//! The stamp lies in the task's folder. The worktree's `.git` file, which no agent can touch, carries the stamp's
//! time as its own, so neither is taken for the other's once only one of them has been restored from a backup.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::sandbox::folders::{self, Layout, Writable};
use crate::workflow::{Commit, TaskId, TaskKey, Work};

#[derive(Serialize, Deserialize)]
struct Stamp {
    task: TaskKey,
    head: Commit,
    /// `None` while the worktree is being written.
    finished: Option<Finished>,
}

#[derive(Serialize, Deserialize)]
struct Finished {
    checkpoint: Commit,
    /// The checkpoint has every change from before this time.
    since: SystemTime,
}

/// What lies in the place of a task's worktree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorktreeState {
    Absent,
    /// The task's own worktree, which continues the checkpoint in the log.
    Recognised,
    /// One that was not written to the end, or of which only the git directory is left.
    Partial,
    Unknown,
}

pub struct Stamps {
    /// Holds the recipe that the worktree was made with, whose leftovers are no part of a checkpoint.
    pub recipe: PathBuf,
    path: PathBuf,
    draft: PathBuf,
    gitfile: PathBuf,
    writable: Writable,
}

impl Stamps {
    pub fn of(layout: &Layout, task: TaskId) -> Self {
        let [recipe, path, draft] =
            ["recipe.json", "stamp.json", "stamp.draft"].map(|name| layout.task(task).join(name));
        let writable = layout.writable(task);
        Self { recipe, path, draft, gitfile: writable.work.join(".git"), writable }
    }

    pub fn state(&self, work: &Work) -> WorktreeState {
        if !self.writable.work.exists() {
            return if self.writable.git.exists() { WorktreeState::Partial } else { WorktreeState::Absent };
        }
        let is_recognised = match (self.read(), &work.worktree) {
            (Some(Stamp { finished: None, .. }), _) => return WorktreeState::Partial,
            (Some(Stamp { task: key, finished: Some(Finished { checkpoint, since }), .. }), Some(logged)) => {
                let dated = self.gitfile.symlink_metadata().and_then(|facts| facts.modified());
                key == work.key && checkpoint == *logged.files() && dated.is_ok_and(|time| time == since)
            }
            // Format 1 had neither stamps nor checkpoints, and wrote the recipe once a worktree was whole.
            (None, Some(logged)) => logged.checkpoint.is_none() && self.recipe.exists(),
            (_, None) => false,
        };
        if is_recognised { WorktreeState::Recognised } else { WorktreeState::Unknown }
    }

    pub fn head(&self) -> Option<Commit> {
        self.read().map(|stamp| stamp.head)
    }

    /// The checkpoint that the worktree continues, if it is this task's.
    pub fn checkpoint_of(&self, work: &Work) -> Option<Commit> {
        Some(self.read().filter(|stamp| stamp.task == work.key)?.finished?.checkpoint)
    }

    /// Whether nothing has changed since the stamp's checkpoint, in the files or in the private git directory.
    pub fn is_untouched(&self) -> bool {
        let since = self.read().and_then(|stamp| stamp.finished).map(|finished| finished.since);
        // Taking a checkpoint writes to the git directory, so that is held to the later time.
        let stamped = fs::metadata(&self.path).and_then(|facts| facts.modified());
        since.is_some_and(|since| folders::is_older(&self.writable.work, since))
            && stamped.is_ok_and(|stamped| folders::is_older(&self.writable.git, stamped))
    }

    /// The time by the clock that dates files, which lags behind the system's.
    pub fn now(&self) -> Result<SystemTime> {
        folders::save(&self.draft, "\n")?;
        fs::metadata(&self.draft).and_then(|facts| facts.modified()).on("read", &self.draft)
    }

    pub fn mark_unfinished(&self, work: &Work, head: &Commit) -> Result<()> {
        self.write(&Stamp { task: work.key.clone(), head: head.clone(), finished: None })
    }

    pub fn mark_finished(&self, work: &Work, head: &Commit, checkpoint: &Commit, since: SystemTime) -> Result<()> {
        File::open(&self.gitfile).and_then(|file| file.set_modified(since)).on("write", &self.gitfile)?;
        let finished = Some(Finished { checkpoint: checkpoint.clone(), since });
        self.write(&Stamp { task: work.key.clone(), head: head.clone(), finished })
    }

    fn read(&self) -> Option<Stamp> {
        folders::load_json(&self.path)
    }

    fn write(&self, stamp: &Stamp) -> Result<()> {
        folders::save_json(&self.draft, stamp)?;
        fs::rename(&self.draft, &self.path).on("write", &self.path)
    }
}
