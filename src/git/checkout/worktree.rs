//! Finds the user's worktree that a branch is checked out in.

use std::fs;
use std::path::{Path, PathBuf};

use git2::{Repository, RepositoryState};

use crate::error::{GitError, Result};
use crate::git::read::optional;
use crate::git::recent::Lent;
use crate::git::{GitCommand, Repo};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    pub folder: PathBuf,
    pub git_dir: PathBuf,
}

impl Checkout {
    pub fn index(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Has a command work here on a copy of the index, so that a kill leaves no lock of its own on the real one.
    pub fn with_index(&self, git: GitCommand, index: &Path) -> GitCommand {
        git.within(&self.folder).env("GIT_INDEX_FILE", index)
    }
}

impl Repo {
    /// The user's worktree that is on the branch, or is rebasing it.
    pub fn checked_out_in(&self, branch: &str) -> Result<Option<PathBuf>> {
        Ok(self.worktree_on(branch)?.map(|(checkout, _)| checkout.folder))
    }

    /// That worktree. It is refused if the user is in the middle of something there.
    pub(super) fn checkout_of(&self, branch: &str) -> Result<Option<Checkout>> {
        let Some((checkout, state)) = self.worktree_on(branch)? else { return Ok(None) };
        let Some(command) = unfinished_command(state) else { return Ok(Some(checkout)) };
        let path = checkout.folder.display().to_string();
        Err(GitError::OperationInProgress { command: command.into(), branch: branch.into(), path }.into())
    }

    /// `None` if its folder is gone.
    pub(super) fn open_worktree(&self, git_dir: &Path) -> Option<(Checkout, Lent<Repository>)> {
        // A git directory that lies apart from its checkout does not know where that is.
        let own = self.objects().ok().filter(|own| own.path() == git_dir);
        let worktree = own.or_else(|| Repository::open(git_dir).ok().map(Lent::from))?;
        let folder = worktree.workdir().filter(|folder| folder.is_dir())?.to_owned();
        Some((Checkout { folder, git_dir: git_dir.to_owned() }, worktree))
    }

    /// The git directory of each worktree.
    pub(in crate::git) fn git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        [self.common_dir.clone()].into_iter().chain(linked.map(|entry| entry.path()))
    }

    fn worktree_on(&self, branch: &str) -> Result<Option<(Checkout, RepositoryState)>> {
        let name = format!("refs/heads/{branch}");
        for git_dir in self.git_dirs().filter(|git_dir| may_be_on(git_dir, &[&name]) || is_rebasing(git_dir, &name)) {
            let Some((checkout, worktree)) = self.open_worktree(&git_dir) else { continue };
            let head = optional(worktree.find_reference("HEAD"))?;
            let on_branch = head.is_some_and(|head| head.symbolic_target_bytes() == Some(name.as_bytes()));
            if on_branch || is_rebasing(&git_dir, &name) {
                return Ok(Some((checkout, worktree.state())));
            }
        }
        Ok(None)
    }
}

/// A quick test, which saves opening each task's worktree. With reftable, the file `HEAD` holds only a placeholder.
pub(in crate::git) fn may_be_on(git_dir: &Path, names: &[&str]) -> bool {
    let head = fs::read(git_dir.join("HEAD")).unwrap_or_default();
    let target = head.trim_ascii().strip_prefix(b"ref: ");
    names.iter().chain(&["refs/heads/.invalid"]).any(|name| target == Some(name.as_bytes()))
}

/// A rebase detaches `HEAD`, and would put the branch back when it ends.
fn is_rebasing(git_dir: &Path, name: &str) -> bool {
    ["rebase-merge/head-name", "rebase-apply/head-name"]
        .iter()
        .any(|file| fs::read(git_dir.join(file)).is_ok_and(|saved| saved.trim_ascii() == name.as_bytes()))
}

fn unfinished_command(state: RepositoryState) -> Option<&'static str> {
    use RepositoryState::*;
    match state {
        Clean | Bisect => None,
        Merge => Some("merge"),
        Revert | RevertSequence => Some("revert"),
        CherryPick | CherryPickSequence => Some("cherry-pick"),
        ApplyMailbox => Some("am"),
        Rebase | RebaseInteractive | RebaseMerge | ApplyMailboxOrRebase => Some("rebase"),
    }
}
