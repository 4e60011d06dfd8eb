//! Moves a branch, and any checkout of it, wholly or not at all.
//!
//! git writes a checkout in place, so a full disk or a kill leaves half of one. Here git writes the new files and
//! index to a staging folder instead. They are swapped in by renames, under an undo log, and the branch moves last.
//! Until it has, the swap can be undone, by this process or the next.

mod files;
mod index_lock;
mod stage;
mod staging;
mod undo_log;
mod worktree;

use std::fs::{self, File, TryLockError};

pub(super) use index_lock::{LOCK_PAUSE, LOCK_TRIES};
use staging::{FastForward, Staging};
use undo_log::UndoLog;
pub(super) use worktree::may_be_on;

use super::Repo;
use crate::error::{GitError, IoContext, Result};
use crate::policy::{Act, MovesBranch, Permit};
use crate::workflow::Commit;

const STAGING: &str = "staging";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FastForwarded {
    Done,
    /// The branch was not where the caller thought. Nothing has changed.
    BranchMoved,
}

impl Repo {
    /// Moves a branch from `from` to its descendant `to`. An error changes nothing.
    pub(crate) async fn fast_forward(
        &self,
        permit: &Permit<impl Act<Target: MovesBranch>>,
        from: Option<&Commit>,
        to: &Commit,
    ) -> Result<FastForwarded> {
        let branch = permit.target().moved_branch();
        let _lock = self.lock_staging().await?;
        self.recover_staging().await?;
        for _ in 0..LOCK_TRIES {
            if self.branch_tip(branch)?.as_ref() != from {
                return Ok(FastForwarded::BranchMoved);
            }
            let tried = self.try_fast_forward(branch, from, to).await;
            let recovered = self.recover_staging().await;
            // The branch says what happened, since git may fail after it has moved it.
            match self.branch_tip(branch)? {
                Some(tip) if self.contains(&tip, to)? => return Ok(FastForwarded::Done),
                tip if tip.as_ref() != from => return recovered.map(|()| FastForwarded::BranchMoved),
                _ => recovered.and(tried)?,
            }
        }
        Err(GitError::IndexKeepsChanging { branch: branch.into() }.into())
    }

    /// Moves a branch forward to `to`, unless it has commits of its own or the user's files are in the way.
    pub(crate) async fn fast_forward_if_safe(
        &self,
        permit: &Permit<impl Act<Target: MovesBranch>>,
        to: &Commit,
    ) -> Result<()> {
        let branch = permit.target().moved_branch();
        self.recover().await?;
        let Some(from) = self.branch_tip(branch)? else { return Ok(()) };
        if from != *to
            && self.contains(to, &from)?
            && let Err(error) = self.fast_forward(permit, Some(&from), to).await
        {
            tracing::info!("The local {branch} stays behind the forge's. {}", error.cause);
        }
        Ok(())
    }

    /// Finishes or undoes any move of a branch that a kill cut short, and removes the locks that it left.
    pub async fn recover(&self) -> Result<()> {
        self.clear_dead_ref_locks().await?;
        let _lock = self.lock_staging().await?;
        self.recover_staging().await
    }

    /// Does nothing if the user's own git got in between, and the staged index is out of date.
    async fn try_fast_forward(&self, branch: &str, from: Option<&Commit>, to: &Commit) -> Result<()> {
        let checkout = self.checkout_of(branch)?;
        if let Some(checkout) = &checkout {
            // A git that outlived its supervisor may still be writing to an earlier folder.
            let folder = self.private_folder(STAGING)?.join(hex::encode(rand::random::<[u8; 8]>()));
            let (start, staging) = (from.cloned().map_or_else(|| self.empty_root(), Ok)?, Staging::at(folder));
            let log = FastForward { repo: self, checkout, branch, from: &start, to, staging }.stage().await?;
            index_lock::take(checkout, &log.staging).await?;
            if !log.is_current(checkout)?
                || self.checkout_of(branch)?.as_ref() != Some(checkout)
                || self.branch_tip(branch)?.as_ref() != from
            {
                return Ok(());
            }
            log.swap(checkout)?;
        }
        // Run in the checkout, git adds to the reflog of its `HEAD` too.
        let folder = checkout.as_ref().map_or(&self.root, |checkout| &checkout.folder);
        let git = || self.git("update-ref").within(folder).args(["-m", "rolegate: merge"]);
        let moved = self.update_ref(git, &format!("refs/heads/{branch}"), to, from).await;
        moved.map_err(|error| GitError::BranchNotMoved { branch: branch.into(), inner: error.cause }.into())
    }

    async fn recover_staging(&self) -> Result<()> {
        let parent = self.private_folder(STAGING)?;
        for folder in fs::read_dir(&parent).on("read", &parent)? {
            let staging = Staging::at(folder.on("read", &parent)?.path());
            if let Some(log) = UndoLog::read(&staging)? {
                log.finish_or_undo(self).await?;
            }
            // With no undo log, nothing needs the folder. If this fails, the next call tries again.
            let _ = fs::remove_dir_all(&staging.folder);
        }
        Ok(())
    }

    /// While this is held, each staging folder is the holder's or a dead process's.
    async fn lock_staging(&self) -> Result<File> {
        let path = self.private_folder(STAGING)?.with_extension("lock");
        let file = File::options().create(true).append(true).open(&path).on("open", &path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_PAUSE).await,
                Err(TryLockError::Error(error)) => return Err(error).on("lock", path),
            }
        }
    }
}
