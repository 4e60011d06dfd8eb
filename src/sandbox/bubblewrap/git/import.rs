//! The only ways that work leaves a sandbox: packs and LFS files, which the host checks.

use std::io::Write;

use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use super::worker::{SandboxGit, catch_git, git_failed};
use crate::error::{IoContext, Result};
use crate::git::lfs;
use crate::sandbox::folders::{self, paths};
use crate::workflow::Commit;

/// As in `git fetch`, a small pack becomes loose objects, since each pack slows every later lookup.
const UNPACK_LIMIT: u32 = 100;

impl SandboxGit {
    /// Brings a tree into the user's repository, as a commit on `head`.
    pub(super) async fn import(&self, tree: &str, head: &Commit, message: &str) -> Result<Commit> {
        // The worker's git printed it, so only its form can be trusted, and that only once it is checked.
        let tree: Commit = tree.trim().parse()?;
        let known = self.repo.tree_of(head)?;
        if tree.as_str() != known.as_str() {
            self.import_objects(&format!("{tree}\n^{}\n", known.as_str())).await?;
        }
        let commit = self.repo.dated_scratch_commit(tree.as_str(), &[head], message)?;
        self.import_lfs_files(head, &commit).await.map(|()| commit)
    }

    /// Brings in the objects of these revisions, which are one to a line, but for those that the sandbox borrows.
    pub(super) async fn import_objects(&self, revisions: &str) -> Result<()> {
        // A partial clone lacks the files of old commits.
        let arguments = ["git", "pack-objects", "-q", "--revs", "--local", "--missing=allow-any", "--stdout"];
        let pack = self.capture(&arguments, revisions).await?;
        let count = pack.get(8..12).and_then(|bytes| bytes.try_into().ok()).map_or(0, u32::from_be_bytes);
        let git = match count {
            ..UNPACK_LIMIT => self.repo.git("unpack-objects").arg("-q"),
            _ => self.repo.git("index-pack").arg("--stdin"),
        };
        let checked = git.arg("--strict").input(pack).finish().await?;
        match checked.status {
            Some(0) => Ok(()),
            // The worker's objects are at fault, and not the host.
            _ if checked.stderr.contains("fsck") => Err(git_failed(*checked.error("index-pack").cause)),
            _ => Err(checked.error("index-pack")),
        }
    }

    /// Brings in the content of each new LFS file, checked against its name.
    pub(super) async fn import_lfs_files(&self, from: &Commit, to: &Commit) -> Result<()> {
        if !self.repo.has_lfs_filter()? {
            return Ok(());
        }
        for hash in self.repo.new_lfs_hashes(from, to)? {
            let name = lfs::path_of(&hash);
            let path = self.repo.common_dir().join(&name);
            if path.exists() {
                continue;
            }
            let content = catch_git(self.capture(&["cat", &format!("{}/{name}", paths::GIT)], "").await)?;
            if let Some(content) = content.ok().filter(|content| hex::encode(Sha256::digest(content)) == hash) {
                path.parent().map_or(Ok(()), folders::make)?;
                let mut file = AtomicWriteFile::open(&path).on("write", &path)?;
                file.write_all(&content).and_then(|()| file.commit()).on("write", &path)?;
            }
        }
        Ok(())
    }
}
