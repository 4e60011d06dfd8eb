//! Moves a branch, and any checkout of it, without losing the user's files.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use git2::{Repository, RepositoryState};

use super::read::{oid, optional};
use super::{Finished, Repo};
use crate::error::{Error, Result};
use crate::text;
use crate::workflow::Commit;

/// Whatever the user's settings say, this only moves forward, never stashes, and spares ignored files.
const FAST_FORWARD: [&str; 7] = [
    "--ff-only",
    "--no-overwrite-ignore",
    "--no-autostash",
    "--no-squash",
    "--no-verify-signatures",
    "--no-stat",
    "--quiet",
];

/// An editor's `git status` holds the index's lock for a moment.
const LOCK_TRIES: u32 = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advanced {
    Done,
    /// The branch was not where the caller thought. Nothing has changed.
    Moved,
}

impl Repo {
    /// Moves a branch from `from` to its descendant `to`. A refusal changes nothing.
    ///
    /// One git process moves the files, the index and the ref, so a supervisor that is killed leaves no half.
    pub(crate) async fn advance(&self, branch: &str, from: Option<&Commit>, to: &Commit) -> Result<Advanced> {
        let checkout = self.checkout_of(branch)?;
        if let (Some(checkout), None) = (&checkout, from) {
            self.spare_files_from_first_commit(checkout, to)?;
        }
        let mut tries = 0;
        loop {
            if self.branch_tip(branch)?.as_ref() != from {
                return Ok(Advanced::Moved);
            }
            let git = match &checkout {
                Some(checkout) => self.git("merge").within(checkout).args(FAST_FORWARD).arg(to.as_str()),
                None => self
                    .git("update-ref")
                    .args(["-m", "rolegate: merge", &format!("refs/heads/{branch}")])
                    .args([to.as_str(), from.map_or("", Commit::as_str)]),
            };
            let finished = git.env("GIT_REFLOG_ACTION", "rolegate").finish().await?;
            tries += 1;
            match self.branch_tip(branch)? {
                Some(tip) if self.contains(&tip, to)? => return Ok(Advanced::Done),
                tip if tip.as_ref() != from => return Ok(Advanced::Moved),
                _ if finished.stderr.contains(".lock'") && tries < LOCK_TRIES => tokio::time::sleep(LOCK_PAUSE).await,
                _ => return Err(refusal(branch, &finished)),
            }
        }
    }

    /// Moves a branch forward to `to`, unless it has commits of its own or the user's files are in the way.
    pub(crate) async fn advance_if_safe(&self, branch: &str, to: &Commit) -> Result<()> {
        let Some(from) = self.branch_tip(branch)? else { return Ok(()) };
        if from != *to
            && self.contains(to, &from)?
            && let Err(error) = self.advance(branch, Some(&from), to).await
        {
            tracing::info!("The local {branch} stays behind the forge's. {}", error.cause);
        }
        Ok(())
    }

    /// Whether one of the user's worktrees is on the branch, or is rebasing it.
    pub fn is_checked_out(&self, branch: &str) -> Result<bool> {
        Ok(self.worktree_on(branch)?.is_some())
    }

    /// The folder of that worktree. It is refused if the user is in the middle of something there.
    fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let Some((folder, state)) = self.worktree_on(branch)? else { return Ok(None) };
        let Some(operation) = unfinished(state) else { return Ok(Some(folder)) };
        Err(Error::refused(
            format!("A {operation} of {branch} is in progress in {}.", folder.display()),
            format!("Finish or abort the {operation}, then merge again."),
        ))
    }

    fn worktree_on(&self, branch: &str) -> Result<Option<(PathBuf, RepositoryState)>> {
        let name = format!("refs/heads/{branch}");
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let git_dirs = [self.common_dir.clone()].into_iter().chain(linked.map(|entry| entry.path()));
        for git_dir in git_dirs.filter(|git_dir| may_be_on(git_dir, &name)) {
            // A git directory that lies apart from its checkout does not know where that is.
            let own = self.objects().ok().filter(|own| own.path() == git_dir);
            let Some(worktree) = own.or_else(|| Repository::open(&git_dir).ok()) else { continue };
            let head = optional(worktree.find_reference("HEAD"))?;
            let on_branch = head.is_some_and(|head| head.symbolic_target_bytes() == Some(name.as_bytes()));
            if let Some(folder) = worktree.workdir().filter(|folder| folder.is_dir())
                && (on_branch || is_rebasing(&git_dir, &name))
            {
                return Ok(Some((folder.to_owned(), worktree.state())));
            }
        }
        Ok(None)
    }

    /// On a branch with no commit yet, git overwrites ignored files whatever it is told.
    fn spare_files_from_first_commit(&self, checkout: &Path, first: &Commit) -> Result<()> {
        let objects = self.objects()?;
        let files = objects.diff_tree_to_tree(None, Some(&objects.find_commit(oid(first)?)?.tree()?), None)?;
        let in_the_way = |path: &Path| {
            let taken =
                |part: &Path| checkout.join(part).symlink_metadata().is_ok_and(|it| part == path || !it.is_dir());
            path.ancestors()
                .find(|part| !part.as_os_str().is_empty() && taken(part))
                .map(|part| part.display().to_string())
        };
        let names: Vec<_> = files.deltas().filter_map(|file| in_the_way(file.new_file().path()?)).collect();
        if names.is_empty() { Ok(()) } else { Err(overwrites(&names.join(", "))) }
    }
}

/// Spares opening each task's worktree. With reftable, the file `HEAD` holds only a placeholder.
fn may_be_on(git_dir: &Path, name: &str) -> bool {
    match fs::read(git_dir.join("HEAD")).unwrap_or_default().trim_ascii().strip_prefix(b"ref: ") {
        Some(target) => target == name.as_bytes() || target == b"refs/heads/.invalid",
        None => is_rebasing(git_dir, name),
    }
}

/// A rebase detaches `HEAD`, and would put the branch back when it ends.
fn is_rebasing(git_dir: &Path, name: &str) -> bool {
    ["rebase-merge/head-name", "rebase-apply/head-name"]
        .iter()
        .any(|file| fs::read(git_dir.join(file)).is_ok_and(|saved| saved.trim_ascii() == name.as_bytes()))
}

fn unfinished(state: RepositoryState) -> Option<&'static str> {
    match state {
        RepositoryState::Clean | RepositoryState::Bisect => None,
        RepositoryState::Merge => Some("merge"),
        RepositoryState::Revert | RepositoryState::RevertSequence => Some("revert"),
        RepositoryState::CherryPick | RepositoryState::CherryPickSequence => Some("cherry-pick"),
        RepositoryState::ApplyMailbox => Some("`git am`"),
        RepositoryState::Rebase
        | RepositoryState::RebaseInteractive
        | RepositoryState::RebaseMerge
        | RepositoryState::ApplyMailboxOrRebase => Some("rebase"),
    }
}

fn refusal(branch: &str, finished: &Finished) -> Error {
    // git lists the files that are in its way, each after a tab.
    let files: Vec<_> = finished.stderr.lines().filter_map(|line| line.strip_prefix('\t')).collect();
    if !files.is_empty() {
        return overwrites(&files.join(", "));
    }
    let cause = format!("git could not move {branch}: {}", text::clip(finished.stderr.trim(), 2000));
    Error::refused(cause, "Mend what git reports, then merge again.")
}

fn overwrites(files: &str) -> Error {
    Error::refused(
        format!("The merge would overwrite what you have not committed: {}.", text::clip(files, 2000)),
        "Commit, stash or move that, then merge again.",
    )
}
