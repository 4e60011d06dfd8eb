//! Swaps staged files into a checkout, and keeps on disk what it takes to undo that.
//!
//! Each step is a rename, so a file is always the old one, the new one, or an edit of the user's, which stays.

use std::ffi::OsString;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};

use super::files::{FileStat, Folder, move_file, would_overwrite};
use super::index_lock;
use super::staging::{FastForward, Staging};
use super::worktree::Checkout;
use crate::error::{Error, GitError, IoContext, Result};
use crate::git::index::{REFRESH, copy_index, path_list};
use crate::git::read::{oid, optional};
use crate::git::{GitCommand, Repo};
use crate::workflow::Commit;

const FILE: &str = "journal.json";

#[derive(Serialize, Deserialize)]
pub struct UndoLog {
    /// From the common directory, so that it holds in a repository that was moved or copied.
    git_dir: OsString,
    branch: String,
    from: Commit,
    to: Commit,
    swaps: Vec<Swap>,
    /// The digest of the staged index.
    index: Option<String>,
    #[serde(skip)]
    pub staging: Staging,
}

/// What happens at one path.
#[derive(Serialize, Deserialize)]
pub struct Swap {
    path: OsString,
    has_old_file: bool,
    /// The digest of the file that goes there.
    new_file: Option<String>,
    was_submodule: bool,
    pub is_submodule: bool,
    /// The old file, as it was when git found it unedited.
    #[serde(skip)]
    pub stat: Option<FileStat>,
}

impl Swap {
    pub fn new(path: &Path, stat: Option<FileStat>, [was_submodule, is_submodule]: [bool; 2]) -> Self {
        Self { path: path.into(), has_old_file: stat.is_some(), new_file: None, was_submodule, is_submodule, stat }
    }

    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }
}

impl UndoLog {
    pub fn begin(forward: FastForward<'_>, mut swaps: Vec<Swap>) -> Result<Self> {
        let FastForward { repo, checkout, branch, from, to, staging } = forward;
        for swap in &mut swaps {
            swap.new_file = Folder(&staging.new_files).digest(swap.path())?;
        }
        let git_dir = checkout.git_dir.strip_prefix(&repo.common_dir).map_err(Error::bug)?.into();
        let (index, path) = (digest(&staging.new_index)?, staging.folder.join(FILE));
        let log = Self { git_dir, branch: branch.into(), from: from.clone(), to: to.clone(), swaps, index, staging };
        let (bytes, mut file) =
            (serde_json::to_vec(&log).map_err(Error::bug)?, AtomicWriteFile::open(&path).on("write", &path)?);
        file.write_all(&bytes).and_then(|()| file.commit()).on("write", &path)?;
        Ok(log)
    }

    pub fn read(staging: &Staging) -> Result<Option<Self>> {
        let path = staging.folder.join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            bytes => bytes.on("read", &path)?,
        };
        let log = serde_json::from_slice(&bytes)
            .map_err(|error| GitError::UndoLogDamaged { path: path.display().to_string(), said: error.to_string() })?;
        Ok(Some(Self { staging: staging.clone(), ..log }))
    }

    /// Whether the index is still the one that the staged index was made from.
    pub fn is_current(&self, checkout: &Checkout) -> Result<bool> {
        Ok(digest(&checkout.index())? == digest(&self.staging.old_index)?)
    }

    pub fn swap(&self, checkout: &Checkout) -> Result<()> {
        let (files, old, new) = (Folder(&checkout.folder), &self.staging.old_files, &self.staging.new_files);
        for swap in self.swaps.iter().filter(|swap| swap.has_old_file) {
            if files.stat(swap.path()) != swap.stat {
                return Err(would_overwrite([swap.path()]));
            }
            files.move_to(Folder(old), swap.path())?;
        }
        for swap in self.swaps.iter().filter(|swap| swap.new_file.is_some()) {
            match files.in_the_way(swap.path())? {
                found if found.is_empty() => Folder(new).move_to(files, swap.path())?,
                found => return Err(would_overwrite(found)),
            }
        }
        move_file(&self.staging.new_index, &checkout.index())
    }

    /// Keeps the swap if the branch has moved, and undoes it if not. It can be cut short and run again.
    pub async fn finish_or_undo(self, repo: &Repo) -> Result<()> {
        let git_dir = repo.common_dir.join(&self.git_dir);
        if let Some(checkout) = repo.open_worktree(&git_dir).map(|(checkout, _)| checkout) {
            let recovered = self.finish_or_undo_in(repo, &checkout).await;
            recovered.and(index_lock::release(&checkout))?;
        }
        fs::remove_file(self.staging.folder.join(FILE)).on("remove", self.staging.folder.join(FILE))
    }

    async fn finish_or_undo_in(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        let files = Folder(&checkout.folder);
        let has_landed = match (repo.branch_tip(&self.branch)?, repo.resolve(self.to.as_str())?) {
            (Some(tip), Some(to)) => repo.contains(&tip, &to)?,
            _ => false,
        };
        let swaps = if has_landed { self.swaps.iter().collect() } else { self.uncommitted(repo, checkout)? };
        if !has_landed {
            let restored = self.undo_files(files, &swaps)?;
            self.undo_index(repo, checkout, &restored).await?;
        }
        for swap in swaps {
            if if has_landed { swap.is_submodule } else { swap.was_submodule } {
                // git takes a missing folder for a deleted submodule.
                if files.blocking_file(swap.path()).is_none() && !files.has(swap.path()) {
                    fs::create_dir_all(files.0.join(swap.path())).on("create", swap.path())?;
                }
            } else {
                files.prune(swap.path());
            }
        }
        // This only spares the user's next `git status` from reading the moved files.
        if index_lock::is_held(checkout) {
            let _ = self.edit_index(checkout, repo.git("update-index").args(REFRESH)).await;
        }
        Ok(())
    }

    /// After a kill, the user may have committed some of the files, or checked out something else. That is kept.
    fn uncommitted(&self, repo: &Repo, checkout: &Checkout) -> Result<Vec<&Swap>> {
        let Some((_, worktree)) = repo.open_worktree(&checkout.git_dir) else { return Ok(Vec::new()) };
        let now = optional(worktree.head().and_then(|head| head.peel_to_tree()))?;
        let then = optional(worktree.find_commit(oid(&self.from)?).and_then(|commit| commit.tree()))?;
        let entry = |tree: &Option<git2::Tree<'_>>, swap: &Swap| {
            let entry = tree.as_ref()?.get_path(swap.path()).ok()?;
            (entry.kind() != Some(git2::ObjectType::Tree)).then(|| (entry.id(), entry.filemode()))
        };
        Ok(self.swaps.iter().filter(|swap| entry(&now, swap) == entry(&then, swap)).collect())
    }

    /// Returns the paths whose entries in the index are to go back too. A new file that the user has edited stays
    /// staged, so that their edit is not in the way of the next try.
    fn undo_files(&self, files: Folder<'_>, swaps: &[&Swap]) -> Result<Vec<PathBuf>> {
        let old = Folder(&self.staging.old_files);
        let has_left = |swap: &Swap| swap.has_old_file && old.has(swap.path());
        // No new file comes before all the old ones have left. Until then, one may only seem to be there, where the
        // file system ignores case and an old file has its name.
        let have_all_left = swaps.iter().all(|swap| !swap.has_old_file || has_left(swap));
        for swap in swaps {
            files.remove_partial_copy(swap.path())?;
            if have_all_left && swap.new_file.is_some() && files.digest(swap.path())? == swap.new_file {
                files.remove(swap.path())?;
            }
        }
        let is_edited_addition = |swap: &Swap| !swap.has_old_file && files.has(swap.path());
        let mut restored = Vec::from_iter(swaps.iter().filter(|swap| !is_edited_addition(swap)));
        for swap in swaps {
            if has_left(swap) && files.in_the_way(swap.path())?.is_empty() {
                old.move_to(files, swap.path())?;
            }
        }
        restored.retain(|swap| !has_left(swap));
        Ok(restored.into_iter().map(|swap| swap.path().to_owned()).collect())
    }

    async fn undo_index(&self, repo: &Repo, checkout: &Checkout, paths: &[PathBuf]) -> Result<()> {
        let (index, old) = (checkout.index(), &self.staging.old_index);
        if self.staging.new_index.exists() || paths.is_empty() {
            return Ok(());
        }
        index_lock::take(checkout, &self.staging).await?;
        // This needs neither git nor space, and either may be what failed.
        if digest(&index)? == self.index && paths.len() == self.swaps.len() {
            return if old.exists() { move_file(old, &index) } else { fs::remove_file(&index).on("remove", &index) };
        }
        let reset = repo.git("reset").args(["-q", "--pathspec-from-file=-", "--pathspec-file-nul"]);
        self.edit_index(checkout, reset.env("GIT_LITERAL_PATHSPECS", "1").input(path_list(paths))).await
    }

    async fn edit_index(&self, checkout: &Checkout, git: GitCommand) -> Result<()> {
        let folder = tempfile::tempdir_in(&self.staging.folder).on("write to", &self.staging.folder)?;
        let copy = folder.path().join("index");
        copy_index(&checkout.index(), &copy)?;
        checkout.with_index(git, &copy).bytes().await?;
        move_file(&copy, &checkout.index())
    }
}

fn digest(file: &Path) -> Result<Option<String>> {
    file.parent().zip(file.file_name()).map_or(Ok(None), |(folder, name)| Folder(folder).digest(name.as_ref()))
}
