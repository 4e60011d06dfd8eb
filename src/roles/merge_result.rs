//! Works out the files that a forge will make of a head and a base that has moved.

use crate::error::Result;
use crate::git::Repo;
use crate::workflow::{Change, Commit};

/// A commit of both, which no branch holds. `None` unless that is the base with just the task's reviewed change.
///
/// A forge merges from the last commit that the two share. After a squashed predecessor or a rewritten base, that is
/// not the task's start, and the merge may conflict or bring other changes along.
pub(super) async fn make(repo: &Repo, change: &Change, base: &Commit) -> Result<Option<Commit>> {
    let (start, head) = change.range();
    let Some(tree) = repo.plain_merge(head, base).await? else { return Ok(None) };
    // With several shared commits, what a forge makes of them can't be foretold.
    if repo.git("merge-base").args(["--all", head.as_str(), base.as_str()]).text().await?.lines().count() != 1 {
        return Ok(None);
    }
    let result = repo.scratch_commit(&tree, &[base, head], "The result of a merge")?;
    Ok(repo.is_same_change((start, head), (base, &result))?.then_some(result))
}
