//! Git LFS, whose files live beside git's objects.

use std::io::Write;

use atomic_write_file::AtomicWriteFile;
use sha2::{Digest, Sha256};

use super::WorkerGit;
use super::tree_at;
use crate::error::{Error, IoContext, Result};
use crate::sandbox::folders;
use crate::sandbox::protocol::place;
use crate::workflow::Commit;

const MAX_POINTER: usize = 1024;

impl WorkerGit<'_> {
    /// Without the filter, a worker would see pointers and commit whole files in their place.
    pub(super) async fn require_lfs_if_used(&self, commit: &Commit) -> Result<()> {
        let attributes = self.repo.file_at(commit, ".gitattributes")?.unwrap_or_default();
        let is_rule = |line: &str| !line.trim_start().starts_with('#') && line.contains("filter=lfs");
        if !String::from_utf8_lossy(&attributes).lines().any(is_rule) {
            return Ok(());
        }
        if self.repo.setting("filter.lfs.clean")?.is_some() && self.try_git(&["lfs", "version"]).await?.is_ok() {
            return Ok(());
        }
        Err(Error::wrong(
            "This repository uses Git LFS, which is not installed here.",
            "Install git-lfs, run `git lfs install` and `git lfs pull`, then try again.",
        ))
    }

    /// Brings out the content of each new LFS file, checked against its name.
    pub(super) async fn import_lfs_files(&self, from: &Commit, to: &Commit) -> Result<()> {
        if self.repo.setting("filter.lfs.clean")?.is_none() {
            return Ok(());
        }
        for hash in self.new_pointers(from, to)? {
            let name = format!("lfs/objects/{}/{}/{hash}", &hash[..2], &hash[2..4]);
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

    fn new_pointers(&self, from: &Commit, to: &Commit) -> Result<Vec<String>> {
        let objects = self.repo.objects()?;
        let diff = objects.diff_tree_to_tree(Some(&tree_at(&objects, from)?), Some(&tree_at(&objects, to)?), None)?;
        let blobs = diff.deltas().filter_map(|delta| objects.find_blob(delta.new_file().id()).ok());
        Ok(blobs.filter(|blob| blob.size() < MAX_POINTER).filter_map(|blob| hash_in(blob.content())).collect())
    }
}

fn hash_in(pointer: &[u8]) -> Option<String> {
    let hash = str::from_utf8(pointer).ok()?.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| hash.to_owned())
}
