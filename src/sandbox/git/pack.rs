//! The one way that work leaves a sandbox: a pack, which the host checks.

use git2::{Delta, Signature};

use super::{WorkerGit, tree_at};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::workflow::Commit;

/// As in `git fetch`, a small pack becomes loose objects, since each pack slows every later lookup.
const UNPACK_LIMIT: u32 = 100;

impl WorkerGit<'_> {
    /// Brings a tree into the user's repository, as a commit on `head`. The inner error says why git refused it.
    pub(super) async fn import(&self, tree: &str, head: &Commit, message: &str) -> Result<Result<Commit, String>> {
        // The worker's git printed it, so only its form can be trusted, and that only once it is checked.
        let tree: Commit = tree.trim().parse()?;
        let known = self.repo.tree_of(head)?;
        if tree.as_str() != known.as_str() {
            let wanted = format!("{tree}\n^{}\n", known.as_str());
            let pack = match self.capture(&["git", "pack-objects", "-q", "--revs", "--stdout"], &wanted).await? {
                Ok(pack) => pack,
                Err(output) => return Ok(Err(output)),
            };
            let count = pack.get(8..12).and_then(|bytes| bytes.try_into().ok()).map_or(0, u32::from_be_bytes);
            let git = match count {
                ..UNPACK_LIMIT => self.repo.git("unpack-objects").arg("-q"),
                _ => self.repo.git("index-pack").arg("--stdin"),
            };
            let checked = git.arg("--strict").input(pack).finish().await?;
            if checked.status != Some(0) {
                let error = checked.error("index-pack");
                return if checked.stderr.contains("fsck") { Ok(Err(error.cause)) } else { Err(error) };
            }
        }
        let commit = wrap(self.repo, tree.as_str(), head, message)?;
        self.import_lfs_files(head, &commit).await?;
        Ok(Ok(commit))
    }

    /// Whether a commit adds or changes a file. Deletions alone don't count.
    pub fn holds_work(&self, commit: &Commit, since: &Commit) -> Result<bool> {
        let objects = self.repo.objects()?;
        let (old, new) = (tree_at(&objects, since)?, tree_at(&objects, commit)?);
        Ok(objects
            .diff_tree_to_tree(Some(&old), Some(&new), None)?
            .deltas()
            .any(|delta| delta.status() != Delta::Deleted))
    }
}

fn wrap(repo: &Repo, tree: &str, parent: &Commit, message: &str) -> Result<Commit> {
    let objects = repo.objects()?;
    let tree = objects.revparse_single(tree)?.into_tree().map_err(|_| Error::bug("The sandbox sent no tree."))?;
    let parent = objects.revparse_single(parent.as_str())?.peel_to_commit()?;
    let author = Signature::now("rolegate", "rolegate@localhost")?;
    objects.commit(None, &author, &author, &message.replace('\0', ""), &tree, &[&parent])?.to_string().parse()
}
