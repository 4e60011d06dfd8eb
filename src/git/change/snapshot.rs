//! The user's uncommitted work as a commit, made without touching their index or any ref.

use std::path::PathBuf;

use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::git::index::{copy_index, path_list, paths};
use crate::git::objects::FileVersion;
use crate::workflow::Commit;

impl Repo {
    /// The files that `head` lacks, staged or not. Ignored ones are left out, and a nested repository ends in `/`.
    pub async fn new_files(&self, head: &Commit) -> Result<Vec<PathBuf>> {
        let untracked = self.git("ls-files").args(["--others", "--exclude-standard", "-z"]).bytes();
        let staged = self.git("diff-index").args(["--cached", "--name-only", "--diff-filter=A", "-z", head.as_str()]);
        let (untracked, staged) = tokio::try_join!(untracked, staged.arg("--").bytes())?;
        Ok(paths(&[untracked, staged].concat()))
    }

    /// The files of `head` that may have been edited since. One whose time alone has changed is among them.
    pub async fn touched_files(&self, head: &Commit) -> Result<Vec<PathBuf>> {
        let touched = self.git("diff-index").args(["--name-only", "--diff-filter=MTU", "-z", head.as_str(), "--"]);
        Ok(paths(&touched.bytes().await?))
    }

    /// The tracked files as they stand on disk, with the new files in `with` and none of those in `without`.
    /// The `pinned` versions stand in for what is on disk.
    pub async fn snapshot(&self, with: &[PathBuf], without: &[PathBuf], pinned: &[FileVersion]) -> Result<Commit> {
        let folder = tempfile::tempdir().on("create", std::env::temp_dir())?;
        let index = folder.path().join("index");
        copy_index(&self.objects()?.path().join("index"), &index)?;
        let git = |verb| self.git(verb).env("GIT_INDEX_FILE", &index);
        let update = |how: &'static [&str], list: Vec<u8>| {
            git("update-index").args(["--no-split-index", "-z"]).args(how).input(list).bytes()
        };
        update(&["--force-remove", "--stdin"], path_list(without)).await?;
        if !pinned.is_empty() {
            let entry = |version: &FileVersion| format!("{}\t{}\0", version.entry(), version.path);
            update(&["--index-info"], String::from_iter(pinned.iter().map(entry)).into()).await?;
            let names: Vec<_> = pinned.iter().map(|version| PathBuf::from(&version.path)).collect();
            update(&["--assume-unchanged", "--stdin"], path_list(&names)).await?;
        }
        git("add").arg("--update").bytes().await?;
        update(&["--add", "--remove", "--replace", "--stdin"], path_list(with)).await?;
        self.dated_scratch_commit(&git("write-tree").text().await?, &[], "Uncommitted work\n")
    }
}
