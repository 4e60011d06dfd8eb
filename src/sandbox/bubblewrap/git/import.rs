//! The only ways that work leaves a sandbox: packs and LFS files, which the host checks.

use super::commands::{SandboxGit, catch_git, git_failed};
use crate::digest;
use crate::error::{IoContext, Result};
use crate::git::{Input, PackCheck, lfs};
use crate::sandbox::folders::paths;
use crate::text;
use crate::workflow::Commit;

const MAX_MESSAGE: usize = 40_000;

impl SandboxGit {
    /// Brings a tree into the user's repository, as a commit on `head`.
    pub(super) async fn import(&self, tree: &str, head: &Commit, message: &str) -> Result<Commit> {
        // The sandbox's git printed it, so only its form can be trusted, and that only once it is checked.
        let tree: Commit = tree.trim().parse()?;
        let known = self.repo.tree_of(head)?;
        if tree.as_str() != known.as_str() {
            self.import_objects(&format!("{tree}\n^{}\n", known.as_str())).await?;
        }
        let commit = self.repo.dated_scratch_commit(tree.as_str(), &[head], &text::clip(message, MAX_MESSAGE))?;
        self.import_lfs_files(head, &commit).await.map(|()| commit)
    }

    /// Brings in the objects of these revisions, which are one to a line, but for those that the sandbox borrows.
    pub(super) async fn import_objects(&self, revisions: &str) -> Result<()> {
        // A partial clone lacks the files of old commits.
        let arguments = ["git", "pack-objects", "-q", "--revs", "--local", "--missing=allow-any", "--stdout"];
        let pack = self.capture_in_file(&arguments, revisions).await?;
        let checked = self.repo.read_pack(Input::File(pack), PackCheck::Strict).await?;
        match checked.status {
            Some(0) => Ok(()),
            // The sandbox's objects are at fault, and not the host.
            _ if checked.stderr.contains("fsck") => Err(git_failed(*checked.error("index-pack").cause)),
            _ => Err(checked.error("index-pack")),
        }
    }

    /// Brings in the content of each new LFS file, checked against its name.
    pub(super) async fn import_lfs_files(&self, from: &Commit, to: &Commit) -> Result<()> {
        if !self.inputs.has_lfs_filter {
            return Ok(());
        }
        for hash in self.repo.new_lfs_hashes(from, to)?.into_iter().filter(|hash| !self.repo.lfs_file(hash).exists()) {
            let content = self.capture_in_file(&["cat", &format!("{}/{}", paths::GIT, lfs::path_of(&hash))], "").await;
            if let Ok(content) = catch_git(content)?
                && digest::of_file(&content).on("read", &hash)? == hash
            {
                self.repo.add_lfs_file(&hash, content)?;
            }
        }
        Ok(())
    }
}
