//! Git LFS in a sandbox.

use std::io::Write;

use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use super::WorkerGit;
use crate::error::{Error, IoContext, Result};
use crate::git::lfs;
use crate::sandbox::folders;
use crate::sandbox::protocol::place;
use crate::workflow::Commit;

impl WorkerGit<'_> {
    /// Without the filter, a worker would see pointers and commit whole files in their place.
    pub(super) async fn require_lfs_if_used(&self, commit: &Commit) -> Result<()> {
        let attributes = self.repo.file_at(commit, ".gitattributes")?.unwrap_or_default();
        let is_rule = |line: &str| !line.trim_start().starts_with('#') && line.contains("filter=lfs");
        if !String::from_utf8_lossy(&attributes).lines().any(is_rule) {
            return Ok(());
        }
        if self.repo.has_lfs_filter()? && self.try_git(&["lfs", "version"]).await?.is_ok() {
            return Ok(());
        }
        Err(Error::wrong(
            "This repository uses Git LFS, which is not installed here.",
            "Install git-lfs, run `git lfs install` and `git lfs pull`, then try again.",
        ))
    }

    /// Brings out the content of each new LFS file, checked against its name.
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
            let content = self.capture(&["cat", &format!("{}/{name}", place::GIT)], "").await?;
            if let Some(content) = content.ok().filter(|content| hex::encode(Sha256::digest(content)) == hash) {
                path.parent().map_or(Ok(()), folders::make)?;
                let mut file = AtomicWriteFile::open(&path).on("write", &path)?;
                file.write_all(&content).and_then(|()| file.commit()).on("write", &path)?;
            }
        }
        Ok(())
    }
}
