//! Submodules, which are filled from the user's own copies.

use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository, Tree, TreeWalkMode, TreeWalkResult};

use super::tree_at;
use crate::error::Result;
use crate::git::Repo;
use crate::workflow::Commit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// From the top of the checkout.
    pub path: String,
    pub commit: Oid,
    pub copy: UsersCopy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UsersCopy {
    /// The user has not checked the submodule out, so it stays empty for workers too.
    Absent,
    LacksCommit,
    /// Its git directory.
    At(PathBuf),
}

/// Each submodule of a commit, before the submodules within it.
pub fn pins(repo: &Repo, commit: &Commit) -> Result<Vec<Pin>> {
    let (objects, mut pins) = (repo.objects()?, Vec::new());
    // A linked worktree often has no copies of its own.
    let checkouts: Vec<&Path> = [Some(repo.root()), repo.common_dir().parent()].into_iter().flatten().collect();
    collect(&tree_at(&objects, commit)?, "", &checkouts, &mut pins)?;
    Ok(pins)
}

fn collect(tree: &Tree<'_>, prefix: &str, checkouts: &[&Path], pins: &mut Vec<Pin>) -> Result<()> {
    let mut links = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(ObjectType::Commit) {
            links.push((format!("{prefix}{folder}{}", String::from_utf8_lossy(entry.name_bytes())), entry.id()));
        }
        TreeWalkResult::Ok
    })?;
    for (path, commit) in links {
        let copies: Vec<_> =
            checkouts.iter().filter_map(|checkout| Repository::open(checkout.join(&path)).ok()).collect();
        let found =
            copies.iter().find_map(|copy| Some((copy.commondir(), copy.find_commit(commit).ok()?.tree().ok()?)));
        let copy = match &found {
            Some((git_dir, _)) => UsersCopy::At(git_dir.to_path_buf()),
            None if copies.is_empty() => UsersCopy::Absent,
            None => UsersCopy::LacksCommit,
        };
        let within = format!("{path}/");
        pins.push(Pin { path, commit, copy });
        if let Some((_, tree)) = found {
            collect(&tree, &within, checkouts, pins)?;
        }
    }
    Ok(())
}
