//! The one way that work leaves a sandbox: a pack, which the host checks.

use super::WorkerGit;
use crate::error::Result;
use crate::workflow::Commit;

/// As in `git fetch`, a small pack becomes loose objects, since each pack slows every later lookup.
const UNPACK_LIMIT: u32 = 100;

impl WorkerGit<'_> {
    /// Brings a tree into the user's repository, as a commit on `head`. The inner error says why git refused it.
    pub(super) async fn import(&self, tree: &str, head: &Commit, message: &str) -> Result<Result<Commit, String>> {
        // The worker's git printed it, so only its form can be trusted, and that only once it is checked.
        let tree: Commit = tree.trim().parse()?;
        let known = self.repo.tree_of(head)?;
        if tree.as_str() != known.as_str()
            && let Err(output) = self.receive(&format!("{tree}\n^{}\n", known.as_str())).await?
        {
            return Ok(Err(output));
        }
        let commit = self.repo.dated_scratch_commit(tree.as_str(), &[head], message)?;
        self.import_lfs_files(head, &commit).await?;
        Ok(Ok(commit))
    }

    /// Brings in the objects of these revisions, which are one to a line, but for those that the sandbox borrows.
    pub(super) async fn receive(&self, revisions: &str) -> Result<Result<(), String>> {
        // A partial clone lacks the files of old commits.
        let arguments = ["git", "pack-objects", "-q", "--revs", "--local", "--missing=allow-any", "--stdout"];
        let pack = match self.capture(&arguments, revisions).await? {
            Ok(pack) => pack,
            Err(output) => return Ok(Err(output)),
        };
        let count = pack.get(8..12).and_then(|bytes| bytes.try_into().ok()).map_or(0, u32::from_be_bytes);
        let git = match count {
            ..UNPACK_LIMIT => self.repo.git("unpack-objects").arg("-q"),
            _ => self.repo.git("index-pack").arg("--stdin"),
        };
        let checked = git.arg("--strict").input(pack).finish().await?;
        if checked.status == Some(0) {
            return Ok(Ok(()));
        }
        let error = checked.error("index-pack");
        if checked.stderr.contains("fsck") { Ok(Err(error.cause.to_string())) } else { Err(error) }
    }
}
